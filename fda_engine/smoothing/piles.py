"""Values that a sample repeats far more often than any others, such as zeros or a cap."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from fda_engine.arrays import Array, Interval
from fda_engine.basis import BSpline
from fda_engine.basis.penalty import Emphasis

_SLACK = 1e-3


@dataclass(frozen=True)
class Piles:
    """No density has a point mass, and a λ that allowed a spike would leave all the rest rough.

    So each pile is spread into a narrow bell, and W is all but free within `reach` of it.
    """

    places: Array
    reach: float
    scale: float
    """The interquartile range of the distinct values."""

    @classmethod
    def of(cls, values: Array) -> Self | None:
        """One or two. More are the marks of rounding."""
        distinct, counts = np.unique(values, return_counts=True)
        if len(distinct) < 10:
            return None
        beside = np.pad(counts, 1)
        towering = counts >= np.maximum(3 * np.maximum(beside[:-2], beside[2:]), np.sqrt(len(values)) / 2)
        usual = counts[~towering].max(initial=np.sort(counts)[-3])
        # The root of a count has a standard deviation of a half.
        if not len(places := distinct[towering & (counts >= max(3 * usual, (np.sqrt(usual) + 1.4) ** 2))]):
            return None
        lower, upper = np.quantile(distinct, [0.25, 0.75])
        reach = max((upper - lower) / 50, np.diff(distinct).min() / 2)
        return cls(places, float(reach), float(upper - lower))

    def spread(self, sample: Array, domain: Interval) -> Array:
        """A bell that would cross an end of `domain` is folded back."""
        spread = sample.copy()
        for place in self.places:
            count = len(own := np.flatnonzero(sample == place))
            bell = place + self.reach / 7 * ndtri((np.arange(count) + 0.5) / count)
            spread[own] = 2 * bell.clip(*domain) - bell
        return spread

    def refined(self, basis: BSpline) -> BSpline:
        (low, high), inner = basis.domain, basis.breaks[1:-1]
        added = (self.places[:, None] + self.reach * np.linspace(-1, 1, 13)).ravel()
        added = added[(low + self.reach / 10 < added) & (added < high - self.reach / 10)]
        kept = inner[self._distances(inner) > 1.5 * self.reach]
        return BSpline(np.unique([low, *kept, *added, high]), basis.order)

    def eased(self, emphasis: Emphasis, order: int) -> Emphasis:
        inside = _SLACK * (self.reach / self.scale) ** (2 * order - 1)
        return lambda t: emphasis(t) * np.where(self._distances(t) < self.reach, inside, 1)

    def _distances(self, t: Array) -> Array:
        distances: Array = np.abs(t[..., None] - self.places).min(axis=-1)
        return distances
