"""What a sample says about where its density lives, and on what scales."""

from math import asinh

import numpy as np

from fda_engine.arrays import Array, Indices, Interval
from fda_engine.basis import BSpline
from fda_engine.basis.penalty import Emphasis


def density_domain(values: Array) -> Interval:
    """Past each extreme by three times the mean gap among the outer values, and further past a lone one.

    So a tail gets room to fade, while an edge, as of a uniform sample, gets no empty stretch to plunge into.
    """
    spread, counts = untied(values), np.arange(1, min(11, len(values)))
    gaps = np.array([spread[counts] - spread[0], spread[-1] - spread[-1 - counts]]) / counts
    below, above = np.maximum(3 * gaps[:, -1], 1.5 * gaps.max(axis=1))
    return float(spread[0] - below), float(spread[-1] + above)


def density_basis(values: Array, domain: Interval, order: int = 6) -> BSpline:
    """Breaks that are dense where the data are, and that spread geometrically through long tails.

    They are equally spaced in the mean of two scales: the rank among the distinct values, and the
    inverse hyperbolic sine of the distance from their median.
    """
    (low, high), (distinct, counts) = domain, np.unique(values, return_counts=True)
    lower, middle, upper = np.quantile(distinct, [0.25, 0.5, 0.75])
    stretched = np.linspace(
        asinh((low - middle) / (upper - lower)), asinh((high - middle) / (upper - lower)), 400
    )
    t = np.union1d(
        middle + (upper - lower) * np.sinh(stretched[1:-1]),
        [low, high, *distinct[:: len(distinct) // 2000 + 1]],
    )
    ranks = np.interp(t, [low, *distinct, high], np.linspace(0, 1, len(distinct) + 2))
    places = ranks + (np.arcsinh((t - middle) / (upper - lower)) - stretched[0]) / np.ptp(stretched)
    count = int(min(10 + 5 * len(values) ** 0.2, max(_mark_count(distinct, counts) // 2, 2)))
    return BSpline(
        np.concatenate([[low], np.interp(np.linspace(0, 2, count)[1:-1], places, t), [high]]), order
    )


def _mark_count(distinct: Array, counts: Indices) -> int:
    """How many values are distinct, not counting a few finer readings among rounded ones."""
    marks = distinct[common := 50 * counts >= counts.max()]
    if len(marks) < 3 or counts[common].sum() < 0.8 * counts.sum():
        return len(distinct)
    return int(np.sum(common | (distinct < marks[0]) | (distinct > marks[-1])))


def tail_emphases(values: Array, order: int) -> list[Emphasis]:
    """Weights that make Dᵏ count alike at every scale, if any value is far out. The first is the likelier.

    Without one, a λ that suits the bulk leaves the tails free, and the fit there is spikes. The first
    suits a power law. The second starts much further out, and so lets a far cluster be a mode.
    """
    lower, middle, upper = np.quantile(np.unique(values), [0.25, 0.5, 0.75])

    def beyond(reach: float) -> Emphasis:
        return lambda t: np.hypot(1, (t - middle) / (reach * (upper - lower))) ** (2 * order - 1)

    return [beyond(0.7), beyond(20)] if np.abs(values - middle).max() > 3 * (upper - lower) else []


def untied(sample: Array) -> Array:
    """In order, with ties spread evenly over the gap that rounding left."""
    distinct, counts = np.unique(sample, return_counts=True)
    if len(distinct) == len(sample):
        return distinct
    widths = np.repeat(_rounding(distinct, counts) / counts, counts)
    steps = np.arange(len(sample)) - np.repeat(np.cumsum(counts) - (counts + 1) / 2, counts)
    spread: Array = np.repeat(distinct, counts) + widths * steps
    return np.sort(spread)


def _rounding(distinct: Array, counts: Indices) -> Array:
    """The gap to the nearest value that is about as common, so that a few finer readings do not hide it."""
    found, classes = nearest_gaps(distinct), np.log2(counts).astype(int)
    for each in np.unique(classes[classes > 1]):
        if (alike := 3 * counts >= 2**each).sum() > 2:
            found[classes == each] = nearest_gaps(distinct[alike])[classes[alike] == each]
    return found


def nearest_gaps(distinct: Array) -> Array:
    gaps = np.diff(distinct, prepend=-np.inf, append=np.inf)
    nearest: Array = np.minimum(gaps[:-1], gaps[1:])
    return nearest
