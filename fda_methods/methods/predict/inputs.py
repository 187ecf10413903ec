"""Each term's new covariate, matched to the others."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fda_engine.arrays import Array, Interval
from fda_engine.curves import Curves
from fda_engine.errors import InputError, within
from fda_engine.regression.terms import INTERCEPT
from fda_methods.cost import Cost
from fda_methods.methods.predict.spec import PredictSpec, RegressionModel, open_new
from fda_methods.methods.predict.terms import StatedTerm
from fda_methods.problems import listing, suggestion
from fda_methods.vocabulary.block import CurvesBlock, OpenBlock
from fda_methods.vocabulary.coefficients import CoefficientSet
from fda_methods.vocabulary.data import Data, DatasetCurves, JobCurves
from fda_methods.vocabulary.preparation import Source
from fda_methods.vocabulary.roster import Roster
from fda_methods.vocabulary.scalars import DatasetColumn, JobScalars, labels, numbers, roster_of


@dataclass(frozen=True)
class NewInputs:
    """`roster` names the predictions. `given` follows `terms`, each with the field that it came from."""

    terms: list[StatedTerm]
    roster: Roster
    given: list[tuple[Source | Array, tuple[str, ...]]]

    @classmethod
    def of(cls, spec: PredictSpec, model: RegressionModel) -> Self:
        terms, stated = _terms(spec, model)
        lagged = [term for term in terms if term.model.autoregressive]
        if spec.steps > 1 and not lagged:
            raise InputError("Only an autoregressive model can look several steps ahead.", "steps")

        opened = {term.name: _open(term, *stated[term.name]) for term in terms if term.name in stated}
        rosters = {
            name: each.roster if isinstance(each, OpenBlock) else each for name, each in opened.items()
        }
        starts = [rosters[term.name] for term in lagged if term.name in rosters]
        lead = next(iter(starts or ([] if lagged else rosters.values())), Roster.of(None, 1))
        for other in () if lagged else rosters.values():
            lead = lead.narrowed_to(other)
        roster = lead
        if lagged:  # a prediction is of what follows its start
            names = (
                lead.ids
                if starts
                else model.last_response.ids
                if isinstance(model.last_response, CoefficientSet)
                else None
            )
            ids = [f"{name}+{ahead}" for name in names or ["last"] for ahead in range(1, spec.steps + 1)]
            roster = Roster.of(ids, len(ids), generated=True)

        given: list[tuple[Source | Array, tuple[str, ...]]] = []
        for term in terms:
            own = lead if term.model.autoregressive else roster
            if term.name not in stated:
                given.append(
                    (_last_response(model) if term.model.autoregressive else np.ones(len(own)), ("model",))
                )
            elif isinstance(block := opened[term.name], OpenBlock):
                given.append((Source.of(block.matched_to(own)), block.field))
            else:
                value, field = _as_scalars(stated[term.name][0]), stated[term.name][1]
                with within(*field):
                    given.append(
                        (
                            term.level_codes(labels(value, own))
                            if term.type == "factor"
                            else numbers(value, own),
                            field,
                        )
                    )
        return cls(terms, roster, given)

    @property
    def cost(self) -> Cost:
        return sum((each.cost for each, _ in self.given if isinstance(each, Source)), Cost())

    def check(self, response: Interval) -> None:
        for term, (each, field) in zip(self.terms, self.given, strict=True):
            with within(*field):
                if term.takes_curves != isinstance(each, Source):
                    raise InputError(f"The last response does not suit the {term.type} term {term.name!r}.")
                if isinstance(each, Source):
                    term.check(each.basis, response)

    def values(self) -> list[Curves | Array]:
        return [each.curves() if isinstance(each, Source) else each for each, _ in self.given]


def _terms(
    spec: PredictSpec, model: RegressionModel
) -> tuple[list[StatedTerm], dict[str, tuple[Any, tuple[str, ...]]]]:
    """The model's terms, and the covariate that the spec gives each, with its field."""
    names = [name for name in model.terms if name != INTERCEPT]
    stated: dict[str, tuple[Any, tuple[str, ...]]] = {
        name: (value, ("covariates", name)) for name, value in spec.covariates.items()
    }
    for name in stated:
        if name not in names:
            raise InputError(
                f"The model has no term {name[:60]!r}. {suggestion(name, names)}", "covariates", name
            )
    left = [name for name in names if name not in stated]
    lagged = [name for name in left if model.terms[name].autoregressive]
    if spec.data is not None:
        if not lagged and len(left) != 1:
            raise InputError(
                f"The model has the terms {listing(names)}. Give each under covariates, by name.", "data"
            )
        stated |= dict.fromkeys(lagged or left, (spec.data, ("data",)))
    if missing := [name for name in left if name not in stated and name not in lagged]:
        raise InputError(f"The model also needs {listing(missing)}.", "covariates")

    scalar = model.fitted is None and any(
        isinstance(term.effect, float | dict) for term in model.terms.values()
    )
    terms = []
    for name, term in model.terms.items():
        curves = bool(term.autoregressive and not scalar) or isinstance(
            stated.get(name, [None])[0], CurvesBlock | Data
        )
        with within("model", "terms", name):
            terms.append(StatedTerm.of(name, term, scalar_response=scalar, given_curves=curves))
    return terms, stated


def _open(term: StatedTerm, value: Any, field: tuple[str, ...]) -> OpenBlock | Roster:
    if term.takes_curves:
        if isinstance(value, DatasetColumn):
            value = DatasetCurves(dataset=value.dataset, column=value.column)
        return open_new(value, term.model.preparation, *field)
    with within(*field):
        return roster_of(_as_scalars(value))


def _as_scalars(value: Any) -> Any:
    """A reference looks the same whether it is to curves or to scalars; the term says which it is."""
    if isinstance(value, JobCurves):
        return JobScalars(job=value.job, field=value.field)
    if isinstance(value, DatasetCurves) and value.column:
        return DatasetColumn(dataset=value.dataset, column=value.column)
    if isinstance(value, CurvesBlock | Data):
        raise InputError("This term takes one number or label for each observation, not curves.")
    return value


def _last_response(model: RegressionModel) -> Source | Array:
    if model.last_response is None:
        raise InputError("Give the observation that the forecast starts from.", "data")
    if isinstance(model.last_response, CoefficientSet):
        return Source.of(
            OpenBlock.of(CurvesBlock(data=model.last_response), "model", "last_response", bare=True)
        )
    return np.array([model.last_response])
