"""The `fpca` method."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from fda_engine.decomposition import fpca
from fda_engine.decomposition.principal import check_components
from fda_methods.cost import FLOPS, Cost, coordinates_cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.schema import Matrix, Vector
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock, Preparation
from fda_methods.vocabulary.coefficients import CoefficientSet, coefficient_set
from fda_methods.vocabulary.preparation import Source
from fda_methods.vocabulary.roster import PerCurveResult


class FpcaSpec(CurvesBlock, JobSpec):
    """The directions in which curves vary most."""

    method: Literal["fpca"]
    components: Annotated[int, Field(ge=1, le=1_000_000)] | Annotated[float, Field(gt=0, le=1)] = 0.95
    """A count, or a share of the variance for the fewest components that reach it."""

    @field_validator("components", mode="before")
    @classmethod
    def _whole_count(cls, value: object) -> object:
        return int(value) if isinstance(value, float) and value > 1 and value.is_integer() else value


class FpcaResult(PerCurveResult):
    mean: CoefficientSet
    components: CoefficientSet
    """Of unit L2 norm, each positive where it first reaches 0.9 of its largest magnitude."""
    scores: Matrix
    """⟨x − mean, ξ⟩ as [curve][component]."""
    variances: Vector
    total_variance: float
    explained: Vector
    """Each component's share of the total variance."""
    preparation: Preparation
    """How the curves were prepared, for `predict`."""


def prepare(spec: FpcaSpec) -> Work[FpcaResult]:
    source = Source.of(OpenBlock.of(spec))
    roster, size = source.roster, source.basis.size
    check_components(len(roster), size, spec.components)

    def compute() -> FpcaResult:
        curves, preparation = source.prepared()
        fit = fpca(curves, spec.components)
        return FpcaResult(
            ids=roster.ids,
            generated_ids=roster.mark,
            mean=coefficient_set(fit.mean, ["mean"]),
            components=coefficient_set(fit.components, [f"PC{j + 1}" for j in range(len(fit.components))]),
            scores=fit.scores,
            variances=fit.variances,
            total_variance=fit.total_variance,
            explained=fit.explained,
            preparation=preparation,
        )

    rank = min(len(roster), size)
    count = spec.components if isinstance(spec.components, int) else min(rank, 200)
    cost = source.cost + Cost.of_functions(count + 3, size) + Cost.of_passes(len(roster) * size, 3, 3)
    cost += Cost((len(roster) * size + 10 * rank**2) * rank / FLOPS, 4 * rank**2, len(roster) * (count + 4))
    cost += coordinates_cost(source.basis)
    return Work(compute, cost, source.basis.domain)


METHOD = Method(
    "Functional principal component analysis.",
    FpcaSpec,
    (FpcaResult,),
    prepare,
    example={
        "method": "fpca",
        "data": {"dataset": "example:weather_temperature"},
        "basis": {"type": "fourier", "domain": [0, 365], "size": 65},
        "penalty": {"operator": "harmonic", "lambda": "gcv"},
        "components": 4,
    },
)
