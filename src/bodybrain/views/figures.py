"""The report's figures, as SVG text."""

import io
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from bodybrain.core.records import Picture, Recording
from bodybrain.views.camera import ground_level, torso_x
from bodybrain.views.palette import THEME, part_colour

Arguments = ParamSpec("Arguments")

WIDTH_IN = 10.0
_STYLE: Any = {
    "svg.fonttype": "none",  # text stays text, for whoever edits the figure for a talk
    "svg.hashsalt": "bodybrain",
    "text.parse_math": False,  # a part's name may hold dollar signs
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), THEME["faint"]),
    **dict.fromkeys(("text.color", "axes.labelcolor"), THEME["ink"]),
}


def _svg(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    @wraps(draw)
    def drawn(*args: Arguments.args, **keywords: Arguments.kwargs) -> str:
        text = io.StringIO()
        with matplotlib.rc_context(_STYLE):
            blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            draw(*args, **keywords).savefig(text, format="svg", metadata=blank)
        return text.getvalue()[text.getvalue().index("<svg") :]

    return drawn


@_svg
def learning_curve(log: Mapping[str, Sequence[float]], test_fitness: float | None) -> Figure:
    figure = Figure((WIDTH_IN, 3.4))
    axes, steps = figure.add_subplot(), log["steps"]
    axes.fill_between(
        steps,
        log["median"],
        log["best"],
        color=THEME["limb"],
        alpha=0.18,
        linewidth=0,
        label="median to best of the generation",
    )
    axes.plot(steps, log["median"], color=THEME["limb"], linewidth=0.8)
    axes.step(
        steps, log["champion"], where="post", color=THEME["torso"], linewidth=2, label="champion"
    )
    if test_fitness is not None:
        axes.plot(steps[-1], test_fitness, "o", color=THEME["ink"], label="test, on fresh episodes")
    axes.set(xlabel="control steps", ylabel="fitness", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.grid(axis="y", color=THEME["rule"])
    axes.set_axisbelow(True)
    axes.legend(loc="lower right")
    return figure


@_svg
def bodies(poses: Sequence[tuple[str, Picture]]) -> Figure:
    """Labelled poses in a grid, all at one scale."""
    columns = min(4, len(poses))
    rows = -(-len(poses) // columns)
    points = [picture.outlines.reshape(-1, 2) for _, picture in poses]
    width, height = 1.1 * np.max([np.ptp(p, axis=0) for p in points], axis=0)
    height = np.clip(height, 0.3 * width, None)
    width = max(width, 0.8 * height)
    figure = Figure((WIDTH_IN, rows * (WIDTH_IN / 4 * height / width + 0.5)))
    for index, ((label, picture), own) in enumerate(zip(poses, points, strict=True)):
        axes = figure.add_subplot(rows, 4, index + 1)
        x, y = (own.min(axis=0) + own.max(axis=0)) / 2
        _add_robot(axes, picture, np.zeros(len(picture.touching), bool))
        axes.set(
            xlim=(x - width / 2, x + width / 2), ylim=(y - height / 2, y + height / 2), aspect=1
        )
        axes.set_title(label, fontsize=9, color=THEME["faint"])
        axes.set_axis_off()
    return figure


@_svg
def strobe(recording: Recording) -> Figure:
    """The whole episode in one exposure."""
    pictures, x = recording.pictures, torso_x(recording)
    points = np.concatenate([picture.outlines.reshape(-1, 2) for picture in pictures])
    span = np.median([np.ptp(picture.outlines[..., 0]) for picture in pictures])
    left, right = points[:, 0].min() - 0.2 * span, points[:, 0].max() + 0.2 * span
    along = np.linspace(left, right, 600)
    ground = ground_level(pictures[0], along)
    bottom, top = ground.min() - 0.1 * span, points[:, 1].max() + 0.1 * span
    figure = Figure((WIDTH_IN, min(4, WIDTH_IN * (top - bottom) / (right - left)) + 0.6))
    axes = figure.add_subplot()
    axes.fill_between(along - x[0], bottom, ground, color=THEME["ground"], edgecolor=THEME["turf"])
    shown = [0]
    for step in range(len(pictures)):
        shown += [step] if abs(x[step] - x[shown[-1]]) > 1.1 * span else []
    for step in shown if len(shown) > 1 else (0, -1):
        _add_robot(axes, pictures[step], pictures[step].touching, -x[0])
    axes.set(
        xlim=(left - x[0], right - x[0]),
        ylim=(bottom, top),
        aspect=1,
        yticks=[],
        xlabel="distance (m)",
    )
    axes.spines["left"].set_visible(False)
    return figure


@_svg
def contact_diagram(recording: Recording) -> Figure:
    names, step_s = recording.pictures[0].names, recording.step_s
    touching = np.array([picture.touching for picture in recording.pictures]).T
    figure = Figure((WIDTH_IN, 0.8 + 0.21 * len(names)))
    axes = figure.add_subplot()
    for part, flags in enumerate(touching):
        edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2) * step_s
        bars = [(start, end - start) for start, end in edges]
        axes.broken_barh(bars, (part - 0.38, 0.76), color=part_colour(part, False), linewidth=0)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="time (s)", xlim=(0, touching.shape[1] * step_s), ylim=(len(names) - 0.4, -0.6))
    axes.grid(axis="y", color=THEME["rule"])
    axes.set_axisbelow(True)
    return figure


def _add_robot(axes: Axes, picture: Picture, touching: np.ndarray, shift_m: float = 0) -> None:
    colours = [part_colour(part, flag) for part, flag in enumerate(touching)]
    outlines = list(picture.outlines[::-1] + np.array([shift_m, 0]))
    axes.add_collection(PolyCollection(outlines, color=colours[::-1], linewidths=0.9))
