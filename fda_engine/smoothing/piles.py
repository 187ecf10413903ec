"""Values that a sample repeats far more often than any others, such as zeros or a cap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from fda_engine.arrays import Array, Interval
from fda_engine.basis import BSpline
from fda_engine.basis.penalty import Emphasis
from fda_engine.smoothing.density_defaults import nearest_gaps

_SLACK = 1e-3
_MOST = 3
"""More are the marks of rounding."""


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
    def of(cls, values: Array, samples: Sequence[Array]) -> Self | None:
        """Those of all the `values`, or of any of the `samples` that they are split into.

        Among many samples some value towers by chance, so there it must be commoner.
        """
        places = np.unique(np.concatenate([_places(values, 6), *(_places(each, 20) for each in samples)]))
        if not 0 < len(places) <= _MOST:
            return None
        lower, upper = np.quantile(distinct := np.unique(values), [0.25, 0.75])
        return cls(
            places, float(max((upper - lower) / 50, np.diff(distinct).min() / 2)), float(upper - lower)
        )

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


def _places(values: Array, least: int) -> Array:
    """Where a value that is repeated at `least` so often towers over all the rest, or stands far from them."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < (5 if counts.max() > 0.85 * len(values) else 10) or counts.max() < least:
        return distinct[:0]
    order, beside = np.argsort(-counts, kind="stable"), np.pad(counts, 1)
    ranked, common = counts[order], counts >= max(least, np.sqrt(len(values)) / 2)
    peaks = (common & (counts >= 5 * np.maximum(beside[:-2], beside[2:])))[order]
    step = np.median(nearest_gaps(np.sort(distinct[order[:5]])))
    found = common & (nearest_gaps(distinct) > max(np.ptp(np.quantile(distinct, [0.25, 0.75])) / 2, 4 * step))
    # Three values that hold most of a sample are those of a coarse scale.
    for count in range(1, _MOST + (3 * ranked[:_MOST].sum() < 2 * len(values))):
        # The root of a count has a standard deviation of a half.
        found[order[:count]] |= (
            peaks[:count].all() and ranked[count - 1] >= (np.sqrt(3 * ranked[count]) + 0.5) ** 2
        )
    places: Array = distinct[found]
    return places
