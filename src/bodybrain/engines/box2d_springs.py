"""A flat net of springs in Box2D: each point is a disc, and each spring a soft distance joint."""

import math
from typing import Any

import Box2D
import numpy as np

from bodybrain.core.protocols import Engine
from bodybrain.morphology.springs import SpringScene

_RADIUS = 0.25
"""Box2D's tolerances suit bodies of about this size, so a cell is made 1 long."""
_FLOOR_LENGTH = 1e4


class SpringRobot:
    def __init__(self, engine: Engine, scene: SpringScene, column: int, passes: int) -> None:
        self._scene, self._column, self._passes = scene, column, passes
        self._substeps, self._scale = scene.substeps(engine), 1 / scene.setting.cell_m
        points, springs = scene.net.points, scene.net.springs
        self.world = Box2D.b2World(gravity=(0, -scene.gravity_m_s2(engine) * self._scale))
        # A disc stops short of the floor by Box2D's skin, less its slop.
        level = -_RADIUS - Box2D.b2_polygonRadius + Box2D.b2_linearSlop
        if scene.setting.floor:  # Box2D takes the geometric mean of the two frictions that meet
            edge = Box2D.b2EdgeShape(vertices=[(-_FLOOR_LENGTH, level), (_FLOOR_LENGTH, level)])
            self.world.CreateStaticBody().CreateFixture(fixture(edge, friction=1))

        self._points = np.flatnonzero(points.mass_kg[column])
        mass = (points.mass_kg[column] * scene.mass_factor[column]).tolist()
        friction = (points.dynamic_friction[column] * scene.friction(engine)[column]).tolist()
        self._discs = {}
        for point in self._points.tolist():
            disc = self._discs[point] = self.world.CreateDynamicBody(
                position=(scene.position_m[column, point] * self._scale).tolist(),
                linearDamping=float(points.drag_per_s[column, point]),
                fixedRotation=True,
                allowSleep=False,
            )
            shape, density = (
                Box2D.b2CircleShape(radius=_RADIUS),
                mass[point] / (math.pi * _RADIUS**2),
            )
            disc.CreateFixture(
                fixture(shape, density=density, friction=friction[point] ** 2, groupIndex=-1)
            )

        self._springs = np.flatnonzero(springs.stiffness_n_m[column])
        self._joints = []
        for spring in self._springs:
            a, b = springs.ends[spring].tolist()
            reduced = mass[a] * mass[b] / (mass[a] + mass[b])
            omega = math.sqrt(springs.stiffness_n_m[column, spring] / reduced)
            ratio = float(springs.damping_n_s_m[column, spring]) / (2 * reduced * omega)
            ends = {"bodyA": self._discs[a], "bodyB": self._discs[b]}
            ends |= {"localAnchorA": (0, 0), "localAnchorB": (0, 0)}
            softness = {"frequencyHz": omega / math.tau, "dampingRatio": ratio}
            self._joints.append(self.world.CreateDistanceJoint(**ends, **softness))
        self._edges = scene.net.cells.faces(column)[1].tolist() if scene.setting.water_kg_m3 else []

    def step(self) -> None:
        scene, column = self._scene, self._column
        rest = scene.rest_lengths_m(column)[self._springs] * self._scale
        try:
            for joint, length in zip(self._joints, rest.tolist(), strict=True):
                joint.length = length
            for _ in range(self._substeps):
                self._resist()
                self.world.Step(scene.control_step_s / self._substeps, self._passes, 3)
            state = [(*disc.position, *disc.linearVelocity) for disc in self._discs.values()]
        except AssertionError:  # how pybox2d reports a state that is no longer valid
            state = [(np.nan,) * 4]
        position, velocity = np.hsplit(np.array(state) / self._scale, 2)
        scene.position_m[column, self._points] = position
        scene.velocity_m_s[column, self._points] = velocity
        scene.penetration_m[column] = max(0, -position[:, 1].min()) * scene.setting.floor

    def _resist(self) -> None:
        """Water pushes back on each outer edge that advances, with the square of its speed."""
        density = self._scene.setting.water_kg_m3 / self._scale**2
        for first, second in self._edges:
            a, b = self._discs[first], self._discs[second]
            (x, y), (u, v) = b.position - a.position, a.linearVelocity + b.linearVelocity
            if (flux := (u * y - v * x) / 2) > 0:
                push = density * flux * flux / (x * x + y * y) / 2
                a.ApplyForceToCenter((-push * y, push * x), True)
                b.ApplyForceToCenter((-push * y, push * x), True)


def fixture(shape: Any, **properties: float) -> Any:
    """A definition for `CreateFixture`, which copies the shape. Keep `shape` alive until then."""
    definition = Box2D.b2FixtureDef(shape=shape, **properties)
    shape.thisown = True  # the definition takes the shape from Python, and would never free it
    return definition
