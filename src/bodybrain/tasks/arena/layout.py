"""Laying out an arena for each episode, from its seed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bodybrain.core.arrays import Flags, Floats, Indices, Seeds
from bodybrain.core.errors import UserError
from bodybrain.core.lanes import aligned_zeros
from bodybrain.core.noise import Noise
from bodybrain.morphology.arena import Arena, Placed, Thing
from bodybrain.morphology.arena_scene import distance_m, gap_m
from bodybrain.morphology.neighbours import FAR_M

ATTEMPTS = 5000
"""To find a free place. A run starts only if a twentieth as many sufficed, in many trials."""
CLEARANCE_M = 1e-4
"""Keeps rounding from making a start into a collision."""


@dataclass(frozen=True)
class Layout:
    """Where things are. The batch is last, and the robots of an episode share their arena."""

    scale: Floats
    """(2, batch): the stretch along x and y."""
    walls: Floats
    cylinders: Floats
    pose: Floats
    """These three are as in `ArenaScene`."""
    lights: Floats
    """(3, lights, batch): the place, and the distance at which the light is halved."""
    patches: Floats
    """(5, patches, batch): the centre, half the width and depth, and the radius."""

    @classmethod
    def empty(cls, arena: Arena, batch: int) -> Self:
        walls, cylinders = sum(len(w.segments) for w in arena.all_walls), len(arena.each_cylinder)
        shapes = (2,), (4, walls), (3, cylinders), (3,), (3, len(arena.lights))
        layout = cls(*(aligned_zeros((*s, batch)) for s in (*shapes, (5, len(arena.patches)))))
        layout.scale[:] = 1
        return layout


def lay_out(arena: Arena, radii_m: Floats, seeds: Seeds, attempts: int = ATTEMPTS) -> Layout:
    """There is a seed for each episode, and a radius for each robot."""
    drawn, robots = _Drawing(arena, seeds, attempts), arena.robots
    pose, radii_m = np.zeros((3, len(seeds), robots), np.float32), radii_m.reshape(-1, robots)
    if arena.grip == "none":
        for robot in range(robots):
            pose[..., robot] = drawn.robot(robot, f"robot {robot + 1}", radii_m[:, robot])
    else:
        largest_m, formation = radii_m.max(axis=1), arena.formation
        span_m = largest_m * np.float32(1 + np.abs(formation).max())
        x, y, turn = drawn.robot(0, f"a {arena.grip} of {robots} robots", span_m)
        places = (x + 1j * y)[:, None] + np.outer(largest_m * np.exp(1j * turn), formation)
        pose[:] = places.real, places.imag, np.pi * Noise(seeds, "chassis").uniform(robots).T
    arrays = {name: a.repeat(robots, axis=-1) for name, a in vars(drawn.layout).items()}
    return Layout(**arrays | {"pose": pose.reshape(3, -1)})


def wall_table(arena: Arena) -> Floats:
    """(4, straight pieces), unstretched."""
    return np.array([piece for wall in arena.all_walls for piece in wall.segments], np.float32).T


def wall_rows(arena: Arena) -> Indices:
    """For each straight piece, which of the arena's `all_walls` it belongs to."""
    counts = [len(wall.segments) for wall in arena.all_walls]
    return np.arange(len(counts)).repeat(counts)


def inside_solids(arena: Arena, walls: Floats, x: Floats, y: Floats) -> Flags:
    """(solid walls, batch): whether a line from it along +x crosses an odd count of sides."""
    start_x, start_y, along_x, along_y = walls
    spans = (start_y > y) != (start_y + along_y > y)
    crosses = spans & (((y - start_y) * along_x > (x - start_x) * along_y) == (along_y > 0))
    rows, solid = wall_rows(arena), [n for n, wall in enumerate(arena.all_walls) if wall.solid]
    inside = [np.logical_xor.reduce(crosses[rows == n]) for n in solid]
    return np.array(inside, bool).reshape(len(solid), len(x))


class _Drawing:
    def __init__(self, arena: Arena, seeds: Seeds, attempts: int) -> None:
        self._arena, self._seeds, self._attempts = arena, seeds, attempts
        self.layout = layout = Layout.empty(arena, len(seeds))
        case, *stretch = Noise(seeds, "arena").uniform(3)
        self._case = ((case.astype(float) + 1) / 2 * arena.case_count).astype(int)
        layout.scale[:] = 1 + arena.stretch * np.array(stretch)
        layout.walls[:] = wall_table(arena)[..., None] * np.tile(layout.scale, (2, 1))[:, None]
        absent = np.array([~self._present(wall) for wall in arena.all_walls])
        layout.walls[0] += FAR_M * absent[wall_rows(arena)]
        for n, light in enumerate(arena.lights):
            layout.lights[:2, n] = self._anywhere(light, Noise(seeds, f"light {n}"))
            layout.lights[2, n] = light.half_m
        for n, patch in enumerate(arena.patches):
            layout.patches[:2, n] = self._anywhere(patch, Noise(seeds, f"patch {n}"))
            layout.patches[2:4, n] = layout.scale * np.array(patch.size_m or (0, 0))[:, None] / 2
            layout.patches[4, n] = patch.radius_m
        room = len(arena.each_cylinder) + arena.robots
        self._room = np.zeros((3, room, len(seeds)), np.float32)
        self._discs = self._room[:, :0]
        for n, cylinder in enumerate(arena.each_cylinder):
            radius = np.full(len(seeds), cylinder.radius_m, np.float32)
            self._add(self._free(cylinder, f"cylinder {n + 1}", radius, self._present(cylinder)))
        layout.cylinders[:] = self._discs

    def robot(self, number: int, label: str, radius_m: Floats) -> Floats:
        """(3, episodes): its pose. It takes its turn among the starts of each episode's case."""
        offered = np.array([self._present(start) for start in self._arena.starts])
        chosen = offered & (offered.cumsum(axis=0) - 1 == number % offered.sum(axis=0))
        disc, heading = np.zeros((3, len(radius_m)), np.float32), np.zeros_like(radius_m)
        share = (Noise(self._seeds, f"heading {number}").uniform(1)[0] + 1) / 2
        for n in np.flatnonzero(chosen.any(axis=1)):
            start, wanted = self._arena.starts[n], chosen[n]
            disc[:, wanted] = self._free(start, label, radius_m, wanted)[:, wanted]
            low, high = start.heading_deg
            heading[wanted] = np.radians((low + share * (high - low) + 180) % 360 - 180)[wanted]
        self._add(disc)
        return np.array([*disc[:2], heading])

    def _add(self, disc: Floats) -> None:
        self._discs = self._room[:, : self._discs.shape[1] + 1]
        self._discs[:, -1] = disc

    def _present(self, thing: Thing) -> Flags:
        return np.isin(self._case, thing.cases) | (not thing.cases)

    def _anywhere(self, thing: Placed, noise: Noise) -> Floats:
        width, depth = self._arena.size_m
        low, high = np.array([thing.x_m or (0, width), thing.y_m or (0, depth)]).T[..., None]
        place = (low + (noise.uniform(2) + 1) / 2 * (high - low)) * self.layout.scale
        place[0] += FAR_M * ~self._present(thing)
        return np.asarray(place, np.float32)

    def _free(self, thing: Placed, label: str, radius_m: Floats, wanted: Flags) -> Floats:
        """(3, episodes): a disc that touches nothing, in the episodes in which it is `wanted`."""
        noise, left = Noise(self._seeds, label), np.flatnonzero(wanted)
        disc = np.array([np.full_like(radius_m, FAR_M), 0 * radius_m, radius_m])
        fixed = all(span and span[0] == span[1] for span in (thing.x_m, thing.y_m))
        for _ in range(1 if fixed else self._attempts):
            disc[:2, left] = self._anywhere(thing, noise)[:, left]
            obstacles = self._obstacles(disc[:, left], left)
            blocked = np.logical_or.reduce(list(obstacles.values()))
            if not len(left := left[blocked]):
                return disc
        causes = " or ".join(name for name, flags in obstacles.items() if flags.any())
        label += f" ('{thing.name}')" * bool(thing.name)
        if fixed:
            raise UserError(f"In this arena, {label} starts {causes}. Change its x_m or y_m.")
        raise UserError(
            f"The arena has no room for {label}, of radius {radius_m.max():.3g} m: it would start "
            f"{causes}. Widen its x_m and y_m, enlarge task.size_m, "
            "or have fewer robots or things."
        )

    def _obstacles(self, disc: Floats, episodes: Indices) -> dict[str, Flags]:
        (x, y, radius), arena = disc, self._arena
        walls, size = (
            self.layout.walls[..., episodes],
            self.layout.scale[:, episodes].T * arena.size_m,
        )
        radius = radius + CLEARANCE_M
        return {
            "outside the arena": ((disc[:2] < 0) | (disc[:2] > size.T)).any(axis=0),
            "inside a wall": (distance_m(x, y, walls) < radius)
            | inside_solids(arena, walls, x, y).any(axis=0),
            "on a cylinder or a robot": gap_m(x, y, self._discs.take(episodes, axis=2)) < radius,
        }
