"""Synapses that learn during an episode. What they learn is not inherited.

The four rules are those of Floreano and Urzelai (2000), and ABCD that of Najarro and Risi (2020).
"""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from bodybrain.controllers.wired import (
    Tables,
    Wired,
    copy_rows,
    logistic,
    numbered,
    sigmoid,
    take_inputs,
)
from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lanemath import clamp, tanh
from bodybrain.core.lanes import Lanes, any_lane, load, splat, store, where
from bodybrain.core.records import Ports
from bodybrain.core.seeds import generator
from bodybrain.core.settings import Count

RULES = ("fixed", "plain", "postsynaptic", "presynaptic", "covariance")
RATES = (0.0, 0.3, 0.6, 0.9)
_TERMS = 6


class Network:
    """Every unit reads 1, the inputs and all the units. The last are the motors'.

    A link has a starting weight, a sign, and the rate of each of its rule's four terms.
    """

    def __init__(self, links: list[list[list[float]]], motors: int, abcd: bool) -> None:
        self.start, self.sign, *self.rates = np.moveaxis(np.array(links), 2, 0)
        self.motors, self.abcd = motors, abcd
        self.reset()

    def reset(self) -> None:
        self.w, self.units = self.start, np.zeros(len(self.start))

    def act(self, inputs: np.ndarray) -> np.ndarray:
        w, p = self.w, np.concatenate([[1], inputs, self.units])
        drive = (self.sign * w) @ p
        self.units = np.tanh(drive) if self.abcd else (1 + np.tanh(drive / 2)) / 2
        q = self.units[:, None]
        if self.abcd:
            terms = [p * q, p, q, 1]
        else:
            p = p.clip(0, 1)
            agreement = np.tanh(2 - 4 * np.abs(p - q))
            covariance = np.where(agreement > 0, 1 - w, w) * agreement
            terms = [(1 - w) * p * q, w * (p - 1) * q, w * p * (q - 1), covariance]
        change = sum(rate * term for rate, term in zip(self.rates, terms, strict=True))
        self.w = (w + change).clip(-5, 5)
        outputs = self.units[-self.motors :]
        return np.asarray(outputs if self.abcd else 2 * outputs - 1)


class Hebbian(Wired):
    """Units that all read each other, through links whose genes say how they learn.

    A plastic link starts every episode at the same small random weight.
    """

    network: ClassVar = Network

    units: Count = Field(4, ge=0, le=256)
    """Hidden units."""

    rules: Literal["four", "abcd"] = "four"
    """With "four", a link has a sign, and a fixed weight or one of four rules and rates, and units
    are sigmoid. With "abcd", it changes by rate x (A pre post + B pre + C post + D), and they are
    tanh."""

    learning_rate: float = Field(0.02, ge=0, le=10)
    """Multiplies the gene for an "abcd" link's rate."""

    def neurons(self, ports: Ports) -> tuple[str, ...]:
        return numbered("hidden", self.units)

    def shapes(self, ports: Ports) -> dict[str, tuple[int, ...]]:
        units = self.units + len(ports.motors)
        return {"links": (units, 1 + len(ports.sensors) + units, 5 if self.rules == "abcd" else 3)}

    def express(self, genes: Tables) -> Tables:
        traits = np.moveaxis(genes["links"], 3, 0)
        start = np.broadcast_to(generator(0, "synapses").random(traits.shape[2:]), traits[0].shape)
        if self.rules == "abcd":
            rates = self.learning_rate * traits[0] * traits[1:]
            return {"links": np.stack([0.2 * start - 0.1, 1 + 0 * start, *rates], axis=3)}
        rule, size = logistic(1.7 * traits[1:])  # about even, for genes of deviation 1
        rule = np.minimum(len(RULES) * rule, len(RULES) - 1).astype(int)
        rate = np.take(RATES, (len(RATES) * size).astype(int), mode="clip")
        terms = np.isin(rule, (1, 2, 3)), rule == 2, rule == 3, rule == 4
        fixed = np.where(rule == 0, size, 0.1 * start), np.where(traits[0] < 0, -1, 1)
        return {"links": np.stack([*fixed, *(rate * term for term in terms)], axis=3)}

    def options(self, ports: Ports) -> dict[str, Any]:
        return {"motors": len(ports.motors), "abcd": self.rules == "abcd"}

    def activity(self, memory: Floats, ports: Ports) -> Floats:
        return super().activity(memory[1:], ports)

    def program(self, ports: Ports) -> tuple[Callable[..., None], Sequence[int], int]:
        units, sources, _ = self.shapes(ports)["links"]
        return _step, [self.rules == "abcd"], sources + units + units * sources


@inline
def _change(link: Floats, w: Lanes, p: Lanes, q: Lanes, abcd: int) -> Lanes:
    a, b, c, d = load(link, 2, 0), load(link, 3, 0), load(link, 4, 0), load(link, 5, 0)
    if abcd:
        return a * p * q + b * p + c * q + d
    p = clamp(p, 0, 1)
    agreement = tanh(2 - 4 * abs(p - q))
    covariance = where(agreement > 0, 1 - w, w) * agreement
    return a * (1 - w) * p * q + b * w * (p - 1) * q + c * w * p * (q - 1) + d * covariance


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
    """The memory is 1, the inputs, the units, the next units, and what each link has learnt."""
    sensors, motors, abcd = sizes
    units = len(gates) + motors
    sources = 1 + sensors + units
    for block in range(len(weights)):
        if not any_lane(load(running, 0, block)):
            continue
        own, values = weights[block], memory[block]
        store(values, 0, 0, 1)
        take_inputs(inputs, block, values[1:])
        for unit in range(units):
            links, learnt = (
                own[unit * sources * _TERMS :],
                values[sources + units + unit * sources :],
            )
            drive = splat(0.0)
            for source in range(sources):
                w = load(links, source * _TERMS, 0) + load(learnt, source, 0)
                drive += load(links, source * _TERMS + 1, 0) * w * load(values, source, 0)
            q = (tanh(drive) if abcd else sigmoid(drive)) * (
                gates[unit] if unit < len(gates) else 1.0
            )
            for source in range(sources):
                link = links[source * _TERMS :]
                w = load(link, 0, 0) + load(learnt, source, 0)
                w = clamp(w + _change(link, w, load(values, source, 0), q, abcd), -5, 5)
                store(learnt, source, 0, w - load(link, 0, 0))
            store(values, sources + unit, 0, q)
            if unit >= len(gates):
                store(actions, unit - len(gates), block, q if abcd else 2 * q - 1)
        copy_rows(values, sources, 1 + sensors, units)
