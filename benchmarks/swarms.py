"""What company costs: the CPU time of one robot's step, alone and in teams of growing size.

    uv run python benchmarks/swarms.py [PRESET]...

Ten robots share the preset's arena. From 50 on, the arena grows to keep that density.
"""

import sys
import time

import numpy as np

from bodybrain.core.records import TRAINING, Trials
from bodybrain.core.seeds import episode_seeds
from bodybrain.runs.search import Search
from bodybrain.runs.sources import load_config

ROBOTS, STEPS = 4000, 300


def step_ns(preset, robots):
    task = load_config(preset, {}).experiment.task
    side = max(robots / task.robots, 1) ** 0.5
    arena = {"task.robots": robots, "task.size_m": [side * s for s in task.size_m]}
    arena |= {"task.starts": [{}], "task.steps": STEPS, "stages": [], "schedule.name": "plain"}
    config = load_config(preset, arena)
    count, scale = 16 * max(ROBOTS // robots // 16, 1), Search.start(config).favourite(config).scale
    genomes = config.experiment.genetics.random(count, np.random.default_rng(0))
    cast = np.arange(count)[:, None].repeat(robots, axis=1)
    trials, times = Trials(genomes, cast, episode_seeds(count, 0, "speed"), TRAINING, scale), []
    for _ in range(3):
        began = time.process_time()
        steps = config.rollout(trials).steps.sum()
        times.append(1e9 * (time.process_time() - began) / steps)
    return min(times)


if __name__ == "__main__":
    for preset in sys.argv[1:] or ["path-formation", "collective-foraging", "food-poison"]:
        ns = {robots: step_ns(preset, robots) for robots in (1, 10, 50, 500)}
        print(
            f"{preset}: {', '.join(f'{cost:.0f} ns with {n}' for n, cost in ns.items())}.",
            f"Ten cost {ns[10] / ns[1]:.2f} times one each.",
            f"500 take {10 * ns[500] / ns[50]:.1f} times as long as 50.",
        )
