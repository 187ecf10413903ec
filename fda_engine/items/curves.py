"""Smooth item response curves (Rossi, Wang and Ramsay 2002, Journal of Educational and Behavioral Statistics 27)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fda_engine.algebra import integrate
from fda_engine.approximation import approximate
from fda_engine.arrays import Array, Indices, blocks, indicators
from fda_engine.basis import Basis
from fda_engine.basis.penalty import Penalty, TargetDf
from fda_engine.curves import Curves
from fda_engine.items.likelihood import Answers, LogOdds, Maximum, expectation_maximization, maximize_items
from fda_engine.newton import penalized
from fda_engine.progress import tracked
from fda_engine.smoothing.axis import Axis
from fda_engine.smoothing.search import Search, lambda_for_df
from fda_engine.smoothing.trials import coarse_candidates

LEAST_ANSWERS = 10
"""From one group to one item, for the group to have a curve of its own."""
_RIDGE = 1e-3  # keeps an item that everyone gets right finite


@dataclass(frozen=True)
class ItemCurves:
    log_odds: Curves
    abilities: Array
    """Posterior means."""
    ability_errors: Array
    log_likelihood: float
    df: Array
    lambda_: float
    converged: bool
    search: Search | None


def fit_item_curves(answers: Answers, basis: Basis, penalty: Penalty) -> ItemCurves:
    """Minimise the negative marginal log-likelihood plus λΣⱼ∫(LWⱼ)², where Wⱼ is item j's log-odds.

    A search maximises the marginal likelihood of λ. It goes from smooth to rough, until that has fallen twice.
    """
    axis = Axis.of_exponent(basis, penalty)
    model, rule, search = LogOdds(axis.design(basis, answers.nodes)), penalty.lambda_, None
    posterior = answers.first_posterior()
    information = np.add(*answers.counts(posterior)).mean(axis=0) @ model.design**2 / 12
    roughness = axis.roughness / information

    def fit(lambda_: float, start: Array, tolerance: float) -> Maximum:
        return expectation_maximization(answers, model, start, lambda_ * axis.roughness + _RIDGE, tolerance)

    if isinstance(rule, TargetDf):
        rule = lambda_for_df(roughness, rule.df)
    rough = roughness[roughness > 0]
    lambdas = np.array([rule if not isinstance(rule, str) else 0.0])
    if isinstance(rule, str) and len(rough):
        lambdas = coarse_candidates(0.1 / rough.max(), 100 / rough.min())[::-1]
    start = np.zeros((answers.right.shape[1], len(roughness)))
    starts = [maximize_items(answers, model, posterior, start, lambdas[0] * axis.roughness + _RIDGE)]
    values = []
    for value in tracked(lambdas.tolist()) if len(lambdas) > 1 else ():
        starts.append((found := fit(value, starts[-1], 3e-3)).coordinates)
        values.append(_evidence(answers, model, found, value * axis.roughness))
        if len(values) - np.argmin(values) > 2 and values[-1] > min(values) + 2:
            break
    best = int(np.argmin(values)) if values else 0
    if values:
        search = Search("reml", lambdas[: len(values)][::-1], np.array(values[::-1]))
    found = fit(lambda_ := float(lambdas[best]), starts[best + bool(values)], 1e-5)
    abilities = found.posterior @ answers.nodes
    return ItemCurves(
        axis.curves(basis, found.coordinates),
        abilities,
        np.sqrt((found.posterior @ answers.nodes**2 - abilities**2).clip(0)),
        found.log_likelihood,
        _df(answers, model, found, lambda_ * axis.roughness),
        lambda_,
        found.converged,
        search,
    )


def _evidence(answers: Answers, model: LogOdds, found: Maximum, stiffness: Array) -> float:
    """The negative log-likelihood with the curves integrated out by Laplace's method (Wood 2011, JRSS B 73).

    Unlike an estimate of the error for left-out people, it does not reward curves that sort a small sample perfectly.
    """
    every = np.arange(len(found.coordinates))
    curvature = model.misfit(*answers.counts(found.posterior))(found.coordinates, every).curvature
    prior = stiffness + _RIDGE
    volumes = np.linalg.slogdet(penalized(curvature, prior))[1] - np.log(prior).sum()
    return float(np.sum(stiffness * found.coordinates**2) - found.log_likelihood + volumes.sum() / 2)


def _df(answers: Answers, model: LogOdds, found: Maximum, stiffness: Array) -> Array:
    """tr((I + P)⁻¹I) for each item, with I the cross-products of the people's scores: its degrees of freedom."""
    (count, size), design = found.coordinates.shape, model.design
    weighted = expit(found.coordinates @ design.T).T[:, :, None] * design[:, None]
    information = np.zeros((count, size, size))
    for rows in blocks(len(answers.right), count * size):
        posterior = found.posterior[rows]
        expected = (posterior @ weighted.reshape(len(design), -1)).reshape(-1, count, size)
        scores = (
            answers.right[rows, :, None] * (posterior @ design)[:, None]
            - answers.answered[rows, :, None] * expected
        )
        scores = np.ascontiguousarray(scores.swapaxes(0, 1))
        information += scores.mT @ scores / 2
    return np.asarray(
        np.einsum("jkk->j", np.linalg.solve(penalized(information, stiffness + _RIDGE), information))
    )


def chances(log_odds: Curves) -> Curves:
    return approximate(
        lambda t: np.asarray(expit(log_odds(t)), float),
        log_odds.basis,
        log_odds.basis.breaks[1:-1].tolist(),
        continuity=log_odds.basis.degree - 1,
    )


def arc_length(log_odds: Curves) -> Curves:
    """s(θ) = ∫‖DP‖ over all items: a scale of ability that no choice of θ can change."""
    slopes, basis = log_odds.derivative(), log_odds.basis

    def speed(t: Array) -> Array:
        odds = log_odds(t)
        speeds: Array = np.linalg.norm(expit(odds) * expit(-odds) * slopes(t), axis=0, keepdims=True)
        return speeds

    return integrate(approximate(speed, basis, basis.breaks[1:-1].tolist(), continuity=basis.degree - 2))


@dataclass(frozen=True)
class GroupCurves:
    log_odds: list[Curves]
    centers: Array
    spreads: Array
    differences: Array
    """As [item, group]: the group's chance less everyone's, averaged over ability."""
    areas: Array
    """For each item, the widest gap between two groups' chances, averaged over ability."""


def group_curves(answers: Answers, fit: ItemCurves, penalty: Penalty, codes: Indices) -> GroupCurves:
    """Each group's own item curves, on the common scale and at the common λ.

    A group's abilities get their own mean and spread first, so that an abler group is not taken for a biased test.
    Where it gave too few answers, it keeps the common curve, and its difference is NaN.
    """
    basis, nodes = fit.log_odds.basis, answers.nodes
    axis = Axis.of_exponent(basis, penalty)
    model, common = LogOdds(axis.design(basis, nodes)), fit.log_odds(nodes)
    start = common @ np.linalg.pinv(model.design).T
    curves, shapes, logs = [], [], model.logs(start)
    unknown = indicators(codes).T @ answers.answered < LEAST_ANSWERS
    for group in range(codes.max() + 1):
        own, center, spread = answers[np.flatnonzero(codes == group)], 0.0, 1.0
        for _ in range(12):
            shares = (posterior := own.posterior(logs, center, spread)[0]).mean(axis=0)
            center = float(shares @ nodes)
            spread = max(float(shares @ (nodes - center) ** 2) ** 0.5, float(nodes[1] - nodes[0]))
        found = maximize_items(own, model, posterior, start, fit.lambda_ * axis.roughness + _RIDGE)
        curves.append(axis.curves(basis, np.where(unknown[group, :, None], start, found)))
        shapes.append((center, spread))
    weights = np.exp(-(nodes**2) / 2)
    gaps = (expit(np.array([each(nodes) for each in curves])) - expit(common)) * weights / weights.sum()
    centers, spreads = np.array(shapes).T.copy()
    gaps[unknown] = np.nan
    areas = (np.fmax.reduce(gaps) - np.fmin.reduce(gaps)).sum(axis=1)
    areas[(~unknown).sum(axis=0) < 2] = np.nan
    return GroupCurves(curves, centers, spreads, gaps.sum(axis=2).T, areas)
