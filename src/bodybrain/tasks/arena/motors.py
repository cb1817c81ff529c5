"""From a brain's commands to the speeds of the wheels."""

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import WIDTH, Flags, Floats, Indices
from bodybrain.core.jit import kernel
from bodybrain.core.lanemath import clamp
from bodybrain.core.lanes import load, store, where
from bodybrain.core.records import Failure


@kernel
def turn(inner_wheel: float, commands: Floats) -> None:
    for block in range(commands.shape[1] // WIDTH):
        outer = 0.5 + 0.5 * clamp(load(commands, 0, block), -1, 1)
        turn = clamp(load(commands, 1, block), -1, 1)
        inner = outer * (1 - (1 - inner_wheel) * abs(turn))
        store(commands, 0, block, where(turn < 0, inner, outer))
        store(commands, 1, block, where(turn < 0, outer, inner))


@kernel
def drive(commands: Floats, motors: Floats, running: Flags, speeds: Floats, wheels: Floats) -> None:
    """`motors` is the share of its error that a wheel makes up in a step, and its top speed."""
    for block in range(commands.shape[1] // WIDTH):
        for side in range(2):
            speed, wanted = load(speeds, side, block), clamp(load(commands, side, block), -1, 1)
            speed += where(load(running, 0, block), load(motors, 0, block) * (wanted - speed), 0)
            store(speeds, side, block, speed)
            store(wheels, side, block, speed * load(motors, 1, block))


@kernel
def count(
    actions: Floats,
    running: Flags,
    bumped: Flags,
    steps: Indices,
    bumps: Indices,
    failures: NDArray[np.int8],
) -> None:
    for i in range(len(running)):
        steps[i] += running[i]
        bumps[i] += running[i] & bumped[i]
    for i in range(len(running)):
        if np.isnan(actions[0, i] + actions[1, i]) and running[i]:
            failures[i], running[i] = Failure.NOT_FINITE.value, False
