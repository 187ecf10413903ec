"""Permutation tests of a statistic that varies over t."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fda_engine.arrays import Array, Indices
from fda_engine.resampling.plan import Plan, Tally
from fda_engine.resampling.quantiles import EXACT_COUNT, LogHistogram, Summary, UpperTail

Statistic = Callable[[Indices], Array]
"""From permutations as [replicate, curve] to non-negative values as [replicate, point]."""

NULL_PROBABILITIES = (np.arange(100) + 0.5) / 100
_TIE = 1e-9


@dataclass(frozen=True)
class PermutationTest:
    statistic: float
    p_value: float
    critical_value: float
    null_quantiles: Array
    quantile_error: float
    t: Array
    pointwise_statistic: Array
    pointwise_critical_value: Array
    pointwise_p_value: Array
    adjusted_p_value: Array
    significant_intervals: Array


class PermutationPlan(Plan):
    """Tests the maximum over `t`, with single-step max-T adjustment (Westfall and Young 1993).

    A p-value is (1 + #{null ≥ observed}) / (count + 1), as in Phipson and Smyth (2010).
    """

    def __init__(
        self,
        statistic: Statistic,
        curve_count: int,
        t: Array,
        count: int,
        alpha: float,
        seed: int,
        strata: Indices | None = None,
        width: int = 1,
        stream: int = 0,
    ) -> None:
        """Curves are permuted within `strata`. A replicate takes `width` numbers for each point or curve."""
        most = min(
            (1 << 26) // (curve_count * len(t)),
            (3 << 14) // max(len(t), curve_count),
            (1 << 20) // (width * len(t)),
        )
        super().__init__(count, seed, int(np.clip(most, 4, 256 if len(t) > 1 else 4096)), stream)
        self._statistic, self._identity, self._t, self._alpha = statistic, np.arange(curve_count), t, alpha
        self._strata = strata
        self._observed = statistic(self._identity[None])[0]
        self._thresholds = self._observed * (1 - _TIE) - _TIE**2
        self._summaries: dict[str, Summary]
        if count <= EXACT_COUNT:
            self._summaries = {
                "points": UpperTail(len(t), count, 1 - alpha),
                "maxima": UpperTail(1, count, 0),
            }
        else:
            anchors = self._replicates(0).max(axis=0)
            self._summaries = {
                "points": LogHistogram(anchors, count),
                "maxima": LogHistogram(anchors.max(keepdims=True), count),
            }

    def _replicates(self, block: int) -> Array:
        permutations = self.generator(block).permuted(
            np.tile(self._identity, (self.size_of(block), 1)), axis=1
        )
        if self._strata is not None:
            # Each stratum's members, in their random order, go to that stratum's places.
            grouped = np.take_along_axis(
                permutations, np.argsort(self._strata[permutations], kind="stable"), axis=1
            )
            permutations[:, np.argsort(self._strata, kind="stable")] = grouped
        return self._statistic(permutations)

    def empty(self) -> Tally:
        summaries = {name: summary.empty() for name, summary in self._summaries.items()}
        return {"reached": np.zeros((2, len(self._t)), dtype=np.int64), **summaries}

    def add(self, tally: Tally, block: int) -> None:
        null = self._replicates(block)
        maxima = null.max(axis=1)
        tally["reached"][0] += (null >= self._thresholds).sum(axis=0, dtype=np.int16)
        tally["reached"][1] += len(maxima) - np.searchsorted(np.sort(maxima), self._thresholds)
        for name, replicates in (("points", null), ("maxima", maxima[:, None])):
            tally[name] = self._summaries[name].add(tally[name], replicates)

    def combine(self, first: Tally, second: Tally) -> Tally:
        summaries = {name: each.combine(first[name], second[name]) for name, each in self._summaries.items()}
        return {"reached": first["reached"] + second["reached"], **summaries}

    def conclude(self, tally: Tally) -> PermutationTest:
        pointwise, adjusted = (1 + tally["reached"]) / (self.count + 1)
        level = np.array([1 - self._alpha])
        maxima = self._summaries["maxima"].quantiles(tally["maxima"], np.append(level, NULL_PROBABILITIES))[0]
        edges = np.flatnonzero(np.diff(adjusted <= self._alpha, prepend=False, append=False))
        return PermutationTest(
            statistic=float(self._observed.max()),
            p_value=float(adjusted.min()),
            critical_value=float(maxima[0]),
            null_quantiles=maxima[1:],
            quantile_error=self._summaries["maxima"].relative_error,
            t=self._t,
            pointwise_statistic=self._observed,
            pointwise_critical_value=self._summaries["points"].quantiles(tally["points"], level)[:, 0],
            pointwise_p_value=pointwise,
            adjusted_p_value=adjusted,
            significant_intervals=self._t[edges.reshape(-1, 2) - np.arange(2)],
        )
