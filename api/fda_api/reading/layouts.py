"""A table in each of the four layouts, as a dataset."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from fda_api.reading.options import ReadOptions, ambiguous, unreadable
from fda_api.reading.roles import Roles, counts_rows, evenly_spaced
from fda_api.reading.series import Series
from fda_api.reading.table import Column, Table
from fda_api.reading.times import read_times
from fda_engine.arrays import Array, Indices
from fda_methods.datasets import Cells
from fda_methods.documents import Document
from fda_methods.problems import listing


def build_dataset(table: Table, options: ReadOptions) -> Document:
    """The document that fda_methods.datasets describes."""
    roles = Roles(table, options)
    layout = roles.layout()
    parts = {"rows": _rows, "columns": _columns, "long": _long, "table": _table}[layout](roles)
    document = {"layout": layout, "dimensions": {}, "columns": {}, **parts, "notes": table.notes[:20]}
    return {name: value for name, value in document.items() if value is not None}


def _table(roles: Roles, curves: Sequence[Column] = ()) -> Document:
    id_column, taken = roles.row_ids(), set(curves)
    columns = {
        each.name: each.scalars() for each in roles.columns if each is not id_column and each not in taken
    }
    roles.table.notes.extend(
        f"The column {each.name!r} was taken for row numbers. If it holds the ids, add ?id={each.name}."
        for each in roles.indexes
        if each is not id_column and not counts_rows(each)
    )
    if id_column is None:
        count = len(roles.table.columns[0].numbers)
        return {"ids": [str(row) for row in range(1, count + 1)], "generated_ids": True, "columns": columns}
    ids = _ids(id_column)[id_column.encoded[1]].tolist()
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        raise unreadable(
            f"The id {listing(repeated)} is on more than one line of the column {id_column.name!r}. "
            "Make the ids distinct, name another column with ?id=, or add ?layout=long with ?t=."
        )
    return {"ids": ids, "columns": columns}


def _ids(column: Column) -> np.ndarray:
    names, codes = column.encoded
    if "" in names:
        line = column.lines[np.argmax(codes == names.index(""))]
        raise unreadable(
            f"Line {line} has no id in the column {column.name!r}. Fill it in, or name another with ?id=."
        )
    return np.array(names, dtype=object)


def _rows(roles: Roles) -> Document:
    dimensions, time, chosen = {}, None, roles.curve_series()
    for series in chosen:
        t, time = series.t(roles.options)
        values = _side_by_side([column.checked_numbers() for column in series.columns])
        if series.bare and not series.dated and not roles.has_a_header:
            _check_is_header(t, values)
        dimensions[series.stem] = {"t": t, "values": values}
    _check_no_stray_points(roles, chosen)
    parts = _table(roles, [column for series in chosen for column in series.columns])
    point_names = [column.name for column in chosen[0].columns]
    return {**parts, "dimensions": dimensions, "time": time, "point_names": point_names}


def _side_by_side(columns: Sequence[Array]) -> Array:
    """In blocks that fit the cache, and with no second copy of the whole."""
    values = np.empty((len(columns[0]), len(columns)))
    for start in range(0, len(values), 1024):
        values[start : start + 1024] = np.array([column[start : start + 1024] for column in columns]).T
    return values


def _check_is_header(t: Array, values: Array) -> None:
    """Without a header, the first curve would be taken for t."""
    if evenly_spaced(t):
        return
    low, high = np.fmin.reduce(values[:1000]), np.fmax.reduce(values[:1000])
    slack = np.maximum(high - low, 0.1 * np.abs(high))
    if np.mean((low - slack <= t) & (t <= high + slack)) > 0.9:
        raise ambiguous(
            "The first line looks like a curve and not like a header. "
            "Add a header that gives t; or if that line is t, add ?layout=rows."
        )


def _check_no_stray_points(roles: Roles, chosen: Sequence[Series]) -> None:
    """A numeric column in the midst of a curve's columns is a point whose header is misspelt."""
    own = {column for series in chosen for column in series.columns}
    places = [place for place, column in enumerate(roles.columns) if column in own]
    if roles.options.value is None and len(chosen) == 1:
        for column in roles.columns[places[0] : places[-1]]:
            if column not in own and column.mostly_numbers:
                raise unreadable(
                    f"The column {column.name!r} stands among the curve's, but its header does not give t as "
                    f"{chosen[0].columns[0].name!r} does. Correct it, or move it to the side."
                )


def _columns(roles: Roles) -> Document:
    axis = roles.axis() or roles.table.columns[0]
    t, time = _t(axis, roles.options)
    curves = _values(roles) or [each for each in roles.columns if each is not axis and each.mostly_numbers]
    if not curves or not all(each.name for each in curves):
        raise unreadable(
            f"Beside {axis.name!r}, each curve needs a column of numbers with a name in the header."
        )
    labels = [each for each in roles.columns if each is not axis and not each.mostly_numbers]
    roles.table.notes.extend(f"The column {each.name!r} holds text, so it is no curve." for each in labels)
    if numbered := axis in roles.indexes and counts_rows(axis):
        roles.table.notes.append("The row numbers were taken for t. Each column also serves as scalars.")
    return {
        "ids": [each.name for each in curves],
        "dimensions": {"value": {"t": t, "values": np.array([each.checked_numbers() for each in curves])}},
        "time": time,
        "point_names": None if axis.repeats else axis.texts(),
        "numbered_points": numbered or None,
        "point_labels": {each.name: each.scalars() for each in labels} or None,
    }


def _values(roles: Roles) -> list[Column]:
    return (
        [roles.table.named(name, "value") for name in roles.options.value.split(",")]
        if roles.options.value
        else []
    )


def _t(column: Column, options: ReadOptions) -> tuple[Array, Document | None]:
    if len(missing := np.flatnonzero(np.isnan(column.numbers) & ~column.is_text)):
        raise unreadable(
            f"Line {column.lines[missing[0]]} has no t in the column {column.name!r}. Fill it in."
        )
    if not column.holds_times:
        return column.checked_numbers(), None
    texts, codes = column.encoded
    t, time = read_times(texts, options)
    return t[codes], time


def _long(roles: Roles) -> Document:
    if roles.long_keys is None:
        raise unreadable(
            "The layout long needs columns for id, t and a value. Name them with ?id=, ?t= and ?value=."
        )
    id_column, t_column = roles.long_keys
    names, (t, time) = _ids(id_column), _t(t_column, roles.options)
    natural = sorted(range(len(names)), key=lambda place: _natural(names[place]))
    curve = np.argsort(natural)[id_column.encoded[1]]

    others = [each for each in roles.columns if each not in roles.long_keys]
    # One numeric column beside the keys is the value, whether or not it varies.
    only_value = len(others) == 1 and others[0].mostly_numbers
    constants = (
        {}
        if only_value
        else {each: found for each in others if (found := _one_for_each(each, curve, len(names))) is not None}
    )
    numeric = [each for each in others if each.mostly_numbers]
    measured = _values(roles) or [each for each in numeric if each not in constants] or numeric

    points = np.unique(t)
    place = np.searchsorted(points, t)
    cell = curve * len(points) + place
    order = np.argsort(cell, kind="stable")
    if repeated := bool((np.diff(cell[order]) == 0).any()):
        order = np.lexsort((*(each.numbers for each in measured), cell))
    for each in others:
        if each not in constants and each not in measured:
            if repeated and not each.mostly_numbers and roles.options.layout is None:
                raise ambiguous(
                    f"Some lines have the same id and t, and differ in {each.name!r}. If that tells curves apart, "
                    "give each of its labels a value column; if they are repeated points, add ?layout=long."
                )
            roles.table.notes.append(f"The column {each.name!r} was left out: it varies within a curve.")

    shared = not repeated and len(t) == len(names) * len(points)
    dimensions = {
        each.name: {"t": points, "values": each.checked_numbers()[order].reshape(len(names), -1)}
        if shared
        else {"t": t[order], "values": each.checked_numbers()[order], "ends": np.cumsum(np.bincount(curve))}
        for each in measured
    }
    columns = {each.name: cells for each, cells in constants.items() if each not in measured}
    return {"ids": names[natural].tolist(), "dimensions": dimensions, "columns": columns, "time": time}


def _natural(name: str) -> tuple[list[str | int], str]:
    """So that c2 comes before c10."""
    parts = re.split(r"([0-9]{1,30})", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


def _one_for_each(column: Column, curve: Indices, count: int) -> Cells | None:
    """The column's one value in each curve, or None if it varies within one. It need not be on every line."""
    given = np.flatnonzero(column.is_text | ~np.isnan(column.numbers))
    keys = column.numbers if column.mostly_numbers else column.encoded[1]
    chosen = np.empty(count, dtype=int)
    chosen[curve] = np.arange(len(curve))
    chosen[curve[given]] = given
    if not np.array_equal(keys[given], keys[chosen[curve[given]]], equal_nan=True):
        return None
    cells = column.scalars()
    return [cells[row] for row in chosen] if isinstance(cells, list) else cells[chosen]
