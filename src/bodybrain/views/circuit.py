"""A circuit's schematic, and its waveforms."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from bodybrain.core.pictures import Recording
from bodybrain.hardware.design import Design
from bodybrain.hardware.netlist import CONSTANTS
from bodybrain.hardware.targets import FREE
from bodybrain.views.behaviour import draw_arena
from bodybrain.views.camera import robot_x
from bodybrain.views.figures import WIDTH_IN, styled
from bodybrain.views.palette import THEME

MOST_DRAWN = 200
"""Cells and pins in a schematic."""
MOST_WAVES, ROWS_SHOWN, STEPS_SHOWN, TICKS_SHOWN = 40, 64, 200, 4000
_COLOURS = {"input": THEME["limb"], "output": THEME["torso"], "state": THEME["turf"]}


@styled
def schematic(design: Design) -> Figure:
    """Signals run from left to right. A flip-flop's output and its next value are at the ends."""
    netlist, (inputs, outputs) = design.netlist, design.names
    states, cells = [f"q{n}" for n in range(netlist.flip_flops)], netlist.listing()
    labels = ["0", "1", *inputs, *states]
    labels += [f"LUT {c.table:04X}" if c.kind == "lut" else c.kind.upper() for c in cells]
    labels += [*outputs, *(f"next {name}" for name in states)]
    kinds = ["gate"] * CONSTANTS + ["input"] * len(inputs) + ["state"] * len(states)
    kinds += ["gate"] * len(cells) + ["output"] * len(outputs) + ["state"] * len(states)
    reads = [[]] * netlist.first_cell + [c.arguments for c in cells] + netlist.sinks.T.tolist()
    levels = netlist.levels()[0]
    x = np.append(levels, np.full(netlist.sinks.size, levels.max() + 1))
    shown = np.append(netlist.live()[0], np.ones(netlist.sinks.size, bool))
    y, tallest = np.zeros(len(x)), np.bincount(x[shown]).max()
    for level in range(
        x.max() + 1
    ):  # each column is in the order of the mean height of what it reads
        column = np.flatnonzero(shown & (x == level))
        if 0 < level < x.max():
            column = column[np.argsort([y[reads[n]].mean() for n in column], kind="stable")]
        y[column] = (np.arange(len(column)) + 0.5 + 0.3 * (-1) ** level) * tallest / len(column)

    figure = Figure((max(WIDTH_IN, 0.75 * x.max()), 0.6 + 0.42 * tallest))
    axes, reach = figure.add_subplot(), 0.028 * max(x.max(), 3) * WIDTH_IN / figure.get_figwidth()
    for n in np.flatnonzero(shown):
        colour = _COLOURS.get(kinds[n], THEME["ink"])
        box = {"boxstyle": "round,pad=0.45", "facecolor": THEME["sky"], "edgecolor": colour}
        axes.text(x[n], y[n], labels[n][:20], ha="center", va="center", size=7.5, bbox=box)
        for port, source in enumerate(reads[n]):
            end = x[n] - reach, y[n] + 0.36 * ((port + 0.5) / len(reads[n]) - 0.5)
            _wire(axes, (x[source], y[source]), end, x[n], f"C{source % 10}")
    axes.set(xlim=(-0.5, x.max() + 0.5), ylim=(y.max() + 0.6, y[shown].min() - 0.6))
    axes.set_axis_off()
    return figure


def fits_on_a_page(design: Design) -> bool:
    return bool(design.netlist.live().sum() <= MOST_DRAWN)


def _wire(axes: Axes, start: Any, end: Any, stop: float, colour: str) -> None:
    middle = (start[0] + end[0]) / 2
    points = [start, (middle, start[1]), (middle, end[1]), end, (stop, end[1])]
    path = Path(points, [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO])
    axes.add_artist(PathPatch(path, fill=False, edgecolor=colour, linewidth=0.7, alpha=0.8))


@styled
def waveforms(design: Design, recording: Recording | None) -> Figure:
    """The start of the record. Beside a robot's is its path, on which that part is marked."""
    netlist, tick_s, ticks = design.netlist, design.waves.tick_s, design.pins.ticks
    count = min(STEPS_SHOWN * ticks, max(TICKS_SHOWN, ticks)) if tick_s else ROWS_SHOWN
    kinds = (
        ["input"] * netlist.inputs + ["output"] * netlist.outputs + ["state"] * netlist.flip_flops
    )
    used = np.append(netlist.live()[0, CONSTANTS:][: netlist.inputs], [True] * netlist.sinks.size)
    listed = zip(kinds, design.signals.items(), used, strict=True)
    rows = [(kind, signal) for kind, signal, live in listed if live]
    figure = Figure((WIDTH_IN, max(0.8 + 0.24 * len(rows[:MOST_WAVES]), 3 * bool(recording))))
    grid = figure.add_gridspec(1, 3)
    axes = figure.add_subplot(grid[:2] if recording else grid[:])
    for place, (kind, (_, bits)) in enumerate(rows[:MOST_WAVES]):
        bits = bits[:count].astype(float)
        edges = np.append(np.flatnonzero(np.diff(bits, prepend=-1)), len(bits))
        heights = place + 0.35 - 0.7 * np.where(bits == FREE, 0.5, bits)[edges[:-1]]
        axes.stairs(heights, edges * (tick_s or 1), baseline=None, color=_COLOURS[kind], lw=0.8)
    axes.set_yticks(
        range(len(rows[:MOST_WAVES])), [name for _, (name, _) in rows[:MOST_WAVES]], size=8
    )
    axes.set(xlabel="time (s)" if tick_s else "tick" if netlist.flip_flops else "row", xmargin=0)
    axes.invert_yaxis()
    if recording:
        _path(figure.add_subplot(grid[2]), recording, count // ticks + 1)
    return figure


def _path(axes: Axes, recording: Recording, marked: int) -> None:
    first = recording.pictures[0]
    if first.overhead and recording.traces:
        draw_arena(axes, first)
        x, y = recording.traces["x_m"][:, 0], recording.traces["y_m"][:, 0]
    else:
        x, y = recording.times_s, robot_x(recording) - robot_x(recording)[0]
        axes.set(xlabel="time (s)", ylabel="distance (m)")
    axes.plot(x, y, color=THEME["limb"], linewidth=0.8)
    axes.plot(x[:marked], y[:marked], color=THEME["torso"], linewidth=2)
