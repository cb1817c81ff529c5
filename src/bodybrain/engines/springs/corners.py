"""Contacts in the plane, by Evolution Gym's rule.

A corner that is inside another cell is pushed out through the nearest exposed edge that its own
edges cross, once for each cell that it belongs to. Bodies touch in different places, so this
works on one lane at a time.
"""

from typing import NamedTuple

import numpy as np

from bodybrain.core.arrays import WIDTH, Flags, Floats, Indices
from bodybrain.core.jit import inline
from bodybrain.core.lanes import first_lane, lane_bits, load
from bodybrain.engines.springs.layout import (
    DEPTH,
    NONE,
    SLIDING,
    Constants,
    Records,
    Table,
    padded_rows,
)
from bodybrain.morphology.springs import SpringNet

_ROUND = [0, 1, 3, 2]
_SIDES = [2, 1, 3, 0]
"""A cell's corners anticlockwise, and the face that follows each."""
_PAIRS_PER_POINT = 8
_PARALLEL = np.float32(0.01)
"""Edges whose cross product is under this share of a cell's area do not cross."""
_LONGEST_EDGE = np.float32(1.3)
_HALF = np.float32(0.5)


class Corners(NamedTuple):
    """Arrays start with the episode. What moves is listed first, in whole vectors of 16."""

    surface: Table
    """(batch, spots): points on an exposed edge, or NONE."""
    cells: Table
    """(batch, cells, 5): four corners and a bit for each exposed edge, which is 0 if absent."""
    owners: Table
    """(batch, points, 4, 2): a point's two neighbours in each cell that it belongs to, or NONE."""
    spots: Floats
    boxes: Floats
    """(batch, 4, cells): the least x and y, and the greatest."""
    spans: Floats
    """(batch, cells / 16, 4): the same for each sixteen."""
    pairs: Table
    """(batch, 1 + most, 2): a count, and then each point and cell that may soon touch."""
    moving_spots: int
    moving_cells: int


def corner_tables(net: SpringNet) -> Corners:
    corners, exposed = net.cells.corners[..., _ROUND], net.cells.exposed[..., _SIDES]
    batch, points = net.points.mass_kg.shape
    owners = np.full((batch, points + 1, 4, 2), NONE, np.uint32)  # absent cells write to the last
    rows = np.arange(batch)[:, None, None]
    owners[rows, corners, np.arange(4), 0] = np.roll(corners, 1, axis=2)
    owners[rows, corners, np.arange(4), 1] = np.roll(corners, -1, axis=2)
    outer = np.zeros((batch, points + 1), bool)
    outer[rows, np.where(exposed, corners, -1)] = True

    pinned, start = net.points.pinned[0], net.points.position_m[0]
    along = start[:, np.ptp(start[pinned], axis=0).argmax() if pinned.any() else 0]
    some = corners.max(axis=0)
    spots, moving_spots = _arrange(outer[:, :-1].any(axis=0), pinned, along)
    order, moving_cells = _arrange(
        exposed.any(axis=(0, 2)), pinned[some].all(axis=1), along[some].mean(axis=1)
    )
    bits = (exposed << np.arange(4)).sum(axis=2, keepdims=True)
    cells = np.concatenate([corners, bits], axis=2)[:, order] * (order >= 0)[:, None]
    return Corners(
        np.ascontiguousarray(np.where(outer[:, spots] & (spots >= 0), spots, NONE), np.uint32),
        np.ascontiguousarray(cells, np.uint32),
        owners,
        padded_rows(len(spots), batch, 2),
        padded_rows(len(order), batch, 4),
        np.zeros((batch, len(order) // WIDTH, 4), np.float32),
        np.zeros((batch, 1 + _PAIRS_PER_POINT * moving_spots, 2), np.uint32),
        moving_spots,
        moving_cells,
    )


def _arrange(used: Flags, pinned: Flags, along: Floats) -> tuple[Indices, int]:
    """What moves and then what is pinned, each in order along the world and padded with -1."""
    groups = []
    for group in (np.flatnonzero(used & ~pinned), np.flatnonzero(used & pinned)):
        ordered = group[along[group].argsort(kind="stable")]
        groups.append(np.pad(ordered, (0, -len(group) % WIDTH), constant_values=-1))
    return np.concatenate(groups), len(groups[0])


@inline
def _at(points: Records, point: int, lane: int) -> tuple[float, float]:
    return points[point].position[0, lane], points[point].position[1, lane]


@inline
def _clearance(points: Records, lane: int, point: int, cells: Table, cell: int) -> float:
    """Positive outside the cell: the distance from an edge's line, times that edge's length."""
    x, y = _at(points, point, lane)
    ax, ay = _at(points, cells[cell, 0], lane)
    bx, by = _at(points, cells[cell, 1], lane)
    cx, cy = _at(points, cells[cell, 2], lane)
    dx, dy = _at(points, cells[cell, 3], lane)
    ax, ay, bx, by, cx, cy, dx, dy = ax - x, ay - y, bx - x, by - y, cx - x, cy - y, dx - x, dy - y
    return max(ay * bx - ax * by, by * cx - bx * cy, cy * dx - cx * dy, dy * ax - dx * ay)


@inline
def _outline(tables: Corners, points: Records, column: int, lane: int, fresh: bool) -> None:
    """Note where the surface points are, and the box around each cell."""
    surface, cells = tables.surface[column], tables.cells[column]
    spots, boxes, spans = tables.spots[column], tables.boxes[column], tables.spans[column]
    for spot in range(len(surface) if fresh else tables.moving_spots):
        if surface[spot] != NONE:
            spots[0, spot], spots[1, spot] = _at(points, surface[spot], lane)
    for chunk in range((len(cells) if fresh else tables.moving_cells) // WIDTH):
        for axis in range(2):
            least, most = np.float32(np.inf), np.float32(-np.inf)
            for cell in range(chunk * WIDTH, (chunk + 1) * WIDTH):
                if cells[cell, 4]:
                    a = points[cells[cell, 0]].position[axis, lane]
                    b = points[cells[cell, 1]].position[axis, lane]
                    c = points[cells[cell, 2]].position[axis, lane]
                    d = points[cells[cell, 3]].position[axis, lane]
                    low, high = min(a, b, c, d), max(a, b, c, d)
                    boxes[axis, cell], boxes[2 + axis, cell] = low, high
                    least, most = min(least, low), max(most, high)
            spans[chunk, axis], spans[chunk, 2 + axis] = least, most


@inline
def seek_corners(
    tables: Corners, points: Records, column: int, lane: int, constants: Constants, fresh: bool
) -> bool:
    """List the pairs that could touch within a skin's travel. False if they do not all fit."""
    _outline(tables, points, column, lane, fresh)
    surface, cells, pairs = tables.surface[column], tables.cells[column], tables.pairs[column]
    spots, boxes, spans = tables.spots[column], tables.boxes[column], tables.spans[column]
    count = 0
    for chunk in range(len(spans)):
        cell_moves = chunk * WIDTH < tables.moving_cells
        left, bottom = load(boxes, 0, chunk), load(boxes, 1, chunk)
        right, top = load(boxes, 2, chunk), load(boxes, 3, chunk)
        for group in range((len(surface) if cell_moves else tables.moving_spots) // WIDTH):
            both = cell_moves and group * WIDTH < tables.moving_spots
            reach = constants.skin_m + constants.skin_m if both else constants.skin_m
            xs, ys = load(spots, 0, group), load(spots, 1, group)
            near = lane_bits(
                (xs >= spans[chunk, 0] - reach)
                & (ys >= spans[chunk, 1] - reach)
                & (xs <= spans[chunk, 2] + reach)
                & (ys <= spans[chunk, 3] + reach)
            )
            while near:
                spot = group * WIDTH + first_lane(near)
                near &= near - 1
                x, y, point = spots[0, spot], spots[1, spot], surface[spot]
                hits = lane_bits(
                    (left <= x + reach)
                    & (bottom <= y + reach)
                    & (right >= x - reach)
                    & (top >= y - reach)
                )
                while hits:
                    cell = chunk * WIDTH + first_lane(hits)
                    hits &= hits - 1
                    own = (cells[cell, 0] == point) | (cells[cell, 1] == point)
                    if own | (cells[cell, 2] == point) | (cells[cell, 3] == point):
                        continue
                    limit = reach * _LONGEST_EDGE * constants.cell_m
                    if _clearance(points, lane, point, cells, cell) <= limit:
                        count += 1
                        if count == len(pairs):
                            pairs[0, 0] = 0
                            return False
                        # In order, so that forces add up alike however the batch is arranged.
                        place = count
                        while place > 1 and _after(pairs, place - 1, point, cell):
                            pairs[place, 0] = pairs[place - 1, 0]
                            pairs[place, 1] = pairs[place - 1, 1]
                            place -= 1
                        pairs[place, 0], pairs[place, 1] = point, cell
    pairs[0, 0] = count
    return True


@inline
def _after(pairs: Table, place: int, point: int, cell: int) -> bool:
    if pairs[place, 1] != cell:
        return bool(pairs[place, 1] > cell)
    return bool(pairs[place, 0] > point)


@inline
def _crosses(
    px: float, py: float, qx: float, qy: float, ex: float, ey: float, least: float
) -> bool:
    """Whether the segment from p to q crosses the one from the origin to e."""
    ux, uy = qx - px, qy - py
    area = ux * ey - uy * ex
    sign = np.float32(1 if area > 0 else -1)
    t, s, area = (ex * py - ey * px) * sign, (ux * py - uy * px) * sign, area * sign
    return bool((area >= least) & (t >= 0) & (t <= area) & (s >= 0) & (s <= area))


@inline
def _push(
    points: Records,
    lane: int,
    point: int,
    a: int,
    b: int,
    gauges: Floats,
    constants: Constants,
) -> None:
    """Push `point` out through the edge from `a` to `b`, whose ends share the reaction."""
    (x, y), (ax, ay), (bx, by) = _at(points, point, lane), _at(points, a, lane), _at(points, b, lane)
    scale = np.float32(1) / np.sqrt((bx - ax) * (bx - ax) + (by - ay) * (by - ay))
    nx, ny = (by - ay) * scale, (ax - bx) * scale
    depth = abs((x - ax) * nx + (y - ay) * ny)
    gauges[DEPTH, lane] = max(gauges[DEPTH, lane], depth)
    push = constants.contact_n_m * (depth + constants.preload_m)
    # Friction and damping take each point's own velocity, not that relative to the other side.
    vx, vy = points[point].moved[0, lane], points[point].moved[1, lane]
    drag = gauges[SLIDING, lane] * (vx * ny - vy * nx)
    own = push - constants.contact_n_s_m * (vx * nx + vy * ny)
    points[point].force[0, lane] += own * nx - drag * ny
    points[point].force[1, lane] += own * ny + drag * nx
    for end in (a, b):
        vx, vy = points[end].moved[0, lane], points[end].moved[1, lane]
        own = push + constants.contact_n_s_m * (vx * nx + vy * ny)
        points[end].force[0, lane] -= _HALF * (own * nx - drag * ny)
        points[end].force[1, lane] -= _HALF * (own * ny + drag * nx)


@inline
def touch_corners(
    tables: Corners, points: Records, column: int, lane: int, gauges: Floats, constants: Constants
) -> None:
    cells, owners, pairs = tables.cells[column], tables.owners[column], tables.pairs[column]
    least = _PARALLEL * constants.cell_m * constants.cell_m
    for pair in range(1, 1 + pairs[0, 0]):
        point, cell = pairs[pair, 0], pairs[pair, 1]
        if not _clearance(points, lane, point, cells, cell) <= 0:
            continue
        x, y = _at(points, point, lane)
        for owner in range(4):
            if owners[point, owner, 0] == NONE:
                continue
            ux, uy = _at(points, owners[point, owner, 0], lane)
            vx, vy = _at(points, owners[point, owner, 1], lane)
            nearest, chosen, sides = np.float32(np.inf), -1, np.int64(cells[cell, 4])
            while sides:
                side = first_lane(sides)
                sides &= sides - 1
                ax, ay = _at(points, cells[cell, side], lane)
                bx, by = _at(points, cells[cell, side + 1 & 3], lane)
                px, py, ex, ey = x - ax, y - ay, bx - ax, by - ay
                if _crosses(px, py, ux - ax, uy - ay, ex, ey, least) | _crosses(
                    px, py, vx - ax, vy - ay, ex, ey, least
                ):
                    away = (ex * py - ey * px) ** 2 / (ex * ex + ey * ey)
                    if away < nearest:
                        nearest, chosen = away, side
            if chosen >= 0:
                a, b = cells[cell, chosen], cells[cell, chosen + 1 & 3]
                _push(points, lane, point, a, b, gauges, constants)
