"""The `combine` method."""

from dataclasses import replace
from typing import Literal

import numpy as np

from fda_engine import algebra
from fda_engine.basis import Constant, Grid
from fda_engine.basis.base import check_covers
from fda_engine.curves import Curves
from fda_engine.errors import InputError, within
from fda_methods.cost import Cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.plots.smoothing import CURVES
from fda_methods.problems import listing
from fda_methods.schema import Number
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock, Preparation
from fda_methods.vocabulary.coefficients import CurvesResult
from fda_methods.vocabulary.dimensions import each_dimension, nested
from fda_methods.vocabulary.preparation import Prepared, Source
from fda_methods.vocabulary.roster import PerCurveResult, Roster


class CombineSpec(JobSpec):
    """Make new curves from `x`, over its domain."""

    method: Literal["combine"]
    operation: Literal["add", "subtract", "multiply", "divide", "power", "concatenate", "center", "integrate"]
    x: CurvesBlock
    y: CurvesBlock | Number | None = None
    """Curves that match `x`, one curve for all, or a number. For "center", the curves whose mean is taken."""


def prepare(spec: CombineSpec) -> Work[PerCurveResult]:
    operation = spec.operation
    if operation == "integrate" and spec.y is not None:
        raise InputError("integrate takes only x. Remove y.", "y")
    if operation == "concatenate" and not isinstance(spec.y, CurvesBlock):
        raise InputError("concatenate needs y: the curves to put after those of x.", "y")
    if operation not in ("center", "integrate") and spec.y is None:
        raise InputError(f"{operation} needs y: curves or a number.", "y")

    x = OpenBlock.of(spec.x, "x")
    y = OpenBlock.of(spec.y, "y") if isinstance(spec.y, CurvesBlock) else None
    roster = x.roster
    if y is not None:
        with within("y"):
            x.roster.check_clock(y.roster)
        if operation == "concatenate":
            roster = _joined(x.roster, y.roster)
        elif operation != "center" and len(x.roster) == 1 < len(y.roster):
            roster = y.roster
        elif operation != "center" and len(y.roster) > 1:
            x = x.narrowed_to(y)
            y, roster = y.matched_to(x.roster), x.roster
    lead = y if y is not None and not x.dimensions else x
    return each_dimension(
        lead, lambda name: _prepare_one(spec, roster, x.dimension(name), y and y.dimension(name))
    )


def _prepare_one(
    spec: CombineSpec, roster: Roster, x_block: OpenBlock, y_block: OpenBlock | None
) -> Work[CurvesResult]:
    x, operation = Source.of(x_block), spec.operation
    if y_block is not None:
        y = Source.of(y_block)
        check_covers(y.basis.domain, x.basis.domain, "that of x", "y")
    else:
        number = Curves(Constant(x.basis.domain), np.array([[spec.y or 0.0]]))
        y = replace(
            x, basis=number.basis, cost=Cost(), prepared=lambda: Prepared(number, Preparation(), None)
        )

    def apply(curves: Curves) -> Curves:
        match operation:
            case "center" if spec.y is None:
                return curves.centered()
            case "center":
                return algebra.combine("subtract", curves, y.curves().mean())
            case "integrate":
                return algebra.integrate(curves)
            case "concatenate":
                return algebra.concatenate(curves, y.curves())
        return algebra.combine(operation, curves, y.curves())

    def compute() -> CurvesResult:
        with within(ids=roster.ids):
            return CurvesResult.of(apply(x.curves()), roster)

    size = sum(each.basis.size * (1 if isinstance(each.basis, Grid) else 6) for each in (x, y))
    cost = (
        x.cost
        + y.cost
        + Cost.of_functions(len(roster), size)
        + Cost.of_passes(len(roster) * size, 4 if isinstance(x.basis, Grid) else 20, 8)
    )
    return Work(compute, cost, x.basis.domain)


def _joined(x: Roster, y: Roster) -> Roster:
    if x.generated and y.generated:
        return Roster.of(None, len(x) + len(y))
    if shared := sorted(set(x.ids) & set(y.ids)):
        raise InputError(
            f"Both x and y have the id {listing(shared)}. Rename it, or leave it out with select.", "y"
        )
    return Roster.of(x.ids + y.ids, len(x) + len(y), x.generated or y.generated)


METHOD = Method(
    "Arithmetic on curves, and centring, integrating or concatenating them.",
    CombineSpec,
    (CurvesResult, nested(CurvesResult)),
    prepare,
    example={
        "method": "combine",
        "operation": "subtract",
        "x": {"data": {"dataset": "example:gait_knee"}},
        "y": {"data": {"dataset": "example:gait_hip"}},
    },
    plots=CURVES,
)
