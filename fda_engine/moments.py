"""Sample covariances and correlations of curves. Variances divide by n − 1."""

import numpy as np

from fda_engine.arrays import Array, ratio
from fda_engine.basis import Grid
from fda_engine.curves import Curves, Surface


def covariance(x: Curves, y: Curves) -> Surface:
    """cov(x(s), y(t)), exactly, in the product of their bases."""
    return Surface(x.basis, y.basis, x.centered().coefficients.T @ y.centered().coefficients / (len(x) - 1))


def standard_deviation(curves: Curves, t: Array) -> Array:
    """Zero where the curves differ only by rounding."""
    deviation = np.linalg.norm(curves.centered()(t), axis=0) / np.sqrt(len(curves) - 1)
    return np.where(deviation > 1e-14 * max(np.abs(curves.mean()(t)).max(), deviation.max()), deviation, 0)


def correlation(x: Curves, y: Curves, s: Array, t: Array) -> Surface:
    """corr(x(s), y(t)) at the increasing points `s` and `t`; zero where either does not vary."""
    first, second = (
        ratio(each.centered()(at), standard_deviation(each, at)) for each, at in ((x, s), (y, t))
    )
    return Surface(Grid(s), Grid(t), (first.T @ second / (len(x) - 1)).clip(-1, 1))
