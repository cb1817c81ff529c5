"""A map of elites, with each cell's robot drawn in it."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axis import Axis as Ruler
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from bodybrain.core.pictures import Picture
from bodybrain.search.map_elites import Axis, Elites
from bodybrain.views import figures, projection
from bodybrain.views.palette import THEME

MOST_DRAWN = 1600
"""Cells of a map whose robots can still be made out."""


@figures.styled
def elite_map(elites: Elites, poses: Sequence[Picture]) -> Figure:
    """The first axis runs across and the second up. Any further pair lies within their cells."""
    places, shape = np.unravel_index(elites.cells, elites.shape), (*elites.shape, 1)
    across, up = (math.prod(shape[side::2]) for side in (0, 1))
    x = np.ravel_multi_index(places[::2], elites.shape[::2])
    y = np.ravel_multi_index(places[1::2], elites.shape[1::2]) if len(places) > 1 else 0 * x
    table = np.full((up, across), np.nan)
    table[y, x] = elites.fitness
    figure = Figure((figures.WIDTH_IN, 0.8 + 8.4 * min(up / across, 1.2)))
    axes = figure.add_subplot()
    image = axes.imshow(table, "YlGn", origin="lower", alpha=0.4, interpolation="none")
    figure.colorbar(image, label="fitness", shrink=0.6, pad=0.02)
    shapes = [projection.polygons(figures.alone(pose)) for pose in poses]
    span = 1.1 * np.quantile([np.ptp(s[0], axis=(0, 1)).max() for s in shapes] or [1], 0.95)
    outlines, fills = [], []
    for (own, colours, _), *cell in zip(shapes, x, y, strict=False):
        outlines += list(cell + (own - (own.min(axis=(0, 1)) + own.max(axis=(0, 1))) / 2) / span)
        fills += colours
    axes.add_collection(PolyCollection(outlines, color=fills, linewidths=0.5, rasterized=True))
    for side, (ruler, count) in enumerate(((axes.xaxis, across), (axes.yaxis, up))):
        _label(ruler, elites.axes[side::2], count)
    if len(elites.axes) > 2:
        axes.grid(color=THEME["faint"], linewidth=0.4)
    return figure


def _label(ruler: Ruler, own: Sequence[Axis], count: int) -> None:
    if not own:
        ruler.set_ticks([])
        return
    edges = np.arange(0, own[0].cells + 1, 1 + own[0].cells // 13) / own[0].cells
    low, high = own[0].range
    ruler.set_ticks(edges * count - 0.5, [f"{low + edge * (high - low):.3g}" for edge in edges])
    ruler.set_label_text(", and within that ".join(axis.measure for axis in own))
