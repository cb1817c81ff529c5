"""HyperNEAT (Stanley, D'Ambrosio and Gauci, 2009), with the body painted by the same network."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from bodybrain.controllers.topology import evaluate_patterns
from bodybrain.controllers.topology_variation import PATTERNS, Growth, Topologies
from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Controller, Genetics
from bodybrain.core.records import Genomes, Ports, Substrate
from bodybrain.genomes.cppn import voxel_centres
from bodybrain.genomes.variation import Developed
from bodybrain.genomes.voxel import VoxelEncoding, same_voxels
from bodybrain.morphology.voxels import Voxels

MAX_WEIGHTS = 500_000


class HyperNEAT(Growth, VoxelEncoding):
    """One CPPN paints the body, and the weight between each two of its ports.

    Its inputs are two places and the distance between them. A voxel is asked about as the pair of
    the body's centre and itself. Its outputs are the voxel's traits, whether there is a link, and
    a weight for each kind of sensor.
    """

    needs: ClassVar = frozenset({"a substrate"})

    weight_gain: float = Field(1.0, gt=0, le=100)
    """The largest weight from a sensor that is the only one of its kind."""

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        ports = ports_of(self.solid())
        weights = controller.initial_genes(ports, 1, np.random.default_rng(0)).size
        if not weights:
            raise UserError(
                "This controller has no weights for HyperNEAT to paint. Use the encoding cppn, or "
                'set controller.name = "feedforward".'
            )
        if weights > MAX_WEIGHTS:
            raise UserError(
                f"A brain of {weights:,} weights is over HyperNEAT's limit of {MAX_WEIGHTS:,}. "
                "Shrink the controller or the grid, or set task.voxel_sensors = false."
            )
        return _HyperGenetics(self, controller.substrate(ports))


class _HyperGenetics(Developed):
    def __init__(self, settings: HyperNEAT, substrate: Substrate) -> None:
        self._settings, self._link = settings, 1 + len(settings.materials)
        centres = voxel_centres(settings.grid)
        ends = np.hstack([substrate.sources, substrate.targets])
        pairs, pair = np.unique(ends, axis=0, return_inverse=True)
        sources, targets = np.hsplit(np.vstack([np.hstack([0 * centres, centres]), pairs]), 2)
        self._queries = np.vstack([sources.T, targets.T, np.linalg.norm(targets - sources, axis=1)])
        self._voxels, self._query = len(centres), len(centres) + pair.ravel()
        self._output, self._bias = self._link + 1 + substrate.kinds, substrate.kinds == 0
        self._gains = (settings.weight_gain * substrate.gains).astype(np.float32)
        self._networks = Topologies(settings, len(self._queries), self._output.max() + 1, PATTERNS)
        super().__init__(self._networks)

    def same_body(self, parents: Genomes, children: Genomes) -> Flags:
        return same_voxels(parents, children, lambda genomes: self.develop(genomes)[0])

    def develop(self, genomes: Genomes) -> tuple[Voxels, Floats]:
        patterns = evaluate_patterns(genomes, self._networks.layout, self._queries)
        linked = (patterns[:, self._link, self._query] > 0) | self._bias
        weights = patterns[:, self._output, self._query].clip(-1, 1) * self._gains * linked
        return self._settings.paint(patterns[:, : self._link, : self._voxels]), weights
