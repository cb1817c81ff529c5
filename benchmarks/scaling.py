"""What sharing out work costs: a Gymnasium batch, a study's overhead, and a cluster's messages.

uv run python benchmarks/scaling.py
"""

import pickle
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np
from distributed import LocalCluster
from speed import measure, peer_rate

from bodybrain.core.records import TRAINING, Trials
from bodybrain.core.seeds import episode_seeds
from bodybrain.evaluation.cluster import Cluster
from bodybrain.runs.search import Search
from bodybrain.runs.sources import load_config

STUDY = 'preset = "walker"\nseeds = 3\nbudget = { steps = 2e7 }\n[conditions.a]\n'


def vector_rate(copies):
    envs = gymnasium.make_vec("bodybrain.envs:bodybrain/Robot-v0", copies, source="walker")
    envs.reset(seed=0)
    envs.step(envs.action_space.sample())
    began = time.process_time()
    for _ in range(steps := 500_000 // max(copies, 100)):
        envs.step(envs.action_space.sample())
    return steps * copies / (time.process_time() - began)


def study_overhead(folder):
    (file := folder / "study.toml").write_text(STUDY)
    began = time.perf_counter()
    measure("study", file, "--out", folder / "study", "--workers", 1)
    middle = time.perf_counter()
    for seed in range(3):
        options = "--seed", seed, "--workers", 1, "--set", "budget.steps=2e7"
        measure("run", "walker", "--out", folder / str(seed), *options)
    size = sum(path.stat().st_size for path in (folder / "0").iterdir())
    alone = time.perf_counter() - middle
    print(f"A study of three runs: {middle - began:.1f} s. As three commands: {alone:.1f} s.")
    print(f"A run's folder: {size / 1e6:.1f} MB.")


def messages():
    config = load_config("walker", {})
    genomes = config.experiment.genetics.random(16, np.random.default_rng(0))
    scale, seeds = Search.start(config).favourite(config).scale, episode_seeds(16, 0, "speed")
    trials = Trials(genomes, np.arange(16)[:, None], seeds, TRAINING, scale)
    sizes = [len(pickle.dumps(message)) / 1e3 for message in (trials, config.rollout(trials))]
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as workers,
        Cluster(config.rollout, workers.scheduler_address) as cluster,
    ):
        for at_once in (1, 1, 16):
            began, work = time.perf_counter(), 0
            for _ in range(64 // at_once):
                for key in range(at_once):
                    cluster.submit(key, trials)
                work += sum(cluster.collect()[1].cpu_seconds for _ in range(at_once))
            extra = time.perf_counter() - began - work
            print(
                f"{at_once} at once: {work / 0.064:.1f} ms of work and {extra / 0.064:.1f} ms more."
            )
    print("Sixteen walkers' episodes: {:.0f} kB out, and {:.0f} kB back.".format(*sizes))


if __name__ == "__main__":
    for copies in (1, 7, 256, 2560):
        rate = vector_rate(copies)
        print(
            f"{copies} copies: {rate:,.0f} steps/s, {rate / peer_rate():.0f} times BipedalWalker."
        )
    with tempfile.TemporaryDirectory() as scratch:
        study_overhead(Path(scratch))
    messages()
