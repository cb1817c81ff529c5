"""How a genotype graph unfolds into limbs, and its nested neurons into one brain."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from bodybrain.controllers.neurons import SUM
from bodybrain.core.arrays import Floats
from bodybrain.core.records import Failure
from bodybrain.core.rotations import AXES, IDENTITY, Quaternion, Triple, about, compose, from_euler
from bodybrain.core.settings import Count, Settings
from bodybrain.morphology import limbs as tables
from bodybrain.morphology.limb_geometry import deepest_overlap, poses
from bodybrain.morphology.limbs import BOX, FRICTION, MAX_LIMBS, LimbTree, LimbTrees, box_inertia

JOINTS = {
    "rigid": (),
    "revolute": (1,),
    "twist": (0,),
    "universal": (1, 2),
    "bend-twist": (1, 0),
    "twist-bend": (0, 1),
    "spherical": (2, 1, 0),
}
"""The axes of each type's hinges. A limb lies along its x."""

NEURONS, FAN_IN = 3, 3
SOURCES = (
    *("one", "side"),
    *(f"{whose} {n}" for whose in ("own", "parent", "centre") for n in range(NEURONS)),
    *("angle 0", "angle 1", "angle 2", "contact", "light_x", "light_y", "light_z"),
)
"""What a neuron can read. "side" is -1 in a reflected limb, and else 1."""

SIDES_M = 0.04, 0.8
OVERLAP_M = 0.002
QUICKEST_S = 0.0025
"""No motor brings a limb up to speed sooner. Evolution would find that no time step can follow."""
_FACES = (
    *((0, sign, about(AXES[2], turn)) for sign, turn in ((1, 0), (-1, math.pi))),
    *((1, sign, about(AXES[2], sign * math.pi / 2)) for sign in (1, -1)),
    *((2, sign, about(AXES[1], -sign * math.pi / 2)) for sign in (1, -1)),
)
"""Each face's axis and side, and the rotation that points a child out of it."""


class Limb(NamedTuple):
    genes: Any
    parent: int
    sides_m: tuple[float, ...]
    offset_m: Triple
    rotation: Quaternion
    side: int

    @property
    def axes(self) -> tuple[int, ...]:
        return list(JOINTS.values())[int(self.genes["joint"])] if self.parent >= 0 else ()


class GraphGrowth(Settings):
    """The caps on growth, and what the limbs are made of."""

    most_limbs: Count = Field(12, ge=2, le=MAX_LIMBS // 3)
    """Growth goes outwards from the root, and stops at this many limbs."""

    most_depth: Count = Field(6, ge=1, le=32)
    """The most joints between the root and any limb."""

    density_kg_m3: float = Field(500.0, ge=1, le=1e5)
    """Of every limb."""

    strength_n_m: float = Field(1500.0, ge=0, le=1e7)
    """A motor's torque, for each square metre of the thinner of the two limbs that it joins."""

    speed_rad_s: float = Field(5.0, gt=0, le=100)
    """A motor's speed with no load."""

    def batch(self, trees: tuple[LimbTree, ...]) -> LimbTrees:
        names = tuple(f"limb{n}" for n in range(self.most_limbs))
        return LimbTrees(trees, names, tuple(f"hinge{n}" for n in range(3 * self.most_limbs - 3)))

    def unfold(self, graph: Any) -> list[Limb]:
        """The limbs, depth first. Scales and reflections add up along each branch."""
        root = graph.nodes[0]["genes"]
        limbs = [Limb(root, -1, _sides(root, 1), (0, 0, 0), IDENTITY, 1)]
        waiting = deque[tuple[int, tuple[int, ...], float]]([(0, (0,), 1.0)])
        while waiting:
            number, path, scale = waiting.popleft()
            parent = limbs[number]
            edges = [
                (child, graph.nodes[child]["genes"], edge)
                for _, child, edge in graph.out_edges(path[-1], data="genes")
                if path.count(child) < graph.nodes[child]["genes"]["repeats"]
            ]
            goes_on = any(child in path and not edge["terminal"] for child, _, edge in edges)
            for child, genes, edge in edges if len(path) <= self.most_depth else ():
                flips = ((1,), (-1,), (1, -1))[int(edge["reflection"])]
                if (edge["terminal"] and goes_on) or len(limbs) + len(flips) > self.most_limbs:
                    continue
                for flip in flips:
                    side, smaller = flip * parent.side, scale * float(edge["scale"])
                    waiting.append((len(limbs), (*path, child), smaller))
                    place = _attach(parent.sides_m, edge, side)
                    limbs.append(Limb(genes, number, _sides(genes, smaller), *place, side))
        return _depth_first(limbs)

    def tree(self, limbs: list[Limb]) -> LimbTree:
        rows, hinges, shapes = [], [], []
        for number, limb in enumerate(limbs):
            (x, y, z), limit = limb.sides_m, float(limb.genes["limit"])
            mass, centre = self.density_kg_m3 * x * y * z, (x / 2, 0, 0)
            solid = mass, centre, box_inertia(mass, limb.sides_m), FRICTION
            rows.append((limb.parent, limb.offset_m, limb.rotation, *solid))
            shapes.append((number, BOX, (x / 2, y / 2, z / 2), centre, IDENTITY))
            sections = (math.prod(sorted(own.sides_m)[:2]) for own in (limb, limbs[limb.parent]))
            strongest = self.strength_n_m * min(sections)
            inertias = np.diagonal(solid[2]).clip(None, np.max(rows[limb.parent][5]))
            for axis in limb.axes:  # a mirror reverses turns about the two axes that lie in it
                turned = [(1 if axis == 1 else limb.side) * part for part in AXES[axis]]
                torque = min(strongest, inertias[axis] * self.speed_rad_s / QUICKEST_S)
                hinges.append((number, turned, -limit, limit, torque, self.speed_rad_s, 0))
        ports = self.batch(())
        tree = LimbTree(
            ports.names[: len(rows)],
            ports.hinge_names[: len(hinges)],
            np.array(rows, tables.LIMB),
            np.array(hinges, tables.HINGE),
            np.array(shapes, tables.SHAPE),
            self_collision=True,
        )
        strangers = np.arange(len(rows)) != tree.limbs["parent"][:, None]
        if deepest_overlap(tree.shapes, poses(tree), strangers) > OVERLAP_M:
            return replace(tree, defect=Failure.OVERLAPPING)
        return tree if hinges else replace(tree, defect=Failure.EMPTY)

    def wire(self, limbs: list[Limb], centre: Any, sensors: Mapping[str, int]) -> Floats:
        """(units, 8) for the controller: the motors, the central neurons, and each limb's."""
        motors = 3 * self.most_limbs - 3
        units = np.zeros((motors + NEURONS * (1 + self.most_limbs), 2 + 2 * FAN_IN), np.float32)
        groups = 1 + len(sensors) + motors + np.arange(len(units) - motors).reshape(-1, NEURONS)
        hinge = 0
        for number, limb in enumerate(limbs):
            names = [f"hinge{hinge + n}.angle" if n < len(limb.axes) else "" for n in range(3)]
            names += [f"limb{number}.{kind}" for kind in SOURCES[-4:]]
            neighbours = groups[[1 + number, 1 + limb.parent, 0]].ravel()
            places = np.array([0, 0, *neighbours, *(sensors.get(name, 0) for name in names)])
            gains = np.array([1, limb.side, *[1] * len(neighbours), *(n in sensors for n in names)])
            gains[SOURCES.index("light_y")] *= limb.side

            def rows(function: Any, bias: Any, source: Any, weight: Any) -> Floats:
                source = source.astype(int)
                return np.column_stack([function, bias, places[source], weight * gains[source]])  # noqa: B023

            genes, first = limb.genes, motors + NEURONS * (1 + number)
            traits = "function", "bias", "source", "weight"
            units[first : first + NEURONS] = rows(*(genes[trait] for trait in traits))
            if number == 0:
                units[motors:first] = rows(*(centre[trait] for trait in traits))
            drives = rows([SUM] * 3, [0] * 3, genes["motor_source"], genes["motor_weight"])
            units[hinge : hinge + len(limb.axes)] = drives[: len(limb.axes)]
            hinge += len(limb.axes)
        return units


def _sides(node: Any, scale: float) -> tuple[float, ...]:
    return tuple(min(max(side * scale, SIDES_M[0]), SIDES_M[1]) for side in node["size"].tolist())


def _attach(sides_m: tuple[float, ...], edge: Any, side: int) -> tuple[Triple, Quaternion]:
    """A child's frame on its parent's surface, reflected in the plane of x and z if need be."""
    axis, sign, outwards = _FACES[int(edge["face"])]
    shares = edge["position"].tolist()
    shares.insert(axis, sign)
    x, y, z = (share * length / 2 for share, length in zip(shares, sides_m, strict=True))
    w, i, j, k = compose(outwards, from_euler(*edge["orientation"].tolist()))
    return (x + sides_m[0] / 2, side * y, z), (w, side * i, j, side * k)


def _depth_first(limbs: list[Limb]) -> list[Limb]:
    paths: list[tuple[int, ...]] = []
    for number, limb in enumerate(limbs):
        paths.append((*(paths[limb.parent] if number else ()), number))
    order = sorted(range(len(limbs)), key=paths.__getitem__)
    return [limbs[0], *(limbs[n]._replace(parent=order.index(limbs[n].parent)) for n in order[1:])]
