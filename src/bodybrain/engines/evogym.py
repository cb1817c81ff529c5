"""Evolution Gym's own simulator, in another Python: the second engine for flat voxels.

That Python is named by an environment variable and never by a setting, because opening somebody
else's run must not start a program of their choice.
"""

import json
import os
import subprocess
import weakref
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from scipy import ndimage

from bodybrain.core.arrays import Flags, Indices
from bodybrain.core.errors import UnavailableError
from bodybrain.core.protocols import Engine, Simulation
from bodybrain.morphology.evogym_materials import CONTROL_STEP_S, VOXEL_M, EvoGymScene, point_order
from bodybrain.morphology.voxels import MUSCLES, Voxels, places

PYTHON = "BODYBRAIN_EVOGYM_PYTHON"


class EvoGymEngine(Engine):
    """Evolution Gym 2.0, in the Python that the variable BODYBRAIN_EVOGYM_PYTHON names. The audit's
    second opinion on flat voxels. Its physics cannot be changed."""

    provides: ClassVar = frozenset({"flat voxel physics"})

    def simulate(self, scene: EvoGymScene) -> Simulation:
        if not os.environ.get(PYTHON):
            raise UnavailableError(f"Set {PYTHON} to a Python that has Evolution Gym installed.")
        changed = [f"engine.{key}" for key, value in self if value is not None]
        changed += ["the time step"] * (scene.time_step_factor != 1)
        changed += ["task.control_step_s"] * (abs(scene.control_step_s - CONTROL_STEP_S) > 1e-9)
        if changed:
            raise UnavailableError(f"Evolution Gym cannot change {changed[0]}. Leave it as it is.")
        return _Remote(os.environ[PYTHON], scene)


def _apart(body: Voxels) -> list[Voxels]:
    """A duel's two robots share a grid, and Evolution Gym crashes on an object in two pieces."""
    labels, count = ndimage.label(body.codes)
    return [replace(body, codes=body.codes * (labels == n)) for n in range(1, count + 1)]


class _Remote(Simulation):
    def __init__(self, python: str, scene: EvoGymScene) -> None:
        self._python, self._scene = python, scene
        self._points: dict[int, Indices] = {}
        self._muscles: dict[int, list[Flags]] = {}
        # As text, because beside its file lies this one, which `import evogym` would find first.
        source = Path(__file__).with_name("evogym_host.py").read_text()
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        try:
            self._process = subprocess.Popen([python, "-I", "-c", source], text=True, **pipes)
        except OSError as error:
            raise UnavailableError(
                f"Cannot start {python}: {error.strerror}. Check {PYTHON}."
            ) from None
        weakref.finalize(self, self._process.communicate)

    def reset(self, which: Flags) -> None:
        scene, cells = self._scene, self._scene.net.cells
        if (scene.mass_factor[which] != 1).any() or (scene.friction_factor[which] != 1).any():
            raise UnavailableError(
                "Evolution Gym cannot vary mass or friction. Set task.training_variation = 0."
            )
        for column in np.flatnonzero(which).tolist():
            objects, orders = [], []
            wholes = scene.objects[0].take(np.array([column])), *scene.objects[1:]
            robots = _apart(wholes[0])
            self._muscles[column] = [np.isin(robot.flat[0], MUSCLES) for robot in robots]
            for piece, voxels in [*((0, robot) for robot in robots), *enumerate(wholes[1:], 1)]:
                own = voxels.flat[wholes[piece].flat > 0] > 0
                order = point_order(cells.corners[column, cells.piece[column] == piece][own])
                top_left = places(voxels.grid)[np.flatnonzero(voxels.flat)[0]] + (0, 1)
                at = np.rint(scene.position_m[column, order[0]] / VOXEL_M).astype(int) - top_left
                objects.append([voxels.codes[0].tolist(), voxels.pairs().tolist(), at.tolist()])
                orders.append(order)
            self._points[column] = np.concatenate(orders)
            self._ask({"column": column, "objects": objects})

    def step(self, running: Flags) -> None:
        scene = self._scene
        for column in np.flatnonzero(running).tolist():
            actions = [(1 + scene.commands[column, own]).tolist() for own in self._muscles[column]]
            unstable, position, velocity = self._ask({"column": column, "actions": actions})
            scene.position_m[column, self._points[column]] = position
            scene.velocity_m_s[column, self._points[column]] = velocity
            scene.penetration_m[column] = np.inf if unstable else 0

    def _ask(self, request: dict[str, Any]) -> Any:
        process = self._process
        assert process.stdin
        assert process.stdout
        try:
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())
        except (OSError, ValueError):
            complaint = process.communicate()[1].strip().rpartition("\n")[2]
            raise UnavailableError(
                f"Evolution Gym stopped in {self._python}: {complaint or 'it crashed'}. "
                "Check that evogym 2.0 is installed there."
            ) from None
