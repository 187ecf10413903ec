"""Curves that may be vector-valued, for the methods that use their dimensions together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from fda_engine.arrays import Interval
from fda_engine.basis.base import check_covers
from fda_engine.curves import Curves
from fda_engine.errors import InputError, within
from fda_methods.cost import Cost
from fda_methods.problems import listing
from fda_methods.schema import Spec
from fda_methods.vocabulary.block import OpenBlock, Preparation
from fda_methods.vocabulary.coefficients import CoefficientSet, DimensionSets, FunctionSet, coefficient_set
from fda_methods.vocabulary.dimensions import by_dimension, common_domain
from fda_methods.vocabulary.preparation import Source
from fda_methods.vocabulary.roster import Roster


class DimensionPreparations(Spec):
    dimensions: dict[str, Preparation]


Preparations = DimensionPreparations | Preparation
Further = int | dict[str, int]
"""How many derivatives a method will take of the curves, or of each dimension."""


@dataclass(frozen=True)
class Sources:
    """A source for each dimension. Plain curves have one, and no `names`."""

    names: list[str]
    each: list[Source]
    field: tuple[str, ...]

    @classmethod
    def of(
        cls,
        opened: OpenBlock,
        names: Sequence[str] | None = None,
        steps: Preparations | None = None,
        further: Further = 0,
        beside: Sources | None = None,
    ) -> Self:
        """With `names`, it must have just those dimensions. `steps` fill in what the block leaves out.

        `beside` are curves with the same `names` that these will be compared with.
        """
        if names is not None and sorted(names) != sorted(opened.dimensions):
            needed = f"the dimensions {listing(names)}" if names else "plain curves"
            has = listing(opened.dimensions) if opened.dimensions else "no dimensions"
            raise InputError(f"This has {has}, but {needed} are needed here.", *opened.field)

        def source(name: str | None) -> Source:
            own = steps.dimensions.get(name or "") if isinstance(steps, DimensionPreparations) else steps
            taken = further.get(name or "", 0) if isinstance(further, dict) else further
            domain = beside.each[beside.names.index(name) if name else 0].basis.domain if beside else None
            return Source.of(
                replace(opened.dimension(name), block=opened.block.with_steps(own)), taken, domain
            )

        names = list(names or opened.dimensions)
        return cls(names, [source(name) for name in names] or [source(None)], opened.field)

    def __iter__(self) -> Iterator[Source]:
        return iter(self.each)

    @property
    def roster(self) -> Roster:
        return self.each[0].roster

    @property
    def cost(self) -> Cost:
        return sum((source.cost for source in self), Cost(result=200 + 2 * self.size))

    @property
    def size(self) -> int:
        return sum(source.basis.size for source in self)

    @property
    def resolution(self) -> int:
        return sum(source.basis.resolution for source in self)

    @property
    def domain(self) -> Interval:
        """What all dimensions cover."""
        return common_domain(source.basis.domain for source in self) or self.each[0].basis.domain

    def check_one_domain(self) -> None:
        with within(*self.field):
            for source in self:
                check_covers(self.domain, source.basis.domain, "that of each dimension", "data")

    def curves(self) -> list[Curves]:
        return [source.curves() for source in self]

    def preparation(self) -> Preparations:
        return by_dimension(DimensionPreparations, self.names, [source.prepared().steps for source in self])

    def function_set(self, dimensions: Sequence[Curves], ids: Roster | list[str]) -> FunctionSet:
        return function_set(self.names, dimensions, ids)


def function_set(names: list[str], dimensions: Sequence[Curves], ids: Roster | list[str]) -> FunctionSet:
    return by_dimension(DimensionSets, names, [coefficient_set(curves, ids) for curves in dimensions])


def read_dimensions(functions: FunctionSet) -> tuple[list[str], list[Curves]]:
    """The names and the curves of a model's functions."""
    if isinstance(functions, CoefficientSet):
        return [], [functions.read_plain()[1]]
    found = []
    for name, each in functions.dimensions.items():
        with within("dimensions", name):
            found.append(each.read_plain()[1])
    if len({len(curves) for curves in found}) > 1:
        raise InputError("Each dimension must have the same number of functions.", "dimensions")
    return list(functions.dimensions), found
