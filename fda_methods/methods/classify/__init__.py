"""The `classify` method."""

import numpy as np

from fda_engine.arrays import Array
from fda_engine.classification import cross_validate
from fda_engine.progress import quietly
from fda_methods.cost import Cost
from fda_methods.method import Method, Work
from fda_methods.methods.classify.learner import Learner, derivatives_taken
from fda_methods.methods.classify.spec import ClassifyResult, ClassifySpec, ClassifyTraining, CrossValidation
from fda_methods.plots.exploration import CLASSES
from fda_methods.vocabulary.tables import Variables
from fda_methods.vocabulary.training import Observations


def prepare(spec: ClassifySpec) -> Work[ClassifyResult]:
    further = derivatives_taken(spec)
    data = Variables.of(spec, further=further)
    test = spec.test and data.like(spec.test, "test", steps=spec, further=further)
    count, others = len(data.roster), len(test.roster) if test else 0
    learner, folds = Learner.of(spec, data, spec.labels, spec.seed, others), min(spec.folds, count)
    classes, codes, recipe = learner.classes, learner.codes, learner.recipe()

    def compute() -> ClassifyResult:
        known = data.elements()
        # What the training curves chose, such as λ, prepares the test curves too.
        new = spec.test and data.like(spec.test, "test", steps=data.preparation(), further=further)
        classifier = recipe.build(known.joined(new.elements()) if new else known)
        with quietly():
            verdict = classifier(np.arange(count), codes, np.arange(count + others))
        left_out = cross_validate(classifier, known, codes, folds) if folds else None

        def of_test(rows: Array | None) -> Array | None:
            return rows[count:] if test and rows is not None else None

        found = verdict.discriminants
        return ClassifyResult(
            ids=data.roster.ids,
            generated_ids=data.roster.mark,
            classes=classes,
            labels=learner.names(codes),
            cross_validation=None
            if left_out is None
            else CrossValidation(
                error=float(np.mean(left_out != codes)),
                confusion=np.bincount(codes * len(classes) + left_out, minlength=len(classes) ** 2)
                .reshape(len(classes), -1)
                .tolist(),
                folds=folds,
            ),
            left_out_labels=None if left_out is None else learner.names(left_out),
            discriminants=found
            and data.shown(
                found,
                classes
                if spec.classifier == "logistic"
                else [f"LD{place + 1}" for place in range(found.size)],
            ),  # type: ignore[arg-type]
            scores=None if verdict.scores is None else verdict.scores[:count],
            **verdict.chosen,  # type: ignore[arg-type]
            test_ids=test.roster.ids if test else None,
            test_generated_ids=test.roster.mark if test else None,
            predictions=learner.names(verdict.codes[count:]) if test else None,
            test_probabilities=of_test(verdict.probabilities),
            test_scores=of_test(verdict.scores),
            training=ClassifyTraining(
                method="classify",
                observations=Observations.of(data, known) if spec.keeps(data) else None,
                options=learner.settled(verdict, recipe.metric),
                labels=learner.names(codes),
                seed=spec.seed or 0,
            ),
        )

    cost = data.cost + (test.cost if test else Cost()) + recipe.once + recipe.each_fold.repeated(1 + folds)
    cost += data.shown_cost(len(classes) + 2) + spec.training_cost(data)
    room = 8 + max(map(len, classes))  # a label, in numbers' worth
    return Work(
        compute,
        cost + Cost(result=(count + others + len(classes)) * (2 * len(classes) + 2 * room)),
        data.domain,
    )


METHOD = Method(
    "Classify curves by discriminants, neighbours, depth, logistic regression or differential equations.",
    ClassifySpec,
    (ClassifyResult,),
    prepare,
    example={
        "method": "classify",
        "data": {"dataset": "example:growth_height"},
        "labels": {"dataset": "example:growth_children", "column": "sex"},
        "components": 4,
    },
    plots=CLASSES,
)
