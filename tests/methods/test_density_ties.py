"""`density` on samples that are rounded, heaped or piled up."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.methods.support import result


def heights(values, t, **options):
    return np.array(
        result({"method": "density", "data": values, "grid": t, **options})["curves"]["values"][0]
    )


@pytest.mark.parametrize(("count", "share"), [(1000, 0.05), (20_000, 0.002)])
def test_a_few_finer_readings_do_not_make_a_comb_of_rounded_ones(rng, count, share):
    exact, t = rng.normal(170, 8, count), np.linspace(150, 190, 161)
    values = np.where(rng.random(count) < share, exact.round(1), 5 * np.round(exact / 5))
    assert_allclose(heights(values, t), stats.norm(170, 8).pdf(t), atol=0.005)


def test_counts_at_an_end_of_the_domain_make_no_spike(rng):
    counts, t = rng.negative_binomial(1, 0.1, 5000).astype(float), np.linspace(0, 30, 121)
    found = heights(counts, t, basis={"type": "bspline", "domain": [0, 200]})
    assert_allclose(found, stats.expon(scale=9).pdf(t), atol=0.015)


@pytest.mark.parametrize("options", [{}, {"basis": {"type": "bspline", "domain": [0, 50]}}])
def test_a_pile_of_zeros_leaves_the_rest_smooth(rng, options):
    values, t = rng.gamma(3, 1, 3000) * (rng.random(3000) > 0.4), np.linspace(0.5, 8, 200)
    found = result({"method": "density", "data": values, "grid": t, "probabilities": [0.35], **options})
    assert abs(found["quantiles"][0][0]) < 0.05
    rest = found["curves"]["values"][0]
    assert np.count_nonzero(np.diff(np.diff(rest) > 0)) == 1
    assert_allclose(rest, 0.6 * stats.gamma(3).pdf(t), atol=0.02)


def test_a_floor_and_a_cap_leave_the_rest_smooth(rng):
    t = np.linspace(3, 97, 200)
    assert_allclose(heights(rng.normal(50, 30, 3000).clip(0, 100), t), stats.norm(50, 30).pdf(t), atol=1e-3)


@pytest.mark.parametrize("places", [[-999], [0, 50, 100]], ids=["a code", "three favourites"])
def test_piles_among_whole_numbers_keep_their_mass(rng, places):
    values = np.append(rng.uniform(0, 100, 1000).round(), np.repeat(places, 100 if places[1:] else 25))
    for place in places:
        t = np.linspace(max(place - 1, values.min() - 0.3), min(place + 1, 100.3), 400)
        assert_allclose(np.trapezoid(heights(values, t), t), np.mean(values == place), atol=0.012)


def test_a_pile_in_one_small_group_is_found(rng):
    values, t = np.append(np.zeros(40), rng.normal(50, 20, 5060).round()), np.linspace(-1, 1, 400)
    assert_allclose(np.trapezoid(heights(values, t, groups=np.arange(5100) >= 100), t), 0.4, atol=0.02)


def test_a_narrow_mode_in_many_small_groups_is_no_pile(rng):
    values = np.where(rng.random(1500) < 0.5, rng.normal(10, 0.7, 1500), rng.normal(40, 8, 1500)).round()
    assert heights(values, np.linspace(8, 12, 81), groups=np.arange(1500) % 30).max() < 0.5


def test_the_histogram_of_counts_has_the_height_of_their_density():
    found = result({"method": "density", "data": np.repeat(np.arange(5.0), 1000)})["histogram"]
    assert_allclose(found["heights"], 0.2, rtol=0.02)
