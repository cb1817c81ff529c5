"""From names to parts. A part's module is imported only when the part is asked for."""

import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from bodybrain.core.errors import UserError, suggest
from bodybrain.core.protocols import Controller, Encoding, Engine, Optimiser, Part, Task
from bodybrain.core.schedule import Schedule

BASES: dict[str, type[Part]] = {
    "encoding": Encoding,
    "controller": Controller,
    "task": Task,
    "engine": Engine,
    "search": Optimiser,
    "schedule": Schedule,
}
OF_AN_EXPERIMENT = ("encoding", "controller", "task", "engine")

PARTS = {
    "encoding": {
        "direct": "bodybrain.genomes.direct:Direct",
        "direct/voxels": "bodybrain.genomes.grid:Grid",
        "direct/limbs": "bodybrain.genomes.fixed:FixedLimbs",
        "direct/brain": "bodybrain.genomes.fixed:BrainAlone",
        "direct/wheeled": "bodybrain.genomes.wheeled:WheeledRobot",
        "bits": "bodybrain.genomes.bits:LinkageBits",
        "bits/limbs": "bodybrain.genomes.bits:LimbBits",
        "bits/brain": "bodybrain.genomes.bits:BrainBits",
        "bits/wheeled": "bodybrain.genomes.bits:WheeledBits",
        "grid": "bodybrain.genomes.grid:Grid",
        "cppn": "bodybrain.genomes.cppn:CPPN",
        "cppn/linkage": "bodybrain.genomes.branching:LimbPatterns",
        "hyperneat": "bodybrain.genomes.hyperneat:HyperNEAT",
        "tuples": "bodybrain.genomes.golem:TrussTuples",
        "tuples/linkage": "bodybrain.genomes.branching:LimbTuples",
        "tuples/voxels": "bodybrain.genomes.blocks:BlockTuples",
        "cells": "bodybrain.genomes.cells:CellBodies",
        "cells/voxels": "bodybrain.genomes.cells:CellVoxels",
        "printable": "bodybrain.genomes.printable:PrintableLegs",
        "cgp": "bodybrain.hardware.cgp:CGPCircuit",
        "fabric": "bodybrain.hardware.fabric:FabricCircuit",
        "graph": "bodybrain.genomes.graph:Graph",
    },
    "controller": {
        "feedforward": "bodybrain.controllers.feedforward:FeedForward",
        "phases": "bodybrain.controllers.phases:Phases",
        "shared": "bodybrain.controllers.shared:Shared",
        "neat": "bodybrain.controllers.neat:NEATController",
        "recurrent": "bodybrain.controllers.recurrent:Recurrent",
        "ctrnn": "bodybrain.controllers.ctrnn:CTRNN",
        "lstm": "bodybrain.controllers.lstm:LSTM",
        "hebbian": "bodybrain.controllers.hebbian:Hebbian",
        "neuromodulated": "bodybrain.controllers.neuromodulated:Neuromodulated",
        "gasnet": "bodybrain.controllers.gasnet:GasNet",
        "cpg": "bodybrain.controllers.cpg:PatternGenerator",
        "convolutional": "bodybrain.controllers.convolutional:Convolutional",
        "modular": "bodybrain.controllers.modular:Modular",
        "trees": "bodybrain.controllers.trees:Trees",
        "neurons": "bodybrain.controllers.neurons:Neurons",
        "braitenberg": "bodybrain.controllers.braitenberg:Braitenberg",
        "boids": "bodybrain.controllers.boids:Boids",
        "cgp": "bodybrain.hardware.cgp:CGPController",
        "fabric": "bodybrain.hardware.fabric:FabricController",
        "thompson": "bodybrain.hardware.thompson:Thompson",
        "netlist": "bodybrain.hardware.genomes:Lowered",
        "none": "bodybrain.controllers.none:NoBrain",
    },
    "task": {
        "walker": "bodybrain.tasks.walker:Walker",
        "half-cheetah": "bodybrain.tasks.half_cheetah:HalfCheetah",
        "passive-walker": "bodybrain.tasks.passive_walker:PassiveWalker",
        "evogym": "bodybrain.tasks.evogym.task:EvoGymTask",
        "voxel3d": "bodybrain.tasks.solid:SolidTask",
        "truss": "bodybrain.tasks.truss:TrussTask",
        "tissue": "bodybrain.tasks.tissue:TissueTask",
        "limb-walk": "bodybrain.tasks.limbs:Walk",
        "limb-swim": "bodybrain.tasks.limbs:Swim",
        "limb-jump": "bodybrain.tasks.limbs:Jump",
        "limb-light": "bodybrain.tasks.limbs:FollowLight",
        "limb-balance": "bodybrain.tasks.limbs:Balance",
        "double-pole": "bodybrain.tasks.double_pole:DoublePole",
        "animat": "bodybrain.tasks.animat:Animat",
        "navigation": "bodybrain.tasks.arena.navigation:Navigation",
        "battery-homing": "bodybrain.tasks.arena.navigation:BatteryHoming",
        "discrimination": "bodybrain.tasks.arena.approach:Discrimination",
        "approach": "bodybrain.tasks.arena.approach:Approach",
        "garbage-collection": "bodybrain.tasks.arena.garbage:GarbageCollection",
        "maze": "bodybrain.tasks.arena.maze:Maze",
        "cleaning": "bodybrain.tasks.arena.cleaning:Cleaning",
        "centring": "bodybrain.tasks.arena.centring:Centring",
        "flocking": "bodybrain.tasks.teams.flocking:Flocking",
        "path-formation": "bodybrain.tasks.teams.shuttling:PathFormation",
        "signalling": "bodybrain.tasks.teams.shuttling:Swapping",
        "foraging": "bodybrain.tasks.teams.foraging:Foraging",
        "food-poison": "bodybrain.tasks.teams.food:FoodAndPoison",
        "swarm-bots": "bodybrain.tasks.teams.gripped:MovingAsOne",
        "predator-prey": "bodybrain.tasks.contests.pursuit:PredatorAndPrey",
        "stay-behind": "bodybrain.tasks.contests.pursuit:StayBehind",
        "duel": "bodybrain.tasks.contests.duel:Duel",
        "gym": "bodybrain.tasks.gym:GymTask",
        "table": "bodybrain.hardware.table_task:TableTask",
    },
    "engine": {
        "native": "bodybrain.engines.native:NativeEngine",
        "box2d": "bodybrain.engines.box2d:Box2DEngine",
        "mujoco": "bodybrain.engines.mujoco:MuJoCoEngine",
        "pybullet": "bodybrain.engines.bullet.engine:BulletEngine",
        "evogym": "bodybrain.engines.evogym:EvoGymEngine",
    },
    "search": {
        "openai-es": "bodybrain.search.openai_es:OpenAIES",
        "sss": "bodybrain.search.steady_state:SteadyState",
        "ga": "bodybrain.search.ga:GeneticAlgorithm",
        "cma-es": "bodybrain.search.cma_es:CMAES",
        "neat": "bodybrain.search.neat:NEAT",
        "nsga2": "bodybrain.search.nsga2:NSGA2",
        "afpo": "bodybrain.search.afpo:AgeFitnessPareto",
        "one-plus-lambda": "bodybrain.search.one_plus_lambda:OnePlusLambda",
        "novelty": "bodybrain.search.novelty:Novelty",
        "map-elites": "bodybrain.search.map_elites:MapElites",
    },
    "schedule": {
        "plain": "bodybrain.schedules.plain:Plain",
        "teams": "bodybrain.schedules.teams:Teams",
        "recent": "bodybrain.schedules.champions:Recent",
        "archive": "bodybrain.schedules.champions:Archive",
        "generalist": "bodybrain.schedules.generalist:Generalist",
        "curriculum": "bodybrain.schedules.curriculum:Curriculum",
        "assisted": "bodybrain.schedules.curriculum:Assisted",
    },
}


_BUILT_IN = {home.partition(":")[0] for parts in PARTS.values() for home in parts.values()}


class MissingLibraryError(UserError):
    """A part is known, but a library that it needs is not installed."""


def default(kind: str) -> str:
    """The name of the part that is used when none is given: the first of its kind."""
    return next(iter(PARTS[kind]))


def names(kind: str) -> list[str]:
    """Every built-in name, with the members of families. This imports all the parts."""
    members = (f"{name}/{member}" for name in PARTS[kind] for member in _load(kind, name).members())
    return [*PARTS[kind], *members]


def spelling(kind: str, name: str, trusted: Sequence[Path] = ()) -> str:
    """`name` as the registry writes it, whatever its letter case."""
    return _resolve(kind, name, trusted)[0]


def find(kind: str, name: str, trusted: Sequence[Path] = ()) -> type[Part]:
    """The class of a built-in part, or of a user's own, named as `module:Class`.

    A user's module must be installed, already imported, on PYTHONPATH, or in a `trusted` folder.
    """
    name, member = _resolve(kind, name, trusted)
    return member or _load(kind, name, trusted)


def _resolve(kind: str, name: str, trusted: Sequence[Path]) -> tuple[str, type[Part] | None]:
    """The spelling, and the class too if it is a member of a family."""
    family, _, rest = name.partition("/")
    if name.lower() in PARTS[kind]:
        return name.lower(), None
    if family.lower() in PARTS[kind] and (
        found := _load(kind, family.lower()).member(rest, trusted)
    ):
        return f"{family.lower()}/{found[0]}", found[1]
    if ":" in name:
        return name, None
    raise UserError(f"There is no {kind} named '{name}'. {suggest(name, names(kind))}")


def import_trusted(module_name: str, trusted: Sequence[Path]) -> ModuleType:
    if module_name not in sys.modules and module_name not in _BUILT_IN:
        _permit(module_name, trusted)
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        raise MissingLibraryError(
            f"The module '{module_name}' cannot be imported: {error}. Install what is missing."
        ) from error


def encoding_for(name: str, task: type[Part]) -> str:
    """The form of an encoding, such as "cppn/linkage", that makes the task's kind of body."""
    name = spelling("encoding", name)
    forms = [form for form in PARTS["encoding"] if name in (form, form.partition("/")[0])]
    wanted = {need for need in task.needs if need.endswith(" bodies")}
    return next((form for form in forms if wanted <= find("encoding", form).provides), name)


def _load(kind: str, name: str, trusted: Sequence[Path] = ()) -> type[Part]:
    module_name, _, class_name = PARTS[kind].get(name, name).partition(":")
    module, base = import_trusted(module_name, trusted), BASES[kind]
    classes = {
        key: value
        for key, value in vars(module).items()
        if inspect.isclass(value) and issubclass(value, base)
    }
    if class_name not in classes:
        fix = suggest(class_name, classes) if classes else f"Derive it from {base.__name__}."
        raise UserError(f"{module_name} has no {kind} class named '{class_name}'. {fix}")
    if inspect.isabstract(classes[class_name]):
        missing = ", ".join(sorted(classes[class_name].__abstractmethods__))
        raise UserError(f"The {kind} '{name}' is incomplete. Give it these methods: {missing}.")
    return classes[class_name]


def _permit(module_name: str, trusted: Sequence[Path]) -> None:
    """Refuse a module that might have come with somebody else's run. Importing it would run it."""
    steps = module_name.split(".")
    if not all(step.isidentifier() and not step.startswith("__") for step in steps):
        raise UserError(f"'{module_name}' is not a module's name. Write it as in my_task:MyTask.")
    folders = [folder.resolve() for folder in trusted]
    for folder in folders:
        if any((folder / name).exists() for name in (steps[0], f"{steps[0]}.py")):
            sys.path += [] if str(folder) in sys.path else [str(folder)]
    importlib.invalidate_caches()
    spec = importlib.util.find_spec(steps[0])
    if spec:
        # Python may search the working folder unasked, and anything can be lying there.
        folders += [
            Path(p).resolve() for p in os.environ.get("PYTHONPATH", "").split(os.pathsep) if p
        ]
        places = spec.submodule_search_locations or [spec.origin or ""]
        here = Path.cwd().resolve()
        if here in folders or all(Path(place).resolve().parent != here for place in places):
            return
    raise UserError(
        f"The module '{module_name}' is not installed, or beside a file that you asked to run. "
        "If you trust it, name its folder with --import-from (in Python, import_from=)."
    )
