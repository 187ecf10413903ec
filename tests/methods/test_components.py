"""The variants of `fpca`, against their definitions written out and against planted truths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg
from scipy.stats import special_ortho_group

from fda_engine.basis import BSpline, Grid
from fda_engine.basis.penalty import penalty_root
from fda_engine.decomposition import smoothed
from fda_methods.problems import ProblemError
from tests.methods.support import job, refusal, result
from tests.oracles import gram_rows, roughness_rows

BASIS, SPELLED = BSpline.uniform((0, 2), 14), {"type": "bspline", "domain": [0, 2], "size": 14}
GRAM, ROUGHNESS = (each.T @ each for each in (gram_rows(BASIS), roughness_rows(BASIS, 2)))
T = np.linspace(0, 2, 101)


def waves(t):
    return np.array([np.cos(np.pi * t / 2), np.cos(np.pi * t), np.cos(3 * np.pi * t / 2)])


@pytest.fixture
def coefficients(rng):
    return rng.normal(size=(15, 3)) * [3, 2, 1] @ waves(np.linspace(0, 2, 14)) + 0.8 * rng.normal(
        size=(15, 14)
    )


def fpca(coefficients, **options):
    return result({"method": "fpca", "data": {"basis": SPELLED, "coefficients": coefficients}, **options})


def literal(centered, lambda_, gram=GRAM, roughness=ROUGHNESS):
    vectors = linalg.eigh(gram @ centered.T @ centered @ gram, gram + lambda_ * roughness)[1].T[::-1]
    return vectors / np.sqrt(np.sum(vectors @ gram * vectors, axis=1, keepdims=True))


def same_up_to_sign(found, expected, **tolerance):
    found = np.array(found)
    assert_allclose(found, np.sign(np.sum(found * expected, axis=1, keepdims=True)) * expected, **tolerance)


def test_the_chosen_lambda_best_rebuilds_left_out_curves(coefficients):
    def error(lambda_):
        total = 0
        for row in range(15):
            mean = (others := np.delete(coefficients, row, 0)).mean(axis=0)
            out, components = coefficients[row] - mean, literal(others - mean, lambda_)
            for own in (components[:count] for count in (1, 2, 3)):
                total += out @ GRAM @ out - (own @ GRAM @ out) @ np.linalg.solve(
                    own @ GRAM @ own.T, own @ GRAM @ out
                )
        return total

    found = fpca(coefficients, components=3, component_penalty={})
    assert_allclose(
        found["search"]["values"][::4], list(map(error, found["search"]["lambda"][::4])), rtol=1e-4
    )
    assert error(found["lambda"]) <= min(found["search"]["values"]) * (1 + 1e-4)
    same_up_to_sign(
        found["components"]["coefficients"],
        literal(coefficients - coefficients.mean(axis=0), found["lambda"])[:3],
        atol=1e-8,
    )


def test_long_samples_are_smoothed_on_a_band_to_the_same_components(rng, monkeypatch):
    t = np.linspace(0, 2, 60) ** 1.3
    values = rng.normal(size=(9, 3)) @ waves(t) + 0.5 * rng.normal(size=(9, 60))
    monkeypatch.setattr(smoothed, "is_banded", lambda *_: True)
    found = result(
        {
            "method": "fpca",
            "data": {"t": t, "values": values},
            "components": 2,
            "component_penalty": {"lambda": 1e-3},
        }
    )
    root = penalty_root(Grid(t), 2)
    expected = literal(
        values - values.mean(axis=0), 1e-3, np.diag(np.trapezoid(np.eye(60), t)), root.T @ root
    )
    same_up_to_sign(found["components"]["coefficients"], expected[:2], atol=1e-7)


def test_no_rotation_beats_varimax(coefficients):
    plain, found = (fpca(coefficients, components=3, grid=2001, rotation=each) for each in (None, "varimax"))
    before, after = (np.array(each["components"]["values"]) for each in (plain, found))
    assert_allclose(found["rotation"] @ before, after, atol=1e-9)
    rivals = special_ortho_group.rvs(3, 500, random_state=1) @ before
    assert (after**2).var(axis=1).sum() >= (rivals**2).var(axis=2).sum(axis=1).max()
    assert found["variances"] == sorted(found["variances"], reverse=True)
    assert_allclose(sum(found["explained"]), sum(plain["explained"]))


@pytest.mark.parametrize("rule", ["length", "length_per_scalar", "variance", 0.3])
def test_dimensions_and_scalars_join_in_one_weighted_product(rng, coefficients, rule):
    t, numbers = np.linspace(5, 6, 30), rng.normal(size=(15, 2)) * [1, 4]
    raw = 50 * coefficients[:, :3] @ waves(t)
    data = {
        "dimensions": {"a": {"basis": SPELLED, "coefficients": coefficients}, "b": {"t": t, "values": raw}}
    }
    scalars = {"u": numbers[:, 0].copy(), "v": numbers[:, 1].copy()}
    found = result(
        {
            "method": "fpca",
            "data": data,
            "components": 4,
            "dimension_weights": "variance",
            "scalars": scalars,
            "scalar_weight": rule,
        }
    )
    parts = [coefficients @ gram_rows(BASIS).T, raw * np.sqrt(np.trapezoid(np.eye(30), t))]
    weight = {"length": 2, "length_per_scalar": 1, "variance": 2 / numbers.var(axis=0, ddof=1).sum()}.get(
        rule, rule
    )
    joined = np.hstack(
        [*(each / np.sqrt(each.var(axis=0, ddof=1).sum()) for each in parts), np.sqrt(weight) * numbers]
    )
    left, singular, right = np.linalg.svd(joined - joined.mean(axis=0), full_matrices=False)
    same_up_to_sign(np.transpose(found["scores"]), (left * singular).T[:4], atol=1e-9)
    same_up_to_sign(found["scalar_loadings"], right[:4, -2:] / np.sqrt(weight), atol=1e-9)
    again = result(
        {"method": "predict", "model": found, "data": data, "scalars": dict(reversed(scalars.items()))}
    )
    assert_allclose(again["scores"], found["scores"], atol=1e-9)


def test_as_many_smoothed_components_as_functions_rebuild_any_curve(rng, coefficients):
    model = fpca(coefficients, components=14, component_penalty={"lambda": 1e-4})
    new = {"basis": SPELLED, "coefficients": rng.normal(size=(2, 14))}
    assert_allclose(
        result({"method": "predict", "model": model, "data": new})["curves"]["coefficients"],
        new["coefficients"],
        atol=1e-7,
    )


@pytest.mark.parametrize(
    "options", [{}, {"component_penalty": {"lambda": 1e-3}}, {"rotation": "varimax"}], ids=str
)
def test_the_sampling_density_does_not_matter(rng, options):
    scores = rng.normal(size=(20, 3)) * [3, 2, 1]
    coarse, fine = (
        result({"method": "fpca", "data": {"t": t, "values": scores @ waves(t)}, "components": 2, **options})
        for t in (np.linspace(0, 2, 150), 2 * np.linspace(0, 1, 700) ** 2)
    )
    assert_allclose(coarse["scores"], fine["scores"], atol=5e-3)


@pytest.mark.parametrize("rotation", [None, "varimax"])
def test_the_bootstrap_gives_the_spread_over_fresh_samples(rng, rotation):
    def draw(**options):
        values = rng.normal(size=(150, 3)) * [3, 1.5, 0.5] @ (waves(T) * (1 + T)) + 0.1 * rng.normal(
            size=(150, 101)
        )
        return result(
            {
                "method": "fpca",
                "data": {"t": T, "values": values},
                "components": 2,
                "rotation": rotation,
                "grid": 11,
                "seed": 1,
                **options,
            }
        )

    resampled = [draw(bootstrap={"count": 100, "points": 11}) for _ in range(8)]
    found, fresh = resampled[0], [draw() for _ in range(150)]
    others = np.array([each["components"]["values"] for each in fresh])
    others *= np.sign(np.sum(others * found["components"]["values"], axis=2, keepdims=True))
    spreads = (
        others.std(axis=0),
        np.std([each["variances"] for each in fresh], axis=0),
        np.std([each["mean"]["values"] for each in fresh], axis=0),
    )
    for name, spread in zip(("band", "variance_band", "mean_band"), spreads, strict=True):
        assert_allclose(
            np.mean([each[name]["standard_error"] for each in resampled]), spread.mean(), rtol=0.2
        )


@pytest.fixture
def sparse(rng):
    scores = rng.normal(size=(600, 2)) * [2, 1]
    times = [np.sort(rng.uniform(0, 2, rng.integers(1, 9))) for _ in scores]
    curves = [
        {"t": t, "values": t**2 + own @ waves(t)[:2] + 0.3 * rng.normal(size=len(t))}
        for t, own in zip(times, scores, strict=True)
    ]
    return {"curves": curves}, scores


def test_sparse_curves_default_to_pace_which_finds_the_planted_model(sparse):
    (data, scores), t = sparse, T[5:-5]
    found = job({"method": "fpca", "data": data, "components": 2, "grid": t})
    fit, truth = found["result"], t**2 + scores @ waves(t)[:2]
    assert (fit["estimator"], "pace" in found["warnings"][0]) == ("pace", True)
    assert_allclose(fit["mean"]["values"][0], t**2, atol=0.3)
    same_up_to_sign(fit["components"]["values"], waves(t)[:2], atol=0.25)
    assert_allclose([*fit["variances"], fit["noise_variance"]], [4, 1, 0.09], rtol=0.3)
    assert 0.92 < np.mean((fit["band"]["lower"] <= truth) & (truth <= fit["band"]["upper"])) < 0.98
    again = result({"method": "predict", "model": fit, "data": data, "grid": t})
    assert_allclose(again["scores"], fit["scores"], atol=1e-7)
    assert_allclose(again["band"]["upper"], fit["band"]["upper"], atol=1e-7)


def test_scores_under_a_written_model_are_conditional_expectations(rng):
    functions, t, values = rng.normal(size=(3, 14)), np.array([0.2, 0.9, 0.9, 1.7]), rng.normal(size=4)
    mean, components = ({"basis": SPELLED, "coefficients": each} for each in (functions[:1], functions[1:]))
    model = {"mean": mean, "components": components, "variances": [3, 0.5], "noise_variance": 0.2}
    found = result({"method": "predict", "model": model, "data": {"t": t, "values": [values]}})
    at, weighted = functions @ BASIS.design(t).T, np.diag([3, 0.5])
    expected = (
        weighted @ at[1:] @ np.linalg.solve(at[1:].T @ weighted @ at[1:] + 0.2 * np.eye(4), values - at[0])
    )
    assert_allclose(found["scores"][0], expected)


@pytest.mark.parametrize(
    ("options", "pointer"),
    [
        ({"estimator": "pace", "rotation": "varimax"}, "/rotation"),
        ({"scalar_weight": 2}, "/scalar_weight"),
        ({"dimension_weights": {"hip": 1}}, "/dimension_weights"),
        ({"scalars": {"age": [1, 2]}}, "/scalars/age"),
        ({"component_penalty": {"operator": 4}}, "/component_penalty/operator"),
        ({"bootstrap": {"scheme": "wild"}}, "/bootstrap/scheme"),
    ],
)
def test_options_that_cannot_apply_are_refused(coefficients, options, pointer):
    assert (
        refusal(
            {"method": "fpca", "data": {"basis": SPELLED, "coefficients": coefficients}, **options}
        ).pointer
        == pointer
    )


def test_a_component_that_is_all_but_rounding_is_not_resampled():
    values = (
        np.random.default_rng(0).normal(size=(9, 3)) * [1, 1, 3e-7] @ np.linalg.qr(np.vander([1, 2, 3.0])).Q
    )
    with pytest.raises(ProblemError, match="Only 2 components"):
        result(
            {"method": "fpca", "data": {"t": [0, 1, 2], "values": values}, "components": 3, "bootstrap": {}}
        )
