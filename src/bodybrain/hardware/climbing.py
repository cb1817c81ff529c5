"""Many generations of the 1 + lambda search in one call, on a Cartesian genome and a target."""

import numpy as np

from bodybrain.core.arrays import Doubles, Seeds
from bodybrain.core.jit import inline, kernel
from bodybrain.hardware.cgp_bench import (
    Bench,
    Layout,
    Tracing,
    descend,
    evaluate,
    is_marked,
    mark,
    settle,
    trace,
)
from bodybrain.hardware.cgp_mutation import NEUTRAL, mutate
from bodybrain.hardware.netlist import ARITY, COLUMNS, CONSTANTS, FIRST, TABLE, Rows
from bodybrain.hardware.targets import Packed
from bodybrain.hardware.words import Words, count_ones

PARENT, CHILD, CHOSEN, BEST = range(4)


@kernel
def climb(
    genomes: Rows,
    best_loss: float,
    seeds: Seeds,
    slacks: Doubles,
    layout: Layout,
    prices: Words,
    and_nodes: Rows,
    target: Packed,
    active: Tracing,
    trial: Tracing,
    room: Bench,
    states: Words,
    glances: Words,
) -> int:
    """Gives the circuits simulated. A loss is minus the fitness, and `prices` are as `Goal` has
    them.

    `genomes` has the four rows named above, of which the first three start alike. `seeds` is
    (generations, children). A child may be worse than its parent by that generation's slack.
    `glances` has room for the first word of every net, twice.
    """
    parent, child, chosen = genomes[PARENT], genomes[CHILD], genomes[CHOSEN]
    count, simulated, alone = trace(parent, layout, active), 0, seeds.shape[1] == 1
    loss = _loss(parent, layout, prices, and_nodes, target, active, count, room, states, np.inf)[0]
    stale = True
    for generation in range(len(seeds) + 1):
        if loss < best_loss:
            best_loss = loss
            _copy(parent, genomes[BEST])
        if generation == len(seeds):
            break
        limit, found, changed = loss + slacks[generation], False, False
        for seed in seeds[generation]:
            room.random[0] = seed
            touched, row = mutate(parent, child, layout, active, count, target, room)
            own, ran = loss, row >= 0 and not layout.flip_flops
            if ran:
                if stale:
                    settle(parent, layout, active.order, count, target.inputs[0], glances[0])
                    settle(parent, layout, active.order, count, target.inputs[0], glances[1])
                    stale = False
                wrong = _glance(child, layout, row, target, active, count, trial, glances, room)
                own = float(prices[4] + wrong) if wrong else 0.0
            if row != NEUTRAL and (not ran or own <= limit):
                size = trace(child, layout, trial)
                own, fully = _loss(
                    child, layout, prices, and_nodes, target, trial, size, room, states, limit
                )
                ran |= fully
            simulated += ran
            if own <= limit:
                # Losses are whole numbers, and a later sibling must be better.
                limit, found, changed = own - 1, True, row != NEUTRAL
                if alone:
                    _copy_rows(child, parent, room.touched[:touched])
                else:
                    _copy(child, chosen)
            _copy_rows(parent, child, room.touched[:touched])
        if found and not alone:
            _copy(chosen, parent)
            _copy(chosen, child)
        if changed:
            loss, count, stale = limit + 1, trace(parent, layout, active), True
    return simulated


@inline
def _glance(
    genes: Rows,
    layout: Layout,
    row: int,
    target: Packed,
    active: Tracing,
    count: int,
    cone: Tracing,
    glances: Words,
    room: Bench,
) -> int:
    """The wrong bits in the first word, after a change to one row of the parent whose nets are
    known.

    Only the nodes that the row has woken, and the active ones from it onwards, are evaluated.
    """
    first, (known, values) = layout.first_cell, (glances[0], glances[1])
    cone.marks[:] = later = wrong = 0
    for argument in range(genes[row, ARITY] if row < layout.nodes else 1):
        mark(cone.marks, genes[row, FIRST + argument])
    woken = descend(genes, layout, cone, active.marks)
    for n in range(woken - 1, -1, -1):
        values[first + cone.order[n]] = evaluate(genes, cone.order[n], values)
    while later < count and active.order[later] >= row:
        later += 1
    for n in range(later - 1, -1, -1):
        values[first + active.order[n]] = evaluate(genes, active.order[n], values)
    for sink in range(layout.outputs):
        value = values[genes[layout.nodes + sink, FIRST]]
        wrong += count_ones((value ^ target.wanted[0, sink]) & target.care[0, sink])
    for node in active.order[:later]:
        values[first + node] = known[first + node]
    room.work[0] += woken + later + layout.outputs
    return wrong


@inline
def _copy(source: Rows, target: Rows) -> None:
    for row in range(len(source)):
        for column in range(COLUMNS):
            target[row, column] = source[row, column]


@inline
def _copy_rows(source: Rows, target: Rows, rows: Rows) -> None:
    for row in rows:
        for column in range(COLUMNS):
            target[row, column] = source[row, column]


@inline
def _loss(
    genes: Rows,
    layout: Layout,
    prices: Words,
    and_nodes: Rows,
    target: Packed,
    active: Tracing,
    count: int,
    room: Bench,
    states: Words,
    limit: float,
) -> tuple[float, bool]:
    """It stops as soon as the loss must be over `limit`. Also gives whether it simulated."""
    ceiling, values, held = prices[4], room.values[0], CONSTANTS + layout.inputs
    cost = _cost(genes, layout, prices, and_nodes, active, count, values)
    if cost > limit:
        return float(cost), False
    wrong = 0
    for w in range(len(target.inputs)):
        for n in range(layout.flip_flops):
            values[held + n] = states[n] & ~target.cleared[w]
        settle(genes, layout, active.order, count, target.inputs[w], values)
        room.work[0] += count + layout.outputs
        for sink in range(layout.outputs):
            value = values[genes[layout.nodes + sink, FIRST]]
            wrong += count_ones((value ^ target.wanted[w, sink]) & target.care[w, sink])
        for n in range(layout.flip_flops):
            states[n] = values[genes[layout.nodes + layout.outputs + n, FIRST]]
        if wrong and ceiling + wrong > limit:
            break
    return float(ceiling + wrong if wrong else cost), True


@inline
def _cost(
    genes: Rows,
    layout: Layout,
    prices: Words,
    and_nodes: Rows,
    active: Tracing,
    count: int,
    levels: Words,
) -> int:
    first, cost, depth = layout.first_cell, prices[0] * count, 0
    for n in range(count if prices[3] else 0):
        cost += prices[3] * and_nodes[genes[active.order[n], TABLE]]
    if prices[2]:
        levels[:first] = 0
        for n in range(count - 1, -1, -1):
            node, deepest = active.order[n], 0
            for argument in range(genes[node, ARITY]):
                deepest = max(deepest, levels[genes[node, FIRST + argument]])
            levels[first + node] = deepest + 1
            depth = max(depth, deepest + 1)
    for n in range(layout.flip_flops):
        cost += prices[1] * is_marked(active.marks, CONSTANTS + layout.inputs + n)
    return cost + prices[2] * depth  # type: ignore[no-any-return]
