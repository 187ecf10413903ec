"""The mean and covariance of sparse samples, from the pooled points of all curves."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fda_engine.arrays import Array, indicators
from fda_engine.basis import Basis
from fda_engine.basis.base import check_inside
from fda_engine.basis.penalty import Penalty, penalty_root
from fda_engine.curves import Curves, Surface
from fda_engine.decomposition.pooled_sums import Expected, PooledSums
from fda_engine.decomposition.sparse import LEAST_NOISE, SparseModel, no_variation
from fda_engine.errors import InputError, warn
from fda_engine.samples import Runs, Samples
from fda_engine.smoothing.axis import Axis

MOST_FUNCTIONS = 50
"""The components are held in so many of the basis's smoothest functions."""
MOST_RANK = 16
"""Unless more components are asked for."""
_MOST_ROUNDS = 300
_IMMATERIAL = 0.2  # a change in the criterion over two rounds
_FIRST_SHARE = 0.3  # of the noise, which a new component starts with


class Pooled(NamedTuple):
    model: SparseModel
    mean_df: float
    mean_lambda: float
    first_lambda: float
    """That of the first component."""


def pace(
    samples: Samples, basis: Basis, mean_penalty: Penalty, component_penalty: Penalty, least: int = 1
) -> Pooled:
    """The model has `least` components, however faint, or more.

    Curve i is f₀ + Σₖ aᵢₖfₖ + noise, for standard normal a (James, Hastie and Sugar 2000, Biometrika 87).
    EM maximises the log-likelihood less Σₖ λₖ∫(Lfₖ)² / 2σ², and moves each searched λ towards its greatest
    marginal likelihood (Wood and Fasiolo 2017, Biometrics 73). Components join one by one while Akaike's
    criterion falls: EM is very slow to be rid of spare ones, and at fixed visits they would pass for the noise.
    """
    check_inside(basis.domain, samples.points, "basis", "domain")
    if np.count_nonzero(samples.point_counts > 1) < 3:
        raise InputError(
            "A covariance needs three or more curves that have at least two points each.", "data"
        )
    fit, clear_count, converged = _Fit(samples.runs, basis, mean_penalty, component_penalty), 0, True
    most = min(max(_supported_rank(samples), least), basis.size, MOST_FUNCTIONS)
    while fit.rank < most:
        settled = (trial := fit.grown()).settle()
        if trial.criterion < fit.criterion - 2:
            clear_count += 1
        elif fit.rank >= least or trial.has_faded:
            break
        fit, converged = trial, settled
    if not converged:
        warn(f"The model was still moving after {_MOST_ROUNDS} rounds. Give lambda as a number.")
    if clear_count < least:
        warn(
            f"Only {clear_count} of the components can be told from the noise. The shapes of the others mean little."
        )
    return Pooled(fit.model(least), fit.dfs[0], float(fit.lambdas[0]), float(fit.lambdas[min(1, fit.rank)]))


def _supported_rank(samples: Samples) -> int:
    """A third of the curves that visit the emptiest tenth of the domain. More could fit those exactly, and wildly."""
    runs, (start, end) = samples.runs, samples.domain
    tenths = np.searchsorted(np.linspace(start, end, 11)[1:-1], runs.t)
    visitors = (runs.sums(indicators(tenths, 10)) > 0).sum(axis=0)
    return int(np.clip(visitors[visitors > 0].min() // 3, 3, MOST_RANK))


@dataclass(frozen=True)
class _Smoother:
    """Fits one function. `density` is what the points weigh on a function of unit norm."""

    axis: Axis
    given: float | None
    density: float

    @classmethod
    def of(cls, basis: Basis, penalty: Penalty, density: float, most: int | None = None) -> Self:
        axis = Axis.of(basis, Penalty(penalty.operator))
        smoothest = np.argsort(axis.roughness, kind="stable")[:most]
        given = penalty.lambda_ if isinstance(penalty.lambda_, float | int) else None
        return cls(Axis(axis.transform[:, smoothest], axis.roughness[smoothest]), given, density)

    @cached_property
    def _free_count(self) -> int:
        return int(np.sum(self.axis.roughness == 0))

    @property
    def first_lambda(self) -> float:
        return self._leaving(len(self.axis.roughness) // 2 + 1) if self.given is None else self.given

    def _leaving(self, df: int) -> float:
        """The λ that leaves about so many degrees of freedom."""
        rough = self.axis.roughness[self._free_count :]
        return self.density / max(self.axis.roughness[:df][-1], 1e-4 * rough[0]) if len(rough) else 0.0

    def covariance(self, gram: Array, lambda_: float) -> Array:
        """In the axis's coordinates, with a ridge for what neither the points nor the penalty fix."""
        total = self.axis.transform.T @ gram @ self.axis.transform
        total.flat[:: len(total) + 1] += lambda_ * self.axis.roughness + 1e-9 * self.density
        return np.asarray(np.linalg.inv(total), dtype=float)

    def first_fit(self, gram: Array) -> Array:
        """The matrix that takes Bᵀy to the coefficients."""
        return self.axis.transform @ self.covariance(gram, self.first_lambda) @ self.axis.transform.T

    def next_lambda(self, lambda_: float, coordinates: Array, df: float, noise: float) -> float:
        """Towards the λ at which the penalty is the noise times the degrees of freedom that it governs."""
        if self.given is not None or not lambda_:
            return lambda_
        spent = noise * max(df - self._free_count, 1e-3)
        fall = min(max(lambda_ * float(coordinates**2 @ self.axis.roughness) / spent, 0.1), 10)
        return float(
            max(min(lambda_ / fall, self._leaving(1)), 1e-5 * self.density / self.axis.roughness[-1])
        )


class _Fit:
    """Row 0 of `functions` is the mean less `level`, and the others are the components times their deviations."""

    def __init__(self, runs: Runs, basis: Basis, mean_penalty: Penalty, component_penalty: Penalty) -> None:
        self._basis, density = basis, len(runs.t) / basis.length
        self._for_mean = _Smoother.of(basis, mean_penalty, density)
        self._for_components = _Smoother.of(basis, component_penalty, density, MOST_FUNCTIONS)
        # A searched λ must not resist centring: it would grow until the scores held all that bends in the mean.
        given = self._for_mean.given
        self._resistance = np.sqrt(given) * penalty_root(basis, mean_penalty.operator) if given else None
        # Fitting what the mean adds to the level, where that is free, keeps the digits that a large level costs.
        free = self._for_mean.axis.transform[:, self._for_mean.axis.roughness == 0]
        t = np.linspace(*basis.domain, basis.resolution)
        self._level = free @ np.linalg.lstsq(basis.design(t) @ free, np.full(len(t), runs.values.mean()))[0]
        self._sums = PooledSums(runs, basis, self._level)
        if self._sums.squares <= 1e-26 * (runs.values @ runs.values):
            raise no_variation()
        self._errors = self._for_mean.first_fit(self._sums.gram)
        mean = self._errors @ self._sums.pull
        self._functions, self.lambdas, self.has_faded = mean[None], [self._for_mean.first_lambda], False
        self._least_noise = LEAST_NOISE * self._sums.squares / len(runs.t)
        self._noise = max((self._sums.squares - mean @ self._sums.pull) / len(runs.t), self._least_noise)
        self.dfs = [float(np.vdot(self._errors, self._sums.gram))]
        self.criterion = len(runs.t) * (np.log(self._noise) + 1) + 2 * self.dfs[0]

    @property
    def rank(self) -> int:
        return len(self._functions) - 1

    def grown(self) -> Self:
        """The smooth function that would fit most of each curve's residuals takes over some of the noise."""
        smoother, sums = self._for_components, self._sums
        covariance = smoother.covariance(sums.gram, smoother.first_lambda)
        values, vectors = np.linalg.eigh(covariance)
        root = smoother.axis.transform @ vectors * np.sqrt(values.clip(0))
        best = np.linalg.eigh(root.T @ sums.residual_products(self._functions, self._noise) @ root)[1][:, -1]
        grown, size = copy(self), np.sqrt(_FIRST_SHARE * self._noise * sums.point_count)
        grown._functions = np.vstack([self._functions, size * root @ best])
        grown.lambdas, grown._noise = [*self.lambdas, smoother.first_lambda], self._noise * (1 - _FIRST_SHARE)
        return grown

    def settle(self) -> bool:
        """Whether it did. A component that fades ends the trial."""
        criteria: list[float] = []
        for _ in range(_MOST_ROUNDS):
            self._improve()
            criteria = [*criteria[-2:], self.criterion]
            if len(criteria) > 2 and (self.has_faded or max(criteria) - min(criteria) < _IMMATERIAL):
                return True
        return False

    def _improve(self) -> None:
        expected, misfit = self._sums.expected(self._functions, self._noise)
        self._refit(self._standardized(expected))
        df = sum(self.dfs)
        left = max(misfit.residual_df - df, misfit.residual_df / 2)
        self._noise = max(misfit.sse / left, self._least_noise)
        self.criterion = misfit.deviance + 2 * df

    def _standardized(self, expected: Expected) -> Expected:
        """Centre and whiten the scores, which saves hundreds of rounds (Liu, Rubin and Wu 1998, Biometrika 85).

        The components then go in order of strength.
        """
        count, loadings = self._sums.curve_count, self._functions[1:]
        shift = expected.moments[0, 1:] / count
        if self._resistance is not None:
            rough = self._functions @ self._resistance.T
            drag = rough[1:] @ rough.T / (count * self._noise)
            shift = np.linalg.lstsq(np.eye(len(drag)) + drag[:, 1:], shift - drag[:, 0], rcond=1e-13)[0]
        centering = np.column_stack([-shift, np.eye(len(shift))])
        root = np.linalg.cholesky(centering @ expected.moments @ centering.T / count)
        scaled = root.T @ loadings
        strengths, turns = np.linalg.eigh(scaled @ self._sums.gram @ scaled.T / self._noise)
        strengths, turns = strengths[::-1], turns.T[::-1]
        # Noise alone would give a direction a sum of squares that varies by √(2n).
        self.has_faded = strengths[-1] < np.sqrt(2 * count)
        self._functions = np.vstack([self._functions[0] + shift @ loadings, turns @ scaled])
        return expected.mixed(np.vstack([np.eye(1, self.rank + 1), turns @ np.linalg.solve(root, centering)]))

    def _refit(self, expected: Expected) -> None:
        """Each function in turn."""
        sums, functions = self._sums, self._functions
        self._errors, self.dfs = np.zeros(sums.gram.shape), []
        for place, lambda_ in enumerate(self.lambdas):
            smoother = self._for_components if place else self._for_mean
            grams, transform = sums.matrices(expected.bands[place]), smoother.axis.transform
            functions[place] = 0
            right = expected.pulls[place] - functions.ravel() @ grams.reshape(-1, sums.size)
            spread = transform @ smoother.covariance(grams[place], lambda_)
            functions[place] = transform @ (coordinates := right @ spread)
            self._errors += (errors := spread @ transform.T)
            self.dfs.append(df := float(np.vdot(errors, grams[place])))
            self.lambdas[place] = smoother.next_lambda(lambda_, coordinates, df, self._noise)

    def model(self, least: int) -> SparseModel:
        """The smoothest functions get a trace of variance, so that there are always `least` components."""
        basis, spare = self._basis, self._for_components.axis.transform.T[:least]
        trace = 1e-9 * self._sums.squares / self._sums.point_count * basis.length
        falling = np.sqrt(trace / np.arange(1, len(spare) + 1))[:, None]
        loadings = np.vstack([self._functions[1:], falling * spare])
        return SparseModel.of_surface(
            Curves(basis, self._level + self._functions[:1]),
            Surface(basis, basis, loadings.T @ loadings),
            self._noise,
            Surface(basis, basis, self._noise * self._errors),
        )
