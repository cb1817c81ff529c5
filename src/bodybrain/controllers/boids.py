"""Reynolds's three rules of flocking (1987), wired by hand."""

import math
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Brains, Controller
from bodybrain.core.records import Ports

WALLS = 8.0
"""The weight of an infrared reading, against the rules'."""
CRUISE = 0.5
"""Of the top speed."""


class Boid:
    """Turns towards a weighted sum of its inputs. They may have a column for each of many."""

    def __init__(self, weights: list[list[float]], speed: float, turn: float, motors: int) -> None:
        self.weights, self.speed, self.turn, self.motors = weights, speed, turn, motors

    def reset(self) -> None:
        """There is no memory to clear."""

    def act(self, inputs: np.ndarray) -> np.ndarray:
        ahead, left = (sum(w * x for w, x in zip(row, inputs, strict=True)) for row in self.weights)
        turn = self.turn * np.clip(np.arctan2(left, ahead + 1e-6), -1, 1)
        return np.array([self.speed - turn, self.speed + turn, *[0 * turn] * (self.motors - 2)])


class Boids(Controller):
    """At a constant speed, steer away from neighbours, along their heading and towards their
    middle, and away from what the infrared senses. There are no genes."""

    needs: ClassVar = frozenset({"wheeled bodies"})

    normalise: bool = False
    """Standardise each sensor by its mean and deviation over the run so far."""

    separation: float = Field(1.5, ge=0, le=100)
    """The weight of keeping apart."""

    alignment: float = Field(1.0, ge=0, le=100)
    """The weight of matching headings."""

    cohesion: float = Field(1.0, ge=0, le=100)
    """The weight of keeping together."""

    turn: float = Field(0.04, gt=0, le=0.5)
    """The most by which a wheel departs from half its top speed, as a share of that top speed."""

    def initial_genes(self, ports: Ports, count: int, rng: Generator) -> Floats:
        if not any(port.name.startswith("flock") for port in ports.sensors):
            raise UserError('A boid must sense its flock. Add { kind = "flock" } to its sensors.')
        return np.zeros((count, 0), np.float32)

    def brains(self, genes: Floats, ports: Ports) -> Brains:
        return _Flying(Boid(**self.portable(genes[0], ports)[1]))

    def portable(self, genes: Floats, ports: Ports) -> tuple[type, dict[str, Any]]:
        rules = {"away": self.separation, "heading": self.alignment, "middle": self.cohesion}
        weights = np.zeros((2, len(ports.sensors)))
        for number, port in enumerate(ports.sensors):
            if port.name.startswith("flock"):
                rule, _, axis = port.kind.partition(" ")
                weights[int(axis == "left"), number] = rules[rule]
            elif port.name.startswith("infrared") and port.position[0] > 0:
                weights[:, number] = -WALLS * np.array(port.position) / math.hypot(*port.position)
        wheels = {"speed": CRUISE, "turn": self.turn, "motors": len(ports.motors)}
        return Boid, {"weights": weights.tolist(), **wheels}


class _Flying(Brains):
    def __init__(self, boid: Boid) -> None:
        self._boid = boid

    def act(self, observations: Floats, running: Flags) -> Floats:
        return self._boid.act(observations).astype(np.float32)
