"""Sample covariances and correlations of curves. Variances divide by n − 1."""

import numpy as np

from fda_engine.arrays import Array, ratio
from fda_engine.basis import Grid
from fda_engine.curves import Curves, Surface
from fda_engine.resampling.bootstrap import BootstrapPlan, Estimate, resampled_counts


def covariance(x: Curves, y: Curves) -> Surface:
    """cov(x(s), y(t)), exactly, in the product of their bases."""
    first = x.centered().coefficients
    return Surface(
        x.basis, y.basis, first.T @ (first if y is x else y.centered().coefficients) / (len(x) - 1)
    )


def standard_deviation(curves: Curves, t: Array) -> Array:
    return _deviations(curves, t)[1] / float(np.sqrt(len(curves) - 1))


def _deviations(curves: Curves, t: Array) -> tuple[Array, Array]:
    """From the mean, and their norm at each point; which is 0 where the curves differ only by rounding."""
    mean = curves.mean()
    deviations = Curves(curves.basis, curves.coefficients - mean.coefficients)(t)
    sizes = np.sqrt(np.einsum("cp,cp->p", deviations, deviations))
    rounding = 1e-14 * max(np.abs(mean(t)).max() * np.sqrt(len(curves) - 1), sizes.max())
    return deviations, np.where(sizes > rounding, sizes, 0)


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
        counts = rng.choice([-1, 1], (draws, size)) if wild else resampled_counts(rng, size, draws)
        return [(counts.astype(float) @ deviations)[:, None]]

    return BootstrapPlan(draw, [mean_estimate(curves, t)], count, level, seed, max(size, len(t)))


def correlation(x: Curves, y: Curves, s: Array, t: Array) -> Surface:
    """corr(x(s), y(t)) at the increasing points `s` and `t`; zero where either does not vary."""
    first, first_sizes = own = _deviations(x, s)
    second, second_sizes = own if y is x and np.array_equal(s, t) else _deviations(y, t)
    return Surface(Grid(s), Grid(t), ratio(first.T @ second, np.outer(first_sizes, second_sizes)).clip(-1, 1))
