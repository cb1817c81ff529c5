"""The direct encoding: one real number for each weight of the brain and each trait of the body."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.protocols import Controller, Encoding, Genetics
from bodybrain.core.records import Genomes, Ports
from bodybrain.core.settings import Count
from bodybrain.genomes.variation import BrainAndBody, Developed, RealVectors, brain_variation
from bodybrain.morphology.linkage import Linkage
from bodybrain.morphology.linkage_plan import MAX_PARTS, LinkagePlan

SIZE_RANGE = 0.9
DENSITY_RANGE = 0.16
"""Shares of the starting body's value, either way."""
LIMIT_RANGE_RAD = np.pi / 2
ANGLE_RANGE_RAD = 3 * np.pi / 4


class Direct(Encoding):
    """A vector of the brain's genes, then the body's sizes, joint limits, angles and densities."""

    provides: ClassVar = frozenset({"linkage bodies", "real vectors"})

    evolve_body: bool = True
    """If false, the starting body stays as it is and only the brain evolves."""

    segments: Count = Field(11, ge=2, le=MAX_PARTS)
    """Boxes in the starting chain, the torso included. Unused when `body` is given."""

    joint_range_deg: float = Field(45.0, ge=0, le=90)
    """How far each joint of the starting chain turns, either way. Unused when `body` is given."""

    body: LinkagePlan | None = None
    """A body to start from instead of the chain: the path of a TOML file."""

    body_range: float | None = Field(None, gt=0, le=0.95)
    """The share by which each size, density and joint limit may change, and the radians by which
    each part may turn. By default the ranges are the published walker's, which are far wider."""

    body_gain: float = Field(1.0, gt=0, le=100)
    """Multiplies the body's genes, so that the search can move it faster than the brain."""

    length_gain: float = Field(1.0, gt=0, le=100)
    """Takes the place of `body_gain` for lengths. A high one breeds links too short for Box2D."""

    mutation_size: float = Field(0.02, gt=0, le=100)
    """Deviation of the noise that a mutation adds to each gene. The two ES have their own."""

    @model_validator(mode="after")
    def _check_movable(self) -> Self:
        if not self.evolve_body and self.body is None and self.joint_range_deg <= 2:
            raise ValueError("a fixed chain with locked joints cannot move. Raise joint_range_deg.")
        return self

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        plan = self.body or LinkagePlan.chain(self.segments, self.joint_range_deg)
        return _DirectGenetics(self, plan, controller, ports_of(plan.build()))


class _DirectGenetics(Developed):
    def __init__(
        self, settings: Direct, plan: LinkagePlan, controller: Controller, ports: Ports
    ) -> None:
        self._start = start = plan.build()
        self._twins, self._range, size = plan.twins, settings.body_range, settings.mutation_size
        self._body_genes = genes = 6 * len(start.names) - 2 if settings.evolve_body else 0
        self._gains = np.full((genes, 1), settings.body_gain, np.float32)
        self._gains[: 2 * len(start.names) : 2] = settings.length_gain
        brain = brain_variation(controller, ports, size)
        body = RealVectors(lambda count, _: np.zeros((count, genes), np.float32), size)
        both = BrainAndBody(brain, body, body_rate=0.5)
        # Where all genes are real numbers, they are one vector.
        super().__init__(RealVectors(both.random, size) if isinstance(brain, RealVectors) else both)

    def same_body(self, parents: Genomes, children: Genomes) -> Flags:
        first = parents.shape[1] - self._body_genes
        return np.asarray((parents[:, first:] == children[:, first:]).all(axis=1))

    def develop(self, genomes: Genomes) -> tuple[Linkage, Floats]:
        bodies = self._start.take(np.zeros(len(genomes), np.intp))
        if not self._body_genes:
            return bodies, genomes
        genes = self._gains * np.ascontiguousarray(genomes[:, -self._body_genes :].T)
        return self._reshape(bodies, genes), genomes[:, : -self._body_genes]

    def _reshape(self, start: Linkage, genes: Floats) -> Linkage:
        """Apply (genes, batch). All zeros leave the body as it started."""
        parts, share = len(start.names), self._range
        sizes, limits, angles, densities = np.split(
            genes, [2 * parts, 4 * parts - 2, 5 * parts - 2]
        )
        sizes, limits = sizes.reshape(parts, 2, -1), limits.reshape(parts - 1, 2, -1)
        turns = (share or ANGLE_RANGE_RAD) * angles.clip(-1, 1)
        for part, twin in self._twins:
            sizes[part], densities[part] = sizes[twin], densities[twin]
            limits[part - 1] = limits[twin - 1]
            ours, theirs = start.parents[part - 1], start.parents[twin - 1]
            if ours != theirs:  # two legs have knees alike, but may start at different angles
                turns[part] = turns[ours] + turns[twin] - turns[theirs]
        sizes = 1 + (share or SIZE_RANGE) * np.tanh(sizes)
        stops = np.stack([start.lower_rad, start.upper_rad], axis=1)
        if share:
            stops = stops * (1 + share * limits.clip(-1, 1))
        else:
            reach = np.maximum(np.abs(stops).max(axis=1, keepdims=True), LIMIT_RANGE_RAD)
            stops = (stops + LIMIT_RANGE_RAD * limits).clip(-reach, reach)
        return replace(
            start,
            length_m=start.length_m * sizes[:, 0],
            thickness_m=start.thickness_m * sizes[:, 1],
            lower_rad=stops.min(axis=1),
            upper_rad=stops.max(axis=1),
            angle_rad=start.angle_rad + turns,
            density_kg_m2=start.density_kg_m2 * (1 + (share or DENSITY_RANGE) * np.tanh(densities)),
        )
