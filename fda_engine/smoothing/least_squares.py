"""Penalised least-squares smoothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fda_engine.arrays import Array, Indices, ratio
from fda_engine.basis import Basis
from fda_engine.basis.base import check_inside
from fda_engine.basis.penalty import NO_PENALTY, Criterion, Penalty, TargetDf, standard_form
from fda_engine.curves import Curves
from fda_engine.samples import Samples
from fda_engine.smoothing.search import (
    Search,
    candidates,
    choose,
    lambda_for_df,
    limits_reached,
    warn_of_limits,
)
from fda_engine.smoothing.spectrum import Spectrum


@dataclass(frozen=True)
class Smooth:
    """The fit, with λ, df, sse and gcv for each curve. gcv is NaN where df = m."""

    curves: Curves
    lambdas: Array
    df: Array
    sse: Array
    gcv: Array
    search: Search | None


def smooth(samples: Samples, basis: Basis, penalty: Penalty = NO_PENALTY) -> Smooth:
    """Minimise Σ wⱼ(yⱼ − x(tⱼ))² + λ∫(Lx)² for each curve (Ramsay and Silverman 2005, chapter 5)."""
    check_inside(basis.domain, samples.points, "basis", "domain")
    form = standard_form(basis, penalty)
    spectra = [Spectrum.of(panel, basis, form) for panel in samples.panels]
    lambdas, search = _lambdas(spectra, penalty, len(samples))

    coefficients = np.empty((len(samples), basis.size))
    df, sse, gcv = np.empty((3, len(samples)))
    for spectrum in spectra:
        rows = spectrum.panel.rows
        own = lambdas[rows if penalty.per_curve else rows[:1]]
        coefficients[rows], sse[rows] = spectrum.fit(own)
        residual_df = spectrum.residual_df(own)
        df[rows] = spectrum.point_count - residual_df
        gcv[rows] = ratio(spectrum.point_count * sse[rows], residual_df**2, np.nan)
    return Smooth(Curves(basis, coefficients), lambdas, df, sse, gcv, search)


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
    little_slack = sum(len(each.scores) * max(0.5, each.point_count / 10) for each in spectra)
    chosen = choose(lambdas, table, interpolating=None if criterion == "reml" else slack < little_slack)
    return chosen, Search(criterion, lambdas, table.sum(axis=0)), limits_reached(lambdas, chosen)
