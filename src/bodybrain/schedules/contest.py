"""What all competitive co-evolution shares: learners on each side meet the other side's best."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field

from bodybrain.core.arrays import Indices
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Controller, Optimiser, Task, Variation
from bodybrain.core.records import Candidates, Genomes, State, nested, within
from bodybrain.core.schedule import Referee, Schedule
from bodybrain.core.settings import Count


@dataclass(frozen=True)
class Side:
    learners: tuple[State, ...]
    """The states of its optimisers."""
    hall: Genomes
    """What the other side may meet. The first is this side's favourite."""
    chosen: Indices
    """Those of them that it meets in the next round."""


@dataclass(frozen=True)
class Standing:
    """A contest between two rounds. In self-play there is one side."""

    sides: tuple[Side, ...]
    rounds: int
    notes: State
    """The method's own."""

    def packed(self) -> State:
        state = {"rounds": np.array(self.rounds), **nested("notes", self.notes)}
        for n, side in enumerate(self.sides):
            state |= nested(f"side{n}", {"hall": side.hall, "chosen": side.chosen})
            for m, learner in enumerate(side.learners):
                state |= nested(f"side{n}/learner{m}", learner)
        return state

    @classmethod
    def unpack(cls, state: State) -> Self:
        def each(name: str, state: State) -> list[State]:
            return list(takewhile(bool, (within(f"{name}{n}", state) for n in count())))

        sides = (
            Side(tuple(each("learner", s)), s["hall"], s["chosen"]) for s in each("side", state)
        )
        return cls(tuple(sides), int(state["rounds"]), within("notes", state))


class Contest(Schedule):
    provides: ClassVar = frozenset({"opponents"})
    needs: ClassVar = frozenset({"two sides"})

    opponents: Count = Field(10, ge=1, le=1000)
    """How many each genome meets in a generation, for `task.episodes` bouts each."""

    self_play: bool = False
    """One population meets its own champions, on each side in turn."""

    def check(self, task: Task, controller: Controller, search: Optimiser) -> None:
        if self.self_play and not task.symmetric:
            raise UserError(
                f"The {' and the '.join(task.sides)} have different jobs, so one population cannot "
                "be both. Set schedule.self_play = false."
            )
        if controller.normalise:
            raise UserError(
                "A running scale of the inputs would change how past opponents behave. Set "
                "controller.normalise = false."
            )
        if search.measures:
            raise UserError("A search for diversity cannot run a contest. Set search.name.")

    @abstractmethod
    def found(self, search: Optimiser, variation: Variation, rng: Generator) -> Side: ...

    @abstractmethod
    def promote(
        self,
        search: Optimiser,
        standing: Standing,
        variation: Variation,
        referee: Referee,
        rng: Generator,
    ) -> Standing:
        """After a round: fill the halls, and choose the next opponents."""

    def start(self, search: Optimiser, variation: Variation, task: Task, rng: Generator) -> State:
        sides = tuple(self.found(search, variation, rng) for _ in range(2 - self.self_play))
        return Standing(sides, 0, {}).packed()

    def advance(
        self,
        search: Optimiser,
        state: State,
        variation: Variation,
        referee: Referee,
        rng: Generator,
    ) -> State:
        standing, sides = Standing.unpack(state), []
        for role, side in enumerate(standing.sides):
            other = standing.sides[role - 1]
            asked = [search.ask(learner, rng) for learner in side.learners]
            everyone = Candidates(
                np.concatenate([own.genomes for own in asked]),
                np.concatenate([own.groups for own in asked]),
                generations=int(role == 0),
            )
            opponents = other.hall[other.chosen].repeat(referee.task.episodes, axis=0)
            seeds = referee.seeds(everyone, len(opponents))
            turns = np.arange(len(opponents)) + standing.rounds
            roles = np.broadcast_to(turns % 2 if self.self_play else role, seeds.shape).ravel()
            ours, theirs = np.indices(seeds.shape).reshape(2, -1)
            cast = np.stack([ours, theirs + len(seeds)], axis=1)
            cast[roles == 1] = cast[roles == 1, ::-1]
            results = referee.play(np.vstack([everyone.genomes, opponents]), cast, seeds.ravel())
            own = (2 * np.arange(len(cast)) + roles).reshape(seeds.shape)
            ends = np.cumsum([len(own.genomes) for own in asked])[:-1]
            scores = np.split(referee.record(everyone, results.regrouped(own)), ends)
            learners = (
                search.tell(learner, own.genomes, objectives, variation, rng)
                for learner, own, objectives in zip(side.learners, asked, scores, strict=True)
            )
            sides.append(replace(side, learners=tuple(learners)))
        standing = Standing(tuple(sides), standing.rounds + 1, standing.notes)
        return self.promote(search, standing, variation, referee, rng).packed()

    def first(self, state: State) -> State:
        return Standing.unpack(state).sides[0].learners[0]

    def favourites(self, search: Optimiser, state: State) -> Genomes:
        sides = Standing.unpack(state).sides
        return np.array([sides[0].hall[0], sides[-1].hall[0]])
