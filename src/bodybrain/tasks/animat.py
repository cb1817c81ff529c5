"""An agent that no reading tells where it is, and that gets where it must be all the same."""

from colorsys import hsv_to_rgb
from typing import ClassVar

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats, Seeds
from bodybrain.core.noise import Noise
from bodybrain.core.pictures import Overhead, Picture
from bodybrain.core.protocols import Engine, Task, World
from bodybrain.core.records import Conditions, Failure, Port, Ports, Vitals
from bodybrain.core.seeds import generator
from bodybrain.core.settings import Count
from bodybrain.morphology.poles import BuiltIn


class Animat(Task):
    """A ring of cells, in which each colour occurs once on the left and once on the right. The
    agent sees its own cell's colour. A step on the left pays 1, and one on the right costs 1."""

    needs: ClassVar = frozenset({"built-in bodies"})
    physical: ClassVar = False
    batch: ClassVar = 4096

    control_step_s: float = Field(0.1, ge=1e-4, le=1)
    """Time between two decisions of the brain."""

    steps: Count = Field(200, ge=1, le=1_000_000)
    """Control steps in an episode."""

    colours: Count = Field(20, ge=2, le=1000)
    """Half as many as there are cells."""

    ring: Count = Field(0, ge=0)
    """The seed from which the order of the colours is drawn."""

    def ports(self, bodies: BuiltIn) -> Ports:
        sensors = (Port(f"colour{n}", (0.0,), "1 on this colour") for n in range(self.colours))
        meaning = "a cell anticlockwise above 0.1, and clockwise below -0.1"
        return Ports(tuple(sensors), (Port("move", (0.0,), meaning),))

    def cells(self) -> np.ndarray:
        """Their colours, anticlockwise from the top. So the left half comes first."""
        rng = generator(self.ring, "ring")
        return np.concatenate([rng.permutation(self.colours) for _ in range(2)])

    def world(self, bodies: BuiltIn, engine: Engine, conditions: Conditions) -> World:
        return _Ring(self, len(bodies))


class _Ring(World):
    def __init__(self, task: Animat, batch: int) -> None:
        self.running, self.failures = np.zeros(batch, bool), np.zeros(batch, np.int8)
        self.steps, self._cell = np.zeros((2, batch), np.int64)
        self._task, self._colours = task, task.cells()
        self._sights = np.eye(task.colours, dtype=np.float32)[:, self._colours]

    def reset(self, seeds: Seeds, which: Flags) -> None:
        share = (Noise(seeds, "start").uniform(1)[0].astype(float) + 1) / 2
        self._cell[which] = (share * len(self._colours))[which]
        self.running[which], self.steps[which], self.failures[which] = True, 0, Failure.NONE

    def observe(self) -> Floats:
        return self._sights.take(self._cell, axis=1)

    def step(self, actions: Floats) -> Floats:
        live = self.running.copy()
        self._cell += live & (actions[0] > 0.1)
        self._cell -= live & (actions[0] < -0.1)
        self._cell %= len(self._colours)
        self.steps += live
        self.failures[live & np.isnan(actions[0])] = Failure.NOT_FINITE
        self.running &= (self.steps < self._task.steps) & (self.failures == 0)
        return np.asarray(live * (2 * self._on_left() - 1))

    def measures(self) -> dict[str, Floats]:
        return {"ends_on_the_left": self._on_left()}

    def states(self) -> dict[str, Floats]:
        x, y = self._points(self._cell + 0.5, 0.8).T
        return {"cell": self._cell.astype(np.float32), "x_m": x, "y_m": y}

    def vitals(self) -> Vitals:
        return Vitals(np.ones(len(self._cell)), self._points(self._cell, 1).T, None, None, None)

    def picture(self, column: int) -> Picture:
        corners = np.arange(len(self._colours))[:, None] + np.array([0, 1, 1, 0])
        hues = (hsv_to_rgb(n / self._task.colours, 0.6, 0.95 - n % 2 / 4) for n in self._colours)
        fills = tuple("#" + bytes(round(255 * c) for c in hue).hex() for hue in hues)
        cells = tuple(self._points(corners, np.array([0.9, 0.9, 1.1, 1.1])))
        marker = self._points(self._cell[column] + np.array([0.5, 0, 1]), np.array([0.9, 0.7, 0.7]))
        none, ring = np.zeros((0, 2), np.float32), Overhead((2.2, 2.2), cells, fills)
        return Picture((), marker[None], none, np.zeros(1, bool), none, ("robot",), overhead=ring)

    def _on_left(self) -> Floats:
        return (self._cell < self._task.colours).astype(np.float32)

    def _points(self, cells: np.ndarray, radius: float | np.ndarray) -> Floats:
        angle = np.pi * cells / self._task.colours
        return np.stack([1.1 - radius * np.sin(angle), 1.1 + radius * np.cos(angle)], axis=-1)
