"""Penalised least squares for any basis, with one diagonalisation for each panel, and like panels together."""

from collections.abc import Sequence

import numpy as np

from fda_engine.arrays import Array
from fda_engine.basis import Basis
from fda_engine.basis.penalty import Penalty, TargetDf, standard_form
from fda_engine.curves import Curves
from fda_engine.samples import Samples
from fda_engine.smoothing.result import Smooth
from fda_engine.smoothing.search import (
    Search,
    candidates,
    choose,
    lambda_for_df,
    lambdas_for_df,
    nearly_interpolating,
    warn_of_limits,
)
from fda_engine.smoothing.spectrum import Spectrum


def smooth_diagonally(samples: Samples, basis: Basis, penalty: Penalty) -> Smooth:
    form = standard_form(basis, penalty)
    spectra = [Spectrum.of(stack, basis, form) for stack in samples.stacks(max(basis.size, 40))]
    lambdas, search = _lambdas(spectra, penalty, len(samples))
    coefficients, (sse, residual_df) = np.empty((len(samples), basis.size)), np.empty((2, len(samples)))
    for spectrum in spectra:
        rows = spectrum.stack.rows
        coefficients[rows], sse[rows], residual_df[rows] = spectrum.fit(
            lambdas[rows] if penalty.per_curve else lambdas[:1]
        )
    return Smooth(
        samples.point_counts - residual_df, residual_df, sse, lambdas, search, Curves(basis, coefficients)
    )


def _lambdas(spectra: Sequence[Spectrum], penalty: Penalty, count: int) -> tuple[Array, Search | None]:
    rule, pooled, chosen = penalty.lambda_, not penalty.per_curve, np.empty(count)
    if isinstance(rule, float | int):
        return np.full(count, float(rule)), None
    roughness = np.concatenate([each.roughness.ravel() for each in spectra])
    if isinstance(rule, TargetDf) and pooled:
        repeats = np.concatenate([each.present.ravel() * each.scores.shape[1] for each in spectra])
        return np.full(count, lambda_for_df(roughness, rule.df, repeats / count)), None
    if isinstance(rule, TargetDf):
        for each in spectra:
            chosen[each.stack.rows] = lambdas_for_df(each.roughness, rule.df, each.present.astype(float))[
                :, None
            ]
        return chosen, None

    lambdas = candidates(roughness)
    score = {"gcv": Spectrum.gcv, "cv": Spectrum.cv, "reml": Spectrum.reml}[rule]
    total, spare = np.zeros((2, len(lambdas)))
    for each in spectra:
        table = score(each, removed := each.removed(lambdas), pooled=pooled).reshape(-1, len(lambdas))
        own = each.residual_df(removed) - nearly_interpolating(each.stack.counts)[:, None]
        total, spare = total + table.sum(axis=0), spare + each.scores.shape[1] * own.sum(axis=0)
        if not pooled:
            interpolating = np.repeat(own < 0, each.scores.shape[1], axis=0) & (rule != "reml")
            chosen[each.stack.rows.ravel()] = choose(lambdas, table, interpolating)
    chosen = choose(lambdas, total[None], (spare < 0) & (rule != "reml")) if pooled else chosen
    warn_of_limits(lambdas, chosen)
    return np.broadcast_to(chosen, count).copy(), Search(rule, lambdas, total)
