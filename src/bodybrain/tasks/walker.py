"""The walker of Pagliuca and Nolfi (2020): go as far as possible over rough ground in 8 s."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import WIDTH, Flags, Floats, Seeds
from bodybrain.core.jit import kernel
from bodybrain.core.lanes import floor, load, splat, store, where
from bodybrain.core.noise import Noise
from bodybrain.morphology.ground import Ground
from bodybrain.morphology.linkage_scene import LinkageState
from bodybrain.tasks.linkage import LinkageTask

POINTS = 200
SPACING_M = 14 / 30
LEVEL_POINTS = 40
LEVEL_M = 5.0
FINISH_M = 190 * SPACING_M
PAY_PER_M = 130 / 30
COST_PER_RAD = 5.0
PAY_FOR_LEAVING = -100.0


class Walker(LinkageTask):
    """Travel over rough ground, and keep the torso level. The course is 79 m long."""

    start_m: ClassVar = (LEVEL_POINTS * SPACING_M / 2, LEVEL_M + 0.6)
    failure_fitness: ClassVar = PAY_FOR_LEAVING

    roughness: float = Field(1.0, ge=0, le=1.2)
    """The size of the bumps, relative to the published ones. 0 is level."""

    def ground(self, seeds: Seeds) -> Ground:
        noise, heights = Noise(seeds, "terrain"), np.empty((POINTS, len(seeds)), np.float32)
        _wander(self.roughness / 15 * noise.uniform(POINTS), noise.uniform(POINTS), heights)
        return Ground(SPACING_M, heights.T)

    def reward(self, before: LinkageState, state: LinkageState, actions: Floats) -> Floats:
        pay = np.empty(state.x.shape[1], np.float32)
        _pay(before.x, before.angle, state.x, state.angle, pay)
        return pay

    def ended(self, state: LinkageState) -> Flags:
        off = np.empty(state.x.shape[1], bool)
        _off_course(state.x, off)
        return off


# In numpy these two would take a tenth of a run.
@kernel
def _pay(x_before: Floats, angle_before: Floats, x: Floats, angle: Floats, pay: Floats) -> None:
    for i in range(len(pay)):
        advance, tilt = x[0, i] - x_before[0, i], abs(angle[0, i]) - abs(angle_before[0, i])
        pay[i] = PAY_FOR_LEAVING if x[0, i] < 0 else PAY_PER_M * advance - COST_PER_RAD * tilt


@kernel
def _off_course(x: Floats, off: Flags) -> None:
    for i in range(len(off)):
        off[i] = (x[0, i] < 0) | (x[0, i] > FINISH_M)


@kernel
def _wander(kicks: Floats, pauses: Floats, heights: Floats) -> None:
    """A damped random walk that is drawn back to level, and pauses at every 5th to 9th point."""
    for block in range(heights.shape[1] // WIDTH):
        height, climb, next_pause = splat(LEVEL_M), splat(0.0), splat(LEVEL_POINTS)
        for point in range(POINTS):
            pull = where(height < LEVEL_M, 0.01, where(height > LEVEL_M, -0.01, 0.0))
            kick = load(kicks, point, block) * (1.0 if point > LEVEL_POINTS else 0.0)
            paused = next_pause <= point
            climb = where(paused, climb, 0.8 * climb + pull + kick)
            height = where(paused, height, height + climb)
            wait = floor(7.5 + 2.4999 * load(pauses, point, block))
            next_pause = where(paused, point + wait, next_pause)
            store(heights, point, block, height)
