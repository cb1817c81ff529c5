"""Robots that hold each other by their turrets, under which each chassis is free to turn."""

import numpy as np

from bodybrain.core.arrays import Floats
from bodybrain.core.jit import inline
from bodybrain.morphology.neighbours import Lists

PASSES = 16
"""Over a chain of loose links."""


@inline
def hold(
    loose_links: int,
    link_m: Floats,
    near: Lists,
    counts: Lists,
    pose: Floats,
    goal: Floats,
    first: int,
) -> None:
    """Move one group's goals as little as it takes to keep its grips. `link_m` is (batch,)."""
    end = first + near.shape[1]
    if not loose_links:
        _as_one(pose[0, first:end], pose[1, first:end], goal[0, first:end], goal[1, first:end])
    for _ in range(PASSES * (loose_links > 0)):
        for a in range(first, end):
            for n in range(counts[a]):
                _space(goal, a, first + near[a, n], link_m[a], 0.0)
        for link in range(loose_links):
            _space(goal, first + link, first + (link + 1) % (end - first), link_m[first], 1.0)


@inline
def _space(goal: Floats, a: int, b: int, link_m: float, pull: float) -> None:
    """Push two robots to a link's length apart, or `pull` them there."""
    dx, dy = goal[0, b] - goal[0, a], goal[1, b] - goal[1, a]
    excess = min(0.5 - 0.5 * link_m / np.sqrt(dx * dx + dy * dy + 1e-20), pull)
    goal[0, a], goal[0, b] = goal[0, a] + excess * dx, goal[0, b] - excess * dx
    goal[1, a], goal[1, b] = goal[1, a] + excess * dy, goal[1, b] - excess * dy


@inline
def _as_one(x: Floats, y: Floats, goal_x: Floats, goal_y: Floats) -> None:
    """The rigid motion that comes nearest to all the goals, by least squares."""
    was = now = turn = 0j
    for n in range(len(x)):
        was += complex(x[n], y[n]) / len(x)
        now += complex(goal_x[n], goal_y[n]) / len(x)
    for n in range(len(x)):
        turn += (complex(goal_x[n], goal_y[n]) - now) * (complex(x[n], y[n]) - was).conjugate()
    turn *= 1 / np.sqrt(turn.real**2 + turn.imag**2)
    for n in range(len(x)):
        place = now + turn * (complex(x[n], y[n]) - was)
        goal_x[n], goal_y[n] = place.real, place.imag
