"""What a regression will cost."""

import numpy as np

from fda_engine import regression as engine
from fda_engine.basis import Grid
from fda_engine.basis.quadrature import rule_for
from fda_engine.regression.criteria import fold_count
from fda_engine.regression.layout import looks_separable
from fda_methods.cost import ELEMENTS, FLOPS, Cost
from fda_methods.methods.regression.outline import Outline
from fda_methods.vocabulary.preparation import Source


def _channel_count(covariate: engine.Covariate) -> int:
    if isinstance(covariate, engine.Factor):
        return covariate.level_count
    if isinstance(covariate, engine.Integral) and covariate.reduction:
        return covariate.reduction.components if isinstance(covariate.reduction.components, int) else 20
    return covariate.basis.size if covariate.basis else 1


def estimate_cost(outline: Outline) -> Cost:
    spec, basis, count = outline.spec, outline.basis, len(outline.roster)
    terms, scalar = [each.sketch for each in outline.terms], not isinstance(outline.response, Source)
    nodes = len(rule_for(basis.domain, [basis], *(term.factors(basis.domain) for term in terms)).nodes)
    shapes = [(_channel_count(term.covariate), term.basis.size if term.basis else 1) for term in terms]
    unknowns, channels = sum(c * k for c, k in shapes), sum(c for c, _ in shapes)
    varying = sum(c for (c, _), term in zip(shapes, terms, strict=True) if term.covariate.varies)
    stored = sum(
        (term.covariate.basis.size if term.covariate.basis else c) * k
        for term, (c, k) in zip(terms, shapes, strict=True)
    )
    surfaces = sum(bool(term.basis and term.covariate.basis) for term in terms)

    sources = [
        each
        for each in (outline.response, *(term.source for term in outline.terms))
        if isinstance(each, Source)
    ]
    cost = sum(
        (source.cost for source in sources), Cost(2e-3, result=stored + 1500 * len(terms), surfaces=surfaces)
    )
    cost += Cost.of_functions(2 * count, basis.size) + Cost(
        result=4 * sum(source.basis.size for source in sources), functions=channels
    )
    cost += Cost.of_passes(count * nodes, passes=20 + 5 * varying, copies=6 + len(sources))
    for each in (each for term in terms for each in (term.basis, term.covariate.basis) if each):
        cost += (
            Cost.of_factoring(max(nodes, 4 * each.size), each.size)
            if not isinstance(each, Grid) or each.size < 5000
            else Cost()
        )
    for term in outline.terms:
        if isinstance(term.sketch.covariate, engine.Historical) and term.source:
            kernel = term.source.basis.size * _channel_count(term.sketch.covariate) * nodes
            cost += Cost(3 * (3e-4 * nodes + 8 * kernel * term.source.basis.size / FLOPS), 3 * kernel + 1e7)

    if separable := scalar or looks_separable(terms):
        systems = max(k for _, k in shapes)
        factoring = Cost(
            systems * (8 * channels**3 / FLOPS + 5e-6) + 2 * count * channels**2 / FLOPS + 1e-4,
            8 * systems * channels**2,
        )
        searching = 3 * factoring.seconds + systems * (
            count * 120 * (4 * channels / FLOPS + 8 / ELEMENTS) + 6e-5
        )
        solving = 4 * systems * channels**2 / FLOPS
    else:
        gram = 2 * nodes * (unknowns**2 + count * channels**2) / FLOPS
        factoring = Cost(gram + unknowns**3 / FLOPS + 2e-4, 6 * unknowns**2 + 3 * nodes * unknowns + 2e7)
        searching = fold_count(count, unknowns) * (4 * unknowns**3 / FLOPS + 3e-4) + gram
        solving = 4 * unknowns**2 / FLOPS
    searches = sum(
        isinstance(each.lambda_, str) for term in terms for each in (term.penalty, term.covariate.penalty)
    )
    steps = 1 if spec.family == "gaussian" else 8
    cost += factoring + Cost(steps * (3 * searches * searching + 2 * factoring.seconds), 500 * count)
    refitting = steps * (factoring.seconds + 2 * count * nodes * (varying + 1) / ELEMENTS)
    if spec.cross_validation:
        cost += Cost(fold_count(count) * refitting, result=2 * count)

    if test := spec.permutation_test:
        points = 1 if scalar else basis.size if isinstance(basis, Grid) else test.points
        sums = count * ((nodes + points) * varying / 4 + 10 + channels) / ELEMENTS
        products = 2 * (unknowns + channels * points) * (count + channels + max(k for _, k in shapes)) / FLOPS
        cost += test.cost(points, sums + products + solving) + Cost(
            memory=count * (nodes + points) * (3 + 3 * varying) + 1e7
        )
    if spec.bootstrap or spec.level or scalar:
        modes = min(unknowns, count * min(count, nodes))
        cost += Cost(
            0 if separable else 2 * min(count, nodes) * count * unknowns * (nodes + unknowns) / FLOPS,
            4 * modes * stored,
            (modes + 1) * stored,
        )
    if spec.bootstrap or spec.level:
        points = (
            spec.bootstrap.points
            if spec.bootstrap
            else len(spec.grid)
            if isinstance(spec.grid, np.ndarray)
            else spec.grid or 101
        )
        rows = (count / points if scalar else count) + channels + surfaces * points
        reading = rows * points * (2 * channels / FLOPS + 2 / ELEMENTS)
        cost += Cost(modes * reading, 10 * rows * points + 1e7, 3 * rows * points + 2 * points * len(terms))
        if spec.bootstrap:
            drawing = (
                refitting
                if spec.bootstrap.scheme == "pairs"
                else solving + 4 * count * nodes * (varying + 1) / ELEMENTS
            )
            cost += spec.bootstrap.cost(int(rows) + 1, drawing + reading)
    return cost
