"""Penalised Newton iteration on many small problems at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from fda_engine.arrays import Array, Indices, Mask, ratio, row_squares


class Expansion(NamedTuple):
    """f(b + s) ≈ value + 2·gradient·s + sᵀ(curvature + correction)s, for each problem.

    `curvature` is never indefinite. It serves alone wherever the `correction` would make it so.
    """

    value: Array
    gradient: Array
    curvature: Array
    correction: Array | None = None


Misfit = Callable[[Array, Indices], Expansion]
"""Of the coefficients of some problems, and of which ones those are."""


@dataclass(frozen=True)
class Minimum:
    coefficients: Array
    objective: Array
    misfit: Array
    curvature: Array
    converged: Mask

    def improved(self, rows: Indices, other: Minimum) -> Minimum:
        """With `other`, a second try at `rows`, wherever it is clearly better."""
        better = other.objective < self.objective[rows] - 1e-8 * np.abs(self.objective[rows])
        fields = {name: value.copy() for name, value in vars(self).items()}
        for name, value in fields.items():
            value[rows[better]] = getattr(other, name)[better]
        return Minimum(**fields)


def minimize(
    misfit: Misfit,
    start: Array,
    stiffness: Array,
    negligible: Array | float,
    tolerance: float = 1e-11,
    most_steps: int = 500,
) -> Minimum:
    """Minimise f(b) + Σ stiffness·b² for each row, by Newton's method with Marquardt's damping (1963, SIAM J. 11).

    A problem has converged when a step promises less than `tolerance` of the objective, or than `negligible`.
    That also ends a search whose minimum lies at infinity, as on a plateau of a monotone curve.
    The coordinates should be orthonormal, since damping treats them alike.
    """
    coefficients, active = start.copy(), np.arange(len(start))
    stiffness, negligible = np.broadcast_to(stiffness, start.shape), np.broadcast_to(negligible, len(start))
    here = misfit(coefficients, active)
    objective = here.value + np.vecdot(stiffness, coefficients**2)
    damping = np.zeros(len(start))
    for taken_so_far in range(most_steps + 1):
        gradient = here.gradient[active] + stiffness[active] * coefficients[active]
        steps = _steps(here, active, gradient, stiffness[active] + damping[active, None])
        promised = -np.vecdot(gradient, steps)
        going = promised > tolerance * np.abs(objective[active]) + negligible[active]
        active, steps, promised = active[going], steps[going], promised[going]
        if not len(active) or taken_so_far == most_steps:
            break
        moved = coefficients[active] + steps
        with np.errstate(all="ignore"):  # a step that overflows is just a bad step
            there = misfit(moved, active)
            reached = there.value + np.vecdot(stiffness[active], moved**2)
            gained = (objective[active] - reached) / promised
            better = (gained > 1e-4) & np.isfinite(there.curvature.sum(axis=(1, 2)))
        taken = active[better]
        coefficients[taken], objective[taken] = moved[better], reached[better]
        for kept, new in zip(here, there, strict=True):
            if kept is not None and new is not None:
                kept[taken] = new[better]
        # Damping by the step's own curvature halves it.
        halving = np.maximum(3 * damping[active], ratio(promised, row_squares(steps.clip(-1e100, 1e100))))
        damping[active] = np.where(better, damping[active] * np.where(gained > 0.5, 0.1, 1), halving)
    converged = np.ones(len(start), dtype=bool)
    converged[active] = False
    return Minimum(coefficients, objective, here.value, here.curvature, converged)


def penalized(curvature: Array, stiffness: Array) -> Array:
    """With a ridge at the level of rounding, for directions that nothing determines."""
    total, places = curvature.copy(), np.arange(curvature.shape[1])
    ridge = 1e-15 * np.einsum("nkk->n", curvature)[:, None] + 1e-200
    total[:, places, places] += stiffness + ridge
    return total


def _steps(here: Expansion, rows: Indices, gradient: Array, added: Array) -> Array:
    safe = penalized(here.curvature[rows], added)
    exact = safe if here.correction is None else safe + here.correction[rows]
    steps = np.zeros(gradient.shape)
    for row, right in enumerate(-gradient):  # NumPy's stacked Cholesky fails for all if it does for one
        _, steps[row], failed = dposv(exact[row].T, right)
        if failed:
            _, steps[row], failed = dposv(safe[row].T, right)
        if failed:  # singular but for rounding
            steps[row] = np.linalg.lstsq(safe[row], right, rcond=1e-13)[0]
    return steps
