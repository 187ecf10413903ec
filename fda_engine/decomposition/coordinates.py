"""Coordinates in which the L2 inner product of curves is the dot product."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg.lapack import dtrcon

from fda_engine.arrays import Array, triangular_root
from fda_engine.basis import Basis, Grid
from fda_engine.basis.base import remembered
from fda_engine.basis.quadrature import rule_for, trapezoid
from fda_engine.curves import Curves


@dataclass(frozen=True)
class Coordinates:
    """They are `data` · `scales`, kept apart so that raw samples are not copied."""

    basis: Basis
    data: Array
    scales: Array

    @classmethod
    def of(cls, curves: Curves) -> Self:
        basis = curves.basis
        if isinstance(basis, Grid):
            return cls(basis, curves.coefficients, np.sqrt(trapezoid(basis.t).weights))
        return cls(basis, curves.coefficients @ (root := _root(basis)).T, np.ones(len(root)))

    def centered(self) -> Array:
        centered: Array = (self.data - self.data.mean(axis=0)) * self.scales
        return centered

    def vectors(self, coefficients: Array) -> Array:
        """The coordinates of other functions in this basis."""
        return (
            coefficients * self.scales if isinstance(self.basis, Grid) else coefficients @ _root(self.basis).T
        )

    def curves(self, vectors: Array) -> Curves:
        """The functions that have these coordinates."""
        return Curves(
            self.basis, vectors / self.scales if isinstance(self.basis, Grid) else vectors @ self._inverse.T
        )

    @cached_property
    def _inverse(self) -> Array:
        return _inverse_root(self.basis)


@remembered
def _root(basis: Basis) -> Array:
    """Of the Gram matrix."""
    rule = rule_for(basis.domain, [basis])
    return (
        triangular_root(np.sqrt(rule.weights)[:, None] * basis.design(rule.nodes) / basis.magnitudes)
        * basis.magnitudes
    )


@remembered
def _inverse_root(basis: Basis) -> Array:
    """Where the functions are all but dependent, the pseudo-inverse."""
    root = _root(basis) / basis.magnitudes
    sound = len(root) == basis.size and dtrcon(root)[0] > 1e-8
    inverse = np.linalg.inv(root) if sound else np.linalg.lstsq(root, np.eye(len(root)))[0]
    return np.asarray(inverse / basis.magnitudes[:, None], dtype=float)
