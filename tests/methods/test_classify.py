"""Classifiers, against literal versions and planted classes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from tests.methods.support import result

T = np.linspace(0, 1, 41)
WEIGHTS = np.diff(np.concatenate([T[:1], (T[1:] + T[:-1]) / 2, T[-1:]]))
CLASSIFIERS = [
    {},
    {"discriminant_penalty": {}},
    {"classifier": "logistic"},
    {"classifier": "knn"},
    {"classifier": "knn", "metric": {"type": "pls"}},
    {"classifier": "max_depth"},
    {"classifier": "max_depth", "depth": "fraiman_muniz"},
]


def sample(count, seed, size=1.0):
    rng, codes = np.random.default_rng(seed), np.arange(count) % 3
    values = 0.3 * rng.normal(size=(count, len(T))) + size * np.sin(np.pi * np.outer(codes + 1, T))
    return {"t": T, "values": values}, np.array(["a", "b", "c"])[codes].tolist()


@pytest.mark.parametrize("options", CLASSIFIERS, ids=str)
def test_planted_classes_are_learned_and_predict_agrees(options):
    (data, labels), (new, truth) = sample(45, 0), sample(30, 1)
    found = result({"method": "classify", "data": data, "labels": labels, "test": {"data": new}, **options})
    assert (found["predictions"], found["cross_validation"]["error"]) == (truth, 0)
    again = result({"method": "predict", "model": found, "data": new})
    assert again["labels"] == truth
    assert_allclose(again.get("probabilities", 0), found.get("test_probabilities", 0), atol=1e-6)


@pytest.mark.parametrize("options", CLASSIFIERS, ids=str)
def test_cross_validation_finds_nothing_in_noise(options):
    """Anything learned outside the folds would seem to do better than chance."""
    errors = []
    for seed in range(6):
        data, labels = sample(30, seed, size=0)
        errors.append(
            result({"method": "classify", "data": data, "labels": labels, "folds": 5, **options})[
                "cross_validation"
            ]["error"]
        )
    assert 0.56 < np.mean(errors) < 0.8


@pytest.mark.parametrize("smoothing", [0, 1e-3])
def test_discriminants_are_the_textbook_ones(smoothing):
    (data, labels), (new, _) = sample(100, 0, 0.15), sample(9, 1, 0.15)
    basis = {"type": "fourier", "size": 7, "domain": [0, 1]}
    options = {"discriminant_penalty": {"lambda": smoothing}} if smoothing else {"components": 7}
    found = result(
        {
            "method": "classify",
            "data": data,
            "basis": basis,
            "labels": labels,
            "test": {"data": new},
            **options,
        }
    )
    x, y = (
        np.array(result({"method": "evaluate", "data": each, "basis": basis})["curves"]["coefficients"])
        for each in (data, new)
    )
    codes = np.arange(100) % 3
    means = np.array([x[codes == each].mean(axis=0) for each in range(3)])
    pooled = (x - means[codes]).T @ (x - means[codes]) / 97 + smoothing * np.diag(
        (2 * np.pi * np.array([0, 1, 1, 2, 2, 3, 3])) ** 4
    )
    gaps = y[:, None] - means
    expected = softmax(
        np.log(np.bincount(codes)) - np.sum(gaps @ np.linalg.inv(pooled) * gaps, axis=2) / 2, axis=1
    )
    assert_allclose(found["test_probabilities"], expected, atol=1e-8)
    values, vectors = np.linalg.eig(np.linalg.solve(pooled, np.cov(means[codes].T)))
    assert_allclose(abs(vectors[:, values.real.argmax()].real @ found["discriminants"]["coefficients"][0]), 1)


def test_leaving_one_out_is_the_vote_of_the_nearest_other():
    data, labels = sample(40, 0, 0.2)
    found = result(
        {
            "method": "classify",
            "data": data,
            "labels": labels,
            "classifier": "knn",
            "neighbors": 1,
            "folds": 40,
        }
    )
    squares = (data["values"][:, None] - data["values"]) ** 2 @ WEIGHTS + np.diag(np.full(40, np.inf))
    assert found["left_out_labels"] == [labels[row] for row in squares.argmin(axis=1)]


def test_equations_tell_frequencies_apart_whatever_the_phase():
    rng, codes = np.random.default_rng(0), np.arange(40) % 2
    values = rng.uniform(1, 3, (40, 1)) * np.sin(np.outer(8 + 2 * codes, T) + rng.uniform(0, 6.3, (40, 1)))
    spec = {
        "method": "classify",
        "data": {"t": T, "values": values + 0.01 * rng.normal(size=values.shape)},
        "labels": codes,
    }
    found = result({**spec, "classifier": "pda", "weight_basis": {"type": "constant"}})
    assert found["cross_validation"]["error"] == 0
    assert result({"method": "predict", "model": found, "data": spec["data"]})["labels"] == found["labels"]


def test_curves_at_random_times_are_judged_though_they_miss_the_ends():
    rng = np.random.default_rng(0)

    def scattered(count):
        times = rng.random((count, 30))
        return {
            "curves": [
                {"t": t, "values": np.sin((3 + 3 * (row % 2)) * t) + 0.1 * rng.normal(size=30)}
                for row, t in enumerate(times)
            ]
        }

    data, new = scattered(40), scattered(4)
    found = result({"method": "classify", "data": data, "labels": [0, 1] * 20, "test": {"data": new}})
    assert found["predictions"] == ["0", "1"] * 2
    assert min(result({"method": "depth", "data": new, "reference": {"data": data}})["depths"]) > 0.1
