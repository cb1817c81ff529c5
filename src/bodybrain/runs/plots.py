"""Plots of one robot's behaviour, each as a file."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bodybrain.core.arrays import WIDTH, Seeds
from bodybrain.core.errors import UserError, suggest
from bodybrain.core.files import write_bytes
from bodybrain.core.pictures import Picture
from bodybrain.evaluation.dynamics import attractors
from bodybrain.evaluation.robot import Robot
from bodybrain.views import behaviour, figures

SUFFIXES = (".svg", ".png", ".pdf")
MOST_MAPS = 16


def write_plot(kind: str, robot: Robot, seeds: Seeds, signals: Sequence[str], path: Path) -> None:
    if kind.lower() not in KINDS:
        raise UserError(f"There is no plot named '{kind}'. {suggest(kind, KINDS)}")
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"A plot cannot be saved as '{path.name}'. Use {', '.join(SUFFIXES)}.")
    if len(seeds) > WIDTH:
        raise UserError(f"A plot holds {WIDTH} episodes at most. Lower --episodes.")
    figure = KINDS[kind.lower()](robot, seeds, signals)
    write_bytes(path, figures.encoded(figure, path.suffix.lower()[1:]))


def paths(robot: Robot, seeds: Seeds, signals: Sequence[str] = ()) -> Figure:
    if signals:
        raise UserError("A plot of paths shows no signals. Leave out --of.")
    pictures, traces = [_from_above(robot, seed) for seed in seeds], robot.trace(seeds)
    return behaviour.paths(list(zip(pictures, traces["x_m"].T, traces["y_m"].T, strict=True)))


def maps(robot: Robot, seeds: Seeds, signals: Sequence[str] = ()) -> Figure:
    picture, traces = _from_above(robot, seeds[0]), robot.trace(seeds)
    if len(signals) > MOST_MAPS:
        raise UserError(f"A plot holds {MOST_MAPS} maps at most. Name fewer signals.")
    names = signals or list(traces.neurons or traces.motors)[:MOST_MAPS]
    return behaviour.maps(picture, traces["x_m"], traces["y_m"], {n: traces[n] for n in names})


def _phase(robot: Robot, seeds: Seeds, signals: Sequence[str]) -> Figure:
    traces = robot.trace(seeds)
    if len(signals) != 2:
        names = ", ".join([*traces.states, *traces.neurons, *traces.sensors][:30])
        raise UserError(f"A phase portrait needs --of twice. Choose from: {names}.")
    return behaviour.phase_portrait(traces, *signals)


def _bifurcation(robot: Robot, seeds: Seeds, signals: Sequence[str]) -> Figure:
    if len(signals) != 2:
        raise UserError("A bifurcation diagram needs --of a sensor, then --of a neuron or a motor.")
    sensor, signal = signals
    held, visited = attractors(robot, robot.trace(seeds), signal, sensor)
    return behaviour.bifurcation_diagram(held, visited, sensor, signal)


def _from_above(robot: Robot, seed: np.uint64) -> Picture:
    picture = robot.pose(seed)
    if not picture.overhead:
        raise UserError("This robot has no arena to draw on. Plot 'phase' or 'bifurcation'.")
    return picture


KINDS: dict[str, Callable[[Robot, Seeds, Sequence[str]], Figure]] = {
    "paths": paths,
    "map": maps,
    "phase": _phase,
    "bifurcation": _bifurcation,
}
