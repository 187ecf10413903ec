"""Partitions of a sample, and how well they separate it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from fda_engine.arrays import Array, Indices, blocks, indicators, ratio, row_squares
from fda_engine.errors import InputError
from fda_engine.exploration.points import Points
from fda_engine.progress import stage, tracked

Algorithm = Literal["hierarchical", "kmeans", "kmedoids"]
Linkage = Literal["ward", "average", "complete", "single", "weighted", "centroid", "median"]


@dataclass(frozen=True)
class Clusters:
    """`codes` count from 0, from the largest cluster down. `averages` has the mean silhouette of each count tried."""

    codes: Indices
    silhouettes: Array
    averages: Array
    medoids: Indices | None
    tree: Array | None


def cluster(
    points: Points,
    algorithm: Algorithm,
    counts: Sequence[int],
    linkage: Linkage = "ward",
    starts: int = 10,
    seed: int = 0,
) -> Clusters:
    """Of the `counts`, the one with the highest mean silhouette."""
    tree = medoids = distances = None
    if algorithm == "kmeans":
        assert points.coordinates is not None
        with stage(0, 0.6):
            partitions = [_kmeans(points.coordinates, count, starts, seed) for count in tracked(counts)]
    else:
        with stage(0, 0.6):
            distances = points.distances()
        if algorithm == "hierarchical":
            tree = np.asarray(hierarchy.linkage(squareform(distances, checks=False), linkage), dtype=float)
            partitions = [_cut(tree, count) for count in counts]
        else:
            medoids = [_medoids(distances, count) for count in counts]
            partitions = [distances[each].argmin(axis=0) for each in medoids]
    with stage(0.6, 1):
        silhouettes = _silhouettes(points, distances, partitions)
    best = int((averages := silhouettes.mean(axis=1)).round(12).argmax())
    sizes = np.bincount(partitions[best], minlength=counts[best])
    if not sizes.all() or (tree is not None and counts[best] > 1 and tree[1 - counts[best], 2] == 0):
        raise InputError(
            f"Fewer than {counts[best]} of the curves differ. Ask for fewer clusters.", "clusters"
        )
    order = np.lexsort((np.unique(partitions[best], return_index=True)[1], -sizes))
    return Clusters(
        order.argsort()[partitions[best]],
        silhouettes[best],
        averages,
        medoids[best][order] if medoids else None,
        tree,
    )


def _cut(tree: Array, count: int) -> Indices:
    """Undo the last merges. SciPy's fcluster gives too few clusters where heights tie."""
    ranked = tree.copy()
    ranked[:, 2] = np.arange(len(tree))
    return (
        np.asarray(hierarchy.fcluster(ranked, len(tree) - count + 0.5, "distance") - 1, dtype=np.int64)
        if count <= len(tree)
        else np.arange(count)
    )


def _kmeans(coordinates: Array, count: int, starts: int, seed: int) -> Indices:
    """Lloyd's iteration from k-means++ (Arthur and Vassilvitskii 2007), with all starts in one matrix product."""
    rng, squares = np.random.default_rng(seed), row_squares(coordinates)
    # Small samples have more local minima, and their starts are cheap.
    starts = max(starts, min(100, 3000 // len(squares)))
    order = np.argsort(squares, kind="stable")  # so that the order of the curves cannot matter
    centers, nearest = np.empty((starts, count, coordinates.shape[1])), np.ones((starts, len(order)))
    for place in range(count):
        chances = np.cumsum(nearest[:, order], axis=1)
        centers[:, place] = coordinates[
            order[(chances < rng.random((starts, 1)) * chances[:, -1:]).sum(axis=1)]
        ]
        gaps = (
            squares + row_squares(centers[:, place])[:, None] - 2 * centers[:, place] @ coordinates.T
        ).clip(0)
        nearest = np.minimum(nearest, gaps) if place else gaps

    codes, costs, active = np.full((starts, len(order)), -1), np.full(starts, np.inf), np.arange(starts)
    for turn in range(300):
        own = centers[active].reshape(-1, coordinates.shape[1])
        gaps = (row_squares(own)[:, None] - 2 * own @ coordinates.T).reshape(len(active), count, -1)
        found = gaps.argmin(axis=1)
        gains = costs[active] - (reached := gaps.min(axis=1).sum(axis=1) + squares.sum())
        moving, codes[active], costs[active] = (found != codes[active]).any(axis=1), found, reached
        # A start that could not catch up in thirty more steps like its last is given up.
        if not len(active := active[moving & ((turn < 3) | (reached - 30 * gains <= costs.min()))]):
            break
        members = (codes[active, None] == np.arange(count)[:, None]).astype(float)
        sums, sizes = members.reshape(-1, len(order)) @ coordinates, members.sum(axis=2, keepdims=True)
        centers[active] = np.where(
            sizes > 0, ratio(sums.reshape(len(active), count, -1), sizes), centers[active]
        )
    best: Indices = codes[costs.argmin()]
    return best


def _medoids(distances: Array, count: int) -> Indices:
    """Kaufman and Rousseeuw's greedy start, then the best swap until none helps (Schubert and Rousseeuw 2021)."""
    size, nearest, chosen = len(distances), np.full(len(distances), np.inf), []
    runs = list(blocks(size, size, elements=1 << 16))
    for _ in range(count):
        chosen.append(
            int(np.concatenate([np.minimum(distances[rows], nearest).sum(axis=1) for rows in runs]).argmin())
        )
        nearest = np.minimum(nearest, distances[chosen[-1]])
    medoids = np.array(chosen)
    while count > 1:
        first, second = np.sort(own := distances[medoids], axis=0)[:2]
        members = indicators(own.argmin(axis=0), count)
        costs = np.empty((size, count))
        for rows in runs:
            kept = np.minimum(distances[rows], first)
            costs[rows] = (
                kept.sum(axis=1, keepdims=True) + (np.minimum(distances[rows], second) - kept) @ members
            )
        candidate, replaced = np.unravel_index(costs.argmin(), costs.shape)
        if costs.min() >= first.sum() * (1 - 1e-12):
            break
        medoids[replaced] = candidate
    return medoids


def _silhouettes(points: Points, distances: Array | None, partitions: Sequence[Indices]) -> Array:
    """(b − a) / max(a, b) as [partition, curve] (Rousseeuw 1987); 0 for a curve that is alone."""
    members = np.hstack([indicators(codes) for codes in partitions])
    sums = np.zeros(members.shape) if distances is None else distances @ members
    for rows, squares in points.triangle() if distances is None else ():
        sums[rows] += np.sqrt(squares, out=squares) @ members[: rows.stop]
        sums[: rows.start] += squares[:, : rows.start].T @ members[rows]
    found, everyone = [], np.arange(len(members))
    for codes, totals in zip(
        partitions, np.split(sums, np.cumsum([each.max() + 1 for each in partitions]), axis=1), strict=False
    ):
        sizes = np.bincount(codes).astype(float)
        within, others = ratio(totals[everyone, codes], sizes[codes] - 1), ratio(totals, sizes, np.inf)
        others[everyone, codes] = np.inf
        between = np.where((sizes[codes] > 1) & np.isfinite(nearest := others.min(axis=1)), nearest, within)
        found.append(ratio(between - within, np.maximum(between, within)))
    return np.array(found)
