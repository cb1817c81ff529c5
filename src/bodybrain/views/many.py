"""Figures for teams and for contests."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from bodybrain.evaluation.teams import Conduct
from bodybrain.evaluation.tournament import Tournament
from bodybrain.views.figures import WIDTH_IN, styled
from bodybrain.views.palette import THEME

_COLOURS = [THEME[name] for name in ("rule", "limb", "torso", "contact", "turf", "ink")]


@styled
def tournament(played: Tournament) -> Figure:
    """Each side's scores, with its own generations upwards."""
    figure, count = Figure((WIDTH_IN, 4.6)), len(played.generations)
    ticks = range(0, count, 1 + count // 6)
    labels = [str(played.generations[tick]) for tick in ticks]
    for side, scores in enumerate(played.scores):
        axes, (ours, theirs) = figure.add_subplot(1, 2, side + 1), played.sides[:: 1 - 2 * side]
        figure.colorbar(axes.imshow(scores.mean(axis=2), origin="lower"), shrink=0.8, pad=0.02)
        axes.set_xticks(ticks, labels)
        axes.set_yticks(ticks, labels)
        axes.set(xlabel=f"generation of the {theirs}", ylabel=f"generation of the {ours}")
        axes.set_title(f"score of the {ours}", fontsize=10)
    return figure


@styled
def activities(conduct: Conduct) -> Figure:
    """Each robot's activity through one episode, and beside it the signals that go with each."""
    (steps, robots), count = conduct.timeline.shape, len(conduct.activities)
    figure, colours = Figure((WIDTH_IN, 3.2)), np.resize(_COLOURS, count).tolist()
    grid = figure.add_gridspec(1, 3)
    axes = figure.add_subplot(grid[: 2 if conduct.signals.size else 3])
    extent = 0, steps * conduct.step_s, robots + 0.5, 0.5
    axes.imshow(
        conduct.timeline.T,
        ListedColormap(colours),
        aspect="auto",
        interpolation="nearest",
        vmin=-0.5,
        vmax=count - 0.5,
        extent=extent,
    )
    axes.set(xlabel="time (s)", ylabel="robot")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    keys = [Patch(color=colour) for colour in colours]
    figure.legend(keys, conduct.activities, loc="outside upper left", ncols=count)
    if conduct.signals.size:
        bars = figure.add_subplot(grid[2])
        shares = conduct.signals / np.maximum(conduct.signals.sum(axis=1, keepdims=True), 1)
        places = np.arange(shares.shape[1])
        for n, (own, colour) in enumerate(zip(shares, colours, strict=True)):
            bars.bar(places + 0.8 * ((n + 0.5) / count - 0.5), own, 0.8 / count, color=colour)
        bars.set_xticks(places, conduct.signal_names, rotation=20 * (len(places) > 3))
        bars.set(ylim=(0, 1), ylabel="share of the time in each activity")
    return figure
