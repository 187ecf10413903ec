"""Every method's main variants, for simulated curves of any size."""

import numpy as np


class Sample:
    """Bumps that differ in height and timing, with noise. If `ragged`, each curve has its own points."""

    def __init__(self, seed, count, points, ragged=False):
        self.rng, self.count, self.ragged = np.random.default_rng(seed), count, ragged
        self.t = np.linspace(0, 1, points)
        self.peaks, self.heights = self.rng.uniform(0.35, 0.65, count), self.rng.uniform(1, 2, count)
        self.labels = (self.heights + self.rng.normal(0, 0.2, count) > 1.5).astype(int)

    def data(self, slope=0.0, lag=0.0):
        t = np.tile(self.t, (self.count, 1))
        if self.ragged:
            t[:, 1:-1] = np.sort(self.rng.random(t[:, 1:-1].shape))
        values = self.heights[:, None] * np.exp(-(((t - lag - self.peaks[:, None]) / 0.15) ** 2))
        values += 0.2 + slope * t + 0.03 * self.rng.normal(size=t.shape)
        if self.ragged:
            return {"curves": [{"t": own, "values": row} for own, row in zip(t, values, strict=True)]}
        return {"t": self.t, "values": values}

    def specs(self):
        x, y, splines = {"data": self.data()}, {"data": self.data(lag=0.1)}, {"type": "bspline", "size": 20}
        both, test = {"data": {"dimensions": {"x": x["data"], "y": y["data"]}}}, {"count": 999}
        ability, items = self.rng.normal(size=(10 * self.count, 1)), np.linspace(-2, 2, len(self.t) // 10)
        answers = 1.0 * (self.rng.logistic(size=(len(ability), len(items))) < 1.5 * ability - items)

        def regression(response, kind, **options):
            return {"response": response, "terms": {"x": {"type": kind, "covariate": x, **options}}}

        return {
            "smooth": x,
            "smooth: fixed λ": {**x, "basis": splines, "penalty": {"lambda": 1e-4}},
            "smooth: Fourier": {**x, "basis": {"type": "fourier", "size": 21, "period": 1}, "penalty": {}},
            "smooth: positive": {**x, "constraint": "positive"},
            "smooth: increasing": {"data": self.data(slope=12), "constraint": "increasing"},
            "smooth: wavelets": {**x, "basis": {"type": "wavelet"}, "threshold": "universal"},
            "kernel_smooth": x,
            "density": {"data": self.rng.gamma(3, size=self.count * len(self.t) // 10)},
            "evaluate: derivative": {**x, "derivative": 1, "grid": 101},
            "combine: multiply": {"operation": "multiply", "x": x, "y": y},
            "describe": x,
            "describe: bootstrap": {**x, "bootstrap": {}},
            "simulate": {"process": "gaussian", "count": self.count, "t": self.t},
            "fpca": x,
            "fpca: smoothed": {**x, "component_penalty": {}, "components": 3, "rotation": "varimax"},
            "fpca: pace": {**x, "estimator": "pace"},
            "cca": {"x": x, "y": y},
            "register": {**x, "basis": splines},
            "register: elastic": {**x, "basis": splines, "warping": "elastic"},
            "register: shift": {**x, "warping": "shift"},
            "register: landmark": {**x, "warping": "landmark", "landmarks": self.peaks},
            "regression: a number": regression({"scalars": self.peaks}, "integral"),
            "regression: binomial": regression({"scalars": self.labels}, "integral") | {"family": "binomial"},
            "regression: concurrent, tested": regression(y, "concurrent") | {"permutation_test": test},
            "regression: surface": regression(y, "integral"),
            "regression: historical": regression(y, "historical", lag=0.3),
            "fpls": {**x, "response": self.peaks},
            "t_test": {**x, "groups": self.labels},
            "anova": {**x, "groups": np.arange(self.count) % 4},
            "pda": x,
            "distance": x,
            "distance: hshift": {**x, "metric": {"type": "hshift", "reach": 0.1}},
            "distance_correlation": {"x": x, "y": y},
            "depth": x,
            "depth: modal": {**x, "depth": "modal"},
            "depth: mahalanobis": {**both, "depth": "mahalanobis"},
            "outliers": x,
            "outliers: magnitude_shape": {**x, "detector": "magnitude_shape"},
            "outliers: depth_trimmed": {**x, "detector": "depth_trimmed", "resamples": 20},
            "cluster": x,
            "cluster: hierarchical": {**x, "algorithm": "hierarchical", "clusters": 3},
            "cluster: kmedoids": {**x, "algorithm": "kmedoids", "clusters": 3},
            "classify": {**x, "labels": self.labels},
            "classify: penalised": {**x, "labels": self.labels, "discriminant_penalty": {}},
            "classify: knn": {**x, "labels": self.labels, "classifier": "knn"},
            "classify: max_depth": {**x, "labels": self.labels, "classifier": "max_depth"},
            "shape": both,
            "item_response": {"responses": answers},
            "predict": {
                **x,
                "model": {
                    "terms": {
                        "x": {
                            "type": "integral",
                            "effect": {
                                "basis": {**splines, "domain": [0, 1]},
                                "coefficients": np.ones((1, 20)),
                            },
                        }
                    }
                },
            },
        }
