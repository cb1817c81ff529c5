"""Age-fitness Pareto optimisation (Schmidt and Lipson, 2010).

With the age reset on a change of body, it is the morphological innovation protection of Cheney,
Bongard, SunSpiral and Lipson (2018).
"""

from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from bodybrain.core.protocols import Variation
from bodybrain.core.records import State
from bodybrain.core.settings import Count
from bodybrain.search.pareto import Pareto, front_numbers


class AgeFitnessPareto(Pareto):
    """A genome is displaced only by one that is as fit, as cheap and as young."""

    newcomers: Count = Field(1, ge=0)
    """Random genomes that join in each generation, at age zero."""

    protect_bodies: bool = True
    """Set the age to zero when the body changes, so that the brain has time to catch up."""

    survivors: float = Field(1.0, gt=0, le=1)
    """How many parents are kept, as a share of the population."""

    @model_validator(mode="after")
    def _check_newcomers(self) -> Self:
        if self.newcomers >= self.population:
            raise ValueError(f"newcomers leave no room for children. Set it below {self.population}.")
        return self

    def start(self, variation: Variation, rng: Generator) -> State:
        """`ages` are the parents' and then the children's."""
        return {**super().start(variation, rng), "ages": np.zeros(self.population, np.int64)}

    def succeed(self, state: State, variation: Variation, rng: Generator) -> State:
        objectives, ages = state["objectives"], state["ages"]
        youth = np.where(np.isfinite(objectives[:, 0]), -ages, -np.inf)
        order = np.lexsort((-objectives[:, 0], front_numbers(np.column_stack([objectives, youth]))))
        kept = order[: max(1, round(self.survivors * self.population))]
        parents, ages = state["parents"][kept], ages[kept] + 1

        mothers = np.arange(self.population - self.newcomers) % len(kept)
        children, inherited = variation.mutate(parents[mothers], rng), ages[mothers]
        if self.protect_bodies:
            inherited = inherited * variation.same_body(parents[mothers], children)
        return {
            "parents": parents,
            "objectives": objectives[kept],
            "children": np.concatenate([children, variation.random(self.newcomers, rng)]),
            "ages": np.concatenate([ages, inherited, np.zeros(self.newcomers, np.int64)]),
        }
