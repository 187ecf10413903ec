"""A result at a glance: its key numbers, and the parts that can be downloaded or fed to another job."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fda_client.packing import Packed, unpack
from fda_methods.documents import Document, row_ids
from fda_methods.problems import json_pointer
from fda_methods.schema import Result

_SHORT = 8
_INTERNAL = {
    "preview",
    "training",
    "preparation",
    "uncertainty",
    "alignment",
    "aligned_to",
    "search",
    "s_search",
    "null",
    "pointwise",
    "last_response",
    "domain",
    "type",
}


class Digest(Result):
    """Keys and entries are paths into the result."""

    numbers: dict[str, float | str | bool | list[float | str | bool | None]]
    """Single values, and short lists that do not run over the curves."""
    curves: list[str]
    """Coefficient sets, which can be `data`."""
    lists: list[str]
    """Those with an entry for each curve, which can be scalars."""


def digest(packed: Packed) -> Document:
    result = unpack(packed)
    found: Document = {"numbers": {}, "curves": [], "lists": []}
    for steps, value in _leaves(result, []):
        path = json_pointer(steps) if {*"./"} & {*"".join(steps)} else ".".join(steps)
        if isinstance(value, dict):
            found["curves"] += [path] * ("s_basis" not in value)
        elif not isinstance(value, list | np.ndarray):
            found["numbers"][path] = value
        elif len(steps) == 1 and len(value) == len(row_ids(result, path)[0]) > 1:
            found["lists"].append(path)
        elif len(value) <= _SHORT * (1 + 2 * (path == "outliers")) and np.ndim(value) == 1:
            found["numbers"][path] = value
    return found


def _leaves(node: Document, steps: list[str]) -> Iterator[tuple[list[str], Any]]:
    for name, child in node.items():
        if (name in _INTERNAL or name.endswith(("ids", "band"))) and steps[-1:] not in (
            ["terms"],
            ["dimensions"],
        ):
            continue
        if isinstance(child, dict) and not _is_functions(child):
            yield from _leaves(child, [*steps, name])
        elif child is not None:  # as in a dimension that lacks what another has
            yield [*steps, name], child


def _is_functions(node: Document) -> bool:
    parts = (
        node["dimensions"].values() if isinstance(node.get("dimensions"), dict) and len(node) == 1 else [node]
    )
    return all(isinstance(each, dict) and isinstance(each.get("coefficients"), np.ndarray) for each in parts)
