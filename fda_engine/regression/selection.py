"""Choosing each λ."""

from collections.abc import Callable, Mapping

import numpy as np

from fda_engine.arrays import Array
from fda_engine.basis.penalty import TargetDf
from fda_engine.errors import within
from fda_engine.regression.criteria import HeldOutError, separable_criterion
from fda_engine.regression.design import Design
from fda_engine.regression.path import Path, least_solvable, middle_lambda
from fda_engine.regression.terms import INTERCEPT, term_field
from fda_engine.smoothing.search import Search, candidates, choose, lambda_for_df

_MOST_SWEEPS = 12

Freedom = Callable[[Array, float], float]
"""From a knob's positive, finite roughnesses and its present λ, to the degrees of freedom that they should keep."""


def searched(design: Design) -> list[int]:
    return [
        place
        for place, knob in enumerate(design.knobs)
        if isinstance(knob.penalty.lambda_, str) and knob.roughness[~design.absent].any()
    ]


def blind_lambdas(design: Design) -> Array:
    """λ chosen without a look at the response, as a permutation test needs.

    Of its penalised degrees of freedom, a searched effect keeps half over t and a fifth over s.
    The intercept keeps 95%, since what it misses of the mean would be put down to the covariates.
    """

    def share(place: int) -> Freedom:
        knob = design.knobs[place]
        kept = 0.2 if knob.argument == "s" else 0.95 if design.terms[knob.term].name == INTERCEPT else 0.5
        return lambda roughness, _: kept * len(roughness)

    rules = [knob.penalty.lambda_ for knob in design.knobs]
    lambdas = np.array(
        [x if isinstance(x, float | int) else middle_lambda(design, j) for j, x in enumerate(rules)], float
    )
    return _meet_df(design, lambdas, {place: share(place) for place in searched(design)})


def undersmoothed(design: Design, lambdas: Array) -> Array:
    """Searched λ, lowered until the bias is small beside the noise, as a band or a nuisance term needs.

    A λ that is best for estimation balances the two (Hall 1992, Annals of Statistics 20).
    """

    def more(roughness: Array, value: float) -> float:
        return min(1.5 * float((1 / (1 + value * roughness)).sum()) + 2.5, 0.9 * len(roughness))

    return np.minimum(lambdas, _meet_df(design, lambdas, dict.fromkeys(searched(design), more)))


def search_lambdas(
    design: Design, start: Array | None = None, dispersion: float | None = None
) -> tuple[Array, dict[int, Search]]:
    """Minimise each λ's criterion over its whole range in turn, until none moves."""
    lambdas, places = blind_lambdas(design) if start is None else start.copy(), searched(design)
    searches: dict[int, Search] = {}
    held_out = HeldOutError(design, lambdas) if places and not design.layout.separable else None
    settled = 0
    for place in places[::-1] * _MOST_SWEEPS:
        path, rule = Path.of_all_curves(design, lambdas, place), design.knobs[place].penalty.lambda_
        assert isinstance(rule, str)
        if len(choices := candidates(path.roughness)) > 1:
            tried = np.append(choices, lambdas[place])
            if held_out is None:
                values, interpolating = separable_criterion(
                    design, path, tried, design.knobs[place].penalty, dispersion
                )
            else:
                values, interpolating = held_out(lambdas, place, path.middle, tried), None
            searches[place] = Search(rule, choices, values[:-1])
            lambdas[place] = choose(
                choices, values[None, :-1], None if interpolating is None else interpolating[:-1]
            )[0]
            if held_out is not None:
                lambdas[place] = least_solvable(design, lambdas, place)
            lambdas = _meet_df(design, lambdas, {})
            gain = values[-1] - values.min()
            settled = settled if gain <= (1e-4 if rule == "reml" else 1e-6 * values.min()) else 0
        if (settled := settled + 1) >= len(places):
            break
    return lambdas, searches


def _meet_df(design: Design, lambdas: Array, freedoms: Mapping[int, Freedom]) -> Array:
    """Set each λ that has a df target or one of `freedoms`, given the rest."""
    targets = {
        place: knob.penalty.lambda_.df
        for place, knob in enumerate(design.knobs)
        if isinstance(knob.penalty.lambda_, TargetDf) and not design.absent[design.unknowns[knob.term]].all()
    }
    given, lambdas = lambdas, lambdas.copy()
    for _ in range(50 if targets else 1):
        before = lambdas.copy()
        for place in sorted({*targets, *freedoms}):
            roughness, term = Path.of_all_curves(design, lambdas, place).roughness, design.knobs[place].term
            if place in targets:
                free = np.count_nonzero(~design.absent[design.unknowns[term]]) - np.count_nonzero(roughness)
                with within(*term_field(design.terms[term].name)):
                    lambdas[place] = lambda_for_df(
                        np.append(np.zeros(free), roughness[roughness > 0]), targets[place]
                    )
            elif len(rough := roughness[(roughness > 0) & np.isfinite(roughness)]):
                lambdas[place] = lambda_for_df(rough, freedoms[place](rough, given[place]))
        if np.allclose(lambdas, before, rtol=1e-6, atol=0):
            break
    return lambdas
