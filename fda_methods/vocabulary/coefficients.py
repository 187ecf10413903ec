"""Coefficient sets: how results hold functions, and how they come back as data."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from fda_engine.basis.base import check_inside
from fda_engine.curves import Curves
from fda_engine.errors import InputError, within
from fda_methods.documents import Document
from fda_methods.schema import STORED, WHOLE, GappyMatrix, Ids, Matrix, Result, Spec, Vector
from fda_methods.vocabulary.bases import BASIS_SPEC, BasisSpec, Setting, spell_out
from fda_methods.vocabulary.roster import Roster

GridSpec = Annotated[int, Field(ge=2, le=1_000_000), WHOLE] | Vector


class CoefficientSet(Spec):
    """Functions as coefficients in a basis."""

    basis: BasisSpec
    coefficients: Matrix
    """As [curve][function]."""
    ids: Ids | None = None
    generated_ids: bool | None = None
    t: Vector | None = None
    """The points that `grid` asked for. Ignored in data."""
    values: GappyMatrix | None = None
    """As [curve][point]. Ignored in data."""

    def read(self) -> tuple[Roster, Curves]:
        with within("basis"):
            basis = self.basis.build(Setting())
        if self.coefficients.shape[1] != basis.size:
            raise InputError(
                f"Each row has {self.coefficients.shape[1]} coefficients, but the basis has {basis.size} "
                "functions. Give a row for each curve, with a coefficient for each function.",
                "coefficients",
            )
        return Roster.of(self.ids, len(self.coefficients), self.generated_ids), Curves(
            basis, self.coefficients
        )


def coefficient_set(curves: Curves, names: Roster | list[str]) -> CoefficientSet:
    ids, mark = (names.ids, names.mark) if isinstance(names, Roster) else (names, None)
    return CoefficientSet(
        basis=spell_out(curves.basis), coefficients=curves.coefficients, ids=ids, generated_ids=mark
    )


class Pointwise(Result):
    """A summary at each point of `grid`, 101 by default."""

    t: Vector
    values: Vector


def grid_points(grid: GridSpec | None, curves: Curves) -> np.ndarray:
    if isinstance(grid, np.ndarray):
        check_inside(curves.domain, grid, "grid")
        return grid
    return np.linspace(*curves.domain, grid or 101)


def coefficient_sets(node: Any) -> Iterator[Document]:
    """Every coefficient set in a result's document."""
    if isinstance(node, dict):
        if isinstance(node.get("coefficients"), np.ndarray):
            yield node
        else:
            for child in node.values():
                yield from coefficient_sets(child)


def sample_on_grid(document: Document, grid: GridSpec) -> None:
    """Give every coefficient set in `document` its `t` and `values`."""
    for functions in coefficient_sets(document):
        basis = BASIS_SPEC.validate_python(functions["basis"], context=STORED).build(Setting())
        curves = Curves(basis, functions["coefficients"])
        functions["t"] = grid_points(grid, curves)
        functions["values"] = curves(functions["t"])
