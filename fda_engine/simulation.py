"""Sample paths of zero-mean Gaussian processes of unit scale, exact at the increasing points `t`."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from fda_engine.arrays import Array

Covariance = Literal["squared_exponential", "exponential", "matern32", "matern52"]

# Rasmussen and Williams (2006), section 4.2, as functions of distance over length scale.
_CORRELATIONS: dict[Covariance, Callable[[Array], Array]] = {
    "squared_exponential": lambda r: np.exp(-(r**2) / 2),
    "exponential": lambda r: np.exp(-r),
    "matern32": lambda r: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r),
    "matern52": lambda r: (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r),
}


def brownian(t: Array, count: int, rng: np.random.Generator) -> Array:
    """cov = min(s, t) − a."""
    return np.cumsum(rng.normal(size=(count, len(t))) * np.sqrt(np.diff(t, prepend=t[0])), axis=1)


def ornstein_uhlenbeck(
    t: Array, count: int, length_scale: float, rng: np.random.Generator, *, stationary: bool
) -> Array:
    """cov = exp(−|s − t|/ℓ) if `stationary`; else that process given x(a) = 0. Markov, so linear in the points."""
    memory = np.exp(-np.diff(t) / length_scale)
    fresh = np.append(float(stationary), np.sqrt(-np.expm1(-2 * np.diff(t) / length_scale)))
    paths: Array = rng.normal(size=(len(t), count)) * fresh[:, None]
    for step, share in enumerate(memory):
        paths[step + 1] += share * paths[step]
    return paths.T


def gaussian(
    t: Array, count: int, covariance: Covariance, length_scale: float, rng: np.random.Generator
) -> Array:
    """By the symmetric root, which is unique, and exists where a smooth covariance is singular to rounding."""
    variances, vectors = np.linalg.eigh(_CORRELATIONS[covariance](np.abs(t - t[:, None]) / length_scale))
    kept = variances > 1e-14 * variances[-1]
    paths: Array = (
        rng.normal(size=(count, len(t))) @ (vectors[:, kept] * np.sqrt(variances[kept])) @ vectors[:, kept].T
    )
    return paths
