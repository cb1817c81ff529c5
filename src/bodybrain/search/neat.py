"""NEAT's species (Stanley and Miikkulainen, 2002): neat-python's speciation and reproduction."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from neat.reporting import ReporterSet
from neat.reproduction import DefaultReproduction
from neat.species import DefaultSpeciesSet, Species
from neat.stagnation import DefaultStagnation
from numpy.random import Generator
from pydantic import Field

from bodybrain.core.arrays import Doubles
from bodybrain.core.protocols import Variation
from bodybrain.core.records import Genomes, State
from bodybrain.core.seeds import seeded_globals
from bodybrain.core.settings import Count
from bodybrain.search.breeding import Generational

THRESHOLD_STEP = 1.1
"""The factor by which the distance that parts two species moves, in each generation."""


@dataclass
class _Member:
    """Stands for a genome while neat-python chooses who breeds with whom."""

    key: int
    fitness: float = 0.0
    parents: tuple[int, ...] = ()

    def distance(self, other: Self, metric: Callable[[int, int], float]) -> float:
        return metric(self.key, other.key)

    def configure_crossover(self, mother: Self, father: Self, _: object) -> None:
        pair = sorted((mother, father), key=lambda parent: -parent.fitness)
        self.parents = pair[0].key, pair[1].key

    def mutate(self, _: object) -> None:
        """All children mutate together, afterwards."""


class NEAT(Generational):
    """Genomes breed within species of their like, so that a new structure has time to prove itself.

    Each species keeps its best unchanged, and has children by its mean fitness.
    """

    species: Count = Field(8, ge=1, le=1000)
    """How many species to aim for, by moving the distance that parts them."""

    survival: float = Field(0.2, gt=0, le=1)
    """The share of each species that breeds."""

    crossover_rate: float = Field(0.5, ge=0, le=1)
    """The share of children that have two parents."""

    stagnation: Count = Field(15, ge=1)
    """Generations without a new best after which a species dies out. The best two never do."""

    def start(self, variation: Variation, rng: Generator) -> State:
        genomes = variation.random(self.population, rng)
        metric = variation.metric(genomes)
        typical = np.median([metric(0, row) for row in range(1, len(genomes))])
        return {
            "genomes": genomes,
            "best": genomes[0],
            "threshold": np.array(typical or 1.0),
            "representatives": genomes[:0],
            "records": np.zeros(0),
            "idle": np.zeros(0, np.int64),
        }

    def tell(
        self,
        state: State,
        genomes: Genomes,
        objectives: Doubles,
        variation: Variation,
        rng: Generator,
    ) -> State:
        fitness, sound = objectives[:, 0], np.isfinite(objectives[:, 0])
        worth = np.where(sound, fitness, min(fitness[sound], default=0) - 1e-9)
        pool = np.concatenate([genomes, state["representatives"]])
        species = self._speciate(state, worth, variation.metric(pool))
        crowded = len(species.species) > min(self.species, self.population // 4 + 1)
        with seeded_globals(rng):
            members = self._reproduce(species)

        elite = [member.key for member in members if not member.parents]
        pairs = np.array([member.parents for member in members if member.parents], np.intp)
        mothers, fathers = pairs.reshape(-1, 2).T
        children = genomes[mothers]
        crossed = (rng.random(len(children)) < self.crossover_rate) & (mothers != fathers)
        children[crossed] = variation.cross(children[crossed], genomes[fathers[crossed]], rng)
        left = list(species.species.values())
        return {
            "genomes": np.concatenate([genomes[elite], variation.mutate(children, rng)]),
            "best": genomes[fitness.argmax()].copy(),
            "threshold": state["threshold"] * THRESHOLD_STEP ** (1 if crowded else -1),
            "representatives": pool[[one.representative.key for one in left]],
            "records": np.array([max(one.fitness_history) for one in left]),
            "idle": np.array([1 - one.last_improved for one in left]),
        }

    def _speciate(self, state: State, worth: Doubles, metric: Callable[[int, int], float]) -> Any:
        """This generation is number 0, so a species last improved at a negative one."""
        settings = SimpleNamespace(compatibility_threshold=float(state["threshold"]))
        species = DefaultSpeciesSet(settings, ReporterSet())
        for key, (record, idle) in enumerate(zip(state["records"], state["idle"], strict=True)):
            species.species[key] = one = Species(key, -int(idle))
            one.representative, one.fitness_history = _Member(len(worth) + key), [float(record)]
        species.indexer = count(len(species.species))
        members = {row: _Member(row, value) for row, value in enumerate(worth.tolist())}
        species.speciate(SimpleNamespace(genome_config=metric), members, 0)
        return species

    def _reproduce(self, species: Any) -> list[_Member]:
        ageing = SimpleNamespace(
            species_fitness_func="max", max_stagnation=self.stagnation, species_elitism=2
        )
        breeding = SimpleNamespace(elitism=1, survival_threshold=self.survival, min_species_size=1)
        reproduction = _Reproduction(breeding, ReporterSet(), DefaultStagnation(ageing, None))
        reproduction.genome_indexer = count(2 * self.population)
        config = SimpleNamespace(genome_type=_Member, genome_config=SimpleNamespace())
        return list(reproduction.reproduce(config, species, self.population, 0).values())


class _Reproduction(DefaultReproduction):  # type: ignore[misc]
    def _adjust_spawn_exact(self, amounts: list[int], total: int, least: int) -> list[int]:
        """neat-python takes at most one from each species, and then raises if that is too few."""
        while excess := sum(amounts) - total:
            amounts[amounts.index(max(amounts))] -= 1 if excess > 0 else -1
        return amounts
