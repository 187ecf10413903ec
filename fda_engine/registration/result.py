"""What every kind of registration returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fda_engine.approximation import Function, approximate
from fda_engine.arrays import Array, blocks, ratio
from fda_engine.basis import Grid
from fda_engine.basis.quadrature import rule_for
from fda_engine.curves import Curves


@dataclass(frozen=True)
class Decomposition:
    """Mean squared variation in amplitude and in phase. `phase` is negative if warping blurred the mean."""

    amplitude: float
    phase: float

    @property
    def r_squared(self) -> float:
        return float(ratio(self.phase, self.amplitude + self.phase))


@dataclass(frozen=True)
class Registration:
    curves: Curves
    warps: Curves
    inverse_warps: Curves
    template: Curves
    decomposition: Decomposition
    converged: bool = True
    shifts: Array | None = None
    target_landmarks: Array | None = None


def hold(registered: Function, original: Curves, corners: Sequence[float] = ()) -> Curves:
    """Registered curves in a basis. Raw samples stay samples, at their own points."""
    basis = original.basis
    if isinstance(basis, Grid):
        return Curves(basis, registered(basis.t))
    return approximate(registered, basis, corners)


def decompose(original: Curves, registered: Curves, warps: Curves) -> Decomposition:
    """Kneip and Ramsay (2008, JASA 103), with y the registered curves and means over n.

    amplitude = C·mean ∫(yᵢ − ȳ)² and phase = C∫ȳ² − ∫x̄², where C = 1 + ∫cov(Dh, y²) / mean ∫yᵢ².
    """
    rule = rule_for(original.domain, [original.basis], [registered.basis], [registered.basis, warps.basis])
    before, after = original.mean()(rule.nodes)[0], registered.mean()(rule.nodes)[0]
    slopes = warps.derivative().centered()

    spread, covariance = np.zeros((2, len(rule.nodes)))
    for block in blocks(len(registered), len(rule.nodes)):
        deviations = registered[block](rule.nodes) - after
        spread += np.einsum("cp,cp->p", deviations, deviations)
        covariance += np.einsum("cp,cp,cp->p", slopes[block](rule.nodes), deviations, deviations + 2 * after)
    amplitude, level = rule.weights @ spread / len(registered), rule.weights @ after**2
    excess = float(ratio(rule.weights @ covariance / len(registered), amplitude + level))
    phase = excess * level + rule.weights @ ((after - before) * (after + before))
    return Decomposition(float((1 + excess) * amplitude), float(phase))
