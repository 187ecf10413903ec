"""From an open block to curves: every check now, and the fitting later."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from fda_engine.algebra import restrict
from fda_engine.approximation import approximate
from fda_engine.basis import Basis, BSpline, Grid
from fda_engine.basis.base import check_inside
from fda_engine.basis.penalty import NO_PENALTY, Penalty
from fda_engine.curves import Curves
from fda_engine.errors import InputError, warn, within
from fda_engine.samples import Panel, Samples
from fda_engine.smoothing import Smooth, smooth, smooth_automatically
from fda_engine.smoothing.automatic import starting_basis
from fda_methods.cost import Cost, smoothing_cost
from fda_methods.vocabulary.bases import GridBasis, Setting, spell_out
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock, Preparation
from fda_methods.vocabulary.observations import Content, Observations, Shared, Weights
from fda_methods.vocabulary.penalties import Penalty as PenaltySpec
from fda_methods.vocabulary.roster import Roster
from fda_methods.vocabulary.transforms import transformed


@dataclass(frozen=True)
class Source:
    """A block's curves, checked but not yet fitted. `basis` is theirs, or about as large."""

    roster: Roster
    basis: Basis
    cost: Cost
    prepared: Callable[[], tuple[Curves, Preparation]]
    """The curves, and the steps that would prepare others just so: what was searched is filled in."""

    def curves(self) -> Curves:
        return self.prepared()[0]

    @classmethod
    def of(cls, opened: OpenBlock) -> "Source":
        """Nothing is smoothed unless the block asks for it, or its samples cannot stand as curves."""
        block, roster = opened.block, opened.roster
        with within(*opened.field, ids=roster.ids):
            content = opened.content()
            if (
                isinstance(content, Curves)
                and block.basis is None
                and block.penalty is None
                and block.at is None
            ):
                basis, cost, curves = _from_functions(block, _windowed(block, content))
            else:
                basis, cost, curves = _from_samples(block, Sampling.of(block, content))
            basis.check_derivative(block.derivative, "derivative")

        @cache
        def compute() -> tuple[Curves, Preparation]:
            with within(*opened.field, ids=roster.ids):
                found = curves()
                fit = found if isinstance(found, Smooth) else None
                return (found.curves if isinstance(found, Smooth) else found).derivative(
                    block.derivative
                ), _settled(block, fit)

        return cls(roster, basis, cost, compute)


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
    def of(cls, block: CurvesBlock, content: Content, weights: Weights = None) -> "Sampling":
        def finished(observed: Observations) -> tuple[Samples, Observations]:
            if block.transform is not None:
                observed = observed.map(partial(transformed, block.transform))
            return observed.samples(), observed

        if block.at is None and not isinstance(content, Curves):
            observed = content.weighted(weights)
            taken = finished(
                observed.window((block.window[0], block.window[1])) if block.window else observed
            )
            return cls(taken[0], None, lambda: taken)

        whole, period = content.domain, content.basis.period if isinstance(content, Curves) else None
        domain = (max(whole[0], block.window[0]), min(whole[1], block.window[1])) if block.window else whole
        if block.at is None:
            assert isinstance(content, Curves)
            content = _windowed(block, content)
            t = content.points(min(max(content.basis.resolution, 501), 100_001))
        elif not domain[0] < domain[1]:
            raise InputError(
                "The curves have no stretch of t here to sample.", "window" if block.window else "at"
            )
        else:
            t = block.at if isinstance(block.at, np.ndarray) else np.linspace(*domain, block.at)
            check_inside(domain, t, "at")

        count = len(content if isinstance(content, Curves) else content.values)
        blank = Panel(np.arange(count), np.sort(t), np.broadcast_to(0.0, (count, len(t))), np.ones(len(t)))
        return cls(
            Samples((blank,), (float(t.min()), float(t.max())), complete=True),
            period,
            lambda: finished(
                (Shared(t, content(t)) if isinstance(content, Curves) else content.at(t)).weighted(weights)
            ),
        )


@dataclass(frozen=True)
class Smoother:
    """How a block's samples are to be smoothed."""

    basis: Basis
    cost: Cost
    fit: Callable[[Samples], Smooth]

    @classmethod
    def of(cls, block: CurvesBlock, sampling: Sampling) -> "Smoother":
        outline = sampling.outline
        if len(outline.points) < 2 and (block.basis is None or block.basis.domain is None):
            raise InputError("All points have the same t, so there is no curve. Give two or more.", "data")
        if block.basis is None:
            penalty = block.penalty.build() if block.penalty else Penalty(block.derivative + 2)
            basis: Basis = starting_basis(outline, penalty, block.derivative)
            fit = partial(smooth_automatically, penalty=penalty, derivative=block.derivative)
        else:
            penalty = block.penalty.build() if block.penalty else NO_PENALTY
            with within("basis"):
                basis = block.basis.build(Setting(outline.points, sampling.period))
            check_inside(basis.domain, outline.points, "basis", "domain")
            penalty.check(basis)
            basis.check_derivative(block.derivative, "derivative")
            fit = partial(smooth, basis=basis, penalty=penalty)
        return cls(basis, smoothing_cost(outline, basis, penalty), fit)


def _settled(block: CurvesBlock, fit: Smooth | None) -> Preparation:
    steps = {name: getattr(block, name) for name in Preparation.model_fields}
    if fit is not None:
        steps["basis"] = spell_out(fit.curves.basis)
        penalty = block.penalty or (None if block.basis else PenaltySpec(operator=block.derivative + 2))
        fixed = (
            penalty
            and not penalty.per_curve
            and penalty.model_copy(update={"lambda_": float(fit.lambdas[0])})
        )
        steps["penalty"] = fixed or penalty
    return Preparation.model_construct(**steps)


def _windowed(block: CurvesBlock, curves: Curves) -> Curves:
    return restrict(curves, (block.window[0], block.window[1])) if block.window else curves


def _from_functions(block: CurvesBlock, curves: Curves) -> tuple[Basis, Cost, Callable[[], Curves | Smooth]]:
    basis, transform, derivative = curves.basis, block.transform, block.derivative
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


def _from_samples(
    block: CurvesBlock, sampling: Sampling
) -> tuple[Basis, Cost, Callable[[], Curves | Smooth]]:
    outline, basis = sampling.outline, block.basis
    if isinstance(basis, GridBasis):
        as_given = basis.domain is None and (basis.t is None or np.array_equal(basis.t, outline.points))
    else:
        as_given = basis is None and not block.derivative
    as_given &= block.penalty is None

    def curves() -> Curves | Smooth:
        samples = sampling.take()[0]
        if as_given and (raw := samples.as_grid()) is not None:
            return raw
        if as_given and basis is None:
            warn(
                "The curves have gaps, repeated t or their own points, so they were smoothed with "
                "cubic B-splines and lambda by GCV. Give a basis or a penalty to choose otherwise."
            )
        return Smoother.of(block, sampling).fit(samples)

    if as_given and (raw := outline.as_grid()) is not None:
        return raw.basis, Cost.of_passes(outline.value_count, 2, 2), curves
    smoother = Smoother.of(block, sampling)
    return smoother.basis, smoother.cost, curves
