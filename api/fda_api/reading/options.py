"""What an uploader can say about a file, and how a file is refused."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from fda_methods.datasets import Layout
from fda_methods.problems import ProblemError


class ReadOptions(BaseModel):
    """None is needed unless a refusal asks for it."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    layout: Layout | None = None
    id: str | None = None
    """The column of ids."""
    t: str | None = None
    """The column of t."""
    value: str | None = None
    """The value columns, separated by commas. For "rows", the stems of their headers."""
    sheet: str | None = None
    """A workbook's sheet, by name or by number from 1."""
    skip: Annotated[int, Field(ge=0, le=1000)] | None = None
    """How many lines stand above the header."""
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None
    """Whether 01/02/2024 has the day or the month first."""
    origin: str | None = None
    """The date or time at which t is 0. By default the earliest."""
    unit: Literal["days", "hours", "minutes", "seconds"] | None = None


def unreadable(detail: str) -> ProblemError:
    return ProblemError(422, "unreadable-file", detail)


def ambiguous(detail: str) -> ProblemError:
    return ProblemError(422, "ambiguous-file", detail)
