"""The stages of a step that work on sixteen bodies at once."""

import numpy as np

from bodybrain.core.arrays import Floats
from bodybrain.core.jit import inline
from bodybrain.core.lane_records import (
    Record,
    Vector,
    dot,
    height,
    normal,
    only,
    record,
    with_height,
    zero,
)
from bodybrain.core.lanemath import clamp
from bodybrain.core.lanes import Lanes, Mask, any_lane, load, maximum, minimum, splat, sqrt, where
from bodybrain.engines.springs.layout import Constants, Model, Records, Table

LAG = 0.25
"""Dampers see a velocity this share of a step old. That doubles the damping that is stable."""

_TINY = 1e-30


@inline
def actuate(
    springs: Records, limits: Records, drives: Table, strokes: Floats, commands: Floats
) -> None:
    for drive in range(len(drives)):
        number = drives[drive, 0]
        spring = record(springs, number)
        if drive == 0 or drives[drive - 1, 0] != number:
            spring.rest = record(limits, number).length
        spring.rest += load(strokes, drive, 0) * load(commands, drives[drive, 1], 0)


@inline
def resist(points: Records, faces: Table, wet: Floats) -> None:
    """Water pushes back on each face that advances into it, with the square of its speed."""
    for face in range(len(faces)):
        density = load(wet, face, 0)
        if not any_lane(density > 0):
            continue
        a, b = record(points, faces[face, 0]), record(points, faces[face, 1])
        c, d = record(points, faces[face, 2]), record(points, faces[face, 3])
        area = normal(c.position - a.position, d.position - b.position) * 0.5
        flux = maximum(dot(a.velocity + b.velocity + c.velocity + d.velocity, area) * 0.25, 0)
        force = area * (0.25 * density * flux * flux / (dot(area, area) + _TINY))
        a.force -= force
        b.force -= force
        c.force -= force
        d.force -= force


@inline
def _pull(
    a: Record, b: Record, spring: Record, limit: Record, shortest: float, longest: float
) -> tuple[Vector, Vector]:
    """Add a spring's force and its strain limit's shift to `b`, and return those on `a`."""
    span = b.position - a.position
    length = sqrt(dot(span, span) + _TINY)  # a body's absent points may coincide
    along = span * (1 / length)
    tension = spring.stiffness * (length - spring.rest)
    force = along * (tension + spring.damping * dot(b.lagged - a.lagged, along))
    b.force -= force
    shift = zero(span)
    if any_lane(((length < shortest) | (length > longest)) & (spring.stiffness > 0)):
        stretch = length - limit.length
        shift = along * (limit.gain * (stretch - clamp(stretch, -limit.slack, limit.slack)))
        b.shift -= shift
    return force, shift


@inline
def _integrate(
    point: Record, force: Vector, shift: Vector, running: Mask, constants: Constants
) -> Lanes:
    """Semi-implicit Euler, with the floor as an impulse. Returns the square of the speed."""
    step_s, rate = constants.step_s, splat(1 / constants.step_s)
    active, before = running & (point.inverse_mass > 0), point.velocity
    velocity = before + (force * point.inverse_mass - before * point.drag) * step_s
    velocity = with_height(velocity, height(velocity) - constants.gravity_m_s2 * step_s)

    gap = height(point.position + shift) - constants.floor_m
    lift = -maximum(gap, 0) * rate - height(velocity)
    if any_lane(active & ((lift > 0) | (gap < 0))):
        slide = with_height(velocity, 0)
        speed = sqrt(dot(slide, slide) + _TINY)
        kept = where(speed <= point.grip * lift, 0, maximum(1 - point.slip * lift / speed, 0))
        landed = with_height(slide * kept, height(velocity) + lift)
        velocity = only(lift > 0, landed) + only(~(lift > 0), velocity)
        shift = with_height(shift, height(shift) - minimum(gap, 0))

    # A lane that decays into denormal numbers would slow all sixteen.
    velocity = only(active & ~(dot(velocity, velocity) < _TINY), velocity)
    moved = velocity + only(active, shift * rate + (before - velocity) * constants.carry)
    lagged = velocity * (1 - LAG) + before * LAG
    if any_lane(~running):  # it may only be pausing
        velocity += only(~running, before)
        lagged = only(running, lagged) + only(~running, point.lagged)
    point.velocity, point.lagged, point.moved = velocity, lagged, moved
    point.position += moved * step_s
    point.force = point.shift = zero(velocity)
    return dot(moved, moved)


@inline
def advance(model: Model, block: int, running: Mask, constants: Constants) -> Lanes:
    """Apply the springs and move the points. Returns how far any point went.

    Springs are in the order of their first ends, so a point is done with once its own are. One
    sweep does both jobs, where two would fetch every point from the outer cache twice.
    """
    points, springs, limits = model.points[block], model.springs[block], model.limits[block]
    live, sweep, safe = model.live[block], model.sweeps[block], model.safe[block]
    fastest, place = splat(0), np.uint64(0)
    for mover in range(1, 1 + sweep[0, 0]):
        point = record(points, sweep[mover, 0])
        force, shift = point.force, point.shift
        while place < sweep[mover, 1]:
            number = live[place]
            other = record(points, model.ends[number, 1])
            spring, limit = record(springs, number), record(limits, number)
            pulled, shifted = _pull(point, other, spring, limit, safe[number, 0], safe[number, 1])
            force, shift, place = force + pulled, shift + shifted, place + np.uint64(1)
        fastest = maximum(_integrate(point, force, shift, running, constants), fastest)
    return sqrt(fastest) * constants.step_s
