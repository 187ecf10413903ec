"""Curves sampled at equal steps, so that every shift of every curve can be scored by FFT."""

from collections.abc import Sequence
from functools import reduce
from math import ceil
from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from fda_engine.arrays import Array, ratio, row_squares
from fda_engine.basis import Fourier
from fda_engine.curves import Curves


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


class Tracks:
    """The dimensions of curves as one track, with their values side by side."""

    def __init__(self, dimensions: Sequence[Curves]) -> None:
        basis, finest = dimensions[0].basis, max(each.basis.resolution for each in dimensions)
        count = min((finest - 1) * ceil(95 / (finest - 1)) + 1, 8192)  # evenly spaced samples are among these
        nearly_closed = basis.period is not None and basis.period <= 1.25 * basis.length
        wraps = nearly_closed and all(each.basis.period == basis.period for each in dimensions)
        parts: list[_Track] = [(_Circle if wraps else _Line)(each, count) for each in dimensions]
        self._parts, self.t, self.step, self.reach = parts, parts[0].t, parts[0].step, parts[0].reach
        self.values = np.hstack([part.values for part in parts]) if len(parts) > 1 else parts[0].values
        self.deviations, self.hidden = np.sqrt(self.spread(self.values)), parts[0].hidden
        self.noise = sum(row_squares(np.diff(part.values)) for part in parts) / (2 * len(self.t))

    def spread(self, rows: Array) -> Array:
        """The variance over t, summed over the dimensions."""
        parts = rows.reshape(*rows.shape[:-1], len(self._parts), -1)
        centered = parts - parts.mean(axis=-1, keepdims=True)
        return row_squares(centered.reshape(rows.shape)) / len(self.t)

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
        self._size = int(fft.next_fast_len(count + self.reach, real=True) or 0)
        centered = self.values - self._level
        self._spectra, self._counts = fft.rfft(centered, self._size), self._overlap_sums(np.ones(count))
        self._means = self._overlap_sums(centered) / self._counts
        self._squares = self._overlap_sums(centered**2) / self._counts
        self.hidden = 1 - self._counts / count
        # The shares of the misfit that a free level leaves when it is wholly needed, and when it is not at all.
        # With few samples it takes much by chance.
        self._leveling = np.minimum([0.7, 0.9], np.exp(-np.array([12, 6]) / curves.basis.size))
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
        step_misfit = np.mean(np.diff(template) ** 2)  # so much can come from shifting by whole steps alone
        gains = ratio(leveled.min(axis=1) + step_misfit, misfits.min(axis=1) + step_misfit, 1)
        misfits -= np.multiply(gaps, np.interp(gains, self._leveling, [1, 0])[:, None], out=gaps)
        return misfits

    def mean(self, shifts: Array) -> Array:
        """With the curves' levels evened out, or it would take a step wherever one of them ends."""
        whole, part = np.divmod(shifts + 2 * self.reach + 1, 1)
        rows, covered = self._padded[np.arange(len(part)), starts := whole.astype(int)], self._covered[starts]

        shares, ones = np.array([1 - part, part]), np.ones(len(self.t))

        def over_curves(table: Array, weights: Array | float) -> Array:
            sums = weights * shares @ table
            return np.asarray(sums[0, :-1] + sums[1, 1:])

        def over_t(table: Array, weights: Array) -> Array:
            return np.asarray(shares[0] * (table[:, :-1] @ weights) + shares[1] * (table[:, 1:] @ weights))

        coverage, own, counts = over_curves(covered, 1), over_t(rows, ones), over_t(covered, ones)
        mean = plain = ratio(over_curves(rows, 1), coverage)
        for _ in range(3):
            levels = (own - over_t(covered, mean)) / counts
            mean = plain - ratio(over_curves(covered, levels - levels.mean()), coverage)
        return np.asarray(mean + self._level)
