"""Evolving circuits for tables, as whole commands: how soon each is exact, how small, and how fast.

    uv run python benchmarks/circuits.py TABLE SEEDS [KEY=VALUE]...

TABLE is a file, or mulN for an N-bit multiplier, or onesN for the count of ones among N inputs.
SEEDS is a list such as 0,1,2. The rate is circuits simulated over the command's CPU time.
"""

import json
import re
import statistics
import sys
from pathlib import Path

from speed import FOLDERS, measure, peer_rate

import bodybrain


def table_file(name):
    if not (match := re.fullmatch(r"(mul|ones)(\d+)", name)):
        return Path(name)
    size, path = int(match[2]), next(FOLDERS).with_suffix(".csv")
    inputs, outputs = (2 * size, 2 * size) if match[1] == "mul" else (size, size.bit_length())
    rows = ["x,out:y"]
    for row in range(1 << inputs):
        value = (row >> size) * (row % (1 << size)) if match[1] == "mul" else row.bit_count()
        rows.append(f"{row:0{inputs}b},{value:0{outputs}b}")
    path.write_text("\n".join(rows))
    return path


def evolve(table, seed, changes):
    out, sets = next(FOLDERS), [word for change in changes for word in ("--set", change)]
    cost = measure("circuit", table, "--out", out, "--seed", seed, *sets)
    summary, run = json.loads((out / "summary.json").read_text()), bodybrain.load(out)
    encoding, goal = run.config.experiment.encoding, run.config.experiment.ports
    ceiling = goal.prices(encoding.nodes, encoding.flip_flops * bool(goal.target.traces))[-1]
    history = list(zip(run.log["cpu_seconds"], run.log["champion"], strict=True))
    return {
        **summary["measures"],
        "exact after s": next((s for s, fitness in history if fitness >= -ceiling), float("inf")),
        "smallest after s": next(s for s, fitness in history if fitness == history[-1][1]),
        "CPU s": cost.cpu_s,
        "peak MB": cost.peak_mb,
        "thousand circuits/s": summary["evaluations"] / cost.cpu_s / 1e3,
    }


if __name__ == "__main__":
    name, seeds, *changes = sys.argv[1:]
    table, before = table_file(name), peer_rate()
    measure("run", "circuit", "--out", next(FOLDERS), "--set", "budget.generations=1")  # to compile
    rows = [evolve(table, seed, changes) for seed in seeds.split(",")]
    peer = (before + peer_rate()) / 2
    print(name, *changes, f"seeds {seeds}:")
    medians = {key: statistics.median(row[key] for row in rows) for key in rows[0]}
    for key, median in medians.items():
        print(f"  {key}: {median:.4g} of {', '.join(f'{row[key]:.3g}' for row in rows)}")
    ratio = 1e3 * medians["thousand circuits/s"] / peer
    print(f"  {ratio:.3g} circuits for each of BipedalWalker's {peer:,.0f} steps")
