"""Pointwise bands about smoothed curves."""

import numpy as np
from scipy.special import stdtrit

from fda_engine.arrays import Array, blocks, row_squares, triangular_root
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
    for stack in samples.stacks(basis.size):
        data, width = design_root(stack, basis) @ transform, stack.rows.shape[1]
        # Curves of one panel that share their λ share their variances.
        keys = np.column_stack([np.arange(stack.rows.size) // width, lambdas[stack.rows.ravel()]])
        distinct, which = np.unique(keys, axis=0, return_inverse=True)
        found = np.empty((len(distinct), len(design)))
        for some in blocks(len(distinct), probes.size + transform.size):
            places = distinct[some, 0].astype(int)
            roots = triangular_root(np.hstack([np.sqrt(distinct[some, 1, None, None]) * ridge, data[places]]))
            if (weak := (np.diagonal(roots, axis1=1, axis2=2) != 0).sum(axis=1) < len(probes)).any():
                name = curve_name(stack.rows[places[weak.argmax()], 0])
                raise InputError(f"The points of {name} are too few for a band.", "level")
            found[some] = row_squares(probes.T @ np.linalg.inv(roots))
        variances[stack.rows.ravel()] = found[which.ravel()]
    return variances
