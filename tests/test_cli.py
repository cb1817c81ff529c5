"""The commands, as scripts see them."""

import json
import subprocess
import sys

import pytest

from conftest import TINY, shell


def test_help_imports_nothing_heavy():
    done = shell("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "pydantic", "rich", "matplotlib"}


def test_list(cli):
    code, out, _ = cli("list", "--json")
    presets = json.loads(out)
    assert code == 0
    assert all(preset.keys() == {"name", "summary", "engines", "formats"} for preset in presets)
    solids, circuit = "stl 3mf", "verilog blif bitstream vcd"
    expected = {
        "walker half-cheetah walker-map damage-recovery": (
            "native box2d",
            f"python urdf mjcf {solids} c",
        ),
        "passive-walker": ("native box2d", f"python urdf mjcf {solids}"),
        "sims-walker sims-swimmer": ("mujoco pybullet", f"python urdf mjcf {solids}"),
        "balance-bot printable-walker": ("mujoco pybullet", f"python urdf mjcf {solids} c"),
        "voxel-walker voxel-hyperneat body-duel": ("native evogym", f"python npz {solids} c"),
        "voxel3d-walker xenobot": ("native pybullet", f"python vxa {solids} c"),
        "golem": ("native pybullet", f"python {solids}"),
        "cells navigation battery-homing gantry-vision": ("native box2d", f"python {solids} c"),
        "discrimination t-maze cleaning": ("native box2d", f"python {solids} c"),
        "braitenberg garbage-collection body-plan boids": ("native box2d", f"python {solids}"),
        "path-formation collective-foraging swarm-bots": ("native box2d", f"python {solids} c"),
        "food-poison signalling novelty-maze": ("native box2d", f"python {solids} c"),
        "predator-prey stay-behind": ("native box2d", f"python {solids} c"),
        "double-pole": ("native mujoco", "python c"),
        "animat gym": ("native", "python c"),
        "circuit": ("native", f"python {circuit}"),
        "thompson circuit-navigation": ("native box2d", f"python {circuit} {solids}"),
        "circuit-walker": ("native box2d", f"python urdf mjcf {circuit} {solids}"),
    }
    assert {p["name"]: (" ".join(p["engines"]), " ".join(p["formats"])) for p in presets} == {
        name: listed for names, listed in expected.items() for name in names.split()
    }


def test_from_init_to_resume(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("bodybrain.views.progress.LINE_PERIOD_S", 0)
    file, out = tmp_path / "mine.toml", tmp_path / "out"
    assert cli("init", "walker", "-o", file)[0] == 0
    code, said, progress = cli("run", file, "--out", out, "--seed", 4, "--workers", 1, **TINY)
    assert code == 0
    assert str(out / "replay.html") in said
    assert str(out / "report.html") in said
    assert all(word in progress for word in ("fitness", "steps/s", "left"))
    assert (
        json.loads(cli("resume", out, "--json", **{"budget.generations": 4})[1])["generations"] == 4
    )


def test_evaluate(cli, walker):
    def evaluate(*words, **settings):
        return json.loads(cli("evaluate", walker.path, "--json", *words, **settings)[1])

    plain, box2d = evaluate(), evaluate("--engine", "box2d", "--episodes", 4)
    assert (plain["engine"], plain["episodes"]) == ("native", 30)
    assert plain["fitness"] == walker.summary["test_fitness"]
    assert (box2d["engine"], box2d["episodes"]) == ("box2d", 4)
    assert box2d["measures"]["distance_m"] == pytest.approx(
        plain["measures"]["distance_m"], rel=0.3
    )
    assert evaluate("--seed", 9)["fitness"] != plain["fitness"]
    assert evaluate(**{"engine.friction": 0})["measures"]["distance_m"] < 10
    assert evaluate("--individual", 1)["fitness"] < 0.3 * plain["fitness"]


def test_audit(cli, walker):
    code, out, _ = cli("audit", walker.path, "--json")
    assert (code, json.loads(out)) == (0, walker.folder.read_json("audit.json"))
    assert json.loads(out)["checks"][0].keys() == {"name", "passed", "detail"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run walkr", "Did you mean 'walker'?"),
        ("init walkr", "Did you mean 'walker'?"),
        ("run missing.toml", "Cannot read missing.toml"),
        ("run walker --set search.populaton=5", "Did you mean 'population'?"),
        ("run walker --set search.population", "KEY=VALUE"),
        ("run walker --workers 0", "Give 1 to"),
        ("run walker --seed -1", "seed cannot be -1"),
        ("run walker --out RUN", "bodybrain resume"),
        ("resume .", "not a run folder"),
        ("resume RUN --set search.population=8", "Only budget"),
        ("evaluate RUN --engine box2", "Did you mean 'box2d'?"),
        ("evaluate RUN --episodes 0", "Ask for 1 to"),
        ("evaluate RUN --set controller.hidden=[3]", "Set task.* or engine.*"),
        ("evaluate RUN --individual 99999", "The nearest is"),
        ("replay RUN -o walker.avi", ".gif, .mp4 or .html"),
        ("replay RUN -o nowhere/walker.gif", "does not exist"),
        ("export RUN --format pyhton -o brain.py", "Did you mean 'python'?"),
        ("export RUN --format python -o RUN/log.csv", "--force"),
    ],
)
def test_a_mistake_exits_with_2_and_leaves_nothing(
    cli, walker, tmp_path, monkeypatch, words, message
):
    monkeypatch.chdir(tmp_path)
    code, out, errors = cli(*(word.replace("RUN", str(walker.path)) for word in words.split()))
    assert (code, out) == (2, "")
    assert message in errors
    assert errors.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_an_exported_brain_needs_only_numpy(cli, walker, tmp_path):
    assert cli("export", walker.path, "--format", "python", "-o", tmp_path / "brain.py")[0] == 0
    script = "import sys, brain; brain.Brain().act([0] * 35); print('bodybrain' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b"False"
