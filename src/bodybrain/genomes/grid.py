"""The direct encoding of a voxel body: each voxel has genes of its own."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from bodybrain.core.protocols import Controller, Genetics
from bodybrain.core.records import Genomes, Ports
from bodybrain.genomes.variation import RealVectors
from bodybrain.genomes.voxel import VoxelsAndBrain
from bodybrain.morphology.voxel_plan import VoxelPlan
from bodybrain.morphology.voxels import Voxels

FILL_BIAS = 0.7
"""In deviations. It fills three voxels in four, well above the 59% at which a plane connects."""


class Grid(VoxelsAndBrain):
    """A presence and an affinity for each material, in each voxel. The largest piece is kept."""

    provides: ClassVar = VoxelsAndBrain.provides | {"real vectors"}

    evolve_body: bool = True
    """If false, the body stays as `body` gives it, and only the brain evolves."""

    body: VoxelPlan | None = None
    """A body to start from, which also sets the shape: a .npz, .json, .vxa or .toml file."""

    spread: float = Field(0.1, gt=0, le=100)
    """Deviation of the body's genes at the start. An ES changes voxels once its sigma is near."""

    voxels_per_mutation: float = Field(2.0, ge=1, le=10_000)
    """How many voxels a mutation of the body draws afresh, on average."""

    @model_validator(mode="after")
    def _check_start(self) -> Self:
        if self.body is None and not self.evolve_body:
            raise ValueError("with evolve_body = false, name the body's file in encoding.body.")
        if self.body and self.evolve_body:
            if self.body.cuts:
                raise ValueError(
                    "this body has neighbours that are not joined, which evolution cannot keep. "
                    "Set evolve_body = false."
                )
            if extra := set(self.body.build().flat[0].tolist()) - {0, *self.materials}:
                raise ValueError(f"the body uses code {min(extra)}. Add it to materials.")
        return self

    @property
    def grid(self) -> tuple[int, ...]:
        return self.body.build().grid if self.body else super().grid

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        genes = VoxelGenes(self)
        return self.with_brain(genes, genes.grow, controller, ports_of(self.solid()))


class VoxelGenes(RealVectors):
    def __init__(self, settings: Grid) -> None:
        self._settings, self._start_body = (
            settings,
            settings.body.build() if settings.body else None,
        )
        self._voxels = math.prod(settings.grid) if settings.evolve_body else 0
        self._traits = 1 + len(settings.materials)

    def random(self, count: int, rng: Generator) -> Genomes:
        if self._start_body is None or not self._voxels:
            return self._draw(count * self._voxels, rng).reshape(count, self._voxels * self._traits)
        codes = self._start_body.flat[0, :, None]
        chosen = np.hstack([codes != 0, codes == self._settings.materials])
        genes = self._settings.spread * np.where(chosen, 1, -1)
        return np.tile(genes.astype(np.float32).ravel(), (count, 1))

    def mutate(self, genomes: Genomes, rng: Generator) -> Genomes:
        children = genomes.reshape(len(genomes), self._voxels, self._traits).copy()
        rate = (self._settings.voxels_per_mutation - 1) / self._voxels
        redrawn = rng.random(children.shape[:2]) < rate
        redrawn[np.arange(len(genomes)), rng.integers(self._voxels, size=len(genomes))] = True
        children[redrawn] = self._draw(int(redrawn.sum()), rng)
        return children.reshape(genomes.shape)

    def grow(self, genomes: Genomes) -> Voxels:
        if self._start_body is not None and not self._voxels:
            return self._start_body.take(np.zeros(len(genomes), np.intp))
        return self._settings.paint(genomes.reshape(-1, self._voxels, self._traits).swapaxes(1, 2))

    def _draw(self, voxels: int, rng: Generator) -> Genomes:
        genes = rng.standard_normal((voxels, self._traits), np.float32)
        genes[:, 0] += FILL_BIAS
        return self._settings.spread * genes
