"""The `fpca` method."""

import numpy as np

from fda_engine.decomposition.sparse import is_sparse
from fda_engine.errors import InputError, within
from fda_engine.links import Functions
from fda_methods.method import Method, Work
from fda_methods.methods.fpca import dense, sparse
from fda_methods.methods.fpca.spec import FpcaResult, FpcaSpec
from fda_methods.plots.variation import COMPONENTS
from fda_methods.vocabulary.block import OpenBlock
from fda_methods.vocabulary.observations import Shared
from fda_methods.vocabulary.sampling import Sampling

_DENSE_ONLY = ("derivative", "rotation", "dimension_weights", "scalars", "scalar_weight", "bootstrap")


def prepare(spec: FpcaSpec) -> Work[FpcaResult]:
    block = OpenBlock.of(spec)
    asked = [name for name in _DENSE_ONLY if getattr(spec, name)]
    if spec.estimator == "pace" and asked:
        raise InputError(
            f'The estimator "pace" takes no {asked[0]}. Use it on the curves that it gives.', asked[0]
        )
    if spec.estimator == "pace" or (
        not (spec.estimator or asked or spec.basis or spec.penalty) and _is_sparse(block)
    ):
        return sparse.prepare(spec, block)
    if spec.level is not None:
        raise InputError('Only "pace" has analytic bands. For others, put level inside a bootstrap.', "level")
    return dense.prepare(spec, block)


def _is_sparse(block: OpenBlock) -> bool:
    if isinstance(content := block.contents, dict | Functions) or block.block.at is not None:
        return False
    if (
        isinstance(content, Shared)
        and len(content.t) > 15
        and not np.isnan(content.values[:: len(content.values) // 100 + 1]).any()
    ):
        return False  # without a pass over a large, complete sample
    with within(ids=block.roster.ids):
        return is_sparse(Sampling.of(block.block, block.content()).outline)


METHOD = Method(
    "Functional principal components: plain, smoothed, rotated, vector-valued, hybrid or sparse.",
    FpcaSpec,
    (FpcaResult,),
    prepare,
    example={
        "method": "fpca",
        "data": {"dataset": "example:weather_temperature"},
        "basis": {"type": "fourier", "domain": [0, 365], "size": 65},
        "penalty": {"operator": "harmonic", "lambda": "gcv"},
        "components": 4,
    },
    plots=COMPONENTS,
)
