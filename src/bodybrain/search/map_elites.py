"""MAP-Elites (Mouret and Clune, 2015)."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field, model_validator

from bodybrain.core.arrays import Doubles, Indices
from bodybrain.core.protocols import Optimiser, Variation
from bodybrain.core.records import Candidates, Genomes, State
from bodybrain.core.settings import Count, Settings

MOST_CELLS = 100_000


class Axis(Settings):
    """An entry of `search.axes`."""

    measure: str
    """The name of one of the task's."""

    range: tuple[float, float] = (0.0, 1.0)
    """A robot outside it belongs to the cell at that end."""

    cells: Count = Field(10, ge=1, le=1000)
    """Along this axis."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.range[0] >= self.range[1]:
            raise ValueError("the range is empty. Put the lower number first.")
        return self


@dataclass(frozen=True)
class Elites:
    """The cells that are filled, in order."""

    axes: tuple[Axis, ...]
    cells: Indices
    """Numbered with the last axis running fastest."""
    genomes: Genomes
    fitness: Doubles
    behaviours: Doubles
    """(cells, axes), as shares of the axes' ranges."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.cells for axis in self.axes)


class MapElites(Optimiser):
    """Keep the fittest robot of each kind, in a grid of measures, and breed from them all."""

    axes: tuple[Axis, ...] = Field(min_length=1, max_length=8)
    """As in { measure = "mass_kg", range = [2, 20], cells = 12 }."""

    crossover_rate: float = Field(0.3, ge=0, le=1)
    """The share of children that have two parents."""

    @model_validator(mode="after")
    def _check_cells(self) -> Self:
        if math.prod(axis.cells for axis in self.axes) > MOST_CELLS:
            raise ValueError(f"the map has over {MOST_CELLS:,} cells. Give its axes fewer.")
        return self

    @property
    def measures(self) -> tuple[str, ...]:
        return tuple(axis.measure for axis in self.axes)

    @property
    def capacity(self) -> int:
        return self.population + math.prod(axis.cells for axis in self.axes)

    def start(self, variation: Variation, rng: Generator) -> State:
        children = variation.random(self.population, rng)
        return {
            "children": children,
            "elites": children[:0],
            "table": np.zeros((0, 1 + len(self.axes))),
        }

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
        sound = np.isfinite(objectives).all(axis=1)
        table = np.vstack([state["table"], objectives[sound][:, [0, *range(-len(self.axes), 0)]]])
        order = np.argsort(-table[:, 0], kind="stable")
        kept = order[np.unique(self._cells(table)[order], return_index=True)[1]]
        elites = np.concatenate([state["elites"], genomes[sound]])[kept]
        if not len(elites):
            return self.start(variation, rng)
        children, fathers = elites[rng.integers(len(elites), size=(2, self.population))]
        crossed = rng.random(self.population) < self.crossover_rate
        children[crossed] = variation.cross(children[crossed], fathers[crossed], rng)
        return {"children": variation.mutate(children, rng), "elites": elites, "table": table[kept]}

    def favourite(self, state: State) -> NDArray[Any]:
        return np.asarray(self.survivors_of(state)[0])

    def survivors_of(self, state: State) -> Genomes:
        order = np.argsort(-state["table"][:, 0], kind="stable")
        return np.concatenate([state["elites"][order], state["children"]])

    def elites(self, state: State) -> Elites:
        table = state["table"]
        return Elites(
            self.axes, self._cells(table), state["elites"], table[:, 0], self._shares(table)
        )

    def _shares(self, table: Doubles) -> Doubles:
        low, high = np.array([axis.range for axis in self.axes]).T
        return np.asarray(((table[:, 1:] - low) / (high - low)).clip(0, 1))

    def _cells(self, table: Doubles) -> Indices:
        shape = tuple(axis.cells for axis in self.axes)
        places = (self._shares(table) * shape).astype(np.intp)
        return np.asarray(np.ravel_multi_index(tuple(places.T), shape, "clip"))
