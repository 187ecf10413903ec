"""Distance correlation (Székely, Rizzo and Bakirov 2007, Annals of Statistics 35)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from fda_engine.arrays import Array, Indices, ratio
from fda_engine.resampling.permutation import Statistic


@dataclass(frozen=True)
class DistanceCorrelation:
    correlation: float
    bias_corrected: float
    t_statistic: float
    df: int
    p_value: float


def distance_correlation(a: Array, b: Array) -> DistanceCorrelation:
    """From two matrices of distances, with the t-test of Székely and Rizzo (2013, J. Multivariate Analysis 117)."""
    count, sums = len(a), [a.sum(axis=1), b.sum(axis=1)]
    pairs = [(0, 1), (0, 0), (1, 1)]
    products = np.array([np.vdot((a, b)[i], (a, b)[j]) for i, j in pairs])
    by_rows, totals = np.array([[sums[i] @ sums[j], sums[i].sum() * sums[j].sum()] for i, j in pairs]).T

    def correlation(parts: Array) -> float:
        spreads = np.sqrt(parts[1:] * (parts[1:] > 1e-13 * products[1:]))
        return float(np.clip(ratio(parts[0], spreads.prod()), -1, 1))

    plain = correlation(products - 2 * by_rows / count + totals / count**2)
    corrected = correlation(products - 2 * by_rows / (count - 2) + totals / ((count - 1) * (count - 2)))
    df = count * (count - 3) // 2 - 1
    statistic = float(np.sqrt(df / max(1 - corrected**2, 1e-16)) * corrected)
    return DistanceCorrelation(max(plain, 0) ** 0.5, corrected, statistic, df, float(stdtr(df, -statistic)))


def permuted_correlation(a: Array, b: Array) -> Statistic:
    """It overwrites the matrices with their double-centred forms."""
    from fda_engine.loops.pairs import permuted_products

    for matrix in (a, b):
        means = matrix.mean(axis=0)
        matrix -= means
        matrix -= means[:, None] - means.mean()
        matrix /= np.linalg.norm(matrix) or 1

    def statistic(permutations: Indices) -> Array:
        found: Array = np.sqrt(permuted_products(a, b, permutations.ravel()).clip(0))[:, None]
        return found

    return statistic
