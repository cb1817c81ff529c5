"""The one loop that runs episodes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bodybrain.core.arrays import Doubles, Floats, padded
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import World
from bodybrain.core.records import Failure, Results, Trials
from bodybrain.evaluation.experiment import Experiment

Watcher = Callable[[World, Floats], None]
"""Called with the world and its latest rewards: after the reset, and after every step."""

SAMPLE_PERIOD = 29
"""Steps between the observations kept for normalisation. A prime, so few gaits are in step."""


@dataclass(frozen=True)
class Rollout:
    """The `Evaluator` for robots."""

    experiment: Experiment
    batch: int | None = None
    """The most trials that run together. It changes the speed and the memory, never a result."""
    earlier: tuple[Experiment, ...] = ()
    """Of the stages that lead up to `experiment`."""

    def __call__(self, trials: Trials) -> Results:
        experiment = (*self.earlier, self.experiment)[trials.stage]
        batch = self.batch or experiment.batch
        starts = range(0, len(trials), batch)
        return Results.join([run(experiment, trials[i : i + batch]) for i in starts])


def run(experiment: Experiment, trials: Trials, watch: Watcher | None = None) -> Results:
    """Run all `trials` as one batch. Role `r` of trial `i` is column `i * roles + r`."""
    task, used = experiment.task, trials.cast.size
    order = padded(len(trials))
    rows, columns = np.unique(trials.cast[order].ravel(), return_inverse=True)
    bodies, genes = experiment.genetics.develop(trials.genomes[rows])
    if not np.array_equal(columns, np.arange(len(rows))):
        bodies, genes = bodies.take(columns), genes[columns]
    brains = experiment.brains(genes, trials.scale)
    world = task.world(bodies, experiment.engine, trials.conditions)
    seeds = trials.seeds[order].repeat(task.roles)
    world.reset(seeds, np.arange(len(genes)) < used)
    brains.disturb(seeds, trials.conditions)
    brains.reset(world.running)

    fitness = np.zeros(len(genes))
    shape, sampled = (len(experiment.ports.sensors), len(genes)), experiment.controller.normalise
    if world.observe().shape != shape:  # kernels would read past the end
        raise UserError(
            f"The task observes {world.observe().shape}, but its ports and batch make {shape}."
        )
    moments = np.zeros((3, shape[0] if sampled else 1, len(genes)))
    step, rewards = 0, np.zeros(len(genes), np.float32)
    while True:
        if watch:
            watch(world, rewards)
        if not np.count_nonzero(world.running):
            break
        observations = world.observe()
        if sampled and step % SAMPLE_PERIOD == 0:
            sample = np.where(world.running & np.isfinite(observations), observations, 0)
            moments[0] += world.running
            moments[1] += sample
            moments[2] += np.square(sample, dtype=float)
        rewards = world.step(brains.act(observations, world.running))
        fitness += rewards
        step += 1

    def by_trial(values: np.ndarray) -> Doubles:
        return np.ascontiguousarray(values[:used]).reshape(*trials.cast.shape, *values.shape[1:])

    failures = np.where(np.isfinite(fitness), world.failures, Failure.NOT_FINITE).astype(np.int8)
    traits = experiment.printability.traits(bodies)
    fitness = np.where(
        failures, task.failure_fitness, experiment.printability.judged(fitness, traits)
    )
    others = *(-cost for cost in world.costs()), *experiment.printability.objectives(traits)
    return Results(
        objectives=by_trial(np.column_stack([fitness, *others])),
        measures={
            name: by_trial(values.astype(float))
            for name, values in (world.measures() | traits).items()
        },
        steps=by_trial(world.steps).astype(np.int64),
        failures=by_trial(failures).astype(np.int8),
        moments=by_trial(moments.transpose(2, 0, 1)),
    )
