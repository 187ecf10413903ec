import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fda_engine.resampling import PermutationPlan, merge, resample

VALUES = np.random.default_rng(1).normal(size=(10, 6)) + np.outer(np.arange(10) < 5, [0, 3, 3, 0, 0, 3])


class Recorded:
    """A squared difference of two groups' means, which keeps every replicate."""

    def __init__(self):
        self.seen = []

    def __call__(self, permutations):
        self.seen.append(
            (VALUES[permutations[:, :5]].mean(axis=1) - VALUES[permutations[:, 5:]].mean(axis=1)) ** 2
        )
        return self.seen[-1]


@pytest.mark.parametrize(("count", "error"), [(1, 0), (999, 0), (20_000, 0), (50_000, 2**-7)])
def test_counts_are_exact_and_quantiles_within_their_stated_error(count, error):
    statistic = Recorded()
    plan = PermutationPlan(statistic, 10, np.arange(6.0), count, 0.05, seed=3)
    observed, statistic.seen = statistic.seen[0][0], []
    test, null = plan.conclude(resample(plan)), np.vstack(statistic.seen)
    maxima, tied = null.max(axis=1), observed - 1e-12

    assert (len(null), test.quantile_error) == (count, error)
    assert test.p_value == (1 + (maxima >= tied.max()).sum()) / (count + 1)
    assert_array_equal(test.pointwise_p_value, (1 + (null >= tied).sum(axis=0)) / (count + 1))
    assert_array_equal(test.adjusted_p_value, (1 + (maxima[:, None] >= tied).sum(axis=0)) / (count + 1))
    assert_allclose(test.critical_value, np.quantile(maxima, 0.95), rtol=error + 1e-14)
    assert_allclose(test.pointwise_critical_value, np.quantile(null, 0.95, axis=0), rtol=error + 1e-14)
    assert_allclose(test.null_quantiles[49], np.quantile(maxima, 0.495), rtol=error + 1e-14)
    if count > 1:
        assert_array_equal(test.significant_intervals, [[1, 2], [5, 5]])


@pytest.mark.parametrize("count", [5000, 30_000])
def test_any_split_gives_the_identical_answer(rng, count):
    plan = PermutationPlan(Recorded(), 10, np.arange(6.0), count, 0.05, seed=3)
    tallies = [plan.empty() for _ in range(5)]
    for block in rng.permutation(plan.block_count):
        plan.add(tallies[rng.integers(5)], int(block))
    whole, split = plan.conclude(resample(plan)), plan.conclude(merge(plan, tallies))
    for name, value in vars(whole).items():
        assert_array_equal(getattr(split, name), value)
