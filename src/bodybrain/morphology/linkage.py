"""Planar trees of boxes on revolute joints."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.records import Defects, Failure

SPECK_M = 1e-5
"""The side of a part that a body lacks. It is locked at the centre of its parent, and weighs
nothing to speak of, so bodies of different shapes can share one tree."""


@dataclass(frozen=True)
class Linkage:
    """A batch of linkages that share one tree. Arrays are (parts, batch) or (joints, batch).

    Part 0 is the root, and a parent comes before its children. Joint `j` holds part `j + 1`, by
    the middle of that part's rear end. A joint's angle is zero in the pose as built.
    """

    names: tuple[str, ...]
    parents: tuple[int, ...]
    """The part on which each joint sits."""

    length_m: Floats
    thickness_m: Floats
    density_kg_m2: Floats
    angle_rad: Floats
    """The direction from each part's rear to its tip as built, anticlockwise from +x."""

    along: Floats
    across: Floats
    """Where each joint sits on its parent, from -1 to 1: rear to tip, and right to left."""
    lower_rad: Floats
    upper_rad: Floats
    torque_n_m: Floats
    speed_rad_s: Floats

    broken: Flags | None = None
    """(batch,): which grew with a part that was joined to nothing."""

    def __len__(self) -> int:
        return int(self.length_m.shape[1])

    def take(self, indices: Indices) -> Self:
        arrays = (field.name for field in fields(self) if field.type is Floats)
        taken = {name: getattr(self, name).take(indices, 1) for name in arrays}
        return replace(self, broken=None if self.broken is None else self.broken[indices], **taken)

    @property
    def present(self) -> Flags:
        return self.length_m > 2 * SPECK_M

    @property
    def defects(self) -> Defects:
        defects = np.where(self.present[1:].any(axis=0), Failure.NONE, Failure.EMPTY)
        broken = False if self.broken is None else self.broken
        return np.where(broken, Failure.DISCONNECTED, defects).astype(np.int8)

    def alone(self, column: int) -> tuple[Self, Indices]:
        """One body without the parts that it lacks, and the numbers that the rest have here."""
        parts = np.flatnonzero(self.present[:, column])
        arrays = {f.name: getattr(self, f.name) for f in fields(self) if f.type is Floats}
        own = {
            name: rows[parts if len(rows) == len(self.names) else parts[1:] - 1, column, None]
            for name, rows in arrays.items()
        }
        parents = np.searchsorted(parts, np.take(self.parents, parts[1:] - 1))
        return type(self)(
            tuple(self.names[p] for p in parts), tuple(parents.tolist()), **own
        ), parts

    @property
    def mass_kg(self) -> Floats:
        return self.length_m * self.thickness_m * self.density_kg_m2

    @property
    def inertia_kg_m2(self) -> Floats:
        """About each part's centre."""
        return self.mass_kg * (self.length_m**2 + self.thickness_m**2) / np.float32(12)

    @property
    def rest_rad(self) -> Floats:
        """Child's direction minus parent's, when the joint's angle is zero."""
        return self.angle_rad[1:] - self.angle_rad[list(self.parents)]

    @property
    def anchor_m(self) -> tuple[Floats, Floats]:
        """Each joint's position in the frame of its parent."""
        parents, half = list(self.parents), np.float32(0.5)
        return (
            self.along * self.length_m[parents] * half,
            self.across * self.thickness_m[parents] * half,
        )

    def pose(self, joint_angle_rad: Floats) -> tuple[Floats, Floats, Floats]:
        """The x, y and angle of each part at these joint angles, with the root at the origin."""
        x, y, angle = (
            np.zeros_like(self.length_m),
            np.zeros_like(self.length_m),
            self.angle_rad.copy(),
        )
        turn, (anchor_x, anchor_y) = self.rest_rad + joint_angle_rad, self.anchor_m
        for joint, parent in enumerate(self.parents):
            part, half_length = joint + 1, self.length_m[joint + 1] / 2
            angle[part] = angle[parent] + turn[joint]
            dx, dy = _rotate(anchor_x[joint], anchor_y[joint], angle[parent])
            x[part] = x[parent] + dx + half_length * np.cos(angle[part])
            y[part] = y[parent] + dy + half_length * np.sin(angle[part])
        return x, y, angle

    def corners(self, x: Floats, y: Floats, angle: Floats) -> Floats:
        """(2, 4, parts, batch): the x and y of the corners of each part, anticlockwise."""
        signs = np.array([[0.5, -0.5, -0.5, 0.5], [0.5, 0.5, -0.5, -0.5]], np.float32)[
            ..., None, None
        ]
        dx, dy = _rotate(signs[0] * self.length_m, signs[1] * self.thickness_m, angle)
        return np.stack([x + dx, y + dy])

    def hinges(self, x: Floats, y: Floats, angle: Floats) -> tuple[Floats, Floats]:
        """Each joint's position, (2, joints, batch), as its parent has it and as its child does."""
        parents = list(self.parents)
        on_parent = np.stack([x[parents], y[parents]]) + _rotate(*self.anchor_m, angle[parents])
        rear = _rotate(-self.length_m[1:] / 2, np.zeros_like(x[1:]), angle[1:])
        return on_parent, np.stack([x[1:], y[1:]]) + rear


def _rotate(x: Floats, y: Floats, angle: Floats) -> Floats:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([x * cos - y * sin, x * sin + y * cos])


def total(values: Floats) -> Floats:
    """Sum over the first axis in one fixed order. numpy's order depends on the batch's size."""
    return np.asarray(sum(values[1:], values[0]))
