"""Sums over a re-pairing of covariates and responses: the inner loop of a permutation test."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fda_engine.arrays import Array, Indices, blocks

_MOST_TABLE_ELEMENTS = 1 << 22


def paired_sums(channels: Array, values: Array, reduction: Array | None = None) -> Callable[[Indices], Array]:
    """The map from permutations π to (Σᵢ channels[π(i), c] · values[i]) @ `reduction`, as [π, c, column]."""

    def reduced(sums: Array) -> Array:
        return sums if reduction is None else sums @ reduction

    (count, point_count), width = values.shape, channels.shape[1]
    if channels.shape[2] == 1:
        terms, columns = reduced(values), np.ascontiguousarray(channels[:, :, 0].T)

        def by_product(permutations: Indices) -> Array:
            sums = columns[:, permutations].reshape(-1, count) @ terms
            return sums.reshape(width, len(permutations), -1).transpose(1, 0, 2)

        def by_inverse(permutations: Indices) -> Array:
            """The same sums, moving the responses because they are the narrower."""
            inverses = np.empty_like(permutations)
            np.put_along_axis(inverses, permutations, np.arange(count), axis=1)
            moved = terms.T.take(inverses, axis=1).reshape(-1, count) @ columns.T
            return moved.reshape(-1, len(permutations), width).transpose(1, 2, 0)

        return by_product if width <= terms.shape[1] else by_inverse

    if count * channels.size <= _MOST_TABLE_ELEMENTS:
        # With every pair's product at hand, a replicate is a sum of n rows.
        table = reduced((values[:, None, None] * channels).reshape(-1, point_count)).reshape(
            count * count, -1
        )

        def from_table(permutations: Indices) -> Array:
            pairs = (permutations + count * np.arange(count)).ravel()
            starts = np.arange(0, len(pairs) + 1, count)
            picks = sparse.csr_array(
                (np.ones(len(pairs)), pairs, starts), shape=(len(permutations), len(table))
            )
            sums: Array = picks @ table
            return sums.reshape(len(permutations), width, -1)

        return from_table

    def gathered(permutations: Indices) -> Array:
        sums = np.zeros((len(permutations), width, point_count))
        for rows in blocks(count, width * point_count, elements=1 << 15):
            for total, permutation in zip(sums, permutations, strict=True):
                total += np.einsum("icp,ip->cp", channels.take(permutation[rows], axis=0), values[rows])
        return reduced(sums)

    return gathered
