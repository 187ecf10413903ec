"""Curves that are positive or monotone by their form: exp W, and intercept ± ∫ₐᵗ exp W."""

from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import Literal

import numpy as np

from fda_engine.algebra import restrict
from fda_engine.approximation import Function, approximate
from fda_engine.arrays import Array, Indices, Interval, blocks, subdivided
from fda_engine.basis import Basis, BSpline, Grid
from fda_engine.basis.quadrature import gauss_rule
from fda_engine.basis.spline import Spline
from fda_engine.curves import Curves
from fda_engine.errors import InputError, curve_name

Link = Literal["exp", "increasing", "decreasing"]

NODES = 6
"""Gauss-Legendre nodes to a cell of `exponent_cells`, which integrate exp W to about 1e-10."""
LARGEST_EXPONENT = 230.0
_MOST_VARIATION = 1.5
_NEGLIGIBLE = 30.0
_PROBES = np.linspace(1e-6, 1 - 1e-6, 5)


@dataclass(frozen=True)
class Linked:
    """The forms of Ramsay and Silverman (2005, chapter 6). `exponent` is W."""

    exponent: Curves
    link: Link
    intercepts: Array | None = None

    def __len__(self) -> int:
        return len(self.exponent)

    def __getitem__(self, rows: Indices | slice) -> Linked:
        return Linked(
            self.exponent[rows], self.link, None if self.intercepts is None else self.intercepts[rows]
        )

    @property
    def basis(self) -> Basis:
        return self.exponent.basis

    @property
    def domain(self) -> Interval:
        return self.basis.domain

    def points(self, count: int) -> Array:
        return np.linspace(*self.domain, count)

    def __call__(self, t: Array, derivative: int = 0) -> Array:
        """Values as `Curves` give them. Dⁿ exp W = Σₖ C(n − 1, k)·Dᵏ⁺¹W·Dⁿ⁻¹⁻ᵏ exp W, by Leibniz's rule."""
        t, sign = np.asarray(t, dtype=float), -1 if self.link == "decreasing" else 1
        if (order := self._inner_order(derivative)) < 0:
            start = np.zeros(len(self)) if self.intercepts is None else self.intercepts
            return start[:, None] + sign * self._integrals(t)
        inner = [self.exponent.derivative(each)(t) for each in range(order + 1)]
        found = [sign * np.exp(inner[0])]
        for n in range(1, order + 1):
            found.append(np.sum([comb(n - 1, k) * inner[k + 1] * found[n - 1 - k] for k in range(n)], axis=0))
        return found[-1]

    def _inner_order(self, derivative: int) -> int:
        """The highest derivative of W that one of the curve's takes."""
        return derivative - (self.link != "exp")

    def check_derivative(self, derivative: int) -> None:
        self.basis.check_derivative(max(0, self._inner_order(derivative)), "derivative")

    def derivative(self, order: int) -> Functions:
        """In closed form where a link can hold it."""
        if order == 1 and self.link == "increasing":
            return Linked(self.exponent, "exp")
        return self.plain(order) if order else self

    def plain(self, derivative: int = 0, further: int = 0) -> Curves:
        """The exact derivative, held in B-splines so well that `further` ones can be taken."""
        return self.hold(lambda t: self(t, derivative), self._inner_order(derivative), further)

    def hold(self, function: Function, lost: int, derivative: int = 0) -> Curves:
        """A function with `lost` fewer continuous derivatives than W, of which `derivative` will be read."""
        basis = self.basis
        smoothness = (
            basis.order - basis.repeats - 1 if isinstance(basis, Spline) else int(isinstance(basis, Grid)) - 1
        )
        return approximate(
            function, basis, basis.breaks[1:-1].tolist(), derivative, max(smoothness - lost, -1)
        )

    def outline(self, derivative: int = 0) -> BSpline:
        """A basis about as large as one that holds these curves."""
        return BSpline.uniform(
            self.domain, 8 * max(self.basis.size, len(self.basis.breaks)) + 100, 6 + derivative
        )

    def restricted(self, window: Interval) -> Linked:
        exponent = restrict(self.exponent, window)
        return Linked(
            exponent, self.link, None if self.link == "exp" else self(np.array(exponent.domain[:1]))[:, 0]
        )

    @cached_property
    def cells(self) -> Array:
        return exponent_cells(self.exponent)

    def _integrals(self, t: Array) -> Array:
        if t.ndim > 1:  # up to the edge of each point's cell, and then the rest
            cell = np.searchsorted(self.cells[1:-1], t, "right")
            rule = gauss_rule(np.stack([self.cells[cell], t], axis=2), NODES)
            heights = np.exp(self.exponent(rule.nodes.reshape(len(t), -1))).reshape(rule.nodes.shape)
            rest: Array = np.vecdot(heights, rule.weights)
            return np.take_along_axis(self._integrals(self.cells), cell, axis=1) + rest
        cuts = np.union1d(self.cells, t)
        rule = gauss_rule(cuts, count := NODES if len(t) < 30 * len(self.cells) else NODES // 2)
        found, places = np.empty((len(self), len(t))), np.searchsorted(cuts, t)
        for rows in blocks(len(self), len(rule.nodes), elements=1 << 20):
            terms = np.exp(self.exponent[rows](rule.nodes)) * rule.weights
            pieces = terms.reshape(len(terms), -1, count) @ np.ones(count)
            found[rows] = np.cumsum(np.pad(pieces, ((0, 0), (1, 0))), axis=1)[:, places]
        return found


Functions = Curves | Linked


def exponent_peaks(exponent: Curves) -> Array:
    cells = first_cells(exponent.basis)
    peaks: Array = exponent(subdivided(cells, np.full(len(cells) - 1, 4))).max(axis=1)
    return peaks


def check_exponent(exponent: Curves) -> None:
    if (peaks := exponent_peaks(exponent)).max() > LARGEST_EXPONENT:
        raise InputError(
            f"For {curve_name(peaks.argmax())}, W reaches {peaks.max():g}, and exp W is out of range. "
            "With a link, the coefficients are those of W and not of the curve.",
            "coefficients",
        )


def first_cells(basis: Basis) -> Array:
    return (
        basis.breaks
        if len(basis.breaks) > 8
        else np.union1d(basis.breaks, np.linspace(*basis.domain, basis.resolution // 8 + 8))
    )


def is_spiky(cells: Array, basis: Basis) -> bool:
    """So many cells are needed only by a fit whose spikes never stop sharpening."""
    return len(cells) > 1500 + 4 * len(basis.breaks)


def exponent_cells(exponent: Curves, edges: Array | None = None) -> Array:
    """`edges`, cut further until W varies little in every cell that adds to some ∫exp W."""
    edges = first_cells(exponent.basis) if edges is None else edges
    for _ in range(12):
        widths = np.diff(edges)
        probes = (edges[:-1, None] + widths[:, None] * _PROBES).ravel()
        worst = np.zeros(len(widths))
        for rows in blocks(len(exponent), len(probes)):
            values = exponent[rows](probes).T.reshape(len(widths), 5, -1)
            variation = np.abs(np.diff(values, axis=1)).sum(axis=1)
            peaks = values.max(axis=1)
            # Between the probes a peak can hide, by a small share of the variation.
            mass, assured = peaks + np.log(widths)[:, None], np.log1p(variation)
            matters = mass + variation / 8 > (mass - assured).max(axis=0) - _NEGLIGIBLE
            worst = np.maximum(worst, (variation * matters).max(axis=1))
        parts = np.ceil(worst / _MOST_VARIATION).clip(1, 8).astype(int)
        if parts.max() == 1 or len(edges) > 20_000 + 4 * len(exponent.basis.breaks):
            break
        edges = subdivided(edges, parts)
    return edges
