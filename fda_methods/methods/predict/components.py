"""New curves in the components of an `fpca`."""

import numpy as np

from fda_engine.basis.base import check_covers, check_inside
from fda_engine.curves import Surface
from fda_engine.decomposition.space import Elements
from fda_engine.decomposition.sparse import SparseModel
from fda_engine.errors import InputError, within
from fda_methods.cost import Cost
from fda_methods.method import Work
from fda_methods.methods.fpca.sparse import inference_cost, inferred
from fda_methods.methods.predict.spec import FpcaModel, PredictResult, PredictSpec, open_new
from fda_methods.methods.predict.stated import Stated
from fda_methods.vocabulary.block import Preparation
from fda_methods.vocabulary.sampling import Sampling
from fda_methods.vocabulary.sources import Sources
from fda_methods.vocabulary.tables import Columns


def prepare(spec: PredictSpec, model: FpcaModel) -> Work[PredictResult]:
    spec.takes_only("fpca", *["scalars"] * (model.scalar_loadings is not None))
    means = None if model.scalar_means is None else model.scalar_means[None]
    stated = Stated.of(("components", model.components, model.scalar_loadings), ("mean", model.mean, means))
    if model.noise_variance is not None:
        return _sparse(spec, model, stated, model.noise_variance)
    sources = Sources.of(open_new(spec.data, None, "data"), stated.names, model.preparation)
    for source, modes in zip(sources, stated.modes.dimensions, strict=True):
        check_covers(source.basis.domain, modes.domain, "the components'", "data")
    roster, values = sources.roster, None
    if model.scalar_loadings is not None:
        if spec.scalars is None or len(model.scalar_names or ()) != model.scalar_loadings.shape[1]:
            raise InputError(
                "These components have a scalar part. Give the new scalars, as the model names them.",
                "scalars",
            )
        with within("scalars"):
            values = Columns.of(spec.scalars, roster, model.scalar_names).values
    weights = (
        np.array([model.dimension_weights.get(name, 1.0) for name in stated.names or [""]]),
        model.scalar_weight,
    )

    def compute() -> PredictResult:
        scores = stated.scores(Elements.of(sources.curves(), values), *weights)
        # Smoothed components are not orthogonal, so the nearest curve is not their sum by the scores.
        gram = stated.modes.inner_products(stated.modes, *weights)
        rebuilt = stated.combined(scores @ np.linalg.pinv(gram))
        return PredictResult(
            ids=roster.ids,
            generated_ids=roster.mark,
            scores=scores,
            curves=sources.function_set(rebuilt.dimensions, roster),
            scalars=None if values is None else rebuilt.scalars,
        )

    cost = sources.cost + stated.cost(len(roster)) + Cost.of_passes(len(roster) * sources.resolution, 10, 2)
    return Work(compute, cost, stated.domain)


def _sparse(
    spec: PredictSpec, model: FpcaModel, stated: Stated, noise_variance: float
) -> Work[PredictResult]:
    mean, components = stated.mean.dimensions[0], stated.modes.dimensions[0]
    size, variances = mean.basis.size, model.variances
    surfaces = model.covariance, model.error_covariance, model.prior_covariance
    if stated.names or (
        any(each.coefficients.shape != (size, size) for each in surfaces if each)
        if model.covariance
        else variances is None or len(variances) != len(components)
    ):
        raise InputError(
            "With a noise_variance, a model needs plain components and their variances.", "model"
        )
    block = open_new(
        spec.data, model.preparation if isinstance(model.preparation, Preparation) else None, "data"
    )
    with within(*block.field, ids=block.roster.ids):
        sampling = Sampling.of(block.block, block.content())
    check_inside(mean.domain, sampling.outline.points, "data")

    def compute() -> PredictResult:
        if model.covariance:
            errors, prior = (
                Surface(mean.basis, mean.basis, each.coefficients) if each else None for each in surfaces[1:]
            )
            surface = Surface(mean.basis, mean.basis, model.covariance.coefficients)
            whole = SparseModel.of_surface(mean, surface, noise_variance, errors, prior)
        else:
            whole = SparseModel(mean, components, np.abs(np.asarray(variances)), noise_variance)
        return PredictResult(
            **inferred(whole, sampling.take()[0], len(components), block.roster, spec.level, spec.grid)
        )

    return Work(compute, inference_cost(sampling.outline, mean.basis, spec.grid), mean.domain)
