"""Roughness penalties λ∫(Lx)², and the coordinates in which they are a plain sum of squares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fda_engine.arrays import Array, triangular_root
from fda_engine.basis.base import Basis, remembered
from fda_engine.basis.grid import Grid
from fda_engine.basis.quadrature import Rule, rule_for
from fda_engine.basis.spline import BSpline

Criterion = Literal["gcv", "cv", "reml"]
Operator = int | Literal["harmonic"] | tuple[float, ...]
Emphasis = Callable[[Array], Array]
"""A weight on (Lx)² at each t."""


@dataclass(frozen=True)
class TargetDf:
    """Choose λ to give these degrees of freedom."""

    df: float


@dataclass(frozen=True)
class Penalty:
    """`operator` is k for Dᵏ, "harmonic" for D³ + ω²D, or (w₀, …, wₖ₋₁) for Dᵏ + ΣwⱼDʲ."""

    operator: Operator = 2
    lambda_: float | Criterion | TargetDf = "gcv"
    per_curve: bool = False
    caution: float = 1.0
    """Above 1, a regression's cross-validation charges that much more for each degree of freedom."""
    local: bool = False
    """Whether roughness is measured in units of the breaks' spacing about each t."""

    @property
    def order(self) -> int:
        if self.operator == "harmonic":
            return 3
        return self.operator if isinstance(self.operator, int) else len(self.operator)

    @property
    def active(self) -> bool:
        return self.lambda_ != 0

    def emphasis(self, basis: Basis) -> Emphasis | None:
        """If `local`, the spacing over its least, to the power 2k − 1: a wiggle then costs the same at every scale."""
        if not self.local or len(basis.breaks) < 3:
            return None
        middles, logs = (basis.breaks[:-1] + basis.breaks[1:]) / 2, log_spacing(basis)
        return lambda t: np.exp(np.minimum(np.interp(t, middles, logs) * (2 * self.order - 1), 200))

    def check(self, basis: Basis, field: str = "penalty") -> None:
        if self.active:
            basis.check_derivative(self.order, field, "operator")


NO_PENALTY = Penalty(lambda_=0.0)


def log_spacing(basis: Basis) -> Array:
    """The log widths of the intervals, above the least. A cubic in their rank smooths out chance gaps."""
    logs = np.log(np.diff(basis.breaks))
    powers = np.vander(np.linspace(-1, 1, len(logs)), 4)
    trend: Array = powers @ np.linalg.lstsq(powers, logs)[0]
    return trend - trend.min()


@dataclass(frozen=True)
class StandardForm:
    """Coordinates (a, b) in which coefficients are `free` a + `penalized` b, and ∫(Lx)² = |b|².

    Keeping the null space apart is what lets λ be any size (Eldén 1982, BIT 22).
    """

    free: Array
    penalized: Array


def standard_form(basis: Basis, penalty: Penalty, emphasis: Emphasis | None = None) -> StandardForm:
    penalty.check(basis)
    if not penalty.active:
        return StandardForm(np.diag(1 / basis.magnitudes), np.empty((basis.size, 0)))
    return _standard_form(basis, penalty.operator, emphasis or penalty.emphasis(basis))


@remembered
def _standard_form(basis: Basis, operator: Operator, emphasis: Emphasis | None) -> StandardForm:
    if isinstance(basis, BSpline | Grid) and isinstance(operator, int) and not emphasis:
        return _by_integration(basis, operator)
    magnitudes = basis.magnitudes[:, None]
    root = penalty_root(basis, operator, emphasis) / magnitudes.T
    # Equal columns keep one very narrow function from hiding the roughness of the rest.
    norms = np.linalg.norm(root, axis=0)[:, None]
    norms[norms == 0] = 1
    _, singular, directions = np.linalg.svd(triangular_root(root / norms.T))
    rank = int((singular > 1e-14 * singular[0]).sum())
    free = np.linalg.qr(directions[rank:].T / norms).Q
    penalized = directions[:rank].T / norms / singular[:rank]
    penalized -= free @ (free.T @ penalized)
    return StandardForm(free / magnitudes, penalized / magnitudes)


def _by_integration(basis: BSpline | Grid, order: int) -> StandardForm:
    """Orthonormal functions for Dᵏx, integrated k times. Inverting differences would lose the smooth ones.

    An emphasis evens out the scales, and then it is integrating that loses digits.
    """
    rule = penalty_rule(basis, order)
    roots = np.sqrt(rule.weights)
    if isinstance(basis, Grid):
        rows = np.diag(1 / roots)
    else:
        design = roots[:, None] * BSpline(basis.listed_breaks, basis.order - order).design(rule.nodes)
        norms = np.linalg.norm(design, axis=0)
        rows = np.linalg.inv(triangular_root(design / norms)).T / norms
    for derivative in range(order, 0, -1):
        rows = np.cumulative_sum(rows * basis.steps(derivative), axis=1, include_initial=True)
        rows = np.vstack([np.ones(rows.shape[1]), rows - rows.mean(axis=1, keepdims=True)])
    free, penalized = np.linalg.qr(rows[:order].T).Q, rows[order:].T
    return StandardForm(free, penalized - free @ (free.T @ penalized))


def penalty_root(basis: Basis, operator: Operator, emphasis: Emphasis | None = None) -> Array:
    """A matrix E with ∫(Lx)² = |Ec|² for the function x with coefficients c."""
    weights = operator_weights(basis, operator)
    rule = penalty_rule(basis, len(weights) - 1)
    parts = [weight * basis.design(rule.nodes, j) for j, weight in enumerate(weights) if weight]
    root: Array = np.sum(parts, axis=0)
    # Where L annihilates a function, what is left of it is rounding.
    root[:, np.abs(root).max(axis=0) <= 1e-12 * np.abs(parts[-1]).max(axis=0)] = 0
    return np.sqrt(rule.weights * emphasis(rule.nodes) if emphasis else rule.weights)[:, None] * root


def penalty_rule(basis: Basis, order: int) -> Rule:
    return _cells(basis, order) if isinstance(basis, Grid) and order else rule_for(basis.domain, [basis])


def operator_weights(basis: Basis, operator: Operator) -> tuple[float, ...]:
    if operator == "harmonic":
        return (0, (2 * np.pi / (basis.period or basis.length)) ** 2, 0, 1)
    return (*([0] * operator if isinstance(operator, int) else operator), 1)


def _cells(grid: Grid, order: int) -> Rule:
    """Each divided difference counts for the stretch between those of the order below."""
    edges = grid.centers(order - 1)
    edges[[0, -1]] = grid.domain
    return Rule(grid.centers(order), np.diff(edges))
