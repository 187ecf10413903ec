from dataclasses import replace
from math import factorial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fda_engine.errors import InputError
from fda_engine.samples import Samples
from fda_engine.smoothing.kernel import kernel_smooth
from fda_engine.smoothing.local import LocalFit

T = np.sort(np.random.default_rng(3).random(60))
KERNELS = {
    "gaussian": lambda u: np.exp(-(u**2) / 2),
    "epanechnikov": lambda u: (1 - u**2).clip(0),
    "tricube": lambda u: (1 - abs(u) ** 3).clip(0) ** 3,
    "uniform": lambda u: 1.0 * (abs(u) <= 1),
}


def literal_hat(fit, t=T, weights=1, derivative=0, targets=None):
    rows = []
    for target in t if targets is None else targets:
        offsets = (
            t - target if fit.period is None else (t - target + fit.period / 2) % fit.period - fit.period / 2
        )
        count = {"count": fit.bandwidth, "share": fit.bandwidth * len(t) + 1e-7}.get(fit.window)
        width = np.sort(abs(offsets))[int(count) - 1] if count else fit.bandwidth
        roots = np.sqrt(weights * KERNELS[fit.kernel](offsets / width))
        design = roots[:, None] * np.vander(offsets, fit.degree + 1, increasing=True)
        rows.append(factorial(derivative) * np.linalg.pinv(design)[derivative] * roots)
    return np.array(rows)


@pytest.fixture
def values(rng):
    return np.sin(2 * np.pi * T) + 0.2 * rng.normal(size=(3, 60))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("degree", "derivative"), [(0, 0), (1, 0), (1, 1), (4, 2)])
@pytest.mark.parametrize("window", [(0.2,), (0.2, "width", 1.0), (12, "count"), (0.4, "share", 1.0)], ids=str)
def test_every_estimator_is_weighted_least_squares_at_each_point(
    rng, values, kernel, degree, derivative, window
):
    fit, weights = LocalFit(degree, kernel, *window), rng.uniform(0.5, 2, 60)
    found = kernel_smooth(Samples.on_shared_points(T, values, weights), fit, derivative=derivative)
    hat = literal_hat(fit, T, weights)
    assert_allclose(
        found.curves(T), values @ literal_hat(fit, T, weights, derivative).T, rtol=1e-7, atol=1e-8
    )
    assert_allclose([found.df, found.sse], [[hat.trace()] * 3, (values - values @ hat.T) ** 2 @ weights])


@pytest.mark.parametrize("criterion", ["gcv", "cv"])
@pytest.mark.parametrize(
    "fit",
    [LocalFit(1, "gaussian", 1), LocalFit(0, "tricube", 1), LocalFit(0, "uniform", 1, "count")],
    ids=str,
)
def test_no_bandwidth_beats_the_chosen_one(values, fit, criterion):
    def score(bandwidth):
        hat = literal_hat(replace(fit, bandwidth=bandwidth))
        left = 1 - (hat.diagonal() if criterion == "cv" else hat.trace() / 60)
        return np.sum(((values - values @ hat.T) / left) ** 2)

    rivals = range(2, 30) if fit.window == "count" else np.geomspace(0.02 if fit.degree else 0.07, 1, 40)
    chosen = kernel_smooth(Samples.on_shared_points(T, values), fit, criterion).bandwidth
    assert score(chosen) <= min(map(score, rivals)) * (1 + 1e-4)


def test_lowess_is_clevelands(values):
    values = values[0] + 9 * (np.arange(60) % 17 == 5)
    fit = LocalFit(1, "tricube", 0.3, "share")
    robustness = 1
    for _ in range(4):
        fitted = literal_hat(fit, T, robustness) @ values
        robustness = (1 - ((values - fitted) / (6 * np.median(abs(values - fitted)))) ** 2).clip(0) ** 2
    found = kernel_smooth(Samples.on_shared_points(T, values), fit, robustness_iterations=3)
    assert_allclose(found.curves(T)[0], fitted, atol=1e-8)


def test_a_missing_point_gets_the_local_fit_and_a_wide_gap_a_line(values):
    values[0, 30], values[1, (T > 0.3) & (T < 0.8)], fit = np.nan, np.nan, LocalFit(1, "epanechnikov", 0.1)
    found = kernel_smooth(Samples.on_shared_points(T, values), fit).curves(T)
    assert_allclose(found[0], literal_hat(fit, np.delete(T, 30), targets=T) @ np.delete(values[0], 30))
    middle = (T > 0.42) & (T < 0.68)
    assert np.ptp(np.diff(found[1, middle]) / np.diff(T[middle])) < 1e-9


def test_a_window_too_narrow_for_the_derivative_is_refused(values):
    with pytest.raises(InputError, match="larger bandwidth"):
        kernel_smooth(Samples.on_shared_points(T, values), LocalFit(2, "uniform", 0.01), derivative=2)


@pytest.mark.parametrize(
    "fit",
    [
        LocalFit(1, "gaussian", 0.03),
        LocalFit(2, "tricube", 0.2, "share"),
        LocalFit(1, "epanechnikov", 0.1, period=1.0),
    ],
    ids=str,
)
def test_merging_the_points_of_a_long_curve_moves_the_fit_by_a_sliver_of_its_error(rng, fit):
    t = np.sort(rng.random(100_000))
    values = np.sin(2 * np.pi * t) + rng.normal(size=len(t))
    hat = literal_hat(fit, t, targets=t[::9000])
    found = kernel_smooth(Samples.on_shared_points(t, values), fit).curves(t[::9000])[0]
    assert (abs(found - hat @ values) < 0.03 * np.linalg.norm(hat, axis=1)).all()
