"""The solvers for long curves and for many designs, against the literal hat matrix and against each other."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.interpolate import make_smoothing_spline

from fda_engine.basis import BSpline, Fourier, Grid
from fda_engine.basis.penalty import NO_PENALTY, Penalty, TargetDf
from fda_engine.errors import InputError
from fda_engine.samples import Samples
from fda_engine.smoothing import smooth, spectrum
from fda_engine.smoothing.banded import BandedSystem
from fda_engine.smoothing.bands import smooth_band
from fda_engine.smoothing.diagonal import smooth_diagonally
from tests.oracles import hat_matrix, roughness_rows

T = np.concatenate([[0], np.sort(np.random.default_rng(1).random(78)), [1]])


@pytest.fixture
def gappy(rng):
    values = np.sin(7 * T) + 0.2 * rng.normal(size=(5, 80))
    values[rng.random(values.shape) < 0.1] = np.nan
    return Samples.on_shared_points(T, values, rng.uniform(0.5, 2, 80))


def test_the_band_solver_gives_the_hat_matrix(gappy):
    basis = BSpline.uniform((0, 1), 30, 5)
    fit = BandedSystem(gappy.runs, basis, Penalty(3, 1e-7)).smooth()
    for panel in gappy.panels:
        to_coefficients, hat = hat_matrix(basis, panel.t, 3, 1e-7, panel.weights)
        (row,), (values,) = panel.rows, panel.values
        assert_allclose(fit.curves.coefficients[row], to_coefficients @ values, atol=1e-9)
        assert_allclose(
            [fit.df[row], fit.sse[row]], [hat.trace(), (values - hat @ values) ** 2 @ panel.weights]
        )


@pytest.mark.parametrize(
    "basis", [BSpline.uniform((0, 1), 30), BSpline(T, 6), Grid(T)], ids=["few", "all", "grid"]
)
@pytest.mark.parametrize(
    "penalty",
    [
        Penalty(2, "gcv"),
        Penalty(2, "cv"),
        Penalty(3, "reml", per_curve=True),
        Penalty("harmonic"),
        Penalty(1, TargetDf(7), per_curve=True),
        Penalty(2, 1e30),
        Penalty(0, 0.1),
    ],
    ids=str,
)
def test_both_solvers_choose_alike(gappy, basis, penalty):
    banded = BandedSystem(gappy.runs, basis, penalty).smooth()
    diagonal = smooth_diagonally(gappy, basis, penalty)
    assert_allclose(
        [banded.lambdas, banded.df, banded.gcv], [diagonal.lambdas, diagonal.df, diagonal.gcv], rtol=1e-4
    )
    assert_allclose(banded.curves(T), diagonal.curves(T), atol=1e-5)


@pytest.mark.parametrize(
    ("penalty", "t"), [(NO_PENALTY, np.linspace(0, 0.5, 40)), (Penalty(3), [0, 0, 1, 1])]
)
def test_the_band_solver_refuses_what_is_not_unique(penalty, t):
    runs = Samples.on_own_points([T, np.array(t, float)], [T, np.array(t, float)]).runs
    with pytest.raises(InputError, match=r"not unique.*curve 2"):
        BandedSystem(runs, BSpline.uniform((0, 1), 12), penalty).smooth()


def test_a_knot_at_every_point_is_scipys_smoothing_spline(rng):
    t = np.linspace(0, 1, 5000)
    values = np.sin(9 * t) + rng.normal(size=len(t))
    fit = smooth(Samples.on_shared_points(t, 1e6 + values), BSpline(t), Penalty(2, 1e-4))
    assert_allclose(fit.curves(t)[0] - 1e6, make_smoothing_spline(t, values, lam=1e-4)(t), atol=1e-6)


def test_thousands_of_knots_under_a_stiff_penalty_leave_the_polynomial(rng):
    t = np.sort(rng.random(20_000))
    values = t**3 + rng.normal(size=len(t))
    fit = smooth(Samples.on_shared_points(t, values), BSpline.uniform((0, 1), 2000, 5), Penalty(3, 1e20))
    assert_allclose(fit.curves(t)[0], np.polyval(np.polyfit(t, values, 2), t), atol=1e-6)
    assert_allclose(fit.df, 3, atol=1e-6)


@pytest.mark.parametrize(
    "basis", [BSpline.uniform((0, 1), 3000), Fourier((0, 1), 41)], ids=["knots", "dense"]
)
def test_memory_is_a_few_numbers_to_a_point(rng, basis):
    t = np.linspace(0, 1, 1_000_000)
    samples = Samples.on_shared_points(t, np.sin(4 * np.pi * t) + rng.normal(size=len(t)))
    tracemalloc.start()
    fit = smooth(samples, basis, Penalty())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 30 * len(t)
    assert_allclose(fit.curves(t)[0], np.sin(4 * np.pi * t), atol=0.05)


@pytest.mark.parametrize("criterion", ["gcv", "cv"])
def test_a_dense_design_taken_in_stretches_gives_the_same_fit(gappy, monkeypatch, criterion):
    whole = smooth(gappy, Fourier((0, 1.2), 15), Penalty(2, criterion))
    monkeypatch.setattr(spectrum, "_MOST_ELEMENTS", 15 * 20)
    pieces = smooth(gappy, Fourier((0, 1.2), 15), Penalty(2, criterion))
    assert_allclose([pieces.lambdas, pieces.sse], [whole.lambdas, whole.sse], rtol=1e-7)


@pytest.mark.parametrize("basis", [BSpline.uniform((0, 1), 100), Fourier((0, 1.2), 15)])
@pytest.mark.parametrize("derivative", [0, 1])
def test_bands_are_wahbas(gappy, basis, derivative):
    fit, t = smooth(gappy, basis, penalty := Penalty(2, per_curve=True)), np.array([0.9, 0, 0.33, 1])
    band, probes = smooth_band(gappy, fit, penalty, t, 0.9, derivative), basis.design(t, derivative)
    for panel in gappy.panels:
        (row,), design, rough = panel.rows, basis.design(panel.t), roughness_rows(basis, 2)
        precision = design.T * panel.weights @ design + fit.lambdas[row] * rough.T @ rough
        left = len(panel.t) - fit.df[row]
        errors = np.sqrt(np.diag(probes @ np.linalg.solve(precision, probes.T)) * fit.sse[row] / left)
        upper = probes @ fit.curves.coefficients[row] + stats.t.ppf(0.95, left) * errors
        assert_allclose(band.upper[row], upper, rtol=1e-6)
