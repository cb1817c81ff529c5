"""Boxes, cylinders and spheres, of which a kit's pieces are made. A pose is a 4 x 4 matrix."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.transform import Rotation

from bodybrain.core.arrays import Doubles
from bodybrain.core.rotations import IDENTITY
from bodybrain.morphology.limb_geometry import deepest_overlap
from bodybrain.morphology.limbs import BOX, CYLINDER, SHAPE, SPHERE, Table, box_inertia


class Block(NamedTuple):
    kind: int
    half_m: Doubles
    pose: Doubles

    def moved(self, pose: Doubles) -> Self:
        return self._replace(pose=pose @ self.pose)

    @property
    def volume_m3(self) -> float:
        x, y, z = self.half_m.tolist()
        return float(
            {BOX: 8 * x * y * z, CYLINDER: 2 * np.pi * x * x * z}.get(
                self.kind, 4 / 3 * np.pi * x**3
            )
        )

    def reach_m(self, direction: Doubles) -> float:
        """Its farthest point along a unit vector."""
        (x, y, z), (a, b, c) = np.abs(direction @ self.pose[:3, :3]).tolist(), self.half_m.tolist()
        own = {BOX: x * a + y * b + z * c, CYLINDER: a * (x * x + y * y) ** 0.5 + z * c, SPHERE: a}
        return float(direction @ self.pose[:3, 3] + own[self.kind])

    def core(self, point: Doubles, depth_m: float) -> Doubles:
        """A point that is well inside it, and near `point`."""
        room = np.maximum(self.half_m * (1 if self.kind == BOX else 0.55) - depth_m, 0)
        own = (point - self.pose[:3, 3]) @ self.pose[:3, :3]
        return np.asarray(self.pose[:3, 3] + self.pose[:3, :3] @ own.clip(-room, room))


def pose_of(offset: Sequence[float] | Doubles, rotation: Sequence[float] = IDENTITY) -> Doubles:
    (w, x, y, z), pose = rotation, np.eye(4)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    pose[:3, :3] += 2 * (w * cross + cross @ cross)
    pose[:3, 3] = offset
    return pose


def quaternion(pose: Doubles) -> Doubles:
    return np.asarray(Rotation.from_matrix(pose[:3, :3]).as_quat(scalar_first=True))


def frame(origin: Doubles, z: Doubles, towards: Doubles, turn_rad: float = 0.0) -> Doubles:
    """With its x as near to `towards` as it can be, and then turned about its z."""
    x = towards - z * (towards @ z)
    if x @ x < 1e-12:
        x = np.eye(3)[np.abs(z).argmin()] - z * z[np.abs(z).argmin()]
    x = x / np.sqrt(x @ x)
    y = z[[1, 2, 0]] * x[[2, 0, 1]] - z[[2, 0, 1]] * x[[1, 2, 0]]
    cos, sin, pose = np.cos(turn_rad), np.sin(turn_rad), np.eye(4)
    pose[:3] = np.column_stack([cos * x + sin * y, cos * y - sin * x, z, origin])
    return pose


def slab(pose: Doubles, x: Sequence[float], width: float, z: Sequence[float]) -> Block:
    """A box between two x and two z."""
    half = np.array([abs(x[1] - x[0]), width, abs(z[1] - z[0])]) / 2
    return Block(BOX, half, pose @ pose_of([sum(x) / 2, 0, sum(z) / 2]))


def rod(pose: Doubles, radius: float, z: Sequence[float]) -> Block:
    half = np.array([radius, radius, abs(z[1] - z[0]) / 2])
    return Block(CYLINDER, half, pose @ pose_of([0, 0, sum(z) / 2]))


def reach_m(blocks: Iterable[Block], direction: Doubles) -> float:
    return max(block.reach_m(direction) for block in blocks)


def shape_table(groups: Sequence[Sequence[Block]]) -> Table:
    """Each group is a limb's."""
    blocks = [(n, block) for n, group in enumerate(groups) for block in group]
    turns = Rotation.from_matrix([b.pose[:3, :3] for _, b in blocks]).as_quat(scalar_first=True)
    rows = (
        (n, b.kind, b.half_m, b.pose[:3, 3], q) for (n, b), q in zip(blocks, turns, strict=True)
    )
    return np.array(list(rows), SHAPE)


def overlap(ours: Sequence[Block], theirs: Sequence[Block]) -> bool:
    """Whether the boxes around them meet."""
    if not (ours and theirs):
        return False
    shapes, still = shape_table([ours, theirs]), np.array([[0, 0, 0, *IDENTITY]] * 2, float)
    shapes["kind"] = BOX
    return bool(deepest_overlap(shapes, still, ~np.eye(2, dtype=bool)) > 1e-6)


def inertial(weighed: Sequence[tuple[float, Block]]) -> tuple[float, Doubles, Doubles]:
    """The mass, its centre and its inertia. Each block turns as the box around it would."""
    masses, places = (
        np.array([m for m, _ in weighed]),
        np.array([b.pose[:3, 3] for _, b in weighed]),
    )
    centre, inertia = masses @ places / masses.sum(), np.zeros((3, 3))
    for (mass, block), arm in zip(weighed, places - centre, strict=True):
        turn = block.pose[:3, :3]
        inertia += turn @ np.array(box_inertia(mass, tuple(2 * block.half_m))) @ turn.T
        inertia += mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    return float(masses.sum()), centre, inertia
