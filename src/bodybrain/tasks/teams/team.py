"""What the tasks for teams share."""

from abc import abstractmethod
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.errors import UserError
from bodybrain.core.settings import Count
from bodybrain.morphology.neighbours import LIGHTS, TONE
from bodybrain.tasks.arena.company import BITS, SIDES
from bodybrain.tasks.arena.world import ArenaTask, ArenaWorld

TONES = 4
"""A tone counts as one of this many signals."""


class TeamTask(ArenaTask):
    robots: Count = Field(10, ge=1, le=1000)
    """How many share the arena."""

    pivots: bool = True
    """Whether a robot that is blocked still turns on the spot. In Box2D it always does."""

    def patches_named(self, name: str, least: int = 1) -> Flags:
        """For the bare floor and then each patch: whether it has that name."""
        named = np.array([False, *(patch.name.lower() == name for patch in self.patches)])
        if named.sum() < least:
            raise UserError(
                f'This task needs {least} patches named "{name}". Add them to task.patches.'
            )
        return named


Settings = TypeVar("Settings", bound=TeamTask)


class TeamWorld(ArenaWorld[Settings]):
    @abstractmethod
    def activity(self) -> NDArray[Any]:
        """(batch,): the number of each robot's, among the task's `activities`."""

    def by_team(self, values: NDArray[Any]) -> NDArray[Any]:
        """(episodes, robots), as a view."""
        return values.reshape(-1, self.task.robots)

    def for_each(self, values: NDArray[Any]) -> Floats:
        """(batch,), from a value for each episode."""
        return values.astype(np.float32).repeat(self.task.robots)

    def states(self) -> dict[str, Floats]:
        states, design = super().states() | {"activity": self.activity()}, self.bodies.design
        if design.leds or design.tone:
            tone = np.minimum(np.floor(TONES * self.shown[TONE]), TONES - 1)
            states["signal"] = TONES * self.shown[LIGHTS] + tone
        return states

    def signal_name(self, number: int) -> str:
        (lights, tone), design = divmod(number, TONES), self.bodies.design
        lit = [led.colour for led in design.leds if lights & BITS[led.colour] * SIDES[led.side]]
        return " + ".join(lit + [f"tone {tone + 1}"] * design.tone) or "dark"
