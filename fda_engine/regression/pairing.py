"""Sums over a re-pairing of covariates and responses: the inner loop of a permutation test."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fda_engine.arrays import Array, Indices, blocks

_MOST_TABLE_ELEMENTS = 1 << 22


def paired_sums(column: Array, values: Array, reduction: Array | None = None) -> Callable[[Indices], Array]:
    """The map from permutations π to (Σᵢ column[π(i)] · values[i]) @ `reduction`, a row for each."""

    def reduced(sums: Array) -> Array:
        return sums if reduction is None else sums @ reduction

    count, point_count = values.shape
    if column.shape[1] == 1:
        terms = reduced(values)
        return lambda permutations: column[:, 0][permutations] @ terms

    if count * count * point_count <= _MOST_TABLE_ELEMENTS:
        # With every pair's product at hand, a replicate is a sum of n rows.
        table = reduced((values[:, None] * column).reshape(-1, point_count))

        def from_table(permutations: Indices) -> Array:
            pairs = (permutations + count * np.arange(count)).ravel()
            starts = np.arange(0, len(pairs) + 1, count)
            picks = sparse.csr_array(
                (np.ones(len(pairs)), pairs, starts), shape=(len(permutations), len(table))
            )
            sums: Array = picks @ table
            return sums

        return from_table

    def gathered(permutations: Indices) -> Array:
        sums = np.zeros((len(permutations), point_count))
        for rows in blocks(count, point_count, elements=1 << 15):
            for total, permutation in zip(sums, permutations, strict=True):
                total += np.einsum("cp,cp->p", column.take(permutation[rows], axis=0), values[rows])
        return reduced(sums)

    return gathered
