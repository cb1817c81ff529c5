"""Finding the way through a maze by cues that are out of sight when they are needed."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions
from bodybrain.morphology.neighbours import FAR_M
from bodybrain.morphology.wheeled import Wheeled
from bodybrain.tasks.arena.world import ArenaTask, ArenaWorld


class Maze(ArenaTask):
    """An episode ends on a patch named "goal", which pays 1, or on one named "dead end"."""

    shaped: ClassVar = True

    guidance_per_m: float = Field(0.2, ge=0, le=100)
    """In training alone, the pay for coming nearer to the next patch named "waypoint", in their
    order, and then to the goal. With none, the search is mostly blind."""

    def check(self, bodies: Wheeled) -> None:
        if not any(patch.name.lower() == "goal" for patch in self.patches):
            raise UserError('The maze has no goal. Give one of task.patches name = "goal".')
        super().check(bodies)

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Searching(self, bodies, engine, conditions)


class _Searching(ArenaWorld[Maze]):
    def prepare(self) -> None:
        names = np.array(["", *(patch.name.lower() for patch in self.task.patches)])
        self._goals, self._ends = names == "goal", np.isin(names, ("goal", "dead end"))
        self._marks = (
            np.flatnonzero(names == "waypoint").tolist() + np.flatnonzero(self._goals).tolist()
        )
        self._leg, self._left_m = self.record(dtype=np.intp), self.record()
        self._columns = np.arange(len(self.x))

    def begin(self, which: Flags) -> None:
        marks = np.array(self._marks)
        absent = self.layout.patches[0, marks - 1] > FAR_M / 2
        self._route = marks[absent.argsort(axis=0, kind="stable")]
        self._last_leg = np.maximum(np.count_nonzero(~absent, axis=0) - 1, 0)
        self._aim()
        self._left_m[which] = self._distance_m()[which]

    def pay(self) -> Floats:
        patch = self.patch.astype(np.intp)
        self.running &= ~self._ends[patch]
        pay = self._goals[patch].astype(np.float32)
        if self.conditions.training:
            left_m = self._distance_m()
            pay += self.task.guidance_per_m * (self._left_m - left_m)
            if (passed := (patch == self._mark) & (self._leg < self._last_leg)).any():
                self._leg += passed
                self._aim()
                left_m = self._distance_m()
            self._left_m[:] = left_m
        return np.asarray(pay)

    def _aim(self) -> None:
        self._mark = self._route[self._leg, self._columns]
        self._place = self.layout.patches[:2, self._mark - 1, self._columns]

    def _distance_m(self) -> Floats:
        return np.asarray(np.sqrt((self._place[0] - self.x) ** 2 + (self._place[1] - self.y) ** 2))

    def measures(self) -> dict[str, Floats]:
        patch = self.patch.astype(np.intp)
        shares = {"right_turns": self._goals[patch], "reached_an_end": self._ends[patch]}
        return super().measures() | {name: a.astype(np.float32) for name, a in shares.items()}
