"""Finding the way through a maze by cues that are out of sight when they are needed."""

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Floats
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions
from bodybrain.morphology.wheeled import Wheeled
from bodybrain.tasks.arena.world import ArenaTask, ArenaWorld


class Maze(ArenaTask):
    """An episode ends on a patch named "goal", which pays 1, or on one named "dead end"."""

    waypoint_reward: float = Field(0.1, ge=0, le=1)
    """In training alone, each patch named "waypoint" pays this once."""

    def check(self, bodies: Wheeled) -> None:
        if not any(patch.name.lower() == "goal" for patch in self.patches):
            raise UserError('The maze has no goal. Give one of task.patches name = "goal".')
        super().check(bodies)

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Searching(self, bodies, engine, conditions)


class _Searching(ArenaWorld[Maze]):
    def prepare(self) -> None:
        names = np.array(["", *(patch.name.lower() for patch in self.task.patches)])
        hint = self.task.waypoint_reward * self.conditions.training
        self._goals, self._ends = names == "goal", np.isin(names, ("goal", "dead end"))
        self._prizes = (self._goals + hint * (names == "waypoint")).astype(np.float32)
        self._visited, self._columns = self.record(len(names), bool), np.arange(len(self.x))

    def pay(self) -> Floats:
        patch = self.patch.astype(np.intp)
        new, self._visited[patch, self._columns] = ~self._visited[patch, self._columns], True
        self.running &= ~self._ends[patch]
        return np.asarray(new * self._prizes[patch])

    def measures(self) -> dict[str, Floats]:
        patch = self.patch.astype(np.intp)
        shares = {"right_turns": self._goals[patch], "reached_an_end": self._ends[patch]}
        return super().measures() | {name: a.astype(np.float32) for name, a in shares.items()}
