"""Covering a floor."""

from functools import lru_cache
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.jit import kernel
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import Conditions
from bodybrain.morphology.wheeled import Wheeled
from bodybrain.tasks.arena.layout import inside_solids, wall_table
from bodybrain.tasks.arena.world import ArenaTask, ArenaWorld

MOST_CELLS = 40_000


class Cleaning(ArenaTask):
    """The share of the floor's cells that the robot's centre visits. A cell whose middle is inside
    a solid wall does not count."""

    cell_m: float = Field(0.2, gt=0, le=100)
    """The side of a cell."""

    @model_validator(mode="after")
    def _check_cells(self) -> Self:
        if np.prod(self.size_m) / self.cell_m**2 > MOST_CELLS:
            raise ValueError(f"the floor has over {MOST_CELLS:,} cells. Raise cell_m.")
        if not _cells(self).any():
            raise ValueError("no cell has its middle on the floor. Lower cell_m.")
        return self

    def world(self, bodies: Wheeled, engine: Engine, conditions: Conditions) -> World:
        return _Cleaning(self, bodies, engine, conditions)


@lru_cache(maxsize=4)
def _cells(task: Cleaning) -> Flags:
    """(across, deep): which count. They stretch with the arena."""
    counts = np.maximum(np.rint(np.divide(task.size_m, task.cell_m)), 1)
    middles = ((np.arange(n) + 0.5) * size / n for n, size in zip(counts, task.size_m, strict=True))
    x, y = np.meshgrid(*middles, indexing="ij")
    walls = wall_table(task)[..., None]
    return np.array(
        [~inside_solids(task, walls, *row).any(axis=0) for row in zip(x, y, strict=True)]
    )


class _Cleaning(ArenaWorld[Cleaning]):
    def prepare(self) -> None:
        self._cells = _cells(self.task)
        self._visited, self._new = self.record(self._cells.size, bool), self.record()
        self._worth = (self._cells / self._cells.sum()).astype(np.float32)

    def begin(self, which: Flags) -> None:
        self._size_m = self.layout.scale * np.array(self.task.size_m, np.float32)[:, None]

    def pay(self) -> Floats:
        _visit(self._worth, self._size_m, self.layout.pose, self._visited, self._new)
        return self._new

    def measures(self) -> dict[str, Floats]:
        share = self._visited[self._cells.ravel()].sum(axis=0) / self._cells.sum()
        return super().measures() | {"area_cleaned": share}


@kernel
def _visit(worth: Floats, size_m: Floats, pose: Floats, visited: Flags, new: Floats) -> None:
    across, deep = worth.shape
    for i in range(len(new)):
        x = min(max(int(pose[0, i] * across / max(size_m[0, i], 1e-9)), 0), across - 1)
        y = min(max(int(pose[1, i] * deep / max(size_m[1, i], 1e-9)), 0), deep - 1)
        new[i], visited[x * deep + y, i] = worth[x, y] * (not visited[x * deep + y, i]), True
