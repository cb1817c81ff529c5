"""Solids to print, of a run's robot or of a body file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bodybrain.core.errors import UserError, naming
from bodybrain.fabrication.printing import print_files
from bodybrain.fabrication.settings import Print
from bodybrain.morphology.limbs import LimbTrees
from bodybrain.morphology.linkage import Linkage
from bodybrain.morphology.linkage_plan import LinkagePlan
from bodybrain.morphology.voxel_plan import VoxelPlan
from bodybrain.runs.dotted import nest
from bodybrain.runs.exported import Exported, Options

if TYPE_CHECKING:
    from bodybrain.evaluation.robot import Robot


def of_robot(form: str, robot: "Robot", options: Options) -> Exported:
    speeds = {}
    if isinstance(body := robot.body, Linkage | LimbTrees) and not body.defects[0]:
        states = robot.trace(np.array([options.seed])).states
        # All but the jolts of landing.
        speeds = {
            k.removesuffix(".rad_s"): float(np.nanquantile(abs(v), 0.95)) for k, v in states.items()
        }
    return _exported(body, form, options, speeds)


def of_file(form: str, path: Path, options: Options) -> Exported:
    table = nest({"encoding.body": path})["encoding"]["body"]
    with naming(path):
        if "blif" in table:
            raise UserError("a circuit has no body to print.")
        if "urdf" in table:
            from bodybrain.genomes.fixed import FixedLimbs  # imports numba

            body: Any = FixedLimbs.parse({"body": table}).build()
        else:
            body = (LinkagePlan if "part" in table else VoxelPlan).parse(table).build()
    return _exported(body, form, options, {})


def _exported(body: Any, form: str, options: Options, speeds: dict[str, float]) -> Exported:
    settings = Print.parse(options.tables.get("print", {}), "print")
    data, companions, notes = print_files(body, form, settings, speeds)
    return Exported(data, companions, "\n".join(notes))
