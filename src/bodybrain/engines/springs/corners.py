"""Contacts in the plane, by Evolution Gym's rule.

A corner that is inside another cell is pushed out through the nearest exposed edge that its own
edges cross, once for each cell that it belongs to. Bodies touch in different places, so this
works on one lane at a time.
"""

import numpy as np

from bodybrain.core.arrays import WIDTH, Floats
from bodybrain.core.jit import inline
from bodybrain.core.lanes import first_lane, lane_bits, load
from bodybrain.engines.springs.corner_tables import CELL, EXPOSED, FROM, POINT, TO, Corners
from bodybrain.engines.springs.layout import DEPTH, NONE, SLIDING, Constants, Records, Scalar, Table

_PARALLEL = np.float32(0.01)
"""Edges whose cross product is under this share of a cell's area do not cross."""
_LONGEST_EDGE = np.float32(1.3)
_HALF = np.float32(0.5)


@inline
def _at(points: Records, point: int, lane: Scalar) -> tuple[Scalar, Scalar]:
    return points[point].position[0, lane], points[point].position[1, lane]


@inline
def _clearances(
    points: Records, lane: Scalar, point: int, corners: Table
) -> tuple[Scalar, Scalar, Scalar, Scalar]:
    """How far outside each edge's line the point is, times that edge's length."""
    x, y = _at(points, point, lane)
    ax, ay = _at(points, corners[0], lane)
    bx, by = _at(points, corners[1], lane)
    cx, cy = _at(points, corners[2], lane)
    dx, dy = _at(points, corners[3], lane)
    ax, ay, bx, by, cx, cy, dx, dy = ax - x, ay - y, bx - x, by - y, cx - x, cy - y, dx - x, dy - y
    return ay * bx - ax * by, by * cx - bx * cy, cy * dx - cx * dy, dy * ax - dx * ay


@inline
def _clearest(
    clearances: tuple[Scalar, Scalar, Scalar, Scalar], sides: Scalar
) -> tuple[int, Scalar]:
    """Of the sides that have a bit in `sides`, the one with the most clearance, and how much."""
    chosen, most = 0, np.float32(-np.inf)
    for side in (2, 1, 0, 3):  # corners start flush, and then the top wins, as in Evolution Gym
        better = (sides >> side & 1 == 1) & (clearances[side] > most)
        chosen, most = side if better else chosen, clearances[side] if better else most
    return chosen, most


@inline
def _outline(tables: Corners, points: Records, column: int, lane: Scalar, fresh: bool) -> None:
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
                if cells[cell, EXPOSED]:
                    a = points[cells[cell, 0]].position[axis, lane]
                    b = points[cells[cell, 1]].position[axis, lane]
                    c = points[cells[cell, 2]].position[axis, lane]
                    d = points[cells[cell, 3]].position[axis, lane]
                    low, high = min(a, b, c, d), max(a, b, c, d)
                    boxes[axis, cell], boxes[2 + axis, cell] = low, high
                    least, most = min(least, low), max(most, high)
            spans[chunk, axis], spans[chunk, 2 + axis] = least, most


@inline
def _make_room(pairs: Table, place: int, point: int, cell: int) -> int:
    """Keep the pairs in order, so that forces add up alike however the batch is arranged."""
    while place and (np.int64(pairs[place - 1, CELL]), pairs[place - 1, POINT]) > (cell, point):
        for entry in range(4):
            pairs[place, entry] = pairs[place - 1, entry]
        place -= 1
    return place


@inline
def seek_corners(
    tables: Corners, points: Records, column: int, lane: Scalar, constants: Constants, fresh: bool
) -> bool:
    """List the pairs that could touch within a skin's travel. False if they do not all fit."""
    _outline(tables, points, column, lane, fresh)
    surface, cells, pairs = tables.surface[column], tables.cells[column], tables.pairs[column]
    spots, boxes, spans = tables.spots[column], tables.boxes[column], tables.spans[column]
    count = tables.counts[column] = 0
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
                    side, gap = _clearest(_clearances(points, lane, point, cells[cell]), 0b1111)
                    if gap <= reach * _LONGEST_EDGE * constants.cell_m:
                        if count == len(pairs):
                            return False
                        pair, count = pairs[_make_room(pairs, count, point, cell)], count + 1
                        pair[POINT], pair[CELL] = point, cell
                        pair[FROM], pair[TO] = cells[cell, side], cells[cell, side + 1 & 3]
    tables.counts[column] = count
    return True


@inline
def _crosses(
    px: Scalar, py: Scalar, qx: Scalar, qy: Scalar, ex: Scalar, ey: Scalar, least: Scalar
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
    lane: Scalar,
    point: int,
    a: int,
    b: int,
    times: Scalar,
    gauges: Floats,
    constants: Constants,
) -> None:
    """Push `point` out through the edge from `a` to `b`, whose ends share the reaction."""
    (x, y), (ax, ay), (bx, by) = (
        _at(points, point, lane),
        _at(points, a, lane),
        _at(points, b, lane),
    )
    scale = np.float32(1) / np.sqrt((bx - ax) * (bx - ax) + (by - ay) * (by - ay))
    nx, ny = (by - ay) * scale, (ax - bx) * scale
    depth = abs((x - ax) * nx + (y - ay) * ny)
    gauges[DEPTH, lane] = max(gauges[DEPTH, lane], depth)
    push = constants.contact_n_m * (depth + constants.preload_m)
    # Friction and damping take each point's own velocity, not that relative to the other side.
    vx, vy = points[point].moved[0, lane], points[point].moved[1, lane]
    drag = gauges[SLIDING, lane] * (vx * ny - vy * nx)
    own = push - constants.contact_n_s_m * (vx * nx + vy * ny)
    points[point].force[0, lane] += times * (own * nx - drag * ny)
    points[point].force[1, lane] += times * (own * ny + drag * nx)
    for end in (a, b):
        vx, vy = points[end].moved[0, lane], points[end].moved[1, lane]
        own = push + constants.contact_n_s_m * (vx * nx + vy * ny)
        points[end].force[0, lane] -= _HALF * times * (own * nx - drag * ny)
        points[end].force[1, lane] -= _HALF * times * (own * ny + drag * nx)


@inline
def _resolve(
    points: Records,
    lane: Scalar,
    pair: Table,
    corners: Table,
    owners: Table,
    gauges: Floats,
    constants: Constants,
) -> None:
    point, area = pair[POINT], constants.cell_m * constants.cell_m
    clearances = _clearances(points, lane, point, corners)
    side, gap = _clearest(clearances, 0b1111)
    pair[FROM], pair[TO] = corners[side], corners[side + 1 & 3]
    if not gap <= 0:
        return
    x, y = _at(points, point, lane)
    sides, waiting = np.int64(corners[EXPOSED]), 0
    for owner in range(4):
        waiting |= (owners[owner, 0] != NONE) << owner
    while waiting:
        side, gap = _clearest(clearances, sides)
        # Where corners lie flush, Evolution Gym can take the far edge, and flings them apart.
        if not gap > -_HALF * area:
            return
        sides, a, b = sides & ~(1 << side), corners[side], corners[side + 1 & 3]
        (ax, ay), (bx, by) = _at(points, a, lane), _at(points, b, lane)
        times, untried = 0, waiting
        while untried:
            owner, crosses = first_lane(untried), False
            untried &= untried - 1
            for neighbour in range(2):
                u, v = _at(points, owners[owner, neighbour], lane)
                crosses |= _crosses(
                    x - ax, y - ay, u - ax, v - ay, bx - ax, by - ay, _PARALLEL * area
                )
            times, waiting = times + crosses, waiting & ~(crosses << owner)
        if times:
            _push(points, lane, point, a, b, np.float32(times), gauges, constants)


@inline
def touch_corners(
    tables: Corners,
    points: Records,
    columns: Table,
    lanes: int,
    gauges: Floats,
    constants: Constants,
) -> None:
    # Most pairs are still parted by the same edge. Sifting them takes no branch to mispredict.
    suspects, found = tables.suspects, np.uint64(0)
    while lanes:
        lane = np.uint64(first_lane(lanes))
        lanes &= lanes - 1
        pairs = tables.pairs[columns[lane]]
        for pair in range(tables.counts[columns[lane]]):
            x, y = _at(points, pairs[pair, POINT], lane)
            ax, ay = _at(points, pairs[pair, FROM], lane)
            bx, by = _at(points, pairs[pair, TO], lane)
            suspects[found] = pair * WIDTH + np.int64(lane)
            found += np.uint64((ay - y) * (bx - x) <= (ax - x) * (by - y))
    for suspect in suspects[:found]:
        lane = np.uint64(suspect % WIDTH)
        column = columns[lane]
        pair = tables.pairs[column, np.uint64(suspect // WIDTH)]
        corners, owners = tables.cells[column, pair[CELL]], tables.owners[column, pair[POINT]]
        _resolve(points, lane, pair, corners, owners, gauges, constants)
