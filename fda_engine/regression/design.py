"""A model's normal equations, assembled by quadrature."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, combinations_with_replacement, pairwise
from typing import Literal, Self

import numpy as np

from fda_engine.arrays import Array, Mask, blocks, triangular_root
from fda_engine.basis.base import check_covers
from fda_engine.basis.penalty import Penalty
from fda_engine.basis.quadrature import Rule, rule_for
from fda_engine.curves import Curves
from fda_engine.errors import InputError, within
from fda_engine.regression.covariates import Channels, Integral, Rows
from fda_engine.regression.layout import Layout, lay_out
from fda_engine.regression.solver import Solver, factor_gram, factor_roots
from fda_engine.regression.terms import INTERCEPT, Term, evaluate, term_field
from fda_engine.smoothing.axis import Axis

ALL = slice(None)


class NotIdentifiedError(InputError):
    """The data leave some effect open."""


@dataclass(frozen=True)
class Knob:
    """One λ. It adds λ·`roughness` to the diagonal of the equations."""

    term: int
    argument: Literal["s", "t"]
    penalty: Penalty
    roughness: Array


@dataclass(frozen=True)
class Design:
    """Everything about Σᵢwᵢ∫(yᵢ − ŷᵢ)² that does not depend on λ, in coordinates where penalties are diagonal.

    The unknowns run over terms, then channels, then functions of t. If no channel varies with t and all
    terms share their functions, the equations have Kronecker structure, and fall apart into one small
    system for each function. `absent` unknowns are held at 0.
    """

    terms: Sequence[Term]
    rule: Rule
    values: Array
    weights: Array
    s_axes: list[Axis]
    layout: Layout
    channels: list[Channels]
    functions: list[Array]
    knobs: list[Knob]
    absent: Mask

    @classmethod
    def of(cls, response: Curves, terms: Sequence[Term], weights: Array) -> Self:
        domain, s_axes, has_intercept = response.domain, [], any(term.name == INTERCEPT for term in terms)
        for term in terms:
            with within(*term_field(term.name)):
                if term.basis:
                    check_covers(term.basis.domain, domain, "the response's", "basis")
                axis = (covariate := term.covariate).axis()
                is_searched = isinstance(covariate.penalty.lambda_, str)
                # The intercept would hold the same effect, and no λ could part them.
                if has_intercept and is_searched and isinstance(covariate, Integral):
                    axis = covariate.varying(axis)
                s_axes.append(axis)
        rule = rule_for(domain, [response.basis], *(term.factors(domain) for term in terms))
        layout = lay_out(terms, rule)
        shapes = [(len(s.roughness), len(t.roughness)) for s, t in zip(s_axes, layout.axes, strict=True)]

        def spread(term: int, values: Array) -> Array:
            before, after = (sum(c * k for c, k in side) for side in (shapes[:term], shapes[term + 1 :]))
            return np.pad(np.broadcast_to(values, shapes[term]).ravel(), (before, after))

        knobs = []
        for j, (term, s, t) in enumerate(zip(terms, s_axes, layout.axes, strict=True)):
            if term.covariate.penalty.active:
                knobs.append(Knob(j, "s", term.covariate.penalty, spread(j, s.roughness[:, None])))
            if term.penalty.active:
                knobs.append(Knob(j, "t", term.penalty, spread(j, t.roughness)))
        absent = np.concatenate(
            [np.tile(~t.transform.any(axis=0), c) for t, (c, _) in zip(layout.axes, shapes, strict=True)]
        )
        return cls(
            terms,
            rule,
            response(rule.nodes),
            weights,
            s_axes,
            layout,
            [
                term.covariate.channels(rule.nodes, axis.transform)
                for term, axis in zip(terms, s_axes, strict=True)
            ],
            [
                term.functions(rule.nodes, axis.transform)
                for term, axis in zip(terms, layout.axes, strict=True)
            ],
            knobs,
            absent,
        )

    @cached_property
    def unknowns(self) -> list[slice]:
        sizes = (
            own.shape[1] * each.shape[1] for own, each in zip(self.channels, self.functions, strict=True)
        )
        return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]

    def without(self, *terms: int) -> Self:
        absent = self.absent.copy()
        for term in terms:
            absent[self.unknowns[term]] = True
        return replace(self, absent=absent)

    def split(self, solutions: Array) -> list[Array]:
        """[draw, unknown] as [draw, channel, function] for each term."""
        pairs = zip(self.unknowns, self.functions, strict=True)
        return [solutions[:, own].reshape(len(solutions), -1, each.shape[1]) for own, each in pairs]

    def coefficients(self, solutions: Array) -> list[Array]:
        """As `split`, but in the terms' own bases."""
        parts = zip(self.s_axes, self.split(solutions), self.layout.axes, strict=True)
        return [s.transform @ each @ t.transform.T for s, each, t in parts]

    def fitted(self, solution: Array) -> Array:
        """ŷ at the nodes."""
        fitted: Array = evaluate(self.channels, self.functions, self.split(solution[None]))[0]
        return fitted

    def cross(self, values: Array, rows: Rows = ALL) -> Array:
        """XᵀWy over some curves, for `values` as [..., curve, node]."""
        parts = []
        for channels, functions in zip(self.channels, self.functions, strict=True):
            sums = np.zeros((*values.shape[:-2], channels.shape[1], values.shape[-1]))
            for run in self._runs(rows, channels):
                own = channels[run] * self.weights[run, None, None]
                part = values[..., run, :]
                sums += (
                    own[:, :, 0].T @ part if own.shape[2] == 1 else np.einsum("icq,...iq->...cq", own, part)
                )
            parts.append((sums * self.rule.weights @ functions).reshape(*values.shape[:-2], -1))
        return np.concatenate(parts, axis=-1)

    def _runs(self, rows: Rows, *channels: Channels) -> Iterator[Rows]:
        width = sum(each.shape[1] * each.shape[2] for each in channels)
        if isinstance(rows, slice):
            return blocks(len(self.weights), width, elements=1 << 20)
        return (rows[run] for run in blocks(len(rows), width, elements=1 << 20))

    @cached_property
    def matrix(self) -> Array:
        """The channels side by side, for a separable model."""
        return np.hstack([channels[ALL][:, :, 0] for channels in self.channels])

    @cached_property
    def shared_functions(self) -> Array:
        """The functions of a separable model at the nodes. A term may have only the first few."""
        return max(self.functions, key=lambda each: int(each.any(axis=0).sum()))

    @cached_property
    def information(self) -> Array:
        """XᵀWX; for a separable model, the triangular root of the channels' cross-products."""
        if self.layout.separable:
            return triangular_root(np.sqrt(self.weights)[:, None] * self.matrix)
        return self.gram(ALL)

    @cached_property
    def diagonal(self) -> Array:
        """The diagonal of XᵀWX."""
        if self.layout.separable:
            return np.repeat((self.information**2).sum(axis=0), self.functions[0].shape[1])
        return self.information.diagonal()

    def gram(self, rows: Rows) -> Array:
        """XᵀWX over some curves."""
        gram = np.empty((len(self.absent),) * 2)
        for j, k in combinations_with_replacement(range(len(self.terms)), 2):
            first, second = self.channels[j], self.channels[k]
            moments = np.zeros((max(first.shape[2], second.shape[2]), first.shape[1], second.shape[1]))
            for run in self._runs(rows, first, second):
                moments += _moments(first[run] * self.weights[run, None, None], second[run])
            block = _gram_block(moments, self.functions[j] * self.rule.weights[:, None], self.functions[k])
            gram[self.unknowns[j], self.unknowns[k]] = block
            gram[self.unknowns[k], self.unknowns[j]] = block.T
        return gram

    def try_solver(self, lambdas: Array, left_out: Array | None = None) -> Solver | int:
        """The solver at these λ, or else the first unknown that the data leave open.

        `left_out` is the `gram` of some curves, in a model that is not separable.
        """
        added = np.where(self.absent, 1e32 * (self.diagonal.max() or 1), 0)
        for knob, value in zip(self.knobs, lambdas, strict=True):
            added = added + value * knob.roughness
        if not self.layout.separable:
            gram = self.information if left_out is None else self.information - left_out
            return factor_gram(gram, added, floor=1e-11 * self.diagonal)
        solver = factor_roots(self.information, added)
        over_s = [
            value * knob.roughness
            for knob, value in zip(self.knobs, lambdas, strict=True)
            if knob.argument == "s"
        ]
        if isinstance(solver, Solver) and over_s and self.layout.excess is not None:
            return replace(solver, coupling=(np.sum(over_s, axis=0) * ~self.absent, self.layout.excess))
        return solver

    def solver(self, lambdas: Array) -> Solver:
        if isinstance(solver := self.try_solver(lambdas), Solver):
            return solver
        term = next(term for term, own in zip(self.terms, self.unknowns, strict=True) if solver < own.stop)
        raise NotIdentifiedError(
            f"The data cannot identify the effect of {term.name!r}: it has more unknowns than the {len(self.weights)} "
            "observations can fix, or its covariate is zero, nearly constant or a combination of the terms before "
            "it. Add a penalty, use a smaller basis, centre the covariate or drop the term.",
            *term_field(term.name),
        )

    def solve(self, lambdas: Array) -> Array:
        """With one step of refinement, which wins back the digits that normal equations lose."""
        solver = self.solver(lambdas)
        solution = solver.solve(self.cross(self.values))
        if solver.coupling is None and solver.weakest < 1e-6:
            pull = sum(
                value * knob.roughness * solution for knob, value in zip(self.knobs, lambdas, strict=True)
            )
            solution = solution + solver.solve(self.cross(self.values - self.fitted(solution)) - pull)
        return np.where(self.absent, 0, solution)


def _moments(first: Array, second: Array) -> Array:
    """Σᵢ first[i, c, q]·second[i, d, q] as [q, c, d]."""
    if first.shape[1] == second.shape[1] == 1:
        sums: Array = np.einsum("icq,idq->qcd", first, second)
        return sums
    return np.ascontiguousarray(first.transpose(2, 1, 0)) @ np.ascontiguousarray(second.transpose(2, 0, 1))


def _gram_block(moments: Array, first: Array, second: Array) -> Array:
    """Σ_q moments[q, c, d]·first[q, k]·second[q, l] as [(c, k), (d, l)]."""
    if len(moments) == 1:
        return np.asarray(np.kron(moments[0], first.T @ second), dtype=float)
    rows = (
        first.T @ (each[:, :, None] * second[:, None]).reshape(len(second), -1)
        for each in moments.transpose(1, 0, 2)
    )
    return np.vstack(list(rows))
