"""Finding the warps that an alignment asks for, for `register` and for `predict`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fda_engine import registration
from fda_engine.arrays import Array
from fda_engine.basis import Basis, Fourier
from fda_engine.basis.base import check_covers
from fda_engine.curves import Curves
from fda_engine.errors import InputError, within
from fda_engine.progress import stage
from fda_engine.registration import Warping, continuous, elastic
from fda_engine.registration.features import find_feature
from fda_engine.registration.landmark import check_landmarks
from fda_engine.registration.warping import is_stepped
from fda_methods.cost import Cost
from fda_methods.methods.register.spec import Alignment, Landmark
from fda_methods.problems import suggestion
from fda_methods.vocabulary.bases import Setting, spell_out
from fda_methods.vocabulary.coefficients import coefficient_set
from fda_methods.vocabulary.penalties import WarpPenalty
from fda_methods.vocabulary.scalars import rows
from fda_methods.vocabulary.sources import Sources

_OPTIONS = {
    "landmark": ("landmarks", "target_landmarks"),
    "continuous": ("criterion", "warp_basis", "warp_penalty"),
    "elastic": ("stiffness",),
}


@dataclass(frozen=True)
class Aligned:
    warping: Warping
    curves: list[Curves]
    landmarks: Array | None


@dataclass(frozen=True)
class Aligner:
    options: Alignment
    sources: Sources
    features: list[Landmark]
    landmarks: Array | None
    warp_basis: Basis | None

    @classmethod
    def of(cls, options: Alignment, sources: Sources) -> Self:
        sources.check_one_domain()
        for warping, fields in _OPTIONS.items():
            for field in fields if warping != options.warping else ():
                if getattr(options, field) is not None:
                    raise InputError(
                        f'Only the warping "{warping}" uses {field}. Remove it, or choose that.', field
                    )
        features, landmarks, basis = [], None, None
        if isinstance(given := options.landmarks, str | Landmark | list):
            named = given if isinstance(given, list) else [given]
            features = [Landmark(feature=each) if isinstance(each, str) else each for each in named]
        elif given is not None:
            with within("landmarks"):
                landmarks = rows(given, sources.roster)
            with within(ids=sources.roster.ids):
                check_landmarks(sources.domain, landmarks, options.target_landmarks)
        elif options.warping == "landmark":
            raise InputError(
                'This warping needs landmarks: a row of times for each curve, or a feature such as "peak".',
                "landmarks",
            )
        for each in features:
            if each.dimension is not None and each.dimension not in sources.names:
                hint = suggestion(each.dimension, sources.names) if sources.names else "The curves have none."
                raise InputError(f"There is no dimension {each.dimension[:60]!r}. {hint}", "landmarks")
        if options.warp_basis:
            with within("warp_basis"):
                basis = options.warp_basis.build(
                    Setting(np.array(sources.domain), sources.each[0].basis.period)
                )
                for pair in ((basis.domain, sources.domain), (sources.domain, basis.domain)):
                    check_covers(*pair, "the other of the curves' and the warps'", "domain")
            _penalty(options).build().check(basis, "warp_penalty")
        return cls(options, sources, features, landmarks, basis)

    def align(self, target: Sequence[Curves] | None, offset: float = 0) -> Aligned:
        options, dimensions, landmarks = self.options, self.sources.curves(), self.landmarks
        with within(ids=self.sources.roster.ids), stage(0, 0.9):
            if options.warping == "shift":
                warping = registration.shift_warping(dimensions, target, offset)
            elif options.warping == "elastic":
                warping = registration.elastic_warping(dimensions, target, options.stiffness or 0)
            elif options.warping == "continuous":
                penalty = _penalty(options)
                warping = registration.continuous_warping(
                    dimensions,
                    target,
                    options.criterion,
                    self.warp_basis,
                    penalty.build().operator,
                    penalty.lambda_,
                )
            else:
                landmarks = self._found(dimensions) if landmarks is None else landmarks
                marks = options.target_landmarks
                if marks is None and target and self.features:
                    with within("target", ids=["target"]):
                        marks = self._found(target)[0]
                warping = registration.landmark_warping(self.sources.domain, landmarks, marks)
        return Aligned(warping, [warping.apply(curves) for curves in dimensions], landmarks)

    def _found(self, dimensions: Sequence[Curves]) -> Array:
        times = []
        with within("landmarks"):
            for each in self.features:
                curves = dimensions[self.sources.names.index(each.dimension) if each.dimension else 0]
                window = (each.window[0], each.window[1]) if each.window else None
                times.append(find_feature(curves.derivative(each.derivative), each.feature, window))
        return np.column_stack(times)

    def fields(self, aligned: Aligned, template: Sequence[Curves]) -> dict[str, Any]:
        """Those that the results of `register` and `predict` share."""
        roster, warping, amplitude, phase = self.sources.roster, aligned.warping, None, None
        if self.options.warping == "elastic":
            amplitude, phase = registration.elastic_distances(warping, aligned.curves, template)
        return {
            "ids": roster.ids,
            "generated_ids": roster.mark,
            "curves": self.sources.function_set(aligned.curves, roster),
            "warps": coefficient_set(warping.warps, roster),
            "inverse_warps": coefficient_set(warping.inverse(), roster),
            "converged": warping.converged,
            "shifts": warping.shifts,
            "landmarks": aligned.landmarks,
            "amplitude_distances": amplitude,
            "phase_distances": phase,
        }

    def settled(self, warping: Warping) -> Alignment:
        """The options that would align other curves just so."""
        chosen: dict[str, Any] = {name: getattr(self.options, name) for name in Alignment.model_fields}
        chosen["landmarks"] = self.features or None
        if self.options.warping == "landmark":
            chosen["target_landmarks"] = np.array(warping.corners)
        if warping.basis:
            chosen["criterion"] = warping.criterion
            chosen["warp_basis"] = spell_out(warping.basis)
            chosen["warp_penalty"] = _penalty(self.options).model_copy(update={"lambda_": warping.lambda_})
        return Alignment.model_construct(**chosen)

    def cost(self, *, to_target: bool) -> Cost:
        count, kind = len(self.sources.roster), self.options.warping
        points = sum(max(source.basis.resolution, 256) for source in self.sources)
        cost = (
            Cost(seconds=1.5e-3)
            + self.sources.cost
            + self.carrying_cost(self.sources)
            + Cost.of_passes(count * points, {"landmark": 2, "shift": 20}.get(kind, 35), 14)
        )
        if kind == "continuous":
            size = self.warp_basis.size if self.warp_basis else 12
            cells = min(points // 2, continuous.MOST_CELLS)
            seconds = count * (20 if to_target else 80) * cells * (1e-7 + size * (5e-9 + size * 2e-10))
            cost += Cost(seconds, (10 * cells + 30 * size + 4 * count) * size, 4 * cells + 1000)
        elif kind == "elastic":
            cells = min(points // 2, elastic.MOST_CELLS)
            seconds = count * (1 if to_target else 4) * (2.5e-4 + cells * 1e-6)
            cost += Cost(seconds, 60 * count * cells + 16 * cells**2, 4 * points + 4000)
        else:
            cost += Cost(result=2 * points + 10 * count)
        warp_size = {"shift": 2, "landmark": 100, "continuous": 100, "elastic": 700}[kind]
        return cost + Cost.of_functions(2 * count, warp_size) + Cost.of_passes(count * warp_size, 20, 20)

    def carrying_cost(self, sources: Sources) -> Cost:
        cost, count = Cost(), len(sources.roster) + 1
        for basis in (source.basis for source in sources):
            if is_stepped(basis) or (isinstance(basis, Fourier) and self.options.warping == "shift"):
                cost += Cost.of_functions(count, basis.resolution if is_stepped(basis) else basis.size)
            else:
                held_size = min(2 * basis.resolution + 400, 4000)
                cost += Cost.of_functions(count, held_size) + Cost.of_passes(count * held_size, 80, 12)
        return cost


def _penalty(options: Alignment) -> WarpPenalty:
    """Even a basis given alone is penalised, since an unpenalised warp can squeeze a feature away."""
    carries_slope = getattr(options.warp_basis, "order", 2) > 1
    return options.warp_penalty or WarpPenalty(operator=int(carries_slope))
