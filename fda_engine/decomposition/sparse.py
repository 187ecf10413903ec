"""What a normal model says of a curve from a few noisy samples (Yao, Müller and Wang 2005, JASA 100)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fda_engine.arrays import Array, blocks
from fda_engine.curves import Curves, Surface
from fda_engine.decomposition.space import Elements, Space
from fda_engine.errors import InputError
from fda_engine.norms import inner_products
from fda_engine.samples import Runs, Samples
from fda_engine.smoothing.automatic import FAR

LEAST_NOISE = 1e-9
"""As a share of the samples' variance. With less, a curve's precision matrix could not be inverted."""


@dataclass(frozen=True)
class SparseModel:
    """Samples are mean + Σ scoreₖ·componentₖ + noise, over every component with a positive variance."""

    mean: Curves
    components: Curves
    variances: Array
    noise_variance: float
    error_covariance: Surface | None = None
    """What estimating the mean and the components adds to the error of a typical curve."""
    prior: Surface | None = None
    """The covariance under which a curve is inferred from its samples, if not that of the components."""

    @classmethod
    def of_surface(
        cls,
        mean: Curves,
        covariance: Surface,
        noise_variance: float,
        error_covariance: Surface | None,
        prior: Surface | None = None,
    ) -> Self:
        return cls(mean, *_eigenfunctions(covariance), noise_variance, error_covariance, prior)

    @property
    def covariance(self) -> Surface:
        coefficients, basis = self.components.coefficients, self.components.basis
        return Surface(basis, basis, coefficients.T * self.variances @ coefficients)

    @cached_property
    def _loadings(self) -> Curves:
        modes, variances = _eigenfunctions(self.prior) if self.prior else (self.components, self.variances)
        return Curves(modes.basis, np.sqrt(variances)[:, None] * modes.coefficients)

    def _posteriors(self, runs: Runs, width: int = 0) -> Iterator[tuple[slice, Array, Array]]:
        """For blocks of curves, the means and covariances of their amplitudes on the loadings."""
        rank = len(self._loadings)
        noise = max(self.noise_variance, LEAST_NOISE / 100 * self.variances.sum() / self.mean.basis.length)
        for rows in blocks(len(runs), (int(runs.counts.max()) + rank + width) * rank, elements=1 << 20):
            own = runs[rows]
            products = (
                own.products(np.vstack([self._loadings(own.t), own.values - self.mean(own.t)]).T) / noise
            )
            covariances = np.asarray(np.linalg.inv(products[:, :-1, :-1] + np.eye(rank)), dtype=float)
            yield rows, np.vecdot(covariances, products[:, None, -1, :-1]), covariances

    def revised(self, runs: Runs) -> Self:
        """With the covariance that these curves are expected to have, were they seen whole. This one is the prior."""
        loadings, basis = self._loadings.coefficients, self.mean.basis
        amplitudes, uncertainty = np.empty((len(runs), len(loadings))), np.zeros((len(loadings),) * 2)
        for rows, means, covariances in self._posteriors(runs):
            amplitudes[rows] = means
            uncertainty += covariances.sum(axis=0) / len(runs)
        expected = Surface(basis, basis, loadings.T @ (np.cov(amplitudes.T) + uncertainty) @ loadings)
        return self.of_surface(
            self.mean, expected, self.noise_variance, self.error_covariance, self.covariance
        )

    def infer(self, runs: Runs, count: int, t: Array) -> tuple[Array, Array]:
        """The first `count` scores' conditional expectations, and the rebuilt curves' standard errors at `t`."""
        loadings, leading = self._loadings(t), self.components[:count]
        to_scores = (
            inner_products(self._loadings, leading)
            if self.prior
            else np.diag(np.sqrt(self.variances))[:, :count]
        )
        amplitudes, variances = np.empty((len(runs), len(loadings))), np.empty((len(runs), len(t)))
        for rows, means, covariances in self._posteriors(runs, len(t)):
            amplitudes[rows] = means
            spread = (covariances.reshape(-1, len(loadings)) @ loadings).reshape(-1, *loadings.shape)
            variances[rows] = np.einsum("nkt,kt->nt", spread, loadings)
        variances += (amplitudes @ (loadings - to_scores @ leading(t))) ** 2
        if (errors := self.error_covariance) is not None:
            variances += np.vecdot(errors.s_basis.design(t) @ errors.coefficients, errors.t_basis.design(t))
        return amplitudes @ to_scores, np.sqrt(variances.clip(0))

    def rebuilt(self, scores: Array) -> Curves:
        return Curves(
            self.mean.basis, self.mean.coefficients + scores @ self.components.coefficients[: scores.shape[1]]
        )


def _eigenfunctions(covariance: Surface) -> tuple[Curves, Array]:
    """And their variances."""
    space = Space.of(Elements.of([Curves(covariance.s_basis, np.eye(covariance.s_basis.size))]))
    root = space.data * space.scales
    values, vectors = np.linalg.eigh(root.T @ covariance.coefficients @ root)
    kept = np.flatnonzero(values > 1e-14 * len(values) * np.abs(values).max())[::-1]
    if not len(kept):
        raise no_variation()
    axes = vectors.T[kept] * space.orientation(vectors.T[kept])[:, None]
    return space.elements(axes).dimensions[0], values[kept]


def is_sparse(samples: Samples) -> bool:
    """Whether smoothing each curve alone would invent much of it."""
    if samples.complete and len(samples.panels) == 1:
        return False
    return bool(np.median(samples.point_counts) <= 15) or is_partial(samples, np.max)


def is_partial(samples: Samples, summary: Callable[[Array], float] = np.mean) -> bool:
    """Whether the curves miss long stretches of the domain, and are enough to fill in for each other."""
    return len(samples) >= 10 and len(samples.panels) > 1 and bool(summary(samples.unseen) > FAR)


def no_variation() -> InputError:
    return InputError("Apart from noise, the curves do not vary, so they have no components.", "data")
