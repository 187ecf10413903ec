"""Solving a stack of penalised normal equations. A model that does not fall apart is a stack of one."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from fda_engine.arrays import Array, ratio, row_squares


@dataclass(frozen=True)
class Solver:
    """System k has the inverse `roots[k]` @ `roots[k]`ᵀ, and holds every unknown whose index is k modulo their count.

    `weakest` is the least share of an unknown's diagonal that those before it leave unexplained.
    `coupling` is a term between the systems: diag(penalty) times a matrix over k.
    `inflation` is the largest variance inflation factor, if the equations were factored as they stand. Their
    rounding errors grow by as much, even where no pivot looks weak.
    """

    roots: Array
    weakest: float
    coupling: tuple[Array, Array] | None = None
    inflation: float = 1.0

    def stacked(self, vectors: Array) -> Array:
        """[..., unknown] as [system, vector, unknown of the system]."""
        return np.ascontiguousarray(
            vectors.reshape(-1, self.roots.shape[1], len(self.roots)).transpose(2, 0, 1)
        )

    def solve(self, right: Array) -> Array:
        """For right-hand sides as [..., unknown]."""
        if self.coupling is None:
            return self._uncoupled(right)
        # Conjugate gradients, with the uncoupled systems M as preconditioner. `pushed` is M times `direction`.
        (penalty, excess), residual = self.coupling, right.reshape(-1, right.shape[-1])
        solution, direction, pushed = np.zeros(residual.shape), self._uncoupled(residual), residual
        size = start = np.vecdot(residual, direction)[:, None]
        for _ in range(1000):
            if (size <= 1e-22 * start).all():
                break
            product = pushed + penalty * (direction.reshape(-1, len(excess)) @ excess).reshape(residual.shape)
            step = ratio(size, np.vecdot(direction, product)[:, None])
            solution, residual = solution + step * direction, residual - step * product
            smoothed = self._uncoupled(residual)
            before, size = size, np.vecdot(residual, smoothed)[:, None]
            direction = smoothed + ratio(size, before) * direction
            pushed = residual + ratio(size, before) * pushed
        return solution.reshape(right.shape)

    def _uncoupled(self, right: Array) -> Array:
        return (self.stacked(right) @ self.roots @ self.roots.mT).transpose(1, 2, 0).reshape(right.shape)


def factor_gram(gram: Array, added: Array, floor: Array) -> Solver | int:
    """By Cholesky's method at a unit diagonal; or the first unknown that is not determined."""
    diagonal = gram.diagonal() + added
    if not (determined := diagonal > floor).all():
        return int(np.argmin(determined))
    scales = diagonal**-0.5
    matrix = gram * scales * scales[:, None]
    np.fill_diagonal(matrix, 1)
    triangle, failed_at = linalg.lapack.dpotrf(matrix.T, overwrite_a=True)
    pivots = triangle.diagonal()[: failed_at - 1 if failed_at else None] ** 2
    if len(weak := np.flatnonzero(pivots < 1e-11)) or failed_at:
        return int(weak[0]) if len(weak) else int(failed_at) - 1
    root = linalg.lapack.dtrtri(triangle, overwrite_c=True)[0]
    return Solver(
        (root * scales[:, None])[None], float(pivots.min()), inflation=float(row_squares(root).max())
    )


def factor_roots(root: Array, added: Array) -> Solver | int:
    """Each system is rootᵀroot plus its part of `added`. QR keeps twice the digits that Cholesky's method would."""
    size = root.shape[1]
    diagonals = added.reshape(size, -1).T
    # Systems with the same penalty, as when there is none, are factored once.
    distinct, which = (
        np.unique(diagonals, axis=0, return_inverse=True) if len(diagonals) > 1 else (diagonals, [0])
    )
    norms = np.sqrt((root**2).sum(axis=0) + distinct)
    stack = np.concatenate(
        [np.broadcast_to(root, (len(norms), *root.shape)), np.sqrt(distinct)[:, None] * np.eye(size)], axis=1
    )
    triangles = np.asarray(np.linalg.qr(ratio(stack, norms[:, None]), mode="r"))
    pivots = np.diagonal(triangles, axis1=1, axis2=2) ** 2
    if (weak := pivots.min(axis=0) < 1e-18).any():
        return int(np.argmax(weak)) * len(diagonals)
    return Solver((np.linalg.inv(triangles) / norms[:, :, None])[np.ravel(which)], float(pivots.min()))
