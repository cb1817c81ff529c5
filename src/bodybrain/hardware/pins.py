"""A circuit as a robot's brain: from sensors to pins, through some ticks, and on to motors."""

from abc import abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from bodybrain.core.arrays import Flags, Floats, Indices, Seeds
from bodybrain.core.jit import kernel
from bodybrain.core.noise import Noise
from bodybrain.core.protocols import Brains, Controller
from bodybrain.core.records import Conditions, Ports
from bodybrain.hardware.netlist import Netlist
from bodybrain.hardware.simulation import Simulator, grouped, machine
from bodybrain.hardware.words import Words, pack

MAX_TICKS = 10_000
_PLANES = MAX_TICKS.bit_length()


@dataclass(frozen=True)
class Pins:
    inputs: list[str]
    outputs: list[str]
    """The pins' names."""
    sensors: list[int]
    """Which one each input pin reads."""
    thresholds: list[float]
    """Above which each is high, for a whole control step."""
    motor_range: list[float]
    """The commands for a pin that is low all through a control step, and for one that is high."""
    ticks: int = 1
    pulse_ticks: int = 0
    """If not 0, an input is instead high from the start of the step, for this times its reading."""
    bridge: bool = False
    """Whether each motor has two pins, of which the second's command is taken from the first's."""


class Circuit:
    """A netlist between its pins. Nets are 0, 1, the inputs, the flip-flops and then the cells.

    A cell is a table and the nets that it reads, of which the first is the lowest bit of the row.
    The sinks are the nets that the outputs read, and then those that the flip-flops do.
    """

    def __init__(self, cells: "Any", sinks: list[int], pins: "Any") -> None:
        self.cells, self.sinks, self.pins = cells, sinks, pins
        self.reset()

    def reset(self) -> None:
        self.state = [0] * (len(self.sinks) - len(self.pins["outputs"]))

    def act(self, inputs: np.ndarray) -> np.ndarray:
        pins, count = self.pins, len(self.pins["outputs"])
        readings, duties = np.asarray(inputs, np.float32)[pins["sensors"]], np.zeros(count)
        lengths = pins["ticks"] * (readings > np.float32(pins["thresholds"]))
        if pins["pulse_ticks"]:
            lengths = np.floor(readings.astype(float) * pins["pulse_ticks"] + 0.5)
        for tick in range(pins["ticks"]):
            nets = [0, 1, *(int(tick < length) for length in lengths), *self.state]
            for table, reads in self.cells:
                nets.append(table >> sum(nets[net] << bit for bit, net in enumerate(reads)) & 1)
            sunk = [nets[net] for net in self.sinks]
            duties, self.state = duties + sunk[:count], sunk[count:]
        low, high = pins["motor_range"]
        commands = low + (high - low) * duties / pins["ticks"]
        return np.asarray((commands[::2] - commands[1::2]) / 2 if pins["bridge"] else commands)


class CircuitController(Controller):
    provides: ClassVar[frozenset[str]] = frozenset()

    normalise: Literal[False] = False
    """A circuit reads its sensors as they are."""

    simulator: Simulator = "native"
    """"pyrtl" builds each circuit as hardware, and runs it a tick at a time. It is far slower."""

    @property
    def fault_rate(self) -> float:
        """The share of training episodes that have a stuck-at fault."""
        return 0.0

    @abstractmethod
    def pins(self, ports: Ports) -> Pins: ...

    @abstractmethod
    def netlist(self, genes: Floats, ports: Ports) -> Netlist: ...

    def brains(self, genes: Floats, ports: Ports) -> Brains:
        return _Ticking(self, self.netlist(genes, ports), self.pins(ports))

    def portable(self, genes: Floats, ports: Ports) -> tuple[type, dict[str, Any]]:
        netlist = self.netlist(genes[None], ports).pruned()
        cells = [(cell.table, cell.arguments) for cell in netlist.listing()]
        pins = asdict(self.pins(ports))
        return Circuit, {"cells": cells, "sinks": netlist.sinks[0].tolist(), "pins": pins}


def input_words(pins: Pins, readings: Floats, members: Indices) -> Words:
    """(groups, ticks, inputs) for one control step, from (sensors, batch)."""
    words = np.zeros((len(members), pins.ticks, len(pins.inputs)), np.int64)
    wiring = np.array(pins.sensors), np.array(pins.thresholds, np.float32), pins.pulse_ticks
    _encode(*wiring, readings, members, words)
    return words


class _Ticking(Brains):
    def __init__(self, controller: CircuitController, netlist: Netlist, pins: Pins) -> None:
        self._controller, self._netlist, self._pins = controller, netlist, pins
        self._members = grouped(netlist)
        self._machine = machine(netlist, self._members, controller.simulator)
        self._cleared = np.zeros((len(self._members), pins.ticks), np.int64)
        self._duties = np.zeros((netlist.outputs, len(netlist)), np.float32)
        self._awake, self._planes = np.zeros(len(self._members), bool), np.zeros(_PLANES, np.int64)

    def disturb(self, seeds: Seeds, conditions: Conditions) -> None:
        """Hold one live cell at 0 or 1, in some of the circuits."""
        if not (rate := conditions.faults or conditions.training * self._controller.fault_rate):
            return
        chance, place, value = (Noise(seeds, "faults").uniform(3).astype(float) + 1) / 2
        live = self._netlist.live()[:, self._netlist.first_cell :].cumsum(axis=1)
        cells = (live > (place * live[:, -1])[:, None]).argmax(axis=1)
        faulty = self._netlist.stuck(cells, (value > 0.5).astype(np.intp))
        faulty.cells[chance >= rate] = self._netlist.cells[chance >= rate]
        self._machine = machine(faulty, self._members, self._controller.simulator)

    def reset(self, which: Flags) -> None:
        self._cleared[:, 0] |= pack((which[self._members] & (self._members >= 0)).T)[0]

    def act(self, observations: Floats, running: Flags) -> Floats:
        pins, (low, high) = self._pins, self._pins.motor_range
        _wake(self._members, running, self._awake)
        inputs = input_words(pins, observations, self._members)
        sunk = self._machine.run(inputs, self._cleared, self._awake)
        self._cleared[self._awake, 0] = 0
        _count(sunk, self._members, self._planes, self._duties)
        commands = low + self._duties * ((high - low) / pins.ticks)
        return (commands[::2] - commands[1::2]) / 2 if pins.bridge else commands


@kernel
def _wake(members: Indices, running: Flags, awake: Flags) -> None:
    for group in range(len(members)):
        awake[group] = False
        for column in members[group]:
            if column < 0:
                break
            awake[group] |= running[column]


@kernel
def _encode(
    sensors: Indices,
    thresholds: Floats,
    pulse_ticks: int,
    readings: Floats,
    members: Indices,
    words: Words,
) -> None:
    """Mark the last tick at which each lane is high, and then spread that back to the first."""
    ticks = words.shape[1]
    for group in range(len(members)):
        for lane, column in enumerate(members[group]):
            if column < 0:
                break
            for pin in range(len(sensors)):
                reading = readings[sensors[pin], column]
                length = (
                    np.float64(reading) * pulse_ticks + 0.5
                    if pulse_ticks
                    else ticks * (reading > thresholds[pin])
                )
                last = int(min(length, ticks)) - 1 if length >= 1 else 0
                words[group, last, pin] |= np.int64(length >= 1) << lane
        for tick in range(ticks - 2, -1, -1):
            for pin in range(len(sensors)):
                words[group, tick, pin] |= words[group, tick + 1, pin]


@kernel
def _count(sunk: Words, members: Indices, planes: Words, duties: Floats) -> None:
    """The ticks for which each output is high. Plane `n` has bit `n` of every lane's count."""
    for group in range(len(members)):
        for output in range(len(duties)):
            used = 0
            for tick in range(sunk.shape[1]):
                carry, plane = sunk[group, tick, output], 0
                while carry:
                    before = planes[plane] if plane < used else 0
                    planes[plane], carry, plane = before ^ carry, before & carry, plane + 1
                used = max(used, plane)
            for lane, column in enumerate(members[group]):
                if column < 0:
                    break
                count = 0
                for plane in range(used):
                    count |= (planes[plane] >> lane & 1) << plane
                duties[output, column] = count
