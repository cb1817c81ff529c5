"""The cart and its poles: by Wieland's (1991) equations and Runge-Kutta steps, and in MuJoCo."""

from typing import Any

import numpy as np

from bodybrain.core.arrays import WIDTH, Flags, Floats
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lanemath import cos_sin
from bodybrain.core.lanes import Lanes, any_lane, load, store, where
from bodybrain.core.protocols import Engine, Simulation
from bodybrain.morphology.markup import element
from bodybrain.morphology.poles import CART_KG, KG_PER_M, PoleScene


class PoleSimulation(Simulation):
    def __init__(self, engine: Engine, scene: PoleScene) -> None:
        self._scene, self._substeps, heavier = scene, scene.substeps(engine), scene.mass_factor
        world = scene.control_step_s / self._substeps, scene.gravity_m_s2(engine), CART_KG * heavier
        poles = [(KG_PER_M * length * heavier, length / 2) for length in scene.lengths_m]
        self._constants = np.array(
            [*world, scene.hinge_n_m_s(engine), *poles[0], *poles[1]], np.float32
        )

    def reset(self, which: Flags) -> None:
        """The scene's state is all there is."""

    def step(self, running: Flags) -> None:
        _step(
            self._constants, self._substeps, self._scene.force_n, running[None], self._scene.state
        )


class MuJoCoPoles:
    def __init__(self, mujoco: Any, engine: Engine, scene: PoleScene, column: int) -> None:
        self._mujoco, self._scene, self._column = mujoco, scene, column
        self._substeps, poles = scene.substeps(engine), []
        for length in scene.lengths_m:
            mass = KG_PER_M * length * scene.mass_factor
            moments = mass * length**2 / 12 * np.array([1, 1, 1e-3])
            rod = element("inertial", pos=(0, 0, length / 2), mass=mass, diaginertia=moments)
            hinge = element("joint", axis=(0, 1, 0), damping=scene.hinge_n_m_s(engine))
            poles.append(element("body", rod, hinge))
        block = element(
            "inertial", pos=(0, 0, 0), mass=CART_KG * scene.mass_factor, diaginertia=(1, 1, 1)
        )
        cart = element("body", block, element("joint", type="slide", axis=(1, 0, 0)), *poles)
        options = element(
            "option",
            element("flag", autoreset="disable"),
            integrator="RK4",
            timestep=scene.control_step_s / self._substeps,
            gravity=(0, 0, -scene.gravity_m_s2(engine)),
        )
        self._model = mujoco.MjModel.from_xml_string(
            element("mujoco", options, element("worldbody", cart))
        )
        self._data = mujoco.MjData(self._model)
        self._data.qpos[:], self._data.qvel[:] = scene.state[:, column].reshape(2, 3)

    def step(self) -> None:
        data, scene, column = self._data, self._scene, self._column
        data.qfrc_applied[0] = force = scene.force_n[0, column]
        if np.isfinite(force):
            self._mujoco.mj_step(self._model, data, self._substeps)
        scene.state[:, column] = np.concatenate([data.qpos, data.qvel]) + 0 * force


@inline
def _accelerations(
    constants: Floats, force: Lanes, a: Lanes, b: Lanes, spin_a: Lanes, spin_b: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    _, gravity, cart, hinge, mass_a, half_a, mass_b, half_b = constants
    (cos_a, sin_a), (cos_b, sin_b) = cos_sin(a), cos_sin(b)
    pull_a = spin_a * (hinge / (mass_a * half_a)) - gravity * sin_a
    pull_b = spin_b * (hinge / (mass_b * half_b)) - gravity * sin_b
    force += mass_a * (half_a * spin_a * spin_a * sin_a + 0.75 * pull_a * cos_a)
    force += mass_b * (half_b * spin_b * spin_b * sin_b + 0.75 * pull_b * cos_b)
    x = force / (cart + mass_a * (1 - 0.75 * cos_a * cos_a) + mass_b * (1 - 0.75 * cos_b * cos_b))
    return x, (x * cos_a + pull_a) * (-0.75 / half_a), (x * cos_b + pull_b) * (-0.75 / half_b)


@kernel
def _step(constants: Floats, substeps: int, force: Floats, running: Flags, state: Floats) -> None:
    """The classic fourth-order method, written for equations of the second order."""
    h = constants[0]
    for block in range(state.shape[1] // WIDTH):
        live, push = load(running, 0, block), load(force, 0, block)
        if not any_lane(live):
            continue
        x, a, b = load(state, 0, block), load(state, 1, block), load(state, 2, block)
        v, p, q = load(state, 3, block), load(state, 4, block), load(state, 5, block)
        for _ in range(substeps):
            k1 = _accelerations(constants, push, a, b, p, q)
            p2, q2 = p + h / 2 * k1[1], q + h / 2 * k1[2]
            k2 = _accelerations(constants, push, a + h / 2 * p, b + h / 2 * q, p2, q2)
            p3, q3 = p + h / 2 * k2[1], q + h / 2 * k2[2]
            k3 = _accelerations(constants, push, a + h / 2 * p2, b + h / 2 * q2, p3, q3)
            k4 = _accelerations(
                constants, push, a + h * p3, b + h * q3, p + h * k3[1], q + h * k3[2]
            )
            x += h * (v + h / 6 * (k1[0] + k2[0] + k3[0]))
            a += h * (p + h / 6 * (k1[1] + k2[1] + k3[1]))
            b += h * (q + h / 6 * (k1[2] + k2[2] + k3[2]))
            v += h / 6 * (k1[0] + 2 * (k2[0] + k3[0]) + k4[0])
            p += h / 6 * (k1[1] + 2 * (k2[1] + k3[1]) + k4[1])
            q += h / 6 * (k1[2] + 2 * (k2[2] + k3[2]) + k4[2])
        for row, value in enumerate((x, a, b, v, p, q)):
            store(state, row, block, where(live, value, load(state, row, block)))
