"""Box2D 2.3, through pybox2d: the independent engine for bodies in the plane."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import Box2D
import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Flags, Indices
from bodybrain.core.protocols import Engine, Simulation
from bodybrain.core.settings import Count
from bodybrain.engines.box2d_springs import SpringRobot, fixture
from bodybrain.engines.box2d_wheels import Box2DWheels
from bodybrain.engines.one_by_one import OneByOne
from bodybrain.morphology.arena_scene import ArenaScene
from bodybrain.morphology.linkage import Linkage
from bodybrain.morphology.linkage_scene import ANGLE, TOUCHING, LinkageScene
from bodybrain.morphology.springs import SpringScene

_RUN_OUT_M = 1000.0  # of level ground past each end of the height field
_ROBOT = -1  # fixtures that share a negative group never collide


class Box2DEngine(Engine):
    """Box2D, one robot at a time. The audit's second opinion on linkages, cells and wheels."""

    provides: ClassVar = frozenset({"linkage physics", "cell physics", "wheel physics"})

    velocity_iterations: Count = Field(180, ge=1, le=10_000)
    """Passes of the velocity solver in each step."""

    position_iterations: Count = Field(60, ge=1, le=10_000)
    """The most passes of the position solver in each step."""

    spring_iterations: Count = Field(8, ge=1, le=10_000)
    """Takes the place of `velocity_iterations` for cell bodies, whose springs are soft."""

    def simulate(self, scene: LinkageScene | SpringScene | ArenaScene) -> Simulation:
        if isinstance(scene, ArenaScene):
            return Box2DWheels(self, scene)
        if isinstance(scene, SpringScene):
            return OneByOne(lambda column: SpringRobot(self, scene, column, self.spring_iterations))
        return _Box2DSimulation(self, scene)


@dataclass(frozen=True)
class _Robot:
    world: Any
    parts: list[Any]
    joints: list[Any]
    numbers: Indices
    """Of its parts in the scene."""


class _Box2DSimulation(Simulation):
    def __init__(self, engine: Box2DEngine, scene: LinkageScene) -> None:
        self._engine, self._scene = engine, scene
        self._substeps = scene.substeps(engine)
        self._robots: dict[int, _Robot] = {}

    def reset(self, which: Flags) -> None:
        # A fresh world each time: in a used one, the order of contacts depends on its history.
        for column in np.flatnonzero(which).tolist():
            world = Box2D.b2World(gravity=(0, -self._scene.gravity_m_s2(self._engine)))
            # Box2D takes the geometric mean of the two frictions that meet.
            friction = self._scene.friction(self._engine)
            friction *= float(self._scene.friction_factor[column])
            self._add_ground(world, column, friction)
            body, numbers = self._scene.bodies.alone(column)
            parts = self._add_parts(world, column, numbers, friction)
            self._robots[column] = _Robot(world, parts, _add_joints(world, body, parts), numbers)

    def step(self, running: Flags) -> None:
        scene, engine = self._scene, self._engine
        speeds, torques = scene.motor_speed_rad_s.T.tolist(), scene.motor_torque_n_m.T.tolist()
        count = len(scene.bodies.names)
        written = scene.state.rows[: (TOUCHING + 1) * count].reshape(TOUCHING + 1, count, -1)
        step_s = scene.control_step_s / self._substeps
        for column in np.flatnonzero(running).tolist():
            robot = self._robots[column]
            try:
                for joint, part in zip(robot.joints, robot.numbers[1:].tolist(), strict=True):
                    joint.motorSpeed = speeds[column][part - 1]
                    joint.maxMotorTorque = torques[column][part - 1]
                for _ in range(self._substeps):
                    robot.world.Step(step_s, engine.velocity_iterations, engine.position_iterations)
            except AssertionError:  # how pybox2d reports a state that is no longer valid
                written[..., column] = np.nan
            else:
                written[:, robot.numbers, column] = np.array([_read(p) for p in robot.parts]).T
        rest_rad = scene.bodies.rest_rad
        for part in np.flatnonzero(~scene.bodies.present.all(axis=1)):  # specks ride on parents
            riding = written[:TOUCHING, scene.bodies.parents[part - 1]].copy()
            riding[ANGLE] += rest_rad[part - 1]
            np.copyto(written[:TOUCHING, part], riding, where=running & ~scene.bodies.present[part])

    def _add_ground(self, world: Any, column: int, friction: float) -> None:
        ground = self._scene.ground
        points = list(zip(ground.x_m.tolist(), ground.heights_m[column].tolist(), strict=True))
        (_, first), (end, last) = points[0], points[-1]
        body, shape = world.CreateStaticBody(), Box2D.b2EdgeShape()
        definition = fixture(shape, friction=friction)
        for edge in pairwise([(-_RUN_OUT_M, first), *points, (end + _RUN_OUT_M, last)]):
            shape.vertices = list(edge)
            body.CreateFixture(definition)

    def _add_parts(self, world: Any, column: int, numbers: Indices, friction: float) -> list[Any]:
        bodies, state = self._scene.bodies, self._scene.state
        density = bodies.density_kg_m2 * self._scene.mass_factor
        table = [state.x, state.y, state.angle, state.vx, state.vy, state.spin]
        table += [bodies.length_m, bodies.thickness_m, density]
        parts = []
        for row in np.array([values[numbers, column] for values in table]).T.tolist():
            x, y, angle, vx, vy, spin, length, thickness, part_density = row
            # pybox2d ignores the world's doSleep=False, so each body is told.
            part = world.CreateDynamicBody(position=(x, y), angle=angle, allowSleep=False)
            shape = Box2D.b2PolygonShape(box=(length / 2, thickness / 2))
            part.CreateFixture(
                fixture(shape, density=part_density, friction=friction, groupIndex=_ROBOT)
            )
            part.linearVelocity, part.angularVelocity = (vx, vy), spin
            parts.append(part)
        return parts


def _add_joints(world: Any, body: Linkage, parts: list[Any]) -> list[Any]:
    table = (*body.anchor_m, body.length_m[1:], body.rest_rad, body.lower_rad, body.upper_rad)
    rows = zip(body.parents, parts[1:], np.hstack(table).tolist(), strict=True)
    return [
        world.CreateRevoluteJoint(
            bodyA=parts[parent],
            bodyB=child,
            localAnchorA=(anchor_x, anchor_y),
            localAnchorB=(-length / 2, 0),
            referenceAngle=rest,
            enableLimit=True,
            lowerAngle=lower,
            upperAngle=upper,
            enableMotor=True,
        )
        for parent, child, (anchor_x, anchor_y, length, rest, lower, upper) in rows
    ]


def _read(part: Any) -> tuple[float, ...]:
    """The quantities from `X` to `TOUCHING`."""
    position, velocity = part.position, part.linearVelocity
    touching = any(edge.contact.touching for edge in part.contacts_gen)
    return (
        position.x,
        position.y,
        part.angle,
        velocity.x,
        velocity.y,
        part.angularVelocity,
        touching,
    )
