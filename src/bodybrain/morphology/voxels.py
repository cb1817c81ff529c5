"""Bodies made of voxels, in the plane or in space.

A flat body's grid is (rows, columns) with row 0 on top, as in Evolution Gym. A solid one's is
(z, y, x) with the bottom layer first, as in VoxCAD. Voxels are numbered in that reading order.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.records import Defects

EMPTY = 0
MUSCLES = (3, 4)
"""Codes 1 and 2 are passive. What each is made of is up to the task."""
FIXED = 5
"""The code of terrain that cannot move."""


@dataclass(frozen=True)
class Voxels:
    """A batch of bodies on one grid. `np.asarray` gives the codes of the first."""

    codes: NDArray[np.int32]
    """(batch, *grid)"""
    cuts: tuple[tuple[int, int], ...] = ()
    """Pairs of neighbouring voxels that are not joined. All others are."""
    flaws: Defects | None = None
    """Where one is not zero, the codes are only a valid stand-in for what grew."""

    def __len__(self) -> int:
        return len(self.codes)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.codes[0], dtype)

    def take(self, indices: Indices) -> Self:
        return type(self)(self.codes[indices], self.cuts, self.defects[indices])

    @property
    def defects(self) -> Defects:
        return np.zeros(len(self), np.int8) if self.flaws is None else self.flaws

    @property
    def grid(self) -> tuple[int, ...]:
        return self.codes.shape[1:]

    @property
    def flat(self) -> NDArray[np.int32]:
        """(batch, voxels)"""
        return self.codes.reshape(len(self), -1)

    def joins(self) -> list[tuple[Indices, Indices, Flags]]:
        """For x, y and z: each pair's lower voxel, its upper one, and (batch, pairs) if joined."""
        numbers = np.arange(self.flat.shape[1]).reshape(self.grid)
        numbers = (numbers[::-1] if numbers.ndim == 2 else numbers).T
        cut = [min(pair) * numbers.size + max(pair) for pair in self.cuts]
        joins, filled = [], self.flat != EMPTY
        for axis in range(numbers.ndim):
            along = np.moveaxis(numbers, axis, 0)
            low, high = along[:-1].ravel(), along[1:].ravel()
            whole = ~np.isin(np.minimum(low, high) * numbers.size + np.maximum(low, high), cut)
            joins.append((low, high, filled[:, low] & filled[:, high] & whole))
        return joins

    def pairs(self) -> Indices:
        """(2, pairs): the first body's joined voxels, in order. Evolution Gym's "connections"."""
        pairs = np.sort(
            np.hstack([[a[both[0]], b[both[0]]] for a, b, both in self.joins()]), axis=0
        )
        return np.asarray(pairs[:, np.lexsort(pairs[::-1])])

    def counts(self, muscles: tuple[int, ...]) -> dict[str, Floats]:
        """(batch,) for each thing that a body can be charged for."""
        counts = {
            "voxels": np.count_nonzero(self.flat, axis=1),
            "muscles": np.isin(self.flat, muscles).sum(axis=1),
            "joins": sum(joined.sum(axis=1) for _, _, joined in self.joins()),
        }
        return {name: np.asarray(count, np.float32) for name, count in counts.items()}


def places(grid: tuple[int, ...]) -> Indices:
    """(voxels, dimensions): the x, y and z of each voxel's lowest corner, in voxels."""
    index = np.indices(grid).reshape(len(grid), -1)
    if len(grid) == 2:
        index[0] = grid[0] - 1 - index[0]
    return np.ascontiguousarray(index[::-1].T)


def grown(presence: Floats, least: int = 1) -> Flags:
    """For each of (batch, *grid), one connected piece of at least `least` voxels.

    It is the largest piece in which `presence` is positive, grown where that is highest.
    """
    batch, dimensions = len(presence), presence.ndim - 1
    faces = np.zeros((3,) * presence.ndim, bool)
    faces[1] = ndimage.generate_binary_structure(dimensions, 1)
    flat, rows = presence.reshape(batch, -1), np.arange(batch)[:, None]
    labels = ndimage.label(presence > 0, faces)[0].reshape(batch, -1)
    sizes = np.where(labels > 0, np.bincount(labels.ravel())[labels], 0)
    body = (labels == labels[rows, sizes.argmax(axis=1)[:, None]]) & (labels > 0)
    body[rows[:, 0], flat.argmax(axis=1)] |= ~body.any(axis=1)
    while len(short := np.flatnonzero(body.sum(axis=1) < least)):
        part = body[short]
        around = ndimage.binary_dilation(part.reshape(-1, *presence.shape[1:]), faces)
        rim = around.reshape(part.shape) & ~part
        rank = np.where(rim, -flat[short], np.inf).argsort(axis=1, kind="stable").argsort(axis=1)
        # The better half of the rim at a time, so that growth follows `presence`.
        wanted = np.minimum(least - part.sum(axis=1), (rim.sum(axis=1) + 1) // 2)
        body[short] = part | (rank < wanted[:, None])
    return np.asarray(body.reshape(presence.shape))


def painted(
    presence: Floats, affinity: Floats, materials: tuple[int, ...], least: int = 1
) -> Voxels:
    """Valid bodies from (batch, *grid) and (batch, materials, voxels). The highest affinity wins.

    In a body that would have no muscle, the voxel that came nearest becomes one.
    """
    body, options = grown(presence, least).reshape(len(presence), -1), np.array(materials, np.int32)
    affinity = affinity.reshape(len(body), len(options), -1)
    codes = np.where(body, options[affinity.argmax(axis=1)], EMPTY)
    limp = np.flatnonzero(~np.isin(codes, MUSCLES).any(axis=1))
    allowed = np.isin(options, MUSCLES)[:, None] & body[limp, None]
    lead = np.where(allowed, affinity[limp] - affinity[limp].max(axis=1, keepdims=True), -np.inf)
    material, voxel = np.divmod(lead.reshape(-1, affinity[0].size).argmax(axis=1), body.shape[1])
    codes[limp, voxel] = options[material]
    return Voxels(codes.reshape(presence.shape))
