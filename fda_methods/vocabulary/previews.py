"""A little of the data, kept in a result so that the fit can be drawn over it."""

import numpy as np

from fda_engine.arrays import spread
from fda_methods.schema import Result, Vector
from fda_methods.vocabulary.observations import Ragged, Shared

_CURVES, _POINTS = 4, 500
PREVIEW_SIZE = _CURVES * (2 * _POINTS + 30)


class Observed(Result):
    row: int
    t: Vector
    values: Vector


def preview(observed: Shared | Ragged, count: int) -> list[Observed] | None:
    rows, found = spread(count, _CURVES), []
    for row, (t, values) in zip(rows.tolist(), observed[rows].each(), strict=True):
        seen = np.flatnonzero(~np.isnan(values))
        if len(kept := seen[:: 1 + (len(seen) - 1) // _POINTS or 1]):
            found.append(Observed(row=row, t=t[kept], values=values[kept]))
    return found or None
