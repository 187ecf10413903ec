"""The forms in which curves arrive."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from fda_engine.arrays import Array, Indices
from fda_engine.errors import InputError, curve_name
from fda_engine.samples import Samples
from fda_methods.examples import example_curves
from fda_methods.schema import GappyMatrix, GappyVector, Ids, Spec, Vector
from fda_methods.vocabulary.coefficients import CoefficientSet
from fda_methods.vocabulary.roster import Roster

Weights = Array | list[Array] | None


@dataclass(frozen=True)
class Shared:
    """Samples at the same points, as given."""

    t: Array
    values: Array

    def __getitem__(self, rows: Indices) -> "Shared":
        return Shared(self.t, self.values[rows])

    def map(self, function: Callable[[Array, int], Array]) -> "Shared":
        """Apply a function of [curve, point] values and the row at which they start."""
        return Shared(self.t, function(self.values, 0))

    def samples(self, weights: Weights = None) -> Samples:
        _check_weights(weights, [len(self.t)] * len(self.values))
        return Samples.on_shared_points(self.t, self.values, None if weights is None else np.asarray(weights))

    def as_data(self, values: Array, roster: Roster) -> "SharedPoints":
        return SharedPoints(t=self.t, values=values, ids=roster.ids, generated_ids=roster.mark)


@dataclass(frozen=True)
class Ragged:
    """Samples at each curve's own points, as given."""

    t: list[Array]
    values: list[Array]

    def __getitem__(self, rows: Indices) -> "Ragged":
        return Ragged([self.t[row] for row in rows], [self.values[row] for row in rows])

    def map(self, function: Callable[[Array, int], Array]) -> "Ragged":
        return Ragged(self.t, [function(values[None], row)[0] for row, values in enumerate(self.values)])

    def samples(self, weights: Weights = None) -> Samples:
        _check_weights(weights, [len(points) for points in self.t])
        each = [weights] * len(self.t) if isinstance(weights, np.ndarray) else weights
        return Samples.on_own_points(self.t, self.values, each)

    def as_data(self, values: Sequence[Array], roster: Roster) -> "OwnPoints":
        curves = [
            OwnCurve(id=name, t=t, values=row)
            for name, t, row in zip(roster.ids, self.t, values, strict=True)
        ]
        return OwnPoints(curves=curves, generated_ids=roster.mark)


def _check_weights(weights: Weights, point_counts: list[int]) -> None:
    if weights is None:
        return
    for row, count in enumerate(point_counts):
        given = len(weights if isinstance(weights, np.ndarray) else weights[row])
        if given != count:
            raise InputError(
                f"There are {given} weights for the {count} points of {curve_name(row)}. "
                "Give one for each point, or a row of them for each curve.",
                "weights",
            )


class SharedPoints(Spec):
    """One row of values for each curve, all at the points `t`."""

    t: Vector
    values: GappyMatrix
    """As [curve][point]; null is a missing point."""
    ids: Ids | None = None
    generated_ids: bool | None = None

    def read(self) -> tuple[Roster, Shared]:
        if self.values.shape[1] != len(self.t):
            raise InputError(
                f"Each row of values has {self.values.shape[1]} numbers, but t has {len(self.t)} points. "
                "Give a row for each curve, with a value or null at each t.",
                "values",
            )
        return Roster.of(self.ids, len(self.values), self.generated_ids), Shared(self.t, self.values)


class OwnCurve(Spec):
    id: str | None = None
    t: Vector
    values: GappyVector


class OwnPoints(Spec):
    """Each curve on its own points."""

    curves: Annotated[list[OwnCurve], Field(min_length=1, fail_fast=True)]
    generated_ids: bool | None = None

    def read(self) -> tuple[Roster, Ragged]:
        ids = [curve.id for curve in self.curves if curve.id is not None]
        for row, curve in enumerate(self.curves):
            if ids and curve.id is None:
                raise InputError(
                    "This curve has no id, but others do. Name all or none.", "curves", row, "id"
                )
            if len(curve.t) != len(curve.values):
                raise InputError(
                    f"This curve has {len(curve.values)} values for {len(curve.t)} points t. Give one for each.",
                    *("curves", row, "values"),
                )
        ragged = Ragged([curve.t for curve in self.curves], [curve.values for curve in self.curves])
        return Roster.of(ids or None, len(self.curves), self.generated_ids), ragged


class DatasetCurves(Spec):
    """The curves of a dataset."""

    dataset: str
    """An id such as "example:gait_hip"."""

    def read(self) -> tuple[Roster, Shared]:
        ids, t, values = example_curves(self.dataset)
        return Roster.of(ids, len(ids)), Shared(t, values)


Data = SharedPoints | OwnPoints | CoefficientSet | DatasetCurves
