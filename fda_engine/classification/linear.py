"""Classifiers that are linear in the curves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_softmax, softmax

from fda_engine.arrays import Array, Indices, indicators, ratio
from fda_engine.basis.penalty import Penalty, StandardForm, TargetDf
from fda_engine.classification.base import Verdict
from fda_engine.decomposition.canonical import Side
from fda_engine.decomposition.partial import MOST_SEARCHED
from fda_engine.decomposition.principal import leading_axes
from fda_engine.decomposition.reduction import best_count
from fda_engine.decomposition.space import Elements, Space
from fda_engine.errors import InputError, within
from fda_engine.newton import Expansion, minimize
from fda_engine.smoothing.search import candidates, choose, lambda_for_df

_RIDGE = 0.01


@dataclass(frozen=True)
class _OnComponents:
    """`components` is a count, a share, or None for the count that best predicts left-out classes."""

    data: Elements
    components: int | float | None

    @cached_property
    def _space(self) -> Space:
        return Space.of(self.data)

    def _scores(self, training: Indices, codes: Indices) -> tuple[Array, Array]:
        """Every curve's, with a sum of squares of 1 over the training curves; and the directions that give them."""
        centered, room = self._space.centered, max(1, len(codes) - int(codes.max()) - 1)
        mean = centered[training].mean(axis=0)
        wanted = self.components or int(min(MOST_SEARCHED, -(-room // 2), centered.shape[1]))
        squares, axes, _ = leading_axes(
            centered[training],
            mean,
            np.ones(len(mean)),
            wanted,
            self._space.rounding,
            exactly=bool(self.components),
        )
        axes = axes / np.sqrt(squares)[:, None]
        scores = centered @ axes.T - mean @ axes.T
        members = indicators(codes)
        count = len(axes) if self.components else best_count(scores[training], members - members.mean(axis=0))
        if count > room:
            raise InputError(
                f"{len(codes)} curves in these classes can fix at most {room} components.", "components"
            )
        return scores[:, :count], axes[:count]


@dataclass(frozen=True)
class Discriminant(_OnComponents):
    """Normal classes with one covariance, on the training curves' principal components."""

    def __call__(self, training: Indices, codes: Indices, rows: Indices) -> Verdict:
        scores, axes = self._scores(training, codes)
        return _discriminate(
            self._space, scores[training], codes, scores[rows], axes, {"components": len(axes)}
        )


@dataclass(frozen=True)
class PenalizedDiscriminant:
    """The same with λ‖Lξ‖² added to the pooled variance (Hastie, Buja and Tibshirani 1995, Annals of Statistics 23).

    A search minimises the left-out error of the regression of the classes on the curves, which has the same directions.
    """

    data: Elements
    penalty: Penalty

    @cached_property
    def _space(self) -> Space:
        return Space.of(self.data)

    @cached_property
    def _form(self) -> StandardForm | None:
        return self._space.standard_form(self.penalty.operator) if self.penalty.active else None

    def __call__(self, training: Indices, codes: Indices, rows: Indices) -> Verdict:
        with within("data"):
            side = Side.of(self.data.take(training), self.penalty, self._form)
        room, rule, members = len(codes) - codes.max() - 1, self.penalty.lambda_, indicators(codes)
        roughness = side.roughness * room / (len(codes) - 1)
        if isinstance(rule, TargetDf):
            with within("discriminant_penalty"):
                rule = lambda_for_df(roughness, rule.df)
        elif isinstance(rule, str):
            lambdas, y = candidates(roughness)[::2], members - members.mean(axis=0)
            kept = 1 / (1 + np.outer(lambdas, roughness))
            pulls = side.vectors.T @ y
            errors = np.empty(len(lambdas))
            slack = np.maximum(1 - 1 / len(y) - kept @ side.vectors.T**2, 1e-9)
            for place, shares in enumerate(kept):
                errors[place] = np.sum(
                    ((y - side.vectors @ (shares[:, None] * pulls)) / slack[place, :, None]) ** 2
                )
            rule = float(choose(lambdas, errors[None], kept.sum(axis=1) > 0.9 * room)[0])
        if np.sum(rule * roughness < 1e-9) > room:
            raise InputError(
                f"With so little penalty, {len(codes)} curves can be separated whatever their classes. "
                "Use a larger lambda.",
                "discriminant_penalty",
            )
        gains = (1 + rule * roughness) ** -0.5
        axes = side.directions * gains[:, None]
        new = (self._space.data[rows] - side.space.center) * self._space.scales @ axes.T
        return _discriminate(self._space, side.vectors * gains, codes, new, axes, {"lambda": float(rule)})


def _discriminate(
    space: Space, scores: Array, codes: Indices, new: Array, axes: Array, chosen: dict[str, float]
) -> Verdict:
    """The scores' total sum of squares, with any penalty, is I. So that within classes is I less that between."""
    sizes = np.bincount(codes).astype(float)
    means = indicators(codes).T @ scores / sizes[:, None]
    _, singular, turns = np.linalg.svd(np.sqrt(sizes)[:, None] * means, full_matrices=False)
    turns, singular = turns[: len(sizes) - 1], singular[: len(sizes) - 1]
    whitening = turns.T * np.sqrt((len(codes) - len(sizes)) / np.maximum(1 - singular**2, 1e-12))
    gaps = ((new @ whitening)[:, None] - means @ whitening) ** 2
    probabilities = softmax(np.log(sizes) - gaps.sum(axis=2) / 2, axis=1)
    directions = turns @ axes
    factors = ratio(space.orientation(directions), np.linalg.norm(directions, axis=1))
    found = space.elements(directions * factors[:, None])
    return Verdict(probabilities.argmax(axis=1), probabilities, found, new @ turns.T * factors, chosen)


@dataclass(frozen=True)
class Logistic(_OnComponents):
    """Multinomial regression on the components. A slight ridge keeps it finite where the classes separate."""

    def __call__(self, training: Indices, codes: Indices, rows: Indices) -> Verdict:
        scores, axes = self._scores(training, codes)
        root, members = np.sqrt(len(codes)), indicators(codes)
        design = np.column_stack([np.ones(len(scores)), root * scores])
        own, count = design[training], members.shape[1]

        def misfit(coordinates: Array, _: Indices) -> Expansion:
            logs = log_softmax(own @ coordinates.reshape(count, -1).T, axis=1)
            spread = ((chances := np.exp(logs))[:, :, None] * own[:, None]).reshape(len(own), -1)
            curvature = (
                np.tile(spread.T @ own, count) * np.kron(np.eye(count), np.ones((own.shape[1],) * 2))
                - spread.T @ spread
            )
            return Expansion(
                np.array([-np.sum(members * logs)]),
                ((chances - members).T @ own).reshape(1, -1) / 2,
                curvature[None] / 2,
            )

        ridge = np.tile(np.append(1e-6, np.full(len(axes), _RIDGE)), count)
        slopes = minimize(misfit, np.zeros((1, len(ridge))), ridge, 1e-10).coefficients.reshape(count, -1)
        probabilities, effects = softmax(design[rows] @ slopes.T, axis=1), root * slopes[:, 1:]
        found = self._space.elements(effects @ axes)
        return Verdict(
            probabilities.argmax(axis=1),
            probabilities,
            found,
            scores[rows] @ effects.T,
            {"components": len(axes)},
        )
