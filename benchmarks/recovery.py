"""Adapting from a map after a motor dies, against evolving afresh on the damaged body.

    uv run python benchmarks/recovery.py FOLDER SEEDS

Each seed makes a map. Then each of the eight motors dies in turn. The fresh evolution is the
better of two on the damaged body: the very same search, and a short CMA-ES.
"""

import statistics
import sys
from pathlib import Path

import bodybrain

CMA_ES = {
    "search.name": "cma-es",
    "search.sigma": 0.7,
    "search.population": 128,
    "budget.steps": 1e7,
}


def evolved(out, seed, settings):
    if out.exists():
        return bodybrain.load(out)
    return bodybrain.run(
        "damage-recovery", out=out, seed=seed, workers=1, settings=settings, progress=False
    )


if __name__ == "__main__":
    folder, shares = Path(sys.argv[1]), []
    for seed in map(int, sys.argv[2].split(",")):
        atlas = evolved(folder / f"damage-recovery_{seed}", seed, {})
        for motor in atlas.champion.ports.motors:
            damage = {"task.dead": motor.name}
            afresh = (
                evolved(folder / f"{name} {motor.name}", 0, search | damage)
                for name, search in (("fresh", CMA_ES), ("fresh map", {}))
            )
            fresh = max(run.summary["test_fitness"] for run in afresh)
            found = bodybrain.adapt(atlas, settings=damage)
            shares.append((found["fitness"] / fresh, found["champion_fitness"] / fresh))
            print(
                f"seed {seed}, {motor.name}: {len(found['trials'])} trials, {shares[-1][0]:.0%} of",
                f"a fresh {fresh:.1f}. Unadapted, {shares[-1][1]:.0%}.",
            )
    adapted, unadapted = (statistics.median(own) for own in zip(*shares, strict=True))
    print(f"Medians: {adapted:.0%} adapted, and {unadapted:.0%} unadapted.")
    print(f"{sum(share >= 0.7 for share, _ in shares)} of {len(shares)} cases reach 70%.")
