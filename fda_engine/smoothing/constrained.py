"""Positive and monotone smoothing."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fda_engine.arrays import Array, Mask, blocks
from fda_engine.basis import Basis
from fda_engine.basis.base import check_inside
from fda_engine.basis.penalty import Penalty
from fda_engine.basis.quadrature import gauss_rule
from fda_engine.errors import InputError, curve_names, warn
from fda_engine.links import (
    LARGEST_EXPONENT,
    NODES,
    Link,
    Linked,
    exponent_cells,
    exponent_peaks,
    first_cells,
    is_spiky,
)
from fda_engine.newton import Minimum, minimize, penalized
from fda_engine.progress import stage, tracked
from fda_engine.samples import Samples
from fda_engine.smoothing.axis import Axis
from fda_engine.smoothing.least_squares import smooth
from fda_engine.smoothing.linked_misfit import LinkedMisfit, node_count
from fda_engine.smoothing.result import Fit, Quality
from fda_engine.smoothing.search import not_unique
from fda_engine.smoothing.trials import Path, Trials, coarse_candidates, select_lambdas

Constraint = Literal["positive", "increasing", "decreasing"]

_MARGIN = 1e3  # narrower than for linear fits, since here each λ costs several
SEARCH_BINS, FIT_BINS = 6, 200  # to a cell, for long curves
MOST_SEARCHED = 100
"""Curves enough to choose one λ for all."""
_SUNK = 4.0


@dataclass(frozen=True)
class ConstrainedSmooth(Fit):
    """`df` is that of the fit linearised at its solution."""

    curves: Linked
    objective: Array
    converged: Mask


def smooth_constrained(
    samples: Samples, basis: Basis, penalty: Penalty, constraint: Constraint
) -> ConstrainedSmooth:
    """Minimise Σ w(y − x(t))² + λ∫(LW)² for x = exp W, or x = β ± ∫ₐᵗ exp W (Ramsay 1998, JRSS B 60)."""
    check_inside(basis.domain, samples.points, "basis", "domain")
    link: Link = "exp" if constraint == "positive" else constraint
    axis = Axis.of_exponent(basis, penalty)
    free_count = int(np.sum(axis.roughness == 0)) + (link != "exp")
    _check_unique(samples, basis, penalty, free_count)

    coarse = _binned(samples, first_cells(basis), SEARCH_BINS)
    some = coarse.typical(MOST_SEARCHED) if is_searched_on_some(penalty) else coarse
    fitter = _Fitter(some, basis, axis, penalty, link)
    with stage(0, 0 if isinstance(penalty.lambda_, float | int) else 0.9 * np.sqrt(len(some) / len(samples))):
        lambdas, search = select_lambdas(
            fitter.scan, fitter.candidates(), penalty, some.point_counts, free_count, polish=False
        )
    if some is not coarse:
        fitter, lambdas = _Fitter(coarse, basis, axis, penalty, link), np.full(len(samples), lambdas[0])
    starts = fitter.path.start_for(lambdas)
    if coarse is not samples:
        starts = fitter.fit(lambdas, starts)[0]
        fitter = _Fitter(_binned(samples, first_cells(basis), FIT_BINS), basis, axis, penalty, link)
    coordinates, objective, sse, df, converged = fitter.fit(lambdas, starts)

    curves = Linked(axis.curves(basis, coordinates), link)
    if (wild := exponent_peaks(curves.exponent) > LARGEST_EXPONENT).any():
        raise InputError(
            f"The fit of {curve_names(wild)} grows without bound where it has no points. "
            "Use a larger lambda, or a smaller basis or domain.",
            "penalty",
        )
    if link != "exp":
        curves = replace(curves, intercepts=_intercepts(samples, curves))
    _warn_of_trouble(constraint, fitter.is_flat(sse), converged)
    if coarse is not samples:
        objective, sse = objective - sse + (whole := samples.sse(curves)), whole
    quality = Quality.of(samples.point_counts, df, sse)
    return ConstrainedSmooth(
        **vars(quality),
        lambdas=lambdas,
        search=search,
        curves=curves,
        objective=objective,
        converged=converged,
    )


def is_searched_on_some(penalty: Penalty) -> bool:
    return isinstance(penalty.lambda_, str) and not penalty.per_curve


class _Fitter:
    """Fits blocks of curves, and keeps what it finds along the way as starts for other λ."""

    def __init__(self, samples: Samples, basis: Basis, axis: Axis, penalty: Penalty, link: Link) -> None:
        runs, self._monotone = samples.runs, link != "exp"
        self._basis, self._axis, self._penalty = basis, axis, penalty
        totals, values = runs.sums(runs.weights), -runs.values if link == "decreasing" else runs.values
        sizes = np.sqrt(runs.sums(runs.weights * values**2) / totals)
        if self._monotone:
            values = values - np.repeat(runs.sums(runs.weights * values) / totals, runs.counts)
        self._runs, self._total_squares = replace(runs, values=values), runs.sums(runs.weights * values**2)
        self._alive = (spreads := np.sqrt(self._total_squares / totals)) > 1e-13 * sizes
        scales = np.where(self._alive, spreads, np.maximum(1e-16 * sizes, 1e-100))
        self._negligible = 1e-20 * totals * scales**2 + 1e-30 * totals * sizes**2 + 1e-190
        self._design = axis.design(basis, gauss_rule(first_cells(basis), NODES).nodes)
        self._fitting = np.linalg.pinv(self._design)
        levels = np.log(scales * (3 / basis.length if self._monotone else 1))
        self._start = np.outer(levels, self._fitting.sum(axis=1))
        self._highest = levels.max() + 4 * _SUNK
        self.path = Path(self._start)

    def _blocks(self) -> list[slice]:
        points, cells = int(self._runs.counts.max()), len(first_cells(self._basis))
        nodes = (points + cells) * node_count(points, cells) if self._monotone else points
        return list(
            blocks(len(self._runs), max(nodes, self._basis.size) * self._basis.size, elements=1 << 19)
        )

    def _misfit(self, rows: slice, cells: Array) -> LinkedMisfit:
        return LinkedMisfit.of(self._runs[rows], self._basis, self._axis, cells if self._monotone else None)

    def candidates(self) -> Array:
        """Around the λs at which the data of a flat W weigh as much as the penalty, in each direction."""
        rough = self._axis.roughness > 0
        if isinstance(self._penalty.lambda_, float | int) or not (rough.any() and self._alive.any()):
            return np.ones(1)
        balances = []
        for rows in self._blocks():
            start = self._start[rows]
            jacobian = self._misfit(rows, first_cells(self._basis)).linearize(start, np.arange(len(start)))[1]
            balances.append((jacobian**2).sum(axis=1)[:, rough] / self._axis.roughness[rough])
        found = np.vstack(balances)[self._alive]
        found = found if self._penalty.per_curve else found.max(axis=0)
        highest = found.max()
        return coarse_candidates(max(found.min(), 1e-40 * highest) / _MARGIN, highest * _MARGIN)

    def scan(self, lambdas: Array) -> Trials:
        """From the smoothest fit to the roughest, each starting from the last."""
        fields, path = np.zeros((5, *lambdas.shape)), np.empty((*lambdas.shape, self._start.shape[1]))
        starts, rank = self.path.start_for(lambdas[:, -1]), np.count_nonzero(self._axis.roughness)
        for rows in tracked(self._blocks()):
            coordinates, misfit = starts[rows], self._misfit(rows, first_cells(self._basis))
            for step in reversed(range(lambdas.shape[1])):
                stiffness = lambdas[rows, step, None] * self._axis.roughness
                most_steps = 200 if step == lambdas.shape[1] - 1 else 20
                found = self._minimize(
                    misfit, coordinates, stiffness, self._negligible[rows], 1e-6, most_steps
                )
                coordinates = path[rows, step] = found.coefficients
                covariance, df = self._linearized(found, stiffness)
                fields[:3, rows, step] = found.misfit, df, found.objective
                if self._penalty.lambda_ == "reml":
                    fields[3, rows, step] = -np.linalg.slogdet(covariance)[1] - rank * np.log(
                        lambdas[rows, step]
                    )
                elif self._penalty.lambda_ == "cv":
                    fields[4, rows, step] = misfit.held_out(coordinates, covariance)
                    if self._overfits(fields[4, rows, step:], df, rows):
                        fields[:, rows, :step] = fields[:, rows, step, None]
                        path[rows, :step] = path[rows, step, None]
                        break
        self.path.remember(lambdas, path)
        return Trials(*fields)

    def fit(self, lambdas: Array, starts: Array) -> tuple[Array, Array, Array, Array, Mask]:
        """Coordinates, objective, sse, df and convergence, with the cells cut until the integrals are exact."""
        coordinates, fields = starts.copy(), np.empty((4, len(starts)))
        for rows in tracked(self._blocks()):
            cells, stiffness = first_cells(self._basis), lambdas[rows, None] * self._axis.roughness
            for _ in range(6):
                misfit = self._misfit(rows, cells)
                found = self._minimize(
                    misfit, coordinates[rows], stiffness, self._negligible[rows], 1e-11, 500
                )
                coordinates[rows] = found.coefficients
                exponent = self._axis.curves(self._basis, found.coefficients)
                if not self._monotone or len(cells) == len(cells := exponent_cells(exponent, cells)):
                    break
                if is_spiky(cells, self._basis):
                    found.converged[np.ptp(exponent(cells), axis=1) > LARGEST_EXPONENT] = False
                    break
            fields[:, rows] = (
                found.objective,
                found.misfit,
                self._linearized(found, stiffness)[1],
                found.converged,
            )
        return coordinates, fields[0], fields[1], fields[2], fields[3] > 0

    def _minimize(
        self,
        misfit: LinkedMisfit,
        start: Array,
        stiffness: Array,
        negligible: Array,
        tolerance: float,
        most: int,
    ) -> Minimum:
        """Where W has sunk far, the data no longer pull on it. So it is raised there, and fitted once more."""
        found = minimize(misfit, start, stiffness, negligible, tolerance, most)
        exponent = np.minimum(found.coefficients @ self._design.T, self._highest)
        floors = exponent.max(axis=1, keepdims=True) - _SUNK
        if not len(sunk := np.flatnonzero((exponent < floors - _SUNK).any(axis=1))):
            return found
        raised = np.maximum(exponent, floors)[sunk] @ self._fitting.T
        again = minimize(
            lambda b, rows: misfit(b, sunk[rows]), raised, stiffness[sunk], negligible[sunk], tolerance, most
        )
        return found.improved(sunk, again)

    def _overfits(self, errors: Array, df: Array, rows: slice) -> bool:
        """Whether half the points are spent and the left-out error has doubled, so that less λ is hopeless."""
        errors = errors if self._penalty.per_curve else errors.sum(axis=0, keepdims=True)
        return bool(
            (errors[:, 0] > 2 * errors.min(axis=1)).all() and 2 * df.sum() > self._runs[rows].counts.sum()
        )

    def _linearized(self, found: Minimum, stiffness: Array) -> tuple[Array, Array]:
        covariance = np.linalg.inv(penalized(found.curvature, stiffness)).astype(float, copy=False)
        return covariance, np.einsum("njk,njk->n", covariance, found.curvature) + self._monotone

    def is_flat(self, sse: Array) -> Mask:
        """Where the fit explains nothing of data that do vary."""
        return self._alive & (sse >= (1 - 1e-8) * self._total_squares)


def _check_unique(samples: Samples, basis: Basis, penalty: Penalty, free_count: int) -> None:
    distinct = samples.runs.distinct_counts
    if distinct.min() < free_count:
        raise not_unique(int(distinct.argmin()), int(distinct.min()), free_count, penalized=penalty.active)
    if not penalty.active:
        smooth(samples, basis)  # which refuses a gap that is too wide


def _binned(samples: Samples, cells: Array, count: int) -> Samples:
    """Long curves as their means in `count` bins to a cell. That moves a fit by about 1 / count of its error."""
    if samples.longest <= 2 * count * len(cells):
        return samples
    edges = count * np.arange(len(cells))
    return replace(
        samples, panels=tuple(each.merged(np.interp(each.t, cells, edges) // 1) for each in samples.panels)
    )


def _intercepts(samples: Samples, rises: Linked) -> Array:
    found = np.empty(len(samples))
    for stack in samples.stacks(rises.basis.size):
        found[stack.rows] = stack.sums(stack.residuals(rises)) / stack.weights.sum(axis=1, keepdims=True)
    return found


def _warn_of_trouble(constraint: Constraint, flat: Mask, converged: Mask) -> None:
    if flat.any():
        lacks = {"positive": "are not positive", "increasing": "do not rise", "decreasing": "do not fall"}
        warn(f"The values of {curve_names(flat)} {lacks[constraint]} on the whole, so the fit is flat.")
    if not converged.all():
        warn(
            f"The fit of {curve_names(~converged)} did not converge: W was still running off to follow "
            "a jump, or a stretch of zeros or of no change. Use a larger lambda or a smaller basis."
        )
