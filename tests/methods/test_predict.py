import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.methods.support import job, refusal, result

_rng = np.random.default_rng(3)
T = np.linspace(0, 1, 40)
SCORES = _rng.normal(size=(25, 4))


def curves(t, scores=SCORES):
    return {"t": t, "values": scores @ np.cos(np.outer(np.arange(4), 3 * t))}


X = {"t": T, "values": curves(T)["values"] + 0.01 * _rng.normal(size=(25, 40))}
Y = {
    "t": T,
    "values": X["values"] * np.sin(4 * T) + np.outer(SCORES[:, 1], T) + 0.1 * _rng.normal(size=(25, 40)),
}
NUMBERS = SCORES @ [1, 2, 0, -1] + 0.1 * _rng.normal(size=25)
LABELS, SMOOTHED = ["a", "b", "c", "a", "b"] * 5, {"data": X, "derivative": 1}
SPLINES = {"basis": {"type": "bspline", "size": 10}}

TERMS = {
    "scalar": {"type": "scalar", "covariate": SCORES[:, 1].copy()},
    "factor": {"type": "factor", "covariate": LABELS},
    "integral": {"type": "integral", "covariate": SMOOTHED},
    "raw integral": {"type": "integral", "covariate": {"data": X}},
    "fpca": {"type": "integral", "covariate": {"data": X}, "estimator": "fpca"},
    "fpls": {"type": "integral", "covariate": SMOOTHED, "estimator": "fpls", "components": 2},
    "concurrent": {"type": "concurrent", "covariate": {"data": X, "transform": "abs", **SPLINES}},
    "historical": {"type": "historical", "covariate": {"data": X, **SPLINES}, "lag": 0.3},
    "stationary": {"type": "historical", "covariate": {"data": X}, "lag": 0.3, "stationary": True},
}
CASES = [(name, "curves") for name in TERMS] + [(name, "numbers") for name in list(TERMS)[:6]]


def numbers_of(part):
    return part["coefficients"] if isinstance(part, dict) else part


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_on_the_training_data_it_gives_the_fitted_values_and_their_bands(name, kind):
    response = {"data": Y, **SPLINES} if kind == "curves" else {"scalars": NUMBERS}
    model = result(
        {"method": "regression", "response": response, "terms": {"x": TERMS[name]}, "level": 0.95, "grid": 7}
    )
    covariate = TERMS[name]["covariate"]
    given = covariate["data"] if isinstance(covariate, dict) else covariate
    found = result({"method": "predict", "model": model, "covariates": {"x": given}, "grid": 7})
    assert_allclose(numbers_of(found["predictions"]), numbers_of(model["fitted"]), atol=1e-8)
    assert_allclose(found["band"]["upper"], model["band"]["upper"], atol=1e-8)
    assert (np.array(found["prediction_band"]["upper"]) >= found["band"]["upper"]).all()


@pytest.mark.parametrize("method", ["regression", "fpls"])
def test_new_curves_on_another_grid_are_prepared_alike(method):
    regression = {
        "response": {"scalars": NUMBERS},
        "terms": {"x": {"type": "integral", "covariate": {"data": X, "penalty": {}}}},
    }
    spec = regression if method == "regression" else {"data": X, "penalty": {}, "response": NUMBERS}
    new = np.random.default_rng(4).normal(size=(6, 4))
    found = result(
        {
            "method": "predict",
            "model": result({"method": method, **spec}),
            "data": curves(np.linspace(0, 1, 61) ** 1.2, new),
        }
    )
    assert_allclose(found["predictions"], new @ [1, 2, 0, -1], atol=0.3)


def test_principal_components_score_new_curves():
    model = result({"method": "fpca", **SMOOTHED, "components": 3})
    assert_allclose(
        result({"method": "predict", "model": model, "data": X})["scores"], model["scores"], atol=1e-9
    )


def test_the_bands_of_a_line_are_the_textbook_ones():
    z = SCORES[:, 1].copy()
    model = result(
        {"method": "regression", "response": {"scalars": NUMBERS}, "terms": {"z": TERMS["scalar"]}}
    )
    found = result({"method": "predict", "model": model, "covariates": {"z": [2.5]}, "level": 0.8})
    line = stats.linregress(z, NUMBERS)
    spread = np.sum((z - z.mean()) ** 2)
    error = line.stderr * np.sqrt(spread * (1 + 1 / 25) + (2.5 - z.mean()) ** 2)
    assert_allclose(
        found["prediction_band"]["upper"],
        [[line.intercept + 2.5 * line.slope + stats.t.ppf(0.9, 23) * error]],
    )


def line(values):
    return {"basis": {"type": "bspline", "breaks": [0, 1], "order": 2}, "coefficients": [values]}


def test_a_model_can_be_written_by_hand():
    model = {
        "terms": {
            "intercept": {"effect": line([1, 1])},
            "x": {"effect": line([0, 1])},
            "z": {"effect": line([2, 0])},
        }
    }
    found = result(
        {
            "method": "predict",
            "model": model,
            "covariates": {"x": line([0, 1]), "z": [3]},
            "grid": [0, 0.5, 1],
        }
    )
    assert_allclose(found["predictions"]["values"], [[7, 4.25, 2]], atol=1e-9)

    model = {
        "terms": {
            "intercept": {"effect": -1},
            "x": {"effect": line([0, 3])},
            "g": {"effect": {"a": 0, "b": 2}},
        },
        "family": "binomial",
    }
    spec = {"method": "predict", "model": model, "covariates": {"x": line([0, 1]), "g": ["a"]}}
    assert_allclose(result(spec)["predictions"], [0.5])
    assert refusal({**spec, "covariates": {"x": line([0, 1]), "g": ["c"]}}).pointer == "/covariates/g"
    assert "'g'" in refusal({**spec, "covariates": {"x": line([0, 1])}}).detail


def test_an_autoregressive_model_forecasts_a_planted_recurrence():
    values = [np.array([1, 3, 2.0])]
    for _ in range(9):
        values.append(np.array([1, 0, 2]) + np.array([0.5, -0.8, 0.9]) * values[-1])
    grid = {"basis": {"type": "grid"}}
    data = {"t": [0, 1, 2], "values": np.array(values[:7]), "ids": list("abcdefg")}
    terms = {"before": {"type": "concurrent", "autoregressive": True, **grid}}
    model = result({"method": "regression", "response": {"data": data}, "intercept": grid, "terms": terms})
    ahead = result({"method": "predict", "model": model, "steps": 3})["predictions"]
    assert (model["ids"], ahead["ids"]) == (list("bcdefg"), ["g+1", "g+2", "g+3"])
    assert_allclose(ahead["coefficients"], values[7:])
    assert_allclose(
        result({"method": "predict", "model": model, "data": data})["predictions"]["coefficients"],
        values[1:8],
    )


def test_asking_for_bands_that_the_model_lacks_warns():
    model = result({"method": "regression", "response": {"data": Y}, "terms": {"x": TERMS["scalar"]}})
    done = job({"method": "predict", "model": model, "covariates": {"x": [1]}, "level": 0.9})
    assert ("band" in done["result"], "level" in done["warnings"][0]) == (False, True)
