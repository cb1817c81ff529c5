"""Solid voxel robots that travel over a floor, in air or in water."""

import math
from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.errors import UserError
from bodybrain.core.jit import kernel
from bodybrain.core.pictures import Picture
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions, Ports
from bodybrain.core.settings import Count
from bodybrain.morphology.elastic import Material, elastic_net, kinds, stable_step_s
from bodybrain.morphology.lattice import each_once
from bodybrain.morphology.springs import Setting, SpringScene
from bodybrain.morphology.voxel_plan import MAX_BODY_VOXELS
from bodybrain.morphology.voxels import Voxels
from bodybrain.tasks.springs import MAX_PHYSICS_STEPS, Drive
from bodybrain.tasks.voxel import VoxelTask
from bodybrain.tasks.voxel_world import VoxelWorld

_LOOKS = ("soft", "rigid", "muscle", "opposite muscle")


class SolidTask(VoxelTask):
    """Travel as far as possible from the start, in any direction. The fitness is in voxels.

    The defaults are the four materials of Cheney, MacCurdy, Clune and Lipson (2013), with the
    constants of VoxCAD's example file.
    """

    needs: ClassVar = frozenset({"voxel bodies", "solid voxel physics"})
    tallies: ClassVar = ("voxel_cycles",)
    dimensions: ClassVar = 3

    control_step_s: float = Field(1e-3, ge=1e-7, le=100)
    """Time between two decisions of the brain."""

    voxel_sensors: bool = False
    """Whether each voxel senses its material, its shape and its place in the body."""

    training_action_noise: float = Field(0.0, ge=0, le=10)
    """Deviation of the noise on each motor command during the search."""

    training_variation: float = Field(0.1, ge=0, le=0.1)
    """During the search, each episode draws friction and mass to within this share."""

    steps: Count = Field(250, ge=1, le=100_000)
    """Control steps in an episode, after it has settled."""

    settling_steps: Count = Field(0, ge=0, le=100_000)
    """Control steps at the start in which the motors are off, and travel does not count."""

    upright: bool = False
    """Multiply the fitness by the square of the cosine of the body's worst tilt, and by 0 once it
    has tipped over. Small bodies leap so high that tumbling otherwise beats any gait."""

    voxel_m: float = Field(1e-3, ge=1e-6, le=100)
    """The side of a voxel."""

    materials: tuple[Material, ...] = Field(
        (
            Material(modulus_pa=1e7),
            Material(modulus_pa=5e7),
            Material(modulus_pa=1e7, swell=0.14),
            Material(modulus_pa=1e7, swell=-0.14),
        ),
        min_length=1,
        max_length=MAX_BODY_VOXELS[3],
    )
    """The material of each code from 1: soft, hard, and two muscles that work in antiphase."""

    bond_damping: float = Field(1.0, ge=0.01, le=2)
    """The damping ratio between neighbouring voxels. VoxCAD's BondDampingZ."""

    drag: float = Field(1.7378e-5, ge=0, le=0.1)
    """The damping ratio of each voxel's own motion. VoxCAD's SlowDampingZ."""

    self_collision: bool = True
    """Whether the body's voxels can touch each other."""

    collision_damping: float = Field(0.8, ge=0, le=2)
    """The damping ratio of those contacts. VoxCAD's ColDampingZ."""

    floor: bool = True
    """Whether there is a floor. The body starts with its lowest voxel on it."""

    water_kg_m3: float = Field(0.0, ge=0, le=1e6)
    """Half the water's density times its drag coefficient, or zero for air."""

    @property
    def varies(self) -> bool:
        return False

    @property
    def muscle_codes(self) -> tuple[int, ...]:
        return tuple(code for code, kind in enumerate(self.materials, 1) if kind.swell)

    def ports(self, bodies: Voxels) -> Ports:
        if bodies.codes.max() > len(self.materials):
            raise UserError(
                f"A body may use code {bodies.codes.max()}, but task.materials lists only "
                f"{len(self.materials)}. Add the rest."
            )
        return self.voxel_ports(bodies, [], "swell by this share of the material's full stroke")

    def world(self, bodies: Voxels, engine: Engine, conditions: Conditions) -> World:
        return _SolidWorld(self, bodies, engine, conditions)

    def setting(self) -> Setting:
        side, softest = self.voxel_m, min(self.materials, key=lambda kind: kind.modulus_pa)
        lightest = min(kind.density_kg_m3 for kind in self.materials)
        step_s = stable_step_s(self.materials, side, self.bond_damping)
        if self.control_step_s * (self.steps + self.settling_steps) > MAX_PHYSICS_STEPS * step_s:
            raise UserError(
                f"These materials need steps of {step_s:.2g} s, and an episode would take over "
                f"{MAX_PHYSICS_STEPS:,} of them. Shorten it, or soften the stiffest material."
            )
        contact = softest.modulus_pa * side * self.self_collision
        damping = self.collision_damping * math.sqrt(contact * lightest * side**3) / 2
        return Setting(
            side, step_s, 9.81, contact, damping, floor=self.floor, water_kg_m3=self.water_kg_m3
        )


class _SolidWorld(VoxelWorld):
    _task: SolidTask

    def __init__(
        self, task: SolidTask, bodies: Voxels, engine: Engine, conditions: Conditions
    ) -> None:
        constants = task.materials, task.voxel_m, task.bond_damping, task.drag
        net = each_once(bodies, lambda distinct: elastic_net(distinct, *constants))
        lowest = bodies.codes.any(axis=(2, 3)).argmax(axis=1)
        net = net.moved((-task.voxel_m * lowest[:, None, None] * [0, 0, 1]).astype(np.float32))
        scene = SpringScene.at_rest(
            net, task.setting(), bodies.flat.shape[1], task.control_step_s, conditions.time_step
        )
        super().__init__(
            task, bodies, scene, engine, conditions, 0, Drive(idle_steps=task.settling_steps)
        )
        self._origin_m = np.zeros_like(self.centre_m[:2])
        self._distance_m, self._upright, self._fitness = np.zeros((3, len(bodies)), np.float32)
        self._edges = np.ascontiguousarray(self.corners[..., [0, 4]])

    def begin(self, which: Flags) -> None:
        self._origin_m[:, which] = self.centre_m[:2, which]
        self._distance_m[which], self._fitness[which], self._upright[which] = 0, 0, 1

    def clock(self) -> Floats:
        task = self._task
        return self._clock[:, (self.steps - task.settling_steps) % task.cycle_steps]

    def score(self) -> tuple[Floats, Flags]:
        task, before = self._task, self._fitness
        np.copyto(self._origin_m, self.centre_m[:2], where=self.steps <= task.settling_steps)
        x, y = self.centre_m[:2] - self._origin_m
        self._distance_m = np.sqrt(x * x + y * y)
        self._fitness = self._distance_m / task.voxel_m
        if task.upright:
            _note_tilt(self.scene.position_m, self._edges, self.running, self._upright)
            self._fitness *= self._upright
        return self._fitness - before, self.steps >= task.settling_steps + task.steps

    def measures(self) -> dict[str, Floats]:
        counts, task = super().measures(), self._task
        cycles = np.maximum(self.steps - task.settling_steps, 0) / task.cycle_steps
        return {"distance_m": self._distance_m, **counts, "voxel_cycles": counts["voxels"] * cycles}

    def picture(self, column: int) -> Picture:
        cells = self.scene.net.cells
        cell, corners = cells.faces(column)
        kind = self._kinds[cells.material[column, cell] - 1]
        return Picture(
            names=(),
            outlines=self.scene.position_m[column, corners],
            joints=np.zeros((0, 2), np.float32),
            touching=np.zeros(len(cell), bool),
            ground=np.zeros((int(self._task.floor), 2), np.float32),
            materials=tuple(_LOOKS[number] for number in kind.tolist()),
            actuation=self.actuation(column)[cell] * np.array([0, 0, 1, -1], np.float32)[kind],
        )

    @cached_property
    def _kinds(self) -> Indices:
        return np.array(kinds(self._task.materials))


@kernel
def _note_tilt(position: Floats, edges: Indices, running: Flags, least: Floats) -> None:
    """Keep the least squared cosine of each body's tilt, by an upward edge of every voxel."""
    for column in range(len(running)):
        if not running[column]:
            continue
        x = y = z = 0.0
        for voxel in range(edges.shape[1]):
            low, high = edges[column, voxel]
            if low >= 0:
                x += position[column, high, 0] - position[column, low, 0]
                y += position[column, high, 1] - position[column, low, 1]
                z += position[column, high, 2] - position[column, low, 2]
        least[column] = min(least[column], z * z / (x * x + y * y + z * z) if z > 0 else 0)
