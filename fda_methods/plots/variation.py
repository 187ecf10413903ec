"""Components, canonical pairs, warps and outlines."""

import numpy as np

from fda_engine.arrays import Array
from fda_methods.documents import Document
from fda_methods.plots.chart import (
    BLUE,
    GREY,
    INK,
    MOST_PANELS,
    RED,
    Chart,
    bars,
    by_name,
    dots,
    label,
    lines,
    notes,
    panel,
    panels,
    rule,
)
from fda_methods.plots.parts import SCORES, SEARCH, Shown, curves_panel, curves_plot, ribbons, surface_plot
from fda_methods.plots.plot import Plot
from fda_methods.plots.testing import NULL

_MOVES = ["mean", "+ 2 sd", "− 2 sd"]


def _moved(result: Document, mean: Document, components: Document, t: Array) -> Array:
    """As [component, move, point]."""
    rows = np.arange(min(len(result["variances"]), MOST_PANELS))
    steps = 2 * np.sqrt(result["variances"][rows, None]) * Shown.of(components, rows=rows).functions(t)
    moved: Array = Shown.of(mean).functions(t) + np.array([0, 1, -1])[:, None] * steps[:, None]
    return moved


def _shares(result: Document) -> list[str]:
    return [f"PC{place}: {share:.1%}" for place, share in enumerate(result["explained"], 1)]


def _mode_lines(x: Array, moves: Array) -> list[Chart]:
    x = np.broadcast_to(x, moves.shape)
    return [lines(x[row], moves[row], [_MOVES[row]], color) for row, color in ((1, RED), (2, BLUE), (0, INK))]


def _modes(result: Document) -> Chart:
    t = Shown.of(result["mean"]).t
    charts = [
        panel("t", "value", *_mode_lines(t, each))
        for each in _moved(result, result["mean"], result["components"], t)
    ]
    return panels(list(zip(_shares(result), charts, strict=False)), len(result["variances"]))


def _components(result: Document) -> Chart:
    rows = np.arange(min(len(result["variances"]), MOST_PANELS))
    shown = Shown.of(result["components"], rows=rows)
    band = None if "curves" in result else result.get("band")
    charts = [
        panel("t", "weight", *ribbons(band, [row]), rule("y", 0), lines(shown.t, shown.values[row]))
        for row in rows.tolist()
    ]
    return panels(list(zip(_shares(result), charts, strict=False)), shown.total)


def _scree(result: Document) -> Chart:
    shares = 100 * result["explained"][:50]
    places = np.arange(1.0, len(shares) + 1)
    layers = (
        bars(np.append(places, len(places) + 1) - 0.5, shares),
        lines(places, shares.cumsum(), color=INK, point={"color": INK}),
    )
    chart = panel("component", "% of the variance", *layers, note="the line is cumulative")
    chart["layer"][0]["encoding"]["x"]["axis"] = {"tickMinStep": 1, "grid": False}
    return chart


def _plane(field: Document) -> list[Document]:
    """The first two dimensions, if they share a domain."""
    pair = list(field.get("dimensions", {}).values())[:2]
    return pair if len(pair) == 2 and pair[0]["basis"]["domain"] == pair[1]["basis"]["domain"] else []


def _plane_panel(field: Document, *layers: Chart) -> Chart:
    """Both axes have the same units, so that a shape is not distorted."""
    first, second = map(label, list(field["dimensions"])[:2])
    chart = panel(
        "first dimension",
        "second dimension",
        *layers,
        note=f"{second} against {first}",
        width=340,
        height=340,
    )
    ends = {
        name: np.concatenate([row[name] for each in layers for row in each["data"]["values"]])
        for name in "xy"
    }
    reach = 0.53 * max(np.ptp(each) for each in ends.values())
    for name, each in ends.items():
        middle = (each.min() + each.max()) / 2
        chart["layer"][0]["encoding"][name]["scale"] = {
            "domain": [middle - reach, middle + reach],
            "nice": False,
        }
    return chart


def _modes_in_plane(result: Document) -> Chart:
    means, components = _plane(result["mean"]), _plane(result["components"])
    t = Shown.of(means[0]).t
    x, y = (_moved(result, *pair, t) for pair in zip(means, components, strict=True))
    charts = [_plane_panel(result["mean"], *_mode_lines(*pair)) for pair in zip(x, y, strict=True)]
    return panels(list(zip(_shares(result), charts, strict=False)), len(result["variances"]), height=235)


def _outlines(result: Document) -> Chart:
    t = Shown.of(_plane(result["mean"])[0]).t
    (x, y), mean = ([Shown.of(each) for each in _plane(result[field])] for field in ("curves", "mean"))
    return _plane_panel(
        result["mean"],
        lines(x.functions(t), y.functions(t), x.ids, BLUE),
        lines(mean[0].functions(t), mean[1].functions(t), color=INK, strokeWidth=2.5),
    )


def _weights(side: str) -> Plot:
    def draw(result: Document) -> Chart:
        weights = result[f"{side}_weights"]
        if isinstance(weights, dict):
            return curves_panel(weights, "weight", zero=True)
        return panels(
            [
                (f"CV{place}", by_name("weight", result[f"{side}_names"], row))
                for place, row in enumerate(weights, 1)
            ]
        )

    return Plot(f"{side}_weights", f"Canonical weights of {side}", f"{side}_weights", draw)


def _canonical_scores(result: Document) -> Chart:
    pairs = zip(
        result["correlations"][:MOST_PANELS], result["x_scores"].T, result["y_scores"].T, strict=False
    )
    return panels(
        [
            (f"CV{place}: r = {r:.3f}", panel("score of x", "score of y", dots(x, y, result["ids"])))
            for place, (r, x, y) in enumerate(pairs, 1)
        ]
    )


def _registration(result: Document) -> Chart:
    """A registered curve at t is the original at h(t), so the originals need not be stored."""
    after = Shown.of(result["curves"])
    t = after.t[:: 1 + len(after.t) // 2000]
    moved = Shown.of(result["warps"]).functions(t)
    values = after.functions(t)
    low, high = after.functions.domain
    if "shifts" in result and after.functions.basis.period == high - low:
        moved, values = (
            t,
            np.vstack(
                [
                    after.functions[np.array([row])]((t - h[0] + t[0] - low) % (high - low) + low)
                    for row, h in enumerate(moved)
                ]
            ),
        )
    raw = np.mean(
        [np.interp(t, *pair) for pair in zip(np.broadcast_to(moved, values.shape), values, strict=True)],
        axis=0,
    )
    before = panel(
        "t", "value", lines(moved, values, after.ids, GREY), lines(t, raw, color=INK, strokeWidth=2.5)
    )
    aligned = panel(
        "t", "value", after.lines(BLUE), lines(after.t, after.values.mean(axis=0), color=INK, strokeWidth=2.5)
    )
    chart = panels([("before", before), ("after", aligned)], height=260)
    return chart | {
        "resolve": {"scale": {"y": "shared"}},
        "title": {"text": notes(after.note, "black: their mean")},
    }


COMPONENTS = (
    Plot("modes", "The mean plus (red) and minus (blue) 2 sd of each component", "components", _modes),
    Plot(
        "outlines",
        "The mean plus (red) and minus (blue) 2 sd, in the plane",
        "mean",
        _modes_in_plane,
        lambda result: _plane(result["mean"]),
        joint=True,
    ),
    Plot("components", "Components", "components", _components),
    Plot("scree", "Variance explained", "explained", _scree),
    SCORES,
    curves_plot("curves", "Curves inferred from their points", "curves", band="band"),
    surface_plot("covariance", "Covariance"),
    SEARCH,
)
CANONICAL = (
    _weights("x"),
    _weights("y"),
    Plot("scores", "Canonical scores", "x_scores", _canonical_scores),
    NULL,
)
REGISTRATION = (
    Plot(
        "registration",
        "Before and after registration",
        "curves",
        _registration,
        lambda result: "warps" in result,
    ),
    curves_plot("warps", "Warps", "warps", "h(t)"),
)
OUTLINES = (
    Plot(
        "outlines",
        "Aligned outlines and their mean",
        "mean",
        _outlines,
        lambda result: _plane(result["mean"]),
        joint=True,
    ),
)
