"""Every preset and every command, from the shell and from Python, at usual and unusual sizes.

    uv run python benchmarks/everything.py [PRESET]...

Figures are of CPU time. Each search lasts a second, or one generation if that is longer. Commands
are timed on one preset of each family, and again with ten times its time limit, if it has one.
"""

import math
import os
import sys
import time
from functools import partial

import numpy as np
from speed import FOLDERS, measure, peer_rate, run

import bodybrain
from bodybrain.runs.sources import load_config

FAMILIES = (
    *("walker", "voxel-walker", "xenobot", "golem", "cells", "sims-walker"),
    *("navigation", "collective-foraging", "predator-prey", "circuit-navigation", "circuit"),
)
SHORT = {"budget.seconds": 1}


def cpu_s():
    """With that of ffmpeg, Yosys and any other child."""
    return time.process_time() + sum(os.times()[2:4])


def timed(call):
    """Not a number if it is refused, as a long GIF is."""
    began = cpu_s()
    try:
        call()
    except bodybrain.UserError:
        return math.nan
    return cpu_s() - began


def evolved(preset, settings):
    out, settings = next(FOLDERS), SHORT | settings
    return bodybrain.run(preset, out=out, workers=1, settings=settings, progress=False)


def rate(summary):
    return summary["steps"] / summary["cpu_seconds"]


def searches(preset, peer):
    """Prints a row, and gives the run of the usual size."""
    evolved(preset, {})  # so that no timing includes compiling
    usual, population = evolved(preset, {}), load_config(preset, {}).search.population
    cost, summary, _ = run("budget.seconds=1", preset=preset)
    shares = []
    for size in (7, 10 * population + 1):
        try:
            shares.append(
                f"{rate(evolved(preset, {'search.population': size}).summary) / peer:7.1f}"
            )
        except bodybrain.UserError:
            shares.append("refused")
    print(
        f"{preset:20} x BipedalWalker: shell {rate(summary) / peer:7.1f}, Python",
        f"{rate(usual.summary) / peer:7.1f}, 7 {shares[0]}, tenfold {shares[1]}. Around the search",
        f"{cost.cpu_s - summary['cpu_seconds']:4.1f} s",
        flush=True,
    )
    return usual


def commands(path, formats):
    """Each one's name, its words for the shell, and its call."""
    for name in ("evaluate", "audit", "report"):
        yield name, (name, path), partial(getattr(bodybrain, name), path)
    for suffix in ("html", "gif", "mp4"):
        file = path / f"again.{suffix}"
        call = partial(bodybrain.replay, path, file, force=True)
        yield f"replay {suffix}", ("replay", path, "-o", file, "--force"), call
    for form in formats:
        file = path / f"exported.{form}"
        call = partial(bodybrain.export, path, form, file, force=True)
        yield f"export {form}", ("export", path, "--format", form, "-o", file, "--force"), call


def examine(preset, usual, formats, figures):
    steps = usual.config.experiment.task.horizon
    longer = evolved(preset, {"task.steps": 10 * steps, "stages": []}) if steps > 1 else usual
    both = (commands(one.path, formats) for one in (usual, longer))
    for (name, words, call), (*_, long_call) in zip(*both, strict=True):
        if math.isnan(first := timed(call)):
            print(f"  {name:18} refused")
            continue
        # A quick call is timed again, without its imports.
        row = measure(*words).cpu_s, timed(call) if first < 2 else first
        row += (math.nan if longer is usual else timed(long_call),)
        figures.setdefault(name, []).append((*row, preset))
        print(
            "  {:18} shell {:5.2f} s, Python {:5.2f}, tenfold {:5.2f}".format(name, *row),
            flush=True,
        )


if __name__ == "__main__":
    peer, figures = peer_rate(), {}
    print(f"BipedalWalker-v3: {peer:,.0f} steps a CPU second")
    for preset in bodybrain.list():
        if (name := preset["name"]) in sys.argv[1:] or not sys.argv[1:]:
            usual = searches(name, peer)
            if name in FAMILIES:
                examine(name, usual, preset["formats"], figures)
    for name, rows in figures.items():
        medians = np.ma.median(np.ma.masked_invalid([row[:3] for row in rows]), axis=0).round(2)
        print(f"{name}: medians {medians}, slowest {max(rows)[0]:.1f} s, {max(rows)[3]}")
