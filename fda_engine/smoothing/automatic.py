"""Smoothing when the caller names no basis."""

import warnings
from math import sqrt

from fda_engine.basis import BSpline
from fda_engine.basis.penalty import Penalty, TargetDf
from fda_engine.errors import FitWarning
from fda_engine.samples import Samples
from fda_engine.smoothing.least_squares import Smooth, smooth

MOST_BREAKS = 1000


def starting_basis(samples: Samples, penalty: Penalty, derivative: int = 0) -> BSpline:
    """Splines with room to spare, so that λ and not the size decides the smoothness.

    The order is two above the penalty's, and four above the derivative that will be read.
    """
    wanted_df = penalty.lambda_.df if isinstance(penalty.lambda_, TargetDf) else 0
    break_count = round(min(max(35 + 4 * sqrt(samples.longest), 2 * wanted_df), MOST_BREAKS))
    return BSpline.following(samples.points, break_count, max(penalty.order + 2, derivative + 4))


def smooth_automatically(samples: Samples, penalty: Penalty, derivative: int = 0) -> Smooth:
    """Smooth in `starting_basis`, doubling it while the fit uses three quarters of its functions."""
    basis = starting_basis(samples, penalty, derivative)
    most_breaks = min(samples.longest, len(samples.points), MOST_BREAKS)
    while True:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", FitWarning)
            fit = smooth(samples, basis, penalty)
        if len(basis.breaks) >= most_breaks or fit.df.max() <= 0.75 * basis.size or penalty.lambda_ == 0:
            break
        basis = BSpline.following(samples.points, min(2 * len(basis.breaks), most_breaks), basis.order)
    for warning in caught:
        warnings.warn(warning.message, stacklevel=2)
    return fit
