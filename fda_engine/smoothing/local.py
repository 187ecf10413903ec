"""Local polynomial fits (Fan and Gijbels 1996, chapter 3), of which every kernel smoother here is one."""

from dataclasses import dataclass, replace
from math import factorial
from typing import Literal, get_args

import numpy as np

from fda_engine.arrays import Array, Indices
from fda_engine.basis import Grid
from fda_engine.samples import Panel

Kernel = Literal["gaussian", "epanechnikov", "tricube", "uniform"]

GAUSSIAN_REACH = 8.0
EXACT_PAIRS = 3e7
"""Beyond this many pairs of a point and a neighbour, close points are merged."""


@dataclass(frozen=True)
class LocalFit:
    """The `window` reaches `bandwidth` either way, or as far as that count or share of the points."""

    degree: int
    kernel: Kernel
    bandwidth: float
    window: Literal["width", "count", "share"] = "width"
    period: float | None = None
    exact_pairs: float = EXACT_PAIRS
    bins: int = 60
    """To a bandwidth, where points are merged. The fit then moves by about 1 / bins of its standard error."""

    def __call__(self, panel: Panel, targets: Array, derivative: int = 0) -> tuple[Array, Array]:
        """The fits as [curve, target], and the leverage of a unit weight at each target. NaN where undetermined."""
        ring = self._ring(panel)
        if self.period is not None:
            targets = panel.t[0] + (targets - panel.t[0]) % self.period
        probes = targets[:: len(targets) // 500 + 1]
        lows, highs = self._windows(ring.t, probes, self.widths(ring.t, probes))
        if (typical := np.mean(highs - lows)) * len(targets) <= self.exact_pairs:
            return self._fit(ring, targets, self.widths(ring.t, targets), derivative)

        bins = self.bins * (1 if self.kernel == "gaussian" else 4)
        if typical <= 2 * bins * (GAUSSIAN_REACH if self.kernel == "gaussian" else 1):
            return self._fit(ring, targets, self.widths(ring.t, targets), derivative)
        by_width = self.window == "width"
        places = (
            (ring.t - panel.t[0]) / self.bandwidth
            if by_width
            else np.arange(len(ring.t)) * 2 / self._count(ring.t)
        )
        merged = ring.merged(np.floor(places * bins))
        first, last = targets.min(), targets.max()
        anchors = np.union1d(merged.t[(first < merged.t) & (merged.t < last)], [first, last])
        values, leverages = self._fit(merged, anchors, self.widths(ring.t, anchors), derivative)
        return Grid(anchors).expand(values, targets), np.interp(targets, anchors, leverages)

    def _fit(self, ring: Panel, targets: Array, widths: Array, derivative: int) -> tuple[Array, Array]:
        from fda_engine.loops.local_fits import local_fits

        windows, kernel = self._windows(ring.t, targets, widths), get_args(Kernel).index(self.kernel)
        values, leverages = local_fits(
            ring.t, ring.weights, ring.values.T, targets, widths, *windows, kernel, self.degree, derivative
        )
        factors = np.where(np.isnan(leverages), np.nan, factorial(derivative) / widths**derivative)
        return values.T * factors, leverages

    def _ring(self, panel: Panel) -> Panel:
        """The points of one period, with those of the periods before and after."""
        if self.period is None:
            return panel
        folded = panel.t[0] + (panel.t - panel.t[0]) % self.period
        order = np.tile(np.argsort(folded, kind="stable"), 3)
        t = folded[order] + np.repeat([-self.period, 0, self.period], len(folded))
        return replace(panel, t=t, values=panel.values[:, order], weights=panel.weights[order])

    def _count(self, t: Array) -> int:
        own = len(t) if self.period is None else len(t) // 3
        return int(
            min(self.bandwidth if self.window == "count" else max(2, self.bandwidth * own + 1e-7), own)
        )

    def widths(self, t: Array, targets: Array) -> Array:
        if self.window == "width":
            return np.full(len(targets), self.bandwidth)
        # The nearest points are a run, which slides on once its far end is nearer than its first.
        count = self._count(t)
        starts = np.searchsorted((t[:-count] + t[count:]) / 2, targets)
        widths = np.maximum(targets - t[starts], t[starts + count - 1] - targets)
        return np.asarray(np.maximum(widths, 1e-12 * (t[-1] - t[0]) + 1e-200))

    def _windows(self, t: Array, targets: Array, widths: Array) -> tuple[Indices, Indices]:
        """A point on the edge of a window is in it, despite rounding."""
        reach = widths * (GAUSSIAN_REACH if self.kernel == "gaussian" else 1)
        slack = np.minimum(1e-9 * reach + 4 * np.spacing(np.abs(t[[0, -1]]).max()), 0.01 * reach)
        reach = reach + (slack if self.kernel == "uniform" else -slack)
        if self.period is None:
            return np.searchsorted(t, targets - reach), np.searchsorted(t, targets + reach, "right")
        lows = np.searchsorted(t, targets - np.minimum(reach, self.period * (0.5 + 1e-9)))
        return lows, np.minimum(np.searchsorted(t, targets + reach, "right"), lows + len(t) // 3)
