"""The curves block: data, select, transform, basis, penalty and derivative, applied in that order."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from fda_engine.approximation import approximate
from fda_engine.basis import Basis, BSpline, Grid
from fda_engine.basis.base import check_inside
from fda_engine.basis.penalty import NO_PENALTY
from fda_engine.basis.penalty import Penalty as EnginePenalty
from fda_engine.curves import Curves
from fda_engine.errors import InputError, warn, within
from fda_engine.samples import Panel, Samples
from fda_engine.smoothing import Smooth, smooth, smooth_automatically
from fda_engine.smoothing.automatic import starting_basis
from fda_methods.cost import Cost, smoothing_cost
from fda_methods.schema import WHOLE, Ids, Spec
from fda_methods.vocabulary.bases import BasisSpec, GridBasis, Setting
from fda_methods.vocabulary.data import Data, Ragged, Shared, Weights
from fda_methods.vocabulary.penalties import Penalty
from fda_methods.vocabulary.roster import Roster
from fda_methods.vocabulary.transforms import Transform, transformed

Content = Shared | Ragged | Curves


class CurvesBlock(Spec):
    """A set of curves, and how to prepare them."""

    data: Data
    select: Ids | None = None
    """The ids to keep, in the order wanted."""
    transform: Transform | None = None
    basis: BasisSpec | None = None
    """Without a penalty, the fit is plain least squares."""
    penalty: Penalty | None = None
    derivative: Annotated[int, Field(ge=0, le=8), WHOLE] = 0


@dataclass(frozen=True)
class Source:
    """A block's curves, checked but not yet fitted. `basis` is theirs, or as large as theirs is likely to be."""

    roster: Roster
    basis: Basis
    cost: Cost
    curves: Callable[[], Curves]


@dataclass(frozen=True)
class Smoothing:
    """A checked smoothing problem. `fit` also returns the observations that it fitted."""

    basis: Basis
    cost: Cost
    value_count: int
    fit: Callable[[], tuple[Smooth, Shared | Ragged]]


@dataclass(frozen=True)
class OpenBlock:
    """A block whose data have been read. Its roster may be narrowed or reordered before `source`."""

    block: CurvesBlock
    field: tuple[str, ...]
    roster: Roster
    content: Content

    @classmethod
    def of(cls, block: CurvesBlock, *field: str) -> "OpenBlock":
        with within(*field):
            with within("data"):
                roster, content = block.data.read()
            return cls(block, field, roster.select(block.select), content)

    def matched_to(self, lead: Roster) -> "OpenBlock":
        with within(*self.field):
            return replace(self, roster=lead.match(self.roster))

    def narrowed_to(self, other: "OpenBlock") -> "OpenBlock":
        with within(*self.field):
            return replace(self, roster=self.roster.narrowed_to(other.roster))

    def source(self) -> Source:
        """Nothing is smoothed unless the block asks for it, or its samples cannot stand as curves."""
        block = self.block
        with within(*self.field, ids=self.roster.ids):
            basis, cost, curves = self._undifferentiated()
            basis.check_derivative(block.derivative, "derivative")

        def compute() -> Curves:
            with within(*self.field, ids=self.roster.ids):
                return curves().derivative(block.derivative)

        return Source(self.roster, basis, cost, compute)

    def smoothing(self, weights: Weights = None) -> Smoothing:
        content = self._selected()
        if not isinstance(content, Curves):
            observed = self._transformed(content)
            samples = observed.samples(weights)
            return self._smoothing(samples, lambda: (samples, observed))

        # A few coefficients can stand for very many samples, so those are not computed just to be checked.
        t = content.points(min(max(content.basis.resolution, 501), 100_001))
        blank = Panel(
            np.arange(len(content)), t, np.broadcast_to(0.0, (len(content), len(t))), np.ones(len(t))
        )

        def sample() -> tuple[Samples, Shared | Ragged]:
            observed = self._transformed(Shared(t, content(t)))
            return observed.samples(weights), observed

        return self._smoothing(Samples((blank,), content.domain, complete=True), sample)

    def _undifferentiated(self) -> tuple[Basis, Cost, Callable[[], Curves]]:
        block, content = self.block, self._selected()
        asked = block.basis is not None or block.penalty is not None
        if isinstance(content, Curves):
            if not asked:
                return self._unsmoothed(content)
            smoothing = self.smoothing()
        else:
            observed = self._transformed(content)
            samples = observed.samples()
            if (raw := self._raw(samples)) is not None:
                return raw.basis, Cost.of_passes(raw.coefficients.size, 2, 2), lambda: raw
            smoothing = self._smoothing(samples, lambda: (samples, observed))

        def curves() -> Curves:
            if not asked and not block.derivative:
                warn(
                    "The curves have gaps, repeated t or their own points, so they were smoothed with "
                    "cubic B-splines and lambda by GCV. Give a basis or a penalty to choose otherwise."
                )
            return smoothing.fit()[0].curves

        return smoothing.basis, smoothing.cost, curves

    def _selected(self) -> Content:
        return self.content if self.roster.whole else self.content[self.roster.rows]

    def _transformed(self, observed: Shared | Ragged) -> Shared | Ragged:
        transform = self.block.transform
        return observed if transform is None else observed.map(partial(transformed, transform))

    def _raw(self, samples: Samples) -> Curves | None:
        """The samples in their own grid basis, if that is what the block asks for and they can be."""
        basis = self.block.basis
        if isinstance(basis, GridBasis):
            wanted = basis.domain is None and (basis.t is None or np.array_equal(basis.t, samples.points))
        else:
            wanted = basis is None and not self.block.derivative
        return samples.as_grid() if wanted and self.block.penalty is None else None

    def _unsmoothed(self, curves: Curves) -> tuple[Basis, Cost, Callable[[], Curves]]:
        basis, transform, derivative = curves.basis, self.block.transform, self.block.derivative
        if transform is None:
            return basis, Cost.of_passes(curves.coefficients.size, 2, 2), lambda: curves
        cost = Cost.of_passes(len(curves) * basis.resolution, passes=40, copies=12)
        if isinstance(basis, Grid):
            return basis, cost, lambda: Curves(basis, transformed(transform, curves.coefficients))
        return (
            BSpline.uniform(basis.domain, min(basis.resolution + 20, 4000), 6 + derivative),
            cost,
            lambda: approximate(lambda t: transformed(transform, curves(t)), basis, derivative=derivative),
        )

    def _smoothing(
        self, outline: Samples, sample: Callable[[], tuple[Samples, Shared | Ragged]]
    ) -> Smoothing:
        """Check against the points of `outline`; fit what `sample` gives."""
        block = self.block
        if len(outline.points) < 2 and (block.basis is None or block.basis.domain is None):
            raise InputError("All points have the same t, so there is no curve. Give two or more.", "data")
        if block.basis is None:
            penalty = block.penalty.build() if block.penalty else EnginePenalty(block.derivative + 2)
            basis: Basis = starting_basis(outline, penalty, block.derivative)
            smoother = partial(smooth_automatically, penalty=penalty, derivative=block.derivative)
        else:
            penalty = block.penalty.build() if block.penalty else NO_PENALTY
            period = self.content.basis.period if isinstance(self.content, Curves) else None
            with within("basis"):
                basis = block.basis.build(Setting(outline.points, period))
            check_inside(basis.domain, outline.points, "basis", "domain")
            penalty.check(basis)
            basis.check_derivative(block.derivative, "derivative")
            smoother = partial(smooth, basis=basis, penalty=penalty)

        def fit() -> tuple[Smooth, Shared | Ragged]:
            samples, observed = sample()
            return smoother(samples), observed

        return Smoothing(basis, smoothing_cost(outline, basis, penalty), outline.value_count, fit)
