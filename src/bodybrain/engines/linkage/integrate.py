"""Move a robot by its velocities, without opening a joint or changing its momenta."""

from bodybrain.core.arrays import Indices
from bodybrain.core.jit import inline
from bodybrain.core.lane_records import record
from bodybrain.core.lanemath import cos_sin
from bodybrain.core.lanes import Lanes, splat
from bodybrain.engines.linkage.layout import Records


@inline
def place_hinge(model: Records, parents: Indices, parts: Records, i: int) -> None:
    fixed, part = record(model, i), record(parts, i)
    part.arm_x, part.arm_y = fixed.half_length * part.cos, fixed.half_length * part.sin
    if i > 0:
        parent = record(parts, parents[i])
        part.reach_x = parent.arm_x + fixed.anchor_x * parent.cos - fixed.anchor_y * parent.sin
        part.reach_y = parent.arm_y + fixed.anchor_x * parent.sin + fixed.anchor_y * parent.cos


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
def integrate(
    model: Records, parents: Indices, parts: Records, nudge: tuple[Lanes, Lanes], step_s: float
) -> None:
    """Move the centre of mass and turn each part, then rebuild the tree so no joint opens."""
    centre_x, centre_y, vx, vy, _, turning = _moments(model, parts)
    travel_x, travel_y = (vx + nudge[0]) * step_s, (vy + nudge[1]) * step_s
    for i in range(len(parts)):
        part = record(parts, i)
        part.angle += (part.spin + part.nudge) * step_s
        part.cos, part.sin = cos_sin(part.angle)
        place_hinge(model, parents, parts, i)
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
        part.x, part.y = centre_x + (travel_x + dx), centre_y + (travel_y + dy)
        part.vx, part.vy, part.spin = part.vx - spin * dy, part.vy + spin * dx, part.spin + spin
