"""The terms' coordinates over t, shared if that lets the equations fall apart."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fda_engine.arrays import Array
from fda_engine.basis import Basis
from fda_engine.basis.quadrature import Rule, rule_for
from fda_engine.errors import InputError, within
from fda_engine.regression.terms import Term, term_field
from fda_engine.smoothing.axis import Axis, is_harmonic


@dataclass(frozen=True)
class Layout:
    """If `separable`, every term has the same functions, orthonormal under the model's rule.

    A surface's penalty over s is integrated over t exactly. Where the model's rule is not exact,
    `excess` is the difference: the exact Gram matrix, less the identity.
    """

    axes: list[Axis]
    separable: bool
    excess: Array | None = None


def looks_separable(terms: Sequence[Term]) -> bool:
    """What `lay_out` is likely to find, without its work."""
    bases = [term.basis for term in terms if term.basis]
    operators = {term.penalty.operator for term in terms if term.penalty.active}
    shared = all(map(is_harmonic, bases)) or (
        all(basis == bases[0] for basis in bases) and len(operators) < 2
    )
    return shared and not any(term.covariate.varies for term in terms)


def lay_out(terms: Sequence[Term], rule: Rule) -> Layout:
    if not any(term.covariate.varies for term in terms):
        if all(term.basis is None for term in terms) and rule.weights.tolist() == [1]:
            return Layout([Axis.unpenalized(np.eye(1))] * len(terms), separable=True)
        with suppress(InputError):  # the general layout says which term is at fault
            if len(bases := [term.basis for term in terms if term.basis]) == len(terms) and (
                shared := _shared(terms, bases, rule)
            ):
                return shared
    axes = []
    for term in terms:
        with within(*term_field(term.name)):
            axes.append(Axis.of(term.basis, term.penalty) if term.basis else Axis.unpenalized(np.eye(1)))
    return Layout(axes, separable=False)


def _shared(terms: Sequence[Term], bases: Sequence[Basis], rule: Rule) -> Layout | None:
    largest = max(bases, key=lambda basis: basis.size)
    if (
        all(is_harmonic(basis) and basis.domain == largest.domain for basis in bases)
        and _excess(largest, None, rule) is None
    ):
        # A smaller Fourier basis is the start of a larger one.
        own = [Axis.of(basis, term.penalty) for basis, term in zip(bases, terms, strict=True)]
        missing = [(0, largest.size - basis.size) for basis in bases]
        pairs = zip(own, missing, strict=True)
        return Layout(
            [Axis(np.pad(x.transform, ((0, 0), more)), np.pad(x.roughness, more)) for x, more in pairs], True
        )

    penalties = [term.penalty for term in terms if term.penalty.active]
    if not all(basis == largest for basis in bases) or len({each.operator for each in penalties}) > 1:
        return None
    axis, excess = Axis.of(largest, (penalties or [terms[0].penalty])[0], rule), None
    complete = len(axis.roughness) == largest.size
    if any(term.covariate.penalty.active for term in terms):
        excess = _excess(largest, axis.transform, rule_for(largest.domain, [largest]))
        if not complete:
            return None
    return Layout([axis] * len(terms), True, excess) if complete or len(penalties) == len(terms) else None


def _excess(basis: Basis, transform: Array | None, rule: Rule) -> Array | None:
    functions = basis.design(rule.nodes) if transform is None else basis.design(rule.nodes) @ transform
    excess = (functions.T * rule.weights) @ functions - np.eye(functions.shape[1])
    return excess if np.abs(excess).max() > 1e-10 else None
