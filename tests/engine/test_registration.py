from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import minimize

from fda_engine.basis import BSpline, Fourier, Grid, PeriodicBSpline
from fda_engine.curves import Curves
from fda_engine.errors import InputError
from fda_engine.registration import (
    continuous_warping,
    decompose,
    elastic_distances,
    elastic_warping,
    landmark_warping,
    shift_warping,
)
from fda_engine.registration.elastic import align, warped_roots
from fda_engine.registration.features import find_feature
from fda_engine.samples import Samples
from fda_engine.smoothing import smooth
from tests.oracles import fine_rule, roughness_rows

T = np.linspace(0, 10, 401)
FINE = np.linspace(0, 10, 3001)


def fitted(values, basis):
    return smooth(Samples.on_shared_points(T, values), basis).curves


def outcome(curves, warping):
    registered = warping.apply(curves)
    return SimpleNamespace(
        curves=registered,
        warps=warping.warps,
        inverse_warps=warping.inverse(),
        shifts=warping.shifts,
        converged=warping.converged,
        decomposition=decompose([curves], [registered], warping.warps),
    )


def register_by_shift(curves, target=None):
    return outcome(curves, shift_warping([curves], target and [target]))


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
    assert fit.converged
    assert_allclose(fit.shifts, shifts, atol=1e-3)
    assert_allclose(fit.curves(T[40:-40]), curves(T[40:-40] + fit.shifts[:, None]), atol=4e-5)
    assert_allclose(fit.inverse_warps(fit.warps(T[50:-50])), np.tile(T[50:-50], (4, 1)), atol=1e-12)


@pytest.mark.parametrize("find", [shift_warping, continuous_warping])
@pytest.mark.parametrize(("level", "spread"), [(0, 0.5), (100, 0)])
def test_baselines_are_not_taken_for_timing(rng, find, level, spread):
    peaks_at, baselines = rng.normal(5, 0.4, (12, 1)), rng.normal(level, spread, (12, 1))
    curves = Curves(Grid(T), baselines + np.exp(-(((T - peaks_at) / 0.8) ** 2)))
    assert np.ptp(T[find([curves]).apply(curves)(T).argmax(axis=1)]) < 0.06


@pytest.mark.parametrize("basis", [Fourier((0, 10), 15), BSpline.uniform((0, 10), 20), Grid(T)])
@pytest.mark.parametrize("values", [[T * 0, T * 0 + 3, T * 0 + 0.1], [np.sin(0.6 * np.pi * T)] * 3])
def test_flat_or_identical_curves_do_not_move(basis, values):
    assert_allclose(register_by_shift(fitted(np.array(values), basis)).shifts, 0, atol=2e-3)


def two_bumps(rng):
    shifts = rng.uniform(-0.6, 0.6, (15, 1))
    return shifts[:, 0] - shifts.mean(), sum(np.exp(-(((T - shifts - at) / 0.85) ** 2)) for at in (3, 7))


def test_trends_do_not_lure_a_curve_out_of_view(rng):
    shifts, values = two_bumps(rng)
    tilted = Curves(Grid(T), values + np.outer(np.linspace(-0.08, 0.08, 15), T))
    assert_allclose(shift_warping([tilted]).shifts, shifts, atol=0.15)


def test_one_wild_curve_does_not_make_the_template(rng):
    curves = Curves(Grid(T), np.vstack([two_bumps(rng)[1], 30 * np.sin(1.7 * T)]))
    aligned = continuous_warping([curves]).apply(curves)(T[T < 5])[:-1]
    assert np.ptp(T[aligned.argmax(axis=1)]) < 0.06


@pytest.fixture
def landmark_fit(rng):
    curves = Curves(BSpline.uniform((0, 10), 14), rng.normal(size=(4, 14)))
    landmarks = np.array([[0.4, 6], [3, 3.5], [2, 9.5], [5, 7]])
    return curves, landmarks, outcome(curves, landmark_warping(curves.domain, landmarks))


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


def least_squares(dimensions, target=None):
    return continuous_warping(dimensions, target, "least_squares")


FLEXIBLE = [continuous_warping, least_squares, elastic_warping]
RATES = np.array([[-1.2], [-0.5], [0.2], [0.6], [1.1]])


def planted(t):
    """Times in the template, so that the warps are their inverses."""
    return 10 * np.expm1(RATES * t / 10) / np.expm1(RATES)


def bump(t, center=5, width=1):
    return np.exp(-(((t - center) / width) ** 2))


@pytest.mark.parametrize("find", FLEXIBLE)
@pytest.mark.parametrize("basis", [BSpline.uniform((0, 10), 60, 6), Grid(T)])
def test_planted_warps_are_found_and_inverted(find, basis):
    curves = fitted(peaks(planted(T)), basis)
    fit = outcome(curves, find([curves], [fitted(peaks(T), basis)]))
    assert_allclose(
        fit.inverse_warps(T), planted(T), atol=0.1 if find is elastic_warping else 0.02
    )  # a cell of its grid
    assert_allclose(fit.inverse_warps(fit.warps(FINE)), np.tile(FINE, (5, 1)), atol=2e-4)
    assert fit.warps(np.array([0.0, 10])).tolist() == [[0, 10]] * 5
    assert min(fit.warps.derivative()(FINE).min(), fit.inverse_warps.derivative()(FINE).min()) > 0.3


@pytest.mark.parametrize("find", [continuous_warping, elastic_warping])
def test_bumps_of_unequal_height_are_aligned_and_not_pinched(find):
    heights = np.array([[2], [0.4], [1], [3], [0.7]])
    curves = Curves(Grid(T), heights * bump(planted(T)))
    fit = outcome(curves, find([curves]))
    shapes = fit.curves(T) / heights
    assert np.ptp(shapes, axis=0).max() < 0.05
    assert_allclose(fit.warps(T).mean(axis=0), T, atol=0.05)


@pytest.mark.parametrize("find", FLEXIBLE)
def test_narrow_bumps_that_do_not_overlap_find_each_other(find):
    curves = Curves(Grid(T), bump(T, np.array([[3.5], [3.7], [5], [6.4], [6.5]]), 0.25))
    assert np.ptp(T[find([curves]).apply(curves)(T).argmax(axis=1)]) < 0.06


@pytest.mark.parametrize("find", FLEXIBLE)
@pytest.mark.parametrize("basis", [Fourier((0, 10), 15), BSpline.uniform((0, 10), 20), Grid(T)])
@pytest.mark.parametrize("values", [[T * 0, T * 0 + 3, T * 0 + 0.1], [np.sin(0.6 * np.pi * T)] * 3, [T**2]])
def test_flat_or_identical_curves_keep_the_identity(find, basis, values):
    warping = find([fitted(np.array(values), basis)])
    assert warping.converged
    assert_allclose(warping.warps(T), [T] * len(values), atol=1e-8)


@pytest.mark.parametrize("find", [*FLEXIBLE, shift_warping])
def test_dimensions_share_a_warp_that_neither_fixes_alone(find):
    times = T - 0.5 * RATES if find is shift_warping else planted(T)
    dimensions, target = ([Curves(Grid(T), np.atleast_2d(bump(t, at))) for at in (3, 7)] for t in (times, T))
    warping = find(dimensions, target)
    for curves, template in zip(dimensions, target, strict=True):
        assert_allclose(warping.apply(curves)(T), np.tile(template(T), (5, 1)), atol=0.03)


@pytest.mark.parametrize("criterion", ["least_squares", "min_eigenvalue"])
def test_continuous_warps_minimise_the_literal_criterion(criterion):
    basis, warp_basis = BSpline.uniform((0, 10), 30), BSpline.uniform((0, 10), 5)
    curve, target = fitted(1.3 * bump(T, 4, 1.5) + T / 20, basis), fitted(bump(T, 5, 1.2), basis)
    roughness = roughness_rows(warp_basis, 2)

    def warp(coefficients):
        rising = cumulative_trapezoid(np.exp(warp_basis.design(FINE) @ coefficients), FINE, initial=0)
        return 10 * rising / rising[-1]

    def objective(coefficients):
        pair = np.vstack([curve(warp(coefficients)), target(FINE)])
        products = np.trapezoid(pair[:, None] * pair, FINE)
        misfit = (
            [1, -1] @ products @ [1, -1] if criterion == "least_squares" else np.linalg.eigvalsh(products)[0]
        )
        return misfit + 0.3 * np.sum((roughness @ coefficients) ** 2)

    found = continuous_warping([curve], [target], criterion, warp_basis, 2, 0.3)
    assert_allclose(found.warps(FINE)[0], warp(minimize(objective, np.zeros(5), tol=1e-9).x), atol=2e-3)


def test_dynamic_programming_finds_the_best_of_all_broken_lines(rng):
    template, curves = rng.normal(size=(2, 6)), rng.normal(size=(3, 2, 6))
    t = (np.arange(7200) + 0.5) / 1200
    lines = [
        np.interp(np.arange(7), [0, *across, 6], [0, *up, 6]) / 6
        for count in range(6)
        for across in combinations(range(1, 6), count)
        for up in combinations(range(1, 6), count)
    ]

    def gain(curve, line):
        slopes = 6 * np.diff(line)[t.astype(int)]
        warped = curve[:, np.interp(t, np.arange(7), 6 * line).astype(int)] * np.sqrt(slopes)
        return np.sum(template[:, t.astype(int)] * warped) / 1200

    paths = align(template, curves)
    for curve, path, warped in zip(curves, paths, warped_roots(curves, paths), strict=True):
        assert_allclose(
            [gain(curve, path), np.sum(template * warped)], max(gain(curve, each) for each in lines)
        )


def test_elastic_distances_have_their_closed_forms():
    curves, target = Curves(Grid(T), 4 * peaks(planted(T)) + 7), Curves(Grid(T), peaks(T)[None])
    warping = elastic_warping([curves], [target])
    amplitude, phase = elastic_distances(warping, [warping.apply(curves)], [target])
    # Four times the curve has twice its q, whose squared norm is the total variation.
    assert_allclose(amplitude, np.sqrt(np.abs(np.diff(peaks(FINE))).sum()), rtol=0.01)
    rates = RATES[:, 0]
    assert_allclose(
        phase, np.arccos(np.sqrt(rates / np.expm1(rates)) * 2 / rates * np.expm1(rates / 2)), atol=0.02
    )


@pytest.mark.parametrize("basis", [BSpline.uniform((0, 10), 60, 6), Grid(T)])
def test_features_are_found_between_the_samples(basis):
    delays = np.array([0.013, 0.4, 0.77])
    curves = fitted(np.sin(T - delays[:, None]), basis)
    for feature, window, time in (
        ("peak", (0, 5), np.pi / 2),
        ("trough", None, 1.5 * np.pi),
        ("downward_crossing", (0, 8), np.pi),
        ("upward_crossing", (1, 10), 2 * np.pi),
        ("zero_crossing", (2, 5), np.pi),
    ):
        assert_allclose(find_feature(curves, feature, window), time + delays, atol=1e-4)
    with pytest.raises(InputError, match="no peak of curve 1 inside"):
        find_feature(curves, "peak", (2, 5))


def test_the_inverses_of_many_warps_are_all_held_to_five_digits(rng):
    warping = landmark_warping((0, 10), rng.uniform([1.5, 5.5], [4.5, 8.5], (600, 2)))
    assert_allclose(warping.inverse()(warping.warps(T)), np.tile(T, (600, 1)), atol=1e-5 * 10)
