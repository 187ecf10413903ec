"""The solutions for every value of one λ, from one factorisation."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fda_engine.arrays import Array, ratio
from fda_engine.regression.design import Design
from fda_engine.regression.solver import Solver

_MOST_INFLATION = 1e12


def middle_lambda(design: Design, knob: int) -> float:
    """A λ in the middle of the knob's range."""
    roughness = design.knobs[knob].roughness
    usable = (roughness > 0) & (design.diagonal > 0) & ~design.absent
    return float(np.exp(np.log(design.diagonal[usable] / roughness[usable]).mean())) if usable.any() else 0.0


def with_value(lambdas: Array, knob: int, value: float) -> Array:
    return np.where(np.arange(len(lambdas)) == knob, value, lambdas)


def least_solvable(design: Design, lambdas: Array, knob: int) -> float:
    """The knob's λ, raised if need be. Where only the penalty holds a surface, as outside its window, it must tell.

    If this knob can, it also keeps the equations clear of where rounding decides whether they are solvable.
    """
    values, barely = lambdas[knob] * 10.0 ** np.arange(13), []
    for value in values:
        if isinstance(solver := design.try_solver(with_value(lambdas, knob, value)), Solver):
            if solver.inflation < _MOST_INFLATION:
                return float(value)
            barely.append(value)
    return float(min(barely, default=values[-1]))


@dataclass(frozen=True)
class Path:
    """With M the matrix at λ₀, D the knob's diagonal and D^½M⁻¹D^½ = V·diag(h)·Vᵀ, Woodbury's identity gives

        M(λ)⁻¹ = M⁻¹ − U·diag(g)·Uᵀ,  where U = M⁻¹D^½V and g = (λ − λ₀) / (1 + (λ − λ₀)h).

    `spectrum` is h and `responses` is U, for each of the solver's systems.
    """

    solver: Solver
    middle: float
    spectrum: Array
    responses: Array

    @classmethod
    def of(cls, design: Design, solver: Solver, knob: int, middle: float) -> Self:
        roots = np.sqrt(solver.stacked(design.knobs[knob].roughness * ~design.absent)[:, 0])
        active = roots.any(axis=0)
        scaled = solver.roots[:, active] * roots[:, active, None]
        spectrum, directions = np.linalg.eigh(scaled @ scaled.mT)
        return cls(solver, middle, spectrum.clip(0), solver.roots @ (scaled.mT @ directions))

    @classmethod
    def of_all_curves(cls, design: Design, lambdas: Array, knob: int) -> Self:
        middle = middle_lambda(design, knob)
        if not isinstance(solver := design.try_solver(with_value(lambdas, knob, middle)), Solver):
            # Far from the edge, so that the folds of a cross-validation can be solved too.
            middle = 1e3 * least_solvable(design, with_value(lambdas, knob, middle), knob)
            solver = design.solver(with_value(lambdas, knob, middle))
        return cls.of(design, solver, knob, middle)

    @property
    def roughness(self) -> Array:
        """Each direction keeps 1 / (1 + λ·roughness) of a degree of freedom. Infinite where the data do not reach."""
        slack = 1 - self.middle * self.spectrum
        return ratio(self.spectrum, np.where(slack > 1e-9, slack, 0), np.inf).ravel()

    def denominators(self, lambdas: Array) -> Array:
        """1 + (λ − λ₀)h as [system, direction, λ]."""
        slack: Array = (1 - self.middle * self.spectrum).clip(0)
        return slack[:, :, None] + self.spectrum[:, :, None] * lambdas

    def gains(self, lambdas: Array) -> Array:
        return ratio(lambdas - self.middle, self.denominators(lambdas))
