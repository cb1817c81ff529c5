"""Motors, limits and contacts, each as a straight line from its speed to its impulse.

The true laws have corners: a motor holds its speed or gives its full torque, and a foot sticks or
slides. Each pass of the solver takes the speed and the impulse that the last pass found, and picks
the line that best fits the law there. For capped impulses this is the primal-dual Newton step of
Chan, Golub and Mulet (1999), which does not flip between the two caps as a plain active set does.
"""

from bodybrain.core.jit import inline
from bodybrain.core.lane_records import Record
from bodybrain.core.lanemath import clamp
from bodybrain.core.lanes import Lanes, Mask, any_lane, maximum, minimum, where

PLAY_RAD = 0.035
"""Two degrees: the most that a stop gives. A joint with less range either way is locked."""
MAX_RETURN_RAD_S = 2.0
"""A joint that is past its stop comes back no faster than this."""
FREE_SPEED_RAD_S = 20.0
"""How far one pass may spin a weightless part. Without it, a motor at its cap flings thin tips."""
PUSH_RATE_PER_S = 10.0
MAX_PUSH_M_S = 0.5
"""Overlap is undone slowly. A fast push would be a spring for evolution to jump from."""
NEAR_M = 0.02
"""A point further up than this has left the ground, and its last load is no guide to the next."""
UNBOUNDED = 1e9
"""Stands for infinity, which would give NaN when multiplied by zero."""


@inline
def _capped(
    speed: Lanes, impulse: Lanes, least: Lanes, most: Lanes, stiff: Lanes
) -> tuple[Lanes, Lanes]:
    """The offset and slope for an impulse in [least, most] that opposes `speed`."""
    offset = clamp(impulse, least, most)
    room = where(speed > 0, offset - least, most - offset)
    return offset, minimum(room / (abs(speed) + 1e-9), stiff)


@inline
def prepare_joint(
    robot: Record,
    model: Record,
    part: Record,
    parent: Record,
    last: Record,
    aim: Lanes,
    torque: Lanes,
    step_s: float,
) -> None:
    """Turn the motor's command and the limits into bounds on this step's speed and impulse."""
    angle = part.angle - parent.angle
    play = where(model.upper - model.lower < 2 * PLAY_RAD, 0.0, robot.play)
    slowest = minimum((model.lower - play - angle) * (1 / step_s), MAX_RETURN_RAD_S)
    fastest = maximum((model.upper + play - angle) * (1 / step_s), -MAX_RETURN_RAD_S)
    # A motor that drives into a stop acts with it as one constraint, or the two would fight.
    at_lower, at_upper = aim <= slowest, aim >= fastest
    part.aim = clamp(aim, slowest, fastest)
    part.most = where(at_lower, UNBOUNDED, torque * step_s)
    part.least = where(at_upper, -UNBOUNDED, torque * -step_s)
    part.slowest = where(at_lower, -UNBOUNDED, slowest)
    part.fastest = where(at_upper, UNBOUNDED, fastest)
    part.drag = torque * (step_s / FREE_SPEED_RAD_S)
    part.motor_offset = clamp(last.motor, torque * -step_s, torque * step_s)
    part.motor_slope = part.limit_offset = part.limit_slope = 0.0


@inline
def fit_joint(part: Record, parent: Record, stiff: Lanes) -> None:
    speed = part.spin - parent.spin
    excess = speed - part.aim
    impulse = part.motor_offset - part.motor_slope * speed
    offset, slope = _capped(excess, impulse, part.least, part.most, stiff)
    # Drag towards the last pass's speed, which vanishes as the passes converge.
    drag = maximum(part.drag - slope, 0.0)
    part.motor_offset, part.motor_slope = offset + slope * part.aim + drag * speed, slope + drag

    impulse = part.limit_offset - part.limit_slope * speed
    upper = speed > 0.5 * (part.slowest + part.fastest)
    stop = where(upper, part.fastest, part.slowest)
    push, overrun = where(upper, -impulse, impulse), where(upper, speed - stop, stop - speed)
    active = (push > 0) | (overrun > 0)
    part.limit_slope = where(active, stiff, 0.0)
    part.limit_offset = where(active, where(push > 0, impulse, 0.0) + stiff * stop, 0.0)


@inline
def normal_speed(contact: Record, part: Record) -> Lanes:
    return contact.normal_x * part.ux + contact.normal_y * part.uy + contact.normal_arm * part.spin


@inline
def _slip_speed(contact: Record, part: Record) -> Lanes:
    return contact.normal_y * part.ux - contact.normal_x * part.uy + contact.tangent_arm * part.spin


@inline
def prepare_contact(
    contact: Record, robot: Record, last_load: Lanes, last_grip: Lanes, step_s: float
) -> None:
    """Bound the speed at which the point may sink, and begin from the last step's impulses."""
    gap, near = contact.gap, contact.gap < NEAR_M
    push = minimum(gap * -PUSH_RATE_PER_S, MAX_PUSH_M_S)
    floor = where(gap > 0, gap * (-1 / step_s), push)
    contact.floor = where(near | (robot.lands_late <= 0), floor, -UNBOUNDED)
    # An impact is over in one step, and as a guess it would fling the part.
    contact.normal_offset = where(near, minimum(last_load, robot.steady_load * step_s), 0.0)
    contact.tangent_offset = last_grip
    contact.normal_slope = contact.tangent_slope = 0.0


@inline
def _impulses(contact: Record, part: Record) -> tuple[Lanes, Lanes]:
    load = maximum(contact.normal_offset - contact.normal_slope * normal_speed(contact, part), 0.0)
    grip = contact.tangent_offset - contact.tangent_slope * _slip_speed(contact, part)
    return load, where(load > 0, grip, 0.0)


@inline
def remember(
    last: Record, part: Record, parent: Record, left: Record, right: Record, live: Mask
) -> None:
    """Keep this step's impulses for the next, and mark a part that bore a load as touching."""
    motor = part.motor_offset - part.motor_slope * (part.spin - parent.spin)
    left_normal, left_tangent = _impulses(left, part)
    right_normal, right_tangent = _impulses(right, part)
    part.touching = where(left_normal + right_normal > 0, 1.0, part.touching)
    last.motor = where(live, motor, last.motor)
    last.left_normal = where(live, left_normal, last.left_normal)
    last.left_tangent = where(live, left_tangent, last.left_tangent)
    last.right_normal = where(live, right_normal, last.right_normal)
    last.right_tangent = where(live, right_tangent, last.right_tangent)


@inline
def fit_contact(contact: Record, part: Record, friction: Lanes, stiff: Lanes) -> None:
    """Fit both lines of a contact, and add them to the part's inertia and momentum."""
    speed = normal_speed(contact, part)
    closing = speed < contact.floor
    if not any_lane(closing | (contact.normal_slope > 0) | (contact.normal_offset > 0)):
        return
    load = maximum(contact.normal_offset - contact.normal_slope * speed, 0.0)
    normal_slope = where(closing | (load > 0), stiff, 0.0)
    normal_offset = load + normal_slope * contact.floor

    nx, ny, normal_arm, arm = (
        contact.normal_x,
        contact.normal_y,
        contact.normal_arm,
        contact.tangent_arm,
    )
    slip = _slip_speed(contact, part)
    grip = friction * load
    impulse = contact.tangent_offset - contact.tangent_slope * slip
    offset, slope = _capped(slip, impulse, -grip, grip, stiff)

    contact.normal_offset, contact.normal_slope = normal_offset, normal_slope
    contact.tangent_offset, contact.tangent_slope = offset, slope
    both, normal_turn, turn = (normal_slope - slope) * nx, normal_slope * normal_arm, slope * arm
    part.xx += slope + both * nx
    part.xy += both * ny
    part.yy += normal_slope - both * nx
    part.xw += normal_turn * nx + turn * ny
    part.yw += normal_turn * ny - turn * nx
    part.ww += normal_turn * normal_arm + turn * arm
    part.px += normal_offset * nx + offset * ny
    part.py += normal_offset * ny - offset * nx
    part.pw += normal_offset * normal_arm + offset * arm
