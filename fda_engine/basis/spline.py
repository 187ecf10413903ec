"""B-splines, clamped and periodic (de Boor, A Practical Guide to Splines, chapters IX and X)."""

from math import factorial
from typing import Self

import numpy as np
from scipy import interpolate, sparse

from fda_engine.arrays import Array, Indices, Interval, blocks
from fda_engine.basis.base import Basis
from fda_engine.errors import InputError

DENSE_SIZE = 128  # up to here a matrix product beats exploiting the band


class Spline(Basis):
    """B-splines of `order` on `knots`. B-spline j belongs to function j modulo `size`."""

    def __init__(self, knots: Array, order: int, size: int) -> None:
        breaks, repeats = np.unique(knots[order - 1 : len(knots) - order + 1], return_counts=True)
        super().__init__((breaks[0], breaks[-1]), size)
        self.knots, self.order, self.degree, self.breaks = knots, order, order - 1, breaks
        self.repeats = int(repeats.max())
        self.highest_derivative = order - self.repeats
        self._owners: Indices = np.arange(len(knots) - order) % size

    def _evaluate(self, columns: Array, t: Array, derivative: int = 0) -> Array:
        spline = interpolate.BSpline.construct_fast(self.knots, np.ascontiguousarray(columns), self.degree)
        return spline(self._fold(t), derivative)

    def _fold(self, t: Array) -> Array:
        return t

    def design(self, t: Array, derivative: int = 0) -> Array:
        return self._evaluate(np.eye(self.size)[self._owners], t, derivative)

    def sparse_design(self, t: Array) -> sparse.csr_array[np.float64]:
        """The B-splines at `t`: `order` entries in each row."""
        return interpolate.BSpline.design_matrix(self._fold(t), self.knots, self.degree, extrapolate=True)

    def expand(self, coefficients: Array, t: Array) -> Array:
        if self.size <= min(DENSE_SIZE, 4 * len(coefficients)):
            return super().expand(coefficients, t)
        columns = coefficients.T[self._owners]
        if self.size <= DENSE_SIZE or (t[1:] >= t[:-1]).all():
            return self._evaluate(columns, t).T
        # SciPy walks from each point's interval to the next one's.
        values, order = np.empty((len(t), len(coefficients))), np.argsort(t)
        values[order] = self._evaluate(columns, t[order])
        return values.T

    def expand_each(self, coefficients: Array, t: Array) -> Array:
        """Each piece is turned into a polynomial about its middle, for Horner's rule."""
        middles, values = (self.breaks[:-1] + self.breaks[1:]) / 2, np.empty(t.shape)
        for block in blocks(len(t), max(t.shape[1], self.size), elements=1 << 16):
            columns, points = coefficients[block].T[self._owners], self._fold(t[block])
            pieces = np.searchsorted(self.breaks[1:-1], points, side="right")
            offsets, places = points - middles[pieces], pieces * len(points) + np.arange(len(points))[:, None]
            total = np.zeros(points.shape)
            for power in range(self.degree, -1, -1):
                total *= offsets
                total += (self._evaluate(columns, middles, power) / factorial(power)).take(places)
            values[block] = total
        return values

    def check_derivative(self, derivative: int, *field: str) -> None:
        if derivative > self.highest_derivative:
            repeated = f" with a break repeated {self.repeats} times" if self.repeats > 1 else ""
            raise InputError(
                f"Splines of order {self.order}{repeated} cannot carry derivative {derivative}. "
                f"Raise the basis's order to {derivative + self.repeats + 1}, or use a lower derivative.",
                *field,
            )

    def steps(self, derivative: int) -> Array:
        """Derivative d has the differences of the last one's coefficients, over (τⱼ₊ₖ − τⱼ₊d) / (k − d)."""
        widths = self.knots[self.order : -derivative] - self.knots[derivative : -self.order]
        return widths / (self.order - derivative)

    def _slopes(self, coefficients: Array) -> Array:
        return np.diff(coefficients[:, self._owners]) / self.steps(1)


class BSpline(Spline):
    """Clamped B-splines. Each repeat of an inner break gives up one continuous derivative there."""

    def __init__(self, breaks: Array, order: int = 4) -> None:
        breaks = np.asarray(breaks, dtype=float)
        steps = np.diff(breaks)
        if len(steps) == 0 or steps.min() < 0 or steps[0] == 0 or steps[-1] == 0:
            raise InputError(
                "The breaks must increase from one end of the domain to the other, each end listed once.",
                "breaks",
            )
        knots = np.concatenate([np.full(order - 1, breaks[0]), breaks, np.full(order - 1, breaks[-1])])
        super().__init__(knots, order, len(breaks) + order - 2)
        self.listed_breaks = breaks
        if self.repeats > order:
            raise InputError(
                f"A break is listed {self.repeats} times; order {order} allows at most {order}.", "breaks"
            )

    @classmethod
    def uniform(cls, domain: Interval, size: int, order: int = 4) -> Self:
        _check_size(size, order)
        return cls(np.linspace(*domain, size - order + 2), order)

    @classmethod
    def following(cls, points: Array, break_count: int, order: int = 4) -> Self:
        """Breaks at quantiles of the increasing `points`, so that they are dense where the data are."""
        ranks = np.linspace(0, len(points) - 1, min(break_count, len(points)))
        return cls(np.interp(ranks, np.arange(len(points)), points), order)

    def differentiate(self, coefficients: Array, derivative: int) -> tuple[Basis, Array]:
        if derivative == 0:
            return self, coefficients
        lower = BSpline(self.listed_breaks, self.order - 1)
        return lower.differentiate(self._slopes(coefficients), derivative - 1)


class PeriodicBSpline(Spline):
    """Equally spaced B-splines closed over the domain. Function j ends j + 1 steps after its start."""

    def __init__(self, domain: Interval, size: int, order: int = 4) -> None:
        _check_size(size, order)
        beyond = np.arange(1, order) * ((domain[1] - domain[0]) / size)
        knots = np.concatenate([domain[0] - beyond[::-1], np.linspace(*domain, size + 1), domain[1] + beyond])
        super().__init__(knots, order, size)
        self.period = self.length

    def _fold(self, t: Array) -> Array:
        return self.domain[0] + (t - self.domain[0]) % self.length

    def differentiate(self, coefficients: Array, derivative: int) -> tuple[Basis, Array]:
        if derivative == 0:
            return self, coefficients
        lower = PeriodicBSpline(self.domain, self.size, self.order - 1)
        return lower.differentiate(self._slopes(coefficients)[:, : self.size], derivative - 1)


def _check_size(size: int, order: int) -> None:
    if size < order:
        raise InputError(
            f"The size {size} is too small for splines of order {order}. "
            f"Use a size of at least {order}, or a lower order.",
            "size",
        )
