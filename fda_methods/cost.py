"""What a job is expected to take, known before it is queued."""

from dataclasses import dataclass, replace

from fda_engine.basis import Basis, Grid, Wavelet
from fda_engine.basis.band import band_width, is_local
from fda_engine.basis.base import remembered
from fda_engine.basis.penalty import Penalty
from fda_engine.basis.quadrature import rule_for
from fda_engine.samples import Samples
from fda_engine.smoothing.least_squares import banded_seconds, diagonal_seconds, is_quicker_banded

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

    def __add__(self, other: Cost) -> Cost:
        return Cost(*(own + its for own, its in zip(vars(self).values(), vars(other).values(), strict=True)))

    def repeated(self, times: float) -> Cost:
        return replace(self, seconds=times * self.seconds)

    @classmethod
    def of_passes(cls, elements: float, passes: float, copies: float) -> Cost:
        return cls(elements * passes / ELEMENTS, elements * copies)

    @classmethod
    def of_factoring(cls, rows: float, columns: float) -> Cost:
        """A dense QR or singular value decomposition."""
        return cls(
            (10 * rows + 20 * columns) * columns * min(rows, columns) / FLOPS, 6 * (rows + columns) * columns
        )

    @classmethod
    def of_components(cls, rows: float, columns: float, count: float) -> Cost:
        """The leading principal components, which iteration finds sooner the fewer they are."""
        rank = min(rows, columns)
        flops = (rows * columns + 4 * rank**2) * min(rank, 30 + 10 * count)
        return cls(2e-4 + flops / FLOPS, 6 * (rows + columns) * rank)

    @classmethod
    def of_functions(cls, count: int, size: float) -> Cost:
        """A coefficient set in the result. An id takes about the room of four numbers."""
        return cls(count * size / ELEMENTS, 3 * count * size, (count + 1) * (size + 4), count)


@remembered
def node_count(basis: Basis) -> int:
    return basis.size if isinstance(basis, Grid) else len(rule_for(basis.domain, [basis]).nodes)


def smoothing_cost(samples: Samples, basis: Basis, penalty: Penalty) -> Cost:
    size, count, values = basis.size, len(samples), samples.value_count
    passes = Cost.of_passes(values, passes=4, copies=4)
    if penalty.per_curve:
        passes += Cost.of_passes(200 * count, passes=10, copies=4)
    if isinstance(basis, Wavelet) and not penalty.active:
        return (
            passes
            + Cost.of_passes(values + count * basis.cells, 16, 6)
            + Cost.of_passes(samples.longest, 500, 60)
        )
    if is_local(basis, penalty.order) and is_quicker_banded(samples, size, penalty):
        width = band_width(basis, penalty.order)
        memory: float = (count * size + 5 * width * size + 6 * samples.longest) * (width + 1) + (1 << 25)
        return passes + Cost(banded_seconds(samples, size, penalty), memory)
    memory = Cost.of_factoring(min(samples.longest, max(2 * size, (1 << 22) // size)), size).memory
    memory += (sum(min(len(panel.t), size) for panel in samples.panels) + 4 * count) * size
    if penalty.active:
        memory += Cost.of_factoring(node_count(basis), size).memory
    return passes + Cost(diagonal_seconds(samples, size, penalty), memory)


def standard_form_cost(basis: Basis, penalty: Penalty) -> Cost:
    """On a grid, that of Dᵏ is a few running sums."""
    if isinstance(basis, Grid) and isinstance(penalty.operator, int):
        return Cost.of_passes(basis.size**2, passes=10, copies=6)
    return Cost.of_factoring(node_count(basis), basis.size).repeated(0.4)


def coordinates_cost(basis: Basis) -> Cost:
    """Of orthonormalising a basis, which a grid does not need."""
    return (
        Cost()
        if isinstance(basis, Grid)
        else Cost.of_factoring(max(node_count(basis), basis.resolution), basis.size)
    )
