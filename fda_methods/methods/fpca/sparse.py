"""Principal components of sparse samples."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from fda_engine.basis import Basis
from fda_engine.basis.penalty import Penalty, TargetDf
from fda_engine.decomposition.pooled import MOST_PRODUCTS, MOST_RANK, pace
from fda_engine.decomposition.pooled_sums import pooled_width
from fda_engine.decomposition.sparse import SparseModel
from fda_engine.decomposition.visits import visit_spacing, visit_splines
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

_DEFAULT_SIZES = (30, 60, 120)


def prepare(spec: FpcaSpec, block: OpenBlock) -> Work[FpcaResult]:
    roster = block.roster
    with within(ids=roster.ids):
        sampling = Sampling.of(spec, block.content())
    check_spread(outline := sampling.outline, spec.basis)
    for_mean = spec.penalty.build() if spec.penalty else Penalty(2, "reml")
    for_components = (
        spec.component_penalty.build() if spec.component_penalty else Penalty(for_mean.operator, "reml")
    )
    if isinstance(spec.basis, str):
        raise InputError(
            "Sparse samples are pooled, not interpolated. Name a basis, or leave it out.", "basis"
        )
    order = max(4, for_mean.order + 2, for_components.order + 2)
    bases = (
        [built(spec.basis, sampling)]
        if spec.basis
        else [visit_splines(outline, size, order) for size in _DEFAULT_SIZES]
    )
    for penalty, field in ((for_mean, "penalty"), (for_components, "component_penalty")):
        bases[0].check_derivative(penalty.order, field, "operator")
        if penalty.local:
            raise InputError(
                'Leave local out: "pace" follows the spacing of the visits by itself.', field, "local"
            )
        if isinstance(penalty.lambda_, TargetDf):
            raise InputError(
                'With "pace", give lambda as a number, or leave it to be chosen.', field, "lambda"
            )

    least = int(max(1, spec.components))

    def compute() -> FpcaResult:
        if spec.estimator is None:
            warn(
                "The curves have few points, or miss long stretches, so they were pooled by the estimator "
                '"pace". "dense" smooths each alone.'
            )
        with within(ids=roster.ids):
            samples = sampling.take()[0]
        spacing = None if spec.basis else visit_spacing(samples)
        try:
            found = pace(samples, bases, for_mean, for_components, least, spacing)
        except np.linalg.LinAlgError:
            raise InputError(
                "The points do not fix so free a model. Use a larger lambda or a smaller basis.", "penalty"
            ) from None
        model = found.model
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
            lambda_=found.first_lambda,
            covariance=SurfaceSet.of(model.covariance),
            error_covariance=SurfaceSet.of(model.error_covariance) if model.error_covariance else None,
            prior_covariance=SurfaceSet.of(model.prior) if model.prior else None,
            noise_variance=model.noise_variance,
            mean_lambda=found.mean_lambda,
            preparation=Preparation.model_construct(window=spec.window, at=spec.at, transform=spec.transform),
        )

    usual, largest = (
        _cost(outline, each, least) + inference_cost(outline, each, spec.grid)
        for each in (bases[0], bases[-1])
    )
    return Work(compute, replace(largest, seconds=usual.seconds), bases[0].domain)


def _cost(samples: Samples, basis: Basis, least: int) -> Cost:
    size, rank = basis.size, min(max(least, MOST_RANK), basis.size) + 1
    band, typical = size * pooled_width(basis), min(max(least, 3), rank) + 2
    a_round = 4e-4 + len(samples) * typical**2 * (4 * band / FLOPS + 1e-9 * typical)
    a_round += (typical * size) ** 2 * 3e-9 + 6 * size**3 / FLOPS
    seconds = 20 * a_round + samples.value_count * (3e-7 + 6 * size**2 / FLOPS)
    memory = 4e6 + 10 * samples.value_count + (len(samples) + 6 * rank**2 + rank * size) * (band + size)
    if len(samples) * size**2 <= MOST_PRODUCTS:
        seconds *= 4 if len(samples) < 6 * MOST_RANK else 1  # so few are likely to get a remainder
        memory += (2 * len(samples) + 3 * rank**2 + rank * size) * size**2 / 2
    cost = Cost(seconds, memory + 4 * rank * size**2, 4 * size**2, surfaces=3)
    return cost + Cost.of_factoring(4 * size, size).repeated(3) + Cost.of_functions(rank, size)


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
    cost = Cost(5e-6 * len(samples) + 3e-7 * samples.value_count, result=3 * values + 20 * len(samples) + 200)
    return cost + Cost.of_functions(len(samples), basis.size) + Cost.of_passes(values, 10, 12)
