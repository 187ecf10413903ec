"""What `smooth` is asked, and what it reports."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from fda_engine.smoothing.constrained import Constraint
from fda_methods.method import JobSpec
from fda_methods.schema import WHOLE, GappyVector, Result, Spec, Vector
from fda_methods.vocabulary.bands import Band, Level
from fda_methods.vocabulary.coefficients import CoefficientSet
from fda_methods.vocabulary.data import OwnPoints, SharedPoints
from fda_methods.vocabulary.penalties import LambdaSearch
from fda_methods.vocabulary.previews import Observed
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.sampling import WeightedBlock

ThresholdValue = Annotated[float, Field(ge=0, le=1e100)] | Literal["universal", "sure"]


class ThresholdSpec(Spec):
    value: ThresholdValue = "universal"
    """In the units of the coefficients; or σ√(2 log size); or for each level, by Stein's estimate of the risk."""
    rule: Literal["hard", "soft"] | None = None
    """Zero the small coefficients; or also shrink the others. By default soft for "sure", and else hard."""
    kept: Annotated[int, Field(ge=1, le=1 << 21), WHOLE] = 8
    """How many of the coarsest coefficients are left alone."""


class SmoothSpec(WeightedBlock, JobSpec):
    """Minimise Σ w(y − x(t))² + λ∫(Lx)² for each curve."""

    method: Literal["smooth"]
    constraint: Constraint | None = None
    """Fit exp W, or an intercept ± ∫exp W. The basis and the penalty are then those of W."""
    threshold: ThresholdSpec | None = None
    """For a wavelet basis. A bare value stands for {"value": it}."""
    level: Level | None = None
    """Also give a pointwise band, at the points of `grid`."""
    residuals: bool = False
    """Also return y − x(t) at the observed points."""

    @field_validator("threshold", mode="before", json_schema_input_type=ThresholdSpec | ThresholdValue | None)
    @classmethod
    def _bare_value(cls, value: object) -> object:
        return value if value is None or isinstance(value, dict) else {"value": value}


class SizeSearch(Result):
    """The sum of gcv at each size of basis that was tried."""

    size: Vector
    values: Vector


class SmoothResult(PerCurveResult):
    curves: CoefficientSet
    lambda_: float | Vector
    """A list if the penalty is `per_curve`."""
    local: bool | None = None
    """True if the default penalty was made `local`, so that this is the λ of such a one."""
    df: Vector
    """The trace of each curve's hat matrix."""
    sse: Vector
    """Each curve's weighted sum of squared residuals."""
    gcv: GappyVector
    """m·sse / (m − df)², or null where df = m."""
    objective: Vector | None = None
    """With a constraint: sse plus the penalty."""
    converged: list[bool] | None = None
    """With a constraint."""
    thresholds: Vector | None = None
    """Each curve's, at the finest level."""
    search: LambdaSearch | None = None
    size_search: SizeSearch | None = None
    band: Band | None = None
    residuals: SharedPoints | OwnPoints | None = None
    """In the form of the data."""
    preview: list[Observed] | None = None
    """The data of up to 4 curves, thinned to 500 points, for plots."""
