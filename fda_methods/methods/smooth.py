"""The `smooth` method."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fda_engine.arrays import Array
from fda_engine.errors import within
from fda_methods.cost import Cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.schema import GappyVector, Numbers, Vector
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock
from fda_methods.vocabulary.coefficients import CoefficientSet, coefficient_set
from fda_methods.vocabulary.data import OwnPoints, SharedPoints, as_data
from fda_methods.vocabulary.dimensions import each_dimension, nested
from fda_methods.vocabulary.observations import Weights
from fda_methods.vocabulary.penalties import LambdaSearch, lambda_search
from fda_methods.vocabulary.preparation import Sampling, Smoother
from fda_methods.vocabulary.roster import PerCurveResult, Roster

PointWeights = Annotated[Array, Numbers(1, minimum=0)]


class SmoothSpec(CurvesBlock, JobSpec):
    """Minimise Σ w(y − x(t))² + λ∫(Lx)² for each curve."""

    method: Literal["smooth"]
    weights: (
        PointWeights
        | Annotated[Array, Numbers(2, minimum=0)]
        | Annotated[list[PointWeights], Field(min_length=1, fail_fast=True)]
        | None
    ) = None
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


def prepare(spec: SmoothSpec) -> Work[PerCurveResult]:
    block = OpenBlock.of(spec)
    return each_dimension(block, lambda name: _prepare_one(spec, block.dimension(name)))


def _prepare_one(spec: SmoothSpec, block: OpenBlock) -> Work[SmoothResult]:
    roster = block.roster
    with within(ids=roster.ids):
        sampling = Sampling.of(spec, block.content(), _selected(spec.weights, roster))
        smoother = Smoother.of(spec, sampling)

    def compute() -> SmoothResult:
        with within(ids=roster.ids):
            samples, observed = sampling.take()
            fit = smoother.fit(samples)
        return SmoothResult(
            ids=roster.ids,
            generated_ids=roster.mark,
            curves=coefficient_set(fit.curves.derivative(spec.derivative), roster),
            lambda_=fit.lambdas if spec.penalty and spec.penalty.per_curve else float(fit.lambdas[0]),
            df=fit.df,
            sse=fit.sse,
            gcv=fit.gcv,
            search=lambda_search(fit.search),
            residuals=as_data(observed.less(fit.curves), roster) if spec.residuals else None,
        )

    cost = smoother.cost + Cost.of_functions(len(roster), smoother.basis.size + 8)
    if spec.residuals:
        cost += Cost(result=2 * sampling.outline.value_count + 20 * len(roster))
    return Work(compute, cost, smoother.basis.domain)


def _selected(weights: Weights, roster: Roster) -> Weights:
    if weights is None or (isinstance(weights, np.ndarray) and weights.ndim == 1):
        return weights
    with within("weights"):
        return [weights[row] for row in roster.match(Roster.of(None, len(weights))).rows]


METHOD = Method(
    "Penalised least-squares smoothing of sampled curves.",
    SmoothSpec,
    (SmoothResult, nested(SmoothResult)),
    prepare,
    example={
        "method": "smooth",
        "data": {"dataset": "example:weather_log_precipitation"},
        "basis": {"type": "fourier", "domain": [0, 365], "size": 65},
        "penalty": {"operator": "harmonic", "lambda": "gcv"},
    },
)
