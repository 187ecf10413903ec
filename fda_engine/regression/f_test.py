"""The permutation F-test of a model with a curve response."""

from itertools import combinations_with_replacement

import numpy as np

from fda_engine.arrays import Array, Indices
from fda_engine.regression.design import Design
from fda_engine.regression.pairing import paired_sums
from fda_engine.regression.selection import blind_lambdas
from fda_engine.resampling import PermutationPlan


class FTest:
    """F(t) = var ŷ(t) / mean (y(t) − ŷ(t))² (Ramsay, Hooker and Graves 2009, section 10.5).

    A permutation changes only the right-hand side of the normal equations, and F follows from sums.
    With ỹ and z̃ centred over curves, and S = βᵀ(z̃ᵀz̃)β:

        var ŷ = S / (n − 1)
        Σ(y − ŷ)² = Σỹ² − 2βᵀz̃ᵀỹ + S + n(ȳ − z̄ᵀβ)²

    Weights stay with the covariates. `lambdas` are blind to the pairing, so the test is exact.
    """

    def __init__(self, design: Design, points: int = 101) -> None:
        self.t, self.lambdas = design.response.points(points), blind_lambdas(design)
        self._count = len(design.response)
        factor = design.factor(self.lambdas)
        functions = design.functions_at(self.t)
        inverse = factor.solve(np.eye(len(design.gram)))
        self._functions = [(own, each.T.copy()) for own, each in zip(design.unknowns, functions, strict=True)]

        # The mean response gives the same part of the solution under every pairing.
        mean = design.values.mean(axis=0)
        self._from_mean = factor.solve(design.cross(np.broadcast_to(mean, design.values.shape)))
        self._from_pairing = [
            (
                paired_sums(weighted, design.values - mean, design.rule.weights[:, None] * at_nodes),
                inverse[own],
            )
            for column, at_nodes, own in zip(design.columns, design.functions, design.unknowns, strict=True)
            if np.ptp(weighted := design.weights[:, None] * column, axis=0).any()
        ]

        observed, columns = design.response(self.t), [term.column(self.t) for term in design.terms]
        self._mean, self._column_means = observed.mean(axis=0), [column.mean(axis=0) for column in columns]
        deviations = observed - self._mean
        centered = {
            j: each - self._column_means[j] for j, each in enumerate(columns) if np.ptp(each, axis=0).any()
        }
        self._total = (deviations**2).sum(axis=0)
        self._cross_sums = {j: paired_sums(column, -2 * deviations) for j, column in centered.items()}
        self._moments = {
            (j, k): (1 if j == k else 2) * (centered[j] * centered[k]).sum(axis=0)
            for j, k in combinations_with_replacement(centered, 2)
        }
        self._rounding = self._count * (1e-13 * np.abs(observed).max()) ** 2 + np.finfo(float).tiny

    def __call__(self, permutations: Indices) -> Array:
        solutions = np.tile(self._from_mean, (len(permutations), 1))
        for sums, inverse in self._from_pairing:
            solutions += sums(permutations) @ inverse
        effects = [solutions[:, own] @ functions for own, functions in self._functions]

        bias, spread = np.tile(self._mean, (len(permutations), 1)), np.zeros(effects[0].shape)
        for effect, mean in zip(effects, self._column_means, strict=True):
            bias -= effect * mean
        for (j, k), moment in self._moments.items():
            spread += effects[j] * effects[k] * moment
        sse = self._count * bias**2 + spread + self._total
        for j, sums in self._cross_sums.items():
            sse += effects[j] * sums(permutations)

        # 0/0 is 0, and perfect fits tie at a finite F.
        spread[spread <= self._rounding] = 0
        np.maximum(sse, 1e-12 * self._total + self._rounding, out=sse)
        statistic: Array = spread / sse * (self._count / (self._count - 1))
        return statistic

    def plan(self, count: int, alpha: float, seed: int) -> PermutationPlan:
        return PermutationPlan(self, self._count, self.t, count, alpha, seed)
