"""The contract of each kind of part, as checks that raise `AssertionError`.

The built-in parts pass these, and a user's own should: `check_task(MyTask())`. The rest of the
experiment is the default parts, unless others are given by keyword.
"""

import copy
import inspect
import textwrap
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.testing import assert_allclose, assert_array_equal

from bodybrain.controllers.normalise import first_moments, input_scale
from bodybrain.core import registry
from bodybrain.core.arrays import WIDTH, Doubles
from bodybrain.core.protocols import Controller, Encoding, Engine, Optimiser, Task, World
from bodybrain.core.records import TRAINING, Candidates, Genomes, State, Trials
from bodybrain.core.seeds import episode_seeds, generator
from bodybrain.evaluation.experiment import Experiment
from bodybrain.evaluation.rollout import Rollout


def check_task(task: Task, **parts: Any) -> None:
    """An episode depends on its own genome and seed alone, and its world keeps its promises."""
    experiment = _experiment(task=task, **parts)
    _check_rollout(experiment)
    _check_world(experiment)


def check_engine(engine: Engine, **parts: Any) -> None:
    """The same checks as for a task: an engine must not let its robots disturb each other."""
    check_task(**{"task": _default("task"), **parts}, engine=engine)


def check_encoding(encoding: Encoding, **parts: Any) -> None:
    """Variation repeats with its generator, leaves parents alone, and gives genomes that run."""
    experiment = _experiment(encoding=encoding, **parts)
    genetics, parents = experiment.genetics, _genomes(experiment, 6)
    original = parents.copy()
    operators: dict[str, Callable[[Generator], Genomes]] = {
        "random": lambda rng: genetics.random(6, rng),
        "mutate": lambda rng: genetics.mutate(parents, rng),
        "cross": lambda rng: genetics.cross(parents, parents[::-1], rng),
    }
    for name, operator in operators.items():
        children = operator(generator(0, name))
        assert (children.shape, children.dtype) == (parents.shape, parents.dtype), (
            f"{name}: wrong shape or type"
        )
        assert_array_equal(operator(generator(0, name)), children, f"{name} ignores its rng")
        assert_array_equal(parents, original, f"{name} changes the parents")
        assert not np.array_equal(children, parents), f"{name} changes nothing"
    _check_rollout(experiment)


def check_controller(controller: Controller, **parts: Any) -> None:
    """A batch of brains acts as each brain's portable form does, before and after a reset."""
    experiment = _experiment(controller=controller, **parts)
    ports, everyone = experiment.ports, np.ones(2 * WIDTH, bool)
    genes = experiment.genetics.develop(_genomes(experiment, len(everyone)))[1]
    brains, column = controller.brains(genes, ports), WIDTH + 3
    network, parameters = controller.portable(genes[column], ports)
    module: dict[str, Any] = {"np": np}
    exec(textwrap.dedent(inspect.getsource(network)), module)  # as an exported file would
    portable = module[network.__name__](**parameters)
    shape = (2, 20, len(ports.sensors), len(everyone))
    for episode in generator(0, "inputs").standard_normal(shape, np.float32):
        brains.reset(everyone)
        portable.reset()
        for inputs in episode:
            actions = brains.act(inputs, everyone)
            assert actions.shape == (len(ports.motors), len(everyone)), "act: wrong shape"
            expected = portable.act(inputs[:, column].astype(float))
            assert_allclose(actions[:, column], expected, atol=1e-4, err_msg="the two forms differ")
        assert brains.activity().shape == (len(controller.neurons(ports)), WIDTH), "wrong activity"
    _check_rollout(experiment)


def check_optimiser(optimiser: Optimiser, generations: int = 60, **parts: Any) -> None:
    """It climbs a simple hill although some genomes fail, and its state is all that it knows."""
    small = {
        "controller": _default("controller", hidden=()),
        "encoding": _default("encoding", segments=2),
    }
    genetics = _experiment(**small | parts).genetics
    start = optimiser.start(genetics, generator(0, "start"))
    summit = optimiser.favourite(start) + 0.2

    def evaluate(candidates: Candidates) -> Doubles:
        assert len(candidates.genomes) == len(candidates.groups) == optimiser.population
        fitness = -np.square(candidates.genomes - summit, dtype=float).sum(axis=1, keepdims=True)
        fitness[fitness.argmin()] = -np.inf
        return np.asarray(fitness)

    def advance(state: State, generation: int) -> State:
        return optimiser.advance(state, genetics, evaluate, generator(0, "round", generation))

    state = start
    for generation in range(generations):
        before, saved = state, copy.deepcopy(state)
        assert all(np.asarray(a).dtype != object for a in saved.values()), (
            "state is not plain arrays"
        )
        state = advance(before, generation)
        np.testing.assert_equal(before, saved, "a round changes the state that it was given")
        np.testing.assert_equal(advance(saved, generation), state, "a round does not repeat")
    first, last = (np.linalg.norm(optimiser.favourite(s) - summit) for s in (start, state))
    assert last < 0.5 * first, f"it came only from {first:.3g} to {last:.3g} of the summit"


def _default(kind: str, **settings: Any) -> Any:
    return registry.find(kind, registry.default(kind))(**settings)


def _experiment(**parts: Any) -> Experiment:
    defaults = {kind: _default(kind) for kind in registry.OF_AN_EXPERIMENT}
    return Experiment(**defaults | parts)


def _genomes(experiment: Experiment, count: int) -> Genomes:
    """Genomes that have drifted far enough from the start to be unlike each other."""
    rng = generator(0, "genomes")
    genomes = experiment.genetics.random(count, rng)
    for _ in range(30):
        genomes = experiment.genetics.mutate(genomes, rng)
    return genomes


def _check_rollout(experiment: Experiment) -> None:
    count, scale = WIDTH + 3, input_scale(first_moments(len(experiment.ports.sensors)))
    cast = np.arange(count)[:, None].repeat(experiment.task.roles, axis=1)
    trials = Trials(
        _genomes(experiment, count), cast, episode_seeds(count, 0, "check"), TRAINING, scale
    )
    together = Rollout(experiment)(trials)
    assert not together.failures.all(), "every episode fails"
    apart = Rollout(experiment, batch=5)(replace(trials, cast=cast[::-1], seeds=trials.seeds[::-1]))
    message = "an episode depends on its place in the batch, or on something other than its seed"
    assert_array_equal(apart.objectives[::-1], together.objectives, message)
    assert_array_equal(apart.moments[::-1], together.moments, message)
    for name, values in together.measures.items():
        assert_array_equal(apart.measures[name][::-1], values, message)


def _check_world(experiment: Experiment) -> None:
    task, ports = experiment.task, experiment.ports
    names = [port.name for port in ports.sensors + ports.motors]
    assert len(set(names)) == len(names), "two ports share a name"
    batch = WIDTH * task.roles
    bodies = experiment.genetics.develop(_genomes(experiment, batch))[0]
    seeds, everyone = episode_seeds(WIDTH, 0, "check").repeat(task.roles), np.ones(batch, bool)
    actions = generator(0, "actions").standard_normal((len(ports.motors), batch), np.float32)
    some = np.arange(batch) // task.roles % 2 == 0

    def play(world: World) -> Doubles:
        return np.array([np.vstack([world.step(actions), world.observe()]) for _ in range(5)])

    plain, restarted = (task.world(bodies, experiment.engine, TRAINING) for _ in range(2))
    plain.reset(seeds, everyone)
    assert plain.observe().shape == (len(ports.sensors), batch), "a row for each sensor is expected"
    first, second = play(plain), play(plain)
    restarted.reset(seeds, ~some)
    assert not play(restarted)[:, 0, some].any(), "an episode that is not running gets paid"
    restarted.reset(seeds, some)
    mixed = play(restarted)
    assert_array_equal(mixed[..., some], first[..., some], "a late reset gives another episode")
    assert_array_equal(mixed[..., ~some], second[..., ~some], "a reset disturbs other episodes")
