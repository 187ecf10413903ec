"""Bases as specs name them."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, TypeAdapter

from fda_engine.arrays import Array, Interval
from fda_engine.basis import Basis, BSpline, Constant, Exponential, Fourier, Grid, PeriodicBSpline, Polynomial
from fda_engine.basis.base import covers
from fda_engine.errors import InputError, span
from fda_methods.schema import WHOLE, Number, Positive, Spec, Vector

Size = Annotated[int, Field(ge=1, le=20_000), WHOLE]
Order = Annotated[int, Field(ge=1, le=20), WHOLE]


@dataclass(frozen=True)
class Setting:
    """What a basis may take from the data: their distinct points in order, and their period if they have one."""

    points: Array | None = None
    period: float | None = None


class _BasisSpec(Spec):
    type: str
    domain: Annotated[list[Number], Field(min_length=2, max_length=2)] | None = None
    """[a, b]. By default the ends of `breaks`, else the range of t."""

    def _domain(self, setting: Setting) -> Interval:
        if self.domain is None:
            points = _points(setting, "domain")
            return float(points[0]), float(points[-1])
        if not self.domain[0] < self.domain[1]:
            raise InputError(f"The domain {self.domain} is empty: it must run from low to high.", "domain")
        return self.domain[0], self.domain[1]

    def _agreeing(self, basis: Basis, listed: str) -> Basis:
        if self.domain is not None:
            domain = self._domain(Setting())
            if not (covers(domain, basis.domain) and covers(basis.domain, domain)):
                raise InputError(
                    f"The domain {span(domain)} differs from the ends of {listed}, {span(basis.domain)}. "
                    f"Include both ends in {listed}, or leave the domain out.",
                    "domain",
                )
        return basis

    def _period(self, period: float | None, setting: Setting) -> float | None:
        if period is not None or self.domain is not None:
            return period
        if setting.period is None:
            raise InputError(
                "A periodic basis needs a domain or a period, such as a domain of [0, 365] for daily data. "
                "A guess from t would join the first sample to the last.",
                "domain",
            )
        return setting.period


class BSplineBasis(_BasisSpec):
    """Clamped B-splines, with size = breaks + order − 2."""

    type: Literal["bspline"]
    size: Size | None = None
    """The number of functions, on equally spaced breaks."""
    breaks: Vector | Literal["data"] | None = None
    """Increasing, with both ends; or "data" for a break at every t."""
    order: Order = 4
    """Degree + 1: 1 is steps, 2 is polygonal, 4 is cubic."""

    def build(self, setting: Setting) -> Basis:
        if self.breaks is None:
            if self.size is None:
                raise InputError(
                    "A B-spline basis needs a size or breaks. Give one, or leave the basis out.", "size"
                )
            return BSpline.uniform(self._domain(setting), self.size, self.order)
        if isinstance(self.breaks, str):
            domain = self._domain(setting)
            basis = BSpline(np.union1d(_points(setting, "breaks").clip(*domain), domain), self.order)
        else:
            basis = BSpline(self.breaks, self.order)
        if self.size not in (None, basis.size):
            raise InputError(
                f"The size {self.size} disagrees with these breaks, which give {basis.size} functions of order "
                f"{self.order}. Give only one of size and breaks.",
                "size",
            )
        return self._agreeing(basis, "breaks")


class PeriodicBSplineBasis(_BasisSpec):
    """Equally spaced B-splines, closed over the domain."""

    type: Literal["periodic_bspline"]
    size: Size
    order: Order = 4
    period: Positive | None = None
    """Instead of `domain`, which then starts at the first t."""

    def build(self, setting: Setting) -> Basis:
        period, (start, end) = self._period(self.period, setting), self._domain(setting)
        basis = PeriodicBSpline((start, end if period is None else start + period), self.size, self.order)
        return self._agreeing(basis, "one period")


class FourierBasis(_BasisSpec):
    """A constant, then a sine and a cosine for each harmonic, orthonormal over a period."""

    type: Literal["fourier"]
    size: Size
    """Odd."""
    period: Positive | None = None
    """By default the length of the domain."""

    def build(self, setting: Setting) -> Basis:
        return Fourier(self._domain(setting), self.size, self._period(self.period, setting))


class PolynomialBasis(_BasisSpec):
    """Legendre polynomials of degree below `size`."""

    type: Literal["polynomial"]
    size: Annotated[int, Field(ge=1, le=200), WHOLE]

    def build(self, setting: Setting) -> Basis:
        return Polynomial(self._domain(setting), self.size)


class ExponentialBasis(_BasisSpec):
    """exp r(t − a) for each rate r."""

    type: Literal["exponential"]
    rates: Vector

    def build(self, setting: Setting) -> Basis:
        return Exponential(self._domain(setting), self.rates)


class ConstantBasis(_BasisSpec):
    """The function 1."""

    type: Literal["constant"]

    def build(self, setting: Setting) -> Basis:
        return Constant(self._domain(setting))


class GridBasis(_BasisSpec):
    """Values at the points `t`, read by linear interpolation."""

    type: Literal["grid"]
    t: Vector | None = None
    """Increasing. By default the points of the data."""

    def build(self, setting: Setting) -> Basis:
        return self._agreeing(Grid(_points(setting, "t") if self.t is None else self.t), "t")


BasisSpec = Annotated[
    BSplineBasis
    | PeriodicBSplineBasis
    | FourierBasis
    | PolynomialBasis
    | ExponentialBasis
    | ConstantBasis
    | GridBasis,
    Field(discriminator="type"),
]
BASIS_SPEC: TypeAdapter[BasisSpec] = TypeAdapter(BasisSpec)


def spell_out(basis: Basis) -> BasisSpec:
    """The spec that builds `basis` with no help from the data."""
    domain = list(basis.domain)
    match basis:
        case BSpline():
            return BSplineBasis(
                type="bspline", domain=domain, size=basis.size, breaks=basis.listed_breaks, order=basis.order
            )
        case PeriodicBSpline():
            return PeriodicBSplineBasis(
                type="periodic_bspline", domain=domain, size=basis.size, order=basis.order
            )
        case Fourier():
            return FourierBasis(type="fourier", domain=domain, size=basis.size, period=basis.period)
        case Constant():
            return ConstantBasis(type="constant", domain=domain)
        case Polynomial():
            return PolynomialBasis(type="polynomial", domain=domain, size=basis.size)
        case Exponential():
            return ExponentialBasis(type="exponential", domain=domain, rates=basis.rates)
        case Grid():
            return GridBasis(type="grid", domain=domain, t=basis.t)
    raise TypeError(f"no spec for {type(basis).__name__}")


def _points(setting: Setting, field: str) -> Array:
    if setting.points is None:
        raise InputError(f"A coefficient set has no points to take {field!r} from. Spell it out.", field)
    return setting.points
