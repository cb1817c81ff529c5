"""Wheeled robots in their arenas, as a task hands them to an engine."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.errors import UserError
from bodybrain.core.jit import inline, kernel, shared
from bodybrain.core.lanes import Lanes, load
from bodybrain.core.protocols import Engine
from bodybrain.morphology.arena import Crew
from bodybrain.morphology.neighbours import FAR_M, Neighbours
from bodybrain.morphology.wheeled import Wheeled

MOST_SUBSTEPS = 1000


@dataclass(frozen=True)
class ArenaScene:
    """The batch is last. The robots of an episode lie side by side, with equal arenas.

    The task writes the arena and `pose` before a reset, and `wheels_m_s` before a step. It may move
    a cylinder between steps, and keeps `neighbours` up to date.
    The engine writes `pose` and `bumped`.
    """

    bodies: Wheeled
    crew: Crew
    neighbours: Neighbours
    control_step_s: float
    time_step_factor: float
    walls: Floats
    """(4, walls, batch): the start of each, and the way to its end."""
    cylinders: Floats
    """(3, cylinders, batch): the centre and the radius."""
    pose: Floats
    """(3, batch): x, y and the heading, from -pi to pi."""
    wheels_m_s: Floats
    """(2, batch): left and right."""
    bumped: Flags
    """(1, batch): whether the last step ran into something."""

    @property
    def robots(self) -> int:
        return self.crew.robots

    def substeps(self, engine: Engine) -> Floats:
        """(batch,), alike in an episode. A robot needs two radii to cross a wall, and moves one."""
        radii = self.bodies.top_speed_m_s * self.control_step_s / self.bodies.radius_m
        least = math.ceil(self.control_step_s / (engine.time_step_s or math.inf) - 1e-6)
        counts = np.maximum(np.ceil(radii.reshape(-1, self.robots).max(axis=1)), least)
        if counts.max() > MOST_SUBSTEPS:
            raise UserError(
                f"A control step would take over {MOST_SUBSTEPS:,} physics steps. Lower "
                "task.control_step_s or the robot's speed, or raise engine.time_step_s."
            )
        return np.asarray(np.ceil(counts / self.time_step_factor).repeat(self.robots), np.float32)


@inline
def disc_lanes(table: Floats, n: int, block: int) -> tuple[Lanes, Lanes, Lanes]:
    return load(table[0], n, block), load(table[1], n, block), load(table[2], n, block)


@inline
def wall_lanes(table: Floats, n: int, block: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    x, y, along_x = disc_lanes(table, n, block)
    return x, y, along_x, load(table[3], n, block)


@inline
def wall_at(table: Floats, n: int, column: int) -> tuple[float, float, float, float]:
    return table[0, n, column], table[1, n, column], table[2, n, column], table[3, n, column]


@shared
def offset_to_wall(x: Any, y: Any, wall: Any) -> tuple[Any, Any]:
    """From a point to the nearest point of a wall, for arrays and for lanes."""
    start_x, start_y, along_x, along_y = wall
    x, y = start_x - x, start_y - y
    share = -(x * along_x + y * along_y) / (along_x * along_x + along_y * along_y + 1e-20)
    share = (abs(share) - abs(share - 1) + 1) / 2  # clamped to lie from 0 to 1
    return x + share * along_x, y + share * along_y


def distance_m(x: Floats, y: Floats, walls: Floats) -> Floats:
    """From each point to the nearest of some walls. A wall may be a single point."""
    distances = np.empty(len(x), np.float32)
    x, y, walls = (np.ascontiguousarray(a, np.float32) for a in (x, y, walls))
    _measure(x, y, walls, distances)
    return distances


@kernel
def _measure(x: Floats, y: Floats, walls: Floats, distances: Floats) -> None:
    distances[:] = FAR_M**2
    for n in range(walls.shape[1]):
        for i in range(len(x)):
            dx, dy = offset_to_wall(x[i], y[i], wall_at(walls, n, i))
            distances[i] = min(distances[i], dx * dx + dy * dy)
    for i in range(len(x)):
        distances[i] = np.sqrt(distances[i])


def gap_m(x: Floats, y: Floats, discs: Floats) -> Floats:
    """From each point to the edge of the nearest of (3, discs, batch)."""
    gaps = np.full(len(x), FAR_M, np.float32)
    x, y, discs = (np.ascontiguousarray(a, np.float32) for a in (x, y, discs))
    _narrow(x, y, discs, gaps)
    return gaps


@kernel
def _narrow(x: Floats, y: Floats, discs: Floats, gaps: Floats) -> None:
    for n in range(discs.shape[1]):
        for i in range(len(x)):
            dx, dy = discs[0, n, i] - x[i], discs[1, n, i] - y[i]
            gaps[i] = min(gaps[i], np.sqrt(dx * dx + dy * dy) - discs[2, n, i])
