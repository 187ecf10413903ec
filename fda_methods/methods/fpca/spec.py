"""What `fpca` is asked, and what it reports."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from fda_methods.method import JobSpec
from fda_methods.schema import Matrix, Positive, Result, Vector
from fda_methods.vocabulary.bands import Band, BootstrapOptions, Level
from fda_methods.vocabulary.block import CurvesBlock
from fda_methods.vocabulary.coefficients import CoefficientSet, FunctionSet, SurfaceSet
from fda_methods.vocabulary.penalties import HeldOutPenalty, LambdaSearch
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.sources import Preparations
from fda_methods.vocabulary.tables import Table


class FpcaSpec(CurvesBlock, JobSpec):
    """The directions in which curves vary most."""

    method: Literal["fpca"]
    components: Annotated[int, Field(ge=1, le=1_000_000)] | Annotated[float, Field(gt=0, le=1)] = 0.95
    """A count, or a share of the variance for the fewest components that reach it."""
    component_penalty: HeldOutPenalty | None = None
    """Maximise var⟨ξ, x⟩ / (‖ξ‖² + λ‖Lξ‖²). With "pace", it is on each component times its standard deviation."""
    rotation: Literal["varimax"] | None = None
    dimension_weights: dict[str, Positive] | Literal["variance"] | None = None
    """In the inner product, by name; or such as to give each dimension a total variance of 1."""
    scalars: Table | None = None
    """Numbers that belong to each curve, and join the analysis."""
    scalar_weight: Positive | Literal["length", "length_per_scalar", "variance"] | None = None
    """C² in ∫x₁x₂ + C²y₁·y₂. By default "variance", which gives curves and scalars equal shares."""
    estimator: Literal["dense", "pace"] | None = None
    """By default "pace" if the block asks for no smoothing, and the curves have few points or miss long stretches."""
    bootstrap: BootstrapOptions | None = None
    """Bands for the components, the mean, the variances and the loadings."""
    level: Level | None = None
    """For "pace": that of each curve's band; by default 0.95."""

    @field_validator("components", mode="before")
    @classmethod
    def _whole_count(cls, value: object) -> object:
        return int(value) if isinstance(value, float) and value > 1 and value.is_integer() else value


class DimensionBands(Result):
    dimensions: dict[str, Band]


class FpcaResult(PerCurveResult):
    estimator: Literal["dense", "pace"]
    mean: FunctionSet
    components: FunctionSet
    """Of unit norm, each positive where it first reaches 0.9 of its largest magnitude."""
    scores: Matrix
    """⟨x − mean, ξ⟩ as [curve][component]; for "pace", its conditional expectation."""
    variances: Vector
    total_variance: float
    explained: Vector
    """The share of the total variance that each component adds to those before it."""
    lambda_: float | None = None
    """Of the `component_penalty`. With "pace", a searched λ is each component's own, and this is the first's."""
    search: LambdaSearch | None = None
    rotation: Matrix | None = None
    """Row k mixes the unrotated components into component k."""
    dimension_weights: dict[str, float] | None = None
    scalar_weight: float | None = None
    scalar_names: list[str] | None = None
    scalar_means: Vector | None = None
    scalar_loadings: Matrix | None = None
    """The components' numbers, as [component][scalar]."""
    band: Band | DimensionBands | None = None
    """From a bootstrap, for the components; for "pace", for each of `curves`."""
    mean_band: Band | DimensionBands | None = None
    variance_band: Band | None = None
    loading_band: Band | None = None
    curves: CoefficientSet | None = None
    """For "pace", as are the next five: each curve from its scores."""
    covariance: SurfaceSet | None = None
    error_covariance: SurfaceSet | None = None
    """What estimating the model adds to the error of a typical curve. The bands include it."""
    prior_covariance: SurfaceSet | None = None
    """Where few curves were seen together: the covariance under which scores and bands are inferred."""
    noise_variance: float | None = None
    mean_lambda: float | None = None
    preparation: Preparations
    """How the curves were prepared, for `predict`."""


def component_ids(count: int) -> list[str]:
    return [f"PC{place}" for place in range(1, count + 1)]
