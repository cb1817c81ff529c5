"""Age-fitness Pareto optimisation (Schmidt and Lipson, 2010).

With the age reset on a change of body, it is the morphological innovation protection of Cheney,
Bongard, SunSpiral and Lipson (2018).
"""

from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field, model_validator

from bodybrain.core.protocols import Variation
from bodybrain.core.records import Candidates, State
from bodybrain.core.settings import Count
from bodybrain.search.pareto import Pareto, front_numbers


class AgeFitnessPareto(Pareto):
    """A genome is displaced only by one that is as fit, as cheap and as young."""

    newcomers: Count = Field(1, ge=0)
    """Random genomes that join in each generation, at age zero."""

    newcomer_share: float = Field(0.0, ge=0, lt=1)
    """Takes the place of `newcomers`, as a share of the population, if that makes more."""

    protect_bodies: bool = True
    """Set the age to zero when the body changes, so that the brain has time to catch up."""

    survivors: float = Field(0.25, gt=0, le=1)
    """How many parents are kept, as a share of the population."""

    crossover_rate: float = Field(0.0, ge=0, le=1)
    """The share of children that have two parents. Such a child is as old as the older."""

    retest: bool = False
    """Give the parents places in each generation, and judge each by its mean over all its episodes.
    Where episodes vary, this keeps one that was lucky from living on."""

    @model_validator(mode="after")
    def _check_room(self) -> Self:
        if self._children < 1:
            raise ValueError("there is no room for children. Lower newcomers or survivors.")
        return self

    @property
    def _newcomers(self) -> int:
        return max(self.newcomers, round(self.newcomer_share * self.population))

    @property
    def _kept(self) -> int:
        return max(1, round(self.survivors * self.population))

    @property
    def _children(self) -> int:
        return self.population - self._newcomers - self._kept * self.retest

    def start(self, variation: Variation, rng: Generator) -> State:
        """`ages` are the parents' and then the children's."""
        return {**super().start(variation, rng), "ages": np.zeros(self.population, np.int64)}

    def ask(self, state: State, rng: Generator) -> Candidates:
        again = [state["parents"]] if self.retest and "parents" in state else []
        return super().ask({"children": np.concatenate([*again, state["children"]])}, rng)

    def succeed(self, state: State, variation: Variation, rng: Generator) -> State:
        genomes, objectives, ages = state["parents"], state["objectives"], state["ages"]
        tests = np.ones(len(ages), np.int64)
        if again := len(genomes) - len(ages):
            before, genomes, objectives = objectives[:again], genomes[again:], objectives[again:]
            tests[:again] += state["tests"]
            weight = tests[:again, None]
            objectives[:again] = (before * (weight - 1) + objectives[:again]) / weight
        youth = np.where(np.isfinite(objectives[:, 0]), -ages, -np.inf)
        order = np.lexsort((-objectives[:, 0], front_numbers(np.column_stack([objectives, youth]))))
        kept = order[: self._kept]
        parents, ages = genomes[kept], ages[kept] + 1

        mothers = np.arange(self._children) % len(kept)
        children, inherited = parents[mothers], ages[mothers]
        if self.crossover_rate:
            crossed = np.flatnonzero(rng.random(len(mothers)) < self.crossover_rate)
            fathers = rng.integers(len(kept), size=len(crossed))
            children[crossed] = variation.cross(children[crossed], parents[fathers], rng)
            inherited[crossed] = np.maximum(inherited[crossed], ages[fathers])
        children = variation.mutate(children, rng)
        if self.protect_bodies:
            inherited = inherited * variation.same_body(parents[mothers], children)
        return {
            "parents": parents,
            "objectives": objectives[kept],
            "tests": tests[kept],
            "children": np.concatenate([children, variation.random(self._newcomers, rng)]),
            "ages": np.concatenate([ages, inherited, np.zeros(self._newcomers, np.int64)]),
        }

    def favourite(self, state: State) -> NDArray[Any]:
        """The fittest of those that have been tested again, if any have."""
        proven = state.get("tests", np.zeros(0)) > 1
        if proven.any():
            state = {key: state[key][proven] for key in ("parents", "objectives")}
        return super().favourite(state)
