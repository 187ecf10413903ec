"""The `smooth` method."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fda_engine.arrays import Array
from fda_engine.curves import Curves
from fda_engine.errors import within
from fda_methods.cost import Cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.schema import GappyVector, Numbers, Vector
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock
from fda_methods.vocabulary.coefficients import CoefficientSet, coefficient_set
from fda_methods.vocabulary.data import OwnPoints, Ragged, Shared, SharedPoints, Weights
from fda_methods.vocabulary.penalties import LambdaSearch, lambda_search
from fda_methods.vocabulary.roster import PerCurveResult, Roster

PointWeights = Annotated[Array, Numbers(1, minimum=0)]


class SmoothSpec(CurvesBlock, JobSpec):
    """Minimise Σ w(y − x(t))² + λ∫(Lx)² for each curve."""

    method: Literal["smooth"]
    weights: PointWeights | Annotated[list[PointWeights], Field(min_length=1, fail_fast=True)] | None = None
    """One for each point, or a row for each curve of the data as given. A weight of 0 drops the point."""
    residuals: bool = False
    """Also return y − x(t) at the observed points."""


class SmoothResult(PerCurveResult):
    curves: CoefficientSet
    lambda_: float | Vector
    """A list if the penalty is `per_curve`."""
    df: Vector
    """The trace of each curve's hat matrix."""
    sse: Vector
    """Each curve's weighted sum of squared residuals."""
    gcv: GappyVector
    """m·sse / (m − df)², or null where df = m."""
    search: LambdaSearch | None = None
    residuals: SharedPoints | OwnPoints | None = None
    """In the form of the data."""


def prepare(spec: SmoothSpec) -> Work[SmoothResult]:
    block = OpenBlock.of(spec)
    roster = block.roster
    with within(ids=roster.ids):
        smoothing = block.smoothing(_selected(spec.weights, roster))

    def compute() -> SmoothResult:
        with within(ids=roster.ids):
            fit, observed = smoothing.fit()
        return SmoothResult(
            ids=roster.ids,
            generated_ids=roster.mark,
            curves=coefficient_set(fit.curves.derivative(spec.derivative), roster),
            lambda_=fit.lambdas if spec.penalty and spec.penalty.per_curve else float(fit.lambdas[0]),
            df=fit.df,
            sse=fit.sse,
            gcv=fit.gcv,
            search=lambda_search(fit.search),
            residuals=_residuals(observed, fit.curves, roster) if spec.residuals else None,
        )

    cost = smoothing.cost + Cost.of_functions(len(roster), smoothing.basis.size + 8)
    if spec.residuals:
        cost += Cost(result=2 * smoothing.value_count + 20 * len(roster))
    return Work(compute, cost, smoothing.basis.domain)


def _selected(weights: Weights, roster: Roster) -> Weights:
    if not isinstance(weights, list):
        return weights
    with within("weights"):
        return [weights[row] for row in roster.match(Roster.of(None, len(weights))).rows]


def _residuals(observed: Shared | Ragged, curves: Curves, roster: Roster) -> SharedPoints | OwnPoints:
    if isinstance(observed, Shared):
        return observed.as_data(observed.values - curves(observed.t), roster)
    fitted = (curves[np.array([row])](t)[0] for row, t in enumerate(observed.t))
    return observed.as_data([seen - fit for seen, fit in zip(observed.values, fitted, strict=True)], roster)


METHOD = Method(
    "Penalised least-squares smoothing of sampled curves.",
    SmoothSpec,
    SmoothResult,
    prepare,
    example={
        "method": "smooth",
        "data": {"dataset": "example:weather_log_precipitation"},
        "basis": {"type": "fourier", "domain": [0, 365], "size": 65},
        "penalty": {"operator": "harmonic", "lambda": "gcv"},
    },
)
