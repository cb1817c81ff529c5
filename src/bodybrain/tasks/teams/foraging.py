"""Bringing food home to a nest."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.errors import UserError
from bodybrain.core.jit import kernel
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions
from bodybrain.core.settings import Count
from bodybrain.morphology.wheeled import Wheeled
from bodybrain.tasks.teams.team import TeamTask, TeamWorld


class Foraging(TeamTask):
    """Each cell of the floor holds one item, which cannot be seen. A robot is paid for what it
    brings to a patch that charges. With a flat battery it moves, but picks nothing up, and the
    episode ends when all are flat (Nolfi, 2021)."""

    activities: ClassVar = ("collecting", "in the nest", "flat")

    cells: Count = Field(20, ge=1, le=200)
    """Along each side of the arena."""

    def check(self, bodies: Wheeled) -> None:
        if not any(patch.charges for patch in self.patches):
            raise UserError("Foraging needs a nest. Add one of task.patches with charges = true.")
        if not bodies.design.battery_s:
            raise UserError("Foraging needs a battery. Set encoding.battery_s.")
        super().check(bodies)

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Foraging(self, bodies, engine, conditions)


class _Foraging(TeamWorld[Foraging]):
    def prepare(self) -> None:
        self._taken = np.zeros((len(self.x) // self.task.robots, *[self.task.cells] * 2), bool)
        self._tally = self.record(4)
        self._brought, self._load, self._total, self._at_home = self._tally

    def begin(self, which: Flags) -> None:
        self._taken[which[:: self.task.robots]] = False
        self._per_m = self.task.cells / (
            self.layout.scale * np.array(self.task.size_m, "f")[:, None]
        )

    def run_flat(self) -> None:
        self.charge[self.flat()] = 0
        self.running &= self.by_team(self.charge).any(axis=1).repeat(self.task.robots)

    def pay(self) -> Floats:
        robots = self.layout.pose, self.charge, self.charging, self.running
        _gather(self._per_m, *robots, self._taken, self._tally)
        return np.asarray(self._brought)

    def activity(self) -> Indices:
        return np.where(self.charge > 0, self.charging, 2)

    def measures(self) -> dict[str, Floats]:
        at_home = self.by_team(self._at_home / np.maximum(self.steps, 1))
        return super().measures() | {
            "items_brought": self.for_each(self.by_team(self._total).sum(axis=1)),
            "most_time_in_nest": self.for_each(at_home.max(axis=1)),
            "usual_time_in_nest": self.for_each(np.median(at_home, axis=1)),
        }


@kernel
def _gather(
    per_m: Floats,
    pose: Floats,
    charge: Floats,
    home: Flags,
    running: Flags,
    taken: Flags,
    tally: Floats,
) -> None:
    brought, load, total, at_home = tally[0], tally[1], tally[2], tally[3]
    robots, last = len(charge) // len(taken), taken.shape[1] - 1
    for episode in range(len(taken)):
        for i in range(episode * robots, (episode + 1) * robots):
            x = min(max(int(pose[0, i] * per_m[0, i]), 0), last)
            y = min(max(int(pose[1, i] * per_m[1, i]), 0), last)
            able = running[i] & (charge[i] > 0)
            load[i] += able & ~taken[episode, x, y]
            taken[episode, x, y] |= able
            brought[i] = load[i] * (home[i] & running[i])
            load[i], total[i] = load[i] - brought[i], total[i] + brought[i]
            at_home[i] += home[i] & running[i]
