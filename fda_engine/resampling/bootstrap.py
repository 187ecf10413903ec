"""Bands: analytic, and by the bootstrap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from fda_engine.arrays import Array, Indices, ratio
from fda_engine.resampling.plan import Plan, Tally
from fda_engine.resampling.quantiles import EXACT_COUNT, LogHistogram, Summary, UpperTail

_UNIT = 2.0**20
_MOST_ERRORS = 1000.0


@dataclass(frozen=True)
class Band:
    standard_error: Array
    lower: Array
    upper: Array
    simultaneous_lower: Array | None = None
    simultaneous_upper: Array | None = None


@dataclass(frozen=True)
class Estimate:
    """Values as [row, point]. Bands stand about `center`, which is less biased, and always take in `value`.

    A simultaneous band holds for each row, or if `whole` for all at once.
    """

    value: Array
    center: Array
    standard_error: Array
    df: float
    whole: bool = False

    def band(self, level: float) -> Band:
        return Band(self.standard_error, *self.limits(self.reach((1 + level) / 2) * self.standard_error))

    def reach(self, probability: Array | float) -> Array:
        """Student's quantile, since the standard error is itself an estimate."""
        return np.asarray(stdtrit(min(self.df, 1e9), probability), dtype=float)

    def limits(self, half_width: Array) -> tuple[Array, Array]:
        return np.minimum(self.center - half_width, self.value), np.maximum(
            self.center + half_width, self.value
        )


def resampled_counts(rng: np.random.Generator, size: int, draws: int) -> Indices:
    """How often each of `size` observations is in each resample. It is five times as fast as a multinomial draw."""
    drawn = rng.integers(size, size=(draws, size)) + size * np.arange(draws)[:, None]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)


class BootstrapPlan(Plan):
    """`draw` gives each estimate's deviations as [replicate, row, point].

    They are measured in analytic standard errors, and summed as fixed-point integers, which add to the
    same total in any order. A simultaneous band reaches the quantile of each row's largest deviation.
    """

    def __init__(
        self,
        draw: Callable[[np.random.Generator, int], Sequence[Array]],
        estimates: Sequence[Estimate],
        count: int,
        level: float,
        seed: int,
        width: int,
    ) -> None:
        super().__init__(count, seed, block_size=int(np.clip((1 << 20) // width, 1, 256)), stream=1)
        self._draw, self._estimates, self._level = draw, estimates, level
        rows = sum(1 if each.whole else len(each.value) for each in estimates)
        self._maxima: Summary = (
            UpperTail(rows, count, level) if count <= EXACT_COUNT else LogHistogram(np.ones(rows), count)
        )
        self._scales = [
            ratio(1, each.standard_error * (each.standard_error > 1e-12 * each.standard_error.max()))
            for each in estimates
        ]

    def empty(self) -> Tally:
        return {
            "sums": np.zeros((2, sum(each.size for each in self._scales)), np.int64),
            "maxima": self._maxima.empty(),
        }

    def add(self, tally: Tally, block: int) -> None:
        size, sums, maxima = self.size_of(block), [], []
        for deviations, scales, estimate in zip(
            self._draw(self.generator(block), size), self._scales, self._estimates, strict=True
        ):
            errors = (deviations * scales).clip(-_MOST_ERRORS, _MOST_ERRORS)
            sums.append([errors.sum(axis=0).ravel(), np.einsum("brp,brp->rp", errors, errors).ravel()])
            largest = np.abs(errors).max(axis=2)
            maxima.append(largest.max(axis=1, keepdims=True) if estimate.whole else largest)
        tally["sums"] += np.rint(np.hstack(sums) * _UNIT).astype(np.int64)
        tally["maxima"] = self._maxima.add(tally["maxima"], np.hstack(maxima))

    def combine(self, first: Tally, second: Tally) -> Tally:
        return {
            "sums": first["sums"] + second["sums"],
            "maxima": self._maxima.combine(first["maxima"], second["maxima"]),
        }

    def conclude(self, tally: Tally) -> list[Band]:
        totals, squares = tally["sums"] / _UNIT
        spreads = np.sqrt((squares - totals**2 / self.count).clip(0) / (self.count - 1))
        maxima = self._maxima.quantiles(tally["maxima"], np.array([self._level]))
        bands = []
        for estimate in self._estimates:
            own, spreads = np.split(spreads, [estimate.value.size])
            largest, maxima = np.split(maxima, [1 if estimate.whole else len(estimate.value)])
            error = own.reshape(estimate.value.shape) * estimate.standard_error
            pointwise = estimate.reach((1 + self._level) / 2) * error
            # The same allowance for an estimated standard error, at the same tail probability.
            widening = ratio(estimate.reach(ndtr(np.minimum(largest, 4))), np.minimum(largest, 4))
            simultaneous = np.maximum(largest * widening * estimate.standard_error, pointwise)
            bands.append(Band(error, *estimate.limits(pointwise), *estimate.limits(simultaneous)))
        return bands
