"""The few leading eigenpairs of a positive semi-definite operator, when they come cheaply."""

from collections.abc import Callable

import numpy as np

from fda_engine.arrays import Array

_TOLERANCE = 1e-9
_PROBE_STEPS = 3


def lanczos(
    apply: Callable[[Array], Array], size: int, trace: float, wanted: Callable[[Array], int], budget: int
) -> tuple[Array, Array] | None:
    """Values, and vectors as rows; or None if they would take more than `budget` products, or are in doubt.

    `wanted` says how many are needed, given the values so far. This is Lanczos's method with full
    reorthogonalisation (Parlett, The Symmetric Eigenvalue Problem, chapter 13). ARPACK takes at least
    20 products, and smooth curves need about half that.
    """
    starts = np.random.default_rng(0).normal(size=(2, size))
    vectors, products = np.zeros((2, budget + _PROBE_STEPS, size))

    def extend(step: int, vector: Array) -> None:
        for _ in range(2):
            vector = vector - (vectors[:step] @ vector) @ vectors[:step]
            vector /= np.linalg.norm(vector) or 1
        vectors[step], products[step] = vector, apply(vector)

    errors: list[float] = []
    for step in range(1, budget + 1):
        extend(step - 1, products[step - 2] if step > 1 else starts[0])
        ascending, mixes = np.linalg.eigh(vectors[:step] @ products[:step].T)
        if (count := wanted(ascending[::-1])) > step:
            continue
        values, mixes = ascending[::-1][:count], mixes.T[::-1][:count]
        if values[-1] <= 1e-8 * values[0]:
            continue
        axes = mixes @ vectors[:step]
        errors.append(np.linalg.norm(mixes @ products[:step] / values[:, None] - axes, axis=1).max())
        if errors[-1] <= _TOLERANCE:
            break
        if (
            len(errors) > 8
            and errors[-1] * min(errors[-1] / errors[-5], 1) ** ((2 * budget - step) / 4) > _TOLERANCE
        ):
            return None
    else:
        return None

    # One start sees a repeated eigenvalue only once. Unless too little is left to hide one, look again.
    if trace - ascending.sum() >= values[-1]:
        for probe in range(step, step + _PROBE_STEPS):
            extend(probe, products[probe - 1] if probe > step else starts[1])
        rest = slice(step, step + _PROBE_STEPS)
        if np.linalg.eigvalsh(vectors[rest] @ products[rest].T)[-1] > values[-1] / 2:
            return None
    return values, axes
