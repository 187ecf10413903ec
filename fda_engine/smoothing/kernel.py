"""Kernel smoothing, and choosing its bandwidth."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
from scipy.optimize import minimize_scalar

from fda_engine.arrays import Array, ratio
from fda_engine.basis import Grid
from fda_engine.curves import Curves
from fda_engine.errors import InputError, curve_name, warn
from fda_engine.progress import stage, tracked
from fda_engine.samples import Panel, Samples
from fda_engine.smoothing.local import LocalFit
from fda_engine.smoothing.result import Quality
from fda_engine.smoothing.search import best_candidate, nearly_interpolating

_MOST_SHARED_POINTS = 2000
_STEPS_TO_A_DOUBLING = 3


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
    return Grid(
        points if len(points) <= most else points[np.linspace(0, len(points) - 1, most // 2).astype(int)]
    )


def kernel_smooth(
    samples: Samples,
    fit: LocalFit,
    criterion: Literal["gcv", "cv"] | None = None,
    derivative: int = 0,
    robustness_iterations: int = 0,
) -> KernelSmooth:
    """`criterion` chooses the bandwidth. Robustness is Cleveland's (1979, JASA 74), and comes after that."""
    search = None
    if criterion is not None:
        with stage(0, 0.9):
            bandwidth, search = _choose_bandwidth(samples, fit, criterion, derivative)
        fit = replace(fit, bandwidth=bandwidth)

    grid = output_grid(samples)
    values, (df, sse) = np.empty((len(samples), grid.size)), np.empty((2, len(samples)))
    singly = [each for panel in samples.panels for each in _singly(panel)] if robustness_iterations else None
    for panel in singly or samples.panels:
        weighted, (fitted, leverages) = panel, fit(panel, panel.t)
        for _ in range(robustness_iterations):
            weighted = replace(panel, weights=panel.weights * _robustness(panel.values[0], fitted[0]))
            fitted, leverages = fit(weighted, panel.t)
        df[panel.rows], sse[panel.rows] = (
            leverages @ weighted.weights,
            (panel.values - fitted) ** 2 @ panel.weights,
        )
        as_fitted = derivative == 0 and np.array_equal(panel.t, grid.t)
        values[panel.rows] = fitted if as_fitted else _on_grid(weighted, fit, grid.t, derivative)
    quality = Quality.of(samples.point_counts, df, sse)
    return KernelSmooth(**vars(quality), curves=Curves(grid, values), bandwidth=fit.bandwidth, search=search)


def _singly(panel: Panel) -> list[Panel]:
    return [replace(panel, rows=panel.rows[[at]], values=panel.values[[at]]) for at in range(len(panel.rows))]


def _robustness(values: Array, fitted: Array) -> Array:
    """Tukey's biweight of the residuals over six times their median size. None is quite 0, so no window empties."""
    sizes = np.abs(values - fitted)
    scale = max(6 * np.median(sizes), 1e-7 * sizes.mean(), 1e-13 * np.abs(values).max())
    weights: Array = np.maximum((1 - np.minimum(ratio(sizes, float(scale)), 1) ** 2) ** 2, 1e-12)
    return weights


def _on_grid(panel: Panel, fit: LocalFit, t: Array, derivative: int) -> Array:
    """Past its own ends a curve keeps its last value; across a gap too wide for the window it runs straight."""
    own = fit(panel, panel.t, derivative)[0]
    if np.isnan(own).any():
        raise InputError(
            f"Near t = {panel.t[np.isnan(own[0]).argmax()]:g}, the window holds too few points of "
            f"{curve_name(panel.rows[0])} to fix derivative {derivative}. Use a larger bandwidth.",
            "bandwidth",
        )
    if np.array_equal(panel.t, t):
        return own
    t = t if fit.period else t.clip(panel.t[0], panel.t[-1])
    values, leverages = fit(panel, t, derivative)
    # Where a point would weigh more than itself, the fit is reaching out from one side.
    leverages = fit(panel, t)[1] if derivative else leverages
    unsound = np.isnan(values[0]) | (leverages * panel.weights.mean() > 1 + 1e-9)
    values[:, unsound] = [np.interp(t[unsound], panel.t, row) for row in own]
    return values


def _choose_bandwidth(
    samples: Samples, fit: LocalFit, criterion: Literal["gcv", "cv"], derivative: int
) -> tuple[float, BandwidthSearch]:
    """A scan of all bandwidths that can matter, then Brent's method around the best."""
    panels = [panel.condensed() for panel in samples.panels]
    rough = replace(fit, exact_pairs=fit.exact_pairs / 6, bins=8)

    @cache
    def tried(bandwidth: float) -> tuple[float, float]:
        """The criterion, and the sum of m − df."""
        total, slack, own = 0.0, 0.0, replace(rough, bandwidth=bandwidth)
        for panel, whole in zip(panels, samples.panels, strict=True):
            fitted, leverages = own(panel, panel.t)
            squares = np.einsum("cp,cp,p->p", residuals := panel.values - fitted, residuals, panel.weights)
            left = 1 - leverages * panel.weights
            if criterion == "gcv":
                total += len(left) * squares.sum() / left.sum() ** 2 if left.sum() > 1e-6 else 0
            else:
                total += (
                    np.sum(ratio(squares, left**2 * (left > 1e-9), np.inf))
                    if len(left) > fit.degree + 1
                    else 0
                )
            slack += len(whole.rows) * left.sum()
        return total if slack > 1e-6 * len(samples) else np.inf, slack

    candidates = _candidates(samples, fit, derivative)
    table, slack = np.array([tried(each) for each in tracked(candidates.tolist())]).T
    if not np.isfinite(table).any():
        raise InputError("There are too few points to choose a bandwidth. Give it as a number.", "bandwidth")
    # Values that differ by rounding are equal, and among equals the widest wins.
    floor = 1e-24 * sum(np.sum(panel.values**2) for panel in panels)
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
        meaning = "lower limit: the data are nearly free of noise"
        meaning = (
            meaning if chosen == candidates[0] else "upper limit: one polynomial fits as well as any curve"
        )
        warn(f"The search for the bandwidth ended at its {meaning}.")
    return float(chosen), BandwidthSearch(candidates[np.isfinite(table)], table[np.isfinite(table)])


def _candidates(samples: Samples, fit: LocalFit, derivative: int) -> Array:
    """From windows that barely hold more points than the polynomial needs, to one that holds all alike."""
    low: float
    high: float
    if fit.window != "width":
        low, high = min(fit.degree + 2 + (fit.kernel == "tricube"), samples.longest), samples.longest
    else:
        distinct = [np.unique(panel.t) for panel in samples.panels]
        gaps = np.concatenate(
            [np.diff(each) for each in distinct if len(each) > 1] or [np.diff(samples.domain)]
        )
        low, high = np.median(gaps) * (0.25 if fit.kernel == "gaussian" else 1.01), 2 * np.ptp(samples.points)
        if derivative:  # every point needs that many neighbours, however isolated it is
            needs = replace(fit, window="count", bandwidth=fit.degree + 1, period=None)
            widest = max(needs.widths(each, each).max() for each in distinct)
            low = max(low, widest * (0.25 if fit.kernel == "gaussian" else 1.01))
    candidates = np.geomspace(low, high, int(_STEPS_TO_A_DOUBLING * np.log2(high / low) + 2.5))
    return (
        candidates
        if fit.window == "width"
        else np.unique(candidates.round()) / (1 if fit.window == "count" else high)
    )
