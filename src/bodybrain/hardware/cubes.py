"""Gathering a truth table from rows, each of which may stand for many."""

from collections.abc import Sequence

import numpy as np

from bodybrain.core.errors import UserError
from bodybrain.core.files import MAX_LINES
from bodybrain.hardware.targets import FREE, OFF, ON, Target

MOST_ENTRIES = 2_000_000_000
"""That the rows of one file may cover between them. This takes about a second."""


def default_names(letter: str, count: int) -> list[str]:
    return [f"{letter}{n}" for n in range(count)]


def check_width(line: int, count: int, what: str, most: int) -> None:
    if not 1 <= count <= most:
        raise UserError(f"line {line} gives {count} {what}. There can be 1 to {most}.")


class Cubes:
    def __init__(self, inputs: Sequence[str], outputs: Sequence[str], hint: str = "") -> None:
        """`hint` ends the message about a contradiction."""
        self._inputs, self._outputs, self._hint = inputs, outputs, hint
        self._said = np.zeros((*[2] * len(inputs), 3), np.uint64)
        """For each row, the outputs that are OFF, ON and FREE, each as a bit."""
        self._rows: list[tuple[int, str, str]] = []
        self._covered = 0

    def add(self, line: int, inputs: str, outputs: str) -> None:
        """Inputs are 0, 1 or -. An output is those, or ~ to say nothing."""
        self._covered += 3 << inputs.count("-")
        if self._covered > MOST_ENTRIES or len(self._rows) == MAX_LINES:
            raise UserError(f"by line {line}, the rows overlap too much to read. Remove repeats.")
        where = tuple(slice(None) if symbol == "-" else int(symbol) for symbol in inputs)
        masks = [int(outputs[::-1].translate(only), 2) for only in _ONLY]
        self._said[where] |= np.array(masks, np.uint64)
        self._rows.append((line, inputs, outputs))

    def target(self, rest_off: bool = False) -> Target:
        """An output that no row gives is free, or off. One that any row frees is free."""
        shifts = np.arange(len(self._outputs), dtype=np.uint64)
        off, on, free = (
            (a[:, None] >> shifts & 1).astype(bool) for a in self._said.reshape(-1, 3).T
        )
        if (off & on).any():
            raise UserError(self._contradiction(*np.argwhere(off & on)[0].tolist()))
        bits = np.select([free, on, off | rest_off], [FREE, ON, OFF], FREE).astype(np.uint8)
        return Target.of(self._inputs, self._outputs, bits)

    def _contradiction(self, row: int, output: int) -> str:
        bits, lines = f"{row:0{len(self._inputs)}b}", dict[str, int]()
        for line, inputs, outputs in self._rows:
            if all(symbol in ("-", bit) for symbol, bit in zip(inputs, bits, strict=True)):
                lines.setdefault(outputs[output], line)
        first, second = sorted((lines["0"], lines["1"]))
        return (
            f"line {second} contradicts line {first} about '{self._outputs[output]}' for the "
            f"inputs {bits}. Correct one. {self._hint}"
        ).strip()


_ONLY = [str.maketrans({s: str(int(s == wanted)) for s in "01-~"}) for wanted in "01-"]
