"""Warps of time, and carrying curves through them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

from fda_engine.algebra import restrict
from fda_engine.approximation import Function, approximate
from fda_engine.arrays import Array, Indices, spread
from fda_engine.basis import Basis, BSpline, Fourier, Grid
from fda_engine.basis.base import covers
from fda_engine.basis.quadrature import merged_breaks
from fda_engine.cubics import Cubics
from fda_engine.curves import Curves
from fda_engine.registration.warp_misfit import WarpCriterion


@dataclass(frozen=True)
class Warping:
    """`elapsed` is h − a, which keeps its accuracy however far from zero t lies. It is a spline."""

    elapsed: Curves
    converged: bool = True
    corners: Sequence[float] = ()
    shifts: Array | None = None
    aligned_to: Curves | None = None
    """With no target, the last pass's template: samples, with a row for each dimension."""
    offset: float = 0.0
    """What was taken off the shifts to that template, so that they sum to 0."""
    lambda_: float | None = None
    basis: Basis | None = None
    """That of W, for continuous warps."""
    criterion: WarpCriterion | None = None

    @property
    def warps(self) -> Curves:
        return self._from_start(self.elapsed)

    def inverse(self) -> Curves:
        basis, start = self.elapsed.basis, self.elapsed.domain[0]
        if self.shifts is not None:
            return Curves(basis, basis.breaks - self.shifts[:, None])
        nodes = basis.breaks if basis.degree <= 3 else np.linspace(*basis.domain, 4 * len(basis.breaks) + 200)
        heights, slopes = self.elapsed(nodes), self.elapsed.derivative()(nodes)

        def inverses(rows: Indices | slice) -> Function:
            return lambda t: Cubics(nodes - start, heights[rows], slopes[rows]).inverse(t - start)

        flattest = np.argsort(slopes.min(axis=1))
        guide = (
            inverses(np.append(flattest[:50], flattest[spread(len(slopes), 50)]))
            if len(slopes) > 500
            else None
        )
        return self._from_start(with_fixed_ends(inverses(slice(None)), basis, guide))

    def apply(self, curves: Curves) -> Curves:
        """xᵢ(hᵢ(t)), in a basis. Raw samples stay samples, at their own points."""
        basis, shifts, domain = curves.basis, self.shifts, self.elapsed.domain
        if shifts is None and not covers(domain, curves.domain):
            basis = (
                Grid(merged_breaks(domain, [basis]))
                if is_stepped(basis)
                else restrict(curves[:1], domain).basis
            )
        if shifts is not None and isinstance(basis, Fourier):
            return Curves(basis, basis.shift(curves.coefficients, shifts))

        def warped(t: Array) -> Array:
            if shifts is not None:
                return extended(curves, t + shifts[:, None])
            return curves((domain[0] + self.elapsed(t)).clip(*curves.domain))

        if is_stepped(basis):
            t = basis.t if isinstance(basis, Grid) else np.linspace(*basis.domain, max(basis.resolution, 201))
            return Curves(Grid(t), warped(t))
        return approximate(warped, basis, self.corners)

    @staticmethod
    def _from_start(elapsed: Curves) -> Curves:
        return Curves(elapsed.basis, elapsed.coefficients + elapsed.domain[0])


def is_stepped(basis: Basis) -> bool:
    """Whether its curves have corners or jumps, which warping would put at other times in each."""
    return (basis.degree <= 1 and len(basis.breaks) > 2) or isinstance(basis, Grid)


def with_fixed_ends(elapsed: Function, like: Basis, guide: Function | None = None) -> Curves:
    coarse = BSpline.uniform(like.domain, max(4, min(like.size, len(like.breaks)) // 2))
    held = approximate(elapsed, coarse, guide=guide)
    held.coefficients[:, [0, -1]] = 0, like.length
    # Increasing coefficients make an increasing spline, even where the slope is below the tolerance.
    return Curves(held.basis, np.maximum.accumulate(held.coefficients.clip(0, like.length), axis=1))


def extended(curves: Curves, t: Array) -> Array:
    """Each curve at its row of `t`. Past an end, raw samples hold their value and smooth curves level off."""
    if curves.basis.period is not None or isinstance(curves.basis, Grid):
        return curves(t)
    inside = t.clip(*curves.domain)
    if curves.basis.degree == 0 and curves.basis.rate == 0:
        return curves(inside)
    # A corner at a different time in each curve would take thousands of knots to hold.
    bend = curves.basis.length / 100
    slopes = curves.coefficients @ curves.basis.design(np.array(curves.domain), 1).T
    beyond: Array = np.where(t < inside, slopes[:, :1], slopes[:, 1:]) * bend * np.tanh((t - inside) / bend)
    return curves(inside) + beyond


def cell_count(dimensions: Sequence[Curves], most: int) -> int:
    """How many equal cells show these curves. Where that is about their own samples, those are the edges."""
    counts = []
    for curves in dimensions:
        count, some = 100, curves[:: len(curves) // 200 + 1]
        while count < most:
            values = some(np.linspace(*curves.domain, 2 * count + 1))
            misses = values[:, 1::2] - (values[:, :-2:2] + values[:, 2::2]) / 2
            if np.mean(misses**2) <= 4e-4 * values.var(axis=1).mean() + 1e-26 * np.mean(values**2):
                break
            count *= 2
        if isinstance(basis := curves.basis, Grid) and (own := basis.size - 1) < 1.5 * count:
            even = np.ptp(np.diff(basis.t)) < 0.01 * basis.length / own
            count = own * -(-80 // own) if even else min(count, 2 * own + 100)
        counts.append(min(count, most))
    return max(counts)


def sampled(dimensions: Sequence[Curves], t: Array) -> Array:
    """As [curve, dimension, point]."""
    return np.stack([curves(t) for curves in dimensions], axis=1)


def rounded(curves: Curves, t: Array) -> Array:
    """Values with raw samples joined by monotone cubics, whose corners no warp can latch on to."""
    if not isinstance(basis := curves.basis, Grid) or basis.size > len(t) / 2:
        return curves(t)
    with np.errstate(all="ignore"):  # SciPy divides by the slopes of flat stretches, and then discards them
        joined = PchipInterpolator((basis.t - t[0]) / basis.length, curves.coefficients, axis=1)
    return np.asarray(joined((t - t[0]) / basis.length), dtype=float)


def centering(warps: Array) -> Array:
    """The inverse of the mean of warps that are given at equal steps from 0 to 1."""
    steps = np.linspace(0, 1, warps.shape[1])
    return np.interp(steps, warps.mean(axis=0), steps)
