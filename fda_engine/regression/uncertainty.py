"""Bands for a model's effects and fitted values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fda_engine.arrays import Array, blocks, triangular_root
from fda_engine.errors import InputError
from fda_engine.regression import families
from fda_engine.regression.design import Design
from fda_engine.regression.model import Fit
from fda_engine.regression.selection import searched, undersmoothed
from fda_engine.regression.terms import Term, evaluate
from fda_engine.resampling.bootstrap import BootstrapPlan, Estimate, resampled_counts

Scheme = Literal["pairs", "residual", "wild"]


class Readout:
    """Values of each effect and of the fit, from coefficients as [draw, channel, function]."""

    def __init__(self, terms: Sequence[Term], t: Array, points: int | Array, *, effects: bool = True) -> None:
        """The fit is read at `t`, and effects over s at `points` of their own domains."""
        self.terms, self.t, self._with_effects = terms, t, effects
        self._channels = [term.covariate.channels(t) for term in terms]
        self._functions = [term.functions(t) for term in terms]
        bases = [term.covariate.basis if effects else None for term in terms]
        self.s = [
            None
            if basis is None
            else np.linspace(*basis.domain, points)
            if isinstance(points, int)
            else points
            for basis in bases
        ]
        self._over_s = [
            basis.design(s) if basis and s is not None else None
            for basis, s in zip(bases, self.s, strict=True)
        ]
        self.width = len(t) * (self._channels[0].shape[0] + sum(1 if s is None else len(s) for s in self.s))

    def __call__(self, coefficients: Sequence[Array]) -> list[Array]:
        """[draw, row, point] for each term, and last for the linear predictor."""
        found = []
        for term, each, functions, over_s, s in zip(
            self.terms, coefficients, self._functions, self._over_s, self.s, strict=True
        ):
            if not self._with_effects:
                break
            values = each if term.basis is None else each @ functions.T
            if over_s is not None and s is not None:
                values = over_s @ values if term.basis else values.mT @ over_s.T
                values = values * term.window.holds(s, self.t) if term.window else values
            found.append(values)
        return [*found, evaluate(self._channels, self._functions, coefficients)]


@dataclass(frozen=True)
class Uncertainty:
    """Each term's coefficients are about `centers` + Σⱼ εⱼ·`modes`[j], for independent standard ε."""

    centers: list[Array]
    modes: list[Array]
    residual_df: float

    def estimates(self, readout: Readout, coefficients: Sequence[Array]) -> list[Estimate]:
        values, centers = (
            [each[0] for each in readout([x[None] for x in own])] for own in (coefficients, self.centers)
        )
        variances = [np.zeros(each.shape) for each in values]
        for run in blocks(len(self.modes[0]), readout.width, elements=1 << 22):
            for total, draws in zip(variances, readout([each[run] for each in self.modes]), strict=True):
                total += np.einsum("drp,drp->rp", draws, draws)
        surfaces = [bool(term.basis and term.covariate.basis) for term in readout.terms][: len(values) - 1]
        parts = zip(values, centers, variances, [*surfaces, False], strict=True)
        return [
            Estimate(value, center, np.sqrt(variance), self.residual_df, whole)
            for value, center, variance, whole in parts
        ]


class Inference:
    """Bands come from a less smoothed fit where λ was searched, so that they hold the truth despite the bias."""

    def __init__(self, fit: Fit) -> None:
        self.fit = fit.at(undersmoothed(fit.working, fit.lambdas)) if searched(fit.design) else fit
        design, count = self.fit.working, len(fit.model.weights)
        self._solver = design.solver(self.fit.lambdas)
        self._residuals = (design.values - self.fit.linear) * np.sqrt(design.weights)[:, None]

        # The errors have one covariance Σ over t, divided by each curve's weight (Ramsay and Silverman, 14.5).
        known = fit.model.family != "gaussian"
        roots = np.sqrt(design.rule.weights)
        _, sizes, shapes = np.linalg.svd(triangular_root(self._residuals * roots), full_matrices=False)
        kept = max(1, int((sizes > 1e-6 * sizes[0]).sum()))
        errors = (
            np.full((1, 1), np.sqrt(families.DISPERSION))
            if known
            else sizes[:kept, None] * shapes[:kept] / roots
        )
        noise = _noise_root(design, errors)
        modes = self._solver.solve(noise)
        # The fit takes up tr(M⁻¹·cov(XᵀWe)) of the n·tr Σ that the errors hold.
        taken = np.vdot(modes, noise) / max(
            float((errors**2 @ design.rule.weights).sum()), np.finfo(float).tiny
        )
        if not known and count - taken < 0.5:
            raise InputError(
                "The model leaves no residual to measure the noise by, so it has no bands. Use fewer unknowns."
            )
        self.residual_df = float(count - taken)
        modes /= 1 if known else np.sqrt(self.residual_df)
        self.uncertainty = Uncertainty(
            self.fit.coefficients, design.coefficients(modes), np.inf if known else self.residual_df
        )

    def bootstrap(
        self, readout: Readout, estimates: list[Estimate], scheme: Scheme, count: int, level: float, seed: int
    ) -> BootstrapPlan:
        """Efron and Tibshirani (1993), section 9.5; wild as in Liu (1988), with random signs."""
        fit, design, curve_count = self.fit, self.fit.working, len(self._residuals)
        residuals = self._residuals * np.sqrt(curve_count / max(self.residual_df, 1))
        if scheme == "residual":
            residuals = residuals - residuals.mean(axis=0)
        else:
            # These rest on the few curves with extreme covariates, and have about a third of the
            # degrees of freedom when those are normal (Imbens and Kolesár 2016).
            estimates = [replace(each, df=max(each.df / 3, min(each.df, 2))) for each in estimates]
        if scheme == "wild":  # those curves also have the most shrunken residuals
            residuals = residuals * np.sqrt(curve_count / max(self.residual_df, 1))

        def errors(rng: np.random.Generator, size: int) -> Array:
            if scheme == "wild":
                drawn = residuals * rng.choice([-1.0, 1.0], (size, curve_count, 1))
            else:
                drawn = residuals[rng.integers(curve_count, size=(size, curve_count))]
            scaled: Array = drawn / np.sqrt(design.weights)[:, None]
            return scaled

        def refit(rng: np.random.Generator) -> list[Array]:
            for _ in range(200):
                try:
                    if scheme != "pairs":
                        return fit.refit(values=fit.linear + errors(rng, 1)[0])
                    return fit.refit(counts=resampled_counts(rng, curve_count, 1)[0])
                except InputError:
                    continue  # such as a resample that lacks a level
            raise InputError(
                'Resampled curves hardly ever identify this model. Use the scheme "wild".',
                "bootstrap",
                "scheme",
            )

        def draw(rng: np.random.Generator, size: int) -> list[Array]:
            if scheme == "pairs" or (fit.model.reduced and fit.model.family == "gaussian"):
                drawn = zip(*(refit(rng) for _ in range(size)), strict=True)
                return readout(
                    [np.array(each) - own for each, own in zip(drawn, fit.coefficients, strict=True)]
                )
            return readout(design.coefficients(self._solver.solve(design.cross(errors(rng, size)))))

        refitting = 2000 * len(fit.solution) if scheme == "pairs" else 0
        return BootstrapPlan(
            draw, estimates, count, level, seed, max(readout.width, residuals.size, refitting)
        )


def _noise_root(design: Design, errors: Array) -> Array:
    """Rows whose cross-products are those of XᵀWe, if √wᵢeᵢ is a sum of `errors` with standard coefficients."""
    weighted = errors * design.rule.weights
    if design.layout.separable:
        return np.asarray(
            np.kron(design.information, triangular_root(weighted @ design.shared_functions)), dtype=float
        )
    covariance = np.zeros((len(design.absent),) * 2)
    for rows in blocks(
        len(design.weights), len(covariance) + sum(each.shape[1] * each.shape[2] for each in design.channels)
    ):
        channels = [np.sqrt(design.weights[rows, None, None]) * each[rows] for each in design.channels]
        for error in weighted:
            parts = [
                own * (error @ functions)
                if own.shape[2] == 1
                else own.reshape(-1, len(error)) @ (error[:, None] * functions)
                for own, functions in zip(channels, design.functions, strict=True)
            ]
            sums = np.hstack([part.reshape(len(channels[0]), -1) for part in parts])
            covariance += sums.T @ sums
    scales = np.sqrt(covariance.diagonal()) + np.finfo(float).tiny ** 0.25
    variances, directions = np.linalg.eigh(covariance / scales / scales[:, None])
    kept = variances >= min(1e-14 * variances[-1], variances[-1])
    root: Array = (directions[:, kept] * np.sqrt(variances[kept].clip(0))).T * scales
    return root
