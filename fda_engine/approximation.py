"""Holding in a basis a function that lies in none."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg

from fda_engine.arrays import Array, ratio
from fda_engine.basis import Basis, BSpline, Grid
from fda_engine.basis.quadrature import exact_rule
from fda_engine.curves import Curves
from fda_engine.errors import warn

Function = Callable[[Array], Array]

TOLERANCE = 1e-5
_MOST_SIZE = 4000
_PROBES = np.array([0.17, 0.5, 0.83])


def approximate(
    function: Function, like: Basis, corners: Sequence[float] = (), derivative: int = 0
) -> Curves:
    """A spline within `TOLERANCE` of each curve's largest value, for a function about as fine as `like`.

    It interpolates, and halves the intervals in which it misses. At `corners`
    the second derivative may jump. The order and the accuracy rise with the `derivative` to be read.
    """
    order, tolerance = 6 + derivative, TOLERANCE * max(0.03**derivative, 1e-6)
    even = np.linspace(*like.domain, int(np.clip(like.resolution // 4, 16, 1000)))
    # A break that nearly meets a corner would leave a sliver.
    gaps = np.abs(even[:, None] - np.asarray(corners)).min(axis=1, initial=np.inf)
    breaks = np.unique(np.concatenate([even[gaps > (even[1] - even[0]) / 4], corners, like.domain]))
    while True:
        basis = BSpline(np.sort(np.append(breaks, np.repeat(corners, order - 3))), order)
        curves = interpolate(function, basis)
        widths = np.diff(breaks)
        probes = (breaks[:-1, None] + widths[:, None] * _PROBES).ravel()
        values = function(probes)
        scales = ratio(1, np.abs(values).max(axis=1, keepdims=True))
        errors = (np.abs(curves(probes) - values) * scales).max(axis=0).reshape(len(widths), -1)
        # The probes can miss the worst point, hence the margin.
        missed = errors.max(axis=1) > tolerance / 3
        if not missed.any():
            return curves
        if basis.size + missed.sum() > _MOST_SIZE or widths[missed].min() < 1e-9 * basis.length:
            warn(
                f"Curves with this many corners are held only to {errors.max():.0e} of their size. "
                "Smooth them with splines of order 4 or more first."
            )
            return curves
        breaks = np.union1d(breaks, (breaks[:-1] + widths / 2)[missed])


def interpolate(function: Function, basis: BSpline) -> Curves:
    """The spline that meets `function` once within each B-spline's support; exact if it lies in `basis`.

    The sites are the Greville points, drawn a little inwards so that none falls on a jump.
    """
    start, order = basis.domain[0], basis.order
    supports = sliding_window_view(basis.knots - start, order + 1)
    sites = start + supports @ (np.pad(np.ones(order - 1), 1, constant_values=0.01) / (order - 0.98))
    design = basis.sparse_design(sites).tocoo()
    band = np.zeros((2 * order - 1, basis.size))
    band[order - 1 + design.row - design.col, design.col] = design.data
    solution = linalg.solve_banded((order - 1, order - 1), band, function(sites).T, check_finite=False)
    return Curves(basis, np.ascontiguousarray(solution.T, dtype=float))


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
