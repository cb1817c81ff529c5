"""Wheeled robots in Box2D. Here a robot that runs into something slides along it, or shoves it."""

import math
from itertools import pairwise
from typing import Any

import Box2D
import numpy as np

from bodybrain.core.arrays import Flags
from bodybrain.core.protocols import Engine, Simulation
from bodybrain.engines.box2d_springs import fixture
from bodybrain.morphology.arena_scene import ArenaScene

FINER = 4
"""Steps for each of the scene's. Box2D moves in straight lines."""


class Box2DWheels(Simulation):
    def __init__(self, engine: Engine, scene: ArenaScene) -> None:
        self._scene, self._substeps = scene, FINER * scene.substeps(engine).astype(int)
        self._friction = 0.3 * (1 if engine.friction is None else engine.friction)
        self._episodes: dict[int, _Episode] = {}

    def reset(self, which: Flags) -> None:
        for first in self._firsts(which):
            self._episodes[first] = _Episode(self._scene, first, self._friction)

    def step(self, running: Flags) -> None:
        for first in self._firsts(running):
            self._episodes[first].step(running, int(self._substeps[first]))

    def _firsts(self, which: Flags) -> list[int]:
        robots = self._scene.robots
        return list((robots * np.flatnonzero(which.reshape(-1, robots).any(axis=1))).tolist())


class _Episode:
    def __init__(self, scene: ArenaScene, first: int, friction: float) -> None:
        self._scene, self._columns = scene, range(first, first + scene.robots)
        # Box2D's tolerances suit bodies of about this size.
        self._scale = scale = 1 / float(scene.bodies.radius_m[self._columns].min())
        self._world, self._friction = Box2D.b2World(gravity=(0, 0)), friction
        walls = self._world.CreateStaticBody()
        for x, y, dx, dy in (scale * scene.walls[..., first].T).tolist():
            edge = Box2D.b2EdgeShape(vertices=[(x, y), (x + dx, y + dy)])
            walls.CreateFixture(fixture(edge, friction=friction))
        self._placed = scene.cylinders[..., first].T.tolist()
        self._cylinders = [self._disc(Box2D.b2_staticBody, *row) for row in self._placed]
        self._robots = {}
        for column in self._columns:
            (x, y), radius = scene.pose[:2, column].tolist(), scene.bodies.radius_m[column]
            self._robots[column] = self._disc(Box2D.b2_dynamicBody, x, y, float(radius))
        if scene.crew.grip != "none":
            self._grip(list(self._robots.values()))

    def _grip(self, robots: list[Any]) -> None:
        """Rigid grips are pins in one frame, which weighs as much as a robot."""
        links = list(pairwise([*robots, robots[0]]))[: self._scene.crew.loose_links]
        for a, b in links:
            ends = {"anchorA": a.position, "anchorB": b.position, "collideConnected": True}
            self._world.CreateDistanceJoint(bodyA=a, bodyB=b, **ends)
        if not links:
            places = np.array([tuple(robot.position) for robot in robots])
            frame = self._world.CreateDynamicBody(position=places.mean(axis=0).tolist())
            mass, spread = robots[0].mass, float(places.var(axis=0).sum())
            frame.massData = Box2D.b2MassData(mass=mass, I=mass * spread, center=(0, 0))
            for robot in robots:
                self._world.CreateRevoluteJoint(bodyA=frame, bodyB=robot, anchor=robot.position)

    def step(self, running: Flags, substeps: int) -> None:
        scene, step_s = self._scene, self._scene.control_step_s / substeps
        placed = scene.cylinders[..., self._columns[0]].T.tolist()
        for cylinder, now, before in zip(self._cylinders, placed, self._placed, strict=True):
            if now != before:
                cylinder.position = now[0] * self._scale, now[1] * self._scale
        self._placed, driven = placed, []
        for column, robot in self._robots.items():
            if running[column]:
                left, right = scene.wheels_m_s[:, column].tolist()
                spin = (right - left) / float(scene.bodies.axle_m[column])
                heading, speed = float(scene.pose[2, column]), self._scale * (left + right) / 2
                driven.append((column, robot, speed, heading, spin * step_s))
            else:
                robot.type = Box2D.b2_staticBody
        touched = set()
        for substep in range(substeps):
            for _, robot, speed, heading, turn in driven:
                # The wheels keep the heading, whatever rubs on the body, so the disc need not turn.
                middle = heading + (substep + 0.5) * turn
                robot.linearVelocity = speed * math.cos(middle), speed * math.sin(middle)
            self._world.Step(step_s, 8, 8)
            for contact in self._world.contacts_gen:
                if contact.touching:
                    touched |= {contact.fixtureA.body, contact.fixtureB.body}
        for column, robot, _, heading, turn in driven:
            place, heading = robot.position, math.remainder(heading + substeps * turn, math.tau)
            scene.pose[:, column] = place.x / self._scale, place.y / self._scale, heading
            scene.bumped[0, column] = robot in touched

    def _disc(self, kind: int, x: float, y: float, radius: float) -> Any:
        place = x * self._scale, y * self._scale
        body = self._world.CreateBody(
            type=kind, position=place, fixedRotation=True, allowSleep=False, bullet=True
        )
        shape = Box2D.b2CircleShape(radius=radius * self._scale)
        body.CreateFixture(fixture(shape, density=1, friction=self._friction))
        return body
