"""Observations as points between which there are distances."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from fda_engine.arrays import Array, Indices, blocks, row_squares
from fda_engine.progress import tracked

Kernel = Callable[[Array, Array], Array]
"""From two sets of rows to the squares of their distances."""


def euclidean(a: Array, b: Array) -> Array:
    """By one matrix product. The rows should be centred, or few of their digits will be of use."""
    from fda_engine.loops.pairs import finish_squares

    finish_squares(squares := a @ b.T, a, b, row_squares(a), row_squares(b))
    return squares


@dataclass(frozen=True)
class Points:
    """Squared distances add over the `parts`, each some features and the kernel that compares them."""

    parts: Sequence[tuple[Array, Kernel]]

    def __len__(self) -> int:
        return len(self.parts[0][0])

    def __getitem__(self, rows: Indices | slice) -> Points:
        return Points([(features[rows], kernel) for features, kernel in self.parts])

    @cached_property
    def coordinates(self) -> Array | None:
        """If the distances are those of a Euclidean space."""
        return self.parts[0][0] if len(self.parts) == 1 and self.parts[0][1] is euclidean else None

    def squares(self, others: Points) -> Array:
        first, *rest = (
            kernel(own, its) for (own, kernel), (its, _) in zip(self.parts, others.parts, strict=True)
        )
        return sum(rest, first)

    def _blocks(self, width: int) -> list[slice]:
        """Tall enough for a fast matrix product, unless each distance is slow enough to make progress wait."""
        return list(
            blocks(
                len(self),
                1,
                elements=32 if self.coordinates is None else int(np.clip((1 << 23) // width, 32, 192)),
            )
        )

    def across(self, others: Points) -> Iterator[tuple[slice, Array]]:
        """The squared distances to `others`, some rows at a time."""
        return ((rows, self[rows].squares(others)) for rows in tracked(self._blocks(len(others))))

    def triangle(self) -> Iterator[tuple[slice, Array]]:
        """Those among these, each block against itself and the rows before it."""
        order = self._blocks(len(self))
        # Long and short blocks take turns, so that progress is even.
        for rows in tracked([order[~(turn // 2) if turn % 2 else turn // 2] for turn in range(len(order))]):
            squares = self[rows].squares(self[: rows.stop])
            own = np.tril(squares[:, rows], -1)
            squares[:, rows] = own + own.T
            yield rows, squares

    def nearest(self, others: Points, count: int) -> Indices:
        """For each of these, so many of the `others`, from the nearest."""
        own, its = self.coordinates, others.coordinates
        if own is not None and its is not None and own.shape[1] <= 8:
            return np.asarray(KDTree(its).query(own, count)[1]).reshape(len(own), count)
        found = np.empty((len(self), count), dtype=np.int64)
        for rows, squares in self.across(others):
            near = squares.argpartition(count - 1, axis=1)[:, :count]
            found[rows] = np.take_along_axis(
                near, np.take_along_axis(squares, near, axis=1).argsort(axis=1), axis=1
            )
        return found

    def distances(self, others: Points | None = None) -> Array:
        found = np.empty((len(self), len(others or self)))
        for rows, squares in self.across(others) if others else self.triangle():
            found[rows, : squares.shape[1]] = np.sqrt(squares, out=squares)
            if others is None:
                found[: squares.shape[1], rows] = squares.T
        return found


def below_diagonal(rows: slice, squares: Array) -> Array:
    """Each pair of a block from `triangle`, once."""
    own = squares[:, rows]
    return np.concatenate([squares[:, : rows.start].ravel(), own[np.tri(len(own), k=-1, dtype=bool)]])
