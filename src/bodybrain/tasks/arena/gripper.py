"""A gripper, which picks a cylinder up from in front of the robot and sets it down there."""

import numpy as np

from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.morphology.arena_scene import offset_to_wall, wall_at
from bodybrain.morphology.neighbours import FAR_M

REACH = 2.1
"""From the robot's centre to the middle of the jaws, in its radii."""
JAWS = 0.6
"""In radii: how near that point a cylinder's centre must be. The jaws close on none wider."""
EMPTY = -1
LYING, LIFTED, OUT = range(3)
"""The most that has happened to a cylinder."""


@kernel
def grip(
    robots: int,
    commands: Floats,
    radius: Floats,
    pose: Floats,
    running: Flags,
    walls: Floats,
    others: Floats,
    cylinders: Floats,
    held: Indices,
    fates: Indices,
    shown: Floats,
) -> None:
    """`commands` are to pick up and to release. `shown` is where a cylinder was last set down.

    A cylinder that is held, or is outside the box, is far away to the engine and the sensors. One
    that would be set down on anything stays held.
    """
    for own in range(len(running)):
        if not (running[own] and commands[int(held[own] != EMPTY), own] > 0):
            continue
        x = pose[0, own] + REACH * radius[own] * np.cos(pose[2, own])
        y = pose[1, own] + REACH * radius[own] * np.sin(pose[2, own])
        episode = slice(own - own % robots, own - own % robots + robots)
        if held[own] == EMPTY:
            for n in range(cylinders.shape[1]):
                dx, dy, size = (
                    cylinders[0, n, own] - x,
                    cylinders[1, n, own] - y,
                    cylinders[2, n, own],
                )
                if max(dx * dx + dy * dy, size * size) < (JAWS * radius[own]) ** 2:
                    held[own], cylinders[0, n, episode], fates[n, episode] = n, FAR_M, LIFTED
                    break
            continue
        n, width, depth = held[own], walls[2, 0, own], walls[3, 1, own]
        if not (0 < x < width and 0 < y < depth):
            fates[n, episode] = OUT
        elif _is_free(x, y, cylinders[2, n, own], own, walls, cylinders, others):
            cylinders[0, n, episode], cylinders[1, n, episode] = x, y
        else:
            continue
        held[own], shown[0, n, episode], shown[1, n, episode] = EMPTY, x, y


@inline
def _is_free(
    x: float, y: float, size: float, own: int, walls: Floats, cylinders: Floats, others: Floats
) -> bool:
    for n in range(walls.shape[1]):
        dx, dy = offset_to_wall(x, y, wall_at(walls, n, own))
        if dx * dx + dy * dy < size * size:
            return False
    for discs in (cylinders, others):
        for n in range(discs.shape[1]):
            dx, dy = discs[0, n, own] - x, discs[1, n, own] - y
            if dx * dx + dy * dy < (size + discs[2, n, own]) ** 2:
                return False
    return True
