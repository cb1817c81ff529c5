"""A cart on a rail with two poles on it, as a task hands it to an engine."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from bodybrain.core.arrays import Floats, Indices
from bodybrain.core.protocols import Engine

CART_KG = 1.0
KG_PER_M = 0.1
"""Of a pole, which is a uniform rod."""
HINGE_N_M_S = 2e-6


@dataclass(frozen=True)
class BuiltIn:
    """A batch of bodies about which there is nothing to say, because the task has its own."""

    count: int

    def __len__(self) -> int:
        return self.count

    def take(self, indices: Indices) -> Self:
        return type(self)(len(indices))


@dataclass(frozen=True)
class PoleScene:
    """The task writes `state` before a reset, and `force_n` before a step. The batch is last."""

    lengths_m: tuple[float, float]
    control_step_s: float
    time_step_factor: float
    mass_factor: float
    friction_factor: float
    state: Floats
    """The cart's position and the poles' angles from upright, and then the speeds of the three."""
    force_n: Floats
    """(1, batch)"""

    @staticmethod
    def gravity_m_s2(engine: Engine) -> float:
        return 9.8 if engine.gravity_m_s2 is None else engine.gravity_m_s2

    def hinge_n_m_s(self, engine: Engine) -> float:
        return (
            HINGE_N_M_S * self.friction_factor * (1 if engine.friction is None else engine.friction)
        )

    def substeps(self, engine: Engine) -> int:
        plain = math.ceil(self.control_step_s / (engine.time_step_s or 0.01) - 1e-6)
        return max(1, round(plain / self.time_step_factor))

    def energy_j(self, engine: Engine) -> Floats:
        speed, energy = self.state[3], CART_KG * self.state[3] ** 2 / 2
        for length, angle, spin in zip(
            self.lengths_m, self.state[1:3], self.state[4:], strict=True
        ):
            moving = speed**2 + speed * length * spin * np.cos(angle) + (length * spin) ** 2 / 3
            lifted = self.gravity_m_s2(engine) * length * np.cos(angle)
            energy = energy + KG_PER_M * length * (moving + lifted) / 2
        return np.asarray(self.mass_factor * energy)
