import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from scipy import linalg

from fda_engine.basis import BSpline
from fda_methods.problems import ProblemError
from tests.methods.support import job, result
from tests.oracles import gram_rows, roughness_rows

BASIS, SPELLED = BSpline.uniform((0, 1), 9), {"type": "bspline", "domain": [0, 1], "size": 9}
GRAM, ROUGHNESS = (each.T @ each for each in (gram_rows(BASIS), roughness_rows(BASIS, 2)))


def block(coefficients):
    return {"data": {"basis": SPELLED, "coefficients": np.ascontiguousarray(coefficients)}}


def table(values):
    return {f"v{place}": column.copy() for place, column in enumerate(values.T)}


@pytest.fixture
def pair(rng):
    shared, wave = rng.normal(size=(20, 1)), np.sin(np.linspace(0, 6, 9))
    return shared * wave + 0.5 * rng.normal(size=(20, 9)), shared * wave**2 + 0.5 * rng.normal(size=(20, 9))


def literal(x, y, lambdas, count):
    """The weights, with penalised sums of squares of 1 for `count` observations, and their correlations."""
    x, y = ((each - each.mean(axis=0)) @ GRAM for each in (x, y))
    own = [
        each.T @ each + (count - 1) * value * ROUGHNESS for each, value in zip((x, y), lambdas, strict=True)
    ]
    values, vectors = linalg.eigh(
        np.block([[0 * GRAM, x.T @ y], [y.T @ x, 0 * GRAM]]), linalg.block_diag(*own)
    )
    return vectors[:9, ::-1], vectors[9:, ::-1], values[::-1]


def test_each_side_may_have_its_own_penalty(pair):
    penalties = {"x": {"lambda": 1e-5}, "y": {"lambda": 1e-3}}
    found = result({"method": "cca", "x": block(pair[0]), "y": block(pair[1]), "weight_penalty": penalties})
    *weights, correlations = literal(*pair, (1e-5, 1e-3), 20)
    assert_allclose(found["penalized_correlations"], correlations[:3])
    for name, curves, own in zip("xy", pair, weights, strict=True):
        scores = (curves - curves.mean(axis=0)) @ GRAM @ own[:, :3] / np.sqrt(np.diag(own.T @ GRAM @ own))[:3]
        assert_allclose(np.abs(found[f"{name}_scores"]), np.abs(scores), atol=1e-9)


def test_the_search_is_the_correlation_of_left_out_scores(pair):
    def held_out(lambda_):
        whole, scores = literal(*pair, (lambda_, lambda_), 20), []
        for row in range(20):
            others = [np.delete(each, row, 0) for each in pair]
            weights = literal(*others, (lambda_, lambda_), 20)[:2]
            sign = np.sign(
                (centered := (pair[0] - pair[0].mean(axis=0)) @ GRAM)
                @ weights[0][:, 0]
                @ (centered @ whole[0][:, 0])
            )
            scores.append(
                [
                    sign * (a[row] - b.mean(axis=0)) @ GRAM @ w[:, 0]
                    for a, b, w in zip(pair, others, weights, strict=True)
                ]
            )
        return np.corrcoef(np.transpose(scores))[0, 1]

    found = result(
        {"method": "cca", "x": block(pair[0]), "y": block(pair[1]), "weight_penalty": {"lambda": "cv"}}
    )
    search = found["search"]["x"]
    assert_allclose(search["values"][3::3], list(map(held_out, search["lambda"][3::3])), atol=0.02)
    assert held_out(found["lambda"]) >= max(search["values"]) - 0.005


def test_one_scalar_gives_the_multiple_correlation_and_least_squares(rng, pair):
    y = pair[0] @ rng.normal(size=9) + rng.normal(size=20)
    found = result(
        {"method": "cca", "x": block(pair[0]), "y": {"scalars": {"y": y}}, "weight_penalty": {"lambda": 0}}
    )
    design = np.column_stack([np.ones(20), pair[0]])
    fitted = design @ np.linalg.lstsq(design, y)[0]
    assert_allclose(found["correlations"], [np.corrcoef(fitted, y)[0, 1]])
    assert_allclose(result({"method": "predict", "model": found, **block(pair[0])})["predictions"], fitted)


def test_the_permutation_test_has_power_and_keeps_its_size_under_a_searched_lambda(rng, pair):
    def p_value(x, y, seed):
        spec = {
            "method": "cca",
            "x": block(x),
            "y": block(y),
            "weight_penalty": {},
            "permutation_test": {"count": 99},
            "seed": seed,
        }
        return result(spec)["permutation_test"]["p_value"]

    assert p_value(*pair, 0) <= 0.02
    assert 0.38 < np.mean([p_value(*rng.normal(size=(2, 16, 9)), seed) for seed in range(60)]) < 0.62


@pytest.mark.parametrize("form", ["curves to a number", "curves to curves", "numbers to numbers"])
def test_a_series_is_forecast_from_its_last_values(form):
    series = 5 + np.sin(np.arange(260) * 0.4) + 0.5 * np.cos(np.arange(260) * 0.13)
    windows, ahead = sliding_window_view(series[:200], 56), 1 if form == "curves to a number" else 4
    past, future, last = windows[:, :52].copy(), windows[:, 52 : 52 + ahead].copy(), series[None, 148:200]

    def side(values, as_curves, start=0):
        return (
            {"data": {"t": start + np.arange(values.shape[1]), "values": values}}
            if as_curves
            else {"scalars": table(values)}
        )

    x, y = side(past, form.startswith("curves")), side(future, form.endswith("curves"), 52)
    model = result(
        {
            "method": "cca",
            "x": x,
            "y": y,
            "components": ahead,
            "weight_penalty": {"operator": 0, "lambda": 1e-9},
        }
    )
    found = result({"method": "predict", "model": model, **side(last, "data" in x), "steps": 12 // ahead})[
        "predictions"
    ]
    assert_allclose(
        np.ravel(found["coefficients"] if isinstance(found, dict) else found), series[200:212], atol=1e-3
    )


def test_a_curve_that_follows_another_replaces_it(rng):
    turn = linalg.block_diag(np.eye(7), [[0.6, 0.7], [-0.7, 0.6]])
    start = rng.normal(size=(30, 9)) * (np.arange(9) > 6)
    model = result(
        {"method": "cca", "x": block(start), "y": block(start @ turn + 0), "weight_penalty": {"lambda": 0}}
    )
    found = result({"method": "predict", "model": model, **block(start[:1]), "steps": 3})
    assert found["ids"] == ["1+1", "1+2", "1+3"]
    assert_allclose(
        found["predictions"]["coefficients"],
        [start[0] @ np.linalg.matrix_power(turn, k) for k in (1, 2, 3)],
        atol=1e-9,
    )


@pytest.mark.parametrize(("rows", "scale", "words"), [(12, 1, "correlation of 1"), (20, 0, "does not vary")])
def test_what_has_no_answer_is_refused(pair, rows, scale, words):
    with pytest.raises(ProblemError, match=words):
        result(
            {
                "method": "cca",
                "x": block(pair[0][:rows]),
                "y": block(1 + scale * pair[1][:rows]),
                "weight_penalty": {"lambda": 0},
            }
        )


@pytest.mark.parametrize(("related", "pairs"), [(0, 3), (5, 5)])
def test_by_default_every_pair_that_beats_chance_is_kept(rng, related, pairs):
    x = rng.normal(size=(7, 200))
    y = x * (np.arange(7) < related)[:, None] + 0.1 * rng.normal(size=x.shape)
    sides = {
        name: {"scalars": dict(zip("abcdefg", each, strict=True))} for name, each in (("x", x), ("y", y))
    }
    assert len(result({"method": "cca", **sides})["correlations"]) == pairs


def test_unrelated_noisy_curves_get_three_pairs_and_a_warning(rng):
    t = np.linspace(0, 1, 101)
    x, y = rng.normal(size=(2, 60, 3)) @ np.cos(np.outer([3, 6, 9], t)) + 0.3 * rng.normal(size=(2, 60, 101))
    found = job({"method": "cca", "x": {"data": {"t": t, "values": x}}, "y": {"data": {"t": t, "values": y}}})
    assert len(found["result"]["correlations"]) == 3
    assert found["result"]["correlations"][0] < 0.8
    assert "chance" in found["warnings"][0]
