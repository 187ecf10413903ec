"""Registration that carries given landmarks to common times."""

import numpy as np

from fda_engine.arrays import Array, Interval
from fda_engine.basis import BSpline
from fda_engine.curves import Curves
from fda_engine.errors import InputError, curve_name, span
from fda_engine.registration.warping import Warping


def landmark_warping(domain: Interval, landmarks: Array, target_landmarks: Array | None = None) -> Warping:
    """hᵢ(target_landmarks[j]) = landmarks[i, j]. The targets default to the means, and are the `corners`."""
    check_landmarks(domain, landmarks, target_landmarks)
    marks = landmarks.mean(axis=0) if target_landmarks is None else target_landmarks
    nodes = np.concatenate([domain[:1], marks, domain[1:]])
    heights = np.pad(landmarks, ((0, 0), (1, 1)), constant_values=domain)
    return Warping(_monotone_cubic(nodes, heights - domain[0]), corners=marks.tolist())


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
