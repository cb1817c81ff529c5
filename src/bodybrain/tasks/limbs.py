"""Tasks for limb trees: those of Sims (1994), and balancing."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Doubles, Flags
from bodybrain.core.protocols import Engine, Task, World
from bodybrain.core.records import Conditions, Port, Ports
from bodybrain.core.settings import Count
from bodybrain.morphology.limbs import LimbTrees
from bodybrain.tasks.limb_kernels import SPEED_GAIN
from bodybrain.tasks.limb_world import LimbWorld

_Tilt = Annotated[float, Field(ge=0, le=np.pi)]


class LimbTask(Task):
    """A limb tree that senses its root's motion, its hinges, and which limbs are on the floor.

    An action is the angle that a hinge aims for, from -1 to 1 over its range. For a wheel it is
    the voltage.
    """

    needs: ClassVar = frozenset({"limb bodies", "limb physics"})
    # Each robot has a model of its own, and many more would not stay in the processor's cache.
    batch: ClassVar = 32

    control_step_s: float = Field(0.04, ge=1e-4, le=1)
    """Time between two decisions of the brain."""

    steps: Count = Field(250, ge=1, le=100_000)
    """Control steps in an episode."""

    settling_steps: Count = Field(40, ge=0, le=100_000)
    """The first of those, in which nothing is paid, so that falling over earns nothing."""

    water_kg_m3: float = Field(0.0, ge=0, le=1e5)
    """The density of the water, in which there is no floor and no weight. Zero is dry land."""

    tilt_rad: tuple[_Tilt, _Tilt] = (0.02, 0.02)
    """The most by which a robot starts tilted, about x and about y."""

    servo_lag_s: float = Field(0.08, ge=0, le=10)
    """The time constant with which a hinge's aim follows the action. With none, evolution finds
    that shaking at the control rate turns the integrator's error into thrust."""

    action_noise: float = Field(0.01, ge=0, le=10)
    """Deviation of the noise on each motor command in the test."""

    training_action_noise: float = Field(0.05, ge=0, le=10)
    """The same, during the search."""

    training_variation: float = Field(0.15, ge=0, le=0.5)
    """During the search, each episode draws friction, mass and torque to within this share."""

    training_depth: float = Field(0.025, gt=0, le=1)
    """During the search, a contact this deep ends an episode, as a share of the body's length.
    That keeps evolution away from impacts that are too hard for the time step."""

    @property
    def light(self) -> tuple[float, int] | None:
        """How far off a light is put, and for how many steps it stays there."""
        return None

    @abstractmethod
    def score(self, world: LimbWorld) -> Doubles:
        """(batch,): the fitness so far. `world.fitness` is what it was a step ago."""

    def ended(self, world: LimbWorld) -> Flags:
        return np.zeros(len(world.running), bool)

    def ports(self, bodies: LimbTrees) -> Ports:
        root, here = bodies.names[0], (0.0, 0.0, 0.0)
        motions = {"up": "of a unit vector", "velocity": "m/s", "spin": f"{SPEED_GAIN:g} x rad/s"}
        sensors = [
            Port(f"{root}.{motion}_{axis}", here, f"{unit}, along its own {axis}")
            for motion, unit in motions.items()
            for axis in "xyz"
        ]
        for hinge in bodies.hinge_names:
            sensors.append(Port(f"{hinge}.angle", here, "-1 to 1 over its range; 0 for a wheel"))
            sensors.append(Port(f"{hinge}.speed", here, f"{SPEED_GAIN:g} x rad/s"))
        sensors += [Port(f"{limb}.contact", here, "1 on the floor, or 0") for limb in bodies.names]
        sensors += [
            Port(f"{limb}.light_{axis}", here, f"of the unit vector to the light, along its {axis}")
            for limb in (bodies.names if self.light else ())
            for axis in "xyz"
        ]
        command = "-1 to 1 over its range; for a wheel, the voltage"
        motors = (Port(f"{hinge}.motor", here, command) for hinge in bodies.hinge_names)
        return Ports(tuple(sensors), tuple(motors))

    def world(self, bodies: LimbTrees, engine: Engine, conditions: Conditions) -> World:
        return LimbWorld(self, bodies, engine, conditions)


class Walk(LimbTask):
    """A limb tree travels over a floor, in any direction."""

    unit: Literal["metres", "body lengths"] = "metres"
    """Of the fitness. Metres favour large bodies."""

    def score(self, world: LimbWorld) -> Doubles:
        return np.asarray(world.distance_m / (1 if self.unit == "metres" else world.size_m))


class Swim(Walk):
    """A limb tree travels through water, in any direction."""

    water_kg_m3: float = Field(1000.0, gt=0, le=1e5)
    """The density of the water, which resists each limb by the square of its speed."""


class Jump(LimbTask):
    """A limb tree jumps. The fitness is the greatest height of its lowest point, in metres."""

    steps: Count = Field(125, ge=1, le=100_000)
    """Control steps in an episode."""

    water_kg_m3: float = Field(0.0, ge=0, le=0)
    """There is no jumping in water."""

    def score(self, world: LimbWorld) -> Doubles:
        return np.asarray(np.maximum(world.fitness, world.lowest_m.min(axis=1)))


class FollowLight(LimbTask):
    """A limb tree goes after a light, which each limb can see. The fitness is the metres by which
    it has closed in."""

    episodes: Count = Field(2, ge=1, le=10_000)
    """Episodes over which each genome's fitness is averaged during the search."""

    light_m: float = Field(5.0, gt=0, le=1000)
    """How far from the robot the light is put, in a random direction."""

    light_steps: Count = Field(125, ge=1, le=100_000)
    """Control steps after which it is moved."""

    @property
    def light(self) -> tuple[float, int]:
        return self.light_m, self.light_steps

    def score(self, world: LimbWorld) -> Doubles:
        before, now = (np.linalg.norm(world.light_m - at, axis=1) for at in world.last_centres_m)
        return np.asarray(world.fitness + before - now)


class Balance(LimbTask):
    """A limb tree keeps its root up, and its hinges slow, as Nolfi's balance-bot does.

    A step pays 1, less 0.05 for each rad/s of the hinges' mean speed. The episode ends when the
    root's centre has sunk to half its height.
    """

    control_step_s: float = Field(0.01, ge=1e-4, le=1)
    """Time between two decisions of the brain."""

    steps: Count = Field(500, ge=1, le=100_000)
    """Control steps in an episode."""

    settling_steps: Count = Field(0, ge=0, le=100_000)
    """The first of those, in which nothing is paid."""

    tilt_rad: tuple[_Tilt, _Tilt] = (0.3, 0.0)
    """The most by which a robot starts tilted, about x and about y."""

    def score(self, world: LimbWorld) -> Doubles:
        speeds = sum(np.abs(world.scene.velocity[:, 6:]).T)
        return np.asarray(world.fitness + 1 - 0.05 * speeds / np.maximum(world.hinge_counts, 1))

    def ended(self, world: LimbWorld) -> Flags:
        return np.asarray(world.root_height_m < world.start_height_m / 2)
