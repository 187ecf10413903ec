"""Observations made of curves and numbers, as points of a Euclidean space."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag

from fda_engine.algebra import concatenate
from fda_engine.arrays import Array, Indices
from fda_engine.basis.penalty import Operator, Penalty, StandardForm, standard_form
from fda_engine.basis.quadrature import rule_for
from fda_engine.curves import Curves
from fda_engine.decomposition.coordinates import Coordinates
from fda_engine.norms import inner_products
from fda_engine.smoothing.axis import Axis


class Elements(NamedTuple):
    """Some observations, or some directions: curves in each dimension, and a row of numbers for each."""

    dimensions: Sequence[Curves]
    scalars: Array

    @classmethod
    def of(cls, dimensions: Sequence[Curves], scalars: Array | None = None) -> Self:
        return cls(dimensions, np.empty((len(dimensions[0]), 0)) if scalars is None else scalars)

    def mixed(self, weights: Array) -> Elements:
        """The combinations of these with each row of `weights`."""
        return Elements(
            [Curves(each.basis, weights @ each.coefficients) for each in self.dimensions],
            weights @ self.scalars,
        )

    def take(self, rows: Indices | slice) -> Elements:
        return Elements([each[rows] for each in self.dimensions], self.scalars[rows])

    def joined(self, others: Elements) -> Elements:
        """These and then the others, in bases that hold both."""
        pairs = zip(self.dimensions, others.dimensions, strict=True)
        return Elements([concatenate(*pair) for pair in pairs], np.vstack([self.scalars, others.scalars]))

    @property
    def size(self) -> int:
        return len(self.scalars)

    def inner_products(
        self, others: Elements, weights: Array | None = None, scalar_weight: float = 1
    ) -> Array:
        """Over the domains of these, whatever the bases of the others."""
        total: Array = scalar_weight * self.scalars @ others.scalars.T
        for place, pair in enumerate(zip(self.dimensions, others.dimensions, strict=True)):
            total += inner_products(*pair) * (1 if weights is None else weights[place])
        return total


@dataclass(frozen=True)
class Space:
    """The inner product is Σ weightsₖ·∫xₖyₖ + `scalar_weight`·u·v. Coordinates are `data` · `scales`."""

    parts: list[Coordinates]
    weights: Array
    scalars: Array
    scalar_weight: float

    @classmethod
    def of(cls, elements: Elements, weights: Array | None = None, scalar_weight: float = 1.0) -> Self:
        parts = [Coordinates.of(curves) for curves in elements.dimensions]
        return cls(
            parts, np.ones(len(parts)) if weights is None else weights, elements.scalars, scalar_weight
        )

    @cached_property
    def data(self) -> Array:
        pieces = [part.data for part in self.parts] + [self.scalars] * bool(self.scalars.size)
        return pieces[0] if len(pieces) == 1 else np.hstack(pieces)

    @cached_property
    def scales(self) -> Array:
        own = [part.scales * np.sqrt(weight) for part, weight in zip(self.parts, self.weights, strict=True)]
        return np.concatenate([*own, np.full(self.scalars.shape[1], np.sqrt(self.scalar_weight))])

    @cached_property
    def center(self) -> Array:
        center: Array = self.data.mean(axis=0)
        return center

    @cached_property
    def centered(self) -> Array:
        return (self.data - self.center) * self.scales

    @property
    def rounding(self) -> float:
        """The sum of squares that centring leaves where there is no variation."""
        return float(1e-28 * len(self.data) * np.sum((self.center * self.scales) ** 2))

    def split(self, vectors: Array) -> list[Array]:
        """By part, with the numbers last."""
        return np.split(vectors, np.cumsum([len(part.scales) for part in self.parts]).astype(int), axis=-1)

    def elements(self, vectors: Array) -> Elements:
        """Those that have these coordinates."""
        *own, numbers = self.split(vectors)
        pieces = zip(self.parts, own, self.weights, strict=True)
        return Elements(
            [part.curves(each / np.sqrt(weight)) for part, each, weight in pieces],
            numbers / np.sqrt(self.scalar_weight),
        )

    def scores(self, vectors: Array) -> Array:
        """⟨xᵢ − mean, vector⟩ as [observation, vector], without a centred copy of the data."""
        weights = vectors * self.scales
        return np.ascontiguousarray((weights @ self.data.T).T - weights @ self.center)

    def orientation(self, vectors: Array) -> Array:
        """The signs that make each positive where it first reaches 0.9 of its largest magnitude."""
        (dimensions, numbers), values = self.elements(vectors), []
        for curves, weight in zip(dimensions, self.weights, strict=True):
            values.append(
                curves(curves.points(curves.basis.resolution)) * np.sqrt(weight * curves.basis.length)
            )
        joined = np.hstack([*values, numbers * np.sqrt(self.scalar_weight)])
        sizes = np.abs(joined)
        first = np.argmax(sizes >= 0.9 * sizes.max(axis=1, keepdims=True), axis=1)
        return np.where(joined[np.arange(len(joined)), first] < 0, -1.0, 1.0)

    def roughness_axes(self, operator: Operator) -> tuple[Array, Array]:
        """Orthonormal rows in which the penalty is diagonal, and that diagonal. Numbers are never rough."""
        axes = [Axis.of(part.basis, Penalty(operator)) for part in self.parts]
        rows = [part.vectors(axis.transform.T) for part, axis in zip(self.parts, axes, strict=True)]
        count = self.scalars.shape[1]
        roughness = np.concatenate([*(axis.roughness for axis in axes), np.zeros(count)])
        return _joined(rows, np.eye(count)), roughness

    def standard_form(self, operator: Operator) -> StandardForm:
        """The penalty's, in these coordinates. It spares the diagonalisation that `roughness_axes` costs."""
        free, penalized, count = [], [], self.scalars.shape[1]
        for part in self.parts:
            form = standard_form(part.basis, Penalty(operator))
            free.append(np.linalg.qr(part.vectors(form.free.T).T).Q.T)
            penalized.append(part.vectors(form.penalized.T))
        return StandardForm(_joined(free, np.eye(count)).T, _joined(penalized, np.empty((0, count))).T)

    def at_nodes(self, vectors: Array) -> tuple[Array, Array]:
        """The weighted curves of all dimensions end to end, and a rule that averages their fourth powers."""
        dimensions = self.elements(vectors).dimensions
        rules = [rule_for(each.domain, [each.basis] * 2) for each in dimensions]
        pieces = zip(dimensions, rules, self.weights, strict=True)
        weights = np.concatenate([rule.weights for rule in rules])
        return np.hstack(
            [each(rule.nodes) * np.sqrt(weight) for each, rule, weight in pieces]
        ), weights / weights.sum()


def _joined(parts: list[Array], numbers: Array) -> Array:
    """Each part's rows, with zeros in the others' coordinates."""
    return parts[0] if len(parts) == 1 and not numbers.shape[1] else block_diag(*parts, numbers)


def part_variances(elements: Elements) -> Array:
    """The total variance of each dimension, and last that of the numbers; 0 where it is only rounding."""
    space = Space.of(elements)
    squares, levels = (
        space.split(each) for each in ((space.centered**2).sum(axis=0), (space.center * space.scales) ** 2)
    )
    totals = np.array([each.sum() for each in squares]) / max(1, len(space.data) - 1)
    return np.where(totals > 1e-27 * np.array([each.sum() for each in levels]), totals, 0)
