"""Least squares on wavelets, and shrinking their coefficients."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from fda_engine.arrays import Array, Indices, groups, ratio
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
    """`df` counts the coefficients that survive.

    With a threshold, gaps are bridged first, and a curve with fewer points gets only the coarser levels.
    One that is found from the data follows the weights, which are taken for precisions.
    """
    check_inside(basis.domain, samples.points, "basis", "domain")
    sizes = _own_sizes(samples, basis.size) if threshold else np.full(len(samples), basis.size)
    filled, covered = _bridged(samples, basis, sizes) if threshold else (samples, np.ones(len(samples)))
    coefficients, errors = np.zeros((len(samples), basis.size)), np.ones((len(samples), basis.size))
    is_weighted = (
        threshold and isinstance(threshold.value, str) and any(np.ptp(x.weights) for x in samples.panels)
    )
    for size in np.unique(sizes).tolist():
        scaling = (coarser := Wavelet(basis.domain, basis.family, size, basis.cells)).scaling_functions()
        for stack in _of_size(filled, sizes, size).stacks(width := scaling.nnz // basis.cells):
            coefficients[stack.rows.ravel(), :size] = coarser.analyze(
                _least_squares(stack, scaling[basis.cell_of(stack.t.ravel())])
            )
        for stack in _of_size(samples, sizes, size).stacks(width) if is_weighted else ():
            errors[stack.rows, :size] = _relative_errors(stack, coarser, scaling)[:, None]
    curves, df, thresholds = Curves(basis, coefficients), sizes.astype(float), None
    if threshold is not None:
        noise, thresholds = _residual_noise(samples, curves, sizes, covered), np.empty(len(samples))
        for rows in groups(sizes.tolist()):
            scales = errors[rows, : sizes[rows[0]]]
            own = coefficients[rows, : scales.shape[1]] / scales
            cuts = _thresholds(own, np.minimum(_finest_noise(own, covered[rows]), noise[rows]), threshold)
            survive = (np.abs(own) > cuts) | (cuts == 0)
            moves = np.sign(own) * cuts * (threshold.rule == "soft")
            coefficients[rows, : own.shape[1]] = (own - moves) * survive * scales
            df[rows], thresholds[rows] = survive.sum(axis=1), cuts[:, -1]
    quality = Quality.of(samples.point_counts, df, samples.sse(curves))
    return Smooth(
        **vars(quality), lambdas=np.zeros(len(df)), search=None, curves=curves, thresholds=thresholds
    )


def sizes_to_threshold(samples: Samples) -> Indices:
    """For each curve, about one wavelet to a step of its grid, though points be missing. If uneven, to a wide step."""
    (start, end), sizes = samples.domain, np.empty(len(samples))
    for stack in samples.stacks(4):
        steps = np.sort(np.diff(stack.t, prepend=start, append=end))
        counts, last = np.count_nonzero(steps, axis=1), steps.shape[1] - 1
        # Quantiles of the steps that are not 0, as those of repeated points and of padding are.
        places = last - np.outer(counts - 1, [1, 0.7, 0.05]).clip(0)
        low, high = (np.take_along_axis(steps, each(places).astype(int), 1) for each in (np.floor, np.ceil))
        least, usual, wide = (low + places % 1 * (high - low)).T
        is_even = (usual < 1.1 * least) & (end - start < 8 * counts * least)
        uneven = np.minimum(ratio(end - start, wide), counts)
        sizes[stack.rows] = np.where(is_even, ratio(end - start, usual) + 1.5, uneven)[:, None]
    powers: Indices = np.exp2(np.log2(sizes.clip(1)) // 1).astype(np.int64)
    return powers


def _own_sizes(samples: Samples, size: int) -> Indices:
    """`size` for the best seen curve, and in proportion for the others."""
    sizes = sizes_to_threshold(samples)
    if size > max(2 * samples.longest, finest := int(sizes.max())):
        raise not_unique(
            int(samples.point_counts.argmax()), samples.longest, size, penalized=False, remedy="Use"
        )
    sizes = np.minimum(sizes * max(1, size // finest), size)
    # On cells finer than its own steps, a curve needs two points to a wavelet.
    return np.where((sizes < size) & (2 * sizes > samples.point_counts), -(-sizes // 2), sizes)


def _of_size(samples: Samples, sizes: Indices, size: int) -> Samples:
    return replace(samples, panels=tuple(each for each in samples.panels if sizes[each.rows[0]] == size))


def _relative_errors(stack: Stack, basis: Wavelet, scaling: sparse.csr_array[np.float64]) -> Array:
    """Each coefficient's standard error under the weights, in units of what their mean would give."""
    design = _in_blocks(stack, scaling[basis.cell_of(stack.t.ravel())])
    shares = sparse.csr_array(design.multiply(design)).T
    even = stack.real * (stack.weights.sum(axis=1) / stack.counts)[:, None]
    variances = ratio(shares @ even.ravel(), shares @ stack.weights.ravel(), 1)
    return np.sqrt(basis.variances(variances.reshape(len(even), -1)))


def _bridged(samples: Samples, basis: Wavelet, sizes: Indices) -> tuple[Samples, Array]:
    """With straight lines across the gaps of about a wavelet's share or more (Kovac and Silverman 2000, JASA 95).

    And the share of the domain that each curve covers without them.
    """
    middles, panels, covered = (basis.breaks[:-1] + basis.breaks[1:]) / 2, [], np.ones(len(samples))
    for panel in samples.panels:
        distinct, size = panel.merged(panel.t), sizes[panel.rows[0]]
        stride = max(1, basis.cells // (8 * size))  # eight points to a wavelet hold a line as well as more
        cells = np.arange(stride // 2, basis.cells, stride)
        gaps = np.diff(distinct.t, prepend=basis.domain[0], append=basis.domain[1])
        empty = gaps[np.searchsorted(distinct.t, middles[cells])] > 0.6 * basis.length / size
        empty &= ~np.isin(cells, basis.cell_of(distinct.t), kind="table")
        if len(t := middles[cells[empty]]):
            covered[panel.rows] = 1 - len(t) / len(cells)
            values = np.hstack([panel.values, [np.interp(t, distinct.t, row) for row in distinct.values]])
            weights = np.append(panel.weights, np.full(len(t), panel.weights.sum() / len(cells)))
            order = np.argsort(t := np.append(panel.t, t))
            panel = Panel(panel.rows, t[order], values[:, order], weights[order])
        panels.append(panel)
    return replace(samples, panels=tuple(panels)), covered


def _in_blocks(stack: Stack, functions: sparse.csr_array[np.float64]) -> sparse.csr_array[np.float64]:
    """With columns of its own for each panel's points."""
    (count, points), size, entries = stack.t.shape, functions.shape[1], functions.tocoo()
    columns = entries.col + size * (entries.row // points)
    return sparse.csr_array((entries.data, (entries.row, columns)), (count * points, count * size))


def _least_squares(stack: Stack, functions: sparse.csr_array[np.float64]) -> Array:
    """One sparse system, with a block for each panel."""
    (count, width, _), size, design = stack.values.shape, functions.shape[1], _in_blocks(stack, functions)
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


def _finest_noise(coefficients: Array, covered: Array) -> Array:
    """A coefficient's standard error, from the finest level's median size over the share that is `covered`.

    It is too large in a small basis, where that level holds signal.
    """
    sizes = np.sort(np.abs(coefficients[:, coefficients.shape[1] // 2 :]), axis=1)
    middle = (1 - covered / 2) * (sizes.shape[1] - 1)
    pair = np.take_along_axis(sizes, np.column_stack([np.floor(middle), np.ceil(middle)]).astype(int), axis=1)
    errors: Array = pair.mean(axis=1) / _NORMAL_MEDIAN
    return errors


def _residual_noise(samples: Samples, curves: Curves, sizes: Indices, covered: Array) -> Array:
    """The same from the residuals, if there are enough. It is too large where they hold signal."""
    used, counts = sizes * covered, samples.point_counts
    variances = ratio(samples.sse(curves), np.where(counts > 1.5 * used, counts - used, 0.0), np.inf)
    errors: Array = np.sqrt(
        variances * covered * curves.basis.length / samples.runs.sums(samples.runs.weights)
    )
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
