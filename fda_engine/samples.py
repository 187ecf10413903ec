"""Observed points, gathered into panels of curves that share their design."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fda_engine.arrays import Array, Indices, Interval, triangular_root
from fda_engine.basis import Grid
from fda_engine.curves import Curves
from fda_engine.errors import InputError, curve_name
from fda_engine.links import Functions


@dataclass(frozen=True)
class Panel:
    """The curves `rows`, all seen at the sorted points `t` with the same positive weights."""

    rows: Indices
    t: Array
    values: Array
    weights: Array

    def condensed(self) -> "Panel":
        """At most m rows with the same cross-products. Any sum of squares over the curves is the same for them."""
        if len(self.rows) <= 2 * len(self.t):
            return self
        return Panel(self.rows[: len(self.t)], self.t, triangular_root(self.values), self.weights)

    def merged(self, bins: Array) -> "Panel":
        """One point for each run of equal `bins`, at its weighted means and with its total weight."""
        starts = np.flatnonzero(np.diff(bins, prepend=np.nan))
        if len(starts) == len(bins):
            return self
        totals, firsts = np.add.reduceat(self.weights, starts), self.t[starts]
        offsets = self.t - np.repeat(firsts, np.diff(starts, append=len(bins)))
        t = firsts + np.add.reduceat(self.weights * offsets, starts) / totals
        return Panel(
            self.rows, t, np.add.reduceat(self.weights * self.values, starts, axis=1) / totals, totals
        )


@dataclass(frozen=True)
class Runs:
    """All curves' points end to end. Those of curve i run from `starts[i]` to `starts[i + 1]`."""

    t: Array
    values: Array
    weights: Array
    starts: Indices

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, curves: slice) -> "Runs":
        first, last, _ = curves.indices(len(self))
        own = slice(self.starts[first], self.starts[last])
        return Runs(
            self.t[own], self.values[own], self.weights[own], self.starts[first : last + 1] - own.start
        )

    def take(self, curves: Indices) -> "Runs":
        starts = np.concatenate([[0], np.cumsum(counts := self.counts[curves])])
        own = np.repeat(self.starts[curves] - starts[:-1], counts) + np.arange(starts[-1])
        return Runs(self.t[own], self.values[own], self.weights[own], starts)

    @cached_property
    def counts(self) -> Indices:
        return np.diff(self.starts)

    @cached_property
    def distinct_counts(self) -> Indices:
        new = np.diff(self.t, prepend=np.nan) != 0
        new[self.starts[:-1]] = True
        return np.add.reduceat(new, self.starts[:-1], dtype=np.int64)

    @cached_property
    def _by_count(self) -> list[tuple[Indices, Indices]]:
        """The curves of each length, and the places of their points."""
        groups = [np.flatnonzero(self.counts == count) for count in np.unique(self.counts)]
        return [(rows, self.starts[rows, None] + np.arange(self.counts[rows[0]])) for rows in groups]

    def products(self, left: Array, right: Array) -> Array:
        """leftᵀright over each curve's points."""
        found = np.empty((len(self), left.shape[1], right.shape[1]))
        for rows, places in self._by_count:
            found[rows] = left[places].mT @ right[places]
        return found

    def applied(self, design: Array, matrices: Array) -> Array:
        """Each point's row of `design` times its curve's matrix."""
        found = np.empty((len(design), matrices.shape[2]))
        for rows, places in self._by_count:
            found[places] = design[places] @ matrices[rows]
        return found

    def sums(self, numbers: Array) -> Array:
        return np.add.reduceat(numbers, self.starts[:-1])


@dataclass(frozen=True)
class Samples:
    """Sampled curves. A value that is NaN or has weight 0 is missing; a repeated t is one more point."""

    panels: tuple[Panel, ...]
    domain: Interval
    complete: bool

    @classmethod
    def on_shared_points(cls, t: Array, values: Array, weights: Array | None = None) -> Self:
        """`values` is [curve, point]; `weights` is per point, or has the shape of `values`."""
        t, values = np.asarray(t, dtype=float), np.atleast_2d(np.asarray(values, dtype=float))
        weights = np.ones(len(t)) if weights is None else np.asarray(weights, dtype=float)
        domain = float(t.min()), float(t.max())
        if weights.ndim == 1 and not np.isnan(values.max()):
            return cls((_panel(np.arange(len(values)), t, values, weights),), domain, bool(weights.all()))
        weights = np.where(np.isnan(values), 0, weights)
        groups = _group(row.tobytes() for row in weights)
        panels = tuple(_panel(rows, t, values[rows], weights[rows[0]]) for rows in groups)
        return cls(panels, domain, bool(weights.all()))

    @classmethod
    def on_own_points(
        cls, t: Sequence[Array], values: Sequence[Array], weights: Sequence[Array] | None = None
    ) -> Self:
        """One array of points, of values and optionally of weights for each curve."""
        curves = []
        for row, (points, seen) in enumerate(zip(t, values, strict=True)):
            counted = np.where(np.isnan(seen), 0.0, 1.0 if weights is None else weights[row])
            curves.append(
                _panel(np.array([row]), np.asarray(points, float), np.array([seen], float), counted)
            )
        panels = [
            Panel(
                rows,
                curves[rows[0]].t,
                np.vstack([curves[row].values for row in rows]),
                curves[rows[0]].weights,
            )
            for rows in _group(curve.t.tobytes() + curve.weights.tobytes() for curve in curves)
        ]
        every_point = np.concatenate(t)
        complete = sum(panel.values.size for panel in panels) == len(every_point)
        return cls(tuple(panels), (float(every_point.min()), float(every_point.max())), complete)

    def __len__(self) -> int:
        return sum(len(panel.rows) for panel in self.panels)

    @cached_property
    def points(self) -> Array:
        """The distinct points of all curves with the ends of the domain, in increasing order."""
        return np.unique(np.concatenate([self.domain, *(panel.t for panel in self.panels)]))

    @cached_property
    def point_counts(self) -> Indices:
        counts = np.empty(len(self), dtype=np.int64)
        for panel in self.panels:
            counts[panel.rows] = len(panel.t)
        return counts

    @cached_property
    def runs(self) -> Runs:
        starts = np.concatenate([[0], np.cumsum(self.point_counts)])
        t, values, weights = np.empty((3, starts[-1]))
        for panel in self.panels:
            places = starts[panel.rows, None] + np.arange(len(panel.t))
            t[places], values[places], weights[places] = panel.t, panel.values, panel.weights
        return Runs(t, values, weights, starts)

    def sse(self, curves: Functions) -> Array:
        """Each curve's weighted sum of squared residuals."""
        sums = np.empty(len(self))
        for panel in self.panels:
            sums[panel.rows] = (panel.values - curves[panel.rows](panel.t)) ** 2 @ panel.weights
        return sums

    @property
    def longest(self) -> int:
        """The most points that one curve has."""
        return max(len(panel.t) for panel in self.panels)

    @property
    def value_count(self) -> int:
        return sum(panel.values.size for panel in self.panels)

    def as_grid(self) -> Curves | None:
        """The samples as curves in their own right, if they are complete and share distinct points."""
        first = self.panels[0]
        usable = self.complete and len(self.panels) == 1 and np.array_equal(first.t, self.points)
        return Curves(Grid(first.t), first.values) if usable and len(first.t) > 1 else None


def _panel(rows: Indices, t: Array, values: Array, weights: Array) -> Panel:
    kept = np.flatnonzero(weights)
    if len(kept) == 0:
        raise InputError(f"All points of {curve_name(rows[0])} are missing. Leave it out.", "data")
    if len(kept) == len(t) and (t[1:] >= t[:-1]).all():
        return Panel(rows, t, values, weights)
    kept = kept[np.argsort(t[kept], kind="stable")]
    return Panel(rows, t[kept], values[:, kept], weights[kept])


def _group(keys: Iterable[bytes]) -> list[Indices]:
    groups: dict[bytes, list[int]] = {}
    for row, key in enumerate(keys):
        groups.setdefault(key, []).append(row)
    return [np.array(rows) for rows in groups.values()]
