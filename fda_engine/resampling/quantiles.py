"""Quantiles of many non-negative statistics, from summaries that merge exactly in any order.

A summary is one array with a row for each statistic.
"""

from math import floor
from typing import Protocol

import numpy as np

from fda_engine.arrays import Array

EXACT_COUNT = 20_000
"""Up to this many replicates, quantiles are exact."""


class Summary(Protocol):
    relative_error: float

    def empty(self) -> np.ndarray: ...

    def add(self, state: np.ndarray, replicates: Array) -> np.ndarray:
        """Take in `replicates`, given as [replicate, statistic]. `state` may be overwritten."""

    def combine(self, first: np.ndarray, second: np.ndarray) -> np.ndarray: ...

    def quantiles(self, state: np.ndarray, probabilities: Array) -> Array:
        """As [statistic, probability], interpolating between order statistics as NumPy and R do."""


class UpperTail:
    """The largest replicates: exact for quantiles from `lowest` up."""

    relative_error = 0.0

    def __init__(self, width: int, count: int, lowest: float) -> None:
        self._width, self._count = width, count
        self._kept = count - floor(lowest * (count - 1))
        self._spare = min(3 * self._kept, count)

    def empty(self) -> np.ndarray:
        return np.full((self._width, self._kept + self._spare), -1.0)

    def add(self, state: np.ndarray, replicates: Array) -> np.ndarray:
        """The first columns are free, as many as the first row marks with −1. Pruning seldom keeps it linear."""
        for start in range(0, len(replicates), self._spare):
            new, free = replicates[start : start + self._spare], int(np.count_nonzero(state[0] < 0))
            if free < len(new):
                state.partition(self._spare, axis=1)
                state[0, : self._spare], free = -1, self._spare
            state[:, free - len(new) : free] = new.T
        return state

    def combine(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        both = self.empty()
        both[:, self._spare :] = np.partition(np.hstack([first, second]), -self._kept, axis=1)[
            :, -self._kept :
        ]
        return both

    def quantiles(self, state: np.ndarray, probabilities: Array) -> Array:
        tail = np.sort(np.partition(state, self._spare, axis=1)[:, self._spare :], axis=1)
        ranks = probabilities * (self._count - 1) - (self._count - self._kept)
        below = np.floor(ranks).astype(int)
        above = np.minimum(below + 1, self._kept - 1)
        quantiles: Array = tail[:, below] + (ranks - below) * (tail[:, above] - tail[:, below])
        return quantiles


class LogHistogram:
    """Counts in bins of constant relative width, as in DDSketch (Masson, Rim and Lee 2019, VLDB 12).

    The leading bits of a float are its bin: 128 to an octave, over 12 octaves either side of `anchors`.
    Anything smaller reads as 0, and anything larger as the top of the range.
    """

    _SHIFT = 52 - 7
    _BINS = 24 * 128
    relative_error = 2.0**-7

    def __init__(self, anchors: Array, count: int) -> None:
        self._count = count
        self._origins = np.maximum((anchors.view(np.int64) >> self._SHIFT) - self._BINS // 2, 0)

    def empty(self) -> np.ndarray:
        return np.zeros((len(self._origins), self._BINS), dtype=np.int32)

    def add(self, state: np.ndarray, replicates: Array) -> np.ndarray:
        bins = (replicates.view(np.int64) >> self._SHIFT) - self._origins
        bins.clip(0, self._BINS - 1, out=bins)
        bins += self._BINS * np.arange(len(state))
        np.add.at(state.reshape(-1), bins.ravel(), np.int32(1))
        return state

    def combine(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        both: np.ndarray = first + second
        return both

    def quantiles(self, state: np.ndarray, probabilities: Array) -> Array:
        ranks = probabilities * (self._count - 1)
        below = np.floor(ranks)
        lower, upper = (self._order_statistics(state, np.minimum(below + j, self._count - 1)) for j in (0, 1))
        return lower + (ranks - below) * (upper - lower)

    def _order_statistics(self, state: np.ndarray, ranks: Array) -> Array:
        """Read as if each bin's members were evenly spread across it."""
        totals = np.cumsum(state, axis=1, dtype=np.int32)
        bins = np.array([np.searchsorted(row, ranks, side="right") for row in totals])
        rows = np.arange(len(state))[:, None]
        low, high = (((bins + self._origins[:, None] + j) << self._SHIFT).view(float) for j in (0, 1))
        return np.where(
            bins == 0, 0, high - (high - low) * (totals[rows, bins] - ranks - 0.5) / state[rows, bins]
        )
