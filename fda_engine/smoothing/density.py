"""Densities by penalised maximum likelihood."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fda_engine.approximation import constant_in
from fda_engine.arrays import Array, Indices, Interval, Mask, blocks, subdivided
from fda_engine.basis import Basis
from fda_engine.basis.base import check_inside
from fda_engine.basis.penalty import Criterion, Emphasis, Penalty, TargetDf
from fda_engine.basis.quadrature import gauss_rule
from fda_engine.cubics import Cubics
from fda_engine.curves import Curves
from fda_engine.errors import InputError, curve_name, curve_names, warn
from fda_engine.links import NODES, exponent_cells, first_cells, is_spiky
from fda_engine.newton import Expansion, Minimum, minimize, penalized
from fda_engine.smoothing.axis import Axis
from fda_engine.smoothing.density_defaults import untied
from fda_engine.smoothing.search import Search, choose, warn_of_limits
from fda_engine.smoothing.trials import Path, coarse_candidates, meet_df

_CAUTION = 1.4  # Gu's, against cross-validation's rare but wild undersmoothing
_STRONG, _DECISIVE = 3.0, 10.0  # logarithms of Bayes factors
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


def estimate_densities(
    samples: Sequence[Array], basis: Basis, penalty: Penalty, emphases: Sequence[Emphasis] = ()
) -> Densities:
    """Minimise −Σ W(yᵢ) + N·log∫exp W + λ∫(LW)² for each sample (Silverman 1982, Annals of Statistics 10).

    The search for λ sees ties spread out, or each would vouch for a spike at the others. It also picks
    one of `emphases`: the first, unless the evidence for a later one is strong.
    """
    check_inside(basis.domain, np.concatenate(samples), "basis", "domain")
    axes = [Axis.of_exponent(basis, penalty, each) for each in emphases] or [Axis.of_exponent(basis, penalty)]
    constant = constant_in(basis)
    if not np.allclose(constant(np.linspace(*basis.domain, 7)), 1):
        raise InputError("The basis must hold the constants, or no W in it integrates to 1.", "basis")
    free_count = int(np.sum(axes[0].roughness == 0))
    for row, sample in enumerate(samples):
        if (distinct := len(np.unique(sample))) < max(2, free_count - 1):
            raise InputError(
                f"There are too few distinct values ({distinct}) for {curve_name(row)}: the likelihood grows "
                "without bound as spikes form on them. Give more values, a smaller basis, or a penalty of lower order.",
                "data",
            )

    counts = np.array([len(sample) for sample in samples])
    if isinstance(penalty.lambda_, float | int):
        likelihood = _Likelihood(samples, basis, axes[0])
        lambdas, search = np.full(len(samples), float(penalty.lambda_)), None
        start = likelihood.from_histograms(lambdas)
    else:
        spread = [_squeezed(untied(each), basis.domain) for each in samples]
        chosen, lambdas, search = _searched([_Likelihood(spread, basis, each) for each in axes], penalty)
        lambdas = np.broadcast_to(lambdas, len(samples)).copy()
        likelihood, start = _Likelihood(samples, basis, chosen.axis), chosen.path.start_for(lambdas)
    found = likelihood.fit(lambdas, start, 1e-13 * counts, attempts=20)
    if not found.converged.all():
        warn(
            f"The density of {curve_names(~found.converged)} did not converge: it was still sharpening into "
            "spikes on the values. Use a larger lambda or a smaller basis."
        )
    totals = (found.misfit + np.vecdot(likelihood.sums, found.coefficients)) / counts  # log ∫exp W
    logs = Curves(
        basis,
        likelihood.axis.curves(basis, found.coefficients).coefficients
        - np.outer(totals, constant.coefficients),
    )
    df = likelihood.linearized(found, lambdas)[1]
    return Densities(logs, lambdas, found.objective, df, found.converged, search, likelihood.cells)


def _squeezed(spread: Array, domain: Interval) -> Array:
    """Into the domain as a whole. Clipped, the ties at an end would be tied again."""
    reach = min(spread[0], domain[0]), max(spread[-1], domain[1])
    return spread if reach == domain else np.interp(spread, reach, domain)


def _searched(tried: Sequence[_Likelihood], penalty: Penalty) -> tuple[_Likelihood, Array, Search | None]:
    """The one of `tried` that is chosen, and each sample's λ."""

    def pooled(table: Array) -> Array:
        return table if penalty.per_curve else table.mean(axis=0, keepdims=True)

    if isinstance(rule := penalty.lambda_, TargetDf):
        return tried[0], meet_df(lambda at: pooled(tried[0].df(at)), tried[0].candidates(), rule.df), None
    criterion: Criterion = "reml" if rule == "reml" else "cv"
    scans = [each.scan(criterion, penalty.per_curve) for each in tried]
    best = int(
        np.argmin([table.sum(axis=0).min() + _STRONG * place for place, (_, table) in enumerate(scans)])
    )
    lambdas, table = scans[best]
    warn_of_limits(lambdas, chosen := choose(lambdas, pooled(table)))
    return tried[best], chosen, Search(criterion, lambdas, table.sum(axis=0))


class _Likelihood:
    def __init__(self, samples: Sequence[Array], basis: Basis, axis: Axis) -> None:
        self._samples, self._basis, self.axis = samples, basis, axis
        self._counts = np.array([len(sample) for sample in samples], dtype=float)
        self.sums = np.array([sum(design.sum(axis=0) for design in self._designs(each)) for each in samples])
        self.path = Path(np.zeros(self.sums.shape))
        self._cut(first_cells(basis))
        level = np.linalg.lstsq(self._design, np.ones(len(self._design)))[0]
        level /= np.linalg.norm(level)
        # Only the penalty can fix the level. If it does not, steps and inverses would be all rounding along it.
        is_free = np.abs(level[axis.roughness > 0]).max(initial=0) < 1e-6
        self._anchor = np.outer(level, level) * (1 if is_free else 1e-10)

    def _designs(self, sample: Array) -> Iterator[Array]:
        for block in blocks(len(sample), len(self.axis.roughness)):
            yield self.axis.design(self._basis, sample[block])

    @cached_property
    def _scatter(self) -> Array:
        products = np.array([sum(rows.T @ rows for rows in self._designs(each)) for each in self._samples])
        scatter: Array = products - self.sums[:, :, None] * self.sums[:, None] / self._counts[:, None, None]
        return scatter

    def _cut(self, cells: Array) -> None:
        rule = gauss_rule(cells, NODES)
        self.cells = cells
        self._weights = rule.weights
        self._design = self.axis.design(self._basis, rule.nodes)

    def __call__(self, coordinates: Array, rows: Indices) -> Expansion:
        exponent, counts = coordinates @ self._design.T, self._counts[rows]
        peaks = exponent.max(axis=1, keepdims=True)
        shares = np.exp(exponent - peaks) * self._weights
        shares /= (totals := shares.sum(axis=1, keepdims=True))
        means, curvature = shares @ self._design, np.empty((len(rows), *self._anchor.shape))
        for block in blocks(len(rows), self._design.size):
            deviations = np.sqrt(shares[block, :, None]) * (self._design - means[block, None])
            curvature[block] = deviations.mT @ deviations
        return Expansion(
            counts * (peaks + np.log(totals))[:, 0] - np.vecdot(self.sums[rows], coordinates),
            (counts[:, None] * means - self.sums[rows]) / 2,
            counts[:, None, None] * (curvature / 2 + self._anchor),
        )

    def from_histograms(self, lambdas: Array) -> Array:
        """A start: their logarithms, smoothed with the weights that a Poisson regression would begin with."""
        counts = np.array([np.histogram(each, self.cells)[0] for each in self._samples]) + 0.5
        heights = np.log(counts / np.diff(self.cells))
        weighted = np.repeat(counts, NODES, axis=1)[:, None] * self._design.T / (2 * NODES)
        pulls = weighted @ np.repeat(heights - heights.max(axis=1, keepdims=True), NODES, axis=1)[:, :, None]
        grams = penalized(weighted @ self._design, lambdas[:, None] * self.axis.roughness)
        return np.linalg.solve(grams, pulls)[:, :, 0].astype(float)

    def candidates(self) -> Array:
        if not (rough := self.axis.roughness > 0).any():
            return np.ones(1)
        balances = self._counts[:, None] / self.axis.roughness[rough]
        return coarse_candidates(balances.min() / _MARGIN, balances.max() * _MARGIN)

    def fit(self, lambdas: Array, start: Array, negligible: Array | float, attempts: int) -> Minimum:
        """The cells are cut wherever a fit has put a peak between their nodes, and it is fitted again."""
        stiffness, rows = lambdas[:, None] * self.axis.roughness, np.arange(len(start))
        self._cut(exponent_cells(self.axis.curves(self._basis, start)))
        for _ in range(attempts):
            found = minimize(self, start, stiffness, negligible, tolerance=0, most_steps=50).coefficients
            cells = exponent_cells(self.axis.curves(self._basis, found), self.cells)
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
        covariance = np.linalg.inv(penalized(found.curvature, lambdas[:, None] * self.axis.roughness))
        unanchored = found.curvature - self._counts[:, None, None] * self._anchor
        return covariance / 2, np.einsum("njk,njk->n", covariance, unanchored)

    def _descend(self, lambdas: Array) -> Iterator[tuple[Minimum, Array, Array]]:
        """The fit, and what `linearized` gives, at each column of `lambdas` from the last back."""
        coordinates, failures = self.path.start_for(lambdas[:, -1]), 0
        for column in lambdas.T[::-1]:
            # Once every fit keeps ending in spikes, those at smaller λ would too, and slowly.
            found = self.fit(column, coordinates, _IMMATERIAL / 100, attempts=3 if failures < 3 else 0)
            coordinates, (covariance, df) = found.coefficients, self.linearized(found, column)
            failures = failures + 1 if self._is_rough(df).all() and not found.converged.any() else 0
            yield found, covariance, df

    def _is_rough(self, df: Array) -> Mask:
        return 2 * df > len(self.axis.roughness)

    def df(self, lambdas: Array) -> Array:
        lambdas = np.broadcast_to(lambdas, (len(self.sums), lambdas.shape[-1]))
        fits = list(self._descend(lambdas))[::-1]
        self.path.remember(lambdas, np.stack([found.coefficients for found, _, _ in fits], axis=1))
        return np.column_stack([df for _, _, df in fits])

    def scan(self, criterion: Criterion, separately: bool) -> tuple[Array, Array]:
        """The λ worth trying, and each sample's negative log-likelihood at them.

        That is the marginal one, by Laplace's method (Wood 2011, JRSS B 73), or the leave-one-out one, to first
        order (Gu and Wang 2003, Statistica Sinica 13). The latter cannot see the harm of a spike on a lone
        value, so it is charged wherever the former is decisively against.
        """
        lambdas, roughness = self.candidates(), self.axis.roughness[self.axis.roughness > 0]
        least, scores, path, sums = np.full(len(self.sums), np.inf), list[Array](), [], []
        fits = self._descend(np.tile(lambdas, (len(self.sums), 1)))
        for lambda_, (found, covariance, df) in zip(lambdas[::-1], fits, strict=True):
            score = (
                found.objective - (np.linalg.slogdet(covariance)[1] + np.log(lambda_ * roughness).sum()) / 2
            )
            is_rounding = self._is_rough(df) & ~found.converged & bool(scores)
            least = np.where(is_rounding, least, np.minimum(least, score))
            excess = np.where(is_rounding, 2 * _DECISIVE, score - least)
            if criterion == "cv":
                optimism = np.einsum("njk,njk->n", covariance, self._scatter) / (1 - 1 / self._counts)
                score = found.misfit + _CAUTION * optimism + np.maximum(excess - _DECISIVE, 0)
            scores.append(np.where(is_rounding, scores[-1] + _DECISIVE, score) if scores else score)
            path.append(found.coefficients)
            # Less λ is hopeless once the basis or the values are spent, and the evidence is against it.
            spent = self._is_rough(df) | (4 * df > self._counts)
            sums.append(np.sum(least + excess))
            if np.all(spent & (excess >= 2 * _DECISIVE)) or (
                not separately and spent.mean() >= 0.5 and sums[-1] - min(sums) >= 2 * _DECISIVE
            ):
                break
        lambdas = lambdas[-len(scores) :]
        self.path.remember(lambdas[None], np.stack(path[::-1], axis=1))
        return lambdas, np.column_stack(scores[::-1])
