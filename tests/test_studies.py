"""Studies, their statistics, and running them here or on a real Dask cluster."""

import csv
import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bodybrain
from bodybrain import UserError
from bodybrain.evaluation.statistics import compare, holm, median_interval
from bodybrain.studies.plan import Plan, folder_name
from conftest import TINY, tiny_run

HEAD = """preset = "animat"
budget = { generations = 3 }
search.population = 16
champion = { episodes = 2, test_episodes = 2 }
"""
ODD = "=<b>Wide</b>, $x$ & ../co"
STUDY = f'{HEAD}seeds = 2\n[conditions.plain]\n[conditions."{ODD}"]\n"search.population" = 32\n'


def written(folder, text):
    (folder / "mine.toml").write_text(text)
    return folder / "mine.toml"


def hashes(study):
    return {case: run.summary["champion_hash"] for case, run in study.runs.items()}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return bodybrain.study(written(folder, STUDY), out=folder / "out", workers=1, progress=False)


@pytest.fixture
def copy(done, tmp_path):
    return shutil.copytree(done.path, tmp_path / "out")


def test_the_interval_covers_the_median():
    samples = np.random.default_rng(0).lognormal(0, 1, (10, 1000))
    low, high = median_interval(samples)
    assert 0.92 < np.mean((low <= 1) & (high >= 1)) < 0.97


def test_false_positives_over_all_pairs_stay_under_five_percent():
    trials = np.random.default_rng(0).standard_cauchy((500, 4, 10)).tolist()
    least = [min(c.p for c in compare(dict(zip("abcd", t, strict=True)))) for t in trials]
    assert 0.015 < np.mean(np.less(least, 0.05)) < 0.065  # uncorrected, it would be about 0.17


def test_a_comparison_equals_a_count_of_all_orders():
    a, b = [3.0, 9, 7, 8], [1.0, 2, 4, 5, 6]
    wins = [sum(x > y for x in own for y in {*a, *b} - {*own}) for own in combinations(a + b, 4)]
    (found,) = compare({"a": a, "b": b})
    assert found.p == pytest.approx(np.mean(np.abs(np.subtract(wins, 10)) >= 7))
    assert found.effect == pytest.approx((17 - 3) / 20)
    assert holm(np.array([0.04, 0.01, 0.03, 0.5])) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert [c[2:] for c in compare({"a": [1, 1], "b": [1, 1], "c": []})][:2] == [
        (1, 0),
        (None, None),
    ]


def test_a_study_gives_the_champions_of_single_runs(done, tmp_path):
    settings = {"search.population": 32, "budget.generations": 3, "champion.episodes": 2}
    alone = bodybrain.run("animat", out=tmp_path, seed=1, settings=settings, progress=False)
    assert hashes(done)[ODD, 1] == alone.summary["champion_hash"]
    scores = [run.summary["test_fitness"] for run in done.of("plain").values()]
    assert done.summary["conditions"][0]["median"] == np.median(scores)
    assert (done.path / "curves.pdf").read_bytes().startswith(b"%PDF")


def test_names_stay_text(done):
    page = (done.path / "report.html").read_text()
    assert "<b>" not in page
    assert page.count("=&lt;b&gt;Wide&lt;/b&gt;, $x$ &amp; ../co") >= 4
    with (done.path / "results.csv").open() as file:
        assert [row["condition"] for row in csv.DictReader(file)] == ["plain"] * 2 + [f"'{ODD}"] * 2


@given(st.text(max_size=60), st.text(max_size=60))
def test_names_give_plain_and_distinct_folders(a, b):
    assert folder_name(a).strip("abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
    assert (folder_name(a) == folder_name(b)) == (a == b)


def test_a_second_go_does_only_what_is_missing(done, copy, tmp_path, cli):
    kept = copy / "plain" / "seed-0" / "summary.json"
    before = kept.stat().st_mtime_ns
    (copy / "plain" / "seed-1" / "audit.json").unlink()
    file = written(tmp_path, STUDY.replace("seeds = 2", "seeds = 3"))
    code, out, _ = cli("study", file, "--out", copy, "--json")
    assert (code, [own["n"] for own in json.loads(out)["conditions"]]) == (0, [3, 3])
    assert kept.stat().st_mtime_ns == before
    assert hashes(done).items() < hashes(bodybrain.Study.open(copy)).items()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("generations = 3", "generations = 4", "budget.generations was 3 and is 4"),
        ("= 32", "= 48", "search.population was 32"),
        ("seeds = 2", "seeds = [1, 2]", "seed 0 is gone"),
        ("conditions.plain", "conditions.usual", "'plain' is gone"),
    ],
)
def test_a_changed_study_is_not_mixed(copy, tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        bodybrain.study(written(tmp_path, STUDY.replace(old, new)), out=copy)


FRAGILE = """import os
from bodybrain.search.steady_state import SteadyState

class Fragile(SteadyState):
    crash: bool = False

    def breed(self, *_):
        return os._exit(1) if self.crash else 1 / 0
"""


def test_failed_runs_are_reported_and_spare_the_rest(tmp_path, cli):
    (tmp_path / "fragile_search.py").write_text(FRAGILE)
    broken = '"search.name" = "fragile_search:Fragile"\n'
    text = f"{HEAD}seeds = 1\n[conditions.dies]\n{broken}search.crash = true\n[conditions.raises]\n"
    file = written(tmp_path, f"{text}{broken}[conditions.sound]\nbudget.steps = 9")
    code, out, err = cli("study", file, "--out", tmp_path / "out", "--workers", 1, "--json")
    assert (code, "2 runs failed" in err) == (1, True)
    assert [(c["n"], c["failed"]) for c in json.loads(out)["conditions"]] == [(0, [0])] * 2 + [
        (1, [])
    ]
    page = (tmp_path / "out" / "report.html").read_text()
    assert all(words in page for words in ("process died", "ZeroDivisionError", "unequal budgets"))
    assert (tmp_path / "out" / "results.csv").read_text().count(",failed") == 2


def test_a_grid_crosses_the_conditions(tmp_path):
    text = '[conditions.a]\n[conditions.B.task]\nepisodes = 3\n[grid]\n"search.population" = [8, 9]'
    plan = Plan.read(written(tmp_path, f"{HEAD}{text}\nengine.friction = [1]"))
    found = {n: (c.search.population, c.budget.generations) for n, c in plan.conditions.items()}
    name = "{}, search.population={}, engine.friction=1".format
    assert found == {name(own, size): (size, 3) for own in "aB" for size in (8, 9)}
    assert plan.conditions[name("B", 9)].experiment.task.episodes == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STUDY + "[conditions.last]\nsearch.populaton = 3", "'last'.*Did you mean 'population'"),
        (STUDY + "seed = 3", "no seed of its own"),
        (HEAD, "nothing to compare"),
        (HEAD + "seeds = 0\n[conditions.a]", "seeds cannot be 0"),
        (HEAD + "seeds = [1, 1]\n[conditions.a]", "listed twice"),
        (HEAD + "[condition.a]", "Did you mean 'conditions'"),
        (HEAD + '[grid]\n"task.steps" = 3', "is no list"),
        (HEAD + f'[grid]\n"task.steps" = {list(range(1, 200))}', "over the limit"),
        (STUDY + '[grid]\n"search.population" = [4]', "both the grid"),
        ("[conditions.a]", "either a preset"),
    ],
)
def test_a_bad_study_is_refused_before_any_folder(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        bodybrain.study(written(tmp_path, text), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_unreachable_scheduler_is_refused(tmp_path, cli):
    with socket.socket() as ours:  # bound, so that it is nobody else's, and not listening
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        code, _, err = cli("run", "animat", "--out", tmp_path / "out", "--scheduler", address)
    assert (code, "No Dask scheduler answers" in err) == (2, True)
    assert not (tmp_path / "out").exists()


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and its two workers, which have a folder of their own."""
    from distributed import Client

    (home := tmp_path / "elsewhere").mkdir()
    shared = (
        "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file s.json"
    )
    with ExitStack() as stack:

        def launch(words):
            command = [sys.executable, "-m", "dask", *words.split(), *shared.split()]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        launch("scheduler --port 0")
        workers = [launch("worker --no-nanny --nthreads 2 --local-directory .") for _ in range(2)]
        with Client(scheduler_file=str(home / "s.json"), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, workers


def kill_one_at_work(client, workers, after):
    def watch():
        for _ in range(3000):
            if after() and all(client.processing().values()):
                return workers[0].kill()
            time.sleep(0.01)
        return None

    (thread := threading.Thread(target=watch, daemon=True)).start()
    return thread


def test_a_cluster_gives_the_same_run_though_a_worker_is_killed(cluster, tmp_path):
    settings = {"search.population": 64, "task.steps": 400, "budget.generations": 30}
    killer = kill_one_at_work(*cluster, (tmp_path / "far" / "checkpoint.npz").exists)
    far = bodybrain.run(
        "walker",
        out=tmp_path / "far",
        scheduler=cluster[0].scheduler.address,
        settings=TINY | settings,
    )
    killer.join()
    near = tiny_run(tmp_path / "near", **settings)
    assert cluster[1][0].wait(10) < 0
    np.testing.assert_equal(far.folder.search().optimiser, near.folder.search().optimiser)
    assert far.summary["champion_hash"] == near.summary["champion_hash"]


def test_a_cluster_gives_the_same_study_though_a_worker_is_killed(cluster, done, tmp_path):
    killer, address = kill_one_at_work(*cluster, lambda: True), cluster[0].scheduler.address
    far = bodybrain.study(written(tmp_path, STUDY), out=tmp_path / "far", scheduler=address)
    killer.join()
    assert cluster[1][0].wait(10) < 0
    assert (hashes(far), far.summary) == (hashes(done), done.summary)


def test_a_study_stored_in_format_1_goes_on(tmp_path):
    """The folder in tests/stored is never written again. It lacks only its pages and figures."""
    folder = shutil.copytree(Path(__file__).parent / "stored" / "format-1-study", tmp_path / "s")
    then = json.loads((folder / "summary.json").read_text())["conditions"]
    now = bodybrain.study(folder / "pair.toml", out=folder, workers=1, progress=False).summary
    assert [one["n"] for one in now["conditions"]] == [2, 2]
    medians = [pytest.approx(one["median"], abs=0.02) for one in then]
    assert [one["median"] for one in now["conditions"]] == medians
