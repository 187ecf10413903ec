"""The `anova` method."""

from itertools import combinations
from typing import Literal

import numpy as np

from fda_engine.comparison import OneWayF, WelchT, group_means, holm, variance_inflation
from fda_engine.errors import InputError, warn
from fda_engine.resampling import PermutationPlan, Plans, Tally
from fda_methods.method import Method, Pending, Work
from fda_methods.methods.t_test import difference
from fda_methods.plots.testing import COMPARISONS
from fda_methods.schema import Result
from fda_methods.vocabulary.coefficients import CoefficientSet, coefficient_set
from fda_methods.vocabulary.groups import Groups, GroupsSpec
from fda_methods.vocabulary.permutation import PermutationTest
from fda_methods.vocabulary.roster import PerCurveResult

_MOST_CONTRASTED = 30


class AnovaSpec(GroupsSpec):
    """Whether groups have the same mean curve, by the one-way F(t)."""

    method: Literal["anova"]
    contrasts: bool = False
    """Also compare each pair of groups, as `t_test` would."""


class Contrast(Result):
    levels: list[str]
    difference: CoefficientSet
    permutation_test: PermutationTest
    adjusted_p_value: float
    """By Holm's method, for all the pairs at once."""


class AnovaResult(PerCurveResult):
    means: CoefficientSet
    """Their ids are the sorted levels."""
    permutation_test: PermutationTest
    contrasts: dict[str, Contrast] | None = None
    """By "first - second"."""


def prepare(spec: AnovaSpec) -> Work[AnovaResult]:
    groups, options = Groups.of(spec), spec.permutation_test
    roster, names, codes = groups.source.roster, groups.levels, groups.codes
    if spec.contrasts:
        groups.check_sizes()
        if len(names) > _MOST_CONTRASTED:
            raise InputError(
                f"Contrasts are for at most {_MOST_CONTRASTED} groups, not {len(names)}.", "contrasts"
            )
    pairs = list(combinations(range(len(names)), 2)) if spec.contrasts else []

    def compute() -> Pending[AnovaResult]:
        curves = groups.source.curves()
        t, means = curves.points(options.points), group_means(curves, codes)
        values, settings = curves(t), (t, options.count, options.alpha, spec.seed or 0)
        if variance_inflation(values, codes) > 1.5:
            warn(
                "The smaller groups vary more than the larger, so F rejects equal means too often. "
                "The contrasts, by Welch's t, allow for that."
            )
        plans = [PermutationPlan(OneWayF(values, codes), len(codes), *settings, groups.strata)]
        for stream, pair in enumerate(pairs, 1):
            rows = np.flatnonzero(np.isin(codes, pair))
            statistic = WelchT(values[rows], (codes[rows] == pair[1]).astype(int))
            strata = None if groups.strata is None else groups.strata[rows]
            plans.append(PermutationPlan(statistic, len(rows), *settings, strata, stream=stream))
        joint = Plans(plans)

        def finish(tally: Tally) -> AnovaResult:
            whole, *tests = (
                PermutationTest.of(plan.conclude(joint.part(tally, plan)), options) for plan in plans
            )
            contrasts = {
                f"{names[first]} - {names[second]}": Contrast(
                    levels=[names[first], names[second]],
                    difference=difference(means, names, first, second),
                    permutation_test=test,
                    adjusted_p_value=float(adjusted),
                )
                for (first, second), test, adjusted in zip(
                    pairs, tests, holm(np.array([x.p_value for x in tests])), strict=True
                )
            }
            return AnovaResult(
                ids=roster.ids,
                generated_ids=roster.mark,
                means=coefficient_set(means, names),
                permutation_test=whole,
                contrasts=contrasts or None,
            )

        return Pending(joint, finish)

    cost = sum((groups.test_cost(2) for _ in pairs), groups.source.cost + groups.test_cost(len(names) - 1))
    return Work(compute, cost, groups.source.basis.domain)


METHOD = Method(
    "A permutation test of the differences among groups' mean curves, with pairwise contrasts.",
    AnovaSpec,
    (AnovaResult,),
    prepare,
    example={
        "method": "anova",
        "data": {"dataset": "example:weather_temperature"},
        "groups": {"dataset": "example:weather_stations", "column": "region"},
        "permutation_test": {"count": 999},
    },
    plots=COMPARISONS,
)
