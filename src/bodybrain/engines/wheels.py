"""Differential drive without inertia: a robot follows an exact arc, unless that hits something."""

import numpy as np

from bodybrain.core.arrays import WIDTH, Flags, Floats
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lanemath import cos_sin
from bodybrain.core.lanes import Lanes, Mask, aligned_zeros, any_lane, floor, load, store, where
from bodybrain.core.protocols import Engine, Simulation
from bodybrain.engines.gripped import hold
from bodybrain.morphology.arena import GRIP
from bodybrain.morphology.arena_scene import ArenaScene, disc_lanes, offset_to_wall, wall_lanes
from bodybrain.morphology.neighbours import CLOSE, Lists

RADIUS, AXLE, SUBSTEPS, LINK = range(4)


class WheelSimulation(Simulation):
    def __init__(self, engine: Engine, scene: ArenaScene) -> None:
        self._scene, self._goal = scene, aligned_zeros(scene.pose.shape)
        bodies, crew, substeps = scene.bodies, scene.crew, scene.substeps(engine)
        link_m = GRIP * bodies.radius_m.reshape(-1, crew.robots).max(axis=1).repeat(crew.robots)
        self._build = np.array([bodies.radius_m, bodies.axle_m, substeps, link_m])
        grip = crew.grip != "none", crew.loose_links
        self._fixed = int(substeps.max()), scene.control_step_s, crew.pivots or grip[0], *grip
        self._near = scene.neighbours.lists[CLOSE], scene.neighbours.counts[CLOSE]

    def reset(self, which: Flags) -> None:
        """The scene's state is all there is."""

    def step(self, running: Flags) -> None:
        scene = self._scene
        arena = self._build, scene.walls, scene.cylinders, scene.wheels_m_s
        _step(
            *self._fixed, *self._near, *arena, running[None], scene.pose, self._goal, scene.bumped
        )


@kernel
def _step(
    substeps: int,
    step_s: float,
    pivots: bool,
    gripped: bool,
    loose_links: int,
    near: Lists,
    counts: Lists,
    build: Floats,
    walls: Floats,
    cylinders: Floats,
    wheels: Floats,
    running: Flags,
    pose: Floats,
    goal: Floats,
    bumped: Flags,
) -> None:
    blocks, robots = pose.shape[1] // WIDTH, near.shape[1]
    for block in range(blocks):
        store(bumped, 0, block, load(bumped, 0, block) & ~load(running, 0, block))
    for substep in range(substeps):
        for block in range(blocks):
            due = load(running, 0, block) & (load(build, SUBSTEPS, block) > substep)
            moving = due & ~load(bumped, 0, block)
            for row in range(3):
                store(goal, row, block, load(pose, row, block))
            if any_lane(due):
                for row, value in enumerate(_arc(build, wheels, pose, step_s, block)):
                    free = due if pivots and row == 2 else moving
                    store(goal, row, block, where(free, value, load(pose, row, block)))
        for first in range(0, len(counts) * gripped, robots):
            if _is_due(substep, build, running, bumped, first):
                hold(loose_links, build[LINK], near, counts, pose, goal, first)
        for block in range(blocks):
            moving = load(running, 0, block) & (load(build, SUBSTEPS, block) > substep)
            if any_lane(moving):
                x, y, radius = (
                    load(goal, 0, block),
                    load(goal, 1, block),
                    load(build, RADIUS, block),
                )
                hit = moving & _overlaps(x, y, radius, walls, cylinders, block)
                store(bumped, 0, block, load(bumped, 0, block) | hit)
                _stay(hit, pose, goal, block)
        if robots > 1:
            _give_way(gripped, near, counts, build[RADIUS], running[0], pose, goal, bumped[0])
        for block in range(blocks):
            stays = load(bumped, 0, block)
            for row in range(3):
                moved, kept = load(goal, row, block), load(pose, row, block)
                store(pose, row, block, moved if pivots and row == 2 else where(stays, kept, moved))


@inline
def _is_due(substep: int, build: Floats, running: Flags, bumped: Flags, column: int) -> bool:
    return bool(running[0, column] and not bumped[0, column] and build[SUBSTEPS, column] > substep)


@inline
def _stay(which: Mask, pose: Floats, goal: Floats, block: int) -> None:
    for row in range(2):
        store(goal, row, block, where(which, load(pose, row, block), load(goal, row, block)))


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
    gripped: bool,
    near: Lists,
    counts: Lists,
    radius: Floats,
    running: Flags,
    pose: Floats,
    goal: Floats,
    bumped: Flags,
) -> None:
    """A robot may not go where another is, or means to go. So their order does not matter.

    Robots that hold each other all move, or none does.
    """
    robots, now = near.shape[1], goal if gripped else pose
    for first in range(0, len(radius), robots):
        stuck = False
        for own in range(first, first + robots):
            for n in range(counts[own] * running[own]):
                other = first + near[own, n]
                for place in (now, goal):
                    dx, dy = place[0, other] - goal[0, own], place[1, other] - goal[1, own]
                    bumped[own] |= dx * dx + dy * dy < (radius[own] + radius[other]) ** 2
            stuck |= bumped[own] or not running[own]
        for own in range(first, first + robots * gripped):
            bumped[own] |= stuck and running[own]
