"""Polynomials, held in Legendre form because powers of t lose all accuracy far from zero."""

import numpy as np
from numpy.polynomial import legendre

from fda_engine.arrays import Array, Interval
from fda_engine.basis.base import Basis


class Polynomial(Basis):
    """P₀, P₁, … of u = 2(t − a)/(b − a) − 1."""

    def __init__(self, domain: Interval, size: int) -> None:
        super().__init__(domain, size)
        self.degree = size - 1

    def design(self, t: Array, derivative: int = 0) -> Array:
        design = np.asarray(
            legendre.legvander(2 * (t - self.domain[0]) / self.length - 1, self.degree), float
        )
        return design @ self.differentiate(np.eye(self.size), derivative)[1].T if derivative else design

    def differentiate(self, coefficients: Array, derivative: int) -> tuple[Basis, Array]:
        lower = np.asarray(legendre.legder(coefficients, derivative, 2 / self.length, axis=1), dtype=float)
        return self, np.pad(lower, ((0, 0), (0, self.size - lower.shape[1])))


class Constant(Polynomial):
    """The function 1."""

    def __init__(self, domain: Interval) -> None:
        super().__init__(domain, 1)
