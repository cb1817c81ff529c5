"""Floreano and Mondada's tasks for the Khepera: go fast and touch nothing, and mind the battery."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions
from bodybrain.morphology.wheeled import Wheeled
from bodybrain.tasks.arena.world import ArenaTask, ArenaWorld


class Navigation(ArenaTask):
    """The mean over the episode of speed x straightness x clearance, each from 0 to 1. They are the
    wheels' mean absolute speed, 1 less the root of half their difference, and 1 less the highest
    infrared reading."""

    without: Literal["nothing", "speed", "straightness", "clearance"] = "nothing"
    """A term to leave out, as a control."""

    smoothing_s: float = Field(1.0, ge=0, le=100)
    """A wheel counts as no faster than its mean over about this long. At 0, the best
    strategy is to shake on the spot, which no real motor could do."""

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Navigating(self, bodies, engine, conditions)


class _Navigating(ArenaWorld[Navigation]):
    def prepare(self) -> None:
        self._last, self._swept, self._path_m = self.record(2), self.record(), self.record()
        self._rolling = self.record(2)
        self._blend = -math.expm1(-self.task.control_step_s / max(self.task.smoothing_s, 1e-9))
        self._size = self.bodies.top_speed_m_s / np.float32(self.bodies.design.fastest_m_s)

    def begin(self, which: Flags) -> None:
        self._centre = self.layout.scale * np.array(self.task.size_m, np.float32)[:, None] / 2
        self._last[:, which] = (self.layout.pose[:2] - self._centre)[:, which]

    def pay(self) -> Floats:
        (u, v), (x, y) = self._last, self.layout.pose[:2] - self._centre
        self._swept += np.arctan2(u * y - v * x, u * x + v * y)
        self._path_m += np.sqrt((x - u) ** 2 + (y - v) ** 2)
        self._last[:] = x, y
        left, right = self.speeds
        self._rolling += self._blend * (self.speeds * ~self.bumped - self._rolling)
        terms = {
            "speed": self._size * np.minimum(abs(self._rolling), abs(self.speeds)).sum(axis=0) / 2,
            "straightness": 1 - np.sqrt(np.abs(left - right) / 2),
            "clearance": 1 - self.senses.proximity(),
        }
        terms.pop(self.task.without, None)
        return np.asarray(np.prod(list(terms.values()), axis=0) / self.task.steps)

    def measures(self) -> dict[str, Floats]:
        laps, seconds = (
            np.abs(self._swept) / (2 * np.pi),
            self.task.steps * self.task.control_step_s,
        )
        return super().measures() | {
            "laps_without_a_bump": laps * (self.bumps == 0),
            "speed_m_s": self._path_m / seconds,
            "diameter_m": 2 * self.bodies.radius_m,
            "axle_m": self.bodies.axle_m,
        }


class BatteryHoming(ArenaTask):
    """The sum over a life of forward speed x clearance, off the charger. Nothing pays for charging,
    but a flat battery ends the life."""

    def check(self, bodies: Wheeled) -> None:
        if not bodies.design.battery_s:
            raise UserError("This task needs a robot with a battery. Set encoding.battery_s.")
        if not any(patch.charges for patch in self.patches):
            raise UserError("This task needs a charger. Set charges = true in one of task.patches.")
        super().check(bodies)

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Homing(self, bodies, engine, conditions)


class _Homing(ArenaWorld[BatteryHoming]):
    def prepare(self) -> None:
        self._before, self._recharges, self._left = self.record(3)

    def begin(self, which: Flags) -> None:
        self._before[which] = 1

    def pay(self) -> Floats:
        # Dithering at the charger's edge is no recharge.
        arrived = self.charge - self._before > 0.25
        self._recharges += arrived
        self._left += arrived * self._before
        self._before[:] = self.charge
        forward = np.maximum(self.speeds[0] + self.speeds[1], 0) / 2
        return np.asarray(forward * (1 - self.senses.proximity()) * ~(self.charging | self.bumped))

    def measures(self) -> dict[str, Floats]:
        return super().measures() | {
            "recharges": self._recharges,
            "charge_on_arrival": self._left / np.maximum(self._recharges, 1),
            "survived": (self.steps == self.task.steps).astype(np.float32),
        }

    def states(self) -> dict[str, Floats]:
        return super().states() | {"charge": self.charge}
