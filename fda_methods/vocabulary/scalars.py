"""The forms in which numbers that belong to curves arrive."""

import numpy as np

from fda_engine.arrays import Array
from fda_methods.examples import example_column
from fda_methods.schema import Ids, Matrix, Spec, Vector
from fda_methods.vocabulary.roster import Roster


class NamedScalars(Spec):
    """One number for each curve."""

    values: Vector
    ids: Ids | None = None
    generated_ids: bool | None = None


class NamedRows(Spec):
    """A row of numbers for each curve."""

    values: Matrix
    ids: Ids | None = None
    generated_ids: bool | None = None


class DatasetColumn(Spec):
    """A column of a dataset."""

    dataset: str
    column: str


Scalars = Vector | NamedScalars | DatasetColumn


def matched(scalars: Scalars | NamedRows, roster: Roster) -> Array:
    """The entries of the curves in `roster`, in its order."""
    if isinstance(scalars, np.ndarray):
        values, own = scalars, Roster.of(None, len(scalars))
    elif isinstance(scalars, DatasetColumn):
        ids, values = example_column(scalars.dataset, scalars.column)
        own = Roster.of(ids, len(ids))
    else:
        values, own = scalars.values, Roster.of(scalars.ids, len(scalars.values), scalars.generated_ids)
    return values[roster.match(own).rows]
