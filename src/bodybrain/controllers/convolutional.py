"""A convolution along a line of sensors, such as the pixels of a camera."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from bodybrain.controllers.wired import (
    Wired,
    numbered,
    read_out,
    weigh,
)
from bodybrain.core.arrays import WIDTH, Flags, Floats, Indices
from bodybrain.core.errors import UserError
from bodybrain.core.jit import kernel
from bodybrain.core.lanemath import tanh
from bodybrain.core.lanes import any_lane, load, splat, store
from bodybrain.core.records import Ports
from bodybrain.core.settings import Count


class Network:
    """Tanh filters along the `line` of inputs, averaged in pools. The motors' tanh units read those
    pools, and the `rest` of the inputs."""

    def __init__(
        self,
        filter_weights: list[list[float]],
        motor_weights: list[list[float]],
        line: list[int],
        rest: list[int],
        pool: int,
    ) -> None:
        self.filters, self.motors = np.array(filter_weights), np.array(motor_weights)
        self.line, self.rest, self.pool = line, rest, pool

    def reset(self) -> None:
        """There is no memory to clear."""

    def act(self, inputs: np.ndarray) -> np.ndarray:
        pools = []
        for bias, *taps in self.filters:
            fired = np.tanh(bias + np.correlate(inputs[self.line], taps))
            pools += [fired[n : n + self.pool].mean() for n in range(0, len(fired), self.pool)]
        return np.asarray(np.tanh(self.motors @ np.concatenate([[1], inputs[self.rest], pools])))


class Convolutional(Wired):
    """Filters that slide along a line of sensors, pooled, and then a tanh unit for each motor."""

    network: ClassVar = Network

    over: str = ""
    """The line is the sensors whose names hold this, by default all. The rest skip the filters."""

    channels: Count = Field(4, ge=1, le=256)
    """Filters."""

    width: Count = Field(5, ge=1, le=256)
    """Sensors under a filter."""

    pool: Count = Field(4, ge=1, le=4096)
    """Neighbouring places that are averaged."""

    def neurons(self, ports: Ports) -> tuple[str, ...]:
        return numbered("filter", self.channels)

    def shapes(self, ports: Ports) -> dict[str, tuple[int, ...]]:
        line, rest = self._split(ports)
        pools = self.channels * -(-(len(line) - self.width + 1) // self.pool)
        return {
            "filter_weights": (self.channels, 1 + self.width),
            "motor_weights": (len(ports.motors), 1 + len(rest) + pools),
        }

    def options(self, ports: Ports) -> dict[str, Any]:
        line, rest = self._split(ports)
        return {"line": line, "rest": rest, "pool": self.pool}

    def activity(self, memory: Floats, ports: Ports) -> Floats:
        """Each filter's mean over its pools."""
        return np.asarray(memory[len(ports.sensors) :].reshape(self.channels, -1, WIDTH).mean(1))

    def program(self, ports: Ports) -> tuple[Callable[..., None], Sequence[int], int]:
        line, rest = self._split(ports)
        rows = len(line) + self.shapes(ports)["motor_weights"][1] - 1
        return _step, [len(line), self.width, self.pool, *line, *rest], rows

    def _split(self, ports: Ports) -> tuple[list[int], list[int]]:
        inside = np.array([self.over.lower() in port.name.lower() for port in ports.sensors])
        if inside.sum() < self.width:
            raise UserError(
                f"The controller 'convolutional' needs a line of {self.width} sensors, and "
                f"{inside.sum()} have '{self.over}' in their names. Change controller.over, or "
                "lower controller.width."
            )
        return np.flatnonzero(inside).tolist(), np.flatnonzero(~inside).tolist()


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
    """The memory is the line, the rest of the inputs, and the pools."""
    sensors, _, line, width, pool = sizes[:5]
    places = line - width + 1
    for block in range(len(weights)):
        if not any_lane(load(running, 0, block)):
            continue
        own, values = weights[block], memory[block]
        for row in range(sensors):
            store(values, row, 0, load(inputs, sizes[5 + row], block))
        row = sensors
        for channel in range(len(gates)):
            for first in range(0, places, pool):
                total, count = splat(0.0), min(pool, places - first)
                for place in range(first, first + count):
                    total += tanh(weigh(own, channel * (1 + width), values, place, width))
                store(values, row, 0, total * (gates[channel] / count))
                row += 1
        read_out(own, values, line, row - line, actions, block)
