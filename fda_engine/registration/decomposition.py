"""How much of the variation lay in timing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fda_engine.arrays import blocks, ratio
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


def decompose(originals: Sequence[Curves], registered: Sequence[Curves], warps: Curves) -> Decomposition:
    """Kneip and Ramsay (2008, JASA 103), with y the registered curves and means over n.

    amplitude = C·mean ∫(yᵢ − ȳ)² and phase = C∫ȳ² − ∫x̄², where C = 1 + ∫cov(Dh, y²) / mean ∫yᵢ².
    Dimensions add up.
    """
    parts = [_parts(*pair, warps) for pair in zip(originals, registered, strict=True)]
    return Decomposition(*map(sum, zip(*parts, strict=True)))


def _parts(original: Curves, registered: Curves, warps: Curves) -> tuple[float, float]:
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
    return float((1 + excess) * amplitude), float(phase)
