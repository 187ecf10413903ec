"""Pydantic's errors in the user's terms.

Pydantic reports why a value fits no member of a union, once for each member. Users want to hear about
the one member that they meant, so specs keep plain unions and that choice is made here.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from fda_engine.errors import Field
from fda_methods.problems import suggestion

_KINDS = {
    "float_type": "a number",
    "finite_number": "a finite number",
    "int_type": "a whole number",
    "string_type": "text",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "an object",
    "model_type": "an object",
    "model_attributes_type": "an object",
}


def explain(error: ValidationError, document: object) -> list[tuple[Field, str]]:
    return list(_faults(error.errors(include_url=False)[:2000], 0, document, ()))


def _faults(
    errors: Sequence[ErrorDetails], depth: int, node: Any, field: Field
) -> Iterator[tuple[Field, str]]:
    branches: dict[str | int, list[ErrorDetails]] = {}
    for error in errors:
        if len(error["loc"]) == depth:
            yield from _describe(error, field)
        elif error["type"] == "missing" and len(error["loc"]) == depth + 1:
            yield (*field, error["loc"][depth]), f"The field {error['loc'][depth]!r} is required."
        else:
            branches.setdefault(error["loc"][depth], []).append(error)

    # A step that is not in the document is pydantic's label for a member of a union.
    members = []
    for step, branch in branches.items():
        if isinstance(step, int) or (isinstance(node, dict) and step in node):
            yield from _faults(branch, depth + 1, node[step], (*field, step))
        else:
            members.append(branch)
    if plausible := [branch for branch in members if not _expected(branch[0], depth + 1)]:
        yield from _faults(
            min(plausible, key=lambda branch: _distance(branch, depth + 1)), depth + 1, node, field
        )
    elif members:
        kinds = dict.fromkeys(_expected(branch[0], depth + 1) for branch in members)
        yield field, f"Expected {' or '.join(kinds)}, not {_shown(node)}."


def _expected(error: ErrorDetails, depth: int) -> str:
    """What was expected, if the error is that the value at `depth` is of another kind altogether."""
    if len(error["loc"]) != depth:
        return ""
    return (
        str(error["ctx"]["expected"]) if error["type"] == "literal_error" else _KINDS.get(error["type"], "")
    )


def _distance(branch: Sequence[ErrorDetails], depth: int) -> tuple[int, int, int]:
    """How unlike a member of a union the value is: unknown fields, missing fields, then shallow errors."""
    first = branch[0]
    if first["type"] == "unknown_fields" and len(first["loc"]) == depth:
        unknown, known = first["ctx"]["unknown"], first["ctx"]["known"]
        return len(unknown), sum(not suggestion(name, known).startswith("Did") for name in unknown[:5]), 0
    missing = sum(error["type"] == "missing" and len(error["loc"]) == depth + 1 for error in branch)
    return 0, missing, -sum(isinstance(step, int) for step in first["loc"]) + (first["type"] in _KINDS)


def _describe(error: ErrorDetails, field: Field) -> Iterator[tuple[Field, str]]:
    context = error.get("ctx", {})
    match error["type"]:
        case "unknown_fields":
            if "file" in context["unknown"]:
                yield (
                    (*field, "file"),
                    "The service reads no paths. Upload the file to /v1/datasets, and give its id.",
                )
                return
            for name in context["unknown"][:20]:
                yield (*field, name), f"Unknown field {_shown(name)}. {suggestion(name, context['known'])}"
        case "union_tag_invalid" | "union_tag_not_found":
            name = context["discriminator"].strip("'")
            if "tag" not in context:
                yield (*field, name), f"The field {name!r} is required."
            else:
                known = context["expected_tags"].replace("'", "").split(", ")
                yield (
                    (*field, name),
                    f"Unknown {name} {_shown(context['tag'])}. {suggestion(context['tag'], known)}",
                )
        case "extra_forbidden":
            yield field, "Unknown field."
        case "value_error":
            yield field, str(context["error"])
        case _ if expected := _expected(error, len(error["loc"])):
            yield field, f"Expected {expected}, not {_shown(error['input'])}."
        case "too_short" | "too_long":
            yield field, error["msg"].replace(" after validation", "") + "."
        case _:
            limit = next(iter(context.values()), None)
            message = error["msg"].replace("Input should", "It must")
            if isinstance(limit, float):  # pydantic spells out every digit of 1e100
                message = f"{message.rpartition(' ')[0]} {limit:g}"
            yield field, f"{message}, not {_shown(error['input'])}."


def _shown(value: object) -> str:
    if isinstance(value, list | dict | np.ndarray):
        return "an object" if isinstance(value, dict) else "this list"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else text[:60] + "…"
