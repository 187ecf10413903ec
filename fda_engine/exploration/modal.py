"""Modal depth (Cuevas, Febrero and Fraiman 2006, CSDA 51), in blocks of bounded size."""

from collections.abc import Iterable

import numpy as np

from fda_engine.arrays import Array
from fda_engine.exploration.points import Points, below_diagonal
from fda_engine.progress import stage

MOST_HELD = 6000
"""Up to this many curves their distances are kept; beyond, they are computed again."""
_SHARE = 0.15
_BINS = 1 << 22

Blocks = Iterable[tuple[slice, Array]]


def modal_depths(points: Points | None, reference: Points, bandwidth: float | None) -> tuple[Array, float]:
    """The mean of exp(−d² / 2h²) over the reference, for `points` or else for the reference itself; and h."""
    held = list(reference.triangle()) if bandwidth is None and len(reference) <= MOST_HELD else None
    with stage(0, middle := 0.5 * (bandwidth is None and held is None)):
        bandwidth = bandwidth or (_held_bandwidth(held) if held else _streamed_bandwidth(reference))
    depths = np.zeros(len(points or reference))
    with stage(middle, 1):
        for rows, squares in points.across(reference) if points else held or reference.triangle():
            with np.errstate(over="ignore"):
                squares *= -0.5 / max(bandwidth**2, 1e-300)
            weights = np.exp(np.maximum(squares, -700, out=squares), out=squares)
            depths[rows] += weights.sum(axis=1)
            if points is None:
                depths[: rows.start] += weights[:, : rows.start].sum(axis=0)
    return depths / len(reference), bandwidth


def _held_bandwidth(blocks: Blocks, share: float = _SHARE) -> float:
    """The interpolated quantile of the distances over pairs. Where that is 0, of those that are not."""
    squares = np.concatenate([below_diagonal(*each) for each in blocks])
    while len(squares):
        low, part = divmod(share * (len(squares) - 1), 1)
        squares.partition(int(low))
        if (
            found := (1 - part) * squares[int(low)] ** 0.5
            + part * squares[int(low) + (part > 0) :].min() ** 0.5
        ) > 0:
            return float(found)
        squares = squares[squares > 0]
    return 1.0


def _streamed_bandwidth(reference: Points) -> float:
    """The same from a histogram, to a millionth. A subsample says how far the histogram must reach."""
    some = reference[
        np.random.default_rng(0).choice(len(reference), min(len(reference), 1000), replace=False)
    ]
    with stage(0, 0):
        top = _held_bandwidth(some.triangle(), 2 * _SHARE) ** 2
    pairs = len(reference) * (len(reference) - 1) // 2
    while True:
        counts, zeros = np.zeros(_BINS + 1, dtype=np.int64), 0
        for block in reference.triangle():
            near = (squares := below_diagonal(*block))[squares <= top]
            zeros += len(near) - int(np.count_nonzero(near))
            np.add.at(counts, (near * (_BINS / top)).astype(np.int64), 1)
        rank = _SHARE * (pairs - 1)
        rank = rank if zeros <= rank else zeros + _SHARE * (pairs - zeros - 1)
        if zeros == pairs:
            return 1.0
        if counts.sum() > rank + 1:
            bins = np.searchsorted(np.cumsum(counts), [int(rank), int(rank) + 1], "right")
            return float(np.sqrt((bins + 0.5) * (top / _BINS)) @ [1 - rank % 1, rank % 1])
        top *= 4
