"""Fits, densities and summaries of curves."""

from collections.abc import Iterator

import numpy as np

from fda_engine.arrays import Array
from fda_engine.basis import Grid
from fda_engine.links import Linked
from fda_methods.documents import Document
from fda_methods.plots.chart import (
    BLUE,
    GREY,
    INK,
    MOST_PANELS,
    PALETTE,
    Chart,
    bars,
    dots,
    lines,
    notes,
    panel,
    panels,
    ribbon,
    rule,
)
from fda_methods.plots.parts import SEARCH, Shown, band_note, curves_plot, ribbons, surface_plot
from fda_methods.plots.plot import Plot


def _observed(result: Document) -> Iterator[tuple[Shown, Array, Array]]:
    for each in result["preview"]:
        shown = Shown.of(result["curves"], rows=np.array([each["row"]]))
        inside = (shown.t[0] <= each["t"]) & (each["t"] <= shown.t[-1])
        yield shown, each["t"][inside], each["values"][inside]


def _fit(result: Document) -> Chart:
    charts = [
        (
            shown.ids[0],
            panel(
                "t",
                "value",
                *ribbons(result.get("band"), shown.rows),
                dots(t, values, color=GREY),
                shown.lines(),
            ),
        )
        for shown, t, values in _observed(result)
    ]
    return panels(charts, len(result["ids"]))


def _residuals(result: Document) -> Chart:
    charts = [
        (shown.ids[0], panel("t", "residual", rule("y", 0), dots(t, values - shown.functions(t)[0])))
        for shown, t, values in _observed(result)
    ]
    return panels(charts, len(result["ids"]))


def _is_smooth(result: Document) -> bool:
    functions = Shown.of(result["curves"], 1).functions
    gained = isinstance(functions, Linked) and functions.link != "exp"
    return not isinstance(functions.basis, Grid) and functions.basis.highest_derivative + gained >= 3


def _phase_plane(result: Document) -> Chart:
    shown = Shown.of(result["curves"], 4)
    t = np.linspace(*shown.functions.domain, 400)
    velocity, acceleration = (shown.functions.derivative(order)(t) for order in (1, 2))
    layers = (
        rule("x", 0),
        rule("y", 0),
        lines(velocity, acceleration, shown.ids),
        dots(velocity[:, 0], acceleration[:, 0], color=INK),
    )
    return panel(
        "velocity",
        "acceleration",
        *layers,
        note=notes(shown.note, "dots mark the start"),
        width=400,
        height=360,
    )


def _histograms(result: Document) -> Chart:
    shown, counted = Shown.of(result["curves"], MOST_PANELS), result["histogram"]
    charts = [
        (
            name,
            panel(
                "value",
                "density",
                bars(counted["edges"], counted["heights"][row], GREY, opacity=0.4),
                lines(shown.t, values),
            ),
        )
        for name, row, values in zip(shown.ids, shown.rows, shown.values, strict=True)
    ]
    return panels(charts, shown.total)


def _mean(result: Document) -> Chart:
    mean, layers = Shown.of(result["mean"]), ribbons(result.get("band"), [0])
    if deviation := result.get("standard_deviation"):
        order = np.argsort(deviation["t"])
        center, width = mean.functions(t := deviation["t"][order])[0], deviation["values"][order]
        layers.insert(0, ribbon(t, center - width, center + width, GREY, 0.15))
    note = notes(deviation and "grey: ± 1 standard deviation", band_note(result.get("band")))
    return panel("t", "value", *layers, mean.lines(BLUE), note=note)


def _group_means(result: Document) -> Chart:
    means = {name: Shown.of(group["mean"]) for name, group in list(result["groups"].items())[: len(PALETTE)]}
    return panel("t", "mean", *(each.lines([name]) for name, each in means.items()))


CURVES = (
    curves_plot("curves", "Curves", "curves", band="band"),
    Plot("phase_plane", "Phase plane", "curves", _phase_plane, _is_smooth),
)
FITS = (
    Plot("fit", "The fit over the data", "preview", _fit),
    CURVES[0],
    Plot("residuals", "Residuals", "preview", _residuals),
    SEARCH,
    CURVES[1],
)
DENSITIES = (
    Plot("fit", "The density over the data", "histogram", _histograms),
    curves_plot("curves", "Densities", "curves", "density", x="value"),
    SEARCH,
)
SUMMARIES = (
    Plot("mean", "Mean", "mean", _mean),
    Plot("groups", "Means of the groups", "groups", _group_means),
    surface_plot("covariance", "Covariance"),
    surface_plot("correlation", "Correlation"),
    surface_plot("cross_correlation", "Cross-correlation"),
)
