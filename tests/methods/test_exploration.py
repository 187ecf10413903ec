"""Distances, depths, outliers and clusters, against literal versions and planted truths."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.stats import spearmanr

from fda_engine.exploration import modal
from tests.methods.support import refusal, result

T = np.linspace(0, 1, 25) ** 1.3
WEIGHTS = np.diff(np.concatenate([T[:1], (T[1:] + T[:-1]) / 2, T[-1:]]))


def walks(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, len(T))).cumsum(axis=1)


def run(method, values, t=T, **options):
    return result({"method": method, "data": {"t": t, "values": values}, "seed": 1, **options})


def table(points):
    return {f"c{place}": column.copy() for place, column in enumerate(points.T)}


@pytest.mark.parametrize("p", [1, 2, 3.5])
def test_lp_is_the_trapezoid_rule(p):
    x, y = walks(70), walks(3, 1)
    literal = lambda a, b: (np.abs(a[:, None] - b) ** p @ WEIGHTS) ** (1 / p)  # noqa: E731
    assert_allclose(run("distance", x, metric={"p": p})["distances"], literal(x, x), rtol=1e-10)
    found = run("distance", x, metric={"p": p}, y={"data": {"t": T, "values": y}})
    assert_allclose(found["distances"], literal(x, y), rtol=1e-10)


def test_nearly_equal_curves_keep_their_digits_beside_distant_ones():
    x = 1e6 + np.vstack([1e-6 * walks(4), 1e3 + 1e-6 * walks(4, 1)])
    assert_allclose(run("distance", x)["distances"], np.sqrt((x[:, None] - x) ** 2 @ WEIGHTS), rtol=1e-5)


def test_semimetrics_of_waves_have_closed_forms():
    t = np.linspace(0, 1, 201)
    x = np.array([0 * t, np.sin(2 * np.pi * t) + 5, np.sin(2 * np.pi * t) + np.sin(8 * np.pi * t)])
    far = lambda **metric: np.array(run("distance", x, t, metric=metric)["distances"])  # noqa: E731
    assert_allclose(far(type="derivative")[0, 1], 2 * np.pi * 0.5**0.5, rtol=1e-3)
    assert_allclose(far(type="fourier", size=3)[0, 2], 0.5**0.5, rtol=1e-3)
    assert_allclose(far(type="basis", basis={"type": "constant"})[0], [0, 5, 0], atol=1e-9)
    assert_allclose(far(type="pca", components=2), far(), atol=1e-9)
    assert_allclose(far(type="pls", response=[0, 1, 3]), far(), atol=1e-9)


def test_shifts_and_warps_are_forgiven():
    t = np.linspace(0, 1, 101)
    bump = lambda u: np.exp(-(((u - 0.5) / 0.08) ** 2))  # noqa: E731
    x = np.array([bump(t), bump(t - 0.1), bump(t**1.4), 2 * bump(t)])
    far = lambda **metric: np.array(run("distance", x, t, metric=metric)["distances"][0])  # noqa: E731
    assert far(type="hshift")[1] < 1e-3 * far()[1]
    assert far(type="elastic")[2] < 0.15 * far(type="elastic")[3]
    assert_allclose(far(type="elastic")[3], 2 - 2**0.5, rtol=0.02)  # ‖q‖² is the total variation, 2
    assert far(type="elastic", part="phase")[3] < 0.02 < far(type="elastic", part="phase")[2]


def test_the_elastic_distance_of_single_bumps_follows_from_their_heights():
    """Each side can be warped onto the other's, which leaves the gap between the roots of the rises."""
    t, heights = np.linspace(0, 1, 101), np.array([[1], [1], [1.5], [3]])
    x = heights * np.sin(np.pi * t ** np.array([[1], [1.4], [0.9], [1.2]])) ** 2
    found = run("distance", x, t, metric={"type": "elastic"})["distances"]
    assert_allclose(found, np.sqrt(2) * np.abs(np.sqrt(heights) - np.sqrt(heights.T)), atol=0.04)


@pytest.mark.parametrize("reach", [0.125, 1])
def test_time_warping_is_the_literal_recursion(reach):
    def literal(a, b):
        costs = np.full((len(a) + 1, len(b) + 1), np.inf)
        costs[0, 0] = 0
        for i, j in np.ndindex(len(a), len(b)):
            if abs(i - j) <= reach * (len(a) - 1):
                costs[i + 1, j + 1] = (a[i] - b[j]) ** 2 + min(costs[i, j], costs[i, j + 1], costs[i + 1, j])
        return costs[-1, -1] ** 0.5

    x = walks(5)
    assert_allclose(
        run("distance", x, metric={"type": "dtw", "reach": reach})["distances"], cdist(x, x, literal)
    )


def test_dimensions_have_their_own_metrics_and_weights():
    a, b = walks(5), walks(5, 1)
    data = {"dimensions": {"a": {"t": T, "values": a}, "b": {"t": T, "values": b}}}
    found = result(
        {"method": "distance", "data": data, "metric": {"dimensions": {"b": {"p": "inf", "weight": 3}}}}
    )
    assert_allclose(
        np.square(found["distances"]), (a[:, None] - a) ** 2 @ WEIGHTS + 3 * cdist(b, b, "chebyshev") ** 2
    )


def test_distance_correlation_sees_a_parabola_and_its_permutations_are_calibrated():
    rng = np.random.default_rng(2)

    def test(x, y):
        sides = {"x": {"scalars": {"x": x}}, "y": {"scalars": {"y": y}}}
        return result(
            {"method": "distance_correlation", **sides, "permutation_test": {"count": 99}, "seed": 1}
        )

    x = np.linspace(-1, 1, 60)
    found = test(x, x**2)
    a, b = (
        each - each.mean(0) - each.mean(1)[:, None] + each.mean()
        for each in (squareform(pdist(v[:, None])) for v in (x, x**2))
    )
    assert_allclose(
        [found["correlation"], found["permutation_test"]["statistic"]],
        (np.sum(a * b) / np.linalg.norm(a) / np.linalg.norm(b)) ** 0.5,
    )
    assert found["permutation_test"]["p_value"] == 0.01
    assert (
        0.4
        < np.mean([test(*rng.normal(size=(2, 12)))["permutation_test"]["p_value"] for _ in range(100)])
        < 0.6
    )


@pytest.mark.parametrize("own_reference", [False, True])
def test_rank_depths_count_pairs_ties_and_crossings(own_reference):
    x = (0.3 * walks(14) + np.arange(14)[:, None] / 2).round()
    others = (0.3 * walks(9, 1) + np.arange(9)[:, None]).round() if own_reference else x
    options = {"reference": {"data": {"t": T, "values": others}}} if own_reference else {}
    held = np.array([(np.minimum(a, b) <= x) & (x <= np.maximum(a, b)) for a, b in combinations(others, 2)])
    shares = (others < x[:, None]).mean(axis=1) + (others == x[:, None]).mean(axis=1) / 2
    literal = {
        "band": held.all(axis=2).mean(axis=0),
        "modified_band": held.mean(axis=0) @ WEIGHTS,
        "fraiman_muniz": (1 - np.abs(0.5 - shares)) @ WEIGHTS,
    }
    for depth, expected in literal.items():
        assert_allclose(run("depth", x, depth=depth, **options)["depths"], expected)


def test_ranks_see_the_last_bit():
    steps = (10 * walks(40)).round()
    assert_allclose(run("depth", 1 + steps * 2.0**-52)["depths"], run("depth", steps)["depths"])


def test_modal_depth_is_the_same_whether_distances_are_held_or_streamed(monkeypatch):
    x = walks(300)
    gaps = pdist(x * WEIGHTS**0.5)
    expected = np.exp(-0.5 * (squareform(gaps) / np.quantile(gaps, 0.15)) ** 2).mean(axis=1)
    assert_allclose(run("depth", x, depth="modal")["depths"], expected)
    monkeypatch.setattr(modal, "MOST_HELD", 10)
    assert_allclose(run("depth", x, depth="modal")["depths"], expected, rtol=1e-5)


def test_depths_in_the_plane_are_the_literal_counts():
    points = np.random.default_rng(3).integers(5, size=(14, 2)).astype(float)
    found = lambda depth: result({"method": "depth", "scalars": table(points), "depth": depth})["depths"]  # noqa: E731
    area = lambda a, b, c: (b - a)[0] * (c - a)[1] - (b - a)[1] * (c - a)[0]  # noqa: E731

    def inside(x, *corners):
        signs = [area(x, a, b) for a, b in zip(corners, np.roll(corners, 1, axis=0), strict=True)]
        return (min(signs) >= 0 or max(signs) <= 0) and np.all(
            (np.min(corners, axis=0) <= x) & (x <= np.max(corners, axis=0))
        )

    angles = np.linspace(0, 2 * np.pi, 5000) + 1e-4
    along = points @ [np.cos(angles), np.sin(angles)]
    assert_allclose(found("halfspace"), (along >= along[:, None]).mean(axis=1).min(axis=1))
    assert_allclose(
        found("simplicial"), [np.mean([inside(x, *each) for each in combinations(points, 3)]) for x in points]
    )
    areas = np.array([np.mean([abs(area(x, *each)) / 2 for each in combinations(points, 2)]) for x in points])
    assert_allclose(found("oja"), 1 / (1 + areas / np.linalg.det(np.cov(points.T)) ** 0.5))


@pytest.mark.parametrize(
    "depth",
    [
        "mahalanobis",
        "halfspace",
        "simplicial",
        "oja",
        "convex_hull",
        "likelihood",
        "random_projection",
        "random_tukey",
    ],
)
@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_depth_falls_away_from_the_centre(depth, dimensions):
    points = np.random.default_rng(4).normal(size=(120, dimensions))
    found = result({"method": "depth", "scalars": table(points), "depth": depth, "seed": 1})["depths"]
    assert spearmanr(found, np.linalg.norm(points, axis=1)).statistic < -0.75


def test_each_group_is_its_own_reference():
    x, groups = walks(20), np.arange(20) % 2
    found, second = run("depth", x, groups=groups, trim=0.2), run("depth", x[1::2].copy(), trim=0.2)
    assert_allclose(found["depths"][1::2], second["depths"])
    kept = np.argsort(second["depths"])[2:]
    assert_allclose(found["trimmed_mean"]["coefficients"][1], x[1::2][kept].mean(axis=0))


DETECTORS = ["boxplot", "depth_trimmed", "depth_weighted", "outliergram", "magnitude_shape"]


@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize("smoothed", [{}, {"basis": {"type": "bspline", "size": 6}}])
def test_a_shared_point_hides_no_outlier_and_makes_none(detector, smoothed):
    x = np.linspace(1, 2, 40)[:, None] * T
    x[7] = 1.5 * T + 40 * T * (T - 0.4) * (T - 1)
    assert run("outliers", x, detector=detector, resamples=30, **smoothed)["outliers"] == ["8"]
    assert run("outliers", np.ones((9, len(T))), detector=detector, resamples=3, **smoothed)["outliers"] == []


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"algorithm": "kmedoids"},
        {"linkage": "average"},
        {"metric": {"type": "dtw"}},
        {"metric": {"type": "pca"}},
        {"metric": {"type": "pca"}, "algorithm": "kmedoids"},
    ],
)
def test_planted_clusters_are_counted_found_and_predicted(options):
    truth = np.repeat([1, 2, 3], [12, 8, 5])
    x = 0.1 * walks(25) + 4 * np.sin(np.outer(truth, 4 * T))
    found = run("cluster", x, **options)
    assert found["labels"] == truth.tolist()
    new = {"t": T, "values": x[::-1] + 0.05 * walks(25, 1)}
    assert result({"method": "predict", "model": found, "data": new})["labels"] == truth[::-1].tolist()


def test_silhouettes_and_trees_are_the_textbook_ones():
    x = walks(30)
    found, gaps = run("cluster", x, linkage="complete", clusters=3), pdist(x * WEIGHTS**0.5)
    assert_allclose(found["linkage"], linkage(gaps, "complete"))
    for each in (found, run("cluster", x, clusters=3)):
        labels, expected = np.array(each["labels"]), []
        for row, label in zip(squareform(gaps), labels, strict=True):
            within = row[labels == label].sum() / (np.sum(labels == label) - 1)
            between = min(row[labels == other].mean() for other in {1, 2, 3} - {label})
            expected.append((between - within) / max(between, within))
        assert_allclose(each["silhouettes"], expected)


def test_no_other_medoids_are_better():
    x = walks(16)
    gaps, found = squareform(pdist(x * WEIGHTS**0.5)), run("cluster", x, algorithm="kmedoids", clusters=2)
    best = min(combinations(range(16), 2), key=lambda rows: gaps[list(rows)].min(axis=0).sum())
    assert sorted(int(name) - 1 for name in found["medoids"]) == list(best)


@pytest.mark.parametrize(
    "options",
    [
        {"depth": "modal"},
        {"depth": "random_tukey"},
        {"penalty": {}},
        {"metric": {"type": "derivative"}},
        {"metric": {"type": "pls", "labels": [0, 1] * 6}},
    ],
)
def test_the_depth_of_the_training_curves_is_predicted(options):
    found = run("depth", x := walks(12), **options)
    again = result({"method": "predict", "model": found, "data": {"t": T, "values": x[:5]}})
    assert_allclose(again["depths"], found["depths"][:5], rtol=1e-7)


def test_refusals_name_the_cause():
    data = {"t": T, "values": walks(6)}
    unkept = result({"method": "depth", "data": data, "keep_training": False})
    for spec, pointer, words in [
        ({"method": "distance", "metric": {"type": "dtw", "p": 1}}, "/metric", "takes no 'p'"),
        ({"method": "distance", "metric": {"type": "pls"}}, "/metric", "needs a response"),
        ({"method": "distance", "y": {"data": {**data, "t": 2 * T}}}, "/y", "reach past"),
        ({"method": "cluster", "algorithm": "kmeans", "metric": {"p": 1}}, "/algorithm", "kmedoids"),
        ({"method": "depth", "depth": "band", "bandwidth": 1}, "/depth", "takes no metric"),
        ({"method": "classify", "labels": list("aaaaab")}, "/labels", "'b' has one curve"),
        ({"method": "classify", "labels": list("aaabbb"), "neighbors": 3}, "/neighbors", "takes only"),
        ({"method": "predict", "model": unkept}, "/model", "keep_training"),
    ]:
        error = refusal({**spec, "data": data})
        assert (error.pointer, words in error.detail) == (pointer, True), error
