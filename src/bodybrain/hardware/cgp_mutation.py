"""Mutating a Cartesian genome: blindly, as Goldman and Punch (2013) do, or guided by its table."""

from bodybrain.core.arrays import Seeds
from bodybrain.core.jit import inline, kernel
from bodybrain.hardware.cgp_bench import (
    MOST_DRAWS,
    Bench,
    Layout,
    Tracing,
    below,
    draw,
    is_marked,
    trace,
)
from bodybrain.hardware.cgp_guided import guided
from bodybrain.hardware.netlist import ARITY, CONSTANTS, FIRST, TABLE, Rows
from bodybrain.hardware.targets import Packed

NEUTRAL, REWIRED = -1, -2
"""No active row has changed, or all may have."""


@inline
def mutate(
    parent: Rows,
    child: Rows,
    layout: Layout,
    active: Tracing,
    count: int,
    target: Packed,
    room: Bench,
) -> tuple[int, int]:
    """`child` starts as a copy of `parent`. Gives how many rows were touched, and which active
    one has changed."""
    if below(room.random, 1024) < layout.guided and count:
        touched = guided(parent, child, layout, active.order, count, target, room)
        return touched, REWIRED if touched else NEUTRAL
    return _blind(child, layout, active, count, room)


@kernel
def mutate_all(
    genomes: Rows,
    seeds: Seeds,
    layout: Layout,
    active: Tracing,
    target: Packed,
    room: Bench,
    children: Rows,
) -> None:
    for row in range(len(genomes)):
        room.random[0], count = seeds[row], trace(genomes[row], layout, active)
        mutate(genomes[row], children[row], layout, active, count, target, room)


@inline
def _blind(
    genes: Rows, layout: Layout, active: Tracing, count: int, room: Bench
) -> tuple[int, int]:
    """Redraw random genes until one of them is active."""
    nodes, first = layout.nodes, layout.first_cell
    for turn in range(MOST_DRAWS):
        bits = draw(room.random)  # three draws in one, since most are of inactive genes
        row, which, what = bits >> 39, bits >> 24 & 0x7FFF, bits & 0xFFFFFF
        if turn < MOST_DRAWS - 1:
            row = row * len(genes) >> 24
        else:
            row = row * (count + layout.outputs) >> 24
            row = active.order[row] if row < count else nodes + row - count
        room.touched[turn], column, value = row, FIRST, what * (first + min(row, nodes)) >> 24
        if row < nodes:
            live = is_marked(active.marks, first + row)
            column = FIRST - 1 + (which * (genes[row, ARITY] + 1) >> 15)
            if column < FIRST:
                gate = what * len(layout.gates) >> 24
                column, genes[row, ARITY], value = (
                    TABLE,
                    layout.gates[gate, 0],
                    layout.gates[gate, 1],
                )
                if value < 0:
                    value = genes[row, TABLE] ^ 1 << (what & 15)
        else:
            state = row - nodes - layout.outputs
            live = 1 if state < 0 else is_marked(active.marks, CONSTANTS + layout.inputs + state)
        changed, genes[row, column] = genes[row, column] != value, value
        if live:
            return turn + 1, row if changed else NEUTRAL
    return MOST_DRAWS, NEUTRAL
