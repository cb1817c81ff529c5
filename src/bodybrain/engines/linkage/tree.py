"""The articulated-body algorithm (Featherstone, 1983) in the plane, on impulses.

It finds the velocities nearest to the free ones that keep every hinge together, exactly and in
time linear in the parts. Being a projection, it cannot add energy whatever the masses.
"""

from bodybrain.core.arrays import Indices
from bodybrain.core.jit import inline
from bodybrain.core.lane_records import Record, record
from bodybrain.core.lanes import Lanes
from bodybrain.engines.linkage.layout import Records


@inline
def start_subtree(model: Record, part: Record) -> None:
    """Set the subtree's inertia and momentum to those of this part alone."""
    part.xx = part.yy = model.mass
    part.xy = 0.0
    part.xw, part.yw = -model.mass * part.arm_y, model.mass * part.arm_x
    part.ww = model.inertia + model.mass * model.half_length * model.half_length
    part.px, part.py, part.pw = part.free_x, part.free_y, part.free_w


@inline
def solve_tree(parents: Indices, parts: Records) -> None:
    """From each part's inertia, momentum and joint line, find the motion of all."""
    for i in range(len(parts) - 1, 0, -1):
        _fold_into_parent(record(parts, i), record(parts, parents[i]))
    _solve_root(record(parts, 0))
    for i in range(1, len(parts)):
        _follow_parent(record(parts, i), record(parts, parents[i]))


@inline
def centre_velocity(part: Record) -> tuple[Lanes, Lanes]:
    return part.ux - part.spin * part.arm_y, part.uy + part.spin * part.arm_x


@inline
def _fold_into_parent(part: Record, parent: Record) -> None:
    """Express this part's spin by its parent's motion, and hand the rest up the tree."""
    offset, slope = part.motor_offset + part.limit_offset, part.motor_slope + part.limit_slope
    inverse = 1 / (part.ww + slope)
    by_x, by_y, by_parent = part.xw * inverse, part.yw * inverse, slope * inverse
    base = (part.pw + offset) * inverse
    xx, xy, yy = part.xx - part.xw * by_x, part.xy - part.xw * by_y, part.yy - part.yw * by_y
    xw, yw, ww = part.xw * by_parent, part.yw * by_parent, part.ww * by_parent
    px, py = part.px - part.xw * base, part.py - part.yw * base
    pw = part.pw * by_parent - part.ww * inverse * offset
    dx, dy = part.reach_x, part.reach_y
    part.base, part.by_parent, part.by_x, part.by_y = base, by_parent, by_x, by_y

    moved_xw, moved_yw = xw + xy * dx - xx * dy, yw + yy * dx - xy * dy
    parent.xx += xx
    parent.xy += xy
    parent.yy += yy
    parent.xw += moved_xw
    parent.yw += moved_yw
    parent.ww += ww + (moved_yw + yw) * dx - (moved_xw + xw) * dy
    parent.px += px
    parent.py += py
    parent.pw += pw + py * dx - px * dy


@inline
def _solve_root(root: Record) -> None:
    """Solve the root's 3 x 3 system by elimination."""
    inverse_x = 1 / root.xx
    y_by_x, w_by_x = root.xy * inverse_x, root.xw * inverse_x
    yw, py = root.yw - y_by_x * root.xw, root.py - y_by_x * root.px
    inverse_y = 1 / (root.yy - y_by_x * root.xy)
    w_by_y = yw * inverse_y
    spin = (root.pw - w_by_x * root.px - w_by_y * py) / (root.ww - w_by_x * root.xw - w_by_y * yw)
    uy = py * inverse_y - w_by_y * spin
    root.ux, root.uy, root.spin = root.px * inverse_x - y_by_x * uy - w_by_x * spin, uy, spin


@inline
def _follow_parent(part: Record, parent: Record) -> None:
    ux, uy = parent.ux - parent.spin * part.reach_y, parent.uy + parent.spin * part.reach_x
    part.spin = part.base + part.by_parent * parent.spin - part.by_x * ux - part.by_y * uy
    part.ux, part.uy = ux, uy
