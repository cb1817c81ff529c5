"""A circuit's formats."""

import json
from typing import Any

from bodybrain.evaluation.circuits import design_of
from bodybrain.evaluation.robot import Robot
from bodybrain.hardware import verilog
from bodybrain.hardware.bitstream import Board, build_bitstream
from bodybrain.hardware.blif import blif_text
from bodybrain.hardware.design import Design, vcd_text
from bodybrain.runs.exported import Exported, Options


def as_verilog(robot: Robot, options: Options) -> Exported:
    design, board = (
        design_of(robot, options.seed),
        Board.parse(options.tables.get("board", {}), "board"),
    )
    text = verilog.verilog_text(design, board.clock_mhz)
    return Exported(
        text.encode(), {"_tb.v": verilog.testbench_text(design).encode(), **_pin_table(design)}
    )


def as_blif(robot: Robot, options: Options) -> Exported:
    design = design_of(robot, options.seed)
    return Exported(blif_text(design.netlist, *design.names).encode(), _pin_table(design))


def as_vcd(robot: Robot, options: Options) -> Exported:
    return Exported(vcd_text(design_of(robot, options.seed)).encode())


def as_bitstream(robot: Robot, options: Options) -> Exported:
    design, board = (
        design_of(robot, options.seed),
        Board.parse(options.tables.get("board", {}), "board"),
    )
    constraints = board.constraints(verilog.port_names(design))
    built = build_bitstream(verilog.verilog_text(design, board.clock_mhz), constraints, board)
    figures: dict[str, Any] = {
        "device": board.device,
        "luts": built.luts,
        "top_clock_mhz": built.top_mhz,
    }
    rate = f"a top clock rate of {built.top_mhz:.0f} MHz" if built.top_mhz else "no clock"
    companions = {"_pins.pcf": constraints, "_report.json": json.dumps(figures, indent=2) + "\n"}
    return Exported(
        built.bitstream,
        {ending: text.encode() for ending, text in companions.items()} | _pin_table(design),
        f"It takes {built.luts} LUTs of an iCE40 {board.device}, and has {rate}.",
    )


def _pin_table(design: Design) -> dict[str, bytes]:
    """For a robot, and for a table whose names had to change."""
    names, given = [*design.names[0], *design.names[1]], design.pins.inputs + design.pins.outputs
    if not design.encodings and names == given:
        return {}
    meanings = design.encodings or [f"the column {name!a}" for name in given]
    rows = (f"{name}: {meaning}\n" for name, meaning in zip(names, meanings, strict=True))
    return {"_pins.txt": "".join(rows).encode()}
