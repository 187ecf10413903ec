"""The criteria that choose λ, over a whole path."""

from collections.abc import Sequence

import numpy as np

from fda_engine.arrays import Array, Mask, blocks, deal, row_squares
from fda_engine.basis.penalty import Penalty
from fda_engine.errors import InputError
from fda_engine.regression.design import ALL, Design
from fda_engine.regression.path import Path, with_value
from fda_engine.regression.solver import Solver
from fda_engine.regression.terms import term_field


def fold_count(curve_count: int, unknown_count: int = 0) -> int:
    """Curves are left out one at a time, unless there are so many, or the model is so large, that groups must do."""
    if unknown_count > 250:
        return min(curve_count, 10)
    return curve_count if curve_count <= 256 else 32


def separable_criterion(
    design: Design, path: Path, lambdas: Array, penalty: Penalty, dispersion: float | None
) -> tuple[Array, Mask | None]:
    """The criterion at each λ, and where the fit all but interpolates. Leaving a curve out has a closed form."""
    weights, matrix, solver = design.weights, design.matrix, path.solver
    scores = design.values * design.rule.weights @ design.shared_functions
    outside = weights @ (design.values - scores @ design.shared_functions.T) ** 2 @ design.rule.weights
    gains, total = path.gains(lambdas), np.full(len(lambdas), outside)
    for k, (root, responses) in enumerate(zip(solver.roots, path.responses, strict=True)):
        spread, moves = matrix @ root, matrix @ responses
        residuals = scores[:, k] - spread @ (weights * scores[:, k] @ spread)
        pulls = weights * scores[:, k] @ moves
        if penalty.lambda_ == "reml":
            return _reml(design, path, lambdas, weights * scores[:, k] @ residuals, pulls, dispersion), None
        parts = (residuals, moves, gains[k] * pulls[:, None], 1 - weights * row_squares(spread), gains[k])
        if penalty.lambda_ == "gcv":
            squares, slack = _along_path(ALL, weights, *parts)
            left = np.maximum(slack.sum(axis=0), 1e-9)
            return len(weights) * (weights @ squares) / left**2, left < max(0.5, len(weights) / 10)
        errors, sound = np.zeros(len(lambdas)), np.ones(len(lambdas), dtype=bool)
        for rows in blocks(len(weights), len(lambdas), elements=1 << 15):  # each stays in the cache
            squares, slack = _along_path(rows, weights, *parts)
            counted = weights[rows]
            if slack.min() <= 1e-8:  # a curve that the others cannot predict at any λ says nothing of λ
                counted = counted * (slack.max(axis=1) > 1e-8)
                sound &= (slack[counted > 0] > 1e-9).all(axis=0)
                slack = np.maximum(slack, 1e-9)
            squares /= slack * slack if penalty.caution == 1 else np.exp(2 * penalty.caution * np.log(slack))
            errors += counted @ squares
        total += np.where(sound, errors, errors.max())
    return total, None


def _along_path(
    rows: slice, weights: Array, residuals: Array, moves: Array, pulls: Array, slack: Array, gains: Array
) -> tuple[Array, Array]:
    """Some curves' squared residuals, and 1 less their leverages, as [curve, λ]."""
    squares, slacks = moves[rows] @ pulls, weights[rows, None] * moves[rows] ** 2 @ gains
    squares += residuals[rows, None]
    slacks += slack[rows, None]
    return np.square(squares, out=squares), slacks


def _reml(
    design: Design, path: Path, lambdas: Array, base: float, pulls: Array, dispersion: float | None
) -> Array:
    """−2 log restricted likelihood, up to a constant (Wood 2011, JRSS B 73, equation 5)."""
    penalized_sse = np.maximum(base + pulls**2 @ path.gains(lambdas)[0], 1e-13 * abs(base) + 1e-300)
    free = np.count_nonzero(~design.absent & (sum(knob.roughness for knob in design.knobs) == 0))
    misfit = (
        (len(design.weights) - free) * np.log(penalized_sse)
        if dispersion is None
        else penalized_sse / dispersion
    )
    criterion: Array = misfit + np.log(np.maximum(path.denominators(lambdas)[0] / lambdas, 1e-300)).sum(
        axis=0
    )
    return criterion


class HeldOutError:
    """Σᵢwᵢ∫(yᵢ − ŷ₍₋ᵢ₎)² by refitting, measured from a reference fit so that a large mean costs no digits."""

    def __init__(self, design: Design, lambdas: Array) -> None:
        self._design, self._reference = design, design.solve(lambdas)
        self._right = design.cross(design.values)
        residuals = design.values - design.fitted(self._reference)
        sse = design.weights * (residuals**2 @ design.rule.weights)
        self._folds = deal(sse, fold_count(len(sse), len(self._right)))
        self._sums = [
            (sse[rows].sum(), design.cross(design.values, rows), design.cross(residuals, rows))
            for rows in self._folds
        ]
        small = len(self._folds) * len(self._right) ** 2 <= 1 << 24
        self._grams: Sequence[Array] = [design.gram(rows) for rows in self._folds] if small else ()

    def __call__(self, lambdas: Array, knob: int, middle: float, choices: Array) -> Array:
        design, errors = self._design, []
        for fold, (sse, right, slope) in enumerate(self._sums):
            gram = self._grams[fold] if self._grams else design.gram(self._folds[fold])
            solver = design.try_solver(with_value(lambdas, knob, middle), left_out=gram)
            if not isinstance(solver, Solver):
                continue  # the other curves cannot predict these at any λ
            path, kept = Path.of(design, solver, knob, middle), self._right - right
            (responses,), (gains,) = path.responses, path.gains(choices)
            moves = solver.solve(kept) - self._reference - (gains.T * (kept @ responses)) @ responses.T
            errors.append(sse + np.vecdot(moves @ gram - 2 * slope, moves))
        if not errors:
            raise InputError(
                "There are too few curves to choose lambda by leaving one out. Give lambda as a number.",
                *term_field(design.terms[design.knobs[knob].term].name),
            )
        total: Array = np.sum(errors, axis=0)
        return total
