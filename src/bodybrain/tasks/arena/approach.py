"""Going to a thing: to the nearest point of a wall, or to the centre of anything round."""

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions
from bodybrain.morphology.arena_scene import distance_m, offset_to_wall
from bodybrain.morphology.wheeled import Wheeled
from bodybrain.tasks.arena.world import ArenaTask, ArenaWorld


class Discrimination(ArenaTask):
    """Each step that ends near the target pays 1. To a short-sighted robot, a small cylinder and a
    wall look much alike (Nolfi, 1996)."""

    target: str = "target"
    """The name of a thing in the arena."""

    near_m: float = Field(0.1, gt=0, le=100)
    """From the robot's centre."""

    def check(self, bodies: Wheeled) -> None:
        self.find(self.target, "task.target")
        super().check(bodies)

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Staying(self, bodies, engine, conditions)


class Approach(Discrimination):
    """The mean over the episode of the share of the way to the target that the robot has come."""

    decoy: str = ""
    """The name of a thing to avoid, if any. The pay is then how much nearer the robot is to the
    target than to that, as a share of the distance between the two."""

    at_the_end: bool = False
    """Pay for where the robot ends instead. Coming near the target ends it, and pays 1 more."""

    def check(self, bodies: Wheeled) -> None:
        if self.decoy:
            self.find(self.decoy, "task.decoy")
        super().check(bodies)

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Approaching(self, bodies, engine, conditions)


class _Staying(ArenaWorld[Discrimination]):
    def begin(self, which: Flags) -> None:
        self._target = self.named(self.task.find(self.task.target, "task.target"))

    def pay(self) -> Floats | Flags:
        return self._distance_m() < self.task.near_m

    def measures(self) -> dict[str, Floats]:
        left_m = self._distance_m()
        arrived = (left_m < self.task.near_m).astype(np.float32)
        return super().measures() | {"ends_near": arrived, "last_distance_m": left_m}

    def states(self) -> dict[str, Floats]:
        dx, dy = offset_to_wall(self.x, self.y, self._target)
        nearest = np.take_along_axis(dx + 1j * dy, np.hypot(dx, dy).argmin(axis=0)[None], 0)[0]
        bearing = np.angle(nearest * np.exp(-1j * self.heading), deg=True)
        return super().states() | {"target_distance_m": abs(nearest), "target_bearing_deg": bearing}

    def _distance_m(self) -> Floats:
        return distance_m(self.x, self.y, self._target)


class _Approaching(_Staying):
    task: Approach

    def prepare(self) -> None:
        self._span_m = self.record()

    def begin(self, which: Flags) -> None:
        super().begin(which)
        span_m = self._distance_m()
        if self.task.decoy:
            self._decoy = self.named(self.task.find(self.task.decoy, "task.decoy"))
            middles = self._target[:2] + self._target[2:] / 2
            x, y = np.take_along_axis(middles, middles[:1].argmin(axis=1)[None], 1)[:, 0]
            span_m = distance_m(x, y, self._decoy)
        self._span_m[which] = span_m[which]

    def pay(self) -> Floats:
        span_m = np.maximum(self._span_m, self.bodies.radius_m)
        other_m = distance_m(self.x, self.y, self._decoy) if self.task.decoy else span_m
        left_m = self._distance_m()
        if not self.task.at_the_end:
            return np.asarray((other_m - left_m) / (span_m * self.task.steps))
        arrived = left_m < self.task.near_m
        self.running &= ~arrived & (self.steps < self.task.steps)
        self.running &= ~(self.bumped & self.task.bump_ends)
        return np.asarray(((other_m - left_m) / span_m + arrived) * ~self.running)
