"""The `outliers` method."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from fda_engine.arrays import Array
from fda_engine.errors import InputError
from fda_engine.exploration.cutoff import CutoffPlan
from fda_engine.exploration.outliers import Detection, boxplot, envelopes, magnitude_shape, outliergram
from fda_engine.exploration.ranks import Values
from fda_methods.cost import FLOPS, Cost
from fda_methods.method import JobSpec, Method, Pending, Work
from fda_methods.plots.exploration import OUTLIERS
from fda_methods.schema import WHOLE, Matrix, Result, Vector
from fda_methods.vocabulary.block import CurvesBlock
from fda_methods.vocabulary.depths import DepthOptions, Depths
from fda_methods.vocabulary.dimensions import by_dimension
from fda_methods.vocabulary.metrics import further_for
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.tables import Variables

_FEWEST = 4


class OutliersSpec(DepthOptions, CurvesBlock, JobSpec):
    """Curves that stand apart from the rest. The detectors named for a depth use "modal" by default."""

    method: Literal["outliers"]
    detector: Literal["boxplot", "depth_trimmed", "depth_weighted", "outliergram", "magnitude_shape"] = (
        "boxplot"
    )
    factor: Annotated[float, Field(ge=0, le=1000)] = 1.5
    """Of the central range, to the fences; in the outliergram, of the interquartile range."""
    trim: Annotated[float, Field(ge=0, le=0.5)] = 0.01
    """For "depth_trimmed": the share, the least deep, that is never resampled."""
    smoothing: Annotated[float, Field(ge=0, le=10)] = 0.05
    """Resampled curves get normal noise with this share of the sample's covariance."""
    resamples: Annotated[int, Field(ge=1, le=1_000_000), WHOLE] = 200


class Envelopes(Result):
    """The functional boxplot."""

    t: Vector
    median: Vector
    central_lower: Vector
    """Of the deepest half."""
    central_upper: Vector
    fence_lower: Vector
    fence_upper: Vector
    lower: Vector
    """Of the curves that are not outliers."""
    upper: Vector


class DimensionEnvelopes(Result):
    dimensions: dict[str, Envelopes]


class DimensionValues(Result):
    dimensions: dict[str, Matrix]


class OutliersResult(PerCurveResult):
    outliers: list[str]
    """Their ids, in the order of the data."""
    is_outlier: list[bool]
    scores: Vector
    """An outlier's is above the cut-off; for the detectors named for a depth, below it."""
    cutoff: float
    detector: str
    depths: Vector
    envelopes: Envelopes | DimensionEnvelopes
    outlying_values: Matrix | DimensionValues | None = None
    """The first 50 outliers, at the envelopes' t."""
    epigraph_indexes: Vector | None = None
    """From "outliergram", which plots `depths` against them."""
    magnitudes: Matrix | None = None
    """From "magnitude_shape": the mean outlyingness, as [curve][dimension]."""
    shapes: Vector | None = None
    """And its variation over t."""


def prepare(spec: OutliersSpec) -> Work[OutliersResult]:
    data, resampled = Variables.of(spec, further=further_for(spec.metric)), spec.detector.startswith("depth")
    roster, names = data.roster, data.names
    if (count := len(roster)) < _FEWEST:
        raise InputError(f"An outlier can be told only among {_FEWEST} or more curves.", "data")
    depths = Depths.of(spec, data, spec.seed, "modal" if resampled else "modified_band")
    if spec.detector == "outliergram" and depths.depth.kind != "modified_band":
        raise InputError("The outliergram is defined by the modified band depth. Remove this.", "depth")
    if resampled and depths.metrics.supervised:
        raise InputError('Resampled curves have no response for the metric "pls". Use "pca".', "metric")

    def compute() -> OutliersResult | Pending[OutliersResult]:
        parts = Values.each(elements := data.elements())

        def result(found: Detection, own: Array, **extra: Any) -> OutliersResult:
            rows = np.flatnonzero(found.flagged)
            boxes = [Envelopes(**vars(envelopes(each, own, spec.factor, found.flagged))) for each in parts]
            shown = [each.values[rows[:50]] for each in parts]
            return OutliersResult(
                ids=roster.ids,
                generated_ids=roster.mark,
                outliers=[roster.ids[row] for row in rows],
                is_outlier=found.flagged.tolist(),
                scores=found.scores,
                cutoff=found.cutoff,
                detector=spec.detector,
                depths=own,
                envelopes=by_dimension(DimensionEnvelopes, names, boxes),
                outlying_values=by_dimension(DimensionValues, names, shown) if len(rows) else None,
                **extra,
            )

        if resampled:
            trim = spec.trim if spec.detector == "depth_trimmed" else None
            plan = CutoffPlan(elements, depths.depth, trim, spec.smoothing, spec.resamples, spec.seed or 0)
            return Pending(plan, lambda tally: result(plan.conclude(tally), plan.depths))
        if spec.detector == "outliergram":
            found, own, indexes = outliergram(parts, spec.factor)
            return result(found, own, epigraph_indexes=indexes)
        own = depths.depth(elements)
        if spec.detector == "boxplot":
            return result(boxplot(parts, own, spec.factor), own)
        found, magnitudes, shapes = magnitude_shape(parts)
        return result(found, own, magnitudes=magnitudes, shapes=shapes)

    points = sum(max(each.basis.size, min(each.basis.resolution, 1001), 101) for each in data.sources or ())
    cost = data.cost + depths.cost(count) + Cost.of_passes(count * points, 10, 4)
    cost += Cost(result=(9 + min(count, 50)) * points + count * (16 + len(names)) + 200 * len(names))
    if resampled:
        each = depths.cost(count).seconds + count * min(count, data.size) * (1e-8 + 2 * data.size / FLOPS)
        cost += Cost(spec.resamples * (0.6 * each + 2e-4), replicates=spec.resamples, tallies=spec.resamples)
        cost += Cost.of_factoring(count, min(count, data.size))
    return Work(compute, cost, None)


METHOD = Method(
    "Outlying curves, by the functional boxplot, a depth's bootstrap, the outliergram, or magnitude and shape.",
    OutliersSpec,
    (OutliersResult,),
    prepare,
    example={
        "method": "outliers",
        "data": {"dataset": "example:growth_height"},
        "detector": "boxplot",
        "factor": 1,
    },
    plots=OUTLIERS,
)
