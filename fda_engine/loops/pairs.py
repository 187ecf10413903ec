"""Loops over pairs of rows, for distances and for depths."""

import numpy as np

from fda_engine.arrays import Array
from fda_engine.loops.compiling import Matrix, Places, Stack, Vector, Writable, compiled

_LANES = 32


@compiled
def finish_squares(products: Writable, a: Matrix, b: Matrix, a_squares: Vector, b_squares: Vector) -> None:
    """Turn a·b into |a − b|². Where that subtraction would lose six digits, the differences are summed instead."""
    for row in range(len(a)):
        doubtful = False
        for column in range(len(b)):
            total = a_squares[row] + b_squares[column]
            products[row, column] = total - 2 * products[row, column]
            doubtful |= products[row, column] < 1e-6 * total
        for column in range(len(b) if doubtful else 0):
            if products[row, column] < 1e-6 * (a_squares[row] + b_squares[column]):
                total = 0.0
                for place in range(a.shape[1]):
                    total += (a[row, place] - b[column, place]) ** 2
                products[row, column] = total


@compiled
def absolute_distances(a: Matrix, b: Stack, largest: bool) -> Array:
    """The sum of |a − b|, or the `largest`. `b` comes from `in_lanes`."""
    found, totals = np.empty((len(a), len(b) * _LANES)), np.empty(_LANES)
    for group in range(len(b)):
        for row in range(len(a)):
            totals[:] = 0
            for place in range(a.shape[1]):
                for lane in range(b.shape[2]):
                    gap = abs(a[row, place] - b[group, place, lane])
                    totals[lane] = (
                        (gap if gap > totals[lane] else totals[lane]) if largest else totals[lane] + gap
                    )
            for lane in range(_LANES):
                found[row, group * _LANES + lane] = totals[lane]
    return found


@compiled
def warped_squares(a: Matrix, b: Stack, reach: int) -> Array:
    """Dynamic time warping (Sakoe and Chiba 1978) within `reach` steps of the diagonal. `b` comes from `in_lanes`."""
    count, lanes = a.shape[1], b.shape[2]
    found = np.empty((len(a), len(b) * lanes))
    before = np.empty((count + 1, lanes))
    present = np.empty((count + 1, lanes))
    for group in range(len(b)):
        for row in range(len(a)):
            before[:], present[:] = np.inf, np.inf
            before[0] = 0
            for place in range(count):
                low, value = max(0, place - reach), a[row, place]
                present[low] = np.inf
                for other in range(low, min(count, place + reach + 1)):
                    at, after = np.uint64(other), np.uint64(other + 1)
                    for lane in range(lanes):
                        corner, above, left = before[at, lane], before[after, lane], present[at, lane]
                        least = corner if corner < above else above
                        present[after, lane] = (left if left < least else least) + (
                            value - b[group, at, lane]
                        ) ** 2
                before, present = present, before
            for lane in range(lanes):
                found[row, group * lanes + lane] = before[count, lane]
    return found


def in_lanes(rows: Array) -> Array:
    """As [group, point, row of the group], so that one instruction serves several rows."""
    return np.pad(rows, ((0, -len(rows) % _LANES), (0, 0))).reshape(-1, _LANES, rows.shape[1]).swapaxes(1, 2)


@compiled
def permuted_products(a: Matrix, b: Matrix, permutations: Places) -> Array:
    """Σ aᵢⱼ·b[πᵢ, πⱼ] for symmetric matrices, and each π of those laid end to end."""
    count = len(a)
    found = np.zeros(len(permutations) // count)
    for draw in range(len(found)):
        order = permutations[draw * count : (draw + 1) * count].astype(np.uint64)
        for row in range(count):
            total = a[row, row] * b[order[row], order[row]] / 2
            for column in range(row):
                total += a[row, column] * b[order[row], order[column]]
            found[draw] += 2 * total
    return found


@compiled
def count_sides(reference: Matrix, ordered: Matrix, order: Places, slack: float) -> tuple[Array, Array]:
    """How many of each sorted row of `reference` lie below, and above, each value of that row by over `slack`.

    The values are `ordered` too, and `order` holds their places, row after row.
    """
    below, above = np.empty(ordered.shape), np.empty(ordered.shape)
    size, count = reference.shape[1], ordered.shape[1]
    for row in range(len(reference)):
        low = high = 0
        for place in range(count):
            while low < size and reference[row, low] < ordered[row, place] - slack:
                low += 1
            while high < size and reference[row, high] <= ordered[row, place] + slack:
                high += 1
            below[row, order[row * count + place]], above[row, order[row * count + place]] = low, size - high
    return below, above


@compiled
def count_bands(values: Matrix, reference: Matrix, keys: Places, slack: float) -> Array:
    """How many pairs of the reference hold each row of `values` between them at every point.

    Two curves that never touch it must be on opposite sides throughout, so their sums of signed random
    `keys` cancel. Only those that touch it are compared point by point.
    """
    size, points = reference.shape
    found, sums, touches = np.zeros(len(values)), np.empty(size, np.int64), np.empty(size, np.bool_)
    for row in range(len(values)):
        for other in range(size):
            total = apart = 0
            for place in range(points):
                gap = reference[other, place] - values[row, place]
                total += keys[place] if gap > 0 else -keys[place]
                apart += abs(gap) > slack
            sums[other], touches[other] = total, apart < points
        clear = sums[~touches]
        rising, falling = np.sort(clear[clear > 0]), -clear[clear < 0]
        found[row] = np.sum(np.searchsorted(rising, falling, "right") - np.searchsorted(rising, falling))
        for first in np.flatnonzero(touches):
            for second in range(size):
                if second > first or not touches[second]:
                    for place in range(points):
                        one = reference[first, place] - values[row, place]
                        two = reference[second, place] - values[row, place]
                        if min(one, two) > slack or max(one, two) < -slack:
                            break
                    else:
                        found[row] += 1
    return found
