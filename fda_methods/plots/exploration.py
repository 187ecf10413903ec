"""Distances, depths, outliers, clusters and classes."""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import dendrogram

from fda_engine.arrays import Array
from fda_methods.documents import Document
from fda_methods.plots.chart import (
    BLUE,
    GREY,
    INK,
    PALETTE,
    RED,
    Chart,
    dots,
    heat,
    lines,
    panel,
    ribbon,
    rule,
    table,
)
from fda_methods.plots.parts import EACH_DEPTH, LABELS, Shown, curves_plot, scores_panel
from fda_methods.plots.plot import Plot

_MOST_LEAVES = 50


def _distances(result: Document) -> Chart:
    rows, columns = (np.arange(1.0, count + 1) for count in result["distances"].shape)
    return panel(
        "curve of y" if "y_ids" in result else "curve",
        "curve",
        heat(columns, rows, result["distances"].T),
        width=360,
        height=360,
    )


def _kept(result: Document) -> Shown | None:
    """The job's own curves, if it kept them."""
    curves = result["training"].get("observations", {}).get("curves", {})
    return Shown.of(curves) if curves.get("ids") == result["ids"] else None


def _deepest(result: Document) -> Chart:
    kept = _kept(result)
    median = Shown.of(result["median_curve"], 8)
    mean = Shown.of(result["trimmed_mean"], 8)
    names = median.ids if "groups" in result else ["median"]
    layers = median.lines(names, strokeWidth=2.5), mean.lines(mean.ids, strokeWidth=2.5, strokeDash=[5, 3])
    return panel(
        "t",
        "value",
        kept.lines(GREY, opacity=0.3) if kept else None,
        *layers,
        note=kept.note if kept else None,
    )


def _depth_against_depth(result: Document) -> Chart:
    x, y = result["group_depths"][:, :2].T
    ends, note = np.array([0, max(x.max(), y.max())]), "the first two groups, in sorted order"
    return panel(
        "depth in the first",
        "depth in the second",
        lines(ends, ends, color=GREY),
        dots(x, y, result["ids"]),
        note=note,
        width=360,
        height=360,
    )


def _boxplot(result: Document) -> Chart:
    box, flagged = result["envelopes"], result.get("outlying_values")
    layers = [
        ribbon(box["t"], box["lower"], box["upper"], BLUE, 0.1),
        ribbon(box["t"], box["central_lower"], box["central_upper"], BLUE, 0.3),
        lines(box["t"], box["median"], color=INK, strokeWidth=2.2),
    ]
    if flagged is not None:
        layers.append(lines(box["t"], flagged, result["outliers"][: len(flagged)], RED, strokeWidth=1.2))
    note = f"the median, the deepest half, the range of the rest; outliers in red: {len(result['outliers'])}"
    return panel("t", "value", *layers, note=note)


def _flagged(result: Document, x: Array, y: Array) -> list[Chart]:
    """Apart, so that thinning a large sample drops no outlier."""
    flags = np.array(result["is_outlier"])
    parts = (np.flatnonzero(~flags), BLUE), (np.flatnonzero(flags), RED)
    return [
        dots(x[rows], y[rows], [result["ids"][row] for row in rows], color)
        for rows, color in parts
        if len(rows)
    ]


def _outliergram(result: Document) -> Chart:
    size, indexes = len(result["ids"]), np.linspace(1 / len(result["ids"]), 1, 100)
    parabola = 2 * (size * indexes * (size + 1 - size * indexes) - 1) / (size * (size - 1))
    layers = (
        lines(indexes, parabola, color=GREY),
        lines(indexes, parabola - result["cutoff"], color=GREY, strokeDash=[4, 3]),
    )
    return panel(
        "modified epigraph index",
        "modified band depth",
        *layers,
        *_flagged(result, result["epigraph_indexes"], result["depths"]),
    )


def _magnitude_shape(result: Document) -> Chart:
    means = result["magnitudes"]
    x = means[:, 0] if means.shape[1] == 1 else np.linalg.norm(means, axis=1)
    return panel("mean outlyingness", "its variation", *_flagged(result, x, result["shapes"]))


def _outlier_scores(result: Document) -> Chart:
    places = np.arange(1.0, len(result["ids"]) + 1)
    return panel(
        "place in the data",
        "score",
        rule("y", result["cutoff"], RED),
        *_flagged(result, places, result["scores"]),
    )


def _clusters(result: Document) -> Chart:
    centers, kept = Shown.of(result["centers"]), _kept(result)
    names = [
        f"{name} ({result['sizes'][row]:,})" for row, name in zip(centers.rows, centers.ids, strict=True)
    ]
    if centers.total > len(PALETTE):
        return panel("t", "value", centers.lines())
    members = (
        kept.lines([names[result["labels"][row] - 1] for row in kept.rows], opacity=0.25, strokeWidth=1)
        if kept
        else None
    )
    return panel(
        "t",
        "value",
        centers.lines(names, strokeWidth=3),
        members,
        note="the centres, with each cluster's size",
    )


def _dendrogram(result: Document) -> Chart:
    tree, ids, count = result["linkage"], result["ids"], len(result["sizes"])
    found = dendrogram(np.array(tree), _MOST_LEAVES, "lastp", no_plot=True)
    leaves = [
        ids[leaf] if leaf < len(ids) else f"({tree[leaf - len(ids), 3]:.0f} curves)"
        for leaf in found["leaves"] or ()
    ]
    links = lines(np.array(found["dcoord"]), np.array(found["icoord"]), color=INK, strokeWidth=1.2, opacity=1)
    names = dots(np.zeros(len(leaves)), 5 + 10.0 * np.arange(len(leaves)), leaves, INK)
    names["mark"] = {"type": "text", "align": "right", "dx": -4, "fontSize": 10}
    names["encoding"]["text"] = {"field": "id"}
    cut = rule("x", float(tree[-count : 2 - count or None, 2].mean()), RED) if 1 < count < len(ids) else None
    chart = panel("height", "", links, names, cut, width=440, height=max(120, 12 * len(leaves)))
    for layer in chart["layer"][:2]:
        layer["encoding"]["y"]["axis"] = None
    return chart


def _silhouettes(result: Document) -> Chart:
    order = np.lexsort((-result["silhouettes"], result["labels"]))
    ids, labels = ([str(result[field][row]) for row in order] for field in ("ids", "labels"))
    layers = (
        rule("y", result["silhouette"]),
        dots(np.arange(1.0, len(order) + 1), result["silhouettes"][order], ids, labels),
    )
    return panel("curves, by cluster", "silhouette", *layers, note=f"mean {result['silhouette']:.3f}")


def _counts(result: Document) -> Chart:
    line = lines(
        np.array(result["search"]["clusters"], float), result["search"]["silhouette"], point={"color": BLUE}
    )
    return panel("clusters", "mean silhouette", rule("x", len(result["sizes"]), RED), line)


def _confusion(result: Document) -> Chart:
    found = result["cross_validation"]
    chart = table("taken for", "true class", result["classes"], np.array(found["confusion"]))
    return chart | {"title": {"text": f"error {found['error']:.1%} in {found['folds']} folds"}}


DISTANCES = (Plot("distances", "Distances", "distances", _distances),)
DEPTHS = (
    Plot("median", "The median and the trimmed mean (dashed)", "median_curve.basis", _deepest),
    EACH_DEPTH,
    Plot("dd", "Depth against depth", "group_depths.0.1", _depth_against_depth),
)
OUTLIERS = (
    Plot("boxplot", "Functional boxplot", "envelopes", _boxplot),
    Plot("outliergram", "Outliergram", "epigraph_indexes", _outliergram),
    Plot("magnitude_shape", "Magnitude and shape", "magnitudes", _magnitude_shape),
    Plot("scores", "Scores and their cut-off", "scores", _outlier_scores),
)
CLUSTERS = (
    Plot("clusters", "Clusters", "centers", _clusters),
    Plot("dendrogram", "Dendrogram", "linkage", _dendrogram),
    Plot("silhouettes", "Silhouettes", "silhouettes", _silhouettes),
    Plot("search", "The choice of a count", "search", _counts),
)
CLASSES = (
    curves_plot("discriminants", "Discriminants", "discriminants", "weight", zero=True),
    Plot(
        "scores",
        "Scores by class",
        "scores",
        lambda result: scores_panel(result["ids"], result["scores"], "score", result["labels"]),
    ),
    Plot("confusion", "Cross-validation", "cross_validation", _confusion),
    replace(LABELS, when=lambda result: "cross_validation" not in result),
)
