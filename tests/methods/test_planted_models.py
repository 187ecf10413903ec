"""Equations, shapes and test items have no public answers, so each recovers a planted truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp
from scipy.special import expit
from scipy.stats import special_ortho_group

from fda_methods.problems import ProblemError
from tests.methods.support import job, refusal, result

T = np.linspace(0, 6, 241)
FINE = {"basis": {"type": "bspline", "size": 60, "order": 8}}


def solved(slope, starts):
    """As [curve, state, point]."""
    return np.array(
        [solve_ivp(slope, (0, 6), start, "DOP853", T, rtol=1e-11, atol=1e-12).y for start in starts]
    )


def samples(values):
    return {"t": T, "values": np.ascontiguousarray(values)}


def test_varying_weights_their_solutions_and_stability(rng):
    def slope(t, state):
        return [state[1], -(4 + np.sin(t)) * state[0] + (0.3 * t - 0.9) * state[1]]

    curves = solved(slope, rng.normal(size=(6, 2)))[:, 0]
    found = result({"method": "pda", "data": samples(curves), **FINE, "grid": T})
    assert_allclose(found["weights"]["values"], [-4 - np.sin(T), 0.3 * T - 0.9], atol=2e-3)
    assert_allclose(found["solutions"]["values"], solved(slope, np.eye(2))[:, 0], atol=1e-4)
    assert_allclose(found["fitted"]["values"], curves, atol=1e-4)
    assert_allclose(np.array(found["stability"]["real"])[:, 0], (0.3 * T - 0.9) / 2, atol=1e-3)
    assert_allclose(found["stability"]["stable_share"], 0.5, atol=0.01)


def test_defaults_find_an_oscillator_in_noisy_samples(rng):
    curves = solved(lambda t, x: [x[1], -4 * x[0] - 0.3 * x[1]], rng.normal(size=(12, 2)))[:, 0]
    found = result(
        {"method": "pda", "data": samples(curves + 0.01 * rng.normal(size=curves.shape)), "grid": [0, 3, 6]}
    )
    assert_allclose(found["weights"]["values"], [[-4] * 3, [-0.3] * 3], atol=0.08)
    assert found["stability"]["stable_share"] == 1


def test_forcing_and_what_is_left_of_it(rng):
    rates = rng.uniform(1, 3, 5)
    inputs = np.cos(np.outer(rates, T))
    curves = np.vstack(
        [solved(lambda t, x, rate=rate: -0.5 * x + (1 + t) * np.cos(rate * t), [[1]])[0] for rate in rates]
    )
    spec = {
        "method": "pda",
        "data": samples(curves),
        **FINE,
        "order": 1,
        "weight_basis": {"type": "polynomial", "size": 2},
        "grid": T,
    }
    found = result({**spec, "forcing": {"u": {"data": samples(inputs), **FINE}}})
    assert_allclose(
        [found["weights"]["values"][0], found["forcing_weights"]["u"]["values"][0]],
        [0 * T - 0.5, 1 + T],
        atol=1e-6,
    )

    unforced = result(spec)
    left = (1 + T) * inputs - (0.5 + np.array(unforced["weights"]["values"])) * curves
    assert_allclose(unforced["residuals"]["values"], left, atol=1e-4)
    assert_allclose(unforced["band"]["standard_error"][0], left.std(axis=0, ddof=1) / np.sqrt(5), atol=1e-4)


def test_three_coordinates_jerk_on_all_velocities_and_accelerations(rng):
    level = np.hstack([-3 * np.eye(3), -0.2 * np.eye(3)]) + 0.2 * rng.normal(size=(3, 6))
    swing = 0.2 * rng.normal(size=(3, 6))

    def slope(t, state):
        return [*state[3:], *(level + swing * np.sin(np.pi * t / 3)) @ state[3:]]

    curves = solved(slope, rng.normal(size=(10, 9)))
    data = {"dimensions": {name: samples(curves[:, axis]) for axis, name in enumerate("xyz")}}
    periodic = {"type": "fourier", "size": 5, "period": 6}
    found = result(
        {
            "method": "pda",
            "data": data,
            **FINE,
            "order": 3,
            "lowest_order": 1,
            "coupled": True,
            "weight_basis": periodic,
            "grid": T,
        }
    )
    assert found["weights"]["dimensions"]["x"]["ids"] == ["D1 x", "D1 y", "D1 z", "D2 x", "D2 y", "D2 z"]
    for axis, name in enumerate("xyz"):
        truth = level[axis, :, None] + swing[axis, :, None] * np.sin(np.pi * T / 3)
        assert_allclose(found["weights"]["dimensions"][name]["values"], truth, atol=1e-4)
        assert_allclose(
            found["solutions"]["dimensions"][name]["values"], solved(slope, np.eye(9))[:, axis], atol=5e-4
        )
        assert_allclose(found["fitted"]["dimensions"][name]["values"], curves[:, axis], atol=5e-4)


def test_an_equation_that_the_curves_cannot_fix_is_refused():
    with pytest.raises(ProblemError, match="not unique"):
        result({"method": "pda", "data": samples([np.exp(T)]), **FINE})


def blob(angles, bulge=0.0):
    radii = 1 + 0.3 * np.cos(angles) + 0.2 * np.sin(2 * angles) + bulge * np.cos(3 * angles)
    return np.array([radii * np.cos(angles), 0.7 * radii * np.sin(angles), 0.2 * np.sin(2 * angles + 1)])


def outlines(each):
    curves = [[{"t": np.arange(len(row)), "values": row.copy()} for row in points] for points in each]
    return {
        "dimensions": {
            name: {"curves": list(own)} for name, own in zip("xyz", zip(*curves, strict=True), strict=False)
        }
    }


def aligned(found):
    return np.stack([each["values"] for each in found["curves"]["dimensions"].values()], axis=1)


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("smoothing", [{}, {"penalty": {}}], ids=["interpolated", "smoothed"])
def test_moved_turned_and_scaled_copies_coincide(rng, dimensions, closed, smoothing):
    turns, sizes = special_ortho_group.rvs(dimensions, 5, random_state=1), rng.uniform(1, 9, (5, 1, 1))
    points = sizes * turns @ blob(np.arange(20) * np.pi / 10)[:dimensions] + 100 * rng.normal(
        size=(5, dimensions, 1)
    )
    found = result(
        {
            "method": "shape",
            "data": outlines(points),
            "closed": closed,
            "scale": True,
            "grid": np.arange(20),
            **smoothing,
        }
    )
    rebuilt = (
        found["rotations"]
        @ (points - np.array(found["centers"])[:, :, None])
        / np.array(found["sizes"])[:, None, None]
    )
    assert_allclose(aligned(found), rebuilt, atol=1e-3 if smoothing else 1e-9)
    assert_allclose(found["distances"], 0, atol=1e-7)
    assert_allclose(np.ptp(found["sizes"] / sizes.ravel()), 0, atol=1e-8)


@pytest.mark.parametrize("free_start", [False, True])
def test_arc_length_does_not_care_where_the_points_were_taken(rng, free_start):
    starts = rng.uniform(0, 6, 4) * free_start
    angles = [
        start + 2 * np.pi * (np.arange(count) / count) ** power
        for start, count, power in zip(starts, (60, 90, 200, 75), (1, 1.3, 0.9, 1.1), strict=True)
    ]
    found = result(
        {
            "method": "shape",
            "data": outlines([blob(each)[:2] for each in angles]),
            "parameterization": "arc_length",
            "free_start": free_start,
            "grid": 200,
        }
    )
    assert max(found["distances"]) < (0.01 if free_start else 1e-4)
    steps = np.linalg.norm(np.diff(aligned(found)[0]), axis=0)
    assert np.ptp(steps) < 0.01 * steps.mean()


def test_an_outline_that_is_traced_backwards_is_the_same_shape():
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    spec = {"method": "shape", "data": outlines([blob(each * angles)[:2] for each in (1, 1, -1)])}
    assert max(result({**spec, "parameterization": "arc_length"})["distances"]) < 1e-9
    assert "curve '3' go round the other way" in job(spec)["warnings"][0]


def test_a_planted_mode_of_shape_comes_out_of_fpca(rng):
    bulges = 0.05 * rng.normal(size=30)
    points = special_ortho_group.rvs(2, 30, random_state=2) @ np.array(
        [blob(np.arange(16) * np.pi / 8, each)[:2] for each in bulges]
    )
    curves = result({"method": "shape", "data": outlines(points + 1e-3 * rng.normal(size=points.shape))})[
        "curves"
    ]
    found = result({"method": "fpca", "data": curves, "components": 2, "rotation": "varimax"})
    assert abs(np.corrcoef(np.array(found["scores"])[:, 0], bulges)[0, 1]) > 0.999


def answers(rng, log_odds):
    right = 1.0 * (rng.random(log_odds.shape) < expit(log_odds))
    return np.where(rng.random(right.shape) < 0.1, np.nan, right)


def test_item_curves_abilities_and_logistic_fits(rng):
    ability = rng.normal(size=(3000, 1))
    slopes = rng.uniform(1, 2, 30)
    levels = rng.uniform(-1.5, 1.5, 30)
    t = np.linspace(-1.5, 1.5, 13)

    def log_odds(theta):
        odds = slopes * (theta - levels)
        odds[:, 0] = 1.5 - 1.5 * theta[:, 0] ** 2  # an item that the able overthink
        return odds

    found = result({"method": "item_response", "responses": answers(rng, log_odds(ability)), "grid": t})
    errors = np.abs(found["probabilities"]["values"] - expit(log_odds(t[:, None])).T)
    assert (found["converged"], errors.mean() < 0.02, errors[0].max() < 0.1) == (True, True, True)
    assert_allclose(np.std((found["abilities"] - ability[:, 0]) / found["ability_errors"]), 1, atol=0.1)
    assert_allclose(found["two_parameter"]["discrimination"][1:], slopes[1:], atol=0.3)
    assert_allclose(found["two_parameter"]["difficulty"][1:], levels[1:], atol=0.25)
    assert found["log_likelihood"] > found["two_parameter"]["log_likelihood"] + 100
    chords = np.linalg.norm(np.diff(found["probabilities"]["values"]), axis=0)
    assert_allclose(np.diff(found["arc_length"]["values"][0]), chords, rtol=0.01)
    assert result({"method": "fpca", "data": found["log_odds"], "components": 2})["ids"] == found["items"]


def test_a_small_class_is_not_overfitted(rng):
    difficulties, theta = np.linspace(-1.5, 1.5, 20), np.linspace(-2, 2, 9)
    responses = answers(rng, 1.3 * (rng.normal(size=(60, 1)) - difficulties))
    found = result({"method": "item_response", "responses": responses, "grid": theta})
    assert np.std(found["probabilities"]["values"] - expit(1.3 * (theta - difficulties[:, None]))) < 0.12


def test_guessing_is_recovered(rng):
    ability, guessing = rng.normal(size=(6000, 1)), np.resize([0.05, 0.3], 20)
    chances = guessing + (1 - guessing) * expit(2 * (ability - np.linspace(-0.3, 1.2, 20)))
    found = result(
        {
            "method": "item_response",
            "responses": answers(rng, np.log(chances / (1 - chances))),
            "penalty": {"lambda": 1},
        }
    )
    assert np.abs(found["three_parameter"]["guessing"] - guessing).mean() < 0.03


def test_a_biased_item_stands_out_but_an_abler_group_does_not(rng):
    group = np.arange(4000) % 2
    odds = 1.5 * (rng.normal(size=(4000, 1)) + (group[:, None] - 0.5) - np.linspace(-1, 1, 20))
    odds[:, 7] -= group
    found = result({"method": "item_response", "responses": answers(rng, odds), "groups": group})[
        "differential_functioning"
    ]
    assert found["areas"][7] > 2.5 * np.delete(found["areas"], 7).max()
    assert found["differences"][7][1] < -0.05
    assert_allclose(np.diff(found["ability_means"]), 0.9, atol=0.15)


def test_an_item_that_a_group_never_saw_is_not_compared(rng):
    group, responses = np.arange(600) % 2, answers(rng, rng.normal(size=(600, 1)) - np.linspace(-1, 1, 8))
    responses[group == 1, 2] = np.nan
    found = job({"method": "item_response", "responses": responses, "groups": group})
    areas = found["result"]["differential_functioning"]["areas"]
    assert [item for item, area in enumerate(areas) if area is None] == [2]
    assert "'item3'" in found["warnings"][-1]


def test_an_unscored_answer_is_named():
    fault = refusal(
        {
            "method": "item_response",
            "responses": {"values": [[0, 1, 1], [1, 2, 0], [0, 0, 1]], "ids": ["a", "b", "c"]},
        }
    )
    assert "'b' to 'item2' is 2" in fault.detail
