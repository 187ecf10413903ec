"""Least squares on wavelets, and shrinking their coefficients."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from fda_engine.arrays import Array, ratio
from fda_engine.basis import Wavelet
from fda_engine.basis.base import check_inside
from fda_engine.curves import Curves
from fda_engine.samples import Panel, Samples, Stack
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
    """`df` counts the coefficients that survive. With a threshold, gaps are bridged first."""
    check_inside(basis.domain, samples.points, "basis", "domain")
    filled, covered = _bridged(samples, basis) if threshold else (samples, np.ones(len(samples)))
    coefficients, scaling = np.empty((len(samples), basis.size)), basis.scaling_functions()
    for stack in filled.stacks(scaling.nnz // basis.cells):
        coefficients[stack.rows.ravel()] = basis.analyze(
            _least_squares(stack, scaling[basis.cell_of(stack.t.ravel())])
        )
    curves, df, thresholds = Curves(basis, coefficients), np.full(len(samples), float(basis.size)), None
    if threshold is not None:
        thresholds = _thresholds(coefficients, _noise(samples, curves, covered), threshold)
        survive = (np.abs(coefficients) > thresholds) | (thresholds == 0)
        moves = np.sign(coefficients) * thresholds * (threshold.rule == "soft")
        curves, df = Curves(basis, (coefficients - moves) * survive), survive.sum(axis=1).astype(float)
        thresholds = thresholds[:, -1]
    quality = Quality.of(samples.point_counts, df, samples.sse(curves))
    return Smooth(
        **vars(quality), lambdas=np.zeros(len(df)), search=None, curves=curves, thresholds=thresholds
    )


def size_to_threshold(samples: Samples) -> int:
    """About one wavelet to a step of the usual curve's grid, though points be missing. If uneven, to a wide step."""
    (start, end), sizes = samples.domain, np.empty(len(samples))
    for panel in samples.panels:
        steps = np.diff(np.union1d(panel.t, samples.domain))
        least, usual, wide = np.quantile(steps, [0, 0.5, 0.95])
        is_even = usual < 1.1 * least and end - start < 8 * len(steps) * least
        sizes[panel.rows] = (end - start) / usual + 1.5 if is_even else min((end - start) / wide, len(steps))
    return 1 << (max(1, int(np.median(sizes))).bit_length() - 1)


def _bridged(samples: Samples, basis: Wavelet) -> tuple[Samples, Array]:
    """With straight lines across the gaps wider than one wavelet's share (Kovac and Silverman 2000, JASA 95).

    And the share of the domain that each curve covers without them.
    """
    if basis.size > 2 * samples.longest and basis.size > size_to_threshold(samples):
        raise not_unique(
            int(samples.point_counts.argmax()), samples.longest, basis.size, penalized=False, remedy="Use"
        )
    middles, panels, covered = (basis.breaks[:-1] + basis.breaks[1:]) / 2, [], np.ones(len(samples))
    for panel in samples.panels:
        distinct = panel.merged(panel.t)
        gaps = np.diff(distinct.t, prepend=basis.domain[0], append=basis.domain[1])
        empty = gaps[np.searchsorted(distinct.t, middles)] > basis.length / basis.size
        empty[basis.cell_of(distinct.t)] = False
        if len(t := middles[empty]):
            covered[panel.rows] = 1 - len(t) / basis.cells
            lines = [np.interp(t, distinct.t, row) for row in distinct.values]
            weights = np.full(len(t), panel.weights.sum() / basis.cells)
            order = np.argsort(t := np.append(panel.t, t))
            panel = Panel(
                panel.rows,
                t[order],
                np.hstack([panel.values, lines])[:, order],
                np.append(panel.weights, weights)[order],
            )
        panels.append(panel)
    return replace(samples, panels=tuple(panels)), covered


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


def _noise(samples: Samples, curves: Curves, covered: Array) -> Array:
    """The standard error of a coefficient: from the finest level's median size, or from the residuals if less.

    Either is too large where it holds signal: the first in a small basis, the second in any. Bridges hold
    no noise, so only the share `covered` counts.
    """
    size, counts = curves.basis.size * covered, samples.point_counts
    sizes = np.sort(np.abs(curves.coefficients[:, curves.basis.size // 2 :]), axis=1)
    middle = (1 - covered / 2) * (sizes.shape[1] - 1)
    pair = np.take_along_axis(sizes, np.column_stack([np.floor(middle), np.ceil(middle)]).astype(int), axis=1)
    variances = ratio(samples.sse(curves), np.where(counts > 1.5 * size, counts - size, 0.0), np.inf)
    densities = samples.runs.sums(samples.runs.weights) / (covered * curves.basis.length)
    errors: Array = np.minimum(pair.mean(axis=1) / _NORMAL_MEDIAN, np.sqrt(variances / densities))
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
