"""A compositional pattern-producing network (Stanley, 2007) that paints a voxel body."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bodybrain.controllers.topology import evaluate_patterns
from bodybrain.controllers.topology_variation import PATTERNS, Growth, Topologies
from bodybrain.core.arrays import Floats
from bodybrain.core.protocols import Controller, Genetics
from bodybrain.core.records import Ports
from bodybrain.genomes.voxel import VoxelsAndBrain
from bodybrain.morphology.voxels import places


class CPPN(Growth, VoxelsAndBrain):
    """A network, grown by NEAT's operators, from a voxel's place to its presence and material."""

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        centres = voxel_centres(self.grid)
        queries = np.vstack([centres.T, np.linalg.norm(centres, axis=1)])
        networks = Topologies(self, len(queries), 1 + len(self.materials), PATTERNS)
        return self.with_brain(
            networks,
            lambda genomes: self.paint(evaluate_patterns(genomes, networks.layout, queries)),
            controller,
            ports_of(self.solid()),
        )


def voxel_centres(grid: tuple[int, ...]) -> Floats:
    """(voxels, dimensions), from -1 to 1 along the longest side."""
    corners = places(grid)
    return np.asarray((2 * corners - corners.max(axis=0)) / max(max(grid) - 1, 1), np.float32)
