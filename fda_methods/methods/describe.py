"""The `describe` method."""

from functools import cache
from typing import Literal

import numpy as np

from fda_engine import moments
from fda_engine.arrays import Array, Indices
from fda_engine.basis import Grid
from fda_engine.basis.base import check_covers
from fda_engine.curves import Curves
from fda_engine.errors import InputError, warn, within
from fda_engine.norms import inner_products, norms
from fda_engine.smoothing.mean import SmoothMean, smooth_mean
from fda_methods.cost import FLOPS, Cost, node_count
from fda_methods.method import JobSpec, Method, Pending, Work
from fda_methods.plots.smoothing import SUMMARIES
from fda_methods.schema import Matrix, Result, Vector
from fda_methods.vocabulary.bands import Band, BootstrapOptions, Level, check_one_kind
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock
from fda_methods.vocabulary.coefficients import (
    CoefficientSet,
    GridSpec,
    Pointwise,
    SurfaceSet,
    coefficient_set,
    grid_points,
    point_count,
)
from fda_methods.vocabulary.dimensions import each_dimension, nested
from fda_methods.vocabulary.penalties import HeldOutPenalty, LambdaSearch, lambda_search
from fda_methods.vocabulary.preparation import Source
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.scalars import Labels, levels

_MOST_DEFAULT_SIDE = 1500


class DescribeSpec(CurvesBlock, JobSpec):
    """Summarise a sample of curves."""

    method: Literal["describe"]
    groups: Labels | None = None
    """Also give each group's mean and standard deviation."""
    y: CurvesBlock | None = None
    """Matched curves, for the cross-covariance and cross-correlation."""
    inner_products: bool = False
    """Also give ∫xᵢxⱼ, or ∫xᵢyⱼ with `y`."""
    covariance: bool | None = None
    """Whether to give the surfaces. By default, if they have at most 1,500 numbers to a side."""
    mean_penalty: HeldOutPenalty | None = None
    """Smooth the mean, and each group's: adds λ∫(Lμ)² to Σᵢ∫(xᵢ − μ)²."""
    bootstrap: BootstrapOptions | None = None
    """Pointwise and simultaneous bands for the mean."""
    level: Level | None = None
    """An analytic pointwise band for the mean."""


class Norms(Result):
    l1: Vector
    l2: Vector
    sup: Vector


class Group(Result):
    count: int
    mean: CoefficientSet
    lambda_: float | None = None
    standard_deviation: Pointwise | None = None


class DescribeResult(PerCurveResult):
    mean: CoefficientSet
    band: Band | None = None
    """For the mean."""
    lambda_: float | None = None
    """Of a smoothed mean, as are `df` and `search`."""
    df: float | None = None
    search: LambdaSearch | None = None
    standard_deviation: Pointwise | None = None
    """Absent for one curve, as are the surfaces."""
    covariance: SurfaceSet | None = None
    correlation: SurfaceSet | None = None
    """Exact at the points of `grid`, and 0 where the curves do not vary."""
    norms: Norms
    groups: dict[str, Group] | None = None
    """By label."""
    cross_covariance: SurfaceSet | None = None
    """cov(x(s), y(t))."""
    cross_correlation: SurfaceSet | None = None
    inner_products: Matrix | None = None


def prepare(spec: DescribeSpec) -> Work[PerCurveResult]:
    x, y = OpenBlock.of(spec), OpenBlock.of(spec.y, "y") if spec.y else None
    if y is not None:
        x = x.narrowed_to(y)
        y = y.matched_to(x.roster)
    check_one_kind(spec.bootstrap, spec.level)
    if (spec.bootstrap or spec.level) and len(x.roster) < 2:
        raise InputError("A band needs two or more curves.", "bootstrap" if spec.bootstrap else "level")
    with within("groups"):
        groups = None if spec.groups is None else levels(spec.groups, x.roster)
    return each_dimension(
        x,
        lambda name: _prepare_one(
            spec, Source.of(x.dimension(name)), Source.of(y.dimension(name)) if y else None, groups
        ),
    )


def _prepare_one(
    spec: DescribeSpec, x: Source, y: Source | None, groups: tuple[list[str], Indices] | None
) -> Work[DescribeResult]:
    roster, count = x.roster, len(x.roster)
    sources = [x] if y is None else [x, y]
    points = point_count(spec.grid)
    side = max(points, *(source.basis.size for source in sources))
    with_surfaces = count > 1 and (side <= _MOST_DEFAULT_SIDE if spec.covariance is None else spec.covariance)
    if y is not None and spec.inner_products:
        check_covers(y.basis.domain, x.basis.domain, "the data's", "y")

    penalty = spec.mean_penalty.build() if spec.mean_penalty else None
    if penalty:
        penalty.check(x.basis, "mean_penalty")

    @cache
    def smoothed(group: int | None = None) -> SmoothMean | None:
        if penalty is None:
            return None
        with within("mean_penalty"):
            return smooth_mean(x.curves() if group is None else members(group), penalty)

    def members(group: int) -> Curves:
        assert groups
        return x.curves()[np.flatnonzero(groups[1] == group)]

    def compute() -> DescribeResult | Pending[DescribeResult]:
        curves, options = fit.curves if (fit := smoothed()) else x.curves(), spec.bootstrap
        t = grid_points(options.points if options else spec.grid, curves.domain)
        if options is None:
            return report(
                Band.of(moments.mean_estimate(curves, t).band(spec.level), spec.level, t)
                if spec.level
                else None
            )
        plan = moments.bootstrap_mean(
            curves, t, options.count, options.level, spec.seed or 0, wild=options.scheme == "wild"
        )
        return Pending(plan, lambda tally: report(Band.of(plan.conclude(tally)[0], options.level, t)))

    def report(band: Band | None) -> DescribeResult:
        curves, others = x.curves(), None if y is None else y.curves()
        if count > 1 and not with_surfaces and spec.covariance is None:
            warn(
                f'The covariance, {side} numbers to a side, was left out. Ask for it with "covariance": true.'
            )
        own = _surfaces(curves, curves, spec.grid) if with_surfaces else (None, None)
        cross = _surfaces(curves, others, spec.grid) if with_surfaces and others else (None, None)
        whole = _group("mean", curves, fit := smoothed(), spec.grid)
        return DescribeResult(
            ids=roster.ids,
            generated_ids=roster.mark,
            mean=whole.mean,
            band=band,
            lambda_=whole.lambda_,
            df=fit.df if fit else None,
            search=lambda_search(fit.search if fit else None),
            standard_deviation=whole.standard_deviation,
            covariance=own[0],
            correlation=own[1],
            norms=Norms(**vars(norms(curves))),
            groups=groups
            and {name: _group(name, members(j), smoothed(j), spec.grid) for j, name in enumerate(groups[0])},
            cross_covariance=cross[0],
            cross_correlation=cross[1],
            inner_products=inner_products(curves, others or curves) if spec.inner_products else None,
        )

    cost = sum((source.cost for source in sources), Cost(result=8 * count))
    cost += Cost.of_functions(3 * (1 + len(groups[0]) if groups else 1), max(x.basis.size, 101))
    cost += Cost.of_passes(
        count * max(x.basis.size, points), passes=10 if isinstance(x.basis, Grid) else 400, copies=4
    )
    if penalty:
        cost += Cost.of_factoring(2 * node_count(x.basis), x.basis.size).repeated(
            2 + 2 * len(groups[0] if groups else ())
        )
        cost += Cost(result=1000)
    if spec.bootstrap:
        cost += spec.bootstrap.cost(1, count * (2 * spec.bootstrap.points / FLOPS + 6e-9))
    if with_surfaces:
        cells = 2 * len(sources) * (side + 2) ** 2
        cost += Cost(count * cells / FLOPS, 3 * cells, cells, surfaces=2 * len(sources))
    if spec.inner_products:
        cost += Cost(
            2 * count**2 * x.basis.resolution / FLOPS, 2 * count**2 + 3 * count * x.basis.resolution, count**2
        )
    return Work(compute, cost, x.basis.domain)


def _group(name: str, curves: Curves, fit: SmoothMean | None, grid: GridSpec | None) -> Group:
    t = grid_points(grid, curves.domain)
    spread = Pointwise(t=t, values=moments.standard_deviation(curves, t)) if len(curves) > 1 else None
    mean = coefficient_set((fit.curves if fit else curves).mean(), [name])
    return Group(
        count=len(curves), mean=mean, lambda_=fit.lambda_ if fit else None, standard_deviation=spread
    )


def _surfaces(x: Curves, y: Curves, grid: GridSpec | None) -> tuple[SurfaceSet, SurfaceSet]:
    def points(curves: Curves) -> Array:
        if grid is None:
            return curves.points(101)
        asked = grid_points(grid, curves.domain)
        return np.union1d(asked.clip(*curves.domain), curves.domain)

    return SurfaceSet.of(moments.covariance(x, y)), SurfaceSet.of(
        moments.correlation(x, y, points(x), points(y))
    )


METHOD = Method(
    "The mean, spread, covariance and norms of a sample of curves.",
    DescribeSpec,
    (DescribeResult, nested(DescribeResult)),
    prepare,
    example={
        "method": "describe",
        "data": {"dataset": "example:growth_height"},
        "groups": {"dataset": "example:growth_children", "column": "sex"},
    },
    plots=SUMMARIES,
)
