import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import cumulative_simpson, quad
from scipy.optimize import isotonic_regression, least_squares

from fda_engine.basis import BSpline, Fourier, Polynomial
from fda_engine.basis.penalty import NO_PENALTY, Penalty, TargetDf
from fda_engine.curves import Curves
from fda_engine.errors import FitWarning, InputError
from fda_engine.links import Linked
from fda_engine.samples import Samples
from fda_engine.smoothing import constrained, smooth_constrained
from tests.oracles import roughness_rows

T = np.linspace(0, 1, 41)
FINE = np.linspace(0, 1, 2001)
BASIS = BSpline.uniform((0, 1), 25, 6)
CV = Penalty(2, "cv")


@pytest.mark.parametrize("basis", [BSpline.uniform((0, 1), 7, 5), Fourier((0, 1), 5), Polynomial((0, 1), 4)])
def test_integrals_and_derivatives_through_the_link_are_exact(rng, basis):
    exponent = Curves(basis, 6 * rng.normal(size=(1, basis.size)))
    curves, t = Linked(exponent, "decreasing", np.array([2.0])), np.array([0.7, 0, 0.21, 1])
    exact = [2 - quad(lambda s: np.exp(exponent([s])[0, 0]), 0, end, epsrel=1e-12, limit=200)[0] for end in t]
    assert_allclose(curves(t)[0], exact, atol=1e-8 * np.abs(exact).max())
    w, slope, bend = (exponent.derivative(order)(FINE) for order in range(3))
    third = -(bend + slope**2) * np.exp(w)
    assert_allclose(curves(FINE, 3), third)
    assert_allclose(curves.plain(3)(FINE), third, atol=1e-5 * np.abs(third).max())


@pytest.mark.parametrize("constraint", ["positive", "increasing", "decreasing"])
def test_each_fit_is_the_least_squares_optimum_on_its_own_points(rng, constraint):
    basis, sign = BSpline.uniform((0, 1), 8), -1 if constraint == "decreasing" else 1
    places = [np.sort(rng.choice(2001, count)) for count in (15, 30, 22)]
    values = [sign * (1 + np.tanh(6 * FINE[at] - 3)) + 0.1 * rng.normal(size=len(at)) for at in places]
    weights = [rng.uniform(0.5, 2, len(at)) for at in places]
    samples = Samples.on_own_points([FINE[at] for at in places], values, weights)
    fit = smooth_constrained(samples, basis, Penalty(2, 1e-4), constraint)

    def curve(unknowns):
        heights = np.exp(basis.design(FINE) @ unknowns[1:])
        return (
            heights
            if constraint == "positive"
            else unknowns[0] + sign * cumulative_simpson(heights, x=FINE, initial=0)
        )

    def residuals(unknowns, row):
        misses = np.sqrt(weights[row]) * (values[row] - curve(unknowns)[places[row]])
        return np.append(misses, 1e-2 * roughness @ unknowns[1:])

    roughness = np.linalg.qr(roughness_rows(basis, 2), mode="r")
    for row in range(3):
        literal = least_squares(residuals, np.zeros(9), args=(row,), xtol=1e-14, ftol=1e-14)
        assert_allclose(fit.objective[row], 2 * literal.cost, rtol=1e-8)
        assert_allclose(fit.curves(FINE)[row], curve(literal.x), atol=2e-5)
    assert_allclose(fit.sse, samples.sse(fit.curves), rtol=1e-8)


@pytest.mark.parametrize("rule", ["gcv", "cv", "reml"])
@pytest.mark.parametrize("constraint", ["positive", "increasing"])
def test_a_searched_lambda_is_near_the_best_for_the_truth(rng, constraint, rule):
    truth = 1 + 3 * T + 0.25 * np.sin(10 * T)
    samples = Samples.on_shared_points(T, truth + 0.1 * rng.normal(size=(12, 41)))

    def error(lambda_):
        return np.std(smooth_constrained(samples, BASIS, Penalty(2, lambda_), constraint).curves(T) - truth)

    assert error(rule) < 1.12 * min(map(error, np.geomspace(1e-8, 1e-1, 8)))


@pytest.mark.parametrize("constraint", ["positive", "increasing"])
def test_the_left_out_error_is_that_of_refitting(rng, constraint):
    values = 1 + 3 * T + 0.25 * np.sin(10 * T) + 0.05 * rng.normal(size=41)
    search = smooth_constrained(Samples.on_shared_points(T, values), BASIS, CV, constraint).search
    best, without_each = search.values.argmin(), np.where(np.eye(41), np.nan, values)
    refits = smooth_constrained(
        Samples.on_shared_points(T, without_each), BASIS, Penalty(2, search.lambdas[best]), constraint
    )
    assert_allclose(search.values[best], np.sum((values - refits.curves(T).diagonal()) ** 2), rtol=0.05)


def test_a_target_df_is_met_by_each_curve(rng):
    samples = Samples.on_shared_points(
        T, np.array([[1], [1e6]]) * (np.exp(2 * T) + 0.1 * rng.normal(size=(2, 41)))
    )
    assert_allclose(
        smooth_constrained(samples, BASIS, Penalty(2, TargetDf(6), True), "increasing").df, 6, atol=0.01
    )


@pytest.mark.parametrize(
    "truth",
    [np.clip(3 * T - 1, 0, 1), T + 0.3 * np.sin(12 * T), 1.0 * (T > 0.5)],
    ids=["plateaus", "dips", "a step"],
)
def test_awkward_monotone_data_come_near_the_isotonic_fit(rng, truth):
    values = truth + 0.02 * rng.normal(size=41)
    fit = smooth_constrained(Samples.on_shared_points(T, values), BASIS, Penalty(2, 1e-10), "increasing")
    assert fit.converged.all()
    assert np.diff(fit.curves(FINE)).min() >= 0
    assert_allclose(fit.curves(T)[0], isotonic_regression(values).x, atol=0.06)


def test_zeros_give_a_positive_fit(rng):
    truth = np.maximum(np.sin(9 * T), 0)
    fit = smooth_constrained(
        Samples.on_shared_points(T, truth * rng.gamma(400, 1 / 400, (4, 41))), BASIS, CV, "positive"
    )
    assert fit.converged.all()
    assert fit.curves(FINE).min() >= 0
    assert np.std(fit.curves(T) - truth) < 0.05


def test_data_against_the_constraint_give_a_flat_fit_and_say_so():
    samples = Samples.on_shared_points(T, [T, 1 - T, 0 * T, 0 * T + 5])
    with pytest.warns(FitWarning, match="values of curve 2 do not rise"):
        fit = smooth_constrained(samples, BASIS, Penalty(2, 1.0), "increasing")
    assert_allclose(fit.curves(T), [T, 0 * T + 0.5, 0 * T, 0 * T + 5], atol=1e-6)


def test_a_fit_that_is_cut_short_names_its_curve(monkeypatch):
    real = constrained.minimize
    monkeypatch.setattr(constrained, "minimize", lambda *arguments: real(*arguments[:-1], 2))
    with pytest.warns(FitWarning, match="fit of curve 2 did not converge"):
        fit = smooth_constrained(
            Samples.on_shared_points(T, [0 * T + 1, np.exp(9 * T)]), BASIS, Penalty(2, 1.0), "positive"
        )
    assert fit.converged.tolist() == [True, False]


def test_too_few_points_are_refused():
    with pytest.raises(InputError, match="not unique"):
        smooth_constrained(Samples.on_shared_points(T[::2], T[::2]), BASIS, NO_PENALTY, "increasing")


def test_binning_a_long_curve_leaves_its_fit_as_it_was(rng, monkeypatch):
    t = np.sort(rng.random(20_000))
    samples = Samples.on_shared_points(t, np.tanh(9 * t - 4) + 0.3 * rng.normal(size=len(t)))
    fit = smooth_constrained(samples, BASIS, CV, "increasing")
    assert_allclose(fit.curves(T)[0], np.tanh(9 * T - 4), atol=0.04)
    assert_allclose(fit.sse, samples.sse(fit.curves), rtol=1e-8)
    monkeypatch.setattr(constrained, "SEARCH_BINS", 10_000)
    whole = smooth_constrained(samples, BASIS, Penalty(2, fit.lambdas[0]), "increasing")
    assert_allclose(fit.curves(T), whole.curves(T), atol=1e-4)
    assert_allclose(fit.objective, whole.objective, rtol=1e-7)


@pytest.mark.parametrize("constraint", ["positive", "increasing"])
def test_a_lambda_searched_on_some_curves_serves_all(rng, constraint, monkeypatch):
    truth = (
        rng.uniform(1, 3, (240, 1)) / (1 + np.exp(-12 * (T - rng.uniform(0.3, 0.7, (240, 1)))))
        + 0.2 * T
        + 0.3
    )
    samples = Samples.on_shared_points(T, truth + 0.05 * rng.normal(size=truth.shape))

    def error():
        fit = smooth_constrained(samples, BSpline.uniform((0, 1), 12), Penalty(2, "cv"), constraint)
        return np.std(fit.curves(T) - truth)

    on_some = error()
    monkeypatch.setattr("fda_engine.smoothing.constrained.MOST_SEARCHED", len(truth))
    assert on_some < 1.01 * error()
