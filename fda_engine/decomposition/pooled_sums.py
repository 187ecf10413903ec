"""All that a normal model reads of sparse samples, after which their number of points no longer matters."""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from fda_engine.arrays import Array, blocks
from fda_engine.basis import Basis
from fda_engine.basis.band import band_width, is_local
from fda_engine.samples import Runs


class Posterior(NamedTuple):
    """Of standard normal scores. The curves run along the last axis."""

    means: Array
    covariances: Array
    explained: float
    """What the scores take off the residuals' sum of squares, in noise variances and net of their own squares."""
    log_determinant: float
    """Of the precisions, summed over the curves."""

    @classmethod
    def of(cls, information: Array, pulls: Array) -> Self:
        """From ZᵀZ / σ² and Zᵀr / σ², for each curve's loadings Z and residuals r.

        The sweep operator (Goodnight 1979, American Statistician 33) inverts all the small matrices at once.
        """
        swept, pivots = information + np.eye(len(pulls))[:, :, None], np.empty(pulls.shape)
        for place in range(len(pulls)):
            pivots[place] = swept[place, place]
            row = swept[place] / pivots[place]
            swept -= swept[:, place, None] * row
            swept[place] = swept[:, place] = row
            swept[place, place] = -1 / pivots[place]
        means = np.einsum("kln,ln->kn", covariances := np.negative(swept, out=swept), pulls)
        return cls(means, covariances, float(np.vdot(means, pulls)), float(np.log(pivots).sum()))


class Expected(NamedTuple):
    """With a = (1, the scores), the sums over the curves of the expected aaᵀ, aaᵀ·BᵀB and a·Bᵀy."""

    moments: Array
    bands: Array
    pulls: Array

    def mixed(self, mixes: Array) -> Expected:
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
        self.squares, self.log_determinant = 0.0, 0.0
        for rows in blocks(len(runs), (int(runs.counts.max()) + self.size) * self.size, elements=1 << 20):
            design = basis.design((own := runs[rows]).t)
            values = own.values - design @ level
            products = own.products(np.column_stack([design, values]))
            self._bands[rows], self._pulls[rows] = (
                products[:, self._first, self._second],
                products[:, -1, :-1],
            )
            self.squares += float(values @ values)
        self._total()

    def _total(self) -> None:
        self._bands[:, self._first == self._second] /= 2
        self.gram, self.pull = self.matrices(self._bands.sum(axis=0)), self._pulls.sum(axis=0)

    def whitened(self, loadings: Array) -> Self:
        """With (I + BRᵀRBᵀ)⁻¹ inside each product, as when the `loadings` R correlate the noise."""
        white = copy(self)
        white._first, white._second = np.triu_indices(self.size)
        white._bands, white._pulls = np.empty((self.curve_count, len(white._first))), self._pulls.copy()
        for rows in blocks(self.curve_count, self.size**2, elements=1 << 17):
            grams = self.matrices(self._bands[rows])
            reach = loadings @ np.concatenate([grams, self._pulls[rows, :, None]], axis=2)
            roots = np.linalg.cholesky(reach[:, :, :-1] @ loadings.T + np.eye(len(loadings)))
            taken = (half := np.linalg.solve(roots, reach)).mT @ half
            white._bands[rows] = (grams - taken[:, :-1, :-1])[:, white._first, white._second]
            white._pulls[rows] -= taken[:, -1, :-1]
            white.squares -= taken[:, -1, -1].sum()
            white.log_determinant += 2 * np.log(np.linalg.diagonal(roots)).sum()
        white._total()
        return white

    def misfit(self, mean: Array) -> float:
        """The sum of all r², for r = y − B·mean."""
        return float(self.squares + mean @ (self.gram @ mean - 2 * self.pull))

    def residual_pulls(self, mean: Array) -> Array:
        """Each curve's Bᵀr."""
        return self._pulls - self._bands @ self._spreads(mean[None]).squeeze(0)

    def _spreads(self, functions: Array) -> Array:
        """For each function f, the matrix that takes a band to BᵀB·f."""
        spreads, places = np.zeros((len(functions), len(self._first), self.size)), np.arange(len(self._first))
        spreads[:, places, self._first] = functions[:, self._second]
        spreads[:, places, self._second] += functions[:, self._first]
        return spreads

    def matrices(self, bands: Array) -> Array:
        upper = np.zeros((*bands.shape[:-1], self.size, self.size))
        upper[..., self._first, self._second] = bands
        return upper + upper.mT

    def expected(self, functions: Array, noise: float) -> tuple[Expected, Misfit]:
        """EM's first step, under a mean and loadings."""
        count = len(functions)
        moments, bands, pulls = (
            np.zeros((count, count)),
            np.zeros((count**2, len(self._first))),
            0 * functions,
        )
        squares, log_determinant, uncertainty = self.misfit(functions[0]), 0.0, 0.0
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
        total, spreads = np.zeros(self.gram.shape), self._spreads(functions)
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
