"""The cubic spline through the samples."""

import numpy as np
from scipy.interpolate import CubicSpline

from fda_engine.approximation import approximate, interpolate
from fda_engine.arrays import Array
from fda_engine.basis import BSpline
from fda_engine.samples import Panel, Samples
from fda_engine.smoothing.result import Quality, Smooth

_MOST_SHARED_BREAKS = 4000


def interpolation_basis(samples: Samples) -> BSpline:
    """A break at every point, which holds each curve's spline exactly; or, if those are too many, a stand-in."""
    return BSpline.following(samples.points, max(2 * samples.longest, _MOST_SHARED_BREAKS))


def interpolate_samples(samples: Samples) -> Smooth:
    """The natural spline: of all functions through the points it has the least ∫(D²x)² (Holladay 1957).

    It goes through the mean at a repeated t, and on in a straight line past a curve's own ends.
    """
    df, sse = np.empty((2, len(samples)))
    splines = []
    for panel in samples.panels:
        merged = panel.merged(panel.t)
        df[panel.rows] = len(merged.t)
        sse[panel.rows] = (
            panel.values - merged.values[:, np.searchsorted(merged.t, panel.t)]
        ) ** 2 @ panel.weights
        splines.append(_natural(merged))

    def values(t: Array) -> Array:
        found = np.empty((len(samples), len(t)))
        for panel, spline in zip(samples.panels, splines, strict=True):
            inside = t.clip(*spline.x[[0, -1]])
            slopes = spline(spline.x[[0, -1]], 1)[:, (t > inside).astype(int)]
            found[panel.rows] = spline(inside) + slopes * (t - inside)
        return found

    basis = interpolation_basis(samples)
    curves = (
        interpolate(values, basis) if len(basis.breaks) == len(samples.points) else approximate(values, basis)
    )
    quality = Quality.of(samples.point_counts, df, sse)
    return Smooth(**vars(quality), lambdas=np.zeros(len(samples)), search=None, curves=curves)


def _natural(panel: Panel) -> CubicSpline[np.float64]:
    if len(panel.t) == 1:
        return CubicSpline([0.0, 1.0], np.repeat(panel.values, 2, axis=1), axis=1)
    return CubicSpline(panel.t, panel.values, axis=1, bc_type="natural")
