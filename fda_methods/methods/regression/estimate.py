"""What a regression will cost."""

from functools import cached_property

from fda_engine import regression as engine
from fda_engine.basis import Grid
from fda_engine.basis.quadrature import rule_for
from fda_engine.regression.criteria import fold_count
from fda_engine.regression.layout import looks_separable
from fda_methods.cost import ELEMENTS, FLOPS, Cost
from fda_methods.methods.regression.outline import Outline
from fda_methods.vocabulary.coefficients import point_count
from fda_methods.vocabulary.preparation import Source


def estimate_cost(outline: Outline) -> Cost:
    sizes = _Sizes(outline)
    return sizes.assembling() + sizes.fitting() + sizes.testing() + sizes.banding()


def _is_reduced(covariate: engine.Covariate) -> bool:
    return isinstance(covariate, engine.Integral) and covariate.reduction is not None


def _channel_count(covariate: engine.Covariate) -> int:
    if isinstance(covariate, engine.Factor):
        return covariate.level_count
    if isinstance(covariate, engine.Integral) and covariate.reduction:
        return covariate.reduction.components if isinstance(covariate.reduction.components, int) else 20
    return covariate.basis.size if covariate.basis else 1


class _Sizes:
    def __init__(self, outline: Outline) -> None:
        self.outline, self.spec, self.basis = outline, outline.spec, outline.basis
        self.terms = terms = [each.sketch for each in outline.terms]
        self.count, self.scalar = len(outline.roster), not isinstance(outline.response, Source)
        self.separable = self.scalar or looks_separable(terms)
        domain = self.basis.domain
        self.nodes = len(rule_for(domain, [self.basis], *(term.factors(domain) for term in terms)).nodes)

        self.channels = self.varying = self.unknowns = self.stored = self.surfaces = 0
        self.functions = 1
        for term in terms:
            channels, functions = _channel_count(term.covariate), term.basis.size if term.basis else 1
            self.channels += channels
            self.varying += channels * term.covariate.varies
            self.unknowns += channels * functions
            self.stored += (term.covariate.basis.size if term.covariate.basis else channels) * functions
            self.surfaces += bool(term.basis and term.covariate.basis)
            self.functions = max(self.functions, functions)

    @property
    def reducing(self) -> Cost:
        """Finding the components of the covariates that are reduced to some."""
        return sum(
            (
                Cost.of_components(self.count, each.source.basis.size, _channel_count(each.sketch.covariate))
                for each in self.outline.terms
                if each.source and _is_reduced(each.sketch.covariate)
            ),
            Cost(),
        )

    def assembling(self) -> Cost:
        """Preparing the inputs, their channels and bases, and the plain result."""
        cost = Cost(
            2e-3,
            result=self.stored + 1500 * len(self.terms),
            functions=len(self.terms),
            surfaces=self.surfaces,
        )
        cost += self.reducing + Cost.of_functions(2 * self.count, self.basis.size)
        cost += Cost.of_passes(
            self.count * self.nodes, passes=6 + 5 * self.varying, copies=6 + len(self.terms)
        )
        if isinstance(self.outline.response, Source):
            cost += self.outline.response.cost
        for each in self.outline.terms:
            term, covariate = each.sketch, each.sketch.covariate
            cost += Cost(functions=len(each.levels))
            if term.basis and (term.penalty.active or not isinstance(term.basis, Grid)):
                cost += Cost.of_factoring(self.nodes, term.basis.size)
            if each.source is None:
                continue
            size = each.source.basis.size
            cost += each.source.cost + Cost(result=4 * size)
            if covariate.basis and not _is_reduced(covariate):
                cost += Cost.of_factoring(4 * covariate.basis.size + size, covariate.basis.size)
            if isinstance(covariate, engine.Historical):
                kernel = size * covariate.basis.size * self.nodes
                cost += Cost(1e-3 * self.nodes + 8 * kernel * size / FLOPS, 3 * kernel + 1e7)
        return cost

    @cached_property
    def factoring(self) -> Cost:
        if self.separable:
            each = 8 * self.channels**3 / FLOPS + 5e-6
            seconds = self.functions * each + 2 * self.count * self.channels**2 / FLOPS
            return Cost(seconds + 1e-4, 8 * self.functions * self.channels**2)
        gram = 2 * self.nodes * (self.unknowns**2 + self.count * self.channels**2)
        blocks = min(2 * self.count * self.unknowns * (self.unknowns + self.nodes), 2e7)
        memory = 6 * self.unknowns**2 + 3 * self.nodes * self.unknowns + blocks
        return Cost((gram + self.unknowns**3) / FLOPS + 2e-4, memory)

    @property
    def solving_seconds(self) -> float:
        return 4 * (self.functions * self.channels**2 if self.separable else self.unknowns**2) / FLOPS

    @property
    def newton_steps(self) -> int:
        return 1 if self.spec.family == "gaussian" else 8

    @property
    def crossing_seconds(self) -> float:
        return 4 * self.count * self.nodes * (self.varying + 1) / ELEMENTS

    @property
    def refitting_seconds(self) -> float:
        return self.newton_steps * (self.factoring.seconds + self.crossing_seconds / 2)

    def fitting(self) -> Cost:
        if self.separable:
            scanning = 120 * self.count * (2 * self.channels / FLOPS + 4 / ELEMENTS) + 6e-5
            sweep = 3 * self.factoring.seconds + self.functions * scanning
        else:
            refits = fold_count(self.count, self.unknowns) * (4 * self.unknowns**3 / FLOPS + 3e-4)
            sweep = self.factoring.seconds + refits
        penalties = [each for term in self.terms for each in (term.penalty, term.covariate.penalty)]
        searches = sum(isinstance(each.lambda_, str) for each in penalties)
        cost = self.factoring + Cost(
            (2 + self.newton_steps) * searches * sweep + self.refitting_seconds, 500 * self.count
        )
        if self.spec.cross_validation:
            cost += Cost(fold_count(self.count) * self.refitting_seconds, result=2 * self.count)
        return cost

    def testing(self) -> Cost:
        if (test := self.spec.permutation_test) is None:
            return Cost()
        points = self.basis.size if self.scalar or isinstance(self.basis, Grid) else test.points
        sums = self.count * ((self.nodes + points) * self.varying / 4 + 10 + self.channels) / ELEMENTS
        products = (
            2
            * (self.unknowns + self.channels * points)
            * (self.count + self.channels + self.functions)
            / FLOPS
        )
        tables = min(2 * self.count**2 * (self.unknowns + self.channels * points), 1e7)
        memory = self.count * (self.nodes + points) * (3 + 3 * self.varying) + tables
        return test.cost(points, sums + products + self.solving_seconds) + Cost(memory=memory)

    def banding(self) -> Cost:
        options, shapes = self.spec.bootstrap, min(self.count, self.nodes)
        if not (options or self.spec.level or self.scalar):
            return Cost()
        modes = min(self.unknowns, self.count * shapes)
        covariance = (
            0 if self.separable else 2 * shapes * self.count * self.unknowns * (self.nodes + self.unknowns)
        )
        cost = Cost(covariance / FLOPS, 4 * modes * self.stored, (modes + 1) * self.stored)
        if not (options or self.spec.level):
            return cost

        points = options.points if options else point_count(self.spec.grid)
        rows = (
            (self.count // points + 1 if self.scalar else self.count) + self.channels + self.surfaces * points
        )
        reading = rows * points * (2 * self.channels / FLOPS + 2 / ELEMENTS)
        cost += Cost(modes * reading, 10 * rows * points + 1e7, points * (3 * rows + 2 * len(self.terms)))
        if options:
            drawing = (
                self.refitting_seconds + self.reducing.seconds
                if options.scheme == "pairs"
                else self.solving_seconds + self.crossing_seconds
            )
            cost += options.cost(rows, drawing + reading)
        return cost
