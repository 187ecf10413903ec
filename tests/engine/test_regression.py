from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fda_engine.basis import BSpline, Constant, Fourier, Grid, Polynomial
from fda_engine.basis.penalty import Penalty, TargetDf
from fda_engine.curves import Curves
from fda_engine.errors import InputError
from fda_engine.regression import Design, FTest, Term, pairing, regress
from fda_engine.resampling import resample
from fda_engine.samples import Samples
from fda_engine.smoothing import smooth
from tests.oracles import LiteralRegression

DOMAIN = (0.0, 2.0)
T = np.linspace(*DOMAIN, 21)


def model(rng, count=12, lambdas=(0.01, 0.3, 0.02), effect=1.0, size=9):
    x = Curves(Fourier(DOMAIN, 5), rng.normal(size=(count, 5)) + 1)
    z = rng.normal(size=count) + 3
    values = (
        np.sin(3 * T) + effect * (x(T) * np.cos(3 * T) + np.outer(z, T**2) / 2) + rng.normal(size=(count, 21))
    )
    response = smooth(Samples.on_shared_points(T, values), BSpline.uniform(DOMAIN, size)).curves
    bases = [BSpline.uniform(DOMAIN, 8), Polynomial(DOMAIN, 5), BSpline.uniform(DOMAIN, 7)]
    named = zip(("intercept", "z", "x"), (np.ones(count), z, x), bases, lambdas, strict=True)
    return response, [
        Term(name, covariate, basis, Penalty(2, rule)) for name, covariate, basis, rule in named
    ]


@pytest.mark.parametrize("weighted", [False, True])
def test_the_fit_matches_one_tall_least_squares_problem(rng, weighted):
    response, terms = model(rng)
    weights = rng.uniform(0.3, 3, 12) if weighted else None
    fit, literal = regress(Design(response, terms, weights), T), LiteralRegression(response, terms, weights)
    solution = literal.solve(fit.lambdas)
    assert_allclose(np.hstack([effect.coefficients[0] for effect in fit.effects]), solution, atol=1e-9)
    residuals = response(literal.t) - literal.rows(literal.t) @ solution
    assert_allclose(fit.sse, literal.weights @ residuals**2 @ literal.quadrature)
    moments = (fit.residuals(literal.t) - residuals) * literal.quadrature @ response.basis.design(literal.t)
    assert_allclose(moments, 0, atol=1e-10)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("first_term", [0, 1])
@pytest.mark.parametrize("table", [0, 1 << 22])
def test_the_statistic_matches_a_refit_of_each_permutation(rng, monkeypatch, weighted, first_term, table):
    monkeypatch.setattr(pairing, "_MOST_TABLE_ELEMENTS", table)
    response, terms = model(rng)
    terms, weights = terms[first_term:], rng.uniform(0.3, 3, 12) if weighted else None
    test, literal = (
        FTest(Design(response, terms, weights), points=9),
        LiteralRegression(response, terms, weights),
    )
    permutations = np.array([np.arange(12), rng.permutation(12), rng.permutation(12)])
    expected = [literal.f_statistic(test.lambdas, test.t, np.argsort(each)) for each in permutations]
    assert_allclose(test(permutations), expected, rtol=1e-8)


@pytest.mark.filterwarnings("ignore::fda_engine.errors.FitWarning")
def test_cross_validation_minimises_the_error_of_literal_refits(rng):
    response, terms = model(rng, count=9, lambdas=(0.01, "cv", "cv"))
    weights = rng.uniform(0.5, 2, 9)
    fit, literal = regress(Design(response, terms, weights), T), LiteralRegression(response, terms, weights)
    best = literal.held_out_error(fit.lambdas)
    assert_allclose(fit.searches[2].values.min(), best, rtol=1e-3)
    for term in (1, 2):
        for factor in (1e-3, 0.8, 1.25, 1e3):
            assert literal.held_out_error(fit.lambdas * np.where(np.arange(3) == term, factor, 1)) >= best * (
                1 - 1e-6
            )


@pytest.mark.filterwarnings("ignore::fda_engine.errors.FitWarning")
def test_many_curves_recover_the_planted_effect(rng):
    response, terms = model(rng, count=1500, lambdas=("cv",) * 3, size=18)
    assert_allclose(regress(Design(response, terms), T).effects[2](T)[0], np.cos(3 * T), atol=0.08)


def test_a_df_target_is_the_trace_of_the_terms_own_block(rng):
    response, terms = model(rng, lambdas=(0.01, 0.3, TargetDf(4.5)))
    design = Design(response, terms)
    influence = design.factor(regress(design, T).lambdas).solve(design.gram)
    assert_allclose(influence.diagonal()[design.unknowns[2]].sum(), 4.5, rtol=1e-6)


def test_the_test_keeps_its_size_when_lambda_is_searched(rng):
    p_values = []
    for seed in range(400):
        response, terms = model(rng, lambdas=("cv",) * 3, effect=0)
        plan = FTest(Design(response, terms), points=21).plan(99, 0.05, seed)
        p_values.append(plan.conclude(resample(plan)).p_value)
    assert abs(np.mean(np.array(p_values) <= 0.1) - 0.1) < 3 * np.sqrt(0.1 * 0.9 / 400)


def test_where_every_curve_agrees_the_statistic_is_zero(rng):
    values = rng.normal(size=(8, 21))
    values[:, 0] = 0.3
    terms = [Term("intercept", np.ones(8), Grid(T)), Term("z", rng.normal(size=8), Grid(T))]
    plan = FTest(Design(Curves(Grid(T), values), terms)).plan(99, 0.05, 0)
    test = plan.conclude(resample(plan))
    assert (test.pointwise_statistic[0], test.pointwise_p_value[0]) == (0, 1)


def test_a_term_that_repeats_another_is_refused_by_name(rng):
    response, terms = model(rng)
    twin = replace(terms[1], name="twin", covariate=2 * terms[1].covariate, basis=Constant(DOMAIN))
    with pytest.raises(InputError, match="'twin'"):
        regress(Design(response, [*terms, twin]), T)
