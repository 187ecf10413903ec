"""The `shape` method."""

from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np

from fda_engine.arrays import Array, Interval, Mask, blocks, groups
from fda_engine.curves import Curves
from fda_engine.errors import InputError, curve_name, curve_names, warn, within
from fda_engine.shapes import best_starts, by_arc_length, procrustes, spline_through
from fda_engine.shapes.outlines import chord_parameter, interpolant, returns_to_start, senses
from fda_methods.cost import Cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.plots.variation import OUTLINES
from fda_methods.schema import Matrix, Numbers, Vector
from fda_methods.vocabulary.bases import PeriodicBSplineBasis
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock
from fda_methods.vocabulary.coefficients import DimensionSets, coefficient_set
from fda_methods.vocabulary.observations import Ragged
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.sampling import Sampling
from fda_methods.vocabulary.smoother import Smoother

_MOST_SIZE = 400
Outline = tuple[Array, Array]
"""Each point's share of the way along, and the points as [point, dimension]."""


class ShapeSpec(CurvesBlock, JobSpec):
    """Outlines, as curves with a dimension for each coordinate, freed of position and rotation."""

    method: Literal["shape"]
    parameterization: Literal["landmarks", "arc_length"] = "landmarks"
    """What makes points on two outlines correspond: the same t, or the same share of the length."""
    closed: bool = True
    scale: bool = False
    """Also bring every outline to size 1."""
    reflect: bool = False
    """Allow mirror images."""
    free_start: bool = False
    """For closed outlines by arc length: find where each should start, instead of at its first point."""


class ShapeResult(PerCurveResult):
    curves: DimensionSets
    """Aligned: rotation @ (x − center), over its size if they were scaled."""
    mean: DimensionSets
    rotations: Annotated[Array, Numbers(3)]
    """A matrix for each outline."""
    angles: Vector | None = None
    """Of those rotations, in radians, for outlines in the plane."""
    centers: Matrix
    sizes: Vector
    """The root mean square distance from the centre."""
    distances: Vector
    """The root mean square distance from the mean."""


def prepare(spec: ShapeSpec) -> Work[ShapeResult]:
    block = OpenBlock.of(spec)
    roster, names, by_length = block.roster, block.dimensions, spec.parameterization == "arc_length"
    if len(names) < 2:
        raise InputError(
            'An outline needs two or more coordinates. Give the data as {"dimensions": …}.', "data"
        )
    if spec.derivative:
        raise InputError("An outline has no derivative here. Take it of the result.", "derivative")
    if spec.free_start and not (by_length and spec.closed):
        raise InputError('Only closed outlines by "arc_length" have a start to choose.', "free_start")
    with within(ids=roster.ids):
        outlines, domain = _outlines(spec, block)
    domain = (named[0], named[1]) if (named := getattr(spec.basis, "domain", None)) else domain
    longest = max(len(shares) for shares, _ in outlines)
    places = np.array([shares for shares, _ in outlines if len(shares) == longest]) * (
        longest - (not spec.closed)
    )
    even = np.allclose(places, np.arange(longest))
    size = (
        longest
        if even and not by_length and 4 <= longest <= _MOST_SIZE
        else int(np.clip(4 * longest, 100, _MOST_SIZE))
    )
    with within(ids=roster.ids * len(names)):
        smoother = _smoother(spec, outlines, domain)

    def compute() -> ShapeResult:
        with within(ids=roster.ids * len(names)):
            if not by_length and (backward := _backward(spec, [each for _, each in outlines])).any():
                warn(
                    f"The landmarks of {curve_names(backward)} go round the other way from the rest. "
                    "Reverse their order; or if these are mirror images, set reflect."
                )
            dimensions = smoother[1]() if smoother else None
            if dimensions is None or by_length:
                dimensions = _resampled(spec, outlines, dimensions, domain, size)
            fit = procrustes(dimensions, scale=spec.scale, reflect=spec.reflect)
        pairs = list(zip(names, fit.dimensions, strict=True))
        return ShapeResult(
            ids=roster.ids,
            generated_ids=roster.mark,
            curves=DimensionSets(dimensions={name: coefficient_set(each, roster) for name, each in pairs}),
            mean=DimensionSets(
                dimensions={name: coefficient_set(each.mean(), ["mean"]) for name, each in pairs}
            ),
            rotations=fit.rotations,
            angles=np.arctan2(fit.rotations[:, 1, 0], fit.rotations[:, 0, 0]) if len(names) == 2 else None,
            centers=fit.centers,
            sizes=fit.sizes,
            distances=fit.distances,
        )

    cost = Cost(
        len(roster) * (5e-5 + 1e-3 * by_length + 3e-3 * spec.free_start),
        result=len(roster) * (len(names) + 3) ** 2,
    )
    cost += Cost.of_functions((len(roster) + 1) * len(names), size + 2) + Cost.of_passes(
        len(roster) * len(names) * size, 200, 30
    )
    return Work(compute, cost + smoother[0] if smoother else cost, domain)


def _outlines(spec: ShapeSpec, block: OpenBlock) -> tuple[list[Outline], Interval]:
    """By landmarks the domain is that of t, and a closed outline takes one mean step more to return."""
    runs = [Sampling.of(spec, block.dimension(name).content()).take()[0].runs for name in block.dimensions]
    for other in runs[1:]:
        if not (np.array_equal(other.starts, runs[0].starts) and np.array_equal(other.t, runs[0].t)):
            raise InputError("Each point of an outline needs all its coordinates, at the same t.", "data")
    times, points = (
        np.split(each, runs[0].starts[1:-1])
        for each in (runs[0].t, np.column_stack([each.values for each in runs]))
    )
    for row, t in enumerate(times):
        if len(t) < 2 + spec.closed or not np.diff(t).all():
            raise InputError(f"The outline of {curve_name(row)} has too few points, or repeats a t.", "data")
    if spec.parameterization == "arc_length":
        backward = _backward(spec, points)
        points = [
            np.roll(each[::-1], 1, axis=0) if flip else each
            for each, flip in zip(points, backward, strict=True)
        ]
        return [chord_parameter(each, row, closed=spec.closed) for row, each in enumerate(points)], (0.0, 1.0)
    for row, t in enumerate(times):
        if (t[0], t[-1]) != (times[0][0], times[0][-1]):
            raise InputError(
                f"The landmarks of {curve_name(row)} do not begin and end at the t of the others. "
                'Give each the same landmarks, or use the parameterization "arc_length".',
                "parameterization",
            )
    t, repeated = max(times, key=len), spec.closed and all(map(returns_to_start, points))
    start, length = t[0], np.ptp(t) * (len(t) / (len(t) - 1) if spec.closed and not repeated else 1)
    kept = slice(-1 if repeated else None)
    return [((t[kept] - start) / length, each[kept]) for t, each in zip(times, points, strict=True)], (
        float(start),
        float(start + length),
    )


def _backward(spec: ShapeSpec, outlines: list[Array]) -> Mask:
    """Those that go round against the majority."""
    turning = senses(outlines) * (spec.closed and not spec.reflect)
    return np.equal(turning, 1 if turning.sum() < 0 else -1)


def _smoother(
    spec: ShapeSpec, outlines: list[Outline], domain: Interval
) -> tuple[Cost, Callable[[], list[Curves]]] | None:
    """All coordinates are smoothed as one set of curves, so that turning an outline cannot change its fit."""
    if spec.penalty is None and spec.basis in (None, "interpolate"):
        return None
    basis, count = spec.basis, outlines[0][1].shape[1]
    if basis is None and spec.closed:
        basis = PeriodicBSplineBasis(
            type="periodic_bspline",
            size=60,
            order=max(4, spec.penalty.build().order + 2 if spec.penalty else 4),
        )
    if basis is not None and not isinstance(basis, str):
        basis = basis.model_copy(update={"domain": list(domain)})
    t = [domain[0] + shares * (domain[1] - domain[0]) for _ in range(count) for shares, _ in outlines]
    observed = Ragged(t, [points[:, axis] for axis in range(count) for _, points in outlines])
    samples = observed.samples()
    smoother = Smoother.of(
        spec.model_copy(update={"basis": basis}), Sampling(samples, None, lambda: (samples, observed))
    )

    def fit() -> list[Curves]:
        curves = smoother.fit(samples).curves
        return [Curves(curves.basis, each) for each in np.split(curves.coefficients, count)]

    return smoother.cost + Cost.of_functions(count * len(outlines), smoother.basis.size), fit


def _resampled(
    spec: ShapeSpec, outlines: list[Outline], smoothed: list[Curves] | None, domain: Interval, size: int
) -> list[Curves]:
    by_length = spec.parameterization == "arc_length"
    steps = (
        np.linspace(0, 1, 8 * size + 1) if by_length else np.linspace(0, 1, size, endpoint=not spec.closed)
    )
    found = np.empty((len(outlines), outlines[0][1].shape[1], size))
    for rows in groups(shares.tobytes() for shares, _ in outlines):
        for some in (rows[block] for block in blocks(len(rows), len(steps))):
            if smoothed:
                points = np.stack(
                    [each[some](domain[0] + steps * np.ptp(domain)) for each in smoothed], axis=2
                )
            else:
                together = np.stack([outlines[row][1] for row in some], axis=1)
                points = interpolant(outlines[some[0]][0], together, closed=spec.closed)(steps).swapaxes(0, 1)
            points = (
                np.array([by_arc_length(each, size, closed=spec.closed) for each in points])
                if by_length
                else points
            )
            found[some] = points.mT
    for row, start in enumerate(best_starts(found, reflect=spec.reflect) if spec.free_start else ()):
        found[row] = np.roll(found[row], -start, axis=1)
    return [spline_through(each, domain, closed=spec.closed) for each in found.swapaxes(0, 1)]


METHOD = Method(
    "Outlines as splines, aligned by Procrustes's method.",
    ShapeSpec,
    (ShapeResult,),
    prepare,
    example={
        "method": "shape",
        "data": {
            "dimensions": {"hip": {"dataset": "example:gait_hip"}, "knee": {"dataset": "example:gait_knee"}}
        },
        "scale": True,
    },
    plots=OUTLINES,
)
