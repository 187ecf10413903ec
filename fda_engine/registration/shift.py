"""Registration by a rigid shift of each curve."""

from collections.abc import Sequence
from functools import reduce
from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from fda_engine.arrays import Array, ratio, row_squares
from fda_engine.basis import BSpline, Fourier, Grid
from fda_engine.curves import Curves
from fda_engine.errors import warn
from fda_engine.minima import local_minima, refine
from fda_engine.registration.warping import Warping, extended

_MOST_ROUNDS = 100


def shift_warping(
    dimensions: Sequence[Curves], target: Sequence[Curves] | None = None, offset: float = 0
) -> Warping:
    """Minimise Σᵢ∫(xᵢ(t + δᵢ) − μ(t))² (Ramsay and Silverman 2005, section 7.2).

    μ is `target`, or else the registered mean, with Σδᵢ = 0. Each round scores every shift of every
    curve by FFT, so no curve stops at a local minimum. `offset` is taken off the shifts to a target.
    """
    basis, finest = dimensions[0].basis, max(each.basis.resolution for each in dimensions)
    count = int(fft.next_fast_len(int(np.clip(finest, 128, 8192)), real=True) or 0)
    nearly_closed = basis.period is not None and basis.period <= 1.25 * basis.length
    kind = (
        _Circle if nearly_closed and all(each.basis.period == basis.period for each in dimensions) else _Line
    )
    track = _Tracks([kind(each, count) for each in dimensions])
    if target is None:
        steps, converged = _align_to_mean(track)
        mean = Curves(Grid(track.t), track.mean(steps).reshape(len(dimensions), -1))
        offset = _best_shifts(track, mean.coefficients.ravel())[0].mean() * track.step
    else:
        template = np.concatenate([extended(each, track.t[None])[0] for each in target])
        steps, converged = _best_shifts(track, template)[0] - offset / track.step, True
    if not converged:
        warn(
            f"The shifts were still moving after {_MOST_ROUNDS} rounds. Smooth the curves, or give a target."
        )

    shifts, line = steps * track.step, BSpline(np.array(basis.domain), order=2)
    return Warping(
        Curves(line, shifts[:, None] + [0, basis.length]),
        converged,
        shifts=shifts,
        aligned_to=None if target else mean,
        offset=offset,
    )


class _Track(Protocol):
    """Curves sampled at equal `step`s. Shifts are counted in steps, up to `reach` either way."""

    t: Array
    step: float
    reach: int
    values: Array

    def misfits(self, template: Array) -> Array:
        """The mean squared distance to `template`, as [curve, shift from −reach to reach]."""

    def mean(self, shifts: Array) -> Array:
        """The mean of the shifted curves."""


class _Tracks:
    """The dimensions of curves as one track, with their values side by side."""

    def __init__(self, parts: Sequence[_Track]) -> None:
        self._parts, self.t, self.step, self.reach = parts, parts[0].t, parts[0].step, parts[0].reach
        self.values = np.hstack([part.values for part in parts]) if len(parts) > 1 else parts[0].values
        self.ranges = np.max([np.ptp(part.values, axis=1) for part in parts], axis=0)

    def misfits(self, template: Array) -> Array:
        templates = template.reshape(len(self._parts), -1)
        return reduce(np.add, (part.misfits(own) for part, own in zip(self._parts, templates, strict=True)))

    def mean(self, shifts: Array) -> Array:
        return np.concatenate([part.mean(shifts) for part in self._parts])


class _Circle:
    """Periodic curves, which wrap round."""

    def __init__(self, curves: Curves, count: int) -> None:
        self.step = (curves.basis.period or curves.basis.length) / count
        self.t = curves.domain[0] + self.step * np.arange(count)
        self.reach = count // 2 + 4  # the overlap lets a minimum at half a period be refined
        self.values = curves(self.t)
        self._level = self.values.mean()
        harmonics = curves.basis.size // 2 + 1 if isinstance(curves.basis, Fourier) else count // 2
        self._spectra = fft.rfft(self.values - self._level)[:, :harmonics]
        self._energies = row_squares(self.values - self._level)[:, None]

    def misfits(self, template: Array) -> Array:
        count, template = len(self.t), template - self._level
        cross = fft.irfft(self._spectra * fft.rfft(-2 * template)[: self._spectra.shape[1]].conj(), count)
        misfits: Array = np.hstack([cross[:, -self.reach :], cross[:, : self.reach + 1]])
        misfits += self._energies + template @ template
        return misfits / count

    def mean(self, shifts: Array) -> Array:
        turns = np.vander(np.exp(2j * np.pi / len(self.t) * shifts), self._spectra.shape[1], increasing=True)
        mean: Array = fft.irfft((self._spectra * turns).mean(axis=0), len(self.t)) + self._level
        return mean


class _Line:
    """Curves with ends. Only the stretch that a shifted curve still covers is compared."""

    def __init__(self, curves: Curves, count: int) -> None:
        self.t = np.linspace(*curves.domain, count)
        self.step = curves.basis.length / (count - 1)
        self.reach = count // 3
        self.values = curves(self.t)
        self._level = self.values.mean()
        self._size = int(fft.next_fast_len(count + self.reach, real=True) or 0)
        self._spectra = fft.rfft(self.values - self._level, self._size)
        self._energies = self._overlap_sums((self.values - self._level) ** 2)
        margin = 2 * self.reach + 1  # centring can carry a shift past the reach
        self._padded = sliding_window_view(np.pad(self.values, ((0, 0), (margin, margin))), count + 1, axis=1)
        self._covered = sliding_window_view(np.pad(np.ones(count), margin), count + 1)

    def _overlap_sums(self, values: Array) -> Array:
        heads = np.cumsum(values, axis=-1)
        return np.concatenate(
            [heads[..., -self.reach - 1 :], heads[..., -1:] - heads[..., : self.reach]], axis=-1
        )

    def misfits(self, template: Array) -> Array:
        template = template - self._level
        cross = fft.irfft(self._spectra * fft.rfft(-2 * template, self._size).conj(), self._size)
        misfits: Array = np.hstack([cross[:, -self.reach :], cross[:, : self.reach + 1]])
        misfits += self._energies + self._overlap_sums(template**2)[::-1]
        return misfits / self._overlap_sums(np.ones(len(self.t)))

    def mean(self, shifts: Array) -> Array:
        whole, part = np.divmod(shifts + 2 * self.reach + 1, 1)
        starts = whole.astype(int)
        total, coverage = (
            (1 - part) @ rows[:, :-1] + part @ rows[:, 1:]
            for rows in (self._padded[np.arange(len(starts)), starts], self._covered[starts])
        )
        return ratio(total, coverage, self._level)


def _align_to_mean(track: _Tracks) -> tuple[Array, bool]:
    """Alternate shifts and their mean, from the better of two first templates.

    The raw mean is blurred, or even flat, when phases vary widely; the curve nearest to it is sharp.
    """
    mean = track.values.mean(axis=0)
    typical = track.values[np.argmin(row_squares(track.values - mean))]

    def improve(shifts: Array) -> tuple[Array, float]:
        better, misfit = _best_shifts(track, track.mean(shifts - shifts.mean()))
        return better - better.mean(), misfit

    starts = [improve(_best_shifts(track, template)[0]) for template in (mean, typical)]
    shifts = min(starts, key=lambda start: start[1])[0]
    for _ in range(_MOST_ROUNDS):
        previous, shifts = shifts, improve(shifts)[0]
        if np.abs(shifts - previous).max() < 1e-6 * len(track.t):
            return shifts, True
    return shifts, False


def _best_shifts(track: _Tracks, template: Array) -> tuple[Array, float]:
    """Each curve's best shift and their total misfit. Of minima that are about equal, the nearest wins."""
    misfits = track.misfits(template)
    depths = (highest := misfits.max(axis=1)) - misfits.min(axis=1)
    handicapped = np.outer(1e-3 * depths, np.abs(np.linspace(-1, 1, misfits.shape[1]))) + misfits
    best = np.where(local_minima(misfits), handicapped, np.inf).argmin(axis=1)
    level = np.abs(template).max()
    flat = (depths <= 1e-12 * highest + (1e-13 * level) ** 2) | (track.ranges <= 1e-13 * level)
    shifts = np.where(flat, 0, refine(misfits, best) - track.reach)
    return shifts, float(misfits[np.arange(len(best)), best].sum())
