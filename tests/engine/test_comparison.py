import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from fda_engine.comparison import OneWayF, WelchT, holm
from fda_engine.resampling import PermutationPlan, resample


def test_the_statistics_are_scipys(rng):
    values, order = 1e6 + rng.normal(size=(13, 5)), rng.permutation(13)
    three, two = np.arange(13) % 3, (np.arange(13) > 3).astype(int)
    expected = stats.f_oneway(*(values[three[order] == group] for group in range(3))).statistic
    assert_allclose(OneWayF(values, three)(order[None])[0], expected, rtol=1e-7)
    expected = stats.ttest_ind(
        *(values[two[order] == group] for group in range(2)), equal_var=False
    ).statistic
    assert_allclose(WelchT(values, two)(order[None])[0], np.abs(expected), rtol=1e-7)


def test_strata_are_permuted_uniformly_and_never_mixed():
    seen, strata = [], np.array([1, 0, 1, 0, 1])
    plan = PermutationPlan(
        lambda orders: (seen.append(orders), np.ones((len(orders), 1)))[1],
        5,
        np.zeros(1),
        12_000,
        0.05,
        1,
        strata,
    )
    resample(plan)
    orders, counts = np.unique(np.vstack(seen), axis=0, return_counts=True)
    assert (len(orders), (strata[orders] == strata).all()) == (12, True)
    assert stats.chisquare(counts).pvalue > 0.001


def test_holm():
    assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.9])), [0.09, 0.04, 0.09, 0.9])
