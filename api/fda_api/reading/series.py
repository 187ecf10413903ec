"""Runs of headers that hold t: 850, X850, day_1, 850 nm, dates, months."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fda_api.reading.names import t_word
from fda_api.reading.options import ReadOptions
from fda_api.reading.table import Column
from fda_api.reading.times import MONTH, is_time, read_times
from fda_engine.arrays import Array
from fda_methods.documents import Document

_NUMBERED = re.compile(
    r"(\D*?)([-−]?)(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?|(?<![^\W\d])[.,]\d+)(\D*(?:(?<=[^\W\d])\^?[-⁻]?\d\)?)?)"
)
_MONTH = re.compile(rf"{MONTH}(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?")
_THOUSANDS = {",": re.compile(r"[1-9]\d{0,2}\.\d{3}"), ".": re.compile(r"[1-9]\d{0,2},\d{3}")}
_DATES, _MONTHS = "(dates)", "(months)"


@dataclass(frozen=True)
class Series:
    """Columns whose names differ only in a number or a date."""

    prefix: str
    suffix: str
    columns: list[Column]
    labels: list[str]

    @property
    def stem(self) -> str:
        return "value" if self.bare else " ".join(filter(None, (self.prefix, self.suffix)))

    @property
    def bare(self) -> bool:
        return self.prefix in ("", _DATES, _MONTHS) and not self.suffix

    @property
    def dated(self) -> bool:
        return self.prefix in (_DATES, _MONTHS)

    @property
    def plain(self) -> bool:
        """Bare, or as R writes bare numbers: X850. A mere x1, x2, x3 are more likely variables."""
        return self.bare or (self.stem == "x" and self.labels != ["1", "2", "3"][: len(self.labels)])

    @property
    def could_be_t(self) -> bool:
        """As 850, 850 nm and day_1 could, and boy1 could not."""
        return self.plain or bool(self.suffix) or t_word(self.prefix) is not None

    def t(self, options: ReadOptions) -> tuple[Array, Document | None]:
        return (
            read_times(self.labels, options)
            if self.prefix == _DATES
            else (np.array(self.labels, dtype=float), None)
        )


def find_series(columns: Sequence[Column], decimal: str) -> list[Series]:
    """The runs of two or more mostly numeric columns, longest first."""
    groups: defaultdict[tuple[str, str], list[tuple[Column, str, str]]] = defaultdict(list)
    for column in columns:
        name = column.name.casefold()
        if is_time(date := re.sub(r"^[xX](?=\d{4})", "", column.name)):
            groups[_DATES, ""].append((column, "", date))
        elif month := _MONTH.fullmatch(name):
            groups[_MONTHS, ""].append((column, "", str(MONTH.index(month[1]) // 4 + 1)))
        elif parts := _NUMBERED.fullmatch(name):
            # R turns -1 into X.1.
            sign = "-" if parts[2] or parts[1] == "x." else ""
            groups[parts[1].strip(" _.(["), parts[4].strip(" _.()[]")].append((column, sign, parts[3]))

    found = []
    for (prefix, suffix), members in groups.items():
        if len(members) > 1 and sum(column.mostly_numbers for column, _, _ in members) > len(members) / 2:
            labels = (
                [label for _, _, label in members] if prefix == _DATES else _numbers(prefix, members, decimal)
            )
            found.append(Series(prefix, suffix, [column for column, _, _ in members], labels))
    return sorted(found, key=lambda series: -len(series.columns))


def _numbers(prefix: str, members: Sequence[tuple[Column, str, str]], decimal: str) -> list[str]:
    # In day-1, day-2 the dash joins; in t-1, t0, t1 it is a sign.
    signed = not prefix or not all(sign for _, sign, _ in members)
    other = "," if decimal == "." else "."
    thousands = all(_THOUSANDS[decimal].fullmatch(digits) for _, _, digits in members if other in digits)
    return [
        (sign if signed else "") + (digits.replace(other, "") if thousands else digits).replace(",", ".")
        for _, sign, digits in members
    ]
