"""Discrete-time recurrent networks."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from bodybrain.controllers.wired import (
    Wired,
    copy_rows,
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
    """Layers that update in turn. Each reads a span of the inputs, hidden units and motor units."""

    def __init__(
        self, spans: list[list[int]], motors: int, logistic: bool, **layers: list[list[float]]
    ) -> None:
        self.layers = [np.array(weights) for weights in layers.values()]
        self.spans, self.motors, self.logistic = spans, motors, logistic
        self.reset()

    def reset(self) -> None:
        self.units = np.zeros(sum(map(len, self.layers)))

    def act(self, inputs: np.ndarray) -> np.ndarray:
        values, first = np.concatenate([inputs, self.units]), len(inputs)
        for weights, (start, count) in zip(self.layers, self.spans, strict=True):
            drive = weights @ np.append(1, values[start : start + count])
            fired = (1 + np.tanh(drive / 2)) / 2 if self.logistic else np.tanh(drive)
            values[first : first + len(fired)], first = fired, first + len(fired)
        self.units = values[len(inputs) :]
        outputs = self.units[-self.motors :]
        return 2 * outputs - 1 if self.logistic else outputs


class Recurrent(Wired):
    """Hidden units and a unit for each motor, which also read values from the step before."""

    network: ClassVar = Network

    units: Count = Field(10, ge=0, le=1024)
    """Hidden units. With none, the motors' units read the sensors and each other."""

    loops: Literal["layers", "hidden", "all"] = "layers"
    """Which last values are read: by each layer its own, by the hidden one alone, or all by all."""

    activation: Literal["tanh", "sigmoid"] = "tanh"
    """A sigmoid motor unit's range is stretched to give commands from -1 to 1."""

    def neurons(self, ports: Ports) -> tuple[str, ...]:
        return numbered("hidden", self.units)

    def shapes(self, ports: Ports) -> dict[str, tuple[int, ...]]:
        layers = enumerate(self._layers(ports), 1)
        return {f"layer{n}_weights": (units, 1 + count) for n, (units, _, count) in layers}

    def options(self, ports: Ports) -> dict[str, Any]:
        spans, squashed = (
            [list(span) for _, *span in self._layers(ports)],
            self.activation == "sigmoid",
        )
        return {"spans": spans, "motors": len(ports.motors), "logistic": squashed}

    def program(self, ports: Ports) -> tuple[Callable[..., None], Sequence[int], int]:
        sizes = [self.activation == "sigmoid", *(n for layer in self._layers(ports) for n in layer)]
        return _step, sizes, len(ports.sensors) + 2 * (self.units + len(ports.motors))

    def _layers(self, ports: Ports) -> list[tuple[int, int, int]]:
        """Each layer's units, and the start and length of what it reads."""
        sensors, hidden, motors = len(ports.sensors), self.units, len(ports.motors)
        looped = motors * (self.loops != "hidden")
        if self.loops == "all" or not hidden:
            return [(hidden + motors, 0, sensors + hidden + looped)]
        return [(hidden, 0, sensors + hidden), (motors, sensors, hidden + looped)]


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
    sensors, motors, squashed = sizes[:3]
    spare = sensors + len(gates) + motors
    for block in range(len(weights)):
        if not any_lane(load(running, 0, block)):
            continue
        own, values = weights[block], memory[block]
        take_inputs(inputs, block, values)
        first, done = 0, 0
        for layer in range(3, len(sizes), 3):
            units, start, count = sizes[layer : layer + 3]
            for unit in range(done, done + units):
                drive = weigh(own, first, values, start, count)
                fired = sigmoid(drive) if squashed else tanh(drive)
                store(values, spare + unit, 0, fired * (gates[unit] if unit < len(gates) else 1.0))
                first += 1 + count
            copy_rows(values, spare + done, sensors + done, units)
            done += units
        for motor in range(motors):
            output = load(values, spare - motors + motor, 0)
            store(actions, motor, block, 2 * output - 1 if squashed else output)
