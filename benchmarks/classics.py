"""The classic experiments as whole commands: what each seed reaches, and how fast.

    uv run python benchmarks/classics.py FOLDER PRESET SEEDS [KEY=VALUE]...

SEEDS is a list such as 0,1,2. The rate is counted steps over the command's CPU time, which includes
its start, test, audit and report. BipedalWalker-v3 is timed before the first seed and after the
last.
"""

import json
import statistics
import sys
from pathlib import Path

from speed import measure, peer_rate


def evolve(folder, preset, seed, changes):
    out = Path(folder, "_".join([preset, *changes, seed]).replace("/", "-"))
    sets = [word for change in changes for word in ("--set", change)]
    cost = measure("run", preset, "--out", out, "--seed", seed, "--workers", 1, *sets)
    summary, audit = (json.loads((out / f).read_text()) for f in ("summary.json", "audit.json"))
    failed = [check["name"] for check in audit["checks"] if check["passed"] is False]
    figures = {"fitness": summary["test_fitness"], **summary["measures"]}
    figures |= {"CPU s": cost.cpu_s, "peak MB": cost.peak_mb}
    figures["million steps/s"] = summary["steps"] / cost.cpu_s / 1e6
    figures["in the search"] = summary["steps"] / summary["cpu_seconds"] / 1e6
    return figures, " ".join([audit["verdict"], *failed])


if __name__ == "__main__":
    folder, preset, seeds, *changes = sys.argv[1:]
    before = peer_rate()
    rows, verdicts = zip(
        *(evolve(folder, preset, s, changes) for s in seeds.split(",")), strict=True
    )
    peer = (before + peer_rate()) / 2
    print(preset, *changes, f"seeds {seeds}: {', '.join(verdicts)}")
    medians = {name: statistics.median(row[name] for row in rows) for name in rows[0]}
    for name, median in medians.items():
        print(f"  {name}: {median:.3g} of {', '.join(f'{row[name]:.3g}' for row in rows)}")
    print(f"  {1e6 * medians['million steps/s'] / peer:.0f} times BipedalWalker's {peer:,.0f}")
