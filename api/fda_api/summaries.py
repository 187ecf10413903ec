"""Jobs and datasets for a person at a terminal."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fda_client.packing import Document

_SHOWN = 5
_SKIPPED = ("ids", "generated_ids", "search", "null", "pointwise", "preview", "training", "histogram")


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)


def as_flags(message: str) -> str:
    return re.sub(r"\?(\w+)=", r"--\1=", message)


def dataset_summary(dataset: Document) -> str:
    shape = f"{dataset['curve_count']} rows"
    if dataset["domain"]:
        shape = f"{dataset['curve_count']} curves of {dataset['point_count']} points on {_value(dataset['domain'])}"
    time = dataset["time"]
    rows = [
        ("dataset", dataset["id"]),
        ("layout", f"{dataset['layout']}: {shape}"),
        ("t", time and f"{time['unit']} from {time['origin']}"),
        ("ids", ", ".join(dataset["preview"]["ids"]) + (", …" if dataset["curve_count"] > _SHOWN else "")),
        ("missing", str(dataset["missing_count"])),
        ("columns", ", ".join(dataset["columns"])),
        *(("note", note) for note in dataset["notes"]),
    ]
    return _aligned([row for row in rows if row[1]])


def job_summary(job: Document) -> str:
    head = (
        f"{job['id']}: {job['method']} {job['status']} in {job['compute_seconds']:.3g} s, seed {job['seed']}"
    )
    rows = [*_entries(job["result"] or {}, ""), *(("warning", text) for text in job["warnings"])]
    return f"{head}\n{_aligned(rows)}" if rows else head


def job_table(jobs: Sequence[Document]) -> str:
    def row(job: Document) -> tuple[str, ...]:
        progress = f"{job['progress']['done'] / job['progress']['total']:.0%}"
        return job["id"], job["method"], job["status"], progress, job["created_at"][:19].replace("T", " ")

    return _aligned([("job", "method", "status", "done", "created (UTC)"), *map(row, jobs)])


def _entries(node: Document, prefix: str) -> Iterator[tuple[str, str]]:
    for name, child in node.items():
        if name in _SKIPPED:
            continue
        if isinstance(child, dict) and not {"coefficients", "t", "curves"} & set(child):
            yield from _entries(child, f"{prefix}{name}.")
        else:
            yield prefix + name, _value(child)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        if "basis" in value:
            count, size = value["coefficients"].shape
            return f"{count} {'curve' if count == 1 else 'curves'}, {value['basis']['type']} basis of {size}"
        if "s_basis" in value or "curves" in value:
            return "a surface" if "s_basis" in value else "samples"
        if "values" not in value:
            return ", ".join(name for name in value if name != "t") + " over t"
        values = value["values"]
        return f"from {np.nanmin(values):.6g} to {np.nanmax(values):.6g} over t"
    if isinstance(value, np.ndarray) and value.ndim == 2 and value.size > 2 * _SHOWN:
        return f"{len(value)} × {value.shape[1]} numbers"
    if isinstance(value, list | np.ndarray):
        more = f", … ({len(value)})" if len(value) > _SHOWN else ""
        return f"[{', '.join(map(_value, value[:_SHOWN]))}{more}]"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)
