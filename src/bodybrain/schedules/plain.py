"""Each genome on its own."""

from functools import partial

import numpy as np
from numpy.random import Generator

from bodybrain.core.arrays import Doubles, Seeds
from bodybrain.core.protocols import Optimiser, Variation
from bodybrain.core.records import Candidates, Results, State
from bodybrain.core.schedule import Referee, Schedule


class Plain(Schedule):
    """Each genome meets new episodes, alone or as a team of clones."""

    def advance(
        self,
        search: Optimiser,
        state: State,
        variation: Variation,
        referee: Referee,
        rng: Generator,
    ) -> State:
        return search.advance(state, variation, partial(self.evaluate, referee, rng), rng)

    def evaluate(self, referee: Referee, rng: Generator, candidates: Candidates) -> Doubles:
        seeds = referee.seeds(candidates, referee.task.episodes)
        return referee.record(candidates, as_clones(referee, candidates, seeds))


def as_clones(
    referee: Referee, candidates: Candidates, seeds: Seeds, assistance: float = 0.0
) -> Results:
    """Each genome in every role of its row of `seeds`. The axes are (genomes, samples)."""
    count, roles = len(seeds), referee.task.roles
    cast = np.arange(count).repeat(seeds.shape[1] * roles).reshape(-1, roles)
    results = referee.play(candidates.genomes, cast, seeds.ravel(), assistance)
    return results.regrouped(np.arange(cast.size).reshape(count, -1))
