"""From a spec of Python objects to one that can be sent. pandas and Polars are recognised, never imported."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import isinf
from pathlib import Path
from typing import Any

import numpy as np

from fda_client.errors import FdaError
from fda_client.packing import Document, pack
from fda_client.results import Dataset, Job, Result

_FEWEST_FOR_BINARY = 1000
_REFERENCE_FIELDS = ("column", "columns")


@dataclass
class Upload:
    """A file or a frame in a spec. Once it is read, `reference` gets its "dataset"."""

    source: Any
    options: Document
    reference: Document


@dataclass
class Outgoing:
    uploads: list[Upload] = field(default_factory=list)
    _numbered: list[Any] = field(default_factory=list)

    def convert(self, node: Any, name: str = "") -> Any:
        """Plain dicts, lists and large float arrays, with a reference in place of each file or frame."""
        if isinstance(node, float) and isinf(node):
            return "Infinity"  # JSON would make it null, a missing point; the service refuses this
        if isinstance(node, np.generic) and not isinstance(node, str):
            return self.convert(node.item())
        if isinstance(node, Job | Dataset):
            return {"job" if isinstance(node, Job) else "dataset": node["id"]}
        if hasattr(node, "iloc") and not _has_ids(node):
            self._check_order(node)
        node = _spelled_out(node, name)
        if isinstance(node, Mapping):
            return self._mapping(node.document if isinstance(node, Result) else node, name, self.convert)
        if (
            hasattr(node, "to_numpy")
            and name not in ("t", "values", "ids", "select", "in", "grid", "at")
            and _has_ids(node)
        ):
            return {"values": _array(node), "ids": _texts(node.index)}
        if name in ("ids", "select") and not isinstance(node, str) and hasattr(node, "__iter__"):
            return _texts(node)
        if isinstance(node, list | tuple | range):
            return [
                item if type(item) is float and not isinf(item) else _listed(self.convert(item))
                for item in node
            ]
        return _array(node) if hasattr(node, "__array__") else node

    def _check_order(self, node: Any) -> None:
        """A Series without ids is matched by position, which its index may contradict."""
        for other in self._numbered:
            if (
                1 in (node.ndim, other.ndim)
                and not node.index.equals(other.index)
                and node.index.sort_values().equals(other.index.sort_values())
            ):
                detail = (
                    "A Series has the same unnamed index as another frame or Series, in another order. "
                    "Put them in one order, or match them by id with rename_axis('id') on both."
                )
                raise FdaError({"status": 422, "detail": detail})
        self._numbered.append(node)

    def with_references(self, node: Any, name: str = "") -> Any:
        """For a spec that is already plain JSON: only its files are replaced."""
        node = _spelled_out(node, name)
        return self._mapping(node, name, self.with_references) if isinstance(node, dict) else node

    def _mapping(self, node: Mapping[Any, Any], name: str, convert: Callable[[Any, str], Any]) -> Document:
        if "file" in node and name not in ("terms", "dimensions"):
            reference = {key: node[key] for key in _REFERENCE_FIELDS if key in node}
            options = {key: value for key, value in node.items() if key not in ("file", *_REFERENCE_FIELDS)}
            self.uploads.append(Upload(node["file"], options, reference))
            return reference
        # The members of `dimensions` are data, whatever they are called.
        return {
            "lambda" if key == "lambda_" else str(key): convert(
                value, "data" if name == "dimensions" else str(key)
            )
            for key, value in node.items()
        }


def _spelled_out(node: Any, name: str) -> Any:
    """As data, a path, a frame or an example's id may stand bare."""
    if name != "data" or not (isinstance(node, str | os.PathLike) or is_frame(node)):
        return node
    return {"dataset" if isinstance(node, str) and node.startswith("example:") else "file": node}


def is_frame(node: object) -> bool:
    return hasattr(node, "columns") and hasattr(node, "to_numpy") and not isinstance(node, Result)


def content_of(source: Any) -> bytes:
    """What to upload for a path, bytes, an open file, a frame, or a dict in a `data` form."""
    if isinstance(source, str | os.PathLike):
        return Path(source).expanduser().read_bytes()
    if is_frame(source):
        return _packed_frame(source)
    if isinstance(source, Mapping):
        return pack({"data": Outgoing().convert(source)})
    if not isinstance(source, bytes) and not hasattr(source, "read"):
        detail = f"A file must be a path, bytes, an open file or a data frame, not {type(source).__name__}."
        raise FdaError({"status": 422, "detail": detail})
    return source if isinstance(source, bytes) else bytes(source.read())


def _packed_frame(frame: Any) -> bytes:
    if hasattr(frame, "iloc"):
        named = [(name, column) for name, column in frame.items()]
        # The service tells row numbers from ids and t, as it does in the frame's CSV.
        if _has_ids(frame) or not np.array_equal(frame.index, np.arange(len(frame))):
            index = frame.index
            named = [
                (name or "", index.get_level_values(level)) for level, name in enumerate(index.names)
            ] + named
    else:
        named = [(column.name, column) for column in frame.get_columns()]
    columns = []
    for _, column in named:
        values = np.asarray(column)
        exact = values.dtype.kind == "f" or (
            values.dtype.kind in "iu" and np.abs(values).max(initial=0) < 2**53
        )
        columns.append({"cells": values.astype(float) if exact else _texts(column)})
    return pack({"names": [str(name) for name, _ in named], "columns": columns})


def _has_ids(node: Any) -> bool:
    """Whether it is a pandas object whose index is more than the default count of rows."""
    if not hasattr(node, "iloc"):
        return False
    return any(node.index.names) or node.index.dtype.kind not in "iu"


def _texts(values: Any) -> list[str]:
    return [
        "" if (text := str(value)) in ("None", "nan", "NaT", "<NA>") and not isinstance(value, str) else text
        for value in values
    ]


def _array(node: Any) -> Any:
    array = np.ma.filled(node.astype(float), np.nan) if np.ma.isMaskedArray(node) else np.asarray(node)
    if array.dtype.kind in "fiu" and (array.size >= _FEWEST_FOR_BINARY or np.isinf(array).any()):
        return array.astype(float, copy=False)
    if array.dtype.kind in "mM":
        raise TypeError(
            "Dates cannot be sent as an array. Send them in a data frame, or convert them to numbers."
        )
    if array.dtype.kind == "O" and array.ndim == 1:
        return [None if str(item) in ("<NA>", "NaT") else _listed(Outgoing().convert(item)) for item in array]
    return array.tolist()


def _listed(item: Any) -> Any:
    """Arrays travel as binary only as the values of fields."""
    return Outgoing().convert(item.tolist()) if isinstance(item, np.ndarray) else item
