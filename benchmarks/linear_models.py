"""The workloads of regression and of tests."""

from functools import partial
from importlib import import_module

import numpy as np

from benchmarks.workloads import DAYS, YEAR, Workload, simulated
from fda_methods.catalogue import CATALOGUE
from fda_methods.examples import example

WAVES = {"type": "fourier", "domain": list(YEAR), "size": 65}


def samples(name):
    return example(f"example:{name}")["dimensions"]["value"]["values"]


def peer(module, call, answer):
    """A peer that `call`s into `module`, and whose `answer` is read from what that returns."""

    def prepare():
        imported = import_module(module)
        return lambda: partial(answer, call(imported))

    return prepare


def in_waves(fdatools, values):
    return fdatools.smooth(values.T, DAYS, basis=fdatools.Fourier(YEAR, 65), lam=0.0).fd


def weather_test():
    def call(fdatools):
        y, x = (
            in_waves(fdatools, samples(f"weather_{name}")) for name in ("log_precipitation", "temperature")
        )
        return fdatools.stats.f_test(y, [np.ones(35), x], n_perm=1000, random_state=1)

    return Workload(
        "concurrent regression, weather, 1,000 permutations",
        CATALOGUE["regression"].example,
        lambda result: [result["permutation_test"]["statistic"]],
        {"fdatools": peer("fdatools", call, lambda test: [test.statistic])},
        target=50,
        tolerance=1e-9,
    )


def weather_surface():
    def call(fdatools):
        y, x = (
            in_waves(fdatools, samples(f"weather_{name}")) for name in ("log_precipitation", "temperature")
        )
        waves = fdatools.Fourier(YEAR, 65)
        return fdatools.linmod(
            y, x, alpha_basis=waves, s_basis=waves, t_basis=waves, lam_alpha=1e4, lam_s=1e8, lam_t=1e8
        )

    spec, penalty = CATALOGUE["regression"].example, {"lambda": 1e8}
    term = {
        **spec["terms"]["temperature"],
        "type": "integral",
        "s_basis": WAVES,
        "penalty": penalty,
        "s_penalty": penalty,
    }
    return Workload(
        "a 65 × 65 surface, weather",
        {
            **spec,
            "intercept": {"basis": WAVES, "penalty": {"lambda": 1e4}},
            "terms": {"x": term},
            "permutation_test": None,
        },
        lambda result: result["fitted"]["coefficients"],
        {"fdatools": peer("fdatools", call, lambda fit: np.asarray(fit.fitted.coefs).T)},
        target=2,
        tolerance=1e-6,
    )


def weather_anova():
    regions = np.unique(example("example:weather_stations")["columns"]["region"], return_inverse=True)[1]
    values = samples("weather_temperature").copy()
    return Workload(
        "ANOVA, weather, 10,000 permutations",
        {**CATALOGUE["anova"].example, "permutation_test": {"count": 10_000}},
        lambda result: result["permutation_test"]["pointwise"]["statistic"],
        {
            "fdars": peer(
                "fdars.regression",
                lambda fdars: fdars.fanova(values, regions, 10_000),
                lambda test: test["f_statistic_t"],
            )
        },
        target=8,
        tolerance=1e-9,
    )


def growth_t_test():
    ages, heights = example("example:growth_height")["dimensions"]["value"].values()

    def call(fdatools):
        curves = fdatools.smooth(heights.T, ages, basis=fdatools.BSpline((1, 18), 12), lam=0.0).fd
        return fdatools.stats.t_test(curves[:39], curves[39:], n_perm=10_000, random_state=1)

    return Workload(
        "t-test, growth, 10,000 permutations",
        {
            **CATALOGUE["t_test"].example,
            "basis": {"type": "bspline", "size": 12},
            "permutation_test": {"count": 10_000},
        },
        lambda result: [result["permutation_test"]["statistic"]],
        {"fdatools": peer("fdatools", call, lambda test: [test.statistic])},
        target=2,
        tolerance=1e-9,
    )


def _explained(count):
    values = simulated(count)
    return values, values @ np.sin(DAYS / 40) / 365 + np.random.default_rng(1).normal(size=count)


def _on_curves(values, response, covariate=(), **term):
    covariate = {"data": {"t": DAYS, "values": values}, **dict(covariate)}
    return {
        "method": "regression",
        "response": {"scalars": response},
        "terms": {"x": {"type": "integral", "covariate": covariate, **term}},
    }


def scalar_response():
    values, y = _explained(1000)

    def call(fdatools):
        return fdatools.fregress(
            y, [1.0, in_waves(fdatools, values)], [None, (fdatools.Fourier(YEAR, 35), 1e8)]
        )

    return Workload(
        "a number on curves, 1,000 × 365",
        _on_curves(values, y, {"basis": WAVES}, basis={**WAVES, "size": 35}, penalty={"lambda": 1e8}),
        lambda result: result["fitted"],
        {"fdatools": peer("fdatools", call, lambda fit: np.ravel(fit.fitted))},
        target=2,
        tolerance=1e-6,
    )


def scalar_terms():
    values, z = simulated(1000), np.random.default_rng(2).normal(size=(3, 1000))
    pointwise, predictors = {"basis": {"type": "grid"}}, z.T.copy()
    terms = {f"z{j}": {"type": "scalar", "covariate": each, **pointwise} for j, each in enumerate(z)}
    return Workload(
        "raw curves on three numbers, 1,000 × 365",
        {
            "method": "regression",
            "response": {"data": {"t": DAYS, "values": values}},
            "intercept": pointwise,
            "terms": terms,
        },
        lambda result: result["fitted"]["coefficients"],
        {
            "fdars": peer(
                "fdars.regression", lambda fdars: fdars.fosr(values, predictors), lambda fit: fit["fitted"]
            )
        },
        target=2,
        tolerance=1e-6,
    )


def partial_least_squares():
    values, y = _explained(1000)
    return Workload(
        "PLS, 1,000 × 365, 5 components",
        {"method": "fpls", "data": {"t": DAYS, "values": values}, "response": y, "components": 5},
        lambda result: result["fitted"],
        {
            "fdars": peer(
                "fdars.regression",
                lambda fdars: fdars.fregre_pls(values, DAYS, y, 5),
                lambda fit: fit["fitted_values"],
            )
        },
        target=2,
        tolerance=5e-2,  # fdars integrates by Simpson's rule, which weights the noise differently
    )


def logistic():
    values, y = _explained(1000)
    outcomes = (y > np.median(y)) * 1.0
    return Workload(
        "logistic regression on 4 components, 1,000 × 365",
        _on_curves(values, outcomes, estimator="fpca", components=4) | {"family": "binomial"},
        lambda result: result["fitted"],
        {
            "fdars": peer(
                "fdars.regression",
                lambda fdars: fdars.functional_logistic(values, outcomes, 4),
                lambda fit: fit["probabilities"],
            )
        },
        target=2,
        tolerance=2e-2,
    )


def bootstrap():
    values, y = _explained(100)

    def call(fdars):
        return fdars.bootstrap_ci_fregre_lm(values, y, 4, 500)

    return Workload(
        "500 bootstraps of a regression on 4 components, 100 × 365",
        _on_curves(values, y, estimator="fpca", components=4) | {"bootstrap": {"count": 500}},
        lambda result: result["terms"]["x"]["effect"]["coefficients"][0],
        {
            "fdars": peer("fdars.regression", call, lambda band: band["center"] / np.ptp(DAYS))
        },  # its domain is [0, 1]
        target=2,
        tolerance=2e-2,
    )
