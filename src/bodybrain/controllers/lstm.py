"""Long short-term memory (Hochreiter and Schmidhuber, 1997), with forget gates."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from bodybrain.controllers.wired import (
    Gated,
    copy_rows,
    read_out,
    sigmoid,
    take_inputs,
)
from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lanemath import tanh
from bodybrain.core.lanes import Lanes, any_lane, load, store
from bodybrain.core.records import Ports
from bodybrain.core.settings import Count


class Network:
    """Each cell has rows for its forget, input and output gates, and for its candidate."""

    def __init__(
        self, cell_weights: list[list[list[float]]], motor_weights: list[list[float]]
    ) -> None:
        self.cells, self.motors = np.array(cell_weights), np.array(motor_weights)
        self.reset()

    def reset(self) -> None:
        self.c, self.h = np.zeros((2, len(self.cells)))

    def act(self, inputs: np.ndarray) -> np.ndarray:
        drives = (self.cells @ np.concatenate([[1], inputs, self.h])).T
        forget, write, read = (1 + np.tanh((drives[:3] + np.eye(3, 1)) / 2)) / 2
        self.c = forget * self.c + write * np.tanh(drives[3])
        self.h = read * np.tanh(self.c)
        return np.asarray(np.tanh(self.motors @ np.append(1, self.h)))


class LSTM(Gated):
    """A layer of memory cells, and a tanh unit for each motor. A forget gate's bias is 1 more than
    its gene."""

    network: ClassVar = Network
    rows: ClassVar = 4

    units: Count = Field(10, ge=1, le=1024)
    """Memory cells."""

    def program(self, ports: Ports) -> tuple[Callable[..., None], Sequence[int], int]:
        return _step, (), len(ports.sensors) + 3 * self.units


@kernel
def _step(
    weights: Floats,
    sizes: Indices,
    gates: Floats,
    inputs: Floats,
    running: Flags,
    memory: Floats,
    actions: Floats,
) -> None:
    """The memory is the inputs, the outputs, the next outputs and the cells."""
    sensors, units = sizes[0], len(gates)
    count = sensors + units
    for block in range(len(weights)):
        if not any_lane(load(running, 0, block)):
            continue
        own, values = weights[block], memory[block]
        take_inputs(inputs, block, values)
        for unit in range(units):
            f, i, o, g = _drives(own, 4 * unit * (1 + count), values, count)
            cell = sigmoid(f + 1) * load(values, count + units + unit, 0) + sigmoid(i) * tanh(g)
            store(values, count + units + unit, 0, cell)
            store(values, count + unit, 0, sigmoid(o) * tanh(cell) * gates[unit])
        copy_rows(values, count, sensors, units)
        read_out(own, values, sensors, units, actions, block)


@inline
def _drives(
    weights: Floats, f: int, values: Floats, count: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Four sums in one loop, so that none waits on its own last addition."""
    i, o, g = f + 1 + count, f + 2 * (1 + count), f + 3 * (1 + count)
    forget, write = load(weights, f, 0), load(weights, i, 0)
    read, candidate = load(weights, o, 0), load(weights, g, 0)
    for source in range(1, 1 + count):
        value = load(values, source - 1, 0)
        forget += load(weights, f + source, 0) * value
        write += load(weights, i + source, 0) * value
        read += load(weights, o + source, 0) * value
        candidate += load(weights, g + source, 0) * value
    return forget, write, read, candidate
