"""A .vxa file as a robot, and a robot as a .vxa file."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np

from bodybrain.controllers.phases import Phases
from bodybrain.core import registry
from bodybrain.core.arrays import Floats
from bodybrain.core.errors import UserError, naming
from bodybrain.core.protocols import Controller, Encoding, Engine, Genetics
from bodybrain.core.records import Genomes, Individual, InputScale, Ports
from bodybrain.evaluation.experiment import Experiment
from bodybrain.evaluation.robot import Robot
from bodybrain.genomes.variation import Developed, brain_variation
from bodybrain.morphology.voxels import Voxels
from bodybrain.morphology.vxa import VXA, read_vxa
from bodybrain.morphology.vxa_writer import vxa_bytes
from bodybrain.runs.dotted import Table
from bodybrain.tasks.solid import SolidTask

_AS_IN_THE_FILE = (
    *("materials", "voxel_m", "floor", "self_collision"),
    *("bond_damping", "collision_damping", "drag", "water_kg_m3"),
)


def vxa_robot(path: Path, changes: Mapping[str, Table]) -> Robot:
    """`changes` holds tables for the task and the engine."""
    vxa, cycle_steps = read_vxa(path), SolidTask().cycle_steps
    step_s = vxa.period_s / cycle_steps
    table = {key: getattr(vxa, key) for key in _AS_IN_THE_FILE} | {
        "control_step_s": step_s,
        "steps": max(1, round(vxa.duration_s / step_s)),
        "settling_steps": round(vxa.settling_s / step_s),
    }
    physics = {"gravity_m_s2": vxa.gravity_m_s2, **changes.get("engine", {})}
    name = str(physics.pop("name", registry.default("engine")))
    with naming(path):
        task = SolidTask.parse(table | changes.get("task", {}), "task")
        engine = cast(Engine, registry.find("engine", name).parse(physics, "engine"))
    if not task.needs <= engine.provides | {"voxel bodies"}:
        raise UserError(
            f"The engine '{name}' cannot simulate solid voxels. Use native or pybullet."
        )
    experiment = Experiment(_Given(body=vxa.body), Phases(), task, engine)
    ones = np.ones(len(experiment.ports.sensors), np.float32)
    phases = vxa.phases.astype(np.float32)
    return Robot(experiment, Individual(phases, InputScale(0 * ones, ones), np.nan, 0))


def vxa_file(robot: Robot) -> bytes:
    task, controller, engine = (
        getattr(robot.experiment, k) for k in ("task", "controller", "engine")
    )
    if engine.friction not in (None, 1):
        raise UserError("A .vxa file has no engine.friction. Set it in task.materials instead.")
    phases = controller.cycles(robot.brain_genes[None], robot.experiment.ports)[0]
    step_s, gravity = task.control_step_s, engine.gravity_m_s2
    return vxa_bytes(
        VXA(
            body=robot.body,
            phases=phases,
            period_s=step_s * task.cycle_steps,
            settling_s=step_s * task.settling_steps,
            duration_s=step_s * task.steps,
            gravity_m_s2=task.setting().gravity_m_s2 if gravity is None else gravity,
            **{key: getattr(task, key) for key in _AS_IN_THE_FILE},
        )
    )


class _Given(Encoding):
    """One body, whose codes may number more than any encoding's. The genome is the brain."""

    body: Any

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        return _GivenGenetics(self.body, controller, ports_of(self.body))


class _GivenGenetics(Developed):
    def __init__(self, body: Voxels, controller: Controller, ports: Ports) -> None:
        super().__init__(brain_variation(controller, ports, 0))
        self._body = body

    def develop(self, genomes: Genomes) -> tuple[Voxels, Floats]:
        return self._body.take(np.zeros(len(genomes), np.intp)), genomes
