"""Vehicles that are wired by hand: Braitenberg's (1984), and one in Brooks's layers (1986)."""

from typing import Any, ClassVar, Literal

import numpy as np
from numpy.random import Generator
from pydantic import field_validator

from bodybrain.core.arrays import WIDTH, Flags, Floats, Indices
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Brains, Controller
from bodybrain.core.records import Ports

Layer = tuple[list[float], list[float], list[float]]
"""Rows for its trigger and the two wheels. Each is a bias, and then the weights of the light on the
left and the right, and of the infrared on the left and the right."""

_ALWAYS = [1.0, 0, 0, 0, 0]
VEHICLES: dict[str, list[Layer]] = {
    "1": [(_ALWAYS, [0.1, 0.5, 0.5, 0, 0], [0.1, 0.5, 0.5, 0, 0])],
    "2a": [(_ALWAYS, [0.1, 1, 0, 0, 0], [0.1, 0, 1, 0, 0])],
    "2b": [(_ALWAYS, [0.1, 0, 1, 0, 0], [0.1, 1, 0, 0, 0])],
    "3a": [(_ALWAYS, [1, -1.5, 0, 0, 0], [1, 0, -1.5, 0, 0])],
    "3b": [(_ALWAYS, [1, 0, -1.5, 0, 0], [1, -1.5, 0, 0, 0])],
    "mixed": [(_ALWAYS, [0.3, 0, 1, 0, -3], [0.3, 1, 0, -2, 0])],
    "subsumption": [
        ([-0.25, 0, 0, 0, 1], [-0.5, 0, 0, 0, 0], [0.5, 0, 0, 0, 0]),
        ([-0.25, 0, 0, 1, 0], [0.5, 0, 0, 0, 0], [0.1, 0, 0, 0, 0]),
        ([-1.2, 1, 1, 0, 0], [0, 0, 0, 0, 0], [0, 0, 0, 0, 0]),
        ([-0.05, 1, 1, 0, 0], [0.6, -1, 1, 0, 0], [0.6, 1, -1, 0, 0]),
        (_ALWAYS, [0.8, 0, 0, 0, 0], [0.5, 0, 0, 0, 0]),
    ],
}
LAYERS = ("veer left", "veer right", "rest", "seek light", "wander")


class Vehicle:
    """Each sense is the highest reading of a group of sensors. The first layer whose trigger is
    over zero drives the wheels. The inputs may have a column for each of many robots."""

    def __init__(self, groups: list[list[int]], layers: list[list[list[float]]]) -> None:
        self.groups, self.layers = groups, np.array(layers)

    def reset(self) -> None:
        """There is no memory to clear."""

    def act(self, inputs: np.ndarray) -> np.ndarray:
        senses = [1 + 0 * inputs[0], *(inputs[group].max(0, initial=0) for group in self.groups)]
        terms = (np.multiply.outer(self.layers[..., n], sense) for n, sense in enumerate(senses))
        drives = np.array(sum(terms))
        self.active = np.argmax(drives[:, 0] > 0, axis=0)
        return np.asarray(np.choose(self.active, drives[:, 1:]))


class Braitenberg(Controller):
    """Sensors on the front half of each side, wired straight to the wheels. There are no genes."""

    needs: ClassVar = frozenset({"wheeled bodies"})

    normalise: bool = False
    """Standardise each sensor by its mean and deviation over the run so far."""

    vehicle: Literal["1", "2a", "2b", "3a", "3b", "mixed", "subsumption"] = "2b"
    """1 goes straight, and lingers in the dark. 2a flees the light and 2b charges at it. 3a stops
    facing it, and 3b slows and turns away. "mixed" is 2b with infrared that steers it round things.
    "subsumption" has layers that avoid things, rest at the light, seek it, and wander."""

    @field_validator("vehicle", mode="before")
    @classmethod
    def _as_text(cls, vehicle: object) -> object:
        return "1" if vehicle == 1 else vehicle

    def initial_genes(self, ports: Ports, count: int, rng: Generator) -> Floats:
        self._groups(ports)
        return np.zeros((count, 0), np.float32)

    def neurons(self, ports: Ports) -> tuple[str, ...]:
        return LAYERS if self.vehicle == "subsumption" else ()

    def brains(self, genes: Floats, ports: Ports) -> Brains:
        return _Driving(Vehicle(**self.portable(genes[0], ports)[1]), len(self.neurons(ports)))

    def portable(self, genes: Floats, ports: Ports) -> tuple[type, dict[str, Any]]:
        idle = [[0.0] * 5] * (len(ports.motors) - 2)
        layers = [[*layer, *idle] for layer in VEHICLES[self.vehicle]]
        return Vehicle, {"groups": self._groups(ports), "layers": layers}

    def _groups(self, ports: Ports) -> list[list[int]]:
        groups, wired = [], np.any(VEHICLES[self.vehicle], axis=(0, 1))[1:]
        for kind in ("light", "infrared"):
            for side, sign in (("left", 1), ("right", -1)):
                groups.append(
                    [
                        number
                        for number, port in enumerate(ports.sensors)
                        if port.name.startswith(kind)
                        and port.position[0] > 0
                        and sign * port.position[1] > 0
                    ]
                )
                if wired[len(groups) - 1] and not groups[-1]:
                    raise UserError(
                        f"Vehicle {self.vehicle} needs '{kind}' sensing on its front {side}. "
                        f'Add {{ kind = "{kind}", bearings_deg = [45, -45] }} to encoding.sensors.'
                    )
        return groups


class _Driving(Brains):
    def __init__(self, vehicle: Vehicle, neurons: int) -> None:
        self._vehicle, self._neurons = vehicle, neurons

    def act(self, observations: Floats, running: Flags) -> Floats:
        return self._vehicle.act(observations).astype(np.float32)

    def activity(self) -> Floats:
        return np.asarray(np.arange(self._neurons)[:, None] == self._vehicle.active[-WIDTH:], "f4")

    def silence(self, neurons: Indices) -> None:
        """A silent layer is never triggered. The last drives even so, and stands still."""
        self._vehicle.layers[neurons] = 0
