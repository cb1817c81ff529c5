"""Voxel runs beside their peers, as ratios of CPU time in one sitting.

    uv run python benchmarks/voxel_speed.py [default] [tasks] [sizes] [solid]

The first three need BODYBRAIN_EVOGYM_PYTHON. All take a quarter of an hour on a quiet machine.
"""

import sys
import time

import numpy as np
from evogym_match import make, peer, play, robots
from speed import peer_rate, run

from bodybrain.tasks.evogym.courses import COURSES


def rates(task, shape=(5, 5), count=3):
    """Steps in a CPU second of Evolution Gym's environment and of ours, on the same robots."""
    jobs = list(robots(task, count, steps=150, shape=shape))
    theirs = [result for result in peer(jobs) if result]
    envs = [make(job) for job in jobs]
    play(make(jobs[0]), jobs[0])  # loads the kernels
    start = time.process_time()
    steps = sum(play(env, job)[1] for env, job in zip(envs, jobs, strict=True))
    ours = steps / (time.process_time() - start)
    return sum(r["steps"] for r in theirs) / sum(r["cpu_s"] for r in theirs), ours


def report(label, theirs, single, *settings, seconds=4):
    cost, summary, _ = run(*settings, f"budget.seconds={seconds}", preset="voxel-walker")
    rate = summary["steps"] / summary["cpu_seconds"]
    print(
        f"{label:26} EvoGym {theirs:5.0f}, search {rate:7,.0f} = {rate / theirs:3.0f} x, "
        f"one environment {single / theirs:4.1f} x, {cost.peak_mb:4.0f} MB",
        flush=True,
    )


def default():
    before = rates("Walker-v0", count=10)
    cost, summary, _ = run(preset="voxel-walker")
    theirs, single = np.mean([before, rates("Walker-v0", count=10)], axis=0)
    rate = summary["steps"] / cost.cpu_s
    print(
        f"EvoGym: {theirs:.0f} steps a CPU second. One of our environments: {single / theirs:.1f} x"
    )
    print(f"whole command: {cost.cpu_s:.0f} CPU s, {rate:,.0f} a second, {rate / theirs:.0f} x")
    print(f"peak memory: {cost.peak_mb:.0f} MB")


def tasks():
    for task in COURSES:
        report(task, *rates(task), f"task.name=evogym/{task}")


def sizes():
    for side in (3, 10, 16):
        shape = f"encoding.shape=[{side},{side}]"
        report(shape, *rates("Walker-v0", (side, side)), shape, seconds=8)
    usual = rates("Walker-v0")
    for setting in ("search.population=7", "search.population=1281", "controller.units=80"):
        report(setting, *usual, setting)


def solid():
    for preset in ("voxel3d-walker", "xenobot"):
        before = peer_rate()
        cost, summary, _ = run("budget.seconds=20", preset=preset)
        rate, steps = summary["voxel_cycles"] / summary["cpu_seconds"], (before + peer_rate()) / 2
        print(
            f"{preset}: {rate:,.0f} voxel-cycles a CPU second, {rate / steps:.1f} for each of "
            f"BipedalWalker's {steps:,.0f} steps, {cost.peak_mb:.0f} MB"
        )


if __name__ == "__main__":
    benchmarks = {f.__name__: f for f in (default, tasks, sizes, solid)}
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name]()
