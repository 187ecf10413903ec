import numpy as np
import pytest
from numpy.testing import assert_allclose

from fda_engine.basis import BSpline, Grid
from fda_engine.curves import Curves
from fda_engine.decomposition import fpca
from fda_engine.decomposition.axes import principal_axes
from fda_engine.errors import InputError
from tests.oracles import fine_rule


def literal(values, weights):
    left, singular, right = np.linalg.svd(
        (values - values.mean(axis=0)) * np.sqrt(weights), full_matrices=False
    )
    return singular**2 / (len(values) - 1), right / np.sqrt(weights), left * singular


def on_grid(values):
    t = np.linspace(0, 1, values.shape[1])
    return Curves(Grid(t), values), np.trapezoid(np.eye(len(t)), t)


def check(fit, t, expected):
    variances, components, scores = expected
    count = len(fit.variances)
    signs = np.sign(np.sum(fit.components(t) * components[:count], axis=1))
    assert_allclose(fit.variances, variances[:count], rtol=1e-7)
    assert_allclose(fit.total_variance, variances.sum(), rtol=1e-9)
    assert_allclose(fit.components(t), signs[:, None] * components[:count], atol=1e-6)
    assert_allclose(fit.scores, signs * scores[:, :count], atol=1e-7 * np.abs(scores).max())


@pytest.mark.parametrize("shape", [(12, 50), (200, 20), (600, 400), (400, 900)])
@pytest.mark.parametrize("components", [2, 6, 0.9])
@pytest.mark.parametrize("noise", [0.01, 1])
def test_every_route_matches_a_full_svd(rng, shape, components, noise):
    waves = np.sin(np.outer(np.arange(1, 5), np.linspace(0, 9, shape[1]))) / np.arange(1, 5)[:, None]
    curves, weights = on_grid(1e3 + rng.normal(size=(shape[0], 4)) @ waves + noise * rng.normal(size=shape))
    check(fpca(curves, components), curves.basis.t, literal(curves.coefficients, weights))


def test_splines_use_their_gram_matrix(rng):
    curves = Curves(BSpline(np.array([0, 0.1, 0.2, 0.7, 1])), rng.normal(size=(20, 7)))
    t, weights = fine_rule(curves.basis.breaks)
    check(fpca(curves, 4), t, literal(curves(t), weights))


@pytest.mark.parametrize("width", [0.3, 1, 3])
def test_repeated_eigenvalues_are_all_found(width):
    phases = np.arange(500)[:, None] / 500
    curves, weights = on_grid(np.exp(np.cos(2 * np.pi * (np.linspace(0, 1, 500) - phases)) / width))
    assert_allclose(fpca(curves, 4).variances, literal(curves.coefficients, weights)[0][:4], rtol=1e-8)


@pytest.mark.parametrize("copies", [3, 4, 6])
def test_an_eigenvalue_is_found_as_often_as_it_is_planted(rng, copies):
    sizes = np.array([2.0] * copies + [1, 0.5, 0.2, 0.1])
    left = np.linalg.qr(np.column_stack([np.ones(400), rng.normal(size=(400, len(sizes)))])).Q[:, 1:]
    data = left * sizes @ np.linalg.qr(rng.normal(size=(400, len(sizes)))).Q.T
    assert_allclose(principal_axes(data, np.zeros(400), np.ones(400), 7)[0], sizes[:7] ** 2, rtol=1e-9)


def test_faint_components_are_accurate_and_rank_is_exact(rng):
    waves = np.sin(np.outer(np.arange(1, 4), np.linspace(0, 9, 30))) * [[1], [1e-3], [1e-7]]
    curves, weights = on_grid(rng.normal(size=(40, 3)) @ waves)
    assert_allclose(fpca(curves, 3).variances, literal(curves.coefficients, weights)[0][:3], rtol=1e-6)
    with pytest.raises(InputError, match="span only 3"):
        fpca(curves, 4)


@pytest.mark.parametrize("shape", [(7, 9), (300, 300)])
@pytest.mark.parametrize("level", [0, 0.1])
def test_identical_curves_are_refused(shape, level):
    with pytest.raises(InputError, match="all the same"):
        fpca(on_grid(np.full(shape, level))[0], 1)
