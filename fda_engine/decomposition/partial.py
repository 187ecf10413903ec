"""Functional partial least squares (Preda and Saporta 2005, CSDA 48)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import linalg

from fda_engine.arrays import Array, deal, ratio
from fda_engine.curves import Curves
from fda_engine.decomposition.coordinates import Coordinates
from fda_engine.decomposition.principal import check_components, too_many
from fda_engine.errors import InputError

MOST_SEARCHED = 20


def search_folds(curve_count: int) -> int:
    """How many folds choose the number of components."""
    return curve_count if curve_count <= 256 else 10


@dataclass(frozen=True)
class PartialLeastSquares:
    """fitted = `intercept` + ∫`effect`·x. `errors` is the held-out sum of squares for 1, 2, … components."""

    components: Curves
    scores: Array
    effect: Curves
    intercept: float
    fitted: Array
    errors: Array | None

    def r_squared(self, response: Array) -> float:
        return 1 - float(
            ratio(np.sum((response - self.fitted) ** 2), np.sum((response - response.mean()) ** 2), 1)
        )


def fpls(curves: Curves, response: Array, components: int | Literal["cv"] = "cv") -> PartialLeastSquares:
    """PLS1 in L2, centred and unscaled. The components have unit norm, and the scores are orthogonal."""
    coordinates = Coordinates.of(curves)
    x, y = coordinates.centered(), (response - response.mean())[:, None]
    weights, directions, triangle, errors = pls_components(x, y, components)
    gains = directions @ y[:, 0]
    effect = linalg.solve_triangular(triangle, gains, check_finite=False) @ weights
    return PartialLeastSquares(
        coordinates.curves(weights),
        directions.T * triangle.diagonal(),
        coordinates.curves(effect[None]),
        float(response.mean() - coordinates.data.mean(axis=0) * coordinates.scales @ effect),
        response.mean() + gains @ directions,
        errors,
    )


def pls_components(
    x: Array, y: Array, components: int | Literal["cv"]
) -> tuple[Array, Array, Array, Array | None]:
    """What `_nipals` gives for centred `x` and `y`, and the held-out errors if the count was searched."""
    check_components(len(x), x.shape[1], 1 if components == "cv" else components)
    errors = _held_out_errors(x, y) if components == "cv" else None
    count = int(components) if errors is None else int(errors.argmin()) + 1
    weights, directions, triangle = _nipals(x, y, count)
    if not len(weights):
        raise InputError(
            "The curves have no covariance with the response, so there is no component. Check both.",
            "components",
        )
    if errors is None and len(weights) < count:
        raise too_many(count, len(weights))
    return weights, directions, triangle, errors


def _nipals(x: Array, y: Array, count: int) -> tuple[Array, Array, Array]:
    """Orthonormal weights W and score directions Q as rows, and R with xWᵀ = QᵀR. It stops when nothing is left.

    Deflating y gives the same components as deflating x (Dayal and MacGregor 1997), and copies nothing.
    """
    weights, directions = np.zeros((count, x.shape[1])), np.zeros((count, len(x)))
    triangle, left, floor = np.zeros((count, count)), y.copy(), 1e-13 * np.linalg.norm(x)
    for step in range(count):
        cross = left.T @ x
        weight = cross[0] if len(cross) == 1 else np.linalg.eigh(cross @ cross.T)[1][:, -1] @ cross
        weight = weight - (weights @ weight) @ weights
        if (size := np.linalg.norm(weight)) <= floor * np.linalg.norm(y):
            return weights[:step], directions[:step], triangle[:step, :step]
        weights[step] = weight / size
        score = x @ weights[step]
        for _ in range(2):
            overlap = directions @ score
            triangle[:, step] += overlap
            score -= overlap @ directions
        triangle[step, step] = np.linalg.norm(score)
        directions[step] = score / triangle[step, step]
        left -= np.outer(directions[step], directions[step] @ left)
    return weights, directions, triangle


def _held_out_errors(x: Array, y: Array) -> Array:
    """Leaving out one curve at a time, or beyond 256 curves a tenth, dealt in order of the response."""
    errors = np.zeros(most := max(1, min(MOST_SEARCHED, len(x) - 2, x.shape[1])))
    for out in deal(y[:, 0], search_folds(len(x))):
        kept_x, kept_y = np.delete(x, out, axis=0), np.delete(y, out, axis=0)
        mean_x, mean_y = kept_x.mean(axis=0), kept_y.mean(axis=0)
        weights, directions, triangle = _nipals(kept_x - mean_x, kept_y - mean_y, most)
        scores = (x[out] - mean_x) @ weights.T @ np.linalg.inv(triangle)
        steps = np.zeros((most, len(out), y.shape[1]))
        steps[: len(weights)] = scores.T[:, :, None] * (directions @ (kept_y - mean_y))[:, None]
        errors += ((y[out] - mean_y - np.cumsum(steps, axis=0)) ** 2).sum(axis=(1, 2))
    return errors
