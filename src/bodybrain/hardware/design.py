"""One circuit as it leaves the lab: its netlist, its pins, and a record of it at work."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count

import numpy as np
from pygments.lexers.hdl import SystemVerilogLexer, VerilogLexer
from pygments.token import Name

from bodybrain.core.arrays import Flags
from bodybrain.hardware.netlist import Netlist
from bodybrain.hardware.pins import Pins
from bodybrain.hardware.targets import Bits

_OURS = re.compile(r"clk|rst|enable|step|DIVIDE|core|(ram\d+|tmp|const_|bb_).*|[gq]\d+")
_UNLEXED = {"bool", "wone", "wreal"}
"""Icarus Verilog reserves these as well."""


@dataclass(frozen=True)
class Waves:
    """(ticks, signals), each as it is just before a rising edge of the clock."""

    inputs: Bits
    outputs: Bits
    """What they must be, and so perhaps FREE."""
    states: Bits
    cleared: Flags
    """(ticks,): where the flip-flops have just been reset."""
    tick_s: float | None = None
    """Only a robot's ticks have a length."""


@dataclass(frozen=True)
class Design:
    netlist: Netlist
    pins: Pins
    waves: Waves
    encodings: Sequence[str] = ()
    """For a robot, what each input and then each output stands for."""

    @cached_property
    def names(self) -> tuple[list[str], list[str]]:
        """The inputs' and the outputs', made distinct, and plain in Verilog, BLIF and VCD."""
        names: list[str] = []
        for given in (*self.pins.inputs, *self.pins.outputs):
            name = re.sub(r"[^A-Za-z0-9_]+", "_", given).strip("_")
            name = name if _is_plain(name) else f"pin_{name}".rstrip("_")
            names.append(next(n for k in count(1) if (n := name + f"_{k}" * (k > 1)) not in names))
        return names[: self.netlist.inputs], names[self.netlist.inputs :]

    @property
    def signals(self) -> dict[str, Bits]:
        """The waves, by name."""
        states = [f"q{n}" for n in range(self.netlist.flip_flops)]
        columns = np.hstack([self.waves.inputs, self.waves.outputs, self.waves.states]).T
        return dict(zip([*self.names[0], *self.names[1], *states], columns, strict=True))


def vcd_text(design: Design) -> str:
    """A Value Change Dump. A table's rows last a microsecond each, and a don't-care is x."""
    signals, tick_ns = design.signals, max(round(1e9 * (design.waves.tick_s or 1e-6)), 1)
    lines = ["$timescale 1 ns $end", "$scope module circuit $end"]
    lines += [f"$var wire 1 s{n} {name} $end" for n, name in enumerate(signals)]
    lines += ["$upscope $end", "$enddefinitions $end"]
    values, now = np.array(list(signals.values()), np.int8).T, -1
    for tick, signal in np.argwhere(np.diff(values, axis=0, prepend=-1)).tolist():
        lines += [f"#{tick * tick_ns}"] * (tick != now) + [
            f"{'01x'[values[tick, signal]]}s{signal}"
        ]
        now = tick
    return "\n".join([*lines, f"#{len(values) * tick_ns}", ""])


@cache
def _is_plain(name: str) -> bool:
    if not name or name[0].isdigit() or _OURS.fullmatch(name) or name in _UNLEXED:
        return False
    kinds = (
        next(lexer.get_tokens(f"{name};"))[0] for lexer in (VerilogLexer(), SystemVerilogLexer())
    )
    return all(kind in (Name, Name.Constant) for kind in kinds)
