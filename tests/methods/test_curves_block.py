import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.methods.support import job, refusal, result

T = [0, 1, 2, 3, 4, 5]
VALUES = [[1, 3, 2, 5, 4, 6], [2, 1, 4, 3, 6, 5], [0, 2, 2, 7, 3, 9], [4, 4, 1, 2, 8, 8]]
IDS = ["a", "b", "c", "d"]
GRID = {"basis": {"type": "grid"}}


def test_complete_samples_are_not_smoothed():
    done = job({"method": "evaluate", "data": {"t": [2, 0, 1], "values": [[5, 1, 7]]}, "grid": [0.5]})
    curves = done["result"]["curves"]
    assert (curves["basis"]["type"], curves["coefficients"], curves["values"]) == ("grid", [[1, 7, 5]], [[4]])
    assert (curves["ids"], curves["generated_ids"], done["warnings"]) == (["1"], True, [])


def test_gaps_force_smoothing_and_a_warning():
    done = job({"method": "evaluate", "data": {"t": T, "values": [[1, 2, None, 4, 5, 6]]}, "grid": [2]})
    assert_allclose(done["result"]["curves"]["values"], [[3]])
    assert "gaps" in done["warnings"][0]


def test_a_default_derivative_follows_the_truth(rng):
    t = np.linspace(0, 6, 200)
    data = {"t": t, "values": np.sin(t) + 0.01 * rng.normal(size=(20, 200))}
    curves = result({"method": "evaluate", "data": data, "derivative": 2, "grid": t[20:-20]})["curves"]
    assert np.abs(curves["values"] + np.sin(t[20:-20])).max(axis=1).mean() < 0.05


@pytest.mark.parametrize("derivative", [0, 1, 2])
def test_a_transformed_coefficient_set_is_held_accurately(derivative):
    line = {"basis": {"type": "bspline", "breaks": [0.1, 4], "order": 2}, "coefficients": [[0.1, 4]]}
    curves = result(
        {"method": "evaluate", "data": line, "transform": "log", "derivative": derivative, "grid": 999}
    )["curves"]
    t = np.array(curves["t"])
    expected = [np.log(t), 1 / t, -1 / t**2][derivative]
    assert_allclose(curves["values"][0], expected, atol=1e-5 * np.abs(expected).max())


def test_a_coefficient_set_can_be_smoothed_again():
    line = {"basis": {"type": "polynomial", "size": 2, "domain": [0, 2]}, "coefficients": [[1, 1]]}
    curves = result({"method": "smooth", "data": line, "basis": {"type": "bspline", "size": 6}, "grid": 3})[
        "curves"
    ]
    assert_allclose(curves["values"], [[0, 1, 2]], atol=1e-12)


def test_weights_and_residuals_follow_the_points_as_given():
    curves = [{"id": "a", "t": [2, 0, 1], "values": [9, 1, None]}, {"id": "b", "t": [0, 2], "values": [0, 4]}]
    spec = {
        "method": "smooth",
        "data": {"curves": curves},
        "select": ["b", "a"],
        "basis": {"type": "constant"},
    }
    found = result({**spec, "weights": [[3, 1, 5], [1, 1]], "residuals": True})
    assert_allclose(found["curves"]["coefficients"], [[2], [7]])
    assert_allclose(np.array(found["residuals"]["curves"][1]["values"], dtype=float), [2, -6, np.nan])


def slope(response, covariate, kind="scalar"):
    terms = {"z": {"type": kind, "covariate": covariate, **GRID}}
    found = result({"method": "regression", "response": response, "intercept": GRID, "terms": terms})
    return found["ids"], found["terms"]["z"]["effect"]["coefficients"][0]


def test_inputs_are_matched_by_id_or_by_position_before_select():
    response = {"data": {"t": T, "values": VALUES, "ids": IDS}, "select": ["d", "a", "b"]}
    expected = np.polyfit([7, 1, 2], np.array(VALUES)[[3, 0, 1]], 1)[0]
    for covariate in ([1, 2, 5, 7], {"values": [5, 7, 2, 1, 0], "ids": ["c", "d", "b", "a", "other"]}):
        ids, effect = slope(response, covariate)
        assert ids == ["d", "a", "b"]
        assert_allclose(effect, expected, atol=1e-12)


def test_generated_ids_are_never_matched():
    pasted = result({"method": "evaluate", "data": {"t": T, "values": VALUES}})["curves"]
    _, effect = slope({"data": pasted}, {"values": [1, 2, 5, 7], "ids": ["4", "3", "2", "1"]})
    assert_allclose(effect, np.polyfit([1, 2, 5, 7], VALUES, 1)[0], atol=1e-12)


def test_a_select_on_a_covariate_narrows_the_response():
    data = {"t": T, "values": VALUES, "ids": IDS}
    ids, effect = slope({"data": data}, {"data": data, "select": ["d", "b", "a"]}, "concurrent")
    assert ids == ["a", "b", "d"]
    assert_allclose(effect, 1)


@pytest.mark.parametrize(
    ("covariate", "words"),
    [
        ([1, 2, 3], "3 entries for 4 curves"),
        ({"values": [1, 2, 3], "ids": ["a", "b", "c"]}, "'d'"),
        ({"values": [1, 2, 3, 4, 5], "ids": [*IDS, "e"]}, "'e'"),
        ({"values": [1, 2, 3, 4], "ids": ["a", "b", "c", "a"]}, "more than once"),
        ({"dataset": "example:weather_stations", "column": "latitud"}, "Did you mean 'latitude'"),
    ],
)
def test_what_does_not_match_is_refused_by_name(covariate, words):
    response = {"data": {"t": T, "values": VALUES, "ids": IDS}}
    fault = refusal(
        {
            "method": "regression",
            "response": response,
            "terms": {"z": {"type": "scalar", "covariate": covariate}},
        }
    )
    assert fault.pointer.startswith("/terms/z/covariate")
    assert words in fault.detail


def values_of(block, **more):
    return result({"method": "evaluate", **block, **more})["curves"]


def test_select_by_a_column_keeps_the_order_of_the_data():
    where = {"where": {"dataset": "example:growth_children", "column": "SEX"}, "in": ["girl"]}
    ids = values_of({"data": {"dataset": "example:growth_height"}, "select": where})["ids"]
    assert ids == [f"girl{number:02}" for number in range(1, 55)]
    data = {"t": T, "values": VALUES, "ids": IDS}
    assert values_of({"data": data, "select": {"where": [2, 1, 2.0, None], "in": ["2"]}})["ids"] == ["a", "c"]
    assert (
        "'girl'"
        in refusal(
            {
                "method": "evaluate",
                "data": {"dataset": "example:growth_height"},
                "select": {**where, "in": ["girls"]},
            }
        ).detail
    )


def test_window_comes_before_at_and_the_transform():
    data = {"t": T, "values": [[-1, 1, 9, 25, 49, -1]]}
    assert values_of({"data": data, "window": [1, 4], "transform": "sqrt"})["coefficients"] == [[1, 3, 5, 7]]
    assert values_of({"data": data, "window": [1, 2], "at": 3})["coefficients"] == [[1, 5, 9]]
    assert refusal({"method": "evaluate", "data": data, "window": [1, 2], "at": [1, 3]}).pointer == "/at"


def test_at_puts_curves_with_their_own_points_on_one_grid():
    curves = [{"t": [2, 0, 0], "values": [6, 1, 3]}, {"t": [0, 1, 4], "values": [0, None, 8]}]
    assert values_of({"data": {"curves": curves}, "at": [0, 1, 2]})["coefficients"] == [[2, 4, 6], [0, 2, 4]]


def test_a_window_keeps_the_weights_of_its_points():
    spec = {"method": "smooth", "data": {"t": T, "values": VALUES[:1]}, "basis": {"type": "constant"}}
    assert_allclose(
        result({**spec, "window": [1, 2], "weights": [9, 3, 1, 9, 9, 9]})["curves"]["coefficients"], [[2.75]]
    )


def test_dimensions_are_matched_by_id_and_results_nest():
    first = {"t": T, "values": VALUES, "ids": IDS}
    second = {"t": [0, 9], "values": [[4, 4], [3, 3], [2, 2], [1, 1]], "ids": IDS[::-1]}
    spec = {
        "method": "smooth",
        "data": {"dimensions": {"x": first, "y": second}},
        "basis": {"type": "constant"},
    }
    found = result({**spec, "select": ["b", "a"]})
    assert_allclose(found["curves"]["dimensions"]["y"]["coefficients"], [[2], [1]])
    assert found["sse"]["dimensions"]["x"] == result({**spec, "data": first, "select": ["b", "a"]})["sse"]
    assert values_of({"data": found["curves"]}) == found["curves"]


def test_describe_matches_numpy():
    values, other = np.array(VALUES), np.array(VALUES)[:, ::-1] ** 2
    spec = {
        "method": "describe",
        "data": {"t": T, "values": VALUES},
        "y": {"data": {"t": T, "values": other.tolist()}},
    }
    found = result({**spec, "groups": [10, 9, 10, 10], "inner_products": True, "grid": 6})
    assert_allclose(found["standard_deviation"]["values"], values.std(axis=0, ddof=1))
    assert_allclose(found["correlation"]["values"], np.corrcoef(values.T), atol=1e-12)
    assert_allclose(found["cross_covariance"]["values"], np.cov(values.T, other.T)[:6, 6:], atol=1e-12)
    assert_allclose(found["inner_products"], np.trapezoid(values[:, None] * other, T))
    assert list(found["groups"]) == ["9", "10"]
    assert_allclose(found["groups"]["10"]["mean"]["values"][0], values[[0, 2, 3]].mean(axis=0))


def test_simulate_follows_its_seed_mean_and_noise():
    spec = {
        "method": "simulate",
        "process": "brownian",
        "count": 4000,
        "t": [1, 0],
        "mean": [5, 3],
        "noise": 2,
        "seed": 1,
    }
    values = np.array(result(spec)["curves"]["coefficients"])
    assert_allclose([values.mean(axis=0), values.var(axis=0)], [[3, 5], [4, 5]], rtol=0.07)
    assert result(spec) == result(spec) != result({**spec, "seed": 2})


def test_inputs_with_ids_meet_by_id_even_if_the_response_has_none():
    terms = {
        "u": {"type": "scalar", "covariate": {"ids": IDS, "values": [1, 2, 5, 7]}},
        "v": {"type": "scalar", "covariate": {"ids": IDS[::-1], "values": [0, 3, 1, 1]}},
    }
    found = result({"method": "regression", "response": {"scalars": [11, 12, 35, 7]}, "terms": terms})
    assert_allclose(np.ravel([found["terms"][name]["effect"] for name in terms]), [1, 10])
