"""Minima of smooth criteria that were tabulated at equal steps, one criterion to a row."""

import numpy as np

from fda_engine.arrays import Array, Indices, Mask, ratio

_REACH = 3
_OFFSETS = np.arange(-_REACH, _REACH + 1)
_TO_POWERS = np.linalg.inv(np.vander(_OFFSETS, increasing=True))


def local_minima(table: Array) -> Mask:
    """The entries, ends included, that no neighbour undercuts."""
    lowest = np.ones(table.shape, dtype=bool)
    lowest[:, 1:] = table[:, 1:] <= table[:, :-1]
    lowest[:, :-1] &= table[:, :-1] <= table[:, 1:]
    return lowest


def refine(table: Array, index: Indices) -> Array:
    """The fractional column of the minimum near `index`, by Newton's method on the interpolating sextic.

    It needs no more evaluations of the criterion, and treats all rows at once.
    """
    inner = (index >= _REACH) & (index < table.shape[1] - _REACH)
    near = np.take_along_axis(table, (index[:, None] + _OFFSETS).clip(0, table.shape[1] - 1), axis=1)
    powers = np.arange(1, len(_OFFSETS))
    slope = ((near - near[:, [_REACH]]) @ _TO_POWERS.T)[:, 1:] * powers
    curvature = slope[:, 1:] * powers[:-1]
    offset = np.zeros(len(table))
    for _ in range(4):
        terms = np.vander(offset, len(powers), increasing=True)
        offset = (offset - ratio(np.vecdot(slope, terms), np.vecdot(curvature, terms[:, :-1]))).clip(-1, 1)
    return np.where(inner, index + offset, index)
