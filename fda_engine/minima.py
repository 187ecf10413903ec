"""Minima of smooth criteria that were tabulated at equal steps, one criterion to a row."""

import numpy as np
from numpy.polynomial.polynomial import polyder

from fda_engine.arrays import Array, Indices, Mask, ratio

_REACH = 3
_OFFSETS = np.arange(-_REACH, _REACH + 1)
_TO_SLOPE = polyder(np.linalg.inv(np.vander(_OFFSETS, increasing=True)))
_TO_DERIVATIVES = np.array([_TO_SLOPE, [*polyder(_TO_SLOPE), 0 * _OFFSETS]])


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
    near = table[np.arange(len(table)), (index + _OFFSETS[:, None]).clip(0, table.shape[1] - 1)]
    derivatives, powers = _TO_DERIVATIVES @ (near - near[_REACH]), np.zeros((2 * _REACH, len(table)))
    powers[0], offset = 1, np.zeros(len(table))
    for _ in range(4):
        slope, curvature = np.einsum("dpr,pr->dr", derivatives, powers)
        offset = (offset - ratio(slope, curvature)).clip(-1, 1)
        for power in range(1, len(powers)):
            np.multiply(powers[power - 1], offset, out=powers[power])
    return np.where(inner, index + offset, index)
