"""Balancing two poles without seeing any speed, in the long form of Pagliuca and Nolfi."""

from functools import cache
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bodybrain.core.arrays import WIDTH, Flags, Floats, Indices, Seeds
from bodybrain.core.jit import kernel
from bodybrain.core.lanes import aligned_zeros, any_lane, load, store, where
from bodybrain.core.noise import Noise
from bodybrain.core.pictures import Picture
from bodybrain.core.protocols import Engine, Task, World
from bodybrain.core.records import Conditions, Failure, Port, Ports, Vitals
from bodybrain.core.settings import Count
from bodybrain.morphology.poles import CART_KG, KG_PER_M, BuiltIn, PoleScene

RAIL_M = 2.4
FALLEN_RAD = 0.628329
FORCE_N = 10.0
HELP_N = 40.0
"""The most of the assisting force. It pushes the cart, and knows all the speeds."""
GAINS = (1 / 4.8, 1 / 0.52, 1 / 0.52)
START = (1.944, 0.10472, 0.10472, 1.215, 0.135088, 0.135088)
"""The most by which each row of the state starts from zero."""
_NAMES = ("cart", "long pole", "short pole")


class DoublePole(Task):
    """Push a cart so that two poles on it stay up. The brain sees positions alone, so it needs
    memory. Each step pays 1, until a pole leans by 36 degrees or the cart leaves its rail."""

    needs: ClassVar = frozenset({"built-in bodies", "pole physics"})
    provides: ClassVar = frozenset({"an assisting force"})
    needs_motors: ClassVar = False
    batch: ClassVar = 1024

    steps: Count = Field(1000, ge=1, le=1_000_000)
    """Control steps in an episode."""

    short_pole_m: float = Field(0.5, ge=0.05, le=0.99)
    """The other is 1 m long. The nearer the two, the harder the task."""

    def ports(self, bodies: BuiltIn) -> Ports:
        names = "cart.x", "long.angle", "short.angle"
        units = zip(names, GAINS, ("m", "rad", "rad"), strict=True)
        sensors = tuple(Port(name, (0.0,), f"{gain:.4g} x {unit}") for name, gain, unit in units)
        return Ports(sensors, (Port("cart.motor", (0.0,), f"push with up to {FORCE_N:g} N"),))

    def world(self, bodies: BuiltIn, engine: Engine, conditions: Conditions) -> World:
        return _PoleWorld(self, len(bodies), engine, conditions)


class _PoleWorld(World):
    def __init__(
        self, task: DoublePole, batch: int, engine: Engine, conditions: Conditions
    ) -> None:
        self.running, self.failures = np.zeros(batch, bool), np.zeros(batch, np.int8)
        self.steps = np.zeros(batch, np.int64)
        factors = conditions.time_step, conditions.mass, conditions.friction
        arrays = aligned_zeros((6, batch)), aligned_zeros((1, batch))
        self.scene = PoleScene((1.0, task.short_pole_m), task.control_step_s, *factors, *arrays)
        self._task, self._engine, self._simulation = task, engine, engine.simulate(self.scene)
        self._force_n, self._assistance = FORCE_N * conditions.torque, conditions.assistance
        self._observations, self._rewards = aligned_zeros((3, batch)), aligned_zeros((1, batch))

    def reset(self, seeds: Seeds, which: Flags) -> None:
        state = self.scene.state
        state[:, which] = (Noise(seeds, "start").uniform(6).T * START).T[:, which]
        self._observations[:, which] = (state[:3].T * GAINS).T[:, which]
        self.running[which], self.steps[which], self.failures[which] = True, 0, Failure.NONE
        self._simulation.reset(which)

    def observe(self) -> Floats:
        return self._observations

    def step(self, actions: Floats) -> Floats:
        _push(actions, self._force_n, self.scene.force_n)
        if self._assistance:
            gains = _regulator(self.scene.lengths_m, self.scene.gravity_m_s2(self._engine))
            wanted = -sum(gain * row for gain, row in zip(gains, self.scene.state, strict=True))
            self.scene.force_n[0] += self._assistance * np.clip(wanted, -HELP_N, HELP_N)
        self._simulation.step(self.running)
        counts = self._task.steps, self.steps, self.failures
        _judge(self.scene.state, self.running[None], *counts, self._observations, self._rewards)
        return self._rewards.ravel()

    def measures(self) -> dict[str, Floats]:
        return {"balanced": (self.steps == self._task.steps).astype(np.float32)}

    def states(self) -> dict[str, Floats]:
        names = "cart_m", "long_rad", "short_rad", "cart_m_s", "long_rad_s", "short_rad_s"
        return dict(zip(names, self.scene.state, strict=True))

    def vitals(self) -> Vitals:
        scene, ones = self.scene, np.ones(len(self.running), np.float32)
        weight_n = (CART_KG + KG_PER_M * sum(scene.lengths_m)) * scene.gravity_m_s2(self._engine)
        return Vitals(
            ones, scene.state[:1].copy(), scene.energy_j(self._engine), weight_n * ones, None
        )

    def picture(self, column: int) -> Picture:
        x, *angles = self.scene.state[:3, column].tolist()
        box, hinge = np.array([-1, 1, 1 + 1j, -1 + 1j]), x + 0.15j
        parts = [x + 0.2 * box.real + 0.15j * box.imag]
        for length, angle in zip(self.scene.lengths_m, angles, strict=True):
            parts.append(hinge + (0.015 * box.real + length * 1j * box.imag) * np.exp(-1j * angle))
        return Picture(
            names=_NAMES,
            outlines=np.array(parts).view(float).reshape(3, 4, 2).astype(np.float32),
            joints=np.array([[hinge.real, hinge.imag]], np.float32),
            touching=np.arange(3) == 0,
            ground=np.array([[-RAIL_M, 0], [RAIL_M, 0]], np.float32),
        )


@cache
def _regulator(lengths_m: tuple[float, float], gravity: float) -> list[float]:
    """The gains of the linear-quadratic regulator of the upright poles."""
    from scipy.linalg import solve_continuous_are  # slow to import

    lengths = np.array(lengths_m)
    moments = KG_PER_M * lengths**2 / 2
    inertia = np.diag([CART_KG + KG_PER_M * lengths.sum(), *(KG_PER_M * lengths**3 / 3)])
    inertia[0, 1:] = inertia[1:, 0] = moments
    inverse, zeros = np.linalg.inv(inertia), np.zeros((3, 3))
    motion = np.block([[zeros, np.eye(3)], [inverse * [0, *(gravity * moments)], zeros]])
    push = np.vstack([zeros[:, :1], inverse[:, :1]])
    return list((push.T @ solve_continuous_are(motion, push, np.eye(6), np.eye(1)))[0].tolist())


@kernel
def _push(actions: Floats, most: float, force: Floats) -> None:
    for column in range(force.shape[1]):
        action = actions[0, column]
        force[0, column] = most * (-1 if action < -1 else 1 if action > 1 else action)


@kernel
def _judge(
    state: Floats,
    running: Flags,
    limit: int,
    steps: Indices,
    failures: NDArray[np.int8],
    observations: Floats,
    rewards: Floats,
) -> None:
    for block in range(state.shape[1] // WIDTH):
        live = load(running, 0, block)
        store(rewards, 0, block, where(live, 1, 0))
        if not any_lane(live):
            continue
        for row in range(3):
            reading = load(state, row, block) * GAINS[row]
            store(observations, row, block, where(live, reading, load(observations, row, block)))
        for i in range(block * WIDTH, (block + 1) * WIDTH):
            if running[0, i] and np.isnan(state[0, i]):
                failures[i], state[:, i] = Failure.NOT_FINITE.value, 0
            steps[i] += running[0, i]
            up = (abs(state[1, i]) <= FALLEN_RAD) & (abs(state[2, i]) <= FALLEN_RAD)
            running[0, i] &= (
                up & (abs(state[0, i]) <= RAIL_M) & (steps[i] < limit) & (failures[i] == 0)
            )
