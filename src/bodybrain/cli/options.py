"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Folder = Annotated[Path, Argument(metavar="DIR", help="A run's folder.")]
Subject = Annotated[Path, Argument(metavar="DIR|FILE.vxa", help="A run, or a VoxCAD file.")]
Output = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write.")]
MaybeOutput = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="The file to write.")
]
Out = Annotated[Path | None, Option(metavar="DIR", help="Default: a new folder in ./runs.")]
Force = Annotated[bool, Option("--force", help="Replace the file if it exists.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON value.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeat for more."),
]
Seed = Annotated[int | None, Option(metavar="N", help="The seed of all random draws.")]
Workers = Annotated[
    int | None, Option(metavar="N", help="Processes to use. Default: one for each core.")
]
EngineName = Annotated[str | None, Option(metavar="NAME", help="Another engine, such as box2d.")]
Individual = Annotated[
    str | None,
    Option(metavar="N|KIND:N", help="Generation N's best, pareto:N, cell:N, ancestor:N or a side."),
]
Silence = Annotated[
    list[str] | None, Option(metavar="NAME", help="Hold a sensor, neuron or motor at zero.")
]
ImportFrom = Annotated[
    Path | None, Option(metavar="FOLDER", help="Trust this folder for parts named module:Class.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Use the Dask cluster of this scheduler.")
]
