"""The `kernel_smooth` method."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator
from pydantic.json_schema import SkipJsonSchema

from fda_engine.errors import InputError, within
from fda_engine.samples import Samples
from fda_engine.smoothing.kernel import kernel_smooth, output_grid
from fda_engine.smoothing.local import EXACT_PAIRS, Kernel, LocalFit
from fda_methods.cost import Cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.plots.smoothing import FITS
from fda_methods.schema import WHOLE, GappyVector, Positive, Result, Vector
from fda_methods.vocabulary.block import OpenBlock
from fda_methods.vocabulary.coefficients import CoefficientSet, coefficient_set
from fda_methods.vocabulary.dimensions import each_dimension, nested
from fda_methods.vocabulary.previews import PREVIEW_SIZE, Observed, preview
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.sampling import WeightedBlock
from fda_methods.vocabulary.smoother import check_spread

_DEGREES = {"nadaraya_watson": 0, "local_linear": 1, "knn": 0}
_KERNELS: dict[str, Kernel] = {"knn": "uniform", "lowess": "tricube"}


class KernelSmoothSpec(WeightedBlock, JobSpec):
    """Fit a polynomial around each sample point, weighting its neighbours by a kernel."""

    method: Literal["kernel_smooth"]
    basis: SkipJsonSchema[None] = None
    penalty: SkipJsonSchema[None] = None
    estimator: Literal["nadaraya_watson", "local_linear", "local_polynomial", "knn", "lowess"] | None = None
    """By default "local_linear"; with a `degree` or a `derivative`, "local_polynomial"."""
    degree: Annotated[int, Field(ge=0, le=9), WHOLE] | None = None
    """For "local_polynomial", by default 2 or one above the derivative; for "lowess", by default 1."""
    kernel: Kernel | None = None
    """By default "gaussian"; for "knn", "uniform"; for "lowess", "tricube"."""
    bandwidth: Positive | Literal["gcv", "cv"] = "gcv"
    """The Gaussian's sd, or another kernel's reach. For "knn" a count of points; for "lowess" their share."""
    period: Positive | None = None
    """Distances in t wrap round after this much."""
    robustness_iterations: Annotated[int, Field(ge=0, le=20), WHOLE] | None = None
    """How often to fit again with outliers weighted down. By default 3 for "lowess", and else 0."""

    @field_validator("basis", "penalty", mode="before")
    @classmethod
    def _refuse(cls, value: object) -> None:
        if value is not None:
            raise ValueError("A kernel smoother has no basis or penalty: its bandwidth smooths. Remove this.")


class BandwidthSearch(Result):
    """The criterion against the bandwidth, summed over the curves."""

    criterion: Literal["gcv", "cv"]
    bandwidth: Vector
    values: Vector


class KernelSmoothResult(PerCurveResult):
    curves: CoefficientSet
    """In the grid basis."""
    bandwidth: float
    df: Vector
    """The trace of each curve's hat matrix."""
    sse: Vector
    gcv: GappyVector
    """m·sse / (m − df)², or null where df = m."""
    search: BandwidthSearch | None = None
    preview: list[Observed] | None = None
    """The data of up to 4 curves, thinned to 500 points, for plots."""


def prepare(spec: KernelSmoothSpec) -> Work[PerCurveResult]:
    block = OpenBlock.of(spec)
    return each_dimension(block, lambda name: _prepare_one(spec, block.dimension(name)))


def _prepare_one(spec: KernelSmoothSpec, block: OpenBlock) -> Work[KernelSmoothResult]:
    roster, is_lowess = block.roster, spec.estimator == "lowess"
    with within(ids=roster.ids):
        sampling = spec.sampling(block)
    check_spread(outline := sampling.outline, None)
    fit, grid = _local_fit(spec), output_grid(outline)
    criterion = spec.bandwidth if isinstance(spec.bandwidth, str) else None
    iterations = 3 * is_lowess if spec.robustness_iterations is None else spec.robustness_iterations

    def compute() -> KernelSmoothResult:
        with within(ids=roster.ids):
            samples, observed = sampling.take()
            found = kernel_smooth(samples, fit, criterion, spec.derivative, iterations)
        search = None
        if criterion and found.search:
            search = BandwidthSearch(
                criterion=criterion, bandwidth=found.search.bandwidths, values=found.search.values
            )
        return KernelSmoothResult(
            ids=roster.ids,
            generated_ids=roster.mark,
            curves=coefficient_set(found.curves, roster),
            bandwidth=found.bandwidth,
            df=found.df,
            sse=found.sse,
            gcv=found.gcv,
            search=search,
            preview=None if spec.derivative else preview(observed, len(roster)),
        )

    cost = _cost(outline, searched=criterion is not None, iterations=iterations)
    return Work(compute, cost + Cost.of_functions(len(roster), grid.size + 8), grid.domain)


def _local_fit(spec: KernelSmoothSpec) -> LocalFit:
    estimator = spec.estimator or (
        "local_polynomial" if spec.derivative or spec.degree is not None else "local_linear"
    )
    default = _DEGREES.get(estimator, 1 if estimator == "lowess" else max(2, spec.derivative + 1))
    degree = default if spec.degree is None else spec.degree
    if estimator in _DEGREES and degree != default:
        raise InputError(
            f'"{estimator}" has degree {default}. For another, use "local_polynomial".', "degree"
        )
    if spec.derivative > degree:
        raise InputError(
            f'A local fit of degree {degree} has no derivative {spec.derivative}. Use "local_polynomial" '
            f"with a degree of {spec.derivative + 1}.",
            "derivative",
        )
    bandwidth = 1.0 if isinstance(spec.bandwidth, str) else spec.bandwidth
    if estimator == "knn" and not bandwidth.is_integer():
        raise InputError(
            f'For "knn" the bandwidth counts points, so it cannot be {bandwidth:g}.', "bandwidth"
        )
    if estimator == "lowess" and bandwidth > 1:
        raise InputError(
            f'For "lowess" the bandwidth is a share of the points, so it cannot be {bandwidth:g}.',
            "bandwidth",
        )
    window: Literal["count", "share", "width"] = (
        "count" if estimator == "knn" else "share" if estimator == "lowess" else "width"
    )
    return LocalFit(
        degree, spec.kernel or _KERNELS.get(estimator, "gaussian"), bandwidth, window, spec.period
    )


def _cost(samples: Samples, *, searched: bool, iterations: int) -> Cost:
    seconds = 0.0
    for panel in samples.panels:
        points, curves = len(panel.t), len(panel.rows)
        pairs = min(points**2 / 3, max(EXACT_PAIRS, 200 * points))
        fit = 1.2e-4 + pairs * 1.3e-8
        seconds += (fit + pairs * curves * 1e-10) + iterations * curves * fit / 2
        if searched:
            trials = np.log2(points + 1) * (2 if points <= 4000 else 0.3)
            seconds += trials * (fit + pairs * min(curves, 2 * points) * 1e-10)
    return Cost(seconds, result=400 + PREVIEW_SIZE) + Cost.of_passes(samples.value_count, 6, 12)


METHOD = Method(
    "Kernel and local polynomial smoothing, nearest neighbours and lowess.",
    KernelSmoothSpec,
    (KernelSmoothResult, nested(KernelSmoothResult)),
    prepare,
    example={
        "method": "kernel_smooth",
        "data": {"dataset": "example:weather_precipitation"},
        "select": ["Vancouver", "Halifax"],
        "period": 365,
    },
    plots=FITS,
)
