"""Arithmetic on curves. A result is exact wherever some basis holds it, and otherwise approximated."""

from collections.abc import Callable, Sequence
from math import isclose
from typing import Literal

import numpy as np
from scipy import interpolate as scipy_interpolate
from scipy.integrate import cumulative_trapezoid

from fda_engine.approximation import Function, approximate, interpolate, project
from fda_engine.arrays import Array, Interval, Mask
from fda_engine.basis import Basis, BSpline, Constant, Exponential, Fourier, Grid, Polynomial
from fda_engine.basis.quadrature import merged_breaks
from fda_engine.basis.spline import Spline
from fda_engine.curves import Curves
from fda_engine.errors import InputError, curve_name, span

Operation = Literal["add", "subtract", "multiply", "divide", "power"]

_MOST_ORDER = 20
_UFUNCS: dict[Operation, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "power": np.power,
}


def combine(operation: Operation, x: Curves, y: Curves) -> Curves:
    """Pointwise over the domain of `x`. Either side may be a single curve, which serves for all."""
    ufunc, linear = _UFUNCS[operation], operation in ("add", "subtract")
    if operation in ("divide", "power"):
        _check_defined(operation, x, y)
    # Splines and grids sum to 1, so a number adds to their coefficients as it does to their values.
    by_number = isinstance(y.basis, Constant) and (isinstance(x.basis, Spline | Grid) or not linear)
    if (linear and x.basis == y.basis) or (by_number and operation != "power"):
        return Curves(x.basis, ufunc(x.coefficients, y.coefficients))
    products = [[x.basis], [y.basis]] if linear else [[x.basis, y.basis]]
    return hold_sum(lambda t: ufunc(x(t), y(t)), x.domain, *products, exact=linear or operation == "multiply")


def concatenate(x: Curves, y: Curves) -> Curves:
    """The curves of `x`, then those of `y`, in one basis."""
    if x.basis == y.basis:
        return Curves(x.basis, np.vstack([x.coefficients, y.coefficients]))
    return hold_sum(lambda t: np.vstack([x(t), y(t)]), x.domain, [x.basis], [y.basis])


def integrate(curves: Curves) -> Curves:
    """∫ₐᵗ x; for raw samples, by the trapezoid rule."""
    basis = curves.basis
    if isinstance(basis, Grid):
        return Curves(basis, np.asarray(cumulative_trapezoid(curves.coefficients, basis.t, initial=0), float))
    if not isinstance(basis, BSpline):
        piecewise = _piecewise(basis.domain, [basis], basis.degree)
        return integrate(
            interpolate(curves, piecewise) if piecewise else approximate(curves, basis, derivative=1)
        )
    spline = scipy_interpolate.BSpline(basis.knots, curves.coefficients.T, basis.degree).antiderivative()
    higher = BSpline(basis.listed_breaks, basis.order + 1)
    return Curves(higher, np.ascontiguousarray(spline.c[: higher.size].T, dtype=float))


def restrict(curves: Curves, window: Interval) -> Curves:
    """The same functions on the part of their domain that lies in `window`."""
    basis = curves.basis
    if isinstance(basis, Grid):
        if (kept := (window[0] <= basis.t) & (basis.t <= window[1])).sum() < 2:
            raise InputError(f"The window {span(window)} holds fewer than two points. Widen it.", "window")
        return Curves(Grid(basis.t[kept]), curves.coefficients[:, kept])
    domain = max(window[0], basis.domain[0]), min(window[1], basis.domain[1])
    if not domain[0] < domain[1]:
        raise InputError(f"The window {span(window)} misses the domain {span(basis.domain)}.", "window")
    moved = domain[0] - basis.domain[0]
    if isinstance(basis, Fourier):
        return Curves(
            Fourier(domain, basis.size, basis.period), basis.shift(curves.coefficients, np.array([moved]))
        )
    if isinstance(basis, Exponential):
        return Curves(Exponential(domain, basis.rates), curves.coefficients * np.exp(basis.rates * moved))
    if isinstance(basis, Polynomial):
        return project(
            curves, Constant(domain) if isinstance(basis, Constant) else Polynomial(domain, basis.size)
        )
    return hold_sum(curves, domain, [basis])


def hold_sum(function: Function, domain: Interval, *products: Sequence[Basis], exact: bool = True) -> Curves:
    """A sum of `products` of functions from some bases; or if not `exact`, any other function of them."""
    bases = [basis for product in products for basis in product]
    if grids := [basis for basis in bases if isinstance(basis, Grid)]:
        t = merged_breaks(domain, grids)
        return Curves(Grid(t), function(t))
    degree = max(sum(basis.degree for basis in product) for product in products)
    if exact and (piecewise := _piecewise(domain, bases, degree)):
        return interpolate(function, piecewise)
    waves = [basis for basis in bases if not isinstance(basis, Constant)]
    if exact and all(
        isinstance(each, Fourier) and isclose(each.period, waves[0].period or 0) for each in waves
    ):
        period = waves[0].period or 0
        size = 2 * max(sum(basis.size // 2 for basis in product) for product in products) + 1
        whole = project(function, Fourier((domain[0], domain[0] + period), size, period))
        return Curves(Fourier(domain, size, period), whole.coefficients)
    return approximate(function, BSpline.uniform(domain, max(4, *(basis.resolution // 8 for basis in bases))))


def _piecewise(domain: Interval, bases: list[Basis], degree: int) -> BSpline | None:
    """The splines of `degree` that are no smoother at any break than the roughest of `bases`."""
    if degree >= _MOST_ORDER or any(basis.rate for basis in bases):
        return None
    # Breaks that differ by rounding are one.
    breaks, slack = merged_breaks(domain, bases), 32 * np.spacing(np.abs(domain).max())
    inner = breaks[1:][(np.diff(breaks) > slack) & (breaks[1:] < domain[1] - slack)]
    repeats = np.zeros(len(inner), dtype=int)
    for basis in bases:
        if isinstance(basis, Spline):
            own = np.searchsorted(basis.knots, inner + slack) - np.searchsorted(basis.knots, inner - slack)
            repeats = np.maximum(repeats, np.where(own, own + degree - basis.degree, 0))
        elif len(basis.breaks) > 2:  # steps, as wavelets are
            near = np.searchsorted(basis.breaks, inner + slack) > np.searchsorted(basis.breaks, inner - slack)
            repeats[near] = degree + 1
    return BSpline(np.concatenate([domain[:1], np.repeat(inner, repeats), domain[1:]]), degree + 1)


def _check_defined(operation: Operation, x: Curves, y: Curves) -> None:
    grids = [each.basis for each in (x, y) if isinstance(each.basis, Grid)]
    count = max(x.basis.resolution, y.basis.resolution)
    t = merged_breaks(x.domain, grids) if grids else np.linspace(*x.domain, count)
    first, second = np.broadcast_arrays(x(t), y(t))

    def vanishes(values: Array) -> Mask:
        """Samples must miss zero; a smooth curve must not cross it or come within rounding of it."""
        near: Mask = values * np.sign(values[:, :1]) <= 1e-12 * np.abs(values).max(axis=1, keepdims=True)
        return np.equal(values, 0) if grids else near

    if operation == "divide":
        undefined, reason, field = vanishes(second), "y is zero", "y"
    else:
        undefined = ((first < 0) & (second != second.round())) | (vanishes(first) & (second < 0))
        reason, field = "x is negative with a fractional power, or zero with a negative one,", "x"
    if undefined.any():
        row, column = np.argwhere(undefined)[0]
        raise InputError(
            f"The result is undefined: for {curve_name(row)}, {reason} near t = {t[column]:g}. "
            "Use a window that avoids it, or shift the curves first.",
            field,
        )
