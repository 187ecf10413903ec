"""Weighted polynomial fits in a moving window."""

import numpy as np

from fda_engine.arrays import Array
from fda_engine.loops.compiling import Matrix, Stack, Table, compiled, inner

_TOGETHER = 24  # targets whose weights go into one matrix product


@inner
def _weigh(kernel: int, offsets: Array, weights: Array, count: int) -> None:
    """Kernels in the order gaussian, epanechnikov, tricube, uniform. Each is 1 at 0."""
    if kernel == 0:
        for place in range(count):
            # exp(−u²/2) as the 64th power of a short series, which unlike exp the compiler can vectorise.
            small, value = offsets[place] ** 2 / -128, 1.0
            for term in range(10, 0, -1):
                value = 1 + small * (1 / term) * value
            for _ in range(6):
                value *= value
            weights[place] *= value
    elif kernel == 1:
        for place in range(count):
            weights[place] *= max(1 - offsets[place] ** 2, 0.0)
    elif kernel == 2:
        for place in range(count):
            weights[place] *= max(1 - abs(offsets[place]) ** 3, 0.0) ** 3


@inner
def _hat_row(work: Array, count: int, degree: int, derivative: int, at_zero: Array) -> float:
    """Fill `work[2]` with the weights that give a Taylor coefficient at 0, and return a unit weight's there.

    The polynomials are made orthogonal by Stieltjes's recurrence, so no system is solved. Degrees that
    the points cannot fix are left out; if the coefficient is among them, the answer is NaN.
    """
    offsets, weights, row, present, previous = work[0], work[1], work[2], work[3], work[4]
    for place in range(count):
        row[place], present[place], previous[place] = 0, 1, 0
    at_zero[:] = 0
    at_zero[0, 0], own, last_norm, size = 1, 0.0, 1.0, 0.0
    for power in range(degree + 1):
        norm, moment, spread = 0.0, 0.0, 0.0
        for place in range(count):
            square = weights[place] * present[place] ** 2
            norm += square
            moment += square * offsets[place]
            spread += square * offsets[place] ** 2
        if norm <= 1e-18 * size:
            return own if power > derivative else np.nan
        gain, center, back = at_zero[0, derivative] / norm, moment / norm, norm / last_norm
        own += gain * at_zero[0, 0]
        for place in range(count):
            row[place] += gain * weights[place] * present[place]
        for place in range(count if power < degree else 0):
            value = present[place]
            present[place] = (offsets[place] - center) * value - back * previous[place]
            previous[place] = value
        for term in range(derivative, -1, -1):
            value = at_zero[0, term]
            at_zero[0, term] = (
                (at_zero[0, term - 1] if term else 0.0) - center * value - back * at_zero[1, term]
            )
            at_zero[1, term] = value
        last_norm, size = norm, spread
    return own


@compiled
def local_fits(
    t: Matrix,
    weights: Matrix,
    values: Stack,
    targets: Matrix,
    widths: Matrix,
    lows: Table,
    highs: Table,
    kernel: int,
    degree: int,
    derivative: int,
) -> tuple[Array, Array]:
    """At each target, from the points `lows` to `highs`: the coefficient of ((t − target) / width)^derivative.

    `values` and the answer are [panel, point, curve]. Also gives the leverage that a point of weight 1 has there.
    """
    found, leverages = np.empty((*targets.shape, values.shape[2])), np.empty(targets.shape)
    work, at_zero = np.empty((5, max(1, np.max(highs - lows)))), np.empty((2, derivative + 1))
    alone = values.shape[2] == 1
    for panel in range(len(t)):
        seen = values[panel].ravel()
        for first in range(0, targets.shape[1], _TOGETHER):
            last = min(first + _TOGETHER, targets.shape[1])
            start, end = lows[panel, first:last].min(), highs[panel, first:last].max()
            hat = np.zeros((0 if alone else last - first, end - start))
            for target in range(first, last):
                low, count = lows[panel, target], highs[panel, target] - lows[panel, target]
                center, scale = targets[panel, target], 1 / widths[panel, target]
                near, masses = t[panel, low:], weights[panel, low:]
                for place in range(count):
                    work[0, place], work[1, place] = (near[place] - center) * scale, masses[place]
                _weigh(kernel, work[0], work[1], count)
                leverages[panel, target] = _hat_row(work, count, degree, derivative, at_zero)
                if alone:
                    total, column = 0.0, seen[low:]
                    for place in range(count):
                        total += work[2, place] * column[place]
                    found[panel, target, 0] = total
                else:
                    hat[target - first, low - start : low - start + count] = work[2, :count]
            if not alone:
                np.dot(hat, values[panel, start:end], found[panel, first:last])
    return found, leverages
