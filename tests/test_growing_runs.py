"""The presets whose bodies grow, from end to end, and the champion's ancestry."""

import json
import re
import runpy
from dataclasses import replace

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

import bodybrain
from bodybrain import UserError
from bodybrain.core.records import TEST, Failure
from bodybrain.engines.box2d import Box2DEngine
from bodybrain.engines.native import NativeEngine
from bodybrain.evaluation.audit import audit
from bodybrain.evaluation.rollout import Rollout
from bodybrain.morphology.linkage_plan import LinkagePlan
from bodybrain.runs import evolution, pedigree
from bodybrain.runs.evolution import evolve
from bodybrain.runs.search import Search
from bodybrain.runs.sources import PRESETS, load_config
from bodybrain.tasks.truss import TrussTask
from bodybrain.tasks.walker import Walker
from conftest import CLIMBERS, NEEDS_PYBULLET, TINY, stored, tiny_run

SMALL = {"task.settling_steps": 5}


@pytest.mark.parametrize(
    "preset",
    [
        *("golem", "cells", "sims-walker", "sims-swimmer", "passive-walker", "double-pole"),
        *("discrimination", "navigation", "battery-homing", "garbage-collection"),
        *(
            "gantry-vision",
            "t-maze",
            "body-plan",
            "circuit",
            "thompson",
            "circuit-navigation",
            "circuit-walker",
            "printable-walker",
        ),
    ],
)
def test_a_stored_run_opens_whole(tmp_path, preset):
    """The folders in tests/stored are never written again: every release must open them."""
    run = stored(preset, tmp_path)
    assert bodybrain.evaluate(run)["fitness"] == pytest.approx(run.summary["test_fitness"], rel=0.2)
    assert run.ancestry[-1].individual.genome.tobytes() == run.champion.individual.genome.tobytes()
    config, search = run.config, run.folder.search()
    longer = replace(config, budget=type(config.budget)(generations=search.totals.generation + 1))
    (after,) = evolve(longer, search, config.rollout, float)
    assert after.totals.steps > search.totals.steps


@pytest.mark.parametrize(
    ("preset", "engine", "measure", "least"),
    [
        ("cells", "box2d", "body_lengths", 3),
        ("passive-walker", "box2d", "steps_taken", 10),
        pytest.param("golem", "pybullet", "body_lengths", 3, marks=NEEDS_PYBULLET),
        pytest.param("sims-walker", "pybullet", "body_lengths", 3, marks=NEEDS_PYBULLET),
        pytest.param("sims-swimmer", "pybullet", "body_lengths", 3, marks=NEEDS_PYBULLET),
    ],
)
def test_a_stored_champion_travels_on_the_other_engine(tmp_path, preset, engine, measure, least):
    found = bodybrain.evaluate(stored(preset, tmp_path), engine=engine, episodes=8)
    assert found["measures"][measure] > least


def test_rounding_is_no_free_energy_in_a_weightless_body(tmp_path):
    swimmer = stored("cells", tmp_path).robot(settings={"task.medium": "water"})
    found = audit(swimmer, np.zeros(1, np.uint64), None)
    assert next(check.passed for check in found.checks if check.name == "motors off: energy")


def test_a_gait_that_needs_momentum_fails_at_half_speed(tmp_path):
    def passes(robot):
        found = audit(robot, np.zeros(1, np.uint64), None)
        return next(check.passed for check in found.checks if check.name == "half speed")

    robot = stored("golem", tmp_path).champion

    class Hurried(TrussTask):
        def world(self, bodies, engine, conditions):
            weakened = replace(conditions, torque=conditions.torque * (self.control_step_s < 0.05))
            return super().world(bodies, engine, weakened)

    hurried = replace(robot.experiment, task=Hurried(**dict(robot.experiment.task)))
    assert passes(robot)
    assert not passes(replace(robot, experiment=hurried))


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("golem", SMALL | {"encoding.structure_rate": 0.9, "engine.time_step_s": 0.004}),
        ("cells", SMALL | {"encoding.metamorphosis": True}),
        ("sims-walker", SMALL | {"task.name": "limb-light", "task.steps": 10, "task.episodes": 1}),
        ("walker", {"encoding.name": "tuples", "search.name": "afpo"}),
    ],
)
def test_workers_and_resuming_change_nothing(tmp_path, preset, settings, monkeypatch):
    monkeypatch.setattr("bodybrain.evaluation.audit.EPISODES", 1)
    settings = settings | {"search.population": 32, "budget.generations": 8, "champion.every": 3}
    whole = tiny_run(tmp_path / "whole", preset=preset, **settings)
    tiny_run(tmp_path / "paused", 2, preset=preset, **settings | {"budget.generations": 4})
    paused = bodybrain.resume(tmp_path / "paused", workers=1, settings={"budget.generations": 8})
    for key in ("champion_hash", "steps", "test_fitness", "failure_reasons"):
        assert paused.summary[key] == whole.summary[key]
    lines = [
        [(a.individual.genome.tobytes(), a.birth) for a in run.ancestry] for run in (whole, paused)
    ]
    assert lines[0] == lines[1]
    assert whole.summary["steps"] > 0
    assert "ancestor 0" in (whole.path / "report.html").read_text()


def test_a_run_of_empty_bodies_counts_them_and_still_reports(tmp_path):
    run = tiny_run(tmp_path, preset="golem", **SMALL | {"budget.generations": 1})
    summary = run.summary
    assert (summary["steps"], summary["evaluations"], summary["test_fitness"]) == (0, 0, 0)
    assert summary["failure_reasons"] == {"empty": summary["failures"]} == {"empty": 16 + 4}
    assert "20 empty" in (run.path / "report.html").read_text()
    assert bodybrain.replay(run, tmp_path / "empty.gif").stat().st_size


def test_a_search_that_never_grows_a_body_stops(tmp_path, monkeypatch):
    monkeypatch.setattr(evolution, "BARREN_GENERATIONS", 5)
    monkeypatch.setattr("bodybrain.morphology.tissue.CROWDED", 9.0)
    with pytest.raises(UserError, match="No sound body"):
        tiny_run(tmp_path, preset="cells", **{"budget.generations": 9})


def test_an_empty_body_is_not_exported(tmp_path):
    changes = {"encoding.name": "tuples", "search.name": "sss", "budget.generations": 1}
    with pytest.raises(UserError, match="This body is empty"):
        bodybrain.export(tiny_run(tmp_path, **changes), "urdf", tmp_path / "robot.urdf")


@pytest.mark.parametrize("encoding", ["direct", "tuples", "cppn", "cells"])
def test_one_line_changes_the_encoding(encoding):
    changes = {"encoding.name": encoding, "encoding.shape": [4, 6], "search.population": 32}
    config = load_config("voxel-walker", changes | {"budget.generations": 4, "task.steps": 30})
    *_, search = evolve(config, Search.start(config), Rollout(config.experiment), float)
    body = config.experiment.genetics.develop(search.bests[-1].genome[None])[0]
    assert (body.grid, body.defects.tolist()) == ((4, 6), [Failure.NONE])
    assert search.bests[-1].fitness > 0


@pytest.mark.parametrize("engine", [NativeEngine(), Box2DEngine()], ids=["native", "box2d"])
def test_the_parts_that_a_linkage_lacks_change_nothing(engine):
    genetics = load_config(
        "walker", {"encoding.name": "cppn", "search.name": "ga"}
    ).experiment.genetics
    bodies = genetics.develop(genetics.random(40, np.random.default_rng(0)))[0]
    column = next(n for n, count in enumerate(bodies.present.sum(axis=0)) if 2 < count < 9)
    alone, parts = bodies.alone(column)
    paths = []
    for body, own in (
        (bodies.take(np.full(16, column)), parts),
        (alone.take(np.zeros(16, int)), np.arange(len(parts))),
    ):
        world = Walker(action_noise=0).world(body, engine, TEST)
        world.reset(np.zeros(16, np.uint64), np.arange(16) == 0)
        for step in range(30):
            world.step(np.full((len(body.parents), 16), np.sin(step / 3), np.float32))
        paths.append([world.scene.state.x[own, 0], world.scene.state.y[own, 0]])
    assert_allclose(*paths, atol=0.02)


def test_the_cheetahs_body_is_free_by_a_fifth():
    genetics = load_config("half-cheetah", {}).experiment.genetics
    genome = genetics.random(1, np.random.default_rng(0))
    bodies = genetics.develop(np.concatenate([0 * genome, 0 * genome + 9, 0 * genome - 9]))[0]
    for trait in ("length_m", "thickness_m", "density_kg_m2", "lower_rad", "upper_rad"):
        values = getattr(bodies, trait)
        assert_allclose(values, values[:, :1] * [1, 1.2, 0.8], rtol=1e-5)


def test_a_passive_walker_has_no_motors_and_two_legs_alike(tmp_path):
    robot = stored("passive-walker", tmp_path).champion
    assert (robot.ports.motors, robot.brain_genes.size) == ((), 0)
    assert_allclose(robot.body.mass_kg[1:3], robot.body.mass_kg[3:])
    assert_allclose(robot.body.rest_rad[1], robot.body.rest_rad[3], atol=1e-6)


def test_a_passive_walker_stops_on_level_ground(tmp_path):
    found = bodybrain.evaluate(stored("passive-walker", tmp_path), settings={"task.slope_deg": 0})
    assert found["measures"]["steps_taken"] < 3


def test_the_replay_of_cells_shows_the_growth_before_the_gait(tmp_path):
    run = stored("cells", tmp_path)
    pictures = run.champion.record(0).pictures
    growing = [picture.growing for picture in pictures]
    assert growing == sorted(growing, reverse=True)
    assert growing.count(False) == 1 + run.config.experiment.task.steps
    cells = [len(np.unique(p.outlines[:32], axis=0)) for p in (pictures[0], pictures[-1])]
    assert cells == [1, run.summary["measures"]["cells"]]
    last, first = (pictures[sum(growing) + n].outlines[:32].reshape(-1, 2) for n in (-1, 0))
    assert_allclose([last.min(0), last.max(0)], [first.min(0), first.max(0)], atol=1e-5)
    page = bodybrain.replay(run, tmp_path / "cells.html").read_text()
    assert json.loads(re.search(r"const replay = (.*), theme", page)[1])["growing"][0]


def test_an_exported_creature_walks_in_plain_mujoco(tmp_path):
    run = stored("sims-walker", tmp_path)
    model = mujoco.MjModel.from_xml_path(str(bodybrain.export(run, "mjcf", tmp_path / "robot.xml")))
    brain = runpy.run_path(bodybrain.export(run, "python", tmp_path / "brain.py"))["Brain"]()
    data, robot, voltages = mujoco.MjData(model), run.robot(settings={"task.tilt_rad": [0, 0]}), []
    robot.reset()

    def watch(world, _):
        voltages.append(world.scene.voltage[0, : model.nu].copy())
        assert_allclose(
            brain.act(world.observe()[:, 0]), robot.act(world.observe()[:, 0]), atol=1e-4
        )

    robot.play(np.zeros(1, np.uint64), watch=watch)
    for data.ctrl[:] in voltages[1:]:
        mujoco.mj_step(model, data, round(0.04 / model.opt.timestep))
    assert np.hypot(*data.qpos[:2]) > 0.3 * run.summary["measures"]["distance_m"]


@pytest.mark.parametrize("optimiser", CLIMBERS)
def test_each_ancestor_descends_from_the_one_before(optimiser, monkeypatch):
    monkeypatch.setattr(pedigree, "SPANS", 8)
    changes = {"search.name": optimiser, "encoding.segments": 3, "controller.hidden": [8]}
    config = load_config("walker", TINY | changes | {"budget.generations": 40, "champion.every": 2})
    searches = list(evolve(config, Search.start(config), Rollout(config.experiment), float))
    line = [ancestor.individual for ancestor in searches[-1].ancestry]
    assert line[-1].genome.tobytes() == searches[-1].champion.genome.tobytes()
    assert 2 < len(line) <= 8 + 4
    assert line[0].generation == 1 or optimiser == "afpo"
    assert all(np.diff([one.generation for one in line]) > 0)
    assert max(len(search.pedigree.ancestors) for search in searches) < 5 * 16


def test_a_mother_is_one_mutation_away():
    config = load_config("walker", TINY | {"search.name": "sss", "budget.generations": 20})
    *_, search = evolve(config, Search.start(config), Rollout(config.experiment), float)
    steps = np.diff([ancestor.individual.genome for ancestor in search.ancestry], axis=0)
    assert len(steps) > 2
    assert_allclose(steps.std(axis=1), 0.02, rtol=0.1)


def test_an_ancestor_can_be_replayed(tmp_path):
    run = stored("sims-walker", tmp_path)
    assert bodybrain.evaluate(run, individual="ancestor:0")["fitness"] < run.summary["test_fitness"]
    with pytest.raises(UserError, match="no ancestor:999"):
        run.robot("ancestor:999")


@pytest.mark.parametrize(
    ("preset", "settings", "message"),
    [
        ("walker", {"encoding.name": "graph"}, 'encoding.name = "direct"'),
        ("golem", {"search.name": "cma-es"}, "real"),
        ("cells", {"controller.name": "neurons"}, "neurons in the genome"),
        ("sims-walker", {"engine.name": "native"}, 'engine.name = "mujoco"'),
        ("sims-walker", {"encoding.most_limbs": 50}, "less than or equal to 33"),
        (
            "sims-walker",
            {"encoding.body": PRESETS["balance-bot"].with_suffix(".urdf")},
            "balance-bot",
        ),
        ("balance-bot", {"encoding.evolve_body": True}, "cannot evolve"),
        ("walker", {"encoding.name": "cppn", "encoding.branches": [9, 9, 9]}, "over 200 parts"),
        ("walker", {"task.name": "half-cheetah"}, "needs feet"),
        ("walker", {"task.name": "passive-walker"}, "two legs"),
        ("golem", {"task.stiffness_n_m": 1e9}, "physics steps"),
    ],
)
def test_mistakes_are_named_before_a_folder_is_made(tmp_path, preset, settings, message):
    with pytest.raises(UserError, match=re.escape(message)):
        bodybrain.run(preset, out=tmp_path / "out", settings=settings, progress=False)
    assert not (tmp_path / "out").exists()


def test_a_twin_must_be_listed_above():
    with pytest.raises(UserError, match="the twin of 'leg'"):
        LinkagePlan.parse({"part": [{"name": "hip"}, {"name": "leg", "twin": "arm"}]})
