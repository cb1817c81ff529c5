"""Berkeley's BLIF: one flat model of `.names` and `.latch`."""

import re
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import permutations
from operator import mul
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from bodybrain.core.errors import UserError, naming
from bodybrain.core.files import read_text
from bodybrain.core.settings import Settings
from bodybrain.hardware.netlist import CONSTANTS, GATES, Builder, Netlist, table_of
from bodybrain.hardware.synthesis import Synthesiser
from bodybrain.hardware.targets import MAX_INPUTS

MAX_BYTES = 200_000
"""It must fit in a run's config.toml."""


class Cover(NamedTuple):
    line: int
    reads: list[str]
    cubes: list[list[str]]


class Model(NamedTuple):
    inputs: list[str]
    outputs: list[str]
    latches: dict[str, str]
    """From each one's output to its input."""
    covers: dict[str, Cover]
    """Each after those that it reads."""


class BLIF(Settings):
    """`encoding.body` for a circuit, as a run keeps it."""

    blif: str = Field(max_length=MAX_BYTES)
    """The file's text."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _parse(self.blif)
        return self

    def netlist(
        self, inputs: Sequence[str], outputs: Sequence[str], gates: Sequence[str]
    ) -> Netlist:
        """In these gates. Its pins are matched by name if they can be, and else by order."""
        model = _parse(self.blif)
        ours, theirs = (len(inputs), len(outputs)), (len(model.inputs), len(model.outputs))
        if ours != theirs:
            raise UserError(
                "The BLIF file has {} inputs and {} outputs, but the table has {} and {}.".format(
                    *theirs, *ours
                )
            )
        builder = Builder(len(inputs), len(model.latches))
        synthesiser = Synthesiser(builder, gates)
        nets = dict(zip(_matched(model.inputs, inputs), builder.inputs, strict=True))
        nets |= zip(model.latches, builder.flip_flops, strict=True)
        for name, cover in model.covers.items():
            reads, value = tuple(nets[read] for read in cover.reads), _value(cover)
            nets[name] = (
                _gate(builder, gates, reads, value)
                or (synthesiser.function(reads, value, (1 << (1 << len(reads))) - 1)[0])
            )
        sinks = _matched(model.outputs, outputs), model.latches.values()
        return builder.finish(*([nets[name] for name in names] for names in sinks))


def read_blif(path: Path) -> BLIF:
    text = read_text(path, MAX_BYTES)
    with naming(path):
        return BLIF.parse({"blif": "\n".join(line.partition("#")[0] for line in text.splitlines())})


def blif_text(netlist: Netlist, inputs: Sequence[str], outputs: Sequence[str]) -> str:
    """There is one `.names` for each gate, and one for an output that is no gate's own."""
    names = ["$false", "$true", *inputs, *(f"q{n}" for n in range(netlist.flip_flops))]
    names += [f"g{n}" for n in range(netlist.cells.shape[1])]
    sinks, drivers = netlist.sinks[0].tolist(), dict[int, str]()
    for net, name in zip(sinks, outputs, strict=False):
        if net >= netlist.first_cell:
            names[net] = drivers.setdefault(net, name)
    clock = ["clk"] * bool(netlist.flip_flops)
    lines = [
        ".model circuit",
        " ".join([".inputs", *inputs, *clock]),
        " ".join([".outputs", *outputs]),
    ]
    for cell in netlist.listing():
        # A constant is folded into the gate that reads it.
        reads = [net for net in dict.fromkeys(cell.arguments) if net >= CONSTANTS]
        cubes = []
        for row in range(1 << len(reads)):
            bits = {0: 0, 1: 1} | {net: row >> n & 1 for n, net in enumerate(reads)}
            if cell.table >> sum(bits[net] << n for n, net in enumerate(cell.arguments)) & 1:
                cubes.append(f"{''.join(str(bits[net]) for net in reads)} 1".strip())
        lines += [
            " ".join([".names", *(names[net] for net in (*reads * bool(cubes), cell.net))]),
            *cubes,
        ]
    for net, name in zip(sinks, outputs, strict=False):
        if net < CONSTANTS:
            lines += [f".names {name}", *["1"] * net]
        elif names[net] != name:
            lines += [f".names {names[net]} {name}", "1 1"]
    for net in sorted({net for net in sinks[netlist.outputs :] if net < CONSTANTS}):
        lines += [f".names {names[net]}", *["1"] * net]
    lines += [
        f".latch {names[net]} q{n} re clk 0" for n, net in enumerate(sinks[netlist.outputs :])
    ]
    return "\n".join([*lines, ".end", ""])


def _matched(own: list[str], wanted: Sequence[str]) -> Sequence[str]:
    return wanted if sorted(own) == sorted(wanted) else own


def _value(cover: Cover) -> int:
    """With a bit for each row, of which the first signal read is the highest bit."""
    value = 0
    for *cube, _ in cover.cubes:
        rows = 1
        for n, symbol in enumerate("".join(cube)[::-1]):
            rows = rows * (symbol != "1") | (rows << (1 << n)) * (symbol != "0")
        value |= rows
    inverted = cover.cubes and cover.cubes[0][-1] == "0"
    return value ^ (1 << (1 << len(cover.reads))) - 1 if inverted else value


def _gate(builder: Builder, gates: Sequence[str], reads: tuple[int, ...], value: int) -> int:
    """The net of one gate that does it, or 0 if there is none."""
    if not 1 <= len(reads) <= 4 or (len(reads), value) == (1, 2):
        return 0
    for order in permutations(range(len(reads))):
        weights = [1 << len(reads) - 1 - n for n in order]
        table = table_of(lambda *bits, w=weights: value >> sum(map(mul, bits, w)), len(reads))
        if any(
            (GATES[g].arity, GATES[g].table) == (len(reads), table) for g in gates if g in GATES
        ):
            return builder.add(table, *(reads[n] for n in order))
    if "lut4" in gates:
        return builder.add(table, *(reads[n] for n in order), *[0] * (4 - len(reads)))
    return 0


def _statements(text: str) -> Iterator[tuple[int, list[str]]]:
    words: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        line = line.partition("#")[0].rstrip()
        words += line.removesuffix("\\").split()
        if words and not line.endswith("\\"):
            yield number, words
            words = []


def _parse(text: str) -> Model:
    model, cover, clocks = Model([], [], {}, {}), None, set()
    for number, (key, *words) in _statements(text):
        if not key.startswith("."):
            cube = [key, *words]
            width = len(cover.reads) if cover else 0
            if not (cover and re.fullmatch(rf"[-01]{{{width}}} ?[01]", " ".join(cube))):
                raise UserError(f"line {number} does not fit the .names above it. Correct it.")
            if (cover.cubes and cover.cubes[0][-1] != cube[-1]) or len(cube) != 1 + bool(width):
                raise UserError(f"line {number} must end as the cubes above it do, after a space.")
            cover.cubes.append(cube)
            continue
        key, cover = key.lower(), None
        if key in (".inputs", ".outputs"):
            getattr(model, key[1:]).extend(words)
        elif key in (".names", ".latch") and len(words) >= 1 + (key == ".latch"):
            driven = words[-1 if key == ".names" else 1]
            if driven in model.covers or driven in model.latches or driven in model.inputs:
                raise UserError(f"line {number} drives '{driven[:100]}' a second time. Rename one.")
            if key == ".names":
                if len(words) > MAX_INPUTS + 1:
                    raise UserError(f"line {number} reads over {MAX_INPUTS} signals. Split it.")
                cover = model.covers[driven] = Cover(number, words[:-1], [])
                continue
            if words[2:][-1:] == ["1"] or (len(words) > 3 and words[2].lower() != "re"):
                raise UserError(f"the latch on line {number} must start at 0, on a rising edge.")
            model.latches[driven] = words[0]
            clocks.update(words[3:4])
        elif key == ".end":
            break
        elif key not in (".model", ".clock"):
            raise UserError(f"line {number} has {key[:40]}. Flatten the file to .names and .latch.")
    if len(clocks) > 1:
        raise UserError("the latches have different clocks. Give them one.")
    inputs = [name for name in model.inputs if name not in clocks]
    known = {*inputs, *model.latches, *model.covers}
    reads = (read for cover in model.covers.values() for read in cover.reads)
    if missing := {*reads, *model.outputs, *model.latches.values()} - known:
        raise UserError(f"nothing drives '{min(missing)[:100]}'. Add it to .inputs, or a .names.")
    try:
        order = TopologicalSorter(
            {name: c.reads for name, c in model.covers.items()}
        ).static_order()
        covers = {name: model.covers[name] for name in order if name in model.covers}
    except CycleError as error:
        loop = " -> ".join(error.args[1])[:300]
        raise UserError(f"there is a loop with no latch in it: {loop}. Break it.") from None
    return model._replace(inputs=inputs, covers=covers)
