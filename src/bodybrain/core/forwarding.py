"""Bases for a variation, or brains, that change a little of what another does."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from bodybrain.core.arrays import Flags, Floats, Indices, Seeds
from bodybrain.core.climber import Climber
from bodybrain.core.protocols import Brains, Variation
from bodybrain.core.records import Conditions, Genomes


class Forwarding(Variation):
    def __init__(self, variation: Variation) -> None:
        self._variation = variation

    def random(self, count: int, rng: Generator) -> Genomes:
        return self._variation.random(count, rng)

    def mutate(self, genomes: Genomes, rng: Generator) -> Genomes:
        return self._variation.mutate(genomes, rng)

    def cross(self, mothers: Genomes, fathers: Genomes, rng: Generator) -> Genomes:
        return self._variation.cross(mothers, fathers, rng)

    def metric(self, genomes: Genomes) -> Callable[[int, int], float]:
        return self._variation.metric(genomes)

    def same_body(self, parents: Genomes, children: Genomes) -> Flags:
        return self._variation.same_body(parents, children)

    def founders(self) -> Genomes | None:
        return self._variation.founders()

    def climber(self) -> Climber | None:
        return self._variation.climber()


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


class Wrapped(Brains):
    def __init__(self, brains: Brains) -> None:
        self._brains = brains

    def reset(self, which: Flags) -> None:
        self._brains.reset(which)

    def disturb(self, seeds: Seeds, conditions: Conditions) -> None:
        self._brains.disturb(seeds, conditions)

    def activity(self) -> Floats:
        return self._brains.activity()

    def silence(self, neurons: Indices) -> None:
        self._brains.silence(neurons)
