"""The `simulate` method."""

from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fda_engine import simulation
from fda_engine.arrays import Array
from fda_engine.basis import Grid
from fda_engine.basis.base import check_covers
from fda_engine.curves import Curves
from fda_engine.errors import InputError
from fda_methods.cost import FLOPS, Cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.plots.smoothing import CURVES
from fda_methods.schema import WHOLE, Number, Positive, Vector
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock
from fda_methods.vocabulary.coefficients import CurvesResult, GridSpec
from fda_methods.vocabulary.preparation import Source
from fda_methods.vocabulary.roster import Roster


class SimulateSpec(JobSpec):
    """Draw curves from a Gaussian process."""

    method: Literal["simulate"]
    process: Literal["brownian", "ornstein_uhlenbeck", "gaussian", "exponential_variogram"]
    count: Annotated[int, Field(ge=1, le=1_000_000), WHOLE] = 20
    """The number of curves."""
    t: GridSpec = 101
    """The points, or how many to space over [0, 1]."""
    mean: Number | Vector | CurvesBlock = 0
    """A number, one for each t, or one curve."""
    noise: Annotated[Number, Field(ge=0)] = 0
    """The standard deviation of independent noise at each point."""
    variance: Annotated[Number, Field(ge=0)] = 1
    """Multiplies the process's covariance."""
    length_scale: Positive | None = None
    """The distance over which correlation fades. By default a fifth of the domain."""
    covariance: simulation.Covariance | None = None
    """For "gaussian"; by default "squared_exponential"."""


def prepare(spec: SimulateSpec) -> Work[CurvesResult]:
    if spec.covariance is not None and spec.process != "gaussian":
        raise InputError('Only the process "gaussian" takes a covariance.', "covariance")
    if spec.length_scale is not None and spec.process == "brownian":
        raise InputError("Brownian motion has no length scale. Remove it.", "length_scale")
    given = spec.t if isinstance(spec.t, np.ndarray) else np.linspace(0, 1, spec.t)
    grid = Grid(np.sort(given))
    mean, cost = _mean(spec.mean, given, grid)

    def compute() -> CurvesResult:
        rng, t, scale = np.random.default_rng(spec.seed), grid.t, spec.length_scale or grid.length / 5
        if spec.process == "brownian":
            paths = simulation.brownian(t, spec.count, rng)
        elif spec.process == "gaussian":
            paths = simulation.gaussian(t, spec.count, spec.covariance or "squared_exponential", scale, rng)
        else:
            stationary = spec.process == "exponential_variogram"
            paths = simulation.ornstein_uhlenbeck(t, spec.count, scale, rng, stationary=stationary)
        values = mean() + np.sqrt(spec.variance) * paths
        if spec.noise:
            values += rng.normal(scale=spec.noise, size=values.shape)
        return CurvesResult.of(Curves(grid, values), Roster.of(None, spec.count))

    cost += Cost.of_functions(spec.count, grid.size) + Cost.of_passes(
        spec.count * grid.size, passes=10, copies=2
    )
    if spec.process == "gaussian":
        cost += Cost((3 * grid.size + 4 * spec.count) * grid.size**2 / FLOPS, 5 * grid.size**2)
    return Work(compute, cost, grid.domain)


def _mean(
    mean: float | Array | CurvesBlock, given: Array, grid: Grid
) -> tuple[Callable[[], Array | float], Cost]:
    if isinstance(mean, CurvesBlock):
        source = Source.of(OpenBlock.of(mean, "mean"))
        if len(source.roster) != 1:
            raise InputError(f"The mean has {len(source.roster)} curves. Use select to keep one.", "mean")
        check_covers(source.basis.domain, grid.domain, "the range of t", "mean")
        return lambda: source.curves()(grid.t), source.cost
    if isinstance(mean, np.ndarray) and len(mean) != len(given):
        raise InputError(
            f"The mean has {len(mean)} values for {len(given)} points t. Give one for each.", "mean"
        )
    return lambda: mean[np.argsort(given)] if isinstance(mean, np.ndarray) else mean, Cost()


METHOD = Method(
    "Simulated curves from Gaussian processes.",
    SimulateSpec,
    (CurvesResult,),
    prepare,
    example={
        "method": "simulate",
        "process": "gaussian",
        "covariance": "matern52",
        "count": 10,
        "noise": 0.05,
    },
    plots=CURVES,
)
