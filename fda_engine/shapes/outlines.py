"""From the points of outlines to splines. An outline is an array [point, dimension]."""

from collections.abc import Sequence

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline
from scipy.linalg import solve_circulant

from fda_engine.arrays import Array, Interval
from fda_engine.basis import PeriodicBSpline
from fda_engine.curves import Curves
from fda_engine.errors import InputError, curve_name
from fda_engine.samples import Samples
from fda_engine.smoothing.interpolation import interpolate_samples


def returns_to_start(outline: Array) -> bool:
    return len(outline) > 1 and bool(
        np.abs(outline[-1] - outline[0]).max() <= 1e-9 * np.ptp(outline, axis=0).max()
    )


def senses(outlines: Sequence[Array]) -> Array:
    """For closed outlines: 1 if anticlockwise and −1 if clockwise; 0 in space, or if it encloses next to nothing."""
    found = np.zeros(len(outlines))
    for row, outline in enumerate(outlines if outlines[0].shape[1] == 2 else ()):
        points = (outline - outline.mean(axis=0)) @ [1, 1j]
        wedges = (points.conj() * np.roll(points, -1)).imag
        found[row] = np.sign(wedges.sum()) * (abs(wedges.sum()) > 0.5 * np.abs(wedges).sum())
    return found


def chord_parameter(outline: Array, row: int, *, closed: bool) -> tuple[Array, Array]:
    """The share of the polygon's length that lies before each point, and the points, without repeats."""
    chords = np.linalg.norm(np.diff(outline, axis=0, append=outline[:1]), axis=1)
    moves = chords > 1e-9 * chords.sum()
    moves[-1] |= not closed
    if moves.sum() < 2 + closed:
        raise InputError(
            f"The outline of {curve_name(row)} has too few distinct points to have a length.", "data"
        )
    lengths = np.cumsum(np.append(0, chords[moves]))
    return lengths[:-1] / lengths[-1 if closed else -2], outline[moves]


def interpolant(shares: Array, outline: Array, *, closed: bool) -> CubicSpline[np.float64]:
    """The cubic spline on [0, 1] through the points at these `shares` of the way."""
    if closed:
        return CubicSpline(np.append(shares, 1), np.concatenate([outline, outline[:1]]), bc_type="periodic")
    return CubicSpline(shares, outline, bc_type="natural")


def by_arc_length(fine: Array, count: int, *, closed: bool) -> Array:
    """`count` points at equal distances along an outline that is sampled finely at equal steps, ends included."""
    steps = np.linspace(0, 1, len(fine))
    spline = CubicSpline(steps, fine)
    lengths = cumulative_trapezoid(np.linalg.norm(spline(steps, 1), axis=1), steps, initial=0)
    return np.asarray(
        spline(np.interp(np.linspace(0, lengths[-1], count, endpoint=not closed), lengths, steps)), float
    )


def spline_through(values: Array, domain: Interval, *, closed: bool) -> Curves:
    """The cubic splines through `values` as [curve, point], at equal steps over the domain."""
    t = np.linspace(*domain, values.shape[1], endpoint=not closed)
    if not closed:
        return interpolate_samples(Samples.on_shared_points(t, values)).curves
    basis = PeriodicBSpline(domain, len(t))
    return Curves(
        basis, np.asarray(solve_circulant(basis.expand(np.eye(1, len(t)), t)[0], values.T).T, float)
    )
