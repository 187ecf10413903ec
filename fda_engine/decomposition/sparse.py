"""Principal components of sparse, noisy samples (Yao, Müller and Wang 2005, JASA 100)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from scipy import linalg
from scipy.optimize import minimize_scalar, nnls

from fda_engine.arrays import Array, Indices, blocks, deal, ratio, symmetric_places
from fda_engine.basis import Basis
from fda_engine.basis.base import check_inside
from fda_engine.basis.penalty import Penalty
from fda_engine.curves import Curves, Surface
from fda_engine.decomposition.space import Elements, Space
from fda_engine.errors import InputError
from fda_engine.samples import Runs, Samples
from fda_engine.smoothing.axis import Axis
from fda_engine.smoothing.search import candidates, choose

MOST_FUNCTIONS = 16
"""The covariance is held in so many of the basis's smoothest functions."""
_FOLDS, _ROUNDS = 10, 3

Whiten = Callable[[Array], Array]


@dataclass(frozen=True)
class SparseModel:
    """Samples are mean + Σ scoreₖ·componentₖ + noise, over every component with a positive variance."""

    mean: Curves
    components: Curves
    variances: Array
    noise_variance: float

    @classmethod
    def of_surface(cls, mean: Curves, covariance: Surface, noise_variance: float) -> Self:
        space = Space.of(Elements.of([Curves(mean.basis, np.eye(mean.basis.size))]))
        root = space.data * space.scales
        values, vectors = np.linalg.eigh(root.T @ covariance.coefficients @ root)
        kept = np.flatnonzero(values > 1e-9 * np.abs(values).max())[::-1]
        if not len(kept):
            raise InputError("Apart from noise, the curves do not vary, so they have no components.", "data")
        axes = vectors.T[kept] * space.orientation(vectors.T[kept])[:, None]
        return cls(mean, space.elements(axes).dimensions[0], values[kept], noise_variance)

    @property
    def covariance(self) -> Surface:
        coefficients, basis = self.components.coefficients, self.components.basis
        return Surface(basis, basis, coefficients.T * self.variances @ coefficients)

    @property
    def trusted_noise(self) -> float:
        """For weights: a model that is only roughly right must not be trusted to the last digit of clean data."""
        return max(self.noise_variance, 0.01 * float(self.variances.sum()) / self.mean.basis.length)

    def spectra(self, runs: Runs) -> Iterator[tuple[slice, Array, Array, Array, Array]]:
        """For blocks of curves: the eigenvalues and vectors of ΛΦᵀΦΛ, the residuals on those, and their squares."""
        scaled = Curves(
            self.components.basis, np.sqrt(self.variances)[:, None] * self.components.coefficients
        )
        for rows in blocks(
            len(runs), (int(runs.counts.max()) + len(scaled)) * len(scaled) * 4, elements=1 << 22
        ):
            own = runs[rows]
            design, residuals = scaled(own.t).T, own.values - self.mean(own.t)[0]
            values, vectors = np.linalg.eigh(own.products(design, design))
            pulls = (own.sums(design * residuals[:, None])[:, None] @ vectors)[:, 0]
            yield rows, values.clip(0), vectors, pulls, own.sums(residuals**2)

    def whitening(self, runs: Runs) -> tuple[Whiten, Array]:
        """Multiplication by W, which is σ over the root of each curve's covariance matrix; and the traces of W⁴."""
        design = (np.sqrt(self.variances)[:, None] * self.components(runs.t)).T
        values, vectors = np.linalg.eigh(runs.products(design, design))
        noise = np.sqrt(self.trusted_noise)
        totals = np.sqrt(values.clip(0) + noise**2)
        removing = vectors / (totals * (totals + noise))[:, None] @ vectors.mT

        def whiten(columns: Array) -> Array:
            return columns - runs.applied(design, removing @ runs.products(design, columns))

        return whiten, runs.counts + np.sum((noise / totals) ** 4 - 1, axis=1)

    def infer(self, runs: Runs, count: int, t: Array) -> tuple[Array, Array]:
        """The first `count` scores' conditional expectations, and the rebuilt curves' standard errors at `t`."""
        roots, functions = np.sqrt(self.variances), self.components(t)
        scores, errors = np.empty((len(runs), len(roots))), np.empty((len(runs), len(t)))
        for rows, values, vectors, pulls, _ in self.spectra(runs):
            totals = values + self.noise_variance
            scores[rows] = (vectors @ (pulls / totals)[:, :, None])[:, :, 0] * roots
            spreads = vectors.mT * roots * np.sqrt(self.noise_variance / totals)[:, :, None]
            errors[rows] = ((spreads @ functions) ** 2).sum(axis=1)
        return scores[:, :count], np.sqrt(errors + (scores[:, count:] @ functions[count:]) ** 2)

    def rebuilt(self, scores: Array) -> Curves:
        return Curves(
            self.mean.basis, self.mean.coefficients + scores @ self.components.coefficients[: scores.shape[1]]
        )


def is_sparse(samples: Samples) -> bool:
    return not (samples.complete and len(samples.panels) == 1) and bool(np.median(samples.point_counts) <= 15)


def pace(
    samples: Samples, basis: Basis, mean_penalty: Penalty, surface_penalty: Penalty, least: int = 1
) -> tuple[SparseModel, float, float]:
    """The model, and the λ of its mean and of its covariance.

    Both are penalised least squares on pooled points, with λ by leaving out whole curves. The covariance is
    fitted to products of residuals, with a constant for the noise that the squares hold. Later rounds weight
    by the covariance of the one before (Xiao and others 2018, Statistics and Computing 28). The noise variance
    is the one that maximises the normal likelihood, and so is never negative.
    """
    check_inside(basis.domain, samples.points, "basis", "domain")
    runs = samples.runs
    if np.count_nonzero(runs.counts > 1) < 3:
        raise InputError(
            "A covariance needs three or more curves that have at least two points each.", "data"
        )
    level = runs.values.mean()
    folds = deal(runs.sums((runs.values - level) ** 2), min(len(runs), _FOLDS))
    mean_axis, axis = Axis.of(basis, mean_penalty), Axis.of(basis, Penalty(surface_penalty.operator))
    smoothest = np.argsort(axis.roughness, kind="stable")[:MOST_FUNCTIONS]
    axis = Axis(axis.transform[:, smoothest], axis.roughness[smoothest])
    first, second = np.triu_indices(len(smoothest))
    roughness = np.append(
        (axis.roughness[first] + axis.roughness[second]) * np.where(first == second, 1, 2), 0
    )
    # Fitting what the mean adds to the level, where that is free, keeps the digits that a large level costs.
    functions = mean_axis.design(basis, np.linspace(*basis.domain, basis.resolution))
    known = level * np.linalg.pinv(functions).sum(axis=1) * (mean_axis.roughness == 0)

    size = (int(runs.counts.max()) + basis.size) * basis.size
    parts = [
        (fold, runs.take(rows[block]))
        for fold, rows in enumerate(folds)
        for block in blocks(len(rows), size, elements=1 << 21)
    ]
    model = None
    for _ in range(_ROUNDS):
        whitenings = [_evenly(own) if model is None else model.whitening(own) for _, own in parts]
        sums = np.zeros((len(folds), len(known) + 1, len(known) + 1))
        for (fold, own), (whiten, _) in zip(parts, whitenings, strict=True):
            design = mean_axis.design(basis, own.t)
            sums[fold] += (
                joined := whiten(np.column_stack([design, own.values - design @ known]))
            ).T @ joined
        coordinates, mean_lambda = _fit(
            sums[:, :-1, :-1], sums[:, -1, :-1], mean_axis.roughness, mean_penalty
        )
        mean = mean_axis.curves(basis, (known + coordinates)[None])

        sums = np.zeros((len(folds), len(roughness), len(roughness) + 1))
        for (fold, own), whitening in zip(parts, whitenings, strict=True):
            sums[fold] += _pair_equations(own, mean, axis, *whitening)
        pairs, surface_lambda = _fit(sums[:, :, :-1], sums[:, :, -1], roughness, surface_penalty)
        matrix = np.zeros((len(smoothest),) * 2)
        matrix[first, second] = matrix[second, first] = pairs[:-1]
        model = SparseModel.of_surface(
            mean, Surface(basis, basis, axis.transform @ matrix @ axis.transform.T), 1.0
        )
        model = replace(model, noise_variance=_noise_variance(model, runs))
    assert model is not None
    model = _unshrunk(model, [own for _, own in parts], least)
    return replace(model, noise_variance=_noise_variance(model, runs)), mean_lambda, surface_lambda


def _unshrunk(model: SparseModel, parts: list[Runs], least: int) -> SparseModel:
    """The penalty shapes the components well, but shrinks their variances. So those are fitted again without it.

    Past the first `least`, only those four standard errors above 0 are: the rest would take up the noise.
    """
    count = len(model.variances)
    gram, right = np.zeros((count + 1, count + 1)), np.zeros(count + 1)
    for runs in parts:
        equations = _pair_equations(
            runs, model.mean, Axis.unpenalized(model.components.coefficients.T), *model.whitening(runs)
        )
        diagonal = np.append(np.flatnonzero(np.equal(*np.triu_indices(count))), len(equations) - 1)
        gram, right = gram + equations[np.ix_(diagonal, diagonal)], right + equations[diagonal, -1]
    scales = np.sqrt(gram.diagonal())
    gram, right = gram / scales / scales[:, None] + 1e-10 * np.eye(count + 1), right / scales
    inverse = np.linalg.inv(gram)
    scores = inverse @ right / np.sqrt(2 * inverse.diagonal()) / model.trusted_noise
    kept = np.append(np.flatnonzero((scores[:-1] > 4) | (np.arange(count) < least)), count)
    root, variances = np.linalg.cholesky(gram[np.ix_(kept, kept)]), np.zeros(count + 1)
    variances[kept] = nnls(root.T, np.linalg.solve(root, right[kept]))[0] / scales[kept]
    # The others keep a trace, so that a component that was asked for is always there.
    rescaled = replace(model, variances=np.maximum(variances[:-1], 0.01 * model.variances))
    return SparseModel.of_surface(model.mean, rescaled.covariance, model.noise_variance)


def _evenly(runs: Runs) -> tuple[Whiten, Array]:
    """A first weighting: a curve's points are correlated, so twice as many do not count twice as much."""
    shares = 4 / (runs.counts + 3)
    return lambda columns: columns * np.repeat(np.sqrt(shares), runs.counts)[:, None], runs.counts * shares**2


def _pair_equations(runs: Runs, mean: Curves, axis: Axis, whiten: Whiten, traces: Array) -> Array:
    """[G r] for a symmetric surface's coefficients, and then the noise. Sums over pairs are products of sums."""
    size, unit = len(axis.roughness), 1 / mean.basis.length  # the size of a product of two functions
    first, second, twice, straight, crossed = _pairs(size)
    joined = whiten(np.column_stack([axis.design(mean.basis, runs.t), runs.values - mean(runs.t)[0]]))
    products, with_noise = runs.products(joined, joined), unit * (again := whiten(joined)).T @ again
    outer, pulls = (moments := products[:, first, second]).T @ moments, products[:, -1, :-1]
    across = outer.take(straight) + outer.take(crossed)
    noise, right = with_noise[first, second] * twice, (pulls.T @ pulls)[first, second] * twice
    top = np.column_stack([across / 2 * twice * twice[:, None], noise, right])
    return np.vstack([top, np.append(noise, [unit**2 * traces.sum(), with_noise[-1, -1]])])


@cache
def _pairs(size: int) -> tuple[Indices, Indices, Array, Indices, Indices]:
    """Each pair (a, b) and how often it occurs; and for two pairs, where (ac)(bd) and (ad)(bc) are among products."""
    first, second, places = symmetric_places(size)
    straight = places[np.ix_(first, first)] * len(first) + places[np.ix_(second, second)]
    crossed = places[np.ix_(first, second)] * len(first) + places[np.ix_(second, first)]
    return first, second, np.where(first == second, 1.0, 2.0), straight, crossed


def _fit(grams: Array, rights: Array, roughness: Array, penalty: Penalty) -> tuple[Array, float]:
    """Solve (ΣG + λ·diag(roughness))b = Σr. A searched λ has the least error on each fold when fitted to the rest."""
    gram, right, rule = grams.sum(axis=0), rights.sum(axis=0), penalty.lambda_
    scale = gram.diagonal().mean()
    ridge = 1e-9 * scale * np.eye(len(gram))  # for what neither the points nor the penalty fix
    if not isinstance(rule, float | int):
        lambdas = candidates(roughness / scale)
        lambdas = lambdas[lambdas * roughness.max() > 0.1 * scale] if len(lambdas) > 1 else lambdas
        middle, errors = float(np.median(lambdas)), np.zeros(len(lambdas))
        for own_gram, own_right in zip(grams, rights, strict=True):
            others = gram - own_gram + ridge
            kept, vectors = linalg.eigh(others, others + np.diag(middle * roughness), check_finite=False)
            kept = kept.clip(0, 1)[:, None]
            fits = vectors @ ratio(
                ((right - own_right) @ vectors)[:, None], kept + (1 - kept) * ratio(lambdas, middle)
            )
            errors += np.vecdot(fits.T @ own_gram - 2 * own_right, fits.T)
        rule = float(choose(lambdas, errors[None])[0])
    return np.linalg.solve(gram + ridge + np.diag(rule * roughness), right), float(rule)


def _noise_variance(model: SparseModel, runs: Runs) -> float:
    _, values, _, pulls, squares = (
        np.concatenate(each) if place else each
        for place, each in enumerate(zip(*model.spectra(runs), strict=True))
    )
    total, outside = squares.sum(), len(runs.t) - values.size

    def deviance(log_share: float) -> float:
        noise = np.exp(log_share) * total / len(runs.t)
        left = total - np.sum(pulls**2 / (values + noise))
        return float(outside * np.log(noise) + np.log(values + noise).sum() + left / noise)

    return float(
        np.exp(minimize_scalar(deviance, bounds=(np.log(1e-8), 0), options={"xatol": 1e-7}).x)
        * total
        / len(runs.t)
    )
