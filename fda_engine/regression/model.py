"""Fitting a model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fda_engine.approximation import project
from fda_engine.arrays import Array, Indices, deal, ratio, row_squares
from fda_engine.basis import Basis, Constant
from fda_engine.curves import Curves
from fda_engine.decomposition.reduction import blind_directions, reduced_directions
from fda_engine.errors import InputError, within
from fda_engine.regression import families
from fda_engine.regression.covariates import Integral, Numbers
from fda_engine.regression.criteria import fold_count
from fda_engine.regression.design import Design
from fda_engine.regression.families import Family
from fda_engine.regression.selection import blind_lambdas, search_lambdas, searched
from fda_engine.regression.terms import INTERCEPT, Term, evaluate, summed, term_field
from fda_engine.smoothing.search import Search, warn_of_limits

_UNIT = Constant((0, 1))


def as_response(values: Array) -> Curves:
    """Numbers as curves that are constant on [0, 1], so that ∫(y − ŷ)² is (y − ŷ)²."""
    return Curves(_UNIT, values[:, None])


def predict(terms: Sequence[Term], coefficients: Sequence[Array], t: Array) -> Array:
    """The linear predictor as [curve, point], for each term's coefficients as [channel, function]."""
    channels, effects = [], []
    for term, each in zip(terms, coefficients, strict=True):
        # Combining the channels first keeps them few, however many points a raw covariate has.
        fold = not term.covariate.varies and each.shape[0] > each.shape[1]
        channels.append(term.covariate.channels(t, each if fold else None))
        rest = np.eye(each.shape[1]) if fold else each
        effects.append((term.basis.expand(rest, t) if term.basis else np.repeat(rest, len(t), axis=1))[None])
    predicted: Array = summed(channels, effects)[0]
    return predicted


def predict_curves(terms: Sequence[Term], coefficients: Sequence[Array], basis: Basis) -> Curves:
    """Predictions projected on `basis`."""
    return project(
        lambda t: predict(terms, coefficients, t), basis, *(term.factors(basis.domain) for term in terms)
    )


def _confined(term: Term, directions: Array) -> Term:
    covariate = term.covariate
    assert isinstance(covariate, Integral)
    assert covariate.reduction
    settled = replace(covariate.reduction, components=len(directions))
    return replace(term, covariate=replace(covariate, reduction=settled, directions=directions))


@dataclass(frozen=True)
class Model:
    """Minimise Σᵢwᵢ∫(yᵢ − ŷᵢ)² plus the terms' penalties (Ramsay and Silverman 2005, chapters 12 to 16)."""

    response: Curves
    terms: Sequence[Term]
    weights: Array
    family: Family = "gaussian"

    @property
    def scalar(self) -> bool:
        return self.response.basis is _UNIT

    @property
    def reduced(self) -> bool:
        """Whether some effect's basis is made from the data."""
        return any(isinstance(term.covariate, Integral) and term.covariate.reduction for term in self.terms)

    def points(self, count: int) -> Array:
        return np.zeros(1) if self.scalar else self.response.points(count)

    def design(self, rows: Indices | None = None, *, blind: bool = False) -> Design:
        """With components found from the curves `rows`, by default all; if `blind`, without a look at the response."""
        terms = list(self.terms)
        for place, term in enumerate(terms):
            if isinstance(covariate := term.covariate, Integral) and (reduction := covariate.reduction):
                curves, response = (
                    each if rows is None else each[rows] for each in (covariate.curves, self.response)
                )
                with within(*term_field(term.name)):
                    if blind:
                        found = blind_directions(curves, reduction.components)
                    else:
                        found = reduced_directions(
                            curves, response, reduction.estimator, reduction.components
                        )
                if self.family != "gaussian" and reduction.components == "cv" and not blind:
                    found = found[: self._likeliest_count(term, found)]
                terms[place] = _confined(term, found)
        return Design.of(self.response, terms, self.weights)

    def _likeliest_count(self, term: Term, directions: Array) -> int:
        """By the corrected criterion of Hurvich and Tsai (1989, Biometrika 76), among those that have a fit."""
        level, size, criteria = Term(INTERCEPT, Numbers(np.ones(len(self.weights)))), len(self.weights), []
        with suppress(InputError):
            for count in range(1, min(len(directions), size // 4) + 1):
                design = Design.of(self.response, [level, _confined(term, directions[:count])], self.weights)
                linear = design.fitted(families.maximize_likelihood(design, self.family, np.empty(0)))
                criteria.append(
                    families.misfit(design, self.family, linear) + (count + 1) * size / (size - count - 2)
                )
        return int(np.argmin(criteria)) + 1 if criteria else 1

    def fit(self, design: Design | None = None) -> Fit:
        design = design or self.design()
        model = replace(self, terms=design.terms)
        if self.family == "gaussian":
            lambdas, searches = search_lambdas(design)
            return Fit(model, design, lambdas, searches, design.solve(lambdas))

        # λ is chosen on the working model, in turn with the fit (Breslow and Clayton 1993, JASA 88).
        working = families.working_design(
            design, self.family, families.starting_point(self.family, design.values)
        )
        lambdas, searches = search_lambdas(working, blind_lambdas(working), families.DISPERSION)
        solution = families.maximize_likelihood(design, self.family, lambdas)
        reach, moves = np.full(len(lambdas), np.log(10)), np.zeros(len(lambdas))
        for _ in range(40 if searched(design) else 0):
            working = families.working_design(design, self.family, design.fitted(solution))
            wanted, searches = search_lambdas(working, lambdas, families.DISPERSION)
            # A working model is good only nearby. Near separation it would throw λ back and forth.
            before, moves = moves, np.log(ratio(wanted, lambdas, 1))
            reach = np.where(before * moves < 0, reach / 2, reach)
            moved = lambdas * np.exp(moves := moves.clip(-reach, 3 * reach))
            try:
                lambdas, solution = moved, families.maximize_likelihood(design, self.family, moved, solution)
            except InputError:  # the last λ was the least that has a fit
                break
            if np.abs(moves).max() < 1e-3:
                break
        return Fit(model, design, lambdas, searches, solution)


@dataclass(frozen=True)
class Fit:
    """`lambdas` and `searches` follow the design's knobs."""

    model: Model
    design: Design
    lambdas: Array
    searches: dict[int, Search]
    solution: Array

    def warn_of_limits(self) -> None:
        for place, search in self.searches.items():
            with within(*term_field(self.model.terms[self.design.knobs[place].term].name)):
                warn_of_limits(search.lambdas, self.lambdas[[place]])

    @cached_property
    def coefficients(self) -> list[Array]:
        """Each term's, as [channel, function]."""
        return [each[0] for each in self.design.coefficients(self.solution[None])]

    @cached_property
    def linear(self) -> Array:
        """The linear predictor at the nodes."""
        return self.design.fitted(self.solution)

    @cached_property
    def working(self) -> Design:
        """The least-squares problem that this fit solves."""
        family = self.model.family
        return (
            self.design if family == "gaussian" else families.working_design(self.design, family, self.linear)
        )

    def at(self, lambdas: Array) -> Fit:
        return replace(self, lambdas=lambdas, solution=self._solve(self.design, lambdas))

    def refit(self, counts: Indices | None = None, values: Array | None = None) -> list[Array]:
        """The coefficients at the same λ, with each curve counted so many times, or other `values` at the nodes."""
        design, model = self.design, self.model
        if model.reduced:
            if values is not None:
                model = replace(model, response=project_nodes(model.response, design, values))
            design = model.design(None if counts is None else np.repeat(np.arange(len(counts)), counts))
        weights = model.weights if counts is None else model.weights * counts
        design = replace(design, weights=weights, values=design.values if values is None else values)
        return [each[0] for each in design.coefficients(self._solve(design, self.lambdas)[None])]

    def _solve(self, design: Design, lambdas: Array) -> Array:
        if self.model.family == "gaussian":
            return design.solve(lambdas)
        return families.maximize_likelihood(
            design, self.model.family, lambdas, None if self.model.reduced else self.solution
        )

    @cached_property
    def sse(self) -> float:
        return float(self.error_of(families.mean_of(self.model.family, self.linear)).sum())

    def error_of(self, fitted: Array) -> Array:
        """wᵢ∫(yᵢ − ŷᵢ)² for ŷ at the nodes."""
        return self.model.weights * ((self.design.values - fitted) ** 2 @ self.design.rule.weights)

    def r_squared(self, sse: float) -> float:
        return 1 - float(ratio(sse, float(self._variation(self.design.values) @ self.design.rule.weights), 1))

    def pointwise_r_squared(self, t: Array) -> Array:
        observed = self.model.response(t)
        sse = self.model.weights @ (observed - predict(self.model.terms, self.coefficients, t)) ** 2
        return 1 - ratio(sse, self._variation(observed), 1)

    def _variation(self, values: Array) -> Array:
        """The sum of squares about the mean at each point, or 0 where that is only rounding."""
        weights = self.model.weights
        total = weights @ (values - weights @ values / weights.sum()) ** 2
        return np.where(total > weights.sum() * (1e-14 * np.abs(values).max()) ** 2, total, 0)

    def leverages(self) -> Array:
        """As [function of t, curve], in a separable model."""
        working = self.working
        return working.weights * row_squares(working.matrix @ working.solver(self.lambdas).roots)

    def held_out(self) -> Array:
        """Each curve's ŷ at the nodes from a fit without it, at the same λ and counts of components."""
        design, model = self.design, self.model
        too_few = "Without some curve the model is not identified, so it cannot be cross-validated."
        if (
            design.layout.separable
            and design.layout.excess is None
            and model.family == "gaussian"
            and not model.reduced
        ):
            if (slack := 1 - self.leverages().T).min() < 1e-9:
                raise InputError(too_few, "cross_validation")
            functions = design.shared_functions
            scores = (design.values - self.linear) * design.rule.weights @ functions
            return self.linear - (scores / slack - scores) @ functions.T
        fitted, count = np.empty(design.values.shape), len(model.weights)
        channels = [term.covariate.channels(design.rule.nodes) for term in model.terms]
        functions_at_nodes = [term.functions(design.rule.nodes) for term in model.terms]
        for rows in deal(self.error_of(self.linear), fold_count(count)):
            try:
                refitted = [each[None] for each in self.refit(1 - np.bincount(rows, minlength=count))]
            except InputError:
                raise InputError(too_few, "cross_validation") from None
            fitted[rows] = evaluate([each[rows] for each in channels], functions_at_nodes, refitted)[0]
        return families.mean_of(model.family, fitted)


def project_nodes(like: Curves, design: Design, values: Array) -> Curves:
    """Values at the design's nodes as curves in the basis of `like`."""
    roots = np.sqrt(design.rule.weights)
    functions = roots[:, None] * like.basis.design(design.rule.nodes)
    return Curves(like.basis, np.asarray(np.linalg.lstsq(functions, (values * roots).T)[0].T, dtype=float))
