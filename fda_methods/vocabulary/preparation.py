"""From an open block to curves: every check now, and the fitting later."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from fda_engine.approximation import approximate
from fda_engine.arrays import Interval
from fda_engine.basis import Basis, BSpline, Grid
from fda_engine.curves import Curves
from fda_engine.errors import warn, within
from fda_engine.links import Functions, Linked
from fda_engine.smoothing import Smooth
from fda_methods.cost import Cost
from fda_methods.vocabulary.bases import GridBasis, spell_out
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock, Preparation
from fda_methods.vocabulary.penalties import Penalty as PenaltySpec
from fda_methods.vocabulary.roster import Roster
from fda_methods.vocabulary.sampling import Sampling, windowed
from fda_methods.vocabulary.smoother import Smoother
from fda_methods.vocabulary.transforms import transformed


class Prepared(NamedTuple):
    curves: Curves
    steps: Preparation
    """Those that would prepare others just so: what was searched is filled in."""
    df: float | None
    """A curve's on average, if they were smoothed."""


@dataclass(frozen=True)
class Source:
    """A block's curves, checked but not yet fitted. `basis` is theirs, or about as large."""

    roster: Roster
    basis: Basis
    cost: Cost
    prepared: Callable[[], Prepared]
    linked: Linked | None = None
    """The curves before any derivative, if they have a link and nothing else is done to them."""

    def curves(self) -> Curves:
        return self.prepared().curves

    @classmethod
    def of(cls, opened: OpenBlock, further: int = 0, domain: Interval | None = None) -> Source:
        """Nothing is smoothed unless the block asks for it, or its samples cannot stand as curves.

        The method will take `further` derivatives of them, which counts as asking. `domain` is that of
        the curves that they will be compared with.
        """
        block, roster = opened.block, opened.roster
        with within(*opened.field, ids=roster.ids):
            content = opened.content()
            derivative, linked = block.derivative, None
            if not isinstance(content, Functions) or block.basis or block.penalty or block.at is not None:
                basis, cost, curves = _from_samples(
                    block,
                    Sampling.of(block, content).reaching(None if block.basis == "interpolate" else domain),
                    further,
                )
            elif isinstance(functions := windowed(block, content), Curves):
                basis, cost, curves = _from_functions(block, functions, further)
            else:
                basis, cost, curves = _from_link(block, functions, further)
                derivative, linked = (derivative, None) if block.transform else (0, functions)
            basis.check_derivative(derivative + further, "basis" if further else "derivative")

        @cache
        def compute() -> Prepared:
            with within(*opened.field, ids=roster.ids):
                found = curves()
                fit = found if isinstance(found, Smooth) else None
                plain = found.curves if isinstance(found, Smooth) else found
                df = float(fit.df.mean()) if fit else None
                return Prepared(plain.derivative(derivative), _settled(block, fit, further), df)

        return cls(roster, basis, cost, compute, linked)


def _settled(block: CurvesBlock, fit: Smooth | None, further: int) -> Preparation:
    steps = {name: getattr(block, name) for name in Preparation.model_fields}
    if fit is not None and block.basis != "interpolate":
        steps["basis"] = spell_out(fit.curves.basis)
        penalty = block.penalty or (
            None if block.basis else PenaltySpec(operator=min(block.derivative + further + 2, 10))
        )
        fixed = (
            penalty
            and not penalty.per_curve
            and penalty.model_copy(
                update={"lambda_": float(fit.lambdas[0]), "local": fit.local or penalty.local}
            )
        )
        steps["penalty"] = fixed or penalty
    return Preparation.model_construct(**steps)


def _from_functions(
    block: CurvesBlock, curves: Curves, further: int
) -> tuple[Basis, Cost, Callable[[], Curves | Smooth]]:
    basis, transform, derivative = curves.basis, block.transform, block.derivative + further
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


def _from_link(
    block: CurvesBlock, linked: Linked, further: int
) -> tuple[Basis, Cost, Callable[[], Curves | Smooth]]:
    """Without a transform, the derivative is taken through the link, and only then held in a basis."""
    transform, derivative = block.transform, block.derivative
    linked.check_derivative(derivative + further)
    basis = linked.outline(derivative + further)
    cost = Cost.of_passes(len(linked) * basis.size, passes=400, copies=20)
    if transform is None:
        return basis, cost, lambda: linked.plain(derivative, further)
    return (
        basis,
        cost,
        lambda: linked.hold(lambda t: transformed(transform, linked(t)), 0, derivative + further),
    )


def _from_samples(
    block: CurvesBlock, sampling: Sampling, further: int
) -> tuple[Basis, Cost, Callable[[], Curves | Smooth]]:
    outline, basis = sampling.outline, block.basis
    if isinstance(basis, GridBasis):
        as_given = basis.domain is None and (basis.t is None or np.array_equal(basis.t, outline.points))
    else:
        as_given = basis is None and not block.derivative + further
    as_given &= block.penalty is None

    smoother = cache(lambda: Smoother.of(block, sampling, further=further))

    def curves() -> Curves | Smooth:
        samples = sampling.take()[0]
        if as_given and (raw := samples.as_grid()) is not None:
            return raw
        if as_given and basis is None:
            warn(
                "The curves have gaps, repeated t or their own points, so they were smoothed with "
                "cubic B-splines and lambda by GCV. Give a basis or a penalty to choose otherwise."
            )
        return smoother().fit(samples)

    if as_given and (raw := outline.as_grid()) is not None:
        return raw.basis, Cost.of_passes(outline.value_count, 2, 2), curves
    return smoother().basis, smoother().cost, curves
