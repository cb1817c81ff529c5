"""Plain synthesis: split a function on each input in turn, and share the pieces that are alike.

That is a binary decision diagram. Each of its choices becomes the smallest formula of the given
gates. A function is a whole number with a bit for each row, and the first input is a row's highest.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from bodybrain.core.errors import UserError
from bodybrain.hardware.completeness import completed
from bodybrain.hardware.netlist import GATES, Builder, Netlist
from bodybrain.hardware.targets import FREE, ON, Target

MAX_NODES = 30_000
_LEAVES = {0x00: 0, 0xFF: 1, 0xAA: 2, 0xCC: 3, 0xF0: 4}
"""Functions of (low, high, choice), and where each is in (0, 1, low, high, choice)."""


class Synthesiser:
    def __init__(self, builder: Builder, gates: Sequence[str]) -> None:
        self._builder, self._gates = builder, tuple(gates)
        self._known: dict[tuple[Any, ...], tuple[int, int]] = {}

    def function(self, nets: tuple[int, ...], on: int, care: int) -> tuple[int, int]:
        """A net that is `on` wherever we `care`, and the whole function that it has."""
        if not on & care or not ~on & care:
            return (1, (1 << (1 << len(nets))) - 1) if on & care else (0, 0)
        if (key := (nets, on & care, care)) not in self._known:
            self._known[key] = self._split(*key)
            if len(self._builder) > 2 * MAX_NODES:
                raise UserError(too_large(len(self._builder)))
        return self._known[key]

    def _split(self, nets: tuple[int, ...], on: int, care: int) -> tuple[int, int]:
        half = 1 << len(nets) - 1
        full = (1 << half) - 1
        halves = (on & full, care & full), (on >> half, care >> half)
        (on_low, care_low), (on_high, care_high) = halves
        if not (on_low ^ on_high) & care_low & care_high:
            net, value = self.function(nets[1:], on_low | on_high, care_low | care_high)
            return net, value << half | value
        (low, lows), (high, highs) = (self.function(nets[1:], *own) for own in halves)
        meetings = ~lows & ~highs & full, lows & ~highs, ~lows & highs, lows & highs
        occur = sum(0x11 << n for n, rows in enumerate(meetings) if rows)
        formula = _cheapest(self._gates, occur)
        if formula is None:
            raise UserError(f"The circuit cannot be made of {', '.join(self._gates)}. Add nand.")
        return self._build(formula, (0, 1, low, high, nets[0])), highs << half | lows

    def _build(self, formula: Any, leaves: tuple[int, ...]) -> int:
        if isinstance(formula, int):
            return leaves[formula]
        name, *operands = formula
        nets = [self._build(operand, leaves) for operand in operands]
        spare = 0 if name in self._gates else 4 - len(nets)  # of a lookup table's inputs
        return self._builder.add(_table(name), *nets, *[0] * spare)


def synthesise(target: Target, gates: Sequence[str]) -> Netlist:
    if target.traces:
        raise UserError("Traces cannot be synthesised. Start at random, or from a BLIF file.")
    builder = Builder(len(target.inputs))
    synthesiser, nets = Synthesiser(builder, gates), tuple(builder.inputs)
    columns = ((_number(c == ON), _number(c != FREE)) for c in completed(target, gates).T)
    return builder.finish([synthesiser.function(nets, *column)[0] for column in columns])


def too_large(gates: int) -> str:
    return (
        f"The starting circuit has {gates:,} gates or more, and the limit is {MAX_NODES:,}. Add "
        "mux to the gates, or give a smaller circuit as a BLIF file."
    )


def _number(bits: Any) -> int:
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")


@cache
def _table(name: str) -> int:
    return GATES[name].table


@cache
def _cheapest(gates: tuple[str, ...], occur: int) -> Any:
    """A formula that is `high` if `choice` and else `low`, in those of the eight cases that
    occur."""
    return next((f for value, f in _formulas(gates).items() if not (value ^ 0xCA) & occur), None)


@cache
def _formulas(gates: tuple[str, ...]) -> dict[int, Any]:
    """Each function of three signals that the gates can make, from the smallest formula up."""
    # A lookup table can be any gate.
    names = list(GATES) if "lut4" in gates else list(gates)
    found: dict[int, Any] = dict(_LEAVES)
    by_size = [list(_LEAVES)]
    while len(by_size) < 12 and 0xCA not in found:
        new: dict[int, Any] = {}
        for name in names:
            for sizes in product(range(len(by_size)), repeat=GATES[name].arity):
                if sum(sizes) == len(by_size) - 1:
                    for values in product(*(by_size[size] for size in sizes)):
                        if (value := GATES[name].logic(*values) & 0xFF) not in found:
                            new.setdefault(value, (name, *(found[v] for v in values)))
        found |= new
        by_size.append(list(new))
    return found
