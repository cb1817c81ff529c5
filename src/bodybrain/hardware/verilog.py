"""A design as Verilog, with a testbench. PyRTL writes the logic."""

import io
import re

import jinja2
import numpy as np
import pyrtl

from bodybrain.core.errors import UserError
from bodybrain.hardware.design import Design
from bodybrain.hardware.rtl import build
from bodybrain.hardware.targets import FREE, ON

LEAST_DIVIDE = 4
"""An input takes two cycles of the board's clock to get in."""

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("bodybrain.hardware"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def divide(design: Design, clock_mhz: float) -> int:
    """Cycles of the board's clock in one tick of a robot's circuit."""
    assert design.waves.tick_s
    cycles = round(clock_mhz * 1e6 * design.waves.tick_s)
    if cycles < LEAST_DIVIDE:
        raise UserError(
            f"A tick lasts under {LEAST_DIVIDE} cycles of the board's clock. Raise board.clock_mhz."
        )
    return cycles


def port_names(design: Design) -> list[str]:
    """Of the module `circuit`, in their order."""
    robot = design.waves.tick_s is not None
    clocked = robot or design.netlist.flip_flops > 0
    return [*["clk", "rst"] * clocked, *design.names[0], *design.names[1], *["step"] * robot]


def verilog_text(design: Design, clock_mhz: float) -> str:
    """The module `circuit`. A robot's holds the logic as `core`, behind a divider."""
    if design.waves.tick_s is None:
        return "// Evolved with bodybrain, and written by PyRTL.\n" + _logic(
            design, "circuit", False
        )
    inputs, outputs = design.names
    return _TEMPLATES.get_template("robot.v").render(
        core=_logic(design, "circuit_core", True),
        table=zip(inputs + outputs, design.encodings, strict=True),
        inputs=inputs,
        outputs=outputs,
        clock_mhz=clock_mhz,
        divide=divide(design, clock_mhz),
        ticks=design.pins.ticks,
        tick_s=design.waves.tick_s,
    )


def testbench_text(design: Design) -> str:
    """It prints PASS, or stops with an error at the first output that differs from the record."""
    waves, (inputs, outputs) = design.waves, design.names
    rows = np.hstack(
        [waves.cleared[:, None], waves.inputs, waves.outputs == ON, waves.outputs != FREE]
    )
    starts = np.flatnonzero(
        np.append(True, np.diff(rows.astype(bool), axis=0).any(axis=1)) | waves.cleared
    )
    vectors = [
        f"{rows.shape[1]}'b{(row + ord('0')).tobytes().decode()}"
        for row in rows[starts].astype(np.uint8)
    ]
    return _TEMPLATES.get_template("testbench.v").render(
        inputs=inputs,
        outputs=outputs,
        ports=port_names(design),
        robot=waves.tick_s is not None,
        divide=LEAST_DIVIDE,
        runs=zip(np.diff(starts, append=len(rows)).tolist(), vectors, strict=True),
    )


def _logic(design: Design, module: str, enabled: bool) -> str:
    """PyRTL sorts a module's ports by name, so ours are numbered there and get their names here."""
    file, clocked = io.StringIO(), enabled or design.netlist.flip_flops > 0
    block = build(design.netlist, enabled)
    pyrtl.output_to_verilog(file, clocked, block, initialize_registers=True, module_name=module)
    text = file.getvalue()[file.getvalue().index(f"module {module}") :]
    if not clocked:
        text = text.replace("(clk, ", "(").replace("    input clk;\n", "")
    names = dict(zip("io", design.names, strict=True))
    return re.sub(r"\b([io])(\d+)\b", lambda match: names[match[1]][int(match[2])], text)
