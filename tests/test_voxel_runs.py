"""The voxel presets from end to end."""

import csv
import json
import re
import runpy
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image, ImageColor
from scipy.spatial.transform import Rotation

import bodybrain
from bodybrain import UserError
from bodybrain.engines.native import NativeEngine
from bodybrain.envs import load_robot
from bodybrain.evaluation.audit import audit
from bodybrain.runs.sources import PRESETS, load_config
from bodybrain.views.palette import MATERIALS
from conftest import NEEDS_EVOGYM, NEEDS_PYBULLET, tiny_run

SMALL = {"encoding.shape": [4, 4, 3], "task.steps": 75}


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    settings = {"budget.steps": 8e5, "task.steps": 200}
    out = tmp_path_factory.mktemp("flat")
    return bodybrain.run("voxel-walker", out=out, settings=settings, progress=False)


@pytest.fixture(scope="module")
def solid(tmp_path_factory):
    settings = SMALL | {"search.population": 32, "budget.generations": 12}
    return tiny_run(tmp_path_factory.mktemp("solid"), preset="voxel3d-walker", **settings)


@pytest.fixture(scope="module")
def xenobot(tmp_path_factory):
    return tiny_run(tmp_path_factory.mktemp("xenobot"), preset="xenobot", **SMALL)


def checks(run):
    return {check["name"]: check for check in run.folder.read_json("audit.json")["checks"]}


def test_short_runs_give_gaits_that_fail_no_check(flat, solid):
    assert flat.summary["measures"]["distance_m"] > 1
    assert solid.summary["test_fitness"] > 2
    for run in (flat, solid):
        assert [c for c in checks(run).values() if c["passed"] is False] == []


class Updraught(NativeEngine):
    """Cancels a little more than gravity."""

    def simulate(self, scene):
        return super().simulate(replace(scene, setting=replace(scene.setting, gravity_m_s2=-1)))


def test_a_planted_updraught_is_an_exploit(flat, solid):
    for run in (flat, solid):
        found = audit(run.champion.on(Updraught()), run.seeds("audit", 1), None)
        assert "motors off: energy" in {c.name for c in found.checks if c.passed is False}


@NEEDS_PYBULLET
def test_a_solid_gait_holds_in_pybullet(solid):
    assert checks(solid)["other engine"]["passed"]


@NEEDS_EVOGYM
def test_a_flat_gait_holds_in_evolution_gym(flat):
    assert checks(flat)["other engine"]["passed"]


@pytest.mark.parametrize(
    ("python", "message"),
    [
        ("", "Set BODYBRAIN_EVOGYM_PYTHON"),
        ("/no/python", "Cannot start"),
        (sys.executable, "No module named 'evogym'"),
    ],
)
def test_without_evolution_gym_the_audit_says_how_to_get_it(flat, monkeypatch, python, message):
    monkeypatch.setenv("BODYBRAIN_EVOGYM_PYTHON", python)
    found = bodybrain.audit(flat)
    assert found.verdict == "unchecked"
    assert message in found.checks[2].detail


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("voxel-walker", {"task.name": "evogym/Catcher-v0"}),
        ("voxel-hyperneat", {}),
        ("voxel-walker", {"controller.name": "neat", "search.name": "nsga2"}),
        ("walker", {"controller.name": "neat", "search.name": "neat"}),
        ("voxel3d-walker", {"encoding.shape": [3, 3, 3], "task.steps": 10}),
    ],
)
def test_workers_and_resuming_change_nothing(tmp_path, preset, settings):
    settings = settings | {"search.population": 40, "budget.generations": 8, "champion.every": 3}
    whole = tiny_run(tmp_path / "whole", preset=preset, **settings)
    tiny_run(tmp_path / "paused", 2, preset=preset, **settings | {"budget.generations": 4})
    paused = bodybrain.resume(tmp_path / "paused", workers=1, settings={"budget.generations": 8})
    for key in ("champion_hash", "steps", "test_fitness", "voxel_cycles"):
        assert paused.summary.get(key) == whole.summary.get(key)
    assert paused.log["median"] == whole.log["median"]


@pytest.mark.parametrize(
    "task", ["Walker-v0", "CaveCrawler-v0", "Catcher-v0", "Flipper-v0", "BidirectionalWalker-v0"]
)
def test_an_exported_robot_drives_the_gymnasium_environment(tmp_path, task):
    run = tiny_run(tmp_path, preset="voxel-walker", **{"task.name": f"evogym/{task}"})
    brain = runpy.run_path(bodybrain.export(run, "python", tmp_path / "brain.py"))["Brain"]()
    body, connections = load_robot(bodybrain.export(run, "npz", tmp_path / "robot.npz"))
    env = gymnasium.make(f"bodybrain/{task}", body=body, connections=connections)
    observation, total, robot = env.reset(seed=0)[0], 0, run.champion
    robot.reset()
    for _ in range(40):
        action = brain.act(observation)
        np.testing.assert_allclose(robot.act(observation), action, atol=1e-3)
        observation, reward, *_ = env.step(action)
        total += reward
    if not run.config.experiment.task.varies:
        assert total == pytest.approx(run.summary["test_fitness"], abs=0.01, rel=0.1)


def test_an_exported_vxa_file_travels_as_the_run_did(solid, xenobot, tmp_path):
    for run in (solid, xenobot):
        path = bodybrain.export(run, "vxa", tmp_path / "robot.vxa", force=True)
        there, here = (s["measures"]["distance_m"] for s in (bodybrain.evaluate(path), run.summary))
        assert there == pytest.approx(here, rel=0.02)


def test_tilting_costs_a_walker_a_share_of_its_fitness(solid):
    pictures = solid.champion.record(np.uint64(0)).pictures
    built = pictures[0].outlines.reshape(-1, 3)
    cosines = []
    for picture in pictures[1:]:
        now = picture.outlines.reshape(-1, 3)
        turn = Rotation.align_vectors(now - now.mean(axis=0), built - built.mean(axis=0))[0]
        cosines.append(max(0, turn.apply([0, 0, 1])[2]))
    plain = bodybrain.evaluate(solid, settings={"task.upright": False})["fitness"]
    assert solid.summary["test_fitness"] < plain
    share = min(cosines) ** 2
    assert solid.summary["test_fitness"] == pytest.approx(plain * share, rel=0.05)


def test_a_format_that_does_not_fit_is_refused(flat, tmp_path):
    with pytest.raises(UserError, match="Choose from: python, npz"):
        bodybrain.export(flat, "vxa", tmp_path / "robot.vxa")


def test_voxel_cycles_are_counted(tmp_path):
    full = {
        "encoding.shape": [2, 2, 2],
        "encoding.least_fill": 1,
        "encoding.most_fill": 1,
        "task.steps": 50,
    }
    summary = tiny_run(tmp_path, preset="voxel3d-walker", **full).summary
    assert summary["voxel_cycles"] == 8 * summary["steps"] / 25


def test_each_pareto_point_can_be_evaluated(xenobot):
    with (xenobot.path / "pareto.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 1
    assert sorted((float(row["muscles"]) for row in rows), reverse=True) == [
        float(row["muscles"]) for row in rows
    ]
    for row in rows:
        scores = bodybrain.evaluate(xenobot, individual=row["individual"])
        assert scores["fitness"] == pytest.approx(float(row["fitness"]), rel=1e-4)
        assert scores["measures"]["muscles"] == float(row["muscles"])


def test_replays_show_the_materials(flat, solid, tmp_path):
    for run in (flat, solid):
        shown = run.champion.pose(0).materials
        page = (run.path / "replay.html").read_text(encoding="utf-8")
        data = json.loads(re.search(r"const replay = (\{.*?\}), theme", page)[1])
        assert data["materials"].keys() == set(shown)
        assert len(data["colours"]) > len(data["materials"])
        assert bool(data["orbit"]) == (run is solid)
        with Image.open(bodybrain.replay(run, tmp_path / "robot.gif", force=True)) as gif:
            pixels = np.asarray(gif.convert("RGB"), int)
        commonest = ImageColor.getrgb(MATERIALS[max(set(shown), key=shown.count)])
        assert (abs(pixels - commonest).max(axis=2) < 40).sum() > 500


@pytest.mark.parametrize("preset", PRESETS)
def test_init_writes_each_preset_whole(tmp_path, preset):
    bodybrain.init(preset, tmp_path / "mine.toml")
    assert load_config(tmp_path / "mine.toml", {}).to_table() == load_config(preset, {}).to_table()


@pytest.mark.parametrize(
    ("preset", "settings", "message"),
    [
        ("voxel-walker", {"task.name": "evogym/Carier-v0"}, "Did you mean 'evogym/Carrier-v0'"),
        ("voxel-walker", {"engine.time_step_s": 0.001}, "Set it to 0.0001 or less"),
        ("voxel-walker", {"engine.name": "box2d"}, 'engine.name = "native"'),
        ("voxel-walker", {"encoding.shape": [3, 3, 3]}, "2 sides"),
        ("voxel-walker", {"encoding.materials": [1, 2]}, "must hold a muscle"),
        ("voxel-hyperneat", {"task.costs": ["joins"]}, 'search.name = "nsga2"'),
        ("voxel-hyperneat", {"controller.name": "shared"}, "a substrate"),
        ("voxel-hyperneat", {"encoding.shape": [30, 30]}, "HyperNEAT's limit"),
        ("voxel3d-walker", {"encoding.shape": [99, 99, 99]}, "over the limit"),
        ("voxel3d-walker", {"controller.name": "shared"}, "voxel_sensors"),
        ("voxel3d-walker", {"search.name": "cma-es"}, "real vectors"),
        ("walker", {"controller.name": "neat"}, "real weights"),
        ("walker", {"controller.name": "phases"}, "a clock"),
    ],
)
def test_a_mistake_is_refused_before_a_folder_is_made(tmp_path, preset, settings, message):
    with pytest.raises(UserError, match=message):
        bodybrain.run(preset, out=tmp_path / "run", settings=settings, progress=False)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("preset", ["voxel-walker", "voxel-hyperneat", "xenobot"])
def test_a_stored_voxel_run_opens_whole(tmp_path, preset):
    """The folders in tests/stored are never written again: every release must open them."""
    stored = Path(__file__).parent / "stored" / f"format-1-{preset}"
    run = bodybrain.load(shutil.copytree(stored, tmp_path / "run"))
    summary = run.summary
    assert bodybrain.evaluate(run)["fitness"] == pytest.approx(summary["test_fitness"], rel=0.15)
    longer = bodybrain.resume(run, settings={"budget.generations": summary["generations"] + 1})
    assert longer.summary["steps"] > summary["steps"]
