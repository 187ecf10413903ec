"""The `fpls` method."""

from typing import Literal

from fda_engine.decomposition import fpls
from fda_engine.decomposition.partial import MOST_SEARCHED, search_folds
from fda_engine.decomposition.principal import check_components
from fda_engine.errors import within
from fda_methods.cost import Cost, coordinates_cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.plots.models import PARTIAL
from fda_methods.schema import ComponentCount, Matrix, Vector
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock, Preparation
from fda_methods.vocabulary.coefficients import CoefficientSet, coefficient_set
from fda_methods.vocabulary.preparation import Source
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.scalars import Scalars, numbers


class FplsSpec(CurvesBlock, JobSpec):
    """Partial least squares of a number on curves, centred and unscaled."""

    method: Literal["fpls"]
    response: Scalars
    components: ComponentCount | Literal["cv"] = "cv"
    """A count, or "cv" for the one up to 20 that best predicts left-out curves."""


class FplsResult(PerCurveResult):
    components: CoefficientSet
    """Orthonormal weight functions."""
    scores: Matrix
    """Orthogonal, as [curve][component]."""
    effect: CoefficientSet
    intercept: float
    """fitted = intercept + ∫effect·x."""
    fitted: Vector
    r_squared: float
    held_out_sse: Vector | None = None
    """For 1, 2, … components, if the count was searched."""
    preparation: Preparation
    """How the curves were prepared, for `predict`."""


def prepare(spec: FplsSpec) -> Work[FplsResult]:
    source = Source.of(OpenBlock.of(spec))
    roster, size = source.roster, source.basis.size
    with within("response"):
        response = numbers(spec.response, roster)
    count = min(MOST_SEARCHED, size) if spec.components == "cv" else spec.components
    check_components(len(roster), size, 1 if spec.components == "cv" else count)

    def compute() -> FplsResult:
        curves, preparation, _ = source.prepared()
        fit = fpls(curves, response, spec.components)
        return FplsResult(
            ids=roster.ids,
            generated_ids=roster.mark,
            components=coefficient_set(fit.components, [f"PLS{j + 1}" for j in range(len(fit.components))]),
            scores=fit.scores,
            effect=coefficient_set(fit.effect, ["effect"]),
            intercept=fit.intercept,
            fitted=fit.fitted,
            r_squared=fit.r_squared(response),
            held_out_sse=fit.errors,
            preparation=preparation,
        )

    fits = search_folds(len(roster)) if spec.components == "cv" else 1
    cost = source.cost + coordinates_cost(source.basis) + Cost.of_functions(count + 4, size)
    cost += Cost(fits * count * 3e-5, result=len(roster) * (count + 6)) + Cost.of_passes(
        len(roster) * size, fits * count / 3, 4
    )
    return Work(compute, cost, source.basis.domain)


METHOD = Method(
    "Partial least squares regression of a number on curves.",
    FplsSpec,
    (FplsResult,),
    prepare,
    example={
        "method": "fpls",
        "data": {"dataset": "example:weather_temperature"},
        "response": {"dataset": "example:weather_stations", "column": "log_annual_precipitation"},
    },
    plots=PARTIAL,
)
