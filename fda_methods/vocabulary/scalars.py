"""The forms in which numbers and labels that belong to curves arrive."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import Field

from fda_engine.arrays import Array, Indices
from fda_engine.errors import InputError
from fda_methods.datasets import Cells, Dataset
from fda_methods.documents import row_ids, steps_of
from fda_methods.inputs import DatasetReference, JobReference, current_inputs
from fda_methods.schema import WHOLE, Ids, Matrix, Spec, Vector
from fda_methods.vocabulary.data import part_of_result
from fda_methods.vocabulary.roster import Roster

Label = str | bool | int | float
LabelList = Annotated[list[Label | None], Field(min_length=1, fail_fast=True)]


class _Named(Spec):
    ids: Ids | None = None
    generated_ids: bool | None = None


class NamedScalars(_Named):
    """One number for each curve."""

    values: Vector


class NamedRows(_Named):
    """A row of numbers for each curve."""

    values: Matrix


class NamedLabels(_Named):
    """One label for each curve."""

    values: LabelList | Vector


class DatasetColumn(DatasetReference):
    """A column of a dataset."""

    column: str


class DatasetColumns(DatasetReference):
    """Several columns of a dataset."""

    columns: Ids


class JobScalars(JobReference):
    """A per-curve list from another job's result, with that job's ids."""

    column: Annotated[int, Field(ge=0), WHOLE] | None = None
    """If the field has a row for each curve, as `scores` has: the entry to take, from 0."""


Scalars = Vector | NamedScalars | DatasetColumn | JobScalars
Rows = Matrix | NamedRows | DatasetColumns | Scalars
Labels = LabelList | Vector | NamedLabels | DatasetColumn | JobScalars


def numbers(scalars: Scalars, roster: Roster) -> Array:
    """The number of each curve in `roster`, in its order."""
    if (found := rows(scalars, roster)).shape[1] != 1:
        raise InputError(f"This has {found.shape[1]} numbers for each curve. Choose one with column, from 0.")
    return found[:, 0]


def rows(given: Rows, roster: Roster) -> Array:
    """The row of numbers of each curve in `roster`, in its order."""
    if isinstance(given, DatasetColumns):
        return np.hstack(
            [rows(DatasetColumn(dataset=given.dataset, column=name), roster) for name in given.columns]
        )
    cells = _matched(given, roster)
    found = np.empty(len(cells)) if isinstance(cells, list) else cells
    for row, cell in enumerate(cells if isinstance(cells, list) else ()):
        try:
            found[row] = np.nan if cell is None else float(cell)
        except ValueError:
            message = (
                f"Numbers are needed, but this holds labels: {roster.ids[row]!r} has {str(cell)[:60]!r}."
            )
            raise InputError(message) from None
    found = found.reshape(len(roster), -1)
    _refuse_missing(np.flatnonzero(~np.isfinite(found).all(axis=1)).tolist(), roster)
    return found


def labels(given: Labels, roster: Roster) -> list[str | None]:
    """The label of each curve in `roster` as text, so that 2, 2.0 and "2" are one label."""
    cells = _matched(given, roster)
    if isinstance(cells, np.ndarray) and cells.ndim > 1:
        raise InputError("This has several numbers for each curve. Choose one with column, from 0.")
    return [label_text(cell) for cell in (cells if isinstance(cells, list) else cells.tolist())]


def levels(given: Labels, roster: Roster) -> tuple[list[str], Indices]:
    """The distinct labels, sorted (by size, if they are numbers), and each curve's index among them."""
    found = labels(given, roster)
    _refuse_missing([row for row, label in enumerate(found) if label is None], roster)
    distinct = {label for label in found if label is not None}
    try:
        ordered = sorted(distinct, key=lambda label: (float(label), label))
    except ValueError:
        ordered = sorted(distinct)
    places: dict[str | None, int] = {label: place for place, label in enumerate(ordered)}
    return ordered, np.array([places[label] for label in found])


@lru_cache(1024, typed=True)
def label_text(cell: Label | None) -> str | None:
    if isinstance(cell, float):
        return None if np.isnan(cell) else str(int(cell)) if cell.is_integer() else repr(cell)
    if isinstance(cell, bool) or str(cell).lower() in ("true", "false"):
        return str(cell).lower()
    return None if cell is None else str(cell)


def roster_of(given: Scalars | Labels) -> Roster:
    return _read(given)[0]


def _matched(given: Rows | Labels, roster: Roster) -> Array | list[Label | None]:
    own, cells = _read(given)
    picked = roster.match(own).rows
    return [cells[row] for row in picked] if isinstance(cells, list) else cells[picked]


def _read(given: Rows | Labels) -> tuple[Roster, Cells | list[Label | None]]:
    cells: Cells | list[Label | None]
    if isinstance(given, np.ndarray | list):
        own, cells = Roster.of(None, len(given)), given
    elif isinstance(given, DatasetColumn):
        own, cells = Dataset(current_inputs().dataset(given.dataset)).column(given.column, "column")
    elif isinstance(given, JobScalars):
        own, cells = _from_job(given)
    else:
        assert not isinstance(given, DatasetColumns)
        own, cells = Roster.of(given.ids, len(given.values), given.generated_ids), given.values
    return own, cells


def _from_job(given: JobScalars) -> tuple[Roster, Cells]:
    result, part = current_inputs().result(given.job), part_of_result(given)
    ids, generated = row_ids(result, steps_of(given.field)[0])
    if not isinstance(part, np.ndarray | list) or len(part) != len(ids) or isinstance(part[0], dict):
        raise InputError(
            f"The field {given.field!r} of that job is not a list with an entry for each curve.", "field"
        )
    if given.column is not None:
        if np.ndim(part) != 2 or given.column >= np.shape(part)[1]:
            raise InputError(
                f"The field {given.field!r} has no column {given.column}; they count from 0.", "column"
            )
        part = np.asarray(part)[:, given.column]
    return Roster.of(ids, len(ids), generated), part


def _refuse_missing(missing: Sequence[int], roster: Roster) -> None:
    if missing:
        raise InputError(
            f"The value for {roster.ids[missing[0]]!r} is missing. Fill it in, or leave that out with select."
        )
