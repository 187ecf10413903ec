"""Errors as RFC 9457 problem documents."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from http import HTTPStatus
from typing import Self

from fda_engine.errors import Field, InputError
from fda_methods.schema import Result


class Fault(Result):
    pointer: str
    """A JSON Pointer into the spec."""
    detail: str


class Problem(Result):
    """An RFC 9457 problem document."""

    type: str
    """`urn:fda:` and a stable name for the kind of problem."""
    title: str
    status: int
    detail: str
    errors: list[Fault]


class ProblemError(Exception):
    def __init__(
        self,
        status: int,
        kind: str,
        detail: str,
        faults: Sequence[Fault] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, kind, detail, faults, headers)
        title = HTTPStatus(status).phrase
        self.problem = Problem(
            type=f"urn:fda:{kind}", title=title, status=status, detail=detail, errors=[*faults]
        )
        self.headers = dict(headers or {})

    def __str__(self) -> str:
        return self.problem.detail

    @classmethod
    def invalid(cls, faults: Iterable[tuple[Field, str]]) -> Self:
        """A spec with these faults, each a field and what is wrong there."""
        listed = list(faults)[:20]
        detail = " ".join(
            f"{'.'.join(map(str, field))}: {text}" if field else text for field, text in listed[:3]
        )
        return cls(
            422, "invalid-spec", detail, [Fault(pointer=json_pointer(at), detail=text) for at, text in listed]
        )

    @classmethod
    def of(cls, error: InputError) -> Self:
        return cls.invalid([(error.field, str(error))])


def json_pointer(field: Iterable[str | int]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in field)


def suggestion(name: str, known: Sequence[str]) -> str:
    """The nearest known name, or else some of them."""
    if len(known) <= 20_000 and (near := get_close_matches(name[:100], known, n=1)):
        return f"Did you mean {near[0]!r}?"
    return f"Choose from {listing(known, most=25)}."


def listing(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(repr(name[:100]) for name in names[:most]) + rest


def size(count: float) -> str:
    units = ["bytes", "KiB", "MiB", "GiB", "TiB"]
    power = min(max(int(count).bit_length() - 1, 0) // 10, len(units) - 1)
    return f"{count / 1024**power:.4g} {units[power]}"
