"""A block's samples, ready to be fitted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from fda_engine.algebra import restrict
from fda_engine.arrays import Array, Interval
from fda_engine.basis.base import check_inside
from fda_engine.errors import InputError, within
from fda_engine.links import Functions, Linked
from fda_engine.samples import Panel, Samples
from fda_methods.schema import Numbers
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock
from fda_methods.vocabulary.observations import Content, Observations, Shared, Weights
from fda_methods.vocabulary.roster import Roster
from fda_methods.vocabulary.transforms import transformed

PointWeights = Annotated[Array, Numbers(1, minimum=0)]


@dataclass(frozen=True)
class Sampling:
    """A block's samples after `window`, `at` and `transform`.

    A few numbers can ask for very many samples, so checks use `outline`, which has their points but
    perhaps not their values.
    """

    outline: Samples
    period: float | None
    take: Callable[[], tuple[Samples, Observations]]

    @classmethod
    def of(cls, block: CurvesBlock, content: Content, weights: Weights = None) -> Sampling:
        def finished(observed: Observations) -> tuple[Samples, Observations]:
            if block.transform is not None:
                observed = observed.map(partial(transformed, block.transform))
            return observed.samples(), observed

        if block.at is None and not isinstance(content, Functions):
            observed = content.weighted(weights)
            taken = finished(
                observed.window((block.window[0], block.window[1])) if block.window else observed
            )
            return cls(taken[0], None, lambda: taken)

        whole, period = content.domain, content.basis.period if isinstance(content, Functions) else None
        domain = (max(whole[0], block.window[0]), min(whole[1], block.window[1])) if block.window else whole
        if block.at is None:
            assert isinstance(content, Functions)
            content = windowed(block, content)
            t = content.points(min(max(content.basis.resolution, 501), 100_001))
        elif not domain[0] < domain[1]:
            raise InputError(
                "The curves have no stretch of t here to sample.", "window" if block.window else "at"
            )
        else:
            t = block.at if isinstance(block.at, np.ndarray) else np.linspace(*domain, block.at)
            check_inside(domain, t, "at")

        count = len(content if isinstance(content, Functions) else content.values)
        blank = Panel(np.arange(count), np.sort(t), np.broadcast_to(0.0, (count, len(t))), np.ones(len(t)))
        return cls(
            Samples((blank,), (float(t.min()), float(t.max())), complete=True),
            period,
            lambda: finished(
                (Shared(t, content(t)) if isinstance(content, Functions) else content.at(t)).weighted(weights)
            ),
        )

    def reaching(self, domain: Interval | None) -> Sampling:
        """Over just `domain`, if these are scattered points that end near its ends, as random ones do."""
        if domain is None or self.outline.as_grid() is not None:
            return self
        if np.abs(np.subtract(self.outline.domain, domain)).max() > 0.1 * (domain[1] - domain[0]):
            return self
        observed = self.take()[1].window(domain)
        samples = replace(observed.samples(), domain=domain)
        return Sampling(samples, self.period, lambda: (samples, observed))


class WeightedBlock(CurvesBlock):
    weights: (
        PointWeights
        | Annotated[Array, Numbers(2, minimum=0)]
        | Annotated[list[PointWeights], Field(min_length=1, fail_fast=True)]
        | None
    ) = None
    """One for each point, or a row for each curve of the data as given. A weight of 0 drops the point."""

    def sampling(self, opened: OpenBlock) -> Sampling:
        weights: Weights = self.weights
        if weights is not None and not (isinstance(weights, np.ndarray) and weights.ndim == 1):
            with within("weights"):
                weights = [weights[row] for row in opened.roster.match(Roster.of(None, len(weights))).rows]
        return Sampling.of(self, opened.content(), weights)


def windowed(block: CurvesBlock, functions: Functions) -> Functions:
    if not block.window:
        return functions
    window = block.window[0], block.window[1]
    return functions.restricted(window) if isinstance(functions, Linked) else restrict(functions, window)
