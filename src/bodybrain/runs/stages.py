"""Carrying a population over: to the next stage of a run, or into a run from another."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bodybrain.core.arrays import Doubles
from bodybrain.core.forwarding import Forwarding
from bodybrain.core.protocols import Variation
from bodybrain.core.records import Genomes


@dataclass(frozen=True)
class Founders:
    """Genomes to start from, the best first, and what they knew of their inputs."""

    genomes: Genomes
    moments: Doubles


class Seeded(Forwarding):
    """Its random genomes are the founders. Any more that are asked for are their mutants."""

    def __init__(self, variation: Variation, founders: Genomes) -> None:
        super().__init__(variation)
        self._founders = founders

    def random(self, count: int, rng: Generator) -> Genomes:
        genomes, known = self._founders[np.arange(count) % len(self._founders)], len(self._founders)
        if count > known:
            genomes[known:] = self.mutate(genomes[known:], rng)
        return genomes
