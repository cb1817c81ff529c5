"""Passive dynamic walking (McGeer, 1990): two legs, no motors, and a slope."""

import math
from typing import ClassVar

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats, Seeds
from bodybrain.core.errors import UserError
from bodybrain.core.jit import kernel
from bodybrain.core.noise import Noise
from bodybrain.core.records import Ports
from bodybrain.core.settings import Count
from bodybrain.morphology.ground import Ground
from bodybrain.morphology.linkage import Linkage
from bodybrain.morphology.linkage_scene import LinkageState
from bodybrain.tasks.linkage import LinkageTask

BRINK_M = 2.0
SPACING_M = 0.5
POINTS = 200
SHORTEST_STEP = 0.15
LONGEST_STEP = 0.6
FALLEN = 0.75
"""Shares of the height at which the hip starts."""

_HEIGHT, _LEADER, _FOOTFALL, _STEPS, _PAID, _OVER = range(6)


class PassiveWalker(LinkageTask):
    """Walk down a slope with no motors. The fitness is the number of steps.

    The first part is the hip, and the two that end the legs are the feet. A step counts when the
    foot that was behind lands ahead of the other. The walk ends when the hip sinks, or when it has
    gone on without a step, so that nothing is paid for falling, hopping or sliding.
    """

    start_m: ClassVar = (BRINK_M, 0.0)
    needs_motors: ClassVar = False
    powered: ClassVar = False
    notes: ClassVar = 6

    steps: Count = Field(600, ge=1, le=100_000)
    """Control steps in an episode."""

    slope_deg: float = Field(6.0, ge=0, le=30)
    """How steeply the ground falls. The slope is 97 m long."""

    bumps_m: float = Field(0.003, ge=0, le=0.05)
    """The most by which the slope is uneven. A gait that survives it is a stable one."""

    push_m_s: float = Field(0.5, ge=-100, le=100)
    """The forward speed with which a robot starts."""

    def ports(self, bodies: Linkage) -> Ports:
        if len(feet := _feet(bodies)) != 2:
            raise UserError(
                f"A passive walker has two legs, but this body ends in {len(feet)} parts. Give "
                "encoding.body a hip with two chains of parts."
            )
        return super().ports(bodies)

    def ground(self, seeds: Seeds) -> Ground:
        along = (SPACING_M * np.arange(POINTS) - BRINK_M).clip(0)
        bumps = self.bumps_m * Noise(seeds, "terrain").uniform(POINTS).T * (along > 0)
        return Ground(SPACING_M, bumps - self._fall * along)

    def reward(self, before: LinkageState, state: LinkageState, actions: Floats) -> Floats:
        pay, bodies = np.empty(state.x.shape[1], np.float32), state.bodies
        motion = state.x, state.y, state.angle, state.touching
        _follow(*motion, bodies.length_m, _feet(bodies), self._fall, state.notes, pay)
        return pay

    def ended(self, state: LinkageState) -> Flags:
        return np.asarray(state.notes[_OVER] > 0)

    def measures(self, start: LinkageState, state: LinkageState) -> dict[str, Floats]:
        return super().measures(start, state) | {"steps_taken": state.notes[_STEPS]}

    @property
    def _fall(self) -> float:
        return math.tan(math.radians(self.slope_deg))


def _feet(bodies: Linkage) -> tuple[int, ...]:
    return tuple(part for part in range(len(bodies.names)) if part not in bodies.parents)


@kernel
def _follow(
    x: Floats,
    y: Floats,
    angle: Floats,
    touching: Floats,
    length: Floats,
    feet: tuple[int, ...],
    fall: float,
    notes: Floats,
    pay: Floats,
) -> None:
    """Count each robot's steps, and pay for them. Repeating it changes nothing."""
    for i in range(len(pay)):
        hip = x[0, i] - BRINK_M
        height = y[0, i] + fall * max(hip, 0)
        if notes[_HEIGHT, i] == 0:
            notes[_HEIGHT, i] = height
        tall = notes[_HEIGHT, i]
        first = x[feet[0], i] + length[feet[0], i] / 2 * math.cos(angle[feet[0], i])
        second = x[feet[1], i] + length[feet[1], i] / 2 * math.cos(angle[feet[1], i])
        leader = 1 if first > second else 2
        landed = touching[feet[leader - 1], i] > 0 and abs(first - second) > SHORTEST_STEP * tall
        if landed and leader != notes[_LEADER, i]:
            notes[_STEPS, i] += notes[_LEADER, i] > 0
            notes[_LEADER, i], notes[_FOOTFALL, i] = leader, max(first, second) - BRINK_M
        notes[_OVER, i] = height < FALLEN * tall or hip > notes[_FOOTFALL, i] + LONGEST_STEP * tall
        # Between two steps, pay for how far the trailing foot has come, up to nine tenths of one.
        behind = (first - second if notes[_LEADER, i] == 1 else second - first) / tall
        swung = 0.9 * min(max((LONGEST_STEP - behind) / (LONGEST_STEP + SHORTEST_STEP), 0), 1)
        earned = max(notes[_STEPS, i] + swung * (notes[_LEADER, i] > 0), notes[_PAID, i])
        pay[i], notes[_PAID, i] = earned - notes[_PAID, i], earned
