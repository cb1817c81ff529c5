"""Bodies of voxels and of cells, as one solid or as its mould."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from manifold3d import CrossSection, Manifold, OpType
from numpy.typing import NDArray
from scipy import ndimage

from bodybrain.core.arrays import Flags
from bodybrain.core.errors import UserError
from bodybrain.fabrication.settings import Print
from bodybrain.fabrication.solids import ROUND, Job, Part, Solid, from_mesh, union
from bodybrain.morphology.tissue import CELL_M, Tissues
from bodybrain.morphology.voxels import Voxels

VOXEL_MM = 10.0
GROWTH = 0.004
"""Of a voxel, on each side. Two that share only an edge would otherwise make a surface that is no
solid's."""
MOULD_MM = 3.0
"""The thickness of a mould's walls."""
FINE = 3
"""Samples along a voxel, for smoothing."""


def voxel_job(bodies: Voxels, settings: Print) -> Job:
    codes = bodies.codes[0]
    flat = codes.ndim == 2
    codes = codes[::-1].T[..., None] if flat else codes.T
    codes = codes[ndimage.find_objects((codes > 0).astype(np.int8))[0]]
    stretch = np.array([1, 1, settings.depth if flat else 1])
    sides = stretch * _width_mm((np.array(codes.shape) + 0.2) * stretch, settings)
    filled = ndimage.binary_fill_holes(codes) if settings.mould else codes > 0
    solid = _smoothed(filled) if settings.smooth else _blocky(filled)
    if settings.smooth:  # each material also takes the space nearest to it
        codes = np.pad(codes, 1)
        codes = codes[tuple(ndimage.distance_transform_edt(codes == 0, return_indices=True)[1])]
    materials = {}
    for code in np.unique(codes[codes > 0]):
        own = _blocky(codes == code)
        materials[f"material {code}"] = own.translate([-1] * 3) ^ solid if settings.smooth else own
    if bridges := _bridges(filled, settings.wall_mm / sides):
        first = next(iter(materials))
        solid, materials[first] = union([solid, *bridges]), union([materials[first], *bridges])
    materials = {name: own.scale(sides) for name, own in materials.items() if not own.is_empty()}
    return _job(solid.scale(sides), materials, sides[0], settings)


def tissue_job(bodies: Tissues, settings: Print) -> Job:
    """Each cell is a disc, and each spring a bar. Of a body that changes, this is the adult."""
    body = bodies.stages[-1]
    places, springs = body.position_m[0].astype(float) / CELL_M, body.ends[0][body.stiffness[0] > 0]
    cells = places[body.used[0]]
    width_mm = _width_mm(np.append(np.ptp(cells, axis=0) + 1, settings.depth), settings)
    discs = CrossSection.batch_boolean(
        [CrossSection.circle(0.42, ROUND).translate(c) for c in cells], OpType.Add
    )
    dot = CrossSection.circle(0.16, ROUND)
    bars = [CrossSection.batch_hull([dot.translate(places[n]) for n in ends]) for ends in springs]
    # Holes too small to print are closed.
    rounding = 0.25 if settings.smooth else 0.06
    whole = (
        CrossSection.batch_boolean([discs, *bars], OpType.Add).offset(rounding).offset(-rounding)
    )
    whole, discs = whole.simplify(0.002), discs.offset(-0.02)
    solid, *materials = (
        s.extrude(settings.depth).scale([width_mm] * 3) for s in (whole, discs, whole - discs)
    )
    return _job(solid, dict(zip(("cells", "springs"), materials, strict=True)), width_mm, settings)


def _width_mm(extent: NDArray[Any], settings: Print) -> float:
    room = np.subtract(settings.room_mm, 2 * MOULD_MM * settings.mould)
    return settings.voxel_mm or min(VOXEL_MM, float((room / extent).min()))


def _job(solid: Solid, materials: Mapping[str, Solid], width_mm: float, settings: Print) -> Job:
    notes = [f"A voxel or a cell is {width_mm:.3g} mm wide."]
    if not settings.mould:
        return Job([Part("body", [solid], materials)], "print.voxel_mm", notes=notes)
    low, high = np.reshape(solid.bounding_box(), (2, 3))
    size = high - low + np.array([2, 2, 1]) * MOULD_MM
    # Its top is a little under the body's, which so makes the opening.
    block = Manifold.cube(size - [0, 0, width_mm * (0.3 if settings.smooth else 0.02)])
    notes.append(f"The mould holds {solid.volume() / 1000:.3g} ml.")
    return Job(
        [Part("mould", [block.translate(low - MOULD_MM) - solid])], "print.voxel_mm", notes=notes
    )


def _blocky(filled: Flags) -> Solid:
    """The surface of the grown voxels, on a grid that has a thin cell between each two of them."""
    cells = np.zeros(2 * np.array(filled.shape) + 3, bool)
    cells[2:-2:2, 2:-2:2, 2:-2:2] = filled
    cells = ndimage.maximum_filter(cells, 3)
    shape, quads = np.add(cells.shape, 1), []
    for axis in range(3):
        steps = np.diff(cells.astype(np.int8), axis=axis)
        u, v = np.eye(3, dtype=int)[[(axis + 1) % 3, (axis + 2) % 3]]
        for sign, corners in ((-1, (0 * u, u, u + v, v)), (1, (0 * u, v, u + v, u))):
            origins = np.argwhere(steps == sign) + np.eye(3, dtype=int)[axis]
            quads.append(np.ravel_multi_index((origins[:, None] + corners).T, shape).T)
    used, numbers = np.unique(np.concatenate(quads), return_inverse=True)
    lines = np.column_stack(np.unravel_index(used, shape)) - 1
    triangles = numbers.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return from_mesh(lines // 2 + GROWTH * (2 * (lines % 2) - 1), triangles).simplify()


def _smoothed(filled: Flags) -> Solid:
    """A level set of the blurred voxels, at the level that keeps their volume."""
    field = np.pad(filled, 1).repeat(2 * FINE, 0).repeat(2 * FINE, 1).repeat(2 * FINE, 2)
    field = ndimage.gaussian_filter(field.astype(np.float32), 0.55 * FINE)
    # Between samples, so that no vertex falls on a point of the grid.
    level = float(np.quantile(field, 1 - filled.sum() * (2 * FINE) ** 3 / field.size)) * 0.999
    last, n = np.array(filled.shape) + 0.5, 2 * FINE

    start = n + 0.25

    def depth(x: float, y: float, z: float) -> float:
        return float(field[int(n * x + start), int(n * y + start), int(n * z + start)]) - level

    smooth = Manifold.level_set(depth, [-0.5, -0.5, -0.5, *last], 1 / FINE)
    return smooth.trim_by_plane([0, 0, 1], 0.5 / n)  # a flat foot, to stand on the bed


def _bridges(filled: Flags, walls: NDArray[Any]) -> list[Solid]:
    """A stout block wherever two pieces of a body meet only at an edge or a corner."""
    labels, count = ndimage.label(filled)
    if count == 1:
        return []
    if ndimage.label(filled, np.ones((3, 3, 3)))[1] > 1:
        raise UserError("This body is in pieces that do not touch. Join them with more voxels.")
    padded, bridges, walls = np.pad(labels, 1), [], np.minimum(walls, 0.45)
    for step in list(product((-1, 0, 1), repeat=3))[14:]:
        others = np.roll(padded, np.negative(step), (0, 1, 2))[1:-1, 1:-1, 1:-1]
        size = np.where(step, 2 * walls, 1 - 4 * GROWTH)
        for voxel in np.argwhere((labels > 0) & (others > 0) & (labels != others)):
            bridges.append(Manifold.cube(size, True).translate(voxel + 0.5 + np.divide(step, 2)))
    return bridges
