"""Kernel smoothing, and choosing its bandwidth."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
from scipy.ndimage import median_filter
from scipy.optimize import minimize_scalar

from fda_engine.arrays import Array, ratio, spread
from fda_engine.basis import Grid
from fda_engine.curves import Curves
from fda_engine.errors import InputError, curve_name, warn
from fda_engine.progress import stage, tracked
from fda_engine.samples import Panel, Samples, Stack
from fda_engine.smoothing.local import LocalFit
from fda_engine.smoothing.result import Quality
from fda_engine.smoothing.search import best_candidate, nearly_interpolating

_MOST_SHARED_POINTS = 2000
_STEPS_TO_A_DOUBLING = 3
_MEDIAN_OF = 9


@dataclass(frozen=True)
class BandwidthSearch:
    bandwidths: Array
    values: Array


@dataclass(frozen=True)
class KernelSmooth(Quality):
    curves: Curves
    bandwidth: float
    search: BandwidthSearch | None


def output_grid(samples: Samples) -> Grid:
    """The points of all curves; or, where each has its own and they are too many, a spread of them."""
    points, most = samples.points, max(2 * samples.longest, _MOST_SHARED_POINTS)
    return Grid(points if len(points) <= most else points[spread(len(points), most // 2)])


def kernel_smooth(
    samples: Samples,
    fit: LocalFit,
    criterion: Literal["gcv", "cv"] | None = None,
    derivative: int = 0,
    robustness_iterations: int = 0,
) -> KernelSmooth:
    """`criterion` chooses the bandwidth. Robustness is Cleveland's (1979, JASA 74)."""
    search = None
    if criterion is not None:
        with stage(0, 0.9):
            # A window must hold enough points to outvote an outlier or two.
            tame, fewest = (_without_outliers(samples), _MEDIAN_OF) if robustness_iterations else (samples, 0)
            bandwidth, search = _choose_bandwidth(tame, fit, criterion, derivative, fewest)
        fit = replace(fit, bandwidth=bandwidth)

    grid = output_grid(samples)
    values, (df, sse) = np.empty((len(samples), grid.size)), np.empty((2, len(samples)))
    for stack in _stacks(samples.singly() if robustness_iterations else samples):
        weighted, (fitted, leverages) = stack, fit(stack, stack.t)
        for _ in range(robustness_iterations):
            weighted = replace(stack, weights=stack.weights * _robustness(stack, fitted))
            fitted, leverages = fit(weighted, stack.t)
        df[stack.rows] = weighted.sums(leverages[:, None])
        sse[stack.rows] = stack.sums((stack.values - fitted) ** 2)
        values[stack.rows] = _on_grid(weighted, fit, grid.t, derivative, fitted)
    quality = Quality.of(samples.point_counts, df, sse)
    return KernelSmooth(**vars(quality), curves=Curves(grid, values), bandwidth=fit.bandwidth, search=search)


def _stacks(samples: Samples) -> list[Stack]:
    return samples.stacks(max(samples.longest, output_grid(samples).size // samples.longest))


def _without_outliers(samples: Samples) -> Samples:
    """Hampel's filter, or outliers would choose the bandwidth: a value far from the running median becomes it."""

    def filtered(panel: Panel) -> Panel:
        if len(panel.t) < 2 * _MEDIAN_OF:
            return panel
        medians = median_filter(panel.values, (1, _MEDIAN_OF), mode="mirror")
        # Of normal noise, this is 4.5 standard deviations.
        limits = 2.7 * np.median(np.abs(np.diff(panel.values, 2)), axis=1, keepdims=True)
        return replace(panel, values=np.where(np.abs(panel.values - medians) > limits, medians, panel.values))

    return replace(samples, panels=tuple(map(filtered, samples.panels)))


def _robustness(stack: Stack, fitted: Array) -> Array:
    """Tukey's biweight of the residuals over six times their median size. None is quite 0, so no window empties."""
    sizes = np.where(stack.real, np.abs(stack.values - fitted)[:, 0], np.nan)
    middles = np.take_along_axis(np.sort(sizes), (stack.counts[:, None] - np.arange(2)) // 2, axis=1).mean(
        axis=1
    )
    scales = np.max(
        [6 * middles, 1e-7 * np.nanmean(sizes, axis=1), 1e-13 * np.abs(stack.values).max(axis=(1, 2))], axis=0
    )
    weights: Array = np.fmax((1 - np.minimum(ratio(sizes, scales[:, None]), 1) ** 2) ** 2, 1e-12)
    return weights


def _on_grid(stack: Stack, fit: LocalFit, t: Array, derivative: int, fitted: Array) -> Array:
    """Past its own ends a curve keeps its last value; across a gap too wide for the window it runs straight."""
    own = fit(stack, stack.t, derivative)[0] if derivative else fitted
    if len(unfixed := np.argwhere(np.isnan(own[:, 0]))):
        place, point = unfixed[0]
        raise InputError(
            f"Near t = {stack.t[place, point]:g}, the window holds too few points of "
            f"{curve_name(stack.rows[place, 0])} to fix derivative {derivative}. Use a larger bandwidth.",
            "bandwidth",
        )
    if stack.t.shape[1] == len(t) and (stack.t == t).all():
        return own
    targets = np.tile(t, (len(own), 1)) if fit.period else t.clip(stack.t[:, :1], stack.t[:, -1:])
    values, leverages = fit(stack, targets, derivative)
    # Where a point would weigh more than itself, the fit is reaching out from one side.
    leverages = fit(stack, targets)[1] if derivative else leverages
    unsound = np.isnan(values[:, 0]) | (
        leverages * (stack.weights.sum(axis=1) / stack.counts)[:, None] > 1 + 1e-9
    )
    for place in np.flatnonzero(unsound.any(axis=1)):
        gaps = unsound[place]
        values[place][:, gaps] = [np.interp(targets[place, gaps], stack.t[place], row) for row in own[place]]
    return values


def _choose_bandwidth(
    samples: Samples, fit: LocalFit, criterion: Literal["gcv", "cv"], derivative: int, fewest: int
) -> tuple[float, BandwidthSearch]:
    """A scan of all bandwidths that can matter, then Brent's method around the best."""
    stacks, rough = _stacks(few := samples.condensed()), replace(fit, exact_pairs=fit.exact_pairs / 6, bins=8)
    share = len(samples) / len(few)

    @cache
    def tried(bandwidth: float) -> tuple[float, float]:
        """The criterion, and the sum of m − df."""
        total, slack, own = 0.0, 0.0, replace(rough, bandwidth=bandwidth)
        for stack in stacks:
            fitted, leverages = own(stack, stack.t)
            residuals = np.subtract(stack.values, fitted, out=fitted)
            squares = np.einsum("scp,scp->sp", residuals, residuals) * stack.weights
            left = 1 - leverages * stack.weights
            free = np.sum(left * stack.real, axis=1)
            if criterion == "gcv":
                total += np.sum(ratio(stack.counts * squares.sum(axis=1), free**2 * (free > 1e-6)))
            else:
                total += np.sum(
                    ratio(squares, left**2 * (left > 1e-9), np.inf)[stack.counts > fit.degree + 1]
                )
            slack += stack.rows.shape[1] * free.sum() * share
        return total if slack > 1e-6 * len(samples) else np.inf, slack

    candidates = _candidates(samples, fit, derivative, fewest)
    table, slack = np.array([tried(each) for each in tracked(candidates.tolist())]).T
    if not np.isfinite(table).any():
        raise InputError("There are too few points to choose a bandwidth. Give it as a number.", "bandwidth")
    # Values that differ by rounding are equal, and among equals the widest wins.
    floor = 1e-24 * sum(np.sum(stack.values**2) for stack in stacks)
    interpolating = slack < nearly_interpolating(samples.point_counts).sum()
    best = int(best_candidate(np.maximum(table, floor)[None], interpolating)[0])
    chosen, (low, high) = candidates[best], candidates[[max(best - 1, 0), min(best + 1, len(table) - 1)]]
    if table[best] > floor and fit.window != "width":
        unit = 1 if fit.window == "count" else samples.longest
        chosen = min(
            [chosen, *(np.linspace(low * unit, high * unit, 15).round() / unit)],
            key=lambda each: tried(each)[0],
        )
    elif table[best] > floor and 0 < best < len(table) - 1:
        found = minimize_scalar(
            lambda factor: min(tried(chosen * factor)[0] / table[best], 10),
            bounds=(low / chosen, high / chosen),
            options={"xatol": 1e-3},
        )
        chosen *= found.x if found.fun < 1 else 1
    if len(candidates) > 1 and chosen in candidates[[0, -1]]:
        meaning = (
            "lower limit: the data are nearly free of noise, or have finer features than a window can hold"
        )
        meaning = (
            meaning if chosen == candidates[0] else "upper limit: one polynomial fits as well as any curve"
        )
        warn(f"The search for the bandwidth ended at its {meaning}.")
    return float(chosen), BandwidthSearch(candidates[np.isfinite(table)], table[np.isfinite(table)])


def _candidates(samples: Samples, fit: LocalFit, derivative: int, fewest: int) -> Array:
    """From windows that barely hold more points than the polynomial needs, to one that holds all alike."""
    low: float
    high: float
    if fit.window != "width":
        high = samples.longest
        low = min(max(fit.degree + 2 + (fit.kernel == "tricube"), fewest), high)
    else:
        distinct = [Stack.of([panel.merged(panel.t)]) for panel in samples.panels] if derivative else []
        gaps = np.concatenate([np.diff(stack.t).ravel() for stack in _stacks(samples)])
        gaps = gaps[gaps > 0] if gaps.any() else np.diff(samples.domain)
        low, high = np.median(gaps) * (0.25 if fit.kernel == "gaussian" else 1.01), 2 * np.ptp(samples.points)
        if derivative:  # every point needs that many neighbours, however isolated it is
            needs = replace(fit, window="count", bandwidth=fit.degree + 1, period=None)
            widest = max(needs.widths(each, each.t).max() for each in distinct)
            low = max(low, widest * (0.25 if fit.kernel == "gaussian" else 1.01))
    candidates = np.geomspace(low, high, int(_STEPS_TO_A_DOUBLING * np.log2(high / low) + 2.5))
    return (
        candidates
        if fit.window == "width"
        else np.unique(candidates.round()) / (1 if fit.window == "count" else high)
    )
