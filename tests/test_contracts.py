"""Every registered part keeps its contract, and the contracts catch parts that do not."""

import numpy as np
import pytest

from bodybrain import testing
from bodybrain.controllers.feedforward import FeedForward
from bodybrain.core.registry import PARTS, find
from bodybrain.genomes.direct import Direct
from bodybrain.search.steady_state import SteadyState
from bodybrain.tasks.walker import Walker
from test_physics import QUADRUPED

SHORT = Walker(steps=40)
CHECKS = {
    "encoding": testing.check_encoding,
    "controller": testing.check_controller,
    "engine": testing.check_engine,
}


@pytest.mark.parametrize(("kind", "name"), [(k, name) for k in CHECKS for name in PARTS[k]])
def test_part(kind, name):
    CHECKS[kind](find(kind, name)(), task=SHORT)


@pytest.mark.parametrize("name", PARTS["task"])
def test_task(name):
    testing.check_task(find("task", name)())


@pytest.mark.parametrize("population", [7, 32])
@pytest.mark.parametrize("name", PARTS["search"])
def test_optimiser(name, population):
    testing.check_optimiser(find("search", name)(population=population), generations=300)


@pytest.mark.parametrize(
    "settings", [{"evolve_body": False}, {"segments": 2}, {"segments": 40}, {"body": QUADRUPED}]
)
def test_other_bodies(settings):
    testing.check_encoding(Direct(**settings), task=SHORT)


@pytest.mark.parametrize("hidden", [(), (1,), (7, 33, 5)])
def test_other_networks(hidden):
    testing.check_controller(FeedForward(hidden=hidden), task=SHORT)


def test_proportional_selection():
    ga = find("search", "ga")(population=32, selection="proportional")
    testing.check_optimiser(ga, generations=200)


class Nosy(Walker):
    def reward(self, before, state, actions):
        return state.x[0] - state.x[0].mean()


class Unseeded(Walker):
    def reward(self, before, state, actions):
        return np.random.default_rng().random(state.x.shape[1])


@pytest.mark.parametrize("task", [Nosy, Unseeded])
def test_a_task_that_cannot_repeat_is_caught(task):
    with pytest.raises(AssertionError, match="place in the batch"):
        testing.check_task(task(steps=10))


def test_an_optimiser_that_descends_is_caught():
    class Backwards(SteadyState):
        def breed(self, genomes, fitness, variation, rng):
            return super().breed(genomes, -fitness, variation, rng)

    with pytest.raises(AssertionError, match="summit"):
        testing.check_optimiser(Backwards(population=16))
