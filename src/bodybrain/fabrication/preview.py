"""A picture of some solids, drawn with a depth buffer, so that no display is needed."""

import io
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont

from bodybrain.core.arrays import Doubles, Indices
from bodybrain.core.jit import kernel
from bodybrain.fabrication.meshes import COLOURS, volumes_of
from bodybrain.fabrication.solids import Part, mesh_of

SIDE_PX = 640
_TOWARDS = np.array([0.38, -0.72, 0.58]) / np.linalg.norm([0.38, -0.72, 0.58])
_RIGHT = np.cross([0, 0, 1], _TOWARDS) / np.linalg.norm(_TOWARDS[:2])
_VIEW = np.column_stack([_RIGHT, -np.cross(_TOWARDS, _RIGHT), _TOWARDS])
_LIGHT = np.array([-0.25, -0.55, 0.8])
_PARTS = ("#E4572E", "#5B93CF", "#F5B82E", "#22A06B", "#9B7FC9")


def preview_png(
    scenes: Sequence[Sequence[Part]], bed_mm: Sequence[float] | None, labels: Sequence[str]
) -> bytes:
    """Three scenes to a row. Each part that is in `labels` is marked with its number there."""
    columns = min(len(scenes), 3)
    sheet = Image.new("RGB", (SIDE_PX * columns, SIDE_PX * -(-len(scenes) // columns)), "white")
    for n, parts in enumerate(scenes):
        sheet.paste(_scene(parts, bed_mm, labels), (n % columns * SIDE_PX, n // columns * SIDE_PX))
    with io.BytesIO() as file:
        sheet.save(file, "png")
        return file.getvalue()


def _scene(
    parts: Sequence[Part], bed_mm: Sequence[float] | None, labels: Sequence[str]
) -> Image.Image:
    corners, colours = [], []
    for part in parts:
        for number, (_, solid) in enumerate(volumes_of(part)):
            points, triangles = mesh_of(solid)
            number += labels.index(part.name) if part.name in labels else 0
            palette = COLOURS if part.materials or part.name == "servo" else _PARTS
            corners.append(points[triangles])
            colours.append(
                np.tile(ImageColor.getrgb(palette[number % len(palette)]), (len(triangles), 1))
            )
    if bed_mm and len(labels) > 1:
        square = np.array([[0, 0, -1], [1, 0, -1], [1, 1, -1], [0, 1, -1]]) * [*bed_mm[:2], 0.1]
        corners.append(square[[[0, 1, 2], [0, 2, 3]]])
        colours.append(np.full((2, 3), 235))
    faces, size = np.concatenate(corners), 2 * SIDE_PX
    normals = np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0])
    light = 0.68 + 0.38 * normals @ _LIGHT / (np.linalg.norm(normals, axis=1) + 1e-30)
    seen = faces @ _VIEW
    low, high = seen.min(axis=(0, 1)), seen.max(axis=(0, 1))
    zoom = 0.92 * size / (high - low)[:2].max()
    nearest, depths = np.full((size, size), -1), np.full((size, size), -np.inf)
    _paint((seen - (low + high) / 2) * zoom + size / 2, nearest, depths)
    shaded = np.vstack([np.concatenate(colours) * light[:, None], [255] * 3]).clip(0, 255)
    image = Image.fromarray(shaded.astype(np.uint8)[nearest]).reduce(2)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(15)
    for part in parts if len(labels) > 1 else ():
        if part.name in labels:
            x, y, _ = ((part.bounds.mean(axis=0) @ _VIEW - (low + high) / 2) * zoom + size / 2) / 2
            mark = str(labels.index(part.name) + 1)
            draw.text((x, y), mark, "black", font, "mm", stroke_width=3, stroke_fill="white")
    return image


@kernel
def _paint(faces: Doubles, nearest: Indices, depths: NDArray[np.float64]) -> None:
    for face in range(len(faces)):
        (ax, ay, az), (bx, by, bz), (cx, cy, cz) = faces[face]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        for y in range(int(min(ay, by, cy)), int(max(ay, by, cy)) + 1 if area < 0 else 0):
            for x in range(int(min(ax, bx, cx)), int(max(ax, bx, cx)) + 1):
                b = ((x - ax) * (cy - ay) - (y - ay) * (cx - ax)) / area
                c = ((bx - ax) * (y - ay) - (by - ay) * (x - ax)) / area
                depth = az + b * (bz - az) + c * (cz - az)
                if min(b, c, 1 - b - c) > -1e-9 and depth > depths[y, x]:
                    depths[y, x], nearest[y, x] = depth, face
