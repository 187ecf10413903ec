"""All that a normal model reads of sparse samples, after which their number of points no longer matters."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fda_engine.arrays import Array, blocks
from fda_engine.basis import Basis
from fda_engine.basis.band import band_width, is_local
from fda_engine.decomposition.sparse import Posterior
from fda_engine.samples import Runs


class Expected(NamedTuple):
    """With a = (1, the scores), the sums over the curves of the expected aaᵀ, aaᵀ·BᵀB and a·Bᵀy."""

    moments: Array
    bands: Array
    pulls: Array

    def mixed(self, mixes: Array) -> "Expected":
        """Those of `mixes` @ a."""
        bands = mixes @ (mixes @ self.bands).swapaxes(0, 1)
        return Expected(mixes @ self.moments @ mixes.T, bands, mixes @ self.pulls)


class Misfit(NamedTuple):
    """Of the curves rebuilt from their expected scores."""

    sse: float
    residual_df: float
    deviance: float


class PooledSums:
    """For each curve, Bᵀy and the band of BᵀB, where B is its design and y its values less the function `level`.

    The band is the upper triangle's, with the diagonal halved.
    """

    def __init__(self, runs: Runs, basis: Basis, level: Array) -> None:
        self.size, self.curve_count, self.point_count = basis.size, len(runs), len(runs.t)
        self._first, self._second = np.nonzero(
            np.tri(self.size, k=pooled_width(basis) - 1) * np.tri(self.size).T
        )
        self._bands, self._pulls = np.empty((len(runs), len(self._first))), np.empty((len(runs), self.size))
        self.squares = 0.0
        for rows in blocks(len(runs), (int(runs.counts.max()) + self.size) * self.size, elements=1 << 20):
            design = basis.design((own := runs[rows]).t)
            values = own.values - design @ level
            products = own.products(np.column_stack([design, values]))
            self._bands[rows], self._pulls[rows] = (
                products[:, self._first, self._second],
                products[:, -1, :-1],
            )
            self.squares += float(values @ values)
        self._bands[:, self._first == self._second] /= 2
        self.gram, self.pull = self.matrices(self._bands.sum(axis=0)), self._pulls.sum(axis=0)

    def matrices(self, bands: Array) -> Array:
        upper = np.zeros((*bands.shape[:-1], self.size, self.size))
        upper[..., self._first, self._second] = bands
        return upper + upper.mT

    def expected(self, functions: Array, noise: float) -> tuple[Expected, Misfit]:
        """EM's first step, under a mean and loadings."""
        count, mean = len(functions), functions[0]
        moments, bands, pulls = (
            np.zeros((count, count)),
            np.zeros((count**2, len(self._first))),
            0 * functions,
        )
        squares = self.squares + mean @ (self.gram @ mean - 2 * self.pull)
        log_determinant, uncertainty = 0.0, 0.0
        for rows, scores, found in self._posteriors(functions, noise):
            products = scores[:, None] * scores
            products[1:, 1:] += found.covariances
            moments += products.sum(axis=2)
            bands += products.reshape(count**2, -1) @ self._bands[rows]
            pulls += scores @ self._pulls[rows]
            squares -= noise * found.explained
            log_determinant += found.log_determinant
            uncertainty += np.einsum("kkn->", found.covariances)
        return Expected(moments, bands.reshape(count, count, -1), pulls), Misfit(
            squares - noise * (np.trace(moments[1:, 1:]) - uncertainty),
            self.point_count - self.curve_count * (count - 1) + uncertainty,
            self.point_count * np.log(noise) + log_determinant + squares / noise,
        )

    def residual_products(self, functions: Array, noise: float) -> Array:
        """Σ Bᵀr·rᵀB, for what is left of each curve once it is rebuilt from its expected scores."""
        total, places = np.zeros(self.gram.shape), np.arange(len(self._first))
        spreads = np.zeros((len(functions), len(places), self.size))
        spreads[:, places, self._first] = functions[:, self._second]
        spreads[:, places, self._second] += functions[:, self._first]
        for rows, scores, _ in self._posteriors(functions, noise):
            left = self._pulls[rows] - np.einsum("kn,knj->nj", scores, self._bands[rows] @ spreads)
            total += left.T @ left
        return total

    def _posteriors(self, functions: Array, noise: float) -> Iterator[tuple[slice, Array, Posterior]]:
        """For blocks of curves, also the expected a."""
        count, outer = len(functions), functions[:, None, self._first] * functions[:, self._second] / noise
        pairs = (outer + outer.swapaxes(0, 1)).reshape(count**2, -1)
        for rows in blocks(self.curve_count, count**2 + self.size, elements=1 << 16):
            products = (pairs @ self._bands[rows].T).reshape(count, count, -1)
            found = Posterior.of(
                products[1:, 1:], functions[1:] / noise @ self._pulls[rows].T - products[0, 1:]
            )
            yield rows, np.vstack([np.ones(products.shape[2]), found.means]), found


def pooled_width(basis: Basis) -> int:
    return band_width(basis, 0) if is_local(basis, 0) else basis.size
