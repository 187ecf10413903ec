"""Curves in groups, as the tests of their means take them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fda_engine.arrays import Indices
from fda_engine.basis import Grid
from fda_engine.errors import InputError, within
from fda_methods.cost import FLOPS, Cost
from fda_methods.method import JobSpec
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock
from fda_methods.vocabulary.permutation import PermutationOptions
from fda_methods.vocabulary.preparation import Source
from fda_methods.vocabulary.scalars import Labels, levels


class GroupsSpec(CurvesBlock, JobSpec):
    groups: Labels
    permutation_test: PermutationOptions = PermutationOptions()


@dataclass(frozen=True)
class Groups:
    source: Source
    levels: list[str]
    codes: Indices
    strata: Indices | None
    options: PermutationOptions

    @classmethod
    def of(cls, spec: GroupsSpec) -> Self:
        source = Source.of(OpenBlock.of(spec))
        with within("groups"):
            names, codes = levels(spec.groups, source.roster)
        if not 1 < len(names) < len(codes):
            message = (
                f"These labels put {len(codes)} curves in {len(names)} groups. Two or more groups are needed"
            )
            raise InputError(f"{message}, and more curves than groups.", "groups")
        return cls(
            source, names, codes, spec.permutation_test.strata_of(source.roster), spec.permutation_test
        )

    def check_sizes(self) -> None:
        if (sizes := np.bincount(self.codes)).min() < 2:
            message = f"The group {self.levels[int(sizes.argmin())]!r} has one curve, so it has no variance."
            raise InputError(f"{message} Leave it out with select.", "groups")

    def test_cost(self, products: int) -> Cost:
        """Of one test whose replicate takes so many sums over the curves."""
        basis, count = self.source.basis, len(self.codes)
        points = basis.size if isinstance(basis, Grid) else self.options.points
        each = products * count * (2 * points / FLOPS + 1e-8)
        return (
            self.options.cost(points, each)
            + Cost(memory=4 * count * points)
            + Cost.of_functions(products + 2, basis.size)
        )
