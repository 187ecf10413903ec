"""The varimax rotation (Kaiser 1958, Psychometrika 23), of many sets of functions at once."""

from itertools import combinations

import numpy as np

from fda_engine.arrays import Array

_STARTS = 12


def varimax(values: Array, weights: Array) -> Array:
    """The orthogonal R for which R @ `values` maximises Σ var(ξ²), with the variance over t by `weights`."""
    count = len(values)
    starts = np.linalg.qr(
        np.random.default_rng(0).normal(size=(_STARTS if count <= 12 else 1, count, count))
    ).Q
    starts[0] = np.eye(count)
    rotations = improve(starts @ values, weights) @ starts
    squares = (rotations @ values) ** 2
    criteria = (squares**2 @ weights - (squares @ weights) ** 2).sum(axis=1)
    best: Array = rotations[np.argmax(criteria >= criteria.max() * (1 - 1e-9) - 1e-12 * squares.mean() ** 2)]
    return best


def improve(values: Array, weights: Array, tolerance: float = 1e-10) -> Array:
    """The nearest maximum for each set in [set, function, point]. Each pair in turn takes its best angle."""
    count, scale = values.shape[1], np.sqrt(np.mean(values**2)) or 1
    joined = np.concatenate(
        [values / scale, np.broadcast_to(np.eye(count), (len(values), count, count))], axis=2
    )
    for _ in range(200):
        largest = 0.0
        for first, second in combinations(range(count), 2):
            pair = joined[:, first] + 1j * joined[:, second]
            squares = pair[:, : len(weights)] ** 2
            spread = squares**2 @ weights - (squares @ weights) ** 2
            angles = np.angle(spread) / 4 * (np.abs(spread) > 1e-11)  # a sine and a cosine suit any angle
            pair *= np.exp(-1j * angles)[:, None]
            joined[:, first], joined[:, second] = pair.real, pair.imag
            largest = max(largest, np.abs(angles).max())
        if largest < tolerance:
            break
    return joined[:, :, len(weights) :]
