"""The `evaluate` method."""

from typing import Literal

from fda_methods.cost import Cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.plots.smoothing import CURVES
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock
from fda_methods.vocabulary.coefficients import CurvesResult
from fda_methods.vocabulary.dimensions import each_dimension, nested
from fda_methods.vocabulary.preparation import Source
from fda_methods.vocabulary.roster import PerCurveResult


class EvaluateSpec(CurvesBlock, JobSpec):
    """Prepare curves, or a derivative of them, to be read with `grid`."""

    method: Literal["evaluate"]


def prepare(spec: EvaluateSpec) -> Work[PerCurveResult]:
    block = OpenBlock.of(spec)
    return each_dimension(block, lambda name: _prepare_one(Source.of(block.dimension(name)), spec.derivative))


def _prepare_one(source: Source, derivative: int) -> Work[CurvesResult]:
    cost = source.cost + Cost.of_functions(len(source.roster), source.basis.size)

    def compute() -> CurvesResult:
        curves = source.curves() if source.linked is None else source.linked.derivative(derivative)
        return CurvesResult.of(curves, source.roster)

    return Work(compute, cost, source.basis.domain)


METHOD = Method(
    "Values and derivatives of curves.",
    EvaluateSpec,
    (CurvesResult, nested(CurvesResult)),
    prepare,
    example={
        "method": "evaluate",
        "data": {"dataset": "example:growth_height"},
        "select": ["girl01", "boy01"],
        "derivative": 2,
        "grid": 35,
    },
    plots=CURVES,
)
