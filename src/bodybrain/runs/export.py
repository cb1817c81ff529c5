"""Writing an evolved robot in forms that leave the lab."""

import inspect
import pprint
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from bodybrain.controllers.normalise import LIMIT
from bodybrain.controllers.phases import Phases
from bodybrain.core.errors import UserError, suggest
from bodybrain.core.files import AnyPath
from bodybrain.core.records import Failure, Port
from bodybrain.evaluation.circuits import has_circuit, wrong_bits_of
from bodybrain.evaluation.experiment import Experiment
from bodybrain.evaluation.robot import Robot
from bodybrain.fabrication.firmware import c_source, has_c_form
from bodybrain.morphology.evogym_files import npz_bytes
from bodybrain.morphology.limb_geometry import depth_m
from bodybrain.morphology.limb_scene import LimbScene, Medium
from bodybrain.morphology.limbs import LimbTree, from_linkage
from bodybrain.morphology.linkage_scene import LinkageScene
from bodybrain.morphology.mjcf import mjcf_text
from bodybrain.morphology.urdf_writer import urdf_text
from bodybrain.runs import examine
from bodybrain.runs.dotted import Dotted, nest
from bodybrain.runs.exported import SOLIDS, Exported, Options
from bodybrain.runs.stored import Choice, Run
from bodybrain.runs.voxcad import vxa_file
from bodybrain.tasks.limbs import LimbTask
from bodybrain.tasks.solid import SolidTask

_PYTHON = '''\
"""A brain evolved with bodybrain. It needs only numpy.

    brain = Brain()
    brain.reset()                    # at the start of each episode
    action = brain.act(observation)  # once every CONTROL_STEP_S

An observation is one raw reading for each of SENSORS, and an action one command for each of MOTORS.
"""

import numpy as np

CONTROL_STEP_S = {step!r}

# Each name, and what its number is.
SENSORS = {sensors}
MOTORS = {motors}


{network}

{adapter}

class Brain:
    def __init__(self):
        self.network = {name}(**PARAMETERS)
        self.wiring = {adapter_name}(**WIRING)

    def reset(self):
        self.network.reset()
        self.wiring.reset()

    def act(self, observation):
        readings = self.wiring.readings(np.asarray(observation, float).reshape(len(SENSORS)))
        return self.wiring.action(self.network.act({inputs}))


{numbers}
'''


def python_source(robot: Robot) -> str:
    """The brain as a module. Users' names appear only inside string literals."""
    controller, scale = robot.experiment.controller, robot.individual.scale
    network, parameters = controller.portable(robot.brain_genes, robot.experiment.ports)
    adapter = robot.interface.adapter
    numbers: dict[str, object] = {"PARAMETERS": parameters, "WIRING": robot.interface.parameters}
    inputs = "readings"
    if controller.normalise:
        numbers = {"MEAN": scale.mean.tolist(), "DEVIATION": scale.deviation.tolist(), **numbers}
        inputs = f"np.clip((readings - MEAN) / DEVIATION, -{LIMIT}, {LIMIT})"
    return _PYTHON.format(
        step=robot.experiment.task.control_step_s,
        sensors=_port_table(robot.ports.sensors),
        motors=_port_table(robot.ports.motors),
        network=textwrap.dedent(inspect.getsource(network)),
        name=network.__name__,
        adapter=textwrap.dedent(inspect.getsource(adapter)),
        adapter_name=adapter.__name__,
        inputs=inputs,
        numbers="\n".join(
            f"{k} = {pprint.pformat(v, compact=True, width=100)}" for k, v in numbers.items()
        ),
    )


def _port_table(ports: tuple[Port, ...]) -> str:
    return "[\n" + "".join(f"    {(port.name, port.meaning)!r},\n" for port in ports) + "]"


@dataclass(frozen=True)
class Format:
    write: Callable[[Robot, Options], Exported]
    fits: Callable[[Experiment], bool] = lambda _: True
    holds: str = ""
    """What it is for, if not every robot."""
    prefixes: tuple[str, ...] = ()
    """Of the keys that are its own settings."""


def _plain(write: Callable[[Robot], bytes]) -> Callable[[Robot, Options], Exported]:
    return lambda robot, _: Exported(write(robot))


def _body(write: Callable[[Robot], bytes]) -> Callable[[Robot, Options], Exported]:
    def checked(robot: Robot) -> bytes:
        if defect := Failure.count(robot.body.defects):
            raise UserError(f"This body is {min(defect)}, and no robot. Let the search run longer.")
        return write(robot)

    return _plain(checked)


def _circuit(name: str, *prefixes: str) -> Format:
    def write(robot: Robot, options: Options) -> Exported:
        from bodybrain.runs import circuit_export  # imports PyRTL

        return cast(Exported, getattr(circuit_export, f"as_{name}")(robot, options))

    return Format(write, has_circuit, "a circuit", prefixes)


def _solid(form: str) -> Format:
    def write(robot: Robot, options: Options) -> Exported:
        from bodybrain.runs.print_export import of_robot  # imports trimesh

        return of_robot(form, robot, options)

    def fits(experiment: Experiment) -> bool:
        return experiment.task.embodied and "built-in bodies" not in experiment.task.needs

    return Format(write, fits, "a body to print", ("print.",))


def _c(robot: Robot) -> bytes:
    experiment = robot.experiment
    brain = experiment.controller, robot.brain_genes, experiment.ports, robot.individual.scale
    return c_source(*brain, experiment.task.control_step_s).encode()


def _rigid(robot: Robot) -> tuple[LimbTree, Medium]:
    body, task, engine = robot.body, robot.experiment.task, robot.experiment.engine
    if isinstance(task, LimbTask):
        scene = LimbScene.empty(body, task.water_kg_m3, task.control_step_s, 1.0)
        return body.trees[0], scene.medium(engine, 0)
    tree = from_linkage(body, LinkageScene.friction(engine))
    return tree, Medium(0.0, LinkageScene.gravity_m_s2(engine), 1.0, 0.002)


def _mjcf(robot: Robot) -> bytes:
    tree, medium = _rigid(robot)
    return (mjcf_text(tree, medium, depth_m(tree)) + "\n").encode()


def _is_rigid(experiment: Experiment) -> bool:
    return bool({"linkage bodies", "limb bodies"} & experiment.task.needs)


FORMATS = {
    "python": Format(_plain(lambda robot: python_source(robot).encode())),
    "npz": Format(
        _body(lambda robot: npz_bytes(robot.body)),
        lambda experiment: "flat voxel physics" in experiment.task.needs,
        "a flat voxel body",
    ),
    "vxa": Format(
        _body(vxa_file),
        lambda parts: (
            isinstance(parts.task, SolidTask)
            and isinstance(parts.controller, Phases)
            and not parts.controller.normalise
        ),
        "a solid voxel body under the controller 'phases', not normalised",
    ),
    "urdf": Format(
        _body(lambda robot: urdf_text(_rigid(robot)[0]).encode()), _is_rigid, "a rigid body"
    ),
    "mjcf": Format(_body(_mjcf), _is_rigid, "a rigid body"),
    "verilog": _circuit("verilog", "board."),
    "blif": _circuit("blif"),
    "bitstream": _circuit("bitstream", "board."),
    "vcd": _circuit("vcd"),
    **{form: _solid(form) for form in SOLIDS},
    "c": Format(
        _plain(_c),
        lambda experiment: has_c_form(experiment.controller) and bool(experiment.ports.motors),
        "a feedforward, recurrent, ctrnn, lstm, cpg, neat, phases or shared controller",
    ),
}


def formats(experiment: Experiment) -> list[str]:
    return [name for name, form in FORMATS.items() if form.fits(experiment)]


def of_run(run: Run | AnyPath, format: str, settings: Dotted, individual: Choice) -> Exported:
    if (name := format.lower()) not in FORMATS:
        raise UserError(f"There is no format named '{format}'. {suggest(format, FORMATS)}")
    own = {
        k: v for k, v in settings.items() if k.strip().lower().startswith(FORMATS[name].prefixes)
    }
    run, rest = examine.load(run), {k: v for k, v in settings.items() if k not in own}
    options = Options(run.seeds("test")[0], nest(own))
    return exported(run.robot(individual, settings=rest), name, options)


def exported(robot: Robot, name: str, options: Options) -> Exported:
    if name not in (fitting := formats(robot.experiment)):
        raise UserError(
            f"The format '{name}' holds {FORMATS[name].holds}, which this robot is not. "
            f"Choose from: {', '.join(fitting)}."
        )
    if wrong := wrong_bits_of(robot):
        raise UserError(
            f"This circuit is not exact: it gets {wrong:,} bits of its table wrong. Resume the "
            "search with a larger budget, or run again with --set encoding.start=synthesis."
        )
    return FORMATS[name].write(robot, options)
