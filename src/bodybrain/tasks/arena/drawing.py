"""An arena from above. Points are complex numbers here."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import Floats, Indices
from bodybrain.core.pictures import Overhead, Picture
from bodybrain.morphology.arena import Arena
from bodybrain.morphology.neighbours import FAR_M, LIGHTS, RADIUS, TONE
from bodybrain.morphology.wheeled import Wheeled
from bodybrain.tasks.arena import gripper
from bodybrain.tasks.arena.company import BEACON_M, BITS, SIDES
from bodybrain.tasks.arena.layout import Layout, wall_rows

CORNERS = 24
_CIRCLE = np.exp(2j * np.pi * (np.arange(CORNERS) + 0.5) / CORNERS)
_SQUARE = np.sign(_CIRCLE.real) + 1j * np.sign(_CIRCLE.imag)
_NOSE = np.array([0.7, 0.3j, -0.3j]).repeat(CORNERS // 3)

Points = NDArray[Any]


@dataclass(frozen=True)
class Drawing:
    arena: Arena
    bodies: Wheeled
    layout: Layout
    shown: Floats
    contest: bool

    def picture(
        self, columns: Indices, cylinders: Floats, held: Indices, overhead: Overhead
    ) -> Picture:
        """The first column is the robot, and the rest are the others in its episode."""
        first, mates = columns[:1], columns[1:]
        own = [*self._signals(first), *self._fittings(first[0]), (_CIRCLE, "robot")]
        theirs = [*self._signals(mates), (_NOSE, "front")]
        theirs.append((_CIRCLE, "rival" if self.contest else "robot"))
        centres = cylinders[0] + 1j * cylinders[1].astype(float)
        for column in columns[held[columns] != gripper.EMPTY]:
            centres[held[column]] = self._on_robots([(gripper.REACH, "")], column[None])[0][
                0
            ].item()
        layers = self._on_robots(own, first) + self._on_robots(theirs, mates)
        for centre, cylinder in zip(centres, self.arena.each_cylinder, strict=True):
            if centre.real < FAR_M / 2:
                layers.append((centre + cylinder.radius_m * _CIRCLE[None], cylinder.colour))
        materials = tuple(kind for shapes, kind in layers for _ in shapes)
        return Picture(
            names=(),
            outlines=_pairs(np.concatenate([shapes for shapes, _ in layers])),
            joints=np.zeros((0, 2), np.float32),
            touching=np.zeros(len(materials), bool),
            ground=np.zeros((0, 2), np.float32),
            materials=materials,
            others=len(materials) - len(own),
            overhead=overhead,
        )

    def _on_robots(self, shapes: list[tuple[Any, str]], columns: Indices) -> list[tuple[Any, str]]:
        (x, y, heading), radius = self.layout.pose[:, columns, None], self.shown[RADIUS, columns]
        middle, ahead = x + 1j * y, radius[:, None] * np.exp(1j * heading)
        return [(middle + ahead * points, kind) for points, kind in shapes]

    def _signals(self, columns: Indices) -> list[tuple[Points, str]]:
        """A lamp that is dark has no size, and a tone is a dot that grows."""
        lights, tone = (self.shown[row, columns, None] for row in (LIGHTS, TONE))
        design = self.bodies.design
        parts = [(0.5 * tone * _CIRCLE, "yellow")] * design.tone
        for n, led in enumerate(design.leds):
            lit = (lights.astype(int) & BITS[led.colour] * SIDES[led.side]) > 0
            place = {"front": 0.45, "rear": -0.45, "all": 0}[led.side]
            parts.insert(
                0, (lit * (place + (0.75 - abs(place) / 2 - 0.1 * n) * _CIRCLE), led.colour)
            )
        return parts

    def _fittings(self, column: int) -> list[tuple[Points, str]]:
        """The first is drawn on top."""
        bodies, parts = self.bodies, [(_NOSE, "front")]
        for sensor, aims in zip(bodies.design.sensors, bodies.aims, strict=True):
            if sensor.kind in ("infrared", "light", "sonar", "eye"):
                spots = 0.85 * np.exp(1j * aims[0, :, column])
                parts += [(spot + 0.12 * _CIRCLE, "sensor") for spot in spots]
        axle, wheel = (
            a[column] / bodies.radius_m[column] for a in (bodies.axle_m, bodies.wheel_radius_m)
        )
        tyre = wheel * _SQUARE.real + 0.1j * _SQUARE.imag
        return parts + [(tyre + side * axle / 2, "wheel") for side in (1j, -1j)]

    def overhead(self, column: int) -> Overhead:
        arena, layout = self.arena, self.layout
        size_m = np.multiply(arena.size_m, layout.scale[:, column])
        box = np.array([0, size_m[0], complex(*size_m), 1j * size_m[1]])
        shapes: list[tuple[Points, str]] = [(box, arena.floor)]
        pen_m = 0.004 * size_m.max()
        for patch, (x, y, half_width, half_depth, radius) in zip(
            arena.patches, layout.patches[..., column].T.tolist(), strict=True
        ):
            own = half_width * _SQUARE.real + 1j * half_depth * _SQUARE.imag + radius * _CIRCLE
            if x < FAR_M / 2:
                u, v = (x + own.real).clip(0, size_m[0]), (y + own.imag).clip(0, size_m[1])
                shapes.append((u + 1j * v, patch.colour))
                if patch.beacon:
                    shapes.append((x + 1j * y + BEACON_M * _CIRCLE, patch.beacon))
        x, y, along_x, along_y = layout.walls[..., column].astype(float)
        starts, ways, rows = x + 1j * y, along_x + 1j * along_y, wall_rows(arena)
        for number, wall in enumerate(arena.all_walls):
            if wall.solid:
                shapes.append((starts[rows == number], wall.colour))
                continue
            for start, way in zip(starts[rows == number], ways[rows == number], strict=True):
                pen = pen_m * way / abs(way) * (2 if wall.name else 1)
                ends = start + np.array([0, 0, way, way])
                sides = np.array([-1 + 1j, -1 - 1j, 1 - 1j, 1 + 1j])
                if wall.shape == "triangle":
                    ends, sides = start + way * np.array([0, 1, 0.5]), np.array([1j, 1j, -4j])
                shapes.append((ends + pen * sides, wall.colour))
        shapes += [
            (x + 1j * y + 5 * pen_m * _CIRCLE, "light") for x, y, _ in layout.lights[..., column].T
        ]
        shapes = [shape for shape in shapes if shape[0][0].real < FAR_M / 2]
        outlines, materials = zip(*shapes, strict=True)
        return Overhead(tuple(size_m), tuple(map(_pairs, outlines)), materials)


def _pairs(points: Points) -> Floats:
    return np.stack([points.real, points.imag], axis=-1, dtype=np.float32)
