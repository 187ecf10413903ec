"""Designs of bases in which only a few neighbouring functions are non-zero at any point."""

from collections.abc import Sequence
from typing import NamedTuple, TypeGuard

import numpy as np

from fda_engine.arrays import Array, Indices
from fda_engine.basis.base import Basis
from fda_engine.basis.grid import Grid
from fda_engine.basis.spline import BSpline

LocalBasis = BSpline | Grid


class Rows(NamedTuple):
    """Each row of a design has `entries` from its `first` column on, and zeros elsewhere."""

    first: Indices
    entries: Array


def band_width(basis: LocalBasis, derivative: int) -> int:
    return basis.order if isinstance(basis, BSpline) else derivative + 2


def is_local(basis: Basis, derivative: int) -> TypeGuard[LocalBasis]:
    return isinstance(basis, LocalBasis) and band_width(basis, derivative) <= basis.size


def local_rows(basis: LocalBasis, t: Array, weights: Sequence[float], width: int) -> Rows:
    """The design of Σ weightsⱼ·Dʲ. Functions `width` apart never meet, so `width` sums of them show all."""
    combs = (np.arange(basis.size) % width == np.arange(width)[:, None]).astype(float)
    total = np.zeros((width, len(t)))
    for derivative, weight in enumerate(weights):
        if weight:
            lower, coefficients = basis.differentiate(combs, derivative)
            total += weight * lower.expand(coefficients, t)
    starts = basis.knots[basis.degree :] if isinstance(basis, BSpline) else basis.centers(len(weights) - 1)
    first = (np.searchsorted(starts, t, side="right") - 1).clip(0, basis.size - width)
    turns = (np.arange(width)[:, None] + np.arange(width)) % width
    return Rows(first, np.take_along_axis(total.T, turns[first % width], axis=1))
