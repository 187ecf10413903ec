"""Principal components, canonical correlation, differential equations, shapes and items."""

import fdars
import fdatools
import numpy as np
from skfda.misc.operators import LinearDifferentialOperator
from skfda.misc.regularization import L2Regularization
from skfda.preprocessing.dim_reduction import FPCA
from skfda.representation.basis import BSplineBasis

from benchmarks.sample import seasonal
from benchmarks.workload import (
    SPLINES,
    InR,
    Peer,
    Workload,
    by_fdatools,
    by_scikit_fda,
    fixed,
    functions,
    shapes,
    variant,
)
from fda_engine.basis.quadrature import trapezoid


def _components(x):
    peers = {
        "scikit-fda": Peer(
            lambda: FPCA(4, _weights=trapezoid(x.t).weights).fit_transform(by_scikit_fda(x)), np.abs
        ),
        "fdars": Peer(lambda: fdars.regression.fpca(x.values, x.t, 4), lambda fit: np.abs(fit["scores"])),
    }
    # fdars integrates by Simpson's rule, which weights the noise differently.
    return Workload(
        {"method": "fpca", **x.block(), "components": 4}, lambda result: np.abs(result["scores"]), peers, 2e-2
    )


@fixed("FPCA, 10,000 × 365, 4 components", target=5)
def many_curves():
    return _components(seasonal(10_000))


@variant("fpca")
def default(sample):
    return Workload({"method": "fpca", **sample.x.block()})


@variant("fpca: 4 components")
def four(sample):
    return _components(sample.x)


@variant("fpca: smoothed and rotated")
def rotated(sample):
    return Workload(
        {
            "method": "fpca",
            **sample.x.block(),
            "component_penalty": {},
            "components": 3,
            "rotation": "varimax",
        }
    )


@variant("fpca: smoothed, given λ")
def smoothed(sample):
    x, lambda_ = sample.x, 1e-6

    def with_scikit_fda():
        roughness = L2Regularization(LinearDifferentialOperator(2), regularization_parameter=lambda_)
        (fit := FPCA(4, regularization=roughness)).fit_transform(
            by_scikit_fda(x).to_basis(BSplineBasis(x.domain, 20))
        )
        return fit

    peers = {
        "fdatools": Peer(
            lambda: fdatools.FPCA(4, lam=lambda_).fit(by_fdatools(x).fd),
            lambda fit: shapes(fit.harmonics(x.points).T),
            ragged=True,
        ),
        "scikit-fda": Peer(with_scikit_fda, lambda fit: shapes(fit.components_(x.points)[:, :, 0])),
        "R fda": InR(
            f"pca.fd(smooth.basis(t, x, splines(t))$fd, 4, fdPar(splines(t), 2, {lambda_}))",
            "apply(eval.fd(s, found$harmonics), 2, function(v) abs(v) / sqrt(sum(v^2)))",
            {"s": x.points, "t": x.t, "x": x.values},
        ),
    }
    spec = {
        "method": "fpca",
        **x.block(basis=SPLINES),
        "components": 4,
        "component_penalty": {"lambda": lambda_},
    }
    return Workload(spec, lambda result: shapes(functions(result["components"])(x.points)), peers, 1e-2)


def both(sample):
    return {"data": {"dimensions": {"x": sample.x.block()["data"], "y": sample.y.block()["data"]}}}


@variant("fpca: two dimensions")
def dimensions(sample):
    peer = Peer(
        lambda: fdars.spm.mfpca([sample.x.values, sample.y.values], 4, weighted=False),
        lambda fit: shapes(fit["scores"].T),
    )
    # fdars gives the two end points as much weight as the others.
    spec = {"method": "fpca", **both(sample), "components": 4}
    return Workload(spec, lambda result: shapes(np.transpose(result["scores"])), {"fdars": peer}, 5e-2)


def _sparse(rng, count, points):
    """The answer is the squared distance from the two planted components."""
    grid, times = np.linspace(0, 1, 51), [np.sort(rng.random(rng.integers(*points))) for _ in range(count)]
    times[0][[0, -1]] = 0, 1

    def planted(t):
        return np.sqrt(2) * np.array([np.cos(np.pi * t), np.cos(2 * np.pi * t)])

    def error(components):
        signs = np.sign(np.vecdot(components, planted(grid)))[:, None]
        return np.sum((signs * components - planted(grid)) ** 2 @ trapezoid(grid).weights)

    def with_fdatools():
        (fit := fdatools.PACE(2).fit(values, t=times)).transform(values, t=times)
        return fit

    values = [2 * t + rng.normal(size=2) * [2, 1] @ planted(t) + 0.5 * rng.normal(size=len(t)) for t in times]
    pace = fdars.pace_fpca
    peers = {
        "fdatools": Peer(with_fdatools, lambda fit: error(fit.harmonics(grid).T), ragged=True),
        "fdars": Peer(
            lambda: pace.pace_fpca(pace.irreg_fdata_from_lists(times, values), 2, sigma2=0.25),
            lambda fit: error(fit["eigenfunctions"].T),
            ragged=True,
        ),
    }
    curves = [{"t": t, "values": own} for t, own in zip(times, values, strict=True)]
    spec = {"method": "fpca", "data": {"curves": curves}, "components": 2, "estimator": "pace"}
    return Workload(
        spec, lambda result: error(functions(result["components"])(grid)), peers, 0.1, minimized=True
    )


@variant("fpca: pace, on a sixteenth of the points")
def pace(sample):
    return _sparse(sample.rng, sample.count, (sample.point_count // 25, sample.point_count // 11))


@variant("cca")
def canonical(sample):
    return Workload({"method": "cca", "x": sample.x.block(), "y": sample.y.block()})


@variant("cca: given λ")
def given_lambda(sample):
    x, y, lambda_ = sample.x, sample.y, 1e-6
    theirs = lambda_ * (1 - 1 / sample.count)  # their variances divide by n
    peers = {
        "fdatools": Peer(
            lambda: fdatools.FCCA(3, lam1=theirs, lam2=theirs).fit(by_fdatools(x).fd, by_fdatools(y).fd),
            lambda fit: fit.correlations[:3],
            ragged=True,
        ),
        "R fda": InR(
            f"weights <- fdPar(splines(t), 2, {theirs}); "
            "cca.fd(smooth.basis(t, x, splines(t))$fd, smooth.basis(t, y, splines(t))$fd, 3, weights, weights)",
            "found$ccacorr[1:3]",
            {"t": x.t, "x": x.values, "y": y.values},
        ),
    }
    spec = {
        "method": "cca",
        "x": x.block(basis=SPLINES),
        "y": y.block(basis=SPLINES),
        "components": 3,
        "weight_penalty": {"lambda": lambda_},
    }
    return Workload(spec, lambda result: result["penalized_correlations"], peers, 1e-3)


@variant("pda")
def equation(sample):
    return Workload({"method": "pda", **sample.x.block()})


@variant("pda: given bases")
def given_bases(sample):
    x = sample.x

    def with_fdatools():
        curves = by_fdatools(x, fdatools.BSpline(x.domain, 15, order=6)).fd
        return fdatools.PDA(2, weight_basis=fdatools.BSpline(x.domain, 8), n_grid=None).fit(curves)

    peer = Peer(with_fdatools, lambda fit: [-each(x.points) for each in fit.weights_], ragged=True)
    spec = {
        "method": "pda",
        **x.block(basis={**SPLINES, "size": 15, "order": 6}),
        "weight_basis": {**SPLINES, "size": 8},
    }
    return Workload(spec, lambda result: functions(result["weights"])(x.points), {"fdatools": peer}, 1e-4)


@variant("shape")
def shape(sample):
    return Workload({"method": "shape", **both(sample)})


@variant("item_response: ten people a curve, a tenth as many items")
def items(sample):
    abilities = sample.rng.normal(size=(10 * sample.count, 1))
    logits = 1.5 * abilities - np.linspace(-2, 2, sample.point_count // 10)
    return Workload(
        {"method": "item_response", "responses": 1.0 * (sample.rng.logistic(size=logits.shape) < logits)}
    )
