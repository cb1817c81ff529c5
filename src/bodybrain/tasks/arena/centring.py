"""Thompson's task: keep moving, and keep away from the walls."""

import numpy as np

from bodybrain.core.arrays import Floats
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions
from bodybrain.morphology.wheeled import Wheeled
from bodybrain.tasks.arena.world import ArenaTask, ArenaWorld

STILL = 0.1
"""The share of their top speed under which both wheels count as stopped."""


class Centring(ArenaTask):
    """The mean over the episode of two bells, one along x and one along y, less 1 while standing
    still. Each is 1 in the middle of the box, and 0.1 where the robot touches its wall."""

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Centring(self, bodies, engine, conditions)


class _Centring(ArenaWorld[Centring]):
    def pay(self) -> Floats:
        still = (np.abs(self.speeds).max(axis=0) < STILL) | self.bumped
        bells = 0.1 ** np.square(self._offsets(), dtype=float)
        return np.asarray((bells.sum(axis=0) - still) / self.task.steps)

    def measures(self) -> dict[str, Floats]:
        clear = (self.bumps == 0).astype(np.float32)
        return super().measures() | {
            "never_bumped": clear,
            "last_offset": np.abs(self._offsets()).max(axis=0),
        }

    def _offsets(self) -> Floats:
        """From the middle, as shares of the way to the wall."""
        middle = self.layout.scale * np.array(self.task.size_m, np.float32)[:, None] / 2
        return np.asarray((self.layout.pose[:2] - middle) / (middle - self.bodies.radius_m))
