"""A model's directions and the mean from which they start, as a result states them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fda_engine.arrays import Array, Interval
from fda_engine.curves import Curves
from fda_engine.decomposition.space import Elements
from fda_engine.errors import InputError, within
from fda_methods.cost import Cost
from fda_methods.vocabulary.coefficients import FunctionSet
from fda_methods.vocabulary.dimensions import common_domain
from fda_methods.vocabulary.sources import read_dimensions

Part = tuple[str, FunctionSet | Array, Array | None]
"""A field of the model; its functions or numbers; and any numbers that go with the functions."""


@dataclass(frozen=True)
class Stated:
    names: list[str]
    modes: Elements
    mean: Elements

    @classmethod
    def of(cls, modes: Part, mean: Part) -> Self:
        (names, directions), (own_names, center) = _read(*modes), _read(*mean)
        pairs = zip(directions.dimensions, center.dimensions, strict=False)
        if (own_names, len(center.dimensions), center.scalars.shape) != (
            names,
            len(directions.dimensions),
            (1, directions.scalars.shape[1]),
        ) or not all(first.basis == second.basis for first, second in pairs):
            raise InputError(
                f"The mean must be one curve or row, in the form of {modes[0]}.", "model", mean[0]
            )
        return cls(names, directions, center)

    def __len__(self) -> int:
        return len(self.modes.scalars)

    @property
    def domain(self) -> Interval | None:
        return common_domain(each.domain for each in self.mean.dimensions)

    def scores(self, new: Elements, weights: Array | None = None, scalar_weight: float = 1) -> Array:
        products, offsets = (
            self.modes.inner_products(each, weights, scalar_weight).T for each in (new, self.mean)
        )
        return products - offsets

    def combined(self, amounts: Array) -> Elements:
        """The mean, plus so much of each direction."""
        moves = self.modes.mixed(amounts)
        pairs = zip(moves.dimensions, self.mean.dimensions, strict=True)
        return Elements(
            [Curves(each.basis, each.coefficients + mean.coefficients) for each, mean in pairs],
            moves.scalars + self.mean.scalars,
        )

    def cost(self, count: int) -> Cost:
        """Of so many combinations."""
        numbers = Cost(result=count * (len(self) + self.mean.scalars.size + 8))
        each_dimension = (
            Cost.of_functions(count, each.basis.size) + Cost.of_passes(count * each.basis.resolution, 10, 2)
            for each in self.mean.dimensions
        )
        return sum(each_dimension, numbers)


def _read(field: str, given: FunctionSet | Array, numbers: Array | None) -> tuple[list[str], Elements]:
    if isinstance(given, np.ndarray):
        return [], Elements([], given)
    with within("model", field):
        names, dimensions = read_dimensions(given)
        if numbers is not None and len(numbers) != len(dimensions[0]):
            raise InputError("These need a row of scalars each.")
    return names, Elements.of(dimensions, numbers)
