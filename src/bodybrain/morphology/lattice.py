"""From voxels to spring nets: a point at each corner, and a spring on each edge and face diagonal.

Joined voxels share their points. Those that meet only at an edge or a corner do not.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.morphology.springs import Cells, Drives, SpringNet
from bodybrain.morphology.voxels import Voxels, places


class Lattice:
    """The points and springs of a batch of bodies, and what each voxel contributes to them.

    Their order depends on the grid alone, so a body's sums are the same in any batch.
    """

    def __init__(self, bodies: Voxels) -> None:
        self._bodies, dimensions = bodies, len(bodies.grid)
        self.body, self.voxel = np.nonzero(bodies.flat)
        self.codes = bodies.flat[self.body, self.voxel]
        """(filled,), like `body` and `voxel`: one entry for each filled voxel of the batch."""
        self._offsets = np.arange(2**dimensions)[:, None] >> np.arange(dimensions) & 1
        pairs = np.array(list(combinations(range(2**dimensions), 2)))
        spans = self._offsets[pairs[:, 0]] != self._offsets[pairs[:, 1]]
        self._pairs, self.spans = pairs[spans.sum(axis=1) <= 2], spans[spans.sum(axis=1) <= 2]
        """(own springs, dimensions): the axes that each of a voxel's springs runs along."""
        self._exposed = np.zeros((*bodies.flat.shape, 2 * dimensions), bool)
        self._exposed[self.body, self.voxel] = True
        self._number_points()

    def _number_points(self) -> None:
        bodies, corners = self._bodies, len(self._offsets)
        entry = np.zeros(bodies.flat.shape, np.intp)
        entry[self.body, self.voxel] = np.arange(len(self.body))
        shared = []
        for axis, (low, high, joined) in enumerate(bodies.joins()):
            body, pair = np.nonzero(joined)
            self._exposed[body, low[pair], 2 * axis + 1] = False
            self._exposed[body, high[pair], 2 * axis] = False
            near = np.flatnonzero(self._offsets[:, axis] == 0)
            below = entry[body, low[pair], None] * corners + near + (1 << axis)
            shared.append([below.ravel(), (entry[body, high[pair], None] * corners + near).ravel()])
        links, size = np.hstack(shared), len(self.body) * corners
        graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), (size, size))
        groups, group = connected_components(graph, directed=False)

        # Several points can stand at one corner of the grid. They are its copies 0, 1 and so on.
        extent = tuple(side + 1 for side in bodies.grid[::-1])
        spots = places(bodies.grid)[:, None] + self._offsets
        spot = np.ravel_multi_index(tuple(spots.T), extent).T[self.voxel].ravel()
        first = np.empty(groups, np.intp)
        first[group[::-1]] = np.arange(size)[::-1]
        site = self.body[first // corners] * np.prod(extent) + spot[first]
        order = np.lexsort((first, site))
        copy = np.empty(groups, np.intp)
        copy[order] = np.arange(groups) - np.searchsorted(site[order], site[order])
        keys, point = _numbered(spot[first] * corners + copy)
        self.corners: Indices = point[group].reshape(-1, corners)
        self.places = np.stack(np.unravel_index(keys // corners, extent), axis=1)
        """(points, dimensions), in voxels."""

    @cached_property
    def _springs(self) -> tuple[Indices, Indices]:
        first, second = (self.corners[:, end] for end in self._pairs.T)
        keys, spring = _numbered(
            np.minimum(first, second) * len(self.places) + np.maximum(first, second)
        )
        return np.stack(np.divmod(keys, len(self.places)), axis=1), spring

    @property
    def ends(self) -> Indices:
        return self._springs[0]

    @property
    def lengths(self) -> Floats:
        """(batch, springs), in voxels."""
        lengths = np.linalg.norm(np.diff(self.places[self.ends], axis=1)[:, 0], axis=1)
        return self.for_all(lengths)

    def for_all(self, values: NDArray[Any]) -> Floats:
        """The same `values` for each body."""
        return np.repeat(values.astype(np.float32)[None], len(self._bodies), axis=0)

    def at_points(self, values: NDArray[Any] | float) -> Floats:
        """(batch, points): the sum of a value for each filled voxel, over a point's voxels."""
        return self._sum(self.corners, len(self.places), np.reshape(values, (-1, 1)))

    def at_springs(self, values: NDArray[Any]) -> Floats:
        """(batch, springs): the sum of (filled, own springs), over a spring's voxels."""
        return self._sum(self._springs[1], len(self.ends), values)

    def last_at_springs(self, values: NDArray[Any], counted: Flags) -> Floats:
        """(batch, springs): the value from the last voxel that is `counted`, or else zero."""
        result = np.zeros((len(self._bodies), len(self.ends)), np.float32)
        entry, own = np.nonzero(np.broadcast_to(counted, values.shape))
        cell = self.body[entry] * len(self.ends) + self._springs[1][entry, own]
        cells, last = np.unique(cell[::-1], return_index=True)
        result.ravel()[cells] = values[entry, own][::-1][last]
        return result

    def drives(self, pull: NDArray[Any], scale: Floats) -> Drives:
        """Voxel v is motor v. Its stroke is (filled, own springs) times (batch, springs)."""
        entry, own = np.nonzero(pull)
        body, spring = self.body[entry], self._springs[1][entry, own]
        voxels = self._bodies.flat.shape[1]
        keys, drive = _numbered(spring * voxels + self.voxel[entry])
        stroke = np.zeros((len(self._bodies), len(keys)), np.float32)
        stroke[body, drive] = pull[entry, own] * scale[body, spring]
        return Drives(keys // voxels, keys % voxels, stroke)

    def cells(self) -> Cells:
        flat = self._bodies.flat
        corners = np.full((*flat.shape, len(self._offsets)), -1)
        corners[self.body, self.voxel] = self.corners
        used = flat.any(axis=0)
        material = flat[:, used].astype(np.intp)
        return Cells(corners[:, used], self._exposed[:, used], material, 0 * material)

    def _sum(self, index: Indices, count: int, values: NDArray[Any]) -> Floats:
        cell, batch = self.body[:, None] * count + index, len(self._bodies)
        sums = np.bincount(cell.ravel(), np.broadcast_to(values, cell.shape).ravel(), batch * count)
        return sums.reshape(batch, count).astype(np.float32)


def _numbered(keys: Indices) -> tuple[Indices, Indices]:
    distinct, number = np.unique(keys, return_inverse=True)
    return distinct, number.reshape(keys.shape)


def each_once(bodies: Voxels, build: Callable[[Voxels], SpringNet]) -> SpringNet:
    """`build(bodies)`, without building again the bodies that are alike."""
    seen: dict[bytes, int] = {}
    first = np.array([seen.setdefault(codes.tobytes(), i) for i, codes in enumerate(bodies.codes)])
    distinct, number = _numbered(first)
    return build(bodies.take(distinct)).take(number)
