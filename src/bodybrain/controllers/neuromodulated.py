"""Regulatory units, after Petrosino, Parisi and Nolfi (2013)."""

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
    weigh,
)
from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.jit import kernel
from bodybrain.core.lanemath import tanh
from bodybrain.core.lanes import any_lane, load, store
from bodybrain.core.records import Ports
from bodybrain.core.settings import Count


class Network:
    """Each hidden unit has a row of its own, and one for the logistic unit that scales it."""

    def __init__(
        self, cell_weights: list[list[list[float]]], motor_weights: list[list[float]]
    ) -> None:
        self.pairs, self.motors = np.array(cell_weights), np.array(motor_weights)
        self.reset()

    def reset(self) -> None:
        self.h = np.zeros(len(self.pairs))

    def act(self, inputs: np.ndarray) -> np.ndarray:
        drive, regulation = (self.pairs @ np.concatenate([[1], inputs, self.h])).T
        self.h = np.tanh(drive) * (1 + np.tanh(regulation / 2)) / 2
        return np.asarray(np.tanh(self.motors @ np.append(1, self.h)))


class Neuromodulated(Gated):
    """Recurrent tanh units, each of which a logistic partner turns up or down, and a tanh unit for
    each motor."""

    network: ClassVar = Network
    rows: ClassVar = 2

    units: Count = Field(10, ge=1, le=1024)
    """Pairs of hidden units."""

    def program(self, ports: Ports) -> tuple[Callable[..., None], Sequence[int], int]:
        return _step, (), len(ports.sensors) + 2 * self.units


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
    sensors, units = sizes[0], len(gates)
    count = sensors + units
    for block in range(len(weights)):
        if not any_lane(load(running, 0, block)):
            continue
        own, values = weights[block], memory[block]
        take_inputs(inputs, block, values)
        for unit in range(units):
            drive = weigh(own, 2 * unit * (1 + count), values, 0, count)
            regulation = weigh(own, (2 * unit + 1) * (1 + count), values, 0, count)
            store(values, count + unit, 0, tanh(drive) * sigmoid(regulation) * gates[unit])
        copy_rows(values, count, sensors, units)
        read_out(own, values, sensors, units, actions, block)
