"""What the kernels know of a batch. Each record holds sixteen bodies, one in each lane."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import Floats
from bodybrain.core.lane_records import record_dtype

Records = NDArray[np.void]
Table = NDArray[np.uint32]
"""Numba tests every signed index for being negative."""
NONE = 2**32 - 1
Scalar: TypeAlias = Any
"""A float32, or an index of either sign. Python's own numbers would widen the arithmetic."""


def point_dtype(dimensions: int) -> np.dtype[np.void]:
    vectors = (
        "position",
        "lagged",  # the velocity that dampers see
        "force",
        "shift",  # what the strain limits will add to the position
        "velocity",
        "moved",  # the velocity that the position really had, shifts included
    )
    # With an even number of fields, all points' positions would contend for a few cache sets.
    return record_dtype(("inverse_mass", "drag", "grip", "slip", "spare"), vectors, dimensions)


SPRING = record_dtype(("stiffness", "damping", "rest"))
LIMIT = record_dtype(("length", "slack", "gain"))

TRAVEL, DEPTH, SLIDING = range(3)
"""Rows of `Model.gauges`: how far any point may have gone since contacts were last sought, the
deepest contact, and the viscous friction."""


class Model(NamedTuple):
    """The arrays from `points` to `columns` start with the block, and move with their lanes."""

    points: Records
    springs: Records
    limits: Records
    strokes: Floats
    """(blocks, drives, 16)"""
    wet: Floats
    """(blocks, faces, 16): the water's density at an exposed face, else zero."""
    gauges: Floats
    columns: Table
    """(blocks, 16): the episode in each lane."""
    live: Table
    """(blocks, springs): those that any lane has."""
    sweeps: Table
    """(blocks, 1 + movers, 2): a count, then each point that any lane has, and where its springs
    end in `live`."""
    safe: Floats
    """(blocks, springs, 2): the lengths between which no lane is at a strain limit."""
    ends: Table
    drives: Table
    """(drives, 2): a spring and a motor."""
    faces: Table
    """(faces, 4) points. An edge in the plane lists each of its ends twice."""
    movers: Table
    """The points that move, or that hold a spring."""


class Constants(NamedTuple):
    step_s: np.float32
    gravity_m_s2: np.float32
    floor_m: np.float32
    skin_m: np.float32
    """How far a point may travel before contacts are sought again."""
    cell_m: np.float32
    contact_n_m: np.float32
    contact_n_s_m: np.float32
    preload_m: np.float32
    carry: np.float32


def padded_rows(count: int, *shape: int, fill: Any = np.nan) -> Floats:
    """An array whose last axis holds `count` values in whole vectors."""
    return np.full((*shape, count + -count % 16), fill, np.float32)
