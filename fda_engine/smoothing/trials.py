"""Choosing λ where each one costs a fit: a coarse scan of every curve at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fda_engine.arrays import Array, Indices, Mask
from fda_engine.basis.penalty import Criterion, Penalty, TargetDf
from fda_engine.minima import refine
from fda_engine.smoothing.result import Quality
from fda_engine.smoothing.search import (
    STEP,
    Search,
    check_df,
    choose,
    nearly_interpolating,
    warn_of_limits,
)

_COARSE_STEP = 4 * STEP


@dataclass(frozen=True)
class Trials:
    """The fits at several λ, each field as [curve, λ]."""

    sse: Array
    df: Array
    objective: Array
    log_determinant: Array
    """Of the penalised curvature, less the penalty's, up to a constant."""
    held_out: Array
    """The leave-one-point-out error. Only "cv" needs it."""

    def criterion(self, name: Criterion, point_counts: Indices, free_count: int) -> Array:
        if name == "gcv":
            return np.nan_to_num(Quality.of(point_counts[:, None], self.df, self.sse).gcv)
        if name == "cv":
            return self.held_out
        logs = np.log(np.maximum(self.objective, np.finfo(float).tiny))
        return (point_counts[:, None] - free_count) * logs + self.log_determinant


class Path:
    """The iterative fits of a first scan, kept as starts for other λ."""

    def __init__(self, start: Array) -> None:
        self._lambdas, self._fits = np.array([np.inf]), start[:, None]

    def remember(self, lambdas: Array, fits: Array) -> None:
        if self._fits.shape[1] == 1:
            self._lambdas, self._fits = lambdas[0], fits

    def start_for(self, lambdas: Array) -> Array:
        """Each curve's fit at the nearest λ that is no smaller."""
        places = np.searchsorted(self._lambdas, lambdas).clip(0, len(self._lambdas) - 1)
        fits: Array = self._fits[np.arange(len(lambdas)), places]
        return fits


def coarse_candidates(low: float, high: float) -> Array:
    return np.exp(np.arange(np.log(low), np.log(high) + _COARSE_STEP, _COARSE_STEP))


def select_lambdas(
    scan: Callable[[Array], Trials],
    lambdas: Array,
    penalty: Penalty,
    point_counts: Indices,
    free_count: int,
    *,
    polish: bool,
) -> tuple[Array, Search | None]:
    """Each curve's λ. `scan` fits each curve at its row of λs; `polish` spends seven more on the last digits."""
    rule, count = penalty.lambda_, len(point_counts)
    if isinstance(rule, float | int):
        return np.full(count, float(rule)), None

    def tried(values: Array) -> Trials:
        return scan(np.broadcast_to(values, (count, values.shape[-1])))

    def pooled(table: Array) -> Array:
        return table if penalty.per_curve else table.sum(axis=0, keepdims=True)

    if isinstance(rule, TargetDf):
        share = 1 if penalty.per_curve else 1 / count
        chosen = meet_df(lambda values: share * pooled(tried(values).df), lambdas, rule.df)
        return np.broadcast_to(chosen, count).copy(), None

    trials = tried(lambdas)
    table = pooled(trials.criterion(rule, point_counts, free_count))
    slack = pooled(point_counts[:, None] - trials.df)
    interpolating = slack < pooled(nearly_interpolating(point_counts)[:, None])
    chosen = choose(lambdas, table, None if rule == "reml" else interpolating)
    warn_of_limits(lambdas, chosen)
    inside: Mask = (lambdas[0] < chosen) & (chosen < lambdas[-1])
    if polish and inside.any():
        near = tried(chosen[:, None] * np.exp(STEP * np.arange(-3, 4)))
        moves = refine(pooled(near.criterion(rule, point_counts, free_count)), np.full(len(chosen), 3)) - 3
        chosen = chosen * np.exp(STEP * moves * inside)
    return np.broadcast_to(chosen, count).copy(), Search(rule, lambdas, table.sum(axis=0))


def meet_df(df_at: Callable[[Array], Array], lambdas: Array, target: float) -> Array:
    """Interpolation in the scan, then Newton's method on log λ."""
    table, logs = df_at(lambdas), np.log(lambdas)
    check_df(target, round(table.min(axis=1).max(), 1), round(table.max(axis=1).min(), 1))
    found = np.array([np.interp(-target, np.maximum.accumulate(-row), logs) for row in table])
    for _ in range(3):
        df, nearby = df_at(np.exp(found[:, None] + [0, 0.01])).T
        slopes = np.maximum((df - nearby) / 0.01, 1e-12)
        found = (found + ((df - target) / slopes).clip(-0.5, 0.5)).clip(logs[0], logs[-1])
    met: Array = np.exp(found)
    return met
