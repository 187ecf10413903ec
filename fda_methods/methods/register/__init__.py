"""The `register` method."""

from fda_engine.basis.base import check_covers
from fda_engine.errors import InputError, within
from fda_engine.registration import decompose
from fda_methods.method import Method, Work
from fda_methods.methods.register.aligner import Aligner
from fda_methods.methods.register.spec import Decomposition, RegisterResult, RegisterSpec, Template
from fda_methods.plots.variation import REGISTRATION
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock
from fda_methods.vocabulary.sources import Sources


def prepare(spec: RegisterSpec) -> Work[RegisterResult]:
    lead = OpenBlock.of(spec)
    others = {name: OpenBlock.of(block, "apply_to", name) for name, block in spec.apply_to.items()}
    for other in others.values():
        lead = lead.narrowed_to(other)
    aligner = Aligner.of(spec, sources := Sources.of(lead))
    target = _target(spec.target, sources) if spec.target else None
    carried = {name: _carried(other.matched_to(lead.roster), sources) for name, other in others.items()}

    def compute() -> RegisterResult:
        aligned = aligner.align(target.curves() if target else None)
        warping, roster = aligned.warping, sources.roster
        template = target.curves() if target else [curves.mean() for curves in aligned.curves]
        parts, mean = decompose(sources.curves(), aligned.curves, warping.warps), warping.aligned_to
        alignment = aligner.settled(warping)
        return RegisterResult(
            **aligner.fields(aligned, template),
            template=sources.function_set(template, ["template"]),
            decomposition=Decomposition(
                amplitude=parts.amplitude, phase=parts.phase, r_squared=parts.r_squared
            ),
            target_landmarks=alignment.target_landmarks,
            applied={
                name: each.function_set([warping.apply(curves) for curves in each.curves()], roster)
                for name, each in carried.items()
            }
            or None,
            alignment=alignment,
            aligned_to=None
            if mean is None
            else Template(t=mean.basis.breaks, values=mean.coefficients, offset=warping.offset),
            preparation=sources.preparation(),
        )

    cost = aligner.cost(to_target=target is not None)
    for each in carried.values():
        cost += each.cost + aligner.carrying_cost(each)
    return Work(compute, cost + target.cost if target else cost, sources.domain)


def _target(block: CurvesBlock, sources: Sources) -> Sources:
    target = Sources.of(OpenBlock.of(block, "target"), sources.names)
    if len(target.roster) != 1:
        raise InputError(f"The target has {len(target.roster)} curves. Use select to keep one.", "target")
    with within("target"):
        sources.roster.check_clock(target.roster)
    check_covers(target.domain, sources.domain, "the curves'", "target")
    return target


def _carried(opened: OpenBlock, sources: Sources) -> Sources:
    carried = Sources.of(opened)
    check_covers(carried.domain, sources.domain, "that of the warps", *opened.field)
    return carried


METHOD = Method(
    "Registration by shifts, landmarks, smooth warps or Fisher-Rao alignment.",
    RegisterSpec,
    (RegisterResult,),
    prepare,
    example={
        "method": "register",
        "data": {"dataset": "example:weather_temperature"},
        "basis": {"type": "fourier", "domain": [0, 365], "size": 9},
        "warping": "shift",
    },
    plots=REGISTRATION,
)
