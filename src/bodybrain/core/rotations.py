"""Rotations as unit quaternions (w, x, y, z), on plain tuples, for Python and for kernels."""

import math
from typing import Any, TypeAlias

from bodybrain.core.jit import shared

Triple: TypeAlias = Any
Quaternion: TypeAlias = Any
"""A tuple, or a small array that is only read."""

IDENTITY = (1.0, 0.0, 0.0, 0.0)
AXES = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


@shared
def about(axis: Triple, angle: float) -> Quaternion:
    sin = math.sin(angle / 2)
    return math.cos(angle / 2), sin * axis[0], sin * axis[1], sin * axis[2]


@shared
def compose(p: Quaternion, q: Quaternion) -> Quaternion:
    """The rotation `p`, and then `q` in the frame that it leads to."""
    return (
        p[0] * q[0] - p[1] * q[1] - p[2] * q[2] - p[3] * q[3],
        p[0] * q[1] + p[1] * q[0] + p[2] * q[3] - p[3] * q[2],
        p[0] * q[2] - p[1] * q[3] + p[2] * q[0] + p[3] * q[1],
        p[0] * q[3] + p[1] * q[2] - p[2] * q[1] + p[3] * q[0],
    )


@shared
def inverse(q: Quaternion) -> Quaternion:
    return q[0], -q[1], -q[2], -q[3]


@shared
def rotate(q: Quaternion, v: Triple) -> Triple:
    t = cross((2 * q[1], 2 * q[2], 2 * q[3]), v)
    u = cross((q[1], q[2], q[3]), t)
    return v[0] + q[0] * t[0] + u[0], v[1] + q[0] * t[1] + u[1], v[2] + q[0] * t[2] + u[2]


@shared
def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@shared
def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]  # type: ignore[no-any-return]


@shared
def plus(a: Triple, b: Triple, times: float = 1.0) -> Triple:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


def from_euler(roll: float, pitch: float, yaw: float) -> Quaternion:
    """About the fixed x, y and z in turn, as in URDF."""
    return compose(compose(about(AXES[2], yaw), about(AXES[1], pitch)), about(AXES[0], roll))


def to_euler(q: Quaternion) -> Triple:
    """The inverse of `from_euler`, which keeps its digits where the pitch is a right angle."""
    w, x, y, z = q
    total, difference = math.atan2(z + x, w - y), math.atan2(z - x, w + y)
    pitch = 2 * math.atan2(math.hypot(w + y, z - x), math.hypot(w - y, z + x)) - math.pi / 2
    roll, yaw = (math.remainder(total + sign * difference, math.tau) for sign in (-1, 1))
    return roll, pitch, yaw
