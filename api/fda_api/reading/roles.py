"""What each column is for, and so which layout a table has. Where two readings are plausible, it refuses."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from fda_api.reading.names import CALENDAR, is_unnamed, names_ids, perhaps_t, t_word
from fda_api.reading.options import ReadOptions, ambiguous, unreadable
from fda_api.reading.series import Series, find_series
from fda_api.reading.table import Column, Table
from fda_engine.arrays import Array, ratio
from fda_methods.datasets import Layout
from fda_methods.problems import listing


def _monotone(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def evenly_spaced(values: Array) -> bool:
    steps = np.diff(np.sort(values))
    return len(steps) > 1 and bool(np.ptp(steps) < 0.02 * steps.min())


def counts_rows(column: Column) -> bool:
    return bool(column.numbers[0] in (0, 1) and (np.diff(column.numbers) == 1).all())


def _continuity(lines: Array) -> float:
    """How alike neighbours are within each line: near 1 along a curve, and 0 across unrelated ones.

    It is 1 less half of von Neumann's ratio (1941, Annals of Mathematical Statistics 12).
    """
    lines = lines[:200, :2000].clip(-1e100, 1e100)
    steps = np.diff(lines) ** 2
    lines = lines[~np.isnan(steps).all(axis=1)]
    if not len(lines):
        return 0.0
    return 1 - float(
        ratio(float(np.nanmean(steps)), 2 * np.nanvar(lines, axis=1, ddof=1).mean(), otherwise=1)
    )


@dataclass(frozen=True)
class Roles:
    table: Table
    options: ReadOptions

    def _chosen(self, option: str) -> Column | None:
        name = getattr(self.options, option)
        return None if name is None else self.table.named(name, option)

    @cached_property
    def indexes(self) -> list[Column]:
        """The row numbers that R and pandas add."""
        chosen = self._chosen("id"), self._chosen("t")
        return [
            column
            for place, column in enumerate(self.table.columns)
            if column not in chosen
            and (
                (is_unnamed(column.name) and column.whole and not column.repeats)
                or (place < 2 and column.name in ("X", "index") and counts_rows(column))
            )
        ]

    @cached_property
    def columns(self) -> list[Column]:
        return [column for column in self.table.columns if column not in self.indexes]

    @cached_property
    def series(self) -> list[Series]:
        chosen = self._chosen("id"), self._chosen("t")
        return find_series([column for column in self.columns if column not in chosen], self.table.decimal)

    @cached_property
    def _beside(self) -> list[Column]:
        """The columns that are in no series."""
        inside = {column for series in self.series for column in series.columns}
        return [column for column in self.columns if column not in inside]

    @cached_property
    def _t_named(self) -> list[Column]:
        if chosen := self._chosen("t"):
            return [chosen]
        free = [
            column
            for column in self._beside
            if column is not self._chosen("id") and not names_ids(column.name)
        ]
        usable = [column for column in free if column.mostly_numbers or column.holds_times]
        strong = [column for column in usable if t_word(column.name) or column.holds_times]
        return strong or [column for column in usable if perhaps_t(column.name)][:1]

    @property
    def has_a_header(self) -> bool:
        """Whether the first line is a header beyond doubt."""
        told = self.options.layout or self.options.id
        names = [column.name for column in (*self.indexes, *self._beside)]
        labels = (each for each in self._beside if not each.mostly_numbers and each.repeats)
        return (
            bool(told)
            or any(each.name not in each.encoded[0] for each in labels)
            or any(names_ids(name) or is_unnamed(name) or t_word(name) for name in names)
        )

    def row_ids(self) -> Column | None:
        """The column that names each row of the layouts "rows" and "table"."""
        named = [each for each in self._beside if names_ids(each.name)]
        if exact := self._chosen("id") or next(
            (each for each in named if each.name.casefold() == "id"), None
        ):
            return exact
        texts = [each for each in self._beside if not each.mostly_numbers and len(self.columns) > 1]
        row_names = [each for each in texts[:1] if is_unnamed(each.name)]
        # A whole number in the first column names the row only beside curves; in a table it is more likely data.
        first = [each for each in self.columns[:1] if self.series and each in self._beside and each.whole]
        indexes = [each for each in self.indexes if not counts_rows(each)]
        distinct = (each for each in (*row_names, *named, *first, *texts, *indexes) if not each.repeats)
        return next(distinct, named[0] if named and self.series else None)

    def axis(self) -> Column | None:
        """The column that would be t in the layout "columns"."""
        for column in self._t_named:
            if column is self._chosen("t") or not column.repeats:
                return column
        first = self._beside[0] if self._beside and self._beside[0] is self.columns[0] else None
        if first and _monotone(first.numbers) and not names_ids(first.name):
            if not self.indexes or evenly_spaced(first.numbers):
                return first
            raise ambiguous(
                f"t may be the unnamed first column, or {first.name!r}. Name that column, or add ?t=."
            )
        return self.indexes[0] if self.indexes else None

    @cached_property
    def long_keys(self) -> tuple[Column, Column] | None:
        """The id and t columns of the layout "long", if there are such."""
        timed = self._t_named
        ids = self._chosen("id") or self._repeated_id(timed)
        if ids is None:
            return None
        codes = ids.encoded[1]

        @cache
        def pair_count(column: Column) -> int:
            own = (
                column.encoded[1]
                if column.is_text.any()
                else np.unique(column.numbers, return_inverse=True)[1]
            )
            return 1 + int(np.count_nonzero(np.diff(np.sort(codes * len(codes) + own))))

        candidates = [each for each in timed if each is not ids]
        if len(candidates) > 1:
            candidates = [each for each in candidates if pair_count(each) > ids.distinct_count]
        numeric = [each for each in self.columns if each is not ids and each.mostly_numbers]
        trusted = bool(names_ids(ids.name) or self.options.id or self.options.layout)
        if not candidates and len(numeric) > 1:
            shared = [
                each
                for each in numeric
                if each.distinct_count <= max(len(codes) / 2, int(np.bincount(codes).max()))
            ]
            candidates = [each for each in shared if pair_count(each) == len(codes)]
            if not candidates and trusted:
                candidates = numeric
        if len(candidates) > 1:
            names = listing([each.name for each in candidates])
            raise ambiguous(f"With {ids.name!r} as the id, t may be any of {names}. Choose with ?t=.")
        if not candidates or not any(each is not candidates[0] for each in numeric):
            return None
        if not trusted and not self.options.t and pair_count(candidates[0]) < len(codes):
            raise ambiguous(
                f"This may be curves named by {ids.name!r} over {candidates[0].name!r}, or a table. "
                "Add ?layout=long or ?layout=table."
            )
        if not trusted and not candidates[0].repeats:
            # No two curves would share a t: this may be one series, with a column of remarks.
            if ids.distinct_count == 1:
                return None
            if candidates[0].holds_times or _monotone(candidates[0].numbers):
                raise ambiguous(
                    f"{ids.name!r} may name curves, or only label the points of {candidates[0].name!r}. "
                    "Add ?layout=long or ?layout=columns."
                )
        return ids, candidates[0]

    def _repeated_id(self, timed: list[Column]) -> Column | None:
        free = [each for each in self._beside if each not in timed]
        named = [each for each in free if names_ids(each.name)]
        texts = [each for each in free if not each.mostly_numbers]
        candidates = named or texts or [each for each in free if each is self.columns[0] and each.whole]
        repeated = [each for each in candidates if each.repeats]
        if self.options.layout == "long":
            repeated = repeated or candidates
        elif len(repeated) < len(candidates) and not (named and any(each.repeats for each in timed)):
            return None  # each row has a name of its own
        if not repeated:
            calendar = [
                each for word in CALENDAR for each in timed if t_word(each.name) == word and each.repeats
            ]
            return calendar[0] if calendar and len(timed) > 1 else None
        exact = [each for each in repeated if each.name.casefold() == "id"]
        return exact[0] if exact else max(repeated, key=lambda each: each.distinct_count)

    def layout(self) -> Layout:
        options, series = self.options, self.series[0] if self.series else None
        if options.layout:
            return options.layout
        spelled_t = series is not None and series.could_be_t
        if (
            (not spelled_t or options.t)
            and (options.id is None or options.t or self._repeats_id())
            and self.long_keys
        ):
            return "long"
        if options.t:
            return "columns"

        by_rows = series is not None and (spelled_t or len(series.columns) > 2)
        named_rows = options.id or any(
            names_ids(each.name) or not (each.mostly_numbers or each.holds_times)
            for each in self._beside
            if not each.repeats
        )
        has_curves = len(self.table.columns) > 1 and any(each.mostly_numbers for each in self.columns)
        axis = self.axis() if has_curves and not named_rows else None
        if axis is None or len(axis.numbers) < 2:
            return "rows" if by_rows else "table"
        if series is not None and by_rows and len(series.columns) >= len(self._beside) - 1:
            return self._rows_or_columns(series, axis)
        if t_word(axis.name) == "age" and not _monotone(axis.numbers):  # as often a trait as it is t
            if self._run_down([each for each in self.columns if each is not axis], axis) > 0.8:
                return "columns"
        elif axis in (*self._t_named, *self.indexes) or is_unnamed(axis.name) or evenly_spaced(axis.numbers):
            return "columns"
        raise ambiguous(
            f"{axis.name!r} may be t, with a curve in each other column. Add ?layout=columns or ?layout=table."
        )

    @staticmethod
    def _run_down(columns: list[Column], axis: Column) -> float:
        order = np.argsort(axis.numbers)[:2000]
        return _continuity(np.array([each.numbers[order] for each in columns[:200]]))

    def _runs_across(self, series: Series, axis: Column) -> bool:
        """False if the numbers themselves look like curves down the columns, more than along the rows."""
        across = _continuity(np.array([each.numbers[:200] for each in series.columns[:2000]]).T)
        return len(axis.numbers) < 6 or self._run_down(series.columns, axis) <= max(across, 0.6)

    def _repeats_id(self) -> bool:
        ids = self._chosen("id")
        return ids is not None and ids.repeats

    def _rows_or_columns(self, series: Series, axis: Column) -> Layout:
        """Both the header and the first column could be t."""
        word = t_word(axis.name) or ("date" if axis.holds_times else None)
        header = np.array([] if series.dated else series.labels, dtype=float)
        whole_header = len(header) > 0 and bool((header == header.round()).all())
        may_be_ids = whole_header and series.plain
        if not series.could_be_t:
            if not axis.whole or names_ids(series.prefix) or axis in self._t_named:
                return "columns"
        elif word and word not in CALENDAR:
            # Out of order, it may be each curve's age or survival time.
            if (whole_header or series.dated) and (axis.holds_times or _monotone(axis.numbers)):
                return "columns"
        elif axis.whole or axis.holds_times:
            hours_of_days = word in ("date", "day") and axis.holds_times and len(header) == 24
            ages_in_years = word == "year" and len(header) > 20 and header[0] == 0
            row_numbers = axis in self.indexes and counts_rows(axis)
            like_t = word or evenly_spaced(axis.numbers)
            if hours_of_days or ages_in_years or not may_be_ids:
                return "rows"
            if (row_numbers or not like_t) and self._runs_across(series, axis):
                return "rows"
        elif may_be_ids and (is_unnamed(axis.name) or axis in self._t_named or evenly_spaced(axis.numbers)):
            return "columns"
        raise ambiguous(
            f"t may run along the header or down the column {axis.name!r}. "
            "Add ?layout=rows if each row is a curve, or ?layout=columns if each column is."
        )

    def curve_series(self) -> list[Series]:
        """The dimensions of the layout "rows"."""
        if not self.series:
            raise unreadable(
                "For the layout rows the header must hold t, as in 1, 2, 3 or day_1, day_2, day_3."
            )
        stems = {series.stem: series for series in reversed(self.series)}
        if self.options.value:
            wanted = [name.strip().casefold() for name in self.options.value.split(",")]
            if not set(wanted) <= set(stems):
                raise unreadable(
                    f"For the layout rows, ?value= takes the stems of headers: {listing(list(stems))}."
                )
            return [stems[name] for name in wanted]
        longest = self.series[0]
        alike = [each for each in self.series if len(each.columns) == len(longest.columns)]
        if rivals := [
            each
            for each in self.series
            if len(longest.columns) / 3 < len(each.columns) < len(longest.columns)
        ]:
            names = listing([each.stem for each in (*alike, *rivals)])
            raise ambiguous(f"The header has several runs of t: {names}. Choose with ?value=.")
        return alike
