"""Results as CSV. Curves come out in the layout "rows", so that they can be uploaded again."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from fda_methods.documents import Document, row_ids, to_json
from fda_methods.problems import ProblemError
from fda_methods.vocabulary.coefficients import sample_on_grid

_Row = Sequence[object]
"""Cells, and arrays that stand for a run of cells."""


def to_csv(part: Any, path: Sequence[str], result: Document) -> bytes:
    """`part` lies at `path` in `result`."""
    ids = row_ids(result, path[0] if path else "")[0]
    name = next((step for step in reversed(path) if not step.isdecimal()), "value")
    text = "".join(
        ",".join(map(_cell, row)) + "\r\n" for row in _rows(part, name, ids if _per_curve(path) else [])
    )
    # Without a byte-order mark Excel takes UTF-8 for a legacy code page.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _per_curve(path: Sequence[str]) -> bool:
    """Lists deeper down run over t or λ, and may have the length of the ids by chance."""
    return len(path) <= 1 or (path[1] == "dimensions" and len(path) <= 3) or path[0] == "norms"


def _rows(part: Any, name: str, ids: Sequence[str]) -> Iterable[_Row]:
    if not isinstance(part, dict):
        return _table({name: part if isinstance(part, list | np.ndarray) else [part]}, ids)
    if isinstance(part.get("curves"), dict):
        part = part["curves"]
    if set(part) == {"dimensions"} and all(map(_is_curves, part["dimensions"].values())):
        return _long(part["dimensions"])
    if "s_basis" in part:
        _sample(part)
        return [("s", part["t"]), *zip(part["s"], part["values"], strict=True)]
    if _is_curves(part):
        if "curves" in part:
            return _long({"value": part})
        _sample(part)
        return [("id", part["t"]), *zip(part["ids"], part["values"], strict=True)]

    leaves = dict(_leaves(part, ""))
    lists = {
        key: value for key, value in leaves.items() if isinstance(value, list | np.ndarray) and key != "ids"
    }
    if "ids" in part and (
        own := {
            key: value
            for key, value in lists.items()
            if len(value) == len(ids) and _per_curve(key.split(".")) and row_ids(part, key)[0] is part["ids"]
        }
    ):
        return _table(own, ids)
    if len({len(value) for value in lists.values()}) == 1 and len(leaves) - len(lists) <= 1:
        return _table(lists, [] if "t" in lists else ids)
    if single := [(key, value) for key, value in leaves.items() if not isinstance(value, list | np.ndarray)]:
        return [("name", "value"), *single]
    raise ProblemError(
        422, "invalid-parameter", f"format: This is not one table. Ask for a part: {', '.join(part)}."
    )


def _is_curves(part: Any) -> bool:
    return isinstance(part, dict) and (
        "basis" in part or isinstance(part.get("curves"), list) or {"ids", "t"} <= set(part)
    )


def _sample(functions: Document) -> None:
    if "values" not in functions:
        sample_on_grid(functions, None)


def _leaves(node: Document, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, child in node.items():
        if not isinstance(child, dict):
            if name != "generated_ids":
                yield prefix + name, child
        elif "coefficients" not in child:
            yield from _leaves(child, f"{prefix}{name}.")


def _table(columns: Document, ids: Sequence[str]) -> Iterator[_Row]:
    if any(isinstance(each, list) and each and isinstance(each[0], dict) for each in columns.values()):
        raise ProblemError(
            422, "invalid-parameter", "format: This is not a table. Ask for the part that holds it."
        )
    columns = {
        name: each.reshape(len(each), -1) if getattr(each, "ndim", 1) > 2 else each
        for name, each in columns.items()
    }
    if ids and all(len(each) == len(ids) for each in columns.values()):
        columns = {"id": ids, **columns}
    yield [
        title
        for name, each in columns.items()
        for title in (
            [f"{name}_{j + 1}" for j in range(each.shape[1])] if getattr(each, "ndim", 1) == 2 else [name]
        )
    ]
    yield from zip(*columns.values(), strict=True)


def _long(dimensions: dict[str, Document]) -> Iterator[_Row]:
    """A line for each id and t, with a column for each dimension."""

    def curves(data: Document) -> Iterable[tuple[str, np.ndarray, np.ndarray]]:
        if "curves" in data:
            return ((each["id"], each["t"], each["values"]) for each in data["curves"])
        _sample(data)
        return ((name, data["t"], row) for name, row in zip(data["ids"], data["values"], strict=True))

    yield ("id", "t", *dimensions)
    for together in zip(*map(curves, dimensions.values()), strict=True):
        name, t, _ = together[0]
        if all(np.array_equal(own, t) for _, own, _ in together):
            yield from ((name, row) for row in np.column_stack([t, *(values for _, _, values in together)]))
            continue
        for place, (_, own, values) in enumerate(together):
            lines = np.full((len(own), 1 + len(together)), np.nan)
            lines[:, 0], lines[:, 1 + place] = own, values
            yield from ((name, row) for row in lines)


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return to_json(value).decode().strip("[]").replace("null", "")
    if re.match(r"\s*[-=+@]|[\t\r]", value):
        value = "'" + value  # so that a spreadsheet shows it and does not run it
    return '"' + value.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', value) else value
