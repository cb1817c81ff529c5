"""Food and poison that look alike from afar."""

from typing import ClassVar

import numpy as np

from bodybrain.core.arrays import Floats, Indices
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions
from bodybrain.morphology.wheeled import Wheeled
from bodybrain.tasks.teams.team import TeamTask, TeamWorld


class FoodAndPoison(TeamTask):
    """Each step on a patch named "food" pays, and each on one named "poison" costs as much. The
    score is from -1 to 1. Signals are free (Floreano, Mitri, Magnenat and Keller, 2007)."""

    activities: ClassVar = ("elsewhere", "at food", "at poison")
    failure_fitness: ClassVar = -1.0

    def check(self, bodies: Wheeled) -> None:
        for name in ("food", "poison"):
            self.patches_named(name)
        super().check(bodies)

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Feeding(self, bodies, engine, conditions)


class _Feeding(TeamWorld[FoodAndPoison]):
    def prepare(self) -> None:
        food, poison = (self.task.patches_named(name) for name in ("food", "poison"))
        self._activities = food + 2 * poison
        self._worth = (np.subtract(food, poison, dtype=np.float32)) / np.float32(self.task.steps)

    def pay(self) -> Floats:
        return np.asarray(self._worth.take(self.patch.astype(np.intp)))

    def activity(self) -> Indices:
        return np.asarray(self._activities[self.patch.astype(np.intp)])

    def measures(self) -> dict[str, Floats]:
        return super().measures() | {"ends_at_food": (self.activity() == 1).astype(np.float32)}
