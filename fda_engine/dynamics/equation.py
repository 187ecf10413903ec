"""Principal differential analysis (Ramsay 1996, JRSS B 58)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fda_engine.algebra import hold_sum
from fda_engine.arrays import Array, ratio
from fda_engine.basis import Basis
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
    highest: Curves, drivers: Mapping[str, Curves], basis: Basis, penalty: Penalty
) -> Equation:
    """Minimise Σᵢ∫(highestᵢ − Σⱼβⱼ·driverᵢⱼ)² plus each βⱼ's penalty: a concurrent regression with no intercept."""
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
    total = float(np.sum(fit.design.values**2 @ fit.design.rule.weights))
    lambdas = fit.lambdas if len(fit.lambdas) else np.zeros(len(terms))
    return Equation(
        Curves(basis, np.vstack(fit.coefficients)), lambdas, fit.sse, 1 - float(ratio(fit.sse, total))
    )
