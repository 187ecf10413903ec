"""The `regression` method."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fda_engine import regression as engine
from fda_engine.arrays import Array
from fda_engine.basis import Basis, Grid
from fda_engine.basis.base import check_covers
from fda_engine.basis.penalty import NO_PENALTY, Penalty
from fda_engine.basis.quadrature import rule_for
from fda_engine.errors import InputError, curve_name, within
from fda_engine.regression.selection import fold_count
from fda_engine.regression.terms import INTERCEPT, term_field
from fda_methods.cost import ELEMENTS, FLOPS, Cost
from fda_methods.method import JobSpec, Method, Pending, Work
from fda_methods.schema import Result, Spec
from fda_methods.vocabulary.bases import BasisSpec, Setting
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock
from fda_methods.vocabulary.coefficients import CoefficientSet, Pointwise, coefficient_set, grid_points
from fda_methods.vocabulary.penalties import EffectPenalty, LambdaSearch, lambda_search
from fda_methods.vocabulary.permutation import PermutationOptions, PermutationTest
from fda_methods.vocabulary.preparation import Source
from fda_methods.vocabulary.roster import PerCurveResult, Roster
from fda_methods.vocabulary.scalars import Scalars, numbers


class Effect(Spec):
    """How an effect β(t) is held. A basis alone is unpenalised; with neither, both are chosen."""

    basis: BasisSpec | None = None
    penalty: EffectPenalty | None = None


class ScalarTerm(Effect):
    """β(t)·z, with one number z for each curve."""

    type: Literal["scalar"]
    covariate: Scalars


class ConcurrentTerm(Effect):
    """β(t)·x(t), where x covers the response's domain."""

    type: Literal["concurrent"]
    covariate: CurvesBlock


class RegressionSpec(JobSpec):
    """Minimise Σ w∫(y − ŷ)² plus each term's penalty."""

    method: Literal["regression"]
    response: CurvesBlock
    terms: Annotated[
        dict[str, Annotated[ScalarTerm | ConcurrentTerm, Field(discriminator="type")]], Field(max_length=100)
    ]
    """By name. Covariates are not centred."""
    intercept: Effect | bool = Effect()
    weights: Scalars | None = None
    """One positive number for each curve, used as given."""
    permutation_test: PermutationOptions | None = None
    """Test whether the terms explain anything, by permuting the responses."""


class TermResult(Result):
    effect: CoefficientSet
    lambda_: float
    search: LambdaSearch | None = None


class RegressionResult(PerCurveResult):
    terms: dict[str, TermResult]
    fitted: CoefficientSet
    """Projected on the response's basis."""
    residuals: CoefficientSet
    sse: float
    r_squared: float
    """1 − sse / the total about the mean curve."""
    pointwise_r_squared: Pointwise
    permutation_test: PermutationTest | None = None


@dataclass(frozen=True)
class _Column:
    """A term whose covariate is matched but not yet fitted."""

    name: str
    covariate: Source | Array
    basis: Basis
    penalty: Penalty

    def term(self) -> engine.Term:
        covariate = self.covariate.curves() if isinstance(self.covariate, Source) else self.covariate
        return engine.Term(self.name, covariate, self.basis, self.penalty)


def prepare(spec: RegressionSpec) -> Work[RegressionResult]:
    response, columns = _read_model(spec)
    roster, options = response.roster, spec.permutation_test
    weights = _weights(spec.weights, roster)
    if options and (not spec.terms or len(roster) < 2):
        raise InputError(
            "A permutation test needs a term and two or more curves to permute.", "permutation_test"
        )

    def compute() -> RegressionResult | Pending[RegressionResult]:
        design = engine.Design(response.curves(), [column.term() for column in columns], weights)
        if options is None:
            return _result(spec, roster, design, None)
        test = engine.FTest(design, options.points)
        plan = test.plan(options.count, options.alpha, spec.seed or 0)
        lambdas = {column.name: float(value) for column, value in zip(columns, test.lambdas, strict=True)}
        return Pending(
            plan,
            lambda tally: _result(
                spec, roster, design, PermutationTest.of(plan.conclude(tally), options, lambdas)
            ),
        )

    return Work(compute, _cost(response, columns, options), response.basis.domain)


def _read_model(spec: RegressionSpec) -> tuple[Source, list[_Column]]:
    if INTERCEPT in spec.terms:
        raise InputError('The name "intercept" is reserved. Rename the term.', "terms", INTERCEPT)
    if not spec.terms and spec.intercept is False:
        raise InputError("The model has neither terms nor an intercept. Give it one.", "terms")
    lead = OpenBlock.of(spec.response, "response")
    blocks = {
        name: OpenBlock.of(term.covariate, "terms", name, "covariate")
        for name, term in spec.terms.items()
        if isinstance(term, ConcurrentTerm)
    }
    for block in blocks.values():
        lead = lead.narrowed_to(block)
    response = Source.of(lead)

    columns = []
    if spec.intercept is not False:
        effect = Effect() if spec.intercept is True else spec.intercept
        columns.append(_column(INTERCEPT, effect, np.ones(len(lead.roster)), response))
    for name, term in spec.terms.items():
        covariate: Source | Array
        if isinstance(term, ConcurrentTerm):
            covariate = Source.of(blocks[name].matched_to(lead.roster))
            check_covers(
                covariate.basis.domain, response.basis.domain, "the response's", "terms", name, "covariate"
            )
        else:
            with within("terms", name, "covariate"):
                covariate = numbers(term.covariate, lead.roster)
        columns.append(_column(name, term, covariate, response))
    return response, columns


def _column(name: str, effect: Effect, covariate: Source | Array, response: Source) -> _Column:
    with within(*term_field(name)):
        if effect.basis is None:
            penalty = (effect.penalty or EffectPenalty()).build()
            basis = engine.default_effect(response.basis, penalty, intercept=name == INTERCEPT)
        else:
            penalty = effect.penalty.build() if effect.penalty else NO_PENALTY
            with within("basis"):
                basis = effect.basis.build(Setting(response.basis.breaks, response.basis.period))
        check_covers(basis.domain, response.basis.domain, "the response's", "basis")
        penalty.check(basis)
    return _Column(name, covariate, basis, penalty)


def _weights(given: Scalars | None, roster: Roster) -> Array | None:
    if given is None:
        return None
    with within("weights", ids=roster.ids):
        weights = numbers(given, roster)
        if weights.min() <= 0:
            raise InputError(
                f"Weights must be positive, but {curve_name(int(weights.argmin()))} has {weights.min():g}. "
                "Use select to leave a curve out."
            )
    return weights


def _result(
    spec: RegressionSpec, roster: Roster, design: engine.Design, test: PermutationTest | None
) -> RegressionResult:
    t = grid_points(spec.grid, design.response.domain)
    fit = engine.regress(design, t)
    terms = {
        term.name: TermResult(
            effect=coefficient_set(effect, [term.name]), lambda_=float(value), search=lambda_search(search)
        )
        for term, effect, value, search in zip(
            design.terms, fit.effects, fit.lambdas, fit.searches, strict=True
        )
    }
    return RegressionResult(
        ids=roster.ids,
        generated_ids=roster.mark,
        terms=terms,
        fitted=coefficient_set(fit.fitted, roster),
        residuals=coefficient_set(fit.residuals, roster),
        sse=fit.sse,
        r_squared=fit.r_squared,
        pointwise_r_squared=Pointwise(t=t, values=fit.pointwise_r_squared),
        permutation_test=test,
    )


def _cost(response: Source, columns: list[_Column], options: PermutationOptions | None) -> Cost:
    count, basis = len(response.roster), response.basis
    sources = [column.covariate for column in columns if isinstance(column.covariate, Source)]
    products = [
        [c.basis, c.covariate.basis] if isinstance(c.covariate, Source) else [c.basis] for c in columns
    ]
    nodes = len(rule_for(basis.domain, [basis], *products).nodes)
    unknowns = sum(column.basis.size for column in columns)

    cost = sum((source.cost for source in sources), response.cost)
    cost += Cost.of_functions(2 * count, basis.size) + Cost.of_functions(
        len(columns) + 1, unknowns / len(columns) + 600
    )
    cost += Cost.of_passes(count * nodes, passes=10 + 2 * len(columns) ** 2, copies=6 + 2 * len(sources))
    solving = Cost((2 * nodes + unknowns) * unknowns**2 / FLOPS + 1e-3, (3 * nodes + 6 * unknowns) * unknowns)
    cost += solving if isinstance(basis, Grid) else solving + Cost.of_factoring(nodes, basis.size)
    searched = sum(isinstance(column.penalty.lambda_, str) for column in columns)
    cost += Cost(seconds=4 * searched * fold_count(count) * solving.seconds)
    if options:
        points = basis.size if isinstance(basis, Grid) else options.points
        sums = count * (nodes + points) * len(sources) / (4 * ELEMENTS) + 10 * count / ELEMENTS
        products_each = (
            2 * unknowns * (count + points + unknowns) / FLOPS + points * len(columns) ** 2 / ELEMENTS
        )
        cost += options.cost(points, sums + products_each)
        cost += Cost(memory=points * (unknowns + 300 * len(columns) + count * (3 + 2 * len(sources))))
    return cost


_YEAR = {"type": "fourier", "domain": [0, 365], "size": 65}

METHOD = Method(
    "Regression of curves on numbers and on concurrent curves, with a permutation F-test.",
    RegressionSpec,
    (RegressionResult,),
    prepare,
    example={
        "method": "regression",
        "response": {"data": {"dataset": "example:weather_log_precipitation"}, "basis": _YEAR},
        "intercept": {"basis": _YEAR},
        "terms": {
            "temperature": {
                "type": "concurrent",
                "covariate": {"data": {"dataset": "example:weather_temperature"}, "basis": _YEAR},
                "basis": _YEAR,
            }
        },
        "permutation_test": {"count": 1000},
    },
)
