"""Bodies that grow from one cell: of cells and springs, or of voxels."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from bodybrain.controllers.phases import Phases
from bodybrain.core.arrays import Floats
from bodybrain.core.protocols import Controller, Genetics
from bodybrain.core.records import Genomes, Ports
from bodybrain.genomes.cell_growth import TRAITS, CellGrowth, X
from bodybrain.genomes.variation import Grown, SeparateBrain
from bodybrain.genomes.voxel import VoxelsAndBrain
from bodybrain.morphology.tissue import Tissues, tissue
from bodybrain.morphology.voxels import Voxels, places

_PROVIDES = frozenset({"real vectors"})
FILLS = 0.8
"""A cell fills the voxels whose centres are within this many cells' widths."""


class CellBodies(CellGrowth, SeparateBrain):
    """One cell divides, signals, differentiates and dies under an evolved regulatory network.

    Each cell ends with the amplitude at which its springs beat, and with their phase, which the
    controller "phases" takes as its genes.
    """

    provides: ClassVar = _PROVIDES | {"cell bodies"}

    metamorphosis: bool = False
    """Grow a larva, which lives in the task's other medium, and then grow it on into the adult."""

    amplitude: float = Field(0.15, gt=0, le=0.5)
    """The most by which a spring's length changes, either way."""

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        networks = self.networks(traits=2)
        if isinstance(controller, Phases) and controller.phases == "evolved":
            return Grown(networks, self._develop)
        example = self._develop(networks.random(1, np.random.default_rng(0)))[0]
        return self.with_brain(
            networks, lambda g: self._develop(g)[0], controller, ports_of(example)
        )

    def _develop(self, genomes: Genomes) -> tuple[Tissues, Floats]:
        names = ("larva", "cell")[not self.metamorphosis :]
        cells, counts = self.grow(genomes, 2, len(names))
        # Numbered along their longer sides, bodies have many springs in common, and step faster.
        alive = np.arange(self.most_cells) < counts[..., None]
        x, y = cells[:, :, X], cells[:, :, X + 1]
        along = np.where(np.ptp(x, axis=2, keepdims=True) > np.ptp(y, axis=2, keepdims=True), x, y)
        order = np.where(alive, along, np.inf).argsort(axis=2, kind="stable")
        rows = np.take_along_axis(cells[:, :, [X, X + 1, TRAITS, TRAITS + 1]], order[:, :, None], 3)
        strokes = self.amplitude * (rows[:, :, 2] + 0.5).clip(0, 1)
        stages = tuple(
            tissue(rows[:, n, :2].swapaxes(1, 2), counts[:, n].copy(), strokes[:, n], name)
            for n, name in enumerate(names)
        )
        bodies = Tissues(stages, genomes, lambda genome, stage: self.film(genome, 2, stage))
        return bodies, rows[:, :, 3].reshape(len(genomes), -1) / 2


class CellVoxels(CellGrowth, VoxelsAndBrain):
    """Cells grow in the same way, and each voxel becomes what the nearest has differentiated into:
    a material, or a void. With `most_cells` of them, they about fill the grid."""

    provides: ClassVar = _PROVIDES | VoxelsAndBrain.provides

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        networks = self.networks(traits=1 + len(self.materials))
        return self.with_brain(networks, self._voxels, controller, ports_of(self.solid()))

    def _voxels(self, genomes: Genomes) -> Voxels:
        corners, dimensions = places(self.grid), len(self.grid)
        spacing = 0.9 * (self.most_cells / len(corners)) ** (1 / dimensions)
        centres = (spacing * (corners - corners.max(axis=0) / 2)).T.astype(np.float32)
        cells, counts = self.grow(genomes, dimensions)
        traits = np.full((len(genomes), 1 + len(self.materials), len(corners)), -1, np.float32)
        for body in np.flatnonzero(counts[:, 0]):
            own = cells[body, 0, :, : counts[body, 0]]
            at = own[X : X + dimensions]
            at = at - (at.min(axis=1, keepdims=True) + at.max(axis=1, keepdims=True)) / 2
            squares = np.square(centres[:, :, None] - at[:, None]).sum(axis=0)
            traits[body] = own[TRAITS:, squares.argmin(axis=1)]
            traits[body, 0] = np.minimum(traits[body, 0] + 0.9, FILLS**2 - squares.min(axis=1))
        return self.unmended(traits)
