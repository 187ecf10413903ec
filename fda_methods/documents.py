"""Specs and results as plain trees of dicts, lists and arrays: what is stored, narrowed and sent."""

from collections.abc import Iterable
from math import isfinite
from typing import Any

import numpy as np
import orjson

from fda_methods.problems import suggestion
from fda_methods.schema import Model

Document = dict[str, Any]


class NoSuchPathError(LookupError):
    pass


def to_document(model: Model) -> Document:
    """Fields that are None are left out. Arrays are shared, not copied."""
    return {name.rstrip("_"): _plain(value) for name, value in vars(model).items() if value is not None}


def _plain(value: object) -> object:
    if isinstance(value, Model):
        return to_document(value)
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], Model):
        return [to_document(item) for item in value]
    if isinstance(value, float) and not isfinite(value):
        raise FloatingPointError("a result is not finite")
    return value


def to_json(document: object) -> bytes:
    """Strict JSON, in which a NaN (a missing point) is null."""
    return orjson.dumps(document, default=np.ascontiguousarray, option=orjson.OPT_SERIALIZE_NUMPY)


def row_ids(result: Document, field: str) -> tuple[list[str], bool | None]:
    """The ids that a list at the top of a result follows, if it is as long; and whether they are generated."""
    if field in ("order", "outliers", "classes", "sizes", "medoids", "linkage", "y_ids"):
        return [], None
    prefix = "test_" * ("test_ids" in result and field.startswith(("test_", "predictions")))
    return result.get(f"{prefix}ids", []), result.get(f"{prefix}generated_ids")


def steps_of(path: str) -> list[str]:
    """A dotted path, or a JSON Pointer for names that hold dots."""
    if "/" not in path:
        return path.split(".")
    return [step.replace("~1", "/").replace("~0", "~") for step in path.removeprefix("/").split("/")]


def pick(node: Any, path: str) -> Any:
    for step in steps_of(path):
        if isinstance(node, dict):
            if step not in node:
                raise NoSuchPathError(f"The result has no {path!r}. {suggestion(step, list(node))}")
            node = node[step]
        elif isinstance(node, list | np.ndarray):
            if not (step.isdecimal() and len(step) < 12 and int(step) < len(node)):
                raise NoSuchPathError(
                    f"The result has no {path!r}. Use an index below {len(node)} for {step!r}."
                )
            node = node[int(step)]
        else:
            raise NoSuchPathError(f"The result has no {path!r}: a single value comes before {step!r}.")
    return node


def narrow(document: Document, paths: Iterable[str]) -> Document:
    """Only these paths, each where it was. An index into a list becomes a key."""
    narrowed: Document = {}
    # Longest first, so that a whole replaces its parts.
    for path in sorted(paths, key=lambda path: -len(steps_of(path))):
        *parents, last = steps_of(path)
        value, node = pick(document, path), narrowed
        for step in parents:
            node = node.setdefault(step, {})
        node[last] = value
    return narrowed
