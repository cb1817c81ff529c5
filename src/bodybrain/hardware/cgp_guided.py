"""A mutation that asks in which rows of the table a node matters, and what it should be there, and
rewires it to fit as well or better.

That is the semantic mutation of Hodan, Mrazek and Vasicek (2020) while the circuit is wrong, and
resubstitution once it is right.
"""

from typing import TypeAlias

from bodybrain.core.arrays import Seeds
from bodybrain.core.jit import inline, kernel
from bodybrain.hardware.cgp_bench import (
    Bench,
    Layout,
    below,
    evaluate,
    of_two,
    settle,
)
from bodybrain.hardware.netlist import ARITY, CONSTANTS, FIRST, GATES, TABLE, Rows
from bodybrain.hardware.targets import Packed
from bodybrain.hardware.words import count_ones

TRIES, MOST_PARTNERS = 8, 128
"""First arguments in one guided mutation, and second arguments for each."""
SPROUTING = 2
"""One guided mutation in this many makes a new node for its first argument."""

Gate: TypeAlias = tuple[int, int, int]
"""A table, and the two nets that it reads."""
_NO_GATE, _NOT, _ANY = (-1, 0, 0), GATES["not"].table, 1 << 62


@kernel
def guided(
    parent: Rows, child: Rows, layout: Layout, order: Rows, count: int, target: Packed, room: Bench
) -> int:
    """Of the gates that fit a random node's wishes best, one is drawn."""
    random, node = room.random, order[below(room.random, count)]
    partners = room.nets[0, : _upstream(parent, layout, order, count, node, room)]
    least = _wishes(parent, layout, order, count, node, target, room)
    sprouting = count < layout.nodes and below(random, SPROUTING) == 0
    choice, sprout, ties = _NO_GATE, _NO_GATE, 0
    for attempt in range(TRIES):
        a, new = _pick(parent, layout, node, partners, random), _NO_GATE
        if sprouting:
            table = layout.sprouts[below(random, len(layout.sprouts))]
            new, a = _gate(table, a, _pick(parent, layout, node, partners, random)), _spare(layout)
            for w in range(len(room.values)):
                room.values[w, a] = of_two(new[0], room.values[w, new[1]], room.values[w, new[2]])
        elif attempt < 2:
            a = parent[node, FIRST + min(attempt, parent[node, ARITY] - 1)]
        alone = _tally(room, a, 1, _ANY)
        start = below(random, max(len(partners) - MOST_PARTNERS, 0) + 1)
        for b in partners[start : start + MOST_PARTNERS]:
            on_ab, off_ab, on_b, off_b = _tally(room, a, b, least)
            ons = alone[2] - alone[0] - on_b + on_ab, alone[0] - on_ab, on_b - on_ab, on_ab
            offs = alone[3] - alone[1] - off_b + off_ab, alone[1] - off_ab, off_b - off_ab, off_ab
            fewest = 0
            for case in range(4):
                fewest += min(ons[case], offs[case])
            for pair in range(len(layout.pairs) if fewest <= least else 0):
                table, swapped, bits = layout.pairs[pair]
                misses, gate = 0, _gate(table, b, a) if swapped else _gate(table, a, b)
                for case in range(4):
                    misses += offs[case] if bits >> case & 1 else ons[case]
                if misses <= least and not _is_same(parent[node], gate):
                    least, ties = misses, 1 + ties * (misses == least)
                    if below(random, ties) == 0:
                        choice, sprout = gate, new
        room.work[0] += len(room.values) * min(len(partners), MOST_PARTNERS)
    return _lay_out(parent, child, layout, order, count, node, choice, sprout, room) if ties else 0


@inline
def _pick(genes: Rows, layout: Layout, node: int, partners: Rows, random: Seeds) -> int:
    """Mostly a net a few gates upstream, since regrouping those is what leads somewhere."""
    net, steps = layout.first_cell + node, below(random, 8)
    if steps < 2:
        return partners[below(random, len(partners))] + 0  # type: ignore[no-any-return]
    for _ in range((1, 1, 2, 2, 2, 3)[steps - 2]):
        if net >= layout.first_cell:
            row = genes[net - layout.first_cell]
            net = row[FIRST + below(random, row[ARITY])]
    return net


@inline
def _tally(room: Bench, a: int, b: int, limit: int) -> tuple[int, int, int, int]:
    """The rows that want on and that want off where both nets are high, and then where `b` is.

    It stops once those alone show that any gate of the two would miss in over `limit` rows.
    """
    on_ab = off_ab = on_b = off_b = 0
    for w in range(len(room.values)):
        on, off = room.wants[0, w] & room.values[w, b], room.wants[1, w] & room.values[w, b]
        on_b, off_b = on_b + count_ones(on), off_b + count_ones(off)
        on_ab += count_ones(on & room.values[w, a])
        off_ab += count_ones(off & room.values[w, a])
        if min(on_ab, off_ab) + min(on_b - on_ab, off_b - off_ab) > limit:
            break
    return on_ab, off_ab, on_b, off_b


@inline
def _gate(table: int, a: int, b: int) -> Gate:
    return table + 0, a + 0, b + 0  # numba needs every such tuple to have one width


@inline
def _spare(layout: Layout) -> int:
    """The net of a node that is yet to be given a place."""
    return layout.first_cell + layout.nodes


@inline
def _is_same(row: Rows, gate: Gate) -> bool:
    table, a, b = gate
    if row[ARITY] != 2 or row[TABLE] != table:
        return False
    either_way = (table >> 1 ^ table >> 2) & 1 == 0
    return (row[FIRST] == a and row[FIRST + 1] == b) or (
        either_way and row[FIRST] == b and row[FIRST + 1] == a
    )


@inline
def _upstream(genes: Rows, layout: Layout, order: Rows, count: int, node: int, room: Bench) -> int:
    """Mark what depends on the node, and list the other active nets, which it could read."""
    first, listed = layout.first_cell, layout.inputs
    room.downstream[:first] = False
    for pin in range(listed):
        room.nets[0, pin] = CONSTANTS + pin
    for n in range(count - 1, -1, -1):
        depends = order[n] == node
        for argument in range(genes[order[n], ARITY]):
            depends |= room.downstream[genes[order[n], FIRST + argument]]
        room.downstream[first + order[n]], room.nets[0, listed] = depends, first + order[n]
        listed += not depends
    return listed


@inline
def _wishes(
    genes: Rows, layout: Layout, order: Rows, count: int, node: int, target: Packed, room: Bench
) -> int:
    """Invert the node, to see where it should be on and off. Gives the rows in which it is not."""
    first, misses = layout.first_cell, 0
    for w in range(len(room.values)):
        values, wrong = room.values[w], room.values[w, first + layout.nodes :]
        settle(genes, layout, order, count, target.inputs[w], values)
        for sink in range(layout.outputs):
            wrong[sink] = values[genes[layout.nodes + sink, FIRST]] ^ target.wanted[w, sink]
        value = values[first + node]
        values[first + node] = ~value
        for n in range(count - 1, -1, -1):
            if room.downstream[first + order[n]] and order[n] != node:
                values[first + order[n]] = evaluate(genes, order[n], values)
        worse = better = 0
        for sink in range(layout.outputs):
            now = values[genes[layout.nodes + sink, FIRST]] ^ target.wanted[w, sink]
            worse |= now & ~wrong[sink] & target.care[w, sink]
            better |= ~now & wrong[sink] & target.care[w, sink]
        better &= ~worse
        room.wants[0, w] = (value ^ better) & (worse | better)
        room.wants[1, w] = ~(value ^ better) & (worse | better)
        misses += count_ones(better)
    room.work[0] += 2 * count * len(room.values)
    return misses


@inline
def _lay_out(
    parent: Rows,
    child: Rows,
    layout: Layout,
    order: Rows,
    count: int,
    node: int,
    choice: Gate,
    sprout: Gate,
    room: Bench,
) -> int:
    """Spread the active nodes over the genome, with the node after all that it could read."""
    first, numbers, placed = layout.first_cell, room.nets[1], 0
    total = count + (sprout[0] >= 0)
    for net in range(first):
        numbers[net] = net
    for later in (False, True):
        for n in range(count - 1, -1, -1):
            old = order[n]
            if room.downstream[first + old] != later:
                continue
            for new in range(old == node and sprout[0] >= 0, -1, -1):
                room.touched[placed] = row = (2 * placed + 1) * layout.nodes // (2 * total)
                arity, table = parent[old, ARITY], parent[old, TABLE]
                if old == node:
                    table, a, b = sprout if new else choice
                    arity = 1 if table == _NOT else 2
                    child[row, FIRST], child[row, FIRST + 1] = numbers[a], numbers[b]
                else:
                    for column in range(FIRST, FIRST + arity):
                        child[row, column] = numbers[parent[old, column]]
                child[row, ARITY], child[row, TABLE] = arity, table
                numbers[first + (layout.nodes if new else old)], placed = first + row, placed + 1
    for sink in range(layout.nodes, layout.nodes + layout.outputs):
        child[sink, FIRST], room.touched[placed] = numbers[parent[sink, FIRST]], sink
        placed += 1
    return placed
