"""A net of springs in PyBullet.

Bullet has no spring whose length can be driven. So a point near the floor is a rigid ball, which
Bullet moves and holds against the floor with its own solver. Springs, water and contacts between
voxels are forces from numpy, in double precision. No code is shared with our kernels.
"""

import weakref
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from bodybrain.core.arrays import Doubles
from bodybrain.core.protocols import Engine
from bodybrain.morphology.springs import SpringScene

_STEP = 0.01
_RADIUS = 0.25
"""Bullet's tolerances suit bodies of about this size. So a voxel is 1 long, and a step this."""
_BALL, _FLOOR = 1, 2
_NEAR = 0.3
"""Of a voxel. A point that has been so near the floor is a ball."""
_STUCK = 1e-7
"""Of a voxel. A ball that goes less far in a step is at rest."""


class SpringRobot:
    def __init__(self, bullet: Any, engine: Engine, scene: SpringScene, column: int) -> None:
        self._substeps = 2 * scene.substeps(engine)  # plain dampers are stable to half our step
        step_s = scene.control_step_s / self._substeps
        self._bullet, self._scene, self._column, self._step_s = bullet, scene, column, step_s
        points, springs, cells = scene.net.points, scene.net.springs, scene.net.cells
        self._points = np.flatnonzero(points.mass_kg[column])
        self._springs = np.flatnonzero(springs.stiffness_n_m[column])
        self._ends = np.searchsorted(self._points, springs.ends[self._springs]).T
        cell, faces = cells.faces(column)
        self._faces = np.searchsorted(self._points, faces)
        self._mass = points.mass_kg[column, self._points, None] * float(scene.mass_factor[column])
        self._position = scene.position_m[column, self._points].astype(float)
        self._velocity = scene.velocity_m_s[column, self._points].astype(float)
        self._cells = np.searchsorted(self._points, cells.corners[column, np.unique(cell)])
        self._homes = self._position[self._cells].mean(axis=1) / scene.setting.cell_m
        self._homes[:, 0] += 1e4 * cells.piece[column, np.unique(cell)]
        self._to_bullet = (step_s / _STEP) ** 2 / scene.setting.cell_m
        """For an acceleration."""

        self.client = client = bullet.connect(bullet.DIRECT)
        weakref.finalize(self, bullet.disconnect, client)
        here = {"physicsClientId": client}
        bullet.setTimeStep(_STEP, **here)
        self._gravity = np.array([0, 0, -scene.gravity_m_s2(engine)])
        bullet.setGravity(*self._gravity * self._to_bullet, **here)
        plane = bullet.createCollisionShape(bullet.GEOM_PLANE, **here)
        self._shape = bullet.createCollisionShape(bullet.GEOM_SPHERE, radius=_RADIUS, **here)
        if scene.setting.floor:
            floor = bullet.createMultiBody(0, plane, -1, (0, 0, -_RADIUS), **here)
            bullet.changeDynamics(floor, -1, lateralFriction=1, **here)  # Bullet multiplies the two
            bullet.setCollisionFilterGroupMask(floor, -1, _FLOOR, _BALL, **here)
        self._free = ~points.pinned[column, self._points, None]
        frictions = np.stack([points.static_friction, points.dynamic_friction])
        self._friction = scene.friction(engine)[column] * frictions[:, column, self._points]
        self._sliding = np.zeros(len(self._points), bool)
        self._balls: list[int] = []
        self._held = np.zeros(0, np.intp)
        """The point that each ball is."""
        self._loose = np.ones(len(self._points), bool)
        # Most points of a body of voxels never meet the floor, and need no collision solver.
        lazy = len(faces) and scene.setting.floor
        self._reach_m = _NEAR * scene.setting.cell_m if lazy else np.inf
        self._add_balls(self._position)

    def _add_balls(self, ahead: Doubles) -> None:
        """For the points that are about to come near the floor."""
        bullet, cell_m = self._bullet, self._scene.setting.cell_m
        here = {"physicsClientId": self.client}
        for point in np.flatnonzero(self._loose & (ahead[:, 2] < self._reach_m)).tolist():
            at, mass = (self._position[point] / cell_m).tolist(), int(self._free[point, 0])
            body = bullet.createMultiBody(
                mass, self._shape, -1, at, useMaximalCoordinates=True, **here
            )
            # It must slide, not roll. Given an inertia without a mass, PyBullet loses the mass.
            plain = {"mass": mass, "localInertiaDiagonal": [1e9 * mass] * 3, "linearDamping": 0}
            grip = float(self._friction[0, point])
            bullet.changeDynamics(body, -1, lateralFriction=grip, **plain, **here)
            bullet.setCollisionFilterGroupMask(body, -1, _BALL, _FLOOR, **here)
            speed = self._velocity[point] * self._step_s / (_STEP * cell_m)
            bullet.resetBaseVelocity(body, speed.tolist(), **here)
            self._balls.append(body)
            self._held, self._loose[point] = np.append(self._held, point), False

    def step(self) -> None:
        scene, column = self._scene, self._column
        rest = scene.rest_lengths_m(column)
        self._find_pairs()
        for _ in range(self._substeps):
            acceleration = self._acceleration(rest[self._springs]) * self._free
            velocity = self._velocity + self._step_s * (acceleration + self._gravity * self._free)
            position = self._position + self._step_s * velocity
            self._add_balls(position)
            position[self._held] = self._move_balls(acceleration[self._held])
            self._velocity, self._position = (position - self._position) / self._step_s, position
        scene.position_m[column, self._points] = self._position
        scene.velocity_m_s[column, self._points] = self._velocity
        scene.penetration_m[column] = max(0, -self._position[:, 2].min()) * scene.setting.floor

    def _find_pairs(self) -> None:
        """The corners of voxels that may touch in this control step, and were built apart."""
        centres = self._position[self._cells].mean(axis=1) / self._scene.setting.cell_m
        pairs = KDTree(np.nan_to_num(centres)).query_pairs(1.6, output_type="ndarray")
        apart = np.linalg.norm(self._homes[pairs[:, 0]] - self._homes[pairs[:, 1]], axis=1) > 1.8
        self._pairs = self._cells[pairs[apart]]

    def _contacts(self) -> Doubles:
        setting, states = self._scene.setting, (self._position, self._velocity)
        span, parting = (np.diff(s[self._pairs].mean(axis=2), axis=1)[:, 0] for s in states)
        distance = np.linalg.norm(span, axis=1, keepdims=True)
        push = setting.contact_n_m * (setting.cell_m - distance)
        push -= setting.contact_n_s_m * (parting * span).sum(axis=1, keepdims=True) / distance
        force = np.maximum(push, 0) * (distance < setting.cell_m) * span / distance
        shares = np.stack([-force, force], axis=1).repeat(8, axis=1) / 8
        return self._gather(self._pairs.ravel(), shares.reshape(-1, 3))

    def _move_balls(self, acceleration: Doubles) -> Doubles:
        bullet, client, cell_m = self._bullet, self.client, self._scene.setting.cell_m
        # Bullet has one coefficient of friction, so give each ball the one that it needs now.
        travel = np.linalg.norm(self._velocity[self._held, :2], axis=1) * self._step_s
        sliding = travel > _STUCK * cell_m
        for ball in np.flatnonzero(sliding != self._sliding[self._held]).tolist():
            grip = float(self._friction[int(sliding[ball]), self._held[ball]])
            bullet.changeDynamics(
                self._balls[ball], -1, lateralFriction=grip, physicsClientId=client
            )
        self._sliding[self._held] = sliding
        # Every ball has a mass of 1, so its force is its acceleration.
        forces = zip(*(self._to_bullet * acceleration).T.tolist(), strict=True)
        places = zip(*(self._position[self._held] / cell_m).T.tolist(), strict=True)
        for ball, force, place in zip(self._balls, forces, places, strict=True):
            bullet.applyExternalForce(ball, -1, force, place, bullet.WORLD_FRAME, client)
        bullet.stepSimulation(client)
        where = bullet.getBasePositionAndOrientation
        moved = np.fromiter((where(ball, client)[0] for ball in self._balls), (float, 3))
        return np.asarray(cell_m * moved)

    def _acceleration(self, rest: Doubles) -> Doubles:
        net, column, (a, b) = self._scene.net, self._column, self._ends
        span = self._position.take(b, axis=0) - self._position.take(a, axis=0)
        length = np.sqrt(np.einsum("ij,ij->i", span, span))
        parting = self._velocity.take(b, axis=0) - self._velocity.take(a, axis=0)
        tension = net.springs.stiffness_n_m[column, self._springs] * (length - rest)
        damping = net.springs.damping_n_s_m[column, self._springs]
        tension += damping * np.einsum("ij,ij->i", parting, span) / length
        pull = span * (tension / length)[:, None]
        force = self._gather(a, pull) - self._gather(b, pull)
        if len(self._pairs):
            force += self._contacts()
        if water := self._scene.setting.water_kg_m3:
            corners = self._position[self._faces]
            normal = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
            area = np.linalg.norm(normal, axis=1, keepdims=True) / 2
            unit = normal / (2 * area)
            speed = (self._velocity[self._faces].mean(axis=1) * unit).sum(axis=1, keepdims=True)
            drag = water * area * np.maximum(speed, 0) ** 2 * unit
            force -= self._gather(self._faces.ravel(), drag.repeat(4, axis=0) / 4)
        slowing = net.points.drag_per_s[column, self._points, None] * self._velocity
        return np.asarray(force / self._mass - slowing)

    def _gather(self, points: Any, forces: Doubles) -> Doubles:
        return np.stack([np.bincount(points, axis, len(self._points)) for axis in forces.T], axis=1)
