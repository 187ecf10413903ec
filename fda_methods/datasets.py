"""A stored dataset: what specs read from it, and what its owner is told about it.

The document has `layout`, `ids` and optionally `generated_ids`, `time` and `notes`, and:

- `dimensions`, by name: {t, values[curve][point]}; or {t, values, ends}, the curves end to end; or
  {basis, coefficients}, perhaps with {link, intercepts}.
- `columns`, by name: an array, or a list of text and null, following `ids`.
- `point_names`, in the layouts "rows" and "columns": what the file called each t. With them such a
  file can also serve as a table, so a table that was taken for curves is still usable. In the layout
  "columns", `numbered_points` says that they are mere row numbers, and `point_labels` holds the text columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fda_engine.arrays import Array
from fda_engine.errors import InputError
from fda_engine.links import Functions
from fda_methods.documents import Document, to_document
from fda_methods.problems import listing, suggestion
from fda_methods.schema import STORED, GappyVector, Result, Vector
from fda_methods.vocabulary.coefficients import CoefficientSet, coefficient_set
from fda_methods.vocabulary.observations import Content, Ragged, Shared
from fda_methods.vocabulary.roster import Roster

Layout = Literal["rows", "columns", "long", "table"]
Cells = Array | list[str | None]

_PREVIEW = 5


class Clock(Result):
    """t counts `unit`s from `origin`."""

    origin: str
    unit: Literal["days", "hours", "minutes", "seconds"]


class CurvePreview(Result):
    id: str
    t: Vector
    values: GappyVector


class Preview(Result):
    """The first few curves, points and cells."""

    ids: list[str]
    curves: list[CurvePreview]
    columns: dict[str, list[float | str | None]]


class DatasetSummary(Result):
    layout: Layout
    curve_count: int
    """For a table, its rows."""
    point_count: int
    """The most points that a curve has, missing ones included."""
    domain: list[float] | None
    missing_count: int
    columns: list[str]
    """What `column` and `columns` can choose: scalars, and dimensions if there are several."""
    dimensions: list[str]
    time: Clock | None
    """Present if t was given as dates or times."""
    notes: list[str]
    """What was skipped or assumed in reading the file."""
    preview: Preview


@dataclass(frozen=True)
class Dataset:
    document: Document

    @property
    def roster(self) -> Roster:
        ids, time = self.document["ids"], self.document.get("time")
        clock = time and f"{time['unit']} from {time['origin']}"
        return Roster(ids, self.document.get("generated_ids", False), np.arange(len(ids)), clock=clock)

    def curves(self, names: Sequence[str] | None, field: str) -> tuple[Roster, dict[str, Content]]:
        """The dimensions with these `names`, or all. Where a curve is a column, `names` choose curves."""
        dimensions, roster = self.document["dimensions"], self.roster
        if not dimensions:
            columns = listing(list(self.document["columns"]))
            raise InputError(
                f"This dataset is a table of {columns}, with no curves. Upload it with ?layout=.", "dataset"
            )
        if names and self.document["layout"] == "columns":
            ids = [_find(name, roster.given, field) for name in names]
            ((title, curves),) = dimensions.items()
            chosen = replace(Roster.of(ids, len(ids)), clock=roster.clock)
            return chosen, {title: _content(curves)[roster.select(ids).rows]}
        titles = [_find(name, list(dimensions), field) for name in names] if names else dimensions
        return roster, {title: _content(dimensions[title]) for title in titles}

    @property
    def column_names(self) -> list[str]:
        """All that `column` can give."""
        own = (
            self.document["ids"]
            if self.document["layout"] == "columns"
            else self.document.get("point_names", [])
        )
        return [*self.document["columns"], *own]

    def column(self, name: str, field: str) -> tuple[Roster, Cells]:
        columns, point_names = self.document["columns"], self.document.get("point_names", [])
        roster = replace(self.roster, clock=None)
        if not point_names or name in columns:
            return roster, columns[_find(name, list(columns), field)]
        values = next(iter(self.document["dimensions"].values()))["values"]
        if self.document["layout"] == "columns":
            table = dict(zip(self.document["ids"], values, strict=True)) | self.document.get(
                "point_labels", {}
            )
            ids = None if self.document.get("numbered_points") else point_names
            return Roster.of(ids, len(point_names)), table[_find(name, list(table), field)]
        title = _find(name, [*columns, *point_names], field)
        return roster, columns[title] if title in columns else values[:, point_names.index(title)]

    def summary(self) -> DatasetSummary:
        document, dimensions = self.document, self.document["dimensions"]
        ids, columns = document["ids"], document["columns"]
        sampled = [each for each in dimensions.values() if "t" in each]
        contents = [_content(each) for each in dimensions.values()]
        cells = [each["values"] for each in sampled] if dimensions else columns.values()
        shown = contents[0][np.arange(min(len(ids), _PREVIEW))] if contents else None
        if isinstance(shown, Functions):
            shown = Shared(t := shown.points(_PREVIEW), shown(t))
        return DatasetSummary(
            layout=document["layout"],
            curve_count=len(ids),
            point_count=max(
                (int(np.diff(x.get("ends", [len(x["t"])]), prepend=0).max()) for x in sampled), default=0
            ),
            domain=list(contents[0].domain) if contents else None,
            missing_count=sum(
                each.count(None) if isinstance(each, list) else int(np.isnan(each).sum()) for each in cells
            ),
            columns=[*columns, *(dimensions if len(dimensions) > 1 else ())],
            dimensions=list(dimensions),
            time=Clock(**document["time"]) if "time" in document else None,
            notes=document.get("notes", []),
            preview=Preview(
                ids=ids[:_PREVIEW],
                curves=[
                    CurvePreview(id=name, t=t[:_PREVIEW], values=values[:_PREVIEW])
                    for name, (t, values) in zip(ids, shown.each() if shown else (), strict=False)
                ],
                columns={
                    name: np.asarray(each[:_PREVIEW], dtype=object).tolist() for name, each in columns.items()
                },
            ),
        )


def stored_curves(content: Content) -> Document:
    """One entry of `dimensions`."""
    if isinstance(content, Functions):
        return {
            name: value
            for name, value in to_document(coefficient_set(content, ["any"])).items()
            if name != "ids"
        }
    if isinstance(content, Shared):
        return {"t": content.t, "values": content.values}
    ends = np.cumsum([len(t) for t in content.t])
    return {"t": np.concatenate(content.t), "values": np.concatenate(content.values), "ends": ends}


def _content(curves: Document) -> Content:
    if "basis" in curves:
        return CoefficientSet.model_validate(curves, context=STORED).read()[1]
    if "ends" in curves:
        return Ragged(*(np.split(curves[name], curves["ends"][:-1]) for name in ("t", "values")))
    return Shared(curves["t"], curves["values"])


def _find(name: str, known: Sequence[str], field: str) -> str:
    """`name` as the file has it, in any letter case."""
    if name in known:
        return name
    if len(alike := [each for each in known if each.casefold() == name.strip().casefold()]) == 1:
        return alike[0]
    hint = suggestion(name, known) if known else "It has no columns of scalars."
    raise InputError(f"The dataset has no column {name[:60]!r} of this kind. {hint}", field)
