"""A model's normal equations, assembled by quadrature."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations_with_replacement, pairwise

import numpy as np
from scipy import linalg

from fda_engine.arrays import Array, Indices
from fda_engine.basis.base import check_covers
from fda_engine.basis.penalty import standard_form
from fda_engine.basis.quadrature import rule_for
from fda_engine.curves import Curves
from fda_engine.errors import InputError, within
from fda_engine.regression.terms import Term

Rows = Indices | slice
ALL = slice(None)


@dataclass(frozen=True)
class Factor:
    """The Cholesky factor of a matrix scaled to a unit diagonal."""

    triangle: Array
    scales: Array

    def solve(self, right: Array) -> Array:
        scales = self.scales if right.ndim == 1 else self.scales[:, None]
        solution: Array = linalg.cho_solve((self.triangle, False), right * scales, check_finite=False)
        return solution * scales


class Design:
    """Everything about Σᵢwᵢ∫(yᵢ − Σⱼzᵢⱼβⱼ)² + Σⱼλⱼ∫(Lⱼβⱼ)² that does not depend on λ.

    Each effect is held in the standard form of its penalty, so λⱼ only adds to the diagonal
    in the unknowns `penalized[j]`, which are the last of the term's `unknowns[j]`.
    """

    def __init__(self, response: Curves, terms: Sequence[Term], weights: Array | None = None) -> None:
        self.response, self.terms = response, terms
        self.weights = np.ones(len(response)) if weights is None else weights
        self.unknowns = [
            slice(*ends) for ends in pairwise(accumulate((t.basis.size for t in terms), initial=0))
        ]
        self.transforms: list[Array] = []
        self.penalized: list[Indices] = []
        for term, unknowns in zip(terms, self.unknowns, strict=True):
            with within(*term.field):
                for basis, field in zip(term.factors, ("basis", "covariate"), strict=False):
                    check_covers(basis.domain, response.domain, "the response's", field)
                form = standard_form(term.basis, term.penalty)
            self.transforms.append(np.hstack([form.free, form.penalized]))
            self.penalized.append(np.arange(unknowns.start + form.free.shape[1], unknowns.stop))

        self.rule = rule_for(response.domain, [response.basis], *(term.factors for term in terms))
        self.values = response(self.rule.nodes)
        self.columns = [term.column(self.rule.nodes) for term in terms]
        self.functions = self.functions_at(self.rule.nodes)
        self.gram = self.gram_of(ALL)

    def functions_at(self, t: Array) -> list[Array]:
        """Each term's functions, in its standard form, as [point, unknown]."""
        return [term.basis.design(t) @ each for term, each in zip(self.terms, self.transforms, strict=True)]

    def gram_of(self, rows: Rows) -> Array:
        """XᵀWX over some curves."""
        gram = np.empty((self.unknowns[-1].stop,) * 2)
        for first, second in combinations_with_replacement(range(len(self.terms)), 2):
            moments = self._moments(rows, self.columns[first], self.columns[second])
            block = (self.functions[first].T * moments) @ self.functions[second]
            gram[self.unknowns[first], self.unknowns[second]] = block
            gram[self.unknowns[second], self.unknowns[first]] = block.T
        return gram

    def cross(self, values: Array, rows: Rows = ALL) -> Array:
        """XᵀWy over some curves, for `values` at the nodes."""
        return np.concatenate(
            [
                self._moments(rows, column, values) @ functions
                for column, functions in zip(self.columns, self.functions, strict=True)
            ]
        )

    def _moments(self, rows: Rows, first: Array, second: Array) -> Array:
        moments: Array = np.einsum("c,cp,cp->p", self.weights[rows], first[rows], second[rows])
        return moments * self.rule.weights

    def try_factor(self, gram: Array, lambdas: Array) -> Factor | int:
        """The factor of `gram` plus the penalties, or else the first unknown that the data leave open."""
        matrix = gram.copy()
        for unknowns, value in zip(self.penalized, lambdas, strict=True):
            matrix[unknowns, unknowns] += value
        diagonal = matrix.diagonal()
        if not (determined := diagonal > 1e-11 * self.gram.diagonal()).all():
            return int(np.argmin(determined))
        scales = diagonal**-0.5
        triangle, failed_at = linalg.lapack.dpotrf((matrix * scales * scales[:, None]).T, overwrite_a=True)
        pivots = triangle.diagonal()[: failed_at - 1 if failed_at else None] ** 2
        if len(weak := np.flatnonzero(pivots < 1e-11)):
            return int(weak[0])
        return int(failed_at) - 1 if failed_at else Factor(triangle, scales)

    def factor(self, lambdas: Array) -> Factor:
        factor = self.try_factor(self.gram, lambdas)
        if isinstance(factor, Factor):
            return factor
        term = next(term for term, own in zip(self.terms, self.unknowns, strict=True) if factor < own.stop)
        raise InputError(
            f"The data cannot identify the effect of {term.name!r}: its covariate is zero, nearly constant "
            "or a combination of the terms before it, over some of the domain, or its basis is finer than "
            "the data. Add a penalty, use a smaller basis, centre the covariate or drop the term.",
            *term.field,
        )

    def effects(self, solution: Array) -> list[Curves]:
        return [
            Curves(term.basis, (transform @ solution[unknowns])[None])
            for term, transform, unknowns in zip(self.terms, self.transforms, self.unknowns, strict=True)
        ]

    def residuals(self, solution: Array) -> Array:
        """y − ŷ at the nodes."""
        residuals = self.values.copy()
        for column, functions, unknowns in zip(self.columns, self.functions, self.unknowns, strict=True):
            residuals -= column * (functions @ solution[unknowns])
        return residuals
