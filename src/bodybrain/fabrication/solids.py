"""Solids, in millimetres, and what a body becomes before it is laid on the bed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
from manifold3d import Manifold, Mesh64, OpType
from numpy.typing import NDArray

from bodybrain.core.arrays import Doubles

Solid: TypeAlias = Any
"""A `manifold3d.Manifold`."""
ROUND = 24
"""Sides of a circle."""
TOLERANCE_MM = 0.002
"""Finer detail is merged. A file's 32-bit numbers could not keep it apart."""


@dataclass(frozen=True)
class Part:
    """What is laid on the bed in one go."""

    name: str
    solids: Sequence[Solid]
    """Each is one piece. Several are printed in place, and must not touch."""
    materials: Mapping[str, Solid] = field(default_factory=dict)
    """If there are any, they make up the one solid."""

    def moved(self, pose: Doubles) -> Self:
        materials = {name: solid.transform(pose[:3]) for name, solid in self.materials.items()}
        return replace(
            self, solids=[s.transform(pose[:3]) for s in self.solids], materials=materials
        )

    @property
    def bounds(self) -> Doubles:
        """(2, 3)"""
        boxes = np.array([solid.bounding_box() for solid in self.solids])
        return np.array([boxes[:, :3].min(axis=0), boxes[:, 3:].max(axis=0)])


@dataclass(frozen=True)
class Job:
    parts: Sequence[Part]
    grow: str
    """The setting that makes the parts larger or smaller."""
    turnable: bool = False
    """Whether a part may be laid on whichever side is best."""
    assembly: Sequence[Part] = ()
    """For a kit: the parts in their places, and what is not printed."""
    notes: Sequence[str] = ()
    companions: Mapping[str, bytes] = field(default_factory=dict)


def union(solids: Iterable[Solid]) -> Solid:
    return Manifold.batch_boolean(list(solids), OpType.Add)


def from_mesh(points: Doubles, triangles: NDArray[Any]) -> Solid:
    return Manifold(
        Mesh64(np.array(points, float, order="C"), np.array(triangles, np.uint64, order="C"))
    )


def mesh_of(solid: Solid) -> tuple[Doubles, NDArray[np.intp]]:
    mesh = solid.to_mesh64()
    return np.array(mesh.vert_properties[:, :3]), np.array(mesh.tri_verts, np.intp)


def pieces_of(solid: Solid) -> list[Solid]:
    """Not counting the walls of cavities."""
    return [shell for shell in solid.decompose() if shell.volume() > 0]


def overhang_mm2(points: Doubles, triangles: NDArray[np.intp]) -> float:
    """The area that faces down by more than 45 degrees, and is not on the bed."""
    a, b, c = points[triangles].swapaxes(0, 1)
    normals = np.cross(b - a, c - a) / 2
    areas, lifted = (
        np.linalg.norm(normals, axis=1),
        (a + b + c)[:, 2] / 3 > points[:, 2].min() + 0.1,
    )
    return float(areas[lifted & (normals[:, 2] < -0.7072 * areas)].sum())
