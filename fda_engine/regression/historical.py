"""A covariate whose recent past matters (Malfait and Ramsay 2003, Canadian Journal of Statistics 31)."""

from dataclasses import dataclass

import numpy as np

from fda_engine.arrays import Array, Interval, Mask
from fda_engine.basis import Basis, Grid
from fda_engine.basis.penalty import NO_PENALTY, Penalty
from fda_engine.basis.quadrature import Outline, rule_for
from fda_engine.curves import Curves
from fda_engine.regression.covariates import Channels, Covariate, Filtered

_MOST_HELD = 1 << 23


@dataclass(frozen=True)
class Window:
    """t − `lag` ≤ s ≤ t: cut at `start`, or wrapped if there is a `period`."""

    start: float
    lag: float | None = None
    period: float | None = None

    def stretches(self, t: float) -> list[tuple[Interval, float]]:
        """The intervals of s for this t, each with what must be added to s to unwrap it."""
        low = self.start if self.lag is None else t - self.lag
        found = [((max(low, self.start), t), 0.0)]
        if self.period is not None and low < self.start:
            found.append(((low + self.period, self.start + self.period), -self.period))
        return [(interval, offset) for interval, offset in found if interval[0] < interval[1]]

    def holds(self, s: Array, t: Array) -> Mask:
        """As [s, t], forgiving rounding at the edges."""
        slack = 1e-10 * max(np.ptp(s), np.ptp(t), self.lag or 0)
        ages = t - s[:, None] + slack
        ages = ages if self.period is None else ages % self.period
        return (ages >= 0) & (ages <= (np.inf if self.lag is None else self.lag + 2 * slack))


@dataclass(frozen=True)
class Historical(Covariate):
    """∫ψ_c(s)x(s)ds over the window at t; if `stationary`, with ψ_c(t − s)."""

    curves: Curves
    window: Window
    basis: Basis
    penalty: Penalty = NO_PENALTY
    stationary: bool = False
    varies = True

    def channels(self, t: Array, transform: Array | None = None) -> Channels:
        kernel = np.stack([self._kernel(float(point)) for point in t], axis=2)
        if transform is not None:
            kernel = transform.T @ kernel
        filtered = Filtered(self.curves.coefficients, kernel)
        return filtered[:] if np.prod(filtered.shape) <= _MOST_HELD else filtered

    def _kernel(self, t: float) -> Array:
        """The map from a curve's coefficients to its channels at `t`."""
        own, kernel = self.curves.basis, np.zeros((self.curves.basis.size, self.basis.size))
        for interval, offset in self.window.stretches(t):
            mirror = t - offset
            effect = Outline(interval, mirror - self.basis.breaks, self.basis.degree, self.basis.rate)
            rule = rule_for(interval, [own], [effect if self.stationary else self.basis])
            weighted = rule.weights[:, None] * self.basis.design(
                mirror - rule.nodes if self.stationary else rule.nodes
            )
            kernel += own.design(rule.nodes).T @ weighted
        return kernel

    def factors(self, domain: Interval) -> list[Basis]:
        return [history_outline(self.curves.basis, self.basis, self.window, self.stationary, domain)]


def history_outline(
    covariate: Basis, effect: Basis, window: Window, stationary: bool, domain: Interval
) -> Basis:
    """The channels bend where either end of the window passes a break, and are smoother than either factor."""
    own = np.linspace(*covariate.domain, 33) if isinstance(covariate, Grid) else covariate.breaks
    breaks = np.concatenate([own, window.start + effect.breaks if stationary else effect.breaks])
    shifted = breaks + (window.lag or 0)
    if window.period is not None:
        shifted = window.start + (shifted - window.start) % window.period
    degree = covariate.degree + effect.degree + 1
    return Outline(
        domain, np.union1d(breaks, shifted), degree if len(breaks) < 20 else 2, covariate.rate + effect.rate
    )
