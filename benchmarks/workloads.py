"""What is timed. Each side starts from the same raw samples and ends with numbers that can be compared.

A peer is a function that does its imports and returns the call to time. That call returns another,
untimed, which gives the numbers to compare.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fda_engine.basis import BSpline
from fda_engine.basis.quadrature import trapezoid

DAYS = np.arange(365) + 0.5
YEAR = (0.0, 365.0)


@dataclass(frozen=True)
class Workload:
    title: str
    spec: dict
    answer: Callable
    peers: dict[str, Callable]
    target: float
    tolerance: float
    """Relative to the largest number compared."""
    minimized: bool = False
    """Whether the answer is an objective, so that ours may be lower by any amount."""


def simulated(count):
    """Seasonal curves with eight harmonics of falling size, and noise."""
    rng = np.random.default_rng(count)
    waves = np.exp(2j * np.pi * np.outer(np.arange(1, 9), DAYS) / 365) / np.arange(1, 9)[:, None] ** 1.5
    signal = rng.normal(size=(count, 8)) @ waves.real + 0.7 * rng.normal(size=(count, 8)) @ waves.imag
    return (10 + 5 * signal + rng.normal(size=signal.shape)).round(4)


def _spline_values(functions):
    return BSpline(functions["basis"]["breaks"]).expand(np.array(functions["coefficients"]), DAYS)


def gcv_smoothing(count, target):
    values = simulated(count)

    def with_fdatools():
        import fdatools

        def call():
            fit = fdatools.smooth(values.T, DAYS, basis=fdatools.BSpline((0.5, 364.5), 65), lam="gcv")
            return lambda: np.asarray(fit.fd(DAYS)).T[:20]

        return call

    def with_fdars():
        from fdars.basis import smooth_basis_gcv

        def call():
            fit = smooth_basis_gcv(values, DAYS, 65, log_lambda_min=-2.0, log_lambda_max=6.0)
            return lambda: fit["fitted"][:20]

        return call

    return Workload(
        f"GCV smoothing, {count:,} × 365, 65 B-splines",
        {
            "method": "smooth",
            "data": {"t": DAYS, "values": values},
            "basis": {"type": "bspline", "size": 65},
            "penalty": {"lambda": "gcv"},
        },
        lambda result: _spline_values(result["curves"])[:20],
        {"fdatools": with_fdatools, "fdars": with_fdars},
        target,
        tolerance=1e-2,  # fdars takes λ from a coarse list
    )


def principal_components(count, target):
    values = simulated(count)

    def with_scikit_fda():
        from skfda import FDataGrid
        from skfda.preprocessing.dim_reduction import FPCA

        def call():
            scores = FPCA(n_components=4, _weights=trapezoid(DAYS).weights).fit_transform(
                FDataGrid(values, DAYS)
            )
            return lambda: np.abs(scores[:20])

        return call

    def with_fdars():
        from fdars.regression import fpca

        def call():
            scores = fpca(values, DAYS, 4)["scores"]
            return lambda: np.abs(scores[:20])

        return call

    return Workload(
        f"FPCA, {count:,} × 365, 4 components",
        {"method": "fpca", "data": {"t": DAYS, "values": values}, "components": 4},
        lambda result: np.abs(result["scores"][:20]),
        {"scikit-fda": with_scikit_fda, "fdars": with_fdars},
        target,
        tolerance=1e-2,  # fdars integrates by Simpson's rule, which weights the noise differently
    )


def _bumps(count):
    centers = 182.5 + 12 * np.random.default_rng(count).normal(size=count).clip(-3, 3)
    return centers, np.exp(-(((DAYS - centers[:, None]) / 40) ** 2)).round(6)


def shift_registration(count):
    _, values = _bumps(count)

    def with_scikit_fda():
        from skfda import FDataGrid
        from skfda.preprocessing.registration import LeastSquaresShiftRegistration

        def call():
            registration = LeastSquaresShiftRegistration(extrapolation="bounds", max_iter=50)
            registration.fit_transform(FDataGrid(values, DAYS))
            return lambda: registration.deltas_ - registration.deltas_.mean()

        return call

    def with_fdars():
        from fdars.alignment import least_squares_shift_registration

        def call():
            shifts = least_squares_shift_registration(values, DAYS, 90.0)["shifts"]
            return lambda: shifts.mean() - shifts

        return call

    return Workload(
        f"shift registration, {count:,} × 365",
        {"method": "register", "data": {"t": DAYS, "values": values}, "warping": "shift"},
        lambda result: result["shifts"],
        {"scikit-fda": with_scikit_fda, "fdars": with_fdars},
        target=2,
        tolerance=2e-2,
    )


def landmark_registration(count):
    centers, values = _bumps(count)
    peak = np.abs(DAYS - centers.mean()).argmin()  # between the landmarks each side has its own warps

    def with_scikit_fda():
        from skfda import FDataGrid
        from skfda.preprocessing.registration import landmark_elastic_registration

        def call():
            registered = landmark_elastic_registration(
                FDataGrid(values, DAYS), centers[:, None], location=[centers.mean()]
            )
            return lambda: registered.data_matrix[:, peak, 0]

        return call

    def with_fdars():
        from fdars.alignment import landmark_register

        def call():
            registered = landmark_register(values, DAYS, centers[:, None].tolist())["registered"]
            return lambda: registered[:, peak]

        return call

    return Workload(
        f"landmark registration, {count:,} × 365",
        {
            "method": "register",
            "data": {"t": DAYS, "values": values},
            "warping": "landmark",
            "landmarks": centers,
        },
        lambda result: np.array(result["curves"]["coefficients"])[:, peak],
        {"scikit-fda": with_scikit_fda, "fdars": with_fdars},
        target=2,
        tolerance=1e-3,
    )
