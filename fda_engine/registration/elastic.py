"""Fisher-Rao registration, by square-root velocity functions."""

from collections.abc import Sequence

import numpy as np

from fda_engine.arrays import Array, blocks, ratio, row_squares
from fda_engine.basis import BSpline, Grid
from fda_engine.basis.quadrature import gauss_rule
from fda_engine.curves import Curves
from fda_engine.errors import warn
from fda_engine.progress import quietly, stage, tracked
from fda_engine.registration.warping import Warping, cell_count, centering, rounded, sampled

MOST_CELLS = 500
_MOST_ROUNDS = 30
_FINER, _REACH = 4, 12
_TIE_BREAK = 1e-3
"""A stiffness, relative to the template's energy, that straightens warps where curves are flat."""


def elastic_warping(
    dimensions: Sequence[Curves], target: Sequence[Curves] | None = None, stiffness: float = 0.0
) -> Warping:
    """Minimise ‖(q∘h)√Dh − μ‖² + stiffness·‖√Dh − 1‖² for q = Dx / √|Dx| (Srivastava and others 2011, arXiv:1103.3817).

    μ is the q of `target`, or else their Karcher mean. The best broken line is found on a grid, then near
    that on a finer one. Its corners are rounded over a cell of the first, which takes out the staircase.
    """
    count, domain = cell_count(dimensions, MOST_CELLS), dimensions[0].domain
    fine = np.linspace(*domain, _FINER * count + 1)

    def sampled_finely(curves: Sequence[Curves]) -> Array:
        return np.stack([rounded(each, fine) for each in curves], axis=1)

    values, settled, mean_curves = sampled_finely(dimensions), True, None
    roots, fine_roots = velocity_roots(values[:, :, ::_FINER]), velocity_roots(values)
    if target is None:
        with stage(0, 0.6):
            paths, settled = _karcher_paths(roots, stiffness)
        paths = _finer(paths)
        with stage(0.6, 0.7):
            paths = align(warped_roots(fine_roots, paths).mean(axis=0), fine_roots, stiffness, paths)
        mean = warped_roots(fine_roots, _centered(paths)).mean(axis=0)
        rises = mean * np.linalg.norm(mean, axis=0) / (len(fine) - 1)
        mean_curves = Curves(Grid(fine), np.cumsum(np.pad(rises, ((0, 0), (1, 0))), axis=1))
        target = [mean_curves[row : row + 1] for row in range(len(rises))]
    template = sampled_finely(target)
    with stage(0.7, 0.9):
        paths = _fine_paths(template, roots, fine_roots, stiffness)[:, ::_FINER]
    if not settled:
        warn(
            f"The Karcher mean was still moving after {_MOST_ROUNDS} rounds. Smooth the curves, or give a target."
        )
    # As the control points of a cubic spline, the path gives a smooth warp that also increases.
    controls = np.insert(paths, [1, -1], (2 * paths[:, [0, -1]] + paths[:, [1, -2]]) / 3, axis=1)
    return Warping(
        Curves(BSpline(fine[::_FINER]), controls * np.ptp(domain)), settled, aligned_to=mean_curves
    )


def fine_samples(curves: Curves, most_cells: int) -> Array:
    """Values for `pair_squares`, as [curve, 1, point]."""
    return rounded(curves, np.linspace(*curves.domain, _FINER * cell_count([curves], most_cells) + 1))[
        :, None
    ]


def pair_squares(templates: Array, values: Array, *, phase: bool) -> Array:
    """The squared Fisher-Rao distances in amplitude, or in `phase`, between two sets of `fine_samples`."""
    roots, fine_roots = velocity_roots(values[:, :, ::_FINER]), velocity_roots(values)
    squares = np.empty((len(templates), len(values)))
    count, energies = fine_roots.shape[2], row_squares(fine_roots[:, 0])
    for row, template in enumerate(templates[:, None]):
        with quietly():
            paths = _fine_paths(template, roots, fine_roots)
        if phase:
            squares[row] = _angles(np.mean((np.sqrt(np.diff(paths) * count) - 1) ** 2, axis=1)) ** 2
        else:
            warped = warped_roots(fine_roots, paths)[:, 0]
            lost = energies - row_squares(warped)  # by averaging over a cell, though a warp keeps the norm
            squares[row] = (
                row_squares(warped - velocity_roots(template)[0]) + lost * (lost > 1e-12 * energies)
            ) / count
    return squares


def _fine_paths(template: Array, roots: Array, fine_roots: Array, stiffness: float = 0.0) -> Array:
    """To one curve's values: on the coarse grid, and then near that on the fine one."""
    with stage(0, 0.5):
        paths = _finer(align(velocity_roots(template[:, :, ::_FINER])[0], roots, stiffness))
    with stage(0.5, 1):
        return align(velocity_roots(template)[0], fine_roots, stiffness, paths)


def _angles(chord_squares: Array) -> Array:
    """arccos loses half the digits of a small angle, and the chord does not."""
    return 2 * np.arcsin(np.sqrt(chord_squares) / 2)


def elastic_distances(
    warping: Warping, registered: Sequence[Curves], template: Sequence[Curves]
) -> tuple[Array, Array]:
    """‖q − μ‖ of the registered curves, and arccos ∫√Dh, with t scaled to [0, 1]."""
    t = warping.elapsed.basis.breaks
    gaps = velocity_roots(sampled(registered, t)) - velocity_roots(sampled(template, t))
    rule = gauss_rule(t, 3)
    chords = (np.sqrt(warping.elapsed.derivative()(rule.nodes)) - 1) ** 2 @ rule.weights / (t[-1] - t[0])
    return np.sqrt((gaps**2).sum(axis=1).mean(axis=1)), _angles(chords)


def velocity_roots(values: Array) -> Array:
    """q in each equal cell of [0, 1], from values as [curve, dimension, edge]."""
    rises = np.diff(values)
    # A root would magnify rounding.
    rises[np.abs(rises) <= 1e-13 * np.abs(values).max(axis=2, keepdims=True)] = 0
    return ratio(rises, np.sqrt(np.linalg.norm(rises, axis=1, keepdims=True) / rises.shape[2]))


def align(template: Array, roots: Array, stiffness: float = 0.0, near: Array | None = None) -> Array:
    """Each curve's best path at the cells' edges, from 0 to 1; if it is given, only `near` another path."""
    from fda_engine.loops.alignment import best_warps

    count, scale = template.shape[1], np.sqrt(np.mean(template**2))
    paths, reach = np.empty((len(roots), count + 1)), count if near is None else _REACH
    for rows in tracked(list(blocks(len(roots), count * reach, elements=1 << 22))):
        centers = np.zeros(paths[rows].shape) if near is None else count * near[rows]
        scaled = (ratio(template, scale), ratio(roots[rows], scale))
        relative = float(ratio(stiffness, 2 * scale**2))
        paths[rows] = best_warps(*scaled, min(relative, 1e100) + _TIE_BREAK, centers - reach, centers + reach)
    shares: Array = paths / count
    return shares


def warped_roots(roots: Array, paths: Array) -> Array:
    """The mean of (q∘h)√Dh over each cell."""
    count = roots.shape[2]
    cells = (positions := count * paths).astype(np.int64).clip(0, count - 1)[:, None]
    own = np.take_along_axis(roots, cells, axis=2)
    integrals = np.take_along_axis(np.cumsum(roots, axis=2), cells, axis=2) + own * (
        positions[:, None] - cells - 1
    )
    return ratio(np.diff(integrals), np.sqrt(np.diff(positions))[:, None])


def _finer(paths: Array) -> Array:
    return Grid(np.arange(paths.shape[1], dtype=float)).expand(
        paths, np.arange(_FINER * (paths.shape[1] - 1) + 1) / _FINER
    )


def _centered(paths: Array) -> Array:
    return Grid(np.linspace(0, 1, paths.shape[1])).expand(paths, centering(paths))


def _karcher_paths(roots: Array, stiffness: float) -> tuple[Array, bool]:
    """From the curve nearest to the plain mean, which is sharp where the mean is not."""
    spreads = ((roots - roots.mean(axis=0)) ** 2).sum(axis=(1, 2))
    template, before, energy = roots[spreads.argmin()], np.inf, np.sum(roots**2) / len(roots)
    for done in range(_MOST_ROUNDS):
        with stage(1 - 0.7**done, 1 - 0.7 ** (done + 1)):
            paths = align(template, roots, stiffness)
        template = warped_roots(roots, _centered(paths)).mean(axis=0)
        if (spread := energy - np.sum(template**2)) >= 0.997 * before - 1e-9 * energy:
            return paths, True
        before = spread
    return paths, False
