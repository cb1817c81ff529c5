"""NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002), with DEAP's selection."""

import numpy as np
from deap import tools
from numpy.random import Generator
from pydantic import Field

from bodybrain.core.protocols import Variation
from bodybrain.core.records import State
from bodybrain.search.pareto import Pareto, front_numbers, ranked


class NSGA2(Pareto):
    """Keep the best fronts of fitness against the task's costs, and spread out along the last."""

    crossover_rate: float = Field(0.3, ge=0, le=1)
    """The share of children that have two parents."""

    def succeed(self, state: State, variation: Variation, rng: Generator) -> State:
        chosen = tools.selNSGA2(ranked(state["objectives"]), self.population, nd="log")
        rows, crowding = np.array([(one.row, one.fitness.crowding_dist) for one in chosen]).T
        rows = rows.astype(np.intp)
        rows = rows[np.lexsort((-crowding, front_numbers(state["objectives"][rows])))]
        parents = state["parents"][rows]
        # In this order, the winner of a binary tournament is the earlier of the two.
        mothers, fathers = np.sort(rng.integers(len(rows), size=(2, 2, len(rows))).min(axis=0), 0)
        children, crossed = parents[mothers], rng.random(len(rows)) < self.crossover_rate
        children[crossed] = variation.cross(children[crossed], parents[fathers[crossed]], rng)
        children = variation.mutate(children, rng)
        return {"parents": parents, "objectives": state["objectives"][rows], "children": children}
