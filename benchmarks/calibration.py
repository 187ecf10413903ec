"""`make calibrate`: on simulated data, each test's size, each band's coverage, and the error of default λ."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from benchmarks import detection
from benchmarks.measure import table
from fda_methods.documents import pick
from fda_methods.runner import Run, parse_spec

T = np.linspace(0, 1, 30)
TRAPEZOID = np.trapezoid(np.eye(len(T)), T)
WAVES = np.cos(np.pi * np.outer(np.arange(12), T)) / np.arange(1, 13)[:, None]
EFFECT = np.sin(2 * np.pi * T) + T
SURFACE = 3 * np.outer(np.sin(np.pi * T), np.cos(np.pi * T)) + np.outer(T**2, T)
TEST = {"count": 199}


def run(spec, seed):
    return Run(parse_spec({"method": "regression", **spec, "seed": seed, "grid": T})).complete()


@dataclass
class Draw:
    """One simulated sample. Its noise is smooth curves plus white noise."""

    rng: np.random.Generator
    count: int = 40

    def __post_init__(self):
        self.x, self.z = self.curves(), self.rng.normal(size=self.count)
        self.noise = 0.5 * self.curves() + 0.1 * self.rng.normal(size=self.x.shape)
        self.errors, self.weights = self.rng.normal(size=self.count), np.exp(self.rng.normal(size=self.count))
        self.labels = np.arange(self.count) % 3

    def curves(self):
        return self.rng.normal(size=(self.count, len(WAVES))) @ WAVES

    def model(self, y, **terms):
        return {"response": block(y) if y.ndim == 2 else {"scalars": y}, "terms": terms}


def block(values):
    return {"data": {"t": T, "values": values}}


def term(kind, covariate, **more):
    return {
        "type": kind,
        "covariate": block(covariate) if covariate.ndim == 2 else covariate.astype(float),
        **more,
    }


def whole(spec, **more):
    return {**spec, "permutation_test": TEST, **more}


def one(spec, **more):
    return {**spec, "permutation_test": {**TEST, "term": "tested"}, **more}


def related(d, to):
    """A covariate with a correlation of 0.8 to another."""
    return 0.8 * to + 0.6 * (d.curves() if to.ndim == 2 else d.rng.normal(size=d.count))


def linear(d):
    return 3 * d.x @ (EFFECT * TRAPEZOID)


def groups(method, values, labels, **more):
    return {
        "method": method,
        **block(values),
        "groups": labels.astype(float),
        "permutation_test": TEST,
        **more,
    }


SIZES = {
    "curves on a concurrent curve": lambda d: whole(d.model(EFFECT + d.noise, x=term("concurrent", d.x))),
    "curves on a surface": lambda d: whole(d.model(EFFECT + d.noise, x=term("integral", d.x))),
    "a number on a curve": lambda d: whole(d.model(d.errors, x=term("integral", d.x))),
    "a number on PLS components": lambda d: whole(
        d.model(d.errors, x=term("integral", d.x, estimator="fpls"))
    ),
    "curves, with weights that are precisions": lambda d: whole(
        d.model(d.noise / np.sqrt(d.weights)[:, None], z=term("scalar", d.z)), weights=d.weights
    ),
    "curves, with other weights": lambda d: whole(d.model(d.noise, z=term("scalar", d.z)), weights=d.weights),
    "a number, with weights that are precisions": lambda d: whole(
        d.model(d.errors / np.sqrt(d.weights), x=term("integral", d.x)), weights=d.weights
    ),
    "a scalar term beside a correlated one": lambda d: one(
        d.model(
            np.outer(d.z, EFFECT) + d.noise, z=term("scalar", d.z), tested=term("scalar", related(d, d.z))
        )
    ),
    "a concurrent term beside a correlated one": lambda d: one(
        d.model(d.x * EFFECT + d.noise, x=term("concurrent", d.x), tested=term("concurrent", related(d, d.x)))
    ),
    "an integral term beside a correlated one": lambda d: one(
        d.model(linear(d) + d.errors / 2, x=term("integral", d.x), tested=term("integral", related(d, d.x)))
    ),
    "a Poisson term beside a correlated one": lambda d: one(
        d.model(
            d.rng.poisson(np.exp(1 + d.z / 2)).astype(float),
            z=term("scalar", d.z),
            tested=term("scalar", related(d, d.z)),
        ),
        family="poisson",
    ),
    "a binomial response on a curve": lambda d: whole(
        d.model((d.errors > 0) * 1.0, x=term("integral", d.x)), family="binomial"
    ),
    "a factor, within strata that differ": lambda d: {
        **d.model(d.noise + (d.z > 0)[:, None], g=term("factor", d.z + d.errors > 0)),
        "permutation_test": {**TEST, "strata": (d.z > 0).tolist()},
    },
    "`t_test`": lambda d: groups("t_test", d.noise, d.labels > 0),
    "`t_test` of pairs": lambda d: groups(
        "t_test", d.noise + d.x[np.arange(40) // 2], np.arange(40) % 2, pairs=(np.arange(40) // 2).tolist()
    ),
    "`anova`": lambda d: groups("anova", d.noise, d.labels),
}

# From a sample to a spec, and the true effect of its term x.
PLANTED = {
    "β(t) of a number": lambda d: (
        d.model(np.outer(d.z, EFFECT) + d.noise, x=term("scalar", d.z)),
        EFFECT[None],
    ),
    "concurrent β(t)": lambda d: (d.model(d.x * EFFECT + d.noise, x=term("concurrent", d.x)), EFFECT[None]),
    "β(s) for a number": lambda d: (
        d.model(linear(d) + d.errors / 4, x=term("integral", d.x)),
        3 * EFFECT[None],
    ),
    "β(s, t)": lambda d: (d.model(d.x * TRAPEZOID @ SURFACE + d.noise / 2, x=term("integral", d.x)), SURFACE),
}


def rejects(name, seed):
    return run(SIZES[name](Draw(np.random.default_rng(seed))), seed)["permutation_test"]["p_value"] <= 0.05


def inside(band, truth, whole_surface=False):
    """The share of points within the pointwise band, and of functions within the simultaneous one."""
    pointwise = np.mean((band["lower"] <= truth) & (truth <= band["upper"]))
    if "simultaneous_lower" not in band:
        return pointwise, np.nan
    held = (band["simultaneous_lower"] <= truth) & (truth <= band["simultaneous_upper"])
    return pointwise, np.mean(held.all(axis=None if whole_surface else 1))


def asking(scheme):
    return (
        {"level": 0.95}
        if scheme == "analytic"
        else {"bootstrap": {"count": 200, "points": len(T), "scheme": scheme}}
    )


def covers(name, scheme, seed):
    draw = Draw(np.random.default_rng(seed))
    if name == "`describe`'s mean":
        return inside(
            run({"method": "describe", **block(EFFECT + draw.noise), **asking(scheme)}, seed)["band"], EFFECT
        )
    if name == "fitted curves":
        spec, _ = PLANTED["β(t) of a number"](draw)
        return inside(run(spec | asking(scheme), seed)["band"], np.outer(draw.z, EFFECT))
    if name == "binomial β(s), 200 curves":
        draw = Draw(draw.rng, 200)
        outcomes = (draw.rng.random(200) < expit(linear(draw) / 2)) * 1.0
        spec = draw.model(outcomes, x=term("integral", draw.x)) | {"family": "binomial"}
        truth = 1.5 * EFFECT[None]
    elif name == "a new curve, from `predict`":
        model = run(PLANTED["β(t) of a number"](draw)[0] | asking(scheme), seed)
        new = Draw(draw.rng)
        band = run({"method": "predict", "model": model, "covariates": {"x": new.z}}, seed)["prediction_band"]
        return inside(band, np.outer(new.z, EFFECT) + new.noise)
    else:
        spec, truth = PLANTED[name](draw)
    return inside(run(spec | asking(scheme), seed)["terms"]["x"]["band"], truth, len(truth) > 1)


def effect_error(name, seed, lambdas=None):
    """The root mean squared error of the effect, and its λ: searched, or fixed at `lambdas`."""
    spec, truth = PLANTED[name](Draw(np.random.default_rng(seed), 80))
    for field, value in zip(("penalty", "s_penalty"), lambdas or (), strict=False):
        spec["terms"]["x"][field] = {"lambda": value}
    found = pick(run(spec, seed), "terms.x")
    return np.sqrt(np.mean((found["effect"]["values"] - truth) ** 2)), [
        found[key] for key in ("lambda", "s_lambda") if key in found
    ]


def error_ratio(name, seeds):
    errors, chosen = zip(*(effect_error(name, seed) for seed in seeds), strict=True)
    best, least = np.median(chosen, axis=0), np.inf
    for place in [*range(len(best))] * len(best):
        trials = [
            np.where(np.arange(len(best)) == place, best * 10**step, best)
            for step in np.arange(-1.5, 1.6, 0.5)
        ]
        means = [np.mean([effect_error(name, seed, each.tolist())[0] for seed in seeds]) for each in trials]
        best, least = trials[np.argmin(means)], min(least, *means)
    return np.mean(errors) / least


def main(parts, samples):
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:

        def over_seeds(function, count, *arguments):
            return np.mean(
                list(pool.map(function, *([each] * count for each in arguments), range(count), chunksize=10)),
                axis=0,
            )

        if "size" in parts:
            margin = 2 * np.sqrt(0.05 * 0.95 / samples)
            table(
                ["test", f"size at 0.05 (± {margin:.3f})"],
                ([name, f"{over_seeds(rejects, samples, name):.3f}"] for name in SIZES),
            )
        if "coverage" in parts:
            schemes = ["analytic", "pairs", "residual", "wild"]
            kinds = dict.fromkeys([*PLANTED, "fitted curves", "`describe`'s mean"], schemes)
            kinds |= {
                "binomial β(s), 200 curves": ["analytic", "wild"],
                "a new curve, from `predict`": ["analytic"],
            }

            def cell(name, scheme):
                shares = over_seeds(covers, samples // 5, name, scheme) if scheme in kinds[name] else ()
                return " / ".join(f"{share:.1%}" for share in shares if not np.isnan(share))

            table(
                ["95% band for", *schemes],
                ([name, *(cell(name, scheme) for scheme in schemes)] for name in kinds),
            )
        if "outliers" in parts:
            table(
                ["detector", *detection.COLUMNS],
                (
                    [name, *(f"{share:.1%}" for share in over_seeds(detection.rates, samples // 10, name))]
                    for name in detection.DETECTORS
                ),
            )
        if "error" in parts:
            ratios = pool.map(error_ratio, PLANTED, [range(samples // 25)] * len(PLANTED))
            table(
                ["effect", "error, over that of the best fixed λ"],
                ([name, f"{ratio:.2f}"] for name, ratio in zip(PLANTED, ratios, strict=True)),
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["size", "coverage", "outliers", "error"])
    parser.add_argument("--samples", type=int, default=1000, help="for a size; a fifth for a coverage")
    main(**vars(parser.parse_args()))
