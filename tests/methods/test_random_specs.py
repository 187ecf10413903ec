"""Awkward but well-formed specs give a finite result or a refusal, and never a crash."""

import os
from typing import get_args

import numpy as np
import pytest

from fda_api.digest import digest
from fda_api.local import run_here
from fda_api.pictures import offered, picture
from fda_client.packing import pack
from fda_engine.exploration.depth import DepthKind
from fda_methods.catalogue import CATALOGUE
from fda_methods.documents import to_json
from fda_methods.problems import ProblemError
from tests.harness import encode
from tests.methods.support import result


class Specs:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.count, self.length = self.pick(1, 2, 3, 6, 15, 15), self.pick(1e-6, 1, 365, 1e9)
        self.start = self.pick(0, -1, 1000) * self.length
        self.domain = [self.start, self.start + self.length]

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def some(self, **options):
        return {name: make() for name, make in options.items() if self.rng.random() < 0.5}

    def curve(self, points, kind):
        inner = self.pick(
            np.linspace(0, 1, points)[1:-1], self.rng.random(points - 2), self.rng.random(points - 2).round(1)
        )
        u = np.concatenate([[0], inner, [1]])
        noise = self.rng.normal(size=(self.count, points))
        values = [
            noise,
            noise.round(),
            0 * noise,
            0 * noise + 0.1,
            np.sin(6 * u) + 0 * noise,
            np.sin(6 * u) + noise / 9,
        ][kind]
        if self.rng.random() < 0.2:
            values[self.rng.random(values.shape) < 0.15] = np.nan
        return self.start + self.length * u, values

    def data(self):
        kind, scale = self.rng.integers(6), self.pick(1e-12, 1, 1, 1e12)
        if self.rng.random() < 0.8:
            t, values = self.curve(self.pick(2, 3, 5, 12, 30, 30), kind)
            return {"t": t, "values": scale * values}
        each = [self.curve(self.pick(2, 6, 20), kind) for _ in range(self.count)]
        return {"curves": [{"t": t, "values": scale * values[0]} for t, values in each]}

    def basis(self):
        order = self.pick(1, 2, 4, 4, 6)
        return self.pick(
            {"type": "bspline", "size": order + self.pick(0, 3, 20), "order": order},
            {"type": "bspline", "breaks": "data", "order": order},
            {
                "type": "periodic_bspline",
                "size": order + self.pick(0, 5),
                "order": order,
                "domain": self.domain,
            },
            {
                "type": "fourier",
                "size": self.pick(1, 3, 9),
                "period": self.length * self.pick(0.3, 1, 1.1, 20),
            },
            {"type": "polynomial", "size": self.pick(1, 2, 8)},
            {"type": "exponential", "rates": [0, -2 / self.length, 25 / self.length]},
            {"type": "constant"},
            {"type": "wavelet", "family": self.pick("haar", "db4"), "size": self.pick(1, 4, None)},
            {"type": "bspline", "size": "gcv", "order": order},
            {"type": "grid"},
        )

    def penalty(self, *searches):
        rule = self.pick(*searches, "cv", 0, 1e-9, 1, 1e30, {"df": self.pick(2, 3.5)})
        return {"operator": self.pick(0, 1, 2, 2, 3, "harmonic", [self.length**-2, 0]), "lambda": rule}

    def block(self):
        penalty = lambda: self.penalty("gcv", "gcv") | {"per_curve": self.pick(False, True)}  # noqa: E731
        extra = self.pick(
            {},
            {},
            {},
            {"derivative": 1},
            {"derivative": 2},
            {"transform": "abs"},
            {"at": 7},
            {"basis": "interpolate", "penalty": None},
            {"window": [self.start, self.start + 0.7 * self.length]},
        )
        return {"data": self.data(), **self.some(basis=self.basis, penalty=penalty), **extra}

    def vector(self):
        return self.block() | {"data": {"dimensions": {"first": self.data(), "second": self.data()}}}

    def table(self):
        return {name: self.pick(1e-9, 1, 1e9) * self.numbers() for name in self.pick("a", "ab")}

    def numbers(self):
        return self.rng.normal(size=self.count).round(self.pick(0, 3))

    def metric(self):
        return self.pick(
            {},
            {},
            {"p": self.pick(1, 3, "inf"), "weight": 2},
            {"type": self.pick("derivative", "fourier"), "order": self.pick(0, 1, 2)},
            {"type": "pca", "components": self.pick(None, 1, 2)},
            {"type": "pls", "response": self.numbers(), "components": 1},
            {"type": "basis", "basis": self.basis()},
            {"type": self.pick("hshift", "dtw"), "reach": self.pick(None, 0, 0.5)},
            {"type": "elastic", "part": self.pick("amplitude", "phase")},
        )

    def exploration(self, method):
        plain = lambda: {"data": self.data()}  # noqa: E731
        block, table = self.pick(self.block, self.vector, plain, plain), lambda: {"scalars": self.table()}
        depth = self.pick(
            {"depth": self.pick(*get_args(DepthKind)), "projections": 3},
            {"depth": self.pick(*get_args(DepthKind))},
            {"metric": self.metric()},
        )
        labels = np.arange(self.count) % self.pick(2, 3)
        if method == "distance":
            return block() | {"metric": self.metric()} | self.some(y=block)
        if method == "distance_correlation":
            test = self.some(permutation_test=lambda: {"count": 9})
            return {"x": block(), "y": self.pick(block, table)(), "metric": self.metric(), **test}
        if method == "depth":
            make = self.pick(block, block, table)
            return make() | depth | self.pick({}, {"groups": labels}, {"reference": make()}, {"trim": 0.99})
        if method == "outliers":
            detector = self.pick(
                "boxplot", "depth_trimmed", "depth_weighted", "outliergram", "magnitude_shape"
            )
            return block() | self.pick({}, depth) | {"detector": detector, "resamples": 2}
        if method == "cluster":
            options = self.pick(
                {}, {"algorithm": "kmedoids"}, {"linkage": self.pick("ward", "single", "centroid")}
            )
            return block() | options | {"metric": self.metric(), "clusters": self.pick("auto", 1, 2, 3)}
        options = self.pick(
            {"classifier": self.pick("lda", "logistic"), "components": self.pick(None, 1, 3)},
            {"discriminant_penalty": self.penalty("cv")},
            {"classifier": "knn", "neighbors": self.pick(None, 1, 9), "metric": self.metric()},
            {"classifier": "max_depth", **depth},
            {
                "classifier": "pda",
                "order": self.pick(1, 2),
                "weight_basis": self.pick(None, {"type": "constant"}),
            },
        )
        return block() | options | {"labels": labels, "folds": self.pick(0, 2, 3)} | self.some(test=block)

    def regression(self):
        scalar, plain = self.pick(False, True), self.pick(False, True, True)

        def block():
            t, values = self.curve(12, self.pick(0, 5))
            return {"data": {"t": t, "values": values}} if plain else self.block()

        def effect(prefix=""):
            chosen = {} if plain else self.some(basis=self.basis, penalty=self.penalty)
            return {prefix + name: value for name, value in chosen.items()}

        def term():
            own = self.pick({"covariate": block()}, {"covariate": block()}, {"autoregressive": True})
            over_t = {} if scalar else effect()
            return self.pick(
                {"type": "scalar", "covariate": self.numbers(), **over_t},
                {"type": "factor", "covariate": self.rng.integers(2, size=self.count), **over_t},
                {"type": "integral", **own, **over_t, **effect("" if scalar else "s_")},
                {"type": "integral", **own, **over_t, "estimator": self.pick("fpca", "fpls")},
                *(
                    []
                    if scalar
                    else [
                        {"type": "concurrent", **own, **over_t},
                        {
                            "type": "historical",
                            **own,
                            **over_t,
                            "lag": self.length / 3,
                            "stationary": self.pick(False, True),
                        },
                    ]
                ),
            )

        family = self.pick("gaussian", "gaussian", "binomial", "poisson") if scalar else "gaussian"
        values = self.numbers() if family == "gaussian" else self.rng.integers(2, size=self.count)
        options = self.some(
            intercept=lambda: self.pick(False, {} if scalar else effect()),
            weights=lambda: self.rng.uniform(0.1, 9, self.count),
            permutation_test=lambda: {"count": self.pick(1, 50), "points": 5, **self.some(term=lambda: "a")},
            cross_validation=lambda: self.pick(False, True),
        )
        bands = self.pick(
            {},
            {"level": 0.9},
            {"bootstrap": {"count": 3, "points": 4, "scheme": self.pick("pairs", "wild", "residual")}},
        )
        terms = {"a": term()} | self.some(b=term)
        return {
            "response": {"scalars": values} if scalar else block(),
            "terms": terms,
            "family": family,
            **options,
            **bands,
        }

    def spec(self, method):
        if method == "regression":
            return self.regression()
        if method == "predict":
            fitted = self.regression()
            covariates = {
                name: term["covariate"] for name, term in fitted["terms"].items() if "covariate" in term
            }
            bare = {
                name: each["data"] if isinstance(each, dict) else each for name, each in covariates.items()
            }
            return {
                "model": result({"method": "regression", **fitted}),
                "covariates": bare,
                "steps": self.pick(1, 1, 1, 2),
            }
        if method == "combine":
            operation = self.pick(
                "add", "subtract", "multiply", "divide", "power", "concatenate", "center", "integrate"
            )
            y = self.pick(2, -0.5) if operation == "power" else self.pick(self.block(), self.block(), 3)
            return {"operation": operation, "x": self.block()} | (
                {} if operation == "integrate" else {"y": y}
            )
        if method == "cca":
            side = lambda: self.pick(self.block(), self.vector(), {"scalars": self.table()})  # noqa: E731
            penalty = self.pick(None, self.penalty("cv"), {"x": self.penalty("cv")})
            return {
                "x": side(),
                "y": side(),
                "weight_penalty": penalty,
                **self.some(permutation_test=lambda: {"count": 9}),
            }
        if method == "shape":
            t = self.curve(self.pick(2, 3, 5, 20), 0)[0]
            outlines = {
                name: {"t": t, "values": self.curve(len(t), self.pick(0, 0, 1, 3, 5))[1]}
                for name in self.pick("xy", "xyz")
            }
            flags = dict.fromkeys(
                ("closed", "scale", "reflect", "free_start"), lambda: self.pick(True, False)
            )
            how = self.pick({}, {}, self.some(basis=self.basis, penalty=self.penalty))
            return {
                "data": {"dimensions": outlines},
                "parameterization": self.pick("landmarks", "arc_length"),
                **how,
                **self.some(**flags),
            }
        if method == "item_response":
            people, items = self.pick(3, 6, 40), self.pick(3, 8)
            answers = 1.0 * (
                self.rng.normal(size=(people, 1)) > self.pick(0, 1, 9) * self.rng.normal(size=(people, items))
            )
            answers[self.rng.random(answers.shape) < self.pick(0, 0.3)] = np.nan
            return {
                "responses": answers,
                **self.some(penalty=lambda: self.penalty("cv"), groups=lambda: np.arange(people) % 2),
            }
        if method == "density":
            size = self.pick(2, 5, 40, 300)
            draw = self.pick(
                self.rng.standard_normal, self.rng.standard_cauchy, self.rng.standard_exponential
            )
            penalty = lambda: self.penalty("cv")  # noqa: E731
            options = self.some(
                groups=lambda: self.rng.integers(2, size=size), basis=self.basis, penalty=penalty
            )
            return {"data": self.start + self.length * draw(size).round(self.pick(0, 1, 9)), **options}
        if method == "kernel_smooth":
            block = {name: value for name, value in self.block().items() if name not in ("basis", "penalty")}
            return block | self.some(
                estimator=lambda: self.pick(
                    "nadaraya_watson", "local_linear", "local_polynomial", "knn", "lowess"
                ),
                kernel=lambda: self.pick("gaussian", "epanechnikov", "tricube", "uniform"),
                bandwidth=lambda: self.pick("cv", 1, 0.3, 4, self.length / 5),
                period=lambda: self.length * self.pick(0.3, 1, 1.1),
            )
        if method in ("distance", "distance_correlation", "depth", "outliers", "cluster", "classify"):
            return self.exploration(method)
        if method == "simulate":
            process = self.pick("brownian", "ornstein_uhlenbeck", "gaussian", "exponential_variogram")
            scales = self.some(length_scale=lambda: self.pick(1e-9, 1, 1e12), noise=lambda: 1)
            return {
                "process": process,
                "count": self.count,
                "t": self.curve(self.pick(2, 30), 0)[0],
                **scales,
            }
        marks = self.start + self.length * np.sort(self.rng.random((self.count, self.pick(1, 3))))
        options = {
            "smooth": {"residuals": True}
            | self.pick(
                {}, {"level": 0.9}, {"constraint": self.pick("positive", "increasing", "decreasing")}
            ),
            "describe": self.some(
                y=self.block,
                inner_products=lambda: True,
                mean_penalty=lambda: self.penalty("cv"),
                groups=lambda: self.rng.integers(2, size=self.count),
            ),
            "fpls": {"response": self.numbers(), "components": self.pick(1, "cv")},
            "t_test": {
                "groups": np.arange(self.count) % 2,
                "permutation_test": {"count": self.pick(9, 20_001), "points": 3},
            },
            "anova": {
                "groups": np.arange(self.count) % 3,
                "contrasts": self.pick(False, True),
                "permutation_test": {"count": 9},
            },
            "fpca": {"components": self.pick(1, 2, 0.5, 1.0)}
            | self.some(component_penalty=lambda: self.penalty("cv"))
            | self.pick(
                {"estimator": "pace"},
                self.some(
                    rotation=lambda: "varimax",
                    scalars=self.table,
                    bootstrap=lambda: {"count": 3, "points": 3},
                    data=lambda: self.vector()["data"],
                ),
            ),
            "pda": {"order": self.pick(1, 2, 3)}
            | self.pick({}, {}, {**self.vector(), "coupled": self.pick(True, False)})
            | self.some(
                weight_basis=self.basis,
                weight_penalty=lambda: self.penalty("cv"),
                forcing=lambda: {"u": self.block()},
            ),
            "register": self.some(apply_to=lambda: {"other": self.block()})
            | self.pick(
                {"warping": "shift"},
                {"warping": "landmark", "landmarks": self.pick(marks, "peak", "zero_crossing")},
                {"warping": "elastic"},
                self.some(
                    criterion=lambda: "least_squares",
                    warp_basis=self.basis,
                    warp_penalty=lambda: {"lambda": self.pick(0, 1, None)},
                ),
            ),
        }
        return self.block() | options.get(method, {})


@pytest.mark.parametrize("method", CATALOGUE)
def test_awkward_specs(method):
    count, succeeded, refusals = int(os.environ.get("RANDOM_SPECS", 120)), 0, []
    for seed in range(count):
        try:
            packed = pack(
                run_here(encode({"method": method, "grid": 5, "seed": seed, **Specs(seed).spec(method)}))[
                    "result"
                ]
            )
            to_json(digest(packed))
            succeeded += all(
                [picture(method, packed, plot["name"], "json") for plot in offered(method, packed)] or [False]
            )
        except ProblemError as error:
            refusals.append((seed, error.problem))
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert [(seed, problem.detail) for seed, problem in refusals if not problem.errors[0].pointer] == []
    assert succeeded > count / 8
