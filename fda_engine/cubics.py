"""Piecewise cubics through given heights and slopes, each row a function: quick to read and to invert."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fda_engine.arrays import Array, Indices


@dataclass(frozen=True)
class Cubics:
    """Hermite's interpolant. `heights` and `slopes` are [row, node]."""

    nodes: Array
    heights: Array
    slopes: Array

    @cached_property
    def _powers(self) -> Array:
        """Coefficients in the share of a piece, as [power, row and piece]."""
        widths, rises = np.diff(self.nodes), np.diff(self.heights)
        first, last = self.slopes[:, :-1] * widths, self.slopes[:, 1:] * widths
        powers = [self.heights[:, :-1], first, 3 * rises - 2 * first - last, first + last - 2 * rises]
        return np.array(powers).reshape(4, -1)

    def at(self, t: Array, rows: Indices) -> tuple[Array, Array, Array]:
        """Values and two derivatives of `rows`, each at its own row of `t`. The nodes must be equally spaced."""
        pieces, width = len(self.nodes) - 1, self.nodes[1] - self.nodes[0]
        position = (t - self.nodes[0]) / width
        piece = position.astype(np.int64).clip(0, pieces - 1)
        share = position - piece
        level, linear, quadratic, cubic = self._powers.take(piece + pieces * rows[:, None], axis=1)
        inner = quadratic + share * cubic
        rest = linear + share * inner
        bend = inner + share * cubic
        return level + share * rest, (rest + share * bend) / width, (bend + share * cubic) * (2 / width**2)

    def inverse(self, targets: Array) -> Array:
        """Where each increasing row reaches the `targets`."""
        from fda_engine.loops.walks import cubic_inverses

        return cubic_inverses(self.nodes, self.heights, self.slopes, targets)
