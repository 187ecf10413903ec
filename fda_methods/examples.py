"""The data sets that ship with the service, in the form in which uploads are stored."""

import csv
from functools import cache
from importlib.resources import files

import numpy as np

from fda_methods.documents import Document

_FOLDER = files("fda_methods") / "example_data"
_TABLES = (
    "example:growth_children",
    "example:lip_landmarks",
    "example:simulated_answers",
    "example:weather_stations",
)

EXAMPLES = sorted(f"example:{file.name[:-4]}" for file in _FOLDER.iterdir() if file.name.endswith(".csv"))


@cache
def example(name: str) -> Document:
    header, *rows = csv.reader(
        (_FOLDER / f"{name.removeprefix('example:')}.csv").read_text("utf-8").splitlines()
    )
    ids = [row[0] for row in rows]
    if name in _TABLES:
        columns = {
            title: list(cells) if cells[0].isalpha() else np.array(cells, dtype=float)
            for title, *cells in list(zip(header, *rows, strict=True))[1:]
        }
        return {"layout": "table", "ids": ids, "dimensions": {}, "columns": columns}
    numbers = np.array([row[1:] for row in (header, *rows)], dtype=float)
    numbers.flags.writeable = False
    curves = {"t": numbers[0], "values": numbers[1:]}
    return {"layout": "rows", "ids": ids, "dimensions": {"value": curves}, "columns": {}}
