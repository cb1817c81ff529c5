"""Any task for one robot, with any evolved body: as one environment, or as a batch of them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from bodybrain.core.arrays import Doubles, Flags, Floats, padded
from bodybrain.core.errors import UserError
from bodybrain.core.files import AnyPath
from bodybrain.core.records import TEST, Failure
from bodybrain.core.seeds import generator
from bodybrain.evaluation.experiment import Experiment
from bodybrain.runs import examine
from bodybrain.runs.dotted import Dotted
from bodybrain.runs.sources import load_config
from bodybrain.runs.stored import Choice, Run

LARGEST = 1e6
"""Observations are clipped to this."""
FOUNDERS = 256
"""Random genomes, among which a preset's first sound body is sought."""
_METADATA: dict[str, Any] = {"render_modes": ["rgb_array", "human"], "render_fps": 50}

Info = dict[str, Any]


class RobotVectorEnv(VectorEnv[Floats, ArrayLike, Any]):
    """`source` is a run or its folder, whose champion or other `individual` gives the body. Or it
    is a preset or a file, for the body that its search starts from.

    Observations and actions are the robot's `ports`. `training` adds the search's noise. An episode
    that ends is reset by the next step, which ignores its action.
    """

    metadata: dict[str, Any] = _METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int,
        source: Run | AnyPath = "walker",
        individual: Choice = None,
        settings: Dotted | None = None,
        training: bool = False,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise UserError(f"render_mode is one of {self.metadata['render_modes']}.")
        if not 1 <= num_envs <= 100_000:
            raise UserError(f"There cannot be {num_envs} environments. Give 1 to 100,000.")
        settings = {
            **(settings or {}),
            **({"task.steps": max_episode_steps} if max_episode_steps else {}),
        }
        experiment, body = _subject(source, individual, settings)
        task, order = experiment.task, 0 * padded(num_envs)
        if task.roles > 1 or not task.embodied:
            raise UserError("An environment is for one robot, and this task has several, or none.")
        self.num_envs, self.render_mode, self.ports = num_envs, render_mode, task.ports(body)
        self.metadata = self.metadata | {"render_fps": round(1 / task.control_step_s)}
        self.single_observation_space = _box(LARGEST, len(self.ports.sensors))
        self.single_action_space = _box(1, len(self.ports.motors))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        conditions = replace(TEST, training=training)
        self._task, self._world = task, task.world(body.take(order), experiment.engine, conditions)
        self._actions = np.zeros((len(self.ports.motors), len(order)), np.float32)
        self._seeds, self._due = np.zeros(len(order), np.uint64), np.zeros(len(order), bool)
        self._generators = [np_random()[0] for _ in range(num_envs)]
        dead = {name.lower() for name in task.dead}
        self._dead = [
            [n for n, port in enumerate(ports) if port.name.lower() in dead]
            for ports in (self.ports.sensors, self.ports.motors)
        ]
        self._viewers: dict[int, Any] = {}

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Floats, Info]:
        """A number seeds the environments with it and those that follow it. A list has one each."""
        seeds = range(seed, seed + self.num_envs) if isinstance(seed, int | np.integer) else seed
        if seeds is not None:
            pairs = zip(seeds, self._generators, strict=True)
            self._generators = [old if s is None else np_random(int(s))[0] for s, old in pairs]
        self._due[: self.num_envs] = (options or {}).get("reset_mask", True)
        self._restart()
        return self._observe(), {}

    def step(self, actions: ArrayLike) -> tuple[Floats, Doubles, Flags, Flags, Info]:
        """The info holds the task's measures, for the episodes that this step ends."""
        world, count = self._world, self.num_envs
        if np.shape(actions) != self.action_space.shape:
            raise UserError(
                f"Actions have shape {self.action_space.shape}, not {np.shape(actions)}."
            )
        self._actions[:, :count] = np.transpose(actions)
        self._actions[self._dead[1]] = 0
        live = world.running[:count].copy()
        rewards = np.array(world.step(self._actions)[:count], float)
        ended, info = live & ~world.running[:count], Info()
        failed = ended & (world.failures[:count] > 0)
        truncated = ended & ~failed & (world.steps[:count] >= self._task.horizon)
        if ended.any():
            rewards[failed] = self._task.failure_fitness
            for name, values in world.measures().items():
                info |= {name: np.where(ended, values[:count], 0), f"_{name}": ended}
        if self._due.any():
            self._restart()
        self._due[:count] = ended
        if self.render_mode == "human":
            self.render()
        return self._observe(), rewards, ended & ~truncated, truncated, info

    def render(self) -> Any:
        from bodybrain.views.live import Viewer  # most environments are never drawn

        def viewer(column: int) -> Any:
            return self._viewers.setdefault(column, Viewer())

        if self.render_mode == "human":
            return viewer(0).show(self._world.picture(0))
        frames = (viewer(n).frame(self._world.picture(n)) for n in range(self.num_envs))
        return tuple(frames) if self.render_mode else None

    def close_extras(self, **_: Any) -> None:
        for viewer in self._viewers.values():
            viewer.close()

    def _restart(self) -> None:
        for column in np.flatnonzero(self._due):
            self._seeds[column] = self._generators[column].integers(2**63)
        self._world.reset(self._seeds, self._due.copy())
        if not self._world.running[self._due].all():
            reasons = ", ".join(Failure.count(self._world.failures[self._due]))
            raise UserError(f"This body cannot start an episode: {reasons}. Choose another.")
        self._due[:] = False

    def _observe(self) -> Floats:
        seen = np.fmin(
            np.fmax(self._world.observe()[:, : self.num_envs].T, -LARGEST), LARGEST, order="C"
        )
        seen[:, self._dead[0]] = 0
        return np.asarray(seen, np.float32)


class RobotEnv(gymnasium.Env[Floats, ArrayLike]):
    """One of a `RobotVectorEnv`, with the same arguments."""

    metadata = _METADATA

    def __init__(
        self, source: Run | AnyPath = "walker", render_mode: str | None = None, **more: Any
    ) -> None:
        self._batch = batch = RobotVectorEnv(1, source, render_mode=render_mode, **more)
        self.observation_space = batch.single_observation_space
        self.action_space, self.ports = batch.single_action_space, batch.ports
        self.render_mode = render_mode
        self.metadata = _METADATA | {"render_fps": batch.metadata["render_fps"]}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        self._batch._generators = [self.np_random]
        return self._batch.reset()[0][0], {}

    def step(self, action: ArrayLike) -> tuple[Floats, float, bool, bool, Info]:
        seen, rewards, terminated, truncated, info = self._batch.step(np.asarray(action)[None])
        measures = {name: float(values[0]) for name, values in info.items() if name[0] != "_"}
        return seen[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), measures

    def render(self) -> Any:
        frames = self._batch.render()
        return frames and frames[0]

    def close(self) -> None:
        self._batch.close()


def _subject(source: Run | AnyPath, individual: Choice, settings: Dotted) -> tuple[Experiment, Any]:
    if isinstance(source, Run) or Path(source).is_dir():
        robot = examine.load(source).robot(individual, settings=settings)
        return robot.experiment, robot.body
    if individual is not None:
        raise UserError(f"{source} is no run, and has no individuals. Give a run's folder.")
    config = load_config(source, settings)
    genetics, rng = config.experiment.genetics, generator(config.seed, "start")
    genomes = genetics.random(FOUNDERS, rng)
    for _ in range(FOUNDERS):  # some encodings start with nothing
        bodies = genetics.develop(genomes)[0]
        if np.any(sound := getattr(bodies, "defects", 0) == Failure.NONE):
            break
        genomes = genetics.mutate(genomes, rng)
    return config.experiment, bodies.take(np.array([np.argmax(sound)]))


def _box(bound: float, size: int) -> gymnasium.spaces.Box:
    return gymnasium.spaces.Box(-bound, bound, (size,), np.float32)
