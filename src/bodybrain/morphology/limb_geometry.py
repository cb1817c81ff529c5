"""Where the limbs of a tree are, given its root's pose and its hinges' angles.

A pose is a position and then a quaternion. A tree's `position` is its root's pose and then its
angles.
"""

import math
from functools import cache

import numpy as np

from bodybrain.core.arrays import Doubles, Flags, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.core.rotations import (
    AXES,
    IDENTITY,
    Quaternion,
    Triple,
    about,
    compose,
    cross,
    dot,
    inverse,
    plus,
    rotate,
)
from bodybrain.morphology.limbs import BOX, SPHERE, LimbTree, Table
from bodybrain.morphology.springs import FACE_CORNERS

_SIDES = 12


def poses(tree: LimbTree, position: Doubles | None = None) -> Doubles:
    """(limbs, 7). By default the root is at the origin, and every angle is zero."""
    if position is None:
        position = np.array([0, 0, 0, *IDENTITY, *[0] * len(tree.hinges)])
    found = np.empty((len(tree.limbs), 7))
    place_limbs(tree.limbs, tree.hinges, position, found)
    return found


def size_m(tree: LimbTree) -> float:
    """The longest side of the box around the tree as built."""
    built = poses(tree)
    return max(
        _extent(tree.shapes, built, a) + _extent(tree.shapes, built, plus(a, a, -2)) for a in AXES
    )


def depth_m(tree: LimbTree, position: Doubles | None = None) -> float:
    """How far the tree reaches below a height of zero."""
    return _extent(tree.shapes, poses(tree, position), (0.0, 0.0, -1.0))


def faces(tree: LimbTree, limb_poses: Doubles) -> tuple[Indices, Doubles]:
    """For each face of the tree's surface: its limb, and (4, 3) corners."""
    limbs, corners = [], []
    for limb, kind, half, offset, rotation in tree.shapes.tolist():
        at, turn = limb_poses[limb, :3], limb_poses[limb, 3:].tolist()
        axes = np.array([rotate(compose(turn, rotation), axis) for axis in AXES])
        corners.append(at + rotate(turn, offset) + (surface(kind) * half) @ axes)
        limbs += [limb] * len(corners[-1])
    return np.array(limbs), np.concatenate(corners)


@cache
def surface(kind: int) -> Doubles:
    """(faces, 4, 3), for half sizes of 1. Each face is anticlockwise from outside."""
    if kind == BOX:
        return np.asarray(2.0 * (FACE_CORNERS[3][..., None] >> np.arange(3) & 1) - 1)
    latitudes = np.linspace(-np.pi / 2, np.pi / 2, 7)
    sphere = np.cos(latitudes), np.sin(latitudes)
    radii, heights = sphere if kind == SPHERE else np.array([[0, 1, 1, 0], [-1, -1, 1, 1]])
    ring = radii[:, None] * np.exp(2j * np.pi * np.arange(_SIDES + 1) / _SIDES)
    grid = np.stack([ring.real, ring.imag, heights[:, None] + 0 * ring.real], axis=2)
    quads = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack(quads, axis=2).reshape(-1, 4, 3)


@inline
def frame(limb_poses: Doubles, limb: int) -> tuple[Triple, Quaternion]:
    row = limb_poses[limb]
    return (row[0], row[1], row[2]), (row[3], row[4], row[5], row[6])


@kernel
def place_limbs(limbs: Table, hinges: Table, position: Doubles, limb_poses: Doubles) -> None:
    for number in range(7):
        limb_poses[0, number] = position[number]
    hinge = 0
    for limb in range(1, len(limbs)):
        at, turn = frame(limb_poses, limbs[limb].parent)
        at = plus(at, rotate(turn, limbs[limb].offset_m))
        turn = compose(turn, limbs[limb].rotation)
        while hinge < len(hinges) and hinges[hinge].limb == limb:
            turn = compose(turn, about(hinges[hinge].axis, position[7 + hinge]))
            hinge += 1
        for number, value in enumerate(at + turn):
            limb_poses[limb, number] = value


@inline
def _shape_frame(shapes: Table, shape: int, limb_poses: Doubles) -> tuple[Triple, Quaternion]:
    at, turn = frame(limb_poses, shapes[shape].limb)
    return plus(at, rotate(turn, shapes[shape].offset_m)), compose(turn, shapes[shape].rotation)


@inline
def _reach(shapes: Table, shape: int, turn: Quaternion, direction: Triple) -> float:
    """How far a shape extends from its centre along a unit vector."""
    kind, half, (x, y, z) = (
        shapes[shape].kind,
        shapes[shape].half_m,
        rotate(inverse(turn), direction),
    )
    if kind == BOX:
        return dot(half, (abs(x), abs(y), abs(z)))
    return dot(half, (1.0, 0.0, 0.0) if kind == SPHERE else (math.hypot(x, y), 0.0, abs(z)))


@kernel
def _extent(shapes: Table, limb_poses: Doubles, direction: Triple) -> float:
    furthest = -np.inf
    for shape in range(len(shapes)):
        at, turn = _shape_frame(shapes, shape, limb_poses)
        furthest = max(furthest, dot(at, direction) + _reach(shapes, shape, turn, direction))
    return furthest


@kernel
def find_lowest(shapes: Table, limb_poses: Doubles, lowest: Doubles) -> None:
    """The height of the lowest point of each limb, or infinity if it has no shape."""
    for limb in range(len(lowest)):
        lowest[limb] = np.inf
    for shape in range(len(shapes)):
        at, turn = _shape_frame(shapes, shape, limb_poses)
        limb = shapes[shape].limb
        lowest[limb] = min(lowest[limb], at[2] - _reach(shapes, shape, turn, AXES[2]))


@kernel
def deepest_overlap(shapes: Table, limb_poses: Doubles, tested: Flags) -> float:
    """Among the `tested` (limbs, limbs), by the separating axes of boxes."""
    deepest = 0.0
    for one in range(len(shapes)):
        here, ours = _shape_frame(shapes, one, limb_poses)
        for other in range(one):
            if not tested[shapes[one].limb, shapes[other].limb]:
                continue
            there, theirs = _shape_frame(shapes, other, limb_poses)
            ray, a_half, b_half = plus(there, here, -1.0), shapes[one].half_m, shapes[other].half_m
            if dot(ray, ray) > 2 * (dot(a_half, a_half) + dot(b_half, b_half)):
                continue
            depth = np.inf
            for a in range(3, -1, -1):
                for b in range(0 if depth <= deepest else 4 if a < 3 else 3):
                    u, v = rotate(ours, AXES[a % 3]), rotate(theirs, AXES[b % 3])
                    axis = (cross(u, v), u, v)[(b == 3) + 2 * (a == 3)]
                    length = math.sqrt(dot(axis, axis))
                    if length > 1e-6:
                        span = _reach(shapes, one, ours, axis) + _reach(shapes, other, theirs, axis)
                        depth = min(depth, (span - abs(dot(ray, axis))) / length)
            deepest = max(deepest, depth)
    return deepest
