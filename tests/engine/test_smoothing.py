from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import make_smoothing_spline
from scipy.optimize import minimize_scalar

from fda_engine.basis import BSpline, Grid
from fda_engine.basis.penalty import Penalty, TargetDf, penalty_rule
from fda_engine.errors import FitWarning, InputError
from fda_engine.samples import Samples
from fda_engine.smoothing import smooth, smooth_automatically
from fda_engine.smoothing.banded import BandedSystem
from tests.oracles import hat_matrix, roughness_rows

T = np.linspace(0, 1, 40) ** 1.3
BASIS = BSpline.uniform((0, 1), 15)


def noisy(rng, count=3):
    return np.sin(7 * T) + 0.2 * rng.normal(size=(count, len(T)))


def test_breaks_at_the_data_give_scipys_smoothing_spline(rng):
    values, weights = noisy(rng, 1), rng.uniform(0.5, 2, len(T))
    fit = smooth(Samples.on_shared_points(T, values, weights), BSpline(T), Penalty(2, 1e-3))
    assert_allclose(fit.curves(T)[0], make_smoothing_spline(T, values[0], weights, 1e-3)(T), atol=1e-9)


def exact_on_a_grid(t, values, order, lambda_):
    """By elimination in rational numbers."""
    exact = np.vectorize(Fraction, otypes=[object])
    points, rows = exact(t), (identity := exact(np.eye(len(t))))
    for step in range(1, order + 1):
        rows = np.diff(rows, axis=0) * step / (points[step:] - points[:-step])[:, None]
    stiffness = exact(lambda_ * penalty_rule(Grid(t), order).weights)
    system = np.column_stack([identity + rows.T * stiffness @ rows, exact(values)])
    for place in range(len(t)):
        pivot = system[place] / system[place, place]
        system -= np.outer(system[:, place], pivot)
        system[place] = pivot
    return system[:, -1].astype(float)


@pytest.mark.parametrize("order", [3, 4])
@pytest.mark.parametrize("reach", [1, 300, 1e5])
def test_points_over_six_decades_cost_no_accuracy(rng, order, reach):
    t, values, lambda_ = np.geomspace(1, 1e6, 18), rng.normal(size=18), reach ** (2.0 * order - 1)
    fit = smooth(Samples.on_shared_points(t, values), Grid(t), Penalty(order, lambda_))
    assert_allclose(fit.curves(t)[0], exact_on_a_grid(t, values, order, lambda_), atol=1e-6)


@pytest.mark.filterwarnings("ignore::fda_engine.errors.FitWarning")
@pytest.mark.parametrize("derivative", [1, 2])
def test_default_splines_for_a_derivative_follow_points_over_six_decades(derivative):
    t = np.geomspace(1, 1e6, 200)
    samples = Samples.on_shared_points(t, np.sin(np.log(t)))
    fit = smooth_automatically(samples, Penalty(derivative + 2), derivative, is_default=True)
    assert fit.df[0] <= len(t) + 1e-6
    assert_allclose(t * fit.curves.derivative()(t)[0], np.cos(np.log(t)), atol=0.01)


def test_a_local_penalty_is_the_same_in_bands_and_in_a_spectrum(rng):
    t = np.geomspace(1, 1e5, 60)
    samples, basis = Samples.on_shared_points(t, rng.normal(size=60)), BSpline.following(t, 30, 5)
    penalty = Penalty(3, 0.1, local=True)
    banded = BandedSystem(samples.runs, basis, penalty).smooth()
    assert_allclose(smooth(samples, basis, penalty).curves(t), banded.curves(t), atol=1e-7)


def test_gaps_and_weights_match_the_literal_fit(rng):
    values, weights = noisy(rng), rng.uniform(0.5, 2, (3, len(T)))
    values[0, :6], values[1, 20], weights[2, 5] = np.nan, np.nan, 0
    fit = smooth(Samples.on_shared_points(T, values, weights), BASIS, Penalty(2, 1e-4))
    for row in range(3):
        seen = ~np.isnan(values[row]) & (weights[row] > 0)
        y, count = values[row, seen], seen.sum()
        to_coefficients, hat = hat_matrix(BASIS, T[seen], 2, 1e-4, weights[row, seen])
        sse = weights[row, seen] @ (y - hat @ y) ** 2
        assert_allclose(fit.curves.coefficients[row], to_coefficients @ y, atol=1e-10)
        assert_allclose([fit.df[row], fit.sse[row]], [hat.trace(), sse])
        assert_allclose(fit.gcv[row], count * sse / (count - hat.trace()) ** 2)


@pytest.mark.parametrize("criterion", ["gcv", "cv"])
@pytest.mark.parametrize(("count", "per_curve"), [(3, False), (3, True), (100, False)])
def test_searches_find_the_minimum_of_the_literal_criterion(rng, criterion, count, per_curve):
    values = noisy(rng, count)
    scored = values[:1] if per_curve else values

    def literal(log_lambda):
        hat = hat_matrix(BASIS, T, 2, np.exp(log_lambda))[1]
        leverage = hat.diagonal() if criterion == "cv" else hat.diagonal().mean()
        return np.sum(((scored - scored @ hat.T) / (1 - leverage)) ** 2)

    best = minimize_scalar(literal, bounds=(-14, -2), options={"xatol": 1e-7})
    fit = smooth(Samples.on_shared_points(T, values), BASIS, Penalty(2, criterion, per_curve))
    assert_allclose(fit.lambdas[0], np.exp(best.x), rtol=1e-4)


@pytest.mark.parametrize("per_curve", [False, True])
def test_a_df_target_is_met_on_curves_with_their_own_points(rng, per_curve):
    points = [rng.uniform(0, 1, count) for count in (12, 30, 50)]
    samples = Samples.on_own_points(points, [np.sin(5 * t) for t in points])
    df = smooth(samples, BASIS, Penalty(2, TargetDf(6), per_curve)).df
    assert_allclose(df if per_curve else df.mean(), 6, rtol=1e-8)


def test_reml_maximises_the_literal_restricted_likelihood(rng):
    (y,) = values = noisy(rng, 1)
    design, rows = BASIS.design(T), roughness_rows(BASIS, 2)

    def literal(log_lambda):
        matrix = design.T @ design + np.exp(log_lambda) * rows.T @ rows
        penalized_sse = y @ (y - design @ np.linalg.solve(matrix, design.T @ y))
        return (
            (len(T) - 2) * np.log(penalized_sse)
            + np.linalg.slogdet(matrix)[1]
            - (BASIS.size - 2) * log_lambda
        )

    best = minimize_scalar(literal, bounds=(-14, -2), options={"xatol": 1e-7})
    assert_allclose(
        smooth(Samples.on_shared_points(T, values), BASIS, Penalty(2, "reml")).lambdas,
        np.exp(best.x),
        rtol=1e-4,
    )


def test_an_enormous_lambda_gives_the_least_squares_line(rng):
    values = noisy(rng, 1)
    fit = smooth(Samples.on_shared_points(T, values), BASIS, Penalty(2, 1e40))
    assert_allclose(fit.curves(T)[0], np.polyval(np.polyfit(T, values[0], 1), T), atol=1e-10)


def test_a_large_offset_changes_neither_lambda_nor_sse(rng):
    values = noisy(rng)
    plain, raised = (
        smooth(Samples.on_shared_points(T, values + offset), BASIS, Penalty()) for offset in (0, 1e8)
    )
    assert_allclose([raised.lambdas, raised.sse], [plain.lambdas, plain.sse], rtol=1e-5)


@pytest.mark.filterwarnings("ignore::fda_engine.errors.FitWarning")
def test_gcv_passes_over_chance_dips_at_interpolation(rng):
    t = np.sort(rng.uniform(0, 1, 30))
    samples = Samples.on_shared_points(t, np.sin(5 * t) + 0.3 * rng.normal(size=(300, 30)))
    fit = smooth(samples, BSpline(t), Penalty(per_curve=True))
    spectrum_end = smooth(samples, BSpline(t), Penalty(2, fit.search.lambdas[0]))
    assert (spectrum_end.gcv < fit.gcv).mean() > 0.1
    assert (fit.df > 27).mean() < 0.02


def test_clean_fast_waves_are_followed_and_not_flattened():
    t = np.linspace(0, 1, 60)
    with pytest.warns(FitWarning, match="lower limit"):
        fit = smooth_automatically(Samples.on_shared_points(t, np.sin(50 * t)), Penalty())
    assert_allclose(fit.curves(t)[0], np.sin(50 * t), atol=1e-4)


def test_the_automatic_basis_grows_to_follow_fine_detail(rng):
    t = np.linspace(0, 1, 1000)
    truth = np.sin(400 * t)
    fit = smooth_automatically(Samples.on_shared_points(t, truth + 0.02 * rng.normal(size=1000)), Penalty())
    assert np.std(fit.curves(t) - truth) < 0.02


def test_a_gap_that_hides_a_function_is_refused():
    seen = (T < 0.2) | (T > 0.7)
    with pytest.raises(InputError, match="Add a penalty"):
        smooth(Samples.on_shared_points(T[seen], T[seen]), BASIS)
