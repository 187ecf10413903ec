"""Array types, and the blocking that bounds temporary memory."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Interval = tuple[float, float]


def blocks(count: int, width: int, *, elements: int = 1 << 18) -> Iterator[slice]:
    """Cut `count` rows of `width` numbers into runs of about `elements` numbers."""
    step = max(1, elements // max(1, width))
    return (slice(start, start + step) for start in range(0, count, step))


def deal(keys: Array, count: int) -> list[Indices]:
    """Dealt in order of `keys`, folds are alike and do not depend on the order of the curves."""
    order = np.argsort(keys, kind="stable")
    return [order[start::count] for start in range(count)]


def spread(count: int, most: int) -> Indices:
    """At most so many rows, evenly from first to last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def groups(keys: Iterable[Hashable]) -> list[Indices]:
    """The rows that share each key."""
    found: dict[Hashable, list[int]] = {}
    for row, key in enumerate(keys):
        found.setdefault(key, []).append(row)
    return [np.array(rows) for rows in found.values()]


def symmetric_places(size: int) -> tuple[Indices, Indices, Indices]:
    """The rows and columns of an upper triangle, and where each entry of a symmetric matrix is among them."""
    (first, second), places = np.triu_indices(size), np.empty((size, size), dtype=np.int64)
    places[first, second] = places[second, first] = np.arange(len(first))
    return first, second, places


def indicators(codes: Indices, count: int | None = None) -> Array:
    return np.asarray(codes[:, None] == np.arange(count or codes.max() + 1), dtype=float)


def averaging(codes: Indices) -> Array:
    """The weights, as [group, row], that give each group's mean."""
    members = indicators(codes).T
    weights: Array = members / members.sum(axis=1, keepdims=True)
    return weights


def subdivided(edges: Array, parts: Indices) -> Array:
    """With each cell cut into so many equal `parts`."""
    counted = np.concatenate([[0], np.cumsum(parts)])
    return np.unique(np.interp(np.arange(counted[-1] + 1), counted, edges))


def row_squares(matrix: Array) -> Array:
    """The sum of squares of each row, without a temporary matrix."""
    squares: Array = np.vecdot(matrix, matrix)
    return squares


def ratio(numerator: Array | float, denominator: Array | float, otherwise: float = 0.0) -> Array:
    """Divide, giving `otherwise` where the denominator is not positive."""
    quotient = np.full(np.broadcast(numerator, denominator).shape, otherwise, dtype=float)
    np.divide(numerator, denominator, out=quotient, where=np.greater(denominator, 0))
    return quotient


def cross_product_root(matrix: Array) -> Array:
    """As `triangular_root` for a tall matrix, several times faster, where half the digits are enough."""
    values, vectors = np.linalg.eigh(matrix.T @ matrix)
    root: Array = np.sqrt(values * (values > 1e-15 * values[-1]))[:, None] * vectors.T
    return root


def triangular_root(matrix: Array) -> Array:
    """The fewest rows R with RᵀR = MᵀM, for a matrix or a stack."""
    quick = _by_cholesky(matrix)
    return np.asarray(np.linalg.qr(matrix, mode="r")) if quick is None else quick[0]


def orthonormalized(matrix: Array) -> tuple[Array, Array]:
    """Q and R."""
    if (quick := _by_cholesky(matrix)) is None:
        return tuple(np.linalg.qr(matrix))  # type: ignore[return-value]
    return matrix @ quick[1], quick[0]


def _by_cholesky(matrix: Array) -> tuple[Array, Array] | None:
    """R and its inverse several times faster than by reflections, unless that would cost over three digits."""
    if matrix.shape[-2] < 2 * matrix.shape[-1] or matrix.size < 2000:
        return None
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        gram = matrix.mT @ matrix
        inverse = np.linalg.inv(root := np.asarray(np.linalg.cholesky(gram, upper=True), dtype=float))
        if (row_squares(inverse) * np.diagonal(gram, axis1=-2, axis2=-1)).max() < 1e3:
            return root, inverse
    return None
