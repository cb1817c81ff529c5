"""A feed-forward network of tanh units."""

from itertools import pairwise
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field

from bodybrain.controllers.weighted import Weighted
from bodybrain.controllers.wired import numbered
from bodybrain.core.arrays import WIDTH, Flags, Floats, Indices
from bodybrain.core.jit import kernel
from bodybrain.core.lanemath import tanh
from bodybrain.core.lanes import aligned_zeros, any_lane, load, store
from bodybrain.core.protocols import Brains, Controller
from bodybrain.core.records import Ports, Substrate
from bodybrain.core.settings import Count


class FeedForward(Weighted):
    """Layers of tanh units and a linear output, with no memory.

    The genes are all the biases, layer by layer, and then the weights, a row for each unit.
    """

    provides: ClassVar = Controller.provides | {"a substrate"}

    hidden: tuple[Annotated[Count, Field(ge=1, le=1024)], ...] = Field((50,), max_length=8)
    """Units in each hidden layer. An empty list gives a linear controller."""

    output_gain: float = Field(0.01, gt=0, le=10)
    """The length of each motor's row of "unit" weights at the start."""

    def initial_genes(self, ports: Ports, count: int, rng: Generator) -> Floats:
        sizes = self._sizes(ports)
        genes = [np.zeros((count, sum(sizes[1:])), np.float32)]
        for inputs, units in pairwise(sizes):
            weights = rng.standard_normal((count, units, inputs), np.float32)
            weights /= np.linalg.norm(weights, axis=2, keepdims=True)
            if self.first_weights != "unit":
                weights = self.other_weights(weights.shape, rng)
            genes.append(weights.reshape(count, -1))
        genes[-1] *= self.output_gain if self.first_weights == "unit" else 1
        return np.hstack(genes)

    def brains(self, genes: Floats, ports: Ports) -> Brains:
        return _Networks(genes, self._sizes(ports))

    def neurons(self, ports: Ports) -> tuple[str, ...]:
        return numbered("hidden", sum(self.hidden))

    def portable(self, genes: Floats, ports: Ports) -> tuple[type, dict[str, Any]]:
        sizes = self._sizes(ports)
        shapes = [(units,) for units in sizes[1:]] + [(b, a) for a, b in pairwise(sizes)]
        pieces = np.split(genes, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        lists = [piece.reshape(shape).tolist() for piece, shape in zip(pieces, shapes, strict=True)]
        return Network, {"biases": lists[: len(sizes) - 1], "weights": lists[len(sizes) - 1 :]}

    def substrate(self, ports: Ports) -> Substrate:
        """Sensors and motors sit where they are on the body, and each hidden layer on a ring."""
        sensors, motors = ports.places()
        layers = [sensors]
        for size in self.hidden:
            turn = 2 * np.pi * np.arange(size) / size
            ring = np.stack([np.cos(turn), np.sin(turn), 0 * turn], axis=1, dtype=np.float32)
            layers.append(0.7 * ring[:, : motors.shape[1]])
        layers.append(motors)
        kind = 1 + np.unique([port.kind for port in ports.sensors], return_inverse=True)[1]
        units = np.concatenate(layers[1:])
        genes = [(units, units, np.zeros(len(units), np.intp), np.ones(len(units)))]
        for below, above in pairwise(layers):
            # Each kind of input weighs the same, however many of them there are.
            gain = 1 / np.bincount(kind)[kind]
            sources, targets = np.tile(below, (len(above), 1)), above.repeat(len(below), axis=0)
            genes.append((sources, targets, np.tile(kind, len(above)), np.tile(gain, len(above))))
            kind = np.full(len(above), kind.max() + 1)
        return Substrate(*(np.concatenate(column) for column in zip(*genes, strict=True)))

    def _sizes(self, ports: Ports) -> tuple[int, ...]:
        return len(ports.sensors), *self.hidden, len(ports.motors)


class Network:
    """Layers of tanh units and a linear output."""

    def __init__(self, biases: list[list[float]], weights: list[list[list[float]]]) -> None:
        self.layers = [(np.array(w), np.array(b)) for w, b in zip(weights, biases, strict=True)]

    def reset(self) -> None:
        """There is no memory to clear."""

    def act(self, inputs: np.ndarray) -> np.ndarray:
        for weights, biases in self.layers[:-1]:
            inputs = np.tanh(weights @ inputs + biases)
        weights, biases = self.layers[-1]
        return np.asarray(weights @ inputs + biases)


class _Networks(Brains):
    def __init__(self, genes: Floats, sizes: tuple[int, ...]) -> None:
        batch, count = genes.shape
        self._sizes = np.array(sizes)
        self._genes = aligned_zeros((batch // WIDTH, count, WIDTH))
        self._genes[:] = genes.reshape(-1, WIDTH, count).swapaxes(1, 2)
        self._units = aligned_zeros((sum(sizes), WIDTH))
        self._actions = aligned_zeros((sizes[-1], batch))

    def activity(self) -> Floats:
        return self._units[self._sizes[0] : self._sizes[:-1].sum()]

    def silence(self, neurons: Indices) -> None:
        """A unit with no bias and no weights gives zero."""
        fan_ins = self._sizes[:-1].repeat(self._sizes[1:])
        ends = len(fan_ins) + fan_ins.cumsum()
        for unit in neurons:
            self._genes[:, unit] = self._genes[:, ends[unit] - fan_ins[unit] : ends[unit]] = 0

    def act(self, observations: Floats, running: Flags) -> Floats:
        _forward(self._genes, self._sizes, observations, running[None], self._units, self._actions)
        return self._actions


@kernel
def _forward(
    genes: Floats,
    sizes: Indices,
    observations: Floats,
    running: Flags,
    units: Floats,
    actions: Floats,
) -> None:
    sensors = sizes[0]
    for block in range(len(genes)):
        if not any_lane(load(running, 0, block)):
            continue
        own = genes[block]
        for sensor in range(sensors):
            store(units, sensor, 0, load(observations, sensor, block))
        first, weight = 0, len(units) - sensors
        for layer in range(1, len(sizes)):
            end = first + sizes[layer - 1]
            for unit in range(end, end + sizes[layer]):
                drive = load(own, unit - sensors, 0)
                for source in range(first, end):
                    drive += load(own, weight, 0) * load(units, source, 0)
                    weight += 1
                if layer < len(sizes) - 1:
                    store(units, unit, 0, tanh(drive))
                else:
                    store(actions, unit - end, block, drive)
            first = end
