"""A study's figures and its page."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from bodybrain.evaluation.statistics import median_interval
from bodybrain.views import figures
from bodybrain.views.figures import WIDTH_IN, styled
from bodybrain.views.pages import render
from bodybrain.views.palette import SERIES, THEME

POINTS = 200
MOST_SHOWN = 20
"""Champions of one condition, evenly spread from the best to the worst."""
_DASHES = ("-", "--", ":", "-.")

Log = Mapping[str, Sequence[float]]


@styled
def curves(logs: Mapping[str, Sequence[Log]]) -> Figure:
    """Each condition's median champion, from when all its runs have one to when the last ends."""
    figure, lines = Figure((WIDTH_IN, 3.8 + 0.1 * len(logs))), {}
    axes = figure.add_subplot()
    for n, (name, runs) in enumerate(logs.items()):
        if not runs:
            continue
        first, last = (max(log["steps"][end] for log in runs) for end in (0, -1))
        steps, colour = np.linspace(first, last, POINTS), SERIES[n % len(SERIES)]
        rows = (np.searchsorted(log["steps"], steps, "right") - 1 for log in runs)
        values = np.array(
            [np.take(log["champion"], row) for log, row in zip(runs, rows, strict=True)]
        )
        axes.fill_between(steps, *median_interval(values), color=colour, alpha=0.18, linewidth=0)
        dashes = _DASHES[n // len(SERIES) % len(_DASHES)]
        (lines[name],) = axes.plot(steps, np.median(values, axis=0), color=colour, linestyle=dashes)
    axes.set(xlabel="steps", ylabel="fitness of the champion", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.grid(axis="y", color=THEME["rule"])
    axes.set_axisbelow(True)
    labels = [" " + fill(name, 45) for name in lines]  # a label that starts with "_" is left out
    figure.legend(lines.values(), labels, loc="outside upper left", ncols=2)
    return figure


@styled
def distributions(scores: Mapping[str, Sequence[float]]) -> Figure:
    """Every run's test fitness, with the median and its interval."""
    figure = Figure((WIDTH_IN, 0.9 + 0.55 * len(scores)))
    axes = figure.add_subplot()
    for n, values in enumerate(scores.values()):
        if values:
            spread = n + 0.2 * np.sin(2.4 * np.arange(len(values)))
            axes.plot(values, spread, "o", color=SERIES[n % len(SERIES)], alpha=0.7, markersize=5)
            axes.plot(median_interval(np.array(values)), [n, n], color=THEME["ink"], linewidth=1)
            axes.plot(np.median(values), n, "|", color=THEME["ink"], markersize=22, mew=2)
    axes.set_yticks(range(len(scores)), [fill(name, 36) for name in scores], color=THEME["ink"])
    axes.set(xlabel="test fitness", ylim=(len(scores) - 0.5, -0.5))
    return figure


def study_page(
    record: Mapping[str, Any],
    summary: Mapping[str, Any],
    failures: Mapping[tuple[str, int], str],
    drawn: Mapping[str, Figure],
    gallery: Mapping[str, Sequence[Mapping[str, Any]]],
) -> str:
    portraits = {}
    for name, entries in gallery.items():
        ranked = sorted((e for e in entries if e["pose"]), key=lambda entry: -entry["fitness"])
        places = np.unique(np.linspace(0, len(ranked) - 1, min(len(ranked), MOST_SHOWN)).round())
        shown = [ranked[int(place)] for place in places]
        poses = [("seed {seed}: {fitness:.3g}, {verdict}".format(**e), e["pose"]) for e in shown]
        portraits[name] = figures.inline_svg(figures.bodies(poses, 5)) if poses else ""
    svgs = {name: figures.inline_svg(figure) for name, figure in drawn.items()}
    found = {"failures": failures, "drawn": svgs, "gallery": gallery, "portraits": portraits}
    return render("study.html", title=record["title"], record=record, **summary, **found)
