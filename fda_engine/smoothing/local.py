"""Local polynomial fits (Fan and Gijbels 1996, chapter 3), of which every kernel smoother here is one."""

from dataclasses import dataclass
from math import factorial
from typing import Literal, get_args

import numpy as np

from fda_engine.arrays import Array, Indices
from fda_engine.basis import Grid
from fda_engine.samples import Stack

Kernel = Literal["gaussian", "epanechnikov", "tricube", "uniform"]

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

    def __call__(self, stack: Stack, targets: Array, derivative: int = 0) -> tuple[Array, Array]:
        """The fits as [panel, curve, target], and a unit weight's leverage at each target. NaN where undetermined."""
        ring = self._ring(stack)
        if self.period is not None:
            targets = stack.t[:, :1] + (targets - stack.t[:, :1]) % self.period
        if not self._is_crowded(ring, targets):
            return self._fit(ring, targets, self.widths(ring, targets), derivative)
        whole, first, last = ring.panel(0), targets.min(), targets.max()
        by_width = self.window == "width"
        places = (
            (whole.t - stack.t[0, 0]) / self.bandwidth
            if by_width
            else np.arange(len(whole.t)) * 2 / self._nearest(ring)
        )
        merged = whole.merged(np.floor(places * self._bins))
        anchors = np.union1d(merged.t[(first < merged.t) & (merged.t < last)], [first, last])
        (values,), (leverages,) = self._fit(
            Stack.of([merged]), anchors[None], self.widths(ring, anchors[None]), derivative
        )
        return Grid(anchors).expand(values, targets[0])[None], np.interp(targets, anchors, leverages)

    def widths(self, ring: Stack, targets: Array) -> Array:
        from fda_engine.loops.walks import nearest_widths

        if self.window == "width":
            return np.full(targets.shape, self.bandwidth)
        return nearest_widths(ring.t, ring.counts, targets, self._nearest(ring))

    @property
    def _bins(self) -> int:
        return self.bins * (1 if self.kernel == "gaussian" else 4)

    @property
    def _reach(self) -> float:
        """In widths."""
        return 8.0 if self.kernel == "gaussian" else 1.0

    def _is_crowded(self, ring: Stack, targets: Array) -> bool:
        """Whether merging points would pay. A curve that long is alone in its stack."""
        if len(targets) > 1 or ring.t.size * targets.size <= self.exact_pairs:
            return False
        probes = targets[:, :: targets.size // 500 + 1]
        lows, highs = self._windows(ring, probes, self.widths(ring, probes))
        return bool(
            np.mean(highs - lows) > max(self.exact_pairs / targets.size, 2 * self._bins * self._reach)
        )

    def _fit(self, ring: Stack, targets: Array, widths: Array, derivative: int) -> tuple[Array, Array]:
        from fda_engine.loops.local_fits import local_fits

        windows, kernel = self._windows(ring, targets, widths), get_args(Kernel).index(self.kernel)
        values, leverages = local_fits(
            ring.t, ring.weights, ring.values.mT, targets, widths, *windows, kernel, self.degree, derivative
        )
        if derivative or np.isnan(leverages).any():
            values *= np.where(np.isnan(leverages), np.nan, factorial(derivative) / widths**derivative)[
                :, :, None
            ]
        return values.mT, leverages

    def _ring(self, stack: Stack) -> Stack:
        """The points of one period, with those of the periods before and after."""
        if self.period is None:
            return stack
        folded = stack.t[:, :1] + (stack.t - stack.t[:, :1]) % self.period
        laps, steps = np.divmod(np.arange(3 * folded.shape[1]), stack.counts[:, None])
        order = np.take_along_axis(
            np.argsort(np.where(stack.real, folded, np.inf), kind="stable"), steps, axis=1
        )
        return Stack(
            stack.rows,
            np.take_along_axis(folded, order, axis=1) + (laps - 1) * self.period,
            np.take_along_axis(stack.values, order[:, None], axis=2),
            np.take_along_axis(stack.weights, order, axis=1),
            3 * stack.counts,
        )

    def _nearest(self, ring: Stack) -> Indices:
        own = ring.counts // (3 if self.period else 1)
        wanted = self.bandwidth if self.window == "count" else np.maximum(2, self.bandwidth * own + 1e-7)
        return np.minimum(wanted, own).astype(np.int64)

    def _windows(self, ring: Stack, targets: Array, widths: Array) -> tuple[Indices, Indices]:
        """A point on the edge of a window is in it, despite rounding."""
        from fda_engine.loops.walks import places

        reach = widths * self._reach
        slack = np.minimum(1e-9 * reach + 4 * np.spacing(np.abs(ring.t[:, [0, -1]]).max()), 0.01 * reach)
        reach = reach + (slack if self.kernel == "uniform" else -slack)
        highs = places(ring.t, ring.counts, np.nextafter(targets + reach, np.inf))
        if self.period is None:
            return places(ring.t, ring.counts, targets - reach), highs
        lows = places(ring.t, ring.counts, targets - np.minimum(reach, self.period * (0.5 + 1e-9)))
        return lows, np.minimum(highs, lows + ring.counts[:, None] // 3)
