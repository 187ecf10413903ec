"""The penalised least squares of a stack of panels in diagonal form, after which every λ is nearly free."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from fda_engine.arrays import Array, Mask, blocks, ratio, row_squares, triangular_root
from fda_engine.basis import Basis
from fda_engine.basis.penalty import StandardForm
from fda_engine.samples import Stack
from fda_engine.smoothing.demmler_reinsch import diagonalize
from fda_engine.smoothing.search import not_unique

_MOST_ELEMENTS = 1 << 22  # of a design that is held whole


@dataclass(frozen=True)
class Spectrum:
    """For each panel, the functions with coefficients `directions` are orthonormal over its weighted points and
    orthogonal in the penalty, where they measure `roughness`. The data have `scores` on them, and leave the sum
    of squares `unexplained` outside their span.

    A criterion is given as [panel, curve, λ]; if `pooled`, each panel's curves may be summed into one.
    """

    stack: Stack
    basis: Basis
    directions: Array
    roughness: Array
    present: Mask
    scores: Array
    unexplained: Array

    @classmethod
    def of(cls, stack: Stack, basis: Basis, form: StandardForm) -> Self:
        long = stack.t.shape[1] * basis.size > _MOST_ELEMENTS
        design, values = (design_root(stack, basis), None) if long else next(_stretches(stack, basis))
        if isinstance(found := diagonalize(design, basis.magnitudes, form), int):
            distinct, penalized = len(np.unique(stack.t[found])), form.penalized.size > 0
            raise not_unique(stack.rows[found, 0], distinct, form.free.shape[1], penalized=penalized)
        vectors, directions, roughness, present = found
        if values is not None:
            scores = values @ vectors
            unexplained = (
                _unexplained(values, scores, vectors) * (present.sum(axis=1) < stack.counts)[:, None]
            )
            return cls(stack, basis, directions, roughness, present, scores, unexplained)
        scores = (
            np.sum([values @ design for design, values in _stretches(stack, basis)], axis=0) @ directions.mT
        )
        fitted = scores @ directions
        squares = [row_squares(values - fitted @ design.mT) for design, values in _stretches(stack, basis)]
        return cls(stack, basis, directions, roughness, present, scores, np.sum(squares, axis=0))

    def removed(self, lambdas: Array) -> Array:
        """The share of each direction that smoothing takes away, as [panel, λ, direction]."""
        stiffness = lambdas[..., None] * self.roughness[:, None]
        return np.divide(stiffness, 1 + stiffness, out=stiffness)

    def residual_df(self, removed: Array) -> Array:
        """m − df as [panel, λ], summed so as to stay accurate near interpolation."""
        left: Array = (self.stack.counts - self.present.sum(axis=1))[:, None] + removed @ np.ones(
            removed.shape[2]
        )
        return left

    def fit(self, lambdas: Array) -> tuple[Array, Array, Array]:
        """Coefficients, sse and m − df, for λ as [panel, curve] or one for all."""
        removed, kept = self.removed(lambdas), 1 / (1 + lambdas[..., None] * self.roughness[:, None])
        if not self.roughness.any():
            return self.scores @ self.directions, self.unexplained, self.residual_df(removed)
        sse = self.unexplained + row_squares(self.scores * removed)
        return self.scores * kept @ self.directions, sse, self.residual_df(removed)

    def gcv(self, removed: Array, *, pooled: bool) -> Array:
        """m·sse / (m − df)² (Craven and Wahba 1979)."""
        squares, unexplained = self.scores**2, self.unexplained[:, :, None]
        if pooled:
            squares, unexplained = squares.sum(axis=1, keepdims=True), unexplained.sum(axis=1, keepdims=True)
        sse = unexplained + squares @ (removed**2).mT
        return sse * ratio(self.stack.counts[:, None].astype(float), self.residual_df(removed) ** 2)[:, None]

    def reml(self, removed: Array, *, pooled: bool) -> Array:
        """−2 log restricted likelihood with each curve's own noise variance (Wahba 1985)."""
        rough = self.roughness > 0
        penalized_sse = np.maximum(
            self.unexplained[:, :, None] + self.scores**2 @ removed.mT, np.finfo(float).tiny
        )
        counts = self.stack.counts - (self.present & ~rough).sum(axis=1)
        determinants = np.log(np.where(rough[:, None], removed, 1)).sum(axis=2)
        table: Array = counts[:, None, None] * np.log(penalized_sse) - determinants[:, None]
        return table

    def cv(self, removed: Array, *, pooled: bool) -> Array:
        """Σ w·(residual / (1 − leverage))², the leave-one-point-out error."""
        parts = (self._held_out(*each, removed, pooled) for each in _stretches(self.stack, self.basis))
        errors: Array = np.sum(list(parts), axis=0)
        return errors

    def _held_out(self, design: Array, values: Array, removed: Array, pooled: bool) -> Array:
        vectors = design @ self.directions.mT
        scores, outside = self.scores, values - self.scores @ vectors.mT
        if pooled and values.shape[1] > 2 * self.stack.t.shape[1]:
            # The sum is quadratic in the data, so any rows with the same cross-products serve.
            root = triangular_root(np.concatenate([scores, outside], axis=2))
            scores, outside = np.split(root, [scores.shape[2]], axis=2)
        slack = 1 - row_squares(vectors)
        beyond = (slack >= 1e-9) & (self.present.sum(axis=1) < self.stack.counts)[:, None]
        slack, outside = (slack * beyond)[:, None], outside * beyond[:, None]
        errors = np.empty((*scores.shape[:2], removed.shape[1]))
        for some in blocks(removed.shape[1], outside.size):
            shares = removed[:, some]
            lost = (scores[:, :, None] * shares[:, None]).reshape(
                len(scores), -1, scores.shape[2]
            ) @ vectors.mT
            residuals = lost.reshape(*scores.shape[:2], -1, slack.shape[2]) + outside[:, :, None]
            residuals *= ratio(1, slack + shares @ vectors.mT**2)[:, None]
            errors[:, :, some] = row_squares(residuals)
        return errors


def design_root(stack: Stack, basis: Basis) -> Array:
    """For each panel, R with RᵀR = ΦᵀWΦ."""
    root = np.empty((len(stack.t), 0, basis.size))
    for design, _ in _stretches(stack, basis):
        root = triangular_root(np.hstack([root, design]))
    return root


def _stretches(stack: Stack, basis: Basis) -> Iterator[tuple[Array, Array]]:
    """The weighted designs and values, for as many points at a time as bound the memory."""
    for points in blocks(stack.t.shape[1], basis.size, elements=_MOST_ELEMENTS):
        roots, values = np.sqrt(stack.weights[:, points]), stack.values[:, :, points]
        design = basis.design(stack.t[:, points].ravel()).reshape(*roots.shape, -1)
        yield (
            (design, values) if (roots == 1).all() else (roots[:, :, None] * design, roots[:, None] * values)
        )


def _unexplained(values: Array, scores: Array, vectors: Array) -> Array:
    total = row_squares(values)
    unexplained = total - row_squares(scores)
    # The subtraction saves a matrix product, but has no digits left where the fit is close.
    close = (unexplained < 1e-5 * total).any(axis=0)
    unexplained[:, close] = row_squares(values[:, close] - scores[:, close] @ vectors.mT)
    return unexplained
