"""A smooth mean and a few smooth components, fitted to pooled points by EM."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fda_engine.arrays import Array
from fda_engine.basis import Basis
from fda_engine.basis.penalty import Emphasis, Penalty, penalty_root
from fda_engine.curves import Curves, Surface
from fda_engine.decomposition.pooled_sums import Expected, PooledSums
from fda_engine.decomposition.sparse import LEAST_NOISE, SparseModel, no_variation
from fda_engine.samples import Runs
from fda_engine.smoothing.axis import Axis

MOST_FUNCTIONS = 50
"""The components are held in so many of the basis's smoothest functions."""
MOST_ROUNDS = 300
_IMMATERIAL = 0.2  # a change in the criterion over two rounds
_CREEP = 0.005  # the same as a share of all that a component has gained, for each twenty rounds gone
_FIRST_SHARE = 0.3  # of the noise, which a new component starts with


class Variation(NamedTuple):
    """Functions with independent standard normal amplitudes, as rows of coefficients; and white noise's variance."""

    loadings: Array
    noise: float


@dataclass(frozen=True)
class _Smoother:
    """Fits one function. `density` is what the points weigh on a function of unit norm."""

    axis: Axis
    given: float | None
    density: float

    @classmethod
    def of(
        cls, basis: Basis, penalty: Penalty, density: float, spacing: Emphasis | None, most: int | None = None
    ) -> Self:
        given = penalty.lambda_ if isinstance(penalty.lambda_, float | int) else None
        if spacing and given is None:
            axis = Axis.emphasized(basis, penalty.operator, lambda t: spacing(t) ** (2 * penalty.order - 1))
        else:
            axis = Axis.of(basis, Penalty(penalty.operator))
        smoothest = np.argsort(axis.roughness, kind="stable")[:most]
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


class PooledFit:
    """Row 0 of `functions` is the mean less `level`, and the others are the components times their deviations."""

    def __init__(
        self,
        runs: Runs,
        basis: Basis,
        mean_penalty: Penalty,
        component_penalty: Penalty,
        spacing: Emphasis | None,
    ) -> None:
        self.basis, density = basis, len(runs.t) / basis.length
        self._for_mean = _Smoother.of(basis, mean_penalty, density, spacing)
        self._for_components = _Smoother.of(basis, component_penalty, density, spacing, MOST_FUNCTIONS)
        # A searched λ must not resist centring: it would grow until the scores held all that bends in the mean.
        given = self._for_mean.given
        self._resistance = np.sqrt(given) * penalty_root(basis, mean_penalty.operator) if given else None
        # Fitting what the mean adds to the level, where that is free, keeps the digits that a large level costs.
        free = self._for_mean.axis.transform[:, self._for_mean.axis.roughness == 0]
        t = np.linspace(*basis.domain, basis.resolution)
        self._level = free @ np.linalg.lstsq(basis.design(t) @ free, np.full(len(t), runs.values.mean()))[0]
        self.sums = PooledSums(runs, basis, self._level)
        if self.sums.squares <= 1e-26 * (runs.values @ runs.values):
            raise no_variation()
        self._least_noise = LEAST_NOISE * self.sums.squares / len(runs.t)
        self._trace = 1e-9 * self.sums.squares / density
        self._start()

    def _start(self) -> None:
        sums = self.sums
        self._errors = self._for_mean.first_fit(sums.gram)
        mean = self._errors @ sums.pull
        self.functions, self.lambdas, self.has_faded = mean[None], [self._for_mean.first_lambda], False
        self.noise = max(float(sums.squares - mean @ sums.pull) / sums.point_count, self._least_noise)
        self.dfs = [float(np.vdot(self._errors, sums.gram))]
        self.criterion = sums.point_count * (np.log(self.noise) + 1) + 2 * self.dfs[0]

    def restarted(self, sums: PooledSums) -> Self:
        """With no components, on other sums of the same points."""
        fresh = copy(self)
        fresh.sums = sums
        fresh._start()
        return fresh

    @property
    def rank(self) -> int:
        return len(self.functions) - 1

    @property
    def variation(self) -> Variation:
        return Variation(self.functions[1:], self.noise)

    def grown(self) -> Self:
        """The smooth function that would fit most of each curve's residuals takes over some of the noise."""
        smoother, sums = self._for_components, self.sums
        covariance = smoother.covariance(sums.gram, smoother.first_lambda)
        values, vectors = np.linalg.eigh(covariance)
        root = smoother.axis.transform @ vectors * np.sqrt(values.clip(0))
        best = np.linalg.eigh(root.T @ sums.residual_products(self.functions, self.noise) @ root)[1][:, -1]
        grown, size = copy(self), np.sqrt(_FIRST_SHARE * self.noise * sums.point_count)
        grown.functions = np.vstack([self.functions, size * root @ best])
        grown.lambdas, grown.noise = [*self.lambdas, smoother.first_lambda], self.noise * (1 - _FIRST_SHARE)
        return grown

    def settle(self) -> bool:
        """Whether it did. A component that fades ends the trial."""
        criteria = [self.criterion]
        for done in range(1, MOST_ROUNDS + 1):
            self._improve()
            criteria.append(self.criterion)
            # On all but noiseless curves, EM creeps on for hundreds of rounds after a vast gain.
            slack = max(_IMMATERIAL, _CREEP * (criteria[0] - self.criterion) * (done // 20))
            if done > 2 and (self.has_faded or max(criteria[-3:]) - min(criteria[-3:]) < slack):
                return True
        return False

    def _improve(self) -> None:
        expected, misfit = self.sums.expected(self.functions, self.noise)
        self._refit(self._standardized(expected))
        df = sum(self.dfs)
        left = max(misfit.residual_df - df, misfit.residual_df / 2)
        self.noise = max(misfit.sse / left, self._least_noise)
        self.criterion = misfit.deviance + 2 * df

    def _standardized(self, expected: Expected) -> Expected:
        """Centre and whiten the scores, which saves hundreds of rounds (Liu, Rubin and Wu 1998, Biometrika 85).

        The components then go in order of strength.
        """
        count, loadings = self.sums.curve_count, self.functions[1:]
        shift = expected.moments[0, 1:] / count
        if self._resistance is not None:
            rough = self.functions @ self._resistance.T
            drag = rough[1:] @ rough.T / (count * self.noise)
            shift = np.linalg.lstsq(np.eye(len(drag)) + drag[:, 1:], shift - drag[:, 0], rcond=1e-13)[0]
        centering = np.column_stack([-shift, np.eye(len(shift))])
        root = np.linalg.cholesky(centering @ expected.moments @ centering.T / count)
        scaled = root.T @ loadings
        strengths, turns = np.linalg.eigh(scaled @ self.sums.gram @ scaled.T / self.noise)
        strengths, turns = strengths[::-1], turns.T[::-1]
        # Noise alone would give a direction a sum of squares that varies by √(2n).
        self.has_faded = strengths[-1] < np.sqrt(2 * count)
        self.functions = np.vstack([self.functions[0] + shift @ loadings, turns @ scaled])
        return expected.mixed(np.vstack([np.eye(1, self.rank + 1), turns @ np.linalg.solve(root, centering)]))

    def _refit(self, expected: Expected) -> None:
        """Each function in turn."""
        sums, functions = self.sums, self.functions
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
            self.lambdas[place] = smoother.next_lambda(lambda_, coordinates, df, self.noise)

    def model(self, least: int, variation: Variation) -> SparseModel:
        """The smoothest functions get a trace of variance, so that there are always `least` components."""
        basis, spare = self.basis, self._for_components.axis.transform.T[:least]
        falling = np.sqrt(self._trace / np.arange(1, len(spare) + 1))[:, None]
        loadings = np.vstack([variation.loadings, falling * spare])
        return SparseModel.of_surface(
            Curves(basis, self._level + self.functions[:1]),
            Surface(basis, basis, loadings.T @ loadings),
            variation.noise,
            Surface(basis, basis, self.noise * self._errors),
        )
