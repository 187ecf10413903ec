"""Metrics as specs name them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fda_engine.arrays import Array, indicators
from fda_engine.basis import Basis, Fourier, Grid
from fda_engine.basis.base import check_covers
from fda_engine.decomposition.space import Elements
from fda_engine.errors import InputError, within
from fda_engine.exploration.metrics import (
    Components,
    Elastic,
    InBasis,
    Lp,
    Metric,
    Shifted,
    TimeWarped,
    Training,
    embed,
)
from fda_engine.exploration.points import Points
from fda_methods.cost import FLOPS, Cost, coordinates_cost
from fda_methods.problems import listing, suggestion
from fda_methods.schema import WHOLE, ComponentCount, Positive, Spec
from fda_methods.vocabulary.bases import BasisSpec, Setting
from fda_methods.vocabulary.scalars import Labels, Rows, levels, rows
from fda_methods.vocabulary.sources import Further
from fda_methods.vocabulary.tables import Variables

_OPTIONS = {
    "lp": ("p",),
    "derivative": ("p", "order"),
    "pca": ("components",),
    "pls": ("components", "response", "labels"),
    "fourier": ("size", "order"),
    "basis": ("basis", "order"),
    "hshift": ("reach",),
    "dtw": ("reach",),
    "elastic": ("part",),
}


class MetricSpec(Spec):
    """How far apart two curves are."""

    type: Literal["lp", "derivative", "pca", "pls", "fourier", "basis", "hshift", "dtw", "elastic"] = "lp"
    weight: Positive = 1
    """On the squared distance, where dimensions are summed."""
    p: Annotated[float, Field(ge=1, le=100)] | Literal["inf"] | None = None
    """For "lp" and "derivative"; by default 2."""
    order: Annotated[int, Field(ge=0, le=6), WHOLE] | None = None
    """Of the derivative that is compared: by default 1 for "derivative", and 0 for "fourier" and "basis"."""
    components: ComponentCount | None = None
    """For "pca", by default those with 95% of the variance; for "pls", by default 2."""
    response: Rows | None = None
    """For "pls": numbers that its components should predict. `classify` uses its own labels."""
    labels: Labels | None = None
    """For "pls": classes in place of a response."""
    size: Annotated[int, Field(ge=1, le=2001), WHOLE] | None = None
    """For "fourier": how many functions are kept, an odd number; by default up to 11."""
    basis: BasisSpec | None = None
    """For "basis": the curves are compared by their least-squares fits in it."""
    reach: Annotated[float, Field(ge=0, le=1)] | None = None
    """As a share of the domain. For "hshift", at most 0.5 and by default 0.25; for "dtw", by default 1."""
    part: Literal["amplitude", "phase"] | None = None
    """For "elastic"; by default "amplitude"."""

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        own = ("type", "weight", *_OPTIONS[self.type])
        if extra := [name for name, value in vars(self).items() if value is not None and name not in own]:
            raise ValueError(f"The metric {self.type!r} takes no {listing(extra)}, only {listing(own[1:])}.")
        return self

    @property
    def further(self) -> int:
        """How many derivatives it takes of the curves themselves."""
        return (1 if self.order is None else self.order) if self.type == "derivative" else 0


class DimensionMetrics(Spec):
    dimensions: dict[str, MetricSpec]
    """A dimension that is left out has L2."""


MetricsSpec = MetricSpec | DimensionMetrics


def further_for(spec: MetricsSpec | None) -> Further:
    if isinstance(spec, DimensionMetrics):
        return {name: each.further for name, each in spec.dimensions.items()}
    return spec.further if spec else 0


@dataclass(frozen=True)
class Metrics:
    """A metric and its weight for each dimension. `stated` names them without referring to other inputs."""

    each: Sequence[tuple[Metric, float]]
    stated: MetricsSpec | None
    setup: Cost
    pair_seconds: float

    @classmethod
    def of(cls, spec: MetricsSpec | None, data: Variables, *field: str, labelled: bool = False) -> Self:
        """If `labelled`, the method will give "pls" its response."""
        count, field = len(data.roster), field or ("metric",)
        if data.sources is None:
            return cls([], None, Cost(), 4e-9 + data.size / FLOPS)
        names, given = data.sources.names, spec.dimensions if isinstance(spec, DimensionMetrics) else None
        for name in given or ():
            if name not in names:
                hint = suggestion(name, names) if names else "Give one metric, as these are plain curves."
                raise InputError(f"The curves have no dimension {name[:60]!r}. {hint}", *field, "dimensions")
        each, stated, setup, seconds = [], [], Cost(), 4e-9
        for name, source in zip(names or [""], data.sources, strict=True):
            own = spec if isinstance(spec, MetricSpec) else (given or {}).get(name, MetricSpec())
            with within(*field, *(("dimensions", name) if given else ())):
                response = _response(own, data, labelled=labelled)
                each.append((metric := _build(own, source.basis, response), own.weight))
            stated.append(own.model_copy(update={"response": response, "labels": None}))
            setup += _setup_cost(metric, source.basis, count)
            seconds += _pair_seconds(metric, source.basis)
        whole = DimensionMetrics(dimensions=dict(zip(names, stated, strict=True))) if given else stated[0]
        return cls(each, whole, setup, seconds)

    def __iter__(self) -> Iterator[Metric]:
        return (metric for metric, _ in self.each)

    @property
    def learns(self) -> bool:
        return any(metric.learns for metric in self)

    @property
    def supervised(self) -> bool:
        return any(isinstance(metric, Components) and metric.partial for metric in self)

    @property
    def euclidean(self) -> bool:
        return all(
            metric.p == 2 if isinstance(metric, Lp) else isinstance(metric, Components | InBasis)
            for metric in self
        )

    def cost(self, pairs: float) -> Cost:
        return self.setup + Cost(pairs * self.pair_seconds, min(3 * pairs, 1 << 25))

    def embed(self, known: Elements, others: Elements | None = None) -> tuple[Points, Points | None]:
        """Only the `known` curves are learned from."""
        if others is None:
            return embed(known, self.each), None
        points = embed(known.joined(others), self.each, Training(slice(known.size)))
        return points[: known.size], points[known.size :]


def _response(spec: MetricSpec, data: Variables, *, labelled: bool) -> Array | None:
    if spec.labels is not None:
        with within("labels"):
            return indicators(levels(spec.labels, data.roster)[1])
    if spec.response is not None:
        with within("response"):
            return rows(spec.response, data.roster)
    if spec.type == "pls" and not labelled:
        raise InputError('The metric "pls" needs a response, or labels, for its components to predict.')
    return None


def _build(spec: MetricSpec, basis: Basis, response: Array | None) -> Metric:
    match spec.type:
        case "lp" | "derivative":
            return Lp(float(spec.p or 2), spec.further)
        case "pca":
            return Components(spec.components or 0.95)
        case "pls":
            return Components(spec.components or 2, partial=True, response=response)
        case "hshift":
            if (spec.reach or 0) > 0.5:
                raise InputError("Curves shifted by over half the domain hardly overlap. Use less.", "reach")
            return Shifted(0.25 if spec.reach is None else spec.reach)
        case "dtw":
            return TimeWarped(1 if spec.reach is None else spec.reach)
        case "elastic":
            return Elastic(phase=spec.part == "phase")
    if spec.type == "fourier":
        own: Basis = Fourier(basis.domain, spec.size or int(np.clip(basis.size - 2, 1, 11)) | 1, basis.length)
    elif spec.basis is None:
        raise InputError('The metric "basis" needs the basis in which to compare the curves.', "basis")
    else:
        with within("basis"):
            own = spec.basis.build(Setting(basis.breaks, basis.period))
    check_covers(own.domain, basis.domain, "the curves'", "basis")
    check_covers(basis.domain, own.domain, "the metric's", "basis")
    own.check_derivative(spec.order or 0, "order")
    return InBasis(own, spec.order or 0)


def _setup_cost(metric: Metric, basis: Basis, count: int) -> Cost:
    width = basis.size if isinstance(basis, Grid) or metric == Lp() else max(2 * basis.resolution, 1000)
    cost = coordinates_cost(basis) + Cost.of_passes(count * width, 4, 3)
    if isinstance(metric, InBasis):
        cost += Cost.of_factoring(basis.resolution, metric.basis.size) + Cost(
            memory=3 * count * metric.basis.size
        )
    return cost + Cost.of_components(count, basis.size, 3) if metric.learns else cost


def _pair_seconds(metric: Metric, basis: Basis) -> float:
    points = basis.size if isinstance(basis, Grid) else max(2 * basis.resolution, 1000)
    if isinstance(metric, Lp) and metric.p != 2:
        return points * (1e-10 if metric.p in (1, np.inf) else 2e-8)
    if isinstance(metric, Shifted):
        return (1 + 2 * metric.share * (cells := min(points, 150))) * (2 * cells / FLOPS + 5e-9)
    if isinstance(metric, TimeWarped):
        return (
            4e-10
            * (points := basis.size if isinstance(basis, Grid) else 101) ** 2
            * min(1, 2 * metric.share + 2 / points)
        )
    return 5e-4 if isinstance(metric, Elastic) else 2 * basis.size / FLOPS
