"""Emergent modularity (Nolfi, 1997)."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from bodybrain.controllers.wired import (
    Wired,
    numbered,
    take_inputs,
    weigh,
)
from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.errors import index_of
from bodybrain.core.jit import kernel
from bodybrain.core.lanemath import tanh
from bodybrain.core.lanes import any_lane, load, splat, store, where
from bodybrain.core.records import Ports
from bodybrain.core.settings import Count


class Network:
    """Each motor has modules, each with a row for its value and one for its selector.

    With a `switch`, they have no selectors: that input picks the second module when it is high.
    """

    def __init__(self, weights: list[list[list[list[float]]]], switch: int | None) -> None:
        self.weights, self.switch = np.array(weights), switch

    def reset(self) -> None:
        """There is no memory to clear."""

    def act(self, inputs: np.ndarray) -> np.ndarray:
        drives = self.weights @ np.append(1, inputs)
        if self.switch is None:
            chosen = drives[..., 1].argmax(axis=1)
        else:
            chosen = int(inputs[self.switch] > 0.5)
        return np.asarray(np.tanh(drives[np.arange(len(drives)), chosen, 0]))


class Modular(Wired):
    """Modules compete for each motor. Each is a tanh unit and a selector, and in each step the one
    whose selector is the most active drives the motor."""

    network: ClassVar = Network

    normalise: bool = False
    """Standardise each sensor by its mean and deviation over the run so far."""

    modules: Count = Field(2, ge=1, le=64)
    """For each motor."""

    switch: str | None = None
    """A sensor that picks between two modules, by being over 0.5, in place of the selectors. That
    is the hand-made control for the evolved division."""

    @model_validator(mode="after")
    def _check_switch(self) -> Self:
        if self.switch is not None and self.modules != 2:
            raise ValueError("a switch picks between two modules. Set modules = 2.")
        return self

    def neurons(self, ports: Ports) -> tuple[str, ...]:
        return numbered("module", len(ports.motors) * self.modules)

    def shapes(self, ports: Ports) -> dict[str, tuple[int, ...]]:
        rows = 1 + (self._switch(ports) is None)
        return {"weights": (len(ports.motors), self.modules, rows, 1 + len(ports.sensors))}

    def options(self, ports: Ports) -> dict[str, Any]:
        return {"switch": self._switch(ports)}

    def program(self, ports: Ports) -> tuple[Callable[..., None], Sequence[int], int]:
        switch = self._switch(ports)
        rows = len(ports.sensors) + len(self.neurons(ports))
        return _step, [self.modules, -1 if switch is None else switch], rows

    def _switch(self, ports: Ports) -> int | None:
        names = [port.name for port in ports.sensors]
        return (
            None
            if self.switch is None
            else index_of(self.switch, names, "sensor for controller.switch")
        )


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
    """The memory is the inputs, and then 1 for each module that is in control."""
    sensors, motors, modules, switch = sizes
    stride = (1 + sensors) * (1 + (switch < 0))
    for block in range(len(weights)):
        if not any_lane(load(running, 0, block)):
            continue
        own, values = weights[block], memory[block]
        take_inputs(inputs, block, values)
        for motor in range(motors):
            best, command, winner = splat(-np.inf), splat(0.0), splat(0.0)
            for module in range(motor * modules, (motor + 1) * modules):
                if switch < 0:
                    bid = weigh(own, module * stride + 1 + sensors, values, 0, sensors)
                else:
                    bid = (load(values, switch, 0) - 0.5) * (module % 2)
                value = tanh(weigh(own, module * stride, values, 0, sensors)) * gates[module]
                winner = where(bid > best, module, winner)
                command, best = where(bid <= best, command, value), where(bid > best, bid, best)
            store(actions, motor, block, command)
            for module in range(motor * modules, (motor + 1) * modules):
                store(values, sensors + module, 0, where(abs(winner - module) < 0.5, 1, 0))
