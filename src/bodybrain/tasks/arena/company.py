"""The kernels of the sensors that are about other robots, and of the signals that they show.

`others` is as `Neighbours.in_sight`. Lights are bits: red, green and blue to the front, and then
the same to the rear.
"""

import numpy as np

from bodybrain.core.arrays import WIDTH, Flags, Floats, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lanemath import atan2, clamp, cos_sin
from bodybrain.core.lanes import (
    Lanes,
    any_lane,
    floor,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    to_bits,
    to_float,
    where,
)
from bodybrain.morphology.arena_scene import disc_lanes
from bodybrain.morphology.neighbours import HEADING, LIGHTS, RADIUS, TONE, X, Y

BITS = {"red": 1, "green": 2, "blue": 4, "robots": 8}
SIDES = {"front": 1, "rear": 8, "all": 9}
BEACON_M = 0.05
"""The radius of the lamp over a patch."""
ELBOW_ROOM = 0.1
"""As a share of a flock sensor's range: the distance at which a neighbour's push is 1."""


@kernel
def sectors(
    channels: Indices,
    optics: Floats,
    bearings: Floats,
    beacons: Floats,
    patches: Floats,
    own: Floats,
    others: Floats,
    running: Flags,
    readings: Floats,
) -> None:
    """`optics` is the range, a sector's width, the gain, and 1 to read directions. `beacons` has
    the bits of each patch's lamp."""
    range_m, width, gain, graded = optics
    for block in range(own.shape[1] // WIDTH):
        live = load(running, 0, block)
        if not any_lane(live):
            continue
        (x, y, radius), heading = _disc(own, block), load(own, HEADING, block)
        for row in range(len(readings)):
            store(readings, row, block, 0)
        for n in range(len(beacons) + others.shape[1]):
            mate = n - len(beacons)
            if mate < 0 and not beacons[n]:
                continue
            dx, dy, size = (
                disc_lanes(patches, n, block) if mate < 0 else disc_lanes(others, mate, block)
            )
            dx, dy, size = dx - x, dy - y, splat(BEACON_M) if mate < 0 else size
            distance = sqrt(dx * dx + dy * dy + 1e-12)
            near = live & (distance < range_m + radius + size)
            if not any_lane(near):
                continue
            shown = splat(beacons[n]) if mate < 0 else _facing(others, mate, block, dx, dy)
            bits = to_bits(where(near, shown, 0))
            bearing, half = atan2(dy, dx) - heading, atan2(size, distance)
            for c, channel in enumerate(channels):
                lit = to_float(bits & channel) > 0
                if not any_lane(lit):
                    continue
                for sector in range(len(bearings)):
                    row, off = c * len(bearings) + sector, bearing - load(bearings, sector, block)
                    off = abs(off - 2 * np.pi * floor(off * (0.5 / np.pi) + 0.5))
                    inside = minimum(off + half, width / 2) - maximum(off - half, -width / 2)
                    inside = 2 * half if width > 6.28 else inside
                    value = gain * maximum(width - off if graded else inside, 0) * (1 / width)
                    total = load(readings, row, block) + where(lit, value, 0)
                    store(readings, row, block, minimum(total, 1))


@inline
def _facing(others: Floats, n: int, block: int, dx: Lanes, dy: Lanes) -> Lanes:
    """The bits of the lights that face us, and the bit of being a robot."""
    lights = load(others[LIGHTS], n, block)
    rear = floor(lights * (1 / 8))
    if len(others) <= HEADING:  # no light has a side
        return 8 + rear
    cos, sin = cos_sin(load(others[HEADING], n, block))
    return 8 + where(dx * cos + dy * sin > 0, rear, lights - 8 * rear)


@kernel
def microphone(
    range_m: float, own: Floats, others: Floats, running: Flags, readings: Floats
) -> None:
    for block in range(own.shape[1] // WIDTH):
        (x, y, _), highest = _disc(own, block), splat(0.0)
        for n in range(others.shape[1]):
            dx, dy, _ = disc_lanes(others, n, block)
            heard = (dx - x) * (dx - x) + (dy - y) * (dy - y) < range_m * range_m
            highest = maximum(highest, where(heard, load(others[TONE], n, block), 0))
        store(readings, 0, block, highest)


@kernel
def flock(range_m: float, own: Floats, others: Floats, running: Flags, readings: Floats) -> None:
    for block in range(own.shape[1] // WIDTH):
        (x, y, _), count = _disc(own, block), splat(0.0)
        for row in range(6):
            store(readings, row, block, 0)
        for n in range(others.shape[1]):
            dx, dy, _ = disc_lanes(others, n, block)
            dx, dy = (dx - x) * (1 / range_m), (dy - y) * (1 / range_m)
            square = dx * dx + dy * dy + 1e-12
            cos, sin = cos_sin(load(others[HEADING], n, block))
            push, count = -ELBOW_ROOM / square, count + where(square < 1, 1, 0)
            for row, value in enumerate((push * dx, push * dy, cos, sin, dx, dy)):
                store(
                    readings, row, block, load(readings, row, block) + where(square < 1, value, 0)
                )
        (cos, sin), share = cos_sin(load(own, HEADING, block)), 1 / maximum(count, 1)
        for row in range(0, 6, 2):
            u, v = share * load(readings, row, block), share * load(readings, row + 1, block)
            store(readings, row, block, u * cos + v * sin)
            store(readings, row + 1, block, v * cos - u * sin)


@inline
def _disc(own: Floats, block: int) -> tuple[Lanes, Lanes, Lanes]:
    return load(own, X, block), load(own, Y, block), load(own, RADIUS, block)


@kernel
def show(codes: Floats, commands: Floats, running: Flags, own: Floats) -> None:
    """`commands` has a row for each LED, whose bits are in `codes`, and may have one for a tone."""
    for block in range(own.shape[1] // WIDTH):
        live, lights = load(running, 0, block), splat(0.0)
        for n in range(len(codes)):
            lights += where(load(commands, n, block) > 0, codes[n], 0)
        store(own, LIGHTS, block, where(live, lights, load(own, LIGHTS, block)))
        if len(commands) > len(codes):
            tone = clamp(0.5 + 0.5 * load(commands, len(codes), block), 0, 1)
            store(own, TONE, block, where(live, tone, load(own, TONE, block)))
