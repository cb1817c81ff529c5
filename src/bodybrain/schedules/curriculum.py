"""Easing a task: by the choice of its episodes, or by a helping hand (Nolfi, 2021, chapter 12)."""

from typing import ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field

from bodybrain.core.arrays import Doubles, Indices
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Controller, Optimiser, Task, Variation
from bodybrain.core.records import Candidates, State, nested, within
from bodybrain.core.schedule import Referee
from bodybrain.core.settings import Count
from bodybrain.schedules.plain import Plain, as_clones

REMEMBERED = 5
"""Scores of each episode."""


class Curriculum(Plain):
    """Episodes come from a fixed stock. Each genome meets one from each band of difficulty, and the
    bands are narrowest among the hardest (Milano and Nolfi, 2021)."""

    stock: Count = Field(1000, ge=2, le=1_000_000)
    """How many episodes there are."""

    random_generations: Count = Field(100, ge=0)
    """For so long they are drawn at random, to learn how hard each is."""

    power: float = Field(3.0, gt=0, le=20)
    """Of K bands, the kth ends at (k / K) to this power, from 0 for the hardest to 1."""

    def check(self, task: Task, controller: Controller, search: Optimiser) -> None:
        if not task.varies:
            raise UserError('This task\'s episodes are all alike. Use the schedule "plain".')
        if task.episodes < 2:
            raise UserError("A curriculum needs a band for each episode. Raise task.episodes.")

    def start(self, search: Optimiser, variation: Variation, task: Task, rng: Generator) -> State:
        state = search.start(variation, rng)
        own = {
            "seeds": rng.integers(2**64, size=self.stock, dtype=np.uint64),
            "scores": np.zeros((self.stock, REMEMBERED)),
            "uses": np.zeros(self.stock, np.int64),
            "rounds": np.array(0),
        }
        return {**state, **nested("curriculum", own)}

    def advance(
        self,
        search: Optimiser,
        state: State,
        variation: Variation,
        referee: Referee,
        rng: Generator,
    ) -> State:
        own = {name: a.copy() for name, a in within("curriculum", state).items()}
        scores, uses, episodes = own["scores"], own["uses"], referee.task.episodes

        def evaluate(candidates: Candidates) -> Doubles:
            shape = int(candidates.groups.max()) + 1, episodes
            if own["rounds"] < self.random_generations or not uses.any():
                drawn = rng.integers(self.stock, size=shape)
            else:
                # One that has never been met counts as hard, so that it soon is.
                means = scores.sum(axis=1) / uses.clip(1, REMEMBERED)
                drawn = banded(np.where(uses, means, means[uses > 0].min()), shape, self.power, rng)
            met = drawn[candidates.groups]
            results = as_clones(referee, candidates, own["seeds"][met])
            fitness = results.objectives[..., 0].reshape(met.size, -1).mean(axis=1)
            used, place, counts = np.unique(met.ravel(), return_inverse=True, return_counts=True)
            scores[used, uses[used] % REMEMBERED] = np.bincount(place, fitness) / counts
            uses[used] += 1
            return referee.record(candidates, results)

        state = search.advance(state, variation, evaluate, rng)
        return {**state, **nested("curriculum", own | {"rounds": np.array(own["rounds"] + 1)})}


def banded(ease: Doubles, shape: tuple[int, int], power: float, rng: Generator) -> Indices:
    """(groups, bands): a row of `ease` from each band, or the next easier one if it is empty."""
    order = np.argsort(ease, kind="stable")
    if not np.ptp(ease):
        return rng.integers(len(ease), size=shape)
    edges = ease.min() + np.ptp(ease) * np.linspace(0, 1, shape[1] + 1)[:-1] ** power
    firsts = ease[order].searchsorted(edges)
    ends = np.maximum([*firsts[1:], len(ease)], firsts + 1)
    return order[rng.integers(firsts, ends, size=shape)]


class Assisted(Plain):
    """Training starts with the task's assisting force, which fades while the search does well. The
    champion is chosen and tested without it."""

    needs: ClassVar = frozenset({"an assisting force"})

    threshold: float
    """A generation whose median fitness is this or more weakens the force."""

    fade: float = Field(0.02, gt=0, le=1)
    """By this share of its first strength."""

    def start(self, search: Optimiser, variation: Variation, task: Task, rng: Generator) -> State:
        return {**search.start(variation, rng), "assistance": np.array(1.0)}

    def advance(
        self,
        search: Optimiser,
        state: State,
        variation: Variation,
        referee: Referee,
        rng: Generator,
    ) -> State:
        assistance = float(state["assistance"])

        def evaluate(candidates: Candidates) -> Doubles:
            nonlocal assistance
            seeds = referee.seeds(candidates, referee.task.episodes)
            told = referee.record(candidates, as_clones(referee, candidates, seeds, assistance))
            if np.median(told[:, 0]) >= self.threshold:
                assistance = max(round(assistance - self.fade, 12), 0)
            return told

        state = search.advance(state, variation, evaluate, rng)
        return {**state, "assistance": np.array(float(assistance))}
