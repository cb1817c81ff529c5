"""One control step of a batch of linkages."""

from typing import Any

from numpy.typing import NDArray

from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lanemath import cos_sin
from bodybrain.core.lanes import Lanes, Mask, any_lane, load, record, splat, store, where
from bodybrain.engines.linkage.collide import collide
from bodybrain.engines.linkage.constraints import (
    fit_contact,
    fit_joint,
    prepare_joint,
    remember,
    warm_start,
)
from bodybrain.engines.linkage.tree import (
    fold_into_parent,
    follow_parent,
    solve_root,
    start_subtree,
)
from bodybrain.morphology.linkage_scene import ANGLE, SPIN, TOUCHING, VX, VY, X, Y

Records = NDArray[Any]

FRICTION, CONTACT_STIFFNESS, JOINT_STIFFNESS = range(3)
"""The rows of `robots`."""

STILL = 1e-9
"""Smaller speeds become zero. One lane that decays into denormals slows all sixteen."""


@kernel
def step(
    models: Records,
    impulses: Records,
    parents: Indices,
    robots: Floats,
    heights: Floats,
    spacing: float,
    state: Floats,
    motor_speed: Floats,
    motor_torque: Floats,
    running: Flags,
    parts: Records,
    contacts: Records,
    gravity: float,
    step_s: float,
    substeps: int,
    passes: int,
) -> None:
    """Advance `state` where `running`, which is (1, batch). The root is its own parent."""
    for block in range(len(models)):
        live = load(running, 0, block)
        if not any_lane(live):
            continue
        model, last = models[block], impulses[block]
        _read_state(state, block, parts)
        for _ in range(substeps):
            _apply_gravity(model, parents, parts, gravity * step_s)
            for i in range(len(parts)):
                fixed, part = record(model, i), record(parts, i)
                left, right = record(contacts, 2 * i), record(contacts, 2 * i + 1)
                collide(fixed, part, left, right, heights, block, spacing, step_s)
                warm_start(record(last, i), part, left, right)
                if i > 0:
                    aim, torque = load(motor_speed, i - 1, block), load(motor_torque, i - 1, block)
                    prepare_joint(fixed, part, record(parts, parents[i]), aim, torque, step_s)
            _solve_velocities(model, parents, parts, contacts, robots, block, passes)
            for i in range(len(parts)):
                part, parent = record(parts, i), record(parts, parents[i])
                left, right = record(contacts, 2 * i), record(contacts, 2 * i + 1)
                remember(record(last, i), part, parent, left, right, live)
            _integrate(model, parents, parts, step_s)
        _write_state(state, block, parts, live)


@inline
def _read_state(state: Floats, block: int, parts: Records) -> None:
    n = len(parts)
    for i in range(n):
        part = record(parts, i)
        part.x, part.y = load(state, X * n + i, block), load(state, Y * n + i, block)
        part.vx, part.vy = load(state, VX * n + i, block), load(state, VY * n + i, block)
        part.angle, part.spin = load(state, ANGLE * n + i, block), load(state, SPIN * n + i, block)
        part.cos, part.sin = cos_sin(part.angle)


@inline
def _write_state(state: Floats, block: int, parts: Records, live: Mask) -> None:
    n = len(parts)
    for i in range(n):
        part = record(parts, i)
        moved = part.x, part.y, part.angle, part.vx, part.vy, part.spin, part.touching
        for quantity in range(TOUCHING + 1):
            row, value = quantity * n + i, moved[quantity]
            value = where(abs(value) < STILL, 0.0, value)
            store(state, row, block, where(live, value, load(state, row, block)))


@inline
def _place_hinge(model: Records, parents: Indices, parts: Records, i: int) -> None:
    fixed, part = record(model, i), record(parts, i)
    part.arm_x, part.arm_y = fixed.half_length * part.cos, fixed.half_length * part.sin
    if i > 0:
        parent = record(parts, parents[i])
        part.reach_x = parent.arm_x + fixed.anchor_x * parent.cos - fixed.anchor_y * parent.sin
        part.reach_y = parent.arm_y + fixed.anchor_x * parent.sin + fixed.anchor_y * parent.cos


@inline
def _apply_gravity(model: Records, parents: Indices, parts: Records, fall_m_s: float) -> None:
    """Find the motion that each part would have if nothing held it."""
    for i in range(len(parts)):
        _place_hinge(model, parents, parts, i)
        fixed, part = record(model, i), record(parts, i)
        vy = part.vy - fall_m_s
        part.ux, part.uy = part.vx + part.spin * part.arm_y, vy - part.spin * part.arm_x
        part.free_x, part.free_y = fixed.mass * part.vx, fixed.mass * vy
        part.free_w = (
            fixed.inertia * part.spin + part.arm_x * part.free_y - part.arm_y * part.free_x
        )


@inline
def _solve_velocities(
    model: Records,
    parents: Indices,
    parts: Records,
    contacts: Records,
    robots: Floats,
    block: int,
    passes: int,
) -> None:
    friction = load(robots, FRICTION, block)
    contact_stiffness = load(robots, CONTACT_STIFFNESS, block)
    joint_stiffness = load(robots, JOINT_STIFFNESS, block)
    for _ in range(passes):
        for i in range(len(parts)):
            part = record(parts, i)
            start_subtree(record(model, i), part)
            fit_contact(record(contacts, 2 * i), part, friction, contact_stiffness)
            fit_contact(record(contacts, 2 * i + 1), part, friction, contact_stiffness)
            if i > 0:
                fit_joint(part, record(parts, parents[i]), joint_stiffness)
        for i in range(len(parts) - 1, 0, -1):
            fold_into_parent(record(parts, i), record(parts, parents[i]))
        solve_root(record(parts, 0))
        for i in range(1, len(parts)):
            follow_parent(record(parts, i), record(parts, parents[i]))
    for i in range(len(parts)):
        part = record(parts, i)
        part.vx, part.vy = part.ux - part.spin * part.arm_y, part.uy + part.spin * part.arm_x


@inline
def _moments(model: Records, parts: Records) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes, Lanes]:
    """The centre of mass and its velocity, and the inertia and angular momentum about it."""
    root = record(parts, 0)
    mass = x = y = px = py = inertia = turning = splat(0.0)
    for i in range(len(parts)):
        fixed, part = record(model, i), record(parts, i)
        # Measured from the root, or float32 would lose these sums far down the course.
        dx, dy = part.x - root.x, part.y - root.y
        mx, my = fixed.mass * dx, fixed.mass * dy
        mass, x, y = mass + fixed.mass, x + mx, y + my
        px, py = px + fixed.mass * part.vx, py + fixed.mass * part.vy
        inertia += fixed.inertia + mx * dx + my * dy
        turning += fixed.inertia * part.spin + mx * part.vy - my * part.vx
    x, y = x / mass, y / mass
    inertia, turning = inertia - mass * (x * x + y * y), turning - x * py + y * px
    return root.x + x, root.y + y, px / mass, py / mass, inertia, turning


@inline
def _integrate(model: Records, parents: Indices, parts: Records, step_s: float) -> None:
    """Move the centre of mass and turn each part, then rebuild the tree so no joint opens."""
    centre_x, centre_y, vx, vy, _, turning = _moments(model, parts)
    for i in range(len(parts)):
        part = record(parts, i)
        part.angle += part.spin * step_s
        part.cos, part.sin = cos_sin(part.angle)
        _place_hinge(model, parents, parts, i)
        if i == 0:
            part.x = part.y = 0.0
        else:
            parent = record(parts, parents[i])
            part.x = parent.x - parent.arm_x + part.reach_x + part.arm_x
            part.y = parent.y - parent.arm_y + part.reach_y + part.arm_y
    x, y, _, _, inertia, rebuilt_turning = _moments(model, parts)
    # Rebuilding moves parts along arcs, not tangents. Give back the angular momentum that costs.
    spin = (turning - rebuilt_turning) / inertia
    for i in range(len(parts)):
        part = record(parts, i)
        dx, dy = part.x - x, part.y - y
        part.x, part.y = centre_x + (vx * step_s + dx), centre_y + (vy * step_s + dy)
        part.vx, part.vy, part.spin = part.vx - spin * dy, part.vy + spin * dx, part.spin + spin
