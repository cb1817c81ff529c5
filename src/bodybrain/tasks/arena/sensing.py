"""The kernels of the sensors that look around: infrared, light, and all that cast rays.

`axes` is (2, sensors, batch): the cosine and sine of each one's bearing on its robot.
"""

from functools import cache

import numpy as np

from bodybrain.core.arrays import WIDTH, Flags, Floats, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lanemath import clamp, cos_sin
from bodybrain.core.lanes import (
    Lanes,
    any_lane,
    floor,
    gather_pair,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from bodybrain.morphology.arena_scene import disc_lanes, offset_to_wall, wall_lanes
from bodybrain.morphology.responses import Response

GAPS, ANGLES = 64, 256
"""Cells of a response's table. Angles go by the sine of their half, which needs no arctan."""
_ROW, _TABLE = ANGLES + 2, (GAPS + 2) * (ANGLES + 2)
WALL, CYLINDER, ROBOT = range(3)
REACH, LEAST_COSINE = range(2)
COLOUR, HEIGHT, TAPER = range(3)
"""A thing's looks. Its colour is three base-4 digits, in halves of full brightness."""
DISTANCE, GREY, RED, GREEN, BLUE = range(5)


@cache
def tabulate(responses: tuple[Response, ...]) -> tuple[Floats, Floats]:
    """All their readings in one row, and the limits within which each gives anything."""
    angles = 2 * np.arcsin(np.minimum(np.arange(_ROW) * 2 / ANGLES - 1, 1))
    tables, limits = [], []
    for response in responses:
        gaps_m = response.reach_m * np.minimum(np.arange(GAPS + 2) / GAPS, 1)
        tables.append(response.sample(gaps_m, np.degrees(angles)))
        widest = np.abs(angles[tables[-1].max(axis=0) > 1e-4]).max(initial=0)
        limits.append((response.reach_m, np.cos(widest + 0.02) if widest < 3 else -2))
    return np.array(tables, np.float32).ravel(), np.array(limits, np.float32)


@kernel
def infrared(
    table: Floats,
    limits: Floats,
    build: Floats,
    axes: Floats,
    walls: Floats,
    cylinders: Floats,
    others: Floats,
    pose: Floats,
    running: Flags,
    readings: Floats,
) -> None:
    """`build` is the radius and the sensitivity. A wall acts through its nearest point."""
    first_disc, first_robot = walls.shape[1], walls.shape[1] + cylinders.shape[1]
    for block in range(pose.shape[1] // WIDTH):
        live = load(running, 0, block)
        if not any_lane(live):
            continue
        x, y, cos, sin = _frame(pose, block)
        for sensor in range(len(readings)):
            store(readings, sensor, block, 0)
        for thing in range(first_robot + others.shape[1]):
            if thing < first_disc:
                kind, size = WALL, splat(0.0)
                dx, dy = offset_to_wall(x, y, wall_lanes(walls, thing, block))
            else:
                if thing < first_robot:
                    kind, (dx, dy, size) = (
                        CYLINDER,
                        disc_lanes(cylinders, thing - first_disc, block),
                    )
                else:
                    kind, (dx, dy, size) = ROBOT, disc_lanes(others, thing - first_robot, block)
                dx, dy = dx - x, dy - y
            size, reach = size + load(build, 0, block), limits[kind, REACH] * load(build, 1, block)
            near = live & (dx * dx + dy * dy < (size + reach) * (size + reach))
            if not any_lane(near):
                continue
            distance = sqrt(dx * dx + dy * dy + 1e-12)
            ahead, aside = (dx * cos + dy * sin) / distance, (dy * cos - dx * sin) / distance
            gap = clamp((distance - size) / reach * GAPS, 0, GAPS)
            for sensor in range(len(readings)):
                u, v = load(axes[0], sensor, block), load(axes[1], sensor, block)
                facing = ahead * u + aside * v
                seen = near & (facing > limits[kind, LEAST_COSINE])
                if any_lane(seen):
                    value = _look_up(table, kind, gap, facing, aside * u - ahead * v)
                    total = load(readings, sensor, block) + where(seen, value, 0)
                    store(readings, sensor, block, minimum(total, 1))


@inline
def _look_up(table: Floats, kind: int, gap: Lanes, cos: Lanes, sin: Lanes) -> Lanes:
    half = sqrt(clamp(0.5 - 0.5 * cos, 0, 1))
    angle = (where(sin < 0, -half, half) + 1) * (ANGLES / 2)
    row, column = floor(gap), floor(angle)
    index = kind * _TABLE + row * _ROW + column
    (a, b), (c, d) = gather_pair(table, 0, index), gather_pair(table, 0, index + _ROW)
    near, far = a + (angle - column) * (b - a), c + (angle - column) * (d - c)
    return near + (gap - row) * (far - near)


@kernel
def light(axes: Floats, lights: Floats, pose: Floats, running: Flags, readings: Floats) -> None:
    for block in range(pose.shape[1] // WIDTH):
        if not any_lane(load(running, 0, block)):
            continue
        x, y, cos, sin = _frame(pose, block)
        for sensor in range(len(readings)):
            (u, v), total = _turned(axes, sensor, block, cos, sin), splat(0.0)
            for lamp in range(lights.shape[1]):
                dx, dy, half = disc_lanes(lights, lamp, block)
                dx, dy = dx - x, dy - y
                square = dx * dx + dy * dy + 1e-12
                total += maximum(dx * u + dy * v, 0) / (sqrt(square) * (1 + square / (half * half)))
            store(readings, sensor, block, minimum(total, 1))


@kernel
def patch_under(patches: Floats, pose: Floats, numbers: Floats) -> None:
    """0 for the bare floor, and else 1 more than the number of the topmost patch."""
    for block in range(pose.shape[1] // WIDTH):
        top = splat(0.0)
        for n in range(patches.shape[1]):
            x, y, half_width, half_depth = wall_lanes(patches, n, block)
            dx = maximum(abs(load(pose, 0, block) - x) - half_width, 0)
            dy = maximum(abs(load(pose, 1, block) - y) - half_depth, 0)
            radius = load(patches[4], n, block)
            top = where(dx * dx + dy * dy <= radius * radius, n + 1, top)
        store(numbers, 0, block, top)


@kernel
def shade(
    rim: bool,
    halves: Floats,
    build: Floats,
    axes: Floats,
    pose: Floats,
    running: Flags,
    readings: Floats,
) -> None:
    """At the centre, or how it rises from there to the `rim`. `halves` is the arena's middle."""
    for block in range(pose.shape[1] // WIDTH):
        (x, y, cos, sin), reach = _frame(pose, block), 0.9 * load(build, 0, block)
        u, v = load(halves, 0, block), load(halves, 1, block)
        x, y, gain = x - u, y - v, 1 / sqrt(u * u + v * v)
        centre = gain * sqrt(x * x + y * y)
        for sensor in range(len(readings)):
            u, v = _turned(axes, sensor, block, cos, sin)
            u, v = x + reach * u, y + reach * v
            rise = 0.5 + 10 * (gain * sqrt(u * u + v * v) - centre)
            store(readings, sensor, block, rise if rim else centre)


@kernel
def view(
    channels: Indices,
    range_m: float,
    height_m: float,
    build: Floats,
    rays: Floats,
    looks: Floats,
    nearby: Indices,
    walls: Floats,
    cylinders: Floats,
    others: Floats,
    pose: Floats,
    running: Flags,
    readings: Floats,
) -> None:
    """`rays` is axes with a third row of slopes, in equal runs for each pixel.

    `looks` has a row for each wall, cylinder and other robot. The range is from the body's edge.
    `nearby` has room to list all the walls.
    """
    pixels = len(readings) // len(channels)
    count, first_robot = rays.shape[1] // pixels, walls.shape[1] + cylinders.shape[1]
    for block in range(pose.shape[1] // WIDTH):
        live = load(running, 0, block)
        if not any_lane(live):
            continue
        (x, y, cos, sin), radius = _frame(pose, block), load(build, 0, block)
        reach, listed = 1.01 * (radius + range_m), 0
        for wall in range(walls.shape[1]):
            dx, dy = offset_to_wall(x, y, wall_lanes(walls, wall, block))
            nearby[listed] = wall
            listed += any_lane(live & (dx * dx + dy * dy < reach * reach))
        for pixel in range(pixels):
            least = radius + range_m
            grey = red = green = blue = splat(0.0)
            for n in range(pixel * count, (pixel + 1) * count):
                ray = (x, y, *_turned(rays, n, block, cos, sin), height_m, load(rays[2], n, block))
                hit = _on_walls(ray, walls, nearby[:listed], looks, block, radius + range_m)
                hit = _on_discs(ray, cylinders, looks[walls.shape[1] :], block, hit)
                distance, colour = _on_discs(ray, others, looks[first_robot:], block, hit)
                r, g = floor(colour * (1 / 16)), floor(colour * (1 / 4))
                g, b = g - 4 * r, colour - 4 * g
                least, grey = minimum(least, distance), grey + (r + g + b) * (1 / 3)
                red += maximum(r - maximum(g, b), 0)
                green += maximum(g - maximum(r, b), 0)
                blue += maximum(b - maximum(r, g), 0)
            values = maximum(least - radius, 0) / range_m, grey, red, green, blue
            for n, channel in enumerate(channels):
                scale = 1.0 if channel == DISTANCE else 0.5 / count
                store(readings, n * pixels + pixel, block, scale * values[channel])


@inline
def _on_walls(
    ray: tuple[Lanes, ...],
    walls: Floats,
    nearby: Indices,
    looks: Floats,
    block: int,
    nearest: Lanes,
) -> tuple[Lanes, Lanes]:
    x, y, u, v, height, slope = ray
    colour = splat(0.0)
    for n in nearby:
        dx, dy, along_x, along_y = wall_lanes(walls, n, block)
        dx, dy, inverse = dx - x, dy - y, 1 / (u * along_y - v * along_x)
        distance, share = (dx * along_y - dy * along_x) * inverse, (dx * v - dy * u) * inverse
        off_centre, z = abs(2 * share - 1), height + slope * distance
        hit = (distance > 0) & (distance < nearest) & (off_centre <= 1.00001) & (z >= 0)
        hit &= z <= looks[n, HEIGHT] * (1 - looks[n, TAPER] * off_centre)
        nearest, colour = where(hit, distance, nearest), where(hit, looks[n, COLOUR], colour)
    return nearest, colour


@inline
def _on_discs(
    ray: tuple[Lanes, ...], discs: Floats, looks: Floats, block: int, found: tuple[Lanes, Lanes]
) -> tuple[Lanes, Lanes]:
    (x, y, u, v, height, slope), (nearest, colour) = ray, found
    for n in range(discs.shape[1]):
        dx, dy, radius = disc_lanes(discs, n, block)
        along, across = (dx - x) * u + (dy - y) * v, (dx - x) * v - (dy - y) * u
        hit = (along > 0) & (abs(across) < radius)
        if any_lane(hit):
            distance = along - sqrt(maximum(radius * radius - across * across, 0))
            z = height + slope * distance
            hit &= (distance < nearest) & (z >= 0) & (z <= looks[n, HEIGHT])
            nearest, colour = where(hit, distance, nearest), where(hit, looks[n, COLOUR], colour)
    return nearest, colour


@inline
def _frame(pose: Floats, block: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    cos, sin = cos_sin(load(pose, 2, block))
    return load(pose, 0, block), load(pose, 1, block), cos, sin


@inline
def _turned(axes: Floats, n: int, block: int, cos: Lanes, sin: Lanes) -> tuple[Lanes, Lanes]:
    u, v = load(axes[0], n, block), load(axes[1], n, block)
    return u * cos - v * sin, u * sin + v * cos
