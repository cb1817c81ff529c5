"""Bit strings, for the classic genetic algorithm. They stand for the reals of a direct encoding."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field

from bodybrain.core.arrays import Floats
from bodybrain.core.protocols import Controller, Encoding, Genetics, Variation
from bodybrain.core.records import Genomes, Ports
from bodybrain.core.settings import Count
from bodybrain.genomes.direct import Direct
from bodybrain.genomes.fixed import BrainAlone, FixedLimbs
from bodybrain.genomes.variation import Grown, two_point
from bodybrain.genomes.wheeled import WheeledRobot


class Bits(Encoding):
    needs: ClassVar = frozenset({"real weights"})

    bits: Count = Field(5, ge=2, le=24)
    """For each real number: its sign, and then its magnitude with the highest bit first."""

    largest: float = Field(1.0, gt=0, le=1000)
    """The magnitude for which all those bits are set."""

    flip_rate: float = Field(0.01, gt=0, le=1)
    """The chance that a mutation flips each bit. It takes the place of `mutation_size`."""

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        reals = super().genetics(controller, ports_of)  # type: ignore[safe-super]
        width = self.bits * reals.random(1, np.random.default_rng(0)).shape[1]
        return Grown(
            BitStrings(width, self.flip_rate),
            lambda genomes: reals.develop(self.decode(genomes)),
            lambda parents, children: reals.same_body(self.decode(parents), self.decode(children)),
        )

    def decode(self, genomes: Genomes) -> Floats:
        sign, *digits = np.moveaxis(genomes.reshape(len(genomes), -1, self.bits), 2, 0)
        magnitude = np.zeros(sign.shape, np.float32)
        for digit in digits:
            magnitude = 2 * magnitude + digit
        unit = np.float32(self.largest / (2 ** len(digits) - 1))
        return np.asarray(np.where(sign, -unit, unit) * magnitude)


class LinkageBits(Bits, Direct):
    """The genes of `direct`, each as a few bits. The first genomes are random strings."""

    provides: ClassVar = Direct.provides - {"real vectors"}


class LimbBits(Bits, FixedLimbs):
    """The same, for a body from a URDF file."""

    provides: ClassVar = FixedLimbs.provides - {"real vectors"}


class BrainBits(Bits, BrainAlone):
    """The same, for a task that has its body built in."""

    provides: ClassVar = BrainAlone.provides - {"real vectors"}


class WheeledBits(Bits, WheeledRobot):
    """The same, for a wheeled robot."""

    provides: ClassVar = WheeledRobot.provides - {"real vectors"}


class BitStrings(Variation):
    def __init__(self, width: int, flip_rate: float, dtype: type = np.uint8) -> None:
        self._width, self._flip_rate, self._dtype = width, flip_rate, dtype

    def random(self, count: int, rng: Generator) -> Genomes:
        return rng.integers(2, size=(count, self._width), dtype=np.uint8).astype(self._dtype)

    def mutate(self, genomes: Genomes, rng: Generator) -> Genomes:
        children = np.array(genomes, order="C")
        flips = rng.choice(
            children.size, rng.binomial(children.size, self._flip_rate), replace=False
        )
        children.ravel()[flips] = 1 - children.ravel()[flips]
        return children

    def cross(self, mothers: Genomes, fathers: Genomes, rng: Generator) -> Genomes:
        return two_point(mothers, fathers, rng)

    def metric(self, genomes: Genomes) -> Callable[[int, int], float]:
        return lambda a, b: float(
            np.count_nonzero(genomes[a] != genomes[b]) / (len(genomes[a]) or 1)
        )
