"""The forms in which curves arrive."""

from typing import Annotated, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from fda_engine.errors import InputError, within
from fda_methods.datasets import Dataset
from fda_methods.documents import NoSuchPathError, pick
from fda_methods.inputs import DatasetReference, JobReference, current_inputs
from fda_methods.schema import STORED, GappyMatrix, GappyVector, Ids, Spec, Vector
from fda_methods.vocabulary.coefficients import CoefficientSet
from fda_methods.vocabulary.observations import Content, Observations, Ragged, Shared
from fda_methods.vocabulary.roster import Roster

Reading = tuple[Roster, Content | dict[str, Content]]
"""Vector-valued curves are a dict of dimensions, each in the order of the roster."""


class SharedPoints(Spec):
    """One row of values for each curve, all at the points `t`."""

    t: Vector
    values: GappyMatrix
    """As [curve][point]; null is a missing point."""
    ids: Ids | None = None
    generated_ids: bool | None = None

    def read(self) -> Reading:
        if self.values.shape[1] != len(self.t):
            raise InputError(
                f"Each row of values has {self.values.shape[1]} numbers, but t has {len(self.t)} points. "
                "Give a row for each curve, with a value or null at each t.",
                "values",
            )
        return Roster.of(self.ids, len(self.values), self.generated_ids), Shared(self.t, self.values)


class OwnCurve(Spec):
    id: str | None = None
    t: Vector
    values: GappyVector


class OwnPoints(Spec):
    """Each curve on its own points."""

    curves: Annotated[list[OwnCurve], Field(min_length=1, fail_fast=True)]
    generated_ids: bool | None = None

    def read(self) -> Reading:
        ids = [curve.id for curve in self.curves if curve.id is not None]
        for row, curve in enumerate(self.curves):
            if ids and curve.id is None:
                raise InputError(
                    "This curve has no id, but others do. Name all or none.", "curves", row, "id"
                )
            if len(curve.t) != len(curve.values):
                raise InputError(
                    f"This curve has {len(curve.values)} values for {len(curve.t)} points t. Give one for each.",
                    *("curves", row, "values"),
                )
        ragged = Ragged([curve.t for curve in self.curves], [curve.values for curve in self.curves])
        return Roster.of(ids or None, len(self.curves), self.generated_ids), ragged


def as_data(observed: Observations, roster: Roster) -> SharedPoints | OwnPoints:
    if isinstance(observed, Shared):
        return SharedPoints(t=observed.t, values=observed.values, ids=roster.ids, generated_ids=roster.mark)
    curves = [
        OwnCurve(id=name, t=t, values=row) for name, (t, row) in zip(roster.ids, observed.each(), strict=True)
    ]
    return OwnPoints(curves=curves, generated_ids=roster.mark)


class DatasetCurves(DatasetReference):
    """The curves of a dataset. Several value columns make vector-valued curves."""

    column: str | None = None
    """One value column. In the layout "columns", one curve."""
    columns: Ids | None = None
    """Several of them."""

    @model_validator(mode="after")
    def _one_choice(self) -> Self:
        if self.column is not None and self.columns is not None:
            raise ValueError("Give column or columns, not both.")
        return self

    def read(self) -> Reading:
        dataset = Dataset(current_inputs().dataset(self.dataset))
        names, field = (self.columns, "columns") if self.column is None else ([self.column], "column")
        roster, dimensions = dataset.curves(names, field)
        return roster, dimensions if len(dimensions) > 1 else next(iter(dimensions.values()))


class JobCurves(JobReference):
    """Curves from another job's result."""

    def read(self) -> Reading:
        try:
            data = INLINE_DATA.validate_python(part_of_result(self), context=STORED)
        except ValidationError:
            message = f"The field {self.field!r} of that job holds no curves. Name a coefficient set."
            raise InputError(message, "field") from None
        return data.read()


def part_of_result(reference: JobReference) -> object:
    try:
        return pick(current_inputs().result(reference.job), reference.field)
    except NoSuchPathError as error:
        raise InputError(str(error), "field") from None


class Dimensions(Spec):
    """Vector-valued curves. The dimensions are matched to the first, by id or else by position."""

    dimensions: Annotated[
        dict[str, SharedPoints | OwnPoints | CoefficientSet | DatasetCurves | JobCurves],
        Field(min_length=1, max_length=100),
    ]

    def read(self) -> Reading:
        rosters, contents = [], {}
        for name, data in self.dimensions.items():
            with within("dimensions", name):
                roster, content = data.read()
                if isinstance(content, dict):
                    raise InputError("This is itself vector-valued. Choose one of its dimensions.")
                rosters.append(roster)
                matched = rosters[0].match(roster)
            contents[name] = content if matched.whole else content[matched.rows]
        return rosters[0], contents


Data = SharedPoints | OwnPoints | CoefficientSet | DatasetCurves | JobCurves | Dimensions

INLINE_DATA: TypeAdapter[SharedPoints | OwnPoints | CoefficientSet | Dimensions] = TypeAdapter(
    SharedPoints | OwnPoints | CoefficientSet | Dimensions
)
