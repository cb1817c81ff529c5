"""The 1 + lambda evolution strategy, as Cartesian genetic programming uses it (Miller, 2011)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field

from bodybrain.core.arrays import Doubles, Seeds
from bodybrain.core.protocols import Optimiser, Variation
from bodybrain.core.records import Candidates, Genomes, State
from bodybrain.core.settings import Count


class OnePlusLambda(Optimiser):
    """The best mutant replaces its parent if it is at least as fit. Ties let a genome drift."""

    population: Count = Field(5, ge=2, le=100_000)
    """The parent and its mutants."""

    temperature: float = Field(0.0, ge=0)
    """A mutant that is less fit by d replaces it too, with the chance exp(-d / temperature). The
    best genome ever seen is then the favourite, so use it only where scores do not vary."""

    def start(self, variation: Variation, rng: Generator) -> State:
        parent = variation.random(1, rng)[0]
        state = {"parent": parent, "best": parent, "best_fitness": np.array(-np.inf)}
        return state | {"children": self._children(parent, variation, rng)}

    def ask(self, state: State, rng: Generator) -> Candidates:
        genomes = np.concatenate([state["parent"][None], state["children"]])
        return Candidates(genomes, np.zeros(len(genomes), np.intp))

    def tell(
        self,
        state: State,
        genomes: Genomes,
        objectives: Doubles,
        variation: Variation,
        rng: Generator,
    ) -> State:
        fitness, slack = objectives[:, 0], self._slack(rng.integers(2**64, dtype=np.uint64))
        row = 1 + int(fitness[1:].argmax())
        row *= bool(fitness[row] >= fitness[0] - slack)
        after = {**state, "parent": genomes[row].copy()}
        top = row * bool(fitness[row] > fitness[0])
        if fitness[top] > state["best_fitness"]:
            after |= {"best": genomes[top].copy(), "best_fitness": np.array(fitness[top])}
        return after | {"children": self._children(genomes[row], variation, rng)}

    def favourite(self, state: State) -> NDArray[Any]:
        return state["best" if self.temperature else "parent"]

    def advance(
        self,
        state: State,
        variation: Variation,
        evaluate: Callable[[Candidates], Doubles],
        rng: Generator,
    ) -> State:
        """A climber gives the very genomes that `ask` and `tell` would, from the same draws."""
        if (climber := variation.climber()) is None:
            return super().advance(state, variation, evaluate, rng)
        generations = climber.generations(self.population - 1)
        draws = rng.integers(2**64, size=(generations, self.population), dtype=np.uint64)
        seeds, slacks = np.ascontiguousarray(draws[:, :-1]), self._slack(draws[:, -1])
        climb = climber.climb(
            state["parent"], state["best"], float(state["best_fitness"]), seeds, slacks
        )
        fitness = evaluate(Candidates(climb.genomes, np.zeros(2, np.intp), generations, *climb[1:]))
        parent, best = climb.genomes
        return {**state, "parent": parent, "best": best, "best_fitness": np.array(fitness[1, 0])}

    def _children(self, parent: Genomes, variation: Variation, rng: Generator) -> Genomes:
        return variation.mutate(np.tile(parent, (self.population - 1, 1)), rng)

    def _slack(self, draws: Seeds | np.uint64) -> Any:
        return -self.temperature * np.log((draws + 1.0) / 2.0**64)
