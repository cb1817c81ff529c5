"""What a genome offers if a whole search on it fits in one kernel."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from bodybrain.core.arrays import Doubles, Seeds
from bodybrain.core.records import Genomes


class Climb(NamedTuple):
    genomes: Genomes
    """The last parent, and the best."""
    evaluations: int
    steps: int


class Climber(ABC):
    """Runs many generations of a 1 + lambda search at once, where an evaluation is very cheap."""

    @abstractmethod
    def generations(self, children: int) -> int:
        """How many make a round. It is a power of two, so that thinning a log keeps whole
        rounds."""

    @abstractmethod
    def climb(
        self, parent: Genomes, best: Genomes, best_fitness: float, seeds: Seeds, slacks: Doubles
    ) -> Climb:
        """`seeds` is (generations, children): what `mutate` would have drawn. The first of the
        fittest children is kept, unless it is worse than its parent by over its generation's
        slack."""
