"""The `item_response` method."""

from typing import Literal

import numpy as np

from fda_engine import items
from fda_engine.arrays import Array
from fda_engine.basis import Basis, BSpline
from fda_engine.basis.penalty import NO_PENALTY, Penalty
from fda_engine.errors import InputError, warn, within
from fda_engine.items.curves import LEAST_ANSWERS
from fda_engine.progress import stage
from fda_methods.cost import FLOPS, Cost
from fda_methods.datasets import Dataset
from fda_methods.inputs import DatasetReference, current_inputs
from fda_methods.method import JobSpec, Method, Work
from fda_methods.plots.models import ITEMS
from fda_methods.schema import GappyMatrix, GappyVector, Ids, Result, Spec, Vector
from fda_methods.vocabulary.bases import BasisSpec, Setting
from fda_methods.vocabulary.coefficients import CoefficientSet, coefficient_set
from fda_methods.vocabulary.penalties import HeldOutPenalty, LambdaSearch, lambda_search
from fda_methods.vocabulary.roster import PerCurveResult, Roster
from fda_methods.vocabulary.scalars import Labels, levels

_DOMAIN = (-3.0, 3.0)


class NamedAnswers(Spec):
    values: GappyMatrix
    ids: Ids | None = None
    """Of the people."""
    items: Ids | None = None


class DatasetAnswers(DatasetReference):
    """A row for each person."""

    columns: Ids | None = None
    """The items. By default every column that holds only 0, 1 and gaps."""


class ItemResponseSpec(JobSpec):
    """Smooth curves of each item's log-odds against a standard normal ability, by penalised EM."""

    method: Literal["item_response"]
    responses: GappyMatrix | NamedAnswers | DatasetAnswers
    """As [person][item]: 1 is right, 0 is wrong, and null was not answered."""
    basis: BasisSpec | None = None
    """Of the log-odds. By default 11 cubic B-splines; its domain is by default [−3, 3]."""
    penalty: HeldOutPenalty | None = None
    """By default on D², unless a basis is given: then there is none. Under D² the smoothest curves are logistic."""
    groups: Labels | None = None
    """Also give each group's own item curves."""


class Logistic(Result):
    """P = guessing + (1 − guessing) / (1 + exp(−discrimination·(θ − difficulty))), for each item."""

    discrimination: Vector
    difficulty: Vector
    guessing: Vector | None = None
    log_likelihood: float
    converged: bool


class DifferentialFunctioning(Result):
    groups: list[str]
    log_odds: dict[str, CoefficientSet]
    ability_means: Vector
    ability_deviations: Vector
    differences: GappyMatrix
    """As [item][group]: the group's chance less everyone's at equal ability, on average; null for too few answers."""
    areas: GappyVector
    """For each item, the widest gap between two groups' chances, averaged over ability."""


class ItemResponseResult(PerCurveResult):
    items: list[str]
    log_odds: CoefficientSet
    probabilities: CoefficientSet
    abilities: Vector
    """Each person's posterior mean."""
    ability_errors: Vector
    """Its posterior standard deviation."""
    arc_length: CoefficientSet
    """∫‖DP‖ over all items, up to each ability."""
    arc_length_scores: Vector
    """That at each person's ability."""
    log_likelihood: float
    df: float
    """Summed over the items."""
    lambda_: float
    converged: bool
    search: LambdaSearch | None = None
    differential_functioning: DifferentialFunctioning | None = None
    two_parameter: Logistic
    three_parameter: Logistic
    """With a Beta(2, 8) prior on guessing."""


def prepare(spec: ItemResponseSpec) -> Work[ItemResponseResult]:
    with within("responses"):
        roster, names, responses = _read(spec.responses)
        _check(roster, names, responses)
    penalty = spec.penalty.build() if spec.penalty else NO_PENALTY if spec.basis else Penalty(2, "reml")
    order = max(4, penalty.order + 2)
    with within("basis"):
        basis: Basis = (
            spec.basis.build(Setting(np.array(_DOMAIN)))
            if spec.basis
            else BSpline.uniform(_DOMAIN, order + 7, order)
        )
        basis.check_derivative(1)
        if not -10 <= basis.domain[0] < 0 < basis.domain[1] <= 10:
            raise InputError(
                "Ability is standard normal, so the domain must lie about 0, within ±10.", "domain"
            )
    penalty.check(basis)
    with within("groups"):
        groups = None if spec.groups is None else levels(spec.groups, roster)
        if groups and (len(groups[0]) < 2 or np.bincount(groups[1]).min() < 2):
            raise InputError("Comparing needs two or more groups, each of two or more people.")

    def compute() -> ItemResponseResult:
        answers = items.Answers.of(responses, basis.domain)
        with stage(0, 0.7):
            fit = items.fit_item_curves(answers, basis, penalty)
        if not fit.converged:
            warn(
                "The item curves were still changing when EM stopped. Use a larger lambda or a smaller basis."
            )
        (two, three), length, compared = items.fit_logistic(answers), items.arc_length(fit.log_odds), None
        if groups:
            found = items.group_curves(answers, fit, penalty, groups[1])
            for item, group in np.argwhere(np.isnan(found.differences))[:1]:
                warn(
                    f"Where a group gave an item under {LEAST_ANSWERS} answers, as {groups[0][group]!r} did "
                    f"{names[item]!r}, it is left out of that item's comparison."
                )
            compared = DifferentialFunctioning(
                groups=groups[0],
                log_odds={
                    name: coefficient_set(each, names)
                    for name, each in zip(groups[0], found.log_odds, strict=True)
                },
                ability_means=found.centers,
                ability_deviations=found.spreads,
                differences=found.differences,
                areas=found.areas,
            )
        return ItemResponseResult(
            ids=roster.ids,
            generated_ids=roster.mark,
            items=names,
            log_odds=coefficient_set(fit.log_odds, names),
            probabilities=coefficient_set(items.chances(fit.log_odds), names),
            abilities=fit.abilities,
            ability_errors=fit.ability_errors,
            arc_length=coefficient_set(length, ["arc length"]),
            arc_length_scores=length(fit.abilities)[0],
            log_likelihood=fit.log_likelihood,
            df=float(fit.df.sum()),
            lambda_=fit.lambda_,
            converged=fit.converged,
            search=lambda_search(fit.search),
            differential_functioning=compared,
            two_parameter=Logistic(**vars(two)),
            three_parameter=Logistic(**vars(three)),
        )

    step = (
        5e-4
        + len(roster) * 41 * (8 * len(names) / FLOPS + 1e-8)
        + len(names) * basis.size**2 * (400 + basis.size) / FLOPS
    )
    cost = Cost(
        110 * step, 8 * responses.size + 200 * len(roster) + 20 * len(names) * basis.size**2, 8 * len(roster)
    )
    cost += Cost.of_functions(len(names) * (2 + len(groups[0] if groups else ())) + 3, 10 * basis.size + 100)
    return Work(compute, cost, basis.domain)


def _read(given: Array | NamedAnswers | DatasetAnswers) -> tuple[Roster, list[str], Array]:
    if isinstance(given, DatasetAnswers):
        dataset = Dataset(current_inputs().dataset(given.dataset))
        columns = {name: dataset.column(name, "columns") for name in given.columns or dataset.column_names}
        found = {name: cells for name, (_, cells) in columns.items() if not isinstance(cells, list)}
        if given.columns and (labels := [name for name in columns if name not in found]):
            raise InputError(
                f"The column {labels[0]!r} holds labels. Score it as 1 for right and 0 for wrong.", "columns"
            )
        found = {
            name: cells
            for name, cells in found.items()
            if given.columns or np.isin(np.nan_to_num(cells), (0, 1)).all()
        }
        if not found:
            raise InputError(
                "No column of this dataset holds only 0, 1 and gaps. Score the answers first.", "dataset"
            )
        return next(iter(columns.values()))[0], list(found), np.column_stack(list(found.values()))
    named = given if isinstance(given, NamedAnswers) else NamedAnswers.model_construct(values=given)
    count = named.values.shape[1]
    if named.items and not len(named.items) == len(set(named.items)) == count:
        raise InputError(f"There are {count} items. Give each a name of its own.", "items")
    return (
        Roster.of(named.ids, len(named.values)),
        named.items or [f"item{j + 1}" for j in range(count)],
        named.values,
    )


def _check(roster: Roster, names: list[str], responses: Array) -> None:
    if (odd := ~np.isnan(responses) & (responses != 0) & (responses != 1)).any():
        person, item = np.argwhere(odd)[0]
        raise InputError(
            f"The answer of {roster.ids[person]!r} to {names[item]!r} is {responses[person, item]:g}. "
            "Write 1 for right, 0 for wrong, and null for none."
        )
    if min(responses.shape) < 3:
        raise InputError("Abilities and item curves need three or more people, and three or more items.")
    if (unseen := np.isnan(responses).all(axis=0)).any():
        raise InputError(f"Nobody answered {names[unseen.argmax()]!r}. Leave it out.")
    if np.nanmin(responses) == np.nanmax(responses):
        raise InputError("All the answers are alike, so they say nothing of ability.")


METHOD = Method(
    "Smooth item response curves and abilities, from right and wrong answers.",
    ItemResponseSpec,
    (ItemResponseResult,),
    prepare,
    example={
        "method": "item_response",
        "responses": {"dataset": "example:simulated_answers"},
        "penalty": {"lambda": 5},
    },
    plots=ITEMS,
)
