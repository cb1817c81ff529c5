"""Score walker champions that evorobotpy2 evolved, on both of our engines.

    uv run python benchmarks/published.py bestgS1.npy bestgS5.npy bestgS7.npy

The files are in the folder xbodybrain of github.com/snolfi/evorobotpy2-zoo. They are under the
GPL, so they are not part of this project.
"""

import sys
from pathlib import Path

import numpy as np

from bodybrain.core.records import Individual, InputScale
from bodybrain.core.seeds import episode_seeds
from bodybrain.evaluation.robot import Robot
from bodybrain.runs.sources import load_config

EPISODES = 80
LOCKED_ROD = {"encoding.joint_range_deg": 0, "encoding.body_gain": 1}


def read(path):
    genome, mean, deviation = np.split(np.load(path).astype(np.float32), [2374, 2409])
    # In the original, the first two segments share a density gene and the last gene is unused.
    genome[-10:] = genome[-11:-1].copy()
    return Individual(genome, InputScale(mean, deviation), np.nan, 0)


def main(paths):
    cases = [(start, engine) for start in ("as-built", "clear") for engine in ("box2d", "native")]
    print("| Champion |", " | ".join(f"{engine}, {start}" for start, engine in cases), "|")
    for path in paths:
        scores = []
        for start, engine in cases:
            config = load_config(
                "walker", LOCKED_ROD | {"task.start": start, "engine.name": engine}
            )
            results = Robot(config.experiment, read(path)).play(episode_seeds(EPISODES, 0, "test"))
            scores.append(f"{results.fitness.mean():.1f}")
        print(f"| {Path(path).stem} |", " | ".join(scores), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
