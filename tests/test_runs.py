"""Whole runs: they repeat bit for bit, survive being killed, and count what they did."""

import csv
import hashlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bodybrain
from bodybrain.evaluation.rollout import Rollout
from bodybrain.runs.evolution import evolve
from bodybrain.runs.search import Row, Search, thinned
from bodybrain.runs.sources import load_config
from bodybrain.tasks.walker import Walker
from conftest import CLIMBERS, TINY, command, shell, tiny_run

OPTIMISERS = pytest.mark.parametrize("optimiser", CLIMBERS)
POSIX = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def outcome(run):
    """Everything about a run but its times."""
    log = {key: values for key, values in run.log.items() if "seconds" not in key}
    return log, {key: value for key, value in run.summary.items() if "seconds" not in key}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@OPTIMISERS
def test_workers_and_pauses_change_nothing(tmp_path, optimiser):
    settings = {
        "search.name": optimiser,
        "search.population": 37,
        "task.episodes": 2,
        "champion.every": 4,
        "budget.generations": 10,
    }
    alone = tiny_run(tmp_path / "alone", **settings)
    assert outcome(tiny_run(tmp_path / "shared", workers=2, **settings)) == outcome(alone)
    paused = tiny_run(tmp_path / "paused", **settings | {"budget.generations": 5})
    assert outcome(
        bodybrain.resume(paused, workers=1, settings={"budget.generations": 10})
    ) == outcome(alone)
    assert outcome(tiny_run(tmp_path / "other", seed=1, **settings)) != outcome(alone)


@OPTIMISERS
def test_the_batch_size_changes_nothing(optimiser):
    config = load_config("walker", TINY | {"search.name": optimiser, "search.population": 37})

    def last(batch):
        *_, search = evolve(
            config, Search.start(config), Rollout(config.experiment, batch), time.process_time
        )
        return (
            dict(search.optimiser),
            search.moments,
            search.champion.genome,
            search.champion.fitness,
        )

    for batch in (1, 7, 32):
        np.testing.assert_equal(last(batch), last(256))


@POSIX
@OPTIMISERS
def test_kill_9_and_resume_give_the_same_champion(tmp_path, optimiser):
    settings = TINY | {"search.name": optimiser, "task.steps": 100, "budget.generations": 150}
    out, checkpoint = tmp_path / "killed", tmp_path / "killed" / "checkpoint.npz"

    def stamp():
        try:
            return checkpoint.stat().st_mtime_ns
        except FileNotFoundError:
            return None

    def kill(words, ready, after_s):
        with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
            wait_for(ready)
            time.sleep(after_s)
            process.kill()
        assert process.returncode == -signal.SIGKILL

    # Before the first checkpoint, in the middle of writing one, and between two.
    kill(
        command("run", "walker", "--out", out, "--workers", 2, **settings),
        (out / "config.toml").exists,
        0,
    )
    for after_s in (0, 0.15):
        before = stamp()
        kill(
            command("resume", out, "--workers", 1), lambda before=before: stamp() != before, after_s
        )
    assert outcome(bodybrain.resume(out, workers=1)) == outcome(
        tiny_run(tmp_path / "unbroken", **settings)
    )


@POSIX
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_saves_a_checkpoint_at_once(tmp_path, stop):
    words = command(
        "run", "walker", "--out", tmp_path, "--workers", 2, **TINY | {"budget.generations": 10**6}
    )
    with subprocess.Popen(
        words,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell starts its background jobs with Ctrl-C ignored, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for((tmp_path / "champion.npz").exists)
        time.sleep(0.5)
        os.killpg(process.pid, stop)  # as a terminal does: to the workers too
        errors = process.communicate()[1]
    assert process.returncode == 130
    assert f"bodybrain resume {tmp_path}" in errors
    assert "Traceback" not in errors
    assert bodybrain.load(tmp_path).log["generation"][-1] > 1


class Mortal(Walker):
    """Kills any helper process once a file appears."""

    parent: int = 0
    flag: str = ""

    def ground(self, seeds):
        if os.getpid() != self.parent and Path(self.flag).exists():
            os._exit(1)
        return super().ground(seeds)


def test_a_dead_worker_is_reported_and_the_run_goes_on_later(tmp_path):
    flag = tmp_path / "champion.npz"
    settings = {"task.name": "test_runs:Mortal", "task.parent": os.getpid(), "task.flag": str(flag)}
    with pytest.raises(bodybrain.BodyBrainError, match=r"worker process died.*bodybrain resume"):
        tiny_run(tmp_path, workers=2, **settings)
    assert outcome(bodybrain.resume(tmp_path, workers=1)) == outcome(
        tiny_run(tmp_path / "unbroken")
    )


class Unlucky(Walker):
    """Pays handsomely, but NaN to any robot whose torso starts tilted up."""

    failure_fitness = 1e6

    def reward(self, before, state, actions):
        return np.where(state.angle[0] > 0, np.nan, 1.0)


def test_failures_are_counted_and_never_win_a_generation(tmp_path):
    run = tiny_run(tmp_path, **{"task.name": "test_runs:Unlucky", "task.steps": 1})
    assert run.log["failures"][0] >= 8  # one of each mirrored pair
    assert run.log["best"] == [1, 1, 1]
    assert run.summary["failures"] == run.log["failures"][-1]


def test_the_summary_counts_what_was_done(tmp_path):
    run = tiny_run(tmp_path, **{"search.population": 7, "task.episodes": 2})
    summary, rows = (
        run.summary,
        list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines())),
    )
    assert (summary["generations"], summary["evaluations"]) == (3, 21)
    assert summary["steps"] == (21 * 2 + 2 * 4) * 40  # with two challenges, and no padding
    assert (
        summary["test_fitness"]
        == bodybrain.evaluate(tmp_path)["fitness"]
        != summary["best_fitness"]
    )
    with np.load(tmp_path / "champion.npz") as champion:
        assert summary["champion_hash"] == hashlib.sha256(champion["genome"].tobytes()).hexdigest()
    assert [int(row["steps"]) for row in rows] == run.log["steps"]
    assert (
        json.loads((tmp_path / "versions.json").read_text())["libraries"]["numpy"] == np.__version__
    )


@pytest.mark.parametrize(
    ("budget", "generations"),
    [
        ({"steps": 1500}, 3),
        ({"evaluations": 17}, 2),
        ({"seconds": 1e-9}, 1),
        ({"generations": 2, "steps": 1e9}, 2),
    ],
)
def test_the_first_limit_reached_ends_the_search(budget, generations):
    settings = {key: value for key, value in TINY.items() if "budget" not in key}
    config = load_config("walker", settings | {"budget": budget})
    assert (
        len(
            list(
                evolve(config, Search.start(config), Rollout(config.experiment), time.process_time)
            )
        )
        == generations
    )


def test_evolving_on_box2d(tmp_path):
    settings = {"engine.name": "box2d", "search.population": 16, "budget.generations": 2}
    run = tiny_run(tmp_path / "a", workers=2, **settings)
    assert outcome(run) == outcome(tiny_run(tmp_path / "b", **settings))
    assert "on native" in run.folder.read_json("audit.json")["checks"][2]["detail"]


@given(st.integers(1, 600), st.integers(2, 40))
def test_a_long_log_is_thinned_evenly(generations, limit):
    log = ()
    for generation in range(1, generations + 1):
        log = thinned(log, Row(generation), limit)
    kept = [row.generation for row in log]
    assert (kept[0], kept[-1]) == (1, generations)
    assert min(generations, limit // 2) <= len(kept) <= limit + 2
    assert len(set(np.diff(kept[1:-1]))) <= 1


def test_a_second_run_compiles_nothing(tmp_path, walker):
    done = shell("run", "walker", "--out", tmp_path, env={"NUMBA_DEBUG_CACHE": "1"}, **TINY)
    assert "data loaded" in done.stdout
    assert "data saved" not in done.stdout


def test_a_cache_folder_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    script = (
        "import numpy as np; from bodybrain.core import noise; "
        "print(noise.Noise(np.zeros(16, 'u8'), 'a').uniform(1)[0, 0], noise._add.stats.cache_path)"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache")}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    drawn = bodybrain.Noise(np.zeros(16, np.uint64), "a").uniform(1)[0, 0]
    assert done.stdout.split() == [str(drawn), "None"]
    assert "Every start will compile" in done.stderr
