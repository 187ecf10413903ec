"""Densities by penalised maximum likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import asinh

import numpy as np

from fda_engine.approximation import constant_in
from fda_engine.arrays import Array, Indices, Interval, Mask, blocks, subdivided
from fda_engine.basis import Basis, BSpline
from fda_engine.basis.base import check_inside
from fda_engine.basis.penalty import Emphasis, Penalty
from fda_engine.basis.quadrature import gauss_rule
from fda_engine.cubics import Cubics
from fda_engine.curves import Curves
from fda_engine.errors import InputError, curve_name, curve_names, warn
from fda_engine.links import NODES, exponent_cells, first_cells, is_spiky
from fda_engine.newton import Expansion, Minimum, minimize, penalized
from fda_engine.smoothing.axis import Axis
from fda_engine.smoothing.search import Search
from fda_engine.smoothing.trials import Path, Trials, coarse_candidates, select_lambdas

_CAUTION = 1.4  # Gu's, against cross-validation's rare but wild undersmoothing
_MARGIN = 1e4
_PARTS = np.array([0, 0.1, 0.5, 0.9, 1])
_IMMATERIAL = 1e-2  # a gain in log-likelihood


@dataclass(frozen=True)
class Densities:
    """`logs` are the W with ∫exp W = 1."""

    logs: Curves
    lambdas: Array
    objective: Array
    df: Array
    converged: Mask
    search: Search | None
    cells: Array
    """Within which W varies little wherever a density has any mass."""

    def quantiles(self, probabilities: Array) -> Array:
        t = subdivided(self.cells, np.full(len(self.cells) - 1, 16))
        heights = np.exp(self.logs(np.append(t, (t[:-1] + t[1:]) / 2)))
        edges, middles = heights[:, : len(t)], heights[:, len(t) :]
        masses = np.diff(t) / 6 * (edges[:, :-1] + 4 * middles + edges[:, 1:])  # Simpson's rule
        cumulative = np.cumulative_sum(masses, axis=1, include_initial=True)
        return Cubics(t, cumulative, edges).inverse(probabilities)


def density_domain(values: Array) -> Interval:
    """Past each extreme by three times the mean gap among the outer values.

    So a tail gets room to fade, while an edge, as of a uniform sample, gets no empty stretch to plunge into.
    """
    spread, count = _untied(values, (-np.inf, np.inf)), min(10, len(values) - 1)
    below, above = 3 / count * (spread[[count, -1]] - spread[[0, -1 - count]])
    return float(spread[0] - below), float(spread[-1] + above)


def density_basis(values: Array, domain: Interval, order: int = 6) -> BSpline:
    """Breaks that are dense where the data are, and that spread geometrically through long tails.

    They are equally spaced in the mean of two scales: the rank among the distinct values, and the
    inverse hyperbolic sine of the distance from their median.
    """
    (low, high), distinct = domain, np.unique(values)
    lower, middle, upper = np.quantile(distinct, [0.25, 0.5, 0.75])
    stretched = np.linspace(
        asinh((low - middle) / (upper - lower)), asinh((high - middle) / (upper - lower)), 400
    )
    t = np.union1d(
        middle + (upper - lower) * np.sinh(stretched[1:-1]),
        [low, high, *distinct[:: len(distinct) // 2000 + 1]],
    )
    ranks = np.interp(t, [low, *distinct, high], np.linspace(0, 1, len(distinct) + 2))
    places = ranks + (np.arcsinh((t - middle) / (upper - lower)) - stretched[0]) / np.ptp(stretched)
    count = int(min(10 + 5 * len(values) ** 0.2, max(len(distinct) // 2, 2)))
    return BSpline(
        np.concatenate([[low], np.interp(np.linspace(0, 2, count)[1:-1], places, t), [high]]), order
    )


def tail_emphasis(values: Array, order: int) -> Emphasis:
    """Past ten interquartile ranges from the median, a weight that makes Dᵏ count alike at every scale.

    Without it a λ that suits the bulk leaves the far tails free, and the fit there is spikes and rounding.
    """
    lower, middle, upper = np.quantile(np.unique(values), [0.25, 0.5, 0.75])
    return lambda t: np.maximum(np.abs(t - middle) / (10 * (upper - lower)), 1) ** (2 * order - 1)


def estimate_densities(
    samples: Sequence[Array], basis: Basis, penalty: Penalty, emphasis: Emphasis | None = None
) -> Densities:
    """Minimise −Σ W(yᵢ) + N·log∫exp W + λ∫(LW)² for each sample (Silverman 1982, Annals of Statistics 10).

    λ is chosen by the leave-one-out likelihood, to first order (Gu and Wang 2003, Statistica Sinica 13),
    with ties spread over the gap that rounding left. Otherwise each would vouch for a spike at the others.
    """
    check_inside(basis.domain, np.concatenate(samples), "basis", "domain")
    axis, constant = Axis.of_exponent(basis, penalty, emphasis), constant_in(basis)
    if not np.allclose(constant(np.linspace(*basis.domain, 7)), 1):
        raise InputError("The basis must hold the constants, or no W in it integrates to 1.", "basis")
    free_count = int(np.sum(axis.roughness == 0))
    for row, sample in enumerate(samples):
        if (distinct := len(np.unique(sample))) < max(2, free_count - 1):
            raise InputError(
                f"The {distinct} distinct values of {curve_name(row)} are too few: the likelihood grows without "
                "bound as spikes form on them. Give more values, a smaller basis, or a penalty of lower order.",
                "data",
            )

    counts = np.array([len(sample) for sample in samples])
    searched = not isinstance(penalty.lambda_, float | int)
    spread = _Likelihood(
        [_untied(each, basis.domain) for each in samples] if searched else samples, basis, axis
    )
    lambdas, search = select_lambdas(
        spread.scan, spread.candidates(), penalty, counts, free_count, polish=False
    )
    likelihood = _Likelihood(samples, basis, axis) if searched else spread
    start = spread.path.start_for(lambdas) if searched else likelihood.from_histograms(samples, lambdas)
    found = likelihood.fit(lambdas, start, 1e-13 * counts, attempts=20)
    if not found.converged.all():
        warn(
            f"The density of {curve_names(~found.converged)} did not converge: it was still sharpening into "
            "spikes on the values. Use a larger lambda or a smaller basis."
        )
    totals = (found.misfit + np.vecdot(likelihood.sums, found.coefficients)) / counts  # log ∫exp W
    logs = Curves(
        basis, axis.curves(basis, found.coefficients).coefficients - np.outer(totals, constant.coefficients)
    )
    df = likelihood.linearized(found, lambdas)[1]
    return Densities(logs, lambdas, found.objective, df, found.converged, search, likelihood.cells)


class _Likelihood:
    def __init__(self, samples: Sequence[Array], basis: Basis, axis: Axis) -> None:
        self._basis, self._axis, size = basis, axis, len(axis.roughness)
        self._counts = np.array([len(sample) for sample in samples], dtype=float)
        self.sums, self._products = np.zeros((len(samples), size)), np.zeros((len(samples), size, size))
        for row, sample in enumerate(samples):
            for block in blocks(len(sample), size):
                design = axis.design(basis, sample[block])
                self.sums[row] += design.sum(axis=0)
                self._products[row] += design.T @ design
        self.path = Path(np.zeros(self.sums.shape))
        self._cut(first_cells(basis))
        level = np.linalg.lstsq(self._design, np.ones(len(self._design)))[0]
        level /= np.linalg.norm(level)
        # Only the penalty can fix the level. If it does not, steps and inverses would be all rounding along it.
        is_free = np.abs(level[axis.roughness > 0]).max(initial=0) < 1e-6
        self._anchor = np.outer(level, level) * (1 if is_free else 1e-10)

    def _cut(self, cells: Array) -> None:
        rule = gauss_rule(cells, NODES)
        self.cells = cells
        self._weights = rule.weights
        self._design = self._axis.design(self._basis, rule.nodes)

    def __call__(self, coordinates: Array, rows: Indices) -> Expansion:
        exponent, counts = coordinates @ self._design.T, self._counts[rows]
        peaks = exponent.max(axis=1, keepdims=True)
        shares = np.exp(exponent - peaks) * self._weights
        shares /= (totals := shares.sum(axis=1, keepdims=True))
        means, curvature = shares @ self._design, np.empty((len(rows), *self._products.shape[1:]))
        for block in blocks(len(rows), self._design.size):
            deviations = np.sqrt(shares[block, :, None]) * (self._design - means[block, None])
            curvature[block] = deviations.mT @ deviations
        return Expansion(
            counts * (peaks + np.log(totals))[:, 0] - np.vecdot(self.sums[rows], coordinates),
            (counts[:, None] * means - self.sums[rows]) / 2,
            counts[:, None, None] * (curvature / 2 + self._anchor),
        )

    def from_histograms(self, samples: Sequence[Array], lambdas: Array) -> Array:
        """A start: their logarithms, smoothed with the weights that a Poisson regression would begin with."""
        counts = np.array([np.histogram(each, self.cells)[0] for each in samples]) + 0.5
        heights = np.log(counts / np.diff(self.cells))
        weighted = np.repeat(counts, NODES, axis=1)[:, None] * self._design.T / (2 * NODES)
        pulls = weighted @ np.repeat(heights - heights.max(axis=1, keepdims=True), NODES, axis=1)[:, :, None]
        grams = penalized(weighted @ self._design, lambdas[:, None] * self._axis.roughness)
        return np.linalg.solve(grams, pulls)[:, :, 0].astype(float)

    def candidates(self) -> Array:
        if not (rough := self._axis.roughness > 0).any():
            return np.ones(1)
        balances = self._counts[:, None] / self._axis.roughness[rough]
        return coarse_candidates(balances.min() / _MARGIN, balances.max() * _MARGIN)

    def fit(self, lambdas: Array, start: Array, negligible: Array | float, attempts: int) -> Minimum:
        """The cells are cut wherever a fit has put a peak between their nodes, and it is fitted again."""
        stiffness, rows = lambdas[:, None] * self._axis.roughness, np.arange(len(start))
        self._cut(exponent_cells(self._axis.curves(self._basis, start)))
        for _ in range(attempts):
            found = minimize(self, start, stiffness, negligible, tolerance=0, most_steps=50).coefficients
            cells = exponent_cells(self._axis.curves(self._basis, found), self.cells)
            if len(cells) == len(self.cells):
                start = found
                break
            if is_spiky(cells, self._basis):
                break
            self._cut(cells)
            # The objective is convex, so part of the way is a gain even if the whole was a mirage.
            tried = start + _PARTS[:, None, None] * (found - start)
            misfits = self(np.vstack(tried), np.tile(rows, len(tried))).value
            objectives = misfits.reshape(len(tried), -1) + np.vecdot(stiffness, tried**2)
            start = tried[np.argmin(objectives, axis=0), rows]
        # Between far outliers W falls by millions, and takes the objective's last digits with it.
        return minimize(self, start, stiffness, _IMMATERIAL, tolerance=0, most_steps=0)

    def linearized(self, found: Minimum, lambdas: Array) -> tuple[Array, Array]:
        """The inverse of the penalised Hessian, and the degrees of freedom. The constant counts for none."""
        covariance = np.linalg.inv(penalized(found.curvature, lambdas[:, None] * self._axis.roughness))
        unanchored = found.curvature - self._counts[:, None, None] * self._anchor
        return covariance / 2, np.einsum("njk,njk->n", covariance, unanchored)

    def scan(self, lambdas: Array) -> Trials:
        fields, path = np.zeros((5, *lambdas.shape)), np.empty((*lambdas.shape, self.sums.shape[1]))
        coordinates = self.path.start_for(lambdas[:, -1])
        scatter = self._products - self.sums[:, :, None] * self.sums[:, None] / self._counts[:, None, None]
        failures = 0
        for step in reversed(range(lambdas.shape[1])):
            # Once every fit keeps ending in spikes, those at smaller λ would too, and slowly.
            found = self.fit(
                lambdas[:, step], coordinates, _IMMATERIAL / 100, attempts=3 if failures < 3 else 0
            )
            coordinates = path[:, step] = found.coefficients
            covariance, fields[1, :, step] = self.linearized(found, lambdas[:, step])
            optimism = np.einsum("njk,njk->n", covariance, scatter) * self._counts / (self._counts - 1)
            fields[4, :, step] = found.misfit + _CAUTION * optimism
            is_rough = 2 * fields[1, :, step].min() > len(self._axis.roughness)
            failures = failures + 1 if is_rough and not found.converged.any() else 0
        self.path.remember(lambdas, path)
        return Trials(*fields)


def _untied(sample: Array, domain: Interval) -> Array:
    distinct, counts = np.unique(sample, return_counts=True)
    gaps = np.diff(distinct, prepend=-np.inf, append=np.inf)
    widths = np.repeat(np.minimum(gaps[:-1], gaps[1:]) / counts, counts)
    steps = np.arange(len(sample)) - np.repeat(np.cumsum(counts) - (counts + 1) / 2, counts)
    untied: Array = (np.repeat(distinct, counts) + widths * steps).clip(*domain)
    return untied
