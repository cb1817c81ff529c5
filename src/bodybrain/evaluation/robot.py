"""One evolved robot, outside the search."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bodybrain.core.arrays import WIDTH, Floats, Seeds
from bodybrain.core.errors import UserError
from bodybrain.core.pictures import Picture, Recording, Traces
from bodybrain.core.protocols import Brains, Engine, World
from bodybrain.core.records import TEST, Conditions, Individual, Interface, Ports, Results
from bodybrain.evaluation import rollout
from bodybrain.evaluation.experiment import Experiment


@dataclass(frozen=True)
class Robot:
    """An individual with the experiment that gives its genome a meaning."""

    experiment: Experiment
    individual: Individual

    def __post_init__(self) -> None:
        have = self.individual.genome.shape, self.individual.scale.mean.shape
        need = self.experiment.example[0].shape, (len(self.experiment.ports.sensors),)
        if have != need:
            raise UserError(
                f"The robot has {have[0][0]} genes and {have[1][0]} sensors, but these settings "
                f"need {need[0][0]} and {need[1][0]}. Keep the settings that shape its brain."
            )

    @property
    def ports(self) -> Ports:
        """What `act` takes and gives. On an Evolution Gym task, they are Evolution Gym's."""
        return self.interface.ports

    @cached_property
    def interface(self) -> Interface:
        return self.experiment.task.interface(self.body)

    @property
    def body(self) -> Any:
        """Its body as data, such as a `Linkage`, in a batch of one."""
        return self.experiment.genetics.develop(self.individual.genome[None])[0]

    @property
    def brain_genes(self) -> Floats:
        return np.asarray(self.experiment.genetics.develop(self.individual.genome[None])[1][0])

    def reset(self) -> None:
        """Clear the brain's memory, as at the start of an episode."""
        self._brains.reset(np.ones(WIDTH, bool))
        self._wiring.reset()

    def act(self, observation: ArrayLike) -> Floats:
        """A command for each of `ports.motors`, from a raw reading for each of `ports.sensors`."""
        readings, sensors = np.asarray(observation, np.float32), len(self.ports.sensors)
        if readings.shape != (sensors,):
            raise UserError(f"An observation has shape ({sensors},), not {readings.shape}.")
        inputs = np.asarray(self._wiring.readings(readings), np.float32)[:, None].repeat(WIDTH, 1)
        commands = self._brains.act(inputs, np.ones(WIDTH, bool))[:, 0]
        return np.array(self._wiring.action(commands))

    def on(self, engine: Engine) -> Self:
        return replace(self, experiment=replace(self.experiment, engine=engine))

    def without(self, *names: str) -> Self:
        """With these sensors, neurons and motors held at zero."""
        return replace(self, experiment=replace(self.experiment, silent=names))

    def play(
        self,
        seeds: Seeds,
        conditions: Conditions = TEST,
        watch: rollout.Watcher | None = None,
        panel: bool = True,
    ) -> Results:
        """Run an episode for each seed. With `watch`, they all run as one batch.

        In a contest it meets the task's `panel`, or else its own rival.
        """
        task, one = self.experiment.task, self.individual
        distinct = seeds if watch or task.varies or conditions.training else seeds[:1]
        trials = one.trials(distinct, task.roles, conditions, panel)
        if watch:
            return one.own(rollout.run(self.experiment, trials, watch))
        results = one.own(rollout.Rollout(self.experiment)(trials))
        return results.each(lambda a: a.repeat(len(seeds) // len(distinct), axis=0))

    def pose(self, seed: np.uint64) -> Picture:
        """The robot at the start of an episode."""
        bodies = self.body.take(np.zeros(WIDTH * self.experiment.task.roles, np.intp))
        world = self.experiment.task.world(bodies, self.experiment.engine, TEST)
        world.reset(
            np.full(len(bodies), seed, np.uint64),
            np.arange(len(bodies)) < self.experiment.task.roles,
        )
        return world.picture(self.individual.role)

    def record(self, seed: np.uint64, filmed: bool = False) -> Recording:
        pictures: list[Picture] = []
        pay: list[float] = []
        role = self.individual.role

        def watch(world: World, rewards: Floats) -> None:
            growth = world.growth(role)
            pictures.extend([*growth, world.picture(role)])
            pay.extend([float(rewards[role])] + [0.0] * len(growth))
            tracer(world, rewards)

        tracer, step_s = _Tracer(self, 1), self.experiment.task.control_step_s
        self.play(np.array([seed], np.uint64), Conditions(filmed=filmed), watch, panel=False)
        return Recording(pictures, np.cumsum(pay).tolist(), step_s, tracer.traces())

    def trace(self, seeds: Seeds) -> Traces:
        """Every signal at every step, for up to 16 episodes. Of a team, it follows the first."""
        tracer = _Tracer(self, len(seeds[:WIDTH]))
        self.play(seeds[:WIDTH], watch=tracer, panel=False)
        return tracer.traces()

    def brains(self) -> Brains:
        """Sixteen fresh copies of its brain."""
        genes = np.tile(self.brain_genes, (WIDTH, 1))
        brains = self.experiment.brains(genes, self.individual.scale)
        brains.reset(np.ones(WIDTH, bool))
        return brains

    @cached_property
    def _wiring(self) -> Any:
        return self.interface.adapter(**self.interface.parameters)

    @cached_property
    def _brains(self) -> Brains:
        return self.brains()


class _Tracer:
    """A watcher. Its own copies of the brain see what the rollout's see, and so do as they do."""

    def __init__(self, robot: Robot, count: int) -> None:
        self._experiment, self._brains, self._count = robot.experiment, robot.brains(), count
        self._firsts = slice(robot.individual.role, None, robot.experiment.task.roles)
        self._rows: list[Floats] = []

    def __call__(self, world: World, rewards: Floats) -> None:
        firsts = self._firsts
        readings, states = np.ascontiguousarray(world.observe()[:, firsts]), world.states()
        actions, self._states = self._brains.act(readings, np.ones(WIDTH, bool)), list(states)
        rows = np.vstack(
            [readings, self._brains.activity(), actions, *(a[firsts] for a in states.values())]
        )
        rows = np.where(world.steps[firsts] == len(self._rows), rows, np.nan)
        self._rows.append(rows[:, : self._count].astype(np.float32))

    def traces(self) -> Traces:
        ports, signals = self._experiment.ports, iter(np.array(self._rows).swapaxes(0, 1))
        sensors, motors = ([port.name for port in own] for own in (ports.sensors, ports.motors))
        groups = sensors, self._experiment.controller.neurons(ports), motors, self._states
        return Traces(*({name: next(signals) for name in names} for names in groups))
