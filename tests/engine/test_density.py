import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.signal import find_peaks

from fda_engine.arrays import subdivided
from fda_engine.basis import BSpline, Polynomial
from fda_engine.basis.penalty import Penalty
from fda_engine.errors import muted
from fda_engine.smoothing.density import estimate_densities
from fda_engine.smoothing.density_defaults import density_basis, density_domain, tail_emphases
from tests.oracles import fine_rule, roughness_rows


def automatic(sample, criterion="reml"):
    with muted():
        basis = density_basis(sample, density_domain(sample))
        return estimate_densities([sample], basis, Penalty(3, criterion), tail_emphases(sample, 3))


def test_the_smoothest_density_is_the_normal_one(rng):
    sample, t = rng.gamma(9, size=200), np.linspace(0, 20, 9)
    fit = estimate_densities([sample], BSpline.uniform((-20, 40), 15, 6), Penalty(3, 1e20))
    normal = stats.norm(sample.mean(), sample.std())
    assert_allclose(fit.logs(t)[0], normal.logpdf(t), atol=1e-5)
    assert_allclose(fit.quantiles(np.array([0.01, 0.5, 0.9]))[0], normal.ppf([0.01, 0.5, 0.9]), atol=1e-4)
    assert_allclose([fit.objective[0], fit.df[0]], [-normal.logpdf(sample).sum(), 2], rtol=1e-3)


def test_each_groups_score_equations_hold(rng):
    samples, basis = [rng.beta(2, 5, 80), rng.beta(3, 1, 300)], BSpline.uniform((0, 1), 12)
    fit = estimate_densities(samples, basis, Penalty(2, 1e-3))
    t, weights = fine_rule(basis.breaks)
    rough = roughness_rows(basis, 2)
    for sample, coefficients, density in zip(
        samples, fit.logs.coefficients, np.exp(fit.logs(t)), strict=True
    ):
        assert_allclose(density @ weights, 1)
        pull = basis.design(sample).sum(axis=0) - len(sample) * (density * weights) @ basis.design(t)
        assert_allclose(pull, 2e-3 * rough.T @ rough @ coefficients, atol=1e-4)


@pytest.mark.parametrize(
    ("truth", "digits", "most_error"),
    [
        (stats.norm(3, 2), 9, 0.08),
        (stats.norm(3, 2), 0, 0.08),
        (stats.cauchy(), 9, 0.15),
        (stats.lognorm(1.5), 9, 0.17),
        (stats.expon(), 9, 0.08),
        (stats.uniform(), 9, 0.1),
        (stats.dweibull(3), 9, 0.14),
    ],
    ids=["normal", "ties", "heavy tails", "skew", "an edge", "two edges", "two modes"],
)
def test_defaults_come_near_the_truth(rng, truth, digits, most_error):
    fit = automatic(truth.rvs(1000, rng).round(digits))
    t, weights = fine_rule(fit.logs.basis.breaks, 5000)
    density = np.exp(fit.logs(t)[0])
    assert fit.converged.all()
    assert_allclose(density @ weights, 1, atol=1e-4)
    assert np.abs(density - truth.pdf(t)) @ weights < most_error


@pytest.mark.parametrize(("shape", "seed"), [(0.5, 1), (0.7, 9), (1, 0)])
def test_a_tail_with_no_mean_leaves_the_bulk_alone(shape, seed):
    sample, shares = np.random.default_rng(seed).pareto(shape, 1000), np.array([0.1, 0.5, 0.9])
    assert_allclose(stats.lomax(shape).cdf(automatic(sample).quantiles(shares)[0]), shares, atol=0.04)


def mode_count(fit):
    """Peaks that stand out by a hundredth of the highest."""
    heights = np.exp(fit.logs(subdivided(fit.cells, np.full(len(fit.cells) - 1, 20)))[0])
    return len(find_peaks([0, *heights, 0], prominence=heights.max() / 100)[0])


@pytest.mark.parametrize("criterion", ["reml", "cv"])
@pytest.mark.parametrize("count", [50, 200])
@pytest.mark.parametrize(
    "truth", [stats.fisk(1.4), stats.t(2), stats.lomax(1)], ids=lambda each: each.dist.name
)
def test_lone_values_in_a_heavy_tail_get_no_spikes(rng, truth, count, criterion):
    modes = [mode_count(automatic(truth.rvs(count, rng), criterion)) for _ in range(8)]
    assert np.median(modes) == 1
    assert max(modes) <= 3


@pytest.mark.parametrize("distance", [10, 100])
def test_a_far_cluster_is_a_mode_and_no_tail(rng, distance):
    fit = automatic(rng.normal(size=300) + distance * (np.arange(300) < 45))
    assert mode_count(fit) == 2
    assert_allclose(fit.quantiles(np.array([0.874, 0.976]))[0], [distance - 1, distance + 1], atol=0.4)


def test_reml_is_the_marginal_likelihood_of_a_literal_laplace_approximation(rng):
    sample, basis = np.sort(rng.beta(2, 5, 150)), BSpline.uniform((0, 1), 9)
    search = estimate_densities([sample], basis, Penalty(2, "reml")).search
    (t, weights), rough = fine_rule(basis.breaks), roughness_rows(basis, 2)
    design, literal = basis.design(t)[:, 1:], []  # without the first function, the level is fixed
    for lambda_ in search.lambdas[-14:-6]:
        fit = estimate_densities([sample], basis, Penalty(2, float(lambda_)))
        spread = np.cov(design.T, aweights=np.exp(fit.logs(t)[0]) * weights, ddof=0)
        hessian = len(sample) * spread + 2 * lambda_ * rough[:, 1:].T @ rough[:, 1:]
        literal.append(fit.objective[0] + (np.linalg.slogdet(hessian)[1] - 7 * np.log(lambda_)) / 2)
    assert_allclose(np.diff(search.values[-14:-6]), np.diff(literal), atol=0.01)


@pytest.mark.parametrize("outlier", [3000, 1e6])
def test_a_far_outlier_leaves_the_rest_alone(rng, outlier):
    fit = automatic(np.append(rng.normal(size=300), outlier))
    assert_allclose(fit.quantiles(np.array([0.16, 0.5, 0.84]))[0], [-1, 0, 1], atol=0.2)


@pytest.mark.parametrize("penalty", [Penalty(2, 0.0), Penalty((1e-18, 0.0), 1e-9)])
@pytest.mark.parametrize("length", [1.0, 134_393.0, 6e9])
def test_the_constant_alone_gives_the_uniform_density(rng, penalty, length):
    samples = [length * rng.random(count) for count in range(15, 25)]
    fit = estimate_densities(samples, Polynomial((0, length), 1), penalty)
    assert_allclose(fit.logs(np.array([length / 2])), -np.log(length), atol=1e-6)
