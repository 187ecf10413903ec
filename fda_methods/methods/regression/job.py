"""From a regression's spec to its result."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from fda_engine import regression as engine
from fda_engine.arrays import Array
from fda_engine.errors import InputError, within
from fda_engine.regression.families import Family, mean_of, variance_of
from fda_engine.regression.uncertainty import Inference, Readout
from fda_engine.resampling import Plan, Plans, Tally, bootstrap
from fda_methods.method import Pending, Work
from fda_methods.methods.regression.estimate import estimate_cost
from fda_methods.methods.regression.outline import Outline
from fda_methods.methods.regression.result import RegressionResult, report
from fda_methods.methods.regression.spec import RegressionSpec
from fda_methods.problems import suggestion
from fda_methods.vocabulary.bands import Band, check_one_kind
from fda_methods.vocabulary.coefficients import grid_points
from fda_methods.vocabulary.dimensions import common_domain
from fda_methods.vocabulary.permutation import PermutationTest


def prepare(spec: RegressionSpec) -> Work[RegressionResult]:
    outline, options = Outline.of(spec), spec.permutation_test
    names = [term.sketch.name for term in outline.terms]
    if options:
        if not spec.terms or len(outline.roster) < 2:
            raise InputError(
                "A permutation test needs a term and two or more observations.", "permutation_test"
            )
        if options.term is not None and options.term not in spec.terms:
            hint = suggestion(options.term, list(spec.terms))
            raise InputError(
                f"There is no term {options.term[:60]!r} to test. {hint}", "permutation_test", "term"
            )
    check_one_kind(spec.bootstrap, spec.level)
    if spec.bootstrap and spec.bootstrap.scheme == "residual" and spec.family != "gaussian":
        raise InputError(
            f'The residuals of a {spec.family} model are not alike. Use "pairs".', "bootstrap", "scheme"
        )
    strata = options.strata_of(outline.roster) if options else None

    def compute() -> RegressionResult | Pending[RegressionResult]:
        model, seed = outline.model(), spec.seed or 0
        design = model.design()
        # Workers that only permute never pay for the search of λ.
        fit = cache(lambda: model.fit(design))
        plans: list[Plan] = []
        if options:
            blind = model.design(blind=True) if model.reduced else design
            test = engine.FTest(
                model, blind, options.points, None if options.term is None else names.index(options.term)
            )
            plans.append(permutations := test.plan(options.count, options.alpha, seed, strata))
        banding = _Banding(spec, fit()) if spec.bootstrap or spec.level else None
        plans += [banding.plan] if banding and banding.plan else []
        joint = Plans(plans)

        def finish(tally: Tally) -> RegressionResult:
            tested = None
            if options:
                lambdas = {
                    names[knob.term]
                    + (".s" if knob.argument == "s" and model.terms[knob.term].basis else ""): float(value)
                    for knob, value in zip(blind.knobs, test.lambdas, strict=True)
                }
                concluded = permutations.conclude(joint.part(tally, permutations))
                tested = PermutationTest.of(concluded, options, lambdas, pointwise=not model.scalar)
            if banding is None:
                return report(outline, fit(), _inference_if_cheap(fit()), [None] * (len(names) + 1), tested)
            bands = banding.bands(joint.part(tally, banding.plan) if banding.plan else {})
            return report(outline, fit(), banding.inference, bands, tested)

        return Pending(joint, finish) if plans else finish({})

    bases = [
        each for term in outline.terms for each in (term.sketch.basis, term.sketch.covariate.basis) if each
    ]
    bases += [] if isinstance(outline.response, np.ndarray) else [outline.basis]
    return Work(compute, estimate_cost(outline), common_domain(basis.domain for basis in bases))


def _inference_if_cheap(fit: engine.Fit) -> Inference | None:
    with suppress(InputError):  # a model that leaves no residual has no bands
        return Inference(fit) if fit.model.scalar else None
    return None


class _Banding:
    """The bands that a spec asks for: analytic, or from a bootstrap `plan`."""

    def __init__(self, spec: RegressionSpec, fit: engine.Fit) -> None:
        options, model = spec.bootstrap, fit.model
        with within("bootstrap" if options else "level"):
            self.inference = Inference(fit)
        points = options.points if options else 101 if spec.grid is None else spec.grid
        t = np.zeros(1) if model.scalar else grid_points(points, model.response.domain)
        self._fit, self._level = fit, options.level if options else spec.level or 0
        self._readout = Readout(model.terms, t, points)
        self._estimates = self.inference.uncertainty.estimates(self._readout, fit.coefficients)
        self.plan = options and self.inference.bootstrap(
            self._readout, self._estimates, options.scheme, options.count, options.level, spec.seed or 0
        )

    def bands(self, tally: Tally) -> list[Band | None]:
        *effects, fitted = (
            self.plan.conclude(tally) if self.plan else [each.band(self._level) for each in self._estimates]
        )
        model, t = self._fit.model, self._readout.t
        found: list[Band | None] = [
            Band.of(band, self._level, t, s) if term.basis else Band.of(band, self._level, s)
            for band, term, s in zip(effects, model.terms, self._readout.s, strict=True)
        ]
        fitted = on_response_scale(fitted, self._estimates[-1].value, model.family)
        return [*found, Band.of(fitted, self._level, None if model.scalar else t)]


def on_response_scale(band: bootstrap.Band, linear: Array, family: Family) -> bootstrap.Band:
    """The limits go through the link, and the standard error by its slope."""
    limits = {name: mean_of(family, each) for name, each in vars(band).items() if each is not None}
    return replace(band, **limits | {"standard_error": band.standard_error * variance_of(family, linear)})
