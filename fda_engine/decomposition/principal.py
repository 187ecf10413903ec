"""Functional principal components."""

from dataclasses import dataclass

import numpy as np

from fda_engine.arrays import Array
from fda_engine.curves import Curves
from fda_engine.decomposition.axes import principal_axes
from fda_engine.decomposition.coordinates import Coordinates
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
    basis, count = curves.basis, len(curves)
    check_components(count, basis.size, components)
    coordinates = Coordinates.of(curves)
    data, scales = coordinates.data, coordinates.scales
    center = data.mean(axis=0)
    squares, axes, total = principal_axes(data, center, scales, components)

    # Centring leaves rounding of the size of the mean, which is not variation.
    noise = 1e-28 * (total + count * np.sum((center * scales) ** 2))
    rank = min(int((squares > noise).sum()), count - 1)
    if rank == 0:
        raise InputError("The curves are all the same, so they have no components. Check the data.", "data")
    if isinstance(components, int) and components > rank:
        raise too_many(components, rank)

    axes = axes[:rank]
    coefficients = coordinates.curves(axes).coefficients
    signs = orientation(Curves(basis, coefficients))[:, None]
    weights = (axes * scales * signs).T
    return PrincipalComponents(
        Curves(basis, center[None]) if data is curves.coefficients else curves.mean(),
        Curves(basis, coefficients * signs),
        data @ weights - center @ weights,
        squares[:rank] / (count - 1),
        total / (count - 1),
    )


def check_components(curve_count: int, size: int, components: int | float) -> None:
    if curve_count < 2:
        raise InputError("One curve has no variance to decompose. Give two or more curves.", "data")
    if components > min(curve_count - 1, size):
        raise too_many(components, min(curve_count - 1, size))


def orientation(functions: Curves) -> Array:
    """The signs that make each function positive where it first reaches 0.9 of its largest magnitude."""
    values = functions(functions.points(functions.basis.resolution))
    sizes = np.abs(values)
    first = np.argmax(sizes >= 0.9 * sizes.max(axis=1, keepdims=True), axis=1)
    return np.where(values[np.arange(len(values)), first] < 0, -1.0, 1.0)


def too_many(components: int | float, rank: int) -> InputError:
    return InputError(
        f"{components} components were asked for, but the centred curves span only {rank} directions. "
        f"Ask for at most {rank}.",
        "components",
    )
