"""Quadrature rules: every Gram, penalty and cross-product matrix comes from one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil, isclose

import numpy as np
from numpy.polynomial.legendre import leggauss

from fda_engine.arrays import Array, Interval
from fda_engine.basis.base import Basis
from fda_engine.basis.grid import Grid
from fda_engine.errors import InputError

_MOST_RADIANS = 40.0  # in half a piece; longer pieces are cut
_MOST_NODES = 1 << 23


@dataclass(frozen=True)
class Rule:
    """∫f = Σ weights · f(nodes)."""

    nodes: Array
    weights: Array


class Outline(Basis):
    """Stands for functions in no basis, telling quadrature only where they bend and how fast they vary."""

    def __init__(self, domain: Interval, breaks: Array, degree: int, rate: float) -> None:
        super().__init__(domain, size=0)
        self.breaks, self.degree, self.rate = breaks, degree, rate

    def design(self, t: Array, derivative: int = 0) -> Array:
        return np.empty((len(t), 0))

    def differentiate(self, coefficients: Array, derivative: int) -> tuple[Basis, Array]:
        return self, coefficients


def rule_for(domain: Interval, *products: Sequence[Basis]) -> Rule:
    """The rule for inner products of sums of `products`, each a product of functions from some bases.

    It is the trapezoid rule on the points of any grids among them, and otherwise exact.
    """
    grids = [basis for product in products for basis in product if isinstance(basis, Grid)]
    return trapezoid(merged_breaks(domain, grids)) if grids else exact_rule(domain, *products)


def trapezoid(t: Array) -> Rule:
    return Rule(t, np.convolve(np.diff(t), [0.5, 0.5]).astype(float))


def exact_rule(domain: Interval, *products: Sequence[Basis]) -> Rule:
    """As `rule_for`, but exact to rounding for grids too, read as the broken lines that they are."""
    bases = [basis for product in products for basis in product]
    degree = 2 * max(sum(basis.degree for basis in product) for product in products)
    rate = 2 * max(sum(basis.rate for basis in product) for product in products)
    length = domain[1] - domain[0]
    breaks = merged_breaks(domain, bases)

    one_period = all(isclose(basis.period or 0, length, rel_tol=1e-14) for basis in bases if basis.rate)
    if degree == 0 and len(breaks) == 2 and one_period:
        # N equally spaced points integrate every harmonic below the Nth.
        count = round(rate * length / (2 * np.pi)) + 1
        return Rule(domain[0] + (np.arange(count) + 0.5) * (length / count), np.full(count, length / count))

    if rate * length > _MOST_NODES:
        raise _too_fine()
    breaks = np.union1d(breaks, np.linspace(*domain, ceil(rate * length / (2 * _MOST_RADIANS)) + 1))
    # Gauss-Legendre needs θ/2 nodes for cos θu on [−1, 1], and O(θ^⅓) more to reach rounding.
    radians = rate * float(np.diff(breaks).max()) / 2
    count = degree // 2 + 1 + (ceil(radians / 2 + 5.5 * radians ** (1 / 3)) + 1 if rate else 0)
    if (len(breaks) - 1) * count > _MOST_NODES:
        raise _too_fine()
    return gauss_rule(breaks, count)


def gauss_rule(edges: Array, count: int) -> Rule:
    """`count` Gauss-Legendre nodes in each cell, for one row of `edges` or for several."""
    (nodes, weights), halves, shape = _gauss(count), np.diff(edges)[..., None] / 2, (*edges.shape[:-1], -1)
    return Rule(
        (edges[..., :-1, None] + halves * (nodes + 1)).reshape(shape), (halves * weights).reshape(shape)
    )


def _too_fine() -> InputError:
    return InputError(
        "The bases vary too fast over this domain to be integrated. "
        "Use smaller ones, and check that any period or rates are in the units of t."
    )


def merged_breaks(domain: Interval, bases: Sequence[Basis]) -> Array:
    return np.unique(np.concatenate([domain, *(basis.breaks for basis in bases)]).clip(*domain))


@cache
def _gauss(count: int) -> tuple[Array, Array]:
    return leggauss(count)
