"""The run folder under damage, a full disk, rivals and strangers."""

import errno
import os
import random
import shutil
import subprocess
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

import bodybrain
from bodybrain import BodyBrainError, UserError
from bodybrain.core.files import locked
from conftest import TINY, command, shell, tiny_run
from test_runs import POSIX, outcome


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return tiny_run(tmp_path_factory.mktemp("whole"))


@pytest.fixture
def copy(whole, tmp_path):
    return Path(shutil.copytree(whole.path, tmp_path / "run"))


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.write_bytes(data)


@pytest.mark.parametrize("damage", [truncate, flip, Path.unlink])
def test_resume_mends_all_that_can_be_made_again(whole, copy, damage):
    kept = "config.toml", "versions.json", "checkpoint.previous.npz", ".lock"
    for path in copy.iterdir():
        if path.name not in kept:
            damage(path)
    assert outcome(bodybrain.resume(copy, workers=1)) == outcome(whole)
    assert (copy / "replay.html").read_bytes() == (whole.path / "replay.html").read_bytes()
    assert (copy / "report.html").read_text(encoding="utf-8").endswith("</html>")


@pytest.mark.parametrize("damage", [truncate, flip, Path.unlink])
@pytest.mark.parametrize("name", ["config.toml", "versions.json", "champion.npz"])
def test_damage_is_named(copy, name, damage):
    damage(copy / name)
    with pytest.raises(UserError, match=name):
        bodybrain.evaluate(copy)


def test_two_damaged_checkpoints_are_left_as_they_are(copy):
    for path in copy.glob("checkpoint*"):
        truncate(path)
    before = {path: path.read_bytes() for path in copy.iterdir()}
    with pytest.raises(UserError, match=r"checkpoint\.npz is damaged"):
        bodybrain.resume(copy)
    assert {path: path.read_bytes() for path in copy.iterdir()} == before


def test_an_edited_configuration_is_not_mixed_with_old_results(copy):
    config = copy / "config.toml"
    config.write_text(config.read_text().replace("gravity_m_s2 = 10.0", "gravity_m_s2 = 3.0"))
    for use in (bodybrain.resume, bodybrain.evaluate):
        with pytest.raises(UserError, match="other settings"):
            use(copy)


@pytest.mark.parametrize(("key", "message"), [("format", "Upgrade"), ("task", "version 2")])
def test_another_version_is_refused(copy, key, message):
    versions = copy / "versions.json"
    versions.write_text(versions.read_text().replace(f'"{key}": 1', f'"{key}": 2'))
    with pytest.raises(UserError, match=message):
        bodybrain.resume(copy)


def test_pickles_and_zip_bombs_are_refused(copy):
    np.savez(copy / "champion.npz", genome=np.array([{}], object))
    with pytest.raises(UserError, match="damaged"):
        bodybrain.evaluate(copy)
    with zipfile.ZipFile(copy / "champion.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("genome.npy", bytes(10**7))
    with pytest.raises(UserError, match="unpacks"):
        bodybrain.evaluate(copy)


def test_opening_a_run_imports_nothing_that_came_with_it(copy):
    (copy / "stowaway.py").write_text("open('ran', 'w')\n")
    config = copy / "config.toml"
    config.write_text(config.read_text().replace('"walker"', '"stowaway:Task"'))
    done = shell("evaluate", ".", cwd=copy)  # python -m puts the working folder on the path
    assert (done.returncode, (copy / "ran").exists()) == (2, False)
    assert "--import-from" in done.stderr
    shell("evaluate", ".", "--import-from", ".", cwd=copy)
    assert (copy / "ran").exists()


@pytest.mark.parametrize("writes", range(0, 14, 2))
def test_a_full_disk_at_any_write_loses_nothing(whole, tmp_path, monkeypatch, writes):
    left = iter(range(writes))

    def fsync(_):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(BodyBrainError, match="disk is full"):
            tiny_run(tmp_path)
    assert not list(tmp_path.glob(".*partial"))
    again = (
        bodybrain.resume(tmp_path) if (tmp_path / "config.toml").exists() else tiny_run(tmp_path)
    )
    assert outcome(again) == outcome(whole)


@POSIX
def test_a_real_refusal_to_write_keeps_the_last_checkpoint(copy):
    words = command("resume", copy, "--workers", 1, **{"budget.generations": 9})
    done = subprocess.run(
        ["sh", "-c", 'ulimit -f 40; exec "$@"', "sh", *words], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "disk is full" in done.stderr
    assert "Traceback" not in done.stderr
    assert bodybrain.load(copy).log["generation"] == [1, 2, 3]
    assert bodybrain.resume(copy).summary["generations"] == 9


@POSIX
@pytest.mark.parametrize("preset", ["walker", "predator-prey"])
def test_runs_that_are_killed_at_random_moments_lose_nothing(tmp_path, preset):
    """From Python's start to the report. BODYBRAIN_KILLS is how many for each preset."""

    def start(out):
        words = command("run", preset, "--out", out, "--workers", 2, **settings)
        return subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    settings, moments = TINY | {"budget.generations": 60}, random.Random(0)
    unbroken = outcome(tiny_run(tmp_path / "unbroken", preset=preset, **settings))
    began = time.monotonic()
    assert start(tmp_path / "timed").wait() == 0
    span_s = time.monotonic() - began
    for number in range(int(os.environ.get("BODYBRAIN_KILLS", 1))):
        with start(out := tmp_path / str(number)) as process:
            time.sleep(moments.uniform(0, span_s))
            process.kill()
        print(sorted(path.name for path in out.glob("*")))
        if (out / "config.toml").exists():
            assert outcome(bodybrain.resume(out, workers=1)) == unbroken
        else:
            assert outcome(tiny_run(out, preset=preset, **settings)) == unbroken
        assert not list(out.glob(".*partial"))


def test_one_process_at_a_time(copy):
    with locked(copy):
        done = shell("resume", copy)
    assert done.returncode == 2
    assert "Another process" in done.stderr


def test_nothing_is_overwritten(copy, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="bodybrain resume"):
        tiny_run(copy)
    (tmp_path / "config.toml").write_text("mine")
    with pytest.raises(UserError, match="would overwrite"):
        tiny_run(tmp_path)
    monkeypatch.chdir(tmp_path)
    folders = [bodybrain.run("walker", workers=1, settings=TINY).path for _ in range(2)]
    assert folders == [Path("runs/walker-1"), Path("runs/walker-2")]


def test_a_run_stored_in_format_1_opens_whole(tmp_path):
    """The folder in tests/stored is never written again: every release must open it."""
    run = bodybrain.load(
        shutil.copytree(Path(__file__).parent / "stored" / "format-1", tmp_path / "run")
    )
    summary = run.summary
    assert run.log["generation"][-1] == summary["generations"]
    # Another kind of processor rounds differently, and a gait amplifies that.
    assert bodybrain.evaluate(run)["fitness"] == pytest.approx(summary["test_fitness"], rel=0.15)
    longer = bodybrain.resume(run, settings={"budget.generations": summary["generations"] + 1})
    assert longer.summary["steps"] > summary["steps"]
