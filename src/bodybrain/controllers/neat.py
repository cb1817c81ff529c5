"""A network whose shape evolves, by NEAT's operators. A batch may hold sixteen different shapes."""

from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from bodybrain.controllers import topology
from bodybrain.controllers.topology_variation import NEURONS, Growth, Topologies
from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.lanes import aligned_zeros
from bodybrain.core.protocols import Brains, Controller
from bodybrain.core.records import Ports


class NEATController(Growth, Controller):
    """Tanh units that start with four links to each motor, and gain nodes and links."""

    provides: ClassVar = frozenset()

    def variation(self, ports: Ports) -> Topologies:
        return Topologies(self, len(ports.sensors), len(ports.motors), NEURONS)

    def initial_genes(self, ports: Ports, count: int, rng: Generator) -> Floats:
        return self.variation(ports).random(count, rng)

    def brains(self, genes: Floats, ports: Ports) -> Brains:
        return _Networks(genes, self.variation(ports).layout)

    def portable(self, genes: Floats, ports: Ports) -> tuple[type, dict[str, Any]]:
        nodes, links = self.variation(ports).layout.tables(genes)
        groups = np.split(links, nodes[:-1, topology.FAN_IN].astype(int).cumsum())
        units = [
            (bias, [(int(source), weight) for source, weight, on in group.tolist() if on])
            for bias, group in zip(nodes[:, topology.BIAS].tolist(), groups, strict=True)
        ]
        return Network, {"units": units, "motors": len(ports.motors)}


class Network:
    """Tanh units in order. Each has a bias, and links from inputs and earlier units."""

    def __init__(self, units: list[tuple[float, list[tuple[int, float]]]], motors: int) -> None:
        self.units, self.motors = units, motors

    def reset(self) -> None:
        """There is no memory to clear."""

    def act(self, inputs: np.ndarray) -> np.ndarray:
        values = list(inputs)
        for bias, links in self.units:
            drive = bias + sum(values[source] * weight for source, weight in links)
            values.append(np.tanh(2.5 * drive))
        return np.array(values[-self.motors :])


class _Networks(Brains):
    def __init__(self, genes: Floats, layout: topology.Layout) -> None:
        self._rows, self._layout = np.ascontiguousarray(genes), layout
        self._values = topology.scratch(layout)
        self._actions = aligned_zeros((layout.outputs, len(genes)))

    def act(self, observations: Floats, running: Flags) -> Floats:
        topology.act(self._rows, self._layout, observations, running, self._values, self._actions)
        return self._actions
