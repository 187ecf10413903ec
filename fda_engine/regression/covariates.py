"""What multiplies an effect, as channels z[curve, channel, point]."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import linalg

from fda_engine.arrays import Array, Indices, Interval
from fda_engine.basis import Basis, Grid
from fda_engine.basis.penalty import NO_PENALTY, Penalty
from fda_engine.basis.quadrature import rule_for
from fda_engine.curves import Curves
from fda_engine.smoothing.axis import Axis

Rows = Indices | slice


@dataclass(frozen=True)
class Filtered:
    """Channels too large to hold for all curves at once: `coefficients` times `kernel[function, channel, point]`."""

    coefficients: Array
    kernel: Array

    def __getitem__(self, rows: Rows) -> Array:
        return np.tensordot(self.coefficients[rows], self.kernel, axes=1)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.coefficients), *self.kernel.shape[1:]


Channels = Array | Filtered
"""The last axis has length 1 if they do not vary with t."""


class Covariate(ABC):
    """If the effect is a function of s too, the channels follow the functions of `basis`, which `penalty` smooths."""

    basis: Basis | None = None
    penalty: Penalty = NO_PENALTY
    varies = False

    @abstractmethod
    def channels(self, t: Array, transform: Array | None = None) -> Channels:
        """At the points `t`; combined by `transform[channel, new channel]` if it is given."""

    def axis(self) -> Axis:
        return Axis.unpenalized(np.eye(1)) if self.basis is None else Axis.of(self.basis, self.penalty)

    def factors(self, domain: Interval) -> list[Basis]:
        """How the channels vary with t, for quadrature."""
        return []


def _fixed(values: Array, transform: Array | None) -> Array:
    return (values if transform is None else values @ transform)[:, :, None]


@dataclass(frozen=True)
class Numbers(Covariate):
    values: Array

    def channels(self, t: Array, transform: Array | None = None) -> Channels:
        return _fixed(self.values[:, None], transform)


@dataclass(frozen=True)
class Factor(Covariate):
    """Each curve's level, from 0. Orthonormal contrasts make the effects sum to 0 and penalise each alike."""

    levels: Indices
    level_count: int

    def channels(self, t: Array, transform: Array | None = None) -> Channels:
        return (np.eye(self.level_count) if transform is None else transform)[self.levels][:, :, None]

    def axis(self) -> Axis:
        return Axis.unpenalized(np.asarray(linalg.helmert(self.level_count), dtype=float).T)


@dataclass(frozen=True)
class Concurrent(Covariate):
    curves: Curves
    varies = True

    def channels(self, t: Array, transform: Array | None = None) -> Channels:
        return self.curves(t)[:, None]

    def factors(self, domain: Interval) -> list[Basis]:
        return [self.curves.basis]


@dataclass(frozen=True)
class Reduction:
    """Confine an effect to the leading principal or partial least squares components of its covariate."""

    estimator: Literal["fpca", "fpls"]
    components: int | Literal["cv"]


@dataclass(frozen=True)
class Integral(Covariate):
    """∫ψ_c(s)x(s)ds over `domain`. With a `reduction`, `basis` is the curves' own and `directions` lie in it."""

    curves: Curves
    domain: Interval
    basis: Basis
    penalty: Penalty = NO_PENALTY
    reduction: Reduction | None = None
    directions: Array | None = None

    def channels(self, t: Array, transform: Array | None = None) -> Channels:
        rule = rule_for(self.domain, [self.curves.basis], [self.basis])
        if transform is None and isinstance(self.basis, Grid) and np.array_equal(self.basis.t, rule.nodes):
            return (self.curves(rule.nodes) * rule.weights)[:, :, None]
        functions = (
            self.basis.design(rule.nodes)
            if transform is None
            else self.basis.expand(transform.T, rule.nodes).T
        )
        return self.curves.sums(rule.nodes, rule.weights[:, None] * functions)[:, :, None]

    def axis(self) -> Axis:
        return super().axis() if self.directions is None else Axis.unpenalized(self.directions.T)

    def varying(self, axis: Axis) -> Axis:
        """Without any unpenalised function on which all curves score alike, as densities do on the constant."""
        scores = self.channels(np.empty(0), axis.transform)[:][:, :, 0]
        free, centered = axis.roughness == 0, scores - scores.mean(axis=0)
        squares, turns = np.linalg.eigh(centered[:, free].T @ centered[:, free])
        if (kept := squares >= 1e-6 * np.sum(centered**2)).all() or len(scores) <= free.sum():
            return axis
        transform = np.hstack([axis.transform[:, free] @ turns[:, kept], axis.transform[:, ~free]])
        return Axis(transform, np.append(np.zeros(kept.sum()), axis.roughness[~free]))
