"""What a job is expected to take, known before it is queued."""

from dataclasses import dataclass

from fda_engine.basis import Basis, Grid
from fda_engine.basis.penalty import Penalty
from fda_engine.basis.quadrature import rule_for
from fda_engine.samples import Samples

FLOPS = 3e10  # matrix products on one core
ELEMENTS = 5e8  # simple passes over arrays, per second


@dataclass(frozen=True)
class Cost:
    """`memory`, `result` and `tallies` (kept while the job is split) count numbers.

    `functions` and `surfaces` count those of the result that `grid` will sample.
    """

    seconds: float = 0
    memory: float = 0
    result: float = 0
    functions: int = 0
    surfaces: int = 0
    replicates: int = 0
    tallies: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(*(own + its for own, its in zip(vars(self).values(), vars(other).values(), strict=True)))

    @classmethod
    def of_passes(cls, elements: float, passes: float, copies: float) -> "Cost":
        return cls(elements * passes / ELEMENTS, elements * copies)

    @classmethod
    def of_factoring(cls, rows: float, columns: float) -> "Cost":
        """A dense QR or singular value decomposition."""
        return cls(
            (10 * rows + 20 * columns) * columns * min(rows, columns) / FLOPS, 6 * (rows + columns) * columns
        )

    @classmethod
    def of_functions(cls, count: int, size: float) -> "Cost":
        """A coefficient set in the result. An id takes about the room of four numbers."""
        return cls(count * size / ELEMENTS, 3 * count * size, (count + 1) * (size + 4), count)


def node_count(basis: Basis) -> int:
    return basis.size if isinstance(basis, Grid) else len(rule_for(basis.domain, [basis]).nodes)


def smoothing_cost(samples: Samples, basis: Basis, penalty: Penalty) -> Cost:
    size, panels = basis.size, len(samples.panels)
    values = samples.value_count
    points = sum(len(panel.t) for panel in samples.panels) / panels
    each = Cost.of_factoring(points, size)
    cost = Cost(
        panels * (each.seconds + 5e-4) + 4 * values * size / FLOPS,
        Cost.of_factoring(samples.longest, size).memory
        + (panels * min(points, size) + 4 * len(samples)) * size,
    )
    if penalty.lambda_ != 0:
        cost += Cost.of_factoring(node_count(basis), size)
    if penalty.per_curve:
        cost += Cost.of_passes(200 * len(samples), passes=10, copies=4)
    if penalty.lambda_ == "cv":
        rows = len(samples) if penalty.per_curve else min(len(samples), panels * (points + size))
        cost += Cost(seconds=150 * rows * points * (2 * size + 100) / FLOPS)
    return cost + Cost.of_passes(values, passes=4, copies=4)


def coordinates_cost(basis: Basis) -> Cost:
    """Of orthonormalising a basis, which a grid does not need."""
    return (
        Cost()
        if isinstance(basis, Grid)
        else Cost.of_factoring(max(node_count(basis), basis.resolution), basis.size)
    )
