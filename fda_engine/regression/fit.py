"""Fitting a model with a curve response."""

from dataclasses import dataclass

import numpy as np

from fda_engine.approximation import project
from fda_engine.arrays import Array, ratio
from fda_engine.curves import Curves
from fda_engine.regression.design import Design
from fda_engine.regression.selection import cross_validated_lambdas
from fda_engine.smoothing.search import Search


@dataclass(frozen=True)
class Regression:
    """`effects`, `lambdas` and `searches` follow the terms.

    `fitted` and `residuals` are projected on the response's basis; the sums use the model's own ŷ.
    """

    effects: list[Curves]
    lambdas: Array
    searches: list[Search | None]
    fitted: Curves
    residuals: Curves
    sse: float
    r_squared: float
    pointwise_r_squared: Array


def regress(design: Design, t: Array) -> Regression:
    """Solve the normal equations (Ramsay and Silverman 2005, section 14.4), with R² also at `t`."""
    lambdas, searches = cross_validated_lambdas(design)
    solution = design.factor(lambdas).solve(design.cross(design.values))
    effects, response, weights = design.effects(solution), design.response, design.weights

    def predict(points: Array) -> Array:
        fitted = np.zeros((len(response), len(points)))
        for term, effect in zip(design.terms, effects, strict=True):
            fitted += term.column(points) * effect(points)
        return fitted

    def variation(values: Array) -> Array:
        """The sum of squares about the mean at each point, or 0 where that is only rounding."""
        total = weights @ (values - weights @ values / weights.sum()) ** 2
        return np.where(total > weights.sum() * (1e-14 * np.abs(values).max()) ** 2, total, 0)

    fitted = project(predict, response.basis, *(term.factors for term in design.terms))
    sse = float(weights @ design.residuals(solution) ** 2 @ design.rule.weights)
    observed = response(t)
    return Regression(
        effects,
        lambdas,
        [searches.get(j) for j in range(len(effects))],
        fitted,
        Curves(response.basis, response.coefficients - fitted.coefficients),
        sse,
        r_squared=1 - float(ratio(sse, float(variation(design.values) @ design.rule.weights), 1)),
        pointwise_r_squared=1 - ratio(weights @ (observed - predict(t)) ** 2, variation(observed), 1),
    )
