"""The settings that join an evolving circuit to any robot."""

from functools import lru_cache
from typing import Literal, Self

from numpy.random import Generator
from pydantic import Field, model_validator

from bodybrain.core.arrays import Floats
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Variation
from bodybrain.core.records import Ports
from bodybrain.core.settings import Count
from bodybrain.hardware.genomes import CircuitGenome, Space
from bodybrain.hardware.netlist import Netlist
from bodybrain.hardware.pins import MAX_TICKS, CircuitController, Pins

MAX_PINS = 4096


class Driver(CircuitGenome, CircuitController):
    ticks: Count = Field(1, ge=1, le=MAX_TICKS)
    """Of the circuit's clock, in each control step."""

    sensors: tuple[str, ...] = ("",)
    """The sensors that have pins are those whose names hold any of these. By default, all."""

    thresholds: tuple[float, ...] = Field((0.5,), min_length=1, max_length=64)
    """A sensor has a pin for each, which is high while the reading is above it."""

    pulse_ticks: Count = Field(0, ge=0)
    """If not 0, a sensor has instead one pin. It is high from the start of each control step, for
    this many ticks times the reading. With as many as `ticks`, that is PWM."""

    motors: Literal["pwm", "bridge"] = "pwm"
    """"pwm": a motor's command follows the share of the ticks for which its pin is high. "bridge":
    it has a pin for each direction, as an H-bridge does, and so can also stop."""

    reverses: bool = True
    """Under "pwm", whether a low pin means full reverse, or off."""

    training_faults: float = Field(0.0, ge=0, le=1)
    """The share of the search's episodes in which one gate is stuck at 0 or 1."""

    @model_validator(mode="after")
    def _check_pulse(self) -> Self:
        if self.pulse_ticks > self.ticks:
            raise ValueError("a pulse must fit in a control step. Raise ticks to pulse_ticks.")
        return self

    @property
    def fault_rate(self) -> float:
        return self.training_faults

    def pins(self, ports: Ports) -> Pins:
        names = [port.name for port in ports.sensors]
        for word in self.sensors:
            if not any(word.lower() in name.lower() for name in names):
                raise UserError(
                    f"No sensor's name holds '{word}', from controller.sensors. They are: "
                    f"{', '.join(names[:40])}."
                )
        chosen = [
            n
            for n, name in enumerate(names)
            if any(w.lower() in name.lower() for w in self.sensors)
        ]
        levels, bridge = self.thresholds[: 1 if self.pulse_ticks else None], self.motors == "bridge"
        inputs = [
            f"{names[n]}{f' {k}' * (len(levels) > 1)}" for n in chosen for k in range(len(levels))
        ]
        ways = (" forward", " back") if bridge else ("",)
        outputs = [port.name + way for port in ports.motors for way in ways]
        if not (inputs and outputs and len(inputs) + len(outputs) <= MAX_PINS):
            raise UserError(f"A circuit needs an input, an output, and {MAX_PINS:,} pins at most.")
        sensors, low = [n for n in chosen for _ in levels], -1.0 if self.reverses or bridge else 0.0
        timing = self.ticks, self.pulse_ticks, bridge
        return Pins(inputs, outputs, sensors, list(levels) * len(chosen), [low, 1.0], *timing)

    def variation(self, ports: Ports) -> Variation:
        return _space(self, ports).variation

    def initial_genes(self, ports: Ports, count: int, rng: Generator) -> Floats:
        return self.variation(ports).random(count, rng)

    def netlist(self, genes: Floats, ports: Ports) -> Netlist:
        return _space(self, ports).lower(genes)


@lru_cache(maxsize=4)
def _space(driver: Driver, ports: Ports) -> Space:
    pins = driver.pins(ports)
    return driver.space(len(pins.inputs), len(pins.outputs), None)
