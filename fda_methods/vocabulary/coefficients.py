"""Coefficient sets: how results hold functions, and how they come back as data."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from fda_engine.arrays import Array, Interval
from fda_engine.basis import Basis, Grid
from fda_engine.basis.base import check_inside
from fda_engine.basis.spline import Spline
from fda_engine.curves import Curves, Surface
from fda_engine.errors import InputError, within
from fda_engine.links import LARGEST_EXPONENT, Functions, Link, Linked, check_exponent
from fda_engine.regression.historical import Window
from fda_methods.documents import Document
from fda_methods.schema import STORED, WHOLE, GappyMatrix, Ids, Matrix, Result, Spec, Vector
from fda_methods.vocabulary.bases import BASIS_SPEC, BasisSpec, Setting, spell_out
from fda_methods.vocabulary.roster import PerCurveResult, Roster

GridSpec = Annotated[int, Field(ge=2, le=1_000_000), WHOLE] | Vector


class CoefficientSet(Spec):
    """Functions as coefficients in a basis."""

    basis: BasisSpec
    coefficients: Matrix
    """As [curve][function]."""
    link: Link | None = None
    """With a link the coefficients are those of W, and a curve is exp W, or its intercept ± ∫ₐᵗ exp W."""
    intercepts: Vector | None = None
    """For the links "increasing" and "decreasing"; by default 0."""
    ids: Ids | None = None
    generated_ids: bool | None = None
    t: Vector | None = None
    """The points that `grid` asked for. Ignored in data."""
    values: GappyMatrix | None = None
    """As [curve][point]. Ignored in data."""

    def read(self) -> tuple[Roster, Functions]:
        with within("basis"):
            basis = self.basis.build(Setting())
        if self.coefficients.shape[1] != basis.size:
            raise InputError(
                f"Each row has {self.coefficients.shape[1]} coefficients, but the basis has {basis.size} "
                "functions. Give a row for each curve, with a coefficient for each function.",
                "coefficients",
            )
        roster = Roster.of(self.ids, len(self.coefficients), self.generated_ids)
        curves = Curves(basis, self.coefficients)
        if self.intercepts is not None and (
            self.link in (None, "exp") or len(self.intercepts) != len(roster)
        ):
            raise InputError(
                'Intercepts go with the link "increasing" or "decreasing", one to each curve.', "intercepts"
            )
        if self.link is None:
            return roster, curves
        # A spline never exceeds its largest coefficient.
        if not isinstance(basis, Spline) or self.coefficients.max() > LARGEST_EXPONENT:
            check_exponent(curves)
        return roster, Linked(curves, self.link, self.intercepts)

    def read_plain(self) -> tuple[Roster, Curves]:
        roster, functions = self.read()
        return roster, functions.plain() if isinstance(functions, Linked) else functions


class DimensionSets(Spec):
    """Vector-valued functions."""

    dimensions: Annotated[dict[str, CoefficientSet], Field(min_length=1, max_length=100)]


FunctionSet = CoefficientSet | DimensionSets


def coefficient_set(functions: Functions, names: Roster | list[str]) -> CoefficientSet:
    ids, mark = (names.ids, names.mark) if isinstance(names, Roster) else (names, None)
    linked = functions if isinstance(functions, Linked) else None
    return CoefficientSet(
        basis=spell_out(functions.basis),
        coefficients=(functions.exponent if isinstance(functions, Linked) else functions).coefficients,
        link=linked.link if linked else None,
        intercepts=linked.intercepts if linked else None,
        ids=ids,
        generated_ids=mark,
    )


class CurvesResult(PerCurveResult):
    curves: CoefficientSet

    @classmethod
    def of(cls, curves: Functions, roster: Roster) -> Self:
        return cls(ids=roster.ids, generated_ids=roster.mark, curves=coefficient_set(curves, roster))


class SurfaceWindow(Result):
    """A historical surface is 0 outside t − lag ≤ s ≤ t, which wraps if there is a period."""

    start: float
    lag: float | None = None
    period: float | None = None


class SurfaceSet(Result):
    """A function of s and t, as coefficients in the product of two bases."""

    s_basis: BasisSpec
    t_basis: BasisSpec
    coefficients: Matrix
    """As [s function][t function]."""
    window: SurfaceWindow | None = None
    s: Vector | None = None
    t: Vector | None = None
    values: Matrix | None = None
    """As [s][t], at the points that `grid` asked for."""

    @classmethod
    def of(cls, surface: Surface, window: Window | None = None) -> Self:
        s_basis, t_basis = spell_out(surface.s_basis), spell_out(surface.t_basis)
        return cls(
            s_basis=s_basis,
            t_basis=t_basis,
            coefficients=surface.coefficients,
            window=SurfaceWindow(**vars(window)) if window else None,
        )


class Pointwise(Result):
    """A summary at each point of `grid`, 101 by default."""

    t: Vector
    values: Vector


def point_count(grid: GridSpec | None, default: int = 101) -> int:
    return len(grid) if isinstance(grid, np.ndarray) else grid or default


def grid_points(grid: GridSpec | None, domain: Interval) -> Array:
    if isinstance(grid, np.ndarray):
        check_inside(domain, grid, "grid")
        return grid
    return np.linspace(*domain, grid or 101)


def coefficient_sets(node: Any) -> Iterator[Document]:
    """Every coefficient set and surface in a result's document."""
    if isinstance(node, dict):
        if isinstance(node.get("coefficients"), np.ndarray):
            yield node
        else:
            for child in node.values():
                yield from coefficient_sets(child)


def sampled_count(document: Any, grid: GridSpec) -> int:
    """How many numbers `sample_on_grid` would add."""
    points = point_count(grid)
    rows = (len(each["coefficients"]) if "basis" in each else points for each in coefficient_sets(document))
    return points * sum(count + 1 for count in rows)


def _stored_basis(spelled: Document) -> Basis:
    return BASIS_SPEC.validate_python(spelled, context=STORED).build(Setting())


def stored_functions(stored: Document, basis: Basis | None = None) -> Functions:
    """Those of a coefficient set in a result's document. `basis` saves building it again."""
    curves = Curves(basis or _stored_basis(stored["basis"]), stored["coefficients"])
    return Linked(curves, stored["link"], stored.get("intercepts")) if "link" in stored else curves


def sample_on_grid(document: Any, grid: GridSpec | None) -> None:
    """Give every coefficient set and surface in `document` its points and `values`.

    With no `grid`, raw samples keep their own points and other functions get 101.
    """

    def axis(spelled: Document) -> tuple[Basis, Array]:
        basis = _stored_basis(spelled)
        return basis, basis.t if grid is None and isinstance(basis, Grid) else grid_points(grid, basis.domain)

    for each in coefficient_sets(document):
        if "basis" in each:
            basis, each["t"] = axis(each["basis"])
            each["values"] = stored_functions(each, basis)(each["t"])
        else:
            (s_basis, each["s"]), (t_basis, each["t"]) = axis(each["s_basis"]), axis(each["t_basis"])
            each["values"] = Surface(s_basis, t_basis, each["coefficients"])(each["s"], each["t"])
            if "window" in each:
                each["values"] = np.where(
                    Window(**each["window"]).holds(each["s"], each["t"]), each["values"], 0
                )
