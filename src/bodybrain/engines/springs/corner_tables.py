"""What the search for contacts in the plane keeps about each episode."""

from typing import Any, NamedTuple

import numpy as np

from bodybrain.core.arrays import WIDTH, Flags, Floats, Indices
from bodybrain.engines.springs.layout import NONE, Table, padded_rows
from bodybrain.morphology.springs import SpringNet

POINT, CELL, FROM, TO = range(4)
"""The columns of a pair. The last two are the ends of the edge that last parted them."""
EXPOSED = 4

_ROUND = [0, 1, 3, 2]
_SIDES = [2, 1, 3, 0]
"""A cell's corners anticlockwise, and the face that follows each."""
_PAIRS_PER_POINT = 8


class Corners(NamedTuple):
    """Arrays start with the episode. What moves is listed first, in whole vectors of 16."""

    surface: Table
    """(batch, spots): points on an exposed edge, or NONE."""
    cells: Table
    """(batch, cells, 5): four corners and a bit for each exposed edge, which is 0 if absent."""
    owners: Table
    """(batch, points, 4, 2): a point's two neighbours in each cell that it has, and then NONE."""
    spots: Floats
    boxes: Floats
    """(batch, 4, cells): the least x and y, and the greatest."""
    spans: Floats
    """(batch, cells / 16, 4): the same for each sixteen."""
    counts: Table
    pairs: Table
    """(batch, most, 4): each point and cell that may soon touch."""
    suspects: Table
    """Room for all the pairs of a block."""
    moving_spots: int
    moving_cells: int


def corner_tables(net: SpringNet) -> Corners:
    corners, exposed = net.cells.corners[..., _ROUND], net.cells.exposed[..., _SIDES]
    batch, points = net.points.mass_kg.shape
    rows = np.arange(batch)[:, None, None]
    owners = np.full((batch, points + 1, 4), 2**64 - 1, np.uint64)  # absent cells write to the last
    around = np.stack([np.roll(corners, 1, axis=2), np.roll(corners, -1, axis=2)], axis=3)
    owners[rows, corners, np.arange(4)] = around.astype(np.uint32, "C").view(np.uint64)[..., 0]
    outer = np.zeros((batch, points + 1), bool)
    outer[rows, np.where(exposed, corners, -1)] = True

    pinned, start = net.points.pinned[0], net.points.position_m[0]
    along = start[:, np.ptp(start[pinned], axis=0).argmax() if pinned.any() else 0]
    some = corners.max(axis=0)
    spots, moving_spots = _arrange(outer[:, :-1].any(axis=0), pinned, along)
    order, moving_cells = _arrange(
        exposed.any(axis=(0, 2)), pinned[some].all(axis=1), along[some].mean(axis=1)
    )
    bits = np.packbits(exposed, axis=2, bitorder="little")
    cells = np.concatenate([corners, bits], axis=2)[:, order] * (order >= 0)[:, None]
    most = _PAIRS_PER_POINT * moving_spots
    return Corners(
        np.ascontiguousarray(np.where(outer[:, spots] & (spots >= 0), spots, NONE), np.uint32),
        np.ascontiguousarray(cells, np.uint32),
        np.sort(owners, axis=2).view(np.uint32).reshape(batch, points + 1, 4, 2),
        padded_rows(len(spots), batch, 2),
        padded_rows(len(order), batch, 4),
        np.zeros((batch, len(order) // WIDTH, 4), np.float32),
        np.zeros(batch, np.uint32),
        np.zeros((batch, most, 4), np.uint32),
        np.zeros(WIDTH * most + 1, np.uint32),
        moving_spots,
        moving_cells,
    )


def _arrange(used: Any, pinned: Flags, along: Floats) -> tuple[Indices, int]:
    """What moves and then what is pinned, each in order along the world and padded with -1."""
    groups = []
    for group in (np.flatnonzero(used & ~pinned), np.flatnonzero(used & pinned)):
        ordered = group[along[group].argsort(kind="stable")]
        groups.append(np.pad(ordered, (0, -len(group) % WIDTH), constant_values=-1))
    return np.concatenate(groups), len(groups[0])
