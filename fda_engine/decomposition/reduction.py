"""The few functions to which a regression confines an effect, as coefficients in its covariate's basis."""

from typing import Literal

import numpy as np

from fda_engine.arrays import Array
from fda_engine.curves import Curves
from fda_engine.decomposition.coordinates import Coordinates
from fda_engine.decomposition.partial import MOST_SEARCHED, pls_components
from fda_engine.decomposition.principal import fpca


def reduced_directions(
    curves: Curves, response: Curves, estimator: Literal["fpca", "fpls"], components: int | Literal["cv"]
) -> Array:
    """A count of "cv" is the one that best predicts a left-out response from this covariate alone."""
    if estimator == "fpls":
        coordinates = Coordinates.of(curves)
        weights = pls_components(coordinates.centered(), Coordinates.of(response).centered(), components)[0]
        return coordinates.curves(weights).coefficients
    if components != "cv":
        return fpca(curves, components).components.coefficients

    found = fpca(curves, 1 - 1e-9)
    return found.components.coefficients[: best_count(found.scores, Coordinates.of(response).centered())]


def best_count(scores: Array, y: Array) -> int:
    """How many of the orthogonal `scores`, up to 20, best predict a left-out row of the centred `y`."""
    scores = scores[:, : max(1, min(MOST_SEARCHED, len(y) - 2))]
    slack, errors = np.full(len(y), 1 - 1 / len(y)), []
    for direction in (scores / np.linalg.norm(scores, axis=0)).T:
        y, slack = y - np.outer(direction, direction @ y), slack - direction**2
        errors.append(np.sum((y / np.maximum(slack, 1e-9)[:, None]) ** 2))
    return int(np.argmin(errors)) + 1


def blind_directions(curves: Curves, components: int | Literal["cv"]) -> Array:
    """Principal components stand in for any that would look at the response; for "cv", those that hold 99%."""
    found = fpca(curves, 0.99 if components == "cv" else components).components.coefficients
    return found[: max(1, len(curves) // 5)] if components == "cv" else found
