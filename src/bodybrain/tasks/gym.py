"""Any Gymnasium environment as a task."""

import logging
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec, find_highest_version, get_env_id, parse_env_id
from pydantic import Field

from bodybrain.core import registry
from bodybrain.core.arrays import Flags, Floats, Seeds
from bodybrain.core.errors import UnavailableError, UserError, suggest
from bodybrain.core.noise import Noise
from bodybrain.core.pictures import Picture
from bodybrain.core.protocols import Engine, Task, World
from bodybrain.core.records import Conditions, Failure, Interface, Port, Ports, Vitals
from bodybrain.core.settings import Count
from bodybrain.morphology.poles import BuiltIn

MOST_SENSORS = 30_000
MOST_BARS = 32

logger = logging.getLogger("bodybrain")


class GymWiring:
    """A continuous action is stretched from -1 to 1 to its bounds, and kept within them. Of each
    discrete one's commands, the highest is chosen."""

    def __init__(self, box: list[list[float]], choices: list[list[int]], single: bool) -> None:
        self.middle, self.reach, self.low, self.high = np.array(box)
        self.choices, self.single = choices, single

    def reset(self) -> None:
        """There is no memory to clear."""

    def readings(self, observation: np.ndarray) -> np.ndarray:
        return observation

    def action(self, commands: np.ndarray) -> np.ndarray:
        if not self.choices:
            wanted = self.middle + self.reach * commands.reshape(self.middle.shape)
            return np.asarray(np.minimum(np.maximum(wanted, self.low), self.high))
        each = np.split(commands, np.cumsum([len(own) for own in self.choices])[:-1])
        chosen = [own[votes.argmax()] for own, votes in zip(self.choices, each, strict=True)]
        return np.array(chosen[0] if self.single else chosen)


class GymTask(Task):
    """An environment of Gymnasium's, named as in "gym/Hopper-v5", or one that a module registers,
    as in "gym/my_module:MyEnv-v0". "gym" alone is CartPole-v1."""

    needs: ClassVar = frozenset({"built-in bodies"})
    physical: ClassVar = False
    foreign: ClassVar = True
    batch: ClassVar = 32
    failure_fitness: ClassVar = -1e6
    spec: ClassVar[EnvSpec] = gymnasium.spec("CartPole-v1")
    module: ClassVar[str] = ""

    steps: Count | None = Field(None, ge=1, le=1_000_000)
    """Control steps in an episode. By default the environment's own limit, or else 1,000."""

    arguments: dict[str, Any] = Field({})
    """For `gymnasium.make`."""

    action_noise: float = Field(0.0, ge=0, le=10)
    """Deviation of the noise on each command, in the test too."""

    stretch_actions: bool = True
    """Whether commands from -1 to 1 span the actions' bounds. If not, they are the actions."""

    @classmethod
    def member(cls, name: str, trusted: Sequence[Path] = ()) -> "tuple[str, type[GymTask]]":
        module, _, wanted = name.rpartition(":")
        if module:
            registry.import_trusted(module, trusted)
        task = _member(_current(wanted), module)
        return f"{module}:{task.spec.id}".lstrip(":"), task

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self.spec, self.module, self.model_dump())

    @property
    def horizon(self) -> int:
        return self.steps or self.spec.max_episode_steps or 1000

    def make(self, **more: Any) -> gymnasium.Env[Any, Any]:
        try:
            options = {"max_episode_steps": self.horizon, "disable_env_checker": True, **more}
            return gymnasium.make(self.spec, **options, **self.arguments)
        except (ImportError, gymnasium.error.DependencyNotInstalled) as error:
            raise UnavailableError(f"{self.spec.id} needs more to be installed: {error}") from None
        except TypeError as error:
            raise UserError(f"{self.spec.id} refuses task.arguments: {error}") from None

    @cached_property
    def _interface(self) -> Interface:
        with self.make() as env:
            seen, acts = env.observation_space, env.action_space
        if not seen.is_np_flattenable or spaces.flatdim(seen) > MOST_SENSORS:
            raise UserError(
                f"{self.spec.id} observes {seen}, which is no list of up to {MOST_SENSORS:,} "
                "numbers. Register it with a wrapper that makes it one."
            )
        wiring = {"box": [[]] * 4, "choices": _choices(acts)}
        count = sum(map(len, wiring["choices"]))
        if isinstance(acts, spaces.Box):
            stretched = acts.bounded_below & acts.bounded_above & self.stretch_actions
            low, high = np.where(stretched, acts.low, -1.0), np.where(stretched, acts.high, 1.0)
            box = (high + low) / 2, (high - low) / 2, acts.low, acts.high
            wiring["box"] = np.nan_to_num(np.array(box, float)).tolist()
            count = low.size
        if not count:
            raise UserError(
                f"{self.spec.id} acts in {acts}. Wrap it in a Box, or a discrete space."
            )
        sensors = tuple(Port(f"observation{n}", (0.0,)) for n in range(spaces.flatdim(seen)))
        ports = Ports(sensors, tuple(Port(f"action{n}", (0.0,)) for n in range(count)))
        return Interface(ports, GymWiring, wiring | {"single": isinstance(acts, spaces.Discrete)})

    def interface(self, body: BuiltIn) -> Interface:
        return self._interface

    def ports(self, bodies: BuiltIn) -> Ports:
        return self._interface.ports

    def world(self, bodies: BuiltIn, engine: Engine, conditions: Conditions) -> World:
        return _Environments(self, self._interface, len(bodies), conditions)


def _choices(space: spaces.Space[Any]) -> list[Any]:
    if isinstance(space, spaces.MultiBinary) and len(space.shape) == 1:
        return [[0, 1]] * space.shape[0]
    if isinstance(space, spaces.MultiDiscrete) and len(space.shape) == 1:
        return [list(range(a, a + n)) for a, n in zip(space.start, space.nvec, strict=True)]
    if isinstance(space, spaces.Discrete):
        return [list(range(space.start, space.start + space.n))]
    return []


def _current(wanted: str) -> str:
    """The id as it is registered, or the successor of one that is retired."""
    known = {name.lower(): spec for name, spec in gymnasium.registry.items()}
    spec = known.get(wanted.lower())
    if spec and not getattr(spec.entry_point, "__name__", "").startswith("_raise"):
        return spec.id
    stem, _, version = wanted.lower().rpartition("-v")
    stem = stem if version.isdecimal() else wanted.lower()
    for name in (name for name in known if name.rpartition("-v")[0] == stem):
        space, plain, _ = parse_env_id(known[name].id)
        highest = find_highest_version(space, plain) or 0
        if not version.isdecimal() or int(version[:9]) < highest:
            _announce(wanted, successor := get_env_id(space, plain, highest))
            return successor
    raise UserError(f"Gymnasium has no '{wanted}'. {suggest(wanted, gymnasium.registry)}")


@cache
def _announce(retired: str, successor: str) -> None:
    logger.warning(
        "Gymnasium has no %s now. Using %s, whose scores may differ.", retired, successor
    )


_MEMBERS: dict[tuple[str, str], type[GymTask]] = {}


def _member(name: str, module: str, spec: EnvSpec | None = None) -> type[GymTask]:
    spec = spec or gymnasium.spec(name)
    if (name, module) not in _MEMBERS or _MEMBERS[name, module].spec != spec:
        _MEMBERS[name, module] = type("GymTask", (GymTask,), {"spec": spec, "module": module})
    return _MEMBERS[name, module]


def _rebuilt(spec: EnvSpec, module: str, settings: dict[str, Any]) -> GymTask:
    return _member(spec.id, module, spec)(**settings)


class _Environments(World):
    """Each episode has a new one, since some remember the last. It never sees a NaN."""

    def __init__(
        self, task: GymTask, interface: Interface, batch: int, conditions: Conditions
    ) -> None:
        self._task, self._wiring = task, interface.adapter(**interface.parameters)
        self._options = {"render_mode": "rgb_array"} if conditions.filmed else {}
        self.running, self.failures = np.zeros(batch, bool), np.zeros(batch, np.int8)
        self.steps, self._envs = np.zeros(batch, np.int64), dict[int, gymnasium.Env[Any, Any]]()
        self._observations = np.zeros((len(interface.ports.sensors), batch), np.float32)
        self._commands = np.zeros((len(interface.ports.motors), batch), np.float32)
        self._noise = Noise(np.zeros(batch, np.uint64), "motors")

    def __del__(self) -> None:
        for env in self._envs.values():
            env.close()

    def reset(self, seeds: Seeds, which: Flags) -> None:
        self._noise.restart(seeds, which)
        self.running[which], self.steps[which], self.failures[which] = True, 0, Failure.NONE
        for column in np.flatnonzero(which).tolist():
            if column in self._envs:
                self._envs[column].close()
            env = self._envs[column] = self._task.make(**self._options)
            # Some environments hand the seed to a generator that takes 31 bits.
            self._note(column, env.reset(seed=int(seeds[column]) >> 33)[0])

    def observe(self) -> Floats:
        return self._observations

    def step(self, actions: Floats) -> Floats:
        rewards, self._commands[:] = np.zeros(len(self.running)), actions
        self._noise.add_normal(self._commands, self._task.action_noise, self.running)
        self.failures[self.running & ~np.isfinite(self._commands).all(axis=0)] = Failure.NOT_FINITE
        self.running &= self.failures == Failure.NONE
        self.steps += self.running
        for column in np.flatnonzero(self.running).tolist():
            env, action = self._envs[column], self._wiring.action(self._commands[:, column])
            seen, reward, *ended, _ = env.step(action.astype(env.action_space.dtype)[()])
            rewards[column], self.running[column] = reward, not any(ended)
            self._note(column, seen)
        return rewards

    def _note(self, column: int, seen: Any) -> None:
        space = self._envs[column].observation_space
        flat: Any = seen if isinstance(space, spaces.Box) else spaces.flatten(space, seen)
        self._observations[:, column] = np.ravel(flat)

    def measures(self) -> dict[str, Floats]:
        return {"episode_steps": self.steps.astype(np.float32)}

    def vitals(self) -> Vitals:
        ones = np.ones(len(self.running), np.float32)
        return Vitals(ones, 0 * ones[None], None, None, None)

    def picture(self, column: int) -> Picture:
        """Its observations as bars, which need no display."""
        heights = 1 + np.tanh(np.nan_to_num(self._observations[:MOST_BARS, column]))
        x = 0.25 * np.arange(len(heights))[:, None] + [0, 0.2, 0.2, 0]
        return Picture(
            names=(),
            outlines=np.dstack([x, np.outer(heights, [0, 0, 1, 1])]).astype(np.float32),
            joints=np.zeros((0, 2), np.float32),
            touching=np.zeros(len(heights), bool),
            ground=np.zeros((1, 2), np.float32),
            image=self._image(column) if self._options else None,
        )

    def _image(self, column: int) -> Any:
        try:
            return np.asarray(self._envs[column].render(), np.uint8)
        except Exception as error:
            raise UnavailableError(
                f"{self._task.spec.id} cannot draw itself here: {error} Use an .html replay."
            ) from None
