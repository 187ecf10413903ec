"""The `cluster` method."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from fda_engine.arrays import averaging
from fda_engine.errors import InputError
from fda_engine.exploration.clusters import Algorithm, Linkage, cluster
from fda_methods.cost import FLOPS, Cost
from fda_methods.method import JobSpec, Method, Work
from fda_methods.plots.exploration import CLUSTERS
from fda_methods.schema import WHOLE, Matrix, Result, Vector
from fda_methods.vocabulary.block import CurvesBlock
from fda_methods.vocabulary.coefficients import FunctionSet
from fda_methods.vocabulary.metrics import Metrics, MetricSpec, MetricsSpec, further_for
from fda_methods.vocabulary.roster import PerCurveResult
from fda_methods.vocabulary.tables import Variables
from fda_methods.vocabulary.training import KeepsTraining, Observations, Training

_MOST_SEARCHED = 10


class ClusterSpec(KeepsTraining, CurvesBlock, JobSpec):
    """Groups of like curves."""

    method: Literal["cluster"]
    algorithm: Algorithm | None = None
    """By default "kmeans"; "hierarchical" with a linkage; "kmedoids" if the metric is not Euclidean."""
    linkage: Linkage | None = None
    """By default "ward", which is R's ward.D2."""
    metric: MetricsSpec = MetricSpec()
    clusters: Annotated[int, Field(ge=1, le=1000), WHOLE] | Literal["auto"] = "auto"
    """"auto" is the count from 2 to 10 with the highest mean silhouette."""
    starts: Annotated[int, Field(ge=10, le=1000), WHOLE] = 10
    """Of "kmeans". Fewer than 300 curves get more, up to 100."""


class ClusterTraining(Training):
    method: Literal["cluster"]
    metric: MetricsSpec
    labels: list[Annotated[int, Field(ge=1, le=1000)]]
    rule: Literal["nearest_mean", "nearest"]
    """A new curve takes the label whose mean is nearest, or that of the nearest candidate."""
    candidates: list[Annotated[int, Field(ge=0)]] | None = None
    """Rows of the observations; by default all."""


class CountSearch(Result):
    clusters: list[int]
    silhouette: Vector


class ClusterResult(PerCurveResult):
    labels: list[int]
    """From 1, the largest cluster."""
    sizes: list[int]
    centers: FunctionSet
    """The means; for "kmedoids", the medoids."""
    medoids: list[str] | None = None
    silhouette: float
    """The mean of `silhouettes`."""
    silhouettes: Vector
    linkage: Matrix | None = None
    """SciPy's matrix: a row for each merge, with the two that merge, their distance and their count."""
    search: CountSearch | None = None
    training: ClusterTraining


def prepare(spec: ClusterSpec) -> Work[ClusterResult]:
    data = Variables.of(spec, further=further_for(spec.metric))
    roster, count, metrics = data.roster, len(data.roster), Metrics.of(spec.metric, data)
    algorithm = spec.algorithm or (
        "hierarchical" if spec.linkage else "kmeans" if metrics.euclidean else "kmedoids"
    )
    counts = [*range(2, min(_MOST_SEARCHED, count - 1) + 1)] if spec.clusters == "auto" else [spec.clusters]
    if count < 2 or not counts or counts[0] > count:
        raise InputError(
            f"{count} curves are too few for these clusters. Give more, or ask for fewer.", "clusters"
        )
    if spec.linkage and algorithm != "hierarchical":
        raise InputError('Only the algorithm "hierarchical" has a linkage. Remove it.', "linkage")
    if algorithm == "kmeans" and not metrics.euclidean:
        raise InputError(
            'Under this metric a mean is not the centre of a cluster. Use "kmedoids".', "algorithm"
        )

    def compute() -> ClusterResult:
        elements = data.elements()
        found = cluster(
            metrics.embed(elements)[0], algorithm, counts, spec.linkage or "ward", spec.starts, spec.seed or 0
        )
        medoids = found.medoids
        centers = elements.mixed(averaging(found.codes)) if medoids is None else elements.take(medoids)
        labels, numbers = (found.codes + 1).tolist(), list(range(1, centers.size + 1))
        # The centres alone serve for new curves, unless the metric was learned from all.
        compact, names = algorithm != "hierarchical" and not metrics.learns, [str(each) for each in numbers]
        kept = (
            Observations.of(data, centers, names)
            if compact
            else Observations.of(data, elements)
            if spec.keeps(data)
            else None
        )
        return ClusterResult(
            ids=roster.ids,
            generated_ids=roster.mark,
            labels=labels,
            sizes=np.bincount(found.codes).tolist(),
            centers=data.shown(centers, names),  # type: ignore[arg-type]
            medoids=None if medoids is None else [roster.ids[row] for row in medoids],
            silhouette=float(found.silhouettes.mean()),
            silhouettes=found.silhouettes,
            linkage=found.tree,
            search=CountSearch(clusters=counts, silhouette=found.averages) if len(counts) > 1 else None,
            training=ClusterTraining(
                method="cluster",
                observations=kept,
                metric=metrics.stated or spec.metric,
                labels=numbers if compact else labels,
                rule="nearest_mean" if algorithm == "kmeans" else "nearest",
                candidates=None if compact or medoids is None else medoids.tolist(),
            ),
        )

    total, pairs = sum(counts), count**2 / 2
    cost = data.cost + metrics.cost(pairs) + data.shown_cost(2 * counts[-1] + 4) + spec.training_cost(data)
    cost += Cost(4 * pairs * total / FLOPS, 4 * count * total, 14 * count)
    if algorithm == "kmeans":
        cost += Cost(
            10 * spec.starts * total * max(count, 300) * (4 * data.size / FLOPS + 4e-9),
            spec.starts * counts[-1] * (4 * count + 3 * data.size),
        )
    else:
        cost += Cost(pairs * (3e-8 if algorithm == "hierarchical" else 8e-9 * total), 4.2 * pairs)
    return Work(compute, cost, data.domain)


METHOD = Method(
    "Clusters of curves: hierarchical, k-means or k-medoids, under any metric.",
    ClusterSpec,
    (ClusterResult,),
    prepare,
    example={
        "method": "cluster",
        "data": {"dataset": "example:weather_temperature"},
        "algorithm": "hierarchical",
        "clusters": 4,
    },
    plots=CLUSTERS,
)
