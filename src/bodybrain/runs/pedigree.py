"""Who descends from whom. It watches the variation, so it works with any optimiser.

A genome is known by a hash of its bits. Only the mother's line is kept, and only while it leads to
a genome that the optimiser still holds.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bodybrain.core.arrays import Seeds
from bodybrain.core.forwarding import Forwarding
from bodybrain.core.jit import kernel
from bodybrain.core.protocols import Variation
from bodybrain.core.records import Genomes, Individual, State

SPANS = 64
"""A run is cut into up to this many spans of generations, and a line keeps one of each."""
NOBODY = 0


class Birth(NamedTuple):
    mother: int = NOBODY
    crossed: bool = False
    """Whether there was a father on the way from that mother."""


class Ancestor(NamedTuple):
    individual: Individual
    birth: Birth


def identities(genomes: Genomes) -> list[int]:
    words = np.ascontiguousarray(genomes).view(f"u{min(genomes.itemsize, 4)}")
    hashes = np.empty(len(words), np.uint64)
    _hash(words, _multipliers(words.shape[1]), hashes)
    return list(hashes.tolist())


class Registrar(Forwarding):
    """Notes every birth that an optimiser asks for."""

    def __init__(self, variation: Variation) -> None:
        super().__init__(variation)
        self.births: dict[int, Birth] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._variation, name)

    def mutate(self, genomes: Genomes, rng: Generator) -> Genomes:
        return self._noted(genomes, self._variation.mutate(genomes, rng), False)

    def cross(self, mothers: Genomes, fathers: Genomes, rng: Generator) -> Genomes:
        return self._noted(mothers, self._variation.cross(mothers, fathers, rng), True)

    def _noted(self, mothers: Genomes, children: Genomes, crossed: bool) -> Genomes:
        for mother, child in zip(identities(mothers), identities(children), strict=True):
            if child != mother:
                self.births.setdefault(child, Birth(mother, crossed))
        return children


@dataclass(frozen=True)
class Pedigree:
    ancestors: Mapping[int, Ancestor] = field(default_factory=dict)
    """Those that have been scored, each after its mother."""
    births: Mapping[int, Birth] = field(default_factory=dict)
    """Of those that have not."""
    favourite: int = NOBODY
    """The optimiser's last."""

    def after_round(
        self,
        scored: Iterable[tuple[int, Individual]],
        births: Mapping[int, Birth],
        state: State,
        like: Individual,
    ) -> Self:
        """`like` is of this generation. Genomes in `scored` may be views of larger arrays."""
        held = (a for a in map(np.asarray, state.values()) if a.dtype == like.genome.dtype)
        rows = (np.atleast_2d(a) for a in held if a.shape[-1:] == like.genome.shape and a.ndim < 3)
        living = {identity for genomes in rows for identity in identities(genomes)}
        ancestors, births = dict(self.ancestors), {**births, **self.births}
        for identity, individual in scored:
            if identity not in ancestors:
                ancestors[identity] = Ancestor(individual, _traced(identity, births, ancestors))
        unborn = {who: _traced(who, births, ancestors) for who in sorted(living & births.keys())}
        unborn = {who: birth for who, birth in unborn.items() if who not in ancestors}
        wanted = living | {birth.mother for birth in unborn.values()} | {self.favourite}
        kept = _thinned(ancestors, wanted, 1 << ((like.generation - 1) // SPANS).bit_length())
        for identity in kept.keys() - self.ancestors.keys():
            individual, birth = kept[identity]
            kept[identity] = Ancestor(replace(individual, genome=individual.genome.copy()), birth)
        return replace(self, ancestors=kept, births=unborn)

    def with_favourite(self, individual: Individual) -> Self:
        """One that was never bred, such as the centre of an ES, descends from the last."""
        (identity,) = identities(individual.genome[None])
        birth = self.births.get(identity, Birth(self.favourite))
        known = self.ancestors.get(identity, Ancestor(replace(individual, rival=None), birth))
        return replace(self, ancestors={**self.ancestors, identity: known}, favourite=identity)

    def line(self) -> tuple[Ancestor, ...]:
        """From the earliest ancestor to the favourite."""
        line, identity = [], self.favourite
        while identity in self.ancestors:
            line.append(self.ancestors[identity])
            identity = line[-1].birth.mother
        return tuple(line[::-1])


def _traced(identity: int, births: Mapping[int, Birth], scored: Mapping[int, Ancestor]) -> Birth:
    """Back to a mother that was scored: a child that is crossed and then mutated has two births."""
    crossed = False
    for _ in range(len(births)):  # a mutation can undo another, and so make a loop
        if identity not in births:
            break
        identity, crossed = births[identity].mother, crossed or births[identity].crossed
        if identity in scored:
            return Birth(identity, crossed)
    return Birth()


def _thinned(ancestors: Mapping[int, Ancestor], wanted: set[int], span: int) -> dict[int, Ancestor]:
    """The wanted, and on their lines the founder and the last of each span."""
    kept = {}
    for identity, (individual, birth) in reversed(list(ancestors.items())):
        if identity in wanted:
            while birth.mother != NOBODY:
                mother, earlier = ancestors[birth.mother]
                if (
                    earlier.mother == NOBODY
                    or mother.generation // span < individual.generation // span
                ):
                    break
                birth = Birth(earlier.mother, birth.crossed or earlier.crossed)
            kept[identity] = Ancestor(individual, birth)
            wanted.add(birth.mother)
    return dict(reversed(kept.items()))


@cache
def _multipliers(count: int) -> Seeds:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64)


@kernel
def _hash(words: NDArray[Any], multipliers: Seeds, hashes: Seeds) -> None:
    for row in range(len(words)):
        total = np.uint64(0)
        for word in range(len(multipliers)):
            value = np.uint64(words[row, word])
            total += (value ^ value >> np.uint64(15)) * multipliers[word]
        hashes[row] = total | np.uint64(1)
