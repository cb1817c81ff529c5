"""A small FPGA, whose genome is its configuration bits.

Each cell of a grid is a lookup table of four inputs, and a flip-flop that samples it. Its 29 bits
are the table's 16, three to route each input, and one that says whether the cell to the east sees
the table or the flip-flop. An input reads one of eight wires:

    0 to 2  the cells to the north-west, west and south-west, or pins in the first column
    3 to 6  the flip-flop of the cell itself, or of that to the north, south or east
    7       a pin

The edges wrap around. Each row is wired to the pins nearest it, and the last column drives the
outputs.
"""

from functools import partial

import numpy as np
from pydantic import Field

from bodybrain.core.records import Genomes
from bodybrain.core.settings import Count
from bodybrain.genomes.bits import BitStrings
from bodybrain.hardware.drivers import Driver
from bodybrain.hardware.genomes import CircuitEncoding, CircuitGenome, Space
from bodybrain.hardware.goals import Goal
from bodybrain.hardware.netlist import ARITY, COLUMNS, CONSTANTS, FIRST, TABLE, Netlist

BITS = 29


class Fabric(CircuitGenome):
    rows: Count = Field(4, ge=1, le=64)
    """Of cells. There are more if there are more outputs."""

    columns: Count = Field(4, ge=1, le=64)
    """Of cells."""

    flips: float = Field(3.0, gt=0, le=1000)
    """The bits that a mutation flips, on average."""

    def space(self, inputs: int, outputs: int, goal: Goal | None) -> Space:
        rows, clocked = max(self.rows, outputs), goal is None or bool(goal.target.traces)
        width = BITS * rows * self.columns
        strings = BitStrings(width, min(self.flips / width, 0.5), np.float32)
        return Space(strings, partial(_lower, inputs, outputs, (self.columns, rows), clocked))


class FabricCircuit(Fabric, CircuitEncoding):
    """The configuration bits of a grid of 4-input lookup tables, with flip-flops and local routing.
    For a truth table there are no flip-flops, and their wires go to pins."""


class FabricController(Fabric, Driver):
    """The configuration bits of a grid of 4-input lookup tables, with flip-flops and local
    routing."""


def _lower(
    inputs: int, outputs: int, shape: tuple[int, int], clocked: bool, genomes: Genomes
) -> Netlist:
    (columns, rows), count, size = shape, len(genomes), shape[0] * shape[1]
    bits = genomes.astype(np.int32).reshape(count, columns, rows, BITS)
    routes = (bits[..., 16:28].reshape(count, columns, rows, 4, 3) << np.arange(3)).sum(axis=-1)
    states = CONSTANTS + inputs + np.arange(size).reshape(shape)
    tables = states + size * clocked
    shown = np.where(bits[..., 28] * clocked, states, tables)

    column, row, pin = np.indices((columns, rows, 4))
    nearest, spread = row * inputs // rows, 4 * column + pin
    pins = CONSTANTS + (nearest[..., None] + spread[..., None] + 4 * np.arange(1, 9)) % inputs
    pins[..., 7] = CONSTANTS + (nearest + spread) % inputs
    pins[0, ..., :3] = (
        CONSTANTS + (nearest[0, ..., None] + pin[0, ..., None] + np.arange(1, 4)) % inputs
    )
    wires = np.broadcast_to(pins, (count, *pins.shape)).copy()
    for wire, step in enumerate((1, 0, -1)):
        wires[:, 1:, ..., wire] = np.roll(shown, step, axis=2)[:, :-1, :, None]
    for wire, way in enumerate(((0, 0), (0, 1), (0, -1), (-1, 0)) if clocked else (), 3):
        wires[..., wire] = np.roll(states, way, axis=(0, 1))[..., None]

    cells = np.zeros((count, columns, rows, COLUMNS), np.int32)
    cells[..., ARITY], cells[..., TABLE] = 4, (bits[..., :16] << np.arange(16)).sum(axis=-1)
    cells[..., FIRST:] = np.take_along_axis(wires, routes[..., None], axis=-1)[..., 0]
    driving = shown[:, -1, np.arange(outputs) * rows // outputs]
    sinks = np.hstack([driving, np.tile(tables.ravel()[: size * clocked], (count, 1))])
    return Netlist(inputs, outputs, cells.reshape(count, size, COLUMNS), sinks.astype(np.int32))
