"""What a regression is asked."""

from typing import Annotated, Literal

from pydantic import Field

from fda_engine.regression.families import Family
from fda_methods.method import JobSpec
from fda_methods.schema import ComponentCount, Positive, Spec
from fda_methods.vocabulary.bands import BootstrapOptions, Level
from fda_methods.vocabulary.bases import BasisSpec
from fda_methods.vocabulary.block import CurvesBlock
from fda_methods.vocabulary.penalties import EffectPenalty
from fda_methods.vocabulary.permutation import PermutationOptions
from fda_methods.vocabulary.scalars import Labels, Scalars


class Effect(Spec):
    """How an effect β is held. A basis alone is unpenalised; with neither, both are chosen."""

    basis: BasisSpec | None = None
    penalty: EffectPenalty | None = None


class ScalarTerm(Effect):
    """β·z, with one number z for each observation."""

    type: Literal["scalar"]
    covariate: Scalars | None = None
    autoregressive: bool = False
    """Instead of a covariate, the preceding response."""


class FactorTerm(Effect):
    """An effect for each level. They sum to 0."""

    type: Literal["factor"]
    covariate: Labels


class CurveTerm(Effect):
    covariate: CurvesBlock | None = None
    autoregressive: bool = False
    """Instead of a covariate, the preceding response curve."""


class ConcurrentTerm(CurveTerm):
    """β(t)·x(t), where x covers the response's domain."""

    type: Literal["concurrent"]


class SurfaceTerm(CurveTerm):
    s_basis: BasisSpec | None = None
    """For a surface β(s, t), its basis over s; `basis` is then over t."""
    s_penalty: EffectPenalty | None = None


class IntegralTerm(SurfaceTerm):
    """∫β(s)x(s)ds for a scalar response, and ∫β(s, t)x(s)ds for curves."""

    type: Literal["integral"]
    estimator: Literal["penalized", "fpca", "fpls"] = "penalized"
    components: ComponentCount | Literal["cv"] | None = None
    """For "fpca" and "fpls"; by default "cv"."""


class HistoricalTerm(SurfaceTerm):
    """∫β(s, t)x(s)ds over t − lag ≤ s ≤ t."""

    type: Literal["historical"]
    lag: Positive | None = None
    """By default the window reaches back to the start of the covariate's domain."""
    periodic: bool = False
    """Wrap the window round the covariate's period, instead of cutting it at the start."""
    stationary: bool = False
    """β(t − s): one function on [0, lag], which `basis` and `penalty` describe."""


TermSpec = Annotated[
    ScalarTerm | FactorTerm | ConcurrentTerm | IntegralTerm | HistoricalTerm, Field(discriminator="type")
]


class ScalarResponse(Spec):
    scalars: Scalars


class ModelTestOptions(PermutationOptions):
    term: str | None = None
    """Test this term given the others, instead of the whole model."""


class RegressionSpec(JobSpec):
    """Minimise Σ w(y − ŷ)² or Σ w∫(y − ŷ)², plus each term's penalty."""

    method: Literal["regression"]
    response: CurvesBlock | ScalarResponse
    terms: Annotated[dict[str, TermSpec], Field(max_length=100)]
    """By name. Covariates are not centred."""
    intercept: Effect | bool = Effect()
    weights: Scalars | None = None
    """One positive number for each observation, used as given."""
    family: Family = "gaussian"
    """For a scalar response; the links are identity, logit and log."""
    permutation_test: ModelTestOptions | None = None
    bootstrap: BootstrapOptions | None = None
    """Pointwise and simultaneous bands for every effect and fitted value."""
    level: Level | None = None
    """Analytic pointwise bands. This or `bootstrap` also lets `predict` give bands for a curve response."""
    cross_validation: bool = False
    """Report the error on observations that were left out."""
