"""The goals of BidirectionalWalker: places to walk to, one after another."""

import numpy as np

from bodybrain.core.arrays import Flags, Floats, Seeds
from bodybrain.core.noise import Noise
from bodybrain.morphology.evogym_materials import VOXEL_M
from bodybrain.tasks.evogym.features import ROWS, X

FROM, LEAST, END, PATH = 35, 20, 50, 100
"""In voxels: goals lie from LEAST up to END, and are drawn until the path is this long."""
REACHED_M = 0.2
MOST = 64
"""Goals lie ten voxels apart on average, so this many always make the path."""


class Goals:
    def __init__(self, batch: int) -> None:
        self._x_m = np.zeros((MOST, batch), np.float32)
        self._count, self._index = np.ones(batch, np.intp), np.zeros(batch, np.intp)
        self._columns = np.arange(batch)

    def draw(self, seeds: Seeds, which: Flags) -> None:
        share = (Noise(seeds, "goals").uniform(MOST)[:, which].astype(float) + 1) / 2
        goals = np.floor(LEAST + share * (END - LEAST))
        path = np.abs(np.diff(goals, axis=0, prepend=FROM)).cumsum(axis=0)
        self._x_m[:, which], self._index[which] = VOXEL_M * goals, 0
        self._count[which] = 1 + (path[:-1] < PATH).sum(axis=0)

    def show(self, features: Floats, which: Flags) -> None:
        """What is sensed. As in Evolution Gym, a new goal shows one step late."""
        goal = self._goal()
        seen = self._index, goal, goal - features[X]
        np.copyto(features[ROWS["goal_index"] : ROWS["goal_gap"] + 1], seen, "unsafe", which)

    def advance(self, before: Floats, now: Floats, running: Flags) -> None:
        """Move on past the goals that are reached. The step is paid for by the one then ahead."""
        while True:
            goal = self._goal()
            reached = running & (self._index < self._count) & (np.abs(goal - now[X]) < REACHED_M)
            if not np.count_nonzero(reached):
                break
            self._index += reached
        before[ROWS["goal"]] = now[ROWS["goal"]] = goal
        now[ROWS["goals_left"]] = self._count - self._index

    def _goal(self) -> Floats:
        return self._x_m[np.minimum(self._index, self._count - 1), self._columns]
