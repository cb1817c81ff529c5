"""Differential drive without inertia: a robot follows an exact arc, unless that hits something."""

import numpy as np

from bodybrain.core.arrays import WIDTH, Flags, Floats
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lanemath import cos_sin
from bodybrain.core.lanes import Lanes, Mask, aligned_zeros, any_lane, floor, load, store, where
from bodybrain.core.protocols import Engine, Simulation
from bodybrain.morphology.arena_scene import ArenaScene, disc_lanes, offset_to_wall, wall_lanes

RADIUS, AXLE, SUBSTEPS = range(3)


class WheelSimulation(Simulation):
    def __init__(self, engine: Engine, scene: ArenaScene) -> None:
        self._scene, self._goal = scene, aligned_zeros(scene.pose.shape)
        self._build = np.array([scene.bodies.radius_m, scene.bodies.axle_m, scene.substeps(engine)])
        self._fixed = int(self._build[SUBSTEPS].max()), scene.robots, scene.control_step_s

    def reset(self, which: Flags) -> None:
        """The scene's state is all there is."""

    def step(self, running: Flags) -> None:
        scene = self._scene
        arena = self._build, scene.walls, scene.cylinders, scene.wheels_m_s
        _step(*self._fixed, *arena, running[None], scene.pose, self._goal, scene.bumped)


@kernel
def _step(
    substeps: int,
    robots: int,
    step_s: float,
    build: Floats,
    walls: Floats,
    cylinders: Floats,
    wheels: Floats,
    running: Flags,
    pose: Floats,
    goal: Floats,
    bumped: Flags,
) -> None:
    blocks = pose.shape[1] // WIDTH
    for block in range(blocks):
        store(bumped, 0, block, load(bumped, 0, block) & ~load(running, 0, block))
    for substep in range(substeps):
        for block in range(blocks):
            moving = load(running, 0, block) & ~load(bumped, 0, block)
            moving &= load(build, SUBSTEPS, block) > substep
            for row in range(3):
                store(goal, row, block, load(pose, row, block))
            if any_lane(moving):
                x, y, heading = _arc(build, wheels, pose, step_s, block)
                hit = moving & _overlaps(x, y, load(build, RADIUS, block), walls, cylinders, block)
                store(bumped, 0, block, load(bumped, 0, block) | hit)
                for row, value in enumerate((x, y, heading)):
                    store(goal, row, block, where(moving & ~hit, value, load(pose, row, block)))
        if robots > 1:
            _give_way(robots, build[RADIUS], running[0], pose, goal, bumped[0])
        for block in range(blocks):
            for row in range(3):
                stays = load(bumped, 0, block)
                store(
                    pose, row, block, where(stays, load(pose, row, block), load(goal, row, block))
                )


@inline
def _arc(
    build: Floats, wheels: Floats, pose: Floats, step_s: float, block: int
) -> tuple[Lanes, Lanes, Lanes]:
    left, right, heading = load(wheels, 0, block), load(wheels, 1, block), load(pose, 2, block)
    half_s = 0.5 * step_s / load(build, SUBSTEPS, block)
    half_turn = (right - left) * half_s / load(build, AXLE, block)
    bend = where(abs(half_turn) < 1e-3, 1, cos_sin(half_turn)[1] / half_turn)
    chord, (cos, sin) = (left + right) * half_s * bend, cos_sin(heading + half_turn)
    heading += 2 * half_turn
    heading -= 2 * np.pi * floor(heading * (0.5 / np.pi) + 0.5)
    return load(pose, 0, block) + chord * cos, load(pose, 1, block) + chord * sin, heading


@inline
def _overlaps(
    x: Lanes, y: Lanes, radius: Lanes, walls: Floats, cylinders: Floats, block: int
) -> Mask:
    hit = radius < 0
    for n in range(walls.shape[1]):
        dx, dy = offset_to_wall(x, y, wall_lanes(walls, n, block))
        hit |= dx * dx + dy * dy < radius * radius
    for n in range(cylinders.shape[1]):
        dx, dy, other = disc_lanes(cylinders, n, block)
        dx, dy, touching = dx - x, dy - y, radius + other
        hit |= dx * dx + dy * dy < touching * touching
    return hit


@inline
def _give_way(
    robots: int, radius: Floats, running: Flags, pose: Floats, goal: Floats, bumped: Flags
) -> None:
    """A robot may not go where another is, or means to go. So their order does not matter."""
    for own in range(len(radius)):
        first = own - own % robots
        for other in range(first, first + robots * (running[own] and not bumped[own])):
            touching = (radius[own] + radius[other]) ** 2 * (other != own)
            for place in (pose, goal):
                dx, dy = place[0, other] - goal[0, own], place[1, other] - goal[1, own]
                bumped[own] |= dx * dx + dy * dy < touching
