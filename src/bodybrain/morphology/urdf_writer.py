"""A limb tree as URDF."""

import math
from typing import Any

import numpy as np

from bodybrain.core.rotations import IDENTITY, Quaternion, Triple, to_euler
from bodybrain.morphology.limbs import BOX, CYLINDER, SPECK_KG, LimbTree
from bodybrain.morphology.markup import element
from bodybrain.morphology.mjcf import safe_name

MOMENTS = {"ixx": (0, 0), "ixy": (0, 1), "ixz": (0, 2), "iyy": (1, 1), "iyz": (1, 2), "izz": (2, 2)}
SPECK_INERTIA = 1e-4 * SPECK_KG * np.eye(3)
_ORIGIN = (0, 0, 0), IDENTITY


def urdf_text(tree: LimbTree, visible: bool = True) -> str:
    """A joint has one axis, so a limb's hinges are chained through links that are specks."""
    names, hinges = [safe_name(name) for name in tree.names], tree.hinges.tolist()
    parts = []
    for limb, row in enumerate(tree.limbs.tolist()):
        parent, offset, rotation, mass, centre, inertia, friction = row
        shapes = [
            element(tag, _origin(at, turn), element("geometry", _geometry(kind, half)))
            for _, kind, half, at, turn in tree.shapes[tree.shapes["limb"] == limb].tolist()
            for tag in ("collision", "visual")[: 1 + visible]
        ]
        grip = [element("contact", element("lateral_friction", value=friction))] * bool(shapes)
        inertial = _inertial(mass, centre, inertia)
        parts.append(element("link", inertial, *shapes, *grip, name=names[limb]))

        own = [number for number, hinge in enumerate(hinges) if hinge[0] == limb]
        above, place = names[parent], _origin(offset, rotation)
        if limb and not own:
            weld = f"{names[limb]} weld"
            while weld in tree.hinge_names:
                weld += "_"
            parts.append(_joint(weld, "fixed", above, names[limb], place))
        for number in own:
            name = tree.hinge_names[number]
            below = names[limb] if number == own[-1] else f"{name} spacer"
            if number != own[-1]:
                speck = _inertial(SPECK_KG, _ORIGIN[0], SPECK_INERTIA)
                parts.append(element("link", speck, name=below))
            _, axis, lower, upper, torque, speed, damping = hinges[number]
            limits = {"lower": lower, "upper": upper} if math.isfinite(upper) else {}
            details = (
                element("axis", xyz=axis),
                element("limit", **limits, effort=torque, velocity=speed),
                element("dynamics", damping=damping),
            )
            kind = "revolute" if limits else "continuous"
            parts.append(_joint(name, kind, above, below, place, *details))
            above, place = below, _origin(*_ORIGIN)
    return element("robot", *parts, name="bodybrain") + "\n"


def _joint(name: str, kind: str, parent: str, child: str, *details: str) -> str:
    ends = element("parent", link=parent), element("child", link=child)
    return element("joint", *ends, *details, name=name, type=kind)


def _origin(offset: Triple, rotation: Quaternion) -> str:
    return element("origin", xyz=offset, rpy=to_euler(rotation))


def _inertial(mass: float, centre: Triple, inertia: Any) -> str:
    moments = element("inertia", **{name: inertia[at] for name, at in MOMENTS.items()})
    return element("inertial", _origin(centre, IDENTITY), element("mass", value=mass), moments)


def _geometry(kind: int, half: Any) -> str:
    if kind == BOX:
        return element("box", size=2 * half)
    if kind == CYLINDER:
        return element("cylinder", radius=half[0], length=2 * half[2])
    return element("sphere", radius=half[0])
