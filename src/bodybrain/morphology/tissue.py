"""Flat bodies of round cells, each held to its neighbours by springs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.core.records import Failure
from bodybrain.morphology.truss import Trusses, find_defects

CELL_M = 0.15
REACH = 1.6
CROWDED = 0.4
"""In cells' widths: the longest spring, and the shortest of a sound body."""


@dataclass(frozen=True)
class Tissues:
    """A batch. Motor `n` of a stage is its cell `n`, which drives half of each of its springs."""

    stages: tuple[Trusses, ...]
    """The body, or the larva and then the adult."""
    genomes: Floats
    regrow: Callable[[Floats, int], list[Floats]]
    """For a genome and a stage, the (cells, 2) positions at each moment of its growth."""

    def __len__(self) -> int:
        return len(self.genomes)

    def take(self, indices: Indices) -> Self:
        stages = tuple(stage.take(indices) for stage in self.stages)
        return replace(self, stages=stages, genomes=self.genomes[indices])


def tissue(places: Floats, counts: Indices, amplitude: Floats, name: str) -> Trusses:
    """Link the first `counts` of (batch, cells, 2) places, which are in cells' widths."""
    batch, cells, _ = places.shape
    ends, outline = (np.zeros((batch, 3 * cells, 2), kind) for kind in (np.intp, bool))
    present = np.zeros((batch, 3 * cells), bool)
    _link(np.ascontiguousarray(places), counts, ends, present, outline)
    strokes = amplitude[np.arange(batch)[:, None, None], ends] * present[..., None] / np.float32(2)
    defects = find_defects(places, ends, present, CROWDED)
    names = tuple(f"{name}{cell}" for cell in range(cells))
    position = places * np.float32(CELL_M)
    body = Trusses(
        position, ends, present.astype(np.float32), strokes, ends, names, defects, outline
    )
    defects[(body.used.sum(axis=1) < counts) & (counts > 1)] = Failure.DISCONNECTED
    return body


@inline
def _widest(at: Floats, count: int, a: int, b: int) -> tuple[float, float, bool, bool]:
    """For the right of the line from a to b and its left: the cotangent of the widest angle that
    it makes at another cell, and whether that cell is within reach of both."""
    right, left, right_near, left_near = 1e30, 1e30, False, False
    for cell in range(count):
        ax, ay = float(at[a, 0]) - at[cell, 0], float(at[a, 1]) - at[cell, 1]
        bx, by = float(at[b, 0]) - at[cell, 0], float(at[b, 1]) - at[cell, 1]
        if cell in (a, b):
            continue
        turn = ax * by - ay * bx
        cotangent = (ax * bx + ay * by) / (abs(turn) + 1e-12)
        near = max(ax * ax + ay * ay, bx * bx + by * by) < REACH**2
        if turn < 0 and cotangent < right:
            right, right_near = cotangent, near
        elif turn >= 0 and cotangent < left:
            left, left_near = cotangent, near
    return right, left, right_near, left_near


@kernel
def _link(places: Floats, counts: Indices, ends: Indices, present: Flags, outline: Flags) -> None:
    """The short edges of the Delaunay triangulation: those whose two widest angles add up to less
    than a straight one. scipy's takes longer than a body's whole episode."""
    for body in range(len(places)):
        at, bar = places[body], 0
        for a in range(counts[body]):
            for b in range(a + 1, counts[body]):
                if (at[a, 0] - at[b, 0]) ** 2 + (at[a, 1] - at[b, 1]) ** 2 >= REACH**2:
                    continue
                right, left, right_near, left_near = _widest(at, counts[body], a, b)
                if right + left > 0 and bar < ends.shape[1]:
                    ends[body, bar, 0], ends[body, bar, 1], present[body, bar] = a, b, True
                    outline[body, bar, 0], outline[body, bar, 1] = not right_near, not left_near
                    bar += 1
