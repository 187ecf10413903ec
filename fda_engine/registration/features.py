"""Finding the time of a feature in each curve, to serve as a landmark."""

from typing import Literal

import numpy as np

from fda_engine.arrays import Array, Interval, blocks, ratio
from fda_engine.curves import Curves
from fda_engine.errors import InputError, curve_name, span

Feature = Literal["peak", "trough", "zero_crossing", "upward_crossing", "downward_crossing"]


def find_feature(curves: Curves, feature: Feature, window: Interval | None = None) -> Array:
    """The highest peak, the deepest trough or the steepest crossing of zero, within `window`."""
    low, high = window = window or curves.domain
    t = curves.points(int(np.clip(4 * curves.basis.resolution, 2001, 50_001)))
    inside = np.flatnonzero((low <= t) & (t <= high))
    t = t[max(inside.min(initial=len(t)) - 1, 0) : inside.max(initial=-2) + 2]
    times, sign = np.full(len(curves), np.nan), -1 if feature in ("trough", "downward_crossing") else 1
    for rows in blocks(len(curves), len(t)) if len(t) > 2 else ():
        values = sign * curves[rows](t)
        if feature in ("peak", "trough"):
            found, scores = _peaks(t, values)
        else:
            found, scores = _crossings(t, values, either_way=feature == "zero_crossing")
        scores[(found <= low) | (found >= high)] = -np.inf
        best = np.arange(len(values)), scores.argmax(axis=1)
        times[rows] = np.where(scores[best] > -np.inf, found[best], np.nan)
    if np.isnan(times).any():
        raise InputError(
            f"There is no {feature.replace('_', ' ')} of {curve_name(np.isnan(times).argmax())} inside "
            f"{span(window)}. Widen the window, or leave the curve out."
        )
    return times


def _peaks(t: Array, values: Array) -> tuple[Array, Array]:
    """The vertex of the parabola through each three points, and the height of those that are peaks."""
    slopes, middles = np.diff(values) / np.diff(t), (t[:-1] + t[1:]) / 2
    before, after = slopes[:, :-1], slopes[:, 1:]
    rounding = 1e-14 * np.abs(values).max(axis=1, keepdims=True) / np.diff(middles)
    is_peak = (before > 0) & (after <= 0) & (before - after > rounding)
    times = middles[:-1] + np.diff(middles) * ratio(before * is_peak, before - after)
    return times, np.where(is_peak, values[:, 1:-1], -np.inf)


def _crossings(t: Array, values: Array, *, either_way: bool) -> tuple[Array, Array]:
    before, after = values[:, :-1], values[:, 1:]
    crosses = ((before < 0) & (after >= 0)) | (either_way & (before > 0) & (after <= 0))
    rises = np.abs(after - before)
    times = t[:-1] + np.diff(t) * ratio(np.abs(before) * crosses, rises)
    return times, np.where(crosses, rises / np.diff(t), -np.inf)
