"""Trusses that travel in space, after Lipson and Pollack (2000), and the base of cell bodies."""

from abc import abstractmethod
from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats, Seeds
from bodybrain.core.errors import UserError
from bodybrain.core.noise import Noise
from bodybrain.core.pictures import Picture
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions, Port, Ports
from bodybrain.core.settings import Count
from bodybrain.morphology.springs import Setting, SpringScene
from bodybrain.morphology.truss import THICKNESS_M, Bars, Clashes, Trusses, truss_net
from bodybrain.tasks.springs import MAX_PHYSICS_STEPS, Drive, SpringTask, SpringWorld

LIGHTEST = 0.8
"""The least factor on mass that training or the audit uses."""
TRAINING_GAP = 1.5
"""In thicknesses. Bars that only just clear each other would not on another engine."""


class TravelTask(SpringTask):
    """A body of bars that senses nothing but the clock. The fitness is in metres."""

    batch: ClassVar = 512

    control_step_s: float = Field(0.04, ge=1e-4, le=1)
    """Time between two decisions of the brain."""

    steps: Count = Field(400, ge=1, le=100_000)
    """Control steps in an episode."""

    settling_steps: Count = Field(50, ge=0, le=100_000)
    """The first of those, in which travel does not count, so that falling over earns nothing."""

    training_variation: float = Field(0.15, ge=0, le=0.2)
    """During the search, each episode draws friction and mass to within this share."""

    @property
    def varies(self) -> bool:
        return False

    def ports_of(self, *bodies: Trusses) -> Ports:
        command = "lengthen by this share of the full stroke"
        here = (0.0,) * bodies[0].position_m.shape[2]
        motors = (
            Port(f"{name}.motor", here, command) for body in bodies for name in body.motor_names
        )
        return Ports(self.clock_ports, tuple(motors))

    def setting(self, bars: Bars, cell_m: float, water: float = 0.0) -> Setting:
        step_s = bars.stable_step_s(LIGHTEST)
        if self.control_step_s * self.steps > MAX_PHYSICS_STEPS * step_s:
            raise UserError(
                f"An episode would take over {MAX_PHYSICS_STEPS:,} physics steps of "
                f"{step_s:.2g} s. Lower task.steps, the stiffness or the damping."
            )
        gravity = 0.0 if water else 9.81
        return Setting(cell_m, step_s, gravity, 0, 0, floor=not water, water_kg_m3=water)


class TrussTask(TravelTask):
    """A truss in space travels over a floor, in any direction. Its actuators are slow and its
    motion is damped, so that its gait does not depend on momentum.

    The episode ends if two bars meet.
    """

    needs: ClassVar = frozenset({"truss bodies", "truss physics"})
    quasi_static: ClassVar = True

    steps: Count = Field(1000, ge=1, le=100_000)
    """Control steps in an episode."""

    cycle_steps: Count = Field(24, ge=2, le=100_000)
    """Control steps in a cycle of the clock, which a brain reads as a sine and a cosine."""

    training_action_noise: float = Field(0.0, ge=0, le=10)
    """Deviation of the noise on each motor command during the search."""

    stroke_steps: Count = Field(6, ge=1, le=100_000)
    """Control steps that an actuator takes from its shortest to its longest."""

    training_half_speed: float = Field(0.5, ge=0, le=1)
    """The share of the search's episodes in which every control step lasts twice as long."""

    bar_kg: float = Field(0.1, ge=1e-6, le=1e4)
    """The mass of a bar."""

    stiffness_n_m: float = Field(600.0, gt=0, le=1e9)
    """Of the stiffest bar."""

    damping_s: float = Field(0.02, ge=1e-5, le=10)
    """A bar's damping over its stiffness."""

    drag_per_s: float = Field(6.0, ge=0, le=50)
    """The rate at which every vertex loses its speed."""

    friction: float = Field(0.7, ge=0, le=100)
    """The Coulomb coefficient against the floor."""

    def ports(self, bodies: Trusses) -> Ports:
        return self.ports_of(bodies)

    def world(self, bodies: Trusses, engine: Engine, conditions: Conditions) -> World:
        bars = Bars(self.bar_kg, self.stiffness_n_m, self.damping_s, self.drag_per_s, self.friction)
        setting, drive = self.setting(bars, 10 * THICKNESS_M), Drive(slew=2 / self.stroke_steps)
        return _TrussWorld(self, bodies, bars, setting, drive, engine, conditions)


class TravelWorld(SpringWorld):
    _task: TravelTask

    def __init__(
        self,
        task: TravelTask,
        bodies: Trusses,
        bars: Bars,
        setting: Setting,
        drive: Drive,
        engine: Engine,
        conditions: Conditions,
    ) -> None:
        net, motors = truss_net(bodies, bars), len(bodies.motor_names)
        scene = SpringScene.at_rest(net, setting, motors, task.control_step_s, conditions.time_step)
        points = bodies.position_m.shape[1]
        super().__init__(task, scene, engine, conditions, drive, points, 0, bodies.defects)
        self.bodies, self._origin_m = bodies, np.zeros_like(self.centre_m)
        self.distance_m = np.zeros(len(bodies), np.float32)

    @abstractmethod
    def travelled(self, offset_m: Floats) -> Floats:
        """(batch,), from the (dimensions, batch) by which the centre of mass has moved."""

    def begin(self, which: Flags) -> None:
        self._origin_m[:, which], self.distance_m[which] = self.centre_m[:, which], 0

    def score(self) -> tuple[Floats, Flags]:
        np.copyto(self._origin_m, self.centre_m, where=self.steps <= self._task.settling_steps)
        before, self.distance_m = self.distance_m, self.travelled(self.centre_m - self._origin_m)
        return self.distance_m - before, self.steps >= self._task.steps

    def measures(self) -> dict[str, Floats]:
        length_m = np.maximum(self.extent_m().max(axis=1), THICKNESS_M)
        return {"distance_m": self.distance_m, "body_lengths": self.distance_m / length_m}

    def bars(self, column: int) -> tuple[Floats, Floats]:
        """One body's (bars, 2, dimensions) ends, and by what share each is driven."""
        bodies, present = self.bodies, self.bodies.stiffness[column] > 0
        commands = self.scene.commands[column, bodies.motors[column, present]]
        driven = (bodies.strokes[column, present] * commands).sum(axis=1)
        return self.scene.position_m[column, bodies.ends[column, present]], driven


class _TrussWorld(TravelWorld):
    _task: TrussTask

    @cached_property
    def _slow(self) -> Flags:
        return np.zeros(len(self.running), bool)

    @cached_property
    def _clashes(self) -> Clashes:
        return Clashes(self.bodies.ends, self.bodies.stiffness > 0)

    def score(self) -> tuple[Floats, Flags]:
        rewards, ended = super().score()
        gap_m = THICKNESS_M * (TRAINING_GAP if self._conditions.training else 1)
        return rewards, ended | self._clashes.within(gap_m, self.scene.position_m, self.running)

    def arrange(self, seeds: Seeds, which: Flags) -> None:
        share = self._task.training_half_speed * self._conditions.training
        self._slow[which] = Noise(seeds, "pace").uniform(1)[0, which] < 2 * share - 1

    def advance(self) -> None:
        super().advance()
        if self._slow.any():
            self._simulation.step(self.running & self._slow)

    def travelled(self, offset_m: Floats) -> Floats:
        return np.asarray(np.sqrt(offset_m[0] * offset_m[0] + offset_m[1] * offset_m[1]))

    def measures(self) -> dict[str, Floats]:
        counts = {"bars": self.bodies.stiffness, "actuators": self.bodies.strokes[..., 0]}
        counted = {k: np.count_nonzero(a, axis=1).astype(np.float32) for k, a in counts.items()}
        return super().measures() | counted

    def picture(self, column: int) -> Picture:
        """Each bar is a square rod. A body with none is a stub of one."""
        ends, driven = self.bars(column)
        strokes = np.abs(self.bodies.strokes[column, self.bodies.stiffness[column] > 0, 0])
        if not len(ends):
            ends, (driven, strokes) = np.eye(2, 3, -1)[None] * THICKNESS_M, np.zeros((2, 1))
        return Picture(
            names=(),
            outlines=_rods(ends, THICKNESS_M * (1 + (strokes > 0))),
            joints=np.zeros((0, 2), np.float32),
            touching=np.zeros(4 * len(ends), bool),
            ground=np.zeros((1, 2), np.float32),
            materials=tuple(np.where(strokes > 0, "muscle", "bar").repeat(4).tolist()),
            actuation=(driven / np.maximum(strokes, 1e-9)).repeat(4),
        )


def _rods(ends: Floats, widths: Floats) -> Floats:
    """(4 x bars, 4, 3): the faces of a square rod between each of (bars, 2, 3)."""
    start, end = ends[:, :1], ends[:, 1:]
    along = end - start + (1e-6, 0, 0)  # the slants keep the cross products from vanishing
    across = np.cross(along, (0, 1e-3, 1))
    sides = np.hstack([across, np.cross(along, across)])
    sides *= widths[:, None, None] / 2 / np.linalg.norm(sides, axis=2, keepdims=True)
    one = np.hstack([sides, -sides])
    other = np.roll(one, -1, axis=1)
    faces = np.stack([start + one, start + other, end + other, end + one], axis=2)
    return faces.reshape(-1, 4, 3).astype(np.float32)
