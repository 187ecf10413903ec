"""The options of `smooth`, `describe` and `register` that choose or carry something."""

import numpy as np
import pytest
import pywt
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline

from fda_api.digest import digest
from fda_api.local import run_here
from fda_client.packing import pack
from fda_engine.basis import BSpline
from tests.harness import encode
from tests.methods.support import job, refusal, result
from tests.oracles import gram_rows, roughness_rows

T = np.linspace(0, 1, 256)
GROWTH = {"data": {"dataset": "example:growth_height"}, "select": [f"girl{row:02}" for row in range(1, 13)]}
GAIT = {"dimensions": {name: {"dataset": f"example:gait_{name}"} for name in ("hip", "knee")}}


def smoothed(values, t=T, **options):
    return result(
        {"method": "smooth", "data": {"t": t, "values": np.atleast_2d(values)}, "grid": t, **options}
    )


@pytest.mark.parametrize(("family", "size"), [("haar", 256), ("db4", 32), ("sym8", 4), ("coif2", 256)])
def test_wavelets_are_orthonormal_and_give_the_discrete_transform(rng, family, size):
    values, basis = rng.normal(size=256), {"type": "wavelet", "family": family, "size": size}
    curves, levels = smoothed(values, basis=basis)["curves"], []
    while len(values) > 1:
        values, details = pywt.dwt(values, family, "periodization")
        levels.insert(0, details)
    assert_allclose(curves["coefficients"][0], np.concatenate([values, *levels])[:size] / 16, atol=1e-9)
    functions = {"basis": curves["basis"], "coefficients": np.eye(size)}
    products = result({"method": "describe", "data": functions, "inner_products": True, "covariance": False})
    assert_allclose(products["inner_products"], np.eye(size), atol=1e-9)


@pytest.mark.parametrize("threshold", ["universal", "sure", {"value": 0.015, "rule": "hard"}])
@pytest.mark.parametrize("count", [1024, 1500])
def test_thresholds_keep_jumps_that_splines_blur(rng, threshold, count):
    t = np.linspace(0, 1, count)
    truth = 2.0 * (t > 0.3) - 3.0 * (t > 0.62) + (t > 0.9)
    values = truth + 0.15 * rng.normal(size=count)
    wavelets = smoothed(values, t, basis={"type": "wavelet", "family": "haar"}, threshold=threshold)
    errors = [np.abs(each["curves"]["values"][0] - truth).mean() for each in (wavelets, smoothed(values, t))]
    assert errors[0] < 0.7 * errors[1]
    assert wavelets["df"][0] == np.count_nonzero(wavelets["curves"]["coefficients"]) < 100


@pytest.mark.parametrize(
    ("basis", "sizes"),
    [
        ({"type": "bspline"}, range(4, 60)),
        ({"type": "fourier", "period": 1.1}, range(1, 31, 2)),
        ({"type": "polynomial"}, range(1, 30)),
    ],
)
def test_no_size_has_a_lower_gcv_than_the_chosen_one(rng, basis, sizes):
    values = np.sin(20 * T[::4] ** 2) + 0.2 * rng.normal(size=(150, 64))
    found = smoothed(values, T[::4].copy(), basis={**basis, "size": "gcv"})
    scores = {
        size: sum(smoothed(values, T[::4].copy(), basis={**basis, "size": size})["gcv"])
        for size in sizes
        if size < 58
    }
    assert found["curves"]["basis"]["size"] == min(scores, key=scores.get)
    assert_allclose(min(found["size_search"]["values"]), sum(found["gcv"]))


def test_interpolation_is_each_curves_natural_spline(rng):
    curves = [
        {"t": np.array([0, *rng.random(count), 1]), "values": rng.normal(size=count + 2)}
        for count in (0, 3, 9)
    ]
    found = result(
        {"method": "evaluate", "data": {"curves": curves}, "basis": "interpolate", "derivative": 1, "grid": T}
    )
    for curve, slopes in zip(curves, found["curves"]["values"], strict=True):
        order = np.argsort(curve["t"])
        assert_allclose(
            slopes, CubicSpline(curve["t"][order], curve["values"][order], bc_type="natural")(T, 1), atol=1e-7
        )


def test_bands_cover_the_truth(rng):
    band = smoothed(np.sin(8 * T) + 0.3 * rng.normal(size=(300, 256)), level=0.9)["band"]
    assert 0.88 < np.mean((band["lower"] <= np.sin(8 * T)) & (np.sin(8 * T) <= band["upper"])) < 0.97


def test_the_smooth_mean_leaves_whole_curves_out(rng):
    basis = BSpline.uniform((0, 1), 20)
    coefficients = np.sin(np.linspace(0, 5, 20)) + rng.normal(size=(8, 20))
    data = {"basis": {"type": "bspline", "domain": [0, 1], "size": 20}, "coefficients": coefficients}
    found = result({"method": "describe", "data": data, "mean_penalty": {}})
    root = gram_rows(basis)
    rough = roughness_rows(basis, 2)

    def mean(rows, lambda_):
        return np.linalg.solve(
            len(rows) * root.T @ root + lambda_ * rough.T @ rough, root.T @ root @ rows.sum(axis=0)
        )

    def error(lambda_):
        return sum(
            np.sum((root @ (row - mean(np.delete(coefficients, at, 0), lambda_))) ** 2)
            for at, row in enumerate(coefficients)
        )

    assert_allclose(found["mean"]["coefficients"][0], mean(coefficients, found["lambda"]), atol=1e-9)
    assert error(found["lambda"]) <= min(map(error, np.geomspace(1e-7, 10, 40)))


def test_a_linked_set_serves_as_data_through_every_step():
    heights = result({"method": "smooth", **GROWTH, "constraint": "increasing", "grid": [9, 12]})["curves"]
    exponent = {"basis": heights["basis"], "coefficients": heights["coefficients"]}

    def values(data, **steps):
        return np.array(
            result({"method": "evaluate", "data": data, "grid": [9, 12], **steps})["curves"]["values"]
        )

    assert_allclose(values(heights, window=[8, 14]), heights["values"])
    assert_allclose(values(heights, transform="log"), np.log(heights["values"]), rtol=1e-5)
    assert_allclose(values(heights, at=[1, 9, 12, 18]), heights["values"])
    assert_allclose(values(heights, derivative=1), np.exp(values(exponent)))
    mean = result({"method": "describe", "data": heights, "grid": [9, 12]})["mean"]["values"][0]
    assert_allclose(mean, np.mean(heights["values"], axis=0), rtol=1e-5)


@pytest.mark.parametrize("data", [GROWTH["data"], GAIT], ids=["plain", "vector-valued"])
@pytest.mark.parametrize("warping", ["shift", "landmark", "continuous", "elastic"])
def test_predicting_the_training_curves_gives_their_registration(data, warping):
    options = {"derivative": 1} if data is not GAIT else {"penalty": {}}
    if warping == "landmark":
        options["landmarks"] = (
            {"feature": "peak", "dimension": "knee"}
            if data is GAIT
            else {"feature": "trough", "derivative": 1, "window": [9, 17]}
        )
    model = result({"method": "register", "data": data, "warping": warping, "grid": 21, **options})
    again = result({"method": "predict", "model": model, "data": data, "grid": 21})
    assert_allclose(again["warps"]["values"], model["warps"]["values"], atol=1e-4)
    assert again["curves"].keys() == model["curves"].keys()


def test_warps_carry_over_to_matched_curves():
    others = {**GROWTH, "select": GROWTH["select"][::-1], "basis": "interpolate"}
    found = result(
        {"method": "register", **GROWTH, "derivative": 2, "apply_to": {"height": others}, "grid": 9}
    )
    for name, times, heights in zip(
        found["ids"], found["warps"]["values"], found["applied"]["height"]["values"], strict=True
    ):
        own = result({"method": "evaluate", **others, "select": [name], "grid": times})["curves"]["values"][0]
        assert_allclose(heights, own, rtol=2e-5)


def test_groups_get_a_density_each(rng):
    values = np.append(rng.normal(size=400), rng.normal(5, 2, 200))
    found = job(
        {
            "method": "density",
            "data": values,
            "groups": ["b"] * 400 + ["a"] * 200,
            "probabilities": [0.16, 0.5],
        }
    )["result"]
    assert (found["ids"], found["counts"]) == (["a", "b"], [200, 400])
    assert_allclose(found["quantiles"], [[3, 5], [-1, 0]], atol=0.35)


@pytest.mark.parametrize(
    ("spec", "pointer", "words"),
    [
        ({"method": "smooth", "constraint": "positive", "level": 0.9}, "/level", "not linear"),
        ({"method": "smooth", "threshold": "sure"}, "/threshold", "wavelet"),
        ({"method": "smooth", "basis": {"type": "wavelet", "size": 12}}, "/basis/size", "8 or 16"),
        ({"method": "smooth", "basis": {"type": "wavelet", "family": "sim8"}}, "/basis/family", "sym8"),
        ({"method": "smooth", "basis": "interpolate", "penalty": {}}, "/penalty", "no penalty"),
        ({"method": "smooth", "basis": "interpolated"}, "/basis", "interpolate"),
        ({"method": "kernel_smooth", "estimator": "knn", "bandwidth": 2.5}, "/bandwidth", "counts points"),
        (
            {"method": "kernel_smooth", "estimator": "local_linear", "derivative": 2},
            "/derivative",
            "degree of 3",
        ),
        ({"method": "kernel_smooth", "penalty": {}}, "/penalty", "bandwidth"),
        (
            {"method": "register", "warping": "elastic", "criterion": "least_squares"},
            "/criterion",
            "continuous",
        ),
        ({"method": "register", "warping": "landmark", "landmarks": "peek"}, "/landmarks", "peak"),
        (
            {"method": "register", "apply_to": {"hip": {"data": {"dataset": "example:gait_hip"}}}},
            "/apply_to/hip",
            "girl01",
        ),
    ],
)
def test_refusals_name_the_field(spec, pointer, words):
    fault = refusal({**GROWTH, **spec})
    assert (fault.pointer, words in fault.detail) == (pointer, True), fault.detail


def test_default_registration_brings_every_boys_spurt_together():
    boys = {"data": GROWTH["data"], "select": [f"boy{row:02}" for row in range(1, 40)]}
    heights = result({"method": "smooth", **boys, "constraint": "increasing"})["curves"]
    ages = np.linspace(8, 18, 101)
    aligned = result({"method": "register", "data": heights, "derivative": 2, "grid": ages})
    assert np.ptp(ages[np.argmin(aligned["curves"]["values"], axis=1)]) < 1


def test_outliers_do_not_choose_the_span_of_lowess(rng):
    truth = np.sin(2 * np.pi * T) + 0.5 * np.cos(4 * np.pi * T)
    values = truth + 0.2 * rng.normal(size=len(T)) + 20 * (np.arange(len(T)) % 20 == 10)
    found = result({"method": "kernel_smooth", "data": {"t": T, "values": [values]}, "estimator": "lowess"})
    assert np.std(found["curves"]["coefficients"] - truth) < 0.08


@pytest.mark.parametrize("family", ["haar", "sym8"])
@pytest.mark.parametrize(
    "t",
    [np.sort(np.random.default_rng(0).random(1000)), np.flatnonzero(np.arange(730) % 7 < 5) / 730],
    ids=["at random", "on weekdays"],
)
def test_the_default_size_of_wavelets_bridges_uneven_points(rng, family, t):
    step = 4.0 * ((t > 0.3) & (t < 0.6))
    data = {"t": t, "values": [step + 0.3 * rng.normal(size=len(t))]}
    basis = {"type": "wavelet", "family": family}
    found = result({"method": "smooth", "data": data, "basis": basis, "threshold": "universal", "grid": t})
    assert np.median(np.abs(found["curves"]["values"] - step)) < 0.1


@pytest.mark.parametrize("missing", [slice(300, 301), slice(230, 630), slice(None, None, 5)])
def test_a_gap_costs_thresholded_wavelets_nothing_elsewhere(rng, missing):
    t = np.linspace(0, 1, 1024)
    truth = np.sin(2 * np.pi * t) + 2 * np.exp(-(((t - 0.12) / 0.004) ** 2))
    values = np.tile(truth + 0.1 * rng.normal(size=len(t)), (2, 1))
    values[1, missing] = np.nan
    spec = {"method": "smooth", "basis": {"type": "wavelet"}, "threshold": "universal", "grid": t}
    found = result({**spec, "data": {"t": t, "values": values}})
    errors = (np.array(found["curves"]["values"]) - truth)[:, ~np.isnan(values[1])]
    assert np.sqrt(np.mean(errors**2, axis=1)).max() < 0.05
    assert_allclose(found["thresholds"], 0.1 * np.sqrt(2 * np.log(1024) / 1024), rtol=0.25)


def test_neither_nights_nor_one_short_curve_cost_thresholded_wavelets_their_detail(rng):
    t = np.flatnonzero(np.arange(720) % 24 < 11).astype(float)
    values = (truth := 3 * np.sin(t * np.pi / 12)) + 0.1 * rng.normal(size=(3, len(t)))
    values[2, 3:] = np.nan
    found = smoothed(values, t, basis={"type": "wavelet"}, threshold="sure")
    assert np.std(found["curves"]["values"][:2] - truth) < 0.4


@pytest.mark.parametrize("threshold", ["universal", "sure"])
@pytest.mark.parametrize("count", [512, 1000])
def test_thresholds_follow_the_weights(rng, threshold, count):
    t = np.linspace(0, 1, count)
    truth, noise = np.sin(2 * np.pi * t) + 2 * (np.abs(t - 0.2) < 0.02), np.where(t > 0.67, 0.6, 0.1)
    data = {"t": t, "values": truth + noise * rng.normal(size=(10, count))}
    spec = {"method": "smooth", "data": data, "basis": {"type": "wavelet"}, "threshold": threshold, "grid": t}
    weighted, rescaled, plain = (
        np.array(result({**spec, "weights": weights})["curves"]["values"])
        for weights in (noise**-2, 1e3 * noise**-2, np.ones(count))
    )
    assert np.std(weighted - truth) < 0.7 * np.std(plain - truth)
    assert_allclose(rescaled, weighted, atol=1e-9)


HOURS = np.array([0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 24, 48, 72])


@pytest.mark.parametrize("constraint", [None, "positive"])
@pytest.mark.parametrize("unit", [1, 3600])
def test_default_slopes_hold_between_times_that_crowd_after_a_dose(rng, constraint, unit):
    values = np.exp(-HOURS / 12) - 0.9 * np.exp(-HOURS) + 0.005 * rng.normal(size=(5, len(HOURS)))
    t, data = np.geomspace(0.25, 48, 40), {"t": unit * HOURS, "values": values}
    found = job(
        {"method": "smooth", "data": data, "constraint": constraint, "derivative": 1, "grid": unit * t}
    )
    slopes = unit * np.array(found["result"]["curves"]["values"])
    assert np.abs(t * (slopes + np.exp(-t / 12) / 12 - 0.9 * np.exp(-t))).mean() < 0.03
    assert '"local"' in found["warnings"][-1]


def test_a_local_penalty_can_be_named_to_repeat_a_default_fit_and_its_band(rng):
    t = np.geomspace(1, 1e3, 40)
    data = {"t": t, "values": np.sin(np.log(t)) + 0.05 * rng.normal(size=(3, 40))}
    default = result(spec := {"method": "smooth", "data": data, "level": 0.9, "grid": t})
    named = result({**spec, "penalty": {"lambda": default["lambda"], "local": default["local"]}})
    assert_allclose(named["curves"]["values"], default["curves"]["values"], atol=1e-9)
    assert_allclose(named["band"]["upper"], default["band"]["upper"], atol=1e-9)


@pytest.mark.parametrize("names", [("crowded", "even"), ("even", "crowded")])
def test_a_local_penalty_is_reported_whichever_dimension_has_it(rng, names):
    times = {"crowded": np.geomspace(1, 1e4, 30), "even": np.linspace(1, 1e4, 30)}
    values = np.sin(np.linspace(0, 9, 30)) + 0.03 * rng.normal(size=(3, 30))
    data = {"dimensions": {name: {"t": times[name], "values": values} for name in names}}
    found = run_here(encode({"method": "smooth", "data": data}))["result"]
    assert found["local"] == {"dimensions": {"crowded": True, "even": None}}
    reported = [path for path in digest(pack(found))["numbers"] if path.startswith("local")]
    assert reported == ["local.dimensions.crowded"]


def test_a_default_penalty_stays_plain_where_crowded_points_show_no_finer_detail(rng):
    t = np.geomspace(0.01, 1, 40)
    spec = {"method": "smooth", "data": {"t": t, "values": np.sin(6 * t) + 0.03 * rng.normal(size=(5, 40))}}
    assert result(spec) == result({**spec, "penalty": {}})


def test_new_curves_are_smoothed_by_the_local_penalty_of_a_model(rng):
    t = np.geomspace(1, 1e3, 40)
    data = {"t": t, "values": np.sin(np.log(t) + rng.normal(size=(12, 1))) + 0.05 * rng.normal(size=(12, 40))}
    model = result({"method": "fpca", "data": data, "derivative": 1, "components": 2})
    assert model["preparation"]["penalty"]["local"]
    assert_allclose(
        result({"method": "predict", "model": model, "data": data})["scores"], model["scores"], atol=1e-8
    )


def test_an_equation_is_found_from_times_that_crowd(rng):
    values = rng.uniform(1, 2, (20, 1)) * np.exp(-HOURS / 12) + 0.005 * rng.normal(size=(20, len(HOURS)))
    spec = {"method": "pda", "data": {"t": HOURS, "values": values}, "order": 1}
    weights = result({**spec, "weight_basis": {"type": "constant"}})["weights"]
    assert_allclose(weights["coefficients"], [[-1 / 12]], rtol=0.1)


def test_long_and_short_curves_are_thresholded_as_if_alone(rng):
    times = [np.linspace(0, 1, count) for count in (1024, 64, 64, 64)]
    curves = [{"t": t, "values": np.sin(2 * np.pi * t) + 0.3 * rng.normal(size=len(t))} for t in times]
    curves[0]["values"] += 3 * np.sin(80 * np.pi * times[0])
    spec = {"method": "smooth", "basis": {"type": "wavelet"}, "threshold": "universal"}
    together = result({**spec, "data": {"curves": curves}})
    alone = [result({**spec, "data": {"curves": [each]}}) for each in curves]
    assert_allclose(together["sse"], [each["sse"][0] for each in alone], rtol=0.25)


@pytest.mark.parametrize("apart", [5 / 1440, 1e-10])
def test_readings_moments_apart_do_not_make_a_fit_swing(apart):
    t = (7 * np.arange(10)[:, None] + apart * np.arange(3)).ravel()
    for seed in range(20):
        values = np.sin(t / 10) + 0.2 * np.random.default_rng(seed).normal(size=len(t))
        found = result(
            {"method": "smooth", "data": {"t": t, "values": [values]}, "derivative": 1, "grid": 50}
        )
        assert np.abs(found["curves"]["values"]).max() < 0.5
