"""Regression and tests."""

import fdars
import fdatools
import numpy as np
from skfda.ml.regression import FPLSRegression, HistoricalLinearRegression

from benchmarks.sample import DAYS, Observed
from benchmarks.workload import (
    SIMPSON,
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
from fda_methods.catalogue import CATALOGUE
from fda_methods.examples import example


def _weather(name):
    return Observed(DAYS, example(f"example:weather_{name}")["dimensions"]["value"]["values"].copy())


def _model(response, kind, covariate, **options):
    return {
        "method": "regression",
        "response": response,
        "terms": {"x": {"type": kind, "covariate": covariate, **options}},
    }


def _fitted(result):
    return result["fitted"]


def _statistic(result):
    return result["permutation_test"]["statistic"]


@variant("regression: a number on curves")
def number(sample):
    """Each side makes its own choices, so what counts is its mean squared error."""
    x, y = sample.x, sample.response

    def with_fdars():
        count = fdars.regression.fregre_cv(x.values, y)["optimal_k"]
        return fdars.regression.fregre_lm(x.values, y, count)["fitted_values"]

    def error(fitted):
        return np.mean((fitted - sample.heights - 3 * sample.peaks) ** 2)

    spec = _model({"scalars": y}, "integral", x.block())
    return Workload(
        spec, lambda result: error(result["fitted"]), {"fdars": Peer(with_fdars, error)}, 0.3, minimized=True
    )


@variant("regression: a number on curves, given λ")
def number_given(sample):
    x, y, lambda_ = sample.x, sample.response, 1e-4
    peers = {
        "fdatools": Peer(
            lambda: fdatools.fregress(
                y, [1.0, by_fdatools(x).fd], [None, (fdatools.BSpline(x.domain, 10), lambda_)]
            ),
            lambda fit: fit.fitted,
            ragged=True,
        ),
        "R fda": InR(
            "fRegress(y, list(rep(1, length(y)), smooth.basis(t, x, splines(t))$fd), "
            f"list(fdPar(create.constant.basis(range(t))), fdPar(splines(t, 10), 2, {lambda_})))",
            "found$yhatfdobj",
            {"t": x.t, "x": x.values, "y": y},
        ),
    }
    effect = {"basis": {**SPLINES, "size": 10}, "penalty": {"lambda": lambda_}}
    return Workload(
        _model({"scalars": y}, "integral", x.block(basis=SPLINES), **effect), _fitted, peers, 1e-3
    )


@variant("regression: binomial")
def binomial(sample):
    return Workload(_model({"scalars": sample.labels}, "integral", sample.x.block()) | {"family": "binomial"})


@variant("regression: binomial on 4 components")
def logistic(sample):
    x, y = sample.x, 1.0 * sample.labels
    peer = Peer(
        lambda: fdars.regression.functional_logistic(x.values, y, 4), lambda fit: fit["probabilities"]
    )
    spec = _model({"scalars": y}, "integral", x.block(), estimator="fpca", components=4) | {
        "family": "binomial"
    }
    return Workload(spec, _fitted, {"fdars": peer}, SIMPSON)


@variant("regression: 200 bootstraps on 4 components")
def bootstrap(sample):
    x, y = sample.x, sample.response
    peer = Peer(
        lambda: fdars.regression.bootstrap_ci_fregre_lm(x.values, y, 4, 200), lambda band: band["center"]
    )
    spec = _model({"scalars": y}, "integral", x.block(), estimator="fpca", components=4) | {
        "bootstrap": {"count": 200}
    }
    return Workload(
        spec, lambda result: result["terms"]["x"]["effect"]["coefficients"], {"fdars": peer}, SIMPSON
    )


@variant("regression: raw curves on three numbers")
def on_numbers(sample):
    x, numbers = sample.x, np.column_stack([sample.heights, sample.peaks, sample.response])
    pointwise = {} if x.ragged else {"basis": {"type": "grid"}}
    terms = {
        f"z{place}": {"type": "scalar", "covariate": each.copy(), **pointwise}
        for place, each in enumerate(numbers.T)
    }
    spec = {"method": "regression", "response": x.block(), "intercept": pointwise, "terms": terms}
    peer = Peer(lambda: fdars.regression.fosr(x.values, numbers), lambda fit: fit["fitted"])
    return Workload(spec, lambda result: result["fitted"]["coefficients"], {"fdars": peer})


@fixed("concurrent regression, weather, 1,000 permutations", target=50)
def weather_test():
    x, y = _weather("temperature"), _weather("log_precipitation")

    def with_fdatools():
        response, covariate = (by_fdatools(each, fdatools.Fourier((0.0, 365.0), 65)).fd for each in (y, x))
        return fdatools.stats.f_test(response, [np.ones(35), covariate], n_perm=1000, random_state=1)

    return Workload(
        CATALOGUE["regression"].example,
        _statistic,
        {"fdatools": Peer(with_fdatools, lambda test: test.statistic)},
    )


@variant("regression: concurrent, 999 permutations")
def concurrent(sample):
    return Workload(
        _model(sample.y.block(), "concurrent", sample.x.block()) | {"permutation_test": {"count": 999}}
    )


@variant("regression: the same, given bases")
def concurrent_given(sample):
    x, y = sample.x, sample.y

    def with_fdatools():
        return fdatools.stats.f_test(
            by_fdatools(y).fd, [np.ones(sample.count), by_fdatools(x).fd], n_perm=999
        )

    spec = _model(y.block(basis=SPLINES), "concurrent", x.block(basis=SPLINES), basis=SPLINES)
    spec |= {"intercept": {"basis": SPLINES}, "permutation_test": {"count": 999}}
    return Workload(
        spec, _statistic, {"fdatools": Peer(with_fdatools, lambda test: test.statistic, ragged=True)}, 1e-4
    )


@variant("regression: a surface")
def surface(sample):
    return Workload(_model(sample.y.block(), "integral", sample.x.block()))


@variant("regression: a surface, given λ")
def surface_given(sample):
    x, y, penalty = sample.x, sample.y, {"lambda": 1e-6}

    def with_fdatools():
        basis = fdatools.BSpline(x.domain, 20)
        bases = {"alpha_basis": basis, "s_basis": basis, "t_basis": basis}
        return fdatools.linmod(
            by_fdatools(y).fd, by_fdatools(x).fd, **bases, lam_alpha=1e-6, lam_s=1e-6, lam_t=1e-6
        )

    effect = {"basis": SPLINES, "penalty": penalty}
    spec = _model(
        y.block(basis=SPLINES),
        "integral",
        x.block(basis=SPLINES),
        **effect,
        s_basis=SPLINES,
        s_penalty=penalty,
    )
    peer = Peer(with_fdatools, lambda fit: fit.fitted(x.points).T, ragged=True)
    return Workload(
        spec | {"intercept": effect},
        lambda result: functions(result["fitted"])(x.points),
        {"fdatools": peer},
        1e-4,
    )


@variant("regression: historical")
def historical(sample):
    x, y = sample.x, sample.y

    def with_scikit_fda():
        model = HistoricalLinearRegression(n_intervals=10, lag=0.3).fit(by_scikit_fda(x), by_scikit_fda(y))
        return model.predict(by_scikit_fda(x)).data_matrix[:, :, 0]

    def error(fitted):
        return np.mean((fitted - y.truth) ** 2)

    spec = _model(y.block(), "historical", x.block(), lag=0.3)
    peers = {"scikit-fda": Peer(with_scikit_fda, error)}
    return Workload(spec, lambda result: error(functions(result["fitted"])(y.t)), peers, 0.1, minimized=True)


@variant("fpls")
def partial(sample):
    return Workload({"method": "fpls", **sample.x.block(), "response": sample.response})


@variant("fpls: 3 components")
def three_components(sample):
    x, y = sample.x, sample.response
    peers = {
        "fdars": Peer(
            lambda: fdars.regression.fregre_pls(x.values, x.t, y, 3), lambda fit: fit["fitted_values"]
        ),
        "scikit-fda": Peer(
            lambda: FPLSRegression(3).fit(by_scikit_fda(x), y[:, None]).predict(by_scikit_fda(x))
        ),
    }
    return Workload({"method": "fpls", **x.block(), "response": y, "components": 3}, _fitted, peers, SIMPSON)


@variant("t_test: 9,999 permutations")
def t_test(sample):
    x, first = sample.x, sample.labels == 0

    def with_fdatools():
        return fdatools.stats.t_test(by_fdatools(x[first]).fd, by_fdatools(x[~first]).fd, n_perm=9999)

    in_r = InR(
        "curves <- smooth.basis(t, x, splines(t))$fd; "
        "tperm.fd(curves[first == 1], curves[first == 0], 9999, plotres = FALSE)",
        "found$Tobs",
        {"t": x.t, "x": x.values, "first": first},
    )
    peers = {"fdatools": Peer(with_fdatools, lambda test: test.statistic, ragged=True), "R fda": in_r}
    return Workload(
        {"method": "t_test", **x.block(basis=SPLINES), "groups": sample.labels}, _statistic, peers
    )


def _anova(spec, x, groups):
    peer = Peer(lambda: fdars.regression.fanova(x.values, groups, 9999), lambda test: test["f_statistic_t"])
    spec = {**spec, "permutation_test": {"count": 9999}}
    return Workload(
        spec, lambda result: result["permutation_test"]["pointwise"]["statistic"], {"fdars": peer}
    )


@fixed("ANOVA, weather, 9,999 permutations", target=8)
def weather_anova():
    regions = np.unique(example("example:weather_stations")["columns"]["region"], return_inverse=True)[1]
    return _anova(CATALOGUE["anova"].example, _weather("temperature"), regions)


@variant("anova: 9,999 permutations")
def anova(sample):
    groups = np.arange(sample.count) % 4
    return _anova({"method": "anova", **sample.x.block(), "groups": groups}, sample.x, groups)


@variant("predict")
def predict(sample):
    x, coefficients = sample.x, sample.rng.normal(size=(1, 20))
    effect = fdatools.FData(coefficients.T, fdatools.BSpline(x.domain, 20))
    term = {
        "type": "integral",
        "effect": {"basis": {**SPLINES, "domain": [0, 1]}, "coefficients": coefficients},
        "preparation": {"basis": SPLINES},
    }
    spec = {"method": "predict", **x.block(), "model": {"terms": {"x": term}}}
    peer = Peer(lambda: fdatools.inprod(by_fdatools(x).fd, effect), ragged=True)
    return Workload(spec, lambda result: result["predictions"], {"fdatools": peer})
