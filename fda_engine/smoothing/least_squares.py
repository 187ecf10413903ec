"""Penalised least-squares smoothing."""

import numpy as np

from fda_engine.basis import Basis, Wavelet
from fda_engine.basis.band import is_local
from fda_engine.basis.base import check_inside
from fda_engine.basis.penalty import NO_PENALTY, Penalty
from fda_engine.errors import muted
from fda_engine.samples import Samples
from fda_engine.smoothing.banded import BandedSystem
from fda_engine.smoothing.diagonal import smooth_diagonally
from fda_engine.smoothing.result import Smooth
from fda_engine.smoothing.wavelets import smooth_in_wavelets

_DIGITS = 1e-12


def smooth(samples: Samples, basis: Basis, penalty: Penalty = NO_PENALTY) -> Smooth:
    """Minimise Σ wⱼ(yⱼ − x(tⱼ))² + λ∫(Lx)² for each curve (Ramsay and Silverman 2005, chapter 5)."""
    check_inside(basis.domain, samples.points, "basis", "domain")
    penalty.check(basis)
    if isinstance(basis, Wavelet) and not penalty.active:
        return smooth_in_wavelets(samples, basis)
    if is_local(basis, penalty.order) and (
        is_quicker_banded(samples, basis.size, penalty) or _outruns_spectrum(samples, basis, penalty)
    ):
        return BandedSystem(samples.runs, basis, penalty).smooth()
    return smooth_diagonally(samples, basis, penalty)


def _outruns_spectrum(samples: Samples, basis: Basis, penalty: Penalty) -> bool:
    """Whether the fit follows detail so much finer than the domain that a diagonalisation has no digits for it.

    Only breaks over many decades allow that. Bands keep such detail; it is at large λ that they lose digits.
    """
    if penalty.local or not (penalty.active and penalty.order):
        return False
    finest = basis.length * _DIGITS ** (1 / penalty.order)
    if np.diff(basis.breaks).min() > finest:
        return False
    with muted():
        lambdas = smooth_diagonally(samples, basis, penalty).lambdas
    spacing = basis.length / samples.runs.sums(samples.runs.weights)
    return bool(np.min(lambdas * spacing) ** (0.5 / penalty.order) < finest)


def is_quicker_banded(samples: Samples, size: int, penalty: Penalty) -> bool:
    """One diagonalisation serves all curves on the same points, but costs the cube of the size."""
    return diagonal_seconds(samples, size, penalty) > max(0.02, banded_seconds(samples, size, penalty))


def banded_seconds(samples: Samples, size: int, penalty: Penalty) -> float:
    trials = 1 if isinstance(penalty.lambda_, float | int) else 60
    rows = len(samples) * size + (samples.value_count / 3 if penalty.lambda_ == "cv" else 0)
    return 1e-3 + 2e-7 * samples.value_count + 5e-7 * size + rows * (3e-7 + 5e-8 * trials)


def diagonal_seconds(samples: Samples, size: int, penalty: Penalty) -> float:
    points = np.array([len(panel.t) for panel in samples.panels], dtype=float)
    flops = (
        np.sum((10 * points + 20 * size) * size * np.minimum(points, size)) + 4 * samples.value_count * size
    )
    flops += 60 * float(size) ** 3 * penalty.active
    if penalty.lambda_ == "cv":
        rows = len(samples) if penalty.per_curve else min(len(samples), np.sum(points + size))
        flops += 150 * rows * points.mean() * (2 * size + 100)
    return float(4e-4 + 1e-4 * len(points) + flops / 3e10)
