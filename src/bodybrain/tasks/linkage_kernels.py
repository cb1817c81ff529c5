"""The work around every step of a linkage world, whichever engine takes the step."""

from bodybrain.core.arrays import WIDTH, Flags, Floats, Indices
from bodybrain.core.jit import kernel
from bodybrain.core.lanes import (
    any_lane,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from bodybrain.core.records import Failure
from bodybrain.morphology.ground import ground_under
from bodybrain.morphology.linkage_scene import ANGLE, JOINT_ANGLE, JOINT_SPEED, SPIN, VX, VY, X, Y

TUNNEL_DEPTH = 0.03
"""A part has tunnelled if its centre is this share of the body's length under the ground."""
KINETIC_SLACK = 0.25
LIFT_SLACK = 0.05
"""Beyond its motors' work, one step may add this share of a robot's kinetic energy, and lift it by
this share of its length: engines that mend overlaps do a little of both."""

_NOT_FINITE, _TUNNELLED, _GAINED_ENERGY = map(
    float, (Failure.NOT_FINITE, Failure.TUNNELLED, Failure.GAINED_ENERGY)
)


@kernel
def drive(
    actions: Floats, top_speed: Floats, top_torque: Floats, speed: Floats, torque: Floats
) -> None:
    """An action's sign sets its motor's direction, and its size, up to 1, the torque."""
    for joint in range(len(actions)):
        for block in range(actions.shape[1] // WIDTH):
            action, top = load(actions, joint, block), load(top_speed, joint, block)
            store(speed, joint, block, where(action < 0, -top, top))
            # In this order a NaN gets through, and then fails its episode.
            store(torque, joint, block, minimum(1.0, abs(action)) * load(top_torque, joint, block))


@kernel
def read_sensors(
    state: Floats, rows: Indices, gains: Floats, which: Flags, readings: Floats
) -> None:
    for block in range(state.shape[1] // WIDTH):
        live = load(which, 0, block)
        for sensor in range(len(rows)):
            value = gains[sensor] * load(state, rows[sensor], block)
            store(readings, sensor, block, where(live, value, load(readings, sensor, block)))


@kernel
def close_step(
    stepped: Flags, ended: Flags, limit: int, steps: Indices, running: Flags, rewards: Floats
) -> None:
    """Count the step, pay only those that survived it, and stop those that are done."""
    for i in range(len(steps)):
        steps[i] += stepped[i]
        rewards[i] = rewards[i] if running[i] else 0
        running[i] &= (not ended[i]) & (steps[i] < limit)


@kernel
def inspect(
    state: Floats,
    parents: Indices,
    rest: Floats,
    mass: Floats,
    inertia: Floats,
    size: Floats,
    speed: Floats,
    torque: Floats,
    heights: Floats,
    spacing: float,
    gravity: float,
    step_s: float,
    running: Flags,
    energy: Floats,
    failures: Floats,
) -> bool:
    """Fill in the joints' rows of `state`, `energy` and `failures`. Say whether any robot failed.

    `size`, `running`, `energy` and `failures` are (1, batch).
    """
    n, any_failed = len(mass), False
    for block in range(state.shape[1] // WIDTH):
        live = load(running, 0, block)
        if not any_lane(live):
            continue
        power = kinetic = weight = potential = depth = splat(0.0)
        for part in range(n):
            x, y = load(state, X * n + part, block), load(state, Y * n + part, block)
            vx, vy = load(state, VX * n + part, block), load(state, VY * n + part, block)
            spin, m = load(state, SPIN * n + part, block), load(mass, part, block)
            kinetic += 0.5 * (m * (vx * vx + vy * vy) + load(inertia, part, block) * spin * spin)
            weight, potential = weight + m * gravity, potential + m * gravity * y
            depth = maximum(depth, ground_under(heights, block, spacing, x)[0] - y)
            if part > 0:
                joint, parent = part - 1, parents[part - 1]
                angle = load(state, ANGLE * n + part, block) - load(
                    state, ANGLE * n + parent, block
                )
                store(state, JOINT_ANGLE * n + part, block, angle - load(rest, joint, block))
                before = abs(load(state, JOINT_SPEED * n + part, block))
                store(
                    state,
                    JOINT_SPEED * n + part,
                    block,
                    spin - load(state, SPIN * n + parent, block),
                )
                power += load(torque, joint, block) * maximum(
                    abs(load(speed, joint, block)), before
                )
        length, now, earlier = load(size, 0, block), kinetic + potential, load(energy, 0, block)
        allowed = power * step_s + KINETIC_SLACK * kinetic + LIFT_SLACK * weight * length + 1e-6
        failure = where(now - earlier > allowed, _GAINED_ENERGY, 0.0)
        failure = where(depth > TUNNEL_DEPTH * length, _TUNNELLED, failure)
        failure = where(abs(now + power) < 1e30, failure, _NOT_FINITE)
        store(energy, 0, block, where(live, now, earlier))
        store(failures, 0, block, where(live, failure, 0.0))
        any_failed |= any_lane(live & (failure > 0))
    return any_failed
