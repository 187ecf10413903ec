"""Choosing λ, once a fit is diagonal: direction j is shrunk by 1 / (1 + λ·roughnessⱼ)."""

from dataclasses import dataclass

import numpy as np

from fda_engine.arrays import Array, Indices, Mask, ratio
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


def warn_of_limits(lambdas: Array, chosen: Array) -> None:
    """If any of `chosen` is at an end of `lambdas`."""
    reached, searches = [np.sum(chosen <= lambdas[0]), np.sum(chosen >= lambdas[-1])], len(chosen)
    meanings = [
        "lower limit: the fit is as good as unpenalised. The data are nearly free of noise, "
        "or the basis is too small to follow them",
        "upper limit: the fit keeps only what the penalty leaves free, such as a straight line under D²",
    ]
    for count, meaning in zip(reached, meanings, strict=True):
        if count and len(lambdas) > 1:
            which = f" for {count} of {searches} curves" if searches > 1 else ""
            warn(f"The search for lambda{which} ended at its {meaning}.")


def lambda_for_df(roughness: Array, target: float, shares: Array | None = None) -> float:
    return float(
        lambdas_for_df(
            roughness[None], target, np.ones((1, len(roughness))) if shares is None else shares[None]
        )[0]
    )


def lambdas_for_df(roughness: Array, target: float, shares: Array) -> Array:
    """Solve Σ sharesⱼ / (1 + λ·roughnessⱼ) = `target` for each row, by Newton's method on log λ within a bracket."""
    check_df(target, np.vecdot(shares, roughness == 0).max(), np.vecdot(shares, np.isfinite(roughness)).min())
    if len(lambdas := candidates(roughness)) == 1:
        return np.zeros(len(roughness))
    low, high = np.log(lambdas[[0, -1]] * [1e-5, 1e5])[:, None] * np.ones(len(roughness))
    logs = (low + high) / 2
    for _ in range(100):
        kept = 1 / (1 + np.exp(logs)[:, None] * roughness)
        excess = np.vecdot(shares, kept) - target
        low, high = np.where(excess > 0, logs, low), np.where(excess > 0, high, logs)
        moved = logs + ratio(excess, np.vecdot(shares, kept * (1 - kept)), np.inf)
        before, logs = logs, np.where((low <= moved) & (moved <= high), moved, (low + high) / 2)
        if np.abs(logs - before).max() < 1e-10:
            break
    found: Array = np.exp(logs)
    return found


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
