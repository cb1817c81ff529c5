"""A preset as whole commands on one worker: what each seed reaches, whether it is real, how fast.

    uv run python benchmarks/results.py FOLDER PRESET SEEDS [KEY=VALUE]...

SEEDS is a list such as 0,1,2. The rate is counted steps over the command's CPU time, which includes
its start, test, audit and report. BipedalWalker-v3 is timed before the first seed and after the
last. With BODYBRAIN_EVOGYM_PYTHON set, a flat champion is also exported, and played by its exported
brain in Evolution Gym's own environment.
"""

import math
import os
import sys
from pathlib import Path

import numpy as np
from evogym_match import peer
from speed import measure, peer_rate

import bodybrain
from bodybrain.core.errors import UnavailableError

EVOGYM = os.environ.get("BODYBRAIN_EVOGYM_PYTHON")


def in_evogym(run):
    body = np.load(bodybrain.export(run, "npz", run.path / "robot.npz"))["arr_0"]
    brain = bodybrain.export(run, "python", run.path / "brain.py").read_text()
    job = {"task": run.config.names["task"].split("/")[1], "body": body.tolist(), "brain": brain}
    episodes = 8 if run.config.experiment.task.varies else 1
    rewards = [result["reward"] for result in peer([job] * episodes) if result]
    return np.mean(rewards or math.nan)


def elsewhere(run):
    """What a champion that travels keeps in the second engine."""
    if run.config.names["task"].startswith("evogym/"):
        return {"in Evolution Gym": in_evogym(run)} if EVOGYM else {}
    own, engines = run.summary["measures"], list(run.config.engines())[1:]
    if "distance_m" not in own or not engines:
        return {}
    try:
        other = bodybrain.evaluate(run, engine=engines[0])
    except UnavailableError:
        return {}
    kept = 100 * other["measures"]["distance_m"] / (own["distance_m"] or math.nan)
    return {f"fitness in {engines[0]}": other["fitness"], "distance kept, %": kept}


def evolve(folder, preset, seed, changes):
    out = Path(folder, "_".join([preset, *changes, seed]).replace("/", "-"))
    sets = [word for change in changes for word in ("--set", change)]
    cost = measure("run", preset, "--out", out, "--seed", seed, "--workers", 1, *sets)
    run = bodybrain.load(out)
    summary, audit = run.summary, run.folder.read_json("audit.json")
    figures = {"fitness": summary["test_fitness"], **summary["measures"], **elsewhere(run)}
    if EVOGYM and "evogym" in run.config.engines():  # the timed command had to do without it
        audit = bodybrain.audit(run).to_json()
    figures |= {"CPU s": cost.cpu_s, "peak MB": cost.peak_mb}
    figures["million steps/s"] = summary["steps"] / cost.cpu_s / 1e6
    failed = [check["name"] for check in audit["checks"] if check["passed"] is False]
    return figures, " ".join([audit["verdict"], *failed])


if __name__ == "__main__":
    folder, preset, seeds, *changes = sys.argv[1:]
    before = peer_rate()
    rows, verdicts = zip(
        *(evolve(folder, preset, s, changes) for s in seeds.split(",")), strict=True
    )
    walker = (before + peer_rate()) / 2
    print(preset, *changes, f"seeds {seeds}: {', '.join(verdicts)}")
    medians = {name: np.median([row[name] for row in rows]) for name in rows[0]}
    for name, median in medians.items():
        print(f"  {name}: {median:.4g} of {', '.join(f'{row[name]:.4g}' for row in rows)}")
    print(f"  {1e6 * medians['million steps/s'] / walker:.3g} times BipedalWalker's {walker:,.0f}")
