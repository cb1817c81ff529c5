"""Two soft robots contest a box, as Sims's creatures did (1994)."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats, Indices, Seeds
from bodybrain.core.lanes import aligned_zeros
from bodybrain.core.noise import Noise
from bodybrain.core.pictures import Picture
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions, Port, Ports, Vitals
from bodybrain.core.settings import Count
from bodybrain.morphology.evogym_materials import CONTROL_STEP_S, SOFT, VOXEL_M
from bodybrain.morphology.voxel_plan import ObjectPlan, rows_of
from bodybrain.morphology.voxels import FIXED, Voxels
from bodybrain.tasks.evogym import features
from bodybrain.tasks.evogym.courses import COURSES
from bodybrain.tasks.evogym.world import EvoGymWorld, Stage
from bodybrain.tasks.springs import find_centres
from bodybrain.tasks.voxel import CODES, PLACE_GAIN, VoxelTask

BOX = 2
"""Its side, in voxels."""
MARGIN = 20
"""Voxels of floor behind each robot."""
PANEL_BODY = np.array([[1, 3, 3, 2], [0, 2, 4, 0], [4, 1, 2, 2], [1, 3, 3, 2]])
PANEL_PHASES = np.array([[3, 5, 1, 2], [10, 3, 9, 7], [10, 2, 7, 6], [10, 10, 9, 11]])
PANEL_CYCLE = 12
"""The panel is one evolved pusher. Each episode draws how much of its muscles' stroke it uses."""
_COURSE = replace(COURSES["Pusher-v0"], ends=(), senses=())
_MIRROR = np.array([1] * (1 + CODES) + [1, -1, -1, -1, 1, 1], np.float32)[:, None]
"""What a mirror does to each of a voxel's sensors."""


class Duel(VoxelTask):
    """Two robots face a box from either side. Half of the score is for ending nearer to it than the
    other does, and half for pushing it the other's way. The two scores add up to 1."""

    needs: ClassVar = frozenset({"voxel bodies", "flat voxel physics", "opponents"})
    provides: ClassVar = VoxelTask.provides | {"two sides"}
    roles: ClassVar = 2
    sides: ClassVar = ("left", "right")
    symmetric: ClassVar = True
    bouts: ClassVar = 1  # nothing in it is random
    starts_loaded: ClassVar = True
    dimensions: ClassVar = 2

    control_step_s: float = Field(CONTROL_STEP_S, ge=1e-4, le=1)
    """Time between two decisions of the brain."""

    steps: Count = Field(200, ge=1, le=100_000)
    """Control steps in an episode."""

    gap: Count = Field(4, ge=1, le=30)
    """Voxels between each robot's grid and the box."""

    def ports(self, bodies: Voxels) -> Ports:
        ahead = "m from the robot's centre. Each robot has its rival's side as positive x"
        common = [Port(name, (), ahead) for name in ("box.x", "box.y", "rival.x", "rival.y")]
        return self.voxel_ports(bodies, common, "from -1 to 1, for an action from 0.6 to 1.6")

    def world(self, bodies: Voxels, engine: Engine, conditions: Conditions) -> World:
        return _Duel(self, bodies, engine, conditions)


class _Duel(World):
    """Each episode is one robot in two pieces, of which the second is mirrored."""

    def __init__(self, task: Duel, bodies: Voxels, engine: Engine, conditions: Conditions) -> None:
        self._task, self._bodies, self._scripted = task, bodies, conditions.scripted
        batch, lanes = len(bodies), len(bodies) // 2
        codes, self._defects = [bodies.codes[::2], bodies.codes[1::2]], bodies.defects.copy()
        if self._scripted is not None:
            codes[self._scripted] = np.tile(PANEL_BODY, (lanes, 1, 1))
            self._defects[self._scripted :: 2] = 0
        both, self._voxels = _facing(codes[0], codes[1], 2 * task.gap + BOX)
        box = MARGIN + codes[0].shape[2] + task.gap
        self._middle_m = VOXEL_M * (box + BOX / 2)
        floor = ObjectPlan(
            name="floor", at=(0, 0), grid=rows_of(np.full((1, 2 * MARGIN + both.grid[1]), FIXED))
        )
        thing = ObjectPlan(name="box", at=(box, 1), grid=rows_of(np.full((BOX, BOX), SOFT)))
        stage = Stage((floor, thing), (MARGIN, 1), 1, task.steps, ())
        self._inner = inner = EvoGymWorld(task, _COURSE, stage, 0.0, both, engine, conditions)

        masses = np.zeros((2, lanes, inner.corners.max() + 2), np.float32)
        for mass, voxels in zip(masses, self._voxels, strict=True):
            np.put_along_axis(mass, inner.corners[:, voxels].reshape(lanes, -1), 1, axis=1)
        self._masses = np.ascontiguousarray(masses[..., :-1])  # absent voxels pointed at the last
        self._centres_m = np.zeros((2, 2, lanes), np.float32)
        self._actions = np.zeros((both.flat.shape[1], lanes), np.float32)
        self._observations = aligned_zeros((len(task.ports(bodies).sensors), batch))
        self._seeds, self.steps = np.zeros(batch, np.uint64), np.zeros(batch, np.int64)
        self.running, self.failures = np.zeros(batch, bool), np.zeros(batch, np.int8)

    def reset(self, seeds: Seeds, which: Flags) -> None:
        self._seeds[which] = seeds[which]
        self._efforts = 0.625 + 0.375 * Noise(self._seeds, "panel").uniform(1)[0, ::2]
        self._inner.reset(np.ascontiguousarray(seeds[::2]), which[::2])
        self._follow(which[::2].copy())

    def observe(self) -> Floats:
        inner, whole = self._inner, self._inner.observe()
        box_m = inner.features[[features.ROWS["p"], features.ROWS["q"]]]
        local = whole[2:].reshape(len(self._actions), -1, whole.shape[1])
        for role, (voxels, centre_m) in enumerate(zip(self._voxels, self._centres_m, strict=True)):
            own, mirror = (
                self._observations[:, role::2],
                np.array([[1 - 2 * role], [1]], np.float32),
            )
            own[:2], own[2:4] = whole[:2], mirror * (box_m - centre_m)
            own[4:6] = mirror * (self._centres_m[1 - role] - centre_m)
            if self._task.voxel_sensors and role != self._scripted:
                sensed = local[voxels]
                shift = np.float32(PLACE_GAIN / VOXEL_M) * (inner.centre_m - centre_m)
                sensed[:, 3 + CODES :: 3] += shift * sensed[:, :1]
                own[6:] = (sensed * _MIRROR if role else sensed).reshape(-1, whole.shape[1])
        return self._observations

    def step(self, actions: Floats) -> Floats:
        inner, live = self._inner, self._inner.running.copy()
        for role, voxels in enumerate(self._voxels):
            self._actions[voxels] = self._gait() if role == self._scripted else actions[:, role::2]
        inner.step(self._actions)
        self._follow(live)
        rewards = np.zeros(len(self.running), np.float32)
        if (ended := live & ~inner.running & (inner.failures == 0)).any():
            nearer, pushed_m = self._lead()
            lead = (nearer + (pushed_m / (self._task.gap * VOXEL_M)).clip(-1, 1)) / 4
            rewards[::2], rewards[1::2] = np.where(ended, [0.5 + lead, 0.5 - lead], 0)
        return np.where(self._defects, 0, rewards)

    def _follow(self, which: Flags) -> None:
        inner = self._inner
        for mass, centre_m in zip(self._masses, self._centres_m, strict=True):
            find_centres(inner.scene.position_m, mass, which, centre_m)
        self.running[:] = inner.running.repeat(2) & (self._defects == 0)
        self.steps[:] = inner.steps.repeat(2) * (self._defects == 0)
        self.failures[:] = np.maximum(inner.failures.repeat(2), self._defects)

    def _gait(self) -> Floats:
        turns = (self._inner.steps + PANEL_PHASES.reshape(-1, 1)) / PANEL_CYCLE
        return np.asarray(self._efforts * np.sin(2 * np.pi * turns), np.float32)

    def _lead(self) -> tuple[Floats, Floats]:
        """Of the left robot: by what share it is nearer the box, and how far that has gone."""
        box_m = self._inner.features[[features.ROWS["p"], features.ROWS["q"]]].T
        points = self._inner.scene.position_m[:, : self._masses.shape[2]]
        away_m = np.hypot(*(points - box_m[:, None]).transpose(2, 0, 1))
        left_m, right_m = np.where(self._masses > 0, away_m, np.inf).min(axis=2)
        return (right_m - left_m) / (right_m + left_m), box_m[:, 0] - self._middle_m

    def measures(self) -> dict[str, Floats]:
        nearer, pushed_m = (np.outer(lead, [1, -1]).ravel() for lead in self._lead())
        counts = self._bodies.counts(self._task.muscle_codes)
        return {"ends_nearer": (nearer > 0).astype(np.float32), "pushed_m": pushed_m, **counts}

    def costs(self) -> list[Floats]:
        return [self.measures()[name] for name in self._task.costs]

    def vitals(self) -> Vitals:
        both = self._inner.vitals()
        return replace(both, **{k: a.repeat(2, -1) for k, a in vars(both).items() if a is not None})

    def picture(self, column: int) -> Picture:
        return self._inner.picture(column // 2)


def _facing(
    left: NDArray[Any], right: NDArray[Any], gap: int
) -> tuple[Voxels, tuple[Indices, Indices]]:
    """Two batches of codes on one grid, and where each one's voxels are in it."""
    rows, columns = max(left.shape[1], right.shape[1]), left.shape[2] + gap + right.shape[2]
    wide, codes = np.arange(rows * columns).reshape(rows, -1), np.zeros((len(left), rows * columns))
    places = (
        wide[-left.shape[1] :, : left.shape[2]].ravel(),
        wide[-right.shape[1] :, ::-1][:, : right.shape[2]].ravel(),
    )
    for own, voxels in zip((left, right), places, strict=True):
        codes[:, voxels] = own.reshape(len(own), -1)
    return Voxels(codes.reshape(-1, rows, columns).astype(np.int32)), places
