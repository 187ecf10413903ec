"""Coordinates of a function in which its penalty is diagonal."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fda_engine.arrays import Array
from fda_engine.basis import Basis, Fourier, Grid
from fda_engine.basis.base import remembered
from fda_engine.basis.penalty import NO_PENALTY, Emphasis, Operator, Penalty, penalty_root, standard_form
from fda_engine.basis.quadrature import Rule, gauss_rule, rule_for
from fda_engine.curves import Curves
from fda_engine.errors import InputError
from fda_engine.links import NODES, first_cells
from fda_engine.smoothing.demmler_reinsch import diagonalize


@dataclass(frozen=True)
class Axis:
    """Coefficients are `transform` @ b, the functions are orthonormal, and ∫(Lβ)² = Σ roughness·b².

    With both arguments of a surface in this form, its penalty is diagonal too.
    """

    transform: Array
    roughness: Array

    @classmethod
    def unpenalized(cls, transform: Array) -> Self:
        return cls(transform, np.zeros(transform.shape[1]))

    @classmethod
    def of(cls, basis: Basis, penalty: Penalty, rule: Rule | None = None) -> Axis:
        """Orthonormal under `rule`, or else over the basis's own domain."""
        penalty.check(basis)
        operator = penalty.operator if penalty.active else None
        return _own_axis(basis, operator) if rule is None else _axis(basis, operator, rule)

    @classmethod
    def emphasized(cls, basis: Basis, operator: Operator, emphasis: Emphasis) -> Axis:
        return _axis(basis, operator, rule_for(basis.domain, [basis]), emphasis)

    @classmethod
    def of_exponent(cls, basis: Basis, penalty: Penalty, emphasis: Emphasis | None = None) -> Axis:
        """For the W of a link: a unit step changes it by about 1, in a narrow cell as in a wide one."""
        penalty.check(basis)
        return _exponent_axis(
            basis, penalty.operator if penalty.active else None, emphasis or penalty.emphasis(basis)
        )

    def design(self, basis: Basis, t: Array) -> Array:
        """These functions at points of any shape, along one more axis."""
        return np.ascontiguousarray(basis.expand(self.transform.T, t.ravel()).T).reshape(*t.shape, -1)

    def curves(self, basis: Basis, coordinates: Array) -> Curves:
        return Curves(basis, coordinates @ self.transform.T)


@remembered
def _own_axis(basis: Basis, operator: Operator | None) -> Axis:
    if not is_harmonic(basis):
        return _axis(basis, operator, rule_for(basis.domain, [basis]))
    roughness = np.zeros(basis.size) if operator is None else (penalty_root(basis, operator) ** 2).sum(axis=0)
    return Axis(np.eye(basis.size), roughness)


@remembered
def _exponent_axis(basis: Basis, operator: Operator | None, emphasis: Emphasis | None) -> Axis:
    cells = first_cells(basis)
    rule = gauss_rule(cells, count := max(NODES, basis.degree + 1) if len(basis.breaks) > 2 else 2 * NODES)
    even = Rule(rule.nodes, rule.weights / np.repeat(np.diff(cells), count) / len(cells))
    return _axis(basis, operator, even, emphasis)


def _axis(basis: Basis, operator: Operator | None, rule: Rule, emphasis: Emphasis | None = None) -> Axis:
    if operator is None and isinstance(basis, Grid) and np.array_equal(basis.t, rule.nodes):
        return Axis.unpenalized(np.diag(rule.weights**-0.5))
    design = np.sqrt(rule.weights)[:, None] * basis.design(rule.nodes)
    form = standard_form(basis, NO_PENALTY if operator is None else Penalty(operator), emphasis)
    if isinstance(found := diagonalize(design[None], basis.magnitudes, form), int):
        raise InputError(
            "The functions of this basis are all but dependent. Use fewer, or add a penalty.", "basis"
        )
    _, directions, roughness = found.only()
    return Axis(directions.T, roughness)


def is_harmonic(basis: Basis) -> bool:
    """A Fourier basis over one period is orthonormal already, and every operator is diagonal in it."""
    return isinstance(basis, Fourier) and basis.period == basis.length
