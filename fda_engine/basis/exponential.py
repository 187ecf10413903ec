"""Growth and decay at given rates."""

import numpy as np

from fda_engine.arrays import Array, Interval
from fda_engine.basis.base import Basis
from fda_engine.errors import InputError

_LARGEST_EXPONENT = 300  # squares of the functions must stay finite


class Exponential(Basis):
    """exp r(t − a) for each of the `rates` r."""

    def __init__(self, domain: Interval, rates: Array) -> None:
        super().__init__(domain, len(rates))
        self.rates: Array = np.asarray(rates, dtype=float)
        self.rate = float(np.abs(self.rates).max())
        if len(np.unique(self.rates)) < self.size:
            raise InputError("A rate is listed twice. List each once.", "rates")
        if self.rates.max() * self.length > _LARGEST_EXPONENT:
            raise InputError(
                f"The rate {self.rates.max():g} overflows on a domain of length {self.length:g}. "
                "Rates are per unit of t; use smaller ones.",
                "rates",
            )

    @property
    def magnitudes(self) -> Array:
        return np.exp(np.maximum(self.rates, 0) * self.length)

    @property
    def resolution(self) -> int:
        return super().resolution + int(min(4 * self.rate * self.length, 4096))

    def design(self, t: Array, derivative: int = 0) -> Array:
        return np.exp(np.outer(t - self.domain[0], self.rates)) * self.rates**derivative

    def differentiate(self, coefficients: Array, derivative: int) -> tuple[Basis, Array]:
        return self, coefficients * self.rates**derivative
