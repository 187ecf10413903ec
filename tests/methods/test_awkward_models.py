"""Defaults of regression and tests on samples that are small, nearly separated or otherwise awkward."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.sample import Sample
from fda_engine.basis.quadrature import trapezoid
from tests.methods.support import job, result

T = np.linspace(0, 1, 50)
WAVES = np.cos(np.pi * np.outer(np.arange(12), T))
WEIGHTS = trapezoid(T).weights


def fitted(y, curves, family="gaussian", **term):
    term = {"type": "integral", "covariate": {"data": {"t": T, "values": curves}}, **term}
    return result(
        {
            "method": "regression",
            "family": family,
            "response": {"scalars": y},
            "terms": {"x": term},
            "grid": T,
        }
    )


def predicted(model, curves):
    return np.array(
        result({"method": "predict", "model": model, "data": {"t": T, "values": curves}})["predictions"]
    )


@pytest.mark.parametrize("seed", range(4))
def test_classes_that_a_faint_feature_separates_are_told_apart(seed):
    scores = np.random.default_rng(seed).normal(size=(400, 12))
    curves, y = scores * 0.3 ** np.arange(12) @ WAVES, 1.0 * (scores[:, 3] > 0)
    model = fitted(y[:150], curves[:150], "binomial")
    assert np.mean(predicted(model, curves[150:]).round() != y[150:]) < 0.1


@pytest.mark.parametrize("estimator", ["fpca", "fpls"])
def test_a_small_binomial_sample_gets_a_count_of_components_that_can_be_fitted(estimator):
    errors = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        scores = rng.normal(size=(230, 12))
        curves, y = scores / np.arange(1, 13) @ WAVES, 1.0 * (3 * scores[:, 1] > rng.logistic(size=230))
        model = fitted(y[:30], curves[:30], "binomial", estimator=estimator)
        errors.append(predicted(model, curves[30:]).round() != y[30:])
    assert np.mean(errors) < 0.27


@pytest.mark.parametrize("digits", [15, 4])
def test_densities_serve_as_a_covariate(rng, digits):
    heights = np.exp(0.5 * rng.normal(size=(100, 12)) / np.arange(1, 13) @ WAVES)
    densities = (heights / (heights @ WEIGHTS)[:, None]).round(digits)
    y = densities @ (WEIGHTS * WAVES[2]) + 0.005 * rng.normal(size=100)
    assert_allclose(fitted(y, densities)["terms"]["x"]["effect"]["values"][0], WAVES[2], atol=0.25)


def test_a_search_that_wants_no_penalty_stays_where_the_equations_can_be_solved():
    sample = Sample(seed=2, count=3000, points=100, ragged=False)
    term = {"type": "historical", "covariate": sample.x.block(), "lag": 0.3}
    spec = {"method": "regression", "response": sample.y.block(), "terms": {"x": term}, "grid": sample.t}
    errors = result(spec)["fitted"]["values"] - sample.y.truth
    assert errors.std() < (sample.y.values - sample.y.truth).std() / 2


@pytest.mark.parametrize(
    ("deviations", "warned"), [((3, 1, 1), True), ((1, 1, 1), False), ((1, 1, 3), False)]
)
def test_anova_warns_when_small_groups_vary_most(rng, deviations, warned):
    groups = np.repeat(np.arange(3), [6, 15, 30])
    values = np.take(deviations, groups)[:, None] * rng.normal(size=(len(groups), len(T)))
    spec = {"method": "anova", "data": {"t": T, "values": values}, "groups": groups}
    assert bool(job({**spec, "permutation_test": {"count": 9}})["warnings"]) == warned
