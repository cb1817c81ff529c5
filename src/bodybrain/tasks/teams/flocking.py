"""Moving in flocks."""

from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy.cluster.hierarchy import fclusterdata

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions
from bodybrain.morphology.wheeled import Wheeled
from bodybrain.tasks.teams.team import TeamTask, TeamWorld


class Flocking(TeamTask):
    """The pay is the mean over the episode of the team's order: the length of its mean velocity,
    as a share of its mean speed (Vicsek and others, 1995)."""

    pays_jointly: ClassVar = True
    activities: ClassVar = ("against the stream", "with the stream")

    flock_m: float = Field(0.1, gt=0, le=100)
    """Robots that a chain of steps no longer than this joins are one flock."""

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Flocking(self, bodies, engine, conditions)


class _Flocking(TeamWorld[Flocking]):
    def prepare(self) -> None:
        self._moved, self._place = self.record(2, np.complex64)

    def begin(self, which: Flags) -> None:
        self._place[which] = (self.x + 1j * self.y)[which]

    def pay(self) -> Floats:
        self._moved[:], self._place[:] = self.x + 1j * self.y - self._place, self.x + 1j * self.y
        moved = self.by_team(self._moved)
        order = np.abs(moved.sum(axis=1)) / (np.abs(moved).sum(axis=1) + 1e-12)
        return self.for_each(order / self.task.steps)

    def activity(self) -> Flags:
        moved = self.by_team(self._moved)
        return np.asarray((moved * moved.sum(axis=1, keepdims=True).conj()).real > 0).ravel()

    def measures(self) -> dict[str, Floats]:
        sizes = [np.ones(1, np.intp)] * (len(self.x) // self.task.robots)
        if self.task.robots > 1:
            teams = np.dstack([self.by_team(self.x), self.by_team(self.y)])
            sizes = [np.bincount(fclusterdata(t, self.task.flock_m, "distance"))[1:] for t in teams]
        flocks, largest = np.array([(len(own), own.max() / own.sum()) for own in sizes]).T
        measures = {"flocks": self.for_each(flocks), "in_the_largest": self.for_each(largest)}
        return super().measures() | measures
