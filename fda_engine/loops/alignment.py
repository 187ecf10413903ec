"""Dynamic programming for the warp that best matches two step functions (Srivastava and Klassen 2016, appendix B)."""

from math import gcd

import numpy as np
from numba import uint64

from fda_engine.arrays import Array
from fda_engine.loops.compiling import Matrix, Places, Stack, Vector, compiled, inner

REACH = 7
_STEPS = np.array(
    sorted(((a, b) for a in range(1, REACH + 1) for b in range(1, REACH + 1) if gcd(a, b) == 1), key=sum)
)
"""An edge takes a cells of the template onto b of the curve."""
_RUNS, _RISES = _STEPS.T.copy()


def _overlaps(run: int, rise: int) -> Array:
    """The weight of each of the template's last REACH cells against each of the curve's."""
    own, its = np.arange(run + 1)[:, None], np.arange(rise + 1) * run / rise
    lengths = (np.minimum(own[1:], its[1:]) - np.maximum(own[:-1], its[:-1])).clip(0)
    return np.pad(lengths * np.sqrt(rise / run), ((REACH - run, 0), (REACH - rise, 0)))


_OVERLAPS = np.array([_overlaps(run, rise) for run, rise in _STEPS])


def best_warps(template: Array, curves: Array, stiffness: float, lows: Array, highs: Array) -> Array:
    """The h that maximise ∫template·(q∘h)√Dh − `stiffness`·∫(√Dh − 1)², at the edges of the cells.

    All is measured in cells. `template` is [dimension, cell] and `curves` [curve, dimension, cell].
    Each h is kept between its rows of `lows` and `highs`.
    """
    # An edge's gain is a filter of REACH taps on the curve. The taps depend on the template alone.
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(template, ((0, 0), (REACH, 0))), REACH, axis=1)
    taps = np.tensordot(windows, _OVERLAPS, axes=(2, 1)).transpose(1, 2, 0, 3)
    costs = stiffness * (np.sqrt(_RISES) - np.sqrt(_RUNS)) ** 2
    curves = np.pad(curves, ((0, 0), (0, 0), (REACH, 0)))
    return _search(taps.reshape(-1, len(template), REACH), curves, _RUNS, _RISES, costs, lows, highs)


@inner
def _filtered(taps: Array, edge: int, curves: Array, curve: int, dimension: int, end: int) -> float:
    total = 0.0
    for tap in range(REACH):
        total += taps[edge, dimension, tap] * curves[curve, dimension, uint64(end + tap)]
    return total


@compiled
def _search(
    taps: Stack, curves: Stack, runs: Places, rises: Places, costs: Vector, lows: Matrix, highs: Matrix
) -> Array:
    dimensions, count = curves.shape[1], curves.shape[2] - REACH
    warps = np.empty((len(curves), count + 1))
    totals = np.full((count + 1 + REACH, count + 1 + REACH), -np.inf)
    # Steps write to the two rows of `best` in turn. In place it would take masked stores, which are slow in AVX2.
    best, others = np.empty((2, count + 1)), np.zeros(count + 1)
    for curve in range(len(curves)):
        totals[REACH, REACH] = 0
        for node in range(1, count + 1):
            low = int(max(lows[curve, node], node / REACH, count - (count - node) * REACH))
            high = int(min(highs[curve, node], node * REACH, count - (count - node) / REACH))
            # Later edges read this row a little beyond its band, where an earlier curve may have written.
            first, last = max(low - REACH, 0), min(high + (REACH + 1) ** 2, count)
            best[:, first : last + 1] = -np.inf
            for step in range(len(runs)):
                edge = node * len(runs) + step
                origin = uint64(node + REACH - runs[step])
                back, old, new = REACH - rises[step], uint64(step % 2), uint64(1 - step % 2)
                for dimension in range(1, dimensions):
                    for end in range(low, high + 1):
                        earlier = others[uint64(end)] if dimension > 1 else 0.0
                        others[uint64(end)] = earlier + _filtered(taps, edge, curves, curve, dimension, end)
                # Unsigned indices, and taps held in registers, let this loop be vectorised.
                cost, a, b, c = costs[step], taps[edge, 0, 0], taps[edge, 0, 1], taps[edge, 0, 2]
                d, e, f, g = taps[edge, 0, 3], taps[edge, 0, 4], taps[edge, 0, 5], taps[edge, 0, 6]
                for end in range(low, high + 1):
                    at = uint64(end)
                    total = totals[origin, uint64(end + back)] + others[at] - cost + a * curves[curve, 0, at]
                    total += b * curves[curve, 0, at + uint64(1)] + c * curves[curve, 0, at + uint64(2)]
                    total += d * curves[curve, 0, at + uint64(3)] + e * curves[curve, 0, at + uint64(4)]
                    total += f * curves[curve, 0, at + uint64(5)] + g * curves[curve, 0, at + uint64(6)]
                    best[new, at] = total if total > best[old, at] else best[old, at]
            for end in range(first, last + 1):
                totals[node + REACH, uint64(end + REACH)] = best[len(runs) % 2, end]

        node, end = count, count
        warps[curve, count] = count
        while node:
            chosen, most = 0, -np.inf
            for step in range(len(runs)):
                total = totals[node + REACH - runs[step], end + REACH - rises[step]] - costs[step]
                for dimension in range(dimensions):
                    total += _filtered(taps, node * len(runs) + step, curves, curve, dimension, end)
                if total > most + 1e-10:  # among equals the shortest edge wins, whatever the rounding
                    chosen, most = step, total
            for back in range(1, runs[chosen] + 1):
                warps[curve, node - back] = end - back * rises[chosen] / runs[chosen]
            node, end = node - runs[chosen], end - rises[chosen]
    return warps
