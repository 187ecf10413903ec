import numpy as np
import pytest
from numpy.testing import assert_allclose

from fda_engine import simulation
from fda_engine.algebra import combine, concatenate, integrate, restrict
from fda_engine.basis import BSpline, Fourier, Grid
from fda_engine.curves import Curves
from fda_engine.errors import InputError
from fda_engine.norms import inner_products, norms
from tests.engine.test_basis import DOMAIN, SMOOTH_BASES
from tests.oracles import fine_rule

BASES = {**SMOOTH_BASES, "steps": BSpline(np.array([2, 3.3, 7]), 1), "polygon": BSpline.uniform(DOMAIN, 7, 2)}
every_basis = pytest.mark.parametrize("basis", BASES.values(), ids=BASES)
T = np.linspace(*DOMAIN, 1003)


def random_curves(rng, basis):
    return Curves(basis, rng.normal(size=(3, basis.size)))


def assert_held(found, expected, tolerance=1e-5):
    assert (np.abs(found - expected).max(axis=1) <= tolerance * np.abs(expected).max(axis=1)).all()


@pytest.mark.parametrize("basis", SMOOTH_BASES.values(), ids=SMOOTH_BASES)
@pytest.mark.parametrize("other", ["bspline", "fourier", "constant"])
def test_sums_products_and_stacks_are_held_to_five_digits(rng, basis, other):
    x, y = random_curves(rng, basis), random_curves(rng, BASES[other])
    assert_held(combine("subtract", x, y)(T), x(T) - y(T))
    assert_held(combine("multiply", x, y[:1])(T), x(T) * y(T)[0])
    assert_held(concatenate(x, y)(T), np.vstack([x(T), y(T)]))


@pytest.mark.parametrize(
    ("first", "second"), [("steps", "polygon"), ("double break", "periodic"), ("fourier", "fourier")]
)
def test_products_of_a_kind_are_exact(rng, first, second):
    x, y = random_curves(rng, BASES[first]), random_curves(rng, BASES[second])
    assert_held(combine("multiply", x, y)(T), x(T) * y(T), 1e-11)


def test_quotients_and_powers_are_held_or_refused(rng):
    x = random_curves(rng, BASES["bspline"])
    positive = Curves(x.basis, np.exp(x.coefficients))
    assert_held(combine("divide", x, positive)(T), x(T) / positive(T))
    assert_held(combine("power", positive, x)(T), positive(T) ** x(T))
    for operation, arguments in (("divide", (positive, x)), ("power", (x, positive))):
        with pytest.raises(InputError, match="undefined"):
            combine(operation, *arguments)


@every_basis
def test_restriction_keeps_the_values(rng, basis):
    curves, t = random_curves(rng, basis), np.linspace(2.9, 6.1, 200)
    part = restrict(curves, (2.9, 6.1))
    assert part.domain == (2.9, 6.1)
    assert_held(part(t), curves(t), 1e-10)


@every_basis
def test_integrals_and_norms_match_brute_force(rng, basis):
    curves, (t, weights) = random_curves(rng, basis), fine_rule(basis.breaks, pieces=20_000)
    values, found = curves(t), norms(curves)
    assert_allclose(
        integrate(curves)(np.array(DOMAIN)), np.outer(values @ weights, [0, 1]), atol=1e-6 * found.l1.max()
    )
    assert_allclose(found.l1, np.abs(values) @ weights, rtol=1e-7)
    assert_allclose(found.l2**2, inner_products(curves, curves).diagonal())
    assert_allclose(found.l2**2, values**2 @ weights)
    assert_allclose(found.sup, np.abs(np.hstack([values, curves(basis.breaks)])).max(axis=1), rtol=1e-6)


def test_a_sine_has_its_closed_form_norms():
    found = norms(Curves(Fourier((0, 2), 7), np.array([[0, 0, 0, 0, 0, 0.6, 0.8]])))
    assert_allclose([found.l1, found.l2, found.sup], [[4 / np.pi], [1], [1]], rtol=1e-9)


def test_raw_samples_combine_on_the_union_of_their_points():
    x = Curves(Grid(np.array([0, 2.0])), np.array([[0, 2.0]]))
    y = Curves(Grid(np.array([0, 1, 3.0])), np.array([[1, 5, 9.0]]))
    assert combine("multiply", x, y).coefficients.tolist() == [[0, 5, 14]]
    assert integrate(y).coefficients.tolist() == [[0, 3, 17]]


POINTS = np.array([1, 1.2, 1.9, 2, 3.5])
GAPS, AGES = np.abs(POINTS - POINTS[:, None]) / 0.8, POINTS - 1


@pytest.mark.parametrize(
    ("draw", "covariance"),
    [
        (lambda *a: simulation.brownian(*a), np.minimum.outer(AGES, AGES)),
        (lambda t, n, rng: simulation.ornstein_uhlenbeck(t, n, 0.8, rng, stationary=True), np.exp(-GAPS)),
        (
            lambda t, n, rng: simulation.ornstein_uhlenbeck(t, n, 0.8, rng, stationary=False),
            np.exp(-GAPS) - np.exp(-np.add.outer(AGES, AGES) / 0.8),
        ),
        (
            lambda t, n, rng: simulation.gaussian(t, n, "squared_exponential", 0.8, rng),
            np.exp(-(GAPS**2) / 2),
        ),
    ],
)
def test_simulated_paths_have_their_covariance(rng, draw, covariance):
    assert_allclose(np.cov(draw(POINTS, 200_000, rng).T), covariance, atol=0.015 * covariance.max())
