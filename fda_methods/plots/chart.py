"""The marks from which every plot is made.

Users' text goes only into data values and the titles of panels. Vega-Lite builds expressions from field
names, axis titles and sort orders, so those are always ours.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from fda_engine.arrays import Array, Indices, spread
from fda_methods.documents import Document

Chart = Document

# Okabe and Ito's colours, which stay distinct under every common colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW, GREY, INK = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#C9BC1E", "#8A9199", "#1B2430",
)  # fmt: skip
PALETTE = [BLUE, RED, GREEN, ORANGE, PURPLE, SKY, INK, YELLOW]
MOST_LINES, MOST_PANELS = 100, 6
_MOST_POINTS, _MOST_DOTS, _MOST_CELLS = 400, 3000, 70

STYLE = {
    "aria": False,
    "background": "white",
    "font": "Liberation Sans, Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "title": {"anchor": "start", "color": INK, "subtitleColor": "#5B6570", "fontSize": 11, "offset": 8},
    "axis": {
        "gridColor": "#EEF0F2",
        "domainColor": "#C4CAD0",
        "tickColor": "#C4CAD0",
        "labelColor": "#4A5460",
        "titleColor": "#4A5460",
        "titleFontWeight": "normal",
        "tickCount": 6,
        "labelOverlap": True,
    },
    "legend": {
        "orient": "bottom",
        "labelLimit": 150,
        "symbolOpacity": 1,
        "titleFontWeight": "normal",
    },
    "range": {"category": PALETTE},
}


def label(text: object, most: int = 40) -> str:
    """Short, and free of the characters that XML cannot hold."""
    clean = re.sub("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]", "\ufffd", str(text))
    if re.fullmatch("__.*__|constructor|[a-z]+[A-Z][a-zA-Z]+", clean):  # Vega keys objects by labels
        clean += "\u200b"
    return clean if len(clean) <= most else f"{clean[: most // 2]}…{clean[1 - most // 2 :]}"


def notes(*parts: str | None) -> str:
    return "; ".join(filter(None, parts))


def panel(
    x: str,
    y: str,
    *layers: Chart | None,
    note: str | None = None,
    log_x: bool = False,
    log_y: bool = False,
    width: int = 520,
    height: int = 300,
) -> Chart:
    def axis(field: str, title: str, *, log: bool) -> Document:
        scale = {"type": "log"} if log else {"zero": False, "nice": field == "y"}
        return {
            "field": field,
            "type": "quantitative",
            "title": title,
            "scale": scale,
            "axis": {"format": ".3~g" if log else ".12~g"},
        }

    axes = {"x": axis("x", x, log=log_x), "y": axis("y", y, log=log_y)}
    placed = [
        {
            **each,
            "encoding": {
                name: axes[name] | own if name in axes else own for name, own in each["encoding"].items()
            },
        }
        for each in layers
        if each
    ]
    return {"width": width, "height": height, "layer": placed} | ({"title": {"text": note}} if note else {})


def panels(charts: Sequence[tuple[str, Chart]], total: int | None = None, height: int = 160) -> Chart:
    """Side by side under their names. `total` is how many there could have been."""
    if len(charts) == 1:
        return {**charts[0][1], "title": {"text": label(charts[0][0], 80)}}
    small = [
        {**chart, "width": 235, "height": height, "title": {"text": label(name)}}
        for name, chart in charts[:MOST_PANELS]
    ]
    total = total or len(charts)
    note = {"title": {"text": f"{len(small)} of {total:,}"}} if total > len(small) else {}
    return {"concat": small, "columns": 2, "resolve": {"scale": {"color": "independent"}}, **note}


def lines(
    x: Array,
    y: Array,
    names: Sequence[str] | None = None,
    color: str | Sequence[str] | None = None,
    **mark: Any,
) -> Chart:
    """A line for each row of `y`, in order of its points. `color` is one colour, or a legend entry for each.

    Without it, a few named lines are told apart, and many are alike.
    """
    y = np.atleast_2d(y)
    color = color or (names if names and 1 < len(y) <= len(PALETTE) else BLUE)
    rows = []
    for row, (own_x, own_y) in enumerate(zip(np.broadcast_to(x, y.shape), y, strict=True)):
        kept = _outline(own_y, _MOST_POINTS // (1 + (len(y) > 40)))
        rows.append({"row": row, "x": own_x[kept], "y": own_y[kept], "step": np.arange(len(kept))})
        rows[-1] |= {"id": label(names[row])} if names else {}
        rows[-1] |= {} if isinstance(color, str) else {"key": label(color[row])}
    faint = {"strokeWidth": 1, "opacity": max(0.25, 3 / len(y) ** 0.5) * 0.8} if len(y) > len(PALETTE) else {}
    encoding = {"detail": {"field": "row"}, "order": {"field": "step", "type": "quantitative"}}
    return _layer(
        {"type": "line", "strokeWidth": 1.8, **faint, **mark}, rows, color, encoding, named=bool(names)
    )


def dots(
    x: Array, y: Array, names: Sequence[str] | None = None, color: str | Sequence[str] = BLUE, **mark: Any
) -> Chart:
    kept = spread(len(x), _MOST_DOTS)
    row: Document = {"x": x[kept], "y": y[kept]} | (
        {"id": [label(names[each]) for each in kept]} if names else {}
    )
    row |= {} if isinstance(color, str) else {"key": [label(color[each]) for each in kept]}
    size = float(np.clip(400 / max(1, len(kept)) ** 0.5, 9, 50))
    return _layer(
        {"type": "circle", "size": size, "opacity": 0.75, **mark}, [row], color, {}, named=bool(names)
    )


def ribbon(x: Array, lower: Array, upper: Array, color: str = BLUE, opacity: float = 0.2) -> Chart:
    kept = spread(len(x), _MOST_POINTS)
    row = {"x": x[kept], "y": lower[kept], "y2": upper[kept]}
    return _layer({"type": "area", "opacity": opacity}, [row], color, {"y2": {"field": "y2"}})


def bars(edges: Array, heights: Array, color: str = BLUE, **mark: Any) -> Chart:
    row = {"x": edges[:-1], "x2": edges[1:], "y": heights, "y2": 0 * heights}
    return _layer(
        {"type": "rect", "opacity": 0.7, "stroke": "white", "strokeWidth": 0.5, **mark},
        [row],
        color,
        {"x2": {"field": "x2"}, "y2": {"field": "y2"}},
    )


def spans(intervals: Array, color: str = ORANGE) -> Chart | None:
    """Stretches of x, shaded from top to bottom."""
    row = {"x": intervals[:, 0].copy(), "x2": intervals[:, 1].copy()}
    return (
        _layer({"type": "rect", "opacity": 0.13}, [row], color, {"x2": {"field": "x2"}})
        if len(intervals)
        else None
    )


def rule(axis: str, value: float, color: str = GREY, **mark: Any) -> Chart:
    return _layer({"type": "rule", "strokeDash": [4, 3], **mark}, [{axis: np.array([value])}], color, {})


def heat(x: Array, y: Array, values: Array) -> Chart:
    """`values` is [x, y]. Colours diverge from 0 if the values have both signs."""
    rows, columns = spread(len(x), _MOST_CELLS), spread(len(y), _MOST_CELLS)
    (left, bottom), (right, top) = (
        np.meshgrid(_edges(x[rows])[own], _edges(y[columns])[own], indexing="ij")
        for own in (slice(-1), slice(1, None))
    )
    cells = values[np.ix_(rows, columns)].ravel()
    row = {"x": left.ravel(), "x2": right.ravel(), "y": bottom.ravel(), "y2": top.ravel(), "value": cells}
    reach = float(np.abs(cells).max())
    scale = (
        {"scheme": "blueorange", "domain": [-reach, reach]}
        if cells.min() < 0 < cells.max()
        else {"scheme": "viridis"}
    )
    legend = {
        "format": ".3~g",
        "orient": "right",
        "title": None,
        "gradientLength": 140,
        "gradientThickness": 10,
    }
    color = {"field": "value", "type": "quantitative", "scale": scale, "legend": legend}
    encoding = {
        "y": {"scale": {"zero": False, "nice": False}},
        "x2": {"field": "x2"},
        "y2": {"field": "y2"},
        "color": color,
        "tooltip": {"field": "value", "format": ".4~g"},
    }
    # Cells overlap a little, or hairlines would show between them.
    return _layer({"type": "rect", "x2Offset": 0.7, "y2Offset": -0.7}, [row], BLUE, encoding)


def by_name(
    title: str, names: Sequence[str], values: Array, lower: Array | None = None, upper: Array | None = None
) -> Chart:
    """A bar for each of the first names, with its interval if it has one."""
    row = {"name": [label(each) for each in names[:30]], "x": values[:30]}
    row |= {} if lower is None or upper is None else {"lower": lower[:30], "upper": upper[:30]}
    x = {"type": "quantitative", "title": title}
    layers = [
        {
            "mark": {"type": "bar", "color": BLUE, "opacity": 0.7, "height": {"band": 0.6}},
            "encoding": {"x": x | {"field": "x"}},
        }
    ]
    if "lower" in row:
        layers.append(
            {
                "mark": {"type": "rule", "color": INK},
                "encoding": {"x": x | {"field": "lower"}, "x2": {"field": "upper"}},
            }
        )
    y = {"field": "name", "type": "nominal", "title": None, "sort": None}
    return {
        "width": 480,
        "height": 30 + 20 * min(30, len(names)),
        **_data([row]),
        "encoding": {"y": y},
        "layer": layers,
    }


def table(x: str, y: str, names: Sequence[str], counts: Array) -> Chart:
    """Counts as [y, x] in shaded cells."""
    shown = [label(each) for each in names[:30]]
    row = {
        "y": np.repeat(shown, len(shown)).tolist(),
        "x": shown * len(shown),
        "count": counts[:30, :30].ravel(),
    }
    axes = {
        name: {"field": name, "type": "nominal", "title": title, "sort": None}
        for name, title in (("x", x), ("y", y))
    }
    shade = {
        "field": "count",
        "type": "quantitative",
        "scale": {"range": ["white", SKY], "interpolate": "rgb"},
        "legend": None,
    }
    layers = [
        {"mark": "rect", "encoding": {"color": shade}},
        {"mark": {"type": "text", "color": INK}, "encoding": {"text": {"field": "count"}}},
    ]
    side = min(440, 70 * len(shown))
    return {"width": side, "height": side, **_data([row]), "encoding": axes, "layer": layers}


def _layer(
    mark: Document,
    rows: list[Document],
    color: str | Sequence[str],
    encoding: Document,
    *,
    named: bool = False,
) -> Chart:
    encoding = {name: {} for name in "xy" if name in rows[0]} | encoding
    if isinstance(color, str):
        mark = {"color": color, **mark}
    else:
        encoding["color"] = {
            "field": "key",
            "type": "nominal",
            "title": None,
            "sort": None,
            "legend": {"columns": 4},
        }
    return {
        **_data(rows),
        "mark": mark,
        "encoding": encoding | ({"tooltip": {"field": "id"}} if named else {}),
    }


def _data(rows: list[Document]) -> Document:
    """Lists in a few rows are far shorter, as JSON, than a row for each point."""
    lists = [name for name, value in rows[0].items() if isinstance(value, list | np.ndarray)]
    return {"data": {"values": rows}, "transform": [{"flatten": lists}]}


def _outline(values: Array, most: int) -> Indices:
    """The places that a long line needs: the ends, and the least and greatest of each stretch."""
    if len(values) <= most:
        return np.arange(len(values))
    starts = np.arange(0, len(values), width := -(-2 * len(values) // most))
    stretches = np.pad(values, (0, len(starts) * width - len(values)), "edge").reshape(-1, width)
    return np.unique(
        np.concatenate(
            [[0, len(values) - 1], starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)]
        )
    )


def _edges(centers: Array) -> Array:
    if len(centers) == 1:
        edges: Array = centers + np.array([-0.5, 0.5])
        return edges
    middles = (centers[1:] + centers[:-1]) / 2
    return np.concatenate([2 * centers[:1] - middles[:1], middles, 2 * centers[-1:] - middles[-1:]])
