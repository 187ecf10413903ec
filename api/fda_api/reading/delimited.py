"""CSV and its kin, as a table of named columns."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any, Literal, cast

import numpy as np
import pyarrow as pa
import pyarrow.csv
from clevercsv import Detector

from fda_api.reading.margins import HEAD_ROWS, find_header, is_remark
from fda_api.reading.names import names_ids
from fda_api.reading.numbers import MISSING, read_numbers
from fda_api.reading.options import ReadOptions, ambiguous, unreadable
from fda_api.reading.table import Sheet, check_cell_count
from fda_methods.problems import ProblemError

_ALL_QUOTED = re.compile(r'("[^"]*"\s+){2,}')
_UNCLOSED = "A cell never ends. Look for a quotation mark that is not closed."


def from_text(text: bytes, options: ReadOptions) -> Sheet:
    """`text` is in UTF-8."""
    if b"\0" in text[:4096]:
        raise unreadable(
            "This holds NUL bytes, so it is not CSV. If it is UTF-16, save it with a byte-order mark."
        )
    skipped = options.skip or 0
    lines = _first_lines(text, skipped + HEAD_ROWS)
    delimiter = _delimiter(lines[skipped:])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        head, ends = zip(*((row, reader.line_num) for row in reader), strict=True) if lines else ((), ())
    except csv.Error:
        raise unreadable(_UNCLOSED) from None
    if delimiter == " ":
        _check_spaces_separate("".join(lines))
        # The words of a title are not cells, and R's header stands out by its quotes.
        top = next((place for place, end in enumerate(ends[:4]) if _ALL_QUOTED.fullmatch(lines[end - 1])), 0)
        head = (*([" ".join(row)] for row in head[:top]), *head[top:])
    start, names, notes = find_header(head, options)

    above = "".join(lines[: ends[start]]).encode()
    check_cell_count(text.count(delimiter.encode(), len(above)))
    if (spaced := f'{delimiter} "') in "".join(lines):
        above, text = (each.replace(spaced.encode(), f'{delimiter}"'.encode()) for each in (above, text))
    # A view: fresh memory for a copy of a large file costs as much as parsing it.
    content = pa.py_buffer(text).slice(len(above))

    body, decimal = None, None
    # Clean columns of numbers are parsed as such, at a third of the time and memory. Any flaw means text.
    with suppress(pa.ArrowInvalid, ProblemError):
        numeric, mark = _numeric_columns(names, head[start + 1 :], delimiter, options)
        if any(numeric):
            body, misfits = _parse(content, delimiter, numeric, mark)
            decimal = mark
    try:
        if body is None:
            body, misfits = _parse(content, delimiter, [False] * len(names), ".")
    except pa.ArrowInvalid:
        raise unreadable(_UNCLOSED) from None

    for row in misfits:
        if row.text.strip(f" \t{delimiter}"):
            line = ends[start] + (row.number or 0)
            if not is_remark(row.text.split(delimiter)[0]) or row.actual_columns > max(1, len(names) // 2):
                raise unreadable(
                    f"Line {line} has {row.actual_columns} cells, but the header has {len(names)}. Give every line "
                    f"the same number, leaving missing values empty and quoting any text that holds {delimiter!r}."
                )
            notes.append(f"Line {line} was skipped as a remark.")
    places = np.delete(np.arange(len(body) + len(misfits)), [(row.number or 0) - 1 for row in misfits])
    return Sheet(names, body.columns, ends[start] + 1 + places, notes, delimiter, decimal)


def _first_lines(text: bytes, count: int) -> list[str]:
    """Whole lines only, and of very long ones just enough to find the header."""
    window = 1 << 18
    while len(lines := text[:window].splitlines(keepends=True)[: count + 1]) < 12 and window < len(text):
        window *= 4
    return [line.decode() for line in (lines[:-1] if window < len(text) or len(lines) > count else lines)]


def _delimiter(lines: Sequence[str]) -> str:
    # The sniffer's time grows with the sample, and a few long lines say as much as many.
    count = max(6, int(np.searchsorted(np.cumsum([len(line) for line in lines]), 1 << 15)))
    sample = "".join(lines[:count])
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|", " "]) if sample.strip() else None
    return str(dialect.delimiter) if dialect and dialect.delimiter else ","


def _check_spaces_separate(sample: str) -> None:
    """Bare words may be one label, and a bare date and time one moment."""
    if not re.search(r'"|\s-?\d\S* -?\d|\s-?\d+[.,]\d', sample) or re.search(
        r"\s\d{4}-\d\d-\d\d \d\d:", sample
    ):
        raise ambiguous(
            "The spaces in this file may separate cells, or stand within them. "
            "Put labels and times in quotation marks, or separate the cells with commas."
        )


def _numeric_columns(
    names: Sequence[str], head: Sequence[Sequence[str]], delimiter: str, options: ReadOptions
) -> tuple[list[bool], str]:
    """Which columns begin with measurements, as ids do not, and the decimal mark that they show."""
    rows = [row for row in head if len(row) == len(names)]
    cells = pa.array([cell.strip() for row in rows for cell in row], pa.string())
    numbers, is_text, mark = read_numbers(cells, options.decimal, delimiter)
    fractional: Any = (numbers % 1 > 0).reshape(len(rows), len(names)).any(axis=0)
    clean: Any = ~is_text.reshape(len(rows), len(names)).any(axis=0)
    settled = bool(rows) and (delimiter != ";" or mark == ",") and mark != delimiter
    return [
        settled
        and place > 0
        and clean[place]
        and (fractional[place] or bool(re.search(r"\d", name)))
        and not names_ids(name)
        for place, name in enumerate(names)
    ], mark


def _parse(
    content: pa.Buffer, delimiter: str, numeric: Sequence[bool], mark: str
) -> tuple[pa.Table, list[pyarrow.csv.InvalidRow]]:
    """The rows that have a cell for each column, and those that do not."""
    misfits: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> Literal["skip"]:
        misfits.append(row)
        return "skip"

    types = {
        str(place): pa.float64() if is_numeric else pa.string() for place, is_numeric in enumerate(numeric)
    }
    body = pyarrow.csv.read_csv(
        cast("IO[bytes]", pa.BufferReader(content)),
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=max(1 << 22, 2048 * len(types)), column_names=list(types)
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=types,
            decimal_point=mark,
            null_values=[*MISSING, *map(str.upper, MISSING)],
            check_utf8=False,
        ),
    )
    return body, misfits
