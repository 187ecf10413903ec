"""The `smooth` method."""

from dataclasses import replace

import numpy as np

from fda_engine.errors import within
from fda_engine.smoothing import Smooth
from fda_engine.smoothing.bands import smooth_band
from fda_methods.cost import Cost
from fda_methods.method import Method, Work
from fda_methods.methods.smooth.fits import fitting
from fda_methods.methods.smooth.spec import SizeSearch, SmoothResult, SmoothSpec
from fda_methods.plots.smoothing import FITS
from fda_methods.vocabulary.bands import Band
from fda_methods.vocabulary.block import OpenBlock
from fda_methods.vocabulary.coefficients import coefficient_set, grid_points, point_count
from fda_methods.vocabulary.data import as_data
from fda_methods.vocabulary.dimensions import each_dimension, nested
from fda_methods.vocabulary.penalties import lambda_search
from fda_methods.vocabulary.previews import PREVIEW_SIZE, preview
from fda_methods.vocabulary.roster import PerCurveResult


def prepare(spec: SmoothSpec) -> Work[PerCurveResult]:
    block = OpenBlock.of(spec)
    return each_dimension(block, lambda name: _prepare_one(spec, block.dimension(name)))


def _prepare_one(spec: SmoothSpec, block: OpenBlock) -> Work[SmoothResult]:
    roster = block.roster
    with within(ids=roster.ids):
        sampling = spec.sampling(block)
        how = fitting(spec, sampling)

    def compute() -> SmoothResult:
        with within(ids=roster.ids):
            samples, observed = sampling.take()
            fit, band = how.fit(samples), None
            if spec.level is not None and isinstance(fit, Smooth):
                t = grid_points(spec.grid, fit.curves.domain)
                penalty = replace(how.penalty, local=True) if fit.local else how.penalty
                band = Band.of(
                    smooth_band(samples, fit, penalty, t, spec.level, spec.derivative), spec.level, t
                )
        plain, bounded = (fit, None) if isinstance(fit, Smooth) else (None, fit)
        sizes = plain.size_search if plain else None
        return SmoothResult(
            ids=roster.ids,
            generated_ids=roster.mark,
            curves=coefficient_set(fit.curves.derivative(spec.derivative), roster),
            lambda_=fit.lambdas if how.penalty.per_curve else float(fit.lambdas[0]),
            local=fit.local or None,
            df=fit.df,
            sse=fit.sse,
            gcv=fit.gcv,
            objective=bounded.objective if bounded else None,
            converged=bounded.converged.tolist() if bounded else None,
            thresholds=plain.thresholds if plain else None,
            search=lambda_search(fit.search),
            size_search=SizeSearch(size=sizes.sizes.astype(np.float64), values=sizes.values)
            if sizes
            else None,
            band=band,
            preview=None if spec.derivative else preview(observed, len(roster)),
            residuals=as_data(observed.less(fit.curves), roster) if spec.residuals else None,
        )

    size = how.basis.size
    cost = (
        how.cost
        + Cost(result=PREVIEW_SIZE)
        + Cost.of_functions(
            len(roster), (8 * size + 100 if spec.constraint and spec.derivative else size) + 12
        )
    )
    if spec.residuals:
        cost += Cost(result=2 * sampling.outline.value_count + 20 * len(roster))
    if spec.level is not None:
        values = len(roster) * point_count(spec.grid)
        cost += Cost(result=4 * values) + Cost.of_passes(values + sampling.outline.value_count, 100, 6)
    return Work(compute, cost, how.basis.domain)


METHOD = Method(
    "Penalised least-squares smoothing of sampled curves: plain, positive or monotone.",
    SmoothSpec,
    (SmoothResult, nested(SmoothResult)),
    prepare,
    example={
        "method": "smooth",
        "data": {"dataset": "example:weather_log_precipitation"},
        "basis": {"type": "fourier", "domain": [0, 365], "size": 65},
        "penalty": {"operator": "harmonic", "lambda": "gcv"},
    },
    plots=FITS,
)
