"""The permutation F-test of a model, or of one term given the others."""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from fda_engine.arrays import Array, Indices
from fda_engine.regression import families
from fda_engine.regression.design import Design
from fda_engine.regression.model import Model
from fda_engine.regression.pairing import paired_sums
from fda_engine.regression.selection import blind_lambdas, undersmoothed
from fda_engine.regression.terms import evaluate
from fda_engine.resampling import PermutationPlan


class FTest:
    """F(t) = var ŷ(t) / mean (y(t) − ŷ(t))² (Ramsay, Hooker and Graves 2009, section 10.5).

    For one `term`, the residuals of the model without it are permuted and added back to its fit, and the
    numerator is the variance of ŷ less that model's ŷ (Freedman and Lane 1983). So a replicate is

        yᵢ = m + zᵢᵀβ₀ + sᵢu_π(i),

    which changes only the right-hand side of the equations. With δ = β − β₀ and z̃ centred over curves,

        Σ(y − ŷ)² = n·d² + δᵀ(z̃ᵀz̃)δ − 2δᵀz̃ᵀ(su) + 2d·Σsu + Σs²u²,  where d = m − z̄ᵀδ,

    and no residuals are formed. λ and components are blind to the pairing that is tested.
    """

    def __init__(self, model: Model, design: Design, points: int = 101, term: int | None = None) -> None:
        """`design` is the model's blind one."""
        self.t, self._count = model.points(points), len(model.weights)
        design, self.lambdas, self._base = _null_model(model, design, term)
        self._design, self._solver = design, design.solver(self.lambdas)
        self._nuisance = None if term is None else design.without(term).solver(self.lambdas)
        self._functions = [
            each.functions(self.t, axis.transform)
            for each, axis in zip(design.terms, design.layout.axes, strict=True)
        ]
        channels = [
            each.covariate.channels(self.t, axis.transform)[:]
            for each, axis in zip(design.terms, design.s_axes, strict=True)
        ]

        observed = design.values if model.scalar else model.response(self.t)
        at_nodes, at_points = design.values, observed
        if term is not None:
            at_nodes = at_nodes - design.fitted(self._base)
            at_points = at_points - evaluate(channels, self._functions, design.split(self._base[None]))[0]
        scales = _residual_scales(at_nodes, design, known=model.family != "gaussian")
        mean_at_nodes, self._mean = (
            np.average(each, axis=0, weights=scales**-2) for each in (at_nodes, at_points)
        )
        shuffled_at_nodes = (at_nodes - mean_at_nodes) / scales[:, None]
        shuffled = (at_points - self._mean) / scales[:, None]

        self._fixed_right = design.cross(design.values - at_nodes + mean_at_nodes)
        self._right_sums = [
            (own, paired_sums(weighted, shuffled_at_nodes, design.rule.weights[:, None] * functions))
            for own, each, functions in zip(design.unknowns, design.channels, design.functions, strict=True)
            if np.ptp(weighted := (design.weights * scales)[:, None, None] * each[:], axis=0).any()
        ]
        self._channel_means = [each.mean(axis=0) for each in channels]
        centered = {
            j: each - self._channel_means[j] for j, each in enumerate(channels) if np.ptp(each, axis=0).any()
        }
        self._cross_sums = {
            j: paired_sums(each * scales[:, None, None], -2 * shuffled) for j, each in centered.items()
        }
        self._moments = {
            (j, k): (1 if j == k else 2) * (centered[j].transpose(2, 1, 0) @ centered[k].transpose(2, 0, 1))
            for j, k in combinations_with_replacement(centered, 2)
        }
        self._total = ((at_points - self._mean) ** 2).sum(axis=0)
        self._scale_sums = None
        if np.ptp(scales):
            self._scale_sums = [
                paired_sums(scales[:, None, None] ** power, shuffled**power) for power in (1, 2)
            ]
        self._rounding = self._count * (1e-13 * np.abs(observed).max()) ** 2 + np.finfo(float).tiny
        self._width = sum(each.shape[1] for each in channels)

    def __call__(self, permutations: Indices) -> Array:
        right = np.tile(self._fixed_right, (len(permutations), 1))
        for own, sums in self._right_sums:
            right[:, own] += sums(permutations).reshape(len(right), -1)
        solutions = self._solver.solve(right)
        effects = self._effects(solutions - self._base)

        bias = np.tile(self._mean, (len(right), 1))
        for effect, mean in zip(effects, self._channel_means, strict=True):
            bias -= _over_channels(effect, mean)
        spread = self._spread(effects)
        sse = self._count * bias**2 + spread
        for j, sums in self._cross_sums.items():
            sse += _over_channels(effects[j], sums(permutations))
        if self._scale_sums is None:
            sse += self._total
        else:
            sse += (
                2 * bias * self._scale_sums[0](permutations)[:, 0] + self._scale_sums[1](permutations)[:, 0]
            )
        if self._nuisance is not None:
            spread = self._spread(self._effects(solutions - self._nuisance.solve(right)))

        # 0/0 is 0, and perfect fits tie at a finite F.
        spread[spread <= self._rounding] = 0
        np.maximum(sse, 1e-12 * self._total + self._rounding, out=sse)
        statistic: Array = spread / sse * (self._count / (self._count - 1))
        return statistic

    def _effects(self, solutions: Array) -> list[Array]:
        """As [replicate, channel, point] for each term."""
        parts = zip(self._design.split(solutions), self._functions, strict=True)
        return [
            (each.reshape(-1, each.shape[2]) @ functions.T).reshape(*each.shape[:2], -1)
            for each, functions in parts
        ]

    def _spread(self, effects: list[Array]) -> Array:
        """Σᵢ(ŷᵢ − mean ŷ)²."""
        spread = np.zeros((len(effects[0]), len(self.t)))
        for (j, k), moments in self._moments.items():
            if moments.shape[1:] == (1, 1):
                spread += effects[j][:, 0] * effects[k][:, 0] * moments[:, 0, 0]
            elif len(moments) == 1:
                spread += _over_channels(effects[j], moments[0] @ effects[k])
            else:
                first, second = (np.ascontiguousarray(effects[each].transpose(2, 0, 1)) for each in (j, k))
                spread += np.vecdot(first @ moments, second).T
        return spread

    def plan(self, count: int, alpha: float, seed: int, strata: Indices | None = None) -> PermutationPlan:
        return PermutationPlan(self, self._count, self.t, count, alpha, seed, strata, self._width)


def _over_channels(first: Array, second: Array) -> Array:
    products: Array = (
        first[:, 0] * second[..., 0, :]
        if first.shape[1] == 1
        else np.einsum("...cp,...cp->...p", first, second)
    )
    return products


def _null_model(model: Model, design: Design, term: int | None) -> tuple[Design, Array, Array]:
    """The least-squares problem to test, its λ, and the solution β₀ without the term.

    A binomial or Poisson model is tested on its working model under the null: a score test.
    """
    if term is None:
        if model.family != "gaussian":
            mean = np.full(
                design.values.shape, np.average(design.values[:, 0], weights=design.weights).clip(1e-9)
            )
            linear = np.log(mean / (1 - mean).clip(1e-9)) if model.family == "binomial" else np.log(mean)
            design = families.working_design(design, model.family, linear)
        return design, blind_lambdas(design), np.zeros(len(design.absent))
    # A nuisance effect that was smoothed as for estimation would leave a bias for the tested term to find.
    reduced = model.fit(design.without(term))
    reduced = reduced.at(undersmoothed(reduced.working, reduced.lambdas))
    design = replace(reduced.working, absent=design.absent)
    tested = np.array([knob.term == term for knob in design.knobs], dtype=bool)
    return design, np.where(tested, blind_lambdas(design), reduced.lambdas), reduced.solution


def _residual_scales(residuals: Array, design: Design, known: bool) -> Array:
    """1/√w if the weights are precisions, since only then are residuals alike once scaled; otherwise 1.

    The likelier of the two is taken, which looks at no covariate under test.
    """
    weights = design.weights / np.exp(np.log(design.weights).mean())
    if np.ptp(weights) < 1e-9:
        return np.ones(len(weights))
    plain, weighted = (
        each @ (residuals - np.average(residuals, axis=0, weights=each)) ** 2 @ design.rule.weights
        for each in (np.ones(len(weights)), weights)
    )
    return weights**-0.5 if known or weighted < plain else np.ones(len(weights))
