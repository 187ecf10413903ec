"""Registration by a rigid shift of each curve."""

from collections.abc import Sequence

import numpy as np

from fda_engine.arrays import Array, ratio
from fda_engine.basis import BSpline, Grid
from fda_engine.curves import Curves
from fda_engine.errors import warn
from fda_engine.minima import local_minima, refine
from fda_engine.registration.tracks import Tracks
from fda_engine.registration.warping import Warping, extended

_MOST_ROUNDS = 100
_NEIGHBORS = np.array([[-1], [0], [1]])


def shift_warping(
    dimensions: Sequence[Curves], target: Sequence[Curves] | None = None, offset: float = 0
) -> Warping:
    """Minimise Σᵢ∫(xᵢ(t + δᵢ) − μ(t))² (Ramsay and Silverman 2005, section 7.2).

    μ is `target`, or else the registered mean, with Σδᵢ = 0. Each round scores every shift of every
    curve by FFT, so no curve stops at a local minimum. `offset` is taken off the shifts to a target.
    """
    basis, track = dimensions[0].basis, Tracks(dimensions)
    if target is None:
        template, converged, steps = _align_to_mean(track)
        offset = steps.mean() * track.step
    else:
        template, converged = np.concatenate([extended(each, track.t[None])[0] for each in target]), True
        steps = _best_shifts(track, template)[0]
    if not converged:
        warn(
            f"The shifts were still moving after {_MOST_ROUNDS} rounds. Smooth the curves, or give a target."
        )

    shifts, line = steps * track.step - offset, BSpline(np.array(basis.domain), order=2)
    return Warping(
        Curves(line, shifts[:, None] + [0, basis.length]),
        converged,
        shifts=shifts,
        aligned_to=None if target else Curves(Grid(track.t), template.reshape(len(dimensions), -1)),
        offset=offset,
    )


def _align_to_mean(track: Tracks) -> tuple[Array, bool, Array]:
    """The template, whether it settled, and the shifts to it.

    Shifts and their mean alternate, from whichever of two first templates gives the sharper mean.
    The raw mean is blurred, or even flat, when phases vary widely; the curve nearest to it is sharp.
    """
    mean = track.values.mean(axis=0)
    typical = track.values[np.argmin(track.spread(track.values - mean))]
    starts = [_best_shifts(track, template)[0] for template in (mean, typical)]
    shifts, template = max(
        ((each, track.mean(each - each.mean())) for each in starts),
        key=lambda start: float(track.spread(start[1])),
    )
    for _ in range(_MOST_ROUNDS):
        previous, (shifts, error) = shifts, _best_shifts(track, template)
        if np.std(shifts - previous) < 1e-6 * len(track.t) + error / 20:
            return template, True, shifts
        template = track.mean(shifts - shifts.mean())
    return template, False, _best_shifts(track, template)[0]


def _best_shifts(track: Tracks, template: Array) -> tuple[Array, float]:
    """And a typical one's standard error, if the misfit were noise. Of about equal minima, the nearest wins."""
    misfits = track.misfits(template)
    depths = (highest := misfits.max(axis=1)) - (lowest := misfits.min(axis=1))
    # Summed over a shorter stretch, a misfit in trend falls as its cube, which must not lure a curve out of view.
    growth = (1 - track.hidden) ** -3
    distances, noise = np.abs(np.linspace(-1, 1, len(growth))), np.minimum(track.noise, lowest)
    handicapped = np.column_stack([1e-3 * depths, noise]) @ np.array([distances, 1 - growth])
    handicapped += misfits * growth
    best = np.where(local_minima(misfits), handicapped, np.inf).argmin(axis=1)
    level = np.abs(template).max()
    rounding = 1e-12 * (highest + (track.values[:, 0] - template[0]) ** 2) + (1e-13 * level) ** 2
    flat = (depths <= rounding) | (track.deviations <= 1e-13 * level)
    before, least, after = misfits[np.arange(len(best)), best.clip(1, 2 * track.reach - 1) + _NEIGHBORS]
    variances = ratio(2 * least.clip(0), len(track.t) * (before + after - 2 * least))
    return np.where(flat, 0, refine(misfits, best) - track.reach), float(np.sqrt(np.median(variances)))
