"""Penalised least squares for any basis, with one diagonalisation for each panel."""

from collections.abc import Sequence

import numpy as np

from fda_engine.arrays import Array, Indices
from fda_engine.basis import Basis
from fda_engine.basis.penalty import Criterion, Penalty, TargetDf, standard_form
from fda_engine.curves import Curves
from fda_engine.samples import Samples
from fda_engine.smoothing.result import Smooth
from fda_engine.smoothing.search import (
    Search,
    candidates,
    choose,
    lambda_for_df,
    limits_reached,
    nearly_interpolating,
    warn_of_limits,
)
from fda_engine.smoothing.spectrum import Spectrum


def smooth_diagonally(samples: Samples, basis: Basis, penalty: Penalty) -> Smooth:
    form = standard_form(basis, penalty)
    spectra = [Spectrum.of(panel, basis, form) for panel in samples.panels]
    lambdas, search = _lambdas(spectra, penalty, len(samples))

    coefficients = np.empty((len(samples), basis.size))
    residual_df, sse = np.empty((2, len(samples)))
    for spectrum in spectra:
        rows = spectrum.panel.rows
        own = lambdas[rows if penalty.per_curve else rows[:1]]
        coefficients[rows], sse[rows] = spectrum.fit(own)
        residual_df[rows] = spectrum.residual_df(own)
    df = samples.point_counts - residual_df
    return Smooth(df, residual_df, sse, lambdas, search, Curves(basis, coefficients))


def _lambdas(spectra: Sequence[Spectrum], penalty: Penalty, count: int) -> tuple[Array, Search | None]:
    rule, lambdas = penalty.lambda_, np.empty(count)
    if isinstance(rule, float | int):
        return np.full(count, float(rule)), None

    search, reached = None, np.zeros(2, dtype=np.int64)
    for group in [[spectrum] for spectrum in spectra] if penalty.per_curve else [spectra]:
        rows = np.concatenate([spectrum.panel.rows for spectrum in group])
        roughness = np.concatenate([spectrum.roughness for spectrum in group])
        if isinstance(rule, TargetDf):
            repeats = np.concatenate(
                [np.full(len(each.roughness), len(each.scores), float) for each in group]
            )
            lambdas[rows] = lambda_for_df(roughness, rule.df, len(rows), repeats)
        else:
            lambdas[rows], search, limits = _search(group, candidates(roughness), rule, not penalty.per_curve)
            reached += limits
    warn_of_limits(reached, count if penalty.per_curve else 1)
    return lambdas, None if penalty.per_curve and len(spectra) > 1 else search


def _search(
    spectra: Sequence[Spectrum], lambdas: Array, criterion: Criterion, pooled: bool
) -> tuple[Array, Search, Indices]:
    score = {"gcv": Spectrum.gcv, "cv": Spectrum.cv, "reml": Spectrum.reml}[criterion]
    table = np.sum([score(spectrum, lambdas, pooled=pooled) for spectrum in spectra], axis=0)
    slack = np.sum([len(each.scores) * each.residual_df(lambdas) for each in spectra], axis=0)
    little_slack = sum(len(each.scores) * nearly_interpolating(each.point_count) for each in spectra)
    chosen = choose(lambdas, table, interpolating=None if criterion == "reml" else slack < little_slack)
    return chosen, Search(criterion, lambdas, table.sum(axis=0)), limits_reached(lambdas, chosen)
