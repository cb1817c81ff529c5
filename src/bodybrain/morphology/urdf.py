"""Reading URDF. What would change the physics and cannot be simulated is refused by name."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn, Self
from xml.etree.ElementTree import Element

import numpy as np
from pydantic import Field, model_validator

from bodybrain.core.errors import UserError, naming, suggest
from bodybrain.core.files import read_bytes
from bodybrain.core.rotations import AXES, IDENTITY, from_euler, rotate
from bodybrain.core.settings import Settings
from bodybrain.morphology import limbs
from bodybrain.morphology.limbs import FRICTION, MAX_LIMBS, SPECK_KG, LimbTree
from bodybrain.morphology.markup import parse_xml
from bodybrain.morphology.urdf_writer import MOMENTS, SPECK_INERTIA, urdf_text

MAX_BYTES = 5_000_000
MAX_KEPT_BYTES = 200_000
"""Without its looks. It must fit in a run's config.toml."""
MAX_SHAPES = 300
LARGEST = 1e9

_CHILDREN = {
    # Looks, and notes for other programs, are passed over.
    "robot": "link joint material gazebo transmission ros2_control mujoco sensor",
    "link": "inertial collision contact visual material",
    "joint": "parent child origin axis limit dynamics calibration safety_controller",
    "inertial": "origin mass inertia",
    "collision": "origin geometry material",
    "geometry": "box cylinder sphere",
    "contact": "lateral_friction",
}
_FIXES = {
    "geometry": "Describe its collision shape with boxes, cylinders and spheres.",
    "xacro": "Expand the file with xacro first.",
}


class URDF(Settings):
    """A robot's description, which a run keeps with its settings."""

    urdf: str = Field(max_length=MAX_BYTES)
    """The text of a URDF file."""

    @model_validator(mode="after")
    def _check_text(self) -> Self:
        _ = self.tree
        return self

    @cached_property
    def tree(self) -> LimbTree:
        """A motor that the text does not specify has a speed of zero."""
        return _read(parse_xml(self.urdf))


def read_urdf(path: Path) -> URDF:
    data = read_bytes(path, MAX_BYTES)
    with naming(path):
        text = urdf_text(_read(parse_xml(data)), visible=False)
        if len(text.encode()) > MAX_KEPT_BYTES:
            raise UserError("the links and joints are too long for a run to keep. Shorten names.")
        return URDF(urdf=text)


def _read(robot: Element) -> LimbTree:
    if robot.tag != "robot":
        raise UserError(f"this starts with <{robot.tag}>, and URDF with <robot>. Is it the file?")
    _check_children(robot, "the robot")
    links, joints = _by_name(robot, "link"), _by_name(robot, "joint")
    if not 2 <= len(links) <= MAX_LIMBS:
        raise UserError(f"a robot has 2 to {MAX_LIMBS} links, and this has {len(links)}.")
    order, holders = _walk(links, joints)
    rows, hinges, hinge_names, shapes = [], [], [], []
    for number, name in enumerate(order):
        link, parent, place = links[name], -1, ((0, 0, 0), IDENTITY)
        if number:
            joint_name, above = holders[name]
            where = f"the joint '{joint_name}'"
            parent, place = order.index(above), _origin(joints[joint_name], where)
            if hinge := _hinge(joints[joint_name], where):
                hinges.append((number, *hinge))
                hinge_names.append(joint_name)
        where = f"the link '{name}'"
        _check_children(link, where)
        (friction,) = _numbers(link.find("contact/lateral_friction"), "value", where, [FRICTION], 0)
        rows.append((parent, *place, *_inertial(link.find("inertial"), where), friction))
        shapes += [(number, *_shape(collision, where)) for collision in link.findall("collision")]
    if not hinges:
        raise UserError("no joint can turn, so a brain has nothing to do. Add a revolute joint.")
    if not 1 <= len(shapes) <= MAX_SHAPES:
        raise UserError(f"a robot has 1 to {MAX_SHAPES} <collision> shapes, not {len(shapes)}.")
    tables = np.array(rows, limbs.LIMB), np.array(hinges, limbs.HINGE)
    tree = LimbTree(tuple(order), tuple(hinge_names), *tables, np.array(shapes, limbs.SHAPE))
    _check_masses(tree)
    return tree


def _refuse(where: str, feature: str, fix: str = "Remove it.") -> NoReturn:
    raise UserError(f"{where} has {feature}, which cannot be simulated. {fix}")


def _check_children(parent: Element, where: str) -> None:
    seen = set[str]()
    for child in parent:
        tag = child.tag.rpartition("}")[2]
        if tag not in _CHILDREN[parent.tag].split() or tag != child.tag:
            fix = _FIXES.get("xacro" if "xacro" in child.tag else parent.tag, "Remove it.")
            _refuse(where, f"<{tag}>", fix)
        if parent.tag != "robot":
            if tag in seen - {"collision", "visual"}:
                raise UserError(f"{where} has <{tag}> twice. Remove one.")
            seen.add(tag)
            if tag in _CHILDREN:
                _check_children(child, where)


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    named: dict[str, Element] = {}
    for part in robot.findall(tag):
        name = part.get("name", "")
        if not 0 < len(name) <= 100 or not name.isprintable():
            raise UserError(f"a <{tag}> needs a name, of up to 100 printable characters.")
        if named.setdefault(name, part) is not part:
            raise UserError(f"two <{tag}>s are named '{name}'. Rename one.")
    return named


def _walk(
    links: dict[str, Element], joints: dict[str, Element]
) -> tuple[list[str], dict[str, tuple[str, str]]]:
    """The links depth first, and for each but the root its joint and its parent."""
    holders: dict[str, tuple[str, str]] = {}
    for name, joint in joints.items():
        _check_children(joint, f"the joint '{name}'")
        ends = [end.get("link", "") for tag in ("parent", "child") for end in joint.findall(tag)]
        if len(ends) != 2:
            raise UserError(f"the joint '{name}' needs a <parent> and a <child>. Add them.")
        for end in ends:
            if end not in links:
                raise UserError(f"the joint '{name}' has no link '{end}'. {suggest(end, links)}")
        if holders.setdefault(ends[1], (name, ends[0]))[0] != name:
            _refuse(f"the link '{ends[1]}'", "two parents, and so a closed loop", "Open it.")
    roots = [name for name in links if name not in holders]
    if roots[:1] == ["world"]:
        _refuse("the robot", "a link 'world', and so a fixed base", "Remove it and its joint.")
    order, waiting = [], roots[:1]
    while waiting:
        order.append(waiting.pop())
        waiting += [child for child in reversed(holders) if holders[child][1] == order[-1]]
    if loose := [name for name in links if name not in order]:
        raise UserError(f"the link '{loose[0]}' does not hang from one root. Join or remove it.")
    return order, holders


def _numbers(
    part: Element | None, key: str, where: str, default: list[float] | int, least: float = -LARGEST
) -> list[float]:
    """`default` is the numbers to use if there are none, or else how many there must be."""
    text, count = None if part is None else part.get(key), default
    if not isinstance(count, int):
        if text is None:
            return count
        count = len(count)
    try:
        numbers = [float(word) for word in (text or "").split()]
    except ValueError:
        numbers = []
    if len(numbers) != count or not all(least <= number <= LARGEST for number in numbers):
        wanted = "a number" if count == 1 else f"{count} numbers, parted by spaces,"
        fix = f"Give {wanted} from {least:g} to {LARGEST:g}, with a point in decimals."
        said = f"no {key}" if text is None else f'{key}="{text[:60]}"'
        raise UserError(f"{where} has {said}. {_FIXES['xacro'] if '$' in said else fix}")
    return numbers


def _origin(part: Element, where: str) -> tuple[Any, Any]:
    origin = part.find("origin")
    for key in set(() if origin is None else origin.attrib) - {"xyz", "rpy"}:
        _refuse(where, f"an origin with {key}", "Use xyz and rpy.")
    xyz, rpy = (_numbers(origin, key, where, [0, 0, 0]) for key in ("xyz", "rpy"))
    return xyz, from_euler(*rpy)


def _hinge(joint: Element, where: str) -> tuple[Any, ...]:
    kind, limit, dynamics = joint.get("type"), joint.find("limit"), joint.find("dynamics")
    if kind == "fixed":
        return ()
    if kind not in ("revolute", "continuous"):
        _refuse(where, f"the type '{kind}'", "Use revolute, continuous or fixed.")
    if _numbers(dynamics, "friction", where, [0])[0]:
        _refuse(where, "dry friction in its <dynamics>", "Set it to 0, or use damping.")
    axis = _numbers(joint.find("axis"), "xyz", where, [1, 0, 0])
    if (length := math.hypot(*axis)) < 1e-9:
        raise UserError(f"{where} has an axis of no length. Give it a direction.")
    lower, upper = -math.inf, math.inf
    if kind == "revolute":
        lower, upper = (_numbers(limit, key, where, [0])[0] for key in ("lower", "upper"))
        if lower >= upper:
            raise UserError(
                f"{where} has no room between its limits. Give <limit> a lower and a higher upper, "
                "or make it fixed or continuous."
            )
    motor = (_numbers(limit, key, where, [0], 0)[0] for key in ("effort", "velocity"))
    damping = _numbers(dynamics, "damping", where, [0], 0)[0]
    return np.divide(axis, length), lower, upper, *motor, damping


def _inertial(inertial: Element | None, where: str) -> tuple[Any, ...]:
    mass = 0 if inertial is None else _numbers(inertial.find("mass"), "value", where, 1, 0)[0]
    if inertial is None or mass <= SPECK_KG:
        return SPECK_KG, (0, 0, 0), SPECK_INERTIA
    inertia, (centre, turn) = np.zeros((3, 3)), _origin(inertial, where)
    for key, (row, column) in MOMENTS.items():
        moment = _numbers(inertial.find("inertia"), key, where, 1 if row == column else [0])[0]
        inertia[row, column] = inertia[column, row] = moment
    least, middle, most = np.linalg.eigvalsh(inertia)
    if least < 1e-14 or least + middle < most * (1 - 1e-3):
        raise UserError(
            f"{where} has an inertia that no solid has. Its principal moments must be positive, "
            "and none may exceed the sum of the other two."
        )
    # A thin disc's moments, once rounded, can be just over that bound, which MuJoCo holds exactly.
    inertia += max(most * (1 + 1e-8) - least - middle, 0) * np.eye(3)
    axes = np.array([rotate(turn, axis) for axis in AXES])
    return mass, centre, axes.T @ inertia @ axes


def _shape(collision: Element, where: str) -> tuple[Any, ...]:
    shapes = collision.findall("geometry/*")
    if len(shapes) != 1:
        raise UserError(f"{where} has a <collision> with {len(shapes)} shapes. Give it one.")
    (shape,), place = shapes, _origin(collision, where)
    if shape.tag == "box":
        return limbs.BOX, np.divide(_numbers(shape, "size", where, 3, 1e-6), 2), *place
    (radius,) = _numbers(shape, "radius", where, 1, 1e-6)
    if shape.tag == "sphere":
        return limbs.SPHERE, [radius] * 3, *place
    return (
        limbs.CYLINDER,
        [radius, radius, _numbers(shape, "length", where, 1, 1e-6)[0] / 2],
        *place,
    )


def _check_masses(tree: LimbTree) -> None:
    carried = tree.limbs["mass_kg"] > SPECK_KG
    for limb in range(len(carried) - 1, 0, -1):
        carried[tree.limbs["parent"][limb]] |= carried[limb]
    for limb in tree.hinges["limb"]:
        if not carried[limb]:
            raise UserError(
                f"the link '{tree.names[limb]}' moves, but has no mass. Add <inertial>."
            )
