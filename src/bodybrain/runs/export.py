"""Writing an evolved robot in forms that leave the lab."""

import inspect
import pprint
import textwrap
from collections.abc import Callable

from bodybrain.controllers.normalise import LIMIT
from bodybrain.core.records import Port
from bodybrain.evaluation.robot import Robot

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


FORMATS: dict[str, Callable[[Robot], str]] = {"python": python_source}
