"""The solutions and the stability of a homogeneous linear system."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from fda_engine.approximation import approximate
from fda_engine.arrays import Array, Interval, subdivided
from fda_engine.basis import BSpline
from fda_engine.basis.quadrature import gauss_rule, merged_breaks, rule_for
from fda_engine.curves import Curves

_MOST_STEPS = 20_000


@dataclass(frozen=True)
class System:
    """Dᵏx = Σⱼ Bⱼ(t)Dʲx on `domain`, for x with a dimension for each of `weights`.

    Each dimension's weights run over j from the lowest that is used, and within that over the dimensions.
    The state is x, Dx, … Dᵏ⁻¹x in the same order.
    """

    weights: Sequence[Curves]
    order: int
    domain: Interval

    def _companions(self, t: Array, unit: float) -> Array:
        """The matrix of the state's derivative at each point, with time in this `unit`."""
        dimensions, size = len(self.weights), len(self.weights) * self.order
        matrices = np.tile(np.eye(size, k=dimensions), (len(t), 1, 1))
        for row, each in enumerate(self.weights, size - dimensions):
            matrices[:, row, size - len(each) :] = each(t).T
        matrices[:, size - dimensions :] *= unit ** (self.order - np.arange(size) // dimensions)
        return matrices

    def eigenvalues(self, t: Array) -> np.ndarray:
        """As [point, eigenvalue], from the largest real part down. One above 0 means growth."""
        length = self.domain[1] - self.domain[0]
        return np.sort_complex(np.linalg.eigvals(self._companions(t, length)) / length)[:, ::-1]

    def solutions(self) -> list[Curves] | None:
        """By dimension: solution j starts with entry j of the state at 1. None if they leave the range of floats.

        Steps are Magnus's of order 4 (Blanes and others 2009, Physics Reports 470), multiplied up by doubling.
        """
        basis, (start, end), dimensions = self.weights[0].basis, self.domain, len(self.weights)
        probes = np.linspace(start, end, min(basis.resolution, 400))
        unit = 1 / max(np.abs(self.eigenvalues(probes)).max(), 1 / (end - start))
        breaks = merged_breaks(self.domain, [basis])
        if (count := max(12 * (end - start) / unit, 2 * basis.resolution, 100)) > _MOST_STEPS:
            return None
        t = subdivided(breaks, np.ceil(np.diff(breaks) * count / (end - start)).astype(int))
        early, late = (
            self._companions(gauss_rule(t, 2).nodes, unit)
            .reshape(len(t) - 1, 2, -1, dimensions * self.order)
            .swapaxes(0, 1)
        )
        widths, identity = np.diff(t)[:, None, None] / unit, np.eye(early.shape[1])
        exponents = widths / 2 * (early + late) + widths**2 * np.sqrt(3) / 12 * (late @ early - early @ late)
        with np.errstate(all="ignore"):
            states = np.concatenate([identity[None], _exponentials(exponents)])
            for power in range(len(t).bit_length()):
                states[1 << power :] = states[1 << power :] @ states[: -(1 << power)]
        if not np.abs(states).max() < 1e80:
            return None
        slopes = self._companions(t, unit)[:, :dimensions] @ states
        scales = unit ** (np.arange(len(identity)) // dimensions)
        values, slopes = ((each[:, :dimensions] * scales).reshape(len(t), -1).T for each in (states, slopes))
        spline = CubicHermiteSpline((t - start) / unit, values, slopes, axis=1)
        like = BSpline.uniform(self.domain, int(min(count / 24, 500)) + 4)
        corners = breaks[1:-1].tolist() if basis.degree < 2 else []
        held = approximate(
            lambda points: spline((points - start) / unit),
            like,
            corners,
            continuity=self.order - 1 + basis.degree,
        )
        return [held[row * len(identity) : (row + 1) * len(identity)] for row in range(dimensions)]


def expand_in(solutions: Sequence[Curves], dimensions: Sequence[Curves]) -> list[Curves]:
    """Each curve's least-squares combination of the solutions, over all its dimensions at once."""
    rule = rule_for(solutions[0].domain, [solutions[0].basis], *([each.basis] for each in dimensions))
    design, values = (
        np.hstack([each(rule.nodes) * np.sqrt(rule.weights) for each in sets])
        for sets in (solutions, dimensions)
    )
    sizes = np.linalg.norm(design, axis=1, keepdims=True)
    mixes = values @ np.linalg.pinv(design / sizes, rcond=1e-12) / sizes.T
    return [Curves(each.basis, mixes @ each.coefficients) for each in solutions]


def _exponentials(matrices: Array) -> Array:
    """By Taylor's series after halving. SciPy's takes each matrix in turn, ten times as slowly."""
    halvings = max(0, int(np.frexp(np.abs(matrices).sum(axis=2).max())[1]) + 2)
    total = identity = np.eye(matrices.shape[1])
    for term in range(9, 0, -1):
        total = identity + matrices @ total / (term * 2.0**halvings)
    for _ in range(halvings):
        total = total @ total
    return total
