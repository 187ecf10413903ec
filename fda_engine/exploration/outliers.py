"""Outlying curves, by rules that need no resampling."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr, chdtri, fdtri

from fda_engine.arrays import Array, Mask, blocks, ratio
from fda_engine.exploration import ranks
from fda_engine.exploration.depth import deepest_first
from fda_engine.exploration.ranks import Values

_FARTHEST = 1e6
_FALSE_ALARMS = 0.003


@dataclass(frozen=True)
class Detection:
    flagged: Mask
    scores: Array
    cutoff: float


@dataclass(frozen=True)
class Envelopes:
    t: Array
    median: Array
    central_lower: Array
    central_upper: Array
    fence_lower: Array
    fence_upper: Array
    lower: Array
    upper: Array


def envelopes(part: Values, depths: Array, factor: float, flagged: Mask | None = None) -> Envelopes:
    """Of the deepest ⌈n/2⌉ curves; `factor` times their range beyond that; and of the curves not `flagged`."""
    order = deepest_first(depths)
    central = part.values[order[: (len(order) + 1) // 2]]
    kept = part.values if flagged is None else part.values[~flagged]
    low, high = central.min(axis=0), central.max(axis=0)
    fences = low - factor * (high - low), high + factor * (high - low)
    return Envelopes(part.t, part.values[order[0]], low, high, *fences, kept.min(axis=0), kept.max(axis=0))


def boxplot(parts: Sequence[Values], depths: Array, factor: float) -> Detection:
    """Sun and Genton (2011, JCGS 20). A score is the furthest excursion from the central region, in its widths."""
    scores = np.zeros(len(depths))
    for part in parts:
        found = envelopes(part, depths, factor)
        beyond = np.maximum(part.values - found.central_upper, found.central_lower - part.values)
        # A curve on a fence is inside it, though decimals make it seem a hair beyond.
        beyond -= part.slack + 16 * np.spacing(
            np.maximum(np.abs(found.fence_lower), np.abs(found.fence_upper))
        )
        widths = np.maximum(found.central_upper - found.central_lower, beyond.max(axis=0) / _FARTHEST)
        scores = np.maximum(scores, (beyond * ratio(1, widths * (widths > 1e-300))).max(axis=1))
    return Detection(scores > factor, scores, factor)


def outliergram(parts: Sequence[Values], factor: float) -> tuple[Detection, Array, Array]:
    """Arribas-Gil and Romo (2014, Biostatistics 15), with the modified band depths and epigraph indexes.

    A score is how far the first lies below the parabola in the second on which curves that never cross would be.
    """
    size, found = len(parts[0].values), []
    for part in parts:
        shares = part.shares * (np.ptp(part.values, axis=0) > part.slack)  # where all meet, there is no order
        totals, shares = np.zeros((2, size)), ratio(shares, shares.sum())

        def add(
            columns: slice, below: Array, above: Array, totals: Array = totals, shares: Array = shares
        ) -> None:
            totals += [shares[columns] @ rule(below, above, size) for rule in (ranks.in_band, ranks.epigraph)]

        ranks.by_ranks(part.values, None, part.slack, add)
        places = size * totals[1]
        found.append([*totals, (ranks.in_band(size - places, places - 1, size) - totals[0]) * shares.any()])
    depths, indexes, scores = np.mean(found, axis=0)
    lower, upper = np.quantile(scores, [0.25, 0.75])
    cutoff = float(upper + factor * (upper - lower))
    return Detection(scores > max(cutoff, 0) + 1e-12, scores, cutoff), depths, indexes


def magnitude_shape(parts: Sequence[Values]) -> tuple[Detection, Array, Array]:
    """Dai and Genton (2018, JCGS 27), with each dimension's mean outlyingness and the total variation about it.

    Outlyingness is the distance from the pointwise median in median deviations. A score is a robust
    Mahalanobis distance in the means and the cube root of the variation, which is far nearer to normal
    than the variation itself.
    """
    means, shapes = [], np.zeros(size := len(parts[0].values))
    for part in parts:
        gaps, spreads = part.values.T.copy(), np.empty(len(part.t))
        for points in blocks(len(part.t), size, elements=1 << 16):  # each stays in the cache
            gaps[points] -= _medians(gaps[points])[:, None]
            middles = _medians(sizes := np.abs(gaps[points]))
            spreads[points] = np.where(middles > part.slack, middles, sizes.mean(axis=1))  # over half may tie
        shares = ratio(varied := part.shares * (spreads > part.slack), varied.sum())
        gaps *= ratio(1, spreads * (shares > 0))[:, None]
        means.append(shares @ gaps)
        gaps -= means[-1]
        shapes += shares @ np.square(gaps, out=gaps)
    magnitudes = np.column_stack(means)
    squares = _robust_squares(np.column_stack([magnitudes, np.cbrt(shapes)]))
    width = len(means) + 1
    room = max(size / 3 - width, 1)  # a robust covariance is as uncertain as a plain one from far fewer
    cutoff = float(np.sqrt(width * (room + width) / room * fdtri(width, room, 1 - _FALSE_ALARMS)))
    return Detection(np.sqrt(squares) > cutoff, np.sqrt(squares), cutoff), magnitudes, shapes


def _medians(rows: Array) -> Array:
    """A whole sort is several times faster than NumPy's median."""
    ordered, middle = np.sort(rows), rows.shape[1] // 2
    medians: Array = (ordered[:, middle] + ordered[:, ~middle]) / 2
    return medians


def _robust_squares(points: Array) -> Array:
    """Distances under the reweighted minimum covariance determinant (Rousseeuw and Van Driessen 1999)."""
    size, width = points.shape

    def squares(rows: np.ndarray, share: float) -> Array:
        deviations = points - points[rows].mean(axis=0)
        covariance = deviations[rows].T @ deviations[rows] / max(1, len(deviations[rows]) - 1)
        covariance *= share / chdtr(width + 2, chdtri(width, 1 - share))  # for the tails that were left out
        # A variation less than usual makes no outlier, nor does one of the size of rounding.
        deviations[:, -1] = deviations[:, -1].clip(0 if share > 0.9 else None)
        return np.asarray(
            np.vecdot(deviations @ np.linalg.inv(covariance + 1e-3 * np.eye(width)), deviations)
        )

    half = int(0.75 * size) + 1
    kept = np.sort(np.argsort(np.abs(points - np.median(points, axis=0)).sum(axis=1), kind="stable")[:half])
    for _ in range(100):
        found = squares(kept, 0.75)
        if np.array_equal(kept, kept := np.sort(np.argsort(found, kind="stable")[:half])):
            break
    return squares(found <= max(chdtri(width, 0.025), np.median(found)), 0.975)
