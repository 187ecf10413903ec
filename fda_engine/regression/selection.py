"""Choosing each term's λ."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fda_engine.arrays import Array, Indices, ratio
from fda_engine.basis.penalty import TargetDf
from fda_engine.errors import InputError, within
from fda_engine.regression.design import Design, Factor
from fda_engine.regression.terms import INTERCEPT
from fda_engine.smoothing.search import (
    Search,
    candidates,
    choose,
    lambda_for_df,
    limits_reached,
    warn_of_limits,
)

_MOST_SWEEPS = 12


def blind_lambdas(design: Design) -> Array:
    """λ chosen without a look at the response, as a permutation test needs.

    A term that asks for a search keeps half of its penalised degrees of freedom; the intercept keeps 95%.
    """
    shares = {j: 0.95 if design.terms[j].name == INTERCEPT else 0.5 for j in _searched(design)}
    lambdas = np.array(
        [
            term.penalty.lambda_ if isinstance(term.penalty.lambda_, float | int) else _middle(design, j)
            for j, term in enumerate(design.terms)
        ],
        dtype=float,
    )
    _meet_df(design, lambdas, shares)
    return lambdas


def cross_validated_lambdas(design: Design) -> tuple[Array, dict[int, Search]]:
    """Minimise Σᵢwᵢ∫(yᵢ − ŷ₍₋ᵢ₎)², one term's whole range of λ at a time, until none moves."""
    lambdas, searched = blind_lambdas(design), _searched(design)
    searches: dict[int, Search] = {}
    if not searched:
        return lambdas, searches
    validation = _Validation(design, lambdas)
    ranges = {j: candidates(_Path.of_all_curves(design, lambdas, j).roughness) for j in searched}
    settled = 0
    for j in searched[::-1] * _MOST_SWEEPS:
        errors = validation.errors(lambdas, j, np.append(ranges[j], lambdas[j]))
        searches[j] = Search("cv", ranges[j], errors[:-1])
        lambdas[j] = choose(ranges[j], errors[None, :-1])[0]
        _meet_df(design, lambdas, {})
        settled = settled + 1 if errors[-1] <= errors.min() * (1 + 1e-7) else 1
        if settled >= len(searched) and len(searches) == len(searched):
            break
    for j in searched:
        with within(*design.terms[j].field):
            warn_of_limits(limits_reached(ranges[j], lambdas[[j]]))
    return lambdas, searches


def fold_count(curve_count: int) -> int:
    """Curves are left out one at a time, until there are so many that groups give the same λ."""
    return curve_count if curve_count <= 256 else 32


def _searched(design: Design) -> list[int]:
    return [
        j
        for j, term in enumerate(design.terms)
        if isinstance(term.penalty.lambda_, str) and len(design.penalized[j])
    ]


def _middle(design: Design, term: int) -> float:
    """A λ in the middle of the term's spectrum."""
    diagonal = design.gram.diagonal()[design.penalized[term]]
    return float(np.exp(np.log(diagonal[diagonal > 0]).mean())) if diagonal.any() else 0.0


def _meet_df(design: Design, lambdas: Array, shares: Mapping[int, float]) -> None:
    """Set the λ of each term with a df target, or a share of its penalised df to keep, given the rest."""
    targets = {
        j: term.penalty.lambda_.df
        for j, term in enumerate(design.terms)
        if isinstance(term.penalty.lambda_, TargetDf)
    }
    for _ in range(50 if targets else 1):
        before = lambdas.copy()
        for j in sorted({*targets, *shares}):
            roughness = _Path.of_all_curves(design, lambdas, j).roughness
            if j in targets:
                free = np.zeros(design.terms[j].basis.size - len(roughness))
                with within(*design.terms[j].field):
                    lambdas[j] = lambda_for_df(np.append(free, roughness), targets[j])
            elif determined := int(np.isfinite(roughness).sum()):
                lambdas[j] = lambda_for_df(roughness, shares[j] * determined)
        if np.allclose(lambdas, before, rtol=1e-6, atol=0):
            return


@dataclass(frozen=True)
class _Path:
    """The solutions for every λ of one term, from one factorisation at λ₀.

    With M the matrix at λ₀, S the term's penalised unknowns and SᵀM⁻¹S = V·diag(h)·Vᵀ, Woodbury's
    identity gives b(λ) = b(λ₀) − M⁻¹SV·diag((λ − λ₀) / (1 + (λ − λ₀)h))·VᵀSᵀb(λ₀).
    """

    factor: Factor
    unknowns: Indices
    middle: float
    responses: Array
    spectrum: Array
    directions: Array

    @classmethod
    def of(cls, design: Design, factor: Factor, term: int, middle: float) -> Self:
        unknowns = design.penalized[term]
        responses = factor.solve(np.eye(len(design.gram))[:, unknowns])
        spectrum, directions = np.linalg.eigh(responses[unknowns])
        return cls(factor, unknowns, middle, responses, spectrum.clip(0), directions)

    @classmethod
    def of_all_curves(cls, design: Design, lambdas: Array, term: int) -> Self:
        middle = _middle(design, term)
        return cls.of(design, design.factor(_replaced(lambdas, term, middle)), term, middle)

    @property
    def roughness(self) -> Array:
        """Infinite in directions that the data do not reach."""
        slack = 1 - self.middle * self.spectrum
        return ratio(self.spectrum, np.where(slack > 1e-9, slack, 0), np.inf)

    def solutions(self, right: Array, lambdas: Array) -> Array:
        """As [λ, unknown]."""
        start = self.factor.solve(right)
        slack = (1 - self.middle * self.spectrum).clip(0)
        gains = ratio((lambdas - self.middle)[:, None], slack + np.outer(lambdas, self.spectrum))
        return (
            start - (gains * (start[self.unknowns] @ self.directions)) @ (self.responses @ self.directions).T
        )


def _replaced(lambdas: Array, term: int, value: float) -> Array:
    return np.where(np.arange(len(lambdas)) == term, value, lambdas)


class _Validation:
    """Held-out error, measured from a reference fit so that a large mean costs no digits."""

    def __init__(self, design: Design, lambdas: Array) -> None:
        self._design = design
        self._right = design.cross(design.values)
        self._reference = design.factor(lambdas).solve(self._right)
        self._residuals = design.residuals(self._reference)
        self._sse = design.weights * (self._residuals**2 @ design.rule.weights)
        # Dealt in order of their error, folds are alike and do not depend on the order of the curves.
        order = np.argsort(self._sse, kind="stable")
        count = fold_count(len(order))
        self._folds = [order[start::count] for start in range(count)]

    def errors(self, lambdas: Array, term: int, choices: Array) -> Array:
        design, middle = self._design, _middle(self._design, term)
        errors = []
        for rows in self._folds:
            gram = design.gram_of(rows)
            factor = design.try_factor(design.gram - gram, _replaced(lambdas, term, middle))
            if not isinstance(factor, Factor):
                continue  # the other curves cannot predict these at any λ
            right = self._right - design.cross(design.values, rows)
            moves = _Path.of(design, factor, term, middle).solutions(right, choices) - self._reference
            errors.append(
                self._sse[rows].sum()
                + np.vecdot(moves @ gram - 2 * design.cross(self._residuals, rows), moves)
            )
        if not errors:
            raise InputError(
                "There are too few curves to choose lambda by leaving one out. Give lambda as a number.",
                *design.terms[term].field,
            )
        total: Array = np.sum(errors, axis=0)
        return total
