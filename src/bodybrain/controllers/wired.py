"""What the controllers of a fixed shape share: named tables of genes, and a kernel on lanes.

Each has a class in plain numpy that states its equations, and that `export` writes.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.random import Generator

from bodybrain.controllers.weighted import Weighted
from bodybrain.core.arrays import WIDTH, Doubles, Flags, Floats, Indices
from bodybrain.core.jit import inline
from bodybrain.core.lanemath import tanh
from bodybrain.core.lanes import Lanes, aligned_zeros, load, store
from bodybrain.core.protocols import Brains
from bodybrain.core.records import Ports

Tables: TypeAlias = dict[str, Doubles]
"""Each starts with the batch. A row of weights starts with its unit's bias."""


class Wired(Weighted):
    """The kernel is called as `(weights, sizes, gates, inputs, running, memory, actions)`.

    `weights` and `memory` are (blocks, rows, 16), and the weights are the tables in their order.
    `sizes` starts with the counts of sensors and motors. `gates` is 0 for a silenced neuron.
    """

    network: ClassVar[type]
    """Called with the tables, and with `options`."""

    @abstractmethod
    def shapes(self, ports: Ports) -> dict[str, tuple[int, ...]]:
        """Of the tables of genes, in their order."""

    @abstractmethod
    def program(self, ports: Ports) -> tuple[Callable[..., None], Sequence[int], int]:
        """The kernel, its further sizes, and its rows of memory."""

    def express(self, genes: Tables) -> Tables:
        """The tables that the network runs on."""
        return genes

    def options(self, ports: Ports) -> dict[str, Any]:
        return {}

    def activity(self, memory: Floats, ports: Ports) -> Floats:
        """The neurons' rows, from a block's memory. By default they follow the inputs."""
        return memory[len(ports.sensors) :][: len(self.neurons(ports))]

    def initial_genes(self, ports: Ports, count: int, rng: Generator) -> Floats:
        """Rows of weights have a length of about 1, and any other gene a deviation of 1."""
        genes = []
        for name, shape in self.shapes(ports).items():
            table = rng.standard_normal((count, *shape), np.float32)
            if name.endswith("weights"):
                table *= shape[-1] ** -0.5
                if self.first_weights != "unit":
                    table = self.other_weights(table.shape, rng)
                table[..., 0] = 0
            genes.append(table.reshape(count, math.prod(shape)))
        return np.hstack(genes)

    def brains(self, genes: Floats, ports: Ports) -> Brains:
        tables = [table.reshape(len(genes), -1) for table in self._tables(genes, ports).values()]
        return _Running(self, np.hstack(tables), ports)

    def portable(self, genes: Floats, ports: Ports) -> tuple[type, dict[str, Any]]:
        tables = {name: a[0].tolist() for name, a in self._tables(genes[None], ports).items()}
        return self.network, tables | self.options(ports)

    def _tables(self, genes: Floats, ports: Ports) -> Tables:
        shapes = self.shapes(ports)
        ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
        # In float64, so that the bits do not depend on where a value falls in numpy's vectors.
        pieces = zip(shapes.items(), np.split(genes.astype(float), ends[:-1], axis=1), strict=True)
        return self.express({name: a.reshape(len(a), *shape) for (name, shape), a in pieces})


class Gated(Wired):
    """A recurrent layer whose `units` have several `rows` of weights each, and then the motors."""

    rows: ClassVar[int]
    units: int

    def neurons(self, ports: Ports) -> tuple[str, ...]:
        return numbered("hidden", self.units)

    def shapes(self, ports: Ports) -> dict[str, tuple[int, ...]]:
        return {
            "cell_weights": (self.units, self.rows, 1 + len(ports.sensors) + self.units),
            "motor_weights": (len(ports.motors), 1 + self.units),
        }


class _Running(Brains):
    def __init__(self, controller: Wired, weights: Doubles, ports: Ports) -> None:
        self._controller, self._ports = controller, ports
        self._kernel, sizes, rows = controller.program(ports)
        blocks, count = len(weights) // WIDTH, weights.shape[1]
        self._weights = aligned_zeros((blocks, count, WIDTH))
        self._weights[:] = weights.reshape(blocks, WIDTH, count).swapaxes(1, 2)
        self._gates = np.ones(len(controller.neurons(ports)), np.float32)
        self._sizes = np.array([len(ports.sensors), len(ports.motors), *sizes])
        self._memory = aligned_zeros((blocks, rows, WIDTH))
        self._actions = aligned_zeros((len(ports.motors), len(weights)))

    def reset(self, which: Flags) -> None:
        np.copyto(self._memory, 0, where=which.reshape(-1, 1, WIDTH))

    def activity(self) -> Floats:
        return self._controller.activity(self._memory[-1], self._ports)

    def silence(self, neurons: Indices) -> None:
        self._gates[neurons] = 0

    def act(self, observations: Floats, running: Flags) -> Floats:
        fixed = self._weights, self._sizes, self._gates
        self._kernel(*fixed, observations, running[None], self._memory, self._actions)
        return self._actions


def numbered(kind: str, count: int) -> tuple[str, ...]:
    return tuple(f"{kind}{number}" for number in range(count))


def logistic(genes: Doubles) -> Doubles:
    return np.asarray((1 + np.tanh(genes / 2)) / 2)


@inline
def take_inputs(inputs: Floats, block: int, memory: Floats) -> None:
    """The first rows of a block's memory are its inputs."""
    for sensor in range(len(inputs)):
        store(memory, sensor, 0, load(inputs, sensor, block))


@inline
def weigh(weights: Floats, first: int, memory: Floats, start: int, count: int) -> Lanes:
    """The bias at `first`, plus the weights after it times `count` rows of memory from `start`."""
    drive = load(weights, first, 0)
    for source in range(count):
        drive += load(weights, first + 1 + source, 0) * load(memory, start + source, 0)
    return drive


@inline
def read_out(
    weights: Floats, memory: Floats, start: int, count: int, actions: Floats, block: int
) -> None:
    """A tanh unit for each motor, whose rows are the last of the weights."""
    first = len(weights) - len(actions) * (1 + count)
    for motor in range(len(actions)):
        drive = weigh(weights, first + motor * (1 + count), memory, start, count)
        store(actions, motor, block, tanh(drive))


@inline
def copy_rows(memory: Floats, source: int, target: int, count: int) -> None:
    for row in range(count):
        store(memory, target + row, 0, load(memory, source + row, 0))


@inline
def sigmoid(value: Lanes) -> Lanes:
    return 0.5 + 0.5 * tanh(0.5 * value)
