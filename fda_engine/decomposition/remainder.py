"""What curves vary by beyond their few components, where there are too few curves to learn its shape."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression

from fda_engine.arrays import Array
from fda_engine.basis import Basis
from fda_engine.basis.penalty import Penalty
from fda_engine.decomposition.pooled_sums import PooledSums
from fda_engine.decomposition.sparse import LEAST_NOISE
from fda_engine.smoothing.axis import Axis

_CHARGE = 4
"""In deviance, for twice as many waves."""


@dataclass(frozen=True)
class Remainder:
    """A stationary process and white noise. The first is the basis's waves, with independent amplitudes.

    The waves go from slow to fast, and the `spectrum` holds their variances in units of the `noise`.
    """

    waves: Array
    spectrum: Array
    noise: float
    df: float = 0
    """How many amplitudes the points of a typical curve determine."""
    deviance: float = np.inf

    @classmethod
    def chosen(cls, sums: PooledSums, functions: Array, basis: Basis, order: int, noise: float) -> Self:
        """With as many waves as the points clearly call for, since fast ones would take the noise for their own.

        The eigenfunctions of a penalty on the first derivative are cosines.
        """
        axis = Axis.of(basis, Penalty(order))
        waves = axis.transform.T[np.argsort(axis.roughness, kind="stable")]
        spectrum = basis.length / np.arange(1, len(waves) + 1) ** 2
        tried = [
            cls(waves[:count], spectrum[:count], noise).fitted(sums, functions, rounds=6 if count else 1)
            for count in np.unique(len(waves) // np.array([1, 2, 4, 8, 1 + len(waves)]))
        ]
        return tried[int(np.argmin([each.deviance + _CHARGE * place for place, each in enumerate(tried)]))]

    @property
    def loadings(self) -> Array:
        """In the noise's deviations."""
        return np.sqrt(self.spectrum)[:, None] * self.waves

    @property
    def scaled_loadings(self) -> Array:
        """In the curves' units."""
        return float(np.sqrt(self.noise)) * self.loadings

    def fitted(self, sums: PooledSums, functions: Array, rounds: int) -> Self:
        """Towards the most likely falling spectrum, beside a mean and the loadings of the components.

        A wave's variance becomes the sum of its expected amplitudes' squares, over the number of them that the
        points determine (MacKay 1992, Neural Computation 4).
        """
        found, least = self, LEAST_NOISE * sums.squares / sums.point_count
        for _ in range(rounds):
            white = sums.whitened(np.vstack([functions[1:] / np.sqrt(found.noise), found.loadings]))
            noise = max(white.misfit(functions[0]) / sums.point_count, least)
            amplitudes = white.residual_pulls(functions[0]) @ self.waves.T * found.spectrum
            counts = (found.spectrum * np.vecdot(self.waves @ white.gram, self.waves)).clip(1e-12)
            variances = (amplitudes**2).sum(axis=0) / (noise * counts)
            spectrum = isotonic_regression(variances, weights=counts, increasing=False).x
            deviance = sums.point_count * np.log(noise) + white.log_determinant
            found = type(self)(self.waves, spectrum, noise, counts.sum() / sums.curve_count, deviance)
        return found
