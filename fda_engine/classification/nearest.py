"""Classifiers that ask which class a curve is nearest to, in one sense or another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fda_engine.arrays import Array, Indices, averaging, indicators
from fda_engine.basis import Basis
from fda_engine.basis.penalty import Penalty
from fda_engine.basis.quadrature import rule_for
from fda_engine.classification.base import Verdict
from fda_engine.decomposition.space import Elements
from fda_engine.dynamics import estimate_equation
from fda_engine.errors import InputError
from fda_engine.exploration.depth import Depth
from fda_engine.exploration.metrics import Lp, Metric, Training, embed
from fda_engine.exploration.points import Points

_MOST_SEARCHED = 51


@dataclass(frozen=True)
class Neighbors:
    """A vote of the nearest `count` curves; by default as many as best predict left-out training curves.

    Only the first `known` curves are ever learned from. In a tie, the class with the nearer voters wins.
    """

    data: Elements
    known: int
    metrics: Sequence[tuple[Metric, float]]
    count: int | None

    @cached_property
    def _points(self) -> Points:
        return embed(self.data, self.metrics)

    @cached_property
    def _ranked(self) -> Indices:
        """Every curve's first neighbours under a metric that learns nothing: enough for nearly any fold."""
        width = 3 * (self.count or _MOST_SEARCHED) + 20
        return self._points.nearest(self._points[: self.known], min(width, self.known))

    def __call__(self, training: Indices, codes: Indices, rows: Indices) -> Verdict:
        if (most := self.count or min(_MOST_SEARCHED, len(codes) - 1)) > len(codes):
            raise InputError(
                f"There are only {len(codes)} curves to learn from in a fold. Use fewer.", "neighbors"
            )
        members, classes = indicators(codes), np.full(self.known, -1)
        classes[training] = codes
        learns = any(metric.learns for metric, _ in self.metrics)
        points = embed(self.data, self.metrics, Training(training, members)) if learns else self._points

        def votes(judged: Indices, count: int, *, itself: bool) -> Array:
            """As [curve, neighbours so far, class]."""
            near = None if learns else self._ranked[judged]
            if near is None or (classes[near] >= 0).sum(axis=1).min() < count + (not itself):
                near = training[points[judged].nearest(points[training], count + (not itself))]
            usable = (classes[near] >= 0) & (itself | (near != judged[:, None]))
            voters = classes[near[usable & (np.cumsum(usable, axis=1) <= count)]].reshape(-1, count, 1)
            ballots = (voters == np.arange(members.shape[1])) * (1 + 1e-9 / np.arange(1.0, count + 1))[
                :, None
            ]
            return np.asarray(np.cumsum(ballots, axis=1), dtype=float)

        count = most
        if self.count is None:
            wrong = (votes(training, most, itself=False).argmax(axis=2) != codes[:, None]).sum(axis=0)[::2]
            count = 2 * (len(wrong) - int(wrong[::-1].argmin())) - 1
        tally = votes(rows, count, itself=True)[:, -1]
        return Verdict(tally.argmax(axis=1), tally.round() / count, chosen={"neighbors": count})


@dataclass(frozen=True)
class MaximumDepth:
    """The class in which a curve is deepest (López-Pintado and Romo 2006); among equals, that of the nearest mean."""

    data: Elements
    depth: Depth

    def __call__(self, training: Indices, codes: Indices, rows: Indices) -> Verdict:
        known, judged = self.data.take(training), self.data.take(rows)
        depth = self.depth.shared_by(known)
        depths = np.column_stack(
            [depth(judged, known.take(np.flatnonzero(codes == each))) for each in range(codes.max() + 1)]
        )
        points = embed(judged.joined(known.mixed(averaging(codes))), [(Lp(), 1)] * len(known.dimensions))
        gaps = points[: len(rows)].squares(points[len(rows) :])
        found = np.where(depths >= depths.max(axis=1, keepdims=True) * (1 - 1e-12), gaps, np.inf).argmin(
            axis=1
        )
        return Verdict(found, scores=depths, chosen={"bandwidth": depth.bandwidth} if depth.bandwidth else {})


@dataclass(frozen=True)
class LeastResidual:
    """The class whose differential equation of this `order` leaves the least ∫residual², over all dimensions.

    `weights_for` gives the basis and penalty of the weights, from that of the curves and the size of a class.
    """

    data: Elements
    order: int
    weights_for: Callable[[Basis, int, int], tuple[Basis, Penalty]]

    def __call__(self, training: Indices, codes: Indices, rows: Indices) -> Verdict:
        errors, smallest = np.zeros((len(rows), codes.max() + 1)), int(np.bincount(codes).min())
        for curves in self.data.dimensions:
            *lower, highest = (curves.derivative(j) for j in range(self.order + 1))
            basis, penalty = self.weights_for(curves.basis, smallest, self.order)
            rule = rule_for(curves.domain, [curves.basis, basis])
            values = np.array([each[rows](rule.nodes) for each in (*lower, highest)])
            for place in range(errors.shape[1]):
                own = training[codes == place]
                equation = estimate_equation(
                    highest[own], {f"D{j}": each[own] for j, each in enumerate(lower)}, basis, penalty
                )
                errors[:, place] += (
                    values[-1] - np.einsum("jcp,jp->cp", values[:-1], equation.weights(rule.nodes))
                ) ** 2 @ rule.weights
        return Verdict(errors.argmin(axis=1), scores=errors)
