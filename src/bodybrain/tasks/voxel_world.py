"""Episodes of voxel robots: what flat and solid ones have in common."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import Flags, Floats, Indices, Seeds
from bodybrain.core.jit import kernel
from bodybrain.core.lanes import aligned_zeros
from bodybrain.core.noise import Noise
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions, Failure, Vitals
from bodybrain.morphology.springs import SpringScene
from bodybrain.morphology.voxels import Voxels
from bodybrain.tasks.voxel import CODES, PLACE_GAIN, SHAPE_GAIN, VoxelTask

DEEPEST = 0.45
"""Of a voxel. A contact deeper than this is about to go through."""


class Drive(NamedTuple):
    """An action from -1 to 1 becomes the scene's command `gain * action + offset`."""

    gain: float = 1.0
    offset: float = 0.0
    idle_steps: int = 0
    """At the start, in which every action is zero."""


class VoxelWorld(World):
    """The robot is the first object of the scene. `common` is how many sensors the task adds."""

    def __init__(
        self,
        task: VoxelTask,
        bodies: Voxels,
        scene: SpringScene,
        engine: Engine,
        conditions: Conditions,
        common: int,
        drive: Drive,
    ) -> None:
        self._drive = np.array([*drive, conditions.torque], np.float32)
        self._task, self._bodies, self._engine, self._conditions = task, bodies, engine, conditions
        self.scene, self._simulation, batch = scene, engine.simulate(scene), len(bodies)
        self.running, self.failures = np.zeros(batch, bool), np.zeros(batch, np.int8)
        self.steps = np.zeros(batch, np.int64)
        self._noise = Noise(np.zeros(batch, np.uint64), "voxel robot")
        self._actions = aligned_zeros(bodies.flat.shape[::-1])
        turn = 2 * np.pi * np.arange(task.cycle_steps) / task.cycle_steps
        self._clock = np.array([np.sin(turn), np.cos(turn)], np.float32)

        self._voxel_of_cell = np.flatnonzero(bodies.flat.any(axis=0))
        own = scene.net.cells.corners[:, : len(self._voxel_of_cell)]
        self.corners = np.full((*bodies.flat.shape, own.shape[2]), -1)
        """(batch, voxels, corners): the robot's points."""
        self.corners[:, self._voxel_of_cell] = own
        self._mass = np.ascontiguousarray(scene.net.points.mass_kg[:, : own.max() + 1])
        self.centre_m = np.zeros((task.dimensions, batch), np.float32)

        kinds = (1 + CODES + task.dimensions * (task.dimensions + 1)) * task.voxel_sensors
        self._observations = aligned_zeros((2 + common + kinds * len(self._actions), batch))
        self.common = self._observations[2 : 2 + common]
        self._local = self._observations[2 + common :].reshape(len(self._actions), kinds, batch)
        if kinds:
            codes = bodies.flat.T[:, None]
            self._local[:, :1] = codes > 0
            self._local[:, 1 : 1 + CODES] = codes == np.arange(1, CODES + 1)[:, None]

    @abstractmethod
    def arrange(self, seeds: Seeds, which: Flags) -> None:
        """Move anything in `scene.position_m` that starts elsewhere in each episode."""

    @abstractmethod
    def begin(self, which: Flags) -> None:
        """Take note of the start."""

    @abstractmethod
    def score(self) -> tuple[Floats, Flags]:
        """The reward for the step just taken, and which episodes it ends."""

    def clock(self) -> Floats:
        return self._clock[:, self.steps % self._task.cycle_steps]

    def reset(self, seeds: Seeds, which: Flags) -> None:
        scene, conditions, which = self.scene, self._conditions, which.copy()
        self._noise.restart(seeds, which)
        drawn = Noise(seeds, "voxel variation").uniform(2)[:, which]
        mass, friction = 1 + self._task.training_variation * conditions.training * drawn
        scene.mass_factor[which] = conditions.mass * mass
        scene.friction_factor[which] = conditions.friction * friction
        scene.position_m[which] = scene.net.points.position_m[which]
        scene.velocity_m_s[which] = scene.penetration_m[which] = scene.commands[which] = 0
        self.steps[which], self.failures[which], self.running[which] = 0, Failure.NONE, True
        self.arrange(seeds, which)
        self._simulation.reset(which)
        self._sense(which)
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
        self._simulation.step(running)
        self._sense(running)
        rewards, ended = self.score()
        deepest_m = DEEPEST * scene.setting.cell_m
        _judge(
            self.centre_m, scene.penetration_m, deepest_m, ended, rewards, running, self.failures
        )
        return rewards

    def measures(self) -> dict[str, Floats]:
        return self._bodies.counts(self._task.muscle_codes)

    def costs(self) -> list[Floats]:
        return [self.measures()[name] for name in self._task.costs]

    def vitals(self) -> Vitals:
        scene, present = self.scene, self._mass[..., None] > 0
        built = scene.net.points.position_m[:, : present.shape[1]]
        extent = np.where(present, built, -np.inf).max(1) - np.where(present, built, np.inf).min(1)
        return Vitals(
            size_m=np.linalg.norm(extent, axis=1),
            centre_m=self.centre_m[:-1].copy(),
            energy_j=scene.energy_j(self._engine),
            weight_n=self._mass.sum(axis=1) * scene.gravity_m_s2(self._engine),
            penetration_m=scene.penetration_m.copy(),
        )

    def actuation(self, column: int) -> Floats:
        """For each of the robot's cells, its command if it is a muscle."""
        muscle = np.isin(self._bodies.flat[column], self._task.muscle_codes)
        commands: Floats = self._actions[:, column] * muscle * (self.steps[column] > 0)
        return commands[self._voxel_of_cell]

    def _sense(self, which: Flags) -> None:
        position, cell_m = self.scene.position_m, self.scene.setting.cell_m
        _sense(position, self._mass, self.corners, cell_m, which, self.centre_m, self._local)


@kernel
def _command(actions: Floats, drive: Floats, running: Flags, steps: Indices, out: Floats) -> None:
    """Clip the actions, make commands of them, and count the step. A NaN stays NaN."""
    gain, offset, idle_steps, torque = drive
    for column in range(len(running)):
        if running[column]:
            limit = np.float32(steps[column] >= idle_steps)
            steps[column] += 1
            for motor in range(len(actions)):
                action = actions[motor, column]
                action = -limit if action < -limit else limit if action > limit else action
                actions[motor, column] = action
                out[column, motor] = (gain * action + offset) * torque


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
def _sense(
    position: Floats,
    mass: Floats,
    corners: Indices,
    cell_m: float,
    which: Flags,
    centre: Floats,
    local: Floats,
) -> None:
    """Find the centre of mass, and each voxel's deformation gradient and place."""
    dimensions, count = position.shape[2], corners.shape[2]
    shape_gain, place_gain = SHAPE_GAIN * 2 / (count * cell_m), PLACE_GAIN / cell_m
    for column in range(len(which)):
        if not which[column]:
            continue
        at = position[column]
        for axis in range(dimensions):
            moment = total = 0.0
            for point in range(mass.shape[1]):
                moment += np.float64(mass[column, point]) * at[point, axis]
                total += mass[column, point]
            centre[axis, column] = moment / total
        for voxel in range(corners.shape[1] if local.shape[1] else 0):
            if corners[column, voxel, 0] < 0:
                continue
            for axis in range(dimensions):
                middle = x = y = z = np.float32(0)
                for corner in range(0, count, 4):
                    a = at[np.uint64(corners[column, voxel, corner]), axis]
                    b = at[np.uint64(corners[column, voxel, corner + 1]), axis]
                    c = at[np.uint64(corners[column, voxel, corner + 2]), axis]
                    d = at[np.uint64(corners[column, voxel, corner + 3]), axis]
                    x, y = x + (b - a) + (d - c), y + (c - a) + (d - b)
                    z, middle = a + b + c + d - z, middle + a + b + c + d
                row = 1 + CODES + axis * (dimensions + 1)
                local[voxel, row, column] = shape_gain * x - SHAPE_GAIN * (axis == 0)
                local[voxel, row + 1, column] = shape_gain * y - SHAPE_GAIN * (axis == 1)
                if dimensions == 3:
                    local[voxel, row + 2, column] = shape_gain * z - SHAPE_GAIN * (axis == 2)
                offset = middle / count - centre[axis, column]
                local[voxel, row + dimensions, column] = place_gain * offset
