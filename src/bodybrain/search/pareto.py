"""What the methods that rank by Pareto dominance have in common."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from deap import base, tools
from numpy.random import Generator
from numpy.typing import NDArray

from bodybrain.core.arrays import Doubles
from bodybrain.core.protocols import Optimiser, Variation
from bodybrain.core.records import Candidates, Genomes, State

_WORST = -1e30
"""Stands for a failure's minus infinity, from which DEAP's crowding distance would make NaN."""


class Ranked(NamedTuple):
    row: int
    fitness: Any


def ranked(objectives: Doubles) -> list[Ranked]:
    """Each row as an individual for DEAP, whose fast sort needs at least two objectives."""
    table = np.maximum(objectives, _WORST).repeat(2 if objectives.shape[1] == 1 else 1, axis=1)
    kind = type("Fitness", (base.Fitness,), {"weights": (1.0,) * table.shape[1]})
    return [Ranked(row, kind(tuple(values))) for row, values in enumerate(table.tolist())]


def front_numbers(objectives: Doubles) -> NDArray[np.intp]:
    """0 for the rows that nothing dominates, 1 for those that only they dominate, and so on."""
    numbers = np.zeros(len(objectives), np.intp)
    for number, front in enumerate(tools.sortLogNondominated(ranked(objectives), len(numbers))):
        numbers[[one.row for one in front]] = number
    return numbers


class Pareto(Optimiser):
    """Parents keep their scores, and compete with their children for a place.

    The state holds `children`, and once any are scored, `parents` and their `objectives`.
    """

    provides: ClassVar = frozenset({"several objectives"})

    @abstractmethod
    def succeed(self, state: State, variation: Variation, rng: Generator) -> State:
        """The next state, from one in which the scored children have joined the parents."""

    def start(self, variation: Variation, rng: Generator) -> State:
        return {"children": variation.random(self.population, rng)}

    def ask(self, state: State, rng: Generator) -> Candidates:
        return Candidates(state["children"], np.zeros(self.population, np.intp))

    def tell(
        self,
        state: State,
        genomes: Genomes,
        objectives: Doubles,
        variation: Variation,
        rng: Generator,
    ) -> State:
        if "parents" in state:
            genomes = np.concatenate([state["parents"], genomes])
            objectives = np.concatenate([state["objectives"], objectives])
        return self.succeed({**state, "parents": genomes, "objectives": objectives}, variation, rng)

    def favourite(self, state: State) -> NDArray[Any]:
        if "parents" not in state:
            return np.asarray(state["children"][0])
        return np.asarray(state["parents"][state["objectives"][:, 0].argmax()])

    def survivors_of(self, state: State) -> Genomes:
        rest = (state[key] for key in ("parents", "children") if key in state)
        return np.concatenate([self.favourite(state)[None], *rest])

    def front(self, state: State) -> tuple[Genomes, Doubles]:
        objectives = state["objectives"]
        rows = np.unique(-objectives, axis=0, return_index=True)[1]
        rows = rows[front_numbers(objectives[rows]) == 0]
        return state["parents"][rows], objectives[rows]
