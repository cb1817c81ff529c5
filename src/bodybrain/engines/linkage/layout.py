"""The records that the kernels work on. Each field holds one value for each of sixteen robots.

A part's motion is the velocity (ux, uy) of its hinge, at its rear end, and its spin.
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

from bodybrain.core.lane_records import record_dtype

Records: TypeAlias = NDArray[Any]

ROBOT = record_dtype(
    ("friction", "contact_slope", "joint_slope", "steady_load", "play", "lands_late")
)
"""What holds for a whole robot through an episode: one for each block of sixteen."""

MODEL = record_dtype(
    (
        *("half_length", "half_thickness", "mass", "inertia"),
        # The joint that holds this part. Limits are on its direction minus its parent's.
        *("anchor_x", "anchor_y", "lower", "upper"),
    )
)
"""What stays fixed through an episode: one for each part of each block of robots."""

IMPULSES = record_dtype(("motor", "left_normal", "left_tangent", "right_normal", "right_tangent"))
"""What the last step found, which is the first guess for the next: also one for each part."""

PART = record_dtype(
    (
        *("x", "y", "angle", "cos", "sin", "vx", "vy", "ux", "uy", "spin", "touching"),
        # Spin that moves the part in this step and is then forgotten, and the true spin meanwhile.
        *("nudge", "true_spin"),
        # From the hinge to the centre, and from the parent's hinge to this one.
        *("arm_x", "arm_y", "reach_x", "reach_y"),
        # Momentum about the hinge before any constraint acts.
        *("free_x", "free_y", "free_w"),
        # The symmetric inertia and the momentum of the subtree that starts here.
        *("xx", "xy", "yy", "xw", "yw", "ww", "px", "py", "pw"),
        # spin = base + by_parent * parent's spin - by_x * ux - by_y * uy
        *("base", "by_parent", "by_x", "by_y"),
        # The joint: its motor's aim and range of impulse, and the speeds that its limits allow.
        *("aim", "least", "most", "drag", "slowest", "fastest"),
        # Impulse = offset - slope * joint speed, for the motor and for the limits.
        *("motor_offset", "motor_slope", "limit_offset", "limit_slope"),
    )
)
"""Working space: one for each part, used by every block in turn."""

CONTACT = record_dtype(
    (
        # The ground's normal, and the moment arms of the normal and the tangent about the hinge.
        *("normal_x", "normal_y", "normal_arm", "tangent_arm"),
        # How far the point is from resting, and the lowest normal speed that the solver allows it.
        *("gap", "floor"),
        # Impulse = offset - slope * speed, along the normal and along the tangent.
        *("normal_offset", "normal_slope", "tangent_offset", "tangent_slope"),
    )
)
"""Working space: two for each part."""
