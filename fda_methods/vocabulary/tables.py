"""Tables of numbers, and inputs that may be either a table or curves."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from fda_engine.arrays import Array, Interval
from fda_engine.basis.base import check_covers, covers
from fda_engine.decomposition.space import Elements
from fda_engine.errors import InputError, span, within
from fda_methods.cost import Cost
from fda_methods.problems import listing
from fda_methods.schema import Spec
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock
from fda_methods.vocabulary.coefficients import FunctionSet
from fda_methods.vocabulary.roster import Roster
from fda_methods.vocabulary.scalars import DatasetColumn, DatasetColumns, Scalars, roster_of, rows
from fda_methods.vocabulary.sources import Further, Preparations, Sources

Table = Annotated[dict[str, Scalars], Field(min_length=1, max_length=10_000)] | DatasetColumns


class ScalarsBlock(Spec):
    scalars: Table
    """Numbers by name, or {"dataset", "columns"}."""


@dataclass(frozen=True)
class Columns:
    """A table's numbers as [observation, column]. A field with a row for each, as `scores` has, gives several."""

    names: list[str]
    values: Array

    @classmethod
    def of(cls, table: Table, roster: Roster, names: list[str] | None = None) -> Self:
        """With `names`, it must have just those columns, and is put in their order."""
        found: dict[str, Array] = {}
        for name, scalars in _entries(table).items():
            with within(*([name] if isinstance(table, dict) else [])):
                columns = rows(scalars, roster).T
            found |= {
                name if len(columns) == 1 else f"{name}_{place}": each
                for place, each in enumerate(columns, 1)
            }
        if names is not None and sorted(names) != sorted(found):
            raise InputError(f"This has {listing(list(found))}, but {listing(names)} are needed here.")
        return cls(names or list(found), np.column_stack([found[name] for name in names or found]))


def table_roster(table: Table) -> Roster:
    """That of its first column with ids, or else of its first."""
    rosters = []
    for name, scalars in _entries(table).items():
        with within(*([name] if isinstance(table, dict) else [])):
            rosters.append(roster_of(scalars))
        if not rosters[-1].generated:
            return rosters[-1]
    return rosters[0]


def _entries(table: Table) -> dict[str, Scalars]:
    if isinstance(table, DatasetColumns):
        return {name: DatasetColumn(dataset=table.dataset, column=name) for name in table.columns}
    return table


@dataclass(frozen=True)
class Variables:
    """Curves or a table, whichever was given."""

    roster: Roster
    sources: Sources | None = None
    columns: Columns | None = None

    @classmethod
    def of(cls, given: CurvesBlock | ScalarsBlock, *, further: Further = 0) -> Self:
        """From the top of a spec."""
        if isinstance(given, CurvesBlock):
            sources = Sources.of(OpenBlock.of(given), further=further)
            return cls(sources.roster, sources)
        with within("scalars"):
            return cls(roster := table_roster(given.scalars), columns=Columns.of(given.scalars, roster))

    def like(
        self,
        given: CurvesBlock | ScalarsBlock,
        *field: str,
        steps: Preparations | None = None,
        further: Further = 0,
        bare: bool = False,
    ) -> Variables:
        """Other observations of the same dimensions and domains, or of the same columns."""
        if self.columns and isinstance(given, ScalarsBlock):
            with within(*field, "scalars"):
                roster = table_roster(given.scalars)
                return Variables(roster, columns=Columns.of(given.scalars, roster, self.columns.names))
        if self.sources is None or isinstance(given, ScalarsBlock):
            raise InputError("Curves can be compared only with curves, and a table with a table.", *field)
        sources = Sources.of(OpenBlock.of(given, *field, bare=bare), self.names, steps, further, self.sources)
        with within(*field):
            self.roster.check_clock(sources.roster)
        for own, its in zip(self.sources, sources, strict=True):
            check_covers(
                its.basis.domain, own.basis.domain, "that of the curves they are compared with", *field
            )
            if not covers(own.basis.domain, its.basis.domain):
                raise InputError(
                    f"These curves reach past {span(own.basis.domain)}, where the others end. Set a window.",
                    *field,
                )
        return Variables(sources.roster, sources)

    @classmethod
    def paired(
        cls,
        x: CurvesBlock | ScalarsBlock,
        y: CurvesBlock | ScalarsBlock,
        further: tuple[Further, Further] = (0, 0),
    ) -> tuple[Variables, Variables]:
        """Both in the order of `x`."""
        first, second = _opened(x, "x"), _opened(y, "y")
        with within("x"):
            lead = _roster(first).narrowed_to(_roster(second))

        def settled(given: CurvesBlock | ScalarsBlock, opened: OpenBlock | Roster, field: str) -> Variables:
            if isinstance(opened, OpenBlock):
                own = replace(opened, roster=lead) if field == "x" else opened.matched_to(lead)
                return cls(lead, Sources.of(own, further=further[field == "y"]))
            assert isinstance(given, ScalarsBlock)
            with within(field, "scalars"):
                return cls(lead, columns=Columns.of(given.scalars, lead))

        return settled(x, first, "x"), settled(y, second, "y")

    @property
    def size(self) -> int:
        return self.sources.size if self.sources else len(self.columns.names if self.columns else ())

    @property
    def cost(self) -> Cost:
        return self.sources.cost if self.sources else Cost.of_passes(len(self.roster) * self.size, 4, 3)

    @property
    def domain(self) -> Interval | None:
        return self.sources.domain if self.sources else None

    @property
    def names(self) -> list[str]:
        """Of the dimensions."""
        return self.sources.names if self.sources else []

    def preparation(self) -> Preparations | None:
        return self.sources.preparation() if self.sources else None

    def shown(self, elements: Elements, ids: list[str]) -> FunctionSet | Array:
        """Elements of this form, as a result holds them."""
        return self.sources.function_set(elements.dimensions, ids) if self.sources else elements.scalars

    def shown_cost(self, count: int) -> Cost:
        if self.sources is None:
            return Cost(result=(count + 4) * self.size)
        return sum((Cost.of_functions(count, each.basis.size) for each in self.sources), Cost(result=600))

    def elements(self) -> Elements:
        return Elements.of(
            self.sources.curves() if self.sources else [], self.columns.values if self.columns else None
        )


def _opened(given: CurvesBlock | ScalarsBlock, field: str) -> OpenBlock | Roster:
    if isinstance(given, CurvesBlock):
        return OpenBlock.of(given, field)
    with within(field, "scalars"):
        return table_roster(given.scalars)


def _roster(opened: OpenBlock | Roster) -> Roster:
    return opened.roster if isinstance(opened, OpenBlock) else opened
