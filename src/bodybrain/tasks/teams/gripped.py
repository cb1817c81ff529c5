"""Robots that hold each other, and must agree on a way."""

from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions
from bodybrain.core.settings import Count
from bodybrain.morphology.arena_scene import distance_m
from bodybrain.morphology.wheeled import Wheeled
from bodybrain.tasks.teams.team import TeamTask, TeamWorld

AGREED = np.cos(np.radians(20))


class MovingAsOne(TeamTask):
    """The pay is how far the group's middle gets from its start, as a share of what one robot could
    drive (Baldassarre and others, 2007)."""

    pays_jointly: ClassVar = True
    activities: ClassVar = ("at odds", "agreed")

    robots: Count = Field(4, ge=1, le=1000)
    """How many there are."""

    grip: Literal["none", "line", "ring"] = "line"
    """The shape in which they hold each other. Each chassis turns freely under its grip."""

    target: str = ""
    """The name of a thing in the arena, if any. The pay is then the way made good towards it."""

    def check(self, bodies: Wheeled) -> None:
        if self.target:
            self.find(self.target, "task.target")
        super().check(bodies)

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Moving(self, bodies, engine, conditions)


class _Moving(TeamWorld[MovingAsOne]):
    def prepare(self) -> None:
        self._start, self._made_m = self.record(None, np.complex64), self.record()

    def begin(self, which: Flags) -> None:
        self._start[which] = self._middle()[which]
        if self.task.target:
            self._target = self.named(self.task.find(self.task.target, "task.target"))

    def pay(self) -> Floats:
        task, middle = self.task, self._middle()
        made_m = np.abs(middle - self._start)
        if task.target:
            first_m, now_m = (
                distance_m(p.real, p.imag, self._target) for p in (self._start, middle)
            )
            made_m = first_m - now_m
        gained_m, self._made_m[:] = made_m - self._made_m, made_m
        most_m = self.bodies.design.fastest_m_s * task.control_step_s * task.steps
        return np.asarray(gained_m / most_m)

    def activity(self) -> Flags:
        drives = self._drives()
        along = (drives * drives.sum(axis=1, keepdims=True).conj()).ravel()
        return np.asarray(along.real > AGREED * np.abs(along))

    def measures(self) -> dict[str, Floats]:
        drives = self._drives()
        agreement = np.abs(drives.sum(axis=1)) / (np.abs(drives).sum(axis=1) + 1e-9)
        measures = {"distance_m": self._made_m.copy(), "agreement": self.for_each(agreement)}
        return super().measures() | measures

    def _drives(self) -> NDArray[np.complex64]:
        return self.by_team((self.speeds[0] + self.speeds[1]) * np.exp(1j * self.heading))

    def _middle(self) -> NDArray[np.complex64]:
        return np.asarray(self.by_team(self.x + 1j * self.y).mean(axis=1)).repeat(self.task.robots)
