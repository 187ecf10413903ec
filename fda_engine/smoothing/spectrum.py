"""One panel's penalised least squares in diagonal form, after which every λ is nearly free."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from fda_engine.arrays import Array, Indices, blocks, ratio, row_squares, triangular_root
from fda_engine.basis import Basis
from fda_engine.basis.penalty import StandardForm
from fda_engine.samples import Panel
from fda_engine.smoothing.search import not_unique

_MOST_ELEMENTS = 1 << 22  # of a design that is held whole


class Diagonal(NamedTuple):
    """design @ directionsᵀ = vectors, which are orthonormal; the penalty there is diag(roughness)."""

    vectors: Array
    directions: Array
    roughness: Array


def diagonalize(design: Array, magnitudes: Array, form: StandardForm) -> Diagonal | None:
    """None if the rows of `design` cannot fix what the penalty leaves free."""
    free = design @ form.free
    orthonormal, triangle, order = linalg.qr(free, mode="economic", pivoting=True, check_finite=False)
    if (np.abs(np.diag(triangle)) > 1e-11 * np.abs(design / magnitudes).max()).sum() < free.shape[1]:
        return None
    vectors = np.asarray(orthonormal, dtype=float)
    directions = linalg.solve_triangular(triangle, form.free.T[order], trans="T", check_finite=False)
    if not form.penalized.size:
        return Diagonal(vectors, directions, np.zeros(len(directions)))

    penalized = design @ form.penalized
    shared = vectors.T @ penalized
    left, singular, right = np.linalg.svd(penalized - vectors @ shared, full_matrices=False)
    rank = min(int((singular > 1e-14 * np.linalg.norm(penalized)).sum()), len(design) - len(shared))
    left, singular, right = left[:, :rank], singular[:rank], right[:rank]
    return Diagonal(
        np.hstack([vectors, left - vectors @ (vectors.T @ left)]),
        np.vstack([directions, right @ (form.penalized.T - shared.T @ directions) / singular[:, None]]),
        np.concatenate([np.zeros(len(directions)), singular**-2]),
    )


@dataclass(frozen=True)
class Spectrum:
    """The Demmler-Reinsch form (1975, Numerische Mathematik 24) of a panel's fit.

    The functions with coefficients `directions` are orthonormal over the weighted points and
    orthogonal in the penalty, where they measure `roughness`. The data have `scores` on them,
    and leave the sum of squares `unexplained` outside their span.
    """

    panel: Panel
    basis: Basis
    directions: Array
    roughness: Array
    scores: Array
    unexplained: Array

    @classmethod
    def of(cls, panel: Panel, basis: Basis, form: StandardForm) -> Self:
        long = len(panel.t) * basis.size > _MOST_ELEMENTS
        design, values = (design_root(panel, basis), None) if long else next(_stretches(panel, basis))
        if (found := diagonalize(design, basis.magnitudes, form)) is None:
            distinct, penalized = len(np.unique(panel.t)), form.penalized.size > 0
            raise not_unique(panel.rows[0], distinct, form.free.shape[1], penalized=penalized)
        vectors, directions, roughness = found
        if values is not None:
            scores = values @ vectors
            return cls(panel, basis, directions, roughness, scores, _unexplained(values, scores, vectors))
        scores = (
            np.sum([values @ design for design, values in _stretches(panel, basis)], axis=0) @ directions.T
        )
        fitted = scores @ directions
        squares = [row_squares(values - fitted @ design.T) for design, values in _stretches(panel, basis)]
        return cls(panel, basis, directions, roughness, scores, np.sum(squares, axis=0))

    @property
    def point_count(self) -> int:
        return len(self.panel.t)

    def removed(self, lambdas: Array) -> Array:
        """The share of each direction that smoothing takes away, as [λ, direction]."""
        stiffness = np.outer(lambdas, self.roughness)
        return stiffness / (1 + stiffness)

    def residual_df(self, lambdas: Array) -> Array:
        """m − df, summed so as to stay accurate near interpolation."""
        left: Array = self.point_count - len(self.roughness) + self.removed(lambdas).sum(axis=1)
        return left

    def fit(self, lambdas: Array) -> tuple[Array, Array]:
        """Coefficients and sse, for one λ or one to a curve."""
        kept = self.scores / (1 + np.outer(lambdas, self.roughness))
        return kept @ self.directions, self.unexplained + row_squares(self.scores * self.removed(lambdas))

    def gcv(self, lambdas: Array, *, pooled: bool) -> Array:
        """m·sse / (m − df)² as [curve, λ], or its sum as one row (Craven and Wahba 1979)."""
        squares, unexplained = self.scores**2, self.unexplained[:, None]
        if pooled:
            squares, unexplained = squares.sum(axis=0)[None], unexplained.sum(axis=0)[None]
        sse = unexplained + squares @ (self.removed(lambdas) ** 2).T
        return sse * ratio(self.point_count, self.residual_df(lambdas) ** 2)

    def reml(self, lambdas: Array, *, pooled: bool) -> Array:
        """−2 log restricted likelihood with each curve's own noise variance, shaped as `gcv` (Wahba 1985)."""
        removed, rough = self.removed(lambdas), self.roughness > 0
        penalized_sse = np.maximum(
            self.unexplained[:, None] + self.scores**2 @ removed.T, np.finfo(float).tiny
        )
        table: Array = (self.point_count - (~rough).sum()) * np.log(penalized_sse) - np.log(
            removed[:, rough]
        ).sum(axis=1)
        return table.sum(axis=0)[None] if pooled else table

    def cv(self, lambdas: Array, *, pooled: bool) -> Array:
        """Σ w·(residual / (1 − leverage))², the leave-one-point-out error, shaped as `gcv`."""
        parts = (self._held_out(*each, lambdas, pooled) for each in _stretches(self.panel, self.basis))
        errors: Array = np.sum(list(parts), axis=0)
        return errors.sum(axis=0)[None] if pooled else errors

    def _held_out(self, design: Array, values: Array, lambdas: Array, pooled: bool) -> Array:
        vectors = design @ self.directions.T
        scores, outside = self.scores, values - self.scores @ vectors.T
        if pooled and len(values) > 2 * self.point_count:
            # The sum is quadratic in the data, so any rows with the same cross-products serve.
            root = triangular_root(np.hstack([scores, outside]))
            scores, outside = np.hsplit(root, [scores.shape[1]])
        slack = 1 - row_squares(vectors)
        spanned = (slack < 1e-9) | (len(self.roughness) == self.point_count)
        slack[spanned], outside[:, spanned] = 0, 0

        removed = self.removed(lambdas)
        inflation = ratio(1, slack + removed @ vectors.T**2) ** 2
        return np.column_stack(
            [
                (outside + (scores * share) @ vectors.T) ** 2 @ weights
                for share, weights in zip(removed, inflation, strict=True)
            ]
        )


def design_root(panel: Panel, basis: Basis) -> Array:
    """R with RᵀR = ΦᵀWΦ."""
    root = np.empty((0, basis.size))
    for design, _ in _stretches(panel, basis):
        root = triangular_root(np.vstack([root, design]))
    return root


def _stretches(panel: Panel, basis: Basis) -> Iterator[tuple[Array, Array]]:
    """The weighted design and values, for as many points at a time as bound the memory."""
    for points in blocks(len(panel.t), basis.size, elements=_MOST_ELEMENTS):
        design, values, roots = (
            basis.design(panel.t[points]),
            panel.values[:, points],
            np.sqrt(panel.weights[points]),
        )
        yield (design, values) if (roots == 1).all() else (roots[:, None] * design, roots * values)


def _unexplained(values: Array, scores: Array, vectors: Array) -> Array:
    if vectors.shape[0] == vectors.shape[1]:
        return np.zeros(len(values))
    total = row_squares(values)
    unexplained = total - row_squares(scores)
    # The subtraction saves a matrix product, but has no digits left where the fit is close.
    close: Indices = np.flatnonzero(unexplained < 1e-5 * total)
    unexplained[close] = row_squares(values[close] - scores[close] @ vectors.T)
    return unexplained
