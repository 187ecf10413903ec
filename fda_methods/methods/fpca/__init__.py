"""The `fpca` method."""

import numpy as np

from fda_engine.decomposition.sparse import is_partial, is_sparse
from fda_engine.errors import InputError, within
from fda_engine.links import Functions
from fda_engine.samples import Samples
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
        remedy = "Its curves have bands" if asked[0] == "bootstrap" else "Use it on the curves that it gives"
        raise InputError(f'The estimator "pace" takes no {asked[0]}. {remedy}.', asked[0])
    outline = None if spec.estimator or spec.basis or spec.penalty else _irregular(block)
    if outline and asked and is_partial(outline):
        raise InputError(
            f'These curves miss long stretches of the domain, so they need "pace", which takes no {asked[0]}. '
            'Leave it out, or set the estimator "dense" to extrapolate each curve alone.',
            asked[0],
        )
    if spec.estimator == "pace" or (outline and not asked and is_sparse(outline)):
        return sparse.prepare(spec, block)
    if spec.level is not None:
        raise InputError('Only "pace" has analytic bands. For others, put level inside a bootstrap.', "level")
    return dense.prepare(spec, block)


def _irregular(block: OpenBlock) -> Samples | None:
    """The samples, unless they plainly are not sparse."""
    if isinstance(content := block.contents, dict | Functions) or block.block.at is not None:
        return None
    if isinstance(content, Shared) and len(content.t) > 15 and _looks_complete(content):
        return None
    with within(ids=block.roster.ids):
        return Sampling.of(block.block, block.content()).outline


def _looks_complete(content: Shared) -> bool:
    """Without a pass over a large sample: many gaps would show in a few curves, and a long one at a few points."""
    t, values = content.t, content.values
    quarters = np.abs(t[:, None] - np.linspace(t.min(), t.max(), 5)).argmin(axis=0)
    return not (np.isnan(values[:: len(values) // 100 + 1]).any() or np.isnan(values[:, quarters]).any())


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
