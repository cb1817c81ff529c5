"""Neurons that the body's own genome lays out, each with a function, after Sims (1994).

A brain's genes are its fan-in, and then a row for each unit: its function, its bias, its sources
and their weights. The first units are the motors'. A source counts the constant 1, then the
sensors, and then the units.
"""

import math
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.random import Generator
from pydantic import Field

from bodybrain.core.arrays import Doubles, Flags, Floats, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.core.protocols import Brains, Controller
from bodybrain.core.records import Ports
from bodybrain.core.settings import Count

FUNCTIONS = (
    *("off", "sum", "threshold", "sigmoid", "sin", "abs", "product", "min", "max", "greater", "if"),
    *("interpolate", "integrate", "differentiate", "smooth", "wave", "saw"),
)
OFF, SUM, THRESHOLD = range(3)

Units: TypeAlias = dict[int, tuple[str, float, list[int], list[float]]]


class Neurons(Controller):
    """The neurons that a `graph` or a truss's `tuples` carry. They all update at once, and each
    motor then takes a weighted sum of them."""

    provides: ClassVar = frozenset()
    needs: ClassVar = frozenset({"neurons in the genome"})

    normalise: bool = False
    """Standardise each sensor by its mean and deviation over the run so far."""

    updates: Count = Field(2, ge=1, le=100)
    """Updates of the neurons in each decision."""

    hold_steps: Count = Field(1, ge=1, le=100_000)
    """Control steps for which each decision stands."""

    def initial_genes(self, ports: Ports, count: int, rng: Generator) -> Floats:
        return np.zeros((count, 0), np.float32)

    def brains(self, genes: Floats, ports: Ports) -> Brains:
        return _Networks(self, _units(genes), ports)

    def portable(self, genes: Floats, ports: Ports) -> tuple[type, dict[str, Any]]:
        (table,) = _units(genes[None])
        rows = zip(*table[:, :2].T.tolist(), *np.hsplit(table[:, 2:], 2), strict=True)
        units = {
            number: (FUNCTIONS[int(function)], bias, sources.astype(int).tolist(), weights.tolist())
            for number, (function, bias, sources, weights) in enumerate(rows)
            if function
        }
        sizes = {"count": len(table), "motors": len(ports.motors)}
        return Network, {"units": units, **sizes, "updates": self.updates, "hold": self.hold_steps}


def as_genes(units: Floats) -> Floats:
    """The genes of (batch, units, 2 + 2 x fan-in)."""
    fan_in = np.full((len(units), 1), units.shape[2] // 2 - 1, np.float32)
    return np.hstack([fan_in, units.reshape(len(units), -1)], dtype=np.float32)


def _units(genes: Floats) -> Floats:
    return np.ascontiguousarray(genes[:, 1:]).reshape(len(genes), -1, 2 + 2 * int(genes[0, 0]))


class Network:
    """Units with a function, a bias, and weighted sources, which count the constant 1, the inputs
    and the units. The first units are the motors'."""

    def __init__(self, units: "Units", count: int, motors: int, updates: int, hold: int) -> None:
        self.units, self.count, self.motors = units, count, motors
        self.updates, self.hold = updates, hold
        self.reset()

    def reset(self) -> None:
        self.values, self.memory, self.steps = np.zeros(self.count), np.zeros(self.count), 0

    def act(self, inputs: np.ndarray) -> np.ndarray:
        for update in range(self.updates + 1 if self.steps % self.hold == 0 else 0):
            seen = np.concatenate([[1], inputs, self.values])
            for unit, (function, bias, sources, weights) in self.units.items():
                if (unit < self.motors) == (update == self.updates):
                    value = self.fire(unit, function, bias, seen[sources] * weights)
                    self.values[unit] = np.clip(value, -4, 4)
        self.steps += 1
        return self.values[: self.motors].copy()

    def fire(self, unit: int, function: str, bias: float, terms: np.ndarray) -> float:
        (a, b, c), total, old = terms[:3], bias + terms.sum(), self.memory[unit]
        turned = old + 0.02 * (1 + np.tanh(bias + a))
        self.memory[unit] = new = {
            "integrate": np.clip(old + 0.05 * total, -1, 1),
            "differentiate": total,
            "smooth": old + 0.1 * (total - old),
        }.get(function, turned)
        values = {
            "sum": total,
            "threshold": 1 if total > 0 else -1,
            "sigmoid": np.tanh(total),
            "sin": np.sin(total),
            "abs": abs(total),
            "product": a * b,
            "min": min(a, b, c),
            "max": max(a, b, c),
            "greater": 1 if a > b else -1,
            "if": b if a > 0 else c,
            "interpolate": a + (b - a) * np.clip(c, 0, 1),
            "differentiate": 10 * (total - old),
            "wave": np.sin(2 * np.pi * turned + b + c),
            "saw": 2 * ((turned + (b + c) / (2 * np.pi)) % 1) - 1,
        }
        return float(values.get(function, new))


class _Networks(Brains):
    def __init__(self, settings: Neurons, units: Floats, ports: Ports) -> None:
        batch, count, _ = units.shape
        self._units, self._pace = units, (settings.updates, settings.hold_steps)
        self._values = np.zeros((batch, 1 + len(ports.sensors) + count))
        self._memory, self._fired = np.zeros((batch, count)), np.zeros(count)
        self._steps = np.zeros(batch, np.intp)
        self._actions = np.zeros((len(ports.motors), batch), np.float32)

    def reset(self, which: Flags) -> None:
        self._values[which] = self._memory[which] = self._steps[which] = 0

    def act(self, observations: Floats, running: Flags) -> Floats:
        (updates, hold), state = self._pace, (self._values, self._memory, self._fired, self._steps)
        _think(self._units, updates, hold, observations, running, *state, self._actions)
        return self._actions


@inline
def _clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


@inline
def _fire(row: Floats, seen: Doubles, memory: Doubles, unit: int) -> float:
    """The functions are in the order of `FUNCTIONS`."""
    fan_in, function = len(row) // 2 - 1, int(row[0])
    total: float = 0.0
    for link in range(2, 2 + fan_in):
        total += seen[int(row[link])] * row[link + fan_in]
    total += float(row[1])
    if function == SUM:
        return total
    if function == THRESHOLD:
        return 1.0 if total > 0 else -1.0
    if function <= 5:
        return (
            math.tanh(total) if function == 3 else math.sin(total) if function == 4 else abs(total)
        )
    a: float = seen[int(row[2])] * row[2 + fan_in]
    b: float = seen[int(row[3])] * row[3 + fan_in]
    c: float = seen[int(row[4])] * row[4 + fan_in]
    if function <= 11:
        plain = a * b, min(a, b, c), max(a, b, c), 1.0 if a > b else -1.0, b if a > 0 else c
        return plain[function - 6] if function < 11 else a + (b - a) * _clip(c, 0, 1)
    old: float = memory[unit]
    if function <= 14:
        kept = _clip(old + 0.05 * total, -1, 1), total, old + 0.1 * (total - old)
        memory[unit] = kept[function - 12]
        return 10 * (total - old) if function == 13 else kept[function - 12]
    memory[unit] = turned = old + 0.02 * (1 + math.tanh(row[1] + a))
    if function == 15:
        return math.sin(math.tau * turned + b + c)
    return 2 * ((turned + (b + c) / math.tau) % 1) - 1


@kernel
def _think(
    units: Floats,
    updates: int,
    hold: int,
    inputs: Floats,
    running: Flags,
    values: Doubles,
    memory: Doubles,
    fired: Doubles,
    steps: Indices,
    actions: Floats,
) -> None:
    first, motors = 1 + len(inputs), len(actions)
    for column in range(len(running)):
        steps[column] += running[column]
        if not running[column] or (steps[column] - 1) % hold:
            continue
        own, seen = units[column], values[column]
        seen[0] = 1
        for sensor in range(len(inputs)):
            seen[1 + sensor] = inputs[sensor, column]
        for update in range(updates + 1):
            start, stop = (motors, len(own)) if update < updates else (0, motors)
            for unit in range(start, stop):
                on = own[unit, 0] != OFF
                fired[unit] = (
                    _clip(_fire(own[unit], seen, memory[column], unit), -4, 4) if on else 0
                )
            for unit in range(start, stop):
                seen[first + unit] = fired[unit]
        for motor in range(motors):
            actions[motor, column] = fired[motor]
