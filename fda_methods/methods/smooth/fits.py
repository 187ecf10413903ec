"""The kinds of fit that `smooth` makes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from fda_engine.basis import Basis, Wavelet
from fda_engine.basis.penalty import NO_PENALTY, Penalty
from fda_engine.errors import InputError
from fda_engine.links import first_cells
from fda_engine.samples import Samples
from fda_engine.smoothing import ConstrainedSmooth, Smooth, smooth_constrained
from fda_engine.smoothing.automatic import at_every_scale, starting_basis, with_room
from fda_engine.smoothing.constrained import (
    FIT_BINS,
    MOST_SEARCHED,
    SEARCH_BINS,
    Constraint,
    is_searched_on_some,
)
from fda_engine.smoothing.wavelets import Threshold, sizes_to_threshold, smooth_in_wavelets
from fda_methods.cost import FLOPS, Cost
from fda_methods.methods.smooth.spec import SmoothSpec
from fda_methods.vocabulary.bases import WaveletBasis
from fda_methods.vocabulary.sampling import Sampling
from fda_methods.vocabulary.smoother import Smoother, built, check_spread

_MOST_BREAKS, _MOST_CONSTRAINED_BREAKS = 32_000, 160


@dataclass(frozen=True)
class Fitting:
    basis: Basis
    penalty: Penalty
    cost: Cost
    fit: Callable[[Samples], Smooth | ConstrainedSmooth]


def fitting(spec: SmoothSpec, sampling: Sampling) -> Fitting:
    if spec.level is not None and (spec.constraint or spec.threshold):
        raise InputError(
            "A fit with a constraint or a threshold is not linear, so it has no analytic band.", "level"
        )
    if spec.level is not None and spec.basis == "interpolate":
        raise InputError(
            "A curve through the samples says nothing of their noise, so it has no band.", "level"
        )
    if spec.constraint and not spec.threshold:
        return _constrained(spec, sampling, spec.constraint)
    if spec.threshold and isinstance(spec.basis, WaveletBasis) and spec.basis.size is None:
        sized = spec.basis.model_copy(update={"size": int(sizes_to_threshold(sampling.outline).max())})
        spec = spec.model_copy(update={"basis": sized})
    smoother = Smoother.of(spec, sampling, _MOST_BREAKS)
    if (options := spec.threshold) is None:
        return Fitting(**vars(smoother))
    if not isinstance(smoother.basis, Wavelet) or spec.penalty or spec.constraint:
        raise InputError(
            'A threshold needs {"type": "wavelet"} as the basis, and no penalty or constraint.', "threshold"
        )
    threshold = Threshold(
        options.value, options.rule or ("soft" if options.value == "sure" else "hard"), options.kept
    )
    fit = partial(smooth_in_wavelets, basis=smoother.basis, threshold=threshold)
    bridging = Cost(1e-3 + sum(3e-4 + 2e-6 * len(panel.t) for panel in sampling.outline.panels))
    return Fitting(smoother.basis, NO_PENALTY, smoother.cost + bridging, fit)


def _constrained(spec: SmoothSpec, sampling: Sampling, constraint: Constraint) -> Fitting:
    outline, inner_derivative = sampling.outline, max(0, spec.derivative - (constraint != "positive"))
    check_spread(outline, spec.basis)
    if isinstance(spec.basis, str) or getattr(spec.basis, "size", None) == "gcv":
        raise InputError(
            "With a constraint, give the basis a size or leave it out. The penalty smooths.", "basis"
        )
    # GCV lets a monotone fit chase the noise wherever the curve is steep; leaving points out does not.
    default = NO_PENALTY if spec.basis else Penalty(max(2, inner_derivative + 1), "cv")
    penalty = spec.penalty.build() if spec.penalty else default

    if spec.basis is None:
        start = starting_basis(outline, penalty, inner_derivative, linked=True)

        def fit_under(samples: Samples, chosen: Penalty) -> ConstrainedSmooth:
            fit_in = partial(smooth_constrained, samples, penalty=chosen, constraint=constraint)
            return with_room(samples, start, fit_in, _MOST_CONSTRAINED_BREAKS)

        def fit(samples: Samples) -> ConstrainedSmooth:
            under = partial(fit_under, samples)
            return under(penalty) if spec.penalty else at_every_scale(start, penalty, under)

        return Fitting(start, penalty, _cost(outline, start, penalty, constraint), fit)
    basis = built(spec.basis, sampling)
    penalty.check(basis)
    basis.check_derivative(inner_derivative, "derivative")
    given = partial(smooth_constrained, basis=basis, penalty=penalty, constraint=constraint)
    return Fitting(basis, penalty, _cost(outline, basis, penalty, constraint), given)


def _cost(samples: Samples, basis: Basis, penalty: Penalty, constraint: Constraint) -> Cost:
    size, cells = basis.size, len(first_cells(basis))

    def step(count: int, points: int) -> float:
        nodes = points if constraint == "positive" else 2 * (points + cells)
        return count * (nodes * size * (1e-9 + size / FLOPS) + size**3 / FLOPS + 8e-6) + 2e-4

    searching = 0 if isinstance(penalty.lambda_, float) else 150
    longest = min(samples.longest, 2 * FIT_BINS * cells)
    searched = min(len(samples), MOST_SEARCHED) if is_searched_on_some(penalty) else len(samples)
    seconds = searching * step(searched, min(longest, 2 * SEARCH_BINS * cells)) + 10 * step(
        len(samples), longest
    )
    memory = (7 * longest + 30 * cells + 20 * size + 55 * len(samples)) * size + 4e6
    return Cost(seconds, memory) + Cost.of_passes(samples.value_count, 40, 16)
