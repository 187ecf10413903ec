"""Distances, depths, outliers, clusters and classes.

The peers integrate by Simpson's rule or average over the points, where we take the trapezoid rule.
"""

import fdars
import fdatools
import numpy as np
from skfda.exploratory.depth import ModifiedBandDepth
from skfda.exploratory.outliers import BoxplotOutlierDetector, MSPlotOutlierDetector
from skfda.misc.metrics import PairwiseMetric, l2_distance
from skfda.ml.clustering import AgglomerativeClustering, KMeans
from sklearn.model_selection import KFold

from benchmarks.sample import seasonal
from benchmarks.workload import SIMPSON, InR, Peer, Workload, by_scikit_fda, fixed, variant
from benchmarks.workloads.variation import both


def _distances(x, metric, peers, tolerance=2e-2, summary=np.asarray):
    spec = {"method": "distance", **x.block(), "metric": metric}
    return Workload(spec, lambda result: summary(result["distances"]), peers, tolerance)


@variant("distance: L1", p=1.0)
@variant("distance", p=2.0)
def lp(sample, p):
    x = sample.x
    peers = {"fdars": Peer(lambda: fdars.metric.lp_self_1d(x.values, x.t, p))}
    if p == 2 and sample.count * x.values.size < 1e8:  # it holds every pair's difference at once
        peers["scikit-fda"] = Peer(lambda: PairwiseMetric(l2_distance)(by_scikit_fda(x)))
    return _distances(x, {"p": p}, peers)


@variant("distance: Fourier")
def fourier(sample):
    """fdars compares the amplitudes of the waves and not their phases, so these curves are all in phase."""
    x = sample.bumps(noise=0)
    x.values[:] = sample.heights[:, None] * np.exp(np.cos(2 * np.pi * x.t))

    def relative(distances):
        return distances / np.max(distances)

    peer = Peer(lambda: fdars.metric.fourier_self_1d(x.values, 5), relative)
    return _distances(x, {"type": "fourier", "size": 11}, {"fdars": peer}, summary=relative)


@variant("distance: hshift")
def shifted(sample):
    """fdars does not scale the overlap up to the whole length."""
    x = sample.bumps(noise=0)
    peer = Peer(lambda: fdars.metric.hshift_self_1d(x.values, x.t, sample.point_count // 10))
    return _distances(x, {"type": "hshift", "reach": 0.1}, {"fdars": peer}, 0.1)


@variant("distance: dtw, of a fifth of the curves")
def time_warped(sample):
    x = sample.x[::5]
    return _distances(
        x, {"type": "dtw"}, {"fdars": Peer(lambda: fdars.metric.dtw_self_1d(x.values), np.sqrt)}, 1e-9
    )


@variant("distance: elastic, of a tenth of the curves")
def elastic(sample):
    x = sample.bumps(noise=0)[::10]
    peer = Peer(lambda: fdars.alignment.elastic_self_distance_matrix(x.values, x.t), np.mean)
    spec = {"method": "distance", **x.block(), "metric": {"type": "elastic"}}
    return Workload(spec, lambda result: np.mean(result["distances"]), {"fdars": peer}, 5e-2, minimized=True)


@variant("distance_correlation")
def correlation(sample):
    return Workload({"method": "distance_correlation", "x": sample.x.block(), "y": sample.y.block()})


def _depths(x, peers, summary=np.asarray, tolerance=1e-2, **options):
    return Workload(
        {"method": "depth", **x.block(), **options},
        lambda result: summary(result["depths"]),
        peers,
        tolerance,
    )


def _modified_band(x):
    peers = {
        "fdars": Peer(lambda: fdars.depth.modified_band_1d(x.values, x.values)),
        "fdatools": Peer(lambda: fdatools.stats.depth(x.values.T, t=x.t), lambda found: found.depth),
        "scikit-fda": Peer(lambda: ModifiedBandDepth()(by_scikit_fda(x))),
    }
    return _depths(x, peers, tolerance=SIMPSON)


def _modal(x, bandwidth):
    """fdars's bandwidth is for the mean square over t."""
    peer = Peer(lambda: fdars.depth.modal_1d(x.values, x.values, bandwidth))
    return _depths(x, {"fdars": peer}, depth="modal", bandwidth=bandwidth * np.ptp(x.t) ** 0.5)


fixed("modified band depth, 2,000 × 365")(lambda: _modified_band(seasonal(2000)))
fixed("modal depth, 2,000 × 365", target=15)(lambda: _modal(seasonal(2000), 4.0))
variant("depth")(lambda sample: _modified_band(sample.x))
variant("depth: modal, given bandwidth")(lambda sample: _modal(sample.x, 0.2))


@variant("depth: Fraiman-Muniz")
def fraiman_muniz(sample):
    x = sample.x
    peer = Peer(lambda: fdars.depth.fraiman_muniz_1d(x.values, x.values, False), lambda found: found + 0.5)
    return _depths(x, {"fdars": peer}, tolerance=3e-2, depth="fraiman_muniz")


@variant("depth: band")
def band(sample):
    x = sample.x
    return _depths(x, {"fdars": Peer(lambda: fdars.depth.band_1d(x.values, x.values))}, depth="band")


@variant("depth: random Tukey", kind="random_tukey")
@variant("depth: random projection", kind="random_projection")
def projected(sample, kind):
    """Each side draws its own directions, so only the mean depth can be compared."""
    x = sample.x
    peer = Peer(lambda: getattr(fdars.depth, f"{kind}_1d")(x.values, x.values, 100), np.mean)
    return _depths(x, {"fdars": peer}, np.mean, 0.1 if kind == "random_projection" else 0.7, depth=kind)


@variant("depth: Mahalanobis, two dimensions")
def mahalanobis(sample):
    return Workload({"method": "depth", **both(sample), "depth": "mahalanobis"})


def _with_outlier(sample):
    """The rules differ in their details, so what is compared is whether this one is found."""
    sample.x.values[0] += 10
    return sample.x


def _finds_it(result):
    return "1" in result["outliers"]


@variant("outliers")
def boxplot(sample):
    x = _with_outlier(sample)
    peers = {
        "fdars": Peer(lambda: fdars.depth.functional_boxplot(x.values), lambda found: 0 in found["outliers"]),
        "fdatools": Peer(
            lambda: fdatools.stats.boxplot(x.values.T, t=x.t), lambda found: 0 in found.outliers
        ),
        "scikit-fda": Peer(
            lambda: BoxplotOutlierDetector().fit_predict(by_scikit_fda(x)), lambda found: found[0] < 0
        ),
        "R fda": InR("fbplot(x, t, plot = FALSE)", "1 %in% found$outpoint", {"t": x.t, "x": x.values}),
    }
    return Workload({"method": "outliers", **x.block()}, _finds_it, peers)


@variant("outliers: outliergram")
def outliergram(sample):
    x = sample.x
    peer = Peer(lambda: fdars.outliers.outliergram(x.values), lambda found: found["mbd"])
    spec = {"method": "outliers", **x.block(), "detector": "outliergram"}
    return Workload(spec, lambda result: result["depths"], {"fdars": peer}, 2e-2)


@variant("outliers: magnitude-shape")
def magnitude_shape(sample):
    """fdars gives only the two scores, with no cut-off."""
    x = _with_outlier(sample)
    peers = {
        "fdars": Peer(
            lambda: fdars.outliers.magnitude_shape(x.values), lambda found: found["magnitude"].argmax() == 0
        ),
        "scikit-fda": Peer(
            lambda: MSPlotOutlierDetector().fit_predict(by_scikit_fda(x)), lambda found: found[0] < 0
        ),
    }
    return Workload({"method": "outliers", **x.block(), "detector": "magnitude_shape"}, _finds_it, peers)


@variant("outliers: trimmed depth, 20 resamples")
def trimmed(sample):
    return Workload({"method": "outliers", **sample.x.block(), "detector": "depth_trimmed", "resamples": 20})


def _clusters(x, calls, tolerance, **options):
    def squares(labels):
        labels = np.asarray(labels)
        return sum(
            x.values[labels == each].var(axis=0).sum() * np.sum(labels == each) for each in set(labels)
        )

    spec = {"method": "cluster", **x.block(), **options}
    peers = {name: Peer(call, squares) for name, call in calls.items()}
    return Workload(spec, lambda result: squares(result["labels"]), peers, tolerance, minimized=True)


@variant("cluster")
def cluster(sample):
    return Workload({"method": "cluster", **sample.x.block()})


@variant("cluster: 5 means, best of 10 starts")
def means(sample):
    x = sample.x

    def with_fdars():
        runs = (fdars.clustering.kmeans_fd(x.values, x.t, 5, seed=seed) for seed in range(10))
        return min(runs, key=lambda run: run["tot_withinss"])["cluster"]

    calls = {
        "fdars": with_fdars,
        "scikit-fda": lambda: KMeans(n_clusters=5, n_init=10).fit_predict(by_scikit_fda(x)),
    }
    return _clusters(x, calls, 5e-2, clusters=5)


@variant("cluster: hierarchical")
def hierarchical(sample):
    x = sample.x
    calls = {
        "fdars": lambda: fdars.alignment.hierarchical_cut(
            fdars.metric.lp_self_1d(x.values, x.t), 3, "average"
        ),
    }
    if sample.count * x.values.size < 1e8:
        calls["scikit-fda"] = lambda: AgglomerativeClustering(3, linkage="average").fit_predict(
            by_scikit_fda(x)
        )
    return _clusters(x, calls, 0.2, algorithm="hierarchical", linkage="average", clusters=3)


@variant("cluster: 3 medoids")
def medoids(sample):
    x = sample.x
    calls = {
        "fdars": lambda: fdars.alignment.kmedoids_from_distances(fdars.metric.lp_self_1d(x.values, x.t), 3)[
            "labels"
        ]
    }
    return _clusters(x, calls, 0.1, algorithm="kmedoids", clusters=3)


def _classes(sample, peers=None, **options):
    """Each side deals its own folds."""
    spec = {"method": "classify", **sample.x.block(), "labels": sample.labels, **options}
    return Workload(
        spec, lambda result: 1 - result["cross_validation"]["error"], peers or {}, 1.5 / sample.count**0.5
    )


variant("classify")(_classes)
variant("classify: penalised", discriminant_penalty={})(_classes)


@variant("classify: 5 neighbours on 3 components, 5 folds", classifier="knn")
@variant("classify: lda on 3 components, 5 folds", classifier="lda")
def on_components(sample, classifier):
    x = sample.x
    peer = Peer(
        lambda: fdars.classification.fclassif_cv(x.values, x.t, sample.labels, classifier, 3, 5),
        lambda found: 1 - found["error_rate"],
    )
    own = (
        {"components": 3}
        if classifier == "lda"
        else {"neighbors": 5, "metric": {"type": "pca", "components": 3}}
    )
    return _classes(sample, {"fdars": peer}, classifier=classifier, folds=5, **own)


@variant("classify: max_depth, 5 folds")
def deepest(sample):
    def with_scikit_fda():
        curves, labels, right = by_scikit_fda(sample.x), sample.labels, []
        for kept, out in KFold(5).split(labels):
            depths = [
                ModifiedBandDepth().fit(curves[kept[labels[kept] == each]]).transform(curves[out])
                for each in (0, 1)
            ]
            right.append(np.argmax(depths, axis=0) == labels[out])
        return right

    peer = Peer(with_scikit_fda, np.mean)
    return _classes(sample, {"scikit-fda": peer}, classifier="max_depth", depth="modified_band", folds=5)
