"""Running circuits tick by tick, up to sixty-four in each word."""

from abc import ABC, abstractmethod
from typing import Literal

import numpy as np

from bodybrain.core.arrays import Flags, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.hardware.netlist import ARITY, CONSTANTS, FIRST, TABLE, Netlist, Rows
from bodybrain.hardware.words import LANES, Words, select

Simulator = Literal["native", "pyrtl"]


class Machine(ABC):
    """Circuits at work, in groups. Each lane of a group's words is one circuit, with its own state.

    `members` is (groups, 64): the row of the netlist in each lane, or -1 for none. Those of a group
    have the same wiring, and differ at most in their tables.
    """

    def __init__(self, netlist: Netlist, members: Indices) -> None:
        self.netlist, self.members = netlist, members

    @abstractmethod
    def run(self, inputs: Words, cleared: Words, awake: Flags) -> Words:
        """From (groups or 1, ticks, inputs) to (groups, ticks, sinks), as they are before each
        edge.

        `cleared` is (groups or 1, ticks): the lanes whose flip-flops are reset before that tick. A
        group that is not `awake` is skipped, and a flip-flop that is not live stays at 0.
        """


def machine(netlist: Netlist, members: Indices, simulator: Simulator = "native") -> Machine:
    if simulator == "native":
        return _Sliced(netlist, members)
    from bodybrain.hardware.rtl import PyRTLMachine  # slow to import

    return PyRTLMachine(netlist, members)


def grouped(netlist: Netlist) -> Indices:
    """Members in which neighbours with the same wiring share a group."""
    wiring = np.delete(netlist.cells, TABLE, axis=2).reshape(len(netlist), -1)
    wiring, rows = np.hstack([wiring, netlist.sinks]), np.arange(len(netlist))
    starts = np.append(True, (wiring[1:] != wiring[:-1]).any(axis=1))
    lanes = (rows - np.maximum.accumulate(rows * starts)) % LANES
    members = np.full((np.count_nonzero(lanes == 0), LANES), -1)
    members[(lanes == 0).cumsum() - 1, lanes] = rows
    return members


class _Sliced(Machine):
    def __init__(self, netlist: Netlist, members: Indices) -> None:
        super().__init__(netlist, members)
        leaders = netlist.take(members[:, 0])
        live, first = leaders.live(), netlist.first_cell
        groups, cells = np.nonzero(live[:, first:])
        self._program = leaders.cells[groups, cells]
        self._program[:, TABLE] = first + cells  # the net that it drives
        self._ends = np.searchsorted(groups, np.arange(len(members) + 1))
        self._tables = np.zeros((len(cells), 16), np.int64)
        _slice(netlist.cells, members, groups, cells, self._tables)
        self._sinks = leaders.sinks
        self._sinks[:, netlist.outputs :] *= live[:, CONSTANTS + netlist.inputs : first]
        self._values = np.zeros(live.shape[1], np.int64)
        self._states = np.zeros((len(members), netlist.flip_flops), np.int64)

    def run(self, inputs: Words, cleared: Words, awake: Flags) -> Words:
        sunk = np.zeros((len(awake), inputs.shape[1], self._sinks.shape[1]), np.int64)
        circuits = self._program, self._tables, self._ends, self._sinks
        _run(*circuits, inputs, cleared, awake, self._values, self._states, sunk)
        return sunk


@kernel
def _slice(cells: Rows, members: Indices, groups: Indices, chosen: Indices, tables: Words) -> None:
    """Word `i` of a cell's table has, in each lane, bit `i` of that member's."""
    for n in range(len(chosen)):
        own, lane = members[groups[n]], 0
        while lane < LANES and own[lane] >= 0:
            table, lanes = cells[own[lane], chosen[n], TABLE], 0
            while lane < LANES and own[lane] >= 0 and cells[own[lane], chosen[n], TABLE] == table:
                lanes, lane = lanes | 1 << lane, lane + 1
            for bit in range(16):
                tables[n, bit] |= lanes & -(table >> bit & 1)


@inline
def _pair(table: Words, first: int, a: int, b: int) -> int:
    low, high = (
        select(a, table[first], table[first + 1]),
        select(a, table[first + 2], table[first + 3]),
    )
    return select(b, low, high)


@kernel
def _run(
    program: Rows,
    tables: Words,
    ends: Indices,
    sinks: Rows,
    inputs: Words,
    cleared: Words,
    awake: Flags,
    values: Words,
    states: Words,
    sunk: Words,
) -> None:
    (_, ticks, pins), flip_flops = inputs.shape, states.shape[1]
    values[1] = -1
    for group in range(len(awake)):
        for tick in range(ticks * awake[group]):
            for pin in range(pins):
                values[CONSTANTS + pin] = inputs[min(group, len(inputs) - 1), tick, pin]
            kept = ~cleared[min(group, len(cleared) - 1), tick]
            for n in range(flip_flops):
                values[CONSTANTS + pins + n] = states[group, n] & kept
            for n in range(ends[group], ends[group + 1]):
                cell, table = program[n], tables[n]
                a, b = values[cell[FIRST]], values[cell[FIRST + 1]]
                value = _pair(table, 0, a, b)
                if cell[ARITY] > 2:
                    c, d = values[cell[FIRST + 2]], values[cell[FIRST + 3]]
                    high = select(c, _pair(table, 8, a, b), _pair(table, 12, a, b))
                    value = select(d, select(c, value, _pair(table, 4, a, b)), high)
                values[cell[TABLE]] = value
            for sink in range(sinks.shape[1]):
                sunk[group, tick, sink] = values[sinks[group, sink]]
            for n in range(flip_flops):
                states[group, n] = sunk[group, tick, sinks.shape[1] - flip_flops + n]
