"""Binomial and Poisson responses, by penalised iteratively reweighted least squares."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.special import expit

from fda_engine.arrays import Array
from fda_engine.errors import InputError, curve_name
from fda_engine.regression.design import Design

Family = Literal["gaussian", "binomial", "poisson"]

DISPERSION = 0.5  # a working model's sum of squares is the negative log-likelihood, not the deviance


def check_response(family: Family, values: Array) -> None:
    allowed = "between 0 and 1" if family == "binomial" else "counts of 0 or more"
    if family != "gaussian" and (outside := (values < 0) | ((values > 1) & (family == "binomial"))).any():
        row = int(outside.argmax())
        raise InputError(
            f"A {family} response must be {allowed}, but {curve_name(row)} has {values[row]:g}.", "response"
        )


def mean_of(family: Family, linear: Array) -> Array:
    if family == "gaussian":
        return linear
    return np.asarray(expit(linear) if family == "binomial" else np.exp(np.minimum(linear, 300)), dtype=float)


def variance_of(family: Family, linear: Array) -> Array:
    """Also the slope of the mean, since the links are canonical."""
    if family == "gaussian":
        return np.ones(linear.shape)
    return mean_of(family, linear) * (mean_of(family, -linear) if family == "binomial" else 1)


def starting_point(family: Family, values: Array) -> Array:
    return np.log((values + 0.5) / (1.5 - values)) if family == "binomial" else np.log(values + 0.5)


def working_design(design: Design, family: Family, linear: Array) -> Design:
    """The least-squares problem that agrees with the likelihood to second order at `linear`."""
    variance = np.maximum(variance_of(family, linear), 1e-12)
    values = linear + (design.values - mean_of(family, linear)) / variance
    return replace(design, values=values, weights=DISPERSION * design.weights * variance[:, 0])


def misfit(design: Design, family: Family, linear: Array) -> float:
    """−log likelihood, up to a constant."""
    cumulant = np.logaddexp(0, linear) if family == "binomial" else mean_of(family, linear)
    return float(design.weights @ (cumulant - design.values * linear)[:, 0])


def maximize_likelihood(design: Design, family: Family, lambdas: Array, start: Array | None = None) -> Array:
    """Newton's method with halved steps on −log likelihood + Σλ∫(Lβ)² (McCullagh and Nelder 1989, section 2.5)."""
    roughness = sum(value * knob.roughness for knob, value in zip(design.knobs, lambdas, strict=True))

    def objective(solution: Array, linear: Array) -> float:
        return misfit(design, family, linear) + float(np.sum(roughness * solution**2))

    solution = start
    if solution is None:
        solution = working_design(design, family, starting_point(family, design.values)).solve(lambdas)
    linear = design.fitted(solution)
    for _ in range(60):
        try:
            step = working_design(design, family, linear).solve(lambdas) - solution
        except InputError:  # the weights have vanished
            break
        change, before = design.fitted(step), objective(solution, linear)
        if np.abs(change).max() <= 1e-8 * (1 + np.abs(linear).max()):
            return solution + step
        for _ in range(40):
            if objective(solution + step, linear + change) <= before + 1e-12 * abs(before):
                break
            step, change = step / 2, change / 2
        solution, linear = solution + step, linear + change
    raise InputError(
        "The likelihood has no maximum: the terms separate the outcomes perfectly, so an effect would be infinite. "
        "Use a larger lambda, a penalty of order 0, fewer components or fewer terms.",
        "family",
    )
