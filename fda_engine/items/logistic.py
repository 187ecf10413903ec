"""The two- and three-parameter logistic models (Birnbaum 1968), to set beside smooth curves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from fda_engine.arrays import Array, Indices, ratio
from fda_engine.items.likelihood import Answers, LogOdds, Maximum, expectation_maximization, maximize_items
from fda_engine.newton import Expansion

_RIDGE = 1e-2  # keeps an item that everyone gets right, or that sorts people perfectly, finite
_GUESSES, _MISSES = 1.0, 7.0  # imagined answers of people who know nothing: a Beta(2, 8) prior


@dataclass(frozen=True)
class LogisticFit:
    """P = guessing + (1 − guessing) / (1 + exp(−discrimination·(θ − difficulty)))."""

    discrimination: Array
    difficulty: Array
    guessing: Array | None
    log_likelihood: float
    converged: bool


def fit_logistic(answers: Answers) -> tuple[LogisticFit, LogisticFit]:
    """With two parameters, and with three."""
    line, count = LogOdds(np.vander(answers.nodes, 2, increasing=True)), answers.right.shape[1]
    ridge = np.array([_RIDGE, _RIDGE, 0])
    start = maximize_items(answers, line, answers.first_posterior(), np.zeros((count, 2)), ridge[:2])
    two = expectation_maximization(answers, line, start, ridge[:2])
    start = np.column_stack([two.coordinates, np.full(count, -2.5)])
    three = expectation_maximization(answers, _Guessing(line.design), start, ridge)
    return _described(two), _described(three)


def _described(found: Maximum) -> LogisticFit:
    level, slope, *guess = found.coordinates.T
    difficulty = ratio(-level * np.sign(slope), np.abs(slope) * (np.abs(slope) > 1e-9))
    guessing = expit(guess[0]) if guess else None
    return LogisticFit(slope.copy(), difficulty, guessing, found.log_likelihood, found.converged)


@dataclass(frozen=True)
class _Guessing:
    """The coordinates are the line's, and the log-odds of a lucky guess."""

    design: Array

    def logs(self, coordinates: Array) -> Array:
        odds, guess = coordinates[:, :2] @ self.design.T, coordinates[:, 2:]
        return np.vstack(
            [
                np.logaddexp(log_expit(guess), log_expit(-guess) + log_expit(odds)),
                log_expit(-guess) + log_expit(-odds),
            ]
        )

    def _priors(self, guess: Array) -> Array:
        return np.asarray(-_GUESSES * log_expit(guess) - _MISSES * log_expit(-guess), dtype=float)

    def prior(self, coordinates: Array) -> float:
        return float(self._priors(coordinates[:, 2]).sum())

    def misfit(self, right: Array, wrong: Array) -> Callable[[Array, Indices], Expansion]:
        def expand(coordinates: Array, rows: Indices) -> Expansion:
            (hits, misses), totals = np.split(self.logs(coordinates), 2), right[rows] + wrong[rows]
            knows, guess = expit(coordinates[:, :2] @ self.design.T), expit(coordinates[:, 2])
            # The slopes of −log(1 − P), and Fisher's information by them.
            slopes = np.dstack(
                [knows[:, :, None] * self.design, np.broadcast_to(guess[:, None], knows.shape)]
            )
            against = np.exp(np.minimum(misses - hits, 30))
            gradient = ((wrong[rows] - right[rows] * against)[:, None] @ slopes)[:, 0]
            curvature = slopes.mT * (totals * against)[:, None] @ slopes
            gradient[:, 2] += (_GUESSES + _MISSES) * guess - _GUESSES
            curvature[:, 2, 2] += (_GUESSES + _MISSES) * guess * (1 - guess)
            value = self._priors(coordinates[:, 2]) - np.sum(
                right[rows] * hits + wrong[rows] * misses, axis=1
            )
            return Expansion(value, gradient / 2, curvature / 2)

        return expand
