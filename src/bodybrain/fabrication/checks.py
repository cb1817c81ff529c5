"""Whether a plate, as it is read back from its file, can be printed."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import trimesh
from manifold3d import ManifoldError

from bodybrain.core.errors import UserError
from bodybrain.fabrication.meshes import volumes_of
from bodybrain.fabrication.settings import Print
from bodybrain.fabrication.solids import (
    Job,
    Part,
    Solid,
    from_mesh,
    mesh_of,
    overhang_mm2,
    pieces_of,
)

RAYS = 400
THIN_SHARE = 0.05
"""Of a piece's surface, that may be thinner than a wall. The lips of holes and the tips of edges
are."""


class Figures(NamedTuple):
    volume_mm3: float
    area_mm2: float
    overhang_mm2: float
    wall_mm: float


def check_part(part: Part, job: Job, settings: Print) -> Figures:
    """Its pieces are whole, thick enough and clear of each other. Raises `UserError`."""
    figures = []
    for solid in part.solids:
        if (count := len(pieces_of(solid))) != 1:
            raise UserError(
                f"The part '{part.name}' would come out in {count} pieces. "
                + ("Set print.smooth = false." if settings.smooth else f"Change {job.grow}.")
            )
        points, triangles = mesh_of(solid)
        wall = _wall_mm(
            solid, trimesh.Trimesh(points, triangles, process=False), 10 * settings.wall_mm
        )
        if wall < settings.wall_mm:
            raise UserError(
                f"The part '{part.name}' has walls of {wall:.2g} mm, and the printer needs "
                f"{settings.wall_mm:g}. Raise {job.grow}, or lower print.wall_mm."
            )
        hanging = overhang_mm2(np.vstack([points, [0, 0, 0]]), triangles)
        figures.append((solid.volume(), solid.surface_area(), hanging, wall))
    for one, other in combinations(part.solids, 2):
        if (gap := one.min_gap(other, settings.clearance_mm)) < 0.98 * settings.clearance_mm:
            raise UserError(
                f"Two pieces of '{part.name}' are {gap:.2g} mm apart, and would fuse. Raise "
                f"{job.grow}, or lower print.ball_mm."
            )
    *sums, _ = np.sum(figures, axis=0).tolist()
    return Figures(*sums, min(row[3] for row in figures))  # type: ignore[call-arg]


def check_file(
    mesh: trimesh.Trimesh, plate: Sequence[Part], form: str, job: Job, settings: Print
) -> None:
    """The file holds those very solids, closed and on the bed. Raises `UserError`."""
    solids = [
        s for p in plate for s in (p.solids if form == "stl" else [v for _, v in volumes_of(p)])
    ]
    try:
        found = from_mesh(mesh.vertices, mesh.faces) if mesh.is_volume else None
    except ManifoldError:
        found = None
    low, high = mesh.bounds
    if found is None:
        fault = "is not watertight"
    elif form == "stl" and len(pieces_of(found)) != len(solids):
        fault = "has the wrong number of pieces"
    elif not np.isclose(found.volume(), sum(solid.volume() for solid in solids), rtol=1e-3):
        fault = "has the wrong volume"
    elif low.min() < -1e-3 or low[2] > 0.1 or (high > settings.bed_mm).any():
        fault = "is not on the bed"
    else:
        return
    names = ", ".join(f"'{part.name}'" for part in plate[:5])
    raise UserError(f"Once saved, the plate with {names} {fault}. Change {job.grow} a little.")


def _wall_mm(solid: Solid, mesh: trimesh.Trimesh, farthest_mm: float) -> float:
    """How far it is through the solid, from all but a small share of its surface."""
    points, faces = trimesh.sample.sample_surface(mesh, RAYS, seed=0)
    depths: list[Any] = []
    for point, normal in zip(points, mesh.face_normals[faces], strict=True):
        hits = solid.ray_cast(point - 1e-3 * normal, point - farthest_mm * normal)
        depths.append(np.linalg.norm(hits[0].position - point) if hits else farthest_mm)
    return float(np.quantile(depths, THIN_SHARE))
