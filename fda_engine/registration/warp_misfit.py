"""How far warped curves lie from a template, with its derivatives in the coordinates of W."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fda_engine.arrays import Array, Indices, Mask, ratio
from fda_engine.cubics import Cubics
from fda_engine.newton import Expansion

WarpCriterion = Literal["least_squares", "min_eigenvalue", "centered_min_eigenvalue"]


def is_pinched(rises: Array, most_ratio: float = 1e4) -> Mask:
    """Whether a warp is so much steeper in one place than another that it is all but a jump."""
    pinched: Mask = rises.max(axis=1) > most_ratio * rises.min(axis=1)
    return pinched


@dataclass(frozen=True)
class WarpMisfit:
    """On [0, 1] in equal cells. `design` is W's at their middles, `template` [dimension, edge]."""

    tables: list[Cubics]
    template: Array
    design: Array
    criterion: WarpCriterion

    def warps(self, coordinates: Array) -> tuple[Array, Array]:
        """h at the cells' edges, and its rise over each."""
        exponent = coordinates @ self.design.T
        rises = np.exp(exponent - exponent.max(axis=1, keepdims=True))
        rises /= rises.sum(axis=1, keepdims=True)
        warps = np.zeros((len(rises), rises.shape[1] + 1))
        np.cumsum(rises, axis=1, out=warps[:, 1:])
        return warps, rises

    def __call__(self, coordinates: Array, rows: Indices) -> Expansion:
        from fda_engine.loops.sums import running_sums

        warps, rises = self.warps(coordinates)
        weights = np.full(warps.shape[1], 1 / rises.shape[1])
        weights[[0, -1]] /= 2
        means = rises @ self.design
        moves = self.design - means[:, None]
        moves = running_sums(np.multiply(moves, rises[:, :, None], out=moves))  # ∂h at the edges

        value, (pulls, firm, bent) = np.zeros(len(rows)), np.zeros((3, *warps.shape))
        correction = np.zeros((len(rows), means.shape[1], means.shape[1]))
        centered = self.criterion == "centered_min_eigenvalue"
        templates = self.template - centered * (self.template @ weights)[:, None]
        for table, template in zip(self.tables, templates, strict=True):
            values, slopes, bends = table.at(warps, rows)
            values -= centered * (values @ weights)[:, None]
            own, its = self._mixture(values, template, weights)
            residuals = own * values + its * template
            value += residuals**2 @ weights
            pulls += own * residuals * slopes
            firm += (own * slopes) ** 2
            bent += own * residuals * bends
            if centered:  # the level moves with the warp
                drift = (weights * own * slopes)[:, None] @ moves
                correction -= drift.mT * drift
            if self.criterion != "least_squares":  # the eigenvector turns as the warp moves
                other = own * template - its * values
                turn = (weights * (own * other - its * residuals) * slopes)[:, None] @ moves
                correction -= turn.mT * turn * ratio(1, (other**2 - residuals**2) @ weights)[:, None, None]

        pulls *= weights
        gradient = pulls[:, None] @ moves
        later = np.cumsum(pulls[:, :0:-1], axis=1)[:, ::-1] - np.vecdot(pulls, warps)[:, None]
        correction += (self.design.T * (rises * later)[:, None]) @ self.design
        correction -= (crossed := means[:, :, None] * gradient) + crossed.mT
        correction += (moves.mT * (weights * bent)[:, None]) @ moves
        value[is_pinched(rises)] = np.inf
        return Expansion(value, gradient[:, 0], (moves.mT * (weights * firm)[:, None]) @ moves, correction)

    def _mixture(self, values: Array, template: Array, weights: Array) -> tuple[Array | float, Array | float]:
        """The residual is a·x + b·template: for the least eigenvalue, (a, b) is its eigenvector."""
        if self.criterion == "least_squares":
            return 1.0, -1.0
        angles = (
            np.arctan2(2 * values @ (weights * template), (values**2 - template**2) @ weights)[:, None] / 2
        )
        return -np.sin(angles), np.cos(angles)
