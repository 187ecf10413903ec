"""Each file format, as a table of named columns."""

import csv
import io
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import islice
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from clevercsv import Detector
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from fda_api.inflating import check_length
from fda_api.reading.margins import find_header, is_remark
from fda_api.reading.options import ReadOptions, ambiguous, unreadable
from fda_api.reading.table import Table, check_cell_count
from fda_methods.documents import Document
from fda_methods.problems import listing
from fda_methods.vocabulary.scalars import label_text

_HEAD_ROWS = 60


def from_text(text: str, options: ReadOptions) -> Table:
    if "\0" in text[:4096]:
        raise unreadable(
            "This is not CSV, TSV, xlsx, Parquet or JSON. If it is UTF-16, save it with a byte-order mark."
        )
    skipped = options.skip or 0
    lines = _first_lines(text, skipped + _HEAD_ROWS)
    delimiter = _delimiter(lines[skipped:])
    try:
        head = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        raise unreadable(
            "A cell near the top never ends. Look for a quotation mark that is not closed."
        ) from None
    start, names, notes = find_header(head, options)

    misfits: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> Literal["skip"]:
        misfits.append(row)
        return "skip"

    content, keys = text.encode(), list(map(str, range(len(names))))
    check_cell_count(content.count(delimiter.encode()))
    if f'{delimiter} "' in "".join(lines):
        content = content.replace(f'{delimiter} "'.encode(), f'{delimiter}"'.encode())
    try:
        body = pyarrow.csv.read_csv(
            io.BytesIO(content + b"\n"),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=1 << 26, column_names=keys),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        raise unreadable("A cell never ends. Look for a quotation mark that is not closed.") from None

    numbers = np.delete(
        np.arange(1, len(body) + len(misfits) + 1), [(row.number or 0) - 1 for row in misfits]
    )
    first = int(np.searchsorted(numbers, start + 2))
    for row in misfits:
        if (row.number or 0) > start + 1 and row.text.strip(f" \t{delimiter}"):
            if not is_remark(row.text.split(delimiter)[0]) or row.actual_columns > max(1, len(names) // 2):
                raise unreadable(
                    f"Line {row.number} has {row.actual_columns} cells, but the header has {len(names)}. Give every "
                    f"line the same number, leaving missing values empty and quoting any text that holds {delimiter!r}."
                )
            notes.append(f"Line {row.number} was skipped as a remark.")
    return Table.of(names, body.slice(first).columns, numbers[first:], options, notes, delimiter)


def _first_lines(text: str, count: int) -> list[str]:
    """Whole lines only, and of very long ones just enough to find the header."""
    window = 1 << 18
    while len(
        lines := list(islice(io.StringIO(text[:window], newline=None), count + 1))
    ) < 12 and window < len(text):
        window *= 4
    return lines[:-1] if window < len(text) or len(lines) > count else lines


def _delimiter(lines: Sequence[str]) -> str:
    # The sniffer's time grows with the sample, and a few long lines say as much as many.
    count = max(6, int(np.searchsorted(np.cumsum([len(line) for line in lines]), 1 << 15)))
    sample = "".join(lines[:count])
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|"]) if sample.strip() else None
    return str(dialect.delimiter) if dialect and dialect.delimiter else ","


def from_workbook(content: bytes, options: ReadOptions, most_bytes: int) -> Table:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_length(sum(entry.file_size for entry in archive.infolist()), most_bytes)
    try:
        rows = _sheet_rows(CalamineWorkbook.from_filelike(io.BytesIO(content)), options.sheet)
    except CalamineError:
        raise unreadable(
            "This is not a workbook that can be opened. Save it as xlsx or CSV, with no password."
        ) from None
    check_cell_count(sum(map(len, rows)))
    start, names, notes = find_header(
        [list(map(_cell_text, row)) for row in rows[: (options.skip or 0) + _HEAD_ROWS]], options
    )
    columns = [
        pa.array(cells)
        if all(type(cell) is float for cell in cells)
        else pa.array(list(map(_cell_text, cells)))
        for cells in list(zip(*rows[start + 1 :], strict=True))[: len(names)]
    ]
    return Table.of(names, columns, np.arange(start + 2, len(rows) + 1), options, notes)


def _sheet_rows(book: CalamineWorkbook, wanted: str | None) -> Sequence[Sequence[object]]:
    names = book.sheet_names
    if wanted is None:
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        names = [
            name for name in visible if book.get_sheet_by_name(name, load_merged_cells=False).height
        ] or names[:1]
        if len(names) > 1:
            raise ambiguous(f"The workbook has the sheets {listing(names, 20)}. Choose one with ?sheet=.")
        wanted = names[0]
    numbered = {str(place): name for place, name in enumerate(names, 1)}
    if (name := (numbered | {name.casefold(): name for name in names}).get(wanted.casefold())) is None:
        raise unreadable(f"The workbook has no sheet {wanted[:60]!r}. Choose from {listing(names, 20)}.")
    return book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)


def _cell_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return (label_text(cell) or "") if isinstance(cell, float) else str(cell)


def from_parquet(content: bytes, options: ReadOptions, most_bytes: int) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        check_cell_count(about.num_rows * about.num_columns)
        check_length(
            sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)), most_bytes
        )
        table = file.read(use_threads=False)
    except (pa.ArrowException, OSError):
        raise unreadable("This Parquet file is damaged or cut short. Write it again.") from None
    return Table.of(table.column_names, table.columns, np.arange(2, len(table) + 2), options, [])


def from_frame(frame: Document, options: ReadOptions) -> Table:
    """A data frame as the client packs it: names, and for each an array of floats or a list of text."""
    try:
        names = [str(name) for name in frame["names"]]
        table = pa.table([pa.array(each["cells"], from_pandas=True) for each in frame["columns"]], names)
    except (ValueError, KeyError, TypeError, pa.ArrowException):
        raise unreadable("This is not a data frame as the client packs them.") from None
    return Table.of(names, table.columns, np.arange(2, len(table) + 2), options, [])
