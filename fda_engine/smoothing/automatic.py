"""Smoothing when the caller names no basis."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import sqrt

import numpy as np

from fda_engine.basis import Basis, BSpline
from fda_engine.basis.penalty import Penalty, TargetDf, log_spacing
from fda_engine.errors import curve_names, warn, withheld
from fda_engine.samples import Panel, Samples
from fda_engine.smoothing.least_squares import smooth
from fda_engine.smoothing.result import Fit, Smooth

FAR = 0.15
"""From all of a curve's points, as a share of the domain."""
MOST_BREAKS = 1000
"""As many as the methods that go on to use the curves can afford."""
_CROWDED, _HOPELESS = 20, 10_000  # the widest spacing over the least


def starting_basis(
    samples: Samples, penalty: Penalty, derivative: int = 0, *, linked: bool = False
) -> BSpline:
    """Splines with room to spare, so that λ and not the size decides the smoothness.

    The order is two above the penalty's, and four above the derivative that will be read.
    Fits through a link cost the cube of the size, so they start with fewer, of order 6 or more.
    """
    wanted_df = penalty.lambda_.df if isinstance(penalty.lambda_, TargetDf) else 0
    roomy = min(20 + sqrt(samples.longest), 60) if linked else 35 + 4 * sqrt(samples.longest)
    break_count = round(min(max(roomy, 2 * wanted_df), MOST_BREAKS))
    order = max(penalty.order + 2, derivative + 4, 6 if linked else 0)
    return BSpline.following(samples.points, break_count, order)


def smooth_automatically(
    samples: Samples,
    penalty: Penalty,
    derivative: int = 0,
    most_breaks: int = MOST_BREAKS,
    *,
    is_default: bool = False,
) -> Smooth:
    """A penalty that `is_default` may be made local."""
    visits = _by_visits(samples) if isinstance(penalty.lambda_, str) else samples
    if len(samples.panels) > 1 and (short := samples.unseen > FAR).any():
        warn(
            f"The points of {curve_names(short)} leave a long stretch unseen, where the fit is a guess and a "
            'test of it unsafe. Use a window that all curves cover, or pool them with "pace" in fpca.'
        )
    basis = starting_basis(visits, penalty, derivative)

    def fit_under(chosen: Penalty) -> Smooth:
        return with_room(visits, basis, lambda each: smooth(visits, each, chosen), most_breaks)

    fit = at_every_scale(basis, penalty, fit_under) if is_default else fit_under(penalty)
    return fit if visits is samples else replace(fit, sse=samples.sse(fit.curves))


def _by_visits(samples: Samples) -> Samples:
    """Where readings come a few at a time, each at the mean time of its visit.

    Otherwise a search can take their differences for slopes, and the fit swings wildly between the visits.
    """
    gaps = np.diff(np.concatenate([panel.t for panel in samples.panels]))
    close = (gaps > 0) & (gaps < np.ptp(samples.domain) / samples.point_counts.mean() / 5)
    if close.sum() <= len(gaps) / 3.5:  # points at random have fewer, and are spared the loop
        return samples

    def gathered(panel: Panel) -> Panel:
        gaps = np.diff(panel.t)
        usual = np.quantile(gaps, 0.5, weights=gaps, method="inverted_cdf") if gaps.any() else 0
        visits = np.append(0, np.cumsum(gaps > usual / 50))
        times = panel.merged(visits).t.copy()
        times[[0, -1]] = panel.t[[0, -1]]  # or the basis would end in a sliver
        t = times[visits]
        is_repeated = visits[-1] >= 3 and np.median(np.bincount(visits)) > 1
        return replace(panel, t=t) if is_repeated and np.abs(t - panel.t).max() < usual / 20 else panel

    return replace(samples, panels=tuple(map(gathered, samples.panels)))


def at_every_scale[FitT: Fit](basis: Basis, penalty: Penalty, fit_under: Callable[[Penalty], FitT]) -> FitT:
    """Where the points crowd, as doses do, the penalty is local unless the plain one is clearly better.

    A plain λ small enough for the crowded end lets the fit swing wildly between the points of the other.
    """
    widths = np.diff(basis.breaks)
    if widths.max() < _CROWDED * widths.min() or (crowding := np.exp(log_spacing(basis).max())) < _CROWDED:
        return fit_under(penalty)
    local, local_warnings = withheld(partial(fit_under, replace(penalty, local=True)))
    if crowding < _HOPELESS:
        plain, plain_warnings = withheld(partial(fit_under, penalty))
        if plain.df.sum() < 0.8 * local.df.sum() and np.nansum(plain.gcv) < np.nansum(local.gcv):
            plain_warnings()
            return plain
    local_warnings()
    warn(
        'The points crowd in one stretch, so roughness was measured by their spacing: the penalty is "local".'
    )
    return replace(local, local=True)


def with_room[FitT: Fit](
    samples: Samples, basis: BSpline, fit_in: Callable[[BSpline], FitT], most_breaks: int
) -> FitT:
    """Fit in `basis`, doubling it while a penalised fit uses three quarters of its functions."""
    most_breaks = min(samples.longest, len(samples.points), most_breaks)
    while True:
        fit, its_warnings = withheld(partial(fit_in, basis))
        if len(basis.breaks) >= most_breaks or fit.df.max() <= 0.75 * basis.size or not fit.lambdas.any():
            break
        basis = BSpline.following(samples.points, min(2 * len(basis.breaks), most_breaks), basis.order)
    its_warnings()
    return fit
