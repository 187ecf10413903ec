"""Weighted polynomial fits in a moving window."""

import numpy as np

from fda_engine.arrays import Array
from fda_engine.loops.compiling import Matrix, Places, Vector, compiled, inner


@inner
def _weigh(kernel: int, offsets: Array, weights: Array, count: int) -> None:
    """Kernels in the order gaussian, epanechnikov, tricube, uniform. Each is 1 at 0."""
    if kernel == 0:
        for place in range(count):
            # exp(−u²/2) as the 64th power of a short series, which unlike exp the compiler can vectorise.
            small, value = offsets[place] ** 2 / -128, 1.0
            for term in range(14, 0, -1):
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
            value = present[place]
            row[place] += gain * weights[place] * value
            present[place], previous[place] = (
                (offsets[place] - center) * value - back * previous[place],
                value,
            )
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
    t: Vector,
    weights: Vector,
    values: Matrix,
    targets: Vector,
    widths: Vector,
    lows: Places,
    highs: Places,
    kernel: int,
    degree: int,
    derivative: int,
) -> tuple[Array, Array]:
    """At each target, from the points `lows` to `highs`: the coefficient of ((t − target) / width)^derivative.

    `values` and the answer are [point, curve]. Also gives the leverage that a point of weight 1 has there.
    """
    found, leverages = np.zeros((len(targets), values.shape[1])), np.empty(len(targets))
    work, at_zero = np.empty((5, max(1, np.max(highs - lows)))), np.empty((2, derivative + 1))
    for target in range(len(targets)):
        low, count, scale = lows[target], highs[target] - lows[target], 1 / widths[target]
        near, masses = t[low:], weights[low:]
        for place in range(count):
            work[0, place], work[1, place] = (near[place] - targets[target]) * scale, masses[place]
        _weigh(kernel, work[0], work[1], count)
        leverages[target] = _hat_row(work, count, degree, derivative, at_zero)
        row, seen, result = work[2], values[low:], found[target]
        if values.shape[1] == 1:
            total, column = 0.0, seen.ravel()
            for place in range(count):
                total += row[place] * column[place]
            result[0] = total
        else:
            for place in range(count):
                for curve in range(values.shape[1]):
                    result[curve] += row[place] * seen[place, curve]
    return found, leverages
