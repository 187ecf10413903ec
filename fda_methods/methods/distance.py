"""The `distance` method."""

from typing import Literal

from fda_methods.cost import Cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.plots.exploration import DISTANCES
from fda_methods.schema import Matrix
from fda_methods.vocabulary.block import CurvesBlock
from fda_methods.vocabulary.metrics import Metrics, MetricSpec, MetricsSpec, further_for
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.tables import Variables


class DistanceSpec(CurvesBlock, JobSpec):
    """The distance between each two curves."""

    method: Literal["distance"]
    metric: MetricsSpec = MetricSpec()
    y: CurvesBlock | None = None
    """Measure to these instead. Steps that it does not name are those of the data."""


class DistanceResult(PerCurveResult):
    distances: Matrix
    """As [curve][curve], or [curve][curve of y]."""
    y_ids: list[str] | None = None


def prepare(spec: DistanceSpec) -> Work[DistanceResult]:
    data = Variables.of(spec, further=further_for(spec.metric))
    others = data.like(spec.y, "y", steps=spec, further=further_for(spec.metric)) if spec.y else None
    metrics, count = Metrics.of(spec.metric, data), len(data.roster)

    def compute() -> DistanceResult:
        points, targets = metrics.embed(data.elements(), others.elements() if others else None)
        return DistanceResult(
            ids=data.roster.ids,
            generated_ids=data.roster.mark,
            distances=points.distances(targets),
            y_ids=others.roster.ids if others else None,
        )

    width = len(others.roster) if others else count
    cost = (
        data.cost + metrics.cost(count * width / (1 if others else 2)) + Cost.of_passes(count * width, 2, 3)
    )
    cost += Cost(result=count * width + 4 * (count + width)) + (others.cost if others else Cost())
    return Work(compute, cost, None)


METHOD = Method(
    "Distances between curves: Lp, of derivatives or components, or allowing shifts and warps.",
    DistanceSpec,
    (DistanceResult,),
    prepare,
    example={
        "method": "distance",
        "data": {"dataset": "example:weather_temperature"},
        "metric": {"type": "lp", "p": 1},
    },
    plots=DISTANCES,
)
