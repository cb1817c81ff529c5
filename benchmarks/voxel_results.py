"""Evolve with a voxel preset, and print what each seed reaches.

    uv run python benchmarks/voxel_results.py FOLDER PRESET SEEDS [KEY=VALUE]...

SEEDS is a list such as 0,1,2. With BODYBRAIN_EVOGYM_PYTHON set, a flat champion is also exported,
and played by its exported brain in Evolution Gym's own environment.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
from evogym_match import peer

import bodybrain
from bodybrain.runs.dotted import parse_setting


def in_evogym(run):
    body = np.load(bodybrain.export(run, "npz", run.path / "robot.npz"))["arr_0"]
    brain = bodybrain.export(run, "python", run.path / "brain.py").read_text()
    job = {"task": run.config.names["task"].split("/")[1], "body": body.tolist(), "brain": brain}
    episodes = 8 if run.config.experiment.task.varies else 1
    rewards = [result["reward"] for result in peer([job] * episodes) if result]
    return f"{np.mean(rewards):.2f}" if rewards else "crashed"


def evolve(folder, preset, seed, changes):
    out = Path(folder, "_".join([preset, *changes, str(seed)]).replace("/", "-"))
    settings, start = dict(map(parse_setting, changes)), time.process_time()
    run = bodybrain.run(preset, out=out, seed=seed, workers=1, settings=settings, progress=False)
    summary, found = run.summary, run.folder.read_json("audit.json")
    figures = [
        f"test {summary['test_fitness']:.2f}",
        *(f"{k} {v:.3g}" for k, v in summary["measures"].items() if k.startswith("finish")),
        f"{summary['steps']:,} steps in {summary['cpu_seconds']:.0f} CPU s",
        f"{time.process_time() - start:.0f} with the audit",
        found["verdict"],
        *(f"fails {check['name']}" for check in found["checks"] if check["passed"] is False),
    ]
    if "evogym" in run.config.names["task"] and os.environ.get("BODYBRAIN_EVOGYM_PYTHON"):
        figures.append(f"Evolution Gym {in_evogym(run)}")
    print(f"{out.name}: {', '.join(figures)}", flush=True)


if __name__ == "__main__":
    folder, preset, seeds, *changes = sys.argv[1:]
    for seed in seeds.split(","):
        evolve(folder, preset, int(seed), changes)
