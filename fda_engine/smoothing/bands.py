"""Pointwise bands about smoothed curves."""

import numpy as np
from scipy import linalg
from scipy.special import stdtrit

from fda_engine.arrays import Array, row_squares, triangular_root
from fda_engine.basis import Basis
from fda_engine.basis.band import is_local
from fda_engine.basis.penalty import Penalty, standard_form
from fda_engine.errors import InputError, curve_name
from fda_engine.resampling.bootstrap import Band
from fda_engine.samples import Samples
from fda_engine.smoothing.banded import BandedSystem
from fda_engine.smoothing.result import Smooth
from fda_engine.smoothing.spectrum import design_root


def smooth_band(
    samples: Samples, fit: Smooth, penalty: Penalty, t: Array, level: float, derivative: int = 0
) -> Band:
    """Wahba's band (1983, JRSS B 45): the variance is σ²·φ(t)ᵀ(ΦᵀWΦ + λP)⁻¹φ(t), with σ² = sse / (m − df).

    It is wider than the variance of the estimate alone, by what smoothing adds in bias on average.
    """
    if (fit.residual_df < 0.01).any():
        raise InputError(
            f"The fit passes through the points of {curve_name(fit.residual_df.argmin())}, which leaves "
            "nothing to estimate the noise from. Smooth it more, or leave level out.",
            "level",
        )
    basis = fit.curves.basis
    if is_local(basis, max(penalty.order, derivative)):
        variances = BandedSystem(samples.runs, basis, penalty, derivative).variances(fit.lambdas, t)
    else:
        variances = _dense_variances(samples, basis, penalty, fit.lambdas, basis.design(t, derivative))
    errors = np.sqrt(variances * (fit.sse / fit.residual_df)[:, None])
    values = fit.curves.derivative(derivative)(t)
    reach = stdtrit(fit.residual_df, (1 + level) / 2)[:, None] * errors
    return Band(errors, values - reach, values + reach)


def _dense_variances(
    samples: Samples, basis: Basis, penalty: Penalty, lambdas: Array, design: Array
) -> Array:
    form = standard_form(basis, penalty)
    transform = np.hstack([form.free, form.penalized])
    ridge, probes = np.eye(transform.shape[1])[form.free.shape[1] :], (design @ transform).T
    variances = np.empty((len(samples), len(design)))
    for panel in samples.panels:
        data, own = design_root(panel, basis) @ transform, lambdas[panel.rows]
        for value in np.unique(own):
            root = triangular_root(np.vstack([np.sqrt(value) * ridge, data]))
            if len(root) < len(probes) or not root.diagonal().all():
                raise InputError(
                    f"The points of {curve_name(panel.rows[0])} are too few for a band.", "level"
                )
            variances[panel.rows[own == value]] = row_squares(
                linalg.solve_triangular(root, probes, trans="T").T
            )
    return variances
