"""Continuous-time recurrent networks (Beer, 1995)."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from bodybrain.controllers.wired import (
    Tables,
    Wired,
    logistic,
    numbered,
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
    """tau dv/dt = -v + W [inputs, sigmoid(v + theta)], by Euler steps. A rate is 1 / tau."""

    def __init__(self, weights: list[list[float]], rates: list[float], motors: int) -> None:
        self.theta, self.weights = np.array(weights)[:, 0], np.array(weights)[:, 1:]
        self.rates, self.motors = np.array(rates), motors
        self.reset()

    def reset(self) -> None:
        self.v = np.zeros(len(self.rates))

    def act(self, inputs: np.ndarray) -> np.ndarray:
        fired = (1 + np.tanh((self.v + self.theta) / 2)) / 2
        self.v = self.v + self.rates * (self.weights @ np.concatenate([inputs, fired]) - self.v)
        return np.asarray(np.tanh((self.v + self.theta) / 2)[-self.motors :])


class CTRNN(Wired):
    """Leaky sigmoid units that all read each other, each with a time constant of its own. The last
    are the motors'."""

    network: ClassVar = Network

    units: Count = Field(6, ge=0, le=1024)
    """Hidden units."""

    slowest_steps: float = Field(50.0, ge=1, le=1e6)
    """Time constants run from one control step to this many."""

    weight_gain: float = Field(5.0, gt=0, le=100)
    """Multiplies the genes of weights and biases. A sigmoid needs large ones to do anything."""

    def neurons(self, ports: Ports) -> tuple[str, ...]:
        return numbered("hidden", self.units)

    def shapes(self, ports: Ports) -> dict[str, tuple[int, ...]]:
        units = self.units + len(ports.motors)
        return {"weights": (units, 1 + len(ports.sensors) + units), "times": (units,)}

    def express(self, genes: Tables) -> Tables:
        rates = self.slowest_steps ** -logistic(genes["times"])
        return {"weights": self.weight_gain * genes["weights"], "rates": rates}

    def options(self, ports: Ports) -> dict[str, Any]:
        return {"motors": len(ports.motors)}

    def program(self, ports: Ports) -> tuple[Callable[..., None], Sequence[int], int]:
        return _step, (), len(ports.sensors) + 2 * (self.units + len(ports.motors))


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
    """The memory is the inputs, the outputs and the potentials."""
    sensors, units = sizes[0], len(gates) + sizes[1]
    width = 1 + sensors + units
    for block in range(len(weights)):
        if not any_lane(load(running, 0, block)):
            continue
        own, values = weights[block], memory[block]
        take_inputs(inputs, block, values)
        for unit in range(units):
            fired = sigmoid(load(values, sensors + units + unit, 0) + load(own, unit * width, 0))
            store(values, sensors + unit, 0, fired * (gates[unit] if unit < len(gates) else 1.0))
        for unit in range(units):
            theta, v = load(own, unit * width, 0), load(values, sensors + units + unit, 0)
            drive = weigh(own, unit * width, values, 0, width - 1) - theta
            v += load(own, units * width + unit, 0) * (drive - v)
            store(values, sensors + units + unit, 0, v)
            if unit >= len(gates):
                store(actions, unit - len(gates), block, tanh(0.5 * (v + theta)))
