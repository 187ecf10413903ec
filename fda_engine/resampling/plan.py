"""The contract that lets one loop serve every resampling method, in one process or many."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import reduce

import numpy as np

Tally = dict[str, np.ndarray]
"""What is kept of some replicates. Plain arrays, so that it can be stored and sent."""


class Plan(ABC):
    """`count` replicates in blocks. A block's random numbers depend only on the seed and its index.

    Tallies combine exactly, so the answer does not depend on who computed which block, or when.
    """

    def __init__(self, count: int, seed: int, block_size: int, stream: int = 0) -> None:
        """Plans of one job draw from different `stream`s of its seed."""
        self._stream = stream
        self.count, self.seed, self.block_size = count, seed, block_size
        self.block_count = -(-count // block_size)

    @abstractmethod
    def empty(self) -> Tally:
        """The tally of no replicates."""

    @abstractmethod
    def add(self, tally: Tally, block: int) -> None:
        """Compute a block of replicates into `tally`."""

    @abstractmethod
    def combine(self, first: Tally, second: Tally) -> Tally:
        """The tally of the replicates of both."""

    def size_of(self, block: int) -> int:
        return min(self.block_size, self.count - block * self.block_size)

    def generator(self, block: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(self._stream, block)))


class Plans(Plan):
    """Several plans as one: the blocks of each in turn."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self._plans, self.count = plans, sum(plan.count for plan in plans)
        self._starts = np.cumsum([0, *(plan.block_count for plan in plans)])
        self.block_count = int(self._starts[-1])

    def _locate(self, block: int) -> tuple[int, int]:
        place = int(np.searchsorted(self._starts, block, side="right")) - 1
        return place, block - int(self._starts[place])

    def part(self, tally: Tally, plan: Plan) -> Tally:
        prefix = f"{self._plans.index(plan)} "
        return {name.removeprefix(prefix): value for name, value in tally.items() if name.startswith(prefix)}

    def _joined(self, parts: Iterable[tuple[int, Tally]]) -> Tally:
        return {f"{place} {name}": value for place, part in parts for name, value in part.items()}

    def empty(self) -> Tally:
        return self._joined(enumerate(plan.empty() for plan in self._plans))

    def add(self, tally: Tally, block: int) -> None:
        place, own = self._locate(block)
        self._plans[place].add(part := self.part(tally, self._plans[place]), own)
        tally.update(self._joined([(place, part)]))

    def combine(self, first: Tally, second: Tally) -> Tally:
        return self._joined(
            enumerate(each.combine(self.part(first, each), self.part(second, each)) for each in self._plans)
        )

    def size_of(self, block: int) -> int:
        place, own = self._locate(block)
        return self._plans[place].size_of(own)


def resample(plan: Plan, progress: Callable[[int], object] | None = None) -> Tally:
    """Compute every block here, telling `progress` the size of each."""
    tally = plan.empty()
    for block in range(plan.block_count):
        plan.add(tally, block)
        if progress:
            progress(plan.size_of(block))
    return tally


def merge(plan: Plan, tallies: Iterable[Tally]) -> Tally:
    return reduce(plan.combine, tallies)
