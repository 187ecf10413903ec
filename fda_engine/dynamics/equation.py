"""Principal differential analysis (Ramsay 1996, JRSS B 58)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fda_engine.algebra import hold_sum, restrict
from fda_engine.approximation import project
from fda_engine.arrays import Array, Interval, ratio
from fda_engine.basis import Basis, BSpline
from fda_engine.basis.penalty import Penalty
from fda_engine.curves import Curves
from fda_engine.errors import InputError
from fda_engine.regression import Concurrent, Model, Term
from fda_engine.regression.design import NotIdentifiedError


@dataclass(frozen=True)
class Equation:
    """highest = Σⱼ weightsⱼ(t)·driverⱼ(t), with a λ for each weight."""

    weights: Curves
    lambdas: Array
    sse: float
    r_squared: float

    def residuals(self, highest: Curves, drivers: Mapping[str, Curves]) -> Curves:
        def left(t: Array) -> Array:
            terms = (
                weight * driver(t) for weight, driver in zip(self.weights(t), drivers.values(), strict=True)
            )
            return highest(t) - sum(terms)

        products = ([each.basis, self.weights.basis] for each in drivers.values())
        return hold_sum(left, highest.domain, [highest.basis], *products)


def estimate_equation(
    highest: Curves, drivers: Mapping[str, Curves], basis: Basis, penalty: Penalty, margin: float = 0
) -> Equation:
    """Minimise Σᵢ∫(highestᵢ − Σⱼβⱼ·driverᵢⱼ)² plus each βⱼ's penalty: a concurrent regression with no intercept.

    The integral leaves out a `margin` at each end, over which the weights are continued.
    """
    if margin:
        highest = restrict(highest, (highest.domain[0] + margin, highest.domain[1] - margin))
    terms = [Term(name, Concurrent(curves), basis, penalty) for name, curves in drivers.items()]
    try:
        fit = Model(highest, terms, np.ones(len(highest))).fit()
    except NotIdentifiedError as error:
        raise InputError(
            f"The equation is not unique: over these curves, the weight of {error.field[-1]} "
            "cannot be told from the others or from 0. Use more varied curves, a lower order, a smaller "
            "weight_basis or a weight_penalty.",
            "weight_basis",
        ) from None
    except InputError as error:
        raise InputError(str(error), "weight_penalty" if penalty.active else "weight_basis") from None
    lambdas = fit.lambdas if len(fit.lambdas) else np.zeros(len(terms))
    weights = Curves(basis, np.vstack(fit.coefficients))
    if margin and isinstance(basis, BSpline):
        weights = _reflected(weights, highest.domain)
    total = float(np.sum(fit.design.values**2 @ fit.design.rule.weights))
    return Equation(weights, lambdas, fit.sse, 1 - float(ratio(fit.sse, total)))


def _reflected(weights: Curves, window: Interval) -> Curves:
    """Continued past `window` by a half turn about its ends, which keeps a trend. A spline's own end would flail."""

    def continued(t: Array) -> Array:
        inside = t.clip(*window)
        return 2 * weights(inside) - weights((2 * inside - t).clip(*window))

    return project(continued, weights.basis)


def unreliable_margin(length: float, df: float, order: int) -> float:
    """How far in from an end a smoothing spline's penalty distorts the derivative of this order.

    There the spline sets its higher derivatives to 0, alike in every curve, so no number of curves averages it away.
    """
    return length * min(0.7 * order / max(df, 1), 0.15)
