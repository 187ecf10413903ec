"""Functions that are orthonormal in a sum of squares and orthogonal in a penalty (Demmler and Reinsch 1975)."""

from typing import NamedTuple

import numpy as np

from fda_engine.arrays import Array, Mask, orthonormalized, ratio
from fda_engine.basis.penalty import StandardForm


class Diagonal(NamedTuple):
    """design @ directionsᵀ = vectors, which are orthonormal; the penalty there is diag(roughness).

    Each field has a first axis for the designs. A direction that one does not reach is 0, and not `present`.
    """

    vectors: Array
    directions: Array
    roughness: Array
    present: Mask

    def only(self) -> tuple[Array, Array, Array]:
        """Those of a single design."""
        (kept,) = self.present
        return self.vectors[0][:, kept], self.directions[0, kept], self.roughness[0, kept]


def diagonalize(designs: Array, magnitudes: Array, form: StandardForm) -> Diagonal | int:
    """Or else the first of the `designs` whose rows cannot fix what the penalty leaves free."""
    free_count = form.free.shape[1]
    if designs.shape[1] < free_count:
        return 0
    vectors, triangle = orthonormalized(designs @ form.free)
    floors = 1e-11 * np.abs(designs / magnitudes).max(axis=(1, 2))
    if (weak := np.abs(np.diagonal(triangle, axis1=1, axis2=2)).min(axis=1, initial=np.inf) <= floors).any():
        return int(weak.argmax())
    inverse = np.linalg.inv(triangle)
    if (weak := np.abs(inverse).max(axis=(1, 2), initial=0) * floors >= 1).any():  # a diagonal can hide that
        return int(weak.argmax())
    directions, level = (form.free @ inverse).mT, np.zeros((len(designs), free_count))
    if not form.penalized.size:
        return Diagonal(vectors, directions, level, level == 0)
    # The decomposition is of a square root, which is far smaller than a tall design.
    outer, root = orthonormalized(designs) if designs.shape[1] > 2 * designs.shape[2] else (None, designs)
    own, penalized = vectors if outer is None else outer.mT @ vectors, root @ form.penalized
    shared = own.mT @ penalized
    left, singular, right = np.linalg.svd(penalized - own @ shared, full_matrices=False)
    present = singular > 1e-14 * np.linalg.norm(penalized, axis=(1, 2))[:, None]
    present &= np.arange(singular.shape[1]) < designs.any(axis=2).sum(axis=1)[:, None] - free_count
    left, gains = (left - own @ (own.mT @ left)) * present[:, None], ratio(1, singular * present)
    return Diagonal(
        np.concatenate([vectors, left if outer is None else outer @ left], axis=2),
        np.hstack([directions, right @ (form.penalized.T - shared.mT @ directions) * gains[:, :, None]]),
        np.hstack([level, gains**2]),
        np.hstack([level == 0, present]),
    )
