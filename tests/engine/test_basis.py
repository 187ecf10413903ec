import numpy as np
import pytest
from numpy.testing import assert_allclose

from fda_engine.basis import BSpline, Constant, Exponential, Fourier, Grid, PeriodicBSpline, Polynomial
from fda_engine.basis.penalty import Penalty, penalty_root, standard_form
from fda_engine.basis.quadrature import rule_for
from fda_engine.curves import Curves
from tests.oracles import fine_rule

DOMAIN = (2.0, 7.0)
SMOOTH_BASES = {
    "bspline": BSpline(np.array([2, 2.3, 3, 4.9, 5, 7]), 5),
    "double break": BSpline(np.array([2, 3, 3, 5, 7]), 6),
    "large bspline": BSpline.uniform(DOMAIN, 140),
    "periodic": PeriodicBSpline(DOMAIN, 9, 5),
    "fourier": Fourier(DOMAIN, 21),
    "fourier, other period": Fourier(DOMAIN, 9, 1.7),
    "polynomial": Polynomial(DOMAIN, 9),
    "exponential": Exponential(DOMAIN, np.array([0, -3.0, 0.7])),
    "constant": Constant(DOMAIN),
}
every_smooth_basis = pytest.mark.parametrize("basis", SMOOTH_BASES.values(), ids=SMOOTH_BASES)


@every_smooth_basis
def test_derivatives_match_finite_differences(basis, rng):
    curves, t, step = Curves(basis, rng.normal(size=(2, basis.size))), rng.uniform(2.1, 6.9, 30), 1e-6
    for order in (1, 2):
        lower, exact = curves.derivative(order - 1), curves.derivative(order)(t)
        tolerance = 1e-6 * max(1, np.abs(exact).max())
        assert_allclose((lower(t + step) - lower(t - step)) / (2 * step), exact, atol=tolerance)
        assert_allclose(curves.coefficients @ basis.design(t, order).T, exact, atol=1e-4 * tolerance)


@pytest.mark.parametrize("basis", [*SMOOTH_BASES.values(), Grid(np.array([2, 3, 6.5, 7]))])
def test_own_points_agree_with_shared_points(basis, rng):
    curves = Curves(basis, rng.normal(size=(3, basis.size)))
    t = np.append(rng.uniform(*DOMAIN, (3, 8)), [DOMAIN] * 3, 1)
    assert_allclose(curves(t), [curves(row)[i] for i, row in enumerate(t)], atol=1e-12)


@every_smooth_basis
@pytest.mark.parametrize("other", ["bspline", "fourier", "constant"])
def test_products_are_integrated_to_rounding(basis, other, rng):
    first, second = (Curves(each, rng.normal(size=(1, each.size))) for each in (basis, SMOOTH_BASES[other]))
    rule = rule_for(DOMAIN, [first.basis, second.basis])
    t, weights = fine_rule(np.union1d(basis.breaks, second.basis.breaks), pieces=200)
    integral = (first(rule.nodes) * second(rule.nodes)) ** 2 @ rule.weights
    assert_allclose(integral, (first(t) * second(t)) ** 2 @ weights, rtol=1e-12)


def test_fourier_functions_are_the_documented_ones():
    t = np.array([2.0, 3.3, 7.0])
    angle = 2 * np.pi * (t - 2) / 5
    expected = np.sqrt(2 / 5) * np.array(
        [t * 0 + 0.5**0.5, np.sin(angle), np.cos(angle), np.sin(2 * angle), np.cos(2 * angle)]
    )
    assert_allclose(Fourier(DOMAIN, 5).design(t), expected.T, atol=1e-14)


def test_periodic_splines_join_smoothly():
    basis = SMOOTH_BASES["periodic"]
    for order in range(4):
        assert_allclose(*basis.design(np.array([2 + 1e-10, 7 - 1e-10]), order), atol=1e-6)


def test_harmonic_penalty_has_its_closed_form_on_fourier():
    harmonics = np.repeat(np.arange(4), 2)[1:]
    root = penalty_root(Fourier(DOMAIN, 7), "harmonic")
    expected = (2 * np.pi / 5) ** 6 * harmonics**2 * (harmonics**2 - 1) ** 2
    assert_allclose(root.T @ root, np.diag(expected), atol=1e-9)


@pytest.mark.parametrize(
    ("basis", "operator", "free"),
    [
        (BSpline.uniform((1.7e9, 1.8e9), 400, 6), 4, 4),
        (BSpline(np.array([0, 1e-7, 0.3, 0.5, 1])), 2, 2),
        (PeriodicBSpline(DOMAIN, 50), 2, 1),
        (Fourier(DOMAIN, 3), "harmonic", 3),
        (Exponential(DOMAIN, np.array([-1, -2.0, -3])), (2, 3), 2),
        (Polynomial(DOMAIN, 40), 3, 3),
        (Grid(np.linspace(*DOMAIN, 30) ** 2), 2, 2),
        (BSpline.uniform(DOMAIN, 8), 0, 0),
    ],
)
def test_the_penalty_leaves_exactly_its_null_space_free(basis, operator, free):
    assert standard_form(basis, Penalty(operator)).free.shape[1] == free


def test_grid_derivatives_are_divided_differences(rng):
    t = np.sort(rng.uniform(0, 3, 12))
    values = rng.normal(size=(1, 12))
    slopes = Curves(Grid(t), values).derivative()
    assert_allclose(slopes((t[1:] + t[:-1]) / 2), np.diff(values) / np.diff(t))
    assert_allclose(slopes(t)[0], np.gradient(values[0], t, edge_order=2))
    assert_allclose(np.sum((penalty_root(Grid(t), 2) @ t**2) ** 2), 4 * np.ptp(t))
