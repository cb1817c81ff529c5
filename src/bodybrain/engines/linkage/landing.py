"""Late landings: a variation for training, which breeds gaits that tolerate a leg giving way.

A robot that lands late feels the ground only in the step after it gets there. In the step of
arrival its velocities stay as they were, and its joints give just enough to keep it out of the
ground. Box2D's continuous collision has this effect at every landing.
"""

from bodybrain.core.arrays import Indices
from bodybrain.core.jit import inline
from bodybrain.core.lane_records import Record, record
from bodybrain.core.lanemath import clamp
from bodybrain.core.lanes import Lanes, any_lane, splat, where
from bodybrain.engines.linkage.constraints import UNBOUNDED, fit_contact, normal_speed
from bodybrain.engines.linkage.layout import Records
from bodybrain.engines.linkage.tree import centre_velocity, solve_tree, start_subtree

PASSES = 2
"""The second catches a part that the first pushed into the ground."""
MAX_GIVE_RAD = 0.5
"""In one step. The solve is linear, and says little about a larger turn."""


@inline
def buckle(
    robot: Record,
    model: Records,
    parents: Indices,
    parts: Records,
    contacts: Records,
    step_s: float,
) -> tuple[Lanes, Lanes]:
    """Set each part's `nudge`, and return that of the centre of mass. Others' nudges are zero."""
    late = robot.lands_late > 0
    if not any_lane(late):
        for i in range(len(parts)):
            record(parts, i).nudge = 0.0
        return splat(0.0), splat(0.0)

    for i in range(len(parts)):
        part = record(parts, i)
        for side in range(2):
            contact = record(contacts, 2 * i + side)
            excess = contact.gap * (-1 / step_s) - normal_speed(contact, part)
            contact.floor = where(late & (contact.gap > 0), excess, -UNBOUNDED)
            contact.normal_offset = contact.normal_slope = 0.0
            contact.tangent_offset = contact.tangent_slope = 0.0
            part.touching = where(contact.floor > 0, 1.0, part.touching)
        at_stop = (part.limit_slope > 0) | (part.most - part.least > UNBOUNDED / 2)
        part.limit_slope = where(at_stop, robot.joint_slope, 0.0)
        part.limit_offset = part.motor_offset = part.motor_slope = 0.0
        part.true_spin = part.spin
        part.ux = part.uy = part.spin = part.free_x = part.free_y = part.free_w = 0.0

    for _ in range(PASSES):
        for i in range(len(parts)):
            part = record(parts, i)
            start_subtree(record(model, i), part)
            for side in range(2):
                fit_contact(record(contacts, 2 * i + side), part, splat(0.0), robot.contact_slope)
        solve_tree(parents, parts)

    mass = px = py = splat(0.0)
    for i in range(len(parts)):
        part, own = record(parts, i), record(model, i).mass
        vx, vy = centre_velocity(part)
        mass, px, py = mass + own, px + own * vx, py + own * vy
        part.nudge = clamp(part.spin, -MAX_GIVE_RAD / step_s, MAX_GIVE_RAD / step_s)
        part.spin = part.true_spin
    return px / mass, py / mass
