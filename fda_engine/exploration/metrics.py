"""Ways to measure how far apart two curves are."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from fda_engine.approximation import project
from fda_engine.arrays import Array, Indices, subdivided
from fda_engine.basis import Basis, Grid
from fda_engine.basis.quadrature import gauss_rule, trapezoid
from fda_engine.curves import Curves
from fda_engine.decomposition import fpca
from fda_engine.decomposition.coordinates import Coordinates
from fda_engine.decomposition.partial import pls_components
from fda_engine.decomposition.space import Elements
from fda_engine.errors import InputError
from fda_engine.exploration.points import Kernel, Points, euclidean
from fda_engine.registration.elastic import fine_samples, pair_squares
from fda_engine.registration.warping import cell_count
from fda_engine.samples import Samples
from fda_engine.smoothing import smooth


@dataclass(frozen=True)
class Training:
    """The rows from which a metric may learn, and their responses as [row, response]."""

    rows: Indices | slice = field(default_factory=lambda: slice(None))
    response: Array | None = None

    @property
    def known(self) -> Indices | slice:
        """The same rows, counted from the first that may be learned from."""
        return slice(None) if isinstance(self.rows, slice) else self.rows


class Metric(ABC):
    learns = False

    @abstractmethod
    def features(self, curves: Curves, training: Training) -> tuple[Array, Kernel]:
        """Rows that stand for the curves, and the kernel that compares them."""


def embed(
    elements: Elements, metrics: Sequence[tuple[Metric, float]], training: Training | None = None
) -> Points:
    """Each dimension has a metric, and a weight on its square. Numbers are compared as they are."""
    flat = [elements.scalars - elements.scalars.mean(axis=0)] * bool(elements.scalars.size)
    others = list[tuple[Array, Kernel]]()
    for curves, (metric, weight) in zip(elements.dimensions, metrics, strict=True):
        features, kernel = metric.features(curves, training or Training())
        if kernel is euclidean:
            flat.append(features if weight == 1 else features * np.sqrt(weight))
        else:
            others.append((features, _weighted(kernel, weight)))
    return Points([(flat[0] if len(flat) == 1 else np.hstack(flat), euclidean), *others] if flat else others)


def _weighted(kernel: Kernel, weight: float) -> Kernel:
    return lambda a, b: weight * kernel(a, b)


def _coordinates(curves: Curves) -> Array:
    """Centring comes first, so that a large common level costs no digits. Curves alike but for rounding meet."""
    mean = curves.mean().coefficients
    deviations = curves.coefficients - mean
    differ = bool(np.vdot(deviations, deviations) > 1e-29 * len(curves) * np.vdot(mean, mean))
    found = Coordinates.of(Curves(curves.basis, deviations))
    return np.multiply(found.data, found.scales * differ, out=found.data)


@dataclass(frozen=True)
class Lp(Metric):
    """(∫|Dᵏx − Dᵏy|ᵖ)^(1/p)."""

    p: float = 2
    derivative: int = 0

    def features(self, curves: Curves, training: Training) -> tuple[Array, Kernel]:
        curves = curves.derivative(self.derivative)
        if self.p == 2:
            return _coordinates(curves), euclidean
        from fda_engine.loops.pairs import absolute_distances, in_lanes

        basis = curves.basis
        if isinstance(basis, Grid):
            rule = trapezoid(basis.t)
        else:  # |x − y| has corners that no rule can know of
            parts = np.ceil(np.diff(basis.breaks) / basis.length * max(basis.resolution, 500)).astype(int)
            rule = gauss_rule(subdivided(basis.breaks, parts), 2)
        if np.isinf(self.p):
            values = curves.centered()(np.union1d(rule.nodes, basis.breaks))
        else:
            values = curves.centered()(rule.nodes) * rule.weights ** (1 / self.p)
        if self.p not in (1, np.inf):
            scale = np.abs(values).max() or 1  # a high power would overflow
            return values / scale, lambda a, b: (scale * cdist(a, b, "minkowski", p=self.p)) ** 2
        return values, lambda a, b: absolute_distances(b, in_lanes(a), self.p > 1)[:, : len(a)].T ** 2


@dataclass(frozen=True)
class InBasis(Metric):
    """L2 between a derivative of the curves' least-squares fits in `basis`."""

    basis: Basis
    derivative: int = 0

    def features(self, curves: Curves, training: Training) -> tuple[Array, Kernel]:
        if isinstance(curves.basis, Grid):
            fits = smooth(
                Samples.on_shared_points(curves.basis.t, curves.centered().coefficients), self.basis
            ).curves
        else:
            fits = project(curves.centered(), self.basis, [curves.basis])
        return _coordinates(fits.derivative(self.derivative)), euclidean


@dataclass(frozen=True)
class Components(Metric):
    """L2 between projections on the leading principal components, or on those of partial least squares."""

    count: int | float
    partial: bool = False
    response: Array | None = None
    """For the curves that may be learned from, unless the training brings its own."""
    learns = True

    def features(self, curves: Curves, training: Training) -> tuple[Array, Kernel]:
        coordinates = _coordinates(curves)
        if not self.partial:
            return coordinates @ fpca(curves[training.rows], self.count).axes.T, euclidean
        response = training.response if self.response is None else self.response[training.known]
        if response is None:
            raise InputError('The metric "pls" needs a response here.', "metric")
        x, y = (each - each.mean(axis=0) for each in (coordinates[training.rows], response))
        return coordinates @ pls_components(x, y, int(self.count))[0].T, euclidean


@dataclass(frozen=True)
class Shifted(Metric):
    """The least L2 over shifts by up to a `share` of the domain (Ferraty and Vieu 2006, section 3.4).

    Periodic curves wrap round. Others are compared where they overlap, scaled up to the whole length.
    """

    share: float

    def features(self, curves: Curves, training: Training) -> tuple[Array, Kernel]:
        count, length = cell_count([curves], 400), curves.basis.length
        values, wraps = curves(np.linspace(*curves.domain, count + 1)), curves.basis.period == length

        def kernel(a: Array, b: Array) -> Array:
            least = np.full((len(a), len(b)), np.inf)
            for shift in range(-(reach := int(self.share * count + 1e-9)), reach + 1):
                own, its = (
                    (slice(shift, None), slice(count + 1 - shift))
                    if shift >= 0
                    else (slice(shift), slice(-shift, None))
                )
                first, second = (
                    (np.roll(a[:, :-1], shift, axis=1), b[:, :-1]) if wraps else (a[:, own], b[:, its])
                )
                squares = euclidean(first, second)
                if not wraps:  # the trapezoid rule counts the ends half
                    squares -= ((first[:, :1] - second[:, 0]) ** 2 + (first[:, -1:] - second[:, -1]) ** 2) / 2
                np.minimum(least, squares * (length / (first.shape[1] - (not wraps))), out=least)
            return least.clip(0)

        return values - values.mean(), kernel


@dataclass(frozen=True)
class TimeWarped(Metric):
    """The root of the least sum of squared gaps along a warping path that strays by up to a `share` of the points."""

    share: float

    def features(self, curves: Curves, training: Training) -> tuple[Array, Kernel]:
        from fda_engine.loops.pairs import in_lanes, warped_squares

        t = curves.points(101)
        reach = int(self.share * (len(t) - 1) + 1e-9)
        return curves(t), lambda a, b: warped_squares(b, in_lanes(a), reach)[:, : len(a)].T


@dataclass(frozen=True)
class Elastic(Metric):
    """The Fisher-Rao distance in amplitude, or in `phase`, with t scaled to [0, 1]."""

    phase: bool = False

    def features(self, curves: Curves, training: Training) -> tuple[Array, Kernel]:
        return fine_samples(curves, 200), partial(pair_squares, phase=self.phase)
