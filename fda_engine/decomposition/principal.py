"""Functional principal components."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from fda_engine.arrays import Array, blocks, row_squares, triangular_root
from fda_engine.basis import Basis, Grid
from fda_engine.basis.quadrature import rule_for
from fda_engine.curves import Curves
from fda_engine.errors import InputError


@dataclass(frozen=True)
class PrincipalComponents:
    mean: Curves
    components: Curves
    scores: Array
    variances: Array
    total_variance: float

    @property
    def explained(self) -> Array:
        return self.variances / self.total_variance


def fpca(curves: Curves, components: int | float = 0.95) -> PrincipalComponents:
    """The unit functions ξ that in turn maximise var⟨x, ξ⟩ (Ramsay and Silverman 2005, chapter 8).

    `components` is a count or, as a float, the share of the variance to reach.
    """
    check_components(len(curves), curves.basis.size, components)
    mean = curves.mean()
    flatten = _flattening(curves.basis)
    squares, left, total = _decompose(curves.coefficients, mean.coefficients, flatten, components)

    # Centring leaves rounding of the size of the mean, which is not variation.
    noise = 1e-28 * (total + len(curves) * row_squares(flatten(mean.coefficients))[0])
    rank = min(int((squares > noise).sum()), len(curves) - 1)
    if rank == 0:
        raise InputError("The curves are all the same, so they have no components. Check the data.", "data")
    if isinstance(components, int) and components > rank:
        raise _too_many(components, rank)
    count = min(_count(squares, total, components), rank)

    lengths = np.sqrt(squares[:count])
    loadings = left[:, :count].T / lengths[:, None]
    coefficients = np.zeros((count, curves.basis.size))
    for block in blocks(len(curves), curves.basis.size, elements=1 << 16):
        coefficients += loadings[:, block] @ (curves.coefficients[block] - mean.coefficients)
    signs = orientation(Curves(curves.basis, coefficients))
    return PrincipalComponents(
        mean,
        Curves(curves.basis, coefficients * signs[:, None]),
        left[:, :count] * (lengths * signs),
        squares[:count] / (len(curves) - 1),
        total / (len(curves) - 1),
    )


def check_components(curve_count: int, size: int, components: int | float) -> None:
    if curve_count < 2:
        raise InputError("One curve has no variance to decompose. Give two or more curves.", "data")
    if components > min(curve_count - 1, size):
        raise _too_many(components, min(curve_count - 1, size))


def orientation(functions: Curves) -> Array:
    """The signs that make each function positive where it first reaches 0.9 of its largest magnitude."""
    values = functions(functions.points(functions.basis.resolution))
    sizes = np.abs(values)
    first = np.argmax(sizes >= 0.9 * sizes.max(axis=1, keepdims=True), axis=1)
    return np.where(values[np.arange(len(values)), first] < 0, -1.0, 1.0)


def _flattening(basis: Basis) -> Callable[[Array], Array]:
    """The map from coefficients to coordinates in which the L2 inner product is the dot product."""
    rule = rule_for(basis.domain, [basis])
    root_weights = np.sqrt(rule.weights)
    if isinstance(basis, Grid):
        return lambda coefficients: coefficients * root_weights
    root = triangular_root(root_weights[:, None] * basis.design(rule.nodes))
    return lambda coefficients: coefficients @ root.T


def _decompose(
    coefficients: Array, mean: Array, flatten: Callable[[Array], Array], components: int | float
) -> tuple[Array, Array, float]:
    """The leading squared singular values and left vectors of the centred curves, and their total."""
    count, size = coefficients.shape
    if count <= size:
        centered = flatten(coefficients - mean)
        squares, left, total = _leading(centered @ centered.T, components)
    else:
        # Block by block, the centred curves never leave the cache.
        runs = list(blocks(count, size, elements=1 << 16))
        gram = np.zeros((size, size), order="F")
        for run in runs:
            gram = linalg.blas.dsyrk(1.0, (coefficients[run] - mean).T, beta=1.0, c=gram, overwrite_c=True)
        gram += np.triu(gram, 1).T
        squares, right, total = _leading(flatten(flatten(gram).T), components)
        weights = flatten(np.eye(size)) @ right
        left = np.vstack([(coefficients[run] - mean) @ weights for run in runs])
        left /= np.maximum(np.linalg.norm(left, axis=0), np.finfo(float).tiny)
    if squares[-1] > 1e-8 * squares[0]:
        return squares, left, total
    # Cross-products hold half the digits, too few for such faint components.
    left, singular, _ = np.linalg.svd(flatten(coefficients - mean), full_matrices=False)
    return singular**2, left, total


def _leading(gram: Array, components: int | float) -> tuple[Array, Array, float]:
    wanted = (len(gram) - components, len(gram) - 1) if isinstance(components, int) else None
    values, vectors = linalg.eigh(gram, subset_by_index=wanted, check_finite=False)
    total = float(np.trace(gram))
    count = _count(values[::-1], total, components)
    return values[::-1][:count], vectors[:, ::-1][:, :count], total


def _count(squares: Array, total: float, components: int | float) -> int:
    if isinstance(components, int):
        return components
    return int(np.searchsorted(np.cumsum(squares), (components - 1e-14) * total)) + 1


def _too_many(components: int | float, rank: int) -> InputError:
    return InputError(
        f"{components} components were asked for, but the centred curves span only {rank} directions. "
        f"Ask for at most {rank}, or for a share such as 0.95.",
        "components",
    )
