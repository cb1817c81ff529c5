"""A generational genetic algorithm (Holland, 1975), with DEAP's selection."""

from typing import Literal, NamedTuple, Self

import numpy as np
from deap import base, tools
from numpy.random import Generator
from pydantic import Field, model_validator

from bodybrain.core.arrays import Doubles
from bodybrain.core.protocols import Variation
from bodybrain.core.records import Genomes
from bodybrain.core.seeds import seeded_globals
from bodybrain.core.settings import Count
from bodybrain.search.breeding import Breeding


class _Fitness(base.Fitness):  # type: ignore[misc]
    weights = (1.0,)


class _Parent(NamedTuple):
    row: int
    fitness: _Fitness


class GeneticAlgorithm(Breeding):
    """Select parents, cross and mutate them, and keep an elite unchanged."""

    selection: Literal["tournament", "proportional", "elite"] = "tournament"
    """"proportional" draws parents by how far their fitness is above the generation's lowest.
    "elite" draws them from the elite alone, likewise."""

    tournament_size: Count = Field(8, ge=1, le=1000)
    """Each parent is the best of this many, drawn at random."""

    crossover_rate: float = Field(0.7, ge=0, le=1)
    """The share of children that have two parents."""

    elite: Count = Field(1, ge=0)
    """How many of the best go on unchanged."""

    @model_validator(mode="after")
    def _check_elite(self) -> Self:
        if self.elite >= self.population:
            raise ValueError(
                f"the elite leaves no room for children. Set it below {self.population}."
            )
        if self.selection == "elite" and not self.elite:
            raise ValueError("there is no elite to draw parents from. Raise elite.")
        return self

    def breed(
        self, genomes: Genomes, fitness: Doubles, variation: Variation, rng: Generator
    ) -> Genomes:
        # DEAP's roulette needs positive values. Failed genomes stay below all others.
        sound = np.isfinite(fitness)
        worth = np.where(sound, fitness - min(fitness[sound], default=0) + 1e-9, 1e-18)
        parents = [_Parent(row, _Fitness((value,))) for row, value in enumerate(worth.tolist())]
        count, best = self.population - self.elite, tools.selBest(parents, self.elite)
        with seeded_globals(rng):
            if self.selection == "tournament":
                chosen = tools.selTournament(parents, 2 * count, self.tournament_size)
            elif self.selection == "elite":
                chosen = tools.selStochasticUniversalSampling(best, 2 * count)
            else:
                chosen = tools.selStochasticUniversalSampling(parents, 2 * count)
        mothers, fathers = rng.permutation([parent.row for parent in chosen]).reshape(2, count)
        children, crossed = genomes[mothers], rng.random(count) < self.crossover_rate
        children[crossed] = variation.cross(children[crossed], genomes[fathers[crossed]], rng)
        elite = [parent.row for parent in best]
        return np.concatenate([genomes[elite], variation.mutate(children, rng)])
