"""One robot in one task, with Evolution Gym's arguments, observations and actions."""

from pathlib import Path
from typing import Any, cast

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from bodybrain.core import registry
from bodybrain.core.arrays import WIDTH, Doubles
from bodybrain.core.errors import UserError
from bodybrain.core.files import AnyPath
from bodybrain.core.pictures import Picture
from bodybrain.core.protocols import Engine
from bodybrain.core.records import TEST
from bodybrain.engines.native import NativeEngine
from bodybrain.genomes.grid import Grid, VoxelGenes
from bodybrain.morphology.evogym_materials import (
    ACTION_REACH,
    LEAST_ACTION,
    MIDDLE_ACTION,
    MOST_ACTION,
    point_order,
)
from bodybrain.morphology.voxel_plan import VoxelPlan
from bodybrain.runs.dotted import nest
from bodybrain.tasks.evogym.features import ROWS, SENSES
from bodybrain.tasks.evogym.interface import muscles
from bodybrain.tasks.evogym.task import EvoGymTask
from bodybrain.tasks.evogym.world import UNSTABLE, EvoGymWorld

_FIRST = np.arange(WIDTH) == 0


class EvoGymEnv(gymnasium.Env[Doubles, Doubles]):
    """`body` is a grid of codes, and `connections` its (2, pairs) of joined voxels.

    `terrain` is the path of a world of your own. Further keywords are the task's other settings.
    Gymnasium's `max_episode_steps` sets the length of an episode.
    """

    metadata = {"render_modes": ["rgb_array", "img", "human", "screen"], "render_fps": 50}  # noqa: RUF012

    def __init__(
        self,
        body: ArrayLike,
        connections: ArrayLike | None = None,
        render_mode: str | None = None,
        render_options: dict[str, Any] | None = None,
        task: str = "Walker-v0",
        engine: Engine | None = None,
        **settings: Any,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise UserError(f"render_mode is one of {self.metadata['render_modes']}.")
        self.render_mode, self._viewer = render_mode, cast(Any, None)
        robot = VoxelPlan.of(body, connections).build()
        table = nest({f"task.{key}": value for key, value in settings.items()}).get("task", {})
        kind = cast(type[EvoGymTask], registry.find("task", f"evogym/{task}"))
        self._task = kind.parse({"voxel_sensors": False} | table, "task")
        self._task.ports(robot)  # refuses a body that does not fit
        batch = robot.take(np.zeros(WIDTH, np.intp))
        self._world = cast(EvoGymWorld, self._task.world(batch, engine or NativeEngine(), TEST))
        self._muscles, self._points = muscles(robot), point_order(self._world.corners[0])
        self._actions = np.zeros((robot.flat.shape[1], WIDTH), np.float32)

        senses, split = self._task.course.senses, self._task.course.senses.index("P")
        self._before, self._after = (
            np.array([ROWS[name] for group in groups for name in SENSES[group].features], np.intp)
            for groups in (senses[:split], senses[split + 1 :])
        )
        size = len(self._before) + 2 * len(self._points) + len(self._after)
        self.observation_space = gymnasium.spaces.Box(-100, 100, (size,), np.float64)
        self.action_space = gymnasium.spaces.Box(
            LEAST_ACTION, MOST_ACTION, self._muscles.shape, np.float64
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Doubles, dict[str, Any]]:
        super().reset(seed=seed)
        self._world.reset(np.full(WIDTH, self.np_random.integers(2**63), np.uint64), _FIRST)
        self._observation = self._observe()
        return self._observation, {}

    def step(self, action: ArrayLike) -> tuple[Doubles, float, bool, bool, dict[str, Any]]:
        """On the step that ends the course, the info holds `finish_time_s`."""
        world, goals = self._world, np.asarray(action, float).ravel()
        if len(goals) != len(self._muscles):
            raise UserError(f"An action has {len(self._muscles)} values, not {len(goals)}.")
        self._actions[self._muscles, 0] = (goals - MIDDLE_ACTION) / ACTION_REACH
        # As in Evolution Gym, an episode that has ended can be stepped further.
        world.running[0], world.terminated[0] = not world.failures[0], False
        reward = float(world.step(self._actions)[0])
        if world.failures[0]:
            return self._observation.copy(), UNSTABLE, True, False, {}
        if self.render_mode in ("human", "screen"):
            self.render()
        self._observation, info = self._observe(), {}
        if world.finished[0]:
            info["finish_time_s"] = int(world.steps[0]) * self._task.control_step_s
        return self._observation, reward, bool(world.terminated[0]), False, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from bodybrain.views.live import Viewer  # most environments are never drawn

        self._viewer = self._viewer or Viewer()
        picture: Picture = self._world.picture(0)
        if self.render_mode in ("human", "screen"):
            return self._viewer.show(picture)
        return self._viewer.frame(picture)

    def close(self) -> None:
        if self._viewer:
            self._viewer.close()

    def _observe(self) -> Doubles:
        features = self._world.features[:, 0]
        points = self._world.scene.position_m[0].take(self._points, axis=0) - features[:2]
        parts = features[self._before], points.T.ravel(), features[self._after]
        return np.concatenate(parts, dtype=np.float64)


def sample_robot(
    shape: tuple[int, int], seed: int | np.random.Generator | None = None
) -> tuple[NDArray[Any], NDArray[Any]]:
    """A random body that is connected and has a muscle, and its connections."""
    genes = VoxelGenes(Grid.parse({"shape": shape}))
    body = genes.grow(genes.random(1, np.random.default_rng(seed)))
    return np.asarray(body), body.pairs()


def load_robot(path: AnyPath) -> tuple[NDArray[Any], NDArray[Any]]:
    """The body and connections in a .npz file, or of the robot in a world's .json."""
    table = nest({"encoding.body": Path(path)})["encoding"]["body"]
    body = VoxelPlan.parse(table).build()
    return np.asarray(body), body.pairs()
