"""Every workload, by the name that `make bench ARGS=…` takes."""

from functools import partial

from benchmarks import exploration, linear_models, modes, nonlinear
from benchmarks.workloads import (
    gcv_smoothing,
    landmark_registration,
    principal_components,
    shift_registration,
)

WORKLOADS = {
    "permutation": linear_models.weather_test,
    "surface": linear_models.weather_surface,
    "anova": linear_models.weather_anova,
    "t_test": linear_models.growth_t_test,
    "scalar_response": linear_models.scalar_response,
    "scalar_terms": linear_models.scalar_terms,
    "fpls": linear_models.partial_least_squares,
    "logistic": linear_models.logistic,
    "bootstrap": linear_models.bootstrap,
    "smooth": lambda: gcv_smoothing(10_000, target=30),
    "smooth_small": lambda: gcv_smoothing(30, target=2),
    "own_points": nonlinear.own_points,
    "long_curve": nonlinear.long_curve,
    "monotone": nonlinear.monotone,
    "positive": nonlinear.positive,
    "density": nonlinear.density,
    "local_linear": nonlinear.local_linear,
    "bandwidth": nonlinear.bandwidth,
    "fpca": lambda: principal_components(10_000, target=5),
    "fpca_small": lambda: principal_components(30, target=2),
    "fpca_smoothed": modes.smoothed_components,
    "fpca_dimensions": modes.vector_components,
    "pace": modes.sparse_components,
    "cca": modes.canonical_correlation,
    "pda": modes.differential_equation,
    "shift": lambda: shift_registration(1000),
    "landmark": lambda: landmark_registration(1000),
    "continuous": nonlinear.continuous,
    "elastic": nonlinear.elastic,
    "l2": lambda: exploration.distances(2, target=15),
    "l1": lambda: exploration.distances(1, target=2),
    "dtw": exploration.time_warping,
    **{
        kind: partial(exploration.depth, kind)
        for kind in ("modal", "modified_band", "fraiman_muniz", "band", "random_projection")
    },
    **{detector: partial(exploration.outliers, detector) for detector in ("boxplot", "outliergram")},
    "kmeans": exploration.k_means,
    **{classifier: partial(exploration.classes, classifier) for classifier in ("lda", "knn")},
}
