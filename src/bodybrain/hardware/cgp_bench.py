"""What the kernels on a Cartesian genome share. Its rows are a netlist's cells, then its sinks."""

from typing import NamedTuple

import numpy as np

from bodybrain.core.arrays import Flags, Seeds
from bodybrain.core.jit import inline
from bodybrain.hardware.netlist import ARITY, CONSTANTS, FIRST, TABLE, Rows
from bodybrain.hardware.words import Words, leading_zeros, select

MOST_DRAWS = 32
"""Of genes, in one blind mutation. The last is always an active one."""


class Layout(NamedTuple):
    inputs: int
    outputs: int
    flip_flops: int
    nodes: int
    first_cell: int
    guided: int
    """The share of mutations that are guided, in 1024ths."""
    gates: Rows
    """(gates, 2): the arity and the table, which is -1 for a lookup table."""
    pairs: Rows
    """(n, 3), for the gates of two inputs: the table, whether the arguments are swapped, and the
    four bits of the function that results."""
    sprouts: Rows
    """The tables of the gates of one input or two."""


class Tracing(NamedTuple):
    """The active part of a genome."""

    marks: Words
    """A bit for each net."""
    order: Rows
    """The active nodes, from the last to the first."""
    blank: Words
    """Marks of no net."""


class Bench(NamedTuple):
    """Room to work in."""

    random: Seeds
    touched: Rows
    """The rows that the last mutation wrote."""
    values: Words
    """(words, nets)"""
    wants: Words
    """(2, words): where a node should be on, and where off."""
    downstream: Flags
    nets: Rows
    """(2, nets): a node's possible arguments, and each net's new number."""
    work: Words
    """(1,): gates evaluated on a word."""


def tracing(layout: Layout) -> Tracing:
    words = (layout.first_cell + layout.nodes) // 64 + 1
    return Tracing(
        np.zeros(words, np.int64), np.zeros(layout.nodes, np.int32), np.zeros(words, np.int64)
    )


def bench(layout: Layout, words: int) -> Bench:
    """A very large circuit is guided by a sample of its table."""
    nets = layout.first_cell + layout.nodes + layout.outputs
    words = max(min(words, 2_000_000 // nets), 1)
    return Bench(
        np.zeros(1, np.uint64),
        np.zeros(nets + layout.outputs + MOST_DRAWS, np.int32),
        np.zeros((words, nets), np.int64),
        np.zeros((2, words), np.int64),
        np.zeros(nets, bool),
        np.zeros((2, nets), np.int32),
        np.zeros(1, np.int64),
    )


@inline
def draw(random: Seeds) -> int:
    """63 bits, by SplitMix64."""
    random[0] = x = random[0] + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((x ^ x >> np.uint64(31)) >> np.uint64(1))  # type: ignore[return-value]


@inline
def below(random: Seeds, count: int) -> int:
    return (draw(random) >> 32) * count >> 31


@inline
def is_marked(marks: Words, net: int) -> int:
    return marks[net >> 6] >> (net & 63) & 1  # type: ignore[no-any-return]


@inline
def mark(marks: Words, net: int) -> None:
    marks[net >> 6] |= 1 << (net & 63)


@inline
def descend(genes: Rows, layout: Layout, found: Tracing, known: Words) -> int:
    """List the marked nodes and all that they read, short of those that are `known`."""
    marks, first, count = found.marks, layout.first_cell, 0
    for word in range(len(marks) - 1, (first >> 6) - 1, -1):
        pending = marks[word] & ~known[word]
        while pending:
            bit = 63 - leading_zeros(pending)
            node = 64 * word + bit - first
            if node < 0:
                break
            found.order[count], count = node, count + 1
            for argument in range(genes[node, ARITY]):
                mark(marks, genes[node, FIRST + argument])
            pending = marks[word] & ~known[word] & ((1 << bit) - 1)
    return count


@inline
def trace(genes: Rows, layout: Layout, found: Tracing) -> int:
    """Find the active nodes, in a time that grows with their count alone, and give that count."""
    marks, grown = found.marks, True
    marks[:] = count = 0
    for sink in range(layout.outputs):
        mark(marks, genes[layout.nodes + sink, FIRST])
    while grown:
        count, grown = descend(genes, layout, found, found.blank), False
        for n in range(layout.flip_flops):
            source = genes[layout.nodes + layout.outputs + n, FIRST]
            if is_marked(marks, CONSTANTS + layout.inputs + n) and not is_marked(marks, source):
                mark(marks, source)
                grown = True
    return count


@inline
def of_two(table: int, a: int, b: int) -> int:
    low = select(a, -(table & 1), -(table >> 1 & 1))
    return select(b, low, select(a, -(table >> 2 & 1), -(table >> 3 & 1)))


@inline
def evaluate(genes: Rows, node: int, values: Words) -> int:
    table, a, b = genes[node, TABLE], values[genes[node, FIRST]], values[genes[node, FIRST + 1]]
    value = of_two(table, a, b)
    if genes[node, ARITY] > 2:
        c, d = values[genes[node, FIRST + 2]], values[genes[node, FIRST + 3]]
        high = select(c, of_two(table >> 8, a, b), of_two(table >> 12, a, b))
        value = select(d, select(c, value, of_two(table >> 4, a, b)), high)
    return value


@inline
def settle(
    genes: Rows, layout: Layout, order: Rows, count: int, inputs: Words, values: Words
) -> None:
    values[1] = -1
    for pin in range(layout.inputs):
        values[CONSTANTS + pin] = inputs[pin]
    for n in range(count - 1, -1, -1):
        values[layout.first_cell + order[n]] = evaluate(genes, order[n], values)
