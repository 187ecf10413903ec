"""Evaluating, combining, describing and simulating."""

import fdars
import numpy as np
from skfda.datasets import make_gaussian_process
from skfda.misc.covariances import Gaussian
from skfda.misc.metrics import lp_norm
from skfda.representation.basis import BSplineBasis

from benchmarks.workload import SPLINES, InR, Peer, Workload, by_fdatools, by_scikit_fda, variant


@variant("evaluate: a derivative")
def evaluate(sample):
    x = sample.x
    peers = {
        "fdatools": Peer(lambda: by_fdatools(x).fd.derivative()(x.points), np.transpose, ragged=True),
        "scikit-fda": Peer(
            lambda: by_scikit_fda(x).to_basis(BSplineBasis(x.domain, 20)).derivative()(x.points)
        ),
        "R fda": InR(
            "eval.fd(s, smooth.basis(t, x, splines(t))$fd, 1)",
            "found",
            {"s": x.points, "t": x.t, "x": x.values},
        ),
    }
    spec = {"method": "evaluate", **x.block(basis=SPLINES, derivative=1), "grid": 101}
    return Workload(spec, lambda result: result["curves"]["values"], peers)


@variant("combine: multiply")
def combine(sample):
    x, y = sample.x, sample.y
    peer = Peer(lambda: by_scikit_fda(x) * by_scikit_fda(y), lambda product: product.data_matrix)
    spec = {"method": "combine", "operation": "multiply", "x": x.block(), "y": y.block()}
    return Workload(spec, lambda result: result["curves"]["coefficients"], {"scikit-fda": peer})


@variant("describe")
def describe(sample):
    x, summaries = sample.x, fdars.fdata

    def with_fdars():
        moments = summaries.mean_1d, summaries.functional_std, summaries.functional_covariance
        return [each(x.values) for each in moments], [
            summaries.norm_lp_1d(x.values, x.t, p) for p in (1.0, 2.0)
        ]

    def with_scikit_fda():
        curves = by_scikit_fda(x)
        return [curves.mean(), curves.var(), curves.cov(x.t, x.t, correction=1)], [
            lp_norm(curves, p=p) for p in (1, 2)
        ]

    peers = {
        "fdars": Peer(with_fdars, lambda found: found[0][2]),
        "scikit-fda": Peer(with_scikit_fda, lambda found: found[0][2]),
    }
    return Workload(
        {"method": "describe", **x.block()}, lambda result: result["covariance"]["coefficients"], peers
    )


@variant("describe: 1,000 bootstraps")
def bootstrap(sample):
    x = sample.x
    peer = Peer(
        lambda: fdars.tolerance.scb_mean_degras(x.values, x.t, 0.002), lambda band: band["half_width"].max()
    )

    def half_width(result):
        return (
            np.subtract(result["band"]["simultaneous_upper"], result["band"]["simultaneous_lower"]).max() / 2
        )

    return Workload({"method": "describe", **x.block(), "bootstrap": {}}, half_width, {"fdars": peer}, 0.2)


@variant("simulate")
def simulate(sample):
    """Each side draws its own curves, so only their mean square can be compared."""
    count, t = sample.count, np.linspace(0, 1, sample.point_count)
    peers = {
        "fdars": Peer(
            lambda: fdars.simulation.gaussian_process(count, t, length_scale=0.1),
            lambda drawn: np.mean(drawn**2),
        ),
        "scikit-fda": Peer(
            lambda: make_gaussian_process(count, len(t), cov=Gaussian(length_scale=0.1)),
            lambda drawn: np.mean(drawn.data_matrix**2),
        ),
    }
    spec = {"method": "simulate", "process": "gaussian", "count": count, "t": t, "length_scale": 0.1}
    return Workload(
        spec, lambda result: np.mean(np.square(result["curves"]["coefficients"])), peers, 3 / count**0.5
    )
