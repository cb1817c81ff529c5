"""Lesions: a brain with some of its sensors, neurons or motors held at zero."""

from collections.abc import Sequence

import numpy as np

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.errors import index_of
from bodybrain.core.forwarding import Wrapped
from bodybrain.core.protocols import Brains
from bodybrain.core.records import Ports


class Silenced(Wrapped):
    def __init__(
        self, brains: Brains, ports: Ports, neurons: Sequence[str], silent: Sequence[str]
    ) -> None:
        """A silent sensor reads a raw zero, before any normalisation."""
        names = [*(port.name for port in ports.sensors + ports.motors), *neurons]
        marked = np.zeros(len(names), bool)
        marked[[index_of(name, names, "sensor, neuron or motor") for name in silent]] = True
        ends = np.cumsum([len(ports.sensors), len(ports.motors)])
        super().__init__(brains)
        self._sensors, self._motors, inner = np.split(marked[:, None], ends)
        if inner.any():
            brains.silence(np.flatnonzero(inner))

    def act(self, observations: Floats, running: Flags) -> Floats:
        actions = self._brains.act(np.where(self._sensors, 0, observations), running)
        return np.where(self._motors, 0, actions)
