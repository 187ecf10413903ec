"""Registration by smooth monotone warps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from fda_engine.arrays import Array, Mask, blocks, ratio, row_squares
from fda_engine.basis import Basis, BSpline, Grid
from fda_engine.basis.penalty import Operator, Penalty
from fda_engine.cubics import Cubics
from fda_engine.curves import Curves
from fda_engine.errors import curve_names, warn
from fda_engine.links import Linked
from fda_engine.newton import Minimum, minimize
from fda_engine.progress import stage, tracked
from fda_engine.registration.warp_misfit import WarpCriterion, WarpMisfit, is_pinched
from fda_engine.registration.warping import Warping, cell_count, centering, sampled, with_fixed_ends
from fda_engine.smoothing.axis import Axis

MOST_CELLS, MOST_DEFAULT_SIZE = 2000, 40
_MOST_ROUNDS = 40
_STIFFNESS = 0.1
_POOR = 0.1  # an objective, as a share of the template's variance
_BLURS = (1 / 8, 1 / 24)  # as shares of the domain


def continuous_warping(
    dimensions: Sequence[Curves],
    target: Sequence[Curves] | None = None,
    criterion: WarpCriterion | None = None,
    basis: Basis | None = None,
    operator: Operator = 1,
    lambda_: float | None = None,
) -> Warping:
    """Minimise the criterion plus λ∫(LW)² over h = ∫exp W, rescaled to the domain (Ramsay and Li 1998, JRSS B 60).

    With no `target`, the warps and the mean of the registered curves are fitted in turn. With no `lambda_`, it
    follows the misfit that is left: warps are free where they explain the variation, and stiff where they cannot.
    """
    domain, length, order = dimensions[0].domain, dimensions[0].basis.length, Penalty(operator).order
    t = np.linspace(*domain, 2 * cell_count(dimensions, MOST_CELLS) + 1)
    values = sampled(dimensions, t)
    basis = basis or BSpline.uniform(domain, _default_size(values), max(4, order + 1))
    axis = Axis.of_exponent(basis, Penalty(operator, 1.0 if lambda_ is None else lambda_))
    per_misfit = _STIFFNESS * length**2 * (length / (2 * np.pi)) ** (2 * order - 2)
    shares = _shares(values)
    template = np.tensordot(shares, values, 1) if target is None else sampled(target, t)[0]
    criterion = criterion or _default_criterion(values, template)
    fitter = _Fitter(values, axis.design(basis, t[1::2]), axis.roughness / length, criterion, per_misfit)

    found, settled = None, target is not None and lambda_ is not None
    first_misfit = fitter.unwarped(template)
    chosen = per_misfit * first_misfit / 3 if lambda_ is None else lambda_
    if target is None:
        # The mean is blurred, or has a peak for each curve's; the curve nearest to it is sharp.
        gaps = _blurred((values - template)[:, :, :: len(t) // 200 + 1], _BLURS[0])
        gaps -= (criterion == "centered_min_eigenvalue") * gaps.mean(axis=2, keepdims=True)
        template = values[(gaps**2).sum(axis=(1, 2)).argmin()]
    for done in range(0 if settled else _MOST_ROUNDS):
        with stage(0.7 * (1 - 0.8**done), 0.7 * (1 - 0.8 ** (done + 1))):
            before, found = found, fitter.fit(template, chosen, found if done > 1 else None)
        if target is None:
            template = fitter.mean(found.warps, shares)
        if lambda_ is None:
            chosen = per_misfit * max(found.misfit.mean(), 1e-3 * first_misfit)
        if settled := before is not None and np.abs(found.warps - before.warps).mean() < 2e-4:
            break
    with stage(0.7, 0.9):
        found = fitter.fit(template, chosen, None)
    if not settled:
        warn(f"The template was still moving after {_MOST_ROUNDS} rounds. Give a target, or a larger lambda.")
    if not found.converged.all():
        warn(
            f"The warp of {curve_names(~found.converged)} did not converge: it was still squeezing part of the "
            "curve. Use a larger lambda in warp_penalty, or a smaller warp_basis."
        )

    exponent = axis.curves(basis, found.coordinates - found.levels(fitter.design))
    rising = Linked(exponent, "increasing")
    totals = rising(t[-1:])
    return Warping(
        with_fixed_ends(lambda points: length * rising(points) / totals, basis),
        converged=bool(settled and found.converged.all()),
        aligned_to=None if target else Curves(Grid(t), template),
        lambda_=float(chosen),
        basis=basis,
        criterion=criterion,
    )


@dataclass(frozen=True)
class _Found:
    coordinates: Array
    warps: Array
    misfit: Array
    converged: Mask

    def levels(self, design: Array) -> Array:
        """The constant part of W, on which h does not depend; or 0 if the basis has none."""
        constant = np.linalg.lstsq(design, np.ones(len(design)))[0]
        highest = (self.coordinates @ design.T).max(axis=1, keepdims=True)
        levels: Array = highest * constant * np.allclose(design @ constant, 1, rtol=1e-9)
        return levels


@dataclass(frozen=True)
class _Fitter:
    """`values` are [curve, dimension, point], at the edges and middles of the cells."""

    values: Array
    design: Array
    roughness: Array
    criterion: WarpCriterion
    lambda_per_misfit: float

    def _blocks(self) -> list[slice]:
        return list(blocks(len(self.values), self.design.size, elements=1 << 17))

    def _misfit(self, rows: slice, template: Array, blur: float = 0) -> WarpMisfit:
        values, template = _blurred(self.values[rows], blur), _blurred(template, blur)
        return WarpMisfit(
            [_table(each) for each in values.swapaxes(0, 1)], template[:, ::2], self.design, self.criterion
        )

    def unwarped(self, template: Array) -> float:
        total = 0.0
        for rows in self._blocks():
            start = np.zeros((len(self.values[rows]), len(self.roughness)))
            total += self._misfit(rows, template)(start, np.arange(len(start))).value.sum()
        return total / len(self.values)

    def fit(self, template: Array, lambda_: float, start: _Found | None) -> _Found:
        """From `start`; or else the best of several starts, the identity among them."""
        count, stiffness = len(self.values), lambda_ * self.roughness
        found = _Found(
            np.zeros((count, len(stiffness))),
            np.empty((count, len(self.design) + 1)),
            np.empty(count),
            np.empty(count, bool),
        )
        # Against a flat template, any warp that hides a curve's features would be a gain.
        is_flat = np.ptp(template, axis=1).max() <= 1e-12 * np.abs(self.values).max()
        for rows in tracked(self._blocks()):
            misfit, values = self._misfit(rows, template), self.values[rows]
            negligible = 1e-13 * values.var(axis=2).sum(axis=1) + 1e-24 * np.sum(template**2) + 1e-300
            first = (start or found).coordinates[rows]
            best = minimize(
                misfit, first, stiffness, np.inf if is_flat else negligible, 1e-7 if start else 1e-10, 200
            )
            if start is None and not is_flat:
                first = self._from_blurred(rows, template, first, negligible)
                best = best.improved(
                    np.arange(len(first)), minimize(misfit, first, stiffness, negligible, 1e-10, 200)
                )
                best = self._from_tilted(misfit, best, stiffness, negligible)
            found.coordinates[rows], found.warps[rows] = best.coefficients, misfit.warps(best.coefficients)[0]
            found.misfit[rows] = best.misfit
            found.converged[rows] = best.converged & ~is_pinched(np.diff(found.warps[rows]), 5e3)
        return found

    def _from_blurred(self, rows: slice, template: Array, start: Array, negligible: Array) -> Array:
        """Blurring lets features find each other that do not overlap at first."""
        for blur in _BLURS:
            rough = self._misfit(rows, template, blur)
            mild = self.lambda_per_misfit * rough.template.var(axis=1).sum() / 10
            start = minimize(rough, start, mild * self.roughness, negligible, 1e-3, 10).coefficients
        return start

    def _from_tilted(self, misfit: WarpMisfit, best: Minimum, stiffness: Array, negligible: Array) -> Minimum:
        """A poor fit may have met the wrong feature, so it starts again from an early warp and a late one."""
        poor = np.flatnonzero(best.objective > _POOR * misfit.template.var(axis=1).sum())
        if not len(poor):
            return best
        tilt = np.linalg.lstsq(self.design, np.linspace(-0.5, 0.5, len(self.design)))[0]
        for start in (tilt, -tilt):
            again = minimize(
                lambda coordinates, rows: misfit(coordinates, poor[rows]),
                np.tile(start, (len(poor), 1)),
                stiffness,
                negligible[poor],
                1e-10,
                200,
            )
            best = best.improved(poor, again)
        return best

    def mean(self, warps: Array, shares: Array) -> Array:
        """Of the registered curves, in the time that makes the mean warp the identity. Else all could drift."""
        steps, fine = np.linspace(0, 1, warps.shape[1]), np.linspace(0, 1, self.values.shape[2])
        times, total = np.interp(fine, steps, centering(warps)), np.zeros(self.values.shape[1:])
        for rows in self._blocks():
            centered = Grid(steps).expand(warps[rows], times)
            for dimension, values in enumerate(self.values[rows].swapaxes(0, 1)):
                total[dimension] += shares[rows] @ _table(values).at(centered, np.arange(len(centered)))[0]
        return total


def _table(values: Array) -> Cubics:
    nodes = np.linspace(0, 1, values.shape[1])
    return Cubics(nodes, values, np.gradient(values, nodes[1], axis=1, edge_order=2))


def _blurred(values: Array, share: float) -> Array:
    """By a Gaussian of this share of the domain."""
    if not share:
        return values
    return np.asarray(gaussian_filter1d(values, share * values.shape[-1], mode="nearest", truncate=3), float)


def _shares(values: Array) -> Array:
    """Of the template. They are equal, but that a curve with ten times the usual variance counts for less."""
    swings = values.var(axis=2).sum(axis=1)
    shares = np.minimum(ratio(10 * np.median(swings[swings > 0]) if swings.any() else 1, swings, 1), 1)
    return shares / float(shares.sum())


def _default_criterion(values: Array, template: Array) -> WarpCriterion:
    """A free level makes it easier to match the wrong features, so it is only for curves that need one.

    Those differ in level; or they lie so far from 0 that a change of scale is little but a change of level.
    """
    levels, swing = values.mean(axis=2), values.var(axis=2).mean(axis=0).sum()
    differ = row_squares(levels - template.mean(axis=1)).mean() > 0.025 * swing
    return (
        "centered_min_eigenvalue" if differ or row_squares(levels).mean() > 10 * swing else "min_eigenvalue"
    )


def _default_size(values: Array) -> int:
    """Six functions, and two for each swing of a typical curve across its range."""
    smooth = _blurred(values[:: len(values) // 200 + 1], 1 / 200)
    ranges = np.ptp(smooth, axis=2) + 1e-9 * np.abs(smooth).max(axis=2) + 1e-300
    swings = np.median(np.abs(np.diff(smooth)).sum(axis=2) / ranges, axis=0).max()
    return int(np.clip(6.5 + 2 * swings, 8, MOST_DEFAULT_SIZE))
