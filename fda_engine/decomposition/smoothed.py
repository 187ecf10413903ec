"""The eigenproblem of smoothed principal components, and choosing its λ."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from fda_engine.arrays import Array, cross_product_root, deal, row_squares
from fda_engine.basis import Basis, Grid
from fda_engine.basis.penalty import Operator, Penalty
from fda_engine.decomposition.space import Space
from fda_engine.errors import InputError
from fda_engine.progress import tracked
from fda_engine.samples import Samples
from fda_engine.smoothing.banded import BandedSystem
from fda_engine.smoothing.search import Search, choose
from fda_engine.smoothing.trials import coarse_candidates

MOST_LEFT_SINGLY = 60


def is_banded(basis: Basis, curve_count: int) -> bool:
    """Whether solving each curve anew for each λ is quicker than diagonalising the penalty once."""
    return isinstance(basis, Grid) and basis.size > max(400, curve_count, 100 * curve_count**0.5)


class _Fold(NamedTuple):
    """Some centred observations: their mean, and rows with their cross-products about it."""

    size: int
    mean: Array
    root: Array


@dataclass(frozen=True)
class Smoother:
    """S = (I + λP)⁻¹. The components are the eigenvectors of S times the covariance (Silverman 1996, Annals 24)."""

    space: Space
    operator: Operator

    @cached_property
    def _banded(self) -> bool:
        return all(is_banded(part.basis, len(self.space.data)) for part in self.space.parts)

    @cached_property
    def _axes(self) -> tuple[Array, Array, Array]:
        """The penalty's, their roughness, and the data on them."""
        rows, roughness = self.space.roughness_axes(self.operator)
        return rows, roughness, self._root @ rows.T

    @cached_property
    def _root(self) -> Array:
        """At most as many rows as there are coordinates, with the cross-products of the centred data."""
        centered = self.space.centered
        return cross_product_root(centered) if len(centered) > centered.shape[1] else centered

    @cached_property
    def _systems(self) -> list[BandedSystem]:
        systems = []
        for part, vectors in zip(self.space.parts, self.space.split(self._root), strict=False):
            basis = part.basis
            assert isinstance(basis, Grid)
            samples = Samples.on_shared_points(basis.t, vectors / part.scales, part.scales**2)
            systems.append(BandedSystem(samples.runs, basis, Penalty(self.operator)))
        return systems

    def _smoothed(self, lambda_: float) -> Array:
        if not self._banded:
            rows, roughness, scores = self._axes
            smoothed: Array = scores / (1 + lambda_ * roughness) @ rows
            return smoothed
        pairs = zip(self._systems, self.space.parts, strict=True)
        return np.hstack(
            [
                *(each.coefficients(lambda_) * part.scales for each, part in pairs),
                self.space.split(self._root)[-1],
            ]
        )

    def directions(self, lambda_: float) -> Array:
        """Every component with any variance, as rows that are orthonormal in ⟨·, ·⟩ + λ⟨L·, L·⟩."""
        smoothed = self._smoothed(lambda_) if lambda_ else self._root
        values, vectors = linalg.eigh(self._root @ smoothed.T, check_finite=False)
        kept = np.flatnonzero(values > 1e-13 * values[-1] + self.space.rounding)[::-1]
        directions: Array = (vectors[:, kept] / np.sqrt(values[kept])).T @ smoothed
        return directions

    def choose(self, count: int) -> tuple[float, Search]:
        """The least error in rebuilding left-out curves from 1, 2, … `count` components, summed."""
        if len(self.space.data) < 3:
            raise InputError("Leaving a curve out needs three or more. Give lambda as a number.", "lambda")
        lambdas = self._candidates()
        centered, folds = self.space.centered, []
        for rows in deal(
            squares := row_squares(centered), len(squares) if len(squares) <= MOST_LEFT_SINGLY else 10
        ):
            mean = (own := centered[rows]).mean(axis=0)
            folds.append(
                _Fold(
                    len(rows), mean, cross_product_root(own - mean) if len(own) > own.shape[1] else own - mean
                )
            )
        errors = np.array([self._held_out(value, count, folds) for value in tracked(lambdas.tolist())])
        # Where two components change places the criterion has a corner, which interpolation can miss.
        chosen = float(choose(lambdas, errors[None])[0])
        chosen = (
            chosen
            if self._held_out(chosen, count, folds) <= errors.min()
            else float(lambdas[errors.argmin()])
        )
        return chosen, Search("cv", lambdas, errors)

    def _candidates(self) -> Array:
        """From a λ that halves 64 waves over the domain, or the roughest function, to one that flattens one wave."""
        order, bases = Penalty(self.operator).order, [part.basis for part in self.space.parts]
        low = min(basis.length / (np.pi * min(basis.size, 128)) for basis in bases) ** (2 * order)
        high = max(basis.length / np.pi for basis in bases) ** (2 * order)
        return coarse_candidates(low / 100, high * 100)

    def _held_out(self, lambda_: float, count: int, folds: list[_Fold]) -> float:
        directions, size = self.directions(lambda_), len(self.space.data)
        values = row_squares(directions @ self._root.T)
        # Directions that smoothing has all but removed cannot change the leading ones.
        kept = values > 1e-5 * values[min(count, len(values)) - 1]
        directions, values = directions[kept], values[kept]
        gram, total, count = directions @ directions.T, 0.0, min(count, len(values), size - 2)
        for fold in folds:
            # Seen from the others' mean, the fold's lies further out.
            stretch = size / (size - fold.size)
            out = np.vstack([fold.root, np.sqrt(fold.size) * stretch * fold.mean])
            scores = out @ directions.T
            products = (
                np.diag(values) - scores.T @ scores + (1 - 1 / stretch) * np.outer(scores[-1], scores[-1])
            )
            leading = linalg.eigh(
                products, subset_by_index=(len(values) - count, len(values) - 1), check_finite=False
            )[1][:, ::-1]
            root = np.linalg.cholesky(leading.T @ gram @ leading + 1e-13 * np.eye(count))
            gains = linalg.solve_triangular(root, (scores @ leading).T, lower=True, check_finite=False) ** 2
            total += count * np.sum(out**2) - np.cumsum(gains.sum(axis=1)).sum()
        return total
