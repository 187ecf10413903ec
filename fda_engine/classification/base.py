"""What every classifier offers, and cross-validating one."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fda_engine.arrays import Array, Indices, deal, row_squares
from fda_engine.decomposition.space import Elements
from fda_engine.errors import muted
from fda_engine.progress import quietly, tracked


@dataclass(frozen=True)
class Verdict:
    codes: Indices
    probabilities: Array | None = None
    discriminants: Elements | None = None
    scores: Array | None = None
    """On the discriminants, about the training mean."""
    chosen: dict[str, float] = field(default_factory=dict)
    """What was learned that could have been given."""


Classifier = Callable[[Indices, Indices, Indices], Verdict]
"""It holds all the curves. From the rows to learn from and their classes, it judges some other rows."""


def cross_validate(classifier: Classifier, data: Elements, codes: Indices, fold_count: int) -> Indices:
    """The class of each of the first curves, when its fold is left out. Every fold has a like share of each class."""
    sizes = row_squares(data.dimensions[0][: len(codes)].centered().coefficients)
    found, everyone = np.empty_like(codes), np.arange(len(codes))
    for rows in tracked(
        deal(np.lexsort((sizes, codes)).argsort().astype(float), min(fold_count, len(codes)))
    ):
        with muted(), quietly():
            found[rows] = classifier(kept := np.delete(everyone, rows), codes[kept], rows).codes
    return found
