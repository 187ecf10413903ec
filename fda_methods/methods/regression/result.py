"""What a regression reports."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from fda_engine import regression as engine
from fda_engine.arrays import Array
from fda_engine.curves import Curves, Surface
from fda_engine.regression.families import Family, mean_of
from fda_engine.regression.model import predict, predict_curves
from fda_engine.regression.uncertainty import Inference
from fda_methods.methods.regression.outline import Outline, TermOutline
from fda_methods.methods.regression.spec import HistoricalTerm
from fda_methods.schema import Matrix, Result, Vector
from fda_methods.vocabulary.bands import Band
from fda_methods.vocabulary.block import Preparation
from fda_methods.vocabulary.coefficients import (
    CoefficientSet,
    Pointwise,
    SurfaceSet,
    coefficient_set,
    grid_points,
)
from fda_methods.vocabulary.penalties import LambdaSearch, lambda_search
from fda_methods.vocabulary.permutation import PermutationTest
from fda_methods.vocabulary.preparation import Source
from fda_methods.vocabulary.roster import PerCurveResult

TermType = Literal["intercept", "scalar", "factor", "concurrent", "integral", "historical"]
EffectForm = float | CoefficientSet | SurfaceSet | dict[str, float]


class TermModel(Result):
    """What `predict` needs of a term. Written by hand, the effect is often enough."""

    effect: EffectForm
    """A number; numbers by level; functions; or a surface."""
    type: TermType | None = None
    preparation: Preparation | None = None
    """How the covariate was prepared, with what was searched filled in."""
    domain: list[float] | None = None
    """The covariate's domain."""
    autoregressive: bool | None = None
    lag: float | None = None
    periodic: bool | None = None
    stationary: bool | None = None


class TermResult(TermModel):
    lambda_: float
    """For a surface, over t."""
    s_lambda: float | None = None
    components: int | None = None
    search: LambdaSearch | None = None
    s_search: LambdaSearch | None = None
    band: Band | None = None


class ModelUncertainty(Result):
    """What `predict` needs for bands."""

    terms: dict[str, Matrix]
    """Coefficients, flattened: first the bands' centre, then modes whose cross-products are the covariance."""
    residual_df: float | None = None
    """Absent if the family fixes the variance."""
    residual_standard_deviation: float | Pointwise | None = None
    """For an observation of weight 1."""


class CrossValidation(Result):
    """With λ and counts of components as in the whole fit."""

    sse: float
    r_squared: float
    rmse: float
    """The root of the weighted mean squared error, over observations and over t."""
    errors: Vector
    """Each observation's part of `sse`."""
    predictions: Vector | None = None
    """For a scalar response."""


class RegressionResult(PerCurveResult):
    terms: dict[str, TermResult]
    family: Family
    fitted: CoefficientSet | Vector
    """Curves are projected on the response's basis. Numbers are on the response's scale."""
    band: Band | None = None
    """For `fitted`."""
    residuals: CoefficientSet | Vector
    sse: float
    r_squared: float
    """1 − sse / the total about the mean."""
    pointwise_r_squared: Pointwise | None = None
    df: float | None = None
    """For a scalar response, the trace of the hat matrix."""
    gcv: float | None = None
    """n·sse / (n − df)²."""
    cross_validation: CrossValidation | None = None
    permutation_test: PermutationTest | None = None
    uncertainty: ModelUncertainty | None = None
    last_response: CoefficientSet | float | None = None
    """In an autoregressive model: where a forecast starts."""


def report(
    outline: Outline,
    fit: engine.Fit,
    inference: Inference | None,
    bands: Sequence[Band | None],
    test: PermutationTest | None,
) -> RegressionResult:
    """`bands` are the terms', and last the fitted values'."""
    roster, model, response = outline.roster, fit.model, fit.model.response
    fit.warn_of_limits()
    autoregressive = any(getattr(term.spec, "autoregressive", False) for term in outline.terms)
    parts: dict[str, object]
    if model.scalar:
        fitted, df = mean_of(model.family, fit.linear[:, 0]), float(fit.leverages().sum())
        left = len(roster) - df
        parts = {
            "fitted": fitted,
            "residuals": response.coefficients[:, 0] - fitted,
            "df": df,
            "gcv": len(roster) * fit.sse / left**2 if left > 1e-8 else None,
            "last_response": float(response.coefficients[-1, 0]) if autoregressive else None,
        }
    else:
        curves = predict_curves(model.terms, fit.coefficients, response.basis)
        t = grid_points(outline.spec.grid, response.domain)
        parts = {
            "fitted": coefficient_set(curves, roster),
            "residuals": coefficient_set(
                Curves(response.basis, response.coefficients - curves.coefficients), roster
            ),
            "pointwise_r_squared": Pointwise(t=t, values=fit.pointwise_r_squared(t)),
            "last_response": coefficient_set(response[-1:], roster.ids[-1:]) if autoregressive else None,
        }
    return RegressionResult.model_validate(
        {
            **parts,
            "ids": roster.ids,
            "generated_ids": roster.mark,
            "terms": {
                each.sketch.name: _term(each, fit, j, bands[j]) for j, each in enumerate(outline.terms)
            },
            "family": model.family,
            "band": bands[-1],
            "sse": fit.sse,
            "r_squared": fit.r_squared(fit.sse),
            "cross_validation": _cross_validation(fit) if outline.spec.cross_validation else None,
            "permutation_test": test,
            "uncertainty": inference and _uncertainty(inference),
        }
    )


def _term(outline: TermOutline, fit: engine.Fit, place: int, band: Band | None) -> TermResult:
    term, spec, source = fit.model.terms[place], outline.spec, outline.source
    effect = term.effect(fit.coefficients[place])
    form: EffectForm
    if isinstance(effect, Surface):
        form = SurfaceSet.of(effect, term.window)
    elif isinstance(effect, Curves):
        form = coefficient_set(effect, outline.levels or [term.name])
    else:
        form = dict(zip(outline.levels, effect.tolist(), strict=True)) if outline.levels else float(effect[0])

    knobs = {knob.argument: index for index, knob in enumerate(fit.design.knobs) if knob.term == place}
    main, second = (knobs.get("t"), knobs.get("s")) if term.basis else (knobs.get("s"), None)
    reduction = term.covariate.reduction if isinstance(term.covariate, engine.Integral) else None
    historical = spec if isinstance(spec, HistoricalTerm) else None
    return TermResult(
        effect=form,
        type=getattr(spec, "type", "intercept"),
        preparation=source.prepared().steps if isinstance(source, Source) else None,
        domain=list(source.basis.domain) if source else None,
        autoregressive=getattr(spec, "autoregressive", False) or None,
        lag=historical.lag if historical else None,
        periodic=historical.periodic if historical else None,
        stationary=historical.stationary if historical else None,
        lambda_=0.0 if main is None else float(fit.lambdas[main]),
        s_lambda=(0.0 if second is None else float(fit.lambdas[second]))
        if isinstance(effect, Surface)
        else None,
        components=int(reduction.components) if reduction else None,
        search=lambda_search(fit.searches.get(-1 if main is None else main)),
        s_search=lambda_search(fit.searches.get(-1 if second is None else second)),
        band=band,
    )


def _cross_validation(fit: engine.Fit) -> CrossValidation:
    predictions = fit.held_out()
    errors, model = fit.error_of(predictions), fit.model
    return CrossValidation(
        sse=float(errors.sum()),
        r_squared=fit.r_squared(float(errors.sum())),
        rmse=float(np.sqrt(errors.sum() / model.weights.sum() / model.response.basis.length)),
        errors=errors,
        predictions=predictions[:, 0] if model.scalar else None,
    )


def _uncertainty(inference: Inference) -> ModelUncertainty:
    model, own = inference.fit.model, inference.uncertainty
    terms = {
        term.name: np.vstack([center.ravel(), modes.reshape(len(modes), -1)])
        for term, center, modes in zip(model.terms, own.centers, own.modes, strict=True)
    }
    if model.family != "gaussian":
        return ModelUncertainty(terms=terms)
    t = model.points(201)
    residuals: Array = model.response(t) - predict(model.terms, own.centers, t)
    deviation = np.sqrt(model.weights @ residuals**2 / own.residual_df)
    spread = float(deviation[0]) if model.scalar else Pointwise(t=t, values=deviation)
    return ModelUncertainty(terms=terms, residual_df=own.residual_df, residual_standard_deviation=spread)
