"""What a task hands to an engine to have limb trees simulated, and what it reads back."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bodybrain.core.arrays import Doubles
from bodybrain.core.protocols import Engine
from bodybrain.morphology.limbs import LimbTrees


class Medium(NamedTuple):
    """The world of one episode. In water there is no floor, and bodies neither sink nor rise."""

    water_kg_m3: float
    gravity_m_s2: float
    friction_factor: float
    step_s: float


@dataclass(frozen=True)
class LimbScene:
    """Arrays start with the batch. The task writes the start before a reset, and `voltage` before
    a step. The engine keeps `position` and `velocity` up to date, and makes them NaN if it fails.
    """

    bodies: LimbTrees
    water_kg_m3: float
    control_step_s: float
    time_step_factor: float
    mass_factor: Doubles
    friction_factor: Doubles
    position: Doubles
    """The root's position and quaternion, and then each hinge's angle."""
    velocity: Doubles
    """Of the root's origin in the world, its spin in its own frame, and each hinge's speed."""
    voltage: Doubles
    """For each hinge, from -1 to 1."""

    @classmethod
    def empty(
        cls, bodies: LimbTrees, water_kg_m3: float, control_step_s: float, time_step_factor: float
    ) -> Self:
        batch, hinges = len(bodies), len(bodies.hinge_names)
        state = (np.zeros((batch, root + hinges)) for root in (7, 6, 0))
        factors = np.ones((2, batch))
        return cls(bodies, water_kg_m3, control_step_s, time_step_factor, *factors, *state)

    def substeps(self, engine: Engine) -> int:
        """How many physics steps make a control step."""
        plain = math.ceil(self.control_step_s / (engine.time_step_s or 0.005) - 1e-6)
        return max(1, round(plain / self.time_step_factor))

    def medium(self, engine: Engine, column: int) -> Medium:
        gravity = 9.81 if engine.gravity_m_s2 is None else engine.gravity_m_s2
        friction = 1.0 if engine.friction is None else engine.friction
        return Medium(
            self.water_kg_m3,
            0.0 if self.water_kg_m3 else gravity,
            friction * float(self.friction_factor[column]),
            self.control_step_s / self.substeps(engine),
        )
