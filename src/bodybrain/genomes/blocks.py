"""A voxel body from a list of blocks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import Field

from bodybrain.core.protocols import Controller, Genetics
from bodybrain.core.records import Genomes, Ports
from bodybrain.core.settings import Count
from bodybrain.genomes.lists import Choice, Kind, ListMutation, Real, Traits, TupleLists
from bodybrain.genomes.voxel import VoxelsAndBrain
from bodybrain.morphology.voxels import EMPTY, Voxels, places


class BlockTuples(ListMutation, VoxelsAndBrain):
    """A list of boxes, which starts empty. Each fills its voxels, or clears them."""

    most_blocks: Count = Field(12, ge=1, le=1000)
    """The cap on boxes. Where two overlap, the later one holds."""

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        corners, shape = places(self.grid), (len(self.grid),)
        sides = corners.max(axis=0) + 1
        code = Choice((EMPTY, *self.materials))
        traits: Traits = {"centre": Real(0, 1, shape), "size": Real(0, 1, shape), "code": code}
        tuples = TupleLists(self, {"block": Kind(self.most_blocks, traits)})

        def grow(genomes: Genomes) -> Voxels:
            codes = np.zeros((len(genomes), 1, len(corners)), np.float32)
            for blocks in tuples.view(genomes)["block"].T[..., None]:
                offsets = np.abs(corners + 0.5 - blocks["centre"] * sides)
                inside = (2 * offsets <= 1 + blocks["size"] * (sides - 1)).all(axis=2)
                np.copyto(codes[:, 0], blocks["code"], where=inside & (blocks["on"] > 0))
            chosen = np.hstack([codes != EMPTY, codes == np.array(self.materials)[:, None]])
            return self.unmended(np.where(chosen, np.float32(1), np.float32(-1)))

        return self.with_brain(tuples, grow, controller, ports_of(self.solid()))
