"""The permutation test, as specs ask for it and results report it."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field

from fda_engine import resampling
from fda_engine.arrays import Array, Indices
from fda_engine.errors import InputError, within
from fda_engine.resampling.permutation import NULL_PROBABILITIES, Statistic
from fda_engine.resampling.quantiles import EXACT_COUNT
from fda_methods.cost import Cost
from fda_methods.method import Pending
from fda_methods.schema import WHOLE, Numbers, Result, Spec, Vector
from fda_methods.vocabulary.roster import Roster
from fda_methods.vocabulary.scalars import Labels, levels


class PermutationOptions(Spec):
    count: Annotated[int, Field(ge=1, le=1_000_000_000), WHOLE] = 9999
    """The number of random permutations."""
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    points: Annotated[int, Field(ge=2, le=100_000), WHOLE] = 101
    """How many equally spaced points are tested. Raw samples are tested at their own."""
    strata: Labels | None = None
    """Permute only among observations with the same label."""

    def strata_of(self, roster: Roster) -> Indices | None:
        if self.strata is None:
            return None
        with within("permutation_test", "strata"):
            names, codes = levels(self.strata, roster)
            if len(names) == len(codes):
                raise InputError("Each observation is alone in its stratum, so nothing can be permuted.")
        return codes

    def of_one_number[ResultT: Result](
        self,
        result: ResultT,
        statistic: Statistic,
        size: int,
        seed: int | None,
        strata: Indices | None,
        block: int,
        lambdas: dict[str, float] | None = None,
    ) -> Pending[ResultT]:
        """`result`, once it has the test of a statistic that does not run over t."""
        plan = resampling.PermutationPlan(
            statistic, size, np.zeros(1), self.count, self.alpha, seed or 0, strata, block
        )

        def finish(tally: resampling.Tally) -> ResultT:
            test = PermutationTest.of(plan.conclude(tally), self, lambdas, pointwise=False)
            return result.model_copy(update={"permutation_test": test})

        return Pending(plan, finish)

    def cost(self, point_count: int, seconds_each: float) -> Cost:
        exact = self.count <= EXACT_COUNT
        return Cost(
            seconds=self.count * (seconds_each + 1e-8 * point_count),
            memory=((4 * self.alpha * self.count if exact else 8000) + 3000) * point_count,
            result=7 * point_count + 400,
            replicates=self.count,
            tallies=(self.count if exact else 6000) * point_count,
        )


class NullDistribution(Result):
    """Quantiles of the maximum statistic under permutation."""

    probabilities: Vector
    quantiles: Vector


class PointwiseTest(Result):
    t: Vector
    statistic: Vector
    critical_value: Vector
    p_value: Vector
    adjusted_p_value: Vector
    """Against the null maxima, so that it holds for all t at once."""


class PermutationTest(Result):
    statistic: float
    """The maximum over t."""
    p_value: float
    """(1 + the number of null maxima that reach the statistic) / (count + 1)."""
    critical_value: float
    """The 1 − alpha quantile of the null maxima."""
    count: int
    alpha: float
    quantile_error: float
    """A bound on the relative error of the quantiles: 0 up to 20,000 permutations."""
    null: NullDistribution
    pointwise: PointwiseTest | None = None
    """For curves."""
    significant_intervals: Annotated[Array, Numbers(2, shortest=0)] | None = None
    """[from, to] for each run of points whose adjusted p-value is at most alpha."""
    lambda_: dict[str, float] | None = None
    """Each λ in the test, with ".s" after a surface's second. Searched ones are blind to the pairing."""

    @classmethod
    def of(
        cls,
        test: resampling.PermutationTest,
        options: PermutationOptions,
        lambdas: dict[str, float] | None = None,
        pointwise: bool = True,
    ) -> Self:
        return cls(
            statistic=test.statistic,
            p_value=test.p_value,
            critical_value=test.critical_value,
            count=options.count,
            alpha=options.alpha,
            quantile_error=test.quantile_error,
            null=NullDistribution(probabilities=NULL_PROBABILITIES, quantiles=test.null_quantiles),
            pointwise=PointwiseTest(
                t=test.t,
                statistic=test.pointwise_statistic,
                critical_value=test.pointwise_critical_value,
                p_value=test.pointwise_p_value,
                adjusted_p_value=test.adjusted_p_value,
            )
            if pointwise
            else None,
            significant_intervals=test.significant_intervals if pointwise else None,
            lambda_=lambdas or None,
        )
