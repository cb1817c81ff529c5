"""The circuit in an individual: as a design to export, and under test."""

from dataclasses import replace

import numpy as np

from bodybrain.core.arrays import Flags
from bodybrain.evaluation.experiment import Experiment
from bodybrain.evaluation.robot import Robot
from bodybrain.hardware.design import Design, Waves
from bodybrain.hardware.goals import Goal, wrong_bits
from bodybrain.hardware.netlist import Netlist
from bodybrain.hardware.pins import CircuitController, Pins, input_words
from bodybrain.hardware.simulation import grouped, machine
from bodybrain.hardware.targets import FREE, Bits

MOST_TICKS = 100_000
"""Of a robot's episode, in its record."""


def has_circuit(experiment: Experiment) -> bool:
    return isinstance(experiment.controller, CircuitController)


def wrong_bits_of(robot: Robot) -> int:
    """Against its table. What has none has none wrong."""
    goal = robot.experiment.ports
    return (
        int(wrong_bits(netlist_of(robot), goal.target.words())[0]) if isinstance(goal, Goal) else 0
    )


def netlist_of(robot: Robot) -> Netlist:
    controller = robot.experiment.controller
    assert isinstance(controller, CircuitController)
    return controller.netlist(robot.brain_genes[None], robot.experiment.ports).pruned()


def design_of(robot: Robot, seed: np.uint64) -> Design:
    """A table's waves have the outputs that it asks for, and a robot's those of one episode."""
    controller, ports, netlist = (
        robot.experiment.controller,
        robot.experiment.ports,
        netlist_of(robot),
    )
    assert isinstance(controller, CircuitController)
    pins = controller.pins(ports)
    if isinstance(ports, Goal):
        inputs, outputs = ports.target.bits
        rows = np.flatnonzero((outputs != FREE).any(axis=1) | bool(ports.target.traces))
        cleared = np.isin(rows, np.cumsum([0, *ports.target.traces])) & bool(ports.target.traces)
        return Design(
            netlist, pins, replace(_waves(netlist, inputs[rows], cleared), outputs=outputs[rows])
        )
    readings = np.hstack(list(robot.trace(np.array([seed])).sensors.values()))[:-1]
    readings = np.ascontiguousarray(readings[: max(MOST_TICKS // pins.ticks, 1)].T)
    words = input_words(pins, readings, np.arange(readings.shape[1])[:, None]).reshape(
        -1, netlist.inputs
    )
    waves = _waves(netlist, words.astype(np.uint8), np.arange(len(words)) == 0)
    waves = replace(waves, tick_s=robot.experiment.task.control_step_s / pins.ticks)
    return Design(netlist, pins, waves, _encodings(pins, robot))


def _waves(netlist: Netlist, inputs: Bits, cleared: Flags) -> Waves:
    running = machine(netlist, grouped(netlist))
    sunk = running.run(
        inputs[None].astype(np.int64), cleared[None].astype(np.int64), np.ones(1, bool)
    )
    outputs, following = np.hsplit((sunk[0] & 1).astype(np.uint8), [netlist.outputs])
    return Waves(inputs, outputs, np.roll(following, 1, axis=0) * ~cleared[:, None], cleared)


def _encodings(pins: Pins, robot: Robot) -> list[str]:
    """Each is one line. A user's names are written as Python writes them."""
    ports, (low, high), lines = robot.experiment.ports, pins.motor_range, []
    for number, threshold in zip(pins.sensors, pins.thresholds, strict=True):
        sensor = ports.sensors[number]
        reading = f"{sensor.name!a} ({sensor.meaning!a})"
        pulse = (
            f"high from the start of each control step, for {pins.pulse_ticks} ticks times "
            f"{reading}"
        )
        lines.append(
            "input, "
            + (pulse if pins.pulse_ticks else f"high while {reading} is over {threshold:g}")
        )
    for motor in ports.motors:
        command, share = (
            f"the command to {motor.name!a} ({motor.meaning!a})",
            "the share of a control step for which it is high",
        )
        if pins.bridge:
            lines += [f"output, {share} is {how} {command}" for how in ("added to", "taken from")]
        else:
            lines.append(f"output, {share} sets {command} from {low:g} to {high:g}")
    return lines
