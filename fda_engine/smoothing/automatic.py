"""Smoothing when the caller names no basis."""

import warnings
from collections.abc import Callable
from math import sqrt
from typing import TypeVar

from fda_engine.basis import BSpline
from fda_engine.basis.penalty import Penalty, TargetDf
from fda_engine.errors import FitWarning, curve_names, warn
from fda_engine.samples import Samples
from fda_engine.smoothing.least_squares import smooth
from fda_engine.smoothing.result import Fit, Smooth

FitT = TypeVar("FitT", bound=Fit)

MOST_BREAKS = 1000
"""As many as the methods that go on to use the curves can afford."""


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
    samples: Samples, penalty: Penalty, derivative: int = 0, most_breaks: int = MOST_BREAKS
) -> Smooth:
    basis = starting_basis(samples, penalty, derivative)
    if (short := samples.spans < 0.75).any():
        warn(
            f"The points of {curve_names(short)} span less than three quarters of the domain, and beyond them "
            'the fit is a guess. Use a window that all curves cover, or pool them with "pace" in fpca.'
        )
    return with_room(samples, basis, lambda each: smooth(samples, each, penalty), most_breaks)


def with_room(samples: Samples, basis: BSpline, fit_in: Callable[[BSpline], FitT], most_breaks: int) -> FitT:
    """Fit in `basis`, doubling it while a penalised fit uses three quarters of its functions."""
    most_breaks = min(samples.longest, len(samples.points), most_breaks)
    while True:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", FitWarning)
            fit = fit_in(basis)
        if len(basis.breaks) >= most_breaks or fit.df.max() <= 0.75 * basis.size or not fit.lambdas.any():
            break
        basis = BSpline.following(samples.points, min(2 * len(basis.breaks), most_breaks), basis.order)
    for warning in caught:
        warnings.warn(warning.message, stacklevel=2)
    return fit
