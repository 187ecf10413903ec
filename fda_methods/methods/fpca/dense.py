"""Principal components of whole curves."""

from typing import Any

import numpy as np

from fda_engine.arrays import Array
from fda_engine.basis.penalty import NO_PENALTY, Penalty, TargetDf
from fda_engine.decomposition import PrincipalComponents, fpca
from fda_engine.decomposition.principal import check_components
from fda_engine.decomposition.smoothed import MOST_LEFT_SINGLY, is_banded
from fda_engine.decomposition.space import Elements, Space, part_variances
from fda_engine.decomposition.stability import bootstrap_components
from fda_engine.errors import InputError, within
from fda_engine.resampling import Tally
from fda_methods.cost import FLOPS, Cost, coordinates_cost, node_count
from fda_methods.method import Pending, Work
from fda_methods.methods.fpca.spec import DimensionBands, FpcaResult, FpcaSpec, component_ids
from fda_methods.problems import listing
from fda_methods.vocabulary.bands import Band
from fda_methods.vocabulary.block import OpenBlock
from fda_methods.vocabulary.dimensions import by_dimension
from fda_methods.vocabulary.penalties import lambda_search
from fda_methods.vocabulary.sources import Sources
from fda_methods.vocabulary.tables import Columns


def prepare(spec: FpcaSpec, block: OpenBlock) -> Work[FpcaResult]:
    sources, options = Sources.of(block), spec.bootstrap
    with within("scalars"):
        columns = None if spec.scalars is None else Columns.of(spec.scalars, sources.roster)
    penalty = spec.component_penalty.build() if spec.component_penalty else NO_PENALTY
    _check(spec, sources, penalty)
    check_components(
        len(sources.roster), size := sources.size + len(columns.names if columns else ()), spec.components
    )

    def compute() -> FpcaResult | Pending[FpcaResult]:
        elements = Elements.of(sources.curves(), columns.values if columns else None)
        space = Space.of(elements, *_weights(spec, sources, elements))
        fit = fpca(space, spec.components, penalty, rotate=spec.rotation is not None)
        if options is None:
            return report(fit, {})
        points = [np.linspace(*each.domain, options.points) for each in elements.dimensions]
        plan = bootstrap_components(
            fit, penalty.operator, points, options.count, options.level, spec.seed or 0
        )

        def finish(tally: Tally) -> FpcaResult:
            found = plan.conclude(tally)
            bands = [
                Band.of(each, options.level, t)
                for each, t in zip(found, [*points, *points, None, None], strict=False)
            ]
            own = bands[: len(points)]
            means = bands[len(points) : 2 * len(points)]
            rest = bands[2 * len(points) :]
            named = {
                name: by_dimension(DimensionBands, sources.names, each)
                for name, each in (("band", own), ("mean_band", means))
            }
            return report(fit, named | dict(zip(("variance_band", "loading_band"), rest, strict=False)))

        return Pending(plan, finish)

    def report(fit: PrincipalComponents, bands: dict[str, Any]) -> FpcaResult:
        means, modes = fit.means, fit.modes
        return FpcaResult(
            ids=sources.roster.ids,
            generated_ids=sources.roster.mark,
            estimator="dense",
            mean=sources.function_set(means.dimensions, ["mean"]),
            components=sources.function_set(modes.dimensions, component_ids(len(fit.axes))),
            scores=fit.scores,
            variances=fit.variances,
            total_variance=fit.total_variance,
            explained=fit.explained,
            lambda_=fit.lambda_ if spec.component_penalty else None,
            search=lambda_search(fit.search),
            rotation=fit.rotation,
            dimension_weights=dict(zip(sources.names, fit.space.weights.tolist(), strict=False)) or None,
            scalar_weight=fit.space.scalar_weight if columns else None,
            scalar_names=columns.names if columns else None,
            scalar_means=means.scalars[0] if columns else None,
            scalar_loadings=modes.scalars if columns else None,
            preparation=sources.preparation(),
            **bands,
        )

    return Work(compute, _cost(spec, sources, size, penalty), sources.domain)


def _check(spec: FpcaSpec, sources: Sources, penalty: Penalty) -> None:
    if isinstance(penalty.lambda_, TargetDf):
        raise InputError(
            'Components have no df. Give lambda as a number, or "cv".', "component_penalty", "lambda"
        )
    for source in sources:
        penalty.check(source.basis, "component_penalty")
    if spec.scalar_weight is not None and spec.scalars is None:
        raise InputError("There are no scalars to weight. Give them, or remove this.", "scalar_weight")
    if isinstance(spec.dimension_weights, dict) and (
        unknown := sorted(set(spec.dimension_weights) - set(sources.names))
    ):
        known = f"They have {listing(sources.names)}." if sources.names else "They are not vector-valued."
        raise InputError(f"The curves have no dimension {listing(unknown)}. {known}", "dimension_weights")
    if spec.dimension_weights and not sources.names:
        raise InputError(
            "The curves are not vector-valued, so there is nothing to weight.", "dimension_weights"
        )
    if spec.bootstrap and spec.bootstrap.scheme != "pairs":
        raise InputError(
            'Components are bootstrapped by resampling whole curves: "pairs".', "bootstrap", "scheme"
        )


def _weights(spec: FpcaSpec, sources: Sources, elements: Elements) -> tuple[Array, float]:
    given, rule = spec.dimension_weights, spec.scalar_weight or ("variance" if spec.scalars else 1.0)
    variances = part_variances(elements) if "variance" in (given, rule) else np.ones(len(sources.each) + 1)
    if given == "variance" and not variances[:-1].all():
        name = sources.names[int(variances[:-1].argmin())]
        raise InputError(
            f"The dimension {name!r} does not vary, so no weight gives it a variance of 1.",
            "dimension_weights",
        )
    weights = (
        1 / variances[:-1]
        if isinstance(given, str)
        else np.array([(given or {}).get(name, 1.0) for name in sources.names or [""]])
    )
    if rule == "variance":
        if not (variances[-1] and variances[:-1].any()):
            raise InputError(
                "The curves or the scalars do not vary, so their shares cannot be equal.", "scalar_weight"
            )
        return weights, float(weights @ variances[:-1] / variances[-1])
    if isinstance(rule, str):
        length = max(each.basis.length for each in elements.dimensions)
        return weights, length if rule == "length" else length / elements.scalars.shape[1]
    return weights, rule


def _cost(spec: FpcaSpec, sources: Sources, size: int, penalty: Penalty) -> Cost:
    curves, dimensions = len(sources.roster), len(sources.each)
    rank = min(curves, size)
    count = spec.components if isinstance(spec.components, int) else min(rank, 200)
    cost = (
        sources.cost
        + Cost.of_functions((count + 3) * dimensions, size / dimensions)
        + Cost.of_passes(curves * size, 3, 3)
    )
    finding = Cost.of_components(curves, size, count if isinstance(spec.components, int) else 10)
    cost += Cost(finding.seconds, 4 * rank**2, (curves + count) * (count + 4))
    for basis in (source.basis for source in sources):
        cost += coordinates_cost(basis)
        if penalty.active and not is_banded(basis, curves):
            cost += Cost.of_factoring(node_count(basis), basis.size).repeated(2) + Cost(memory=2 * size**2)
    if penalty.active or spec.bootstrap:
        each = (4 * size + 6 * rank) * rank**2 / FLOPS + rank * size * 3e-8
        folds = (curves if curves <= MOST_LEFT_SINGLY else 10) * (1e-4 + 2 * rank**3 / FLOPS)
        cost += Cost(25 * (each + folds) if penalty.lambda_ == "cv" else each, 3 * curves * size, 200)
    if spec.bootstrap:
        leading = min(rank, count + 20)
        each = (
            2e-5
            + (4 * curves * (leading**2 + count * rank) + 40 * leading**3) / FLOPS
            + 3e-8 * curves * leading
        )
        cost += spec.bootstrap.cost((count + 1) * dimensions + 2, each) + Cost(
            result=10 * count * (size - sources.size)
        )
    return cost
