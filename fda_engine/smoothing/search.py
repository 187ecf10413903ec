"""Choosing λ, once a fit is diagonal: direction j is shrunk by 1 / (1 + λ·roughnessⱼ)."""

from dataclasses import dataclass

import numpy as np

from fda_engine.arrays import Array, Indices, Mask
from fda_engine.basis.penalty import Criterion
from fda_engine.errors import InputError, curve_name, warn
from fda_engine.minima import local_minima, refine

STEP = np.log(10) / 8
MARGIN = np.log(1e5)  # past the spectrum by this much, λ no longer changes the fit


@dataclass(frozen=True)
class Search:
    """A criterion against λ."""

    criterion: Criterion
    lambdas: Array
    values: Array


def candidates(roughness: Array) -> Array:
    """λ from no smoothing to the most. They follow the spectrum, so units cannot matter."""
    rough = roughness[(roughness > 0) & np.isfinite(roughness)]
    if len(rough) == 0:
        return np.zeros(1)
    return np.exp(np.arange(-np.log(rough.max()) - MARGIN, -np.log(rough.min()) + MARGIN + STEP, STEP))


def nearly_interpolating(point_counts: Indices | int) -> Array:
    """The m − df below which a fit all but interpolates."""
    return np.asarray(np.maximum(0.5, point_counts / 10))


def choose(lambdas: Array, criteria: Array, interpolating: Mask | None = None) -> Array:
    """The λ at the global minimum of each row of `criteria`; among equals, the smoothest.

    GCV can dip by chance where a fit is all but `interpolating`, so another minimum is preferred,
    unless the criterion has fallen tenfold below it before that stretch begins: then the data are clean.
    """
    best = best_candidate(criteria, interpolating)
    step = lambdas[1] / lambdas[0] if len(lambdas) > 1 else 1.0
    chosen: Array = lambdas[best] * step ** (refine(criteria, best) - best)
    return chosen


def best_candidate(criteria: Array, interpolating: Mask | None) -> Indices:
    best = _last_minimum(criteria)
    if interpolating is None or not interpolating.any():
        return best
    apart = np.where(interpolating, np.inf, criteria)
    others = np.where(local_minima(criteria), apart, np.inf)
    sound = np.isfinite(least := others.min(axis=1)) & (least <= 10 * apart.min(axis=1))
    return np.where(sound, _last_minimum(others), best)


def _last_minimum(criteria: Array) -> Indices:
    last: Indices = criteria.shape[1] - 1 - np.argmin(criteria[:, ::-1], axis=1)
    return last


def limits_reached(lambdas: Array, chosen: Array) -> Indices:
    """How many of `chosen` are at the lower and at the upper end of `lambdas`."""
    ends = (chosen <= lambdas[0], chosen >= lambdas[-1])
    return np.array([end.sum() if len(lambdas) > 1 else 0 for end in ends])


def warn_of_limits(reached: Indices, searches: int = 1) -> None:
    meanings = [
        "lower limit: the fit is as good as unpenalised. The data are nearly free of noise, "
        "or the basis is too small to follow them",
        "upper limit: the fit keeps only what the penalty leaves free, such as a straight line under D²",
    ]
    for count, meaning in zip(reached, meanings, strict=True):
        if count:
            which = f" for {count} of {searches} curves" if searches > 1 else ""
            warn(f"The search for lambda{which} ended at its {meaning}.")


def lambda_for_df(roughness: Array, target: float, curve_count: int = 1, repeats: Array | float = 1) -> float:
    """Solve Σ repeatsⱼ / (1 + λ·roughnessⱼ) = `target` · `curve_count` by bisection on log λ."""
    shares = np.broadcast_to(repeats, roughness.shape) / curve_count
    check_df(target, shares[roughness == 0].sum(), shares[np.isfinite(roughness)].sum())
    low, high = candidates(roughness)[[0, -1]] * [1e-5, 1e5]
    while high > low * (1 + 1e-10):
        middle = low * np.sqrt(high / low)
        low, high = (middle, high) if shares @ (1 / (1 + middle * roughness)) > target else (low, middle)
    return float(high)


def check_df(target: float, least: float, most: float) -> None:
    if not least - 1e-9 <= target <= most + 1e-9:
        raise InputError(
            f"df = {target:g} is out of reach: these points, basis and operator give between "
            f"{least:g} and {most:g} degrees of freedom. Choose a df in that range.",
            *("penalty", "lambda", "df"),
        )


def not_unique(
    row: int, distinct: int, free: int, *, penalized: bool, remedy: str = "Add a penalty, or use"
) -> InputError:
    points = f"the {distinct} distinct points of {curve_name(row)}"
    if penalized:
        return InputError(
            f"The fit is not unique: {points} cannot fix the {free} functions that the "
            "penalty leaves free. Use an operator of lower order, or leave the curve out.",
            "penalty",
        )
    return InputError(
        f"The fit is not unique: {points} are too few, or leave too wide a gap, to fix "
        f"{free} coefficients. {remedy} a smaller basis.",
        "basis",
    )
