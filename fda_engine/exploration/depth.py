"""How central each observation is in a sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fda_engine.arrays import Array, Indices, ratio
from fda_engine.basis import Grid
from fda_engine.basis.quadrature import merged_breaks
from fda_engine.decomposition.space import Elements
from fda_engine.exploration import ranks
from fda_engine.exploration.metrics import Metric, Training, embed
from fda_engine.exploration.modal import modal_depths
from fda_engine.exploration.multivariate import PointDepth, point_depths
from fda_engine.exploration.ranks import Values
from fda_engine.progress import quietly, stage, tracked

DepthKind = Literal[
    "fraiman_muniz", "modified_band", "band", "modal", "random_projection", "random_tukey", PointDepth
]

_WAVES = 40


@dataclass(frozen=True)
class Depth:
    kind: DepthKind
    metrics: Sequence[tuple[Metric, float]]
    """For "modal", as is `bandwidth`."""
    bandwidth: float | None = None
    projections: int = 100
    seed: int = 0

    def __call__(self, data: Elements, reference: Elements | None = None) -> Array:
        return self.settled(data, reference)[0]

    def settled(self, data: Elements, reference: Elements | None = None) -> tuple[Array, Depth]:
        """The depths in `reference`, by default the data themselves; and this with any bandwidth that was chosen."""
        whole = data if reference is None else data.joined(reference)
        own, others = slice(data.size), slice(0 if reference is None else data.size, None)
        if self.kind == "modal":
            points = embed(whole, self.metrics, Training(others))
            depths, bandwidth = modal_depths(
                None if reference is None else points[own], points[others], self.bandwidth
            )
            return depths, replace(self, bandwidth=bandwidth)

        def apart(values: Array) -> tuple[Array, Array | None]:
            return values[own], None if reference is None else values[others]

        if self.kind in ("fraiman_muniz", "modified_band"):
            rule = ranks.fraiman_muniz if self.kind == "fraiman_muniz" else ranks.in_band
            parts = Values.each(whole)
            total = np.zeros(data.size)
            for place, each in enumerate(parts):
                with stage(place / len(parts), (place + 1) / len(parts)):
                    total += ranks.averaged(rule, *apart(each.values), each.shares, each.slack)
            return total / len(parts), self
        if self.kind == "band":
            parts = Values.each(whole)
            values = np.hstack([ratio(each.values, each.slack or 1) for each in parts])
            return ranks.band_depths(
                values[own], values[others], float(any(each.slack for each in parts))
            ), self
        if self.kind == "random_projection" or self.kind == "random_tukey":
            scores = self._projected(whole, others)
            slack, shares = 1e-12 * np.abs(scores).max(), np.full(self.projections, 1 / self.projections)
            if self.kind == "random_tukey":
                return ranks.least(ranks.halfspace, *apart(scores), slack), self
            return ranks.averaged(ranks.halfspace, *apart(scores), shares, slack), self
        return self._pointwise(self.kind, whole, own, others), self

    def shared_by(self, pooled: Elements) -> Depth:
        """For use within groups of `pooled`. Modal depths in different groups compare only at one bandwidth."""
        return self.settled(pooled)[1] if self.kind == "modal" and not self.bandwidth else self

    def _projected(self, whole: Elements, reference: slice) -> Array:
        """On random sums of cosines whose sizes fall as the root of their frequency, however the curves are sampled."""
        rng, numbers = np.random.default_rng(self.seed), whole.scalars - whole.scalars[reference].mean(axis=0)
        scores = ratio(numbers, numbers[reference].std(axis=0)) @ rng.normal(
            size=(numbers.shape[1], self.projections)
        )
        for each in map(Values.of, whole.dimensions):
            waves = np.cos(
                np.outer((each.t - each.t[0]) / np.ptp(each.t), np.pi * np.arange(_WAVES))
            ) / np.sqrt(1 + np.arange(_WAVES))
            scores += (
                (each.values - each.values[reference].mean(axis=0))
                @ (each.shares[:, None] * waves)
                @ rng.normal(size=(_WAVES, self.projections))
            )
        return scores

    def _pointwise(self, kind: PointDepth, whole: Elements, own: slice, others: slice) -> Array:
        if not whole.dimensions:
            return point_depths(kind, whole.scalars[own], whole.scalars[others], self.projections, self.seed)
        grids = [each.basis for each in whole.dimensions if isinstance(each.basis, Grid)]
        domain = whole.dimensions[0].domain
        parts = [
            Values.of(each, merged_breaks(domain, grids) if grids else np.linspace(*domain, 101))
            for each in whole.dimensions
        ]
        total = np.zeros(len(whole.scalars[own]))
        for place in tracked(range(len(parts[0].t))):
            # Where a dimension's curves all meet, what is left between them is rounding.
            points = np.column_stack(
                [each.values[:, place] * (np.ptp(each.values[:, place]) > each.slack) for each in parts]
            )
            with quietly():
                total += parts[0].shares[place] * point_depths(
                    kind, points[own], points[others], self.projections, self.seed
                )
        return total


def deepest_first(depths: Array) -> Indices:
    """Depths that differ by rounding keep the order of the data."""
    return np.argsort(-depths.round(12), kind="stable")


def trimmed_mean(data: Elements, depths: Array, trim: float, groups: Sequence[Indices]) -> Elements:
    """For each group of rows, the mean without that share of its least deep."""
    weights = np.zeros((len(groups), len(depths)))
    for own, rows in zip(weights, groups, strict=True):
        kept = rows[
            deepest_first(depths[rows])[: len(rows) - min(int(trim * len(rows) + 1e-9), len(rows) - 1)]
        ]
        own[kept] = 1 / len(kept)
    return data.mixed(weights)
