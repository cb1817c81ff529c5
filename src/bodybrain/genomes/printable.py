"""A legged robot that is simulated as the kit that prints it, servos and all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from bodybrain.core.arrays import Indices
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Controller, Genetics
from bodybrain.core.records import Failure, Genomes, Ports
from bodybrain.core.rotations import AXES, IDENTITY, about, compose
from bodybrain.core.settings import Count
from bodybrain.genomes.variation import RealVectors, SeparateBrain
from bodybrain.morphology import limbs
from bodybrain.morphology.kit import MM, PLATE_M, Kit, make_kit
from bodybrain.morphology.limb_geometry import deepest_overlap, poses
from bodybrain.morphology.limbs import BOX, FRICTION, LimbTree, LimbTrees
from bodybrain.morphology.servo import Servo

TORSO_MM = (110, 190), (30, 90)
LIMB_MM = 40, 110
WIDTH_MM = 14
LIMIT_RAD = 0.2, 0.9


@dataclass(frozen=True)
class KitTrees(LimbTrees):
    """Each tree is its kit, as built. One that has a defect may have no kit."""

    kits: tuple[Kit | None, ...]

    def take(self, indices: Indices) -> Self:
        return replace(super().take(indices), kits=tuple(self.kits[index] for index in indices))


class PrintableLegs(SeparateBrain):
    """A plate with mirrored pairs of legs, at print scale. Its sizes, the legs' places and angles,
    and the joints' ranges evolve. Every piece has the shape and mass that it has when printed
    solid."""

    provides: ClassVar = frozenset({"limb bodies", "real vectors"})

    pairs: Count = Field(2, ge=1, le=3)
    """Of legs."""

    segments: Count = Field(2, ge=1, le=3)
    """In each leg. Each has a servo."""

    servo: Servo = Servo()
    """Its size, mass, torque and speed."""

    density_kg_m3: float = Field(1240.0, ge=100, le=20_000)
    """Of the plastic. This is PLA's."""

    clearance_mm: float = Field(0.4, ge=0.05, le=2)
    """Round each servo and horn."""

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        width = 2 + self.pairs * (2 + 3 * self.segments)
        genes = RealVectors(
            lambda count, _: np.zeros((count, width), np.float32), self.mutation_size
        )
        first = self.grow(np.zeros((1, width), np.float32))
        if first.defects[0]:
            raise UserError(
                "The starting body has no room for these legs. Use fewer, or a smaller servo."
            )
        return self.with_brain(genes, self.grow, controller, ports_of(first))

    def grow(self, genomes: Genomes) -> KitTrees:
        trees, kits = zip(*map(self._built, np.tanh(genomes.astype(float)).tolist()), strict=True)
        return KitTrees(trees, trees[0].names, trees[0].hinge_names, kits)

    def _built(self, genes: list[float]) -> tuple[LimbTree, Kit | None]:
        plan = self._plan(genes)
        try:
            kit = make_kit(plan, 1.0, self.servo, self.clearance_mm * MM)
        except UserError:
            return replace(plan, defect=Failure.OVERLAPPING), None
        tree = kit.as_built(self.density_kg_m3)
        if deepest_overlap(tree.shapes, poses(tree), tree.colliding()) > 0:
            tree = replace(tree, defect=Failure.OVERLAPPING)
        return tree, kit

    def _plan(self, values: list[float]) -> LimbTree:
        genes = iter(values)

        def between(low: float, high: float) -> float:
            return (low + high + next(genes) * (high - low)) / 2

        length, width = (between(*limits) * MM for limits in TORSO_MM)
        names, rows = ["torso"], [(-1, (0.0, 0.0, 0.0), IDENTITY)]
        hinges, shapes = [], [(0, BOX, (length / 2, width / 2, PLATE_M / 2), (0.0, 0, 0), IDENTITY)]
        for pair in range(self.pairs):
            middle = 0.8 * (1 - 2 * pair / (self.pairs - 1)) if self.pairs > 1 else 0
            x, splay = length / 2 * between(middle - 0.2, middle + 0.2), between(-0.2, 0.8)
            own = [
                (between(*LIMB_MM) * MM, between(-1, 1), between(*LIMIT_RAD))
                for _ in range(self.segments)
            ]
            for side, word in ((1, "left"), (-1, "right")):
                # A limb lies along its x, and turns about its y. At rest it hangs down.
                parent, offset = 0, (x, side * width / 2, 0.0)
                turn = compose(about(AXES[0], side * splay), about(AXES[1], np.pi / 2))
                for segment, (reach, rest, limit) in enumerate(own):
                    names.append(f"{word} leg {pair + 1}{'abc'[segment]}")
                    rows.append((parent, offset, compose(turn, about(AXES[1], rest))))
                    half = reach / 2, PLATE_M / 2, WIDTH_MM * MM / 2
                    shapes.append((len(rows) - 1, BOX, half, (reach / 2, 0, 0), IDENTITY))
                    hinges.append((len(rows) - 1, AXES[1], -limit, limit, 1, 1, 0))
                    parent, offset, turn = len(rows) - 1, (reach, 0.0, 0.0), IDENTITY
        # The kit works out the masses.
        table = np.array(
            [(*row, 0.01, (0, 0, 0), 1e-5 * np.eye(3), FRICTION) for row in rows], limbs.LIMB
        )
        tables = table, np.array(hinges, limbs.HINGE), np.array(shapes, limbs.SHAPE)
        return LimbTree(tuple(names), tuple(f"{name} joint" for name in names[1:]), *tables)
