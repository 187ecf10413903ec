"""How a block's samples are to be smoothed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

from fda_engine.basis import Basis
from fda_engine.basis.base import check_inside
from fda_engine.basis.penalty import NO_PENALTY, Penalty
from fda_engine.errors import InputError, within
from fda_engine.samples import Samples
from fda_engine.smoothing import Smooth, smooth, smooth_automatically
from fda_engine.smoothing.automatic import MOST_BREAKS, starting_basis
from fda_engine.smoothing.interpolation import interpolate_samples, interpolation_basis
from fda_engine.smoothing.sizes import first_sizes, smooth_by_size
from fda_methods.cost import Cost, smoothing_cost
from fda_methods.vocabulary.bases import BasisSpec, Setting, sizes_to_search
from fda_methods.vocabulary.block import CurvesBlock
from fda_methods.vocabulary.penalties import DefaultPenalty
from fda_methods.vocabulary.sampling import Sampling


@dataclass(frozen=True)
class Smoother:
    """`basis` is the fit's, or about as large."""

    basis: Basis
    penalty: Penalty
    cost: Cost
    fit: Callable[[Samples], Smooth]

    @classmethod
    def of(
        cls, block: CurvesBlock, sampling: Sampling, most_breaks: int = MOST_BREAKS, further: int = 0
    ) -> Self:
        outline, named, derivative = sampling.outline, block.basis, block.derivative + further
        check_spread(outline, named)
        basis: Basis
        if named is None:
            penalty = block.penalty.build() if block.penalty else Penalty(min(derivative + 2, 10))
            basis = starting_basis(outline, penalty, derivative)
            most_breaks *= not further  # a finer basis would only let noise into the derivatives
            fit = partial(
                smooth_automatically,
                penalty=penalty,
                derivative=derivative,
                most_breaks=most_breaks,
                is_default=isinstance(block.penalty, DefaultPenalty | None),
            )
            return cls(basis, penalty, smoothing_cost(outline, basis, penalty), fit)
        if isinstance(named, str):
            if block.penalty:
                raise InputError(
                    "A curve through the samples has no penalty. Remove it, or name a basis.", "penalty"
                )
            (basis := interpolation_basis(outline)).check_derivative(
                derivative, "basis" if further else "derivative"
            )
            cost = (
                Cost.of_passes(len(outline) * basis.size, 100, 10)
                + Cost.of_passes(basis.size, 300, 60)
                + Cost(seconds=3e-4 * len(outline.panels))
            )
            return cls(basis, NO_PENALTY, cost, interpolate_samples)

        penalty = block.penalty.build() if block.penalty else NO_PENALTY
        sizes = sizes_to_search(named, int(outline.point_counts.min()))

        def sized(size: int | None) -> Basis:
            return built(named if size is None else named.model_copy(update={"size": size}), sampling)

        basis = sized(sizes[-1] if sizes else None)
        penalty.check(basis)
        basis.check_derivative(derivative, "basis" if further else "derivative")
        cost = smoothing_cost(outline, basis, penalty)
        if sizes is None:
            return cls(basis, penalty, cost, partial(smooth, basis=basis, penalty=penalty))
        search = partial(
            smooth_by_size, fit=lambda each, size: smooth(each, sized(size), penalty), allowed=sizes
        )
        return cls(basis, penalty, cost.repeated(len(first_sizes(sizes)) / 4) + Cost(result=400), search)


def check_spread(outline: Samples, basis: BasisSpec | str | None) -> None:
    if len(outline.points) < 2 and getattr(basis, "domain", None) is None:
        raise InputError("All points have the same t, so there is no curve. Give two or more.", "data")


def built(spec: BasisSpec, sampling: Sampling) -> Basis:
    ragged = sampling.outline if len(sampling.outline.panels) > 1 else None
    with within("basis"):
        basis = spec.build(Setting(sampling.outline.points, sampling.period, ragged))
    check_inside(basis.domain, sampling.outline.points, "basis", "domain")
    return basis
