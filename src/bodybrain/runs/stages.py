"""Carrying a population over: to the next stage of a run, or into a run from another."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bodybrain.core.arrays import Doubles
from bodybrain.core.protocols import Variation
from bodybrain.core.records import Genomes


@dataclass(frozen=True)
class Founders:
    """Genomes to start from, the best first, and what they knew of their inputs."""

    genomes: Genomes
    moments: Doubles


class Seeded(Variation):
    """Its random genomes are the founders. Any more that are asked for are their mutants."""

    def __init__(self, variation: Variation, founders: Genomes) -> None:
        self._variation, self._founders = variation, founders

    def random(self, count: int, rng: Generator) -> Genomes:
        genomes, known = self._founders[np.arange(count) % len(self._founders)], len(self._founders)
        if count > known:
            genomes[known:] = self.mutate(genomes[known:], rng)
        return genomes

    def mutate(self, genomes: Genomes, rng: Generator) -> Genomes:
        return self._variation.mutate(genomes, rng)

    def cross(self, mothers: Genomes, fathers: Genomes, rng: Generator) -> Genomes:
        return self._variation.cross(mothers, fathers, rng)

    def metric(self, genomes: Genomes) -> Callable[[int, int], float]:
        return self._variation.metric(genomes)
