"""The `depth` method."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fda_engine.arrays import Array, Indices
from fda_engine.decomposition.space import Elements
from fda_engine.errors import InputError, within
from fda_engine.exploration.depth import Depth, deepest_first, trimmed_mean
from fda_engine.progress import stage
from fda_methods.cost import Cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.plots.exploration import DEPTHS
from fda_methods.schema import Matrix, Result, Vector
from fda_methods.vocabulary.block import CurvesBlock
from fda_methods.vocabulary.coefficients import FunctionSet
from fda_methods.vocabulary.data import Data
from fda_methods.vocabulary.depths import DepthOptions, Depths
from fda_methods.vocabulary.metrics import further_for
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.scalars import Labels, levels
from fda_methods.vocabulary.tables import ScalarsBlock, Table, Variables
from fda_methods.vocabulary.training import KeepsTraining, Observations, Training


class DepthSpec(KeepsTraining, DepthOptions, CurvesBlock, JobSpec):
    """How central each curve, or each row of a table, is in a sample."""

    method: Literal["depth"]
    data: Data | None = None  # type: ignore[assignment]
    scalars: Table | None = None
    """A table, in place of data."""
    reference: CurvesBlock | ScalarsBlock | None = None
    """The sample; by default the data. Steps that it does not name are those of the data."""
    groups: Labels | None = None
    """Each curve's depth is then that in its own group."""
    trim: Annotated[float, Field(ge=0, lt=1)] = 0.1
    """The share of the curves, the least deep, that `trimmed_mean` leaves out."""


class DepthTraining(Training):
    method: Literal["depth"]
    options: DepthOptions
    seed: Annotated[int, Field(ge=0, lt=2**63)]


class GroupDepths(Result):
    levels: list[str]
    medians: list[str]


class DepthResult(PerCurveResult):
    depths: Vector
    median: str
    """The id of the deepest."""
    order: list[str]
    """The ids, deepest first."""
    median_curve: FunctionSet | Matrix
    trimmed_mean: FunctionSet | Matrix
    """With groups, this and `median_curve` have one for each. For a table they are rows."""
    bandwidth: float | None = None
    groups: GroupDepths | None = None
    group_depths: Matrix | None = None
    """As [curve][group]: the axes of a DD-plot."""
    training: DepthTraining
    """The reference; with groups, all of them together."""


def prepare(spec: DepthSpec) -> Work[DepthResult]:
    if (spec.data is None) == (spec.scalars is None):
        raise InputError("Give either data, for curves, or scalars, for a table.", "data")
    if spec.reference and spec.groups is not None:
        raise InputError("The groups are each other's reference. Give groups or a reference.", "groups")
    if spec.scalars is None:
        data = Variables.of(spec, further=further_for(spec.metric))
    elif steps := [
        name
        for name in CurvesBlock.model_fields
        if (value := getattr(spec, name)) is not None and (name != "derivative" or value)
    ]:
        raise InputError("This is for curves, and a table was given. Remove it.", steps[0])
    else:
        data = Variables.of(ScalarsBlock.model_construct(scalars=spec.scalars))
    roster, ids = data.roster, data.roster.ids
    sample = (
        data.like(spec.reference, "reference", steps=spec, further=further_for(spec.metric))
        if spec.reference
        else data
    )
    depths = Depths.of(spec, sample, spec.seed)
    with within("groups"):
        names, codes = (
            levels(spec.groups, roster) if spec.groups is not None else ([], np.zeros(len(ids), int))
        )
    if names and depths.metrics.supervised:
        raise InputError('The metric "pls" cannot be fitted within each group. Use "pca".', "metric")

    def compute() -> DepthResult:
        elements, groups = data.elements(), [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
        reference = sample.elements() if spec.reference else None
        if names:
            settled, within_groups = _by_group(depths.depth, elements, groups)
            found = within_groups[np.arange(len(ids)), codes]
        else:
            found, settled = depths.depth.settled(elements, reference)
        order = deepest_first(found)
        medians = np.array([order[codes[order] == code][0] for code in range(len(groups))])
        kept = Observations.of(sample, reference or elements) if spec.keeps(sample) else None
        return DepthResult(
            ids=ids,
            generated_ids=roster.mark,
            depths=found,
            median=ids[order[0]],
            order=[ids[row] for row in order],
            median_curve=data.shown(elements.take(medians), names or [ids[order[0]]]),
            trimmed_mean=data.shown(
                trimmed_mean(elements, found, spec.trim, groups), names or ["trimmed mean"]
            ),
            bandwidth=settled.bandwidth,
            groups=GroupDepths(levels=names, medians=[ids[row] for row in medians]) if names else None,
            group_depths=within_groups if names else None,
            training=DepthTraining(
                method="depth", observations=kept, options=depths.stated(settled.bandwidth), seed=settled.seed
            ),
        )

    cost = data.cost + depths.cost(len(ids), len(sample.roster) if spec.reference else None)
    cost += depths.cost(len(ids), len(ids) // len(names)).repeated(len(names)) if names else Cost()
    cost += data.shown_cost(2 * len(names) + 4) + Cost(
        memory=len(ids) * len(names), result=len(ids) * (10 + len(names))
    )
    cost += spec.training_cost(sample) + (sample.cost if spec.reference else Cost())
    return Work(compute, cost, data.domain)


def _by_group(depth: Depth, elements: Elements, groups: list[Indices]) -> tuple[Depth, Array]:
    """The depth with its one bandwidth, and every curve's in each group."""
    share, columns = 1 / (1 + len(groups)), []
    with stage(0, share):
        depth = depth.shared_by(elements)
    for place, rows in enumerate(groups, 1):
        with stage(place * share, (place + 1) * share):
            columns.append(depth(elements, elements.take(rows)))
    return depth, np.column_stack(columns)


METHOD = Method(
    "Depths of curves or of a table's rows, with the median and the trimmed mean.",
    DepthSpec,
    (DepthResult,),
    prepare,
    example={"method": "depth", "data": {"dataset": "example:weather_temperature"}, "depth": "modified_band"},
    plots=DEPTHS,
)
