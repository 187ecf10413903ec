"""Functions held as coefficients in a basis."""

from dataclasses import dataclass

import numpy as np

from fda_engine.arrays import Array, Indices, Interval, blocks
from fda_engine.basis import Basis, Grid


@dataclass(frozen=True)
class Curves:
    """xᵢ(t) = Σₖ coefficients[i, k] · φₖ(t)."""

    basis: Basis
    coefficients: Array

    def __len__(self) -> int:
        return len(self.coefficients)

    def __getitem__(self, rows: Indices | slice) -> Curves:
        return Curves(self.basis, self.coefficients[rows])

    def __call__(self, t: Array) -> Array:
        """Values as [curve, point], at shared points or at a row of `t` for each curve."""
        t = np.asarray(t, dtype=float)
        expand = self.basis.expand if t.ndim == 1 else self.basis.expand_each
        return expand(self.coefficients, t)

    @property
    def domain(self) -> Interval:
        return self.basis.domain

    def mean(self) -> Curves:
        return Curves(self.basis, self.coefficients.mean(axis=0, keepdims=True))

    def centered(self) -> Curves:
        return Curves(self.basis, self.coefficients - self.coefficients.mean(axis=0))

    def derivative(self, order: int = 1) -> Curves:
        self.basis.check_derivative(order, "derivative")
        return Curves(*self.basis.differentiate(self.coefficients, order))

    def sums(self, t: Array, weights: Array) -> Array:
        """Σⱼ x(tⱼ)·weights[j, k] as [curve, k], by the quicker order of the two products."""
        if isinstance(self.basis, Grid) or self.basis.size > min(len(self), 256):
            return self(t) @ weights
        crosses = [
            self.basis.design(t[block]).T @ weights[block] for block in blocks(len(t), self.basis.size)
        ]
        sums: Array = self.coefficients @ np.sum(crosses, axis=0)
        return sums

    def points(self, count: int) -> Array:
        """`count` equally spaced points; for raw samples, their own."""
        return self.basis.t if isinstance(self.basis, Grid) else np.linspace(*self.domain, count)


@dataclass(frozen=True)
class Surface:
    """f(s, t) = Σⱼₖ coefficients[j, k] · ψⱼ(s)φₖ(t)."""

    s_basis: Basis
    t_basis: Basis
    coefficients: Array

    def __call__(self, s: Array, t: Array) -> Array:
        return self.s_basis.expand(self.t_basis.expand(self.coefficients, t).T, s).T
