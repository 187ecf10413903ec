"""Running sums along a middle axis, which NumPy takes one number at a time."""

import numpy as np

from fda_engine.arrays import Array
from fda_engine.loops.compiling import Stack, compiled


@compiled
def running_sums(terms: Stack) -> Array:
    """The sums of none, one, two … of the `terms`, along the second axis."""
    sums = np.empty((terms.shape[0], terms.shape[1] + 1, terms.shape[2]))
    for row in range(len(terms)):
        sums[row, 0] = 0
        for place in range(terms.shape[1]):
            for column in range(terms.shape[2]):
                sums[row, place + 1, column] = sums[row, place, column] + terms[row, place, column]
    return sums
