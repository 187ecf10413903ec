"""Principal components of sparse samples."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from fda_engine.basis import Basis, BSpline
from fda_engine.basis.penalty import Penalty, TargetDf
from fda_engine.decomposition.sparse import MOST_FUNCTIONS, SparseModel, pace
from fda_engine.errors import InputError, warn, within
from fda_engine.samples import Samples
from fda_methods.cost import FLOPS, Cost
from fda_methods.method import Work
from fda_methods.methods.fpca.spec import FpcaResult, FpcaSpec, component_ids
from fda_methods.vocabulary.bands import Band
from fda_methods.vocabulary.block import OpenBlock, Preparation
from fda_methods.vocabulary.coefficients import (
    GridSpec,
    SurfaceSet,
    coefficient_set,
    grid_points,
    point_count,
)
from fda_methods.vocabulary.roster import Roster
from fda_methods.vocabulary.sampling import Sampling
from fda_methods.vocabulary.smoother import built, check_spread


def prepare(spec: FpcaSpec, block: OpenBlock) -> Work[FpcaResult]:
    roster = block.roster
    with within(ids=roster.ids):
        sampling = Sampling.of(spec, block.content())
    check_spread(outline := sampling.outline, spec.basis)
    for_mean = spec.penalty.build() if spec.penalty else Penalty(2, "cv")
    for_surface = (
        spec.component_penalty.build() if spec.component_penalty else Penalty(for_mean.operator, "cv")
    )
    if isinstance(spec.basis, str):
        raise InputError(
            "Sparse samples are pooled, not interpolated. Name a basis, or leave it out.", "basis"
        )
    order = max(4, for_mean.order + 2, for_surface.order + 2)
    basis: Basis = (
        built(spec.basis, sampling) if spec.basis else BSpline.uniform(outline.domain, 26 + order, order)
    )
    for penalty, field in ((for_mean, "penalty"), (for_surface, "component_penalty")):
        basis.check_derivative(penalty.order, field, "operator")
        if isinstance(penalty.lambda_, TargetDf):
            raise InputError(
                'With "pace", give lambda as a number, or leave it to be chosen.', field, "lambda"
            )

    def compute() -> FpcaResult:
        if spec.estimator is None:
            warn(
                'Most curves have few points, so they were pooled by the estimator "pace". "dense" smooths each alone.'
            )
        with within(ids=roster.ids):
            samples = sampling.take()[0]
        model, mean_lambda, surface_lambda = pace(
            samples, basis, for_mean, for_surface, int(max(1, spec.components))
        )
        shares = model.variances / model.variances.sum()
        count = spec.components
        if isinstance(count, float):
            count = min(int(np.searchsorted(np.cumsum(shares), count - 1e-14)) + 1, len(shares))
        if count > len(shares):
            raise InputError(
                f"{count} components were asked for, but the smoothed covariance has only {len(shares)} with a "
                f"positive variance. Ask for at most {len(shares)}.",
                "components",
            )
        return FpcaResult(
            **inferred(model, samples, count, roster, spec.level, spec.grid),
            estimator="pace",
            mean=coefficient_set(model.mean, ["mean"]),
            components=coefficient_set(model.components[:count], component_ids(count)),
            variances=model.variances[:count],
            total_variance=float(model.variances.sum()),
            explained=shares[:count],
            lambda_=surface_lambda,
            covariance=SurfaceSet.of(model.covariance),
            noise_variance=model.noise_variance,
            mean_lambda=mean_lambda,
            preparation=Preparation.model_construct(window=spec.window, at=spec.at, transform=spec.transform),
        )

    cost = Cost(
        0.08 + 6e-5 * len(roster) + outline.value_count * (2e-6 + 12 * basis.size**2 / FLOPS),
        2e7 + 40 * outline.value_count + 300 * len(roster),
        2 * basis.size**2,
        surfaces=1,
    )
    cost += Cost.of_factoring(4 * basis.size, basis.size).repeated(12) + Cost.of_functions(
        MOST_FUNCTIONS + 1, basis.size
    )
    return Work(compute, cost + inference_cost(outline, basis, spec.grid), basis.domain)


def inferred(
    model: SparseModel,
    samples: Samples,
    count: int,
    roster: Roster,
    level: float | None,
    grid: GridSpec | None,
) -> dict[str, Any]:
    """The fields that `fpca` and `predict` share."""
    t, level = grid_points(grid, model.mean.domain), level or 0.95
    scores, errors = model.infer(samples.runs, count, t)
    values, reach = (curves := model.rebuilt(scores))(t), ndtri((1 + level) / 2) * errors
    return {
        "ids": roster.ids,
        "generated_ids": roster.mark,
        "scores": scores,
        "curves": coefficient_set(curves, roster),
        "band": Band(level=level, t=t, standard_error=errors, lower=values - reach, upper=values + reach),
    }


def inference_cost(samples: Samples, basis: Basis, grid: GridSpec | None) -> Cost:
    values = len(samples) * point_count(grid)
    cost = Cost(4e-5 * len(samples) + 1e-6 * samples.value_count, result=3 * values + 20 * len(samples) + 200)
    return cost + Cost.of_functions(len(samples), basis.size) + Cost.of_passes(values, 40, 24)
