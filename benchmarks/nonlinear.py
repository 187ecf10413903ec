"""Constrained and kernel smoothing, densities and flexible registration.

Where two methods minimise the same thing by different routes, what is compared is the objective reached.
"""

import warnings
from functools import cache

import numpy as np

from benchmarks.workloads import DAYS, Workload, simulated
from fda_engine.basis import BSpline, Grid
from fda_engine.basis.penalty import Penalty, penalty_root
from fda_engine.basis.quadrature import trapezoid
from fda_engine.curves import Curves
from fda_engine.samples import Samples
from fda_engine.smoothing import smooth, smooth_constrained
from fda_methods.examples import example

AGES = np.linspace(1, 18, 101)


def girls():
    growth = example("example:growth_height")
    curves = growth["dimensions"]["value"]
    return curves["t"], curves["values"][[name.startswith("girl") for name in growth["ids"]]]


@cache
def girls_fit():
    t, heights = girls()
    return smooth_constrained(
        Samples.on_shared_points(t, heights), BSpline(t, 6), Penalty(3, 0.3), "increasing"
    )


def _constrained(title, t, values, basis, operator, lambda_, constraint, target):
    root = penalty_root(basis, operator)

    def with_fdatools():
        import fdatools

        def call():
            own = fdatools.BSpline(basis.domain, breaks=basis.breaks, order=basis.order)
            kind = "positive" if constraint == "positive" else "monotone"
            # Like R, it penalises a mean of squares.
            fit = fdatools.smooth(
                values.T, t, basis=own, lam=lambda_ / len(t), penalty=operator, constraint=kind
            )
            return lambda: np.sum((values.T - fit(t)) ** 2) + lambda_ * np.sum((root @ fit.fd.coefs) ** 2)

        return call

    spec = {
        "method": "smooth",
        "data": {"t": t, "values": values},
        "constraint": constraint,
        "basis": {"type": "bspline", "breaks": basis.breaks, "order": basis.order},
        "penalty": {"operator": operator, "lambda": lambda_},
    }
    return Workload(
        title, spec, lambda result: sum(result["objective"]), {"fdatools": with_fdatools}, target, 1e-4, True
    )


def monotone():
    t, heights = girls()
    return _constrained(
        "monotone smoothing, 54 girls' heights", t, heights, BSpline(t, 6), 3, 0.3, "increasing", 20
    )


def positive():
    rain = example("example:weather_precipitation")["dimensions"]["value"]["values"]
    return _constrained(
        "positive smoothing, 35 stations' rain",
        DAYS,
        rain,
        BSpline.uniform((0, 365), 20),
        2,
        1e4,
        "positive",
        2,
    )


def density():
    sample, basis, t = (
        np.random.default_rng(1).gamma(4, size=10_000),
        BSpline.uniform((0, 20), 20, 6),
        np.linspace(0, 20, 21),
    )

    def with_fdatools():
        import fdatools

        def call():
            fit = fdatools.fit_density(
                sample, basis=fdatools.BSpline((0, 20), 20, order=6), lam=1.0, penalty=3
            )
            return lambda: np.ravel(fit(t))

        return call

    spec = {
        "method": "density",
        "data": sample,
        "basis": {"type": "bspline", "domain": [0, 20], "size": 20, "order": 6},
        "penalty": {"lambda": 1},
    }

    def answer(result):
        return np.exp(basis.expand(np.array(result["curves"]["coefficients"]), t)[0])

    return Workload("a density of 10,000 values", spec, answer, {"fdatools": with_fdatools}, 2, 1e-4)


def local_linear():
    values = simulated(1000)

    def with_scikit_fda():
        from skfda import FDataGrid
        from skfda.misc.hat_matrix import LocalLinearRegressionHatMatrix
        from skfda.preprocessing.smoothing import KernelSmoother

        def call():
            smoother = KernelSmoother(LocalLinearRegressionHatMatrix(bandwidth=7))
            fitted = smoother.fit_transform(FDataGrid(values, DAYS))
            return lambda: fitted.data_matrix[:20, :, 0]

        return call

    spec = {"method": "kernel_smooth", "data": {"t": DAYS, "values": values}, "bandwidth": 7}
    return Workload(
        "local linear smoothing, 1,000 × 365",
        spec,
        lambda result: result["curves"]["coefficients"][:20],
        {"scikit-fda": with_scikit_fda},
        2,
        1e-6,
    )


def bandwidth():
    (values,) = simulated(1)

    def score(width):
        hat = np.exp(-(((DAYS - DAYS[:, None]) / width) ** 2) / 2)
        hat /= hat.sum(axis=1, keepdims=True)
        return np.mean((values - hat @ values) ** 2) / (1 - hat.trace() / 365) ** 2

    def with_fdars():
        from fdars.smoothing import nadaraya_watson, optim_bandwidth

        def call():
            width = optim_bandwidth(DAYS, values)["h_opt"]
            nadaraya_watson(DAYS, values, DAYS, width)
            return lambda: score(width)

        return call

    spec = {
        "method": "kernel_smooth",
        "data": {"t": DAYS, "values": values[None]},
        "estimator": "nadaraya_watson",
    }
    return Workload(
        "a bandwidth by GCV, 365 points",
        spec,
        lambda result: score(result["bandwidth"]),
        {"fdars": with_fdars},
        2,
        1e-4,
        True,
    )


def own_points():
    rng, values = np.random.default_rng(2), simulated(1000)
    kept = [np.union1d(rng.choice(365, 60), [0, 364]) for _ in values]
    t, seen = [DAYS[each] for each in kept], [row[each] for row, each in zip(values, kept, strict=True)]

    def with_fdatools():
        import fdatools

        def call():
            fit = fdatools.smooth(seen, t, basis=fdatools.BSpline((0.5, 364.5), 30), lam="gcv")
            return lambda: np.sum(fit.gcv)

        return call

    curves = [{"t": points, "values": row} for points, row in zip(t, seen, strict=True)]
    spec = {
        "method": "smooth",
        "data": {"curves": curves},
        "basis": {"type": "bspline", "size": 30},
        "penalty": {"per_curve": True},
    }
    return Workload(
        "GCV smoothing, 1,000 curves on their own points",
        spec,
        lambda result: sum(result["gcv"]),
        {"fdatools": with_fdatools},
        2,
        1e-4,
        True,
    )


def long_curve():
    t = np.linspace(0, 1, 1_000_000)
    values = (np.sin(40 * t**2) + np.random.default_rng(3).normal(size=len(t))).round(4)

    def with_fdatools():
        import fdatools

        def call():
            fit = fdatools.smooth(values, t, basis=fdatools.BSpline((0, 1), 100), lam="gcv")
            return lambda: np.sum(fit.gcv)

        return call

    spec = {
        "method": "smooth",
        "data": {"t": t, "values": values[None]},
        "basis": {"type": "bspline", "size": 100},
        "penalty": {},
    }
    return Workload(
        "GCV smoothing, a million points",
        spec,
        lambda result: sum(result["gcv"]),
        {"fdatools": with_fdatools},
        2,
        1e-4,
        True,
    )


def continuous():
    basis, t = BSpline.uniform((1, 18), 35, 6), np.linspace(1, 18, 401)
    curves = smooth(Samples.on_shared_points(t, girls_fit().curves(t, 2)), basis).curves
    weights, mean = trapezoid(t).weights, curves.mean()(t)

    def objective(warps):
        """The least-squares criterion, with D² on W = log Dh."""
        bends = np.diff(np.log(np.diff(warps)), 2) / (t[1] - t[0]) ** 2
        return np.sum((curves(warps.clip(1, 18)) - mean) ** 2 @ weights) + 10 * np.sum(bends**2) * (
            t[1] - t[0]
        )

    def with_fdatools():
        import fdatools

        warnings.simplefilter("ignore")

        def call():
            data = fdatools.FData(curves.coefficients.T, fdatools.BSpline((1, 18), 35, order=6))
            fit = fdatools.register(
                data, warp_basis=fdatools.BSpline((1, 18), 7), lam=10.0, criterion="least_squares"
            )
            return lambda: objective(np.asarray(fit.warp_values(t)).T)

        return call

    spelled = {"type": "bspline", "domain": [1, 18], "size": 35, "order": 6}
    spec = {
        "method": "register",
        "data": {"basis": spelled, "coefficients": curves.coefficients},
        "target": {"data": {"basis": spelled, "coefficients": curves.mean().coefficients}},
        "criterion": "least_squares",
        "warp_basis": {"type": "bspline", "size": 7},
        "warp_penalty": {"operator": 2, "lambda": 10},
    }
    return Workload(
        "continuous registration, 54 girls' accelerations",
        spec,
        lambda result: objective(_warps(result, t)),
        {"fdatools": with_fdatools},
        5,
        1e-3,
        True,
    )


def elastic():
    velocities, unit = girls_fit().curves(AGES, 1), np.linspace(0, 1, 101)

    def objective(warps):
        """The variance of the square-root velocity functions, once these warps are applied."""
        rises = np.diff(Curves(Grid(unit), velocities)(warps))
        return (np.sign(rises) * np.sqrt(np.abs(rises))).var(axis=0).sum()

    def with_scikit_fda():
        from skfda import FDataGrid
        from skfda.preprocessing.registration import FisherRaoElasticRegistration

        def call():
            (registration := FisherRaoElasticRegistration()).fit_transform(FDataGrid(velocities, unit))
            return lambda: objective(registration.warping_.data_matrix[:, :, 0])

        return call

    def with_fdars():
        from fdars.alignment import karcher_mean

        def call():
            warps = karcher_mean(velocities, unit)["gammas"]
            return lambda: objective(warps)

        return call

    def with_fdasrsf():
        from fdasrsf import fdawarp

        def call():
            (found := fdawarp(velocities.T, unit)).srsf_align(verbose=False)
            return lambda: objective(found.gam.T)

        return call

    spec = {"method": "register", "data": {"t": unit, "values": velocities}, "warping": "elastic"}
    peers = {"scikit-fda": with_scikit_fda, "fdars": with_fdars, "fdasrsf": with_fdasrsf}
    return Workload(
        "elastic registration, 54 girls' velocities",
        spec,
        lambda result: objective(_warps(result, unit)),
        peers,
        5,
        1e-3,
        True,
    )


def _warps(result, t):
    basis = result["warps"]["basis"]
    return BSpline(basis["breaks"], basis["order"]).expand(np.array(result["warps"]["coefficients"]), t)
