"""The bases of effects that name none."""

import numpy as np

from fda_engine.basis import Basis, BSpline, Fourier, Grid, PeriodicBSpline
from fda_engine.basis.penalty import Penalty


def default_basis(curves: Basis, penalty: Penalty, most: int) -> Basis:
    """As fine as the curves, up to `most` functions, and periodic if they are."""
    order = max(4, penalty.order + 2)
    most = max(most, order)
    if isinstance(curves, Fourier) and curves.period <= 1.25 * curves.length:
        return Fourier(curves.domain, min(curves.size, most - 1 + most % 2), curves.period)
    if isinstance(curves, PeriodicBSpline):
        return PeriodicBSpline(curves.domain, int(np.clip(curves.size, order, most)), order)
    if isinstance(curves, BSpline) and curves.size <= most and curves.order - curves.repeats >= order - 2:
        return curves
    if isinstance(curves, BSpline | Grid):
        return BSpline.following(curves.breaks, most + 2 - order, order)
    return BSpline.uniform(curves.domain, min(4 * curves.size + order, most), order)
