from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from fda_engine.basis import BSpline, Constant, Fourier, Grid, Polynomial
from fda_engine.basis.penalty import Penalty, TargetDf
from fda_engine.curves import Curves
from fda_engine.decomposition import fpls
from fda_engine.errors import InputError
from fda_engine.regression import (
    Concurrent,
    Factor,
    FTest,
    Historical,
    Integral,
    Model,
    Numbers,
    Term,
    as_response,
    pairing,
)
from fda_engine.regression import historical as historical_module
from fda_engine.regression.historical import Window
from fda_engine.regression.model import predict_curves
from fda_engine.regression.uncertainty import Inference, Readout
from fda_engine.resampling import resample
from fda_engine.samples import Samples
from fda_engine.smoothing import smooth
from tests.oracles import LiteralRegression

DOMAIN = (0.0, 2.0)
T = np.linspace(*DOMAIN, 21)
SPLINES, WAVES = BSpline.uniform(DOMAIN, 6), Fourier(DOMAIN, 5)


def models(rng, count=14, weighted=False, rule=0.05):
    """Simulated models, between them with every kind of term and both layouts of the equations."""
    x, z = Curves(WAVES, rng.normal(size=(count, 5)) + 1), rng.normal(size=count) + 3
    values = np.sin(3 * T) + x(T) * np.cos(3 * T) + np.outer(z, T**2) / 2 + rng.normal(size=(count, 21))
    curves = smooth(Samples.on_shared_points(T, values), BSpline.uniform(DOMAIN, 9)).curves
    weights, penalty = rng.uniform(0.3, 3, count) if weighted else np.ones(count), Penalty(2, rule)
    ones = Numbers(np.ones(count))
    groups = Factor(np.arange(count) % 3, 3)
    surface = Integral(x, DOMAIN, SPLINES, penalty)

    def on(basis, *covariates):
        return [Term(f"term {place}", each, basis, penalty) for place, each in enumerate(covariates)]

    intercept = Term("intercept", ones, SPLINES)
    chosen = {
        "concurrent": (curves, [intercept, *on(Polynomial(DOMAIN, 4), Numbers(z), Concurrent(x))]),
        "mixed": (curves, [intercept, *on(Polynomial(DOMAIN, 4), groups, Concurrent(x), surface)]),
        "separable": (curves, [intercept, *on(SPLINES, groups, surface)]),
        "nested Fourier": (
            curves,
            [Term("intercept", ones, Fourier(DOMAIN, 3)), *on(WAVES, Numbers(z), surface)],
        ),
        "raw response": (Curves(Grid(T), values), [intercept, *on(SPLINES, Numbers(z), surface)]),
        "historical": (
            curves,
            [intercept, *on(SPLINES, Historical(x, Window(0, 0.7), Polynomial(DOMAIN, 3), penalty))],
        ),
        "periodic": (
            curves,
            [intercept, *on(WAVES, Historical(x, Window(0, 0.7, 2), Fourier(DOMAIN, 3), penalty))],
        ),
        "stationary": (
            curves,
            [
                intercept,
                Term("lagged", Historical(x, Window(0, 0.7), BSpline.uniform((0, 0.7), 5), penalty, True)),
            ],
        ),
        "scalar": (
            as_response(values[:, 5] + values[:, 9]),
            [Term("intercept", ones), Term("groups", groups), Term("x", surface)],
        ),
    }
    return {name: Model(response, terms, weights) for name, (response, terms) in chosen.items()}


every_model = pytest.mark.parametrize("name", models(np.random.default_rng(0)))
either_weights = pytest.mark.parametrize("weighted", [False, True])


def flat(coefficients):
    return np.concatenate([each.ravel() for each in coefficients])


@every_model
@either_weights
def test_the_fit_matches_one_tall_least_squares_problem(rng, name, weighted):
    model = models(rng, weighted=weighted)[name]
    fit, literal = model.fit(), LiteralRegression(model)
    assert fit.design.layout.separable == (name in ("separable", "nested Fourier", "raw response", "scalar"))
    solution = literal.solve(fit.lambdas)
    assert_allclose(flat(fit.coefficients), solution, atol=1e-7 * np.abs(solution).max())
    assert_allclose(
        fit.sse, model.weights @ (literal.values - literal.design @ solution) ** 2 @ literal.quadrature
    )
    assert_allclose(fit.error_of(fit.held_out()), literal.held_out_errors(fit.lambdas), rtol=1e-5)
    lost = (
        predict_curves(model.terms, fit.coefficients, model.response.basis)(literal.t)
        - literal.design @ solution
    )
    assert_allclose(lost * literal.quadrature @ model.response.basis.design(literal.t), 0, atol=1e-7)


def test_channels_that_are_too_large_to_hold_give_the_same_fit(rng, monkeypatch):
    model = models(rng)["historical"]
    held = model.fit()
    monkeypatch.setattr(historical_module, "_MOST_HELD", 0)
    assert_allclose(flat(model.fit().coefficients), flat(held.coefficients), atol=1e-10)


@every_model
@either_weights
@pytest.mark.parametrize("one_term", [False, True])
@pytest.mark.parametrize("table", [0, 1 << 22])
def test_the_statistic_matches_a_refit_of_each_permutation(rng, monkeypatch, name, weighted, one_term, table):
    monkeypatch.setattr(pairing, "_MOST_TABLE_ELEMENTS", table)
    monkeypatch.setattr(
        "fda_engine.regression.f_test._residual_scales", lambda _, design, known: design.weights**-0.5
    )
    model = models(rng, weighted=weighted)[name]
    test = FTest(model, model.design(), points=9, term=len(model.terms) - 1 if one_term else None)
    full, reduced = LiteralRegression(model), LiteralRegression(replace(model, terms=model.terms[:-1]))
    full_rows, reduced_rows, scales = full.rows(test.t), reduced.rows(test.t), model.weights[:, None] ** -0.5
    base = reduced.solve(test.lambdas) * one_term

    def replicate(values, fitted, order):
        residuals = values - fitted
        mean = np.average(residuals, axis=0, weights=model.weights)
        return fitted + mean + scales * ((residuals - mean) / scales)[np.argsort(order)]

    for order in (np.arange(14), rng.permutation(14)):
        at_nodes = replicate(full.values, reduced.rows(full.t) @ base, order)
        fitted = full_rows @ full.solve(test.lambdas, at_nodes)
        reduced.t = full.t
        reduced.quadrature = full.quadrature
        reduced.design = reduced.rows(full.t)
        reduced.values = full.values
        gain = fitted - one_term * reduced_rows @ reduced.solve(test.lambdas, at_nodes)
        errors = replicate(model.response(test.t), reduced_rows @ base, order) - fitted
        assert_allclose(
            test(order[None])[0], gain.var(axis=0, ddof=1) / (errors**2).mean(axis=0), rtol=1e-5, atol=1e-9
        )


@pytest.mark.parametrize("name", ["concurrent", "separable", "stationary", "scalar"])
def test_cross_validation_minimises_the_error_of_literal_refits(rng, name):
    model = models(rng, count=10, weighted=True, rule="cv")[name]
    fit, literal = model.fit(), LiteralRegression(model)
    best = literal.held_out_errors(fit.lambdas).sum()
    search = fit.searches[0]
    nearest = np.append(search.lambdas[search.values.argmin()], fit.lambdas[1:])
    assert_allclose(search.values.min(), literal.held_out_errors(nearest).sum(), rtol=1e-4)
    for knob in range(len(fit.lambdas)):
        for factor in (1e-3, 0.7, 1.4):
            moved = fit.lambdas * np.where(np.arange(len(fit.lambdas)) == knob, factor, 1)
            assert literal.held_out_errors(moved).sum() >= best * (1 - 1e-5)


def scalar_model(rng, rule, family="gaussian", count=60):
    x = Curves(Fourier(DOMAIN, 9), rng.normal(size=(count, 9)))
    linear = x(T) @ np.cos(5 * T) / 8
    draws = {
        "gaussian": linear + rng.normal(size=count) / 2,
        "binomial": rng.random(count) < 1 / (1 + np.exp(-linear)),
        "poisson": rng.poisson(np.exp(linear)),
    }
    terms = [
        Term("intercept", Numbers(np.ones(count))),
        Term("x", Integral(x, DOMAIN, BSpline.uniform(DOMAIN, 10), Penalty(2, rule))),
    ]
    model = Model(as_response(draws[family].astype(float)), terms, rng.uniform(0.5, 2, count), family)
    literal = LiteralRegression(model)
    return model, literal.design[:, 0], literal.penalties([1]).T @ literal.penalties([1])


@pytest.mark.parametrize("criterion", ["gcv", "reml"])
def test_gcv_and_reml_minimise_their_formulas(rng, criterion):
    model, design, penalty = scalar_model(rng, criterion)
    roots = np.sqrt(model.weights)
    design, y = roots[:, None] * design, roots * model.response.coefficients[:, 0]

    def literal(log_lambda):
        matrix = design.T @ design + np.exp(log_lambda) * penalty
        hat = design @ np.linalg.solve(matrix, design.T)
        if criterion == "gcv":
            return np.sum((y - hat @ y) ** 2) / (60 - hat.trace()) ** 2
        return (60 - 3) * np.log(y @ (y - hat @ y)) + np.linalg.slogdet(matrix)[1] - 8 * log_lambda

    best = optimize.minimize_scalar(literal, bounds=(-10, 2), options={"xatol": 1e-7})
    assert_allclose(model.fit().lambdas, np.exp(best.x), rtol=1e-3)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_family_zeroes_the_gradient_of_its_penalised_likelihood(rng, family):
    model, design, penalty = scalar_model(rng, "reml", family, count=200)
    fit = model.fit()
    linear = design @ flat(fit.coefficients)
    mean = 1 / (1 + np.exp(-linear)) if family == "binomial" else np.exp(linear)
    score = design.T @ (model.weights * (model.response.coefficients[:, 0] - mean))
    assert_allclose(score, 2 * fit.lambdas[0] * penalty @ flat(fit.coefficients), atol=1e-7)
    assert np.corrcoef(model.terms[1].effect(fit.coefficients[1])(T)[0], np.cos(5 * T))[0, 1] > 0.8


def test_separated_outcomes_are_refused():
    terms = [Term("intercept", Numbers(np.ones(6))), Term("z", Numbers(np.arange(6.0)))]
    with pytest.raises(InputError, match="separate"):
        Model(as_response(np.array([0, 0, 0, 1, 1, 1.0])), terms, np.ones(6), "binomial").fit()


def test_a_large_offset_in_a_covariate_costs_no_accuracy(rng):
    z, y = rng.normal(size=(2, 30))
    terms = [Term("intercept", Numbers(np.ones(30))), Term("z", Numbers(z + 1e7))]
    assert_allclose(
        Model(as_response(y), terms, np.ones(30)).fit().coefficients[1][0, 0],
        stats.linregress(z, y).slope,
        rtol=1e-6,
    )


def test_a_df_target_is_the_trace_of_the_terms_own_block(rng):
    model = models(rng)["concurrent"]
    fit = replace(
        model, terms=[*model.terms[:2], replace(model.terms[2], penalty=Penalty(2, TargetDf(3.2)))]
    ).fit()
    influence = fit.design.solver(fit.lambdas).solve(fit.design.information)
    assert_allclose(influence.diagonal()[fit.design.unknowns[2]].sum(), 3.2, rtol=1e-6)


def pointwise_model(rng, separable, count=25):
    """Least squares at each point, which has textbook standard errors."""
    z = rng.normal(size=count)
    values = np.outer(z, T) + rng.normal(size=(count, 21)).cumsum(axis=1)
    covariate = Numbers(z) if separable else Concurrent(Curves(Grid(T), np.outer(z, T * 0 + 1)))
    terms = [Term("intercept", Numbers(np.ones(count)), Grid(T)), Term("z", covariate, Grid(T))]
    fit = Model(Curves(Grid(T), values), terms, np.ones(count)).fit()
    inference, readout = Inference(fit), Readout(terms, T, 21)
    return z, values, inference, readout, inference.uncertainty.estimates(readout, fit.coefficients)


@pytest.mark.parametrize("separable", [False, True])
def test_analytic_bands_are_the_textbook_ones(rng, separable):
    z, values, _, _, estimates = pointwise_model(rng, separable)
    lines = stats.linregress(z[:, None], values)
    band = estimates[1].band(0.9)
    assert_allclose(band.standard_error[0], lines.stderr, rtol=1e-6)
    assert_allclose(band.upper[0], lines.slope + stats.t.ppf(0.95, 23) * lines.stderr, rtol=1e-6)


@pytest.mark.parametrize("scheme", ["pairs", "residual", "wild"])
def test_bootstrap_errors_approach_their_limits(rng, scheme):
    z, values, inference, readout, estimates = pointwise_model(rng, separable=True, count=150)
    lines, centered = stats.linregress(z[:, None], values), z - z.mean()
    residuals = values - lines.intercept - np.outer(z, lines.slope)
    sandwich = np.sqrt(centered**2 @ residuals**2) / (centered @ centered)
    plan = inference.bootstrap(readout, estimates, scheme, 2000, 0.95, seed=1)
    band = plan.conclude(resample(plan))[1]
    assert_allclose(band.standard_error[0], lines.stderr if scheme == "residual" else sandwich, rtol=0.07)
    assert (band.simultaneous_upper > band.upper).mean() > 0.9


def test_where_every_curve_agrees_the_statistic_is_zero(rng):
    values = rng.normal(size=(8, 21))
    values[:, 0] = 0.3
    terms = [Term("intercept", Numbers(np.ones(8)), Grid(T)), Term("z", Numbers(rng.normal(size=8)), Grid(T))]
    model = Model(Curves(Grid(T), values), terms, np.ones(8))
    plan = FTest(model, model.design()).plan(99, 0.05, 0)
    test = plan.conclude(resample(plan))
    assert (test.pointwise_statistic[0], test.pointwise_p_value[0]) == (0, 1)


@pytest.mark.parametrize("name", ["concurrent", "separable"])
def test_a_term_that_repeats_another_is_refused_by_name(rng, name):
    model = models(rng)[name]
    twin = Term("twin", Numbers(np.full(14, 2.0)), SPLINES if name == "separable" else Constant(DOMAIN))
    with pytest.raises(InputError, match="'twin'"):
        replace(model, terms=[*model.terms, twin]).fit()


def test_partial_least_squares_is_least_squares_on_its_krylov_space(rng):
    values, y = rng.normal(size=(15, 21)).cumsum(axis=1), rng.normal(size=15)
    roots = np.sqrt(np.trapezoid(np.eye(21), T))

    def literal(kept, count):
        x, mean = (values - values[kept].mean(axis=0)) * roots, y[kept].mean()
        powers = [
            np.linalg.matrix_power(x[kept].T @ x[kept], k) @ x[kept].T @ (y[kept] - mean)
            for k in range(count)
        ]
        space = x @ np.linalg.qr(np.transpose(powers)).Q
        return mean + space @ np.linalg.lstsq(space[kept], y[kept] - mean)[0]

    fit = fpls(Curves(Grid(T), values), y, 3)
    assert_allclose(fit.fitted, literal(slice(None), 3))
    assert_allclose(fit.intercept + np.trapezoid(values * fit.effect(T), T), fit.fitted)
    held_out = [
        sum((y[i] - literal(np.arange(15) != i, count)[i]) ** 2 for i in range(15)) for count in (1, 2, 3)
    ]
    assert_allclose(fpls(Curves(Grid(T), values), y).errors[:3], held_out)
