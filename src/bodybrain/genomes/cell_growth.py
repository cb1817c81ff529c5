"""One cell divides into many, each of which runs the same regulatory network.

After Joachimczak, Suzuki and Arita (2016). Here the sixteen lanes are cells of one body. Lengths
are in cells' widths.
"""

import math

import numpy as np
from numpy.random import Generator
from pydantic import Field

from bodybrain.core.arrays import WIDTH, Floats, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.core.lanemath import tanh
from bodybrain.core.lanes import aligned_zeros, load, splat, sqrt, store, where
from bodybrain.core.records import Genomes
from bodybrain.core.settings import Count, Settings
from bodybrain.genomes.variation import RealVectors

# A cell's rows. The network reads from X to the last regulator, and writes from the first onwards.
AGE, PUSH_X, PUSH_Y, PUSH_Z, X, Y, Z, ONE, TIME, ADULT, SIDE, CROWD, HEARD = range(13)
REGULATORS = HEARD + 2
SIGNAL = REGULATORS + 4
DIVIDE, DIE, AIM, TRAITS = SIGNAL + 2, SIGNAL + 3, SIGNAL + 4, SIGNAL + 7
INPUTS = SIGNAL - X

CYCLE_STEPS = 3
"""The least time from a cell's birth to its division or death."""
NEAR = 1.4
"""Cells within this distance stick together, and hear each other."""
SETTLING = 12


class CellGrowth(Settings):
    """The caps on growth, and how the network mutates."""

    most_cells: Count = Field(32, ge=2, le=512)
    """With this many, no cell divides until another dies."""

    growth_steps: Count = Field(24, ge=1, le=1000)
    """Steps of growth. A cell can divide in every third."""

    change_rate: float = Field(0.04, gt=0, le=1)
    """The share of the network's weights that a mutation changes."""

    change_size: float = Field(0.5, gt=0, le=100)
    """Deviation of that change."""

    def networks(self, traits: int) -> RealVectors:
        """A genome is a row of weights for each of the network's products."""
        shape = TRAITS + traits - REGULATORS, INPUTS

        def start(count: int, rng: Generator) -> Genomes:
            weights = 0.6 * rng.standard_normal((count, *shape), np.float32)
            weights[:, [DIVIDE - REGULATORS, DIE - REGULATORS], ONE - X] += (1.5, -2.5)
            return weights.reshape(count, math.prod(shape))

        return RealVectors(start, self.change_size, self.change_rate)

    def grow(self, genomes: Genomes, dimensions: int, stages: int = 1) -> tuple[Floats, Indices]:
        """(batch, stages, rows, cells) at the end of each stage, and (batch, stages) counts."""
        return self._run(genomes, dimensions, stages, filmed=False)

    def film(self, genome: Genomes, dimensions: int, stage: int) -> list[Floats]:
        """(cells, dimensions) at each moment of one stage."""
        (cells,), (counts,) = self._run(genome[None], dimensions, stage + 1, filmed=True)
        frames = [rows[X : X + dimensions, :n].T for rows, n in zip(cells, counts, strict=True)]
        return frames[stage * len(frames) // (stage + 1) :]

    def _run(
        self, genomes: Genomes, dimensions: int, stages: int, filmed: bool
    ) -> tuple[Floats, Indices]:
        weights = np.ascontiguousarray(genomes).reshape(len(genomes), -1, INPUTS)
        shape = REGULATORS + weights.shape[1], self.most_cells + -self.most_cells % WIDTH
        frames = stages * (2 * self.growth_steps + SETTLING if filmed else 1)
        cells = np.zeros((len(genomes), frames, *shape), np.float32)
        counts = np.zeros((len(genomes), frames), np.intp)
        caps = self.most_cells, self.growth_steps, stages, dimensions
        _grow(weights, *caps, aligned_zeros(shape), aligned_zeros(shape), cells, counts)
        return cells[..., : self.most_cells], counts


@inline
def _jostle(cells: Floats, count: int) -> None:
    """Cells push each other apart, stick together, and hear each other's signals."""
    for chunk in range((count + WIDTH - 1) // WIDTH):
        x, y, z = load(cells, X, chunk), load(cells, Y, chunk), load(cells, Z, chunk)
        push_x = push_y = push_z = crowd = first = second = splat(0.0)
        for other in range(count):
            dx, dy, dz = x - cells[X, other], y - cells[Y, other], z - cells[Z, other]
            distance = sqrt(dx * dx + dy * dy + dz * dz)
            near = where((distance > 0) & (distance < NEAR), 1.0, 0.0)
            push = near * where(distance < 1, 0.3, 0.08) * (1 - distance) / (distance + 1e-6)
            push_x, push_y, push_z = push_x + push * dx, push_y + push * dy, push_z + push * dz
            first += near * cells[SIGNAL, other]
            second += near * cells[SIGNAL + 1, other]
            crowd += near
        for row, value in enumerate((push_x, push_y, push_z)):
            store(cells, PUSH_X + row, chunk, value)
        for row, value in enumerate((crowd / 2 - 2, first / 3, second / 3)):
            store(cells, CROWD + row, chunk, value)
    for chunk in range((count + WIDTH - 1) // WIDTH):
        for axis in range(3):
            moved = load(cells, X + axis, chunk) + load(cells, PUSH_X + axis, chunk)
            store(cells, X + axis, chunk, moved)


@inline
def _regulate(
    weights: Floats, cells: Floats, count: int, time: float, adult: int, inputs: Floats
) -> None:
    for chunk in range((count + WIDTH - 1) // WIDTH):
        store(cells, AGE, chunk, load(cells, AGE, chunk) + 1)
        for row, value in enumerate((1.0, time, float(adult))):
            store(cells, ONE + row, chunk, value)
        for row in range(INPUTS):
            store(inputs, row, 0, load(cells, X + row, chunk) * (0.4 if row < 3 else 1.0))
        for product in range(len(weights)):
            drive = splat(0.0)
            for row in range(INPUTS):
                drive += load(inputs, row, 0) * weights[product, row]
            store(cells, REGULATORS + product, chunk, tanh(drive))


@inline
def _copy(cells: Floats, source: int, target: int) -> None:
    for row in range(len(cells)):
        cells[row, target] = cells[row, source]


@inline
def _divide_and_die(cells: Floats, count: int, most: int, dimensions: int) -> int:
    for cell in range(count - 1, -1, -1):
        if cells[AGE, cell] >= CYCLE_STEPS and cells[DIE, cell] > 0.5:
            count -= 1
            _copy(cells, count, cell)
    for cell in range(count):
        if count == most or cells[AGE, cell] < CYCLE_STEPS or cells[DIVIDE, cell] <= 0:
            continue
        length = 0.0
        for axis in range(dimensions):
            # A slight slant, or a row of cells could never buckle.
            cells[AIM + axis, cell] += 0.05 * math.sin(2.4 * count + 2.1 * axis)
            length += cells[AIM + axis, cell] ** 2
        cells[AGE, cell] = 0
        _copy(cells, cell, count)
        cells[SIDE, cell], cells[SIDE, count] = -1, 1
        for axis in range(dimensions):
            offset = 0.3 * cells[AIM + axis, cell] / math.sqrt(length + 1e-12)
            cells[X + axis, cell] -= offset
            cells[X + axis, count] += offset
        count += 1
    return count


@kernel
def _grow(
    weights: Floats,
    most: int,
    steps: int,
    stages: int,
    dimensions: int,
    cells: Floats,
    inputs: Floats,
    frames: Floats,
    counts: Indices,
) -> None:
    """`frames` takes the last moment of each stage, or every moment if it has room."""
    moments = 2 * steps + SETTLING
    for body in range(len(weights)):
        for row in range(len(cells)):
            for chunk in range(cells.shape[1] // WIDTH):
                store(cells, row, chunk, 0)
        count, frame = 1, 0
        for now in range(stages * moments):
            stage, moment = divmod(now, moments)
            if moment < 2 * steps and moment % 2 == 0:
                _regulate(weights[body], cells, count, moment / steps - 1, stage, inputs)
                count = _divide_and_die(cells, count, most, dimensions)
            _jostle(cells, count)
            if moment == moments - 1 or frames.shape[1] > stages:
                for row in range(len(cells)):
                    for cell in range(count):
                        frames[body, frame, row, cell] = cells[row, cell]
                counts[body, frame] = count
                frame += 1
