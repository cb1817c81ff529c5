"""A netlist as hardware in PyRTL, which simulates it and writes its Verilog."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

import numpy as np
import pyrtl

from bodybrain.core.arrays import Flags, Indices
from bodybrain.hardware.netlist import CONSTANTS, GATES, Cell, Netlist
from bodybrain.hardware.simulation import Machine
from bodybrain.hardware.words import Words


def build(netlist: Netlist, enabled: bool = False) -> Any:
    """A block of the first circuit, with inputs i0..., outputs o0..., flip-flops q0... and cells
    g0...

    If it is `enabled`, the flip-flops change only while the input `enable` is high. Every wire has
    a name of ours, because PyRTL's own depend on what the process has built before.
    """
    block = pyrtl.Block()
    with pyrtl.set_working_block(block, no_sanity_check=True):
        inputs = [pyrtl.Input(1, f"i{n}") for n in range(netlist.inputs)]
        states = [pyrtl.Register(1, f"q{n}", reset_value=0) for n in range(netlist.flip_flops)]
        enable = pyrtl.Input(1, "enable") if enabled else None
        wires, cells = [0, 1, *inputs, *states], netlist.listing()
        memories: dict[tuple[int, ...], list[Cell]] = defaultdict(list)
        for cell in cells:
            memories[tuple(cell.arguments)] += [cell] * (cell.kind == "ram")
        words: dict[tuple[int, ...], Any] = {}

        def read(net: int) -> Any:
            return wires[net] if net >= CONSTANTS else pyrtl.Const(net, 1)

        for number, cell in enumerate(cells):
            arguments, address = [read(net) for net in cell.arguments], tuple(cell.arguments)
            wires.append(wire := pyrtl.WireVector(1, f"g{number}"))
            if cell.kind == "ram":
                if address not in words:
                    words[address] = _word(memories[address], arguments, f"ram{number}")
                wire <<= words[address][memories[address].index(cell)]
            elif cell.kind == "mux":
                wire <<= pyrtl.select(arguments[2], arguments[1], arguments[0])
            elif cell.kind == "lut":
                wire <<= _lookup(cell.table, arguments)
            else:
                wire <<= GATES[cell.kind].logic(*arguments)
        sinks = [read(net) for net in netlist.sinks[0].tolist()]
        for number, source in enumerate(sinks[: netlist.outputs]):
            output = pyrtl.Output(1, f"o{number}")
            output <<= source
        for state, source in zip(states, sinks[netlist.outputs :], strict=True):
            state.next <<= source if enable is None else pyrtl.select(enable, source, state)
    return block


def _word(bits: list[Cell], address: list[Any], name: str) -> Any:
    """The memory is filled when the chip is configured, and the circuit only reads it."""
    rows = range(1 << len(address))
    data = [sum((bit.table >> row & 1) << n for n, bit in enumerate(bits)) for row in rows]
    memory = pyrtl.RomBlock(len(bits), len(address), data, name, asynchronous=True)
    word = pyrtl.as_wires(memory[pyrtl.concat_list(address)])
    word.name = f"{name}_word"
    return word


def _lookup(table: int, arguments: list[Any]) -> Any:
    """A tree of choices, without those that make no difference."""
    size = 1 << len(arguments)
    table &= (1 << size) - 1
    if table in (0, (1 << size) - 1):
        return pyrtl.Const(table & 1, 1)
    (*rest, choice), (high, low) = arguments, divmod(table, 1 << size // 2)
    if high == low:
        return _lookup(low, rest)
    if {high, low} == {0, (1 << size // 2) - 1}:
        return choice if high else ~choice
    return pyrtl.select(choice, _lookup(high, rest), _lookup(low, rest))


class PyRTLMachine(Machine):
    """One circuit and one tick at a time."""

    def __init__(self, netlist: Netlist, members: Indices) -> None:
        super().__init__(netlist, members)
        self._simulations: dict[tuple[int, int], Any] = {}
        self._block = lru_cache(maxsize=1)(lambda row: build(netlist.pruned(row)))
        first = CONSTANTS + netlist.inputs
        self._clocked = netlist.live()[:, first : netlist.first_cell]

    def run(self, inputs: Words, cleared: Words, awake: Flags) -> Words:
        netlist, groups = self.netlist, len(awake)
        sunk = np.zeros((groups, inputs.shape[1], netlist.sinks.shape[1]), np.int64)
        inputs, cleared = (np.broadcast_to(a, (groups, *a.shape[1:])) for a in (inputs, cleared))
        pins, outputs = [f"i{n}" for n in range(netlist.inputs)], range(netlist.outputs)
        for group, lane in np.argwhere((self.members >= 0) & awake[:, None]).tolist():
            row, seen = int(self.members[group, lane]), []
            simulation, clocked = self._simulation(group, lane), np.flatnonzero(self._clocked[row])
            states = [f"q{n}" for n in range(len(clocked))]
            ticks = (inputs[group] >> lane & 1).tolist(), (cleared[group] >> lane & 1).tolist()
            for bits, clear in zip(*ticks, strict=True):
                if clear:
                    simulation.regs = dict.fromkeys(states, 0)
                simulation.step(dict(zip(pins, bits, strict=True)))
                seen.append([simulation.inspect(f"o{n}") for n in outputs])
                seen[-1] += [simulation.regs[state] for state in states]
            sunk[group][:, [*outputs, *(netlist.outputs + clocked)]] |= np.array(seen) << lane
        return sunk

    def _simulation(self, group: int, lane: int) -> Any:
        """Without flip-flops there is no state, so the lanes of one circuit share it."""
        row = int(self.members[group, lane])
        key = (group, lane) if self._clocked[row].any() else (-1, row)
        if key not in self._simulations:
            self._simulations[key] = pyrtl.FastSimulation(tracer=None, block=self._block(row))
        return self._simulations[key]
