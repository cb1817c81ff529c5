"""The part of a run that says who meets whom, and in which episodes."""

from abc import abstractmethod
from typing import Protocol

from numpy.random import Generator

from bodybrain.core.arrays import Doubles, Indices, Seeds
from bodybrain.core.protocols import Controller, Optimiser, Part, Task, Variation
from bodybrain.core.records import Candidates, Genomes, Results, State, Trials


class Evaluator(Protocol):
    """All that the evolution loop knows of robots: trials in, results out."""

    def __call__(self, trials: Trials) -> Results: ...


class Referee(Protocol):
    """What the evolution loop does for a schedule, in one round."""

    task: Task

    def seeds(self, candidates: Candidates, episodes: int) -> Seeds:
        """(genomes, episodes), new in each generation, and alike within a group."""

    def play(
        self, genomes: Genomes, cast: Indices, seeds: Seeds, assistance: float = 0.0
    ) -> Results:
        """Run the trials in training, and charge them to the budget."""

    def record(self, candidates: Candidates, results: Results) -> Doubles:
        """Log a generation whose results have the axes (genomes, samples), and give what its
        optimiser is to be told."""


class Schedule(Part):
    """Runs one or more optimisers. Its own state is kept, and so checkpointed, with theirs."""

    def check(self, task: Task, controller: Controller, search: Optimiser) -> None:
        """Raise `UserError` if it does not suit them."""

    def start(self, search: Optimiser, variation: Variation, task: Task, rng: Generator) -> State:
        return search.start(variation, rng)

    @abstractmethod
    def advance(
        self,
        search: Optimiser,
        state: State,
        variation: Variation,
        referee: Referee,
        rng: Generator,
    ) -> State:
        """One round."""

    def first(self, state: State) -> State:
        """The state of the first population's optimiser."""
        return state

    def favourites(self, search: Optimiser, state: State) -> Genomes:
        """One genome, or in a contest one for each side."""
        return search.favourite(state)[None]
