"""No brain at all."""

from typing import Any

import numpy as np
from numpy.random import Generator

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.protocols import Brains, Controller
from bodybrain.core.records import Ports


class NoBrain(Controller):
    """Every command is zero, and there are no genes. Only the body evolves."""

    normalise: bool = False
    """Unused."""

    def initial_genes(self, ports: Ports, count: int, rng: Generator) -> Floats:
        return np.zeros((count, 0), np.float32)

    def brains(self, genes: Floats, ports: Ports) -> Brains:
        return _Still(np.zeros((len(ports.motors), len(genes)), np.float32))

    def portable(self, genes: Floats, ports: Ports) -> tuple[type, dict[str, Any]]:
        return Zeros, {"motors": len(ports.motors)}


class Zeros:
    """Every command is zero."""

    def __init__(self, motors: int) -> None:
        self.motors = motors

    def reset(self) -> None:
        """There is no memory to clear."""

    def act(self, inputs: np.ndarray) -> np.ndarray:
        return np.zeros(self.motors)


class _Still(Brains):
    def __init__(self, zeros: Floats) -> None:
        self._zeros = zeros

    def act(self, observations: Floats, running: Flags) -> Floats:
        return self._zeros
