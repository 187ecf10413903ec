"""Samples as they were given: in their own order, with NaN for a missing point."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from fda_engine.arrays import Array, Indices, Interval
from fda_engine.basis import Grid
from fda_engine.errors import InputError, curve_name, span
from fda_engine.links import Functions
from fda_engine.samples import Samples

Weights = Array | list[Array] | None
Mapper = Callable[[Array, int], Array]
"""A function of values as [curve, point], and of the row at which they start."""


@dataclass(frozen=True)
class Shared:
    """Every curve at the same points."""

    t: Array
    values: Array
    weights: Array | None = None

    def __getitem__(self, rows: Indices) -> Shared:
        return Shared(self.t, self.values[rows])

    @property
    def domain(self) -> Interval:
        return float(self.t.min()), float(self.t.max())

    def each(self) -> Iterator[tuple[Array, Array]]:
        return ((self.t, row) for row in self.values)

    def weighted(self, weights: Weights) -> Shared:
        return self if weights is None else replace(self, weights=np.asarray(_checked(weights, self)))

    def window(self, window: Interval) -> Shared:
        if not (kept := (window[0] <= self.t) & (self.t <= window[1])).any():
            raise _empty_window(window, "the curves")
        return Shared(
            self.t[kept], self.values[:, kept], None if self.weights is None else self.weights[..., kept]
        )

    def at(self, t: Array) -> Shared:
        complete = not np.isnan(self.values.max()) and len(self.t) > 1 and (np.diff(self.t) > 0).all()
        return Shared(t, Grid(self.t).expand(self.values, t) if complete else _interpolated(self, t))

    def map(self, function: Mapper) -> Shared:
        return replace(self, values=function(self.values, 0))

    def less(self, curves: Functions) -> Shared:
        return Shared(self.t, self.values - curves(self.t))

    def samples(self) -> Samples:
        return Samples.on_shared_points(self.t, self.values, self.weights)


@dataclass(frozen=True)
class Ragged:
    """Each curve at its own points."""

    t: list[Array]
    values: list[Array]
    weights: list[Array] | None = None

    def __getitem__(self, rows: Indices) -> Ragged:
        return Ragged([self.t[row] for row in rows], [self.values[row] for row in rows])

    @property
    def domain(self) -> Interval:
        every = np.concatenate(self.t)
        return float(every.min()), float(every.max())

    def each(self) -> Iterator[tuple[Array, Array]]:
        return zip(self.t, self.values, strict=True)

    def weighted(self, weights: Weights) -> Ragged:
        if weights is None:
            return self
        checked = _checked(weights, self)
        shared = isinstance(checked, np.ndarray) and checked.ndim == 1
        return replace(self, weights=[np.asarray(checked)] * len(self.t) if shared else list(checked))

    def window(self, window: Interval) -> Ragged:
        masks = [(window[0] <= t) & (t <= window[1]) for t in self.t]
        if empty := [row for row, mask in enumerate(masks) if not mask.any()]:
            raise _empty_window(window, curve_name(empty[0]))

        def kept(arrays: list[Array]) -> list[Array]:
            return [array[mask] for array, mask in zip(arrays, masks, strict=True)]

        return Ragged(kept(self.t), kept(self.values), self.weights and kept(self.weights))

    def at(self, t: Array) -> Shared:
        return Shared(t, _interpolated(self, t))

    def map(self, function: Mapper) -> Ragged:
        return replace(
            self, values=[function(values[None], row)[0] for row, values in enumerate(self.values)]
        )

    def less(self, curves: Functions) -> Ragged:
        return Ragged(
            self.t, [values - curves[row : row + 1](t)[0] for row, (t, values) in enumerate(self.each())]
        )

    def samples(self) -> Samples:
        return Samples.on_own_points(self.t, self.values, self.weights)


Observations = Shared | Ragged
Content = Observations | Functions


def _checked(weights: Array | list[Array], observed: Observations) -> Array | list[Array]:
    shared = isinstance(weights, np.ndarray) and weights.ndim == 1
    for row, (t, _) in enumerate(observed.each()):
        if (given := len(weights if shared else weights[row])) != len(t):
            raise InputError(
                f"There are {given} weights for the {len(t)} points of {curve_name(row)}. "
                "Give one for each point, or a row of them for each curve.",
                "weights",
            )
    return weights


def _interpolated(observed: Observations, t: Array) -> Array:
    """Linearly, through the mean at each of a curve's points; missing beyond its first and last."""
    rows = []
    for points, values in observed.each():
        seen = ~np.isnan(values)
        distinct, places, counts = np.unique(points[seen], return_inverse=True, return_counts=True)
        means = np.bincount(places, values[seen]) / counts
        rows.append(np.interp(t, distinct, means, np.nan, np.nan) if seen.any() else np.full(len(t), np.nan))
    return np.array(rows)


def _empty_window(window: Interval, what: str) -> InputError:
    return InputError(f"The window {span(window)} holds no point of {what}. Widen it.", "window")
