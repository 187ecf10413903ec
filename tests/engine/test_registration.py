import numpy as np
import pytest
from numpy.testing import assert_allclose

from fda_engine.basis import BSpline, Fourier, Grid, PeriodicBSpline
from fda_engine.curves import Curves
from fda_engine.registration import register_by_landmarks, register_by_shift
from fda_engine.samples import Samples
from fda_engine.smoothing import smooth
from tests.oracles import fine_rule

T = np.linspace(0, 10, 401)
FINE = np.linspace(0, 10, 3001)


def fitted(values, basis):
    return smooth(Samples.on_shared_points(T, values), basis).curves


def peaks(t):
    return np.exp(3 * np.cos(2 * np.pi * t / 10)) + 4 * np.sin(4 * np.pi * t / 10)


@pytest.mark.parametrize("basis", [Fourier((0, 10), 31), PeriodicBSpline((0, 10), 60)])
def test_planted_periodic_shifts_are_found_however_large(basis):
    shifts = np.array([-4.1, -2.2, 0.3, 1.9, 4.1])
    fit = register_by_shift(fitted(peaks(T - shifts[:, None]), basis))
    assert_allclose((fit.shifts - fit.shifts[2] - (shifts - shifts[2]) + 5) % 10 - 5, 0, atol=1e-4)
    assert_allclose(fit.shifts.sum(), 0, atol=1e-12)
    assert fit.decomposition.r_squared > 0.9999


@pytest.mark.parametrize("basis", [BSpline.uniform((0, 10), 40), Grid(T)])
@pytest.mark.parametrize("with_target", [False, True])
def test_planted_shifts_are_found_on_curves_with_ends(basis, with_target):
    shifts = np.array([-0.9, -0.2, 0.4, 0.7])
    wave = lambda t: np.sin(t) + 0.3 * t  # noqa: E731
    curves = fitted(wave(T - shifts[:, None]), basis)
    fit = register_by_shift(curves, fitted(wave(T), basis) if with_target else None)
    assert_allclose(fit.shifts, shifts, atol=1e-3)
    assert_allclose(fit.curves(T[40:-40]), curves(T[40:-40] + fit.shifts[:, None]), atol=4e-5)
    assert_allclose(fit.inverse_warps(fit.warps(T[50:-50])), np.tile(T[50:-50], (4, 1)), atol=1e-12)


@pytest.mark.parametrize("basis", [Fourier((0, 10), 15), BSpline.uniform((0, 10), 20), Grid(T)])
@pytest.mark.parametrize("values", [[T * 0, T * 0 + 3, T * 0 + 0.1], [np.sin(0.6 * np.pi * T)] * 3])
def test_flat_or_identical_curves_do_not_move(basis, values):
    assert_allclose(register_by_shift(fitted(np.array(values), basis)).shifts, 0, atol=2e-3)


@pytest.fixture
def landmark_fit(rng):
    curves = Curves(BSpline.uniform((0, 10), 14), rng.normal(size=(4, 14)))
    landmarks = np.array([[0.4, 6], [3, 3.5], [2, 9.5], [5, 7]])
    return curves, landmarks, register_by_landmarks(curves, landmarks)


def test_landmarks_meet_and_warps_increase(landmark_fit):
    _, landmarks, fit = landmark_fit
    assert_allclose(fit.warps(landmarks.mean(axis=0)), landmarks)
    assert_allclose(fit.warps(np.array([0.0, 10])), [[0, 10]] * 4, atol=1e-12)
    assert fit.warps.derivative()(FINE).min() > 0


def test_registered_curves_and_inverse_warps_are_held_to_five_digits(landmark_fit):
    curves, _, fit = landmark_fit
    exact = curves(fit.warps(FINE))
    assert (np.abs(fit.curves(FINE) - exact).max(axis=1) <= 1e-5 * np.abs(exact).max(axis=1)).all()
    assert_allclose(fit.inverse_warps(fit.warps(FINE)), np.tile(FINE, (4, 1)), atol=1e-5 * 10)


def test_the_decomposition_is_kneip_and_ramsays(landmark_fit):
    curves, landmarks, fit = landmark_fit
    t, weights = fine_rule(np.array([0, *landmarks.mean(axis=0), 10]), pieces=300)
    after, slopes = curves(fit.warps(t)), fit.warps.derivative()(t)
    covariance = np.mean((slopes - slopes.mean(axis=0)) * (after**2 - (after**2).mean(axis=0)), axis=0)
    constant = 1 + covariance @ weights / ((after**2).mean(axis=0) @ weights)
    amplitude = constant * after.var(axis=0) @ weights
    phase = (constant * after.mean(axis=0) ** 2 - curves(t).mean(axis=0) ** 2) @ weights
    assert_allclose(
        [fit.decomposition.amplitude, fit.decomposition.phase], [amplitude, phase], atol=1e-5 * amplitude
    )
