"""Registration that carries given landmarks to common times."""

import numpy as np

from fda_engine.approximation import approximate
from fda_engine.arrays import Array, Interval
from fda_engine.basis import BSpline
from fda_engine.curves import Curves
from fda_engine.errors import InputError, curve_name, span
from fda_engine.registration.result import Registration, decompose, hold


def register_by_landmarks(
    curves: Curves, landmarks: Array, target_landmarks: Array | None = None, target: Curves | None = None
) -> Registration:
    """Warp so that hᵢ(target_landmarks[j]) = landmarks[i, j]; the targets default to the means."""
    check_landmarks(curves.domain, landmarks, target_landmarks)
    marks = landmarks.mean(axis=0) if target_landmarks is None else target_landmarks
    start, end = curves.domain
    nodes = np.concatenate([[start], marks, [end]])
    heights = np.pad(landmarks, ((0, 0), (1, 1)), constant_values=(start, end))
    # Measured from the start, warps keep their accuracy however far from zero t lies.
    elapsed = _monotone_cubic(nodes, heights - start)
    warps = Curves(elapsed.basis, elapsed.coefficients + start)
    inverse = approximate(lambda t: _invert(elapsed, nodes, heights - start, t - start), elapsed.basis)

    registered = hold(lambda t: curves(warps(t).clip(start, end)), curves, corners=marks.tolist())
    return Registration(
        registered,
        warps,
        Curves(inverse.basis, inverse.coefficients + start),
        registered.mean() if target is None else target,
        decompose(curves, registered, warps),
        target_landmarks=marks,
    )


def check_landmarks(domain: Interval, landmarks: Array, target_landmarks: Array | None) -> None:
    def disordered(rows: Array) -> list[int]:
        steps = np.diff(rows, prepend=domain[0], append=domain[1])
        return [int(row) for row in np.flatnonzero((steps <= 0).any(axis=1))]

    rule = f"must increase, strictly inside the domain {span(domain)}; its ends stay fixed and are not listed"
    if rows := disordered(landmarks):
        marks = landmarks[rows[0]].tolist()
        raise InputError(f"The landmarks {marks} of {curve_name(rows[0])} {rule}.", "landmarks")
    if target_landmarks is None:
        return
    if len(target_landmarks) != landmarks.shape[1]:
        raise InputError(
            f"There are {len(target_landmarks)} target landmarks, but each curve has {landmarks.shape[1]}. "
            "Give one for each.",
            "target_landmarks",
        )
    if disordered(target_landmarks[None]):
        raise InputError(f"The target landmarks {target_landmarks.tolist()} {rule}.", "target_landmarks")


def _monotone_cubic(nodes: Array, heights: Array) -> Curves:
    """The C¹ interpolant of Fritsch and Butland (1984, SIAM J. Sci. Stat. Comput. 5).

    Inner slopes are weighted harmonic means of the secants. The end slopes are the end secants,
    where the usual rule can give zero and leave the warp without a smooth inverse.
    """
    widths = np.diff(nodes)
    secants = np.diff(heights) / widths
    before, after = widths[:-1] + 2 * widths[1:], 2 * widths[:-1] + widths[1:]
    inner = (before + after) / (before / secants[:, :-1] + after / secants[:, 1:])
    slopes = np.hstack([secants[:, :1], inner, secants[:, -1:]])
    # On double knots the B-spline coefficients are the inner Bézier points of each piece.
    controls = np.stack(
        [heights[:, :-1] + slopes[:, :-1] * widths / 3, heights[:, 1:] - slopes[:, 1:] * widths / 3], axis=2
    )
    coefficients = np.hstack([heights[:, :1], controls.reshape(len(heights), -1), heights[:, -1:]])
    return Curves(BSpline(np.repeat(nodes, 2)[1:-1]), coefficients)


def _invert(warps: Curves, nodes: Array, heights: Array, targets: Array) -> Array:
    """Solve hᵢ(t) = target for t − a, by Newton's method on the cubic piece that holds each target."""
    rows = np.arange(len(heights))[:, None]
    piece = sum((targets >= inner[:, None] for inner in heights.T[1:-1]), np.zeros_like(rows))
    low, high = heights[rows, piece], heights[rows, piece + 1]
    first, second = ((warps.coefficients[rows, 2 * piece + j] - low) / (high - low) for j in (1, 2))
    linear, quadratic, cubic = 3 * first, 3 * (second - 2 * first), 1 + 3 * (first - second)

    goal = (targets - low) / (high - low)
    share = goal.copy()
    for _ in range(60):
        miss = share * (linear + share * (quadratic + share * cubic)) - goal
        step = miss / (linear + share * (2 * quadratic + 3 * share * cubic))
        # Never more than halfway to an end of the piece, where a flat start would throw it.
        share -= step.clip((share - 1) / 2, share / 2)
        if np.abs(step).max() < 1e-7:
            break
    inverse: Array = nodes[piece] - nodes[0] + share * np.diff(nodes)[piece]
    return inverse
