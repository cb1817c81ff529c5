"""What all encodings of voxel bodies share."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.protocols import Encoding
from bodybrain.core.records import Failure, Genomes
from bodybrain.core.settings import Count
from bodybrain.genomes.variation import SeparateBrain
from bodybrain.morphology.voxel_plan import check_grid
from bodybrain.morphology.voxels import MUSCLES, Voxels, grown, painted


class VoxelEncoding(Encoding):
    """Gives each voxel a presence, and an affinity for each material."""

    provides: ClassVar[frozenset[str]] = frozenset({"voxel bodies"})

    shape: tuple[Annotated[Count, Field(ge=1)], ...] = Field((5, 5), min_length=2, max_length=3)
    """The grid: [rows, columns] for a flat body, and [x, y, z] for a solid one."""

    materials: tuple[Literal[1, 2, 3, 4], ...] = (1, 2, 3, 4)
    """The codes that a body may use. 1 and 2 are passive, and 3 and 4 are muscles."""

    least_fill: float = Field(0.0, ge=0, le=1)
    """A body that fills less of the grid than this is grown until it does."""

    most_fill: float = Field(1.0, gt=0, le=1)
    """A body that would fill more than this keeps only the voxels of highest presence."""

    @model_validator(mode="after")
    def _check_body(self) -> Self:
        check_grid(self.grid)
        if not set(self.materials) & set(MUSCLES) or len(set(self.materials)) < len(self.materials):
            raise ValueError("materials must hold a muscle, 3 or 4, and no code twice.")
        if self.least_fill > self.most_fill:
            raise ValueError("least_fill is above most_fill. Lower it.")
        return self

    @property
    def grid(self) -> tuple[int, ...]:
        return self.shape if len(self.shape) == 2 else self.shape[::-1]

    def solid(self) -> Voxels:
        """A body with every voxel, which has all the ports that any can have."""
        return Voxels(np.full((1, *self.grid), MUSCLES[0], np.int32))

    def paint(self, traits: Floats) -> Voxels:
        """Bodies from (batch, 1 + materials, voxels): the presence, and then the affinities."""
        presence, voxels = traits[:, 0], traits.shape[2]
        if (most := int(self.most_fill * voxels + 1e-9)) < voxels:
            presence = presence - np.sort(presence, axis=1)[:, -1 - most, None].clip(0)
        least = max(1, math.ceil(self.least_fill * voxels - 1e-9))
        return painted(presence.reshape(-1, *self.grid), traits[:, 1:], self.materials, least)

    def unmended(self, traits: Floats) -> Voxels:
        """As `paint`, but a body in pieces or with no muscle has a defect, and is not repaired."""
        wanted, codes = traits[:, 0] > 0, np.take(self.materials, traits[:, 1:].argmax(axis=1))
        whole = grown(traits[:, 0].reshape(-1, *self.grid)).reshape(wanted.shape)
        flaws = np.where((wanted & ~whole).any(axis=1), Failure.DISCONNECTED, Failure.NONE)
        flaws[~(wanted & np.isin(codes, MUSCLES)).any(axis=1)] = Failure.EMPTY
        return replace(self.paint(traits), flaws=flaws.astype(np.int8))


def same_voxels(before: Genomes, after: Genomes, grow: Callable[[Genomes], Voxels]) -> Flags:
    return np.asarray((grow(before).flat == grow(after).flat).all(axis=1))


class VoxelsAndBrain(SeparateBrain, VoxelEncoding):
    """An encoding of a voxel body alone. The brain's genes lie before the body's."""

    def alike(self, before: Genomes, after: Genomes, grow: Callable[[Genomes], Voxels]) -> Flags:
        return same_voxels(before, after, grow)
