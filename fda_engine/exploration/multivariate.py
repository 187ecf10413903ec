"""Depths of points in a few dimensions (Liu, Parelius and Singh 1999, Annals of Statistics 27)."""

from math import comb, factorial
from typing import Literal

import numpy as np
from scipy.spatial import ConvexHull

from fda_engine.arrays import Array, Mask, blocks, ratio, row_squares
from fda_engine.exploration import ranks
from fda_engine.exploration.points import euclidean

PointDepth = Literal["mahalanobis", "halfspace", "simplicial", "oja", "convex_hull", "likelihood"]

_TIE = 1e-11
_SIMPLICES_TO_A_PROJECTION = 50


def point_depths(kind: PointDepth, points: Array, reference: Array, projections: int, seed: int) -> Array:
    """All are affine invariant, so they are found where the reference has covariance I.

    If it lies in a flat, they are found within that, and a point outside the flat has depth 0.
    """
    whitened, others, inside = _whitened(points, reference)
    depths, rng = np.zeros(len(points)), np.random.default_rng(seed)
    if not others.shape[1] or not inside.any():
        return inside.astype(float)
    own, (size, dimensions) = whitened[inside], others.shape
    if kind == "mahalanobis":
        depths[inside] = 1 / (1 + row_squares(own))
    elif kind == "convex_hull":
        depths[inside] = _peeled(own, others)
    elif dimensions == 1 and kind in ("halfspace", "simplicial"):
        depths[inside] = ranks.least(
            ranks.halfspace if kind == "halfspace" else ranks.in_band, own, others, _TIE
        )
    elif dimensions > 2 and kind == "halfspace":
        directions = rng.normal(size=(dimensions, 10 * projections))
        depths[inside] = ranks.least(ranks.halfspace, own @ directions, others @ directions, _TIE)
    elif dimensions > 2 and kind != "likelihood":
        depths[inside] = _by_simplices(
            kind, own, others[np.lexsort(reference.T)], rng, _SIMPLICES_TO_A_PROJECTION * projections
        )
    else:
        parts = (_by_pairs(kind, own[rows], others) for rows in blocks(len(own), size, elements=1 << 15))
        depths[inside] = np.concatenate(list(parts))
    return depths


def _whitened(points: Array, reference: Array) -> tuple[Array, Array, Mask]:
    mean, levels = reference.mean(axis=0), np.abs(reference).max(axis=0)
    scales = (
        np.maximum(
            reference.std(axis=0), 1e-6 * np.where(levels > 0, levels, np.abs(points).max(axis=0, initial=0))
        )
        + 1e-200
    )
    own, others = (points - mean) / scales, (reference - mean) / scales
    values, vectors = np.linalg.eigh(others.T @ others / max(1, len(others) - 1))
    varied = values > 1e-13 * max(values[-1], 1)
    # The symmetric root does not depend on the signs that the eigenvectors happen to have.
    transform = (
        vectors[:, varied] / np.sqrt(values[varied]) @ (vectors.T if varied.all() else np.eye(varied.sum()))
    )
    slack = 1e-6 * np.sqrt(len(others))
    return own @ transform, others @ transform, (np.abs(own @ vectors[:, ~varied]) <= slack).all(axis=1)


def _by_pairs(kind: PointDepth, points: Array, reference: Array) -> Array:
    size, dimensions = reference.shape
    if kind == "likelihood":  # a normal kernel with Scott's bandwidth, scaled to 1 at its peak
        return np.asarray(
            np.exp(-euclidean(points, reference) * size ** (2 / (dimensions + 4)) / 2).mean(axis=1)
        )
    if dimensions == 1:
        return np.asarray(1 / (1 + np.abs(points - reference.T).mean(axis=1)))

    # Seen from each point, the others are sorted by the line that they lie on (Rousseeuw and Ruts 1996, JRSS C 45).
    across, up = (reference[:, axis] - points[:, axis, None] for axis in (0, 1))
    lengths = np.abs(across) + np.abs(up)
    up *= np.abs(up) > _TIE * lengths
    sides = np.sign(np.where(up == 0, across, up)) * (lengths > _TIE)
    order = (keys := ratio(-sides * across, lengths)).argsort(axis=1) + size * np.arange(len(points))[:, None]
    if kind == "oja":
        across, up = (sides * across).take(order), (sides * up).take(order)
        areas = (np.vecdot(np.cumsum(across, axis=1), up) - np.vecdot(np.cumsum(up, axis=1), across)) / 2
        return np.asarray(1 / (1 + areas / comb(size, 2)))
    sides, new_line = sides.take(order), np.diff(keys.take(order), axis=1, prepend=-2) > _TIE
    upper, lower = np.cumsum(sides > 0, axis=1), np.cumsum(sides < 0, axis=1)
    upper_before, lower_before = upper - (sides > 0), lower - (sides < 0)
    if kind == "halfspace":
        one_side = upper[:, -1:] - upper_before + lower_before
        most = (np.maximum(one_side, upper[:, -1:] + lower[:, -1:] - one_side) * new_line).max(axis=1)
        return np.asarray(1 - most / size)
    # A triangle misses the point if one corner has the other two within the next half turn.
    upper_before, lower_before = (
        np.maximum.accumulate(each * new_line, axis=1) for each in (upper_before, lower_before)
    )
    ahead = np.where(
        sides > 0, upper[:, -1:] - upper + lower_before, lower[:, -1:] - lower + upper_before
    ) * (sides != 0)
    return np.asarray(1 - (ahead * (ahead - 1.0)).sum(axis=1) / 2 / comb(size, 3))


def _by_simplices(
    kind: PointDepth, points: Array, reference: Array, rng: np.random.Generator, count: int
) -> Array:
    """The share of random simplices that hold each point, or from the mean volume of those with a corner at it."""
    size, dimensions = reference.shape
    chosen = np.array([rng.choice(size, dimensions + 1, replace=False) for _ in range(count)])
    corners = np.concatenate([reference[chosen], np.ones((count, dimensions + 1, 1))], axis=2)
    left, singular, right = np.linalg.svd(corners)
    # The adjugate gives each face's signed volume with a point, even where the simplex is flat.
    others = np.where(np.eye(dimensions + 1, dtype=bool), 1, singular[:, None]).prod(axis=2)
    faces = (right.mT * others[:, None] @ left.mT).swapaxes(0, 1).reshape(dimensions + 1, -1)
    found = np.empty(len(points))
    for rows in blocks(len(points), faces.shape[1]):
        volumes = (points[rows] @ faces[:-1] + faces[-1]).reshape(-1, count, dimensions + 1)
        if kind == "oja":
            found[rows] = 1 / (1 + np.abs(volumes).mean(axis=(1, 2)) / factorial(dimensions))
        else:
            found[rows] = (volumes >= -_TIE).all(axis=2)[:, singular[:, -1] > _TIE].mean(axis=1)
    return found


def _peeled(points: Array, reference: Array) -> Array:
    """The share of the reference's nested convex hulls that hold each point (Barnett 1976, JRSS A 139)."""
    held, layers, candidates = np.zeros(len(points)), 0, np.arange(len(points))
    while len(reference):
        own, others, inside = _whitened(points[candidates], reference)
        if others.shape[1] > 1:
            faces = ConvexHull(others, qhull_options="QJ" if others.shape[1] > 3 else None).equations
        else:
            faces = np.array([[1, -others.max()], [-1, others.min()]]) if others.size else np.zeros((1, 1))
        candidates = candidates[inside & ((own @ faces[:, :-1].T + faces[:, -1]).max(axis=1) <= 1e-7)]
        held[candidates] += 1
        reference = reference[(others @ faces[:, :-1].T + faces[:, -1]).max(axis=1) < -1e-7]
        layers = layers + 1
    return held / layers
