"""Figures for understanding a behaviour: where a robot goes, and what goes on in its brain."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bodybrain.core.arrays import Floats
from bodybrain.core.pictures import Picture, Traces
from bodybrain.views import projection
from bodybrain.views.figures import WIDTH_IN, styled
from bodybrain.views.palette import THEME

MAP_CELLS = 24
"""Along the longer side of an arena."""
MOST_POINTS = 3000
"""Of one path. A longer one is thinned."""


@styled
def paths(episodes: Sequence[tuple[Picture, Floats, Floats]]) -> Figure:
    """For each episode: its first picture, and the (robots, steps) x and y, its own robot first."""
    figure, panels = _grid(len(episodes), episodes[0][0])
    for axes, (picture, xs, ys) in zip(panels, episodes, strict=True):
        draw_arena(axes, picture, projection.polygons(picture))
        pair = {"color": THEME["limb"], "linewidth": 0.8}
        mate = pair if len(xs) == 2 else {"color": THEME["limb"], "linewidth": 0.5, "alpha": 0.25}
        first = pair if len(xs) == 1 else pair | {"color": THEME["torso"], "zorder": 2.5}
        for n, (x, y) in enumerate(zip(xs, ys, strict=True)):
            x, y = x[np.isfinite(x)], y[np.isfinite(x)]
            every = slice(None, None, 1 + len(x) // MOST_POINTS)
            style: Any = mate if n else first
            axes.plot(x[every], y[every], **style, rasterized=len(xs) > 2)
            axes.plot(x[-1], y[-1], "o", color=THEME["ink"], markersize=3, zorder=3)
    return figure


@styled
def maps(picture: Picture, x: Floats, y: Floats, signals: Mapping[str, Floats]) -> Figure:
    """Each signal's mean, in each cell of the arena that the robot passed through."""
    assert picture.overhead
    figure, panels = _grid(len(signals), picture)
    size_m, seen = np.maximum(picture.overhead.size_m, np.nanmax([x, y], (1, 2))), np.isfinite(x)
    edges = [
        np.linspace(0, side, 1 + round(MAP_CELLS * side / max(size_m) + 0.5)) for side in size_m
    ]
    visits = np.histogram2d(x[seen], y[seen], edges)[0]
    for axes, (name, values) in zip(panels, signals.items(), strict=True):
        totals = np.histogram2d(x[seen], y[seen], edges, weights=values[seen])[0]
        draw_arena(axes, picture)
        means = totals / np.where(visits, visits, np.nan)
        mesh = axes.pcolormesh(*edges, means.T, alpha=0.9, rasterized=True, zorder=2)
        figure.colorbar(mesh, shrink=0.6, pad=0.02).ax.tick_params(labelsize=7)
        axes.set_title(name, fontsize=9)
    return figure


@styled
def phase_portrait(traces: Traces, across: str, up: str) -> Figure:
    """An arrow from each state to the next."""
    figure = Figure((6, 5))
    axes, states = figure.add_subplot(), np.array([traces[across], traces[up]], float)
    moves = np.diff(states, axis=1)
    for name, move in zip((across, up), moves, strict=True):
        if name.lower().endswith("_deg"):  # or a step through 180 would cross the whole figure
            move[:] = (move + 180) % 360 - 180
    times = np.indices(moves.shape[1:])[0]
    arrows = np.array([*states[:, :-1], *moves, times])[:, np.isfinite(moves).all(axis=0)]
    arrows = arrows[:, :: 1 + arrows.shape[1] // (5 * MOST_POINTS)]
    scaling: Any = {"angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.003}
    figure.colorbar(axes.quiver(*arrows, **scaling, rasterized=True), label="step", pad=0.02)
    (starts,) = axes.plot(*states[:, 0], "o", color=THEME["torso"], markersize=4)
    axes.legend([starts], ["starts"])
    axes.set(xlabel=across, ylabel=up)
    return figure


@styled
def bifurcation_diagram(held: Floats, visited: Floats, sensor: str, signal: str) -> Figure:
    """`visited` is (values held, samples)."""
    figure = Figure((7, 4.5))
    axes = figure.add_subplot()
    points = held.repeat(visited.shape[1]), visited.ravel()
    axes.add_line(Line2D(*points, ls="", marker=".", ms=1.5, color=THEME["limb"], rasterized=True))
    axes.autoscale()
    axes.set(xlabel=f"{sensor}, held fixed", ylabel=f"{signal}, once settled")
    return figure


def _grid(count: int, picture: Picture) -> tuple[Figure, list[Axes]]:
    assert picture.overhead
    (width, depth), columns = picture.overhead.size_m, min(count, 4)
    rows, side = -(-count // columns), min(WIDTH_IN / columns, 5)
    figure = Figure((side * columns, rows * (side * float(np.clip(depth / width, 0.2, 1.3)) + 0.2)))
    return figure, [figure.add_subplot(rows, columns, n + 1) for n in range(count)]


def draw_arena(axes: Axes, picture: Picture, *things: projection.Polygons) -> None:
    for outlines, fills, edges in (projection.scenery(picture), *things):
        shapes = PolyCollection(list(outlines), facecolors=fills, edgecolors=edges, linewidths=0.3)
        axes.add_collection(shapes)
    axes.margins(0.02)
    axes.set_aspect(1)
    axes.set_axis_off()
