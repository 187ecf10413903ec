"""Sample covariances and correlations of curves. Variances divide by n − 1."""

import numpy as np

from fda_engine.arrays import Array, ratio
from fda_engine.basis import Grid
from fda_engine.curves import Curves, Surface
from fda_engine.resampling.bootstrap import BootstrapPlan, Estimate


def covariance(x: Curves, y: Curves) -> Surface:
    """cov(x(s), y(t)), exactly, in the product of their bases."""
    return Surface(x.basis, y.basis, x.centered().coefficients.T @ y.centered().coefficients / (len(x) - 1))


def standard_deviation(curves: Curves, t: Array) -> Array:
    """Zero where the curves differ only by rounding."""
    deviation = np.linalg.norm(curves.centered()(t), axis=0) / np.sqrt(len(curves) - 1)
    return np.where(deviation > 1e-14 * max(np.abs(curves.mean()(t)).max(), deviation.max()), deviation, 0)


def mean_estimate(curves: Curves, t: Array) -> Estimate:
    mean = curves.mean()(t)
    return Estimate(mean, mean, standard_deviation(curves, t)[None] / np.sqrt(len(curves)), len(curves) - 1)


def bootstrap_mean(
    curves: Curves, t: Array, count: int, level: float, seed: int, *, wild: bool
) -> BootstrapPlan:
    """Resampling curves or their residuals is the same thing here. `wild` flips the residuals' signs instead."""
    size = len(curves)
    deviations = curves.centered()(t) / np.sqrt(size * (size - 1))

    def draw(rng: np.random.Generator, draws: int) -> list[Array]:
        counts = (
            rng.choice([-1, 1], (draws, size))
            if wild
            else rng.multinomial(size, np.full(size, 1 / size), draws)
        )
        return [(counts.astype(float) @ deviations)[:, None]]

    return BootstrapPlan(draw, [mean_estimate(curves, t)], count, level, seed, max(size, len(t)))


def correlation(x: Curves, y: Curves, s: Array, t: Array) -> Surface:
    """corr(x(s), y(t)) at the increasing points `s` and `t`; zero where either does not vary."""
    first, second = (
        ratio(each.centered()(at), standard_deviation(each, at)) for each, at in ((x, s), (y, t))
    )
    return Surface(Grid(s), Grid(t), (first.T @ second / (len(x) - 1)).clip(-1, 1))
