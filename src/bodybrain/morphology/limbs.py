"""Trees of rigid limbs in space, as engine-neutral data. z is up."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import Indices
from bodybrain.core.records import Defects, Failure
from bodybrain.core.rotations import AXES, IDENTITY, about, rotate
from bodybrain.morphology.linkage import Linkage

Table: TypeAlias = NDArray[Any]

MAX_LIMBS = 100
"""Counting one more for each hinge after a limb's first. PyBullet drops links past 127."""
SPECK_KG = 1e-6
"""The mass of a link that is only a frame. MuJoCo refuses one that moves and has none."""
FRICTION = 0.8

_PLACE = [("offset_m", float, 3), ("rotation", float, 4)]
LIMB = np.dtype(
    [
        ("parent", np.intp),
        *_PLACE,  # of its frame in its parent's, with its hinges at zero
        ("mass_kg", float),
        ("centre_m", float, 3),
        ("inertia_kg_m2", float, (3, 3)),  # about that centre
        ("friction", float),
    ]
)
HINGE = np.dtype(
    [
        ("limb", np.intp),
        ("axis", float, 3),  # through the limb's origin, in the frame that its earlier hinges leave
        ("lower_rad", float),
        ("upper_rad", float),  # infinite for a wheel
        ("torque_n_m", float),
        ("speed_rad_s", float),
        ("damping_n_m_s", float),
    ]
)
"""A motor is a DC motor: at a voltage u from -1 to 1, it gives torque x (u - its speed / speed)."""
SHAPE = np.dtype([("limb", np.intp), ("kind", np.intp), ("half_m", float, 3), *_PLACE])
BOX, CYLINDER, SPHERE = range(3)
"""A cylinder lies along its z."""


@dataclass(frozen=True)
class LimbTree:
    """Limb 0 is the root, and a parent comes before its children. Hinges are in the limbs' order.

    A limb with no hinge is welded to its parent, and one with several turns about each in turn.
    """

    names: tuple[str, ...]
    hinge_names: tuple[str, ...]
    limbs: Table
    hinges: Table
    shapes: Table
    self_collision: bool = False
    planar: bool = False
    """Whether it is meant to stay in the plane of x and z."""
    defect: Failure = Failure.NONE

    @property
    def damping_n_m_s(self) -> Table:
        """Of each hinge, its motor's included."""
        hinges = self.hinges
        return np.asarray(hinges["damping_n_m_s"] + hinges["torque_n_m"] / hinges["speed_rad_s"])

    def colliding(self) -> NDArray[np.bool_]:
        """(limbs, limbs): which can touch. Those welded or hinged together pass through."""
        parents, hinged = self.limbs["parent"].tolist(), set(self.hinges["limb"].tolist())
        welds = [0]
        for limb in range(1, len(parents)):
            welds.append(limb if limb in hinged else welds[parents[limb]])
        own, above = np.array(welds), np.array([welds[max(parents[weld], 0)] for weld in welds])
        apart = (own != own[:, None]) & (own != above[:, None]) & (above != own[:, None])
        return np.asarray(apart & self.self_collision)

    def heavier(self, factor: float) -> Self:
        limbs = self.limbs.copy()
        limbs["mass_kg"] *= factor
        limbs["inertia_kg_m2"] *= factor
        return replace(self, limbs=limbs)


@dataclass(frozen=True)
class LimbTrees:
    """A batch. The names are those of the ports, and a body may lack the last of them."""

    trees: tuple[LimbTree, ...]
    names: tuple[str, ...]
    hinge_names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.trees)

    def take(self, indices: Indices) -> Self:
        return replace(self, trees=tuple(self.trees[index] for index in indices))

    @property
    def defects(self) -> Defects:
        return np.array([tree.defect for tree in self.trees], np.int8)


def box_inertia(mass_kg: float, sides_m: tuple[float, ...]) -> list[list[float]]:
    x, y, z = (mass_kg * side * side / 12 for side in sides_m)
    return [[y + z, 0, 0], [0, x + z, 0], [0, 0, x + y]]


def from_linkage(bodies: Linkage, friction: float) -> LimbTree:
    """The first linkage, stood up in the plane of x and z. Each part is as deep as it is thick."""
    body, anticlockwise = bodies.alone(0)[0], (0.0, -1.0, 0.0)
    lengths, thicknesses, masses = (
        column[:, 0].tolist() for column in (body.length_m, body.thickness_m, body.mass_kg)
    )
    columns = *body.anchor_m, body.rest_rad, body.lower_rad, body.upper_rad
    joints = np.hstack([*columns, body.torque_n_m, body.speed_rad_s]).tolist()
    limbs, hinges, hinge_names, shapes = [], [], [], list[Any]()
    for part, (length, thickness, mass) in enumerate(
        zip(lengths, thicknesses, masses, strict=True)
    ):
        sides, centre, turn = (length, thickness, thickness), (length / 2, 0, 0), IDENTITY
        if part == 0:
            # A URDF's root has no rotation of its own, so its box has.
            parent, offset, turn = -1, (0, 0, 0), about(anticlockwise, float(body.angle_rad[0, 0]))
            centre, rest = rotate(turn, centre), 0.0
        else:
            x, z, rest, lower, upper, torque, speed = joints[part - 1]
            parent = body.parents[part - 1]
            offset = x + lengths[parent] / 2, 0, z
            if parent == 0:
                offset, rest = rotate(shapes[0][4], offset), rest + float(body.angle_rad[0, 0])
            if lower < upper:
                hinges.append((part, anticlockwise, lower, upper, torque, speed, 0))
                hinge_names.append(f"{body.names[part]} joint")
            else:
                rest += lower
        axes = np.array([rotate(turn, axis) for axis in AXES])
        inertia = axes.T @ box_inertia(mass, sides) @ axes
        limbs.append((parent, offset, about(anticlockwise, rest), mass, centre, inertia, friction))
        shapes.append((part, BOX, np.divide(sides, 2), centre, turn))
    tables = np.array(limbs, LIMB), np.array(hinges, HINGE), np.array(shapes, SHAPE)
    return LimbTree(body.names, tuple(hinge_names), *tables, planar=True)
