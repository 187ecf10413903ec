"""The marginal likelihood of answers, and its maximum by EM (Bock and Aitkin 1981, Psychometrika 46)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from scipy.special import expit, log_expit, ndtri

from fda_engine.arrays import Array, Indices, Interval, ratio
from fda_engine.newton import Expansion, minimize

NODES = 41


@dataclass(frozen=True)
class Answers:
    """`right` and `answered` are [person, item]. Ability is standard normal, on equally spaced `nodes`."""

    right: Array
    answered: Array
    nodes: Array

    @classmethod
    def of(cls, responses: Array, domain: Interval) -> Self:
        answered = ~np.isnan(responses)
        count = int(np.clip(4 * np.sqrt(responses.shape[1]) + 10, NODES, 161))
        return cls(np.where(answered, responses, 0), answered.astype(float), np.linspace(*domain, count))

    def __getitem__(self, people: Indices) -> Answers:
        return Answers(self.right[people], self.answered[people], self.nodes)

    @cached_property
    def _outcomes(self) -> Array:
        return np.hstack([self.right, self.answered - self.right])

    def posterior(self, logs: Array, center: float = 0, spread: float = 1) -> tuple[Array, float]:
        """As [person, node], and the log-likelihood. `logs` holds log P for each item, then log(1 − P)."""
        prior = -(((self.nodes - center) / spread) ** 2) / 2
        joint = self._outcomes @ logs + (prior - np.logaddexp.reduce(prior))
        peaks = joint.max(axis=1, keepdims=True)
        np.exp(np.maximum(joint - peaks, -60, out=joint), out=joint)
        totals = joint.sum(axis=1, keepdims=True)
        return np.divide(joint, totals, out=joint), float(np.sum(peaks + np.log(totals)))

    def counts(self, posterior: Array) -> tuple[Array, Array]:
        """The expected right and wrong answers, as [item, node]."""
        right, wrong = np.split(self._outcomes.T @ posterior, 2)
        return right, wrong

    def first_posterior(self) -> Array:
        """About the normal score of each person's rank, which makes ability rise with the share right."""
        easiness = ratio(self.right.sum(axis=0), self.answered.sum(axis=0))
        shares = ratio((self.right - self.answered * easiness).sum(axis=1), self.answered.sum(axis=1))
        ordered = np.sort(shares := shares.round(12))
        ranks = (ordered.searchsorted(shares) + ordered.searchsorted(shares, "right")) / (2 * len(shares))
        weights = np.exp(-4 * (self.nodes - ndtri(ranks)[:, None]) ** 2) + 1e-30
        posterior: Array = weights / weights.sum(axis=1, keepdims=True)
        return posterior


class ItemModel(Protocol):
    def logs(self, coordinates: Array) -> Array:
        """log P as [item, node], over log(1 − P)."""

    def prior(self, coordinates: Array) -> float:
        """What the misfit adds to the negative log-likelihood."""

    def misfit(self, right: Array, wrong: Array) -> Callable[[Array, Indices], Expansion]:
        """The negative log-likelihood of these counts at the nodes."""


@dataclass(frozen=True)
class LogOdds:
    """log P / (1 − P) is linear in the coordinates. `design` is [node, coordinate]."""

    design: Array

    def logs(self, coordinates: Array) -> Array:
        odds = coordinates @ self.design.T
        return np.asarray(log_expit(np.vstack([odds, -odds])), dtype=float)

    def prior(self, coordinates: Array) -> float:
        return 0.0

    def misfit(self, right: Array, wrong: Array) -> Callable[[Array, Indices], Expansion]:
        def expand(coordinates: Array, rows: Indices) -> Expansion:
            odds, totals = coordinates @ self.design.T, right[rows] + wrong[rows]
            chances = expit(odds)
            return Expansion(
                np.sum(totals * np.logaddexp(0, odds) - right[rows] * odds, axis=1),
                (totals * chances - right[rows]) @ self.design / 2,
                (self.design.T * (totals * chances * expit(-odds) / 2)[:, None]) @ self.design,
            )

        return expand


@dataclass(frozen=True)
class Maximum:
    coordinates: Array
    posterior: Array
    log_likelihood: float
    converged: bool


def maximize_items(
    answers: Answers, model: ItemModel, posterior: Array, start: Array, stiffness: Array, steps: int = 30
) -> Array:
    return minimize(model.misfit(*answers.counts(posterior)), start, stiffness, 1e-9, 0, steps).coefficients


def expectation_maximization(
    answers: Answers, model: ItemModel, start: Array, stiffness: Array, tolerance: float = 1e-4
) -> Maximum:
    """Until a cycle gains less than `tolerance` for each item. Cycles are extrapolated as in SQUAREM
    (Varadhan and Roland 2008, Scandinavian Journal of Statistics 35).
    """

    def step(coordinates: Array) -> tuple[Array, float]:
        """The next coordinates, and the penalised objective at these."""
        posterior, log_likelihood = answers.posterior(model.logs(coordinates))
        objective = np.sum(stiffness * coordinates**2) + model.prior(coordinates) - log_likelihood
        return maximize_items(answers, model, posterior, coordinates, stiffness, steps=2), float(objective)

    coordinates, before, converged, longest = start, np.inf, False, 4.0
    for _ in range(200):
        first, objective = step(coordinates)
        if converged := before - objective < tolerance * len(start):
            break
        (second, reached), before = step(first), objective
        change, bend = first - coordinates, second - 2 * first + coordinates
        stride = float(np.clip(ratio(float(np.linalg.norm(change)), float(np.linalg.norm(bend))), 1, longest))
        third, leapt = step(coordinates + 2 * stride * change + stride**2 * bend)
        coordinates, longest = (
            (third, max(longest, 2 * stride)) if leapt <= reached else (second, max(2, stride / 2))
        )
    return Maximum(coordinates, *answers.posterior(model.logs(coordinates)), converged)
