"""What methods that keep a population have in common."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bodybrain.core.arrays import Doubles
from bodybrain.core.protocols import Optimiser, Variation
from bodybrain.core.records import Candidates, Genomes, State


class Generational(Optimiser):
    """Everyone meets the same episodes, new in each generation, so no lucky parent lives on.

    The state holds the `genomes`, and the `best` of the last generation.
    """

    def ask(self, state: State, rng: Generator) -> Candidates:
        return Candidates(state["genomes"], np.zeros(self.population, np.intp))

    def favourite(self, state: State) -> NDArray[Any]:
        return state["best"]

    def survivors_of(self, state: State) -> Genomes:
        return np.concatenate([state["best"][None], state["genomes"]])


class Breeding(Generational):
    """A method whose state is no more than that."""

    @abstractmethod
    def breed(
        self, genomes: Genomes, fitness: Doubles, variation: Variation, rng: Generator
    ) -> Genomes:
        """The next population."""

    def start(self, variation: Variation, rng: Generator) -> State:
        genomes = variation.random(self.population, rng)
        return {"genomes": genomes, "best": genomes[0]}

    def tell(
        self,
        state: State,
        genomes: Genomes,
        objectives: Doubles,
        variation: Variation,
        rng: Generator,
    ) -> State:
        fitness = objectives[:, 0]
        best = genomes[fitness.argmax()].copy()
        return {"genomes": self.breed(genomes, fitness, variation, rng), "best": best}
