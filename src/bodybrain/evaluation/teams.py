"""What each robot of a team does, and what its signals give away."""

from dataclasses import dataclass

import numpy as np

from bodybrain.core.arrays import WIDTH, Doubles, Floats, Seeds
from bodybrain.core.protocols import World
from bodybrain.evaluation.robot import Robot


@dataclass(frozen=True)
class Conduct:
    activities: tuple[str, ...]
    timeline: Floats
    """(steps, robots) in the first episode: the number of an activity, or NaN after its end."""
    step_s: float
    signals: Doubles
    """(activities, signals that were used): how often a robot showed each, in all episodes."""
    signal_names: list[str]

    @property
    def measures(self) -> dict[str, float]:
        return {"signal_bits": information(self.signals)} if self.signals.size else {}


def information(counts: Doubles) -> float:
    """The mutual information of the rows and the columns, in bits."""
    joint = counts / counts.sum()
    apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return max(float(np.sum(joint[joint > 0] * np.log2(joint[joint > 0] / apart[joint > 0]))), 0.0)


def watch_team(robot: Robot, seeds: Seeds) -> Conduct | None:
    """Up to 16 episodes. None if the task names no activities."""
    task = robot.experiment.task
    if not task.activities:
        return None
    rows: list[Floats] = []
    counts = np.zeros((len(task.activities), 256))
    names: dict[int, str] = {}
    done = np.full(WIDTH * task.roles, -1)

    def watch(world: World, rewards: Floats) -> None:
        states, stepped = world.states(), world.steps > done
        doing, done[:] = states["activity"].astype(int), world.steps
        rows.append(np.where(stepped, doing, np.nan)[: task.roles])
        if "signal" in states:
            stepped &= world.steps > 0
            np.add.at(counts, (doing[stepped], states["signal"][stepped].astype(int)), 1)
            new = set(np.flatnonzero(counts.any(axis=0)).tolist()) - names.keys()
            names.update({signal: world.signal_name(signal) for signal in new})

    robot.play(seeds[:WIDTH], watch=watch)
    used = counts[:, sorted(names)], [names[signal] for signal in sorted(names)]
    return Conduct(task.activities, np.array(rows), task.control_step_s, *used)
