"""Registration by a rigid shift of each curve."""

from collections.abc import Sequence
from functools import reduce
from math import ceil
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
_NEIGHBORS = np.array([[-1], [0], [1]])
_LEVELING = (0.7, 0.9)  # the share of the misfit that a free level leaves: from wholly needed to not at all


def shift_warping(
    dimensions: Sequence[Curves], target: Sequence[Curves] | None = None, offset: float = 0
) -> Warping:
    """Minimise Σᵢ∫(xᵢ(t + δᵢ) − μ(t))² (Ramsay and Silverman 2005, section 7.2).

    μ is `target`, or else the registered mean, with Σδᵢ = 0. Each round scores every shift of every
    curve by FFT, so no curve stops at a local minimum. `offset` is taken off the shifts to a target.
    """
    basis, finest = dimensions[0].basis, max(each.basis.resolution for each in dimensions)
    count = min((finest - 1) * ceil(95 / (finest - 1)) + 1, 8192)  # evenly spaced samples are among these
    nearly_closed = basis.period is not None and basis.period <= 1.25 * basis.length
    kind = (
        _Circle if nearly_closed and all(each.basis.period == basis.period for each in dimensions) else _Line
    )
    track = _Tracks([kind(each, count) for each in dimensions])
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


class _Track(Protocol):
    """Curves sampled at equal `step`s. Shifts are counted in steps, up to `reach` either way."""

    t: Array
    step: float
    reach: int
    values: Array
    hidden: Array
    """At each shift, the share of a curve that is out of view."""

    def misfits(self, template: Array) -> Array:
        """The mean squared distance to `template`, as [curve, shift from −reach to reach]."""

    def mean(self, shifts: Array) -> Array:
        """The mean of the shifted curves."""


class _Tracks:
    """The dimensions of curves as one track, with their values side by side."""

    def __init__(self, parts: Sequence[_Track]) -> None:
        self._parts, self.t, self.step, self.reach = parts, parts[0].t, parts[0].step, parts[0].reach
        self.values = np.hstack([part.values for part in parts]) if len(parts) > 1 else parts[0].values
        self.deviations, self.hidden = np.sqrt(self.spread(self.values)), parts[0].hidden
        self.noise = sum(row_squares(np.diff(part.values)) for part in parts) / (2 * len(self.t))

    def spread(self, rows: Array) -> Array:
        """The variance over t, summed over the dimensions."""
        parts = rows.reshape(*rows.shape[:-1], len(self._parts), -1)
        spreads: Array = row_squares((parts - parts.mean(axis=-1, keepdims=True)).reshape(rows.shape)) / len(
            self.t
        )
        return spreads

    def misfits(self, template: Array) -> Array:
        templates = template.reshape(len(self._parts), -1)
        return reduce(np.add, (part.misfits(own) for part, own in zip(self._parts, templates, strict=True)))

    def mean(self, shifts: Array) -> Array:
        return np.concatenate([part.mean(shifts) for part in self._parts])


class _Circle:
    """Periodic curves, which wrap round."""

    def __init__(self, curves: Curves, count: int) -> None:
        count = int(fft.next_fast_len(max(count, 128), real=True) or 0)
        self.step = (curves.basis.period or curves.basis.length) / count
        self.t = curves.domain[0] + self.step * np.arange(count)
        self.reach = count // 2 + 4  # the overlap lets a minimum at half a period be refined
        self.values, self.hidden = curves(self.t), np.zeros(2 * self.reach + 1)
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
    """Curves with ends. Only the stretch that a shifted curve still covers is compared.

    One that lies higher or lower than the template is compared at its level, or it would gain by sliding
    its features out of that stretch. Round a circle, a level cannot sway a shift.
    """

    def __init__(self, curves: Curves, count: int) -> None:
        self.t = np.linspace(*curves.domain, count)
        self.step = curves.basis.length / (count - 1)
        self.reach = count // 3
        self.values = curves(self.t)
        self._level = self.values.mean()
        centered, self._size = (
            self.values - self._level,
            int(fft.next_fast_len(count + self.reach, real=True) or 0),
        )
        self._spectra, self._counts = fft.rfft(centered, self._size), self._overlap_sums(np.ones(count))
        self._means, self._squares = (
            self._overlap_sums(each) / self._counts for each in (centered, centered**2)
        )
        self.hidden = 1 - self._counts / count
        margin = 2 * self.reach + 1  # centring can carry a shift past the reach
        self._padded = sliding_window_view(np.pad(centered, ((0, 0), (margin, margin))), count + 1, axis=1)
        self._covered = sliding_window_view(np.pad(np.ones(count), margin), count + 1)

    def _overlap_sums(self, values: Array) -> Array:
        tails, heads = (np.cumsum(each[..., : self.reach], axis=-1) for each in (values[..., ::-1], values))
        lost = np.concatenate([tails[..., ::-1], 0 * heads[..., :1], heads], axis=-1)
        sums: Array = np.subtract((values @ np.ones(len(self.t)))[..., None], lost, out=lost)
        return sums

    def misfits(self, template: Array) -> Array:
        template = template - self._level
        cross = fft.irfft(self._spectra * fft.rfft(-2 * template, self._size).conj(), self._size)
        means, squares = self._overlap_sums(np.array([template, template**2]))[:, ::-1] / self._counts
        misfits: Array = np.hstack([cross[:, -self.reach :], cross[:, : self.reach + 1]])
        misfits /= self._counts
        misfits += self._squares
        misfits += squares
        leveled = misfits - np.square(gaps := self._means - means, out=gaps)
        # The change is gradual, or a curve on the verge would keep the rounds from settling.
        gains = ratio(leveled.min(axis=1), misfits.min(axis=1))
        misfits -= np.multiply(gaps, np.interp(gains, _LEVELING, [1, 0])[:, None], out=gaps)
        return misfits

    def mean(self, shifts: Array) -> Array:
        """With the curves' levels evened out, or it would take a step wherever one of them ends."""
        whole, part = np.divmod(shifts + 2 * self.reach + 1, 1)
        rows, covered = self._padded[np.arange(len(part)), starts := whole.astype(int)], self._covered[starts]

        def total(table: Array, weights: Array | float) -> Array:
            sums = weights * np.array([1 - part, part]) @ table
            return np.asarray(sums[0, :-1] + sums[1, 1:])

        coverage = total(covered, 1)
        mean = plain = ratio(total(rows, 1), coverage)
        own, counts = rows[:, :-1] @ (ones := np.ones(len(mean))), covered[:, :-1] @ ones
        for _ in range(3):
            levels = (own - covered[:, :-1] @ mean) / counts
            mean = plain - ratio(total(covered, levels - levels.mean()), coverage)
        return np.asarray(mean + self._level)


def _align_to_mean(track: _Tracks) -> tuple[Array, bool, Array]:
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


def _best_shifts(track: _Tracks, template: Array) -> tuple[Array, float]:
    """And a typical one's standard error, if the misfit were noise. Of about equal minima, the nearest wins."""
    misfits = track.misfits(template)
    depths = (highest := misfits.max(axis=1)) - (lowest := misfits.min(axis=1))
    # Summed over a shorter stretch, a misfit in trend falls as its cube, which must not lure a curve out of view.
    growth = (1 - track.hidden) ** -3
    handicaps = np.column_stack([1e-3 * depths, np.minimum(track.noise, lowest)]) @ np.array(
        [np.abs(np.linspace(-1, 1, len(growth))), 1 - growth]
    )
    handicapped = np.add(handicaps, misfits * growth, out=handicaps)
    best = np.where(local_minima(misfits), handicapped, np.inf).argmin(axis=1)
    level = np.abs(template).max()
    flat = (
        depths <= 1e-12 * (highest + np.abs(track.values[:, 0] - template[0]) ** 2) + (1e-13 * level) ** 2
    ) | (track.deviations <= 1e-13 * level)
    before, least, after = misfits[np.arange(len(best)), best.clip(1, 2 * track.reach - 1) + _NEIGHBORS]
    variances = ratio(2 * least.clip(0), len(track.t) * (before + after - 2 * least))
    return np.where(flat, 0, refine(misfits, best) - track.reach), float(np.sqrt(np.median(variances)))
