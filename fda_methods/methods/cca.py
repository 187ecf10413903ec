"""The `cca` method."""

from typing import Any, Literal

import numpy as np

from fda_engine.basis.penalty import NO_PENALTY, Penalty
from fda_engine.decomposition.canonical import (
    MOST_BY_DEFAULT,
    CanonicalSide,
    Side,
    canonical_pairs,
    check_determined,
    leading_correlation,
)
from fda_engine.decomposition.canonical_search import MOST_LEFT_SINGLY, given_lambdas, search_lambdas
from fda_engine.decomposition.space import Elements
from fda_engine.errors import InputError, within
from fda_methods.cost import FLOPS, Cost, coordinates_cost, standard_form_cost
from fda_methods.method import JobSpec, Method, Pending, Work
from fda_methods.plots.variation import CANONICAL
from fda_methods.schema import ComponentCount, Matrix, Spec, Vector
from fda_methods.vocabulary.block import CurvesBlock
from fda_methods.vocabulary.coefficients import FunctionSet
from fda_methods.vocabulary.dimensions import common_domain
from fda_methods.vocabulary.penalties import HeldOutPenalty, LambdaSearch, lambda_search
from fda_methods.vocabulary.permutation import PermutationOptions, PermutationTest
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.sources import Preparations
from fda_methods.vocabulary.tables import ScalarsBlock, Variables


class SidePenalties(Spec):
    """A side that is left out has no penalty."""

    x: HeldOutPenalty | None = None
    y: HeldOutPenalty | None = None


class CcaSpec(JobSpec):
    """The pairs of weights whose scores correlate most."""

    method: Literal["cca"]
    x: CurvesBlock | ScalarsBlock
    y: CurvesBlock | ScalarsBlock
    components: ComponentCount | None = None
    """By default 3 if there are so many, and up to 60 if more than 3 beat chance."""
    weight_penalty: HeldOutPenalty | SidePenalties | None = None
    """Adds λ‖Lξ‖² to each variance. By default on D², with each side's own λ by cross-validation."""
    permutation_test: PermutationOptions | None = None
    """Of the first penalised correlation."""


class CcaResult(PerCurveResult):
    penalized_correlations: Vector
    correlations: Vector
    """Of the scores."""
    x_weights: FunctionSet | Matrix
    """Of unit norm; for scalars, as [component][scalar]. The sign of each pair follows that of `fpca` for x."""
    y_weights: FunctionSet | Matrix
    x_scores: Matrix
    """Centred, as [observation][component]."""
    y_scores: Matrix
    x_mean: FunctionSet | Matrix
    y_mean: FunctionSet | Matrix
    y_loadings: FunctionSet | Matrix
    """The regression of y on `x_scores`, from which `predict` works."""
    x_names: list[str] | None = None
    """For scalars."""
    y_names: list[str] | None = None
    lambda_: float | dict[str, float]
    """One number for one penalty; else by side."""
    search: dict[str, LambdaSearch] | None = None
    """The correlation of left-out scores against λ, by side."""
    permutation_test: PermutationTest | None = None
    preparation: Preparations | None = None
    """That of x."""


def prepare(spec: CcaSpec) -> Work[CcaResult]:
    x, y = Variables.paired(spec.x, spec.y)
    roster, options, common = x.roster, spec.permutation_test, isinstance(spec.weight_penalty, HeldOutPenalty)
    if len(roster) < 3:
        raise InputError("A correlation needs three or more observations.", "x")
    if (spec.components or 1) > (most := min(len(roster) - 1, x.size, y.size)):
        raise InputError(f"These data have at most {most} components. Ask for no more.", "components")
    penalties = _penalty(spec, x, "x"), _penalty(spec, y, "y")
    strata = options.strata_of(roster) if options else None

    def side(variables: Variables, penalty: Penalty, field: str) -> Side:
        elements = variables.elements()
        with within(field):
            return Side.of(elements, penalty)

    def compute() -> CcaResult | Pending[CcaResult]:
        sides = side(x, penalties[0], "x"), side(y, penalties[1], "y")
        lambdas, searches = search_lambdas(sides, penalties, common=common)
        fit = canonical_pairs(*sides, lambdas, spec.components)
        curved = [value for value, each in zip(lambdas, (x, y), strict=True) if each.sources]
        result = CcaResult(
            ids=roster.ids,
            generated_ids=roster.mark,
            penalized_correlations=fit.penalized_correlations,
            correlations=fit.correlations,
            **_fields("x", x, fit.x),
            **_fields("y", y, fit.y),
            y_loadings=_shown(y, fit.y.loadings),
            lambda_=curved[0] if common and len(set(curved)) == 1 else dict(zip("xy", lambdas, strict=True)),
            search={
                name: found
                for name, each in zip("xy", searches, strict=True)
                if (found := lambda_search(each))
            }
            or None,
            preparation=x.preparation(),
        )
        if options is None:
            return result
        check_determined(*sides, blind := given_lambdas(sides, penalties))
        statistic, used = leading_correlation(*sides, blind), dict(zip("xy", blind, strict=True))
        return options.of_one_number(result, statistic, len(roster), spec.seed, strata, 4000, used)

    return Work(compute, _cost(spec, x, y, penalties), common_domain([x.domain, y.domain]))


def _penalty(spec: CcaSpec, variables: Variables, name: str) -> Penalty:
    given = (
        getattr(spec.weight_penalty, name)
        if isinstance(spec.weight_penalty, SidePenalties)
        else spec.weight_penalty
    )
    if variables.sources is None or (given is None and spec.weight_penalty is not None):
        return NO_PENALTY
    # By default as high a derivative as the curves have, up to the second.
    highest = min(source.basis.highest_derivative for source in variables.sources)
    penalty = given.build() if given else Penalty(min(2, highest), "cv")
    for source in variables.sources:
        source.basis.check_derivative(penalty.order * penalty.active, "weight_penalty")
    return penalty


def _shown(variables: Variables, elements: Elements) -> FunctionSet | np.ndarray:
    return variables.shown(elements, [f"CV{place + 1}" for place in range(elements.size)])


def _fields(name: str, variables: Variables, found: CanonicalSide) -> dict[str, Any]:
    return {
        f"{name}_weights": _shown(variables, found.weights),
        f"{name}_scores": found.scores,
        f"{name}_mean": variables.shown(found.mean, ["mean"]),
        f"{name}_names": variables.columns.names if variables.columns else None,
    }


def _cost(spec: CcaSpec, x: Variables, y: Variables, penalties: tuple[Penalty, Penalty]) -> Cost:
    count, components = len(x.roster), spec.components or min(x.size, y.size, MOST_BY_DEFAULT)
    cost = Cost(result=count * (2 * components + 4) + 600)
    for variables, penalty in zip((x, y), penalties, strict=True):
        cost += variables.cost + Cost.of_factoring(count, variables.size)
        cost += Cost.of_functions(
            (2 * components + 1) * len(variables.sources.each if variables.sources else "."),
            2 * variables.size,
        )
        for source in variables.sources or ():
            cost += coordinates_cost(source.basis)
            if penalty.active:
                cost += standard_form_cost(source.basis, penalty)
    few, many = sorted(min(count, each.size) for each in (x, y))
    if any(each.lambda_ == "cv" for each in penalties):
        folds = count if count <= MOST_LEFT_SINGLY else 10
        cost += Cost(
            40 * folds * (1e-5 + (10 * min(many, 80) + 20 * count / folds) * min(many, 80) ** 2 / FLOPS),
            30 * folds * many**2,
        )
    if spec.permutation_test:
        cost += spec.permutation_test.cost(1, 2e-6 + count * few * (2e-9 + 2 * many / FLOPS) + 5e-8 * few**2)
    return cost


METHOD = Method(
    "Penalised canonical correlation of curves or scalars.",
    CcaSpec,
    (CcaResult,),
    prepare,
    example={
        "method": "cca",
        "x": {
            "data": {"dataset": "example:gait_hip"},
            "basis": {"type": "fourier", "domain": [0, 20], "size": 11},
        },
        "y": {
            "data": {"dataset": "example:gait_knee"},
            "basis": {"type": "fourier", "domain": [0, 20], "size": 11},
        },
        "weight_penalty": {"lambda": 100},
    },
    plots=CANONICAL,
)
