"""The generalist method of co-evolution (Simione and Nolfi, 2021)."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from bodybrain.core.arrays import Doubles, Indices
from bodybrain.core.forwarding import Seeded
from bodybrain.core.protocols import Optimiser, Variation
from bodybrain.core.records import Genomes
from bodybrain.core.schedule import Referee
from bodybrain.core.settings import Count
from bodybrain.schedules.contest import Contest, Side, Standing


class Generalist(Contest):
    """Two teams of members, scored all against all. In each phase, copies of a few members train
    against a few unlike opponents. Then they meet all the others too, and the worst leave."""

    size: Count = Field(80, ge=2, le=1000)
    """Members on each side."""

    learners: Count = Field(10, ge=1, le=1000)
    """How many train in a phase, each with a search of its own."""

    phase: Count = Field(20, ge=1)
    """Generations in a phase."""

    @model_validator(mode="after")
    def _check_members(self) -> Self:
        if (needed := max(self.learners, self.opponents)) > self.size:
            raise ValueError(
                f"learners and opponents come from the members. Set size to {needed} or more."
            )
        return self

    def found(self, search: Optimiser, variation: Variation, rng: Generator) -> Side:
        hall = variation.random(self.size, rng)
        learners = (
            search.start(Seeded(variation, one[None]), rng) for one in hall[: self.learners]
        )
        return Side(tuple(learners), hall, np.arange(self.opponents))

    def promote(
        self,
        search: Optimiser,
        standing: Standing,
        variation: Variation,
        referee: Referee,
        rng: Generator,
    ) -> Standing:
        if standing.rounds % self.phase:
            return standing
        halls = [np.vstack([s.hall, *map(search.favourite, s.learners)]) for s in standing.sides]
        scores = _completed(standing.notes.get("scores", np.zeros((2, 0, 0))), halls, referee, rng)
        tables = [scores[0], scores[1].T][: len(halls)]
        kept = [np.argsort(-table.mean(axis=1), kind="stable")[: self.size] for table in tables]
        scores = scores[:, kept[0]][:, :, kept[-1]]
        tables = [scores[0], scores[1].T][: len(halls)]
        chosen = [unlike(table, self.opponents, rng) for table in tables]
        sides = []
        for n, table in enumerate(tables):
            hall = halls[n][kept[n]]
            best = np.argsort(-table[:, chosen[n - 1]].mean(axis=1), kind="stable")[: self.learners]
            learners = tuple(search.start(Seeded(variation, one[None]), rng) for one in hall[best])
            sides.append(Side(learners, hall, chosen[n]))
        return replace(standing, sides=tuple(sides), notes={"scores": scores})


def _completed(known: Doubles, halls: list[Genomes], referee: Referee, rng: Generator) -> Doubles:
    """(roles, first side, second side): the `known` scores, and those of the pairs that are new."""
    size, old, episodes = len(halls[0]), known.shape[1], referee.task.episodes
    scores = np.zeros((2, size, size))
    scores[:, :old, :old] = known
    pairs = np.argwhere(np.indices((size, size)).max(axis=0) >= old)
    cast = (pairs + np.array([0, size])).repeat(episodes, axis=0)
    seeds = rng.integers(2**64, size=len(cast), dtype=np.uint64)
    results = referee.play(np.vstack([halls[0], halls[-1]]), cast, seeds)
    scores[:, *pairs.T] = results.objectives[..., 0].reshape(-1, episodes, 2).mean(axis=1).T
    return scores


def unlike(profiles: Doubles, count: int, rng: Generator) -> Indices:
    """One row at random, and then each time the row that is farthest from all those chosen."""
    chosen, nearest = [int(rng.integers(len(profiles)))], np.full(len(profiles), np.inf)
    while len(chosen) < count:
        nearest = np.minimum(nearest, np.abs(profiles - profiles[chosen[-1]]).sum(axis=1))
        nearest[chosen] = -1
        chosen.append(int(nearest.argmax()))
    return np.array(chosen)
