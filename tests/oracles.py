"""Slow, literal versions of the definitions, which share no code with the engine's solvers."""

from itertools import pairwise

import numpy as np
from scipy.linalg import block_diag

from fda_engine.basis import Grid
from fda_engine.regression import Concurrent, Factor, Historical, Numbers


def fine_rule(breaks, pieces=40):
    """Gauss-Legendre with far more nodes than anything here needs."""
    nodes, weights = np.polynomial.legendre.leggauss(12)
    edges = np.union1d(breaks, np.linspace(breaks[0], breaks[-1], pieces + 1))
    return (
        np.concatenate([(a + b) / 2 + (b - a) / 2 * nodes for a, b in pairwise(edges)]),
        np.concatenate([(b - a) / 2 * weights for a, b in pairwise(edges)]),
    )


def roughness_rows(basis, order):
    t, weights = fine_rule(basis.breaks)
    return np.sqrt(weights)[:, None] * basis.design(t, order)


def hat_matrix(basis, t, order, lambda_, weights=None):
    """The maps from values to coefficients and to fitted values."""
    root = np.sqrt(np.ones(len(t)) if weights is None else weights)
    stacked = np.vstack([root[:, None] * basis.design(t), np.sqrt(lambda_) * roughness_rows(basis, order)])
    to_coefficients = np.linalg.pinv(stacked)[:, : len(t)] * root
    return to_coefficients, basis.design(t) @ to_coefficients


def gram_rows(basis):
    return roughness_rows(basis, 0)


def literal_channels(covariate, t):
    """z as [curve, channel, point], each integral by its own fine rule."""
    if isinstance(covariate, Numbers | Factor):
        values = (
            covariate.values[:, None]
            if isinstance(covariate, Numbers)
            else np.eye(covariate.level_count)[covariate.levels]
        )
        return np.repeat(values[:, :, None], len(t), axis=2)
    if isinstance(covariate, Concurrent):
        return covariate.curves(t)[:, None]
    start, end = covariate.curves.domain
    breaks = np.union1d(covariate.curves.basis.breaks, covariate.basis.breaks)
    found = []
    for point in t:
        low, high, stationary = start, end, False
        if isinstance(covariate, Historical):
            window, high, stationary = covariate.window, point, covariate.stationary
            low = point - window.lag if window.period else max(start, point - (window.lag or np.inf))
        cuts = np.concatenate([breaks, breaks - (end - start), point - breaks, [low, high]])
        s, weights = (
            fine_rule(np.unique(cuts.clip(low, high)), pieces=2)
            if low < high
            else (np.array([low]), np.zeros(1))
        )
        wrapped = np.where(s < start, s + end - start, s)
        found.append(
            covariate.curves(wrapped) * weights @ covariate.basis.design(point - s if stationary else wrapped)
        )
    return np.stack(found, axis=2)


class LiteralRegression:
    """One tall least-squares problem, with a row for each curve and node, in the terms' own bases."""

    def __init__(self, model):
        self.model, basis = model, model.response.basis
        factors = [each for term in model.terms for each in term.factors(basis.domain)]
        breaks = np.unique(np.concatenate([each.breaks for each in (basis, *factors)]).clip(*basis.domain))
        self.t, self.quadrature = fine_rule(breaks, pieces=4)
        if isinstance(basis, Grid):
            self.t, self.quadrature = basis.t, np.trapezoid(np.eye(basis.size), basis.t)
        self.design, self.values = self.rows(self.t), model.response(self.t)

    def rows(self, t):
        parts = (
            np.einsum("icq,qk->iqck", literal_channels(term.covariate, t), term.functions(t))
            for term in self.model.terms
        )
        return np.concatenate([part.reshape(*part.shape[:2], -1) for part in parts], axis=2)

    def penalties(self, lambdas):
        """`lambdas` has one for each penalty that is not 0, over s before over t."""
        lambdas, blocks = iter(lambdas), []
        for term in self.model.terms:
            covariate = term.covariate
            count = covariate.basis.size if covariate.basis else getattr(covariate, "level_count", 1)
            over_s = gram_rows(covariate.basis) if covariate.basis else np.eye(count)
            over_t = gram_rows(term.basis) if term.basis else np.eye(1)
            rows = [np.zeros((1, count * over_t.shape[1]))]
            if covariate.penalty.lambda_ != 0:
                own = np.linalg.qr(roughness_rows(covariate.basis, covariate.penalty.order), mode="r")
                rows.append(np.sqrt(next(lambdas)) * np.kron(own, np.linalg.qr(over_t, mode="r")))
            if term.penalty.lambda_ != 0:
                own = np.linalg.qr(roughness_rows(term.basis, term.penalty.order), mode="r")
                rows.append(np.sqrt(next(lambdas)) * np.kron(np.linalg.qr(over_s, mode="r"), own))
            if isinstance(covariate, Factor):  # the levels sum to 0
                rows.append(1e6 * np.kron(np.ones((1, count)), np.eye(over_t.shape[1])))
            blocks.append(np.vstack(rows))
        return block_diag(*blocks)

    def solve(self, lambdas, values=None, kept=slice(None)):
        roots = np.sqrt(np.outer(self.model.weights, self.quadrature))[kept]
        stacked = np.vstack(
            [(roots[:, :, None] * self.design[kept]).reshape(roots.size, -1), self.penalties(lambdas)]
        )
        right = (roots * (self.values if values is None else values)[kept]).ravel()
        return np.linalg.lstsq(stacked, np.pad(right, (0, len(stacked) - len(right))), rcond=1e-15)[0]

    def held_out_errors(self, lambdas):
        count = len(self.values)
        left = [
            self.values[i] - self.design[i] @ self.solve(lambdas, kept=np.arange(count) != i)
            for i in range(count)
        ]
        return self.model.weights * (np.array(left) ** 2 @ self.quadrature)
