"""Which robots of an episode are near each other. On a grid, so the cost of one does not grow with
the size of its swarm."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import WIDTH, Flags, Floats, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lanes import aligned_zeros, store

X, Y, RADIUS, LIGHTS, HEADING, TONE = range(6)
"""What others can know of a robot."""
CLOSE, IN_SIGHT = range(2)
FAR_M = 1000.0
"""What is not in an episode is this far away along x."""
ROBOTS_IN_A_CELL = 4
"""On average, at least. Smaller cells cost more to visit than they save."""

Lists = NDArray[np.int16]


class Neighbours:
    """Each robot's neighbours, in an order that depends on its own episode alone.

    `close` is (3, most, batch): the discs of those that it may touch or feel before the next
    search. `in_sight` has the first `rows` of `own`. Unused places are far away.
    """

    def __init__(
        self,
        robots: int,
        own: Floats,
        size_m: tuple[float, float],
        reaches_m: tuple[float, float],
        rows: int,
        lit_only: bool = False,
    ) -> None:
        """`own` is (6, batch), which the caller keeps up to date. Reaches are between centres.

        With `lit_only`, a robot that shows no light is in nobody's sight.
        """
        self._robots, self._own, batch = robots, own, own.shape[1]
        self._squares = np.square(reaches_m, dtype=np.float32)
        cell_m = max(*reaches_m, math.sqrt(ROBOTS_IN_A_CELL * math.prod(size_m) / robots))
        across, deep = (min(max(int(side / cell_m), 1), 64) for side in size_m)
        self._grid = across, deep, np.float32(1 / cell_m), lit_only
        self._starts, self._sorted = (
            np.zeros(across * deep + 2, np.intp),
            np.zeros((3, robots), "f"),
        )
        self._order = np.zeros((2, robots), np.int16)
        self.lists: Lists = np.zeros((2, batch, robots), np.int16)
        """For `CLOSE` and `IN_SIGHT`: the neighbours' roles. `counts` says how many."""
        self.counts: Lists = np.zeros((2, batch), np.int16)
        self._rows, self._room = (3, rows), [aligned_zeros((0,)), aligned_zeros((0,))]
        self.close, self.in_sight = (self._table(kind, 0) for kind in (CLOSE, IN_SIGHT))

    def find(self, which: Flags) -> None:
        """In the episodes that have a robot in `which`. The others' robots are left with none."""
        if self._robots > 1:
            scratch = self._starts, self._order, self._sorted
            most = _search(
                *self._grid, self._squares, self._own, which, *scratch, self.lists, self.counts
            )
            self.close, self.in_sight = (self._table(*pair) for pair in enumerate(most))

    def _table(self, kind: int, most: int) -> Floats:
        shape = self._rows[kind], most, self._own.shape[1]
        if (size := math.prod(shape)) > len(self._room[kind]):
            self._room[kind] = aligned_zeros((2 * size,))
        table = self._room[kind][:size].reshape(shape)
        if size:
            _copy(self._own, self.lists[kind], self.counts[kind], table)
        return table


@kernel
def _search(
    across: int,
    deep: int,
    per_m: np.float32,
    lit_only: bool,
    squares: Floats,
    own: Floats,
    which: Flags,
    starts: Indices,
    order: Lists,
    ordered: Floats,
    lists: Lists,
    counts: Lists,
) -> tuple[Any, Any]:
    robots, most_close, most_seen = lists.shape[2], np.intp(0), np.intp(0)
    (roles, cells), (xs, ys, sights) = (order[0], order[1]), (ordered[0], ordered[1], ordered[2])
    close_square = squares[CLOSE]
    for first in range(0, len(which), robots):
        wanted = False
        for column in range(first, first + robots):
            counts[CLOSE, column] = counts[IN_SIGHT, column] = 0
            wanted |= which[column]
        if not wanted:
            continue
        _sort(across, deep, per_m, own[X, first:], own[Y, first:], starts, cells, roles, xs, ys)
        for n in range(robots):
            sights[n] = squares[IN_SIGHT] * (not lit_only or own[LIGHTS, first + roles[n]] > 0)
        for own_place in range(robots):
            column, close, seen = first + roles[own_place], np.uint64(0), np.uint64(0)
            x, y, xs[own_place] = xs[own_place], ys[own_place], 2 * FAR_M  # no neighbour of its own
            place, row = _cell(x, per_m, across), _cell(y, per_m, deep)
            near, far = lists[CLOSE, column], lists[IN_SIGHT, column]
            left, right = max(place - 1, 0), min(place + 2, across)
            for r in range(max(row - 1, 0), min(row + 2, deep)):
                begin, end = starts[r * across + left], starts[r * across + right]
                for n in range(np.uint64(begin), np.uint64(end)):
                    dx, dy = xs[n] - x, ys[n] - y
                    # Written whether or not it counts, since a branch here is seldom foreseen.
                    far[seen] = roles[n]
                    seen += np.uint64(dx * dx + dy * dy < sights[n])
                    if dx * dx + dy * dy < close_square:
                        near[close], close = roles[n], close + np.uint64(1)
            xs[own_place] = x
            counts[CLOSE, column], counts[IN_SIGHT, column] = close, seen
            most_close, most_seen = max(most_close, np.intp(close)), max(most_seen, np.intp(seen))
    return most_close, most_seen


@inline
def _sort(
    across: int,
    deep: int,
    per_m: np.float32,
    x: Floats,
    y: Floats,
    starts: Indices,
    cells: Lists,
    roles: Lists,
    xs: Floats,
    ys: Floats,
) -> None:
    """A counting sort by cell."""
    if across * deep == 1:  # each count would wait for the one before
        starts[0], starts[1] = 0, len(roles)
        for role in range(len(roles)):
            roles[role], xs[role], ys[role] = role, x[role], y[role]
        return
    starts[:] = 0
    for role in range(len(roles)):
        cells[role] = _cell(x[role], per_m, across) + across * _cell(y[role], per_m, deep)
        starts[cells[role] + 2] += 1
    for cell in range(2, len(starts)):
        starts[cell] += starts[cell - 1]
    for role in range(len(roles)):
        n = starts[cells[role] + 1]
        starts[cells[role] + 1], roles[n], xs[n], ys[n] = n + 1, role, x[role], y[role]


@inline
def _cell(place_m: float, per_m: np.float32, count: int) -> int:
    """The last reaches to the edge of the arena, however that is stretched."""
    return min(max(int(place_m * per_m), 0), count - 1)


@kernel
def _copy(own: Floats, lists: Lists, counts: Lists, table: Floats) -> None:
    robots = lists.shape[1]
    for row in range(len(table)):
        for n in range(table.shape[1]):
            for block in range(len(counts) // WIDTH):
                store(table[row], n, block, FAR_M if row == X else 0.0)
    for first in range(0, len(counts), robots):
        for column in range(np.uint64(first), np.uint64(first + robots)):
            for n in range(np.uint64(counts[column])):
                other = np.uint64(first + lists[column, n])
                table[X, n, column], table[Y, n, column] = own[X, other], own[Y, other]
                table[RADIUS, n, column] = own[RADIUS, other]
                for row in (LIGHTS, HEADING, TONE):
                    if row < len(table):
                        table[row, n, column] = own[row, other]
