"""What a circuit must do: a truth table, or traces of its inputs and outputs over time."""

import base64
import zlib
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from bodybrain.core.errors import UserError
from bodybrain.core.settings import Count, Settings
from bodybrain.hardware.words import LANES, Words, pack

MAX_INPUTS, MAX_OUTPUTS, MAX_TICKS = 16, 64, 65_536
MOST_PLAIN, MOST_PACKED = 20_000, 200_000
"""Characters. A target must fit in a run's config.toml."""
OFF, ON, FREE = range(3)
_SYMBOLS = np.frombuffer(b"01-", np.uint8)

Name = Annotated[str, Field(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f\x7f]*$")]
Bits = NDArray[np.uint8]
"""Each is OFF, ON or FREE."""


class Packed(NamedTuple):
    """(words, signals). Each lane is a row of a table, or one of 64 traces at one tick."""

    inputs: Words
    wanted: Words
    care: Words
    cleared: Words
    """(words,): all ones where new rows or traces start."""


class Target(Settings):
    """`task.table`, as a run keeps it. Give the path of a file, and it is read into this."""

    inputs: tuple[Name, ...] = Field(min_length=1, max_length=MAX_INPUTS)
    """Their names. The first is the highest bit of a row's number."""

    outputs: tuple[Name, ...] = Field(min_length=1, max_length=MAX_OUTPUTS)
    """Their names."""

    columns: tuple[str, ...] = ()
    """For each output, a 0, 1 or - for each row. With traces, the inputs' columns come first."""

    packed: str = ""
    """Takes the place of long columns: their lines, through zlib and Base64."""

    traces: tuple[Annotated[Count, Field(ge=1)], ...] = ()
    """For a sequential circuit, the ticks in each trace. They follow each other in the columns."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(self.traces) > MAX_TICKS:
            raise ValueError(f"the traces have over {MAX_TICKS:,} ticks in all. Shorten them.")
        inputs, outputs = self.bits
        if (inputs == FREE).any():
            raise ValueError("an input in a trace is neither 0 nor 1. Give it a value.")
        if (outputs == FREE).all():
            raise ValueError("no output is ever given, so any circuit would do. Add rows.")
        return self

    @classmethod
    def of(cls, inputs: Any, outputs: Any, bits: Bits, traces: Any = ()) -> Self:
        """From (rows, columns) of bits. Raises `UserError`."""
        lines = [column.tobytes() for column in _SYMBOLS[bits.T]]
        table = {"inputs": tuple(inputs), "outputs": tuple(outputs), "traces": tuple(traces)}
        if bits.size <= MOST_PLAIN:
            return cls.parse(table | {"columns": [line.decode() for line in lines]})
        if len(packed := base64.b64encode(zlib.compress(b"\n".join(lines)))) > MOST_PACKED:
            raise UserError("the table is too large and irregular to keep. Split up its outputs.")
        return cls.parse(table | {"packed": packed.decode()})

    @property
    def bits(self) -> tuple[Bits, Bits]:
        """(rows, inputs) and (rows, outputs)."""
        count, lines = len(self.inputs), [column.encode() for column in self.columns]
        rows, width = sum(self.traces) or 1 << count, len(self.outputs) + count * bool(self.traces)
        if self.packed:
            try:
                data = zlib.decompressobj().decompress(
                    base64.b64decode(self.packed), (rows + 2) * width
                )
            except (ValueError, zlib.error):
                raise ValueError("packed is damaged. Name the table's file again.") from None
            lines = data.split(b"\n")
        if [len(line) for line in lines] != [rows] * width or b"".join(lines).strip(b"01-"):
            raise ValueError(f"there must be {width} columns, each of {rows} symbols: 0, 1 or -.")
        symbols = np.frombuffer(b"".join(lines), np.uint8).reshape(width, rows).T
        bits = np.where(symbols == _SYMBOLS[FREE], FREE, symbols & 1).astype(np.uint8)
        return (bits[:, :count], bits[:, count:]) if self.traces else (all_rows(count), bits)

    def words(self) -> Packed:
        return _words(self)


@lru_cache(maxsize=4)
def _words(target: Target) -> Packed:
    inputs, outputs = target.bits
    columns = np.hstack([inputs, outputs == ON, outputs != FREE])
    if not target.traces:
        # Shuffled, so that the first word already finds most wrong circuits out.
        rows = np.random.default_rng(0).permutation(np.flatnonzero((outputs != FREE).any(axis=1)))
        words = pack(columns[rows])
        cleared = np.full(len(words), -1)
    else:
        traces = sorted(np.split(columns, np.cumsum(target.traces)[:-1]), key=len, reverse=True)
        blocks = []
        for block in (traces[n : n + LANES] for n in range(0, len(traces), LANES)):
            even = [np.pad(trace, [(0, len(block[0]) - len(trace)), (0, 0)]) for trace in block]
            blocks.append(pack(np.array(even))[0])
        words = np.concatenate(blocks)
        cleared = np.concatenate([-np.eye(1, len(block), dtype=np.int64)[0] for block in blocks])
    pieces = np.split(words, np.cumsum([inputs.shape[1], outputs.shape[1]]), axis=1)
    return Packed(*(piece.copy() for piece in pieces), cleared)  # type: ignore[call-arg]


def all_rows(inputs: int) -> Bits:
    return (np.arange(1 << inputs)[:, None] >> np.arange(inputs)[::-1] & 1).astype(np.uint8)
