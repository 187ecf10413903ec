"""The principal axes of a matrix, by the cheapest route that is accurate."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from fda_engine.arrays import Array, blocks
from fda_engine.decomposition.lanczos import BLOCK, lanczos

_CACHED = 3 << 15  # a block of this many numbers stays in the cache between two passes


def principal_axes(
    data: Array, mean: Array, scales: Array, components: int | float
) -> tuple[Array, Array, float]:
    """The leading squared singular values and right vectors of (data − mean) · scales, and the sum of all.

    `components` is a count or, as a float, the share of that sum to reach.
    """
    runs = [data[run] for run in blocks(*data.shape, elements=_CACHED)]
    total = float(sum(np.einsum("cp,cp->p", centered := run - mean, centered) for run in runs) @ scales**2)

    def wanted(squares: Array) -> int:
        if isinstance(components, int):
            return components
        return int(np.searchsorted(np.cumsum(squares), (components - 1e-14) * total)) + 1

    def apply(vectors: Array) -> Array:
        weights, products, score_sums = vectors * scales, np.zeros(vectors.shape), np.zeros(len(vectors))
        offsets = (weights @ mean)[:, None]
        for run in runs:
            scores = weights @ run.T - offsets
            products += scores @ run
            score_sums += scores.sum(axis=1)
        return (products - score_sums[:, None] * mean) * scales

    budget = min(data.shape) // 22  # as many passes as take the time of forming the cross-products
    found = lanczos(apply, len(mean), wanted, budget) if budget >= components / BLOCK + 6 else None
    squares, axes = found or _from_cross_products(runs, mean, scales, components, wanted)
    if squares[-1] <= 1e-8 * squares[0]:  # cross-products hold half the digits, too few for such faint axes
        _, singular, right = np.linalg.svd((data - mean) * scales, full_matrices=False)
        count = wanted(singular**2)
        squares, axes = singular[:count] ** 2, right[:count]
    return squares, axes, total


def _from_cross_products(
    runs: list[Array], mean: Array, scales: Array, components: int | float, wanted: Callable[[Array], int]
) -> tuple[Array, Array]:
    """Decompose on the smaller side."""

    def leading(gram: Array) -> tuple[Array, Array]:
        last = (len(gram) - components, len(gram) - 1) if isinstance(components, int) else None
        values, vectors = linalg.eigh(gram, lower=False, subset_by_index=last, check_finite=False)
        count = wanted(values[::-1])
        return values[::-1][:count], vectors.T[::-1][:count]

    if sum(map(len, runs)) <= len(mean):
        centered = (np.concatenate(runs) - mean) * scales
        squares, left = leading(centered @ centered.T)
        return squares, left @ centered / np.sqrt(np.where(squares > 0, squares, 1))[:, None]
    gram = np.zeros((len(mean), len(mean)), order="F")
    for run in runs:
        gram = linalg.blas.dsyrk(1.0, (run - mean).T, beta=1.0, c=gram, overwrite_c=True)
    return leading(gram * scales * scales[:, None])
