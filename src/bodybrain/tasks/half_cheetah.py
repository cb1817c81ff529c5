"""The planar half cheetah of Pagliuca's evorobotpy3: run on the feet, and stay level."""

from functools import cache
from typing import ClassVar

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.errors import UserError
from bodybrain.core.records import Ports
from bodybrain.morphology.linkage import Linkage
from bodybrain.morphology.linkage_scene import LinkageState
from bodybrain.tasks.walker import LEVEL_M, PAY_PER_M, Walker

COST_AT_LIMIT = 0.1
AT_LIMIT = 0.99
"""Of half a joint's range."""
MOST_PITCH_RAD = 1.0


class HalfCheetah(Walker):
    """Run over gentle bumps. Only parts with "foot" in their names may touch the ground.

    Each joint at its limit costs a little in every step.
    """

    start_m: ClassVar = (Walker.start_m[0], LEVEL_M + 1.6)

    roughness: float = Field(0.5, ge=0, le=1.2)
    """The size of the bumps, relative to the walker's. 0 is level."""

    def ports(self, bodies: Linkage) -> Ports:
        if len(_not_feet(bodies.names)) == len(bodies.names):
            raise UserError(
                'A half cheetah needs feet. Give encoding.body a part with "foot" in its name.'
            )
        return super().ports(bodies)

    def reward(self, before: LinkageState, state: LinkageState, actions: Floats) -> Floats:
        lower, upper = state.bodies.lower_rad, state.bodies.upper_rad
        off_centre = np.abs(2 * state.joint_angle - lower - upper)
        at_limit = (off_centre > AT_LIMIT * (upper - lower)) & (upper > lower)
        return np.asarray(PAY_PER_M * (state.x[0] - before.x[0]) - COST_AT_LIMIT * at_limit.sum(0))

    def ended(self, state: LinkageState) -> Flags:
        down = state.touching[_not_feet(state.bodies.names)].any(axis=0)
        return np.asarray(super().ended(state) | down | (np.abs(state.angle[0]) > MOST_PITCH_RAD))


@cache
def _not_feet(names: tuple[str, ...]) -> Indices:
    return np.flatnonzero(["foot" not in name.lower() for name in names])
