"""A classifier as a spec names it, checked against the curves that it will learn from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from fda_engine.arrays import Indices
from fda_engine.basis import Basis
from fda_engine.classification import (
    Classifier,
    Discriminant,
    LeastResidual,
    Logistic,
    MaximumDepth,
    Neighbors,
    PenalizedDiscriminant,
    Verdict,
)
from fda_engine.decomposition.space import Elements
from fda_engine.errors import InputError, within
from fda_methods.cost import FLOPS, Cost, coordinates_cost, node_count, standard_form_cost
from fda_methods.methods.classify.spec import ClassifierOptions
from fda_methods.problems import listing
from fda_methods.vocabulary.depths import Depths
from fda_methods.vocabulary.metrics import Metrics, MetricsSpec, further_for
from fda_methods.vocabulary.scalars import Labels, levels
from fda_methods.vocabulary.sources import Further
from fda_methods.vocabulary.tables import Variables

_MOST_CLASSES = 200


def derivatives_taken(options: ClassifierOptions) -> Further:
    return options.order if options.classifier == "pda" else further_for(options.metric)


class Recipe(NamedTuple):
    """`build` takes the training curves followed by any others. Folds do not repeat what costs `once`."""

    build: Callable[[Elements], Classifier]
    each_fold: Cost
    once: Cost = Cost()
    metric: MetricsSpec | None = None


@dataclass(frozen=True)
class Learner:
    """It learns from `data`, and judges `everyone`: those and some more."""

    options: ClassifierOptions
    data: Variables
    classes: list[str]
    codes: Indices
    everyone: int
    seed: int | None

    @classmethod
    def of(
        cls, options: ClassifierOptions, data: Variables, labels: Labels, seed: int | None, others: int
    ) -> Self:
        own = _CLASSIFIERS[options.classifier][1]
        for name, field in ClassifierOptions.model_fields.items():
            if name not in (*own, "classifier") and getattr(options, name) != field.default:
                raise InputError(
                    f"The classifier {options.classifier!r} takes only {listing(own)}. Remove this.", name
                )
        with within("labels"):
            classes, codes = levels(labels, data.roster)
            if not 2 <= len(classes) <= _MOST_CLASSES:
                raise InputError(
                    f"These labels make {len(classes)} classes. From 2 to {_MOST_CLASSES} are needed."
                )
            if single := [name for name, size in zip(classes, np.bincount(codes), strict=True) if size < 2]:
                raise InputError(
                    f"The class {listing(single)} has one curve. Add more, or leave it out with select."
                )
        return cls(options, data, classes, codes, len(codes) + others, seed)

    @property
    def bases(self) -> list[Basis]:
        return [each.basis for each in self.data.sources or ()]

    def recipe(self) -> Recipe:
        own = _CLASSIFIERS[self.options.classifier][0](self)
        once = sum(map(coordinates_cost, self.bases), Cost.of_passes(self.everyone * self.data.size, 4, 4))
        return own._replace(
            once=own.once + once, each_fold=own.each_fold + Cost(3e-4, self.everyone * len(self.classes) ** 2)
        )

    def names(self, codes: Indices) -> list[str]:
        return [self.classes[code] for code in codes]

    def settled(self, verdict: Verdict, metric: MetricsSpec | None) -> ClassifierOptions:
        """The options that learn the same again without a search."""
        options: dict[str, Any] = {
            name: getattr(self.options, name) for name in ClassifierOptions.model_fields
        }
        chosen, penalty = dict(verdict.chosen), self.options.discriminant_penalty
        if penalty:
            options["discriminant_penalty"] = penalty.model_copy(update={"lambda_": chosen.pop("lambda")})
        options |= {**chosen, "metric": metric}
        return ClassifierOptions.model_construct(**options)


def _components_cost(learner: Learner) -> Cost:
    return Cost.of_components(len(learner.codes), learner.data.size, learner.options.components or 30)


def _discriminant(learner: Learner) -> Recipe:
    options = learner.options
    if options.discriminant_penalty is None:
        return Recipe(partial(Discriminant, components=options.components), _components_cost(learner))
    if options.components:
        raise InputError("Give either components or a discriminant_penalty.", "components")
    penalty, once = options.discriminant_penalty.build(), Cost()
    for basis in learner.bases if penalty.active else ():
        basis.check_derivative(penalty.order, "discriminant_penalty")
        once += standard_form_cost(basis, penalty)
    each = Cost.of_factoring(len(learner.codes), learner.data.size).repeated(0.6)
    return Recipe(partial(PenalizedDiscriminant, penalty=penalty), each, once)


def _logistic(learner: Learner) -> Recipe:
    count, components = len(learner.codes), learner.options.components
    unknowns = len(learner.classes) * min(components or 20, count, learner.data.size)
    newton = Cost(20 * (count + unknowns) * unknowns**2 / FLOPS, 4 * (count + unknowns) * unknowns)
    return Recipe(partial(Logistic, components=components), _components_cost(learner) + newton)


def _neighbors(learner: Learner) -> Recipe:
    count, wanted = len(learner.codes), learner.options.neighbors
    metrics, pairs = Metrics.of(learner.options.metric, learner.data, labelled=True), learner.everyone * count
    ranking = metrics.cost(pairs) + Cost.of_passes(pairs, 2, 0)
    votes = Cost.of_passes(learner.everyone * (wanted or 51) * (len(learner.classes) + 4), 6, 4)
    each, once = (votes + metrics.setup, ranking.repeated(0.1)) if metrics.learns else (votes, ranking)
    return Recipe(
        partial(Neighbors, known=count, metrics=metrics.each, count=wanted), each, once, metrics.stated
    )


def _maximum_depth(learner: Learner) -> Recipe:
    depths = Depths.of(learner.options, learner.data, learner.seed, "modal")
    count = len(learner.codes)
    classes = len(learner.classes)
    if depths.metrics.supervised:
        raise InputError('The metric "pls" cannot be fitted within each class. Use "pca".', "metric")
    each = depths.cost(learner.everyone // 4, count // classes).repeated(classes) + depths.cost(count)
    return Recipe(
        partial(MaximumDepth, depth=depths.depth), each.repeated(0.5), metric=depths.stated(None).metric
    )


def _least_residual(learner: Learner) -> Recipe:
    order, weights_for, each = learner.options.order, learner.options.weights_for, Cost()
    for basis in learner.bases:
        unknowns = order * weights_for(basis, int(np.bincount(learner.codes).min()), order)[0].size
        each += Cost(len(learner.classes) * 50 * (2e-4 + 10 * unknowns**3 / FLOPS), 40 * unknowns**2)
        each += Cost.of_passes(learner.everyone * 2 * node_count(basis) * (order + 1), 10, 3)
    return Recipe(partial(LeastResidual, order=order, weights_for=weights_for), each)


_CLASSIFIERS = {
    "lda": (_discriminant, ("components", "discriminant_penalty")),
    "logistic": (_logistic, ("components",)),
    "knn": (_neighbors, ("neighbors", "metric")),
    "max_depth": (_maximum_depth, ("depth", "metric", "bandwidth", "projections")),
    "pda": (_least_residual, ("order", "weight_basis", "weight_penalty")),
}
"""How each is made, and the options that it takes."""
