"""What a smoother reports."""

from dataclasses import dataclass, field

import numpy as np

from fda_engine.arrays import Array, Indices, ratio
from fda_engine.curves import Curves
from fda_engine.smoothing.search import Search


@dataclass(frozen=True)
class Quality:
    """For each curve: its degrees of freedom, its m − df, and its weighted sum of squared residuals."""

    df: Array
    residual_df: Array
    sse: Array

    @classmethod
    def of(cls, point_counts: Indices, df: Array, sse: Array) -> Quality:
        left = point_counts - df
        return cls(df, np.where(left > 1e-10 * point_counts, left, 0), sse)

    @property
    def gcv(self) -> Array:
        """m·sse / (m − df)², or NaN where df = m (Craven and Wahba 1979, Numerische Mathematik 31)."""
        return ratio((self.df + self.residual_df) * self.sse, self.residual_df**2, np.nan)


@dataclass(frozen=True)
class SizeSearch:
    """The sum of gcv at each size of basis that was tried."""

    sizes: Indices
    values: Array


@dataclass(frozen=True)
class Fit(Quality):
    lambdas: Array
    search: Search | None
    local: bool = field(default=False, kw_only=True)
    """Whether a default penalty was made local."""


@dataclass(frozen=True)
class Smooth(Fit):
    curves: Curves
    size_search: SizeSearch | None = None
    thresholds: Array | None = None
