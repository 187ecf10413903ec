"""Which curves a job is about, and how its other inputs are matched to them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from fda_engine.arrays import Indices
from fda_engine.errors import InputError
from fda_methods.problems import listing, suggestion
from fda_methods.schema import Result


@dataclass(frozen=True)
class Roster:
    """The ids of an input as it was given, and the `rows` of it that are in use, in their order.

    Ids that are `generated` are names only: they are never used for matching. `clock` says how t was
    made from dates, if it was. A roster without ids of its own borrows those of the first input matched
    to it that has some, so that two inputs with ids always meet by id.
    """

    given: Sequence[str]
    generated: bool
    rows: Indices
    selected: bool = False
    clock: str | None = None
    borrowed: list[str] = field(default_factory=list, compare=False)

    @classmethod
    def of(cls, ids: Sequence[str] | None, count: int, generated: bool | None = None) -> Self:
        if ids is None:
            return cls(_numbered(count), True, np.arange(count))
        if len(ids) != count:
            raise InputError(f"There are {len(ids)} ids for {count} rows. Give one id to each.", "ids")
        _refuse_repeats(ids, "ids")
        return cls(ids, bool(generated), np.arange(count))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def ids(self) -> list[str]:
        return list(self.given) if self.whole else [self.given[row] for row in self.rows]

    @cached_property
    def whole(self) -> bool:
        """Whether every row is in use, in the order given."""
        return np.array_equal(self.rows, np.arange(len(self.given)))

    def select(self, ids: Sequence[str] | None) -> Self:
        if ids is None:
            return self
        _refuse_repeats(ids, "select")
        places = {name: row for row, name in enumerate(self.given)}
        for index, name in enumerate(ids):
            if name not in places:
                raise InputError(
                    f"No curve has the id {name!r}. {suggestion(name, self.given)}", "select", index
                )
        return replace(self, rows=np.array([places[name] for name in ids]), selected=True)

    def narrowed_to(self, other: Roster) -> Self:
        """A selection on `other` narrows this input too, unless it has one of its own."""
        if self.selected or not other.selected:
            return self
        return replace(self, rows=np.sort(other.match(self).rows), selected=True)

    def match(self, other: Roster) -> Roster:
        """`other`, with its rows in the order of these: by id if both have ids, else by position."""
        self.check_clock(other)
        if self.borrowed and not other.generated:
            return replace(self, given=self.borrowed, generated=False, borrowed=[]).match(other)
        if self.generated or other.generated:
            if len(other.given) != len(self.given):
                raise InputError(
                    f"There are {len(other.given)} entries for {len(self.given)} curves. Without ids on both "
                    "sides they are matched by position, before any select: give one to each curve, or add ids."
                )
            if not other.generated:
                self.borrowed.extend(other.given)
            rows = self.rows
        else:
            places = {name: row for row, name in enumerate(other.given)}
            if absent := [name for name in self.ids if name not in places]:
                raise InputError(
                    f"Nothing here has the id {listing(absent)}. Add it, or leave it out with select."
                )
            if not self.selected and (extra := sorted(places.keys() - set(self.given))):
                raise InputError(
                    f"The id {listing(extra)} matches no curve. Remove it, or name the curves to use with select."
                )
            rows = np.array([places[name] for name in self.ids])
        if other.selected and len(dropped := np.setdiff1d(rows, other.rows)):
            names = [other.given[row] for row in dropped.tolist()]
            raise InputError(
                f"This select leaves out {listing(names)}, which another keeps. Select in one place."
            )
        return replace(other, rows=rows)

    def check_clock(self, other: Roster) -> None:
        if self.clock and other.clock and self.clock != other.clock:
            raise InputError(
                f"Here t counts {other.clock}, but in the other curves {self.clock}. "
                "Upload both with the same ?origin= and ?unit=."
            )

    @property
    def mark(self) -> bool | None:
        """The value of `generated_ids` in a result."""
        return self.generated or None


class PerCurveResult(Result):
    """A result whose per-curve lists follow `ids`."""

    ids: list[str]
    generated_ids: bool | None = None
    """True if the input had no ids, so that these are not used for matching."""


@lru_cache(2)
def _numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(1, count + 1)))


def _refuse_repeats(ids: Sequence[str], where: str) -> None:
    if len(set(ids)) < len(ids):
        repeated = [name for name, count in Counter(ids).items() if count > 1]
        raise InputError(f"The id {listing(repeated)} is listed more than once. Ids must be distinct.", where)
