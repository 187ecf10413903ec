"""Norms and inner products of curves."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from fda_engine.arrays import Array, blocks, ratio
from fda_engine.basis import Grid
from fda_engine.basis.quadrature import rule_for
from fda_engine.curves import Curves


@dataclass(frozen=True)
class Norms:
    l1: Array
    l2: Array
    sup: Array


def inner_products(x: Curves, y: Curves) -> Array:
    """∫xᵢyⱼ over the domain of `x`."""
    rule = rule_for(x.domain, [x.basis], [y.basis])
    return x.sums(rule.nodes, (y(rule.nodes) * rule.weights).T)


def norms(curves: Curves) -> Norms:
    basis = curves.basis
    rule, l1, l2, sup = rule_for(basis.domain, [basis]), *np.empty((3, len(curves)))
    for rows in blocks(len(curves), 8 * basis.resolution if not isinstance(basis, Grid) else basis.size):
        values = curves[rows](rule.nodes)
        l2[rows] = np.sqrt(values**2 @ rule.weights)
        if isinstance(basis, Grid):
            l1[rows], sup[rows] = np.abs(values) @ rule.weights, np.abs(values).max(axis=1)
        else:
            l1[rows], sup[rows] = _from_local_polynomials(curves[rows])
    return Norms(l1, l2, sup)


def _from_local_polynomials(curves: Curves) -> tuple[Array, Array]:
    """On cells so short that a curve is a low polynomial to rounding, find its zeros and its peaks."""
    basis = curves.basis
    spacing = np.linspace(0, 1, basis.resolution // 2 + 1)
    if basis.degree > 7 and len(basis.breaks) == 2:  # high polynomials crowd their zeros at the ends
        spacing = (1 - np.cos(np.pi * spacing)) / 2
    edges = np.union1d(basis.breaks, (basis.domain[0] + basis.length * spacing).clip(*basis.domain))
    halves = np.diff(edges) / 2
    nodes = chebyshev.chebpts1(8 if basis.rate else min(basis.degree + 1, 8))
    values = curves((edges[:-1, None] + halves[:, None] * (nodes + 1)).ravel()).reshape(-1, len(nodes))
    powers = np.linalg.inv(np.vander(nodes, increasing=True)) @ values.T  # as [power, curve and cell]

    stops = np.linspace(-1, 1, 9)
    heights = np.vander(stops, len(nodes), increasing=True) @ powers
    antiderivative = np.asarray(polynomial.polyint(powers), dtype=float)
    areas = np.vander(stops, len(antiderivative), increasing=True) @ antiderivative
    totals = np.abs(np.diff(areas, axis=0)).sum(axis=0)
    # Where the sign changes, the two sides cancelled, and the smaller was lost twice.
    stop, cell = np.nonzero(heights[:-1] * heights[1:] < 0)
    at_zero = _each(antiderivative[:, cell], _zero(powers[:, cell], stops[stop], stops[stop + 1]))
    np.add.at(
        totals, cell, 2 * np.minimum(abs(at_zero - areas[stop, cell]), abs(areas[stop + 1, cell] - at_zero))
    )

    peaks = np.abs(heights).max(axis=0)
    by_curve = peaks.reshape(len(curves), -1)
    cell = np.flatnonzero(by_curve >= 0.99 * by_curve.max(axis=1, keepdims=True))
    near = stops[np.abs(heights[:, cell]).argmax(axis=0)]
    turn = _zero(_slopes(powers[:, cell]), (near - 0.25).clip(-1), (near + 0.25).clip(None, 1))
    peaks[cell] = np.maximum(peaks[cell], np.abs(_each(powers[:, cell], turn)))
    return totals.reshape(len(curves), -1) @ halves, peaks.reshape(len(curves), -1).max(axis=1)


def _each(powers: Array, u: Array) -> Array:
    return np.asarray(polynomial.polyval(u, powers, tensor=False), dtype=float)


def _slopes(powers: Array) -> Array:
    return np.asarray(polynomial.polyder(powers), dtype=float)


def _zero(powers: Array, low: Array, high: Array) -> Array:
    """Newton's method on each column's polynomial, kept between `low` and `high`."""
    u, slopes = (low + high) / 2, _slopes(powers)
    for _ in range(5):
        slope = _each(slopes, u)
        u = (u - ratio(_each(powers, u) * np.sign(slope), np.abs(slope))).clip(low, high)
    return u
