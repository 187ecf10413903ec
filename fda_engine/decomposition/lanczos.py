"""The few leading eigenpairs of a positive semi-definite operator, when they come cheaply."""

from collections.abc import Callable

import numpy as np

from fda_engine.arrays import Array

BLOCK = 4  # a pass over large data is bound by memory, so four vectors cost little more than one
_TOLERANCE = 1e-9


def lanczos(
    apply: Callable[[Array], Array], size: int, wanted: Callable[[Array], int], budget: int
) -> tuple[Array, Array] | None:
    """Values, and vectors as rows; or None if they would take more than `budget` passes, or are in doubt.

    `apply` multiplies rows, and `wanted` says how many are needed, given the values so far. This is the block
    Lanczos method with full reorthogonalisation (Parlett, The Symmetric Eigenvalue Problem, chapter 13).
    """
    vectors = products = np.empty((0, size))
    block, errors = np.random.default_rng(0).normal(size=(BLOCK, size)), []
    for left in reversed(range(budget)):
        for _ in range(2):
            block = np.linalg.qr((block - block @ vectors.T @ vectors).T).Q.T
        vectors = np.vstack([vectors, block])
        products = np.vstack([products, block := apply(np.ascontiguousarray(block))])
        ascending, mixes = np.linalg.eigh(vectors @ products.T)
        count = wanted(ascending[::-1])
        values, mixes = ascending[::-1][:count], mixes.T[::-1][:count]
        if count > len(vectors) or values[-1] <= 1e-8 * values[0]:
            continue
        axes = mixes @ vectors
        errors.append(np.linalg.norm(mixes @ products / values[:, None] - axes, axis=1).max())
        if errors[-1] <= _TOLERANCE:
            # A block sees no more copies of a repeated value than it has vectors.
            return None if np.any(values[BLOCK - 1 :] > 0.999 * values[: 1 - BLOCK]) else (values, axes)
        if len(errors) > 4 and errors[-1] * min(errors[-1] / errors[-3], 1) ** left > _TOLERANCE:
            break
    return None
