"""What `predict` is asked, and what it reports."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from fda_engine.errors import InputError
from fda_engine.regression.families import Family
from fda_methods.inputs import JobReference
from fda_methods.method import JobSpec
from fda_methods.methods.classify.spec import ClassifyTraining
from fda_methods.methods.cluster import ClusterTraining
from fda_methods.methods.depth import DepthTraining
from fda_methods.methods.register.spec import Alignment, Template, WarpFields
from fda_methods.methods.regression.result import ModelUncertainty, TermModel
from fda_methods.schema import WHOLE, Ids, Matrix, Model, Positive, Vector
from fda_methods.vocabulary.bands import Band, Level
from fda_methods.vocabulary.bases import BasisSpec
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock, Preparation
from fda_methods.vocabulary.coefficients import CoefficientSet, FunctionSet, SurfaceSet
from fda_methods.vocabulary.data import Data
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.scalars import Labels, Rows, Scalars
from fda_methods.vocabulary.sources import Preparations
from fda_methods.vocabulary.tables import Table


class ModelReference(JobReference):
    field: Literal[""] = ""


class FittedBasis(Model):
    basis: BasisSpec


class RegressionModel(Model):
    """A result of `regression`, or just its `terms`. Other fields are ignored."""

    terms: Annotated[dict[str, TermModel], Field(min_length=1, max_length=101)]
    family: Family = "gaussian"
    fitted: FittedBasis | None = None
    """Predicted curves are projected on its basis."""
    uncertainty: ModelUncertainty | None = None
    last_response: CoefficientSet | float | None = None

    @field_validator("fitted", mode="before", json_schema_input_type=FittedBasis | list[float] | None)
    @classmethod
    def _only_curves(cls, value: object) -> object:
        return value if isinstance(value, dict) else None


class FplsModel(Model):
    """A result of `fpls`. Other fields are ignored."""

    effect: CoefficientSet
    intercept: float
    preparation: Preparation | None = None

    def as_regression(self) -> RegressionModel:
        terms = {
            "intercept": TermModel(effect=self.intercept),
            "data": TermModel(effect=self.effect, type="integral", preparation=self.preparation),
        }
        return RegressionModel(terms=terms)


class FpcaModel(Model):
    """A result of `fpca`. Other fields are ignored."""

    mean: FunctionSet
    components: FunctionSet
    dimension_weights: dict[str, Positive] = {}  # noqa: RUF012
    scalar_weight: Positive = 1
    scalar_names: Ids | None = None
    scalar_means: Vector | None = None
    scalar_loadings: Matrix | None = None
    noise_variance: Positive | None = None
    """With this, scores are conditional expectations, under `covariance` or else `variances`."""
    covariance: SurfaceSet | None = None
    error_covariance: SurfaceSet | None = None
    prior_covariance: SurfaceSet | None = None
    variances: Vector | None = None
    preparation: Preparations | None = None


class CcaModel(Model):
    """A result of `cca`. Other fields are ignored."""

    x_weights: FunctionSet | Matrix
    x_mean: FunctionSet | Matrix
    y_loadings: FunctionSet | Matrix
    y_mean: FunctionSet | Matrix
    x_names: Ids | None = None
    preparation: Preparations | None = None


class RegisterModel(Model):
    """A result of `register`. Other fields are ignored."""

    template: FunctionSet
    alignment: Alignment
    aligned_to: Template | None = None
    preparation: Preparations | None = None


class SampleModel(Model):
    """A result of `depth`, `cluster` or `classify`. Other fields are ignored."""

    training: Annotated[DepthTraining | ClusterTraining | ClassifyTraining, Field(discriminator="method")]


StatedModel = RegressionModel | FplsModel | FpcaModel | CcaModel | RegisterModel | SampleModel


class PredictSpec(JobSpec):
    """Apply a model to new data, prepared as its training data were."""

    method: Literal["predict"]
    model: ModelReference | StatedModel
    """{"job": id}, or a result pasted back or written by hand."""
    data: Data | CurvesBlock | None = None
    """The new curves, if the model takes one set of them."""
    covariates: Annotated[dict[str, CurvesBlock | Data | Scalars | Labels], Field(max_length=100)] = {}  # noqa: RUF012
    """By term. Steps that a block names replace the model's."""
    scalars: Table | None = None
    """The new numbers, if a model from `fpca`, `cca` or `depth` takes a table."""
    landmarks: Rows | None = None
    """For a registration by given landmarks: those of the new curves."""
    level: Level | None = None
    """Of the bands, which are given where the model allows them; by default 0.95."""
    steps: Annotated[int, Field(ge=1, le=10_000), WHOLE] = 1
    """For an autoregression, or a `cca` whose y continues its x: feed predictions back in, this far ahead."""

    def takes_only(self, model: str, *names: str) -> None:
        given = {
            "covariates": self.covariates,
            "landmarks": self.landmarks is not None,
            "scalars": self.scalars is not None,
            "steps": self.steps > 1,
        }
        for name, is_given in given.items():
            if is_given and name not in names:
                raise InputError(f"A model from {model} takes no {name}. Remove them.", name)


class PredictResult(WarpFields, PerCurveResult):
    predictions: FunctionSet | Vector | Matrix | None = None
    """From `regression`, `fpls` and `cca`, on the response's scale."""
    band: Band | None = None
    """For the mean response; from "pace", for each curve."""
    prediction_band: Band | None = None
    """For a new observation of weight 1."""
    scores: Matrix | None = None
    """From `fpca`; from `cca`, those of x; from `classify`, as it gives them."""
    scalars: Matrix | None = None
    """From a hybrid `fpca`: the numbers rebuilt from the scores."""
    curves: FunctionSet | None = None
    """From `fpca`, the curves rebuilt from their scores; from `register`, the registered curves."""
    labels: list[str] | list[int] | None = None
    """From `classify` and `cluster`."""
    classes: list[str] | None = None
    probabilities: Matrix | None = None
    """As [curve][class]."""
    depths: Vector | None = None


def open_new(given: object, preparation: Preparation | None, *field: str) -> OpenBlock:
    """New curves, with the model's steps wherever they name none of their own."""
    if not isinstance(given, CurvesBlock | Data):
        raise InputError("This needs curves: a curves block, or its data.", *field)
    block = given if isinstance(given, CurvesBlock) else CurvesBlock(data=given)
    return OpenBlock.of(block.with_steps(preparation), *field, bare=block is not given)
