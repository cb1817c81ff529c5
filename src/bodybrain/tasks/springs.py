"""What all tasks on the spring engine share: voxels, trusses and cells."""

from abc import abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bodybrain.core.arrays import WIDTH, Flags, Floats, Indices, Seeds
from bodybrain.core.jit import kernel
from bodybrain.core.lanes import aligned_zeros, load, maximum, minimum, store
from bodybrain.core.noise import Noise
from bodybrain.core.protocols import Engine, Task, World
from bodybrain.core.records import Conditions, Defects, Failure, Port, Vitals
from bodybrain.core.settings import Count
from bodybrain.morphology.springs import SpringScene

MAX_PHYSICS_STEPS = 10_000_000
"""In an episode."""
DEEPEST = 0.45
"""Of a cell. A contact deeper than this is about to go through."""


class SpringTask(Task):
    provides: ClassVar = frozenset({"a clock"})

    cycle_steps: Count = Field(25, ge=2, le=100_000)
    """Control steps in a cycle of the clock, which a brain reads as a sine and a cosine."""

    training_action_noise: float = Field(0.05, ge=0, le=10)
    """Deviation of the noise on each motor command during the search."""

    training_variation: float = Field(0.05, ge=0, le=0.2)
    """During the search, each episode draws friction and mass to within this share."""

    @property
    def clock_ports(self) -> tuple[Port, ...]:
        cycle = f"of a cycle of {self.cycle_steps} steps"
        return tuple(Port(f"clock.{f}", (), f"{f} {cycle}") for f in ("sin", "cos"))


class Drive(NamedTuple):
    """An action from -1 to 1 becomes the scene's command `gain * action + offset`."""

    gain: float = 1.0
    offset: float = 0.0
    idle_steps: int = 0
    """At the start, in which every action is zero."""
    slew: float = np.inf
    """The most by which a command changes in a step."""


class SpringWorld(World):
    """The robot is the first `points` of the scene. It senses the clock, and `sensors` more."""

    def __init__(
        self,
        task: SpringTask,
        scene: SpringScene,
        engine: Engine,
        conditions: Conditions,
        drive: Drive,
        points: int,
        sensors: int,
        defects: Defects,
    ) -> None:
        self._drive = np.array([*drive, conditions.torque], np.float32)
        self._task, self.engine, self._conditions, self._defects = task, engine, conditions, defects
        self.scene, self._simulation, batch = scene, engine.simulate(scene), len(defects)
        self.running, self.failures = np.zeros(batch, bool), np.zeros(batch, np.int8)
        self.steps = np.zeros(batch, np.int64)
        self._noise = Noise(np.zeros(batch, np.uint64), "voxel robot")
        self._actions = aligned_zeros(scene.commands.shape[::-1])
        turn = 2 * np.pi * np.arange(task.cycle_steps) / task.cycle_steps
        self._clock = np.array([np.sin(turn), np.cos(turn)], np.float32)
        self._mass = np.ascontiguousarray(scene.net.points.mass_kg[:, :points])
        self.centre_m = np.zeros((scene.net.dimensions, batch), np.float32)
        self._observations = aligned_zeros((2 + sensors, batch))

    def arrange(self, seeds: Seeds, which: Flags) -> None:
        """Move anything in `scene.position_m` that starts elsewhere in each episode."""

    @abstractmethod
    def begin(self, which: Flags) -> None:
        """Take note of the start."""

    @abstractmethod
    def score(self) -> tuple[Floats, Flags]:
        """The reward for the step just taken, and which episodes it ends."""

    def advance(self) -> None:
        self._simulation.step(self.running)

    def sense(self, which: Flags) -> None:
        find_centres(self.scene.position_m, self._mass, which, self.centre_m)

    def clock(self) -> Floats:
        return self._clock.take(self.steps % self._task.cycle_steps, axis=1)

    def reset(self, seeds: Seeds, which: Flags) -> None:
        scene, conditions, which = self.scene, self._conditions, which.copy()
        self._noise.restart(seeds, which)
        drawn = Noise(seeds, "voxel variation").uniform(2)[:, which]
        mass, friction = 1 + self._task.training_variation * conditions.training * drawn
        scene.mass_factor[which] = conditions.mass * mass
        scene.friction_factor[which] = conditions.friction * friction
        scene.position_m[which] = scene.net.points.position_m[which]
        scene.velocity_m_s[which] = scene.penetration_m[which] = scene.commands[which] = 0
        self.steps[which], self.failures[which] = 0, self._defects[which]
        self.running[which] = self._defects[which] == Failure.NONE
        self.arrange(seeds, which)
        self._simulation.reset(which & self.running)
        self.sense(which)
        self.begin(which)

    def observe(self) -> Floats:
        self._observations[:2] = self.clock()
        return self._observations

    def step(self, actions: Floats) -> Floats:
        scene, running, noisy = self.scene, self.running, self._actions
        noisy[:] = actions
        if self._conditions.training:
            self._noise.add_normal(noisy, self._task.training_action_noise, running)
        _command(noisy, self._drive, running, self.steps, scene.commands)
        self.advance()
        self.sense(running)
        rewards, ended = self.score()
        deepest_m = DEEPEST * scene.setting.cell_m
        _judge(
            self.centre_m, scene.penetration_m, deepest_m, ended, rewards, running, self.failures
        )
        return rewards

    def extent_m(self) -> Floats:
        """(batch, dimensions): the sides of the box around each robot as built."""
        present = self._mass[..., None] > 0
        built = self.scene.net.points.position_m[:, : present.shape[1]]
        high, low = (
            np.where(present, built, -np.inf).max(1),
            np.where(present, built, np.inf).min(1),
        )
        return np.asarray(high - low)

    def vitals(self) -> Vitals:
        scene = self.scene
        return Vitals(
            size_m=np.linalg.norm(self.extent_m(), axis=1),
            centre_m=self.centre_m[:-1].copy(),
            energy_j=scene.energy_j(self.engine),
            weight_n=self._mass.sum(axis=1) * scene.gravity_m_s2(self.engine),
            penetration_m=scene.penetration_m.copy(),
        )


@kernel
def _command(actions: Floats, drive: Floats, running: Flags, steps: Indices, out: Floats) -> None:
    """Clip the actions, make commands of them, and count the step. A NaN stays NaN."""
    gain, offset, idle_steps, slew, torque = drive
    for motor in range(len(actions)):
        for block in range(len(running) // WIDTH):
            store(actions, motor, block, minimum(1, maximum(-1, load(actions, motor, block))))
    for column in range(len(running)):
        if running[column]:
            own, commands = actions[:, column], out[column]
            for motor in range(len(own) if steps[column] < idle_steps else 0):
                own[motor] *= 0
            steps[column] += 1
            for motor in range(len(own)):
                command, last = (gain * own[motor] + offset) * torque, commands[motor]
                low, high = last - slew, last + slew
                command = low if command < low else command
                commands[motor] = high if command > high else command


@kernel
def _judge(
    centre: Floats,
    penetration: Floats,
    deepest: float,
    ended: Flags,
    rewards: Floats,
    running: Flags,
    failures: NDArray[np.int8],
) -> None:
    for column in range(len(running)):
        if running[column] and not np.isfinite(centre[0, column]):
            failures[column] = Failure.NOT_FINITE.value
        elif running[column] and not penetration[column] < deepest:
            failures[column] = Failure.TUNNELLED.value
        if failures[column] or not running[column]:
            rewards[column] = 0
        running[column] &= not (ended[column] or failures[column])


@kernel
def find_centres(position: Floats, mass: Floats, which: Flags, centre: Floats) -> None:
    last = position.shape[2] - 1
    for column in range(len(which)):
        if which[column]:
            x = y = z = total = 0.0
            for point in range(mass.shape[1]):
                at, own = position[column, point], np.float64(mass[column, point])
                if own:
                    x, y, z = x + own * at[0], y + own * at[1], z + own * at[last]
                    total += own
            centre[0, column], centre[1, column] = x / total, y / total
            centre[last, column] = z / total
