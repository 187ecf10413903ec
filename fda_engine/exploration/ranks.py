"""Depths that depend only on how many curves lie below and above each value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fda_engine.arrays import Array, Indices, blocks
from fda_engine.basis import Grid
from fda_engine.basis.quadrature import trapezoid
from fda_engine.curves import Curves
from fda_engine.decomposition.space import Elements
from fda_engine.progress import tracked

Rule = Callable[[Array, Array, int], Array]
"""From the counts strictly below and above, and the size of the reference, to a depth."""


def fraiman_muniz(below: Array, above: Array, size: int) -> Array:
    return 1 - np.abs(below - above) / (2 * size)


def in_band(below: Array, above: Array, size: int) -> Array:
    """The share of pairs that are not both on one side."""
    return 1 - (below * (below - 1) + above * (above - 1)) / max(size * (size - 1), 1)


def halfspace(below: Array, above: Array, size: int) -> Array:
    return 1 - np.maximum(below, above) / size


def epigraph(below: Array, above: Array, size: int) -> Array:
    """The share at or above, counting the other curves that tie as half."""
    return (size + 1 + above - below) / (2 * size)


@dataclass(frozen=True)
class Values:
    """One dimension at the points where it is compared, with their shares of the domain.

    Values within `slack` are equal: curves that meet in a basis meet only to rounding.
    """

    t: Array
    values: Array
    shares: Array
    slack: float

    @classmethod
    def of(cls, curves: Curves, t: Array | None = None) -> Self:
        t = curves.points(int(np.clip(curves.basis.resolution, 101, 1001))) if t is None else t
        values, weights = curves(t), trapezoid(t).weights
        slack = 0 if isinstance(curves.basis, Grid) else 1e-12 * max(values.max(), -values.min())
        return cls(t, values, weights / weights.sum(), slack)

    @classmethod
    def each(cls, elements: Elements) -> list[Self]:
        """A table's columns count alike, as the points of one curve."""
        count = elements.scalars.shape[1]
        table = (
            [cls(np.arange(float(count)), elements.scalars, np.full(count, 1 / count), 0)] if count else []
        )
        return [cls.of(curves) for curves in elements.dimensions] + table


def by_ranks(
    values: Array, reference: Array | None, slack: float, reduce: Callable[[slice, Array, Array], None]
) -> None:
    """Call `reduce` with blocks of columns, and the counts below and above as [column, row]."""
    from fda_engine.loops.pairs import count_sides

    for columns in tracked(
        list(
            blocks(
                values.shape[1],
                len(values if reference is None else reference) + len(values),
                elements=1 << 16,
            )
        )
    ):
        ordered, order = _sorted(np.ascontiguousarray(values[:, columns].T))
        others = ordered if reference is None else np.sort(reference[:, columns].T)
        reduce(columns, *count_sides(others, ordered, order.ravel(), slack))


def _sorted(rows: Array) -> tuple[Array, Indices]:
    """Each row in order, and that order.

    Sorting is thrice as fast as argsort, so each number carries its place in its last bits. That misplaces
    only numbers that differ in no others.
    """
    mask = (1 << rows.shape[1].bit_length()) - 1
    order = rows.view(np.int64) & ~mask
    order |= np.arange(rows.shape[1])
    order.view(float).sort()
    order &= mask
    ordered = rows.take(order + rows.shape[1] * np.arange(len(rows))[:, None], mode="clip")
    return (np.sort(rows), rows.argsort()) if (ordered[:, 1:] < ordered[:, :-1]).any() else (ordered, order)


def averaged(rule: Rule, values: Array, reference: Array | None, shares: Array, slack: float = 0) -> Array:
    total, size = np.zeros(len(values)), len(values if reference is None else reference)

    def add(columns: slice, below: Array, above: Array) -> None:
        total[:] += shares[columns] @ rule(below, above, size)

    by_ranks(values, reference, slack, add)
    return total


def least(rule: Rule, values: Array, reference: Array | None, slack: float = 0) -> Array:
    lowest, size = np.ones(len(values)), len(values if reference is None else reference)

    def lower(columns: slice, below: Array, above: Array) -> None:
        np.minimum(lowest, rule(below, above, size).min(axis=0), out=lowest)

    by_ranks(values, reference, slack, lower)
    return lowest


def band_depths(values: Array, reference: Array, slack: float) -> Array:
    """The share of the reference's pairs that hold a curve at every point (López-Pintado and Romo 2009, JASA 104)."""
    from fda_engine.loops.pairs import count_bands

    # Where all agree, every pair holds every curve.
    varied = (
        np.maximum(values.max(axis=0), reference.max(axis=0))
        - np.minimum(values.min(axis=0), reference.min(axis=0))
        > slack
    )
    if not varied.any() or len(reference) < 2:
        return np.ones(len(values))
    values, reference = np.ascontiguousarray(values[:, varied]), np.ascontiguousarray(reference[:, varied])
    keys, counts = np.random.default_rng(0).integers(1, 1 << 62, varied.sum()), np.empty(len(values))
    for rows in tracked(list(blocks(len(values), reference.size, elements=1 << 25))):
        counts[rows] = count_bands(values[rows], reference, keys, slack)
    return counts / (len(reference) * (len(reference) - 1) / 2)
