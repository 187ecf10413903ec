"""Depths as specs name them."""

from dataclasses import dataclass
from typing import Annotated, Self, get_args

import numpy as np
from pydantic import Field

from fda_engine.basis import Grid
from fda_engine.errors import InputError
from fda_engine.exploration.depth import Depth, DepthKind
from fda_engine.exploration.modal import MOST_HELD
from fda_engine.exploration.multivariate import PointDepth
from fda_methods.cost import Cost
from fda_methods.schema import WHOLE, Positive, Spec
from fda_methods.vocabulary.metrics import Metrics, MetricsSpec
from fda_methods.vocabulary.tables import Variables


class DepthOptions(Spec):
    depth: DepthKind | None = None
    """By default "modified_band"; "modal" with a metric or a bandwidth; "mahalanobis" for a table."""
    metric: MetricsSpec | None = None
    """By default L2."""
    bandwidth: Positive | None = None
    """For "modal"; by default the 15% quantile of the distances in the reference."""
    projections: Annotated[int, Field(ge=1, le=100_000), WHOLE] = 100
    """For the random depths. In three or more dimensions, others draw in proportion to it."""


@dataclass(frozen=True)
class Depths:
    """A depth that suits some data."""

    depth: Depth
    metrics: Metrics
    data: Variables

    @classmethod
    def of(
        cls, options: DepthOptions, data: Variables, seed: int | None, default: DepthKind = "modified_band"
    ) -> Self:
        modal = options.metric is not None or options.bandwidth is not None
        kind = options.depth or ("modal" if modal else default if data.sources else "mahalanobis")
        if modal and kind != "modal":
            raise InputError(
                f'The depth {kind!r} takes no metric or bandwidth. Remove it, or use "modal".', "depth"
            )
        if options.metric is not None and data.sources is None:
            raise InputError(
                "A table's rows are always compared by Euclidean distance. Remove this.", "metric"
            )
        if kind in get_args(PointDepth) and data.sources:
            data.sources.check_one_domain()
        metrics = Metrics.of(options.metric, data)
        return cls(
            Depth(kind, metrics.each, options.bandwidth, options.projections, seed or 0), metrics, data
        )

    def stated(self, bandwidth: float | None) -> DepthOptions:
        """The options that give this depth again."""
        metric = self.metrics.stated if self.depth.kind == "modal" else None
        return DepthOptions(
            depth=self.depth.kind, metric=metric, bandwidth=bandwidth, projections=self.depth.projections
        )

    def cost(self, count: int, reference: int | None = None) -> Cost:
        """Of so many curves, in themselves or in a reference of that size."""
        kind = self.depth.kind
        others = reference or count
        bases = [each.basis for each in self.data.sources or ()]
        everyone, pairs = count + (reference or 0), count * others
        points = [
            each.size if isinstance(each, Grid) else int(np.clip(each.resolution, 101, 1001))
            for each in bases
        ]
        width = sum(points) or self.data.size
        if kind == "modal":
            searched = others**2 / 2 * (self.depth.bandwidth is None)
            held = Cost(memory=3 * searched if others <= MOST_HELD else 1 << 23)
            return self.metrics.cost(pairs / (1 if reference else 2) + searched) + Cost(2e-9 * pairs) + held
        values = Cost.of_passes(everyone * width, 10, 3)
        if kind in ("random_projection", "random_tukey"):
            return values + Cost.of_passes(everyone * self.depth.projections, 15, 3)
        if kind == "band":
            return values + Cost(pairs * (1e-9 * width + 2e-8))
        if kind not in get_args(PointDepth):
            return values
        dimensions, times = len(bases) or width, max(points, default=1)
        each = {
            "mahalanobis": 2e-8 * dimensions,
            "convex_hull": 1e-6 * min(dimensions, 99) ** min(dimensions / 2, 20) * others**0.5,
        }.get(kind)
        if each is None and dimensions > 2 and kind != "likelihood":
            each = 5e-7 * dimensions * self.depth.projections
        each = each or (3e-8 if dimensions == 1 and kind != "likelihood" else 5e-8 * others)
        drawn = 30 * everyone * self.depth.projections * (kind == "halfspace" and dimensions > 2)
        return values + Cost(
            times * (2e-4 + everyone * each + dimensions**3 * 1e-9), drawn + 10 * dimensions**2
        )
