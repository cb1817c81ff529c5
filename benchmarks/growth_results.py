"""Evolve with a preset, and print what each seed reaches, and what it keeps in the other engine.

    uv run python benchmarks/growth_results.py FOLDER PRESET SEEDS [KEY=VALUE]...

SEEDS is a list such as 0,1,2. CPU seconds are of the whole command, on one worker.
"""

import sys
import time
from pathlib import Path

import bodybrain
from bodybrain.core.errors import UnavailableError
from bodybrain.runs.dotted import parse_setting


def evolve(folder, preset, seed, changes):
    out, start = (
        Path(folder, "_".join([preset, *changes, str(seed)]).replace("/", "-")),
        time.process_time(),
    )
    settings = dict(map(parse_setting, changes))
    run = bodybrain.run(preset, out=out, seed=seed, workers=1, settings=settings, progress=False)
    seconds, summary, audit = (
        time.process_time() - start,
        run.summary,
        run.folder.read_json("audit.json"),
    )
    measures = {"fitness": summary["test_fitness"], **summary["measures"]}
    figures = [f"{name} {value:.4g}" for name, value in measures.items()]
    try:
        other = bodybrain.evaluate(run, engine=list(run.config.engines())[1])["measures"]
        figures.append(
            f"distance kept {other['distance_m'] / summary['measures']['distance_m']:.0%}"
        )
    except (UnavailableError, KeyError):  # no second engine, or no distance
        pass
    failed = [check["name"] for check in audit["checks"] if check["passed"] is False]
    print(
        f"{out.name}: {', '.join(figures)}, {seconds:.0f} s,",
        audit["verdict"],
        *failed,
        flush=True,
    )


if __name__ == "__main__":
    folder, preset, seeds, *changes = sys.argv[1:]
    for seed in seeds.split(","):
        evolve(folder, preset, int(seed), changes)
