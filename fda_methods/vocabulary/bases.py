"""Bases as specs name them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, TypeAdapter

from fda_engine.arrays import Array, Interval
from fda_engine.basis import (
    Basis,
    BSpline,
    Constant,
    Exponential,
    Fourier,
    Grid,
    PeriodicBSpline,
    Polynomial,
    Wavelet,
)
from fda_engine.basis.base import covers
from fda_engine.basis.wavelet import FAMILIES
from fda_engine.errors import InputError, span
from fda_engine.samples import Samples
from fda_methods.problems import suggestion
from fda_methods.schema import WHOLE, Number, Positive, Spec, Vector

Searched = Literal["gcv"]
Size = Annotated[int, Field(ge=1, le=20_000), WHOLE] | Searched
LocalSize = Annotated[int, Field(ge=1, le=1 << 21), WHOLE] | Searched
Order = Annotated[int, Field(ge=1, le=20), WHOLE]


@dataclass(frozen=True)
class Setting:
    """What a basis may take from the data: their distinct points in order, and their period if they have one."""

    points: Array | None = None
    period: float | None = None
    ragged: Samples | None = None
    """The samples, if the curves do not share their points."""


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
    size: LocalSize | None = None
    """The number of functions, on equally spaced breaks. In a curves block any size may be "gcv"."""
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
            return BSpline.uniform(self._domain(setting), _number(self.size), self.order)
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
        basis = PeriodicBSpline(
            (start, end if period is None else start + period), _number(self.size), self.order
        )
        return self._agreeing(basis, "one period")


class FourierBasis(_BasisSpec):
    """A constant, then a sine and a cosine for each harmonic, orthonormal over a period."""

    type: Literal["fourier"]
    size: Size
    """Odd."""
    period: Positive | None = None
    """By default the length of the domain."""

    def build(self, setting: Setting) -> Basis:
        return Fourier(self._domain(setting), _number(self.size), self._period(self.period, setting))


class PolynomialBasis(_BasisSpec):
    """Legendre polynomials of degree below `size`."""

    type: Literal["polynomial"]
    size: Annotated[int, Field(ge=1, le=200), WHOLE] | Searched

    def build(self, setting: Setting) -> Basis:
        return Polynomial(self._domain(setting), _number(self.size))


class WaveletBasis(_BasisSpec):
    """Periodised orthonormal wavelets: the constant, then the levels from coarse to fine."""

    type: Literal["wavelet"]
    family: Annotated[str, Field(json_schema_extra={"enum": list(FAMILIES)})] = "sym8"
    size: LocalSize | None = None
    """A power of 2. By default one to a point of an even grid; with gaps and no threshold, one to the widest."""
    cells: Annotated[int, Field(ge=1, le=1 << 22), WHOLE] | None = None
    """The functions are constant on this many equal cells. By default about one to a point, or 16 to a curve's own."""

    def build(self, setting: Setting) -> Basis:
        if self.family not in FAMILIES:
            raise InputError(
                f"There is no family {self.family[:60]!r}. {suggestion(self.family, FAMILIES)}", "family"
            )
        size = self._fixable(setting) if self.size is None else _number(self.size)
        count = size if setting.points is None else len(setting.points)
        count = min(count, 16 * int(setting.ragged.point_counts.min())) if setting.ragged else count
        cells = self.cells or (1 << (count - 1).bit_length() if 2 * size <= count else size)
        return Wavelet(self._domain(setting), self.family, size, cells)

    def _fixable(self, setting: Setting) -> int:
        """Uneven points leave gaps, which only wider functions bridge."""
        points, (start, end) = _points(setting, "size"), self._domain(setting)
        each = [panel.t for panel in setting.ragged.panels] if setting.ragged else [points]
        gaps = (end - start) / max(np.diff(t, prepend=start, append=end).max() for t in each)
        is_even = not setting.ragged and gaps > 0.9 * (len(points) - 1)
        return 1 << (max(1, len(points) if is_even else int(gaps)).bit_length() - 1)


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
    | WaveletBasis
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
        case Wavelet():
            return WaveletBasis(
                type="wavelet", domain=domain, family=basis.family, size=basis.size, cells=basis.cells
            )
        case Exponential():
            return ExponentialBasis(type="exponential", domain=domain, rates=basis.rates)
        case Grid():
            return GridBasis(type="grid", domain=domain, t=basis.t)
    raise TypeError(f"no spec for {type(basis).__name__}")


def sizes_to_search(spec: BasisSpec, point_count: int) -> Sequence[int] | None:
    """If its size is "gcv": those that leave a tenth of the points to spare, and are quick enough to try."""
    if getattr(spec, "size", None) != "gcv" or getattr(spec, "breaks", None) is not None:
        return None
    most = max(1, int(0.9 * point_count))
    match spec:
        case BSplineBasis() | PeriodicBSplineBasis():
            return range(spec.order, max(spec.order, min(most, 2000 if spec.type == "bspline" else 500)) + 1)
        case WaveletBasis():
            return [1 << level for level in range(most.bit_length())]
        case FourierBasis():
            return range(1, min(most, 501) + 1, 2)
    return range(1, min(most, 60) + 1)


def _number(size: int | Searched) -> int:
    if isinstance(size, str):
        raise InputError('Only the basis of a curves block can have the size "gcv". Give a number.', "size")
    return size


def _points(setting: Setting, field: str) -> Array:
    if setting.points is None:
        raise InputError(f"A coefficient set has no points to take {field!r} from. Spell it out.", field)
    return setting.points
