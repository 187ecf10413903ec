"""Banded least squares by Givens rotations (Eldén 1984, SIAM J. Sci. Stat. Comput. 5).

Normal equations would square a condition number that grows as the knots to the penalty's order.
A band is held as [row, width], with each row's first entry on the diagonal.
"""

import numpy as np

from fda_engine.arrays import Array
from fda_engine.loops.compiling import Matrix, Places, Stack, Vector, compiled, inner


@compiled
def triangulate(
    first: Places, rows: Matrix, values: Vector, starts: Places, size: int
) -> tuple[Array, Array]:
    """For each run of rows, [R z] with |values − rows·c|² = |z − Rc|² + rest, and that rest.

    A row has its entries from column `first`, which must not fall within a run.
    """
    count, width = len(starts) - 1, rows.shape[1]
    bands, rests = np.zeros((count, size, width + 1)), np.zeros(count)
    row = np.empty(width)
    for run in range(count):
        for place in range(starts[run], starts[run + 1]):
            value = values[place]
            for column in range(width):
                row[column] = rows[place, column]
            for lead in range(width):
                if row[lead] == 0:
                    continue
                at = first[place] + lead
                length = np.sqrt(bands[run, at, 0] ** 2 + row[lead] ** 2)
                if length == 0:
                    continue
                cosine, sine = bands[run, at, 0] / length, row[lead] / length
                bands[run, at, 0] = length
                for step in range(1, width - lead):
                    old, new = bands[run, at, step], row[lead + step]
                    bands[run, at, step] = cosine * old + sine * new
                    row[lead + step] = cosine * new - sine * old
                old = bands[run, at, width]
                bands[run, at, width], value = cosine * old + sine * value, cosine * value - sine * old
            rests[run] += value**2
    return bands, rests


@inner
def _rotate(work: Array, kept: int, emptied: int, pivot: int, start: int, stop: int, turn: Array) -> None:
    """Zero the `pivot` of one line of `work` against another's, and carry the entries `start` to `stop` along."""
    for lane in range(work.shape[2]):
        old, new = work[kept, pivot, lane], work[emptied, pivot, lane]
        length = np.sqrt(old * old + new * new)
        inverse = 1 / length
        turn[0, lane] = old * inverse if length > 0 else 1.0
        turn[1, lane] = new * inverse if length > 0 else 0.0
        work[kept, pivot, lane] = length
    for entry in range(start, stop):
        for lane in range(work.shape[2]):
            old, new = work[kept, entry, lane], work[emptied, entry, lane]
            work[kept, entry, lane] = turn[0, lane] * old + turn[1, lane] * new
            work[emptied, entry, lane] = turn[0, lane] * new - turn[1, lane] * old


@inner
def _merge(data: Array, penalty: Array, roots: Array, merged: Array, left_over: Array) -> None:
    """Triangulate [R z] over √λ·[E 0], with a lane for each λ."""
    size, width = penalty.shape
    lanes = len(roots)
    work, turn = np.zeros((width + 1, width + 1, lanes)), np.empty((2, lanes))
    for column in range(size):
        for source in range(2):
            for entry in range(width + 1):
                given = data[column, entry] if source else penalty[column, entry] if entry < width else 0.0
                for lane in range(lanes):
                    work[width, entry, lane] = given if source else given * roots[lane]
            for lead in range(width):
                _rotate(work, lead, width, lead, lead + 1, width + 1, turn)
            for lane in range(lanes):
                left_over[lane] += work[width, width, lane] ** 2
        for entry in range(width + 1):
            for lane in range(lanes):
                merged[column, entry, lane] = work[0, entry, lane]
        # The triangle slides one step down the diagonal.
        for line in range(width):
            for entry in range(line, width + 1):
                origin = width if entry == width else entry + 1
                known = line < width - 1 and entry != width - 1
                for lane in range(lanes):
                    work[line, entry, lane] = work[line + 1, origin, lane] if known else 0.0


@inner
def _read(row: Array, spread: Array, found: Array) -> None:
    """A row times each line of `spread`: the variance of a fitted value, and the value."""
    width, lanes = len(spread) - 1, spread.shape[2]
    for lane in range(lanes):
        found[0, lane] = 0
    for line in range(width + 1):
        for lane in range(lanes):
            found[1, lane] = 0
        for entry in range(min(line + 1, width)):
            factor = row[entry]
            for lane in range(lanes):
                found[1, lane] += factor * spread[line, entry, lane]
        if line < width:
            for lane in range(lanes):
                found[0, lane] += found[1, lane] ** 2


@compiled
def solve(
    bands: Stack, penalty: Matrix, roots: Matrix, first: Places, probes: Matrix, starts: Places, keep: bool
) -> tuple[Array, Array, Array]:
    """Minimise |z − Rc|² + λ|Ec|² for each curve and each of its `roots` √λ.

    Gives [sse, df, the minimum, log det] as [curve, λ]; each probe row's variance and fitted value as
    [probe, 2, λ]; and if `keep`, the coefficients at the first λ. The variances, from the band of
    (RᵀR + λEᵀE)⁻¹, follow Hutchinson and de Hoog (1985, Numerische Mathematik 47), in square-root form.
    """
    count, lanes = roots.shape
    size, width = penalty.shape
    sums, probed = np.zeros((4, count, lanes)), np.empty((len(probes), 2, lanes))
    coefficients = np.empty((count, size if keep else 0))
    merged, turn, found = np.empty((size, width + 1, lanes)), np.empty((2, lanes)), np.empty((2, lanes))
    for curve in range(count):
        _merge(bands[curve], penalty, roots[curve], merged, sums[2, curve])
        # Line j < width is column j of the root of the covariance of the next coefficients; the last holds them.
        spread, product = np.zeros((width + 1, width, lanes)), np.ones(lanes)
        probe = starts[curve + 1] - 1
        for column in range(size - 1, -1, -1):
            for entry in range(width - 2, -1, -1):
                _rotate(spread, entry, width - 1, entry, 0, entry, turn)
            for lane in range(lanes):
                turn[0, lane] = 1 / merged[column, 0, lane]
            for line in range(width, 0, -1):
                origin = width if line == width else line - 1
                for lane in range(lanes):
                    turn[1, lane] = merged[column, width, lane] if line == width else 0.0
                for entry in range(min(line, width - 1), 0, -1):
                    for lane in range(lanes):
                        moved = spread[origin, entry - 1, lane]
                        spread[line, entry, lane] = moved
                        turn[1, lane] -= merged[column, entry, lane] * moved
                for lane in range(lanes):
                    spread[line, 0, lane] = turn[1, lane] * turn[0, lane]
            for lane in range(lanes):
                spread[0, 0, lane] = turn[0, lane]
                product[lane] *= merged[column, 0, lane]
            if column % 4 == 0:  # a logarithm costs as much as the rest of a column
                for lane in range(lanes):
                    sums[3, curve, lane] += 2 * np.log(product[lane])
                    product[lane] = 1

            _read(bands[curve, column], spread, found)
            for lane in range(lanes):
                sums[0, curve, lane] += (bands[curve, column, width] - found[1, lane]) ** 2
                sums[1, curve, lane] += found[0, lane]
            while probe >= starts[curve] and first[probe] == column:
                _read(probes[probe], spread, probed[probe])
                probe -= 1
            if keep:
                coefficients[curve, column] = spread[width, 0, 0]
    return sums, probed, coefficients
