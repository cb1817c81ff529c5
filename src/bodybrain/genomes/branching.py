"""Linkages whose branches evolve: from a list of limbs, or from a CPPN."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from bodybrain.controllers.topology import evaluate_patterns
from bodybrain.controllers.topology_variation import PATTERNS, Growth, Topologies
from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.protocols import Controller, Genetics
from bodybrain.core.records import Genomes, Ports
from bodybrain.core.settings import Count
from bodybrain.genomes.lists import Kind, Link, ListMutation, Real, TupleLists
from bodybrain.genomes.variation import SeparateBrain
from bodybrain.morphology.linkage import SPECK_M, Linkage
from bodybrain.morphology.linkage_plan import MAX_PARTS, LinkagePlan, PartPlan

TRAITS = {
    "length": (0.3, 1.5),  # a shorter link between long ones is too much for Box2D's solver
    "thickness": (0.1, 0.3),
    "angle": (-2.4, 2.4),  # from its parent's direction
    "along": (-1.0, 1.0),
    "range": (0.1, 1.4),  # of its joint, either way
}
"""In metres and radians."""


class Branching(SeparateBrain):
    """A torso, and limbs that branch from it and from each other."""

    provides: ClassVar = frozenset({"linkage bodies"})

    branches: tuple[Annotated[Count, Field(ge=1, le=MAX_PARTS)], ...] = Field(
        (3, 2, 1), min_length=1, max_length=20
    )
    """The caps on growth: the most limbs on the torso, the most on each of those, and so on."""

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if 1 + np.cumprod(self.branches, dtype=float).sum() > MAX_PARTS:
            raise ValueError(f"branches allows over {MAX_PARTS} parts. Lower it, or shorten it.")
        return self

    @cached_property
    def paths(self) -> list[tuple[int, ...]]:
        """For each place that a part can have, which branch is taken at each joint to reach it."""
        paths: list[tuple[int, ...]] = [()]
        for path in paths:
            if len(path) < len(self.branches):
                paths += [(*path, branch) for branch in range(self.branches[len(path)])]
        return paths

    def fullest(self) -> Linkage:
        """A body with every part, which has all the ports that any can have."""
        names = {
            path: "limb" + "_".join(map(str, path)) if path else "torso" for path in self.paths
        }
        parts = (PartPlan(name=names[p], parent=names[p[:-1]] if p else None) for p in self.paths)
        return LinkagePlan(part=tuple(parts)).build()

    def shaped(self, fullest: Linkage, wanted: Flags, traits: Floats) -> Linkage:
        """From (parts, batch) and (traits, parts, batch), which run from -1 to 1."""
        low, high = np.array(list(TRAITS.values()), np.float32).T[..., None, None]
        shares = (np.ascontiguousarray(traits).clip(-1, 1) + 1) / 2
        length, thickness, angle, along, reach = low + (high - low) * shares
        present = wanted.copy()
        present[0], angle[0] = True, 0
        for part, parent in enumerate(fullest.parents, 1):
            present[part] &= present[parent]
            angle[part] = angle[parent] + angle[part] * present[part]
        bodies, joined = fullest.take(np.zeros(wanted.shape[1], np.intp)), present[1:]
        return replace(
            bodies,
            length_m=np.where(present, length, SPECK_M),
            thickness_m=np.where(present, thickness, SPECK_M),
            angle_rad=angle,
            along=along[1:] * joined,
            lower_rad=-reach[1:] * joined,
            upper_rad=reach[1:] * joined,
            torque_n_m=bodies.torque_n_m * joined,
        )


class LimbTuples(ListMutation, Branching):
    """A list of limbs, each of which names its parent. It starts as a bare torso."""

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        fullest, traits = self.fullest(), dict.fromkeys(TRAITS, Real(-1, 1))
        kind = Kind(len(self.paths), {"parent": Link("limb"), **traits}, fixed=1)
        tuples = TupleLists(self, {"limb": kind})

        def grow(genomes: Genomes) -> Linkage:
            limbs, rows = tuples.view(genomes)["limb"], np.arange(len(genomes))
            parents, waiting = limbs["parent"].astype(np.intp), limbs["on"] > 0
            parents[:, 0], waiting[:, 0] = 0, False
            slots = np.zeros(limbs.shape[::-1], np.intp)
            for part, parent in enumerate(fullest.parents, 1):
                children = waiting & (parents == slots[parent, :, None])
                slots[part] = np.where(children.any(axis=1), children.argmax(axis=1), -1)
                waiting[rows, slots[part].clip(0)] = False
            for _ in range(len(slots).bit_length()):  # a limb that never reaches 0 is in a loop
                parents = np.take_along_axis(parents, parents, 1)
            values = np.array([limbs[trait][rows, slots] for trait in TRAITS])
            return replace(self.shaped(fullest, slots >= 0, values), broken=parents.max(axis=1) > 0)

        return self.with_brain(tuples, grow, controller, ports_of(fullest))


class LimbPatterns(Growth, Branching):
    """A CPPN from a limb's place in the tree to its presence, size, angle and joint."""

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        fullest, queries = self.fullest(), np.zeros((3, len(self.paths)), np.float32)
        for part, path in enumerate(self.paths[1:], 1):
            sides = [(2 * n + 1) / most - 1 for n, most in zip(path, self.branches, strict=False)]
            queries[:, part] = len(path) / len(self.branches), sides[0], sides[-1]
        networks = Topologies(self, len(queries), 1 + len(TRAITS), PATTERNS)

        def grow(genomes: Genomes) -> Linkage:
            patterns = evaluate_patterns(genomes, networks.layout, queries).transpose(1, 2, 0)
            return self.shaped(fullest, patterns[0] > 0, patterns[1:])

        return self.with_brain(networks, grow, controller, ports_of(fullest))
