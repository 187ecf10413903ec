"""Pointwise statistics under a relabelling of the curves. Sums within groups are matrix products."""

import numpy as np
from scipy import linalg

from fda_engine.arrays import Array, Indices, averaging, indicators, ratio, row_squares
from fda_engine.curves import Curves


def group_means(curves: Curves, groups: Indices) -> Curves:
    return Curves(curves.basis, averaging(groups) @ curves.coefficients)


def _standardized(values: Array) -> Array:
    """Centred, with a unit sum of squares at each point; 0 where the curves differ only by rounding."""
    centered = values - values.mean(axis=0)
    sizes = np.linalg.norm(centered, axis=0)
    return ratio(centered, np.where(sizes > 1e-13 * np.sqrt(len(values)) * np.abs(values).max(), sizes, 0))


class OneWayF:
    """F(t) = (between / (k − 1)) / (within / (n − k)), where between is the sum of k − 1 squared contrasts."""

    def __init__(self, values: Array, groups: Indices) -> None:
        sizes = np.bincount(groups)
        self._contrasts = (linalg.null_space(np.sqrt(sizes)[None]).T / np.sqrt(sizes))[:, groups]
        self._values, self._scale = _standardized(values), (len(groups) - len(sizes)) / (len(sizes) - 1)

    def __call__(self, permutations: Indices) -> Array:
        contrasts = self._contrasts.take(permutations, axis=1)
        sums = (contrasts.reshape(-1, len(self._values)) @ self._values).reshape(*contrasts.shape[:2], -1)
        between = np.einsum("crp,crp->rp", sums, sums)
        # Groups that are each constant tie at a finite F.
        within = np.subtract(1 + 1e-12, between, out=sums[0])
        between *= self._scale
        statistic: Array = np.divide(between, within, out=between)
        return statistic


def variance_inflation(values: Array, groups: Indices) -> float:
    """About what F would be with equal means, given each group's own variance (Box 1954, Annals 25)."""
    members, values = indicators(groups), _standardized(values)
    sizes = members.sum(axis=0)
    squares = row_squares(values - (members.T @ values / sizes[:, None])[groups]) @ members
    pooled = float(ratio(squares.sum(), len(groups) - len(sizes)))
    variances = np.where(sizes > 1, ratio(squares, sizes - 1), pooled)
    return float(ratio((1 - sizes / len(groups)) @ variances / (len(sizes) - 1), pooled))


class WelchT:
    """|x̄₁ − x̄₂| / √(s₁²/n₁ + s₂²/n₂), with the first group marked 0."""

    def __init__(self, values: Array, groups: Indices) -> None:
        first, second = np.bincount(groups)
        self._members, self._values = (groups == 0).astype(float), _standardized(values)
        weights = 1 / (first * (first - 1)), 1 / (second * (second - 1))
        self._squares, self._base = (weights[0] - weights[1]) * self._values**2, weights[1]
        self._gap, self._excess = 1 / first + 1 / second, weights[0] / first + weights[1] / second

    def __call__(self, permutations: Indices) -> Array:
        members = self._members[permutations]
        sums = np.abs(members @ self._values)
        sums[sums < 1e-13] = 0
        variances = members @ self._squares + self._base - self._excess * sums**2
        statistic: Array = self._gap * sums / np.sqrt(np.maximum(variances, 1e-12 * self._base))
        return statistic


def holm(p_values: Array) -> Array:
    """P-values that hold for all the tests at once (Holm 1979, Scandinavian Journal of Statistics 6)."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
