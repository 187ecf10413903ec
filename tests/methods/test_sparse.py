"""PACE on simulated visits, against the planted model and against a literal likelihood."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from fda_engine.basis import BSpline, Fourier
from fda_engine.decomposition.pooled_sums import PooledSums
from fda_engine.samples import Samples
from fda_methods.examples import example
from tests.methods.support import job, refusal, result

T = np.linspace(0, 1, 41)
VISITS = {
    "three, within a day or two of their dates": lambda rng, _: [0.01, 0.5, 0.99] + rng.normal(size=3) / 365,
    "thirty, with drop-out": lambda rng, _: T[: rng.integers(10, 42)],
    "those who start high drop out": lambda rng, scores: T[: 41 if scores @ [1, 1.4] < 1 else 12 : 4],
}


def planted(t, frequencies=(0, 1)):
    return np.cos(np.pi * np.outer(frequencies, t)) * np.where(frequencies, np.sqrt(2), 1)[:, None]


def at_random(rng, _):
    return np.sort(rng.random(rng.integers(5, 12)))


def study(rng, visits, deviations=(2, 1), frequencies=(0, 1), noise=0.3, count=300):
    scores = rng.normal(size=(count, len(deviations))) * deviations
    times = [np.union1d(at_random(rng, None), [0, 1]), *(visits(rng, own).clip(0, 1) for own in scores[1:])]
    curves = [
        {"t": t, "values": 5 + 3 * t + own @ planted(t, frequencies) + noise * rng.normal(size=len(t))}
        for t, own in zip(times, scores, strict=True)
    ]
    truth = 5 + 3 * T + scores @ planted(T, frequencies)
    return {"method": "fpca", "data": {"curves": curves}, "grid": T}, truth


@pytest.mark.parametrize("visits", VISITS.values(), ids=VISITS)
def test_awkward_visits_give_the_sample_s_mean_and_covariance(rng, visits):
    spec, truth = study(rng, visits)
    fit = result(spec)
    assert fit["estimator"] == "pace"
    assert_allclose(fit["mean"]["values"][0], truth.mean(axis=0), atol=0.25)
    assert_allclose(np.array(fit["covariance"]["values"])[::20, ::20], np.cov(truth.T[::20]), atol=0.7)
    covered = (fit["band"]["lower"] <= truth) & (truth <= fit["band"]["upper"])
    assert covered[:, ::20].mean() > 0.92  # at the times that every design visits


@pytest.mark.parametrize(
    ("deviations", "frequencies", "noise", "error"),
    [((10, 1, 0.3), (0, 2, 9), 0.1, 0.12), ((2, 1), (0, 1), 0, 1e-3)],
    ids=["a faint, rough component", "no noise"],
)
def test_curves_are_rebuilt_about_as_well_as_the_noise_allows(rng, deviations, frequencies, noise, error):
    spec, truth = study(rng, at_random, deviations, frequencies, noise, count=150)
    fit = result({**spec, "components": len(deviations)})
    assert np.sqrt(np.mean((fit["curves"]["values"] - truth) ** 2)) < error
    assert_allclose(fit["noise_variance"], noise**2, rtol=0.2, atol=1e-6)


def test_components_that_are_not_there_come_back_faint_and_with_a_warning(rng):
    found = job({**study(rng, at_random)[0], "components": 5})
    assert max(found["result"]["variances"][2:]) < 0.01
    assert "Only 2 of the components" in found["warnings"][-1]


def test_smoothing_curves_that_end_early_warns(rng):
    spec, _ = study(rng, VISITS["thirty, with drop-out"], count=20)
    assert "long stretch unseen" in " ".join(job({**spec, "estimator": "dense"})["warnings"])


def test_a_few_intricate_curves_that_end_early_are_not_continued_wildly():
    frequencies, coverages = np.arange(12), []
    for rng in map(np.random.default_rng, range(4)):
        truth = rng.normal(size=(20, 12)) / np.sqrt(frequencies + 1) @ planted(T, frequencies)
        unseen = np.where(np.arange(20) % 2, rng.uniform(0.3, 0.8, 20), 1)[:, None] < T
        values = np.where(unseen, np.nan, truth + 0.02 * rng.normal(size=truth.shape))
        fit = result({"method": "fpca", "data": {"t": T, "values": values}, "grid": T})
        assert_allclose(fit["total_variance"], truth.var(axis=0).mean(), rtol=0.35)
        assert fit["noise_variance"] < 0.01
        coverages.append(((fit["band"]["lower"] <= truth) & (truth <= fit["band"]["upper"]))[unseen].mean())
    assert np.mean(coverages) > 0.85


@pytest.mark.parametrize("jitter", [0, 0.05])
def test_visits_that_are_bunched_early_give_a_sound_mean(rng, jitter):
    def level(t):
        return 8 * (np.exp(-t / 8) - np.exp(-2 * t))

    visits, t = np.array([0, 0.25, 0.5, 1, 2, 4, 8, 12, 24, 48, 72]), np.linspace(0, 60, 241)
    sizes, curves = np.exp(0.2 * rng.normal(size=30)), []
    for size in sizes:
        own = (visits * np.exp(jitter * rng.normal(size=11)))[rng.random(11) > 0.1]
        curves.append({"t": own, "values": size * level(own) + 0.1 * rng.normal(size=len(own))})
    fit = result({"method": "fpca", "data": {"curves": curves}, "grid": t})
    assert_allclose(fit["mean"]["values"][0], sizes.mean() * level(t), atol=0.25)


@pytest.mark.parametrize(
    "visits",
    [lambda rng: np.sort(rng.random(rng.integers(2, 6))), lambda rng: T[::10] + 0.005 * rng.normal(size=5)],
    ids=["at random", "jittered"],
)
def test_loud_noise_is_not_taken_for_components(rng, visits):
    times = [visits(rng) for _ in range(120)]
    curves = [
        {"t": t, "values": rng.normal(size=2) * [2, 1.5] @ planted(t, [1, 2]) + 2 * rng.normal(size=len(t))}
        for t in times
    ]
    fit = result({"method": "fpca", "data": {"curves": curves}})
    assert len(fit["variances"]) == 2
    assert_allclose(fit["noise_variance"], 4, rtol=0.25)


def test_faint_noise_is_found_from_a_hundred_curves(rng):
    times = [np.sort(rng.random(rng.integers(3, 7))) for _ in range(100)]
    curves = [
        {"t": t, "values": rng.normal(size=2) * [2, 1] @ planted(t, [1, 2]) + 0.02 * rng.normal(size=len(t))}
        for t in times
    ]
    assert_allclose(result({"method": "fpca", "data": {"curves": curves}})["noise_variance"], 4e-4, rtol=0.5)


def test_visits_that_are_bunched_early_leave_room_for_late_detail(rng):
    times = [np.sort(np.append(0.02 * rng.random(6), rng.random(2))) for _ in range(200)]
    curves = [{"t": t, "values": 3 * np.sin(25 * t) + rng.normal() + 0.3 * rng.normal(size=8)} for t in times]
    fit = result({"method": "fpca", "data": {"curves": curves}, "grid": T[1:-1]})
    assert np.std(fit["mean"]["values"][0] - 3 * np.sin(25 * T[1:-1])) < 0.15


@pytest.mark.parametrize("count", [40, 300])
def test_bands_hold_where_no_curve_spans_the_domain(rng, count):
    truth = rng.multivariate_normal(0 * T, np.exp(-((T - T[:, None]) ** 2) / 0.08), count, method="eigh")
    seen = np.abs(T - np.linspace(0, 1, count)[:, None]) < 0.15
    data = {"t": T, "values": np.where(seen, truth + 0.1 * rng.normal(size=truth.shape), np.nan)}
    fit = result({"method": "fpca", "data": data, "grid": T})
    assert ((fit["band"]["lower"] <= truth) & (truth <= fit["band"]["upper"])).mean() > 0.85
    assert_allclose(
        result({"method": "predict", "model": fit, "data": data})["scores"], fit["scores"], atol=1e-6
    )


def test_one_curve_cut_short_leaves_the_components_of_the_whole_data(rng):
    values = rng.normal(size=(14, 10)) / np.arange(1, 11) @ planted(T, np.arange(10)[::-1])
    whole = result({"method": "fpca", "data": {"t": T, "values": values}, "components": 5})
    values[0, 28:] = np.nan
    fit = result({"method": "fpca", "data": {"t": T, "values": values}, "components": 5})
    assert fit["estimator"] == "pace"
    assert_allclose(fit["variances"], whole["variances"], rtol=0.15)


def test_whitened_sums_give_generalised_least_squares(rng):
    times, basis = [np.sort(rng.random(count)) for count in (1, 5, 12)], BSpline.uniform((0, 1), 9)
    values, (mean, *loadings) = [rng.normal(size=len(t)) for t in times], rng.normal(size=(4, 9))
    white = PooledSums(Samples.on_own_points(times, values).runs, basis, np.zeros(9)).whitened(
        np.array(loadings)
    )
    misfit = 0
    for design, seen, pull in zip(map(basis.design, times), values, white.residual_pulls(mean), strict=True):
        reach, residuals = design @ np.transpose(loadings), seen - design @ mean
        weighted = np.linalg.solve(np.eye(len(seen)) + reach @ reach.T, residuals)
        assert_allclose(pull, weighted @ design, atol=1e-12)
        misfit += weighted @ residuals
    assert_allclose(white.misfit(mean), misfit)


@pytest.mark.parametrize("basis", [BSpline.uniform((0, 1), 9), Fourier((0, 1), 5)])
def test_the_sums_give_the_normal_likelihood(rng, basis):
    times = [np.sort(rng.random(count)) for count in (1, 2, 5, 5, 12)]
    values, functions = [rng.normal(size=len(t)) for t in times], rng.normal(size=(4, basis.size))
    sums = PooledSums(Samples.on_own_points(times, values).runs, basis, np.zeros(basis.size))
    literal = 0
    for t, seen in zip(times, values, strict=True):
        mean, *loadings = functions @ basis.design(t).T
        covariance = np.transpose(loadings) @ loadings + 0.3 * np.eye(len(t))
        literal -= 2 * multivariate_normal(mean, covariance).logpdf(seen) + len(t) * np.log(2 * np.pi)
    assert_allclose(sums.expected(functions, 0.3)[1].deviance, literal)


def test_the_scores_of_clean_curves_are_centred(rng):
    spec, truth = study(rng, at_random, (2, 1, 0.5), (1, 2, 3), noise=0.02, count=60)
    for each in spec["data"]["curves"]:
        each["values"] = each["values"] + 2 * planted(each["t"], [1])[0]
    fit = result(spec)
    assert_allclose(fit["mean"]["values"][0], truth.mean(axis=0) + 2 * planted(T, [1])[0], atol=0.1)
    assert_allclose(np.mean(fit["scores"], axis=0), 0, atol=0.02)


def test_curves_that_end_early_are_not_extrapolated_for_a_rotation(rng):
    spec, _ = study(rng, VISITS["thirty, with drop-out"], count=20)
    assert refusal({**spec, "rotation": "varimax"}).pointer == "/rotation"


def test_the_basis_grows_to_hold_a_narrow_peak_in_the_mean(rng):
    def peak(t):
        return 20 * np.exp(-(((t - 0.4) / 0.02) ** 2))

    spec, truth = study(rng, at_random, count=200)
    for each in spec["data"]["curves"]:
        each["values"] = each["values"] + peak(each["t"])
    assert_allclose(result(spec)["mean"]["values"][0], truth.mean(axis=0) + peak(T), atol=0.4)


def test_a_few_curves_that_stop_half_way_leave_the_variances_alone():
    temperatures = example("example:weather_temperature")["dimensions"]["value"]
    t, values = temperatures["t"], temperatures["values"]
    gappy = np.where((np.arange(35)[:, None] % 7 == 0) & (t > 182), np.nan, values)
    whole, part = (
        result({"method": "fpca", "data": {"t": t, "values": each}, "components": 2})
        for each in (values, gappy)
    )
    assert_allclose(part["variances"], whole["variances"], rtol=0.1)


@pytest.mark.parametrize("row", [0, 1])
@pytest.mark.parametrize("missed", [slice(15, None), slice(11, 26)])
def test_one_curve_with_a_long_gap_is_seen_wherever_it_stands(rng, row, missed):
    values = rng.normal(size=(300, 2)) @ planted(T) + 0.1 * rng.normal(size=(300, len(T)))
    values[row, missed] = np.nan
    assert result({"method": "fpca", "data": {"t": T, "values": values}})["estimator"] == "pace"
