"""Every registered part keeps its contract, and the contracts catch parts that do not."""

import numpy as np
import pytest

from bodybrain import testing
from bodybrain.controllers.feedforward import FeedForward
from bodybrain.controllers.neurons import Neurons
from bodybrain.controllers.phases import Phases
from bodybrain.controllers.shared import Shared
from bodybrain.core.registry import OF_AN_EXPERIMENT as KINDS
from bodybrain.core.registry import PARTS, find, names
from bodybrain.engines.mujoco import MuJoCoEngine
from bodybrain.genomes.cells import CellBodies
from bodybrain.genomes.direct import Direct
from bodybrain.genomes.fixed import BrainAlone
from bodybrain.genomes.golem import TrussTuples
from bodybrain.genomes.graph import Graph
from bodybrain.genomes.grid import Grid
from bodybrain.genomes.wheeled import WheeledRobot
from bodybrain.runs.sources import load_config
from bodybrain.search.steady_state import SteadyState
from bodybrain.tasks.arena.navigation import Navigation
from bodybrain.tasks.arena.world import ArenaTask
from bodybrain.tasks.double_pole import DoublePole
from bodybrain.tasks.evogym.task import EvoGymTask
from bodybrain.tasks.limbs import Walk
from bodybrain.tasks.solid import SolidTask
from bodybrain.tasks.tissue import TissueTask
from bodybrain.tasks.truss import TrussTask
from bodybrain.tasks.walker import Walker
from conftest import CLIMBERS
from test_physics import QUADRUPED
from test_urdf import BALANCE_BOT

SHORT = Walker(steps=40)
CHECKS = {
    "encoding": testing.check_encoding,
    "controller": testing.check_controller,
    "engine": testing.check_engine,
}


FAMILIES = {
    "linkage": {"task": SHORT, "encoding": Direct()},
    "flat": {"task": EvoGymTask(steps=30), "encoding": Grid(), "controller": Shared()},
    "solid": {
        "task": SolidTask(steps=6, voxel_sensors=True),
        "encoding": Grid(shape=(3, 3, 2)),
        "controller": Phases(),
    },
    "truss": {
        "task": TrussTask(steps=30, settling_steps=2),
        "encoding": TrussTuples(structure_rate=0.9),
        "controller": Neurons(hold_steps=3),
    },
    "tissue": {
        "task": TissueTask(steps=10, settling_steps=2),
        "encoding": CellBodies(),
        "controller": Phases(),
    },
    "poles": {"task": DoublePole(steps=30), "encoding": BrainAlone()},
    "wheeled": {
        "task": Navigation(steps=30, cylinders=[{"count": 2}]),
        "encoding": WheeledRobot(
            sensors=[{"kind": "infrared"}, {"kind": "light", "bearings_deg": [45, -45]}]
        ),
    },
    "table": {k: part for k, part in load_config("circuit", {}).parts.items() if k in KINDS},
    "limbs": {
        "task": Walk(steps=10, settling_steps=2),
        "encoding": Graph(),
        "controller": Neurons(),
        "engine": MuJoCoEngine(),
    },
}
SERVES = {
    "direct": "linkage",
    "grid": "flat solid",
    "cppn": "flat solid",
    "hyperneat": "flat solid",
    "direct/voxels": "",  # it is "grid"
    "direct/limbs": "limbs",
    "cppn/linkage": "linkage",
    "tuples": "truss",
    "tuples/linkage": "linkage",
    "tuples/voxels": "flat solid",
    "cells": "tissue",
    "cells/voxels": "flat solid",
    "graph": "limbs",
    "printable": "limbs",
    "feedforward": "linkage flat truss tissue limbs",
    "phases": "flat solid truss",
    "neurons": "truss limbs",
    "none": "linkage",
    **dict.fromkeys(
        ("recurrent", "ctrnn", "lstm", "hebbian", "neuromodulated"), "linkage poles wheeled"
    ),
    **dict.fromkeys(("gasnet", "cpg", "modular", "trees"), "linkage poles wheeled"),
    "convolutional": "linkage limbs wheeled",
    **dict.fromkeys(("direct/wheeled", "bits/wheeled", "braitenberg", "boids"), "wheeled"),
    **dict.fromkeys(("direct/brain", "bits/brain"), "poles"),
    "bits": "linkage",
    "bits/limbs": "limbs",
    "mujoco": "limbs poles",
    "shared": "flat solid",
    "neat": "linkage flat wheeled",
    "native": "linkage flat solid wheeled",
    "box2d": "linkage tissue wheeled",
    "netlist": "table",
    "thompson": "wheeled",
    "pybullet": "",  # these two are slow, and have tests of their own
    "evogym": "",
}

PRESET_OF = {
    "approach": "gantry-vision",
    "maze": "t-maze",
    "centring": "thompson",
    "flocking": "boids",
    "foraging": "collective-foraging",
    "duel": "body-duel",
}


def serves(kind, name):
    if name in ("cgp", "fabric"):
        return "table" if kind == "encoding" else "linkage wheeled poles"
    return SERVES[name]


@pytest.mark.parametrize(
    ("kind", "name", "family"),
    [(k, name, family) for k in CHECKS for name in PARTS[k] for family in serves(k, name).split()],
)
def test_part(kind, name, family):
    parts = dict(FAMILIES[family])
    settings = {"shape": (3, 3, 2)} if (kind, family) == ("encoding", "solid") else {}
    if name == "hyperneat":
        parts["controller"] = FeedForward(hidden=(3,))
    if name.endswith("/limbs"):
        settings, parts["controller"] = {"body": BALANCE_BOT}, FeedForward(hidden=())
    if name == "printable":
        settings, parts["controller"] = {"pairs": 1, "mutation_size": 0.05}, FeedForward(hidden=())
    if name == "boids":
        parts = {kind: load_config(name, {"task.steps": 30}).parts[kind] for kind in KINDS}
    if name == "thompson":
        settings = {"sensors": ["light"], "ticks": 30, "pulse_ticks": 20}
    if (kind, name) == ("controller", "cgp"):
        settings = {"ticks": 3, "motors": "bridge", "thresholds": [0, 0.5], "training_faults": 0.5}
    parts.pop(kind, None)
    CHECKS[kind](find(kind, name)(**settings), **parts)


@pytest.mark.parametrize("name", names("task"))
def test_task(name):
    task = find("task", name)
    if name in ("walker", "half-cheetah", "passive-walker"):
        return testing.check_task(task(), encoding=load_config(name, {}).experiment.encoding)
    if name == "table":
        return testing.check_task(**FAMILIES["table"])
    if name in ("animat", "duel") or issubclass(task, ArenaTask):
        parts = load_config(PRESET_OF.get(name, name), {"task.steps": 60}).parts
        return testing.check_task(**{kind: parts[kind] for kind in KINDS})
    if name == "gym":
        return testing.check_task(task(), encoding=BrainAlone())
    family = {"voxel3d": "solid", "truss": "truss", "tissue": "tissue", "double-pole": "poles"}.get(
        name, "flat"
    )
    parts = FAMILIES["limbs" if name.startswith("limb") else family]
    settled = {"settling_steps": 2} if "settling_steps" in task.model_fields else {}
    return testing.check_task(**parts | {"task": task(steps=12, **settled)})


@pytest.mark.parametrize("medium", ["land", "water"])
def test_a_metamorphosis_does_not_depend_on_its_batch(medium):
    task = TissueTask(steps=4, settling_steps=1, medium=medium)
    testing.check_task(task, encoding=CellBodies(metamorphosis=True), controller=Phases())


def test_a_swimmer_does_not_depend_on_its_batch():
    task = SolidTask(steps=20, water_kg_m3=750, training_variation=0.1, training_action_noise=0.1)
    testing.check_task(task, encoding=Grid(shape=(4, 4, 4)), controller=Phases())


def test_episodes_that_end_early_leave_the_others_as_they_were():
    """They are moved between blocks as their neighbours end."""
    task = find("task", "evogym/PlatformJumper-v0")(steps=300, start=(16, 6))
    testing.check_task(**FAMILIES["flat"] | {"task": task})


@pytest.mark.parametrize("population", [7, 32])
@pytest.mark.parametrize("name", CLIMBERS)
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
