"""Each binary file format, as a table of named columns."""

import io
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from fda_api.inflating import check_length
from fda_api.reading.margins import HEAD_ROWS, find_header
from fda_api.reading.options import ReadOptions, ambiguous, unreadable
from fda_api.reading.table import Sheet, check_cell_count
from fda_methods.documents import Document
from fda_methods.problems import listing
from fda_methods.vocabulary.scalars import label_text


def from_workbook(content: bytes, options: ReadOptions, most_bytes: int) -> Sheet:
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
        [list(map(_cell_text, row)) for row in rows[: (options.skip or 0) + HEAD_ROWS]], options
    )
    columns = [
        pa.array(cells)
        if all(type(cell) is float for cell in cells)
        else pa.array(list(map(_cell_text, cells)))
        for cells in list(zip(*rows[start + 1 :], strict=True))[: len(names)]
    ]
    return Sheet(names, columns, np.arange(start + 2, len(rows) + 1), notes)


def _sheet_rows(book: CalamineWorkbook, wanted: str | None) -> Sequence[Sequence[object]]:
    """By default, of the one visible sheet that holds numbers: a sheet of notes leaves no doubt."""

    def rows(name: str, count: int | None = None) -> Sequence[Sequence[object]]:
        return book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False, nrows=count
        )

    names = book.sheet_names
    if wanted is None:
        names = [
            each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible
        ] or names
        if len(names) > 1:
            filled = {name: head for name in names if (head := rows(name, HEAD_ROWS))}
            numeric = [
                name
                for name, head in filled.items()
                if any(type(x) in (int, float) for row in head for x in row)
            ]
            names = numeric or list(filled) or names[:1]
        if len(names) > 1:
            raise ambiguous(f"The workbook has the sheets {listing(names, 20)}. Choose one with ?sheet=.")
        return rows(names[0])
    numbered = {str(place): name for place, name in enumerate(names, 1)}
    if (name := (numbered | {name.casefold(): name for name in names}).get(wanted.casefold())) is None:
        raise unreadable(f"The workbook has no sheet {wanted[:60]!r}. Choose from {listing(names, 20)}.")
    return rows(name)


def _cell_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return (label_text(cell) or "") if isinstance(cell, float) else str(cell)


def from_parquet(content: bytes, most_bytes: int) -> Sheet:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        check_cell_count(about.num_rows * about.num_columns)
        check_length(
            sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)), most_bytes
        )
        table = _index_first(file.read(use_threads=False))
    except pa.ArrowException, OSError, ValueError, LookupError, TypeError:
        raise unreadable("This Parquet file is damaged or cut short. Write it again.") from None
    return Sheet(table.column_names, table.columns, np.arange(2, len(table) + 2), [])


def _index_first(table: pa.Table) -> pa.Table:
    """As in its CSV. pandas stores an index last, or, if it is evenly spaced, only as a start and a step."""
    for index in reversed(dict(table.schema.pandas_metadata or {}).get("index_columns", [])):
        if index in table.column_names:
            table = table.drop_columns(index).add_column(0, index, table[index])
        elif isinstance(index, dict) and (index["name"] or (index["start"], index["step"]) != (0, 1)):
            cells = index["start"] + index["step"] * np.arange(len(table))
            table = table.add_column(0, str(index["name"] or ""), pa.array(cells))
    return table


def from_frame(frame: Document) -> Sheet:
    """A data frame as the client packs it: names, and for each an array of floats or a list of text."""
    try:
        names = [str(name) for name in frame["names"]]
        table = pa.table([pa.array(each["cells"], from_pandas=True) for each in frame["columns"]], names)
    except ValueError, KeyError, TypeError, pa.ArrowException:
        raise unreadable("This is not a data frame as the client packs them.") from None
    return Sheet(names, table.columns, np.arange(2, len(table) + 2), [])
