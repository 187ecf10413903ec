"""Raw samples as a basis, so that no method needs a second path for them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fda_engine.arrays import Array, Indices
from fda_engine.basis.base import Basis
from fda_engine.errors import InputError


class Grid(Basis):
    """The coefficients are the values at `t`, read by linear interpolation.

    Dᵏ is k! times the divided differences. Each stands at the mean of its k + 1 points,
    and the line through the outer two continues to the end of the domain.
    """

    degree = 1

    def __init__(self, t: Array) -> None:
        self.t = np.asarray(t, dtype=float)
        if len(self.t) < 2 or np.diff(self.t).min() <= 0:
            raise InputError("A grid needs two or more points t, in increasing order, none repeated.", "t")
        super().__init__((self.t[0], self.t[-1]), len(self.t))
        self.breaks, self.highest_derivative = self.t, self.size - 1

    @property
    def resolution(self) -> int:
        return self.size

    def design(self, t: Array, derivative: int = 0) -> Array:
        basis, coefficients = self.differentiate(np.eye(self.size), derivative)
        return basis.expand(coefficients, t).T

    def expand(self, coefficients: Array, t: Array) -> Array:
        return coefficients if np.array_equal(t, self.t) else _interpolate(self.t, coefficients, t)

    def expand_each(self, coefficients: Array, t: Array) -> Array:
        from fda_engine.loops.walks import interpolated

        return interpolated(self.t, coefficients, t)

    def check_derivative(self, derivative: int, *field: str) -> None:
        if derivative > self.highest_derivative:
            raise InputError(
                f"A grid of {self.size} points has no derivative {derivative}. Use a lower one.", *field
            )

    def differentiate(self, coefficients: Array, derivative: int) -> tuple[Basis, Array]:
        if derivative == 0:
            return self, coefficients
        for step in range(1, derivative + 1):
            coefficients = np.diff(coefficients) / self.steps(step)
        centers = self.centers(derivative)
        points = np.concatenate([self.t[:1], centers, self.t[-1:]])
        if len(centers) == 1:
            return Grid(points), np.repeat(coefficients, 3, axis=1)
        return Grid(points), _interpolate(centers, coefficients, points)

    def steps(self, derivative: int) -> Array:
        """What divides the differences of one derivative's coefficients to give this one's."""
        spans: Array = self.t[derivative:] - self.t[:-derivative]
        return spans / derivative

    def centers(self, derivative: int) -> Array:
        """Where the divided differences of this order stand."""
        centers: Array = self.t[0] + sliding_window_view(self.t - self.t[0], derivative + 1).mean(axis=1)
        return centers


def _interpolate(points: Array, values: Array, t: Array) -> Array:
    left: Indices = np.clip(np.searchsorted(points, t, side="right") - 1, 0, len(points) - 2)
    share = (t - points[left]) / (points[left + 1] - points[left])
    found, after = values.take(left, axis=1), values.take(left + 1, axis=1)
    found *= 1 - share
    found += np.multiply(after, share, out=after)
    return found
