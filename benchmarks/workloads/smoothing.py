"""From samples to functions."""

import fdars
import fdatools
import numpy as np
from skfda.misc.hat_matrix import LocalLinearRegressionHatMatrix
from skfda.misc.operators import LinearDifferentialOperator
from skfda.misc.regularization import L2Regularization
from skfda.preprocessing.smoothing import BasisSmoother, KernelSmoother
from skfda.preprocessing.smoothing.validation import SmoothingParameterSearch
from skfda.representation.basis import BSplineBasis

from benchmarks.sample import Observed, seasonal
from benchmarks.workload import (
    SPLINES,
    InR,
    Peer,
    Workload,
    by_fdatools,
    by_scikit_fda,
    fixed,
    functions,
    variant,
)
from fda_engine.basis import BSpline
from fda_engine.basis.penalty import penalty_root
from fda_methods.examples import example


def girls():
    growth = example("example:growth_height")
    curves = growth["dimensions"]["value"]
    return Observed(curves["t"], curves["values"][[name.startswith("girl") for name in growth["ids"]]])


def _at_own_points(fit, x):
    return np.array([np.ravel(fit.fd[row](t)) for row, t in enumerate(x.t)]) if x.ragged else fit.fd(x.t).T


def _near_the_truth(x, spec, peers):
    """Where each side makes its own choices, what counts is its mean squared error."""

    def scored(read):
        return lambda found: np.mean((read(found) - x.truth) ** 2)

    peers = {name: Peer(each.call, scored(each.answer), each.ragged) for name, each in peers.items()}
    return Workload(spec, scored(lambda result: functions(result["curves"])(x.t)), peers, 0.1, minimized=True)


def _by_gcv(x, block, basis, kind):
    peers = {
        "fdatools": Peer(
            lambda: by_fdatools(x, basis, "gcv"), lambda fit: _at_own_points(fit, x), ragged=True
        ),
        "fdars": Peer(
            lambda: fdars.basis.smooth_basis_gcv(x.values, x.t, basis.n_basis, kind, log_lambda_min=-8.0),
            lambda fit: fit["fitted"],
        ),
    }
    return _near_the_truth(x, {"method": "smooth", **block}, peers)


@variant("smooth")
def default(sample):
    return _by_gcv(sample.x, sample.x.block(), fdatools.BSpline((0, 1), 40), "bspline")


@variant("smooth: 20 B-splines, given λ")
def given_lambda(sample):
    x, lambda_ = sample.x, 1e-4

    def with_scikit_fda():
        roughness = L2Regularization(LinearDifferentialOperator(2))
        smoother = BasisSmoother(
            BSplineBasis(x.domain, 20),
            smoothing_parameter=lambda_,
            regularization=roughness,
            return_basis=True,
        )
        return smoother.fit_transform(by_scikit_fda(x))

    peers = {
        "fdatools": Peer(lambda: by_fdatools(x, lam=lambda_), lambda fit: fit.fd.coefs.T, ragged=True),
        "scikit-fda": Peer(with_scikit_fda, lambda fit: fit.coefficients),
        "R fda": InR(
            f"smooth.basis(t, x, fdPar(splines(t), 2, {lambda_}))",
            "found$fd$coefs",
            {"t": x.t, "x": x.values},
        ),
    }
    spec = {"method": "smooth", **x.block(basis=SPLINES, penalty={"lambda": lambda_})}
    return Workload(spec, lambda result: result["curves"]["coefficients"], peers, 1e-4)


@variant("smooth: 21 Fourier functions, GCV")
def fourier(sample):
    block = sample.x.block(basis={"type": "fourier", "size": 21, "period": 1}, penalty={})
    return _by_gcv(sample.x, block, fdatools.Fourier((0, 1), 21), "fourier")


@fixed("GCV smoothing, 10,000 × 365, 65 B-splines", target=30)
def many_curves():
    x = seasonal(10_000)
    peers = {
        "fdatools": Peer(
            lambda: by_fdatools(x, fdatools.BSpline(x.domain, 65), "gcv"), lambda fit: fit.fd(x.t).T
        ),
        "fdars": Peer(
            lambda: fdars.basis.smooth_basis_gcv(x.values, x.t, 65, log_lambda_min=-2.0, log_lambda_max=6.0),
            lambda fit: fit["fitted"],
        ),
    }
    spec = {"method": "smooth", **x.block(basis={**SPLINES, "size": 65}, penalty={})}
    # fdars takes λ from a coarse list.
    return Workload(spec, lambda result: functions(result["curves"])(x.t), peers, 1e-2)


@fixed("GCV smoothing, a million points")
def long_curve():
    t = np.linspace(0, 1, 1_000_000)
    x = Observed(t, (np.sin(40 * t**2) + np.random.default_rng(3).normal(size=(1, len(t)))).round(4))
    peer = Peer(lambda: by_fdatools(x, fdatools.BSpline(x.domain, 100), "gcv"), lambda fit: np.sum(fit.gcv))
    spec = {"method": "smooth", **x.block(basis={**SPLINES, "size": 100}, penalty={})}
    return Workload(spec, lambda result: sum(result["gcv"]), {"fdatools": peer}, 1e-4, minimized=True)


def _constrained(x, basis, operator, lambda_, constraint):
    """Both peers penalise a mean of squares."""
    root, positive, points = penalty_root(basis, operator), constraint == "positive", x.values.shape[1]

    def with_fdatools():
        own = fdatools.BSpline(basis.domain, breaks=basis.breaks, order=basis.order)
        kind = "positive" if positive else "monotone"
        return by_fdatools(x, own, lambda_ / points, penalty=operator, constraint=kind)

    def objective(fit):
        return np.sum((x.values.T - fit(x.t)) ** 2) + lambda_ * np.sum((root @ fit.fd.coefs) ** 2)

    start = (
        f"fd(matrix(0, {basis.size}, ncol(x)), create.bspline.basis(breaks = breaks, norder = {basis.order}))"
    )
    fitted = "eval.posfd(t, found$Wfdobj)" if positive else "eval.fd(t, found$yhatfd)"
    in_r = InR(
        f"smooth.{'pos' if positive else 'monotone'}(t, x, fdPar({start}, {operator}, {lambda_ / points}), dbglev = 0)",
        f"sum((x - {fitted})^2) + {lambda_} * sum((t(root) %*% found$Wfdobj$coefs)^2)",
        {"t": x.t, "x": x.values, "breaks": basis.breaks, "root": root},
    )
    spelled = {"type": "bspline", "breaks": basis.breaks, "order": basis.order}
    penalty = {"operator": operator, "lambda": lambda_}
    spec = {"method": "smooth", **x.block(basis=spelled, penalty=penalty), "constraint": constraint}
    peers = {"fdatools": Peer(with_fdatools, objective), "R fda": in_r}
    return Workload(spec, lambda result: sum(result["objective"]), peers, 1e-4, minimized=True)


@fixed("monotone smoothing, 54 girls' heights", target=20)
def heights():
    x = girls()
    return _constrained(x, BSpline(x.t, 6), 3, 0.3, "increasing")


@variant("smooth: increasing, given λ", constraint="increasing", lambda_=1e-4)
@variant("smooth: increasing", constraint="increasing")
@variant("smooth: positive, given λ", constraint="positive", lambda_=1e-4)
@variant("smooth: positive", constraint="positive")
def constrained(sample, constraint, lambda_=None):
    x = sample.x if constraint == "positive" else sample.bumps(slope=12)
    if lambda_ is None:
        return Workload({"method": "smooth", **x.block(), "constraint": constraint})
    return _constrained(x, BSpline.uniform(x.domain, 20), 2, lambda_, constraint)


@variant("smooth: wavelets")
def wavelets(sample):
    return Workload(
        {"method": "smooth", **sample.x.block(basis={"type": "wavelet"}), "threshold": "universal"}
    )


def _by_fdars(x, bandwidth):
    """At each curve's points; and if those are its own, on a shared grid too, as ours are."""
    fit, shared = fdars.smoothing.local_linear, np.linspace(*x.domain, 1000 * x.ragged)
    return np.array([fit(t, row, np.append(t, shared), bandwidth(t, row))[: len(t)] for t, row in x.each()])


@variant("kernel_smooth")
def kernel(sample):
    x = sample.x

    def with_scikit_fda():
        smoother, bandwidths = KernelSmoother(LocalLinearRegressionHatMatrix()), np.geomspace(0.003, 0.3, 20)
        search = SmoothingParameterSearch(smoother, bandwidths, param_name="kernel_estimator__bandwidth")
        return search.fit(by_scikit_fda(x)).transform(by_scikit_fda(x))

    peers = {
        "scikit-fda": Peer(with_scikit_fda, lambda fit: fit.data_matrix[:, :, 0]),
        "fdars": Peer(
            lambda: _by_fdars(x, lambda t, row: fdars.smoothing.optim_bandwidth(t, row)["h_opt"]), ragged=True
        ),
    }
    return _near_the_truth(x, {"method": "kernel_smooth", **x.block()}, peers)


@variant("kernel_smooth: given bandwidth")
def given_bandwidth(sample):
    x, bandwidth = sample.x, 0.03

    def sse(fitted):
        return np.sum((fitted - x.values) ** 2, axis=1)

    smoother = KernelSmoother(LocalLinearRegressionHatMatrix(bandwidth=bandwidth))
    peers = {
        "scikit-fda": Peer(
            lambda: smoother.fit_transform(by_scikit_fda(x)), lambda fit: sse(fit.data_matrix[:, :, 0])
        ),
        "fdars": Peer(lambda: _by_fdars(x, lambda *_: bandwidth), sse, ragged=True),
    }
    spec = {"method": "kernel_smooth", **x.block(), "bandwidth": bandwidth}
    return Workload(spec, lambda result: result["sse"], peers)


@variant("density: given λ", searched=False)
@variant("density", searched=True)
def density(sample, searched):
    """Of a value for each ten of the sample's."""
    values, t = sample.rng.gamma(4, size=sample.x.values.size // 10).clip(0, 20), np.linspace(0, 20, 21)
    if searched:
        return Workload({"method": "density", "data": values})
    peer = Peer(
        lambda: fdatools.fit_density(
            values, basis=fdatools.BSpline((0, 20), 20, order=6), lam=1.0, penalty=3
        ),
        lambda fit: fit(t),
    )
    basis = {**SPLINES, "domain": [0, 20], "order": 6}
    spec = {"method": "density", "data": values, "basis": basis, "penalty": {"lambda": 1}}
    return Workload(spec, lambda result: functions(result["curves"])(t), {"fdatools": peer}, 1e-4)
