"""Coordinates in which the L2 inner product of curves is the dot product."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg.lapack import dtrcon

from fda_engine.arrays import Array, triangular_root
from fda_engine.basis import Basis, Grid
from fda_engine.basis.quadrature import rule_for
from fda_engine.curves import Curves


@dataclass(frozen=True)
class Coordinates:
    """They are `data` · `scales`, kept apart so that raw samples are not copied."""

    basis: Basis
    data: Array
    scales: Array
    root: Array | None

    @classmethod
    def of(cls, curves: Curves) -> Self:
        basis = curves.basis
        rule = rule_for(basis.domain, [basis])
        if isinstance(basis, Grid):
            return cls(basis, curves.coefficients, np.sqrt(rule.weights), None)
        root = triangular_root(np.sqrt(rule.weights)[:, None] * basis.design(rule.nodes) / basis.magnitudes)
        return cls(basis, curves.coefficients @ (root * basis.magnitudes).T, np.ones(len(root)), root)

    def centered(self) -> Array:
        centered: Array = (self.data - self.data.mean(axis=0)) * self.scales
        return centered

    def vectors(self, coefficients: Array) -> Array:
        """The coordinates of other functions in this basis."""
        return (
            coefficients * self.scales
            if self.root is None
            else coefficients @ (self.root * self.basis.magnitudes).T
        )

    def curves(self, vectors: Array) -> Curves:
        """The functions that have these coordinates."""
        if self.root is None:
            return Curves(self.basis, vectors / self.scales)
        return Curves(self.basis, vectors @ self._inverse.T / self.basis.magnitudes)

    @cached_property
    def _inverse(self) -> Array:
        """Where the functions are all but dependent, the pseudo-inverse."""
        assert self.root is not None
        sound = len(self.root) == self.basis.size and dtrcon(self.root)[0] > 1e-8
        return np.asarray(
            np.linalg.inv(self.root) if sound else np.linalg.lstsq(self.root, np.eye(len(self.root)))[0],
            float,
        )
