"""A file's cells as columns, each readable as numbers or as text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fda_api.reading.margins import are_units, is_remark, is_summary
from fda_api.reading.numbers import read_numbers
from fda_api.reading.options import ReadOptions, unreadable
from fda_api.reading.times import is_time
from fda_engine.arrays import Array, Indices, Mask
from fda_methods.datasets import Cells
from fda_methods.problems import ProblemError, suggestion

MOST_CELLS = 60_000_000


def check_cell_count(count: int) -> None:
    if count > MOST_CELLS:
        raise ProblemError(
            413, "too-large", f"A file may have {MOST_CELLS:,} cells. Split it, or thin out its points."
        )


@dataclass(frozen=True)
class Sheet:
    """The cells below a header, as each format gives them: Arrow arrays of any type."""

    names: Sequence[str]
    arrays: Sequence[Any]
    lines: Indices
    notes: list[str]
    delimiter: str | None = None
    decimal: str | None = None


@dataclass(frozen=True, eq=False)
class Column:
    """`numbers` is NaN where a cell is missing, and where it `is_text`."""

    name: str
    numbers: Array
    is_text: Mask
    lines: Indices
    _read_cells: Callable[[], pa.StringArray]

    @cached_property
    def _cells(self) -> pa.StringArray:
        return self._read_cells()

    @cached_property
    def mostly_numbers(self) -> bool:
        return bool(self.is_text.sum() <= (~np.isnan(self.numbers)).sum())

    @cached_property
    def whole(self) -> bool:
        return bool((self.numbers == self.numbers.round()).all())

    @cached_property
    def encoded(self) -> tuple[list[str], Indices]:
        """The distinct texts, and each row's index among them."""
        found = self._cells.dictionary_encode()
        texts = [_clean(text or "") for text in found.dictionary.to_pylist()]
        if self.whole:
            texts = [re.sub(r"[.,]0*$", "", text) for text in texts]
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        return list(places), np.array([places[text] for text in texts])[found.indices.to_numpy()]

    @cached_property
    def holds_times(self) -> bool:
        if self.mostly_numbers:
            return False
        texts = self._cells.slice(0, 20).to_pylist()
        return sum(is_time(text or "") for text in texts) > len(texts) / 2

    @cached_property
    def distinct_count(self) -> int:
        return len(self._cells.unique() if self.is_text.any() else pa.array(self.numbers).unique())

    @property
    def repeats(self) -> bool:
        return self.distinct_count < len(self.numbers)

    def texts(self) -> list[str]:
        texts, codes = self.encoded
        return [texts[code] for code in codes]

    def checked_numbers(self) -> Array:
        if self.is_text.any():
            row = int(self.is_text.argmax())
            raise unreadable(
                f"Line {self.lines[row]}, column {self.name!r}: {self._cells[row].as_py()[:60]!r} is not a number. "
                "Correct it, or leave it empty or NA if it is missing."
            )
        return self.numbers

    def scalars(self) -> Cells:
        """Numbers, unless some cell is text or has leading zeros to keep."""
        if not self.is_text.any() and not pc.any(pc.match_substring_regex(self._cells, "^0[0-9]")).as_py():
            return self.numbers
        # Among labels, "None" or "-" may be one of them.
        missing = np.isnan(self.numbers) & ~self.is_text
        return [
            None
            if gone and (self.mostly_numbers or text.lower() in ("", "na", "n/a", "#n/a", "nan"))
            else text
            for text, gone in zip(self.texts(), missing, strict=True)
        ]


def _clean(text: str) -> str:
    """In one Unicode form, and without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(r"^'(?=[-=+@])", "", unicodedata.normalize("NFC", text.strip()))


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    decimal: str
    notes: list[str]

    @classmethod
    def of(cls, sheet: Sheet, options: ReadOptions) -> Self:
        """Text is converted all at once, however many columns it is in."""
        names, arrays, lines, notes = sheet.names, list(sheet.arrays), sheet.lines, sheet.notes
        count = len(lines)
        if not count or not arrays:
            raise unreadable("The file needs a header and at least one row of data below it.")
        numbers, is_text = np.empty((len(arrays), count)), np.zeros((len(arrays), count), dtype=bool)
        typed = [pa.types.is_floating(each.type) or pa.types.is_integer(each.type) for each in arrays]
        for place in np.flatnonzero(typed).tolist():
            numbers[place] = arrays[place].cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            if arrays[place].type == pa.float64() and not np.isinf(numbers[place]).any():
                arrays[place] = pa.array(numbers[place], from_pandas=True)  # a view, so the sheet's can go
        told = sheet.decimal or options.decimal
        decimal: str = told or "."
        blank = np.isnan(numbers)
        if written := [place for place, is_typed in enumerate(typed) if not is_typed]:
            cells = _as_text([arrays[place] for place in written], [names[place] for place in written])
            # A few long columns are mostly ids and times, each written many times over.
            encoded = cells.dictionary_encode() if len(written) < 10 else None
            distinct = cells if encoded is None else cast("pa.StringArray", encoded.dictionary)
            found, text, decimal = read_numbers(distinct, told, sheet.delimiter)
            spread = slice(None) if encoded is None else encoded.indices.to_numpy()
            for whole, part in (
                (numbers, found),
                (is_text, text),
                (blank, pc.binary_length(distinct).to_numpy() == 0),
            ):
                whole[written] = part[spread].reshape(-1, count)
        is_text |= (infinite := np.isinf(numbers))
        numbers[infinite] = np.nan

        def texts(place: int, rows: Indices) -> pa.StringArray:
            return _as_text(
                [arrays[place].take(rows) if len(rows) < count else arrays[place]], [names[place]]
            )

        def row_texts(row: int) -> list[str]:
            return [
                str(arrays[place][row].as_py()).strip() for place in np.flatnonzero(is_text[:, row]).tolist()
            ]

        rows = _data_rows(
            np.flatnonzero(~blank.all(axis=0)), numbers, is_text, blank, row_texts, lines, notes
        )
        if len(rows) < count:
            numbers, is_text, blank, lines = numbers[:, rows], is_text[:, rows], blank[:, rows], lines[rows]
        columns = [
            Column(_clean(name), numbers[place], is_text[place], lines, partial(texts, place, rows))
            for place, name in enumerate(names)
            if name.strip() or not blank[place].all()
        ]
        _check_names(columns)
        return cls(columns, decimal, notes)

    def named(self, name: str, option: str) -> Column:
        exact = [column for column in self.columns if column.name == name]
        if found := exact or [
            each for each in self.columns if each.name.casefold() == name.strip().casefold()
        ]:
            return found[0]
        names = [column.name for column in self.columns]
        raise unreadable(f"?{option}= names no column of the file. {suggestion(name, names)}")


def _as_text(arrays: Sequence[Any], names: Sequence[str]) -> pa.StringArray:
    """The cells of all these columns, one column after another."""
    chunks: list[Any] = []
    for array, name in zip(arrays, names, strict=True):
        try:
            if pa.types.is_duration(array.type):  # a cast would give a bare count of ticks
                array = pa.array([None if each is None else str(each) for each in array.to_pylist()])
            text = array if array.type == pa.string() else array.cast(pa.string())
        except pa.ArrowException:
            raise unreadable(
                f"The column {name!r} holds {array.type}, not numbers, text or dates. Leave it out."
            ) from None
        chunks += text.chunks if isinstance(text, pa.ChunkedArray) else [text]
    cells: pa.StringArray = pa.concat_arrays(chunks).fill_null("")
    return pc.utf8_trim_whitespace(cells)


def _data_rows(
    rows: Indices,
    numbers: Array,
    is_text: Mask,
    blank: Mask,
    row_texts: Callable[[int], list[str]],
    lines: Indices,
    notes: list[str],
) -> Indices:
    """`rows` without a row of units at the top, or remarks and totals at the bottom."""
    if len(rows) > 2 and np.isnan(numbers[:, rows[0]]).all():
        labelled = bool((is_text[:, rows[0]] & is_text[:, rows[1]]).any())
        heads_numbers = (is_text[:, rows[0]] & ~np.isnan(numbers[:, rows[1]])).any()
        only_dashes = blank[0, rows[0]] and not is_text[:, rows[0]].any()
        if only_dashes or (heads_numbers and are_units(row_texts(rows[0]), labelled)):
            notes.append(f"Line {lines[rows[0]]} was skipped as units.")
            rows = rows[1:]
    while len(rows) > 1 and (texts := row_texts(last := rows[-1])):
        if len(blank) > 1 and (~blank[:, last]).sum() == 1 and is_remark(texts[0]):
            notes.append(f"Line {lines[last]} was skipped as a remark.")
        elif is_summary(texts, numbers[:, last], numbers, rows[:-1]):
            notes.append(f"Line {lines[last]} was skipped as a summary of the lines above.")
        else:
            break
        rows = rows[:-1]
    if not len(rows):
        raise unreadable("The file needs a header and at least one row of data below it.")
    return rows


def _check_names(columns: Sequence[Column]) -> None:
    remedy = "If that line is not the header, say how many lines precede the header with ?skip=."
    for name, count in Counter(column.name for column in columns).items():
        if count > 1:
            what = f"are called {name[:60]!r}" if name else "have no name"
            raise unreadable(f"{count} columns of the header {what}. Give each a name of its own. {remedy}")
