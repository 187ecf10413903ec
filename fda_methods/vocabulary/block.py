"""The curves block, and opening one: reading its data and choosing its curves."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, field_validator

from fda_engine.errors import InputError, within
from fda_methods.problems import listing, suggestion
from fda_methods.schema import WHOLE, Ids, Number, Spec
from fda_methods.vocabulary.bases import BasisSpec
from fda_methods.vocabulary.coefficients import GridSpec
from fda_methods.vocabulary.data import Data
from fda_methods.vocabulary.observations import Content
from fda_methods.vocabulary.penalties import Penalty
from fda_methods.vocabulary.roster import Roster
from fda_methods.vocabulary.scalars import Label, Labels, label_text, labels
from fda_methods.vocabulary.transforms import Transform


class Condition(Spec):
    """The curves whose label is one of some values, in the order of the data."""

    where: Labels
    in_: Annotated[list[Label], Field(min_length=1)]

    def apply(self, roster: Roster) -> Roster:
        everyone = replace(roster, selected=True)
        with within("select", "where"):
            found = labels(self.where, everyone)
        wanted = {label_text(value) for value in self.in_}
        if not (rows := [row for row, label in enumerate(found) if label in wanted]):
            hint = suggestion(str(self.in_[0]), sorted({label for label in found if label is not None}))
            raise InputError(
                f"No curve has the label {listing(sorted(map(str, wanted)))}. {hint}", "select", "in"
            )
        return replace(everyone, rows=np.array(rows))


class Preparation(Spec):
    """The steps that prepare curves, in this order."""

    window: Annotated[list[Number], Field(min_length=2, max_length=2)] | None = None
    """[from, to]: keep this stretch of t."""
    at: GridSpec | None = None
    """Sample the curves at this many equally spaced points, or at these points."""
    transform: Transform | None = None
    basis: BasisSpec | Literal["interpolate"] | None = None
    """Without a penalty, the fit is plain least squares. "interpolate" is the natural cubic spline."""
    penalty: Penalty | None = None
    derivative: Annotated[int, Field(ge=0, le=8), WHOLE] = 0

    @field_validator("window")
    @classmethod
    def _check_window(cls, window: list[float] | None) -> list[float] | None:
        if window and not window[0] < window[1]:
            raise ValueError(f"The window {window} is empty: it must run from low to high.")
        return window


class CurvesBlock(Preparation):
    """A set of curves, and how to prepare them."""

    data: Data
    select: Ids | Condition | None = None
    """The ids to keep, in the order wanted; or a condition."""

    def with_steps(self, preparation: Preparation | None) -> Self:
        """With the steps of `preparation` wherever it names none of its own."""
        own = {name for name, value in vars(self).items() if value is not None}
        if not self.derivative:
            own.remove("derivative")
        if own & {"basis", "penalty"}:
            own |= {"basis", "penalty"}
        steps = {name: getattr(preparation or Preparation(), name) for name in Preparation.model_fields}
        return self.model_copy(update={name: value for name, value in steps.items() if name not in own})


@dataclass(frozen=True)
class OpenBlock:
    """A block whose data have been read. Its roster may still be narrowed or reordered."""

    block: CurvesBlock
    field: tuple[str, ...]
    roster: Roster
    contents: Content | dict[str, Content]

    @classmethod
    def of(cls, block: CurvesBlock, *field: str, bare: bool = False) -> Self:
        """If `bare`, the spec has the block's data at `field` itself."""
        with within(*field):
            with within() if bare else within("data"):
                roster, contents = block.data.read()
            select = block.select
            return cls(
                block,
                field,
                select.apply(roster) if isinstance(select, Condition) else roster.select(select),
                contents,
            )

    @property
    def dimensions(self) -> list[str]:
        """Empty, unless the curves are vector-valued."""
        return list(self.contents) if isinstance(self.contents, dict) else []

    def dimension(self, name: str | None) -> Self:
        """One dimension of vector-valued curves. Plain curves serve for every dimension."""
        if not isinstance(self.contents, dict) or name is None:
            return self
        if name not in self.contents:
            raise InputError(
                f"This has no dimension {name!r}. {suggestion(name, self.dimensions)}", *self.field, "data"
            )
        return replace(self, contents=self.contents[name])

    def content(self) -> Content:
        """The curves of the roster."""
        if isinstance(self.contents, dict):
            raise InputError(
                f"These curves have the dimensions {listing(self.dimensions)}, and one is needed here. Choose it "
                'with "column" in a dataset, or with a field such as "curves.dimensions.NAME" in a job.',
                "data",
            )
        return self.contents if self.roster.whole else self.contents[self.roster.rows]

    def matched_to(self, lead: Roster) -> Self:
        with within(*self.field):
            return replace(self, roster=lead.match(self.roster))

    def narrowed_to(self, other: OpenBlock) -> Self:
        with within(*self.field):
            return replace(self, roster=self.roster.narrowed_to(other.roster))
