"""The pieces from which encodings build their variation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from pydantic import Field

from bodybrain.core.arrays import Flags, Floats
from bodybrain.core.errors import UserError
from bodybrain.core.forwarding import Forwarding
from bodybrain.core.noise import gaussian
from bodybrain.core.protocols import Controller, Encoding, Genetics, Variation
from bodybrain.core.records import Genomes, Ports


class RealVectors(Variation):
    """Gaussian mutation of a share of the genes, by default all, and two-point crossover."""

    def __init__(
        self, start: Callable[[int, Generator], Genomes], mutation_size: float, share: float = 1.0
    ) -> None:
        self._start, self._size, self._share = start, mutation_size, share

    def random(self, count: int, rng: Generator) -> Genomes:
        return self._start(count, rng)

    def mutate(self, genomes: Genomes, rng: Generator) -> Genomes:
        noise = gaussian(genomes.shape, self._size, rng)
        if self._share < 1:
            noise *= rng.random(genomes.shape, np.float32) < self._share
        return genomes + noise

    def cross(self, mothers: Genomes, fathers: Genomes, rng: Generator) -> Genomes:
        return two_point(mothers, fathers, rng)


def two_point(mothers: Genomes, fathers: Genomes, rng: Generator) -> Genomes:
    """A run of each child's genes comes from its father."""
    count, genes = mothers.shape
    first, last = np.sort(rng.integers(genes + 1, size=(2, count, 1)), axis=0)
    position = np.arange(genes)
    return np.where((first <= position) & (position < last), fathers, mothers)


def brain_variation(controller: Controller, ports: Ports, mutation_size: float) -> Variation:
    own = controller.variation(ports)
    if own and not ports.motors:
        raise UserError(
            'This brain grows from motors, and the body has none. Use the controller "none".'
        )
    return own or RealVectors(partial(controller.initial_genes, ports), mutation_size)


class BrainAndBody(Variation):
    """The brain's genes, then the body's. A mutation changes one or the other.

    A new body so gets its parent's brain as it was, and a brain has time to fit its body.
    """

    def __init__(self, brain: Variation, body: Variation, body_rate: float) -> None:
        self._brain, self._body, rng = brain, body, np.random.default_rng(0)
        self.brain_genes, body_genes = (part.random(1, rng).shape[1] for part in (brain, body))
        self._body_rate = body_rate if self.brain_genes and body_genes else float(body_genes > 0)
        self._parts = (brain, np.s_[: self.brain_genes]), (body, np.s_[self.brain_genes :])

    def random(self, count: int, rng: Generator) -> Genomes:
        return np.hstack([part.random(count, rng) for part, _ in self._parts])

    def mutate(self, genomes: Genomes, rng: Generator) -> Genomes:
        children, bodily = genomes.copy(), rng.random(len(genomes)) < self._body_rate
        for (part, genes), rows in zip(self._parts, (~bodily, bodily), strict=True):
            if rows.any():
                children[rows, genes] = part.mutate(genomes[rows, genes], rng)
        return children

    def cross(self, mothers: Genomes, fathers: Genomes, rng: Generator) -> Genomes:
        return np.hstack([p.cross(mothers[:, g], fathers[:, g], rng) for p, g in self._parts])

    def metric(self, genomes: Genomes) -> Callable[[int, int], float]:
        brain, body = (part.metric(genomes[:, genes]) for part, genes in self._parts)
        return lambda a, b: brain(a, b) + body(a, b)


class Developed(Forwarding, Genetics):
    """Genetics whose variation is ready-made. A subclass says how a genome develops."""


class Grown(Developed):
    """Genetics whose development is a function."""

    def __init__(
        self,
        variation: Variation,
        develop: Callable[[Genomes], tuple[Any, Floats]],
        same_body: Callable[[Genomes, Genomes], Flags] | None = None,
    ) -> None:
        super().__init__(variation)
        self._develop, self._same_body = develop, same_body or variation.same_body

    def develop(self, genomes: Genomes) -> tuple[Any, Floats]:
        return self._develop(genomes)

    def same_body(self, parents: Genomes, children: Genomes) -> Flags:
        return self._same_body(parents, children)


class SeparateBrain(Encoding):
    """An encoding of the body alone. The brain's genes lie before the body's."""

    mutation_size: float = Field(0.1, gt=0, le=100)
    """Deviation of the noise that a mutation adds to each of the brain's genes."""

    body_mutation_rate: float = Field(0.3, ge=0, le=1)
    """The share of mutations that change the body. The rest change the brain."""

    def with_brain(
        self, body: Variation, grow: Callable[[Genomes], Any], controller: Controller, ports: Ports
    ) -> Genetics:
        brain = brain_variation(controller, ports, self.mutation_size)
        both = BrainAndBody(brain, body, self.body_mutation_rate)
        split = both.brain_genes

        def same_body(parents: Genomes, children: Genomes) -> Flags:
            same = (parents[:, split:] == children[:, split:]).all(axis=1)
            if not same.all():
                before, after = (genomes[~same, split:] for genomes in (parents, children))
                same[~same] = self.alike(before, after, grow)
            return np.asarray(same)

        return Grown(
            both, lambda genomes: (grow(genomes[:, split:]), genomes[:, :split]), same_body
        )

    def alike(self, before: Genomes, after: Genomes, grow: Callable[[Genomes], Any]) -> Flags:
        """Which of the bodies whose genes have changed are as they were."""
        return np.zeros(len(before), bool)
