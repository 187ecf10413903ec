"""Holding in a basis a function that lies in none."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np
from scipy import linalg

from fda_engine.arrays import Array, blocks, subdivided
from fda_engine.basis import Basis, BSpline, Grid
from fda_engine.basis.quadrature import exact_rule
from fda_engine.basis.spline import DENSE_SIZE, Spline
from fda_engine.curves import Curves
from fda_engine.errors import muted, warn

Function = Callable[[Array], Array]

TOLERANCE = 1e-5
_MOST_SIZE = 4000
_PROBES = np.array([0.17, 0.5, 0.83])


def approximate(
    function: Function,
    like: Basis,
    corners: Sequence[float] = (),
    derivative: int = 0,
    continuity: int = 1,
    guide: Function | None = None,
) -> Curves:
    """A spline within `TOLERANCE` of each curve's largest value, for a function about as fine as `like`.

    It interpolates, and cuts the intervals in which it misses. At `corners` the derivatives above
    `continuity` may jump. The order and the accuracy rise with the `derivative` to be read.
    A `guide` gives a few of the hardest curves, on which the breaks can be found more cheaply.
    """
    order, tolerance = 6 + derivative, TOLERANCE * max(0.03**derivative, 1e-6)
    even = np.linspace(*like.domain, int(np.clip(like.resolution // 4, 16, 1000)))
    # A break or a corner that nearly meets a corner would leave a sliver.
    corners = list(compress(corners, np.diff(corners, prepend=like.domain[0]) > 1e-12 * like.length))
    fenced = np.concatenate([[-np.inf], corners, [np.inf]])
    after = np.searchsorted(fenced, even)
    gaps = np.minimum(fenced[after] - even, even - fenced[after - 1])
    breaks = np.unique(np.concatenate([even[gaps > (even[1] - even[0]) / 4], corners, like.domain]))
    repeats = np.repeat(corners, max(0, order - 2 - continuity))
    most_size = _MOST_SIZE + order * (len(corners) + 4 * min(like.size, 300))
    if guide:
        with muted():
            breaks = _refined(guide, breaks, repeats, order, tolerance / 2, most_size).basis.breaks
    return _refined(function, breaks, repeats, order, tolerance, most_size)


def _refined(
    function: Function, breaks: Array, repeats: Array, order: int, tolerance: float, most_size: int
) -> Curves:
    while True:
        basis = BSpline(np.sort(np.append(breaks, repeats)), order)
        curves = interpolate(function, basis)
        widths = np.diff(breaks)
        probes = (breaks[:-1, None] + widths[:, None] * _PROBES).ravel()
        values = function(probes)
        scales = 1 / np.maximum(np.abs(values).max(axis=1, keepdims=True), 1e-280)
        errors = np.max(
            [
                (np.abs(curves[rows](probes) - values[rows]) * scales[rows]).max(axis=0)
                for rows in blocks(*values.shape, elements=1 << 21)
            ],
            axis=0,
        ).reshape(len(widths), -1)
        # The probes can miss the worst point, hence the margin.
        excess = errors.max(axis=1) / (tolerance / 3)
        missed, parts = excess > 1, np.ceil(excess ** (1 / order)).clip(1, 4).astype(int)
        if not missed.any():
            return curves
        if basis.size + (parts - 1).sum() > most_size or widths[missed].min() < 1e-9 * basis.length:
            warn(
                f"Curves with this many corners are held only to {errors.max():.0e} of their size. "
                "Smooth them with splines of order 4 or more first."
            )
            return curves
        breaks = subdivided(breaks, parts)


def interpolate(function: Function, basis: BSpline) -> Curves:
    """The spline that meets `function` once within each B-spline's support; exact if it lies in `basis`.

    The sites are the Greville points, drawn a little inwards so that none falls on a jump.
    """
    start, order = basis.domain[0], basis.order
    sites = start + np.convolve(basis.knots - start, [0.01, *[1] * (order - 1), 0.01], "valid") / (
        order - 0.98
    )
    if basis.size <= DENSE_SIZE:
        return Curves(basis, function(sites) @ np.linalg.inv(basis.design(sites)).T)
    design = basis.sparse_design(sites).tocoo()
    band = np.zeros((2 * order - 1, basis.size))
    band[order - 1 + design.row - design.col, design.col] = design.data
    solution = linalg.solve_banded((order - 1, order - 1), band, function(sites).T, check_finite=False)
    return Curves(basis, np.ascontiguousarray(solution.T, dtype=float))


def constant_in(basis: Basis) -> Curves:
    """The function 1, or the nearest that `basis` has."""
    if isinstance(basis, Spline):
        return Curves(basis, np.ones((1, basis.size)))
    return project(lambda t: np.ones((1, len(t))), basis)


def project(function: Function, basis: Basis, *products: Sequence[Basis]) -> Curves:
    """The L2 projection on `basis` of a sum of `products`; on a grid, its values there."""
    if isinstance(basis, Grid):
        return Curves(basis, function(basis.t))
    rule = exact_rule(basis.domain, [basis], *products)
    design = basis.design(rule.nodes) / basis.magnitudes
    weighted = rule.weights[:, None] * design
    gram = weighted.T @ design
    # The ridge, at the level of rounding, settles bases whose functions are nearly dependent.
    gram.flat[:: basis.size + 1] *= 1 + 1e-14
    return Curves(basis, np.linalg.solve(gram, (function(rule.nodes) @ weighted).T).T / basis.magnitudes)
