"""The `distance_correlation` method."""

from typing import Literal

import numpy as np

from fda_engine.errors import InputError
from fda_engine.exploration.correlation import distance_correlation, permuted_correlation
from fda_engine.progress import stage
from fda_methods.cost import Cost
from fda_methods.method import JobSpec, Method, Pending, Work
from fda_methods.plots.testing import DEPENDENCE
from fda_methods.vocabulary.block import CurvesBlock
from fda_methods.vocabulary.metrics import Metrics, MetricSpec, MetricsSpec, further_for
from fda_methods.vocabulary.permutation import PermutationOptions, PermutationTest
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.tables import ScalarsBlock, Variables


class DistanceCorrelationSpec(JobSpec):
    """Dependence of any form between two sets of curves or scalars. A table's columns are not scaled."""

    method: Literal["distance_correlation"]
    x: CurvesBlock | ScalarsBlock
    y: CurvesBlock | ScalarsBlock
    metric: MetricsSpec = MetricSpec()
    """For the sides that are curves."""
    y_metric: MetricsSpec | None = None
    """For y, if it is to differ."""
    permutation_test: PermutationOptions | None = None
    """Of `correlation`. Unlike the t-test, it needs no large number of dimensions."""


class DistanceCorrelationResult(PerCurveResult):
    correlation: float
    bias_corrected: float
    """On the squared scale."""
    t_statistic: float
    df: int
    """n(n − 3)/2 − 1."""
    p_value: float
    """The upper tail of t."""
    permutation_test: PermutationTest | None = None


def prepare(spec: DistanceCorrelationSpec) -> Work[DistanceCorrelationResult]:
    given = spec.metric, spec.y_metric or spec.metric
    sides = Variables.paired(spec.x, spec.y, (further_for(given[0]), further_for(given[1])))
    roster, options = sides[0].roster, spec.permutation_test
    if (count := len(roster)) < 4:
        raise InputError("A distance correlation needs four or more observations.", "x")
    metrics = (
        Metrics.of(given[0], sides[0]),
        Metrics.of(given[1], sides[1], "y_metric" if spec.y_metric else "metric"),
    )
    if any(each.supervised for each in metrics):
        raise InputError(
            'The metric "pls" is fitted to a response, which would bias the test. Use "pca".', "metric"
        )
    strata = options.strata_of(roster) if options else None

    def compute() -> DistanceCorrelationResult | Pending[DistanceCorrelationResult]:
        matrices = []
        for place, (side, metric) in enumerate(zip(sides, metrics, strict=True)):
            with stage(place / 2, (place + 1) / 2):
                matrices.append(metric.embed(side.elements())[0].distances())
        result = DistanceCorrelationResult(
            ids=roster.ids, generated_ids=roster.mark, **vars(distance_correlation(*matrices))
        )
        if options is None:
            return result
        block = int(np.clip(2e8 / count**2, 1, 4000))
        return options.of_one_number(result, permuted_correlation(*matrices), count, spec.seed, strata, block)

    cost = Cost.of_passes(count**2, 6, 2.5) + Cost(result=4 * count)
    for side, metric in zip(sides, metrics, strict=True):
        cost += side.cost + metric.cost(count**2 / 2)
    return Work(compute, cost + options.cost(1, 1e-6 + 4e-10 * count**2) if options else cost, None)


METHOD = Method(
    "Distance correlation: a test of dependence of any form between curves or scalars.",
    DistanceCorrelationSpec,
    (DistanceCorrelationResult,),
    prepare,
    example={
        "method": "distance_correlation",
        "x": {"data": {"dataset": "example:weather_temperature"}},
        "y": {"data": {"dataset": "example:weather_precipitation"}},
        "permutation_test": {"count": 999},
    },
    plots=DEPENDENCE,
)
