"""Predictions of a linear model."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fda_engine.algebra import hold_sum
from fda_engine.approximation import project
from fda_engine.arrays import Array, Interval
from fda_engine.basis import Basis
from fda_engine.basis.base import check_covers
from fda_engine.curves import Curves
from fda_engine.errors import InputError, warn, within
from fda_engine.regression.families import mean_of
from fda_engine.regression.model import predict, predict_curves
from fda_engine.regression.uncertainty import Readout, Uncertainty
from fda_methods.cost import FLOPS, Cost
from fda_methods.method import Work
from fda_methods.methods.predict.inputs import NewInputs
from fda_methods.methods.predict.spec import PredictResult, PredictSpec, RegressionModel
from fda_methods.methods.predict.terms import StatedTerm
from fda_methods.methods.regression.job import on_response_scale
from fda_methods.methods.regression.result import ModelUncertainty
from fda_methods.vocabulary.bands import Band
from fda_methods.vocabulary.bases import Setting
from fda_methods.vocabulary.coefficients import Pointwise, coefficient_set, grid_points, point_count
from fda_methods.vocabulary.preparation import Source


def prepare(spec: PredictSpec, model: RegressionModel) -> Work[PredictResult]:
    inputs = NewInputs.of(spec, model)
    terms, roster, coefficients = inputs.terms, inputs.roster, [term.coefficients for term in inputs.terms]
    with within("model", "fitted", "basis"):
        basis = model.fitted.basis.build(Setting()) if model.fitted else None
    domain = _response_domain(terms, basis)
    if domain is not None and model.family != "gaussian":
        raise InputError(
            f"A {model.family} model has a scalar response, but these effects are curves.", "model", "family"
        )
    inputs.check(domain or (0, 1))
    with within("model", "uncertainty"):
        uncertainty = (
            _uncertainty(model.uncertainty, terms) if model.uncertainty and spec.steps == 1 else None
        )

    level = spec.level or 0.95

    def step(values: Sequence[Curves | Array]) -> Curves | Array:
        filled = [term.term(each) for term, each in zip(terms, values, strict=True)]
        if domain is None:
            return mean_of(model.family, predict(filled, coefficients, np.zeros(1))[:, 0])
        if basis:
            return predict_curves(filled, coefficients, basis)
        factors = [each for term in filled for each in term.factors(domain)]
        return hold_sum(lambda t: predict(filled, coefficients, t), domain, factors, exact=False)

    def compute() -> PredictResult:
        values = inputs.values()
        predicted = step(values) if spec.steps == 1 else _forecast(step, terms, values, spec.steps)
        band = prediction_band = None
        if spec.level and not uncertainty:
            warn("Bands need a regression that was fitted with level or bootstrap, and only one step ahead.")
        if uncertainty and model.uncertainty:
            t = np.zeros(1) if domain is None else grid_points(spec.grid, domain)
            readout = Readout(
                [term.term(each) for term, each in zip(terms, values, strict=True)], t, 0, effects=False
            )
            (mean,) = uncertainty.estimates(readout, coefficients)
            band = Band.of(on_response_scale(mean.band(level), mean.value, model.family), level, domain and t)
            if (noise := model.uncertainty.residual_standard_deviation) is not None:
                deviation = np.interp(t, noise.t, noise.values) if isinstance(noise, Pointwise) else noise
                single = replace(mean, standard_error=np.hypot(mean.standard_error, deviation))
                prediction_band = Band.of(single.band(level), level, domain and t)
        return PredictResult(
            ids=roster.ids,
            generated_ids=roster.mark,
            predictions=coefficient_set(predicted, roster) if isinstance(predicted, Curves) else predicted,
            band=band,
            prediction_band=prediction_band,
        )

    given = sum(each.basis.size for each, _ in inputs.given if isinstance(each, Source))
    size = 1 if domain is None else basis.size if basis else 500 + 8 * given
    points = 1 if domain is None else point_count(spec.grid)
    cost = (
        inputs.cost
        + Cost.of_functions(len(roster), size)
        + Cost.of_passes(len(roster) * size, 20 * len(terms), 16)
    )
    cost += Cost(spec.steps * (0.1 if any(term.type == "historical" for term in terms) else 2e-3))
    if uncertainty:
        values, channels = len(roster) * points, sum(len(each) for each in coefficients)
        cost += Cost(
            2 * len(uncertainty.modes[0]) * values * (channels + 20) / FLOPS,
            10 * values + 1e7,
            6 * values + 2 * points,
        )
    return Work(compute, cost, domain)


def _response_domain(terms: Sequence[StatedTerm], fitted: Basis | None) -> Interval | None:
    """None for a scalar response."""
    bases = {term.name: term.t_basis for term in terms if term.t_basis}
    if fitted is None and not bases:
        if any(term.type == "historical" for term in terms):
            raise InputError(
                "This model does not say where t lies. Give it an intercept that is a curve.", "model"
            )
        return None
    domain = (fitted or min(bases.values(), key=lambda basis: basis.length)).domain
    for name, basis in bases.items():
        check_covers(basis.domain, domain, "the response's", "model", "terms", name, "effect")
    return domain


def _forecast(
    step: Callable[[Sequence[Curves | Array]], Curves | Array],
    terms: Sequence[StatedTerm],
    values: Sequence[Curves | Array],
    steps: int,
) -> Curves | Array:
    """Each start's steps in turn. Other covariates have a row for each of those."""
    found: list[Curves | Array] = []
    for ahead in range(steps):
        own = [
            (found[-1] if found else each) if term.model.autoregressive else each[ahead::steps]
            for term, each in zip(terms, values, strict=True)
        ]
        found.append(step(own))
    if isinstance(last := found[-1], Curves):
        curves = [
            each if each.basis == last.basis else project(each, last.basis, [each.basis])
            for each in found
            if isinstance(each, Curves)
        ]
        return Curves(
            last.basis, np.stack([each.coefficients for each in curves], axis=1).reshape(-1, last.basis.size)
        )
    return np.stack([np.asarray(each) for each in found], axis=1).ravel()


def _uncertainty(stated: ModelUncertainty, terms: Sequence[StatedTerm]) -> Uncertainty:
    rows = len(next(iter(stated.terms.values()), ()))
    noise = stated.residual_standard_deviation
    sound = (
        rows > 1
        and (stated.residual_df or 1) > 0
        and (not isinstance(noise, Pointwise) or len(noise.t) == len(noise.values))
    )
    if not sound or [getattr(stated.terms.get(term.name), "shape", None) for term in terms] != [
        (rows, term.coefficients.size) for term in terms
    ]:
        raise InputError("This does not fit the model's terms. If those were edited, remove it.")
    parts = [stated.terms[term.name].reshape(-1, *term.coefficients.shape) for term in terms]
    return Uncertainty(
        [each[0] for each in parts], [each[1:] for each in parts], stated.residual_df or np.inf
    )
