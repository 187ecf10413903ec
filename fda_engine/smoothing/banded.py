"""Penalised least squares in time linear in the points and the knots, for curves that need not share either."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fda_engine.arrays import Array, Indices, blocks, ratio
from fda_engine.basis.band import LocalBasis, Rows, band_width, local_rows
from fda_engine.basis.penalty import Penalty, operator_weights, penalty_rule
from fda_engine.curves import Curves
from fda_engine.samples import Runs
from fda_engine.smoothing.result import Quality, Smooth
from fda_engine.smoothing.search import MARGIN, not_unique
from fda_engine.smoothing.trials import Trials, coarse_candidates, select_lambdas

_POINTS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class BandedSystem:
    """Each curve's points are reduced once to a band. Any λ then costs a pass over the knots."""

    runs: Runs
    basis: LocalBasis
    penalty: Penalty
    derivative: int = 0
    """The highest that will be read."""

    @property
    def _width(self) -> int:
        return band_width(self.basis, max(self.derivative, self.penalty.order * self.penalty.active))

    @cached_property
    def free_count(self) -> int:
        """The penalty leaves free the polynomials below its lowest derivative."""
        weights = operator_weights(self.basis, self.penalty.operator)
        return int(np.flatnonzero(weights)[0]) if self.penalty.active else self.basis.size

    @cached_property
    def _levels(self) -> Array:
        """Where constants are free, taking out each curve's first value keeps the digits that it would cost."""
        return self.runs.values[self.runs.starts[:-1]] * (self.free_count > 0)

    def _data_rows(self, curves: slice) -> tuple[Rows, Array, Indices]:
        runs = self.runs[curves]
        first, entries = local_rows(self.basis, runs.t, [1], self._width)
        roots = np.sqrt(runs.weights)
        values = runs.values - np.repeat(self._levels[curves], runs.counts)
        return Rows(first, roots[:, None] * entries), roots * values, runs.starts

    @cached_property
    def _reduced(self) -> tuple[Array, Array]:
        from fda_engine.loops.givens import triangulate

        bands, rests = np.empty((len(self.runs), self.basis.size, self._width + 1)), np.empty(len(self.runs))
        for curves in self._blocks():
            rows, values, starts = self._data_rows(curves)
            bands[curves], rests[curves] = triangulate(*rows, values, starts, self.basis.size)
        return bands, rests

    def _blocks(self) -> list[slice]:
        longest = max(int(self.runs.counts.max()), self.basis.size)
        return list(blocks(len(self.runs), longest, elements=_POINTS_AT_ONCE))

    @cached_property
    def _penalty_band(self) -> Array:
        from fda_engine.loops.givens import triangulate

        basis, width = self.basis, self._width
        if not self.penalty.active:
            return np.zeros((basis.size, width))
        rule = penalty_rule(basis, self.penalty.order)
        first, entries = local_rows(basis, rule.nodes, operator_weights(basis, self.penalty.operator), width)
        emphasis = self.penalty.emphasis(basis) or np.ones_like
        entries *= np.sqrt(rule.weights * emphasis(rule.nodes))[:, None]
        bands, _ = triangulate(first, entries, np.zeros(len(first)), np.array([0, len(first)]), basis.size)
        # These rows are rounding. Without them the null space is exact, however large λ is.
        bands[0, basis.size - self.free_count :] = 0
        return bands[0, :, :width]

    @cached_property
    def _range(self) -> tuple[float, float]:
        """From the λ that leaves the roughest function alone to the one that flattens the smoothest."""
        totals = self.runs.sums(self.runs.weights)
        roughest = np.max(self._penalty_band**2) * 4**self.penalty.order * self.basis.size / totals.min()
        length, lowest = self.basis.length, self.free_count
        weight = operator_weights(self.basis, self.penalty.operator)[lowest]
        gains = [(np.pi / length) ** self.penalty.order, abs(weight) * (np.pi / length) ** lowest]
        smoothest = min(gains) ** 2 * length / totals.max()
        # A spline can all but lie in the null space of an operator with several terms.
        near_null = 1e4 if lowest < self.penalty.order else 1
        return float(np.exp(-MARGIN) / roughest), float(np.exp(MARGIN) * near_null / min(smoothest, roughest))

    def _solve(
        self, curves: slice, lambdas: Array, probes: Rows | None, starts: Indices | None, keep: bool = False
    ) -> tuple[Array, Array, Array]:
        from fda_engine.loops.givens import solve

        if self.penalty.active:  # further out the fit is the same, and only rounding grows
            lambdas = lambdas.clip(self._range[0] * 1e-10, self._range[1] * 1e6)
        if probes is None or starts is None:
            probes = Rows(np.empty(0, int), np.empty((0, self._width)))
            starts = np.zeros(len(lambdas) + 1, int)
        return solve(self._reduced[0][curves], self._penalty_band, np.sqrt(lambdas), *probes, starts, keep)

    def check_unique(self) -> None:
        distinct, short = self.runs.distinct_counts, self.runs.distinct_counts < self.free_count
        if not self.penalty.active:
            diagonals = np.abs(self._reduced[0][:, :, 0])
            short |= diagonals.min(axis=1) <= 1e-11 * diagonals.max(axis=1)
        if short.any():
            row = int(short.argmax())
            raise not_unique(row, int(distinct[row]), self.free_count, penalized=self.penalty.active)

    def scan(self, lambdas: Array) -> Trials:
        sums, held_out = np.empty((4, *lambdas.shape)), np.zeros(lambdas.shape)
        for curves in self._blocks():
            rows, values, starts = self._data_rows(curves) if self.penalty.lambda_ == "cv" else (None,) * 3
            each_lane = self.basis.size * (self._width + 1) + (0 if values is None else 2 * len(values))
            for lanes in blocks(lambdas.shape[1], each_lane, elements=1 << 25):
                sums[:, curves, lanes], probed, _ = self._solve(curves, lambdas[curves, lanes], rows, starts)
                if values is not None and starts is not None:
                    errors = ratio(values[:, None] - probed[:, 1], 1 - probed[:, 0] - 1e-12) ** 2
                    held_out[curves, lanes] = np.add.reduceat(errors, starts[:-1])
        rests, rank = self._reduced[1][:, None], self.basis.size - self.free_count
        return Trials(sums[0] + rests, sums[1], sums[2] + rests, sums[3] - rank * np.log(lambdas), held_out)

    def smooth(self) -> Smooth:
        self.check_unique()
        counts = self.runs.counts
        candidates = coarse_candidates(*self._range) if self.penalty.active else np.zeros(1)
        lambdas, search = select_lambdas(
            self.scan, candidates, self.penalty, counts, self.free_count, polish=True
        )
        sums, _, coefficients = self._solve(slice(None), lambdas[:, None], None, None, keep=True)
        quality = Quality.of(counts, sums[1, :, 0], sums[0, :, 0] + self._reduced[1])
        curves = Curves(self.basis, coefficients + self._levels[:, None])
        return Smooth(**vars(quality), lambdas=lambdas, search=search, curves=curves)

    def coefficients(self, lambda_: float) -> Array:
        found = self._solve(slice(None), np.full((len(self.runs), 1), lambda_), None, None, keep=True)[2]
        return found + self._levels[:, None]

    def variances(self, lambdas: Array, t: Array) -> Array:
        """φ(t)ᵀ(ΦᵀWΦ + λP)⁻¹φ(t) for the derivative, as [curve, point]."""
        order = np.argsort(t)
        first, entries = local_rows(self.basis, t[order], [0] * self.derivative + [1], self._width)
        variances = np.empty((len(lambdas), len(t)))
        for curves in blocks(len(lambdas), len(t)):
            count = len(lambdas[curves])
            probes = Rows(np.tile(first, count), np.tile(entries, (count, 1)))
            probed = self._solve(curves, lambdas[curves, None], probes, len(t) * np.arange(count + 1))[1]
            variances[curves, order] = probed[:, 0, 0].reshape(count, -1)
        return variances
