"""Do our rewards rank robots as Evolution Gym's do? Set BODYBRAIN_EVOGYM_PYTHON first.

    uv run python benchmarks/evogym_match.py [record] [TASK...]

Random 5x5 robots follow sines for 300 steps in both. All 32 tasks take about half an hour.
`record` writes the smaller set that the tests hold us to.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
from scipy import ndimage
from scipy.stats import spearmanr

from bodybrain.engines.evogym import EvoGymEngine
from bodybrain.envs import sample_robot
from bodybrain.tasks.evogym.courses import COURSES

MAIN = ("Walker-v0", "BridgeWalker-v0", "Carrier-v0", "UpStepper-v0")
RANDOM = ("Catcher-v0", "BidirectionalWalker-v0")
"""The originals ignore their seeds, so these use its simulator under our sensors and rewards."""


def peer(jobs):
    """Evolution Gym's result for each job, or None where it crashed."""
    command = [os.environ["BODYBRAIN_EVOGYM_PYTHON"], Path(__file__).with_name("evogym_peer.py")]
    lines = "".join(json.dumps(job) + "\n" for job in jobs)
    done = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def as_evogym_samples(shape, rng):
    """Whole grids, three sevenths empty, drawn until one is valid. They are sparser than ours."""
    while True:
        body = rng.choice(5, shape, p=np.array([3, 1, 1, 1, 1]) / 7)
        if ndimage.label(body)[1] == 1 and (body >= 3).any():
            return body, None


def robots(task, count, steps=300, shape=(5, 5), seed=0, sample=sample_robot):
    rng = np.random.default_rng([seed, *task.encode()])
    for _ in range(count):
        body = sample(shape, rng)[0]
        phases = rng.uniform(0, 2 * np.pi, np.count_nonzero(body >= 3)).round(2)
        yield {"task": task, "body": body.tolist(), "phases": phases.tolist(), "steps": steps}


def make(job, **keywords):
    env = gymnasium.make(f"bodybrain/{job['task']}", body=job["body"], **keywords)
    env.reset(seed=0)
    return env


def play(env, job):
    """The reward, and the steps that it took."""
    total, phases = 0.0, np.array(job["phases"])
    for step in range(job["steps"]):
        _, reward, ended, cut_short, _ = env.step(1.1 + 0.5 * np.sin(step / 4 + phases))
        total += reward
        if ended or cut_short:
            break
    return total, step + 1


def match(task):
    jobs = list(robots(task, 150 if task in MAIN else 30, sample=as_evogym_samples))
    if task in RANDOM:
        results = [{"reward": play(make(job, engine=EvoGymEngine()), job)[0]} for job in jobs]
    else:
        results = peer(jobs)
    both = zip(jobs, results, strict=True)
    ours, theirs = np.transpose([(play(make(j), j)[0], r["reward"]) for j, r in both if r])
    rank, gap = spearmanr(ours, theirs)[0], np.median(abs(ours - theirs))
    print(f"{task:24} {len(ours):4} robots, Spearman {rank:.2f}, median gap {gap:.3f}", flush=True)


def record():
    starts, rewards = {}, {}
    for task in COURSES:
        jobs = list(robots(task, 3, steps=12, shape=(2, 3), seed=1))
        job, result = next(pair for pair in zip(jobs, peer(jobs), strict=True) if pair[1])
        figures = {
            key: np.round(result[key], 4).tolist() for key in ("reward", "observation", "limit")
        }
        starts[task] = job | figures
    for task in MAIN:
        jobs = list(robots(task, 30, seed=1))
        rewards[task] = [
            {"body": job["body"], "phases": job["phases"], "reward": round(result["reward"], 4)}
            for job, result in zip(jobs, peer(jobs), strict=True)
        ]
    text = json.dumps({"starts": starts, "rewards": rewards}, separators=(",", ":"))
    path = Path(__file__).parents[1] / "tests" / "evogym_recorded.json"
    path.write_text(text.replace("},", "},\n") + "\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or COURSES:
        record() if name == "record" else match(name)
