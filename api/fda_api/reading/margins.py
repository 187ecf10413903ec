"""Telling a table from what people write around it."""

import re
from collections.abc import Sequence

import numpy as np

from fda_api.reading.names import names_ids, t_word
from fda_api.reading.options import ReadOptions, unreadable
from fda_engine.arrays import Array, Indices

HEAD_ROWS = 60
"""How far down a header is looked for."""

_SUMMARY = re.compile(r"(grand )?totals?|sum|summe|gesamt|mean|average|avg|mittelwert|moyenne", re.IGNORECASE)


def find_header(head: Sequence[Sequence[str]], options: ReadOptions) -> tuple[int, list[str], list[str]]:
    """The header's place among the first rows, its names, and notes on what stands above it."""
    rows = [
        (place, [cell.strip() for cell in row])
        for place, row in enumerate(head)
        if place >= (options.skip or 0) and "".join(row).strip()
    ]
    if len(rows) < 2:
        raise unreadable("The file needs a header and at least one row of data below it.")
    full = max(sum(map(bool, row)) for _, row in rows)
    for index, (place, row) in enumerate(rows[:-1]):
        following = rows[index + 1][1]
        filled = sum(map(bool, row))
        if filled == len(row) == full - 1 and _lacks_row_names(row, [each for _, each in rows[index + 1 :]]):
            row = ["", *row]
        cornerless = filled == full - 1 and not row[0] and following[0]
        if options.skip is not None or filled == full or cornerless or filled > max(2, full / 2):
            return place, row, [f"Line {above + 1} was skipped as a title." for above, _ in rows[:index]]
    raise unreadable(
        "No line looks like a header with data below it. Say how many lines precede it with ?skip=."
    )


def _lacks_row_names(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """R's write.table gives its row names no header cell. A title may be one cell short too, but has a header below."""
    first, *rest = below
    if is_remark(row[0]) or names_ids(first[0]) or t_word(first[0]):
        return False
    if any(len(each) != len(row) + 1 for each in below[:3]):
        return False
    return (
        (len(row) > 1 and any(map(_is_number, first[1:])))
        or [each[0] for each in below[:2]] == ["1", "2"]
        or (not _is_number(first[-1]) and any(each[-1] == first[-1] for each in rest))
    )


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", cell))


def is_remark(cell: str) -> bool:
    return (
        cell.lstrip().startswith(("#", "`", "*"))
        or bool(re.search(r"[^\W\d]:(\s|$)", cell))
        or len(cell.split()) > 3
    )


def are_units(cells: Sequence[str], labelled: bool) -> bool:
    """`labelled` says that the row has text where the others have their ids, as a row of data would."""
    pattern = r"\(\D.*\)|\[.*\]" + ("" if labelled else r"|(?![-+]?inf|#)\D\S{0,11}")
    return all(re.fullmatch(pattern, cell, re.IGNORECASE) for cell in cells)


def is_summary(labels: Sequence[str], last: Array, numbers: Array, above: Indices) -> bool:
    """Whether a row is called a total or a mean, and is that of the rows `above`. `numbers` is [column, row]."""
    given = ~np.isnan(last)
    if (
        len(above) < 2
        or not given.any()
        or not any(_SUMMARY.fullmatch(label.rstrip(":")) for label in labels)
    ):
        return False
    cells = numbers[np.ix_(given, above)]
    totals, counts = np.nansum(cells, axis=1), np.maximum((~np.isnan(cells)).sum(axis=1), 1)
    return any(
        np.isclose(last[given], each, rtol=5e-3, atol=5e-3).mean() > 0.5 for each in (totals, totals / counts)
    )
