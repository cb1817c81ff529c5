"""Point masses joined by springs, in the plane or in space, as engine-neutral data.

The last axis is up. Arrays here have the batch first, because bodies differ in shape and are read
one at a time. They share one list of points and springs, of which each body uses some.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from bodybrain.core.arrays import Doubles, Flags, Floats, Indices
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Engine


@dataclass(frozen=True)
class Points:
    """Each array is (batch, points), and `position_m` is (batch, points, dimensions)."""

    position_m: Floats
    mass_kg: Floats
    """Zero for a point that this body lacks."""
    pinned: Flags
    drag_per_s: Floats
    static_friction: Floats
    dynamic_friction: Floats
    """Coulomb coefficients against the floor."""


@dataclass(frozen=True)
class Springs:
    """`ends` is (springs, 2), in rising order. The other arrays are (batch, springs)."""

    ends: Indices
    stiffness_n_m: Floats
    """Zero for a spring that this body lacks."""
    damping_n_s_m: Floats
    length_m: Floats
    slack_m: Floats
    """The strain limit: how far the length may depart from `length_m`."""
    limit_gain: Floats
    """The share of any excess by which each end is moved back, in each step."""


@dataclass(frozen=True)
class Drives:
    """A command of 1 to a motor adds `stroke_m` to a spring's rest length."""

    springs: Indices
    motors: Indices
    stroke_m: Floats
    """(batch, drives)"""


@dataclass(frozen=True)
class Cells:
    """The squares or cubes that give a net its surface."""

    corners: Indices
    """(batch, cells, 2 ** dimensions) points, or -1. Bit `a` of a corner's place is axis `a`."""
    exposed: Flags
    """(batch, cells, 2 * dimensions): the low and the high face on each axis."""
    material: Indices
    piece: Indices
    """(batch, cells): the number of the object that each is part of."""

    def faces(self, body: int) -> tuple[Indices, Indices]:
        """For each exposed face of one body: its cell, and its points."""
        cell, side = np.nonzero(self.exposed[body])
        return cell, self.corners[body][
            cell[:, None], FACE_CORNERS[self.exposed.shape[2] // 2][side]
        ]


FACE_CORNERS = {
    2: np.array([[2, 0], [1, 3], [0, 1], [3, 2]]),
    3: np.array(
        [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]]
    ),
}
"""The corners of each face of a cell, anticlockwise as seen from outside."""


@dataclass(frozen=True)
class SpringNet:
    points: Points
    springs: Springs
    drives: Drives
    cells: Cells

    def __len__(self) -> int:
        return len(self.points.mass_kg)

    @property
    def dimensions(self) -> int:
        return int(self.points.position_m.shape[2])

    def take(self, indices: Indices) -> Self:
        return type(self)(
            *(
                replace(part, **{name: getattr(part, name)[indices] for name in _batched(part)})
                for part in vars(self).values()
            )
        )

    def moved(self, offset_m: Floats) -> Self:
        """`offset_m` is (dimensions,), or (batch, 1, dimensions)."""
        position = (self.points.position_m + offset_m).astype(np.float32)
        return replace(self, points=replace(self.points, position_m=position))

    @classmethod
    def join(cls, nets: Sequence[Self]) -> Self:
        """All the objects in one net, numbered in order. A batch of one is repeated."""
        batch, renumbered = max(map(len, nets)), []
        points = springs = pieces = 0
        for net in nets:
            corners = np.where(net.cells.corners < 0, -1, net.cells.corners + points)
            renumbered.append(
                (
                    net.points,
                    replace(net.springs, ends=net.springs.ends + points),
                    replace(net.drives, springs=net.drives.springs + springs),
                    replace(net.cells, corners=corners, piece=net.cells.piece + pieces),
                )
            )
            points += net.points.mass_kg.shape[1]
            springs += len(net.springs.ends)
            pieces += int(net.cells.piece.max()) + 1

        def joined(parts: Sequence[object], name: str) -> np.ndarray:
            arrays = [getattr(part, name) for part in parts]
            if name not in _batched(parts[0]):
                return np.concatenate(arrays)
            return np.concatenate([np.broadcast_to(a, (batch, *a.shape[1:])) for a in arrays], 1)

        return cls(
            *(
                type(parts[0])(*(joined(parts, name) for name in vars(parts[0])))
                for parts in zip(*renumbered, strict=True)
            )
        )


def _batched(part: object) -> list[str]:
    shared = "ends", "springs", "motors"
    return [field.name for field in fields(part) if field.name not in shared]  # type: ignore[arg-type]


@dataclass(frozen=True)
class Setting:
    """The physical constants of a scene."""

    cell_m: float
    stable_step_s: float
    """Found from the materials, and so the same for every body that is made of them."""
    gravity_m_s2: float
    contact_n_m: float
    """The stiffness of a contact between two cells, or zero if they pass through each other."""
    contact_n_s_m: float
    contact_preload_m: float = 0.0
    """A contact pushes as if it were this much deeper."""
    sliding_n_s_m: float = 0.0
    """Viscous friction at a contact."""
    carry: float = 0.0
    """The share of a step that a point travels at its old velocity, and not its new one."""
    floor: bool = True
    """Whether there is a plane at height zero."""
    water_kg_m3: float = 0.0
    """A face that advances at v meets a pressure of this times v squared."""


@dataclass(frozen=True)
class SpringScene:
    """What a task hands to an engine. The task writes `commands` before a step.

    Before a reset, it writes the start to `position_m`. The engine then keeps the state up to date.
    """

    net: SpringNet
    setting: Setting
    control_step_s: float
    time_step_factor: float
    mass_factor: Floats
    friction_factor: Floats
    """(batch,), like `mass_factor`."""
    commands: Floats
    """(batch, motors)"""
    position_m: Floats
    velocity_m_s: Floats
    """(batch, points, dimensions), like `position_m`."""
    penetration_m: Floats
    """(batch,): the deepest contact of the last control step."""

    @classmethod
    def at_rest(
        cls,
        net: SpringNet,
        setting: Setting,
        motors: int,
        control_step_s: float,
        time_step_factor: float = 1.0,
        **more: Any,
    ) -> Self:
        ones, start = np.ones(len(net), np.float32), net.points.position_m
        commands = np.zeros((len(net), motors), np.float32)
        state = np.array(start, order="C"), np.zeros(start.shape, np.float32), 0 * ones
        return cls(
            net,
            setting,
            control_step_s,
            time_step_factor,
            ones,
            ones.copy(),
            commands,
            *state,
            **more,
        )

    def gravity_m_s2(self, engine: Engine) -> float:
        return self.setting.gravity_m_s2 if engine.gravity_m_s2 is None else engine.gravity_m_s2

    def friction(self, engine: Engine) -> Floats:
        """(batch,): the factor on the materials' own friction."""
        return self.friction_factor * (1.0 if engine.friction is None else engine.friction)

    def substeps(self, engine: Engine) -> int:
        """How many physics steps make a control step. Refuses a step that is not stable."""
        safe_s = self.setting.stable_step_s
        if engine.time_step_s and engine.time_step_s > safe_s:
            digit = 10 ** (math.floor(math.log10(safe_s)) - 1)
            raise UserError(
                f"engine.time_step_s = {engine.time_step_s:g} is unstable: these materials are too "
                f"stiff for it. Set it to {math.floor(safe_s / digit + 1e-9) * digit:.2g} or less, "
                "or leave it out."
            )
        plain = math.ceil(self.control_step_s / (engine.time_step_s or safe_s) - 1e-6)
        return max(1, round(plain / self.time_step_factor))

    def rest_lengths_m(self, column: int) -> Doubles:
        """(springs,), under one body's commands."""
        springs, drives = self.net.springs, self.net.drives
        strokes = drives.stroke_m[column] * self.commands[column, drives.motors]
        change = np.bincount(drives.springs, strokes, len(springs.ends))
        return np.asarray(springs.length_m[column] + change)

    def energy_j(self, engine: Engine) -> Floats:
        """(batch,): of motion, height and strain, with the motors at rest."""
        points, springs = self.net.points, self.net.springs
        mass = np.where(points.pinned, 0, points.mass_kg) * self.mass_factor[:, None]
        specific = np.square(self.velocity_m_s, dtype=float).sum(axis=2) / 2
        specific += self.gravity_m_s2(engine) * self.position_m[..., -1]
        first, second = (self.position_m[:, end] for end in springs.ends.T)
        stretch = np.linalg.norm(second - first, axis=2) - springs.length_m
        strain = (springs.stiffness_n_m * stretch**2).sum(axis=1) / 2
        return np.asarray((mass * specific).sum(axis=1) + strain, np.float32)
