"""Plots of one robot's behaviour, each as a file."""

import math
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bodybrain.core.arrays import WIDTH, Floats, Indices, Seeds
from bodybrain.core.errors import UserError, suggest
from bodybrain.core.files import write_bytes
from bodybrain.core.pictures import Picture
from bodybrain.core.protocols import World
from bodybrain.core.records import TEST, Trials
from bodybrain.evaluation import rollout
from bodybrain.evaluation.dynamics import attractors
from bodybrain.evaluation.robot import Robot
from bodybrain.search.map_elites import Elites
from bodybrain.views import behaviour, figures
from bodybrain.views.elites import MOST_DRAWN, elite_map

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
    pictures, places = [_from_above(robot, seed) for seed in seeds], list[Floats]()

    def watch(world: World, _: Floats) -> None:
        states = world.states()
        places.append(np.where(world.steps == len(places), [states["x_m"], states["y_m"]], np.nan))

    robot.play(seeds, watch=watch, panel=False)
    x, y = np.reshape(places, (len(places), 2, WIDTH, -1)).transpose(1, 2, 3, 0)
    x, y = (np.roll(own, -robot.individual.role, axis=1) for own in (x, y))
    return behaviour.paths(list(zip(pictures, x, y, strict=False)))


def maps(robot: Robot, seeds: Seeds, signals: Sequence[str] = ()) -> Figure:
    picture, traces = _from_above(robot, seeds[0]), robot.trace(seeds)
    if len(signals) > MOST_MAPS:
        raise UserError(f"A plot holds {MOST_MAPS} maps at most. Name fewer signals.")
    names = signals or list(traces.neurons or traces.motors)[:MOST_MAPS]
    return behaviour.maps(picture, traces["x_m"], traces["y_m"], {n: traces[n] for n in names})


def elites(robot: Robot, found: Elites, seed: np.uint64) -> Figure:
    """Each cell's robot is drawn as it is in the middle of an episode, or at its earlier end."""
    experiment, poses = robot.experiment, list[Picture]()
    task, drawn = experiment.task, math.prod(found.shape) <= MOST_DRAWN
    for first in range(0, len(found.cells) * drawn, experiment.batch):
        genomes, steps = found.genomes[first : first + experiment.batch], count()
        cast = np.arange(len(genomes))[:, None].repeat(task.roles, axis=1)

        def watch(world: World, _: Floats, cast: Indices = cast, steps: Any = steps) -> None:
            if next(steps) == task.horizon // 2 or not world.running.any():
                poses.extend(map(world.picture, range(0, cast.size, task.roles)))
                world.running[:] = False

        seeds = np.full(len(cast), seed, np.uint64)
        rollout.run(experiment, Trials(genomes, cast, seeds, TEST, robot.individual.scale), watch)
    return elite_map(found, poses)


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
