"""Clearing an arena of cylinders, by carrying each to a wall and dropping it over (Nolfi, 1997)."""

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Floats
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions
from bodybrain.morphology.wheeled import Wheeled
from bodybrain.tasks.arena import gripper
from bodybrain.tasks.arena.world import ArenaTask, ArenaWorld


class GarbageCollection(ArenaTask):
    """Each cylinder that is released outside the box pays 1, to every robot in the arena."""

    lift_reward: float = Field(0.1, ge=0, le=1)
    """For lifting a cylinder for the first time."""

    def check(self, bodies: Wheeled) -> None:
        if not bodies.design.gripper:
            raise UserError("This task needs a robot with a gripper. Set encoding.gripper = true.")
        widest_m = gripper.JAWS * bodies.design.largest_m
        if not any(cylinder.radius_m < widest_m for cylinder in self.each_cylinder):
            raise UserError(
                f"There is nothing to carry. Add task.cylinders of radius under {widest_m:.3g} m."
            )
        super().check(bodies)

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Collecting(self, bodies, engine, conditions)


class _Collecting(ArenaWorld[GarbageCollection]):
    def prepare(self) -> None:
        self._paid = self.record()

    def pay(self) -> Floats:
        lifted, out = self._counts()
        due = out + self.task.lift_reward * lifted
        pay, self._paid[:] = due - self._paid, due
        return np.asarray(pay)

    def measures(self) -> dict[str, Floats]:
        lifted, out = self._counts()
        return super().measures() | {"carried_out": out, "lifted": lifted}

    def _counts(self) -> list[Floats]:
        fates = gripper.LIFTED, gripper.OUT
        return [(self.fates >= fate).sum(axis=0, dtype=np.float32) for fate in fates]
