"""Piecewise cubics through given heights and slopes, each row a function: quick to read and to invert."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fda_engine.arrays import Array, Indices, blocks, ratio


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
        """Where each increasing row reaches the `targets`, by Newton's method on the piece that holds each."""
        rows = blocks(len(self.heights), len(targets), elements=1 << 15)
        return np.vstack(
            [Cubics(self.nodes, self.heights[each], self.slopes[each])._solve(targets) for each in rows]
        )

    def _solve(self, targets: Array) -> Array:
        piece = np.array([row.searchsorted(targets, "right") for row in self.heights[:, 1:-1]])
        places = piece + (len(self.nodes) - 1) * np.arange(len(piece))[:, None]
        level, linear, quadratic, cubic = self._powers.take(places.ravel(), axis=1)
        goal = np.tile(targets, len(piece)) - level
        share = shares = ratio(goal, linear + quadratic + cubic).clip(0, 1)
        places = np.arange(len(goal))
        for _ in range(60):
            miss = share * (linear + share * (quadratic + share * cubic)) - goal
            step = miss / np.maximum(linear + share * (2 * quadratic + 3 * share * cubic), 1e-200)
            # Never more than halfway to an end of the piece, where a flat start would throw it.
            shares[places] = share = share - (step := step.clip((share - 1) / 2, share / 2))
            if not len(moving := np.flatnonzero(np.abs(step) > 1e-6)):
                break
            if len(moving) < len(places) / 2:
                places, share, goal = places[moving], share[moving], goal[moving]
                linear, quadratic, cubic = linear[moving], quadratic[moving], cubic[moving]
        inverse: Array = self.nodes[piece] + shares.reshape(piece.shape) * np.diff(self.nodes)[piece]
        return inverse
