"""Looking up many keys in each of many increasing rows. Each search walks on from the last."""

import numpy as np

from fda_engine.arrays import Array, Indices
from fda_engine.loops.compiling import Matrix, Places, Vector, compiled, inner


@inner
def _place(t: Array, place: int, key: float) -> int:
    """How many of `t` lie below `key`, walking from an earlier answer."""
    while place < len(t) and t[place] < key:
        place += 1
    while place > 0 and t[place - 1] >= key:
        place -= 1
    return place


@compiled
def nearest_widths(t: Matrix, counts: Places, targets: Matrix, nearest: Places) -> Array:
    """How far each target must reach to hold the `nearest` of its row's first `counts` points."""
    widths = np.empty(targets.shape)
    for panel in range(len(t)):
        own, count, start = t[panel, : counts[panel]], nearest[panel], 0
        # The nearest points are a run, which slides on once its far end is nearer than its first.
        middles, least = (own[:-count] + own[count:]) / 2, 1e-12 * (own[-1] - own[0]) + 1e-200
        for place, target in enumerate(targets[panel]):
            start = _place(middles, start, target)
            widths[panel, place] = max(target - own[start], own[start + count - 1] - target, least)
    return widths


@compiled
def places(t: Matrix, counts: Places, keys: Matrix) -> Indices:
    """`searchsorted`, row by row. It is quick if the keys are mostly in order."""
    found = np.empty(keys.shape, np.int64)
    for panel in range(len(t)):
        own, place = t[panel, : counts[panel]], 0
        for column, key in enumerate(keys[panel]):
            found[panel, column] = place = _place(own, place, key)
    return found


@compiled
def interpolated(t: Vector, values: Matrix, keys: Matrix) -> Array:
    """`interp`, row by row."""
    found, inside, scales = np.empty(keys.shape), t[1:-1], 1 / (t[1:] - t[:-1])
    for row in range(len(keys)):
        left = 0
        for column, key in enumerate(keys[row]):
            left = _place(inside, left, key)
            share = min(max((key - t[left]) * scales[left], 0.0), 1.0)
            found[row, column] = values[row, left] * (1 - share) + values[row, left + 1] * share
    return found


@compiled
def cubic_inverses(nodes: Vector, heights: Matrix, slopes: Matrix, targets: Vector) -> Array:
    """Where each row's increasing Hermite cubic reaches the `targets`, by Newton's method on one piece."""
    found, work = np.empty((len(heights), len(targets))), np.empty((6, len(targets)))
    goals, linear, quadratic, cubic, widths, shares = work[0], work[1], work[2], work[3], work[4], work[5]
    for row in range(len(heights)):
        piece, inside = 0, heights[row, 1:-1]
        for at, target in enumerate(targets):
            piece = _place(inside, piece, target)
            width, rise = nodes[piece + 1] - nodes[piece], heights[row, piece + 1] - heights[row, piece]
            first, last = slopes[row, piece] * width, slopes[row, piece + 1] * width
            linear[at], quadratic[at], cubic[at] = first, 3 * rise - 2 * first - last, first + last - 2 * rise
            goals[at], widths[at], found[row, at] = target - heights[row, piece], width, nodes[piece]
            shares[at] = min(max(goals[at] / max(rise, 1e-200), 0.0), 1.0)
        for _ in range(60):
            moving = 0
            for at in range(len(targets)):
                share = shares[at]
                miss = share * (linear[at] + share * (quadratic[at] + share * cubic[at])) - goals[at]
                slope = linear[at] + share * (2 * quadratic[at] + 3 * share * cubic[at])
                step = miss / (slope if slope > 1e-200 else 1e-200)
                # Never more than halfway to an end of the piece, where a flat start would throw it.
                step = (share - 1) / 2 if 2 * step < share - 1 else share / 2 if 2 * step > share else step
                shares[at] = share - step
                moving += abs(step) > 1e-6
            if not moving:
                break
        for at in range(len(targets)):
            found[row, at] += shares[at] * widths[at]
    return found
