"""Penalties as specs name them, and the searches that results report."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from fda_engine.basis import penalty as engine
from fda_engine.smoothing.search import Search
from fda_methods.schema import WHOLE, Number, Positive, Result, Spec, Vector

Lambda = Annotated[float, Field(ge=0)]
Operator = (
    Annotated[int, Field(ge=0, le=10), WHOLE]
    | Literal["harmonic"]
    | Annotated[list[Number], Field(max_length=10)]
)


class TargetDf(Spec):
    df: Positive
    """The degrees of freedom to reach, on average over the curves."""


class _Penalty(Spec):
    operator: Operator = 2
    """k for Dᵏ; "harmonic" for D³ + ω²D; or [w₀, …, wₖ₋₁] for Dᵏ + ΣwⱼDʲ."""

    def _build(self, rule: float | engine.Criterion | TargetDf, per_curve: bool = False) -> engine.Penalty:
        operator = tuple(self.operator) if isinstance(self.operator, list) else self.operator
        return engine.Penalty(
            operator, engine.TargetDf(rule.df) if isinstance(rule, TargetDf) else rule, per_curve
        )


class Penalty(_Penalty):
    """Adds λ∫(Lx)² to each curve's sum of squares."""

    lambda_: Lambda | engine.Criterion | TargetDf = "gcv"
    """A number, a criterion to minimise, or a target."""
    per_curve: bool = False
    """Choose λ for each curve by itself."""
    local: bool | None = None
    """Measure roughness in units of the breaks' spacing about each t, for points that crowd as doses do."""

    def build(self) -> engine.Penalty:
        return replace(self._build(self.lambda_, self.per_curve), local=bool(self.local))


class DefaultPenalty(Penalty):
    """One that a method chose for the caller, so that it may be made local."""


class EffectPenalty(_Penalty):
    """Adds λ∫(Lβ)² to the model's sum of squares."""

    lambda_: Lambda | engine.Criterion | TargetDf | None = None
    """By default "gcv" for a scalar response, and for curves "cv", which leaves whole curves out."""

    def build(self, default: engine.Criterion) -> engine.Penalty:
        return self._build(default if self.lambda_ is None else self.lambda_)


class HeldOutPenalty(_Penalty):
    """A penalty on something that many curves share."""

    lambda_: Lambda | Literal["cv"] | TargetDf = "cv"
    """The search "cv" leaves whole observations out."""

    def build(self) -> engine.Penalty:
        return self._build(self.lambda_)


class DensityPenalty(_Penalty):
    """Adds λ∫(LW)² to each sample's negative log-likelihood."""

    operator: Operator = 3
    """As in any penalty. Under D³ the smoothest densities are the normal ones."""
    lambda_: Lambda | engine.Criterion | TargetDf = "reml"
    """The search "reml" maximises the marginal likelihood; both "cv" and "gcv", the leave-one-out one."""
    per_curve: bool = False
    """Choose λ for each group by itself."""

    def build(self) -> engine.Penalty:
        return self._build("cv" if self.lambda_ == "gcv" else self.lambda_, self.per_curve)


class WarpPenalty(_Penalty):
    """Adds λ∫(LW)² to each curve's criterion."""

    lambda_: Lambda | None = None
    """By default in proportion to the misfit that registration leaves."""

    def build(self) -> engine.Penalty:
        return self._build(1.0 if self.lambda_ is None else self.lambda_)


class LambdaSearch(Result):
    """The criterion against λ, summed over the curves."""

    criterion: engine.Criterion
    lambda_: Vector
    values: Vector


def lambda_search(search: Search | None) -> LambdaSearch | None:
    if search is None:
        return None
    return LambdaSearch(criterion=search.criterion, lambda_=search.lambdas, values=search.values)
