"""Slow, literal versions of the definitions, which share no code with the engine's solvers."""

from itertools import pairwise

import numpy as np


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


class LiteralRegression:
    """One tall least-squares problem, with a row for each curve and node."""

    def __init__(self, response, terms, weights=None):
        self.response, self.terms = response, terms
        self.weights = np.ones(len(response)) if weights is None else weights
        breaks = np.unique(
            np.concatenate([b.breaks for term in terms for b in (*term.factors, response.basis)])
        )
        self.t, self.quadrature = fine_rule(breaks, pieces=6)

    def rows(self, t):
        return np.concatenate(
            [term.column(t)[:, :, None] * term.basis.design(t) for term in self.terms], axis=2
        )

    def solve(self, lambdas, responses=slice(None), kept=slice(None)):
        roots = np.sqrt(np.outer(self.weights, self.quadrature))[kept]
        design = (roots[:, :, None] * self.rows(self.t)[kept]).reshape(roots.size, -1)
        penalties, start = [], 0
        for term, lambda_ in zip(self.terms, lambdas, strict=True):
            rows = np.sqrt(lambda_) * roughness_rows(term.basis, term.penalty.order)
            penalties.append(np.pad(rows, ((0, 0), (start, design.shape[1] - start - term.basis.size))))
            start += term.basis.size
        stacked = np.vstack([design, *penalties])
        right = (roots * self.response(self.t)[responses][kept]).ravel()
        return np.linalg.lstsq(stacked, np.pad(right, (0, len(stacked) - len(right))))[0]

    def f_statistic(self, lambdas, t, responses):
        fitted = self.rows(t) @ self.solve(lambdas, responses)
        return fitted.var(axis=0, ddof=1) / ((self.response(t)[responses] - fitted) ** 2).mean(axis=0)

    def held_out_error(self, lambdas):
        count, rows, values = len(self.response), self.rows(self.t), self.response(self.t)
        return sum(
            self.weights[i]
            * self.quadrature
            @ (values[i] - rows[i] @ self.solve(lambdas, kept=np.arange(count) != i)) ** 2
            for i in range(count)
        )
