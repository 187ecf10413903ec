"""What a normal model says of a curve from a few noisy samples (Yao, Müller and Wang 2005, JASA 100)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fda_engine.arrays import Array, blocks
from fda_engine.curves import Curves, Surface
from fda_engine.decomposition.space import Elements, Space
from fda_engine.errors import InputError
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

    @classmethod
    def of_surface(
        cls, mean: Curves, covariance: Surface, noise_variance: float, error_covariance: Surface | None
    ) -> Self:
        space = Space.of(Elements.of([Curves(mean.basis, np.eye(mean.basis.size))]))
        root = space.data * space.scales
        values, vectors = np.linalg.eigh(root.T @ covariance.coefficients @ root)
        kept = np.flatnonzero(values > 1e-14 * len(values) * np.abs(values).max())[::-1]
        if not len(kept):
            raise no_variation()
        axes = vectors.T[kept] * space.orientation(vectors.T[kept])[:, None]
        return cls(mean, space.elements(axes).dimensions[0], values[kept], noise_variance, error_covariance)

    @property
    def covariance(self) -> Surface:
        coefficients, basis = self.components.coefficients, self.components.basis
        return Surface(basis, basis, coefficients.T * self.variances @ coefficients)

    def infer(self, runs: Runs, count: int, t: Array) -> tuple[Array, Array]:
        """The first `count` scores' conditional expectations, and the rebuilt curves' standard errors at `t`."""
        roots, rank = np.sqrt(self.variances)[:, None], len(self.variances)
        noise = max(self.noise_variance, LEAST_NOISE / 100 * self.variances.sum() / self.mean.basis.length)
        loadings = roots * self.components(t)
        scores, variances = np.empty((rank, len(runs))), np.empty((len(runs), len(t)))
        for rows in blocks(len(runs), (int(runs.counts.max()) + rank + len(t)) * rank, elements=1 << 20):
            own = runs[rows]
            joined = np.vstack([roots * self.components(own.t), own.values - self.mean(own.t)])
            products = own.products(joined.T) / noise
            covariances = np.linalg.inv(products[:, :-1, :-1] + np.eye(rank))
            scores[:, rows] = np.vecdot(covariances, products[:, None, -1, :-1]).T
            spread = (covariances.reshape(-1, rank) @ loadings).reshape(-1, *loadings.shape)
            variances[rows] = np.einsum("nkt,kt->nt", spread, loadings)
        variances += (scores[count:].T @ loadings[count:]) ** 2
        if (errors := self.error_covariance) is not None:
            variances += np.vecdot(errors.s_basis.design(t) @ errors.coefficients, errors.t_basis.design(t))
        return np.ascontiguousarray((roots * scores)[:count].T), np.sqrt(variances.clip(0))

    def rebuilt(self, scores: Array) -> Curves:
        return Curves(
            self.mean.basis, self.mean.coefficients + scores @ self.components.coefficients[: scores.shape[1]]
        )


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
