"""Distances, depths, outliers, clusters and classes, beside fdars."""

from importlib import import_module

import numpy as np

from benchmarks.workloads import DAYS, Workload, simulated


def _beside_fdars(
    title,
    values,
    spec,
    answer,
    function,
    arguments,
    read=np.asarray,
    target=2,
    tolerance=1e-9,
    starts=None,
    **more,
):
    def with_fdars():
        module, name = function.split(".")
        peer = getattr(import_module(f"fdars.{module}"), name)

        def call():
            runs = [peer(values, *arguments, seed=seed) for seed in range(starts or 0)]
            found = min(runs, key=lambda run: run["tot_withinss"]) if runs else peer(values, *arguments)
            return lambda: read(found)

        return call

    spec = {**spec, "data": {"t": DAYS, "values": values}, "seed": 1}
    return Workload(
        f"{title}, {len(values):,} × 365", spec, answer, {"fdars": with_fdars}, target, tolerance, **more
    )


def distances(p, target):
    # fdars integrates by Simpson's rule, and we by the trapezoid rule.
    spec, first = {"method": "distance", "metric": {"p": p}}, lambda result: result["distances"][0]
    return _beside_fdars(
        f"L{p} distances",
        simulated(2000),
        spec,
        first,
        "metric.lp_self_1d",
        (DAYS, float(p)),
        lambda found: found[0],
        target,
        1e-2,
    )


def time_warping():
    spec, first = (
        {"method": "distance", "metric": {"type": "dtw"}},
        lambda result: np.square(result["distances"][0]),
    )
    return _beside_fdars(
        "dynamic time warping", simulated(100), spec, first, "metric.dtw_self_1d", (), lambda found: found[0]
    )


def depth(kind):
    values, spec = simulated(300 if kind == "band" else 2000), {"method": "depth", "depth": kind}
    # fdars averages over t where we integrate, and gives the end points as much weight as the others.
    function, arguments, target = {
        "modal": ("modal_1d", (values, 4.0), 15),
        "modified_band": ("modified_band_1d", (values,), 2),
        "fraiman_muniz": ("fraiman_muniz_1d", (values, False), 2),
        "band": ("band_1d", (values,), 2),
        "random_projection": ("random_projection_1d", (values, 100), 2),
    }[kind]
    spec |= {"bandwidth": 4 * 364**0.5} if kind == "modal" else {}
    # Each draws its own directions, so only the mean depth can be compared.
    summary = np.mean if kind == "random_projection" else np.asarray
    offset = 0.5 * (kind == "fraiman_muniz")
    return _beside_fdars(
        f"{kind.replace('_', ' ')} depth",
        values,
        spec,
        lambda result: summary(result["depths"]) - offset,
        f"depth.{function}",
        arguments,
        summary,
        target,
        1e-2,
    )


def outliers(detector):
    function, ours, theirs = {
        "boxplot": ("depth.functional_boxplot", "depths", "depths"),
        "outliergram": ("outliers.outliergram", "depths", "mbd"),
    }[detector]
    spec = {"method": "outliers", "detector": detector}
    return _beside_fdars(
        detector,
        simulated(2000),
        spec,
        lambda result: result[ours],
        function,
        (),
        lambda found: found[theirs],
        2,
        1e-2,
    )


def k_means():
    values = simulated(2000)

    def squares(labels):
        return sum(values[labels == each].var(axis=0).sum() * np.sum(labels == each) for each in set(labels))

    spec = {"method": "cluster", "clusters": 5}
    return _beside_fdars(
        "k-means, best of 10 starts",
        values,
        spec,
        lambda result: squares(np.array(result["labels"])),
        "clustering.kmeans_fd",
        (DAYS, 5),
        lambda found: squares(found["cluster"]),
        2,
        1e-3,
        starts=10,
        minimized=True,
    )


def classes(classifier):
    labels = np.arange(2000) % 3
    values = simulated(2000) + 6 * np.cos(2 * np.pi * (DAYS / 365 + labels[:, None] / 3))
    spec = {"method": "classify", "classifier": classifier, "labels": labels, "folds": 5}
    spec |= (
        {"components": 3}
        if classifier == "lda"
        else {"neighbors": 5, "metric": {"type": "pca", "components": 3}}
    )
    return _beside_fdars(
        f"{classifier} on 3 components, 5 folds",
        values,
        spec,
        lambda result: 1 - result["cross_validation"]["error"],
        "classification.fclassif_cv",
        (DAYS, labels, classifier, 3, 5),
        lambda found: 1 - found["error_rate"],
        2,
        3e-2,
    )
