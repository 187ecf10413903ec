"""How much principal components change from one sample to another."""

from collections.abc import Sequence

import numpy as np

from fda_engine.arrays import Array
from fda_engine.basis.penalty import Operator
from fda_engine.decomposition.principal import PrincipalComponents
from fda_engine.decomposition.smoothed import Smoother
from fda_engine.decomposition.varimax import improve
from fda_engine.errors import InputError
from fda_engine.resampling.bootstrap import BootstrapPlan, Estimate, resampled_counts

_SPARE = 20
_PILOTS = 40


def bootstrap_components(
    fit: PrincipalComponents, operator: Operator, points: Sequence[Array], count: int, level: float, seed: int
) -> BootstrapPlan:
    """Bands for each dimension's components, then each one's mean, then the variances and any loadings.

    A replicate resamples the observations at the same λ. Its components keep their order, and take
    the signs nearest to the estimate's. They are found among the sample's leading ones, and the rest
    enter by one step of the power method.
    """
    space, (size, wanted) = fit.space, fit.scores.shape
    directions = Smoother(space, operator).directions(fit.lambda_)
    if len(directions) < wanted:
        message = f"Only {len(directions)} components have enough variance to resample. Ask for no more."
        raise InputError(message, "components")
    scores, gram, overlaps = space.centered @ directions.T, directions @ directions.T, fit.axes @ directions.T
    dimensions, numbers = space.elements(directions)
    readouts = [each(t) for each, t in zip(dimensions, points, strict=True)]
    deviations = [each(t) for each, t in zip(space.elements(space.centered).dimensions, points, strict=True)]
    nodes = space.at_nodes(directions) if fit.rotation is not None else None
    leading = scores[:, : wanted + _SPARE]

    def unit(mixes: Array) -> Array:
        lengths: Array = np.sqrt(np.maximum(np.vecdot(mixes @ gram, mixes), 1e-300))
        return mixes / lengths[:, :, None]

    def replicates(shares: Array) -> list[Array]:
        shifted = leading - (shares @ leading)[:, None]
        vectors = np.linalg.eigh((weighted := shifted.mT * shares[:, None]) @ shifted)[1][:, :, ::-1][
            :, :, :wanted
        ]
        mixes = (vectors.mT @ weighted).reshape(-1, size) @ scores
        mixes = mixes.reshape(len(shares), wanted, -1)
        # A resample of very few curves can lack a direction altogether.
        mixes[:, :, : leading.shape[1]] += 1e-12 * np.abs(mixes).max() * vectors.mT
        mixes = unit(mixes)
        if nodes is not None:
            left, _, right = np.linalg.svd(overlaps @ mixes.mT)
            mixes = left @ right @ mixes
            mixes = unit(improve(mixes @ nodes[0], nodes[1], 1e-3) @ mixes)
        mixes *= np.where(np.vecdot(mixes, overlaps) < 0, -1, 1)[:, :, None]
        own = (mixes.reshape(-1, len(gram)) @ scores.T).reshape(len(shares), wanted, size)
        variances = (own**2 @ shares[:, :, None] - (own @ shares[:, :, None]) ** 2) * size / (size - 1)
        means = [(shares @ each)[:, None] for each in deviations]
        return [
            *(mixes @ each for each in readouts),
            *means,
            variances,
            *[mixes @ numbers] * bool(numbers.size),
        ]

    modes, means = fit.modes, fit.means.dimensions
    centers = [each(t) for each, t in zip(modes.dimensions, points, strict=True)]
    values = [*centers, *(each(t) for each, t in zip(means, points, strict=True)), fit.variances[:, None]]
    values += [modes.scalars] * bool(numbers.size)
    origins = [
        0 * each if len(points) <= place < 2 * len(points) else each for place, each in enumerate(values)
    ]

    def draw(rng: np.random.Generator, draws: int) -> list[Array]:
        shares = resampled_counts(rng, size, draws) / size
        return [each - origin for each, origin in zip(replicates(shares), origins, strict=True)]

    # The plan measures deviations against a first standard error, which a few replicates give.
    pilot_rng = np.random.default_rng(seed)
    pilots = [
        np.concatenate(each) for each in zip(*(draw(pilot_rng, 4) for _ in range(_PILOTS // 4)), strict=True)
    ]
    estimates = [
        Estimate(each, each, np.sqrt((pilot**2).mean(axis=0)), size - 1)
        for each, pilot in zip(values, pilots, strict=True)
    ]
    width = max(size * leading.shape[1], wanted * (len(gram) + sum(map(len, points))))
    return BootstrapPlan(draw, estimates, count, level, seed, width)
