"""The sum of squares of curves seen through a link, with its derivatives in the coordinates of W."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fda_engine.arrays import Array, Indices, ratio, symmetric_places
from fda_engine.basis import Basis
from fda_engine.basis.quadrature import gauss_rule
from fda_engine.links import LARGEST_EXPONENT, NODES
from fda_engine.newton import Expansion
from fda_engine.samples import Runs
from fda_engine.smoothing.axis import Axis


@dataclass(frozen=True)
class LinkedMisfit:
    """Of exp W, or given `cells`, of intercept + ∫exp W with the best intercept.

    Shorter curves are padded with points of no weight. `design`, `quadrature` and `upto` have one row
    if the curves share their points, and else a row for each.
    """

    values: Array
    weights: Array
    design: Array
    """At the points; for integrals, at the nodes of the pieces between points and cells' edges."""
    quadrature: Array | None = None
    upto: Indices | None = None
    """How many pieces lie before each point."""

    @classmethod
    def of(cls, runs: Runs, basis: Basis, axis: Axis, cells: Array | None) -> Self:
        counts = runs.counts[:, None]
        steps = np.arange(counts.max())
        places = runs.starts[:-1, None] + np.minimum(steps, counts - 1)
        t, values, weights = runs.t[places], runs.values[places], runs.weights[places] * (steps < counts)
        t = t[:1] if (t == t[0]).all() else t
        if cells is None:
            return cls(values, weights, axis.design(basis, t))
        cuts = np.hstack([t, np.broadcast_to(cells, (len(t), len(cells)))])
        order = np.argsort(cuts, axis=1, kind="stable")
        count = node_count(t.shape[1], len(cells))
        rule = gauss_rule(np.take_along_axis(cuts, order, axis=1), count)
        upto = np.argsort(order, axis=1)[:, : t.shape[1]]
        return cls(
            values, weights, axis.design(basis, rule.nodes), rule.weights.reshape(len(t), -1, count), upto
        )

    def __call__(self, coordinates: Array, rows: Indices) -> Expansion:
        residuals, jacobian, pulls = self.linearize(coordinates, rows)
        value, gradient = np.vecdot(residuals, residuals), -(residuals[:, None] @ jacobian)[:, 0]
        return Expansion(value, gradient, jacobian.mT @ jacobian, self._bends(-pulls, rows))

    def _bends(self, pulls: Array, rows: Indices) -> Array:
        """Σ pull·φφᵀ over the nodes. For many curves on shared ones, it is one product with every φφᵀ."""
        shared, size = len(self.design) == 1, self.design.shape[2]
        if shared and len(rows) >= 8 and self.design.size * size <= 1 << 22:
            products, places = self._products
            return (pulls @ products).take(places, axis=1)
        design = self.design if shared else self.design[rows]
        bends: Array = design.mT @ (pulls[:, :, None] * design)
        return bends

    @cached_property
    def _products(self) -> tuple[Array, Indices]:
        """Of each pair of functions at the nodes, and where each entry of a symmetric matrix is among them."""
        first, second, places = symmetric_places(self.design.shape[2])
        return self.design[0][:, first] * self.design[0][:, second], places

    def linearize(self, coordinates: Array, rows: Indices) -> tuple[Array, Array, Array]:
        """The weighted residuals, their Jacobian less its sign, and how hard they pull on exp W at each node."""
        own = slice(None) if len(self.design) == 1 else rows
        design, weights, count = self.design[own], self.weights[rows], len(rows)
        roots, grouped = np.sqrt(weights), coordinates.reshape(len(design), -1, design.shape[2])
        heights = np.exp(np.minimum(grouped @ design.mT, LARGEST_EXPONENT + 1)).reshape(count, -1)
        if self.quadrature is None or self.upto is None:
            residuals = roots * (self.values[rows] - heights)
            return residuals, (roots * heights)[:, :, None] * design, roots * residuals * heights

        from fda_engine.loops.sums import running_sums

        quadrature, upto = self.quadrature[own], self.upto[own]
        terms = heights.reshape(count, *quadrature.shape[1:]) * quadrature
        by_piece = terms.reshape(len(design), -1, *terms.shape[1:]).swapaxes(1, 2)
        slopes = (
            (by_piece @ design.reshape(*quadrature.shape, -1))
            .swapaxes(1, 2)
            .reshape(count, terms.shape[1], -1)
        )
        # The value and its slopes at each point are sums over the pieces before it.
        curves, shares = np.arange(count)[:, None], weights / weights.sum(axis=1, keepdims=True)
        residuals = self.values[rows] - running_sums(terms @ np.ones((terms.shape[2], 1)))[curves, upto, 0]
        residuals = roots * (residuals - np.vecdot(shares, residuals)[:, None])
        jacobian = running_sums(slopes)[curves, upto]
        jacobian -= shares[:, None] @ jacobian
        jacobian *= roots[:, :, None]
        at_cuts = np.zeros((count, terms.shape[1] + 1))
        at_cuts[curves, upto] = roots * residuals
        pulls = -np.cumsum(at_cuts, axis=1)[:, :-1, None] * terms  # the residuals sum to 0
        return residuals, jacobian, pulls.reshape(count, -1)

    def held_out(self, coordinates: Array, covariance: Array) -> Array:
        """Σ w(residual / (1 − leverage))², with the leverages of the linearised fit."""
        residuals, jacobian, _ = self.linearize(coordinates, np.arange(len(coordinates)))
        leverages = np.vecdot(jacobian @ covariance, jacobian)
        if self.upto is not None:
            leverages += self.weights / self.weights.sum(axis=1, keepdims=True)
        errors: Array = (ratio(residuals, 1 - leverages - 1e-12) ** 2).sum(axis=1)
        return errors


def node_count(point_count: int, cell_count: int) -> int:
    """Points that cut the cells finely need fewer nodes between them."""
    return NODES - 1 if point_count < 5 * cell_count else 3 if point_count < 100 * cell_count else 2
