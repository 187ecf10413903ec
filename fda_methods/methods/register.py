"""The `register` method."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from fda_engine.basis import Fourier, Grid
from fda_engine.basis.base import check_covers
from fda_engine.errors import InputError, within
from fda_engine.registration import Registration, register_by_landmarks, register_by_shift
from fda_engine.registration.landmark import check_landmarks
from fda_methods.cost import Cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.schema import Result, Vector
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock
from fda_methods.vocabulary.coefficients import CoefficientSet, coefficient_set
from fda_methods.vocabulary.preparation import Source
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.scalars import Rows, rows


class RegisterSpec(CurvesBlock, JobSpec):
    """Align curves in time: registered curve i is xᵢ(hᵢ(t))."""

    method: Literal["register"]
    warping: Literal["shift", "landmark"]
    target: CurvesBlock | None = None
    """One curve to align to. By default the registered mean."""
    landmarks: Rows | None = None
    """For "landmark": times as [curve][mark], increasing; or one time for each curve."""
    target_landmarks: Vector | None = None
    """Where the landmarks go. By default their means."""


class Decomposition(Result):
    """Kneip and Ramsay's split of the mean squared variation."""

    amplitude: float
    phase: float
    r_squared: float
    """phase / (amplitude + phase)."""


class RegisterResult(PerCurveResult):
    curves: CoefficientSet
    warps: CoefficientSet
    inverse_warps: CoefficientSet
    template: CoefficientSet
    """The target, or the registered mean."""
    converged: bool
    decomposition: Decomposition
    shifts: Vector | None = None
    """For "shift": hᵢ(t) = t + shifts[i]."""
    target_landmarks: Vector | None = None


def prepare(spec: RegisterSpec) -> Work[RegisterResult]:
    source = Source.of(OpenBlock.of(spec))
    roster, basis = source.roster, source.basis
    target = _target(spec.target, source) if spec.target else None
    register = _registration(spec, source)

    def compute() -> RegisterResult:
        fit = register(source.curves(), target=target.curves() if target else None)
        parts = fit.decomposition
        return RegisterResult(
            ids=roster.ids,
            generated_ids=roster.mark,
            curves=coefficient_set(fit.curves, roster),
            warps=coefficient_set(fit.warps, roster),
            inverse_warps=coefficient_set(fit.inverse_warps, roster),
            template=coefficient_set(fit.template, ["template"]),
            converged=fit.converged,
            decomposition=Decomposition(
                amplitude=parts.amplitude, phase=parts.phase, r_squared=parts.r_squared
            ),
            shifts=fit.shifts,
            target_landmarks=fit.target_landmarks,
        )

    in_place = isinstance(basis, Grid) or (isinstance(basis, Fourier) and spec.warping == "shift")
    held_size = basis.size if in_place else min(2 * basis.resolution + 400, 4000)
    cost = source.cost + Cost.of_functions(len(roster) + 1, held_size)
    cost += Cost.of_functions(2 * len(roster), 2 if spec.warping == "shift" else 100)
    cost += Cost.of_passes(len(roster) * max(basis.resolution, 256), passes=150, copies=14)
    if not in_place:
        cost += Cost.of_passes(len(roster) * held_size, passes=400, copies=12)
    return Work(compute, cost + target.cost if target else cost, basis.domain)


def _target(block: CurvesBlock, source: Source) -> Source:
    target = Source.of(OpenBlock.of(block, "target"))
    if len(target.roster) != 1:
        raise InputError(f"The target has {len(target.roster)} curves. Use select to keep one.", "target")
    with within("target"):
        source.roster.check_clock(target.roster)
    check_covers(target.basis.domain, source.basis.domain, "the curves'", "target")
    return target


def _registration(spec: RegisterSpec, source: Source) -> Callable[..., Registration]:
    if spec.warping == "shift":
        for field in ("landmarks", "target_landmarks"):
            if getattr(spec, field) is not None:
                raise InputError(
                    f'A shift uses no {field}. Remove them, or set warping to "landmark".', field
                )
        return register_by_shift
    if spec.landmarks is None:
        raise InputError("Landmark warping needs landmarks: a row of times for each curve.", "landmarks")
    with within("landmarks"):
        landmarks = rows(spec.landmarks, source.roster)
    with within(ids=source.roster.ids):
        check_landmarks(source.basis.domain, landmarks, spec.target_landmarks)
    return partial(register_by_landmarks, landmarks=landmarks, target_landmarks=spec.target_landmarks)


METHOD = Method(
    "Registration by shifts or landmarks, with the amplitude and phase decomposition.",
    RegisterSpec,
    (RegisterResult,),
    prepare,
    example={
        "method": "register",
        "data": {"dataset": "example:weather_temperature"},
        "basis": {"type": "fourier", "domain": [0, 365], "size": 9},
        "warping": "shift",
    },
)
