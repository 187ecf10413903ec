"""A smoothed mean."""

from dataclasses import dataclass

import numpy as np

from fda_engine.arrays import Array
from fda_engine.basis.penalty import Penalty, TargetDf
from fda_engine.basis.quadrature import rule_for
from fda_engine.curves import Curves
from fda_engine.errors import InputError
from fda_engine.smoothing.axis import Axis
from fda_engine.smoothing.search import (
    Search,
    candidates,
    choose,
    lambda_for_df,
    warn_of_limits,
)


@dataclass(frozen=True)
class SmoothMean:
    curves: Curves
    """Each curve, smoothed as the mean is. Their mean is the estimate."""
    lambda_: float
    df: float
    search: Search | None


def smooth_mean(curves: Curves, penalty: Penalty) -> SmoothMean:
    """Minimise Σᵢ∫(xᵢ − μ)² + λ∫(Lμ)² in the curves' basis (Rice and Silverman 1991, JRSS B 53).

    A search minimises Σᵢ∫(xᵢ − μ₍₋ᵢ₎)², where μ₍₋ᵢ₎ is fitted without curve i.
    """
    basis, count, rule, search = curves.basis, len(curves), penalty.lambda_, None
    axis, quadrature = Axis.of(basis, penalty), rule_for(basis.domain, [basis])
    functions = axis.design(basis, quadrature.nodes)
    scores = curves.coefficients @ (
        basis.design(quadrature.nodes).T @ (quadrature.weights[:, None] * functions)
    )
    if isinstance(rule, TargetDf):
        lambda_ = lambda_for_df(axis.roughness / count, rule.df)
    elif isinstance(rule, str):
        if count < 2:
            raise InputError("Leaving a curve out needs two or more. Give lambda as a number.", "lambda")
        lambdas = candidates(axis.roughness / count)
        errors = _held_out(scores, np.outer(lambdas, axis.roughness))
        chosen, search = choose(lambdas, errors[None]), Search("cv", lambdas, errors)
        warn_of_limits(lambdas, chosen)
        lambda_ = float(chosen[0])
    else:
        lambda_ = float(rule)
    kept = count / (count + lambda_ * axis.roughness)
    return SmoothMean(axis.curves(basis, scores * kept), lambda_, float(kept.sum()), search)


def _held_out(scores: Array, stiffness: Array) -> Array:
    """With d = xᵢ − x̄ and s the stiffness, a left-out residual is ((n + s)·d + s·x̄) / (n − 1 + s)."""
    count, mean = len(scores), scores.mean(axis=0)
    others = count - 1 + stiffness
    errors: Array = ((others + 1) / others) ** 2 @ np.sum((scores - mean) ** 2, axis=0)
    total: Array = errors + count * (stiffness / others) ** 2 @ mean**2
    return total
