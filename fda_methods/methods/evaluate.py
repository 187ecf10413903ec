"""The `evaluate` method."""

from typing import Literal

from fda_methods.cost import Cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock
from fda_methods.vocabulary.coefficients import CoefficientSet, coefficient_set
from fda_methods.vocabulary.roster import PerCurveResult


class EvaluateSpec(CurvesBlock, JobSpec):
    """Prepare curves, or a derivative of them, to be read with `grid`."""

    method: Literal["evaluate"]


class EvaluateResult(PerCurveResult):
    curves: CoefficientSet


def prepare(spec: EvaluateSpec) -> Work[EvaluateResult]:
    source = OpenBlock.of(spec).source()
    roster = source.roster

    def compute() -> EvaluateResult:
        return EvaluateResult(
            ids=roster.ids, generated_ids=roster.mark, curves=coefficient_set(source.curves(), roster)
        )

    return Work(compute, source.cost + Cost.of_functions(len(roster), source.basis.size), source.basis.domain)


METHOD = Method(
    "Values and derivatives of curves.",
    EvaluateSpec,
    EvaluateResult,
    prepare,
    example={
        "method": "evaluate",
        "data": {"dataset": "example:growth_height"},
        "select": ["girl01", "boy01"],
        "derivative": 2,
        "grid": 35,
    },
)
