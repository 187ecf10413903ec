"""A model whose inputs are matched and checked, but not yet fitted."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fda_engine import regression as engine
from fda_engine.arrays import Array
from fda_engine.basis import Basis, Grid
from fda_engine.basis.base import check_covers
from fda_engine.basis.penalty import NO_PENALTY
from fda_engine.curves import Curves
from fda_engine.decomposition.principal import check_components
from fda_engine.errors import InputError, curve_name, within
from fda_engine.regression.covariates import Reduction
from fda_engine.regression.families import check_response
from fda_engine.regression.historical import Window
from fda_engine.regression.terms import INTERCEPT, term_field
from fda_methods.cost import Cost
from fda_methods.methods.regression.effects import Effects, refuse_given
from fda_methods.methods.regression.spec import (
    ConcurrentTerm,
    CurveTerm,
    Effect,
    FactorTerm,
    HistoricalTerm,
    IntegralTerm,
    RegressionSpec,
    ScalarResponse,
    ScalarTerm,
    TermSpec,
)
from fda_methods.vocabulary.block import OpenBlock
from fda_methods.vocabulary.preparation import Prepared, Source
from fda_methods.vocabulary.roster import Roster
from fda_methods.vocabulary.scalars import levels, numbers, roster_of


@dataclass(frozen=True)
class TermOutline:
    """`sketch` is the term with placeholders for its curves, which `source` will fit."""

    sketch: engine.Term
    spec: TermSpec | Effect
    source: Source | None = None
    levels: list[str] = field(default_factory=list)

    def term(self) -> engine.Term:
        covariate = self.sketch.covariate
        if self.source is None:
            return self.sketch
        assert isinstance(covariate, engine.Concurrent | engine.Integral | engine.Historical)
        curves = self.source.curves()
        if isinstance(covariate, engine.Integral) and covariate.reduction:
            covariate = replace(covariate, basis=curves.basis)
        return replace(self.sketch, covariate=replace(covariate, curves=curves))


@dataclass(frozen=True)
class Outline:
    """`response` is the block's curves, including the first if an autoregressive term leaves it out of `roster`."""

    spec: RegressionSpec
    roster: Roster
    response: Source | Array
    terms: list[TermOutline]
    weights: Array

    @classmethod
    def of(cls, spec: RegressionSpec) -> Self:
        _check_terms(spec)
        blocks = {
            name: OpenBlock.of(term.covariate, "terms", name, "covariate")
            for name, term in spec.terms.items()
            if isinstance(term, CurveTerm) and term.covariate
        }
        whole, response = _read_response(spec, blocks)
        roster = whole
        if any(getattr(term, "autoregressive", False) for term in spec.terms.values()):
            if len(whole) < 3:
                raise InputError(
                    "An autoregressive model needs three or more observations in order.", "response"
                )
            roster = replace(whole, rows=whole.rows[1:], selected=True)

        given: dict[str, TermSpec | Effect] = dict(spec.terms)
        if spec.intercept is not False:
            given = {INTERCEPT: Effect() if spec.intercept is True else spec.intercept, **given}
        effects = Effects.of(response.basis if isinstance(response, Source) else None, given)
        terms = []
        for name, term in given.items():
            source = Source.of(blocks[name].matched_to(roster)) if name in blocks else None
            with within(*term_field(name)):
                terms.append(_outline(name, term, roster, response, source, effects))
        return cls(spec, roster, response, terms, _weights(spec, roster))

    @property
    def basis(self) -> Basis:
        return (
            self.response.basis
            if isinstance(self.response, Source)
            else engine.as_response(self.response).basis
        )

    def model(self) -> engine.Model:
        curves = (
            self.response.curves() if isinstance(self.response, Source) else engine.as_response(self.response)
        )
        terms = [each.term() for each in self.terms]
        return engine.Model(curves[len(curves) - len(self.roster) :], terms, self.weights, self.spec.family)


def _check_terms(spec: RegressionSpec) -> None:
    if INTERCEPT in spec.terms:
        raise InputError('The name "intercept" is reserved. Rename the term.', "terms", INTERCEPT)
    if not spec.terms and spec.intercept is False:
        raise InputError("The model has neither terms nor an intercept. Give it one.", "terms")
    scalar = isinstance(spec.response, ScalarResponse)
    if spec.family != "gaussian" and not scalar:
        raise InputError(f'The family {spec.family} needs a response of the form {{"scalars": …}}.', "family")
    for name, term in spec.terms.items():
        if scalar and isinstance(term, ConcurrentTerm | HistoricalTerm):
            raise InputError(
                f'A {term.type} term needs a curve response. Use "integral".', "terms", name, "type"
            )
        if isinstance(term, FactorTerm):
            continue
        if term.autoregressive == (term.covariate is not None):
            raise InputError('Give either a covariate or "autoregressive": true.', "terms", name, "covariate")
        if term.autoregressive and scalar != isinstance(term, ScalarTerm):
            kind = (
                "a number, so its term is of type scalar"
                if scalar
                else "a curve, so its term cannot be scalar"
            )
            raise InputError(f"The preceding response is {kind}.", "terms", name, "type")


def _read_response(spec: RegressionSpec, blocks: dict[str, OpenBlock]) -> tuple[Roster, Source | Array]:
    if not isinstance(spec.response, ScalarResponse):
        lead = OpenBlock.of(spec.response, "response")
        for block in blocks.values():
            lead = lead.narrowed_to(block)
        return lead.roster, Source.of(lead)
    with within("response", "scalars"):
        roster = roster_of(spec.response.scalars)
        for block in blocks.values():
            roster = roster.narrowed_to(block.roster)
        values = numbers(spec.response.scalars, roster)
    with within(ids=roster.ids):
        check_response(spec.family, values)
    return roster, values


def _outline(
    name: str,
    term: TermSpec | Effect,
    roster: Roster,
    response: Source | Array,
    source: Source | None,
    effects: Effects,
) -> TermOutline:
    if isinstance(term, FactorTerm):
        with within("covariate"):
            names, codes = levels(term.covariate, roster)
        if len(names) < 2:
            raise InputError(f"This factor has only the level {names[0]!r}. Drop the term.", "covariate")
        return TermOutline(
            engine.Term(name, engine.Factor(codes, len(names)), *effects.over_t(term)), term, levels=names
        )
    if not isinstance(term, CurveTerm):
        values = np.ones(len(roster))
        if isinstance(term, ScalarTerm):
            with within("covariate"):
                values = (
                    np.asarray(response)[:-1] if term.covariate is None else numbers(term.covariate, roster)
                )
        return TermOutline(
            engine.Term(name, engine.Numbers(values), *effects.over_t(term, intercept=name == INTERCEPT)),
            term,
        )

    if source is None:
        assert isinstance(response, Source)
        source = _preceding(response)
    blank = Curves(source.basis, np.empty((0, source.basis.size)))
    if isinstance(response, Source) and not isinstance(term, IntegralTerm):
        check_covers(source.basis.domain, response.basis.domain, "the response's", "covariate")
    if isinstance(term, IntegralTerm):
        sketch = _integral(name, term, blank, len(roster), effects)
    elif isinstance(term, HistoricalTerm):
        sketch = _historical(name, term, blank, effects)
    else:
        sketch = engine.Term(name, engine.Concurrent(blank), *effects.over_t(term))
    return TermOutline(sketch, term, source)


def _preceding(response: Source) -> Source:
    def prepared() -> Prepared:
        return response.prepared()._replace(curves=response.curves()[:-1])

    return replace(response, cost=Cost(), prepared=prepared)


def _integral(name: str, term: IntegralTerm, blank: Curves, count: int, effects: Effects) -> engine.Term:
    scalar = effects.response is None
    if scalar:
        refuse_given(
            term, ("s_basis", "s_penalty"), "With a scalar response, basis and penalty describe β(s)."
        )
    prefix, over_t = ("", (None, NO_PENALTY)) if scalar else ("s_", effects.over_t(term, surface=True))
    if term.estimator == "penalized":
        refuse_given(term, ("components",), 'Only the estimators "fpca" and "fpls" have components.')
        own = (term.basis, term.penalty) if scalar else (term.s_basis, term.s_penalty)
        return engine.Term(
            name, engine.Integral(blank, blank.domain, *effects.over_s(*own, prefix, blank.basis)), *over_t
        )
    refuse_given(
        term, (f"{prefix}basis", f"{prefix}penalty"), f"With {term.estimator}, the components are the basis."
    )
    check_components(count, blank.basis.size, term.components if isinstance(term.components, int) else 1)
    reduction = Reduction(term.estimator, term.components or "cv")
    return engine.Term(name, engine.Integral(blank, blank.domain, blank.basis, reduction=reduction), *over_t)


def _historical(name: str, term: HistoricalTerm, blank: Curves, effects: Effects) -> engine.Term:
    window = window_of(blank.basis, term.lag, term.periodic)
    if term.stationary:
        refuse_given(term, ("s_basis", "s_penalty"), "A stationary effect is one function, of the lag.")
        over_lags = effects.over_lags(term, (0, term.lag or window.period or blank.basis.length))
        return engine.Term(name, engine.Historical(blank, window, *over_lags, stationary=True))
    over_s = effects.over_s(term.s_basis, term.s_penalty, "s_", blank.basis)
    return engine.Term(name, engine.Historical(blank, window, *over_s), *effects.over_t(term, surface=True))


def window_of(covariate: Basis, lag: float | None, periodic: bool) -> Window:
    if not periodic:
        return Window(covariate.domain[0], lag)
    if isinstance(covariate, Grid):
        raise InputError(
            "Raw samples have no period to wrap round. Give the covariate a basis with a domain.", "periodic"
        )
    period = covariate.period or covariate.length
    if lag is None or lag > period:
        raise InputError(f"A periodic window needs a lag of at most the period, {period:g}.", "lag")
    return Window(covariate.domain[0], lag, period)


def _weights(spec: RegressionSpec, roster: Roster) -> Array:
    if spec.weights is None:
        return np.ones(len(roster))
    with within("weights", ids=roster.ids):
        weights = numbers(spec.weights, roster)
        if weights.min() <= 0:
            raise InputError(
                f"Weights must be positive, but {curve_name(int(weights.argmin()))} has {weights.min():g}. "
                "Use select to leave a curve out."
            )
    return weights
