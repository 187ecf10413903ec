"""Observed points, gathered into panels of curves that share their design."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, starmap
from math import log
from typing import Self, SupportsInt

import numpy as np

from fda_engine.arrays import Array, Indices, Interval, Mask, blocks, groups, ratio, spread, triangular_root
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

    def merged(self, bins: Array) -> Panel:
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
class Stack:
    """Panels with equally many curves, along a first axis. Past its `counts`, one repeats its last t with no weight."""

    rows: Indices
    t: Array
    values: Array
    weights: Array
    counts: Indices

    @classmethod
    def of(cls, panels: Sequence[Panel]) -> Self:
        counts = np.array([len(panel.t) for panel in panels])
        if len(panels) == 1:
            return cls(
                panels[0].rows[None],
                panels[0].t[None],
                panels[0].values[None],
                panels[0].weights[None],
                counts,
            )
        rows, t, values, weights = map(
            np.hstack, zip(*((x.rows, x.t, x.values, x.weights) for x in panels), strict=True)
        )
        steps = np.arange(counts.max())
        places = np.minimum(steps - counts[:, None], -1) + counts.cumsum()[:, None]
        real = steps < counts[:, None]
        padded = np.ascontiguousarray((values[:, places] * real).swapaxes(0, 1))
        return cls(rows.reshape(len(panels), -1), t[places], padded, weights[places] * real, counts)

    @property
    def real(self) -> Mask:
        return np.arange(self.t.shape[1]) < self.counts[:, None]

    def panel(self, place: int) -> Panel:
        own = slice(self.counts[place])
        return Panel(
            self.rows[place], self.t[place, own], self.values[place, :, own], self.weights[place, own]
        )

    def residuals(self, curves: Functions) -> Array:
        own = curves[self.rows.ravel()]
        fitted = own(self.t[0] if len(self.t) == 1 else np.repeat(self.t, self.rows.shape[1], axis=0))
        return self.values - fitted.reshape(self.values.shape)

    def sums(self, numbers: Array) -> Array:
        """Weighted, over each curve's points."""
        sums: Array = (numbers @ self.weights[:, :, None])[:, :, 0]
        return sums


@dataclass(frozen=True)
class Runs:
    """All curves' points end to end. Those of curve i run from `starts[i]` to `starts[i + 1]`."""

    t: Array
    values: Array
    weights: Array
    starts: Indices

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, curves: slice) -> Runs:
        first, last, _ = curves.indices(len(self))
        own = slice(self.starts[first], self.starts[last])
        return Runs(
            self.t[own], self.values[own], self.weights[own], self.starts[first : last + 1] - own.start
        )

    def take(self, curves: Indices) -> Runs:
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

    def products(self, columns: Array) -> Array:
        """columnsᵀcolumns over each curve's points."""
        found = np.empty((len(self), columns.shape[1], columns.shape[1]))
        for rows, places in self._by_count:
            found[rows] = (own := columns[places]).mT @ own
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
        alike = groups(row.tobytes() for row in weights)
        panels = tuple(_panel(rows, t, values[rows], weights[rows[0]]) for rows in alike)
        return cls(panels, domain, bool(weights.all()))

    @classmethod
    def on_own_points(
        cls, t: Sequence[Array], values: Sequence[Array], weights: Sequence[Array] | None = None
    ) -> Self:
        """One array of points, of values and optionally of weights for each curve."""
        owners = np.repeat(np.arange(len(t)), [len(each) for each in t])
        points, seen = np.concatenate(t, dtype=float), np.concatenate(values, dtype=float)
        masses = np.where(np.isnan(seen), 0.0, 1.0 if weights is None else np.concatenate(weights))
        kept = np.flatnonzero(masses)
        if ((points[1:] < points[:-1]) & (owners[1:] == owners[:-1])).any():
            kept = kept[np.lexsort((points[kept], owners[kept]))]
        if not (counts := np.bincount(owners[kept], minlength=len(t))).all():
            raise _all_missing(counts.argmin())
        domain, ends = (float(points.min()), float(points.max())), counts.cumsum().tolist()
        points = points[kept]
        seen = seen[kept]
        masses = masses[kept]
        spans = list(starmap(slice, pairwise([0, *ends])))
        panels = (
            Panel(
                rows, points[own := spans[rows[0]]], np.array([seen[spans[row]] for row in rows]), masses[own]
            )
            for rows in groups(points[own].tobytes() + masses[own].tobytes() for own in spans)
        )
        return cls(tuple(panels), domain, len(kept) == len(owners))

    def __len__(self) -> int:
        return len(self.point_counts)

    @cached_property
    def points(self) -> Array:
        """The distinct points of all curves with the ends of the domain, in increasing order."""
        return np.unique(np.concatenate([self.domain, *(panel.t for panel in self.panels)]))

    @cached_property
    def point_counts(self) -> Indices:
        rows = [panel.rows for panel in self.panels]
        counts = np.empty(sum(map(len, rows)), dtype=np.int64)
        counts[np.concatenate(rows)] = np.repeat(
            [len(panel.t) for panel in self.panels], list(map(len, rows))
        )
        return counts

    @cached_property
    def unseen(self) -> Array:
        """How far a fit must guess: the greatest distance from each curve's points, as a share of the domain."""
        (start, end), found = self.domain, np.empty(len(self))
        t = np.concatenate([each.t for each in self.panels])
        ends = np.cumsum([len(each.t) for each in self.panels])
        firsts, halves = np.append(0, ends[:-1]), np.diff(t, append=end) / 2
        halves[ends - 1] = np.maximum(t[firsts] - start, end - t[ends - 1])
        rows = [each.rows for each in self.panels]
        found[np.concatenate(rows)] = np.repeat(np.maximum.reduceat(halves, firsts), list(map(len, rows)))
        return ratio(found, end - start)

    @cached_property
    def runs(self) -> Runs:
        rows = np.concatenate([panel.rows for panel in self.panels])
        by_panel = Runs(
            np.concatenate([panel.t for panel in self.panels for _ in range(len(panel.rows))]),
            np.concatenate([panel.values.ravel() for panel in self.panels]),
            np.concatenate([panel.weights for panel in self.panels for _ in range(len(panel.rows))]),
            np.concatenate([[0], np.cumsum(self.point_counts[rows])]),
        )
        return by_panel if (rows[1:] > rows[:-1]).all() else by_panel.take(rows.argsort())

    def stacks(self, width: int) -> list[Stack]:
        """Panels of like lengths together, as many as bound the memory if each point takes `width` numbers."""
        keys = ((len(panel.rows), int(3 * log(len(panel.t)))) for panel in self.panels)
        return [
            Stack.of([self.panels[place] for place in places[block]])
            for places in groups(keys)
            for block in blocks(len(places), width * self.panels[places[0]].values.size, elements=1 << 20)
        ]

    def condensed(self) -> Self:
        """Fewer curves with the same cross-products, so that any sum of squares over them is the same."""
        first = self.panels[0]
        if len(self.panels) > 1 or len(first.rows) <= 2 * len(first.t):
            return self
        return replace(
            self, panels=(replace(first, rows=np.arange(len(first.t)), values=triangular_root(first.values)),)
        )

    def typical(self, most: int) -> Samples:
        """At most so many curves, spread from the smallest to the largest, so that their order cannot matter."""
        if len(self) <= most:
            return self
        runs = self.runs.take(np.argsort(self.runs.sums(self.runs.values**2))[spread(len(self), most)])
        pieces = (np.split(each, runs.starts[1:-1]) for each in (runs.t, runs.values, runs.weights))
        return replace(Samples.on_own_points(*pieces), domain=self.domain)

    def singly(self) -> Self:
        """With a panel for each curve."""
        panels = (
            Panel(each.rows[at : at + 1], each.t, each.values[at : at + 1], each.weights)
            for each in self.panels
            for at in range(len(each.rows))
        )
        return replace(self, panels=tuple(panels))

    def sse(self, curves: Functions) -> Array:
        """Each curve's weighted sum of squared residuals."""
        sums = np.empty(len(self))
        for stack in self.stacks(curves.basis.size):
            sums[stack.rows] = stack.sums(stack.residuals(curves) ** 2)
        return sums

    @property
    def longest(self) -> int:
        """The most points that one curve has."""
        return int(self.point_counts.max())

    @property
    def value_count(self) -> int:
        return int(self.point_counts.sum())

    def as_grid(self) -> Curves | None:
        """The samples as curves in their own right, if they are complete and share distinct points."""
        first = self.panels[0]
        usable = self.complete and len(self.panels) == 1 and np.array_equal(first.t, self.points)
        return Curves(Grid(first.t), first.values) if usable and len(first.t) > 1 else None


def _panel(rows: Indices, t: Array, values: Array, weights: Array) -> Panel:
    kept = np.flatnonzero(weights)
    if len(kept) == 0:
        raise _all_missing(rows[0])
    if len(kept) == len(t) and (t[1:] >= t[:-1]).all():
        return Panel(rows, t, values, weights)
    kept = kept[np.argsort(t[kept], kind="stable")]
    return Panel(rows, t[kept], values[:, kept], weights[kept])


def _all_missing(row: SupportsInt) -> InputError:
    return InputError(f"All points of {curve_name(row)} are missing. Leave it out.", "data")
