"""Thompson's (1995) dynamic state machine, made synchronous.

A RAM of 16 words is addressed by two inputs and by its own last word, whose two bits also drive the
motors. Each of those six lines has a genetic latch: it passes freely, or is sampled by a clock
whose rate evolves. Here a free line is a flip-flop on the fast base clock, and a latched one has
the evolved clock as its enable. That clock is the carry out of an accumulator.
"""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from bodybrain.core.errors import UserError
from bodybrain.core.records import Genomes
from bodybrain.core.settings import Count
from bodybrain.genomes.bits import BitStrings
from bodybrain.hardware.drivers import Driver
from bodybrain.hardware.genomes import Space
from bodybrain.hardware.goals import Goal
from bodybrain.hardware.netlist import CONSTANTS, GATES, Netlist, table_of
from bodybrain.hardware.pins import MAX_TICKS

RAM_BITS, LATCHES, CLOCK_BITS = 32, 6, 16
ACCUMULATOR = 10
"""Bits. The evolved clock runs from 1/1024 of the base clock's rate up to all but the whole of
it."""
_FREE = table_of(lambda held, line, clock: line, 3)


class Thompson(Driver):
    """A state machine in 32 bits of RAM, with six genetic latches and an evolved clock. It needs
    two input pins and two output pins."""

    ticks: Count = Field(400, ge=1, le=MAX_TICKS)
    """Of the base clock, in each control step."""

    flips: float = Field(1.5, gt=0, le=27)
    """The bits that a mutation flips, on average."""

    latches: Literal["evolved", "clocked", "free"] = "evolved"
    """Or all six one way, as a control."""

    def space(self, inputs: int, outputs: int, goal: Goal | None) -> Space:
        if (inputs, outputs) != (2, 2):
            raise UserError(
                "Thompson's machine has 2 input pins and 2 output pins, but this robot needs "
                f"{inputs} and {outputs}. Choose two sensors with controller.sensors, or use "
                "'cgp' or 'fabric'."
            )
        width = RAM_BITS + LATCHES + CLOCK_BITS
        return Space(BitStrings(width, self.flips / width, np.float32), self._lower)

    def _lower(self, genomes: Genomes) -> Netlist:
        ram, latched, gray = np.split(
            genomes.astype(np.int32), [RAM_BITS, RAM_BITS + LATCHES], axis=1
        )
        latched = {"evolved": latched, "clocked": latched | 1, "free": latched & 0}[self.latches]
        lines, phase = CONSTANTS + 2 + np.arange(LATCHES), CONSTANTS + 2 + LATCHES
        cells: list[tuple[Any, ...]] = []

        def add(table: Any, *arguments: Any, ram: bool = False) -> int:
            cells.append((len(arguments), table, ram, *arguments, *[0] * (4 - len(arguments))))
            return phase + ACCUMULATOR + len(cells) - 1

        carry, sums, step = 0, [], clock_step(gray)
        for bit in range(ACCUMULATOR):
            one = step >> bit & 1
            sums.append(
                add(np.where(one, GATES["xnor"].table, GATES["xor"].table), phase + bit, carry)
            )
            carry = add(np.where(one, GATES["or"].table, GATES["and"].table), phase + bit, carry)
        tables = (ram.reshape(-1, 2, 16) << np.arange(16)).sum(axis=2).T
        word = [add(table, *lines[:4], ram=True) for table in tables]
        sources = zip(lines, (CONSTANTS, CONSTANTS + 1, *word, *word), latched.T, strict=True)
        latches = [
            add(np.where(clocked, GATES["mux"].table, _FREE), held, line, carry)
            for held, line, clocked in sources
        ]
        rows = [np.broadcast_arrays(*cell, step)[:-1] for cell in cells]
        sinks = np.tile(np.array([*lines[4:], *latches, *sums], np.int32), (len(genomes), 1))
        return Netlist(2, 2, np.array(rows).transpose(2, 0, 1).astype(np.int32, order="C"), sinks)


def clock_step(gray: Genomes) -> Genomes:
    """What the accumulator gains in a tick. The Gray-coded genes are even in octaves."""
    number = (np.bitwise_xor.accumulate(gray, axis=1) << np.arange(CLOCK_BITS)[::-1]).sum(axis=1)
    return np.asarray(2 ** (ACCUMULATOR * number / (1 << CLOCK_BITS))).astype(np.int32)
