"""The `pda` method."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fda_engine import moments
from fda_engine.basis import Basis, Constant
from fda_engine.basis.base import check_covers
from fda_engine.basis.penalty import NO_PENALTY, Penalty
from fda_engine.basis.quadrature import rule_for
from fda_engine.curves import Curves
from fda_engine.dynamics import Equation, System, estimate_equation
from fda_engine.dynamics.equation import unreliable_margin
from fda_engine.dynamics.solutions import expand_in
from fda_engine.errors import InputError, warn, within
from fda_engine.links import Functions
from fda_engine.regression.criteria import fold_count
from fda_engine.regression.defaults import default_basis
from fda_methods.cost import FLOPS, Cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.plots.models import EQUATIONS
from fda_methods.schema import WHOLE, Matrix, Result, Spec, Vector
from fda_methods.vocabulary.bands import Band, Level
from fda_methods.vocabulary.bases import BasisSpec, Setting
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock
from fda_methods.vocabulary.coefficients import CoefficientSet, coefficient_set, grid_points, point_count
from fda_methods.vocabulary.dimensions import each_dimension, nested
from fda_methods.vocabulary.penalties import DefaultPenalty, HeldOutPenalty
from fda_methods.vocabulary.preparation import Source
from fda_methods.vocabulary.roster import PerCurveResult


class EquationOptions(Spec):
    order: Annotated[int, Field(ge=1, le=8), WHOLE] = 2
    """k. Samples with no basis are smoothed so that Dᵏ can be read."""
    weight_basis: BasisSpec | None = None
    """Of every weight. By default splines with λ by cross-validation; or constants, if the curves are too few."""
    weight_penalty: HeldOutPenalty | None = None
    """A searched λ is each weight's own."""

    def weights_for(self, curves: Basis, curve_count: int, weight_count: int) -> tuple[Basis, Penalty]:
        penalty = self.weight_penalty.build() if self.weight_penalty else NO_PENALTY
        if self.weight_basis:
            with within("weight_basis"):
                basis = self.weight_basis.build(Setting(curves.breaks, curves.period))
            check_covers(basis.domain, curves.domain, "the curves'", "weight_basis")
            penalty.check(basis, "weight_penalty")
            return basis, penalty
        if self.weight_penalty is None and curve_count < weight_count + 2:
            return Constant(curves.domain), NO_PENALTY
        penalty = penalty if self.weight_penalty else Penalty(2, "cv")
        return default_basis(curves, penalty, most=int(np.clip(120 // weight_count, 10, 30))), penalty


class PdaSpec(EquationOptions, CurvesBlock, JobSpec):
    """Minimise Σᵢ∫(Dᵏx − Σβⱼ·Dʲx − Σαᵤ·u)² plus the weights' penalties."""

    method: Literal["pda"]
    lowest_order: Annotated[int, Field(ge=0, le=8), WHOLE] = 0
    """The first j."""
    forcing: Annotated[dict[str, CurvesBlock], Field(max_length=20)] = {}  # noqa: RUF012
    """The inputs u by name: matched curves, or one curve for all."""
    coupled: bool = False
    """Each dimension draws on the derivatives of all."""
    level: Level = 0.95
    """Of the band about the mean residual."""


class Stability(Result):
    """The eigenvalues of the equation frozen at each t, as [point][eigenvalue], from the largest real part."""

    t: Vector
    real: Matrix
    """Above 0, a departure grows at that rate."""
    imaginary: Matrix
    """An angular frequency."""
    stable_share: float
    """The share of the points at which no real part is above 0."""


class PdaResult(PerCurveResult):
    weights: CoefficientSet | None = None
    """The βⱼ, lowest first, and within one j by dimension. Their ids say which."""
    forcing_weights: dict[str, CoefficientSet] | None = None
    lambda_: Vector
    """For each of the weights, then of the forcing weights."""
    sse: float
    r_squared: float
    """1 − sse / Σ∫(Dᵏx)²."""
    residuals: CoefficientSet
    mean_residual: CoefficientSet
    band: Band | None = None
    """For that mean, from two or more curves."""
    solutions: CoefficientSet | None = None
    """Of the homogeneous equation. Each starts with the derivative that its id names at 1, and the others at 0."""
    fitted: CoefficientSet | None = None
    """Each curve's least-squares combination of them."""
    stability: Stability


def prepare(spec: PdaSpec) -> Work[PerCurveResult]:
    if spec.lowest_order > spec.order or (spec.lowest_order == spec.order and not spec.forcing):
        raise InputError(
            f"An equation of order {spec.order} would have no terms. Lower this.", "lowest_order"
        )
    lead = OpenBlock.of(spec)
    inputs = {name: OpenBlock.of(block, "forcing", name) for name, block in spec.forcing.items()}
    if spec.coupled and not lead.dimensions:
        raise InputError(
            'Only vector-valued curves can be coupled. Give the data as {"dimensions": …}.', "coupled"
        )
    for each in inputs.values():
        lead = lead.narrowed_to(each) if len(each.roster) > 1 else lead
    inputs = {
        name: each.matched_to(lead.roster) if len(each.roster) > 1 else each for name, each in inputs.items()
    }

    def group(names: list[str | None]) -> _Group:
        sources = {name: _source(lead.dimension(name), spec.order) for name in names}
        return _Group(
            spec,
            sources,
            {name: {key: Source.of(each.dimension(name)) for key, each in inputs.items()} for name in names},
        )

    joint = group(list(lead.dimensions)) if spec.coupled else None
    return each_dimension(lead, lambda name: (joint or group([name])).work(name))


def _source(opened: OpenBlock, order: int) -> Source:
    """Bare samples are smoothed by REML. GCV now and then follows the noise, which the derivatives magnify."""
    block = opened.block
    if not (block.basis or block.penalty or isinstance(opened.content(), Functions)):
        penalty = DefaultPenalty.model_validate(
            {"operator": min(block.derivative + order + 2, 10), "lambda": "reml"}
        )
        opened = replace(opened, block=block.model_copy(update={"penalty": penalty}))
    return Source.of(opened, order)


@dataclass(frozen=True)
class _Group:
    """The dimensions that make one system."""

    spec: PdaSpec
    sources: dict[str | None, Source]
    forcing: dict[str | None, dict[str, Source]]

    def _labels(self, lowest: int) -> list[str]:
        return [
            f"D{j}" + (f" {name}" if self.spec.coupled else "")
            for j in range(lowest, self.spec.order)
            for name in self.sources
        ]

    @cached_property
    def _weights(self) -> tuple[Basis, Penalty]:
        first = next(iter(self.sources.values()))
        count = len(self._labels(self.spec.lowest_order)) + len(self.spec.forcing)
        return self.spec.weights_for(first.basis, len(first.roster), count)

    def _drivers(self, name: str | None) -> dict[str, Curves]:
        own = [
            each.curves().derivative(j)
            for j in range(self.spec.lowest_order, self.spec.order)
            for each in self.sources.values()
        ]
        everyone = np.arange(len(self.sources[name].roster))
        inputs = {
            f"forcing {key}": each.curves()[everyone % len(each.roster)]
            for key, each in self.forcing[name].items()
        }
        return dict(zip(self._labels(self.spec.lowest_order), own, strict=True)) | inputs

    def _margin(self, source: Source) -> float:
        """Only where the smoothing was left to us, and the weights can be carried across it."""
        (basis, penalty), df = self._weights, source.prepared().df
        if df is None or self.spec.basis or not (penalty.active or isinstance(basis, Constant)):
            return 0
        return unreliable_margin(source.basis.length, df, self.spec.order + self.spec.derivative)

    @cached_property
    def _equations(self) -> dict[str | None, Equation]:
        return {
            name: estimate_equation(
                source.curves().derivative(self.spec.order),
                self._drivers(name),
                *self._weights,
                self._margin(source),
            )
            for name, source in self.sources.items()
        }

    @cached_property
    def _system(self) -> tuple[System, list[Curves] | None, list[Curves] | None]:
        count = len(self._labels(self.spec.lowest_order))
        curves = [each.curves() for each in self.sources.values()]
        system = System(
            [each.weights[:count] for each in self._equations.values()], self.spec.order, curves[0].domain
        )
        if (solutions := system.solutions()) is None:
            warn("The equation grows or swings too fast for its solutions to be held, so they were left out.")
        return system, solutions, solutions and expand_in(solutions, curves)

    def work(self, name: str | None) -> Work[PdaResult]:
        source, (basis, penalty) = self.sources[name], self._weights
        for other in self.sources.values():
            check_covers(other.basis.domain, source.basis.domain, "that of each dimension", "data")
        for key, each in self.forcing[name].items():
            check_covers(each.basis.domain, source.basis.domain, "the curves'", "forcing", key)
            source.roster.check_clock(each.roster)

        count, states = len(source.roster), len(self._labels(0))
        terms = len(self._labels(self.spec.lowest_order)) + len(self.spec.forcing)
        unknowns, nodes = terms * basis.size, len(rule_for(source.basis.domain, [source.basis, basis]).nodes)
        searches = 4 * terms * fold_count(count, unknowns) if penalty.lambda_ == "cv" else 0
        cost = sum((each.cost for each in self.forcing[name].values()), source.cost)
        cost += Cost(
            (1 + searches) * (2e-4 + 10 * unknowns**3 / FLOPS) + 2 * nodes * unknowns**2 / FLOPS,
            40 * unknowns**2,
        )
        held = 8 * (
            source.basis.size + basis.size + sum(each.basis.size for each in self.forcing[name].values())
        )
        cost += Cost.of_passes(count * (nodes + held) * terms, 10, 3) + Cost.of_functions(
            count + 2 + terms, held
        )
        cost += Cost.of_functions(count + states, 600) + Cost(
            2e-3, result=(2 * states + 6) * point_count(self.spec.grid)
        )
        return Work(lambda: self._result(name), cost, source.basis.domain)

    def _result(self, name: str | None) -> PdaResult:
        spec, roster, curves = self.spec, self.sources[name].roster, self.sources[name].curves()
        equation = self._equations[name]
        labels = self._labels(spec.lowest_order)
        place = list(self.sources).index(name)
        residuals = equation.residuals(curves.derivative(spec.order), self._drivers(name))
        (system, solutions, fitted), t = self._system, grid_points(spec.grid, curves.domain)
        roots = system.eigenvalues(t)
        stable = roots.real.max(axis=1) <= 1e-6 * np.maximum(
            np.abs(roots).max(axis=1), 1 / curves.basis.length
        )
        return PdaResult(
            ids=roster.ids,
            generated_ids=roster.mark,
            weights=coefficient_set(equation.weights[: len(labels)], labels) if labels else None,
            forcing_weights={
                key: coefficient_set(equation.weights[row : row + 1], [key])
                for row, key in enumerate(spec.forcing, len(labels))
            }
            or None,
            lambda_=equation.lambdas,
            sse=equation.sse,
            r_squared=equation.r_squared,
            residuals=coefficient_set(residuals, roster),
            mean_residual=coefficient_set(residuals.mean(), ["mean"]),
            band=Band.of(moments.mean_estimate(residuals, t).band(spec.level), spec.level, t)
            if len(roster) > 1
            else None,
            solutions=coefficient_set(solutions[place], self._labels(0)) if solutions else None,
            fitted=coefficient_set(fitted[place], roster) if fitted else None,
            stability=Stability(
                t=t, real=roots.real.copy(), imaginary=roots.imag.copy(), stable_share=float(stable.mean())
            ),
        )


METHOD = Method(
    "Principal differential analysis: a linear differential equation that the curves nearly satisfy.",
    PdaSpec,
    (PdaResult, nested(PdaResult)),
    prepare,
    example={
        "method": "pda",
        "data": {"dataset": "example:gait_hip"},
        "basis": {"type": "fourier", "domain": [0, 20], "size": 7},
        "order": 3,
        "lowest_order": 1,
        "weight_basis": {"type": "fourier", "size": 3},
    },
    plots=EQUATIONS,
)
