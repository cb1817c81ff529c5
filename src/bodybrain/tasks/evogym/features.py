"""The figures from which every task's sensors, rewards and ends are made.

They are rows of one table, with a column for each episode. A centre is the mean of the points.
"""

import math
from typing import NamedTuple

import numpy as np

from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.morphology.evogym_materials import VOXEL_M

SIGHT, SIGHT_M = 5, 0.5
"""How many columns a robot sees to each side, and how far up or down."""
TANGLE_PERIOD = 4
"""Steps between two tests for a tangle. At every step it would take a tenth of the time."""

_NAMES = [
    *("x", "y", "vx", "vy", "angle", "lean"),  # of the robot: an angle is from 0, a lean from -pi
    *("p", "q", "ux", "uy", "spin", "object_lean"),  # the same six, of the loose object
    *("dx", "dy", "tilt", "turn", "area", "width", "height", "tangled"),
    *("goal", "goals_left", "goal_index", "goal_x", "goal_gap"),
    *(f"{side}{n:+d}" for side in ("below", "above") for n in range(-SIGHT, SIGHT + 1)),
]
ROWS = {name: row for row, name in enumerate(_NAMES)}
X, Y, VX, VY, ANGLE, LEAN, P, Q = range(8)
DX, DY, TILT, TURN, AREA, WIDTH, HEIGHT, TANGLED = range(ROWS["dx"], ROWS["goal"])
BELOW, ABOVE = ROWS["below+0"], ROWS["above+0"]


class Sense(NamedTuple):
    features: tuple[str, ...]
    meaning: str
    gain: float
    """What brings it to about 1, for a brain."""


def _view(side: str, reach: int) -> Sense:
    names = tuple(f"{side}{n:+d}" for n in range(-reach, reach + 1))
    return Sense(names, f"m to the terrain {side} the centre, in that column", 2.0)


SENSES = {
    "v": Sense(("vx", "vy"), "m/s of the robot", 0.2),
    "u": Sense(("ux", "uy"), "m/s of the object", 0.2),
    "d": Sense(("dx", "dy"), "m from the robot to the object", 1.0),
    "angle": Sense(("angle",), "rad that the robot has turned", 1.0),
    "spin": Sense(("spin",), "rad that the object has turned", 1.0),
    "goal": Sense(("goal_index", "goal_x", "goal_gap"), "the goal's number, x and distance", 0.5),
    **{f"{side}{n}": _view(side, n) for side in ("below", "above") for n in (2, 3, 5)},
}
SIGNED = {"angle": "lean", "spin": "object_lean"}
"""An angle jumps between 0 and 2 pi while its body is upright, so a brain gets these instead."""


class Wanted(NamedTuple):
    """The features that take time, and that only some tasks use."""

    angle: bool
    spin: bool
    terrain: bool
    outline: bool


class Layout(NamedTuple):
    present: Flags
    """(batch, points)"""
    robot: int
    """The robot has the points up to this, and the object those from `first` to `last`."""
    first: int
    last: int
    corners: Indices
    surface: Indices
    """(batch, voxels, 3): the number, row and column of each voxel on the surface, and then -1."""
    bearings: Floats
    """(batch, points, 3): the direction and distance of each from its centre, at the start."""


@inline
def _place(
    at: Floats, speed: Floats, present: Flags, first: int, last: int, out: Floats, row: int
) -> None:
    x = y = vx = vy = count = 0.0
    for point in range(first, last):
        if present[point]:
            x, y, count = x + at[point, 0], y + at[point, 1], count + 1
            vx, vy = vx + speed[point, 0], vy + speed[point, 1]
    out[row + X], out[row + Y] = x / count, y / count
    out[row + VX], out[row + VY] = vx / count, vy / count


@inline
def _acos(cos: float) -> float:
    """Within 1e-7 (Abramowitz and Stegun, 4.4.46), and several times faster than the library's."""
    c = min(abs(cos), 1.0)
    tail = 0.0308918810 + c * (-0.0170881256 + c * (0.0066700901 - c * 0.0012624911))
    series = 1.5707963050 + c * (
        -0.2145988016 + c * (0.0889789874 + c * (-0.0501743046 + c * tail))
    )
    angle = math.sqrt(1 - c) * series
    return angle if cos >= 0 else math.pi - angle


@inline
def _orient(at: Floats, bearings: Floats, first: int, last: int, out: Floats, row: int) -> None:
    """The mean angle of the points from their first bearings, weighted by their first radii."""
    total = weight = sense = 0.0
    for point in range(first, last):
        x, y = np.float64(at[point, 0] - out[row + X]), np.float64(at[point, 1] - out[row + Y])
        u, v, radius = bearings[point, 0], bearings[point, 1], bearings[point, 2]
        if radius > 0:
            scale = 1 / math.sqrt((x * x + y * y) * (np.float64(u) * u + np.float64(v) * v) + 1e-30)
            total += radius * _acos((x * u + y * v) * scale)
            weight, sense = weight + radius, sense + (x * v - y * u) * scale
    clockwise = sense > 1e-5  # rounding alone must not turn a body at rest through a whole circle
    out[row + LEAN] = -total / weight if clockwise else total / weight
    out[row + ANGLE] = out[row + LEAN] + 2 * math.pi * clockwise


@inline
def _look(at: Floats, layout: Layout, out: Floats) -> None:
    for column in range(-SIGHT, SIGHT + 1):
        out[BELOW + column] = out[ABOVE + column] = SIGHT_M
    x, y = out[X], out[Y]
    for point in range(layout.robot, len(at)):
        across = (at[point, 0] - x) * np.float32(1 / VOXEL_M)
        if abs(across) < SIGHT + 0.5 and not layout.first <= point < layout.last:
            rise = at[point, 1] - y
            row = (ABOVE if rise > 0 else BELOW) + int(across + SIGHT + 0.5) - SIGHT
            out[row] = min(out[row], abs(rise))


@inline
def _outline(at: Floats, present: Flags, count: int, out: Floats) -> None:
    """The extent of the points, and the area of their convex hull, by gift wrapping."""
    start, right, low, high = -1, -np.inf, np.inf, -np.inf
    for point in range(count):
        if present[point]:
            x, y = at[point, 0], at[point, 1]
            right, low, high = max(right, x), min(low, y), max(high, y)
            if start < 0 or (x, y) < (at[start, 0], at[start, 1]):
                start = point
    out[WIDTH], out[HEIGHT] = right - at[start, 0], high - low
    x = first_x = np.float64(at[start, 0])
    y = first_y = np.float64(at[start, 1])
    area = 0.0
    for _ in range(count):
        u = v = 0.0
        for point in range(count):
            if present[point]:
                a, b = at[point, 0] - x, at[point, 1] - y
                turn = u * b - v * a
                if turn < 0 or (turn == 0 and a * a + b * b > u * u + v * v):
                    u, v = a, b
        area, x, y = area + (x - first_x) * v - (y - first_y) * u, x + u, y + v
        if x == first_x and y == first_y:
            break
    out[AREA] = area / 2


@inline
def _tangled(at: Floats, corners: Indices, surface: Indices, boxes: Floats) -> bool:
    """Evolution Gym's test for instability: too many overlaps among distant voxels."""
    count = overlaps = 0
    while count < len(surface) and surface[count, 0] >= 0:
        a, b, c, d = corners[surface[count, 0]]
        for axis in range(2):
            boxes[axis, count] = min(at[a, axis], at[b, axis], at[c, axis], at[d, axis])
            boxes[2 + axis, count] = max(at[a, axis], at[b, axis], at[c, axis], at[d, axis])
        for other in range(count):
            across = (boxes[0, count] <= boxes[2, other]) & (boxes[2, count] >= boxes[0, other])
            up = (boxes[1, count] <= boxes[3, other]) & (boxes[3, count] >= boxes[1, other])
            rows = abs(surface[count, 1] - surface[other, 1])
            columns = abs(surface[count, 2] - surface[other, 2])
            overlaps += across & up & (max(rows, columns) > 1)
        count += 1
    return 2 * overlaps > count


@kernel
def survey(
    position: Floats,
    velocity: Floats,
    layout: Layout,
    wanted: Wanted,
    which: Flags,
    steps: Indices,
    boxes: Floats,
    table: Floats,
) -> None:
    """Bring (batch, features) up to date, for the episodes in `which`."""
    for column in range(len(which)):
        if not which[column]:
            continue
        at, speed, present = position[column], velocity[column], layout.present[column]
        out, lean = table[column], table[column, LEAN]
        _place(at, speed, present, 0, layout.robot, out, X)
        if layout.last:
            _place(at, speed, present, layout.first, layout.last, out, P)
            out[DX], out[DY] = out[P] - out[X], out[Q] - out[Y]
        if not math.isfinite(out[X] + out[Y]):
            continue
        if wanted.angle:
            _orient(at, layout.bearings[column], 0, layout.robot, out, X)
            out[TILT] = abs(out[LEAN])
            out[TURN] += (out[LEAN] - lean + math.pi) % (2 * math.pi) - math.pi
        if wanted.spin:
            _orient(at, layout.bearings[column], layout.first, layout.last, out, P)
        if wanted.terrain:
            _look(at, layout, out)
        if wanted.outline:
            _outline(at, present, layout.robot, out)
        if steps[column] % TANGLE_PERIOD == 0:
            out[TANGLED] = _tangled(at, layout.corners[column], layout.surface[column], boxes)
