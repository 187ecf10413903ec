"""Curves on their own points are fitted together. Each must come out as it does alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fda_engine.basis import BSpline, Fourier, PeriodicBSpline, Polynomial, Wavelet
from fda_engine.basis.penalty import NO_PENALTY, Penalty, TargetDf
from fda_engine.curves import Curves
from fda_engine.errors import InputError
from fda_engine.links import Linked
from fda_engine.samples import Samples
from fda_engine.smoothing import smooth
from fda_engine.smoothing.kernel import kernel_smooth
from fda_engine.smoothing.local import LocalFit
from tests.oracles import hat_matrix

pytestmark = pytest.mark.filterwarnings("ignore::fda_engine.errors.FitWarning")


def scattered(rng, counts):
    """Unsorted, with weights; the last two curves share their points."""
    t = [np.append(rng.random(count - 2), [1, 0]) for count in counts]
    weights = [rng.uniform(0.5, 2, count) for count in counts]
    t, weights = [*t, t[-1]], [*weights, weights[-1]]
    return t, [np.sin(6 * own) + 0.2 * rng.normal(size=len(own)) for own in t], weights


def each_alone(curves):
    return (Samples.on_shared_points(*curve) for curve in zip(*curves, strict=True))


@pytest.mark.parametrize(
    "basis", [Fourier((0, 1), 11, 1.3), PeriodicBSpline((0, 1), 9), Polynomial((0, 1), 7)]
)
def test_dense_bases_give_the_hat_matrix_even_with_fewer_points_than_functions(rng, basis):
    curves = scattered(rng, [5, 6, 6, 40, 44, 47, 90])
    fit = smooth(Samples.on_own_points(*curves), basis, Penalty(2, 1e-3))
    for row, (t, values, weights) in enumerate(zip(*curves, strict=True)):
        to_coefficients, hat = hat_matrix(basis, t, 2, 1e-3, weights)
        assert_allclose(fit.curves.coefficients[row], to_coefficients @ values, atol=1e-8)
        assert_allclose([fit.df[row], fit.sse[row]], [hat.trace(), (values - hat @ values) ** 2 @ weights])


@pytest.mark.parametrize("rule", ["gcv", "cv", "reml", TargetDf(5)], ids=str)
def test_each_curve_gets_the_lambda_that_it_would_alone(rng, rule):
    curves, basis, penalty = (
        scattered(rng, [40, 44, 47, 90]),
        Fourier((0, 1), 11, 1.3),
        Penalty(2, rule, True),
    )
    alone = [smooth(each, basis, penalty).df[0] for each in each_alone(curves)]
    assert_allclose(smooth(Samples.on_own_points(*curves), basis, penalty).df, alone, rtol=1e-4)


@pytest.mark.parametrize("family", ["haar", "db3"])
def test_wavelets_are_least_squares(rng, family):
    curves, basis = scattered(rng, [80, 84, 88, 150]), Wavelet((0, 1), family, 8, 64)
    fit = smooth(Samples.on_own_points(*curves), basis)
    for found, t, values, weights in zip(fit.curves.coefficients, *curves, strict=True):
        roots = np.sqrt(weights)
        assert_allclose(
            found, np.linalg.lstsq(roots[:, None] * basis.design(t), roots * values)[0], atol=1e-9
        )


@pytest.mark.parametrize("basis", [Fourier((0, 1), 11), Wavelet((0, 1), "haar", 8, 64)])
def test_the_curve_that_cannot_be_fitted_is_named(rng, basis):
    t, values, weights = scattered(rng, [80, 84, 88, 90])
    t[2] = np.round(t[2], 0)
    with pytest.raises(InputError, match="2 distinct points of curve 3"):
        smooth(Samples.on_own_points(t, values, weights), basis, NO_PENALTY)


@pytest.mark.parametrize(
    ("fit", "options"),
    [
        (LocalFit(1, "gaussian", 0.1), {}),
        (LocalFit(2, "epanechnikov", 0.3, period=1.1), {"derivative": 1}),
        (LocalFit(0, "uniform", 7, "count", 1.1), {}),
        (LocalFit(1, "tricube", 0.4, "share"), {"robustness_iterations": 2}),
    ],
    ids=str,
)
def test_kernel_fits_are_those_of_each_curve_alone(rng, fit, options):
    curves = scattered(rng, [40, 44, 47, 90])
    together = kernel_smooth(Samples.on_own_points(*curves), fit, **options)
    for row, each in enumerate(each_alone(curves)):
        alone = kernel_smooth(each, fit, **options)
        assert_allclose(together.curves(each.points)[row], alone.curves.coefficients[0], atol=1e-9)
        assert_allclose([together.df[row], together.sse[row]], [alone.df[0], alone.sse[0]])


def test_the_bandwidth_search_sums_each_curves_gcv(rng):
    curves = scattered(rng, [40, 44, 47, 90])
    search = kernel_smooth(Samples.on_own_points(*curves), LocalFit(1, "gaussian", 1), "gcv").search
    fit = LocalFit(1, "gaussian", search.bandwidths[10])
    assert_allclose(search.values[10], sum(kernel_smooth(each, fit).gcv[0] for each in each_alone(curves)))


def test_a_monotone_curve_is_read_at_its_own_points(rng):
    slopes, t = np.array([[1.0], [-3.0]]), rng.random((2, 9))
    rising = Linked(Curves(BSpline(np.array([0, 1.0]), 2), slopes * [0, 1]), "increasing")
    assert_allclose(rising(t), np.expm1(slopes * t) / slopes)
