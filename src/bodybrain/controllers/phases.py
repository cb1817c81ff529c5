"""Open-loop control: every motor follows the task's clock, each with a phase of its own."""

from typing import Any, ClassVar, Literal

import numpy as np
from numpy.random import Generator

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.jit import kernel
from bodybrain.core.protocols import Brains, Controller
from bodybrain.core.records import Ports, Substrate
from bodybrain.core.seeds import generator

CLOCK = ("clock.sin", "clock.cos")


class Phases(Controller):
    """A sine for each motor. It senses nothing but the clock, so it fits any body on the grid."""

    provides: ClassVar = Controller.provides | {"a substrate"}
    needs: ClassVar = frozenset({"a clock"})

    normalise: bool = False
    """Standardise the clock, which then swings by 1.4 and not 1."""

    phases: Literal["evolved", "zero", "scattered"] = "evolved"
    """"zero" puts all motors in step. "scattered" gives each a random phase that never changes."""

    def cycles(self, genes: Floats, ports: Ports) -> Floats:
        """(batch, motors): each motor's phase, as a share of a cycle."""
        if self.phases == "evolved":
            return genes
        fixed = generator(0, "phases").random(len(ports.motors), np.float32)
        return np.tile(fixed * (self.phases == "scattered"), (len(genes), 1))

    def initial_genes(self, ports: Ports, count: int, rng: Generator) -> Floats:
        return rng.random((count, self._genes(ports)), np.float32) - 0.5

    def brains(self, genes: Floats, ports: Ports) -> Brains:
        return _Sines(self.cycles(genes, ports), _clock(ports))

    def portable(self, genes: Floats, ports: Ports) -> tuple[type, dict[str, Any]]:
        cycles = self.cycles(genes[None], ports)[0]
        return Sines, {"cycles": cycles.tolist(), "clock": _clock(ports)}

    def substrate(self, ports: Ports) -> Substrate:
        places = ports.places()[1][: self._genes(ports)]
        return Substrate(places, places, np.zeros(len(places), np.intp), np.full(len(places), 0.5))

    def _genes(self, ports: Ports) -> int:
        return len(ports.motors) if self.phases == "evolved" else 0


def _clock(ports: Ports) -> list[int]:
    names = [port.name for port in ports.sensors]
    return [names.index(name) for name in CLOCK]


class Sines:
    """The clock's sine, ahead by a share of a cycle for each motor."""

    def __init__(self, cycles: list[float], clock: list[int]) -> None:
        self.phases, self.clock = 2 * np.pi * np.array(cycles), clock

    def reset(self) -> None:
        """There is no memory to clear."""

    def act(self, inputs: np.ndarray) -> np.ndarray:
        sin, cos = inputs[self.clock]
        return np.asarray(sin * np.cos(self.phases) + cos * np.sin(self.phases))


class _Sines(Brains):
    def __init__(self, cycles: Floats, clock: list[int]) -> None:
        # In float64, so that the bits do not depend on where a value falls in numpy's vectors.
        phases = 2 * np.pi * np.array(cycles.T, float, order="C")
        self._cos, self._sin = (f(phases).astype(np.float32) for f in (np.cos, np.sin))
        self._clock, self._actions = clock, np.empty(phases.shape, np.float32)

    def act(self, observations: Floats, running: Flags) -> Floats:
        sin, cos = self._clock
        _shift(observations[sin], observations[cos], self._sin, self._cos, self._actions)
        return self._actions


@kernel
def _shift(sin: Floats, cos: Floats, by_sin: Floats, by_cos: Floats, actions: Floats) -> None:
    for motor in range(len(actions)):
        for column in range(len(sin)):
            shifted = sin[column] * by_cos[motor, column] + cos[column] * by_sin[motor, column]
            actions[motor, column] = shifted
