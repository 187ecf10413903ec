"""New curves beside those that a `depth`, `cluster` or `classify` kept."""

from functools import partial

import numpy as np

from fda_engine.arrays import averaging
from fda_engine.errors import InputError, within
from fda_engine.exploration.points import Points, euclidean
from fda_methods.cost import Cost
from fda_methods.method import Work
from fda_methods.methods.classify.learner import Learner, derivatives_taken
from fda_methods.methods.cluster import ClusterTraining
from fda_methods.methods.depth import DepthTraining
from fda_methods.methods.predict.spec import PredictResult, PredictSpec, SampleModel
from fda_methods.vocabulary.block import CurvesBlock
from fda_methods.vocabulary.depths import Depths
from fda_methods.vocabulary.metrics import Metrics, further_for
from fda_methods.vocabulary.sources import Further
from fda_methods.vocabulary.tables import ScalarsBlock, Variables


def prepare(spec: PredictSpec, model: SampleModel) -> Work[PredictResult]:
    training = model.training
    if isinstance(training, ClusterTraining | DepthTraining):
        further = further_for(
            training.metric if isinstance(training, ClusterTraining) else training.options.metric
        )
    else:
        further = derivatives_taken(training.options)
    known = training.read(further)
    spec.takes_only(training.method, *["scalars"] * (known.sources is None))
    new = _new(spec, known, model, further)
    count, others = len(known.roster), len(new.roster)
    result = partial(PredictResult, ids=new.roster.ids, generated_ids=new.roster.mark)
    cost = known.cost + new.cost + Cost(result=8 * others)

    with within("model", "training"):
        if isinstance(training, DepthTraining):
            depths = Depths.of(training.options, known, training.seed)
            return Work(
                lambda: result(depths=depths.depth(new.elements(), known.elements())),
                cost + depths.cost(others, count),
                None,
            )
        if isinstance(training, ClusterTraining):
            return _cluster(training, known, new, result, cost)
        if known.sources is None:
            raise InputError("A classifier needs curves.", "observations")
        learner = Learner.of(training.options, known, list(training.labels), training.seed, others)
        recipe = learner.recipe()

    def compute() -> PredictResult:
        classifier = recipe.build(known.elements().joined(new.elements()))
        verdict = classifier(np.arange(count), learner.codes, count + np.arange(others))
        return result(
            labels=learner.names(verdict.codes),
            classes=learner.classes,
            probabilities=verdict.probabilities,
            scores=verdict.scores,
        )

    room = (others + len(learner.classes)) * (2 * len(learner.classes) + max(map(len, learner.classes)))
    return Work(compute, cost + recipe.once + recipe.each_fold + Cost(result=room), None)


def _new(spec: PredictSpec, known: Variables, model: SampleModel, further: Further) -> Variables:
    if known.sources is None:
        if spec.scalars is None:
            raise InputError("This model is of a table. Give the new rows here.", "scalars")
        return known.like(ScalarsBlock.model_construct(scalars=spec.scalars))
    if spec.data is None:
        raise InputError("Give the new curves here.", "data")
    block = spec.data if isinstance(spec.data, CurvesBlock) else CurvesBlock(data=spec.data)
    kept = model.training.observations
    return known.like(
        block, "data", steps=kept.preparation if kept else None, further=further, bare=block is not spec.data
    )


def _cluster(
    training: ClusterTraining, known: Variables, new: Variables, result: partial[PredictResult], cost: Cost
) -> Work[PredictResult]:
    metrics, labels = Metrics.of(training.metric, known), np.array(training.labels)
    rows = np.array(training.candidates or range(len(labels)))
    if len(labels) != len(known.roster) or rows.max() >= len(labels):
        raise InputError("These need a label for each observation, and candidates among them.", "labels")
    if training.rule == "nearest_mean" and not metrics.euclidean:
        raise InputError("A mean is a centre only under a Euclidean metric.", "rule")

    def compute() -> PredictResult:
        points, judged = metrics.embed(known.elements(), new.elements())
        assert judged is not None
        targets, names = points[rows], labels[rows]
        if training.rule == "nearest_mean":
            names, codes = np.unique(names, return_inverse=True)
            targets = Points([(averaging(codes) @ targets.parts[0][0], euclidean)])
        return result(
            labels=names[np.concatenate([each.argmin(axis=1) for _, each in judged.across(targets)])].tolist()
        )

    return Work(compute, cost + metrics.cost(len(rows) * len(new.roster)), None)
