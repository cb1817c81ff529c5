"""The figures of a search and of a gait, and the style that all figures share."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import ConnectionPatch
from matplotlib.ticker import EngFormatter, MaxNLocator

from bodybrain.core.pictures import Descent, Picture, Recording
from bodybrain.views import projection
from bodybrain.views.camera import ground_level, robot_x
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


def styled(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    @wraps(draw)
    def drawn(*args: Arguments.args, **keywords: Arguments.kwargs) -> Figure:
        with matplotlib.rc_context(_STYLE):
            return draw(*args, **keywords)

    return drawn


def encoded(figure: Figure, form: str) -> bytes:
    """As "svg", "png" or "pdf". There is no date in it, so the bytes repeat."""
    dated = {"svg": ("Creator", "Date", "Format", "Type"), "pdf": ("CreationDate",)}
    with matplotlib.rc_context(_STYLE), io.BytesIO() as file:
        figure.savefig(file, format=form, dpi=160, metadata=dict.fromkeys(dated.get(form, ())))
        return file.getvalue()


def inline_svg(figure: Figure) -> str:
    text = encoded(figure, "svg").decode()
    return text[text.index("<svg") :]


@styled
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
    axes.set(xlabel="steps", ylabel="fitness", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.grid(axis="y", color=THEME["rule"])
    axes.set_axisbelow(True)
    figure.legend(loc="outside upper left", ncols=3)
    return figure


@styled
def bodies(poses: Sequence[tuple[str, Picture]], columns: int = 4) -> Figure:
    """Labelled poses in a grid, all at one scale."""
    rows, (width, height) = -(-len(poses) // columns), _frame(picture for _, picture in poses)
    figure = Figure((WIDTH_IN, rows * (WIDTH_IN / columns * height / width + 0.5)))
    for index, (label, picture) in enumerate(poses):
        _portrait(figure.add_subplot(rows, columns, index + 1), picture, label, width, height)
    return figure


@styled
def ancestry(descent: Descent) -> Figure:
    """The fitness along a line of ancestors, under the bodies of some of them."""
    (width, height), columns = _frame(descent.poses.values()), max(len(descent.poses), 6)
    tall = WIDTH_IN / columns * height / width + 0.2
    figure = Figure((WIDTH_IN, tall + 2.8))
    grid = figure.add_gridspec(2, columns, height_ratios=(tall, 2.4))
    axes, line = figure.add_subplot(grid[1, :]), np.array([descent.generations, descent.fitness])
    axes.plot(*line, ".-", color=THEME["limb"], linewidth=1)
    if any(descent.crossed):
        mated = line[:, list(descent.crossed)]
        axes.plot(*mated, "x", color=THEME["torso"], label="with a father since the last")
        axes.legend(loc="lower right")
    axes.set(xlabel="generation", ylabel="fitness")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    for column, (number, picture) in enumerate(descent.poses.items()):
        portrait = figure.add_subplot(grid[0, column])
        _portrait(portrait, picture, f"ancestor {number}", width, height)
        ends = (0.5, 0), tuple(line[:, number]), portrait.transAxes, axes.transData
        thread = ConnectionPatch(*ends, color=THEME["faint"], linewidth=0.5, in_layout=False)
        figure.add_artist(thread)
    return figure


def _frame(pictures: Iterable[Picture]) -> tuple[float, float]:
    """A width and a height that hold any of the robots."""
    spans = [np.ptp(projection.flat(picture.robot), axis=(0, 1)) for picture in pictures]
    width, height = 1.1 * np.max(spans, axis=0)
    height = max(height, 0.3 * width)
    return max(width, 0.8 * height), height


def _portrait(axes: Axes, picture: Picture, label: str, width: float, height: float) -> None:
    own = projection.flat(picture.robot)
    x, y = (own.min(axis=(0, 1)) + own.max(axis=(0, 1))) / 2
    _add(axes, projection.polygons(alone(picture)))
    axes.set(xlim=(x - width / 2, x + width / 2), ylim=(y - height / 2, y + height / 2), aspect=1)
    axes.set_title(label, fontsize=9, color=THEME["faint"])
    axes.set_axis_off()


def alone(picture: Picture) -> Picture:
    """The robot, touching nothing."""
    own = len(picture.robot)
    return replace(
        picture,
        outlines=picture.robot,
        touching=np.zeros(own, bool),
        materials=picture.materials[:own],
        actuation=None if picture.actuation is None else picture.actuation[:own],
        others=0,
    )


@styled
def strobe(recording: Recording) -> Figure:
    """The whole episode in one exposure."""
    pictures = projection.heading_right(recording).pictures
    outlines, solid = [projection.flat(p.robot) for p in pictures], projection.is_solid(pictures[0])
    points = np.concatenate(outlines).reshape(-1, 2)
    centres = np.array([own.mean(axis=(0, 1)) for own in outlines])
    span = np.median([np.ptp(own, axis=(0, 1)).max() for own in outlines])
    (left, bottom), (right, top) = points.min(axis=0) - 0.2 * span, points.max(axis=0) + 0.2 * span
    start = robot_x(recording)[0] * (not solid)
    figure = Figure()
    axes = figure.add_subplot()
    if not solid and not pictures[-1].water:
        along = np.linspace(left, right, 600)
        ground = ground_level(pictures[0], along)
        bottom = bottom if pictures[0].materials else ground.min() - 0.1 * span
        below = np.minimum(bottom, ground)
        axes.fill_between(
            along - start, below, ground, color=THEME["ground"], edgecolor=THEME["turf"]
        )
        _add(axes, projection.scenery(pictures[0]), -start)
    shown = [0]
    for step in range(len(pictures)):
        shown += [step] if np.linalg.norm(centres[step] - centres[shown[-1]]) > 1.2 * span else []
    shown = shown if len(shown) > 1 else [0, -1]
    for step in shown[::-1]:  # soft ground and loose objects are drawn once, as they ended
        bare = pictures[step].others and step != shown[-1]
        _add(axes, projection.polygons(alone(pictures[step]) if bare else pictures[step]), -start)
    figure.set_size_inches(WIDTH_IN, min(4, WIDTH_IN * (top - bottom) / (right - left)) + 0.6)
    axes.set(xlim=(left - start, right - start), ylim=(bottom, top), aspect=1, yticks=[])
    axes.set(xlabel="distance (m)")
    axes.spines["left"].set_visible(False)
    if solid:
        axes.set_axis_off()
    return figure


def rhythm(recording: Recording) -> Figure | None:
    """When each part touches the ground or, for voxels, works. Nothing if they have no names."""
    first = recording.pictures[0]
    if not first.names:
        return None
    return (contact_diagram if first.actuation is None else muscle_diagram)(recording)


@styled
def muscle_diagram(recording: Recording) -> Figure:
    first, pictures = recording.pictures[0], recording.pictures
    muscles = [part for part in range(len(first.names)) if "muscle" in first.materials[part]]
    commands = np.array([np.asarray(picture.actuation)[muscles] for picture in pictures]).T
    figure = Figure((WIDTH_IN, 0.8 + 0.18 * min(len(muscles), 25)))
    axes, extent = figure.add_subplot(), (0, len(pictures) * recording.step_s, len(muscles), 0)
    image = axes.imshow(
        commands, "Blues_r", aspect="auto", interpolation="none", vmin=-1, vmax=1, extent=extent
    )
    figure.colorbar(image, ticks=[-1, 1], pad=0.01).set_ticklabels(["short", "long"])
    labelled = np.arange(0, len(muscles), 1 + len(muscles) // 26)
    axes.set_yticks(labelled + 0.5, [first.names[muscles[row]] for row in labelled], fontsize=8)
    axes.set(xlabel="time (s)")
    return figure


@styled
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


def _add(axes: Axes, polygons: projection.Polygons, shift_m: float = 0) -> None:
    outlines, fills, edges = polygons
    shifted = list(outlines + np.array([shift_m, 0]))
    # A solid body has thousands of faces, which would make megabytes of SVG.
    style: Any = {"linewidths": 0.9 if fills == edges else 0.3, "rasterized": len(outlines) > 150}
    axes.add_collection(PolyCollection(shifted, facecolors=fills, edgecolors=edges, **style))
