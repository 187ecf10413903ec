"""The `predict` method."""

from pydantic import TypeAdapter, ValidationError

from fda_engine.errors import InputError, within
from fda_methods.inputs import current_inputs
from fda_methods.method import Method, Work
from fda_methods.methods.predict import canonical, components, linear, recalled, registration
from fda_methods.methods.predict.spec import (
    CcaModel,
    FpcaModel,
    FplsModel,
    ModelReference,
    PredictResult,
    PredictSpec,
    RegisterModel,
    SampleModel,
    StatedModel,
)
from fda_methods.plots.models import PREDICTIONS
from fda_methods.schema import STORED

_STATED: TypeAdapter[StatedModel] = TypeAdapter(StatedModel)


def prepare(spec: PredictSpec) -> Work[PredictResult]:
    model = spec.model
    if isinstance(model, ModelReference):
        with within("model"):
            try:
                model = _STATED.validate_python(current_inputs().result(model.job), context=STORED)
            except ValidationError:
                raise InputError(
                    "That job made no model. Name a regression, fpls, fpca, cca, register, depth, "
                    "cluster or classify job.",
                    "job",
                ) from None
    if isinstance(model, SampleModel):
        return recalled.prepare(spec, model)
    if isinstance(model, FpcaModel):
        return components.prepare(spec, model)
    if isinstance(model, CcaModel):
        return canonical.prepare(spec, model)
    if isinstance(model, RegisterModel):
        return registration.prepare(spec, model)
    spec.takes_only("regression", "covariates", "steps")
    return linear.prepare(spec, model.as_regression() if isinstance(model, FplsModel) else model)


METHOD = Method(
    "Predictions for new data from a stored, pasted or hand-written model.",
    PredictSpec,
    (PredictResult,),
    prepare,
    example={
        "method": "predict",
        "model": {
            "terms": {
                "intercept": {"effect": 2.8},
                "temperature": {
                    "effect": {
                        "basis": {"type": "constant", "domain": [0.5, 364.5]},
                        "coefficients": [[0.0001]],
                    }
                },
            }
        },
        "data": {"dataset": "example:weather_temperature"},
    },
    plots=PREDICTIONS,
)
