"""GasNets (Husbands, Smith, Jakobi and O'Shea, 1998)."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from bodybrain.controllers.wired import (
    Tables,
    Wired,
    copy_rows,
    logistic,
    numbered,
    take_inputs,
    weigh,
)
from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lanemath import clamp, tanh
from bodybrain.core.lanes import Lanes, any_lane, floor, load, splat, store, where
from bodybrain.core.records import Ports
from bodybrain.core.settings import Count

_TRAITS = 14


class Network:
    """Tanh units whose gains follow the two gases around them. The last are the motors'.

    `spread` is each gas at each unit from each emitter. `traits` gives each unit's resting place in
    the table of gains, its rate of emission, and what sets it off: its output, or gas 1 or 2.
    """

    def __init__(
        self,
        weights: list[list[float]],
        spread: list[list[list[float]]],
        traits: list[list[float]],
        motors: int,
    ) -> None:
        self.weights, self.spread, self.motors = np.array(weights), np.array(spread), motors
        self.rest, self.rate, self.trigger = np.array(traits).T
        self.gains = np.array([-32, -16, -8, -4, -2, -1, 0, 1, 2, 4, 8, 16, 32]) / 8
        self.reset()

    def reset(self) -> None:
        self.outputs, self.emission = np.zeros((2, len(self.rest)))

    def act(self, inputs: np.ndarray) -> np.ndarray:
        up, down = (self.spread @ self.emission).T
        place = np.floor(self.rest + up * (13 - self.rest) - down * self.rest + 1e-4).clip(0, 12)
        drive = self.weights[:, 1:] @ np.concatenate([inputs, self.outputs])
        self.outputs = np.tanh(self.gains[place.astype(int)] * drive + self.weights[:, 0])
        emits = np.choose(self.trigger.astype(int), [self.outputs > 0.5, up > 0.1, down > 0.1])
        self.emission = (self.emission + np.where(emits, self.rate, -self.rate)).clip(0, 1)
        return np.asarray(self.outputs[-self.motors :])


class GasNet(Wired):
    """Units on a plane. Each excites those in one sector around it and inhibits those in another,
    and may emit a gas that raises or lowers the gains of those nearby."""

    network: ClassVar = Network

    units: Count = Field(8, ge=0, le=256)
    """Hidden units."""

    def neurons(self, ports: Ports) -> tuple[str, ...]:
        return numbered("hidden", self.units)

    def shapes(self, ports: Ports) -> dict[str, tuple[int, ...]]:
        units = self.units + len(ports.motors)
        return {"sensor_weights": (units, 1 + len(ports.sensors)), "traits": (units, _TRAITS)}

    def express(self, genes: Tables) -> Tables:
        x, y, rest, gas, trigger, radius, rate, loop, *sectors = np.moveaxis(
            logistic(1.7 * genes["traits"]), 2, 0
        )
        # (batch, target, source), so a source's trait is indexed by [:, None].
        dx, dy = x[:, :, None] - x[:, None], y[:, :, None] - y[:, None]
        distance, bearing = np.hypot(dx, dy), np.arctan2(dy, dx) / (2 * np.pi)
        others = ~np.eye(x.shape[1], dtype=bool)
        excited, inhibited = (
            others & (distance < reach[:, None]) & ((bearing - start[:, None]) % 1 < width[:, None])
            for start, width, reach in (sectors[:3], sectors[3:])
        )
        links = 1.0 * excited - inhibited + ~others * np.rint(2 * loop - 1)[:, None]
        radius = 0.1 + 0.4 * radius[:, None]
        cloud = np.exp(-2 * distance / radius) * (distance < radius) * others
        return {
            "weights": np.dstack([genes["sensor_weights"], links]),
            "spread": np.stack([cloud * (np.rint(2 * gas)[:, None] == n) for n in (1, 2)], axis=2),
            "traits": np.dstack(
                [np.rint(12 * rest), 1 / np.rint(1 + 10 * rate), np.rint(2 * trigger)]
            ),
        }

    def options(self, ports: Ports) -> dict[str, Any]:
        return {"motors": len(ports.motors)}

    def program(self, ports: Ports) -> tuple[Callable[..., None], Sequence[int], int]:
        return _step, (), len(ports.sensors) + 4 * (self.units + len(ports.motors))


@inline
def _gain(place: Lanes) -> Lanes:
    """0 at place 6, and from there 1/8, doubling at each place, with the sign of the side."""
    away, gain = abs(place - 6), splat(0.0)
    for step in range(6):
        gain = where(away > step, 2.0**step / 8, gain)
    return where(place < 6, -gain, gain)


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
    """The memory is the inputs, the outputs, the emissions, and the next of those two."""
    sensors, units = sizes[0], len(gates) + sizes[1]
    count = sensors + units
    for block in range(len(weights)):
        if not any_lane(load(running, 0, block)):
            continue
        own, values = weights[block], memory[block]
        spread, traits = own[units * (1 + count) :], own[units * (1 + count + 2 * units) :]
        take_inputs(inputs, block, values)
        for unit in range(units):
            up = down = splat(0.0)
            for source in range(units):
                emission = load(values, count + source, 0)
                up += load(spread, 2 * unit * units + source, 0) * emission
                down += load(spread, (2 * unit + 1) * units + source, 0) * emission
            rest, bias = load(traits, 3 * unit, 0), load(own, unit * (1 + count), 0)
            gain = _gain(floor(rest + up * (13 - rest) - down * rest + 1e-4))
            drive = weigh(own, unit * (1 + count), values, 0, count) - bias
            gate = gates[unit] if unit < len(gates) else 1.0
            output, trigger = tanh(gain * drive + bias) * gate, load(traits, 3 * unit + 2, 0)
            excess = where(trigger < 1, output - 0.5, where(trigger < 2, up, down) - 0.1) * gate
            rate = load(traits, 3 * unit + 1, 0)
            emission = load(values, count + unit, 0) + where(excess > 0, rate, -rate)
            store(values, count + units + unit, 0, output)
            store(values, count + 2 * units + unit, 0, clamp(emission, 0, 1))
            if unit >= len(gates):
                store(actions, unit - len(gates), block, output)
        copy_rows(values, count + units, sensors, 2 * units)
