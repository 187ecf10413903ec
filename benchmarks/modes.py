"""The variants of principal components, canonical correlation and differential equations."""

import numpy as np

from benchmarks.workloads import DAYS, YEAR, Workload, simulated
from fda_engine.basis import BSpline
from fda_engine.basis.quadrature import trapezoid

SPLINES = {"type": "bspline", "domain": list(YEAR), "size": 65}


def _smoothed(fdatools, values, order=4):
    return fdatools.smooth(values.T, DAYS, basis=fdatools.BSpline(YEAR, 65, order=order), lam=0.0).fd


def _values(functions, t):
    basis = functions["basis"]
    return BSpline(basis["breaks"], basis["order"]).expand(np.array(functions["coefficients"]), t)


def _shapes(values):
    return np.abs(values) / np.linalg.norm(values, axis=1, keepdims=True)


def smoothed_components():
    values = simulated(1000)

    def with_fdatools():
        import fdatools

        def call():
            fit = fdatools.FPCA(4, lam=1e4).fit(_smoothed(fdatools, values))
            return lambda: _shapes(np.asarray(fit.harmonics(DAYS)).T)

        return call

    def with_scikit_fda():
        from skfda import FDataGrid
        from skfda.misc.operators import LinearDifferentialOperator
        from skfda.misc.regularization import L2Regularization
        from skfda.preprocessing.dim_reduction import FPCA
        from skfda.representation.basis import BSplineBasis

        def call():
            curves = FDataGrid(values, DAYS, domain_range=YEAR).to_basis(BSplineBasis(YEAR, 65))
            fit = FPCA(
                4,
                regularization=L2Regularization(LinearDifferentialOperator(2), regularization_parameter=1e4),
            )
            fit.fit_transform(curves)
            return lambda: _shapes(fit.components_(DAYS)[:, :, 0])

        return call

    spec = {
        "method": "fpca",
        "data": {"t": DAYS, "values": values},
        "basis": SPLINES,
        "components": 4,
        "component_penalty": {"lambda": 1e4},
    }
    peers = {"fdatools": with_fdatools, "scikit-fda": with_scikit_fda}
    return Workload(
        "smoothed FPCA, 1,000 × 365",
        spec,
        lambda result: _shapes(_values(result["components"], DAYS)),
        peers,
        2,
        1e-4,
    )


def vector_components():
    first, second = np.split(simulated(2000), 2)

    def with_fdars():
        from fdars.spm import mfpca

        def call():
            scores = mfpca([first, second], 4, weighted=False)["scores"]
            return lambda: _shapes(scores.T)

        return call

    data = {
        "dimensions": {name: {"t": DAYS, "values": values} for name, values in (("a", first), ("b", second))}
    }
    spec = {"method": "fpca", "data": data, "components": 4}
    # fdars gives the two end points as much weight as the others.
    return Workload(
        "FPCA, 1,000 × 365 × 2",
        spec,
        lambda result: _shapes(np.transpose(result["scores"])),
        {"fdars": with_fdars},
        2,
        5e-2,
    )


def sparse_components():
    rng, grid = np.random.default_rng(4), np.linspace(0, 1, 51)
    times = [np.sort(rng.random(rng.integers(4, 9))) for _ in range(2000)]
    times[0][0], times[0][-1] = 0, 1

    def planted(t):
        return np.sqrt(2) * np.array([np.cos(np.pi * t), np.cos(2 * np.pi * t)])

    values = [2 * t + rng.normal(size=2) * [2, 1] @ planted(t) + 0.5 * rng.normal(size=len(t)) for t in times]

    def error(components):
        """The squared distance from the planted components."""
        truth = planted(grid)
        return np.sum(
            (np.sign(np.sum(components * truth, axis=1, keepdims=True)) * components - truth) ** 2
            @ trapezoid(grid).weights
        )

    def with_fdatools():
        import fdatools

        def call():
            fit = fdatools.PACE(2).fit(values, t=times)
            fit.transform(values, t=times)
            return lambda: error(np.asarray(fit.harmonics(grid)).T)

        return call

    def with_fdars():
        from fdars.pace_fpca import irreg_fdata_from_lists, pace_fpca

        def call():
            fit = pace_fpca(irreg_fdata_from_lists(times, values), 2, sigma2=0.25)
            return lambda: error(fit["eigenfunctions"].T)

        return call

    curves = [{"t": t, "values": own} for t, own in zip(times, values, strict=True)]
    spec = {"method": "fpca", "data": {"curves": curves}, "components": 2, "estimator": "pace"}
    peers = {"fdatools": with_fdatools, "fdars": with_fdars}
    return Workload(
        "PACE, 2,000 curves of 4 to 8 points",
        spec,
        lambda result: error(_values(result["components"], grid)),
        peers,
        2,
        0,
        True,
    )


def canonical_correlation():
    x, noise = np.split(simulated(2000), 2)
    y = np.roll(x, 30, axis=1) + noise

    def with_fdatools():
        import fdatools

        def call():
            lambda_ = 1e6 * 999 / 1000  # its variances divide by n
            fit = fdatools.FCCA(3, lam1=lambda_, lam2=lambda_).fit(
                _smoothed(fdatools, x), _smoothed(fdatools, y)
            )
            return lambda: np.asarray(fit.correlations)[:3]

        return call

    blocks = {
        name: {"data": {"t": DAYS, "values": values}, "basis": SPLINES}
        for name, values in (("x", x), ("y", y))
    }
    spec = {"method": "cca", **blocks, "weight_penalty": {"lambda": 1e6}}
    return Workload(
        "CCA, 1,000 × 365 a side",
        spec,
        lambda result: result["penalized_correlations"],
        {"fdatools": with_fdatools},
        2,
        1e-6,
    )


def differential_equation():
    values = simulated(200)

    def with_fdatools():
        import fdatools

        def call():
            fit = fdatools.PDA(2, weight_basis=fdatools.BSpline(YEAR, 15), n_grid=None).fit(
                _smoothed(fdatools, values, 6)
            )
            return lambda: -np.array([np.ravel(each(DAYS)) for each in fit.weights_])

        return call

    spec = {
        "method": "pda",
        "data": {"t": DAYS, "values": values},
        "basis": {**SPLINES, "order": 6},
        "weight_basis": {"type": "bspline", "size": 15},
    }
    return Workload(
        "PDA, 200 × 365, 2 weight functions",
        spec,
        lambda result: _values(result["weights"], DAYS),
        {"fdatools": with_fdatools},
        2,
        1e-4,
    )
