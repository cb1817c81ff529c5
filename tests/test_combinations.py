"""Any parts that fit each other work together, and any that do not are refused with a reason.

Runs are a sample of a set that holds every allowed pair of parts. BODYBRAIN_ALL_PAIRS=1 runs all.
"""

import os
import random
from collections import Counter
from dataclasses import replace
from functools import cache, partial
from itertools import combinations, product

import numpy as np
import pytest

import bodybrain
from bodybrain import UserError
from bodybrain.core.records import TEST
from bodybrain.core.registry import PARTS, find
from bodybrain.runs.conduct import prepare
from bodybrain.runs.evolution import evolve
from bodybrain.runs.folder import Folder
from bodybrain.runs.sections import Budget
from bodybrain.runs.sources import PRESETS, load_config, read_preset
from test_urdf import BALANCE_BOT

SHARES, CHANCES = 8, 6
TASKS = {name: find("task", name) for name in PARTS["task"]}
PRESET_OF = {read_preset(name)[1]["task"]["name"].split("/")[0]: name for name in reversed(PRESETS)}
PRESET_OF |= {task: "sims-walker" for task in PARTS["task"] if task.startswith("limb-")}
SMALL = {"search.population": 20, "budget.generations": 1, "stages": [], "task.episodes": 2}
SMALL |= {"champion.episodes": 1, "champion.test_episodes": 1}
NEEDED = {
    "direct/limbs": {"encoding.body": BALANCE_BOT},
    "bits/limbs": {"encoding.body": BALANCE_BOT},
    "assisted": {"schedule.threshold": 1},
    "generalist": {"schedule.size": 2, "schedule.learners": 1, "schedule.phase": 1},
}


def configured(names):
    task, preset = find("task", names["task"]), PRESET_OF[names["task"]]
    settings = SMALL | {f"{kind}.name": name for kind, name in names.items()}
    settings |= {"task.steps": 6} if "steps" in task.model_fields else {}
    settings |= {"task.settling_steps": 1} if "settling_steps" in task.model_fields else {}
    settings |= {"schedule.opponents": 1, "controller.normalise": False} if task.sides else {}
    settings |= {"task.robots": 2} if "robots" in task.model_fields else {}
    settings |= {"task.voxel_sensors": True} if names["controller"] == "shared" else {}
    settings |= {"search.elite": 1} if names["search"] in ("ga", "novelty") else {}
    settings |= (
        {"controller.units": 2}
        if "units" in find("controller", names["controller"]).model_fields
        else {}
    )
    settings |= {"encoding.shape": [3, 3, 3]} if names["task"] == "voxel3d" else {}
    for name in names.values():
        settings |= NEEDED.get(name, {})
    if names["search"] in ("novelty", "map-elites"):
        axes = {"search.axes": [{"measure": (measure := a_measure(names["task"]))}]}
        settings |= {"search.behaviour": [measure]} if names["search"] == "novelty" else axes
    return load_config(preset, settings)


@cache
def a_measure(task):
    config = load_config(PRESET_OF[task], SMALL | {"task.name": task})
    trials = prepare(config, ())[1].favourite(config).trials
    roles, seeds = config.experiment.task.roles, np.zeros(1, np.uint64)
    return min(config.rollout(trials(seeds, roles, TEST)).measures)


def _is_worth_trying(encoding, controller, task, engine, search, schedule):
    """Not those that the presets' settings are sure to have refused."""
    fields, physical = TASKS[task].model_fields, TASKS[task].physical
    wired = {"boids": "flocking", "braitenberg": "approach", "thompson": "centring"}
    return (
        (schedule != "teams" or "robots" in fields)
        and (engine != "evogym" or os.environ.get("BODYBRAIN_EVOGYM_PYTHON"))
        and (physical or engine == "native")
        and (controller != "shared" or "voxel_sensors" in fields)
        and wired.get(controller, task) == task
    )


@cache
def covering_set():
    """Greedily, from the combinations in which every part has what it needs."""
    classes = {kind: [(name, find(kind, name)) for name in PARTS[kind]] for kind in PARTS}
    given = {kind: frozenset().union(*(p.provides for _, p in classes[kind])) for kind in PARTS}
    met = [((), frozenset(), frozenset())]
    for n, kind in enumerate(PARTS):
        later = frozenset().union(*list(given.values())[n + 1 :])
        grown = (
            ((*names, name), needs | part.needs, has | part.provides)
            for (names, needs, has), (name, part) in product(met, classes[kind])
        )
        met = [(names, needs, has) for names, needs, has in grown if needs - has <= later]
    met = [m for m in met if _is_worth_trying(*m[0])]
    random.Random(0).shuffle(met)
    met, seen, chosen = [set(combinations(enumerate(m[0]), 2)) for m in met], set(), []
    refusals = Counter()
    for least in (12, 8, 5, 3, 2, 1):
        for pairs in (pairs for pairs in met if len(pairs - seen) >= least):
            parts = sorted({part for pair in pairs for part in pair})
            try:
                configured(names := dict(zip(PARTS, (name for _, name in parts), strict=True)))
            except UserError:  # for its settings. Its pairs get other chances
                refusals.update(pairs - seen)
                seen |= {pair for pair in pairs if refusals[pair] >= CHANCES}
            else:
                seen |= pairs
                chosen.append(names)
    return chosen


def run_all(cases, folder):
    """How many ran. The rest were refused, as for want of an engine."""
    ran, broken = 0, []
    for number, configure in enumerate(cases):
        try:
            try:
                config = configure()
                search = prepare(config, ())[1]
            except UserError as error:
                print("refused:", configure.args, error)
                continue
            run = Folder.create(folder / str(number), "", config)
            for _ in range(2):
                longer = replace(config, budget=Budget(generations=search.totals.generation + 1))
                run.save(list(evolve(longer, search, config.rollout, float))[-1])
                search = Folder.open(run.path).search()
            assert np.isfinite(bodybrain.evaluate(run.path)["fitness"])
            bodybrain.replay(run.path, run.path / "replay.html")
            ran += 1
        except Exception as error:
            broken.append((configure.args, repr(error)))
    assert not broken, "\n".join(map(str, broken))
    return ran


@pytest.mark.parametrize("share", range(SHARES if os.environ.get("BODYBRAIN_ALL_PAIRS") else 1))
def test_parts_that_fit_run_resume_and_replay(tmp_path, share):
    cases = [partial(configured, names) for names in covering_set()[share::SHARES]]
    assert run_all(cases, tmp_path) > len(cases) / 2


@pytest.mark.parametrize(
    ("preset", "kind"), [("passive-walker", "controller"), ("braitenberg", "search")]
)
def test_a_body_without_motors_and_a_genome_without_genes(tmp_path, preset, kind):
    short = SMALL | {"task.steps": 6, "search.name": "ga"}
    cases = [partial(load_config, preset, short | {f"{kind}.name": name}) for name in PARTS[kind]]
    assert run_all(cases, tmp_path) > 5


@pytest.mark.parametrize("preset", PRESETS)
def test_any_one_change_of_part_is_allowed_or_explained(preset):
    for kind in PARTS:
        for name in PARTS[kind]:
            try:
                load_config(preset, {f"{kind}.name": name, "stages": []})
            except UserError as error:
                assert len(str(error).split(". ")) > 1, "a cause, and then a fix"  # noqa: PT017
