"""The `density` method."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fda_engine.arrays import Array
from fda_engine.basis import Basis
from fda_engine.basis.base import check_inside
from fda_engine.errors import InputError, within
from fda_engine.links import NODES, Linked, first_cells
from fda_engine.smoothing.density import estimate_densities
from fda_engine.smoothing.density_defaults import density_basis, density_domain, tail_emphases, untied
from fda_engine.smoothing.piles import Piles
from fda_methods.cost import FLOPS, Cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.plots.smoothing import DENSITIES
from fda_methods.schema import Matrix, Result, Vector
from fda_methods.vocabulary.bases import BasisSpec, BSplineBasis, Setting
from fda_methods.vocabulary.coefficients import CoefficientSet, coefficient_set
from fda_methods.vocabulary.penalties import DensityPenalty, LambdaSearch, lambda_search
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.scalars import Labels, Scalars, levels, numbers, roster_of


class DensitySpec(JobSpec):
    """Minimise −Σ W(y) + N·log∫exp W + λ∫(LW)²."""

    method: Literal["density"]
    data: Scalars
    groups: Labels | None = None
    """One density for each label."""
    basis: BasisSpec | None = None
    """Of W. By default order-6 splines, with breaks where the data are; a "bspline" may give just a domain."""
    penalty: DensityPenalty | None = None
    """By default D³ with λ by REML, unless a basis is spelled out: then there is none."""
    probabilities: Annotated[
        list[Annotated[float, Field(gt=0, lt=1)]], Field(min_length=1, max_length=10_000)
    ] = [  # noqa: RUF012
        *(0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975)
    ]
    """Those of `quantiles`."""


class Histogram(Result):
    """Of the data, with ties spread over their rounding, on the scale of a density."""

    edges: Vector
    heights: Matrix


class DensityResult(PerCurveResult):
    curves: CoefficientSet
    """With the link exp. Each integrates to 1."""
    log_densities: CoefficientSet
    """The same W, as plain curves."""
    lambda_: float | Vector
    """A list if the penalty is `per_curve`."""
    objective: Vector
    df: Vector
    """A normal density has 2."""
    converged: list[bool]
    counts: list[int]
    probabilities: Vector
    quantiles: Matrix
    """As [density][probability]."""
    histogram: Histogram
    search: LambdaSearch | None = None


def prepare(spec: DensitySpec) -> Work[DensityResult]:
    with within("data"):
        values = numbers(spec.data, roster := roster_of(spec.data))
    with within("groups"):
        names, codes = (
            (["density"], np.zeros(len(values), int)) if spec.groups is None else levels(spec.groups, roster)
        )
    options = spec.penalty or (
        DensityPenalty() if _is_automatic(spec.basis) else DensityPenalty.model_validate({"lambda": 0})
    )
    penalty = options.build()
    is_chosen = _is_automatic(spec.basis) and isinstance(penalty.lambda_, str)
    counts = np.bincount(codes)
    groups = np.split(values[np.lexsort((values, codes))], np.cumsum(counts)[:-1])
    piles = Piles.of(values, groups) if is_chosen else None
    penalty.check(basis := _basis(spec.basis, values, max(6, penalty.order + 2), piles))
    emphases = tail_emphases(values, penalty.order) if is_chosen else []
    if piles:
        emphases = [piles.eased(each, penalty.order) for each in emphases or [np.ones_like]]

    def compute() -> DensityResult:
        probabilities = np.array(spec.probabilities)
        samples = [piles.spread(each, basis.domain) for each in groups] if piles else groups
        with within(ids=names):
            fit = estimate_densities(samples, basis, penalty, emphases)
        return DensityResult(
            ids=names,
            curves=coefficient_set(Linked(fit.logs, "exp"), names),
            log_densities=coefficient_set(fit.logs, names),
            lambda_=fit.lambdas if penalty.per_curve else float(fit.lambdas[0]),
            objective=fit.objective,
            df=fit.df,
            converged=fit.converged.tolist(),
            counts=counts.tolist(),
            probabilities=probabilities,
            quantiles=fit.quantiles(probabilities),
            histogram=_histogram(samples),
            search=lambda_search(fit.search),
        )

    size, nodes = basis.size, 3 * NODES * len(first_cells(basis))
    steps = 20 if isinstance(penalty.lambda_, float) else 200
    seconds = steps * (1e-4 + len(names) * nodes * size * (2e-9 + 2 * size / FLOPS)) + len(values) * (
        5e-7 + size * 4e-9
    )
    memory = 8 * len(names) * (size**2 + 4 * nodes) + 8 * (nodes + size) * size + 10 * len(values)
    cost = Cost(seconds, memory, (len(names) + 1) * (len(spec.probabilities) + 60)) + Cost.of_functions(
        2 * len(names), 2 * size
    )
    return Work(compute, cost, basis.domain)


def _histogram(samples: list[Array]) -> Histogram:
    spread, usual = [untied(each) for each in samples], np.median([len(each) for each in samples])
    low, high = min(each[0] for each in spread), max(each[-1] for each in spread)
    edges, width = np.linspace(low, high, int(np.clip(2 * usual**0.4, 6, 50)), retstep=True)
    heights = np.array([np.histogram(each, edges)[0] / len(each) for each in spread])
    return Histogram(edges=edges, heights=heights / width)


def _is_automatic(basis: BasisSpec | None) -> bool:
    return basis is None or (isinstance(basis, BSplineBasis) and basis.size is None and basis.breaks is None)


def _basis(spec: BasisSpec | None, values: Array, order: int, piles: Piles | None) -> Basis:
    if values.min() == values.max():
        raise InputError(
            f"Every value is {values[0]:g}, so there is no density. Give values that differ.", "data"
        )
    given = spec.domain if spec else None
    domain = (
        (given[0], given[1])
        if given
        else density_domain(piles.spread(values, (-np.inf, np.inf)) if piles else values)
    )
    with within("basis"):
        if spec is None or _is_automatic(spec):
            check_inside(domain, values, "domain")
            splines = density_basis(values, domain, order)
            return piles.refined(splines) if piles else splines
        basis = spec.build(Setting(np.union1d(values.clip(*domain), domain)))
        check_inside(basis.domain, values, "domain")
    return basis


METHOD = Method(
    "Smooth densities of samples of numbers.",
    DensitySpec,
    (DensityResult,),
    prepare,
    example={"method": "density", "data": {"dataset": "example:weather_stations", "column": "latitude"}},
    plots=DENSITIES,
)
