"""One control step of a batch of linkages."""

from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lane_records import Record, record
from bodybrain.core.lanemath import cos_sin
from bodybrain.core.lanes import Mask, any_lane, load, store, where
from bodybrain.engines.linkage.collide import collide
from bodybrain.engines.linkage.constraints import (
    fit_contact,
    fit_joint,
    prepare_contact,
    prepare_joint,
    remember,
)
from bodybrain.engines.linkage.integrate import integrate, place_hinge
from bodybrain.engines.linkage.landing import buckle
from bodybrain.engines.linkage.layout import Records
from bodybrain.engines.linkage.tree import centre_velocity, solve_tree, start_subtree
from bodybrain.morphology.linkage_scene import ANGLE, SPIN, TOUCHING, VX, VY, X, Y

STILL = 1e-9
"""Smaller speeds become zero. One lane that decays into denormals slows all sixteen."""


@kernel
def step(
    models: Records,
    impulses: Records,
    parents: Indices,
    robots: Records,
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
        robot, model, memory = record(robots, block), models[block], impulses[block]
        _read_state(state, block, parts)
        for _ in range(substeps):
            _apply_gravity(model, parents, parts, gravity * step_s)
            for i in range(len(parts)):
                fixed, part, last = record(model, i), record(parts, i), record(memory, i)
                left, right = record(contacts, 2 * i), record(contacts, 2 * i + 1)
                collide(fixed, part, left, right, heights, block, spacing)
                prepare_contact(left, robot, last.left_normal, last.left_tangent, step_s)
                prepare_contact(right, robot, last.right_normal, last.right_tangent, step_s)
                if i > 0:
                    aim, torque = load(motor_speed, i - 1, block), load(motor_torque, i - 1, block)
                    parent = record(parts, parents[i])
                    prepare_joint(robot, fixed, part, parent, last, aim, torque, step_s)
            _solve_velocities(robot, model, parents, parts, contacts, passes)
            for i in range(len(parts)):
                part, parent = record(parts, i), record(parts, parents[i])
                left, right = record(contacts, 2 * i), record(contacts, 2 * i + 1)
                remember(record(memory, i), part, parent, left, right, live)
            nudge = buckle(robot, model, parents, parts, contacts, step_s)
            integrate(model, parents, parts, nudge, step_s)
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
def _apply_gravity(model: Records, parents: Indices, parts: Records, fall_m_s: float) -> None:
    """Find the motion that each part would have if nothing held it."""
    for i in range(len(parts)):
        place_hinge(model, parents, parts, i)
        fixed, part = record(model, i), record(parts, i)
        vy = part.vy - fall_m_s
        part.ux, part.uy = part.vx + part.spin * part.arm_y, vy - part.spin * part.arm_x
        part.free_x, part.free_y = fixed.mass * part.vx, fixed.mass * vy
        part.free_w = (
            fixed.inertia * part.spin + part.arm_x * part.free_y - part.arm_y * part.free_x
        )


@inline
def _solve_velocities(
    robot: Record, model: Records, parents: Indices, parts: Records, contacts: Records, passes: int
) -> None:
    for _ in range(passes):
        for i in range(len(parts)):
            part = record(parts, i)
            start_subtree(record(model, i), part)
            fit_contact(record(contacts, 2 * i), part, robot.friction, robot.contact_slope)
            fit_contact(record(contacts, 2 * i + 1), part, robot.friction, robot.contact_slope)
            if i > 0:
                fit_joint(part, record(parts, parents[i]), robot.joint_slope)
        solve_tree(parents, parts)
    for i in range(len(parts)):
        part = record(parts, i)
        part.vx, part.vy = centre_velocity(part)
