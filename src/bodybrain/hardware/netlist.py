"""The one form of a circuit. Every genome lowers to it, and every simulator and export reads it.

Nets are numbered: the constants 0 and 1, the inputs, the flip-flops' outputs, and then the cells'.
A cell reads only lower nets, so there is no loop but through a flip-flop. All flip-flops share one
clock, and start at 0.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import Flags, Indices
from bodybrain.core.jit import kernel

Rows: TypeAlias = NDArray[np.int32]

CONSTANTS = 2
ARITY, TABLE, RAM, FIRST = range(4)
COLUMNS = FIRST + 4
"""A cell's row ends with its four arguments. Its table has a bit for each value of all four, with
the first as the lowest bit, and does not depend on those past its arity. Cells that are marked as
RAM and have the same arguments are the bits of one memory's word."""
ALL_ONES = 0xFFFF


def table_of(function: Callable[..., Any], arity: int) -> int:
    rows = ([row >> bit & 1 for bit in range(arity)] for row in range(16))
    return sum((function(*bits) & 1) << row for row, bits in enumerate(rows))


class Gate(NamedTuple):
    arity: int
    logic: Callable[..., Any]
    """On whole numbers, and on PyRTL's wires."""
    and_nodes: int
    """What it costs in an and-inverter graph."""

    @property
    def table(self) -> int:
        return table_of(self.logic, self.arity)


GateName = Literal["and", "or", "nand", "nor", "xor", "xnor", "andn", "orn", "not", "mux", "lut4"]
GATES = {
    "and": Gate(2, lambda a, b: a & b, 1),
    "or": Gate(2, lambda a, b: a | b, 1),
    "nand": Gate(2, lambda a, b: ~(a & b), 1),
    "nor": Gate(2, lambda a, b: ~(a | b), 1),
    "xor": Gate(2, lambda a, b: a ^ b, 3),
    "xnor": Gate(2, lambda a, b: ~(a ^ b), 3),
    "andn": Gate(2, lambda a, b: a & ~b, 1),
    "orn": Gate(2, lambda a, b: a | ~b, 1),
    "not": Gate(1, lambda a: ~a, 0),
    "mux": Gate(3, lambda a, b, select: (a & ~select) | (b & select), 3),
}
"""Any other cell is a lookup table."""
_NAMES = {(gate.arity, gate.table): name for name, gate in GATES.items()}


class Cell(NamedTuple):
    net: int
    kind: str
    """A name in `GATES`, or "lut" or "ram"."""
    table: int
    arguments: list[int]


@dataclass(frozen=True)
class Netlist:
    """A batch of circuits with equally many inputs, outputs, flip-flops and cells."""

    inputs: int
    outputs: int
    cells: Rows
    """(batch, cells, COLUMNS)"""
    sinks: Rows
    """(batch, outputs + flip-flops): the net that each one reads."""

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, indices: Indices | Sequence[int]) -> Self:
        return replace(self, cells=self.cells[indices], sinks=self.sinks[indices])

    @property
    def flip_flops(self) -> int:
        return int(self.sinks.shape[1]) - self.outputs

    @property
    def first_cell(self) -> int:
        return CONSTANTS + self.inputs + self.flip_flops

    def live(self) -> Flags:
        """(batch, nets): those on which an output depends, at once or through flip-flops."""
        marks = np.zeros((len(self), self.first_cell + self.cells.shape[1]), bool)
        _mark(self.cells, self.sinks, self.outputs, self.first_cell, marks)
        return marks

    def pruned(self, row: int = 0) -> Self:
        """One circuit, with its inputs and only those cells and flip-flops that are live."""
        one, held = self.take([row]), CONSTANTS + self.inputs
        kept = one.live()[0] | (np.arange(self.first_cell + self.cells.shape[1]) < held)
        numbers = (kept.cumsum() - 1).astype(np.int32)
        cells = one.cells[:, kept[self.first_cell :]]
        cells[..., FIRST:] = numbers[cells[..., FIRST:]] * (np.arange(4) < cells[..., :TABLE])
        sinks = one.sinks[:, np.append(np.ones(self.outputs, bool), kept[held : self.first_cell])]
        return replace(
            self, cells=np.ascontiguousarray(cells), sinks=np.array(numbers[sinks], order="C")
        )

    def stuck(self, cells: Indices, values: Indices) -> Self:
        """With one cell of each circuit stuck at 0 or 1."""
        faulty = self.cells.copy()
        faulty[np.arange(len(self)), cells, TABLE] = ALL_ONES * values
        return replace(self, cells=faulty)

    def listing(self) -> list[Cell]:
        """The cells of the first circuit."""
        return [
            Cell(net, "ram" if ram else _NAMES.get((arity, table), "lut"), table, reads[:arity])
            for net, (arity, table, ram, *reads) in enumerate(
                self.cells[0].tolist(), self.first_cell
            )
        ]

    def levels(self) -> NDArray[np.int32]:
        """(batch, nets): the most cells on a path to each, from an input or a flip-flop."""
        levels = np.zeros((len(self), self.first_cell + self.cells.shape[1]), np.int32)
        _level(self.cells, self.first_cell, levels)
        return levels

    def sizes(self) -> dict[str, NDArray[Any]]:
        """(batch,) figures of the live part. `and_nodes` counts a lookup table as nothing."""
        live, held = self.live(), CONSTANTS + self.inputs
        clocked, cells = live[:, held : self.first_cell], live[:, self.first_cell :]
        ends = np.take_along_axis(self.levels(), self.sinks, axis=1)
        ends[:, self.outputs :] *= clocked
        return {
            "gates": cells.sum(axis=1),
            "flip_flops": clocked.sum(axis=1),
            "depth": ends.max(axis=1),
            "and_nodes": (AND_NODES[self.cells[..., TABLE]] * cells).sum(axis=1),
        }


AND_NODES = np.zeros(ALL_ONES + 1, np.int32)
AND_NODES[[gate.table for gate in GATES.values()]] = [gate.and_nodes for gate in GATES.values()]


class Builder:
    """Makes one circuit a cell at a time. A cell that it already has is not made twice."""

    def __init__(self, inputs: int, flip_flops: int = 0) -> None:
        self.inputs = range(CONSTANTS, CONSTANTS + inputs)
        self.flip_flops = range(self.inputs.stop, self.inputs.stop + flip_flops)
        self._nets: dict[tuple[int, ...], int] = {}

    def __len__(self) -> int:
        return len(self._nets)

    def add(self, table: int, *arguments: int) -> int:
        row = (len(arguments), table, 0, *arguments, 0, 0, 0)[:COLUMNS]
        return self._nets.setdefault(row, self.flip_flops.stop + len(self))

    def finish(self, outputs: Sequence[int], next_states: Sequence[int] = ()) -> Netlist:
        cells = np.array(list(self._nets), np.int32).reshape(1, -1, COLUMNS)
        sinks = np.array([[*outputs, *next_states]], np.int32)
        return Netlist(len(self.inputs), len(outputs), cells, sinks).pruned()


@kernel
def _mark(cells: Rows, sinks: Rows, outputs: int, first_cell: int, marks: Flags) -> None:
    for row in range(len(cells)):
        live, grown = marks[row], True
        for sink in range(outputs):
            live[sinks[row, sink]] = True
        while grown:
            for cell in range(cells.shape[1] - 1, -1, -1):
                for argument in range(cells[row, cell, ARITY] * live[first_cell + cell]):
                    live[cells[row, cell, FIRST + argument]] = True
            grown = False
            for sink in range(outputs, sinks.shape[1]):
                if live[first_cell - sinks.shape[1] + sink] and not live[sinks[row, sink]]:
                    live[sinks[row, sink]] = grown = True


@kernel
def _level(cells: Rows, first_cell: int, levels: Rows) -> None:
    for row in range(len(cells)):
        for cell in range(cells.shape[1]):
            deepest = 0
            for argument in range(cells[row, cell, ARITY]):
                deepest = max(deepest, levels[row, cells[row, cell, FIRST + argument]])
            levels[row, first_cell + cell] = deepest + 1
