"""From a picture, flat or solid, to polygons in the order in which to paint them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bodybrain.core.arrays import Doubles, Floats
from bodybrain.core.pictures import Picture, Recording
from bodybrain.views.palette import THEME, colour_of, fills, shaded

AZIMUTH, ELEVATION = 0.45, 0.45
"""In radians, from looking along +y."""
LIGHT = (-0.36, -0.48, 0.8)

_RIGHT = np.array([np.cos(AZIMUTH), np.sin(AZIMUTH), 0])
_TOWARDS = np.array([np.sin(AZIMUTH), -np.cos(AZIMUTH), np.tan(ELEVATION)]) * np.cos(ELEVATION)
_SCREEN = np.stack([_RIGHT, np.cross(_TOWARDS, _RIGHT)], axis=1)


class Polygons(NamedTuple):
    outlines: Doubles
    fills: list[str]
    edges: list[str]


def is_solid(picture: Picture) -> bool:
    return bool(picture.outlines.shape[2] == 3)


def flat(points: Floats | Doubles) -> Doubles:
    """Points in the plane as they are, and points in space as the camera sees them."""
    return np.asarray(points @ _SCREEN if points.shape[-1] == 3 else points, float)


def polygons(picture: Picture) -> Polygons:
    colours, order = fills(picture), np.arange(len(picture.outlines))[::-1]
    if is_solid(picture):
        a, b, c, d = picture.outlines.astype(float).swapaxes(0, 1)
        normals = np.cross(c - a, d - b)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
        shade = np.nan_to_num(0.2 * (normals @ LIGHT - 0.8)).round(2).tolist()
        colours = [shaded(*pair) for pair in zip(colours, shade, strict=True)]
        order = np.argsort((a + c) @ _TOWARDS)
        order = order[normals[order] @ _TOWARDS > 0]
    colours = [colours[part] for part in order]
    edges = [shaded(colour, -0.35) for colour in colours] if picture.materials else colours
    return Polygons(flat(picture.outlines[order]), colours, edges)


def scenery(picture: Picture) -> Polygons:
    if picture.overhead:
        shapes, colours = picture.overhead.outlines, [*map(colour_of, picture.overhead.materials)]
        corners = np.arange(max(map(len, shapes)))
        outlines = np.array([shape.take(corners, axis=0, mode="clip") for shape in shapes], float)
        return Polygons(outlines, colours, [shaded(colour, -0.25) for colour in colours])
    outlines = np.zeros((0, 4, 2)) if picture.scenery is None else flat(picture.scenery)
    return Polygons(outlines, [THEME["ground"]] * len(outlines), [THEME["turf"]] * len(outlines))


def heading_right(recording: Recording) -> Recording:
    """A solid robot's episode, turned so that it starts at the origin and travels along +x."""
    if not is_solid(recording.pictures[0]):
        return recording
    first, last = (recording.pictures[at].robot.mean(axis=(0, 1)) for at in (0, -1))
    angle = np.arctan2(last[1] - first[1], last[0] - first[0])
    cos, sin = np.cos(angle), np.sin(angle)
    turn, origin = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), first * (1, 1, 0)
    pictures = [
        replace(picture, outlines=((picture.outlines - origin) @ turn).astype(np.float32))
        for picture in recording.pictures
    ]
    return replace(recording, pictures=pictures)
