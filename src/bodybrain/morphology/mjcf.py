"""A limb tree and its world in MuJoCo's XML. The engine simulates this very text."""

import math

from bodybrain.core.rotations import AXES
from bodybrain.morphology.limb_scene import Medium
from bodybrain.morphology.limbs import LimbTree
from bodybrain.morphology.markup import element

_SHAPES = ("box", (0, 1, 2)), ("cylinder", (0, 2)), ("sphere", (0,))
_ROBOT, _FLOOR = 1, 2


def mjcf_text(tree: LimbTree, medium: Medium, height_m: float = 0.0) -> str:
    """`height_m` is that of the root's origin."""
    contents: list[list[str]] = [[] for _ in tree.names]
    contents[0] += _plane_joints() if tree.planar else [element("freejoint")]
    motors = []
    hinges = zip(tree.hinge_names, tree.hinges.tolist(), tree.damping_n_m_s.tolist(), strict=True)
    for name, (limb, axis, lower, upper, torque, *_), damping in hinges:
        limits = {"range": (lower, upper)} if math.isfinite(upper) else {}
        contents[limb].append(element("joint", name=name, axis=axis, damping=damping, **limits))
        motors.append(element("motor", name=name, joint=name, gear=torque))
    for limb, kind, half, offset, rotation in tree.shapes.tolist():
        name, sides = _SHAPES[kind]
        friction = float(tree.limbs["friction"][limb]) * medium.friction_factor
        place = {"pos": offset, "quat": rotation}
        size = [half[side] for side in sides]
        contents[limb].append(element("geom", type=name, size=size, friction=friction, **place))

    for limb, row in reversed(list(enumerate(tree.limbs.tolist()))):
        parent, offset, rotation, mass, centre, inertia, _ = row
        moments = inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
        body = element(
            "body",
            element("inertial", pos=centre, mass=mass, fullinertia=moments),
            *contents[limb],
            name=safe_name(tree.names[limb]),
            pos=offset if limb else (0, 0, height_m),
            quat=rotation,
        )
        if limb:  # before its later siblings, so that the hinges keep their order
            first = next((n for n, c in enumerate(contents[parent]) if c[:5] == "<body"), None)
            contents[parent].insert(len(contents[parent]) if first is None else first, body)

    # With the lower priority, the floor leaves the friction to each limb.
    floor = element("geom", type="plane", size=(0, 0, 1), contype=_FLOOR, priority=-1)
    # As hard as the step allows. By default, a light foot under a heavy body sinks far in.
    hard = {"solref": (2 * medium.step_s, 1), "solimp": (0.99, 0.99, 0.001)}
    options = {"timestep": medium.step_s, "gravity": (0, 0, -medium.gravity_m_s2)}
    return element(
        "mujoco",
        element("compiler", angle="radian", inertiafromgeom="false"),
        element(
            "option",
            element("flag", autoreset="disable", island="disable"),
            # Only "discrete" solves contacts with the dampers in view. But its drag is implicit,
            # with an error that a swimmer can turn into thrust.
            integrator="Euler" if medium.water_kg_m3 else "discrete",
            cone="elliptic",
            density=medium.water_kg_m3,
            **options,
        ),
        element(
            "default",
            element(
                "geom", contype=_ROBOT, conaffinity=_FLOOR | _ROBOT * tree.self_collision, **hard
            ),
            element("motor", ctrlrange=(-1.5, 1.5)),
        ),
        element("worldbody", *[floor] * (not medium.water_kg_m3), body),
        element("actuator", *motors),
        model="bodybrain",
    )


def safe_name(name: str) -> str:
    """MuJoCo and PyBullet take a link called "world" for the world."""
    return name + "_" * (name == "world")


def _plane_joints() -> list[str]:
    kinds = ("slide", AXES[0]), ("slide", AXES[2]), ("hinge", AXES[1])
    return [element("joint", type=kind, axis=axis) for kind, axis in kinds]
