"""y from x, by the canonical scores of a `cca`."""

from collections.abc import Callable
from dataclasses import replace
from math import isclose

import numpy as np

from fda_engine.arrays import Array
from fda_engine.basis.base import check_covers
from fda_engine.basis.quadrature import rule_for
from fda_engine.decomposition.space import Elements
from fda_engine.errors import InputError, within
from fda_engine.links import Functions
from fda_methods.cost import Cost
from fda_methods.method import Work
from fda_methods.methods.predict.spec import CcaModel, PredictResult, PredictSpec, open_new
from fda_methods.methods.predict.stated import Stated
from fda_methods.vocabulary.block import OpenBlock, Preparation
from fda_methods.vocabulary.observations import Shared
from fda_methods.vocabulary.preparation import Source
from fda_methods.vocabulary.roster import Roster
from fda_methods.vocabulary.sampling import Sampling
from fda_methods.vocabulary.sources import Sources, function_set
from fda_methods.vocabulary.tables import Columns, Variables, table_roster

Advance = Callable[[Array], Array]
"""From one step's scores to the next one's."""


def prepare(spec: PredictSpec, model: CcaModel) -> Work[PredictResult]:
    x = Stated.of(("x_weights", model.x_weights, None), ("x_mean", model.x_mean, None))
    y = Stated.of(("y_loadings", model.y_loadings, None), ("y_mean", model.y_mean, None))
    if len(x) != len(y):
        raise InputError("There must be one loading for each of x_weights.", "model", "y_loadings")
    spec.takes_only("cca", "steps", *["scalars"] * (not x.modes.dimensions))
    new, block = _open(spec, model, x)
    advance = _advance(x, y, new, block) if spec.steps > 1 else None
    roster = new.roster
    if advance:
        ids = [f"{name}+{ahead}" for name in roster.ids for ahead in range(1, spec.steps + 1)]
        roster = Roster.of(ids, len(ids), generated=True)

    def compute() -> PredictResult:
        steps = [x.scores(new.elements())]
        while advance and len(steps) < spec.steps:
            steps.append(advance(steps[-1]))
            if np.abs(steps[-1]).max() > 1e90:
                raise InputError(f"The forecast explodes within {len(steps)} steps. Take fewer.", "steps")
        found = y.combined(scores := np.stack(steps, axis=1).reshape(len(roster), -1))
        numbers = found.scalars[:, 0] if found.scalars.shape[1] == 1 else found.scalars
        predictions = function_set(y.names, found.dimensions, roster) if found.dimensions else numbers
        return PredictResult(
            ids=roster.ids, generated_ids=roster.mark, scores=scores, predictions=predictions
        )

    cost = new.cost.repeated(spec.steps) + y.cost(len(roster)) + Cost(seconds=5e-4 * spec.steps)
    return Work(compute, cost + Cost.of_passes(len(new.roster) * 8 * new.size, 10, 2), y.domain)


def _open(spec: PredictSpec, model: CcaModel, x: Stated) -> tuple[Variables, OpenBlock | None]:
    if x.modes.dimensions:
        sources = Sources.of(block := open_new(spec.data, None, "data"), x.names, model.preparation)
        for source, modes in zip(sources, x.modes.dimensions, strict=True):
            check_covers(source.basis.domain, modes.domain, "that of x_weights", "data")
        steps = model.preparation if isinstance(model.preparation, Preparation) else None
        return Variables(sources.roster, sources), replace(block, block=block.block.with_steps(steps))
    if spec.scalars is None:
        raise InputError("In this model x is a table. Give the new one as scalars.", "scalars")
    with within("scalars"):
        columns = Columns.of(spec.scalars, roster := table_roster(spec.scalars), model.x_names)
        if len(columns.names) != x.mean.scalars.size:
            raise InputError(f"The model takes {x.mean.scalars.size} scalars, not {len(columns.names)}.")
    return Variables(roster, columns=columns), None


def _advance(x: Stated, y: Stated, new: Variables, block: OpenBlock | None) -> Advance:
    """y is what follows x: as long a stretch, which replaces it; or its next few values, by which it slides."""
    pairs = list(zip(x.modes.dimensions, y.modes.dimensions, strict=False))
    if (
        pairs
        and x.names == y.names
        and all(isclose(own.basis.length, its.basis.length) for own, its in pairs)
    ):
        return _replacing(x, y)
    refusal = InputError(
        "To feed predictions back, y must continue x: curves as long as those of x; or the next values of a "
        "series whose last ones are the scalars of x, or its equally spaced samples with no derivative.",
        "steps",
    )
    if block is None:
        if y.modes.dimensions or new.columns is None:
            raise refusal
        return _sliding(
            new.columns.values,
            lambda scores: y.combined(scores).scalars,
            lambda window: x.scores(Elements([], window)),
        )
    if x.names or y.names or block.block.derivative or isinstance(block.content(), Functions):
        raise refusal
    observed = Sampling.of(block.block, block.content()).take()[1]
    if not isinstance(observed, Shared) or np.ptp(gaps := np.diff(observed.t)) > 1e-6 * gaps.mean():
        raise refusal
    # The window is already cut and transformed, and the predictions are taken to be on that scale.
    steps = block.block.model_copy(update={"window": None, "at": None, "transform": None})

    def following(scores: Array) -> Array:
        (dimensions, numbers), step = y.combined(scores), gaps.mean()
        return (
            dimensions[0](np.arange(dimensions[0].domain[0], dimensions[0].domain[1] + step / 2, step))
            if dimensions
            else numbers
        )

    def score(window: Array) -> Array:
        again = OpenBlock(steps, block.field, Roster.of(None, len(window)), Shared(observed.t, window))
        return x.scores(Elements.of([Source.of(again).curves()]))

    return _sliding(observed.values, following, score)


def _replacing(x: Stated, y: Stated) -> Advance:
    rows = np.vstack([np.zeros(len(y)), np.eye(len(y))])
    images = np.zeros((len(rows), len(x)))
    for modes, mean, predicted in zip(
        x.modes.dimensions, x.mean.dimensions, y.combined(rows).dimensions, strict=True
    ):
        moved = predicted.domain[0] - modes.domain[0]
        rule = rule_for(modes.domain, [modes.basis], [modes.basis if moved else predicted.basis])
        images += (predicted(rule.nodes + moved) - mean(rule.nodes)) * rule.weights @ modes(rule.nodes).T
    return lambda scores: images[0] + scores @ (images[1:] - images[0])


def _sliding(window: Array, following: Callable[[Array], Array], score: Callable[[Array], Array]) -> Advance:
    def advance(scores: Array) -> Array:
        nonlocal window
        window = np.hstack([window, following(scores)])[:, -window.shape[1] :]
        return score(window)

    return advance
