"""Networks of any feed-forward shape, each stored as one row that a kernel can run.

A row is its counts of nodes and links, then the nodes, then the links. Nodes are in an order in
which they can be computed, with the outputs last. Links are in the order of their targets.
"""

from typing import NamedTuple

import numpy as np

from bodybrain.core.arrays import WIDTH, Flags, Floats
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lanemath import clamp, cos_sin, tanh
from bodybrain.core.lanes import Lanes, aligned_zeros, load, splat, sqrt, store

ACTIVATIONS = ("identity", "tanh", "sin", "gauss", "abs", "square", "root")
"""All but the last are neat-python's, with its gains. "root" is the square root of abs."""

KEY, BIAS, ACTIVATION, FAN_IN = range(4)
SOURCE, WEIGHT, ENABLED = range(3)
"""The columns of a node, and of a link. A source counts the inputs and then the nodes."""

LARGEST = 1000.0
"""Of a node's input. A chain of squares would otherwise overflow."""


class Layout(NamedTuple):
    inputs: int
    outputs: int
    most_nodes: int
    most_links: int

    @property
    def width(self) -> int:
        return 2 + 4 * self.most_nodes + 3 * self.most_links

    def tables(self, row: Floats) -> tuple[Floats, Floats]:
        """Views of the row's (nodes, 4) and (links, 3)."""
        nodes, links = np.split(row[2:], [4 * self.most_nodes])
        return nodes.reshape(-1, 4)[: int(row[0])], links.reshape(-1, 3)[: int(row[1])]


def evaluate_patterns(rows: Floats, layout: Layout, queries: Floats) -> Floats:
    """Every network on all of (inputs, queries), as (networks, outputs, queries)."""
    count = queries.shape[1]
    padded = np.pad(queries.astype(np.float32), ((0, 0), (0, -count % WIDTH)))
    outputs = np.empty((len(rows), layout.outputs, padded.shape[1]), np.float32)
    rows, padded = np.ascontiguousarray(rows), np.ascontiguousarray(padded)
    _patterns(rows, layout, padded, scratch(layout), outputs)
    return outputs[..., :count]


def scratch(layout: Layout) -> Floats:
    return aligned_zeros((layout.inputs + layout.most_nodes, WIDTH))


@inline
def _activate(kind: float, z: Lanes) -> Lanes:
    if kind == 1:
        return tanh(2.5 * z)
    if kind == 2:
        return cos_sin(clamp(5 * z, -60, 60))[1]
    if kind == 3:
        half = tanh(2.5 * z * z)
        return (1 - half) / (1 + half)
    if kind == 4:
        return abs(z)
    if kind == 5:
        return z * z
    return sqrt(abs(z)) if kind == 6 else z


@inline
def _run(row: Floats, layout: Layout, values: Floats) -> int:
    """Compute one network on the inputs in `values`. Returns the place of its first output."""
    nodes, link = int(row[0]), 2 + 4 * layout.most_nodes
    for node in range(nodes):
        first = 2 + 4 * node
        drive = splat(row[first + BIAS])
        for _ in range(int(row[first + FAN_IN])):
            weight = row[link + WEIGHT] * row[link + ENABLED]
            drive += load(values, int(row[link + SOURCE]), 0) * weight
            link += 3
        value = _activate(row[first + ACTIVATION], clamp(drive, -LARGEST, LARGEST))
        store(values, layout.inputs + node, 0, value)
    return layout.inputs + nodes - layout.outputs


@kernel
def _patterns(
    rows: Floats, layout: Layout, queries: Floats, values: Floats, outputs: Floats
) -> None:
    for network in range(len(rows)):
        for block in range(queries.shape[1] // WIDTH):
            for source in range(layout.inputs):
                store(values, source, 0, load(queries, source, block))
            first = _run(rows[network], layout, values)
            for output in range(layout.outputs):
                store(outputs[network], output, block, load(values, first + output, 0))


@kernel
def act(
    rows: Floats, layout: Layout, inputs: Floats, running: Flags, values: Floats, outputs: Floats
) -> None:
    """Network c on column c. It computes its neighbours' lanes too, at no further cost."""
    for column in range(len(rows)):
        block, lane = divmod(column, WIDTH)
        if lane == 0:
            for source in range(layout.inputs):
                store(values, source, 0, load(inputs, source, block))
        if running[column]:
            first = _run(rows[column], layout, values)
            for output in range(layout.outputs):
                outputs[output, column] = values[first + output, lane]
