"""Errors and warnings that say which argument, and which curve, they are about."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import SupportsInt

Field = tuple[str | int, ...]

_field: ContextVar[Field] = ContextVar("field", default=())
_ids: ContextVar[Sequence[str] | None] = ContextVar("ids", default=None)


class InputError(ValueError):
    """The input has no answer. The message gives the cause and the remedy; `field` is the path to it."""

    def __init__(self, message: str, *field: str | int) -> None:
        super().__init__(message)
        self.field = _field.get() + field


class FitWarning(UserWarning):
    """The answer stands, but its reader should know something about it."""


@contextmanager
def within(*field: str | int, ids: Sequence[str] | None = None) -> Iterator[None]:
    """Place errors and warnings under `field`, and have them call curves by `ids`."""
    field_token = _field.set(_field.get() + field)
    ids_token = _ids.set(_ids.get() if ids is None else ids)
    try:
        yield
    finally:
        _ids.reset(ids_token)
        _field.reset(field_token)


@contextmanager
def muted() -> Iterator[None]:
    """For fits that are only tried."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FitWarning)
        yield


def withheld[T](fit: Callable[[], T]) -> tuple[T, Callable[[], None]]:
    """A fit that may be discarded, and a function that gives its warnings if it is not."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FitWarning)
        found = fit()

    def give() -> None:
        for warning in caught:
            warnings.warn(warning.message, stacklevel=2)

    return found, give


def curve_name(row: SupportsInt) -> str:
    ids = _ids.get()
    return f"curve {int(row) + 1}" if ids is None else f"curve {ids[int(row)]!r}"


def curve_names(chosen: Iterable[bool]) -> str:
    rows = [row for row, is_chosen in enumerate(chosen) if is_chosen]
    return ", ".join(map(curve_name, rows[:5])) + (f" and {len(rows) - 5} more" if len(rows) > 5 else "")


def span(interval: tuple[float, float]) -> str:
    return f"[{interval[0]:.15g}, {interval[1]:.15g}]"


def warn(message: str) -> None:
    place = ".".join(map(str, _field.get()))
    warnings.warn(f"{place}: {message}" if place else message, FitWarning, stacklevel=2)
