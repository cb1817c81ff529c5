"""Evolve the walker on several seeds, and measure each champion in Box2D.

    uv run python benchmarks/transfer.py FOLDER [SEEDS] [KEY=VALUE]...

Runs that the folder already holds are resumed, not repeated.
"""

import statistics
import sys
from pathlib import Path

import bodybrain
from bodybrain.runs.dotted import parse_setting


def main(folder, seeds="5", *changes):
    print("| Seed | Reward, native | Reward, Box2D | Distance kept | Search CPU s | Audit |")
    print("| --- " * 6 + "|")
    rows = []
    for seed in range(int(seeds)):
        out, settings = Path(folder) / f"seed-{seed}", dict(map(parse_setting, changes))
        if out.exists():
            run = bodybrain.resume(out, progress=False)
        else:
            run = bodybrain.run("walker", out=out, seed=seed, settings=settings, progress=False)
        ours, theirs = run.summary, bodybrain.evaluate(run, engine="box2d", episodes=30)
        kept = theirs["measures"]["distance_m"] / ours["measures"]["distance_m"]
        rows.append((ours["test_fitness"], theirs["fitness"], kept, ours["cpu_seconds"]))
        show(seed, rows[-1], run.folder.read_json("audit.json")["verdict"])
    show("Median", map(statistics.median, zip(*rows, strict=True)), "")


def show(label, row, verdict):
    print(
        "| {} | {:.0f} | {:.0f} | {:.0%} | {:.0f} | {} |".format(label, *row, verdict), flush=True
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
