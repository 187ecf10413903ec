"""Least squares on wavelets, and shrinking their coefficients."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from fda_engine.arrays import Array, ratio
from fda_engine.basis import Wavelet
from fda_engine.basis.base import check_inside
from fda_engine.curves import Curves
from fda_engine.samples import Samples, Stack
from fda_engine.smoothing.result import Quality, Smooth
from fda_engine.smoothing.search import not_unique

_NORMAL_MEDIAN = 0.6744897501960817  # of |z|


@dataclass(frozen=True)
class Threshold:
    """Coefficients below `value` become 0; the "soft" rule also moves the others that far towards 0."""

    value: float | Literal["universal", "sure"] = "universal"
    rule: Literal["hard", "soft"] = "hard"
    kept: int = 8
    """How many of the coarsest coefficients are left alone."""


def smooth_in_wavelets(samples: Samples, basis: Wavelet, threshold: Threshold | None = None) -> Smooth:
    """`df` counts the coefficients that survive."""
    check_inside(basis.domain, samples.points, "basis", "domain")
    coefficients, scaling = np.empty((len(samples), basis.size)), basis.scaling_functions()
    for stack in samples.stacks(scaling.nnz // basis.cells):
        coefficients[stack.rows.ravel()] = basis.analyze(
            _least_squares(stack, scaling[basis.cell_of(stack.t.ravel())])
        )
    curves, df, thresholds = Curves(basis, coefficients), np.full(len(samples), float(basis.size)), None
    if threshold is not None:
        thresholds = _thresholds(coefficients, _noise(samples, curves), threshold)
        survive = (np.abs(coefficients) > thresholds) | (thresholds == 0)
        moves = np.sign(coefficients) * thresholds * (threshold.rule == "soft")
        curves, df = Curves(basis, (coefficients - moves) * survive), survive.sum(axis=1).astype(float)
        thresholds = thresholds[:, -1]
    quality = Quality.of(samples.point_counts, df, samples.sse(curves))
    return Smooth(
        **vars(quality), lambdas=np.zeros(len(df)), search=None, curves=curves, thresholds=thresholds
    )


def _least_squares(stack: Stack, functions: "sparse.csr_array[np.float64]") -> Array:
    """One sparse system, with a block for each panel."""
    (count, width, points), size, entries = stack.values.shape, functions.shape[1], functions.tocoo()
    columns = entries.col + size * (entries.row // points)
    design = sparse.csr_array((entries.data, (entries.row, columns)), (count * points, count * size))
    weighted = sparse.csr_array(design.multiply(stack.weights.reshape(-1, 1))).T
    gram, right = sparse.csc_array(weighted @ design), weighted @ stack.values.mT.reshape(-1, width)
    diagonal = gram.diagonal()
    pivots, solution = diagonal, ratio(right, diagonal[:, None])
    if diagonal.min() > 0 and gram.nnz > len(diagonal):
        gram.setdiag(diagonal * (1 + 1e-14))
        factors = splu(gram, "NATURAL", diag_pivot_thresh=0)
        pivots, solution = factors.U.diagonal(), factors.solve(right)
    if (
        weak := pivots.reshape(count, -1).min(axis=1) <= 1e-8 * diagonal.reshape(count, -1).max(axis=1)
    ).any():
        panel = stack.panel(int(weak.argmax()))
        raise not_unique(panel.rows[0], len(np.unique(panel.t)), size, penalized=False, remedy="Use")
    return solution.reshape(count, size, width).mT.reshape(-1, size)


def _noise(samples: Samples, curves: Curves) -> Array:
    """The standard error of a coefficient: from the finest level's median size, or from the residuals if less.

    Either is too large where it holds signal: the first in a small basis, the second in any.
    """
    size, counts = curves.basis.size, samples.point_counts
    finest = np.median(np.abs(curves.coefficients[:, size // 2 :]), axis=1) / _NORMAL_MEDIAN
    variances = ratio(samples.sse(curves), np.where(counts > 1.5 * size, counts - size, 0.0), np.inf)
    totals = samples.runs.sums(samples.runs.weights)
    errors: Array = np.minimum(finest, np.sqrt(variances * curves.basis.length / totals))
    return errors


def _thresholds(coefficients: Array, noise: Array, threshold: Threshold) -> Array:
    """σ√(2 log size) (Donoho and Johnstone 1994, Biometrika 81), or a level's SureShrink (1995, JASA 90)."""
    size, value = coefficients.shape[1], threshold.value
    found = np.empty(coefficients.shape)
    found[:] = noise[:, None] * np.sqrt(2 * np.log(size)) if isinstance(value, str) else value
    for level in range(size.bit_length() - 1) if value == "sure" else ():
        own = slice(1 << level, 2 << level)
        found[:, own] = (noise * _sure(ratio(coefficients[:, own], noise[:, None])))[:, None]
    found[:, : threshold.kept] = 0
    return found


def _sure(scores: Array) -> Array:
    """The soft threshold of least estimated risk. Where a level is sparse that is too noisy, so the universal one."""
    count, squares = scores.shape[1], np.sort(scores**2, axis=1)
    below = np.arange(1, count + 1)
    risks = count - 2 * below + np.cumsum(squares, axis=1) + (count - below) * squares
    best = np.where(risks.min(axis=1) < count, squares[np.arange(len(squares)), risks.argmin(axis=1)], 0)
    universal = 2 * np.log(count)
    is_sparse = squares.mean(axis=1) - 1 <= np.log2(count) ** 1.5 / np.sqrt(count)
    thresholds: Array = np.sqrt(np.where(is_sparse, universal, np.minimum(best, universal)))
    return thresholds
