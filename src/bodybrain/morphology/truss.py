"""Points joined by bars that can change their length, in the plane or in space."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.core.records import Defects, Failure
from bodybrain.core.rotations import Triple, cross, dot, plus
from bodybrain.morphology.springs import Cells, Drives, Points, SpringNet, Springs

THICKNESS_M = 0.01
"""Of a bar in space."""


@dataclass(frozen=True)
class Trusses:
    """A batch, which comes first in each array. A bar is as long as it was built."""

    position_m: Floats
    """(batch, points, dimensions)"""
    ends: Indices
    """(batch, bars, 2)"""
    stiffness: Floats
    """(batch, bars), as a share of the material's. Zero for a bar that this body lacks."""
    strokes: Floats
    motors: Indices
    """(batch, bars, drives): at a command of 1, this motor lengthens the bar by this share."""
    motor_names: tuple[str, ...]
    defects: Defects
    outline: Flags
    """(batch, bars, 2): in the plane, whether there is water to its right, and to its left."""

    def __len__(self) -> int:
        return len(self.ends)

    def take(self, indices: Indices) -> Self:
        arrays = {name: a[indices] for name, a in vars(self).items() if name != "motor_names"}
        return replace(self, **arrays)

    @property
    def used(self) -> Flags:
        """(batch, points): those that have a bar."""
        used, (body, bar) = np.zeros(self.position_m.shape[:2], bool), np.nonzero(self.stiffness)
        used[body[:, None], self.ends[body, bar]] = True
        return used


class Bars(NamedTuple):
    """What a truss is made of. Half of each bar's mass is at each end."""

    mass_kg: float
    stiffness_n_m: float
    damping_s: float
    """Damping over stiffness."""
    drag_per_s: float
    friction: float

    def stable_step_s(self, lightest: float) -> float:
        """No truss rings faster than a bar would alone, and `lightest` is a factor on its mass.

        The engine is stable while omega^2 dt (dt + tau) < 4.
        """
        squared = 4 * self.stiffness_n_m / (self.mass_kg * lightest)
        return 0.95 * (math.sqrt(self.damping_s**2 + 16 / squared) - self.damping_s) / 2


def truss_net(bodies: Trusses, bars: Bars) -> SpringNet:
    """Each body stands on a height of zero. One with a defect has no springs."""
    batch, count, dimensions = bodies.position_m.shape
    heights = np.where(bodies.used, bodies.position_m[..., -1], np.inf).min(axis=1, keepdims=True)
    position = bodies.position_m.copy()
    position[..., -1] -= np.where(np.isfinite(heights), heights, 0)

    body, bar = np.nonzero(bodies.stiffness)
    degrees = np.bincount(
        (count * body[:, None] + bodies.ends[body, bar]).ravel(), None, batch * count
    )
    mass = (bars.mass_kg / 2 * degrees.reshape(batch, count)).astype(np.float32)
    mass[~mass.any(axis=1), 0] = bars.mass_kg  # so that even an empty body has a centre
    friction = np.full_like(mass, bars.friction)
    drag = np.full_like(mass, bars.drag_per_s)
    points = Points(position, mass, np.zeros(mass.shape, bool), drag, friction, friction)

    sound = bodies.defects[body] == Failure.NONE
    body, bar = body[sound], bar[sound]
    a, b = bodies.ends[body, bar].T
    pairs, spring = _numbered(count * np.minimum(a, b) + np.maximum(a, b))
    span = position[body, a] - position[body, b]
    lengths = np.sqrt(sum(np.square(span).T))
    stiffness, length = np.zeros((2, batch, len(pairs)), np.float32)
    stiffness[body, spring] = bars.stiffness_n_m * bodies.stiffness[body, bar]
    length[body, spring] = lengths
    limits = np.full_like(length, 1e9), np.zeros_like(length)
    ends = np.stack(np.divmod(pairs, count), axis=1)
    springs = Springs(ends, stiffness, stiffness * np.float32(bars.damping_s), length, *limits)

    strokes, motors = bodies.strokes[body, bar], len(bodies.motor_names)
    own, slot = np.nonzero(strokes)
    keys, drive = _numbered(motors * spring[own] + bodies.motors[body[own], bar[own], slot])
    stroke = np.zeros((batch, len(keys)), np.float32)
    stroke[body[own], drive] = strokes[own, slot] * lengths[own]
    drives = Drives(*np.divmod(keys, motors), stroke)
    return SpringNet(points, springs, drives, _skin(bodies, dimensions))


def _numbered(keys: Indices) -> tuple[Indices, Indices]:
    """`np.unique` with its inverse, without a sort."""
    seen = np.bincount(keys) > 0
    return np.flatnonzero(seen), (seen.cumsum() - 1)[keys]


def _skin(bodies: Trusses, dimensions: int) -> Cells:
    """In the plane, each bar is a cell of no height, whose lower and upper faces may be wet."""
    shape = bodies.outline.shape[:2] if dimensions == 2 else (len(bodies), 0)
    corners = np.tile(bodies.ends[:, : shape[1]], 2 ** (dimensions - 1))
    exposed = np.zeros((*shape, 2 * dimensions), bool)
    exposed[..., 2:4] = bodies.outline[:, : shape[1]]
    return Cells(corners, exposed, np.zeros(shape, np.intp), np.zeros(shape, np.intp))


def find_defects(position_m: Floats, ends: Indices, present: Flags, shortest_m: float) -> Defects:
    """A body overlaps itself if it has a bar shorter than `shortest_m`."""
    defects, pieces = np.zeros(len(ends), np.int8), np.zeros(position_m.shape[1], np.intp)
    _inspect(np.ascontiguousarray(position_m), ends, present, shortest_m, pieces, defects)
    return defects


class Clashes:
    """Finds the trusses in space in which two bars are too near. Two on one joint never are."""

    def __init__(self, ends: Indices, present: Flags) -> None:
        one, other = np.triu_indices(ends.shape[1], 1)
        (a, b), (c, d) = ends.T[:, one], ends.T[:, other]
        shared = ((a == c) | (a == d)) ^ ((b == c) | (b == d))
        body, pair = np.nonzero(present[:, one] & present[:, other] & ~shared.T)
        self._pairs = np.hstack([ends[body, one[pair]], ends[body, other[pair]]]).astype(np.uint32)
        self._starts = np.searchsorted(body, np.arange(len(ends) + 1))

    def within(self, gap_m: float, position_m: Floats, which: Flags) -> Flags:
        found = np.zeros(len(which), bool)
        _clash(position_m, self._pairs, self._starts, gap_m, which, found)
        return found


@inline
def _piece(pieces: Indices, point: int) -> int:
    while pieces[point] != point:
        point = pieces[point]
    return point


@inline
def _gap_squared(a: Triple, b: Triple, c: Triple, d: Triple) -> float:
    """Between the segments from a to b and from c to d, neither of no length."""
    u, v, w = plus(b, a, -1.0), plus(d, c, -1.0), plus(a, c, -1.0)
    uu, uv, vv, uw, vw = dot(u, u), dot(u, v), dot(v, v), dot(u, w), dot(v, w)
    s = min(max((uv * vw - vv * uw) / (uu * vv - uv * uv + 1e-30), 0.0), 1.0)
    t = min(max((uv * s + vw) / vv, 0.0), 1.0)
    s = min(max((uv * t - uw) / uu, 0.0), 1.0)
    gap = plus(plus(w, u, s), v, -t)
    return dot(gap, gap)


@kernel
def _clash(
    position: Floats,
    pairs: NDArray[np.uint32],
    starts: Indices,
    gap: float,
    which: Flags,
    found: Flags,
) -> None:
    for body in range(len(which)):
        at = position[body]
        for pair in range(starts[body], starts[body + 1] * which[body]):
            a, b, c, d = (
                at[pairs[pair, 0]],
                at[pairs[pair, 1]],
                at[pairs[pair, 2]],
                at[pairs[pair, 3]],
            )
            across = cross(plus(b, a, -1.0), plus(d, c, -1.0))
            # Most pairs lie on lines that are far apart, which takes no division to see.
            if dot(across, plus(c, a, -1.0)) ** 2 <= gap * gap * dot(across, across):
                found[body] |= _gap_squared(a, b, c, d) < gap * gap


@kernel
def _inspect(
    position: Floats,
    ends: Indices,
    present: Flags,
    shortest: float,
    pieces: Indices,
    defects: Defects,
) -> None:
    for body in range(len(ends)):
        at, own, first, short = position[body], ends[body], -1, False
        for point in range(len(pieces)):
            pieces[point] = point
        for bar in range(len(own)):
            if present[body, bar]:
                a, b, squared = own[bar, 0], own[bar, 1], 0.0
                first, pieces[_piece(pieces, a)] = a, _piece(pieces, b)
                for axis in range(at.shape[1]):
                    squared += (at[a, axis] - at[b, axis]) ** 2
                short |= squared < shortest * shortest
        defect = Failure.EMPTY.value if first < 0 else Failure.OVERLAPPING.value * short
        for bar in range(len(own)):
            if present[body, bar] and _piece(pieces, own[bar, 0]) != _piece(pieces, first):
                defect = Failure.DISCONNECTED.value
        defects[body] = defect
