"""Registration. Where two sides minimise one thing by different routes, what is compared is the objective."""

import fdars
import fdatools
import numpy as np
from fdasrsf import fdawarp
from skfda.preprocessing.registration import (
    FisherRaoElasticRegistration,
    LeastSquaresShiftRegistration,
    landmark_elastic_registration,
)

from benchmarks.sample import Observed
from benchmarks.workload import SPLINES, InR, Peer, Workload, by_scikit_fda, fixed, functions, variant
from benchmarks.workloads.smoothing import girls
from fda_engine.basis import BSpline, Grid
from fda_engine.basis.penalty import Penalty
from fda_engine.basis.quadrature import trapezoid
from fda_engine.curves import Curves
from fda_engine.samples import Samples
from fda_engine.smoothing import smooth, smooth_constrained


def _growth(t, derivative):
    x = girls()
    fit = smooth_constrained(
        Samples.on_shared_points(x.t, x.values), BSpline(x.t, 6), Penalty(3, 0.3), "increasing"
    )
    return fit.curves(t, derivative)


@variant("register: shift")
def shift(sample):
    x = sample.x

    def with_scikit_fda():
        (fit := LeastSquaresShiftRegistration(extrapolation="bounds", max_iter=50)).fit_transform(
            by_scikit_fda(x)
        )
        return fit.deltas_

    def error(shifts):
        return np.std(shifts - sample.peaks)

    peers = {
        "scikit-fda": Peer(with_scikit_fda, error),
        "fdars": Peer(
            lambda: fdars.alignment.least_squares_shift_registration(x.values, x.t, 0.25),
            lambda fit: error(-fit["shifts"]),
        ),
    }
    spec = {"method": "register", **x.block(), "warping": "shift"}
    return Workload(spec, lambda result: error(result["shifts"]), peers, 0.1, minimized=True)


@variant("register: landmark")
def landmark(sample):
    """Between the landmarks each side has its own warps, so the curves are compared at the peak."""
    x, marks = sample.bumps(noise=0), sample.peaks[:, None]
    peak = np.abs(x.t - marks.mean()).argmin()
    peers = {
        "scikit-fda": Peer(
            lambda: landmark_elastic_registration(by_scikit_fda(x), marks, location=[marks.mean()]),
            lambda found: found.data_matrix[:, peak],
        ),
        "fdars": Peer(
            lambda: fdars.alignment.landmark_register(x.values, x.t, marks.tolist()),
            lambda found: found["registered"][:, peak],
        ),
    }
    spec = {"method": "register", **x.block(), "warping": "landmark", "landmarks": sample.peaks}
    return Workload(spec, lambda result: functions(result["curves"])(x.t.flat[[peak]]), peers, 1e-3)


@variant("register")
def default(sample):
    return Workload({"method": "register", **sample.x.block(basis=SPLINES)})


def _continuous(curves, lambda_):
    """To the mean, by least squares with D² on W = log Dh."""
    basis, t = curves.basis, np.linspace(*curves.domain, 401)
    step, mean = t[1] - t[0], curves.mean()

    def objective(warps):
        bends = np.diff(np.log(np.diff(warps)), 2) / step**2
        misfit = (curves(warps.clip(*basis.domain)) - mean(t)) ** 2 @ trapezoid(t).weights
        return misfit.sum() + lambda_ * step * np.sum(bends**2)

    def with_fdatools():
        data = fdatools.FData(
            curves.coefficients.T, fdatools.BSpline(basis.domain, basis.size, order=basis.order)
        )
        return fdatools.register(
            data, warp_basis=fdatools.BSpline(basis.domain, 7), lam=lambda_, criterion="least_squares"
        )

    in_r = InR(
        f"curves <- fd(x, splines(t, {basis.size}, {basis.order})); "
        f"start <- fdPar(fd(matrix(0, 7, ncol(x)), splines(t, 7)), 2, {lambda_}); "
        "register.fd(mean.fd(curves), curves, start, crit = 1, dbglev = 0)",
        "apply(eval.monfd(t, found$Wfd), 2, function(h) t[1] + diff(range(t)) * h / h[401])",
        {"t": t, "x": curves.coefficients},
        lambda warps: objective(warps.reshape(len(curves), -1)),
    )
    spelled = {"type": "bspline", "domain": list(basis.domain), "size": basis.size, "order": basis.order}
    spec = {
        "method": "register",
        "data": {"basis": spelled, "coefficients": curves.coefficients},
        "target": {"data": {"basis": spelled, "coefficients": mean.coefficients}},
        "criterion": "least_squares",
        "warp_basis": {**SPLINES, "size": 7},
        "warp_penalty": {"operator": 2, "lambda": lambda_},
    }
    peers = {"fdatools": Peer(with_fdatools, lambda fit: objective(fit.warp_values(t).T)), "R fda": in_r}
    return Workload(
        spec, lambda result: objective(functions(result["warps"])(t)), peers, 1e-3, minimized=True
    )


@fixed("continuous registration, 54 girls' accelerations", target=5)
def accelerations():
    t = np.linspace(1, 18, 401)
    return _continuous(
        smooth(Samples.on_shared_points(t, _growth(t, 2)), BSpline.uniform((1, 18), 35, 6)).curves, 10.0
    )


@variant("register: splines to a target, given λ")
def to_target(sample):
    samples = Samples.on_own_points(*zip(*sample.x.each(), strict=True))
    return _continuous(smooth(samples, BSpline.uniform((0, 1), 20)).curves, 1e-4)


def _elastic(x):
    def objective(warps):
        """The variance of the square-root velocity functions, once these warps are applied."""
        rises = np.diff(Curves(Grid(x.t), x.values)(warps))
        return (np.sign(rises) * np.sqrt(np.abs(rises))).var(axis=0).sum()

    def with_scikit_fda():
        (fit := FisherRaoElasticRegistration()).fit_transform(by_scikit_fda(x))
        return fit.warping_.data_matrix[:, :, 0]

    def with_fdasrsf():
        (fit := fdawarp(x.values.T, x.t)).srsf_align(verbose=False)
        return fit.gam.T

    peers = {
        "scikit-fda": Peer(with_scikit_fda, objective),
        "fdars": Peer(lambda: fdars.alignment.karcher_mean(x.values, x.t)["gammas"], objective),
        "fdasrsf": Peer(with_fdasrsf, objective),
    }
    spec = {"method": "register", **x.block(), "warping": "elastic"}
    return Workload(
        spec, lambda result: objective(functions(result["warps"])(x.t)), peers, 1e-3, minimized=True
    )


@fixed("elastic registration, 54 girls' velocities", target=5)
def velocities():
    return _elastic(Observed(np.linspace(0, 1, 101), _growth(np.linspace(1, 18, 101), 1)))


@variant("register: elastic")
def elastic(sample):
    return _elastic(sample.bumps(noise=0))
