"""A term of a model, and reading its effect from coefficients[channel, function]."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fda_engine.arrays import Array, Interval, blocks
from fda_engine.basis import Basis
from fda_engine.basis.penalty import NO_PENALTY, Penalty
from fda_engine.curves import Curves, Surface
from fda_engine.errors import Field
from fda_engine.regression.covariates import Channels, Covariate
from fda_engine.regression.historical import Historical, Window

INTERCEPT = "intercept"


def term_field(name: str) -> Field:
    return (INTERCEPT,) if name == INTERCEPT else ("terms", name)


@dataclass(frozen=True)
class Term:
    """`basis` and `penalty` are those of the effect over t. With no basis, it does not vary with t."""

    name: str
    covariate: Covariate
    basis: Basis | None = None
    penalty: Penalty = NO_PENALTY

    @property
    def window(self) -> Window | None:
        """Where a historical surface counts."""
        return self.covariate.window if isinstance(self.covariate, Historical) and self.basis else None

    def factors(self, domain: Interval) -> list[Basis]:
        return [*self.covariate.factors(domain), *([self.basis] if self.basis else [])]

    def functions(self, t: Array, transform: Array | None = None) -> Array:
        """As [point, function]; combined by `transform` if it is given."""
        if self.basis is None:
            return np.ones((len(t), 1))
        return self.basis.design(t) if transform is None else self.basis.expand(transform.T, t).T

    def effect(self, coefficients: Array) -> Array | Curves | Surface:
        """Numbers, functions of t, a function of s, or a surface."""
        over_s = self.covariate.basis
        if self.basis is None:
            return coefficients[:, 0] if over_s is None else Curves(over_s, coefficients.T)
        return (
            Curves(self.basis, coefficients) if over_s is None else Surface(over_s, self.basis, coefficients)
        )


def contribution(channels: Array, effects: Array) -> Array:
    """Σ_c z[curve, c, point]·β[draw, c, point], as [draw, curve, point]."""
    if channels.shape[1] == 1:
        return channels[:, 0] * effects
    return (effects.transpose(2, 0, 1) @ channels.transpose(2, 1, 0)).transpose(1, 2, 0)


def evaluate(
    channels: Sequence[Channels], functions: Sequence[Array], coefficients: Sequence[Array]
) -> Array:
    """ŷ as [draw, curve, point], for each term's coefficients as [draw, channel, function]."""
    pairs = zip(functions, coefficients, strict=True)
    return summed(
        channels,
        [(each.reshape(-1, each.shape[2]) @ own.T).reshape(*each.shape[:2], -1) for own, each in pairs],
    )


def summed(channels: Sequence[Channels], values: Sequence[Array]) -> Array:
    """The same from the `values` of the effects, as [draw, channel, point]."""
    parts, total = (
        list(zip(channels, values, strict=True)),
        np.zeros((len(values[0]), channels[0].shape[0], values[0].shape[2])),
    )
    # All the channels that do not vary with t make one matrix product.
    if fixed := [(own[:][:, :, 0], effects) for own, effects in parts if own.shape[2] == 1]:
        np.matmul(
            np.hstack([own for own, _ in fixed]), np.hstack([effects for _, effects in fixed]), out=total
        )
    for own, effects in (part for part in parts if part[0].shape[2] > 1):
        for rows in blocks(own.shape[0], own.shape[1] * own.shape[2] + total[:, 0].size):
            total[:, rows] += contribution(own[rows], effects)
    return total
