"""A central pattern generator of coupled phase oscillators."""

from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from bodybrain.controllers.wired import (
    Tables,
    Wired,
    logistic,
    numbered,
)
from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.jit import kernel
from bodybrain.core.lanemath import cos_sin
from bodybrain.core.lanes import any_lane, floor, load, splat, store
from bodybrain.core.records import Ports

COUPLING = 0.3
"""The most, in radians a step. With two neighbours, Euler's steps are stable up to 0.5."""


class Network:
    """A chain of oscillators. Each has a speed, an amplitude, an offset, the strength of its link
    to the next, and the lead that the link draws the next towards."""

    def __init__(self, oscillators: list[list[float]]) -> None:
        self.speed, self.amplitude, self.offset, self.strength, self.lead = np.array(oscillators).T
        self.reset()

    def reset(self) -> None:
        self.phase = np.zeros(len(self.speed))

    def act(self, inputs: np.ndarray) -> np.ndarray:
        pull = self.strength[:-1] * np.sin(np.diff(self.phase) - self.lead[:-1])
        self.phase = self.phase + self.speed + np.append(pull, 0) - np.append(0, pull)
        return np.asarray(self.amplitude * np.sin(self.phase) + self.offset)


class PatternGenerator(Wired):
    """An oscillator for each motor, coupled to the next in the list, all at one evolved frequency.
    It reads no sensor, and needs no clock."""

    network: ClassVar = Network

    normalise: bool = False
    """Unused."""

    shortest_steps: float = Field(16.0, ge=2, le=1e6)
    """The shortest period, in control steps."""

    longest_steps: float = Field(250.0, ge=2, le=1e6)
    """The longest."""

    def neurons(self, ports: Ports) -> tuple[str, ...]:
        return numbered("oscillator", len(ports.motors))

    def shapes(self, ports: Ports) -> dict[str, tuple[int, ...]]:
        return {"frequency": (1,), "oscillators": (len(ports.motors), 4)}

    def express(self, genes: Tables) -> Tables:
        amplitude, offset, strength, lead = np.moveaxis(genes["oscillators"], 2, 0)
        ratio = self.shortest_steps / self.longest_steps
        speed = 2 * np.pi / self.longest_steps * ratio ** -logistic(genes["frequency"]) + 0 * lead
        traits = speed, logistic(amplitude), 0.25 * offset, COUPLING * logistic(strength), 2 * lead
        return {"oscillators": np.dstack(traits)}

    def activity(self, memory: Floats, ports: Ports) -> Floats:
        """The sine of each phase."""
        return np.asarray(np.sin(memory))

    def program(self, ports: Ports) -> tuple[Callable[..., None], Sequence[int], int]:
        return _step, (), len(ports.motors)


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
    for block in range(len(weights)):
        if not any_lane(load(running, 0, block)):
            continue
        own, values = weights[block], memory[block]
        behind = splat(0.0)
        for motor in range(len(actions)):
            traits, phase, pull = own[5 * motor :], load(values, motor, 0), splat(0.0)
            if motor + 1 < len(actions):
                error = load(values, motor + 1, 0) - phase - load(traits, 4, 0)
                pull = load(traits, 3, 0) * cos_sin(error)[1] * gates[motor] * gates[motor + 1]
            phase += load(traits, 0, 0) + pull - behind
            phase -= 2 * np.pi * floor(phase * (0.5 / np.pi))
            store(values, motor, 0, phase)
            beat = load(traits, 1, 0) * cos_sin(phase)[1] * gates[motor]
            store(actions, motor, block, beat + load(traits, 2, 0))
            behind = pull
