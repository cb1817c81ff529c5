"""The export command. A body file needs no simulator, so none is imported until a run does."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bodybrain.core.errors import UserError
from bodybrain.core.files import AnyPath, new_file, write_bytes
from bodybrain.runs.dotted import Dotted, nest
from bodybrain.runs.exported import SOLIDS, Options

if TYPE_CHECKING:
    from bodybrain.runs.stored import Choice, Run


def export(
    run: "Run | AnyPath",
    format: str,
    output: AnyPath,
    *,
    settings: Dotted | None = None,
    individual: "Choice" = None,
    force: bool = False,
) -> Path:
    """Write the robot in a form that leaves the lab.

    "python" is its brain in plain numpy, "npz" a flat body for Evolution Gym, and "vxa" a solid
    robot and its world for VoxCAD. "urdf" is a rigid body, and "mjcf" that body and its world.
    "verilog", "blif" and "bitstream" are a circuit, and "vcd" its waveforms. "stl" and "3mf" are a
    body to print, which may also come from a body file, and "c" is a brain for a microcontroller.
    Companions, such as a testbench or further plates, go beside the file.
    """
    return export_all(run, format, output, settings, individual, force)[0][0]


def export_all(
    run: "Run | AnyPath",
    format: str,
    output: AnyPath,
    settings: Dotted | None,
    individual: "Choice",
    force: bool,
) -> tuple[list[Path], str]:
    """The file and its companions, and anything that there is to say of them."""
    name, path, given = format.lower(), new_file(output, force), settings or {}
    if isinstance(run, str | os.PathLike) and Path(run).is_file():
        from bodybrain.runs.print_export import of_file

        if name not in SOLIDS or individual is not None or nest(given).keys() - {"print"}:
            raise UserError(
                f"{run} is a body alone. Export it as stl or 3mf, with only print.* settings."
            )
        made = of_file(name, Path(run), Options(np.uint64(0), nest(given)))
    else:
        from bodybrain.runs.export import of_run

        made = of_run(run, format, given, individual)
    files = {path: made.data}
    for ending, data in made.companions.items():
        files[companion := path.with_name(path.stem + ending)] = data
        # Two formats of one robot may share a companion.
        new_file(companion, force or (companion.is_file() and companion.read_bytes() == data))
    for file, data in files.items():
        write_bytes(file, data)
    return list(files), made.note
