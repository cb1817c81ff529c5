"""Whole runs against Gymnasium's BipedalWalker-v3, as ratios of CPU time in one sitting.

    uv run python benchmarks/speed.py [default] [workers] [sizes] [starting]

With no names, it runs them all, in about ten minutes. Keep the machine quiet meanwhile.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from typing import NamedTuple

SCRATCH = tempfile.TemporaryDirectory()
FOLDERS = (Path(SCRATCH.name) / str(number) for number in count())

# In a process of its own: a child's peak memory starts from that of its parent.
PEER = """
import time, gymnasium
env = gymnasium.make("BipedalWalker-v3")
env.reset(seed=0)
env.action_space.seed(0)
start = time.process_time()
for _ in range(20_000):
    *_, ended, cut_short, _ = env.step(env.action_space.sample())
    if ended or cut_short:
        env.reset()
print(20_000 / (time.process_time() - start))
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def peer_rate():
    """BipedalWalker-v3's steps in a CPU second, under random actions."""
    return float(subprocess.check_output([sys.executable, "-W", "ignore", "-c", PEER]).split()[-1])


def measure(*words, **environment):
    """What one whole command costs, start-up included."""
    command, start = [sys.executable, "-m", "bodybrain", *map(str, words)], time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    alone = {"BODYBRAIN_EVOGYM_PYTHON": ""}  # or the audit would wait for that simulator
    process = subprocess.Popen(command, env=os.environ | alone | environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_mb)


def run(*settings, preset="walker", workers=1, **environment):
    """The cost, summary and folder of a run."""
    out, sets = next(FOLDERS), [word for setting in settings for word in ("--set", setting)]
    cost = measure("run", preset, "--out", out, "--workers", workers, *sets, **environment)
    return cost, json.loads((out / "summary.json").read_text()), out


def default():
    before = peer_rate()
    cost, summary, _ = run()
    peer, steps = (before + peer_rate()) / 2, summary["steps"]
    print(f"BipedalWalker-v3: {peer:,.0f} steps a CPU second")
    for name, cpu_s in {"whole command": cost.cpu_s, "search": summary["cpu_seconds"]}.items():
        rate = steps / cpu_s
        print(f"default run, {name}: {cpu_s:.0f} CPU s, {rate:,.0f} a second, {rate / peer:.0f} x")
    print(f"peak memory: {cost.peak_mb:.0f} MB")


def workers():
    def seconds(count):
        return run("budget.steps=2e7", workers=count)[1]["seconds"]

    gains = [seconds(1) / seconds(2) for _ in range(5)]
    each = ", ".join(f"{gain:.2f}" for gain in gains)
    print(f"two workers against one: median {statistics.median(gains):.2f} of {each}")


def sizes():
    peer = peer_rate()
    for setting in (
        *(f"search.population={size}" for size in (7, 256, 1001, 2560)),
        *(f"search.name={name}" for name in ("sss", "ga", "cma-es")),
        *(f"encoding.segments={size}" for size in (3, 110)),
        "controller.hidden=[500]",
        "task.steps=4000",
        "engine.name=box2d",
    ):
        cost, summary, _ = run(setting, "budget.seconds=6")
        rate = summary["steps"] / summary["cpu_seconds"]
        print(f"{setting:26} {rate:11,.0f} a second {rate / peer:6.1f} x {cost.peak_mb:5.0f} MB")


def starting():
    cache = str(next(FOLDERS))
    cold, warm = (run("budget.generations=1", NUMBA_CACHE_DIR=cache)[0] for _ in range(2))
    print(f"compiling: {cold.cpu_s - warm.cpu_s:.1f} s")
    for word in ("--help", "list"):
        print(f"{word}: {measure(word).cpu_s:.2f} s")


if __name__ == "__main__":
    benchmarks = {f.__name__: f for f in (default, workers, sizes, starting)}
    run("budget.generations=1")  # so that no timing includes compiling
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name]()
