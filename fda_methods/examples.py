"""The data sets that ship with the service."""

import csv
from functools import cache
from importlib.resources import files

import numpy as np

from fda_engine.arrays import Array
from fda_engine.errors import InputError
from fda_methods.problems import listing, suggestion

_CURVES = [
    "example:gait_hip",
    "example:gait_knee",
    "example:growth_height",
    "example:weather_log_precipitation",
    "example:weather_precipitation",
    "example:weather_temperature",
]
_TABLES = ["example:growth_children", "example:weather_stations"]


@cache
def example_curves(dataset: str) -> tuple[list[str], Array, Array]:
    """The ids, t and values of a set of curves."""
    header, *rows = _read(dataset, _CURVES, "curves")
    numbers = np.array([row[1:] for row in (header, *rows)], dtype=float)
    numbers.flags.writeable = False
    return [row[0] for row in rows], numbers[0], numbers[1:]


@cache
def example_column(dataset: str, column: str) -> tuple[list[str], Array]:
    """The ids and numbers of one column of a table."""
    header, *rows = _read(dataset, _TABLES, "columns")
    if column not in header[1:]:
        raise InputError(
            f"{dataset} has no column {column[:60]!r}. {suggestion(column, header[1:])}", "column"
        )
    cells = [row[header.index(column)] for row in rows]
    try:
        return [row[0] for row in rows], np.array(cells, dtype=float)
    except ValueError:
        message = (
            f"The column {column!r} holds labels ({listing(sorted(set(cells)))}), but numbers are needed."
        )
        raise InputError(message, "column") from None


def _read(dataset: str, known: list[str], kind: str) -> list[list[str]]:
    if dataset not in known:
        raise InputError(
            f"There is no dataset of {kind} {dataset[:60]!r}. {suggestion(dataset, known)}", "dataset"
        )
    file = files("fda_methods") / "example_data" / f"{dataset.removeprefix('example:')}.csv"
    return list(csv.reader(file.read_text(encoding="utf-8").splitlines()))
