"""Choosing the λ of a canonical correlation."""

from collections.abc import Callable
from functools import cache

import numpy as np

from fda_engine.arrays import Array, deal, ratio, row_squares, triangular_root
from fda_engine.basis.penalty import Penalty, TargetDf
from fda_engine.decomposition.canonical import Side, check_determined
from fda_engine.errors import InputError, warn, within
from fda_engine.progress import stage, tracked
from fda_engine.smoothing.search import Search, choose, lambda_for_df
from fda_engine.smoothing.trials import coarse_candidates

MOST_LEFT_SINGLY = 150
_MOST_DF = 30
_BY_CHANCE = 2.5 * 2**0.5  # standard errors, which are √2 larger since each pair also trains for the others
Pair = tuple[float, float]


def given_lambdas(sides: tuple[Side, Side], penalties: tuple[Penalty, Penalty]) -> Pair:
    """Each λ without a look at the pairing. A searched one keeps a degree of freedom for ten pairs, up to 6."""

    def given(side: Side, penalty: Penalty) -> float:
        rule, rough = penalty.lambda_, side.roughness[side.roughness > 0]
        if isinstance(rule, TargetDf):
            with within("weight_penalty"):
                return lambda_for_df(side.roughness, rule.df)
        if not isinstance(rule, str):
            return float(rule)
        return lambda_for_df(rough, min(len(side.vectors) / 10, len(rough) / 2, 6)) if len(rough) else 0.0

    return given(sides[0], penalties[0]), given(sides[1], penalties[1])


def search_lambdas(
    sides: tuple[Side, Side], penalties: tuple[Penalty, Penalty], *, common: bool
) -> tuple[Pair, list[Search | None]]:
    """Maximise the correlation of the first pair's left-out scores: with one λ, or with each side's in turn."""
    lambdas = given_lambdas(sides, penalties)
    searched = [
        place
        for place in (0, 1)
        if isinstance(penalties[place].lambda_, str) and sides[place].roughness.any()
    ]
    searches: list[Search | None] = [None, None]
    if not searched:
        return lambdas, searches
    check_determined(*sides, lambdas)
    if len(sides[0].vectors) < 6:
        raise InputError("Leaving a pair out needs six or more. Give lambda as a number.", "weight_penalty")
    correlation = _held_out(*sides)
    turns = [searched] if common or len(searched) == 1 else [[0], [1], [0]]
    for turn, places in enumerate(turns):
        rough = [sides[place].roughness[sides[place].roughness > 0] for place in places]
        # A side may have up to a third as many degrees of freedom as observations. More could only fit noise.
        most = [np.sort(each)[: int(np.clip(len(sides[0].vectors) // 6, 1, _MOST_DF))][-1] for each in rough]
        choices = coarse_candidates(0.1 / max(most), 100 / min(each.min() for each in rough))

        def moved(value: float, places: list[int] = places, others: Pair = lambdas) -> Pair:
            return value if 0 in places else others[0], value if 1 in places else others[1]

        with stage(turn / len(turns), (turn + 1) / len(turns)):
            values = np.array([correlation(moved(each)) for each in tracked(choices.tolist())])
        lambdas = moved(float(choose(choices, -values[None])[0]))
        for place in places:
            searches[place] = Search("cv", choices, values)
    if correlation(lambdas) < np.tanh(_BY_CHANCE / np.sqrt(len(sides[0].vectors))):
        warn("No correlation of left-out scores beats chance, so the ones found may be chance too.")
        lambdas = given_lambdas(sides, penalties)  # the best by chance is often one that fits all the noise
    return lambdas, searches


def _held_out(x: Side, y: Side) -> Callable[[Pair], float]:
    count = len(x.vectors)
    folds = deal(row_squares(x.space.centered), count if count <= MOST_LEFT_SINGLY else 10)
    members = np.zeros((len(folds), len(folds[0])), dtype=np.int64)
    present = np.arange(members.shape[1]) < np.array([len(rows) for rows in folds])[:, None]
    members[present] = np.concatenate(folds)
    others = count - present.sum(axis=1)[:, None, None]

    @cache
    def prepared(place: int, lambda_: float) -> tuple[Array, Array, Array, Array]:
        """The whitened scores; and by fold the rows to take out, the whitening without them, and their own scores."""
        whitened = (x, y)[place].whitened(lambda_, 0.03)
        out = whitened[members] * present[:, :, None]
        shift = out.sum(axis=1, keepdims=True) / others
        removed = np.concatenate([out, shift * np.sqrt(others)], axis=1)
        _, singular, right = np.linalg.svd(triangular_root(removed), full_matrices=False)
        stretches = np.maximum(1 - singular**2, 1e-9) ** -0.5 - 1
        return whitened, removed, np.eye(right.shape[2]) + right.mT * stretches[:, None] @ right, out + shift

    def correlation(lambdas: Pair) -> float:
        sides = sorted(
            (prepared(place, value) for place, value in enumerate(lambdas)), key=lambda each: each[0].shape[1]
        )
        (few, few_removed, few_root, few_out), (many, many_removed, many_root, many_out) = sides
        whole = few.T @ many
        cross = few_root @ (whole - few_removed.mT @ many_removed) @ many_root
        left = np.linalg.eigh(cross @ cross.mT)[1][:, :, -1:]
        right = ratio(right := cross.mT @ left, np.linalg.norm(right, axis=1, keepdims=True))
        # Each fold's sign follows the whole sample's, which cannot change the product of a pair's scores.
        signs = np.where(np.linalg.eigh(whole @ whole.T)[1][:, -1] @ left < 0, -1, 1)
        first, second = (
            (each[:, :, 0] * signs)[present]
            for each in (few_out @ few_root @ left, many_out @ many_root @ right)
        )
        first, second = first - first.mean(), second - second.mean()
        return float(ratio(first @ second, float(np.linalg.norm(first) * np.linalg.norm(second))))

    return correlation
