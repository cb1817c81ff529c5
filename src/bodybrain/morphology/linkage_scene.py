"""What a task hands to an engine to have linkages simulated, and what it reads back."""

import math
from dataclasses import dataclass

import numpy as np

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.lanes import aligned_zeros
from bodybrain.core.protocols import Engine
from bodybrain.morphology.ground import Ground
from bodybrain.morphology.linkage import Linkage

X, Y, ANGLE, VX, VY, SPIN, TOUCHING, JOINT_ANGLE, JOINT_SPEED = range(9)
"""Quantity `q` of part `p` is row `q * parts + p` of `LinkageState.rows`."""


class LinkageState:
    """Where every part is, and how it moves. Arrays are (parts, batch) or (joints, batch).

    They are all views of `rows`. Positions are of the parts' centres; angles are not wrapped.
    """

    def __init__(self, bodies: Linkage, notes: int = 0) -> None:
        self.bodies, (parts, batch) = bodies, bodies.length_m.shape
        self.rows: Floats = aligned_zeros((9 * parts + notes, batch))
        self.notes: Floats = self.rows[9 * parts :]
        """For the task to write to. They are zero at the start of an episode."""
        table = self.rows[: 9 * parts].reshape(9, parts, batch)
        self.x: Floats = table[X]
        self.y: Floats = table[Y]
        self.angle: Floats = table[ANGLE]
        self.vx: Floats = table[VX]
        self.vy: Floats = table[VY]
        self.spin: Floats = table[SPIN]
        self.touching: Floats = table[TOUCHING]
        """1 for a part that touched the ground during the last physics step, else 0."""
        self.joint_angle: Floats = table[JOINT_ANGLE, 1:]
        self.joint_speed: Floats = table[JOINT_SPEED, 1:]


@dataclass(frozen=True)
class LinkageScene:
    """Robots on their ground. They touch the ground alone: neither themselves nor each other.

    An engine advances the positions, velocities and contacts in `state`. The task may write to
    the motor commands before a step, and to anything but `bodies` before a reset.
    """

    bodies: Linkage
    ground: Ground
    state: LinkageState
    control_step_s: float
    time_step_factor: float
    mass_factor: Floats
    friction_factor: Floats
    """(batch,), like `mass_factor`."""
    lands_late: Flags
    """(batch,): whose legs give way for a step at each landing. In Box2D, everyone's do."""
    motor_speed_rad_s: Floats
    """(joints, batch): the speed that each motor aims for."""
    motor_torque_n_m: Floats
    """(joints, batch): the most that it may use to get there."""

    @classmethod
    def empty(
        cls,
        bodies: Linkage,
        ground: Ground,
        control_step_s: float,
        time_step_factor: float = 1.0,
        notes: int = 0,
    ) -> "LinkageScene":
        """A scene with its state at zero and its motors off."""
        parts, batch = bodies.length_m.shape
        variation = np.ones(batch, np.float32), np.ones(batch, np.float32), np.zeros(batch, bool)
        motors = aligned_zeros((parts - 1, batch)), aligned_zeros((parts - 1, batch))
        state = LinkageState(bodies, notes)
        return cls(bodies, ground, state, control_step_s, time_step_factor, *variation, *motors)

    @staticmethod
    def gravity_m_s2(engine: Engine) -> float:
        return 9.81 if engine.gravity_m_s2 is None else engine.gravity_m_s2

    @staticmethod
    def friction(engine: Engine) -> float:
        return 0.707 if engine.friction is None else engine.friction

    def substeps(self, engine: Engine) -> int:
        """How many physics steps make a control step."""
        plain = math.ceil(self.control_step_s / (engine.time_step_s or 0.02) - 1e-6)
        return max(1, round(plain / self.time_step_factor))
