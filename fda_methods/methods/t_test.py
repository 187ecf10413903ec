"""The `t_test` method."""

from typing import Literal

import numpy as np

from fda_engine.arrays import Indices
from fda_engine.comparison import WelchT, group_means
from fda_engine.curves import Curves
from fda_engine.errors import InputError, within
from fda_engine.resampling import PermutationPlan, Tally
from fda_methods.method import Method, Pending, Work
from fda_methods.plots.testing import COMPARISONS
from fda_methods.problems import listing
from fda_methods.vocabulary.coefficients import CoefficientSet, coefficient_set
from fda_methods.vocabulary.groups import Groups, GroupsSpec
from fda_methods.vocabulary.permutation import PermutationTest
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.scalars import Labels, levels


class TTestSpec(GroupsSpec):
    """Whether two groups have the same mean curve, by Welch's |t|(t)."""

    method: Literal["t_test"]
    pairs: Labels | None = None
    """A label shared by one curve of each group. Curves are then swapped only within their pairs."""


class TTestResult(PerCurveResult):
    means: CoefficientSet
    """Their ids are the sorted levels."""
    difference: CoefficientSet
    """The first less the second."""
    permutation_test: PermutationTest


def prepare(spec: TTestSpec) -> Work[TTestResult]:
    groups, options = Groups.of(spec), spec.permutation_test
    roster = groups.source.roster
    if len(groups.levels) != 2:
        message = (
            f"A t-test compares two groups, but these are {listing(groups.levels)}. Select two, or use anova."
        )
        raise InputError(message, "groups")
    groups.check_sizes()
    strata = groups.strata if spec.pairs is None else _pairs(spec.pairs, groups)

    def compute() -> Pending[TTestResult]:
        curves = groups.source.curves()
        t, means = curves.points(options.points), group_means(curves, groups.codes)
        statistic = WelchT(curves(t), groups.codes)
        plan = PermutationPlan(
            statistic, len(roster), t, options.count, options.alpha, spec.seed or 0, strata
        )

        def finish(tally: Tally) -> TTestResult:
            return TTestResult(
                ids=roster.ids,
                generated_ids=roster.mark,
                means=coefficient_set(means, groups.levels),
                difference=difference(means, groups.levels, 0, 1),
                permutation_test=PermutationTest.of(plan.conclude(tally), options),
            )

        return Pending(plan, finish)

    return Work(compute, groups.source.cost + groups.test_cost(2), groups.source.basis.domain)


def difference(means: Curves, names: list[str], first: int, second: int) -> CoefficientSet:
    gap = Curves(means.basis, means.coefficients[[first]] - means.coefficients[second])
    return coefficient_set(gap, [f"{names[first]} - {names[second]}"])


def _pairs(pairs: Labels, groups: Groups) -> Indices:
    if groups.strata is not None:
        raise InputError("Pairs are strata already. Give one or the other.", "pairs")
    with within("pairs"):
        names, codes = levels(pairs, groups.source.roster)
    members = np.bincount(2 * codes + groups.codes, minlength=2 * len(names)).reshape(-1, 2)
    if odd := [names[place] for place in np.flatnonzero((members != 1).any(axis=1))]:
        raise InputError(f"The pair {listing(odd)} must have exactly one curve from each group.", "pairs")
    return codes


METHOD = Method(
    "A permutation test of the difference between two groups' mean curves.",
    TTestSpec,
    (TTestResult,),
    prepare,
    example={
        "method": "t_test",
        "data": {"dataset": "example:growth_height"},
        "groups": {"dataset": "example:growth_children", "column": "sex"},
    },
    plots=COMPARISONS,
)
