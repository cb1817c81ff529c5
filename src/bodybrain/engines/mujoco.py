"""MuJoCo: the default engine for limb trees.

MuJoCo's batches need models of one layout, and evolved bodies differ. So each robot has a model of
its own, and takes all the physics steps of a control step in one call.
"""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from bodybrain.core.arrays import Doubles, Flags
from bodybrain.core.errors import BodyBrainError
from bodybrain.core.protocols import Engine, Simulation
from bodybrain.engines.one_by_one import OneByOne
from bodybrain.engines.poles import MuJoCoPoles
from bodybrain.morphology.limb_scene import LimbScene
from bodybrain.morphology.mjcf import mjcf_text
from bodybrain.morphology.poles import PoleScene


class MuJoCoEngine(Engine):
    """MuJoCo, one robot at a time."""

    provides: ClassVar = frozenset({"limb physics", "pole physics"})

    def simulate(self, scene: LimbScene | PoleScene) -> Simulation:
        import mujoco  # every run asks each engine whether it fits, and this takes 0.2 s

        if isinstance(scene, PoleScene):
            return OneByOne(lambda column: MuJoCoPoles(mujoco, self, scene, column))
        return _MuJoCoSimulation(mujoco, self, scene)


class _Robot(NamedTuple):
    model: Any
    data: Any
    ctrl: Doubles
    qpos: Doubles
    qvel: Doubles
    voltage: Doubles
    position: Doubles
    velocity: Doubles
    """The last three are views of the scene."""


class _MuJoCoSimulation(Simulation):
    def __init__(self, mujoco: Any, engine: Engine, scene: LimbScene) -> None:
        self._mujoco, self._engine, self._scene = mujoco, engine, scene
        self._substeps = scene.substeps(engine)
        self._robots: dict[int, _Robot] = {}

    def reset(self, which: Flags) -> None:
        scene = self._scene
        for column in np.flatnonzero(which).tolist():
            tree = scene.bodies.trees[column].heavier(scene.mass_factor[column])
            text = mjcf_text(tree, scene.medium(self._engine, column))
            model = self._mujoco.MjModel.from_xml_string(text)
            if (model.nbody, model.nu) != (1 + len(tree.limbs), len(tree.hinges)):
                raise BodyBrainError("MuJoCo has dropped a limb or a joint. Please report this.")
            data = self._mujoco.MjData(model)
            robot = self._robots[column] = _Robot(
                *(model, data, data.ctrl, data.qpos, data.qvel),
                scene.voltage[column, : model.nu],
                scene.position[column, : model.nq],
                scene.velocity[column, : model.nv],
            )
            robot.qpos[:], robot.qvel[:] = robot.position, robot.velocity

    def step(self, running: Flags) -> None:
        mujoco, warnings = self._mujoco, list[str]()
        # A warning means that a contact or a command was dropped, or that a number is not finite.
        # Left alone, MuJoCo would note it in a file in the working folder, and go on.
        handler = mujoco.get_mju_user_warning()
        mujoco.set_mju_user_warning(warnings.append)
        try:
            for column in np.flatnonzero(running).tolist():
                model, data, ctrl, qpos, qvel, voltage, position, velocity = self._robots[column]
                ctrl[:] = voltage
                try:
                    mujoco.mj_step(model, data, self._substeps)
                except mujoco.FatalError as error:
                    warnings.append(str(error))
                position[:], velocity[:] = np.nan if warnings else qpos, qvel
                warnings.clear()
        finally:
            mujoco.set_mju_user_warning(handler)
