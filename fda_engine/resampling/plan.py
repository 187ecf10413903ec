"""The contract that lets one loop serve every resampling method, in one process or many."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import reduce

import numpy as np

Tally = dict[str, np.ndarray]
"""What is kept of some replicates. Plain arrays, so that it can be stored and sent."""


class Plan(ABC):
    """`count` replicates in blocks. A block's random numbers depend only on the seed and its index.

    Tallies combine exactly, so the answer does not depend on who computed which block, or when.
    """

    def __init__(self, count: int, seed: int, block_size: int) -> None:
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
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(block,)))


def resample(plan: Plan, progress: Callable[[int], None] | None = None) -> Tally:
    """Compute every block here, telling `progress` the size of each."""
    tally = plan.empty()
    for block in range(plan.block_count):
        plan.add(tally, block)
        if progress:
            progress(plan.size_of(block))
    return tally


def merge(plan: Plan, tallies: Iterable[Tally]) -> Tally:
    return reduce(plan.combine, tallies)
