"""Orthonormal wavelets, periodised (Daubechies, Ten Lectures on Wavelets, sections 5.6 and 9.3)."""

import numpy as np
import pywt
from scipy import sparse

from fda_engine.arrays import Array, Indices, Interval
from fda_engine.basis.base import Basis
from fda_engine.errors import InputError

FAMILIES = ["haar", *pywt.wavelist("db")[:20], *pywt.wavelist("sym"), *pywt.wavelist("coif")[:5]]
_MODE = "periodization"


class Wavelet(Basis):
    """The constant, then the 1, 2, 4, … wavelets of each level, `size` functions in all.

    Each is constant on `cells` equal cells, as the discrete transform of that length has them.
    So they are orthonormal exactly, and every integral is exact too.
    """

    highest_derivative = 0

    def __init__(self, domain: Interval, family: str, size: int, cells: int) -> None:
        super().__init__(domain, size)
        for field, count in (("size", size), ("cells", cells)):
            if count & (count - 1):
                below = 1 << (count.bit_length() - 1)
                raise InputError(
                    f"For wavelets, {field} must be a power of 2, not {count}. Use {below} or {2 * below}.",
                    field,
                )
        if cells < size:
            raise InputError(f"{cells} cells cannot hold {size} wavelets. Leave cells out.", "cells")
        self.family, self.cells = family, cells
        self.breaks = np.linspace(*domain, cells + 1)

    @property
    def resolution(self) -> int:
        return 2 * self.cells + 1

    def cell_of(self, t: Array) -> Indices:
        # The nudge keeps a point on a cell's left edge in that cell despite rounding.
        return (
            ((t - self.domain[0]) / self.length * self.cells + 1e-6).astype(np.int64).clip(0, self.cells - 1)
        )

    def design(self, t: Array, derivative: int = 0) -> Array:
        self.check_derivative(derivative)
        return self.analyze(self.scaling_functions()[self.cell_of(t)].toarray())

    def expand(self, coefficients: Array, t: Array) -> Array:
        return self._heights(coefficients)[:, self.cell_of(t)]

    def expand_each(self, coefficients: Array, t: Array) -> Array:
        return np.take_along_axis(self._heights(coefficients), self.cell_of(t), axis=1)

    def check_derivative(self, derivative: int, *field: str) -> None:
        if derivative:
            raise InputError(
                "Wavelets have no derivatives here. Smooth them with a threshold, or use B-splines.", *field
            )

    def differentiate(self, coefficients: Array, derivative: int) -> tuple[Basis, Array]:
        self.check_derivative(derivative)
        return self, coefficients

    def analyze(self, scaling: Array) -> Array:
        """Coefficients, from those on the `size` scaling functions that span the same space."""
        return _cascade(scaling, self.family)

    def variances(self, scaling: Array) -> Array:
        """About those that `analyze` makes of independent errors with these. It takes each level's for independent."""
        return _cascade(scaling, pywt.Wavelet(filter_bank=np.square(pywt.Wavelet(self.family).filter_bank)))

    def scaling_functions(self) -> sparse.csr_array[np.float64]:
        """Their heights as [cell, function]. They are shifts of one another, and each covers few cells."""
        first = self._refined(np.eye(1, self.size), np.empty((1, 0)))[0]
        (covered,) = np.nonzero(first)
        cells = (covered + self.cells // self.size * np.arange(self.size)[:, None]) % self.cells
        functions = np.repeat(np.arange(self.size), len(covered))
        return sparse.csr_array(
            (np.tile(first[covered], self.size), (cells.ravel(), functions)), (self.cells, self.size)
        )

    def _heights(self, coefficients: Array) -> Array:
        return self._refined(np.array(coefficients[:, :1]), coefficients)

    def _refined(self, scaling: Array, coefficients: Array) -> Array:
        while (count := scaling.shape[1]) < self.cells:
            details = np.array(coefficients[:, count : 2 * count]) if count < coefficients.shape[1] else None
            scaling = pywt.idwt(scaling, details, self.family, _MODE)
        heights: Array = scaling * np.sqrt(self.cells / self.length)
        return heights


def _cascade(scaling: Array, filters: str | pywt.Wavelet) -> Array:
    levels = []
    while scaling.shape[1] > 1:
        scaling, details = pywt.dwt(scaling, filters, _MODE)
        levels.append(details)
    return np.hstack([scaling, *levels[::-1]])
