"""Penalised canonical correlation (Leurgans, Moyeed and Silverman 1993, JRSS B 55)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fda_engine.arrays import Array, Indices, blocks, ratio, row_squares
from fda_engine.basis.penalty import Penalty, StandardForm
from fda_engine.decomposition.space import Elements, Space
from fda_engine.errors import InputError
from fda_engine.resampling.permutation import Statistic
from fda_engine.smoothing.demmler_reinsch import diagonalize

MOST_BY_DEFAULT = 60


@dataclass(frozen=True)
class Side:
    """Directions whose scores are orthonormal over the observations, and in which the penalty is diagonal.

    `roughness` is scaled so that λ shrinks a direction's variance by 1 / (1 + λ·roughness).
    """

    space: Space
    vectors: Array
    directions: Array
    roughness: Array

    @classmethod
    def of(cls, elements: Elements, penalty: Penalty, form: StandardForm | None = None) -> Self:
        """`form` is that of the penalty in their space, if it is known already."""
        space = Space.of(elements)
        design, count = space.centered, len(space.data)
        sizes = np.linalg.norm(design, axis=0)
        units, rounding = np.ones(len(sizes)), 1e-20 * float(sizes @ sizes) + space.rounding
        if not elements.dimensions:  # numbers may each be in units of their own
            units, rounding = ratio(1, sizes * (sizes**2 > 1e-28 * count * space.center**2)), 1e-20
        if np.sum((sizes * units) ** 2) <= rounding:
            raise InputError("This does not vary, so it has no correlation with anything. Check the data.")
        if not penalty.active or not elements.dimensions:
            left, singular, right = np.linalg.svd(design * units, full_matrices=False)
            kept = np.flatnonzero(singular**2 > rounding)[: count - 1]
            return cls(space, left[:, kept], right[kept] * units / singular[kept, None], np.zeros(len(kept)))

        form = form or space.standard_form(penalty.operator)
        # Nothing can fix a direction that has neither variance nor roughness, as the level of densities has not.
        _, singular, right = np.linalg.svd(design @ form.free, full_matrices=False)
        free = form.free @ right[singular**2 > rounding].T
        found = diagonalize(design[None], np.ones(1), StandardForm(free, form.penalized))
        assert not isinstance(found, int)
        vectors, directions, roughness = found.only()
        kept = np.flatnonzero(1e-4 * rounding * row_squares(directions) < 1)[: count - 1]
        return cls(space, vectors[:, kept], directions[kept], roughness[kept] * (count - 1))

    def free_count(self, lambda_: float) -> int:
        return int(np.sum(lambda_ * self.roughness < 1e-9))

    def gains(self, lambda_: float) -> Array:
        return np.asarray((1 + lambda_ * self.roughness) ** -0.5)

    def whitened(self, lambda_: float, least: float = 0) -> Array:
        """The scores on directions whose penalised sum of squares is 1, leaving out those shrunk below `least`."""
        gains = self.gains(lambda_)
        whitened: Array = (self.vectors * gains)[:, gains >= least * gains.max()]
        return whitened


@dataclass(frozen=True)
class CanonicalSide:
    weights: Elements
    scores: Array
    mean: Elements
    loadings: Elements
    """The regression of this side on the other's scores."""


@dataclass(frozen=True)
class CanonicalPairs:
    x: CanonicalSide
    y: CanonicalSide
    penalized_correlations: Array
    correlations: Array


def canonical_pairs(x: Side, y: Side, lambdas: tuple[float, float], components: int | None) -> CanonicalPairs:
    """Maximise cov(⟨ξ, x⟩, ⟨η, y⟩)² / ((var⟨ξ, x⟩ + λ‖Lξ‖²)(var⟨η, y⟩ + λ‖Lη‖²))."""
    check_determined(x, y, lambdas)
    left, singular, right = np.linalg.svd(
        x.whitened(lambdas[0]).T @ y.whitened(lambdas[1]), full_matrices=False
    )
    # Each pair's scores, on the orthonormal `vectors` of its side.
    mixes = left.T * x.gains(lambdas[0]), right * y.gains(lambdas[1])
    if (count := components or _default_count(singular, mixes, (x, y), lambdas)) > len(singular):
        raise InputError(
            f"{count} components were asked for, but one side spans only {len(singular)} directions. "
            f"Ask for at most {len(singular)}.",
            "components",
        )
    axes = [mixes[0][:count] @ x.directions, mixes[1][:count] @ y.directions]
    axes = [each / np.linalg.norm(each, axis=1, keepdims=True) for each in axes]
    axes = [each * x.space.orientation(axes[0])[:, None] for each in axes]
    scores = [x.space.scores(axes[0]), y.space.scores(axes[1])]
    units = [each / np.linalg.norm(each, axis=0) for each in scores]

    def described(place: int, space: Space) -> CanonicalSide:
        slopes = (
            np.linalg.lstsq(units[1 - place], space.centered)[0]
            / np.linalg.norm(scores[1 - place], axis=0)[:, None]
        )
        mean = space.elements((space.center * space.scales)[None])
        return CanonicalSide(space.elements(axes[place]), scores[place], mean, space.elements(slopes))

    correlations = np.vecdot(units[0].T, units[1].T).clip(0, 1)
    return CanonicalPairs(
        described(0, x.space), described(1, y.space), singular[:count].clip(0, 1), correlations
    )


def _default_count(
    singular: Array, mixes: tuple[Array, Array], sides: tuple[Side, Side], lambdas: tuple[float, float]
) -> int:
    """Three pairs, and any more that beat chance, since a prediction has only these to work from.

    Unrelated sides that span shares p and q of the observations reach a correlation of sin(asin √p + asin √q)
    (Wachter 1980, Annals of Statistics 8). Each later pair reaches one direction deeper than the penalty leaves.
    """
    count = len(sides[0].vectors) - 1
    spans = [
        np.minimum(np.sum(side.gains(each) ** 2) + np.arange(len(singular)), len(side.roughness))
        for side, each in zip(sides, lambdas, strict=True)
    ]
    angles = np.arcsin(np.sqrt(np.minimum(np.divide(spans, count), 1))).sum(axis=0) + 2 / np.sqrt(count)
    correlations = ratio(singular, np.sqrt(row_squares(mixes[0]) * row_squares(mixes[1])))
    clear = np.flatnonzero(((angles < np.pi / 2) & (correlations > np.sin(angles)))[:MOST_BY_DEFAULT])
    return min(int(clear.max(initial=2)) + 1, len(singular))


def check_determined(x: Side, y: Side, lambdas: tuple[float, float]) -> None:
    free, room = (x.free_count(lambdas[0]), y.free_count(lambdas[1])), len(x.vectors) - 1
    if sum(free) > room or max(free) == room:
        raise InputError(
            f"With {free[0]} unpenalised directions in x and {free[1]} in y, {room + 1} observations reach a "
            "correlation of 1 whatever the data. Use a weight_penalty with lambda above 0, "
            "or fewer functions or scalars.",
            "weight_penalty",
        )


def leading_correlation(x: Side, y: Side, lambdas: tuple[float, float]) -> Statistic:
    """The first penalised correlation, with y permuted."""
    few, many = sorted(
        (x.whitened(lambdas[0], 1e-6), y.whitened(lambdas[1], 1e-6)), key=lambda each: each.shape[1]
    )

    def statistic(permutations: Indices) -> Array:
        largest = np.empty((len(permutations), 1))
        for rows in blocks(len(permutations), few.size + few.shape[1] * many.shape[1]):
            cross = few[permutations[rows]].mT @ many
            largest[rows] = np.linalg.eigvalsh(cross @ cross.mT)[:, -1:]
        correlations: Array = np.sqrt(largest.clip(0))
        return correlations

    return statistic
