"""Registration by a rigid shift of each curve."""

from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from fda_engine.arrays import Array, ratio, row_squares
from fda_engine.basis import BSpline, Fourier, Grid
from fda_engine.curves import Curves
from fda_engine.errors import warn
from fda_engine.minima import local_minima, refine
from fda_engine.registration.result import Registration, decompose, hold

_MOST_ROUNDS = 100


def register_by_shift(curves: Curves, target: Curves | None = None) -> Registration:
    """Minimise Σᵢ∫(xᵢ(t + δᵢ) − μ(t))² (Ramsay and Silverman 2005, section 7.2).

    μ is `target`, or else the registered mean, with Σδᵢ = 0. Each round scores every shift of every
    curve by FFT, so no curve stops at a local minimum.
    """
    basis = curves.basis
    count = int(fft.next_fast_len(int(np.clip(basis.resolution, 256, 8192)), real=True) or 0)
    nearly_closed = basis.period is not None and basis.period <= 1.25 * basis.length
    track: _Track = _Circle(curves, count) if nearly_closed else _Line(curves, count)
    if target is None:
        steps, converged = _align_to_mean(track)
    else:
        steps, converged = _best_shifts(track, _extended(target, track.t[None])[0])[0], True
    if not converged:
        warn(
            f"The shifts were still moving after {_MOST_ROUNDS} rounds. Smooth the curves, or give a target."
        )

    shifts = steps * track.step
    if isinstance(basis, Fourier):
        registered = Curves(basis, basis.shift(curves.coefficients, shifts))
    else:
        registered = hold(lambda t: _extended(curves, t + shifts[:, None]), curves)
    line = BSpline(np.array(basis.domain), order=2)
    warps, inverse_warps = (Curves(line, line.breaks + sign * shifts[:, None]) for sign in (1, -1))
    template = registered.mean() if target is None else target
    decomposition = decompose(curves, registered, warps)
    return Registration(registered, warps, inverse_warps, template, decomposition, converged, shifts)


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


def _align_to_mean(track: _Track) -> tuple[Array, bool]:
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


def _best_shifts(track: _Track, template: Array) -> tuple[Array, float]:
    """Each curve's best shift and their total misfit. Of minima that are about equal, the nearest wins."""
    misfits = track.misfits(template)
    depths = np.ptp(misfits, axis=1)
    rows, columns = np.nonzero(local_minima(misfits))
    handicaps = 1e-3 * depths[rows] * np.abs(columns - track.reach) / track.reach
    order = np.lexsort((misfits[rows, columns] + handicaps, rows))
    best = columns[order[np.searchsorted(rows, np.arange(len(misfits)))]]

    level = np.abs(template).max()
    flat = (depths <= 1e-12 * misfits.max(axis=1) + (1e-13 * level) ** 2) | (
        np.ptp(track.values, axis=1) <= 1e-13 * level
    )
    shifts = np.where(flat, 0, refine(misfits, best) - track.reach)
    return shifts, float(misfits[np.arange(len(best)), best].sum())


def _extended(curves: Curves, t: Array) -> Array:
    """Each curve at its row of `t`. Past an end, raw samples hold their value and smooth curves level off."""
    if curves.basis.period is not None or isinstance(curves.basis, Grid):
        return curves(t)
    inside = t.clip(*curves.domain)
    if curves.basis.degree == 0 and curves.basis.rate == 0:
        return curves(inside)
    # A corner at a different time in each curve would take thousands of knots to hold.
    bend = curves.basis.length / 100
    slopes = curves.coefficients @ curves.basis.design(np.array(curves.domain), 1).T
    beyond: Array = np.where(t < inside, slopes[:, :1], slopes[:, 1:]) * bend * np.tanh((t - inside) / bend)
    return curves(inside) + beyond
