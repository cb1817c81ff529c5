"""A limb tree in PyBullet, loaded from the URDF that `export` writes."""

import tempfile
import weakref
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from bodybrain.core.errors import BodyBrainError
from bodybrain.core.protocols import Engine
from bodybrain.core.rotations import AXES, Quaternion, compose, cross, inverse, plus, rotate
from bodybrain.morphology.limb_scene import LimbScene
from bodybrain.morphology.mjcf import safe_name
from bodybrain.morphology.urdf_writer import urdf_text

LONGEST_STEP_S = 0.0025
"""Bullet's dampers are explicit, and need shorter steps than MuJoCo's."""


class LimbRobot:
    def __init__(self, bullet: Any, engine: Engine, scene: LimbScene, column: int) -> None:
        tree = scene.bodies.trees[column].heavier(scene.mass_factor[column])
        medium, hinges = scene.medium(engine, column), len(tree.hinges)
        split = int(np.ceil(medium.step_s / (LONGEST_STEP_S * scene.time_step_factor) - 1e-6))
        self._bullet, self._tree, self._water = bullet, tree, medium.water_kg_m3
        self._substeps = split * scene.substeps(engine)
        self._position = scene.position[column, : 7 + hinges]
        self._velocity = scene.velocity[column, : 6 + hinges]
        self._voltage = scene.voltage[column, :hinges]

        client = bullet.connect(bullet.DIRECT)
        weakref.finalize(self, bullet.disconnect, client)
        here = self._here = {"physicsClientId": client}
        bullet.setTimeStep(medium.step_s / split, **here)
        bullet.setGravity(0, 0, -medium.gravity_m_s2, **here)
        if not medium.water_kg_m3:
            plane = bullet.createCollisionShape(bullet.GEOM_PLANE, **here)
            floor = bullet.createMultiBody(0, plane, **here)
            # Bullet multiplies the two frictions that meet.
            bullet.changeDynamics(floor, -1, lateralFriction=medium.friction_factor, **here)
        self._load()
        self._place()

    def step(self) -> None:
        bullet, body, here, joints = self._bullet, self._body, self._here, self._joints
        damping = self._tree.damping_n_m_s
        aims = self._tree.hinges["torque_n_m"] * self._voltage / np.maximum(damping, 1e-30)
        if not np.isfinite(aims).all():  # Bullet would take it for zero
            self._position[:] = np.nan
            return
        for _ in range(self._substeps):
            speeds = [state[1] for state in bullet.getJointStates(body, joints, **here)]
            # As a motor that stops at its aim, a stiff damper on a light limb cannot overshoot.
            motors = {"targetVelocities": aims, "forces": damping * np.abs(aims - speeds)}
            bullet.setJointMotorControlArray(
                body, joints, bullet.VELOCITY_CONTROL, **motors, **here
            )
            if self._water:
                self._resist()
            bullet.stepSimulation(**here)
        self._read()

    def _load(self) -> None:
        bullet, tree, here = self._bullet, self._tree, self._here
        flags = bullet.URDF_USE_INERTIA_FROM_FILE | bullet.URDF_USE_IMPLICIT_CYLINDER
        flags |= bullet.URDF_USE_SELF_COLLISION * tree.self_collision
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "robot.urdf")
            path.write_text(urdf_text(tree, visible=False), encoding="utf-8")
            body = self._body = bullet.loadURDF(str(path), flags=flags, **here)
        # PyBullet numbers the links in its own way, and drops any past its limit without a word.
        infos = [
            bullet.getJointInfo(body, n, **here) for n in range(bullet.getNumJoints(body, **here))
        ]
        joints, links = ({info[field].decode(): info[0] for info in infos} for field in (1, 12))
        names = [safe_name(name) for name in tree.names[1:]]
        if lost := [*(set(names) - set(links)), *(set(tree.hinge_names) - set(joints))]:
            raise BodyBrainError(f"PyBullet has dropped '{min(lost)}'. Use fewer limbs.")
        self._joints = [joints[name] for name in tree.hinge_names]
        self._links = [-1, *(links[name] for name in names)]
        for link in range(-1, len(infos)):
            bullet.changeDynamics(body, link, linearDamping=0, angularDamping=0, **here)
        for joint in self._joints:
            bullet.changeDynamics(body, joint, jointDamping=0, **here)
        colliding = tree.colliding()
        for (a, one), (b, other) in combinations(enumerate(self._links), 2):
            if tree.self_collision and not colliding[a, b]:
                bullet.setCollisionFilterPair(body, body, one, other, 0, **here)

        dynamics = [bullet.getDynamicsInfo(body, link, **here) for link in self._links]
        self._centre, self._principal = dynamics[0][3], _ours(dynamics[0][4])
        mass, moments = (np.array([row[field] for row in dynamics]) for field in (0, 2))
        # Water meets the box that has a limb's inertia, as it does in MuJoCo.
        half = np.sqrt(
            1.5 * (moments.sum(axis=1, keepdims=True) - 2 * moments).clip(0) / mass[:, None]
        )
        one, other = np.roll(half, 1, axis=1), np.roll(half, 2, axis=1)
        self._drags = self._water * np.stack([2 * one * other, half * (one**4 + other**4) / 2], 1)

    def _place(self) -> None:
        """Bullet's base is the root's centre of mass, on its principal axes."""
        bullet, body, here = self._bullet, self._body, self._here
        position, velocity = self._position.tolist(), self._velocity.tolist()
        turn = position[3:7]
        arm, spin = rotate(turn, self._centre), rotate(turn, velocity[3:6])
        w, *xyz = compose(turn, self._principal)
        bullet.resetBasePositionAndOrientation(body, plus(position, arm), (*xyz, w), **here)
        bullet.resetBaseVelocity(body, plus(velocity, cross(spin, arm)), spin, **here)
        for joint, angle, speed in zip(self._joints, position[7:], velocity[6:], strict=True):
            bullet.resetJointState(body, joint, angle, speed, **here)

    def _read(self) -> None:
        bullet, body, here = self._bullet, self._body, self._here
        centre, principal = bullet.getBasePositionAndOrientation(body, **here)
        velocity, spin = bullet.getBaseVelocity(body, **here)
        turn = compose(_ours(principal), inverse(self._principal))
        arm, joints = rotate(turn, self._centre), bullet.getJointStates(body, self._joints, **here)
        self._position[:] = *plus(centre, arm, -1), *turn, *(joint[0] for joint in joints)
        root = *plus(velocity, cross(spin, arm), -1), *rotate(inverse(turn), spin)
        self._velocity[:] = *root, *(joint[1] for joint in joints)

    def _resist(self) -> None:
        bullet, body, here = self._bullet, self._body, self._here
        base = (
            *bullet.getBasePositionAndOrientation(body, **here),
            *bullet.getBaseVelocity(body, **here),
        )
        states = bullet.getLinkStates(body, self._links[1:], computeLinkVelocity=1, **here)
        centres, turns, *motions = zip(base, *((*s[:2], *s[6:]) for s in states), strict=True)
        turn = _ours(np.array(turns).T)
        axes = np.array([rotate(turn, axis) for axis in AXES])
        local = np.einsum("awl,klw->lka", axes, np.array(motions))
        loads = np.einsum("awl,lka->lkw", axes, -self._drags * np.abs(local) * local).tolist()
        for link, centre, (force, torque) in zip(self._links, centres, loads, strict=True):
            bullet.applyExternalForce(body, link, force, centre, bullet.WORLD_FRAME, **here)
            bullet.applyExternalTorque(body, link, torque, bullet.WORLD_FRAME, **here)


def _ours(quaternion: Any) -> Quaternion:
    x, y, z, w = quaternion
    return w, x, y, z
