"""Stochastic steady state, as in Nolfi's Behavioral and Cognitive Robotics (2021), chapter 2."""

import numpy as np
from numpy.random import Generator

from bodybrain.core.arrays import Doubles
from bodybrain.core.protocols import Variation
from bodybrain.core.records import Genomes
from bodybrain.search.breeding import Breeding


class SteadyState(Breeding):
    """Replace the worse half by mutants of the better half. A population of 2 is a hill climber."""

    def breed(
        self, genomes: Genomes, fitness: Doubles, variation: Variation, rng: Generator
    ) -> Genomes:
        replaced = len(genomes) // 2
        survivors = genomes[np.argsort(-fitness, kind="stable")[: len(genomes) - replaced]]
        return np.concatenate([survivors, variation.mutate(survivors[:replaced], rng)])
