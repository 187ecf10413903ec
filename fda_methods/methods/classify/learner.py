"""A classifier as a spec names it, checked against the curves that it will learn from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fda_engine.arrays import Indices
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
from fda_methods.cost import FLOPS, Cost, coordinates_cost, node_count
from fda_methods.methods.classify.spec import ClassifierOptions
from fda_methods.problems import listing
from fda_methods.vocabulary.depths import Depths
from fda_methods.vocabulary.metrics import Metrics, MetricsSpec, further_for
from fda_methods.vocabulary.scalars import Labels, levels
from fda_methods.vocabulary.sources import Further
from fda_methods.vocabulary.tables import Variables

_OPTIONS = {
    "lda": ("components", "discriminant_penalty"),
    "logistic": ("components",),
    "knn": ("neighbors", "metric"),
    "max_depth": ("depth", "metric", "bandwidth", "projections"),
    "pda": ("order", "weight_basis", "weight_penalty"),
}
_MOST_CLASSES = 200


def derivatives_taken(options: ClassifierOptions) -> Further:
    return options.order if options.classifier == "pda" else further_for(options.metric)


@dataclass(frozen=True)
class Learner:
    """`build` takes the training curves followed by any others. `once` is the cost that folds do not repeat."""

    options: ClassifierOptions
    classes: list[str]
    codes: Indices
    build: Callable[[Elements], Classifier]
    metric: MetricsSpec | None
    once: Cost
    each_fold: Cost

    @classmethod
    def of(
        cls, options: ClassifierOptions, data: Variables, labels: Labels, seed: int | None, others: int
    ) -> Self:
        """It will also judge so many `others`."""
        _check_options(options)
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
        count, everyone, bases = len(codes), len(codes) + others, [each.basis for each in data.sources or ()]
        build: Callable[[Elements], Classifier]
        metric, once = None, sum(map(coordinates_cost, bases), Cost.of_passes(everyone * data.size, 4, 4))

        if options.classifier == "knn":
            metrics = Metrics.of(options.metric, data, labelled=True)
            metric, ranking = (
                metrics.stated,
                metrics.cost(everyone * count / 2) + Cost.of_passes(everyone * count, 6, 3),
            )
            each = Cost.of_passes(everyone * (options.neighbors or 51) * (len(classes) + 4), 6, 4)
            once, each = (once, each + ranking) if metrics.learns else (once + ranking, each)
            build = lambda curves: Neighbors(curves, count, metrics.each, options.neighbors)  # noqa: E731
        elif options.classifier == "max_depth":
            depths = Depths.of(options, data, seed, "modal")
            if depths.metrics.supervised:
                raise InputError('The metric "pls" cannot be fitted within each class. Use "pca".', "metric")
            each = depths.cost(everyone // 4, count // len(classes)).repeated(len(classes)) + depths.cost(
                count
            )
            build = lambda curves: MaximumDepth(curves, depths.depth)  # noqa: E731
            metric = depths.stated(None).metric
        elif options.classifier == "pda":
            each = Cost()
            for basis in bases:
                unknowns = (
                    options.order
                    * options.weights_for(basis, int(np.bincount(codes).min()), options.order)[0].size
                )
                each += Cost(len(classes) * 50 * (2e-4 + 10 * unknowns**3 / FLOPS), 40 * unknowns**2)
                each += Cost.of_passes(everyone * 2 * node_count(basis) * (options.order + 1), 10, 3)
            build = lambda curves: LeastResidual(curves, options.order, options.weights_for)  # noqa: E731
        elif options.discriminant_penalty:
            penalty, each = options.discriminant_penalty.build(), Cost.of_factoring(count, data.size)
            for basis in bases if penalty.lambda_ != 0 else ():
                basis.check_derivative(penalty.order, "discriminant_penalty")
                once += Cost.of_factoring(node_count(basis), basis.size).repeated(2)
            build = lambda curves: PenalizedDiscriminant(curves, penalty)  # noqa: E731
        else:
            unknowns = (
                len(classes)
                * min(options.components or 20, count, data.size)
                * (options.classifier == "logistic")
            )
            each = Cost.of_factoring(max(count, data.size), min(count, data.size)).repeated(0.2)
            each += Cost(20 * (count + unknowns) * unknowns**2 / FLOPS, 4 * (count + unknowns) * unknowns)
            linear = Logistic if options.classifier == "logistic" else Discriminant
            build = lambda curves: linear(curves, options.components)  # noqa: E731
        each += Cost(3e-4, everyone * len(classes) ** 2)
        return cls(options, classes, codes, build, metric, once, each)

    def names(self, codes: Indices) -> list[str]:
        return [self.classes[code] for code in codes]

    def settled(self, verdict: Verdict) -> ClassifierOptions:
        """The options that learn the same again without a search."""
        options: dict[str, Any] = {
            name: getattr(self.options, name) for name in ClassifierOptions.model_fields
        }
        chosen, penalty = dict(verdict.chosen), self.options.discriminant_penalty
        if penalty:
            options["discriminant_penalty"] = penalty.model_copy(update={"lambda_": chosen.pop("lambda")})
        options |= {**chosen, "metric": self.metric}
        return ClassifierOptions.model_construct(**options)


def _check_options(options: ClassifierOptions) -> None:
    own = _OPTIONS[options.classifier]
    for name, field in ClassifierOptions.model_fields.items():
        if name not in (*own, "classifier") and getattr(options, name) != field.default:
            raise InputError(
                f"The classifier {options.classifier!r} takes only {listing(own)}. Remove this.", name
            )
    if options.components and options.discriminant_penalty:
        raise InputError("Give either components or a discriminant_penalty.", "components")
