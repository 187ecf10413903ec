"""Sines and cosines."""

import numpy as np

from fda_engine.arrays import Array, Interval
from fda_engine.basis.base import Basis
from fda_engine.errors import InputError


class Fourier(Basis):
    """1/√P, then √(2/P)·sin kω(t − a) and √(2/P)·cos kω(t − a) for k = 1, 2, …, with ω = 2π/P."""

    period: float

    def __init__(self, domain: Interval, size: int, period: float | None = None) -> None:
        super().__init__(domain, size)
        if size % 2 == 0:
            raise InputError(
                f"The size of a Fourier basis must be odd (a constant, then pairs of sine and cosine), "
                f"not {size}. Use {size - 1} or {size + 1}.",
                "size",
            )
        self.period = self.length if period is None else float(period)
        self.frequencies: Array = 2 * np.pi / self.period * np.arange(1.0, size // 2 + 1)
        self.rate = 2 * np.pi / self.period * (size // 2)

    def design(self, t: Array, derivative: int = 0) -> Array:
        # Powers of exp(iωt) cost one multiplication each, where a sine costs dozens.
        turn = np.exp(2j * np.pi * ((t - self.domain[0]) / self.period))
        waves = np.cumprod(np.broadcast_to(turn[:, None], (len(t), self.size // 2)), axis=1)
        waves *= np.sqrt(2 / self.period) * (1j * self.frequencies) ** derivative
        design = np.empty((len(t), self.size))
        design[:, 0] = 0 if derivative else 1 / np.sqrt(self.period)
        design[:, 1::2], design[:, 2::2] = waves.imag, waves.real
        return design

    def differentiate(self, coefficients: Array, derivative: int) -> tuple[Basis, Array]:
        return self, self._filter(coefficients, float(derivative == 0), (1j * self.frequencies) ** derivative)

    def shift(self, coefficients: Array, shifts: Array) -> Array:
        """The coefficients of xᵢ(t + shiftᵢ)."""
        return self._filter(coefficients, 1.0, np.exp(1j * np.outer(shifts, self.frequencies)))

    @staticmethod
    def _filter(coefficients: Array, level_gain: float, gains: np.ndarray) -> Array:
        waves = (coefficients[:, 2::2] - 1j * coefficients[:, 1::2]) * gains
        filtered = coefficients * level_gain
        filtered[:, 1::2], filtered[:, 2::2] = -waves.imag, waves.real
        return filtered
