"""Contacts in space, by Voxelyze's rule: each surface cell is a ball as wide as a cell.

Cells that were built as neighbours never touch, and a contact has no friction.
"""

from typing import NamedTuple

import numpy as np

from bodybrain.core.arrays import WIDTH, Floats
from bodybrain.core.jit import inline
from bodybrain.core.lanes import first_lane, lane_bits, load
from bodybrain.engines.springs.layout import DEPTH, Constants, Records, Scalar, Table, padded_rows
from bodybrain.morphology.springs import SpringNet

_PAIRS_PER_CELL = 8
_NEIGHBOURS = np.float32(1.8**2)
"""Of a cell's area: just over the square of the distance across a corner."""
_EIGHTH = np.float32(1 / 8)


class Balls(NamedTuple):
    """Arrays start with the episode, and list each body's surface cells first."""

    counts: Table
    corners: Table
    homes: Floats
    """(batch, 4, cells): the centres as built, and the number of the object."""
    centres: Floats
    pairs: Table
    """(batch, 1 + most, 2): a count, and then each two cells that may soon touch."""


def ball_tables(net: SpringNet) -> Balls:
    surface, rows = net.cells.exposed.any(axis=2), np.arange(len(net))[:, None]
    counts = surface.sum(axis=1)
    order = np.argsort(~surface, axis=1, kind="stable")[:, : counts.max()]
    corners, homes = net.cells.corners[rows, order], padded_rows(counts.max(), len(net), 4)
    opposite = net.points.position_m[rows[..., None], corners[..., [0, -1]]]
    homes[:, :3, : order.shape[1]] = opposite.mean(axis=2).swapaxes(1, 2)
    homes[:, 3, : order.shape[1]] = net.cells.piece[rows, order]
    return Balls(
        counts.astype(np.uint32),
        corners.astype(np.uint32),
        homes,
        padded_rows(counts.max(), len(net), 3),
        np.zeros((len(net), 1 + _PAIRS_PER_CELL * counts.max(), 2), np.uint32),
    )


@inline
def _centre(points: Records, lane: Scalar, corners: Table) -> tuple[Scalar, Scalar, Scalar]:
    x = y = z = np.float32(0)
    for corner in range(8):
        position = points[corners[corner]].position
        x, y, z = x + position[0, lane], y + position[1, lane], z + position[2, lane]
    return x * _EIGHTH, y * _EIGHTH, z * _EIGHTH


@inline
def _apart(table: Floats, cell: int, chunk: int) -> Floats:
    """The square of the distance from one cell to each of sixteen."""
    x, y = load(table, 0, chunk) - table[0, cell], load(table, 1, chunk) - table[1, cell]
    z = load(table, 2, chunk) - table[2, cell]
    return x * x + y * y + z * z  # type: ignore[no-any-return]


@inline
def seek_balls(
    tables: Balls, points: Records, column: int, lane: Scalar, constants: Constants, fresh: bool
) -> bool:
    """List the pairs that could touch within a skin's travel. False if they do not all fit."""
    corners, pairs, cells = tables.corners[column], tables.pairs[column], tables.counts[column]
    homes, centres = tables.homes[column], tables.centres[column]
    for cell in range(cells):
        centres[0, cell], centres[1, cell], centres[2, cell] = _centre(points, lane, corners[cell])
    reach, count = (constants.cell_m + 2 * constants.skin_m) ** 2, 0
    built_apart = _NEIGHBOURS * constants.cell_m * constants.cell_m
    for cell in range(cells):
        for chunk in range(cell // WIDTH + 1):
            hits = lane_bits(_apart(centres, cell, chunk) < reach)
            if hits:
                strangers = abs(load(homes, 3, chunk) - homes[3, cell]) > 0
                hits &= lane_bits(strangers | (_apart(homes, cell, chunk) > built_apart))
            while hits:
                other = chunk * WIDTH + first_lane(hits)
                hits &= hits - 1
                if other < cell:
                    count += 1
                    if count > _PAIRS_PER_CELL * cells:
                        pairs[0, 0] = 0
                        return False
                    pairs[count, 0], pairs[count, 1] = cell, other
    pairs[0, 0] = count
    return True


@inline
def touch_balls(
    tables: Balls, points: Records, columns: Table, lanes: int, gauges: Floats, constants: Constants
) -> None:
    for lane in range(WIDTH):
        if lanes >> lane & 1:
            _touch(tables, points, columns[lane], lane, gauges, constants)


@inline
def _touch(
    tables: Balls, points: Records, column: int, lane: Scalar, gauges: Floats, constants: Constants
) -> None:
    corners, pairs = tables.corners[column], tables.pairs[column]
    for pair in range(1, 1 + pairs[0, 0]):
        ours, theirs = corners[pairs[pair, 0]], corners[pairs[pair, 1]]
        (x, y, z), (u, v, w) = _centre(points, lane, ours), _centre(points, lane, theirs)
        distance = np.sqrt((x - u) * (x - u) + (y - v) * (y - v) + (z - w) * (z - w))
        if not 0 < distance < constants.cell_m:
            continue
        away, parting = ((x - u) / distance, (y - v) / distance, (z - w) / distance), np.float32(0)
        for corner in range(8):
            a, b = points[ours[corner]].lagged, points[theirs[corner]].lagged
            for axis in range(3):
                parting += _EIGHTH * (a[axis, lane] - b[axis, lane]) * away[axis]
        depth = constants.cell_m - distance
        gauges[DEPTH, lane] = max(gauges[DEPTH, lane], depth)
        push = constants.contact_n_m * depth - constants.contact_n_s_m * parting
        push = _EIGHTH * max(push, np.float32(0))
        for corner in range(8):
            for axis in range(3):
                points[ours[corner]].force[axis, lane] += push * away[axis]
                points[theirs[corner]].force[axis, lane] -= push * away[axis]
