"""Find where each box may meet the height field."""

from bodybrain.core.arrays import Floats
from bodybrain.core.jit import inline
from bodybrain.core.lane_records import Record
from bodybrain.core.lanemath import clamp
from bodybrain.core.lanes import Lanes, any_lane, floor, gather_pair, maximum, minimum, sqrt, where
from bodybrain.morphology.ground import ground_under

SKIN_M = 0.015
"""Parts rest this far above the ground, as in Box2D, so that small errors do not sink them."""
TOUCH_M = 0.005
"""A part this near to resting counts as touching, even if it bears no load."""


@inline
def _set_contact(
    contact: Record, part: Record, x: Lanes, y: Lanes, height: Lanes, slope: Lanes
) -> None:
    """A contact at (x, y) from the part's centre, `height` above ground of this slope."""
    normal_y = 1 / sqrt(1 + slope * slope)
    normal_x = -slope * normal_y
    arm_x, arm_y = x + part.arm_x, y + part.arm_y
    contact.normal_x, contact.normal_y = normal_x, normal_y
    contact.normal_arm = arm_x * normal_y - arm_y * normal_x
    contact.tangent_arm = -arm_x * normal_x - arm_y * normal_y
    contact.gap = height * normal_y - SKIN_M
    part.touching = where(contact.gap < TOUCH_M, 1.0, part.touching)


@inline
def collide(
    model: Record,
    part: Record,
    left: Record,
    right: Record,
    heights: Floats,
    block: int,
    spacing: float,
) -> None:
    """Put a contact at the point nearest the ground on each half of the box's lowest face.

    That point is a corner, or lies over a vertex of the ground. A contact exists however far away
    the ground is, and acts only if the gap would close within the step, so nothing tunnels.
    """
    level = abs(part.cos) > abs(part.sin)
    run, rise = where(level, part.cos, -part.sin), where(level, part.sin, part.cos)
    run, rise = abs(run), where(run < 0, -rise, rise)
    half = where(level, model.half_length, model.half_thickness)
    depth = where(level, model.half_thickness, model.half_length)
    middle_x, middle_y, face_slope = depth * rise, -depth * run, rise / run

    left_x, right_x = middle_x - half * run, middle_x + half * run
    base = part.y + middle_y - face_slope * middle_x  # the face is at base + face_slope * x
    ground, left_slope = ground_under(heights, block, spacing, part.x + left_x)
    left_height = base + face_slope * left_x - ground
    ground, right_slope = ground_under(heights, block, spacing, part.x + right_x)
    right_height = base + face_slope * right_x - ground

    vertex = maximum(floor((part.x + left_x) * (1 / spacing)) + 1, 0.0)
    end = minimum((part.x + right_x) * (1 / spacing), heights.shape[1] - 1)
    slope_before = left_slope
    while any_lane(vertex < end):
        here, after = gather_pair(heights, block, clamp(vertex, 0.0, heights.shape[1] - 2))
        x, slope_after = vertex * spacing - part.x, (after - here) * (1 / spacing)
        height = base + face_slope * x - here
        # A normal that the vertex cannot have would trip a foot that slides towards it.
        slope = clamp(face_slope, slope_after, slope_before)
        nearer = (vertex < end) & (x < middle_x) & (height < left_height)
        left_x, left_height = where(nearer, x, left_x), where(nearer, height, left_height)
        left_slope = where(nearer, slope, left_slope)
        nearer = (vertex < end) & (x >= middle_x) & (height < right_height)
        right_x, right_height = where(nearer, x, right_x), where(nearer, height, right_height)
        right_slope = where(nearer, slope, right_slope)
        vertex, slope_before = vertex + 1, slope_after

    part.touching = 0.0
    left_y = middle_y + face_slope * (left_x - middle_x)
    right_y = middle_y + face_slope * (right_x - middle_x)
    _set_contact(left, part, left_x, left_y, left_height, left_slope)
    _set_contact(right, part, right_x, right_y, right_height, right_slope)
