"""Panels for the parts that many results share: coefficient sets, surfaces, bands, scores and searches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from fda_engine.arrays import Array, Indices, spread
from fda_engine.basis import Grid
from fda_engine.links import Functions
from fda_methods.documents import Document, pick
from fda_methods.plots.chart import (
    BLUE,
    INK,
    MOST_LINES,
    PALETTE,
    RED,
    Chart,
    by_name,
    dots,
    heat,
    lines,
    panel,
    ribbon,
    rule,
)
from fda_methods.plots.plot import Plot
from fda_methods.vocabulary.coefficients import sample_on_grid, stored_functions


@dataclass(frozen=True)
class Shown:
    """The functions of a coefficient set that are drawn."""

    functions: Functions
    ids: list[str]
    rows: Indices
    total: int

    @classmethod
    def of(cls, stored: Document, most: int = MOST_LINES, rows: Indices | None = None) -> Self:
        total = len(stored["coefficients"])
        rows = spread(total, most) if rows is None else rows
        return cls(stored_functions(stored)[rows], [stored["ids"][row] for row in rows], rows, total)

    @cached_property
    def t(self) -> Array:
        basis = self.functions.basis
        if isinstance(basis, Grid):
            return basis.t
        return np.union1d(
            np.linspace(*basis.domain, int(np.clip(4 * basis.size, 151, 20_000))),
            basis.breaks[:: 1 + len(basis.breaks) // 50],
        )

    @cached_property
    def values(self) -> Array:
        return self.functions(self.t)

    @property
    def note(self) -> str | None:
        return f"{len(self.ids)} of {self.total:,} curves" if len(self.ids) < self.total else None

    def lines(self, color: str | Sequence[str] | None = None, **mark: Any) -> Chart:
        return lines(self.t, self.values, self.ids, color, **mark)


def ribbons(band: Document | None, rows: Sequence[int] | Indices) -> list[Chart]:
    """Pointwise, and lighter, simultaneous. Only a few can be told apart."""
    if band is None or len(rows) > len(PALETTE):
        return []
    kinds = [kind for kind in ("simultaneous_", "") if f"{kind}lower" in band]
    order = np.argsort(band["t"])
    return [
        ribbon(
            band["t"][order],
            band[f"{kind}lower"][row, order],
            band[f"{kind}upper"][row, order],
            color,
            0.1 if kind else 0.2,
        )
        for row, color in zip(rows, PALETTE, strict=False)
        for kind in kinds
    ]


def band_note(band: Document | None) -> str | None:
    if band is None:
        return None
    kinds = "pointwise, and lighter, simultaneous" if "simultaneous_lower" in band else "pointwise"
    return f"{100 * band['level']:g}% band: {kinds}"


def curves_panel(
    stored: Document, y: str = "value", band: Document | None = None, *, zero: bool = False, x: str = "t"
) -> Chart:
    shown = Shown.of(stored)
    shades = ribbons(band, shown.rows)
    return panel(
        x,
        y,
        *shades,
        rule("y", 0) if zero else None,
        shown.lines(),
        note=band_note(band) if shades else shown.note,
    )


def surface_panel(stored: Document) -> Chart:
    sample_on_grid(surface := dict(stored), 61)
    return panel("s", "t", heat(surface["s"], surface["t"], surface["values"]), width=340, height=340)


def scores_panel(ids: Sequence[str], scores: Array, prefix: str, color: str | Sequence[str] = BLUE) -> Chart:
    if scores.shape[1] == 1:
        return numbers_panel(ids, scores[:, 0], f"{prefix} 1", color)
    return panel(f"{prefix} 1", f"{prefix} 2", dots(scores[:, 0], scores[:, 1], ids, color))


def numbers_panel(
    ids: Sequence[str], values: Array, y: str, color: str | Sequence[str] = BLUE, *layers: Chart | None
) -> Chart:
    return panel("place in the data", y, *layers, dots(np.arange(1.0, len(values) + 1), values, ids, color))


def search_panel(search: Document, chosen: object) -> Chart:
    name = "lambda" if "lambda" in search else "bandwidth"
    kept, values = search[name] > 0, search["values"]
    marked = rule("x", chosen, RED) if isinstance(chosen, float) and chosen > 0 else None
    steep = bool(0 < 30 * values.min() < values.max())
    line = lines(search[name][kept], values[kept], color=INK)
    return panel(
        "λ" if name == "lambda" else name, search["criterion"].upper(), marked, line, log_x=True, log_y=steep
    )


def curves_plot(
    name: str, title: str, path: str, y: str = "value", band: str = "", *, zero: bool = False, x: str = "t"
) -> Plot:
    return Plot(
        name,
        title,
        f"{path}.basis",
        lambda result: curves_panel(pick(result, path), y, result.get(band), zero=zero, x=x),
    )


def surface_plot(field: str, title: str) -> Plot:
    return Plot(field, title, field, lambda result: surface_panel(result[field]))


def _labels(result: Document) -> Chart:
    counts = Counter(map(str, sorted(result["labels"])))
    return by_name("curves", list(counts), np.array(list(counts.values())))


EACH_DEPTH = Plot(
    "depths", "Depths", "depths", lambda result: numbers_panel(result["ids"], result["depths"], "depth")
)
LABELS = Plot("labels", "Curves by label", "labels", _labels)
SCORES = Plot(
    "scores", "Scores", "scores", lambda result: scores_panel(result["ids"], result["scores"], "score")
)
SEARCH = Plot(
    "search",
    "The choice of smoothing",
    "search.values",
    lambda result: search_panel(result["search"], result.get("lambda", result.get("bandwidth"))),
)
