"""The mean and covariance of sparse samples, from the pooled points of all curves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fda_engine.arrays import Array
from fda_engine.basis import Basis
from fda_engine.basis.base import check_inside
from fda_engine.basis.penalty import Emphasis, Penalty
from fda_engine.decomposition.pooled_fit import MOST_FUNCTIONS, MOST_ROUNDS, PooledFit, Variation
from fda_engine.decomposition.remainder import Remainder
from fda_engine.decomposition.sparse import SparseModel
from fda_engine.decomposition.visits import visitors
from fda_engine.errors import InputError, warn
from fda_engine.samples import Samples

MOST_RANK = 16
"""Unless more components are asked for."""
MOST_PRODUCTS = 1e7
"""A remainder fills each curve's matrix of products, so it is left out where they would have more entries."""
_LEAST_DOUBT = 0.02


class Pooled(NamedTuple):
    model: SparseModel
    mean_lambda: float
    first_lambda: float
    """That of the first component."""


class _Grown(NamedTuple):
    fit: PooledFit
    clear_count: int
    """Of the components that lowered Akaike's criterion."""
    converged: bool


def pace(
    samples: Samples,
    bases: Sequence[Basis],
    mean_penalty: Penalty,
    component_penalty: Penalty,
    least: int = 1,
    spacing: Emphasis | None = None,
) -> Pooled:
    """In the first of `bases` that the mean does not fill. The model has `least` components, however faint, or more.

    Curve i is f₀ + Σₖ aᵢₖfₖ + noise, for standard normal a (James, Hastie and Sugar 2000, Biometrika 87).
    EM maximises the log-likelihood less Σₖ λₖ∫(Lfₖ)² / 2σ², and moves each searched λ towards its greatest
    marginal likelihood (Wood and Fasiolo 2017, Biometrics 73). Components join one by one while Akaike's
    criterion falls: EM is very slow to be rid of spare ones, and at fixed visits they would pass for the noise.
    Under a searched λ, roughness is measured in units of the local `spacing`, if that fits better.
    """
    check_inside(bases[0].domain, samples.points, "basis", "domain")
    if np.count_nonzero(samples.point_counts > 1) < 3:
        raise InputError(
            "A covariance needs three or more curves that have at least two points each.", "data"
        )
    together = visitors(samples)
    # More components than a third of the curves in the emptiest stretch could fit those exactly, and wildly.
    supported = int(np.clip(together.diagonal().min() // 3, 3, MOST_RANK))
    spacings = [spacing, None] if spacing else [None]
    for basis in bases:
        most, most_df = min(max(supported, least), basis.size, MOST_FUNCTIONS), 0.75 * basis.size
        starts = (PooledFit(samples.runs, basis, mean_penalty, component_penalty, each) for each in spacings)
        fit, clear_count, converged = min(
            (_grown(start, least, most, np.inf if basis is bases[-1] else most_df) for start in starts),
            key=lambda grown: grown.fit.criterion,
        )
        if fit.dfs[0] <= most_df:
            break
    is_thin = supported < MOST_RANK or _doubt(together, 0) > _LEAST_DOUBT
    if is_thin and len(samples) * basis.size**2 <= MOST_PRODUCTS:
        fit, converged, variation = _steadied(
            fit, min(most, supported), min(component_penalty.order, 1), together
        )
        model = fit.model(least, variation).revised(samples.runs)
    else:
        model = fit.model(least, fit.variation)
    if not converged:
        warn(f"The model was still moving after {MOST_ROUNDS} rounds. Give lambda as a number.")
    if clear_count < least:
        warn(
            f"Only {clear_count} of the components can be told from the noise. The shapes of the others mean little."
        )
    return Pooled(model, float(fit.lambdas[0]), float(fit.lambdas[min(1, fit.rank)]))


def _steadied(fit: PooledFit, most: int, order: int, together: Array) -> tuple[PooledFit, bool, Variation]:
    """Fitted again, whether that converged, and a covariance that is fit to fill in the unseen.

    Few curves support few components. These would bend wildly where the curves are unseen, to explain the rest
    where they are seen. So that rest becomes noise, correlated by a `Remainder`. And as the covariance of two
    times rests on the curves seen `together` at both, it is shrunk towards a stationary one.
    """
    sums, converged = fit.sums, True
    remainder = Remainder.chosen(sums, fit.functions, fit.basis, order, fit.noise)
    if len(remainder.waves):
        fit, _, converged = _grown(fit.restarted(sums.whitened(remainder.loadings)), 1, most)
        remainder = replace(remainder, noise=fit.noise).fitted(sums, fit.functions, rounds=3)
    else:
        remainder = replace(remainder, noise=fit.noise)
    spread = max(sums.misfit(fit.functions[0]) / sums.point_count, fit.noise)
    stationary = Remainder.chosen(sums, fit.functions[:1], fit.basis, order, spread)
    doubt = _doubt(together, remainder.df)
    own = np.vstack([fit.functions[1:], remainder.scaled_loadings])
    loadings = np.vstack([np.sqrt(1 - doubt) * own, np.sqrt(doubt) * stationary.scaled_loadings])
    # A fit that all but passes through few points leaves no noise.
    is_tight = 2 * sum(fit.dfs) > sums.point_count - fit.rank * sums.curve_count
    return fit, converged, Variation(loadings, max(remainder.noise, is_tight * doubt * stationary.noise))


def _doubt(together: Array, df: float) -> float:
    """The stationary covariance's share. It counts for half a curve, and more as the components leave more `df`."""
    weight = 0.5 + df**2 / 8
    return float(np.mean(weight / (weight + together)))


def _grown(fit: PooledFit, least: int, most: int, most_df: float = np.inf) -> _Grown:
    """It gives up once the mean has over `most_df` degrees of freedom."""
    clear_count, converged = 0, True
    while fit.rank < most and fit.dfs[0] <= most_df:
        settled = (trial := fit.grown()).settle()
        if trial.criterion < fit.criterion - 2:
            clear_count += 1
        elif fit.rank >= least or trial.has_faded:
            break
        fit, converged = trial, settled
    return _Grown(fit, clear_count, converged)
