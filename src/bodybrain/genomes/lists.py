"""Genomes that are lists of tuples, which grow and shrink, and which may point at each other.

Each kind of tuple has a fixed number of slots, so a genome is still one row. A tuple keeps its
slot for life, and so its motor or its neuron keeps its place in the brain. An empty slot is zeros.
Operators work on a whole batch, through a structured view of the rows.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field

from bodybrain.core.arrays import Flags, Indices
from bodybrain.core.protocols import Variation
from bodybrain.core.records import Genomes
from bodybrain.core.settings import Count, Settings
from bodybrain.genomes.variation import two_point

Lists: TypeAlias = NDArray[Any]
"""(count,) records. `lists["bar"]["length"]` is (count, slots), as is `lists["bar"]["on"]`."""


class Real(NamedTuple):
    low: float
    high: float
    shape: tuple[int, ...] = ()


class Choice(NamedTuple):
    values: Sequence[int]
    """One that is listed twice is drawn twice as often."""
    shape: tuple[int, ...] = ()


class Link(NamedTuple):
    """The slot of another tuple. A tuple goes when one that it points at does."""

    kind: str
    shape: tuple[int, ...] = ()


Traits: TypeAlias = dict[str, Real | Choice | Link]


class Kind(NamedTuple):
    slots: int
    traits: Traits
    fixed: int = 0
    """How many of the first slots are always in use."""


class Operator(NamedTuple):
    weight: float
    apply: Callable[[Lists, Generator], object]
    """Changes in place genomes that have what it `needs`, and `room` for what it adds."""
    needs: Mapping[str, int] = {}
    room: Mapping[str, int] = {}


class ListMutation(Settings):
    """How a list of tuples mutates."""

    structure_rate: float = Field(0.3, ge=0, le=1)
    """The share of mutations that add or remove tuples. The rest change what is in them."""

    restructurings: Count = Field(1, ge=1, le=100)
    """The most such steps in one mutation. Each is followed by another six times in ten."""

    changes: float = Field(2.0, ge=1, le=1000)
    """How many numbers any other mutation changes, on average."""

    nudge: float = Field(0.15, gt=0, le=10)
    """Deviation of the change to a real number, as a share of its range. An index is redrawn."""


def choose(allowed: Flags, rng: Generator) -> Indices:
    """For each row of (count, slots), one of the slots that are allowed."""
    return np.asarray(((rng.random(allowed.shape) + 1) * allowed).argmax(axis=1))


def at(tuples: Lists, slots: Indices) -> Lists:
    """A copy of one tuple from each genome."""
    return np.asarray(tuples[np.arange(len(tuples)), slots.astype(np.intp)])


class TupleLists(Variation):
    """Perturbs reals, redraws indices, and adds and removes tuples. Genomes start empty."""

    def __init__(self, settings: ListMutation, kinds: Mapping[str, Kind]) -> None:
        self._settings, self.kinds = settings, kinds
        self._dtype = np.dtype(
            [
                (
                    name,
                    [("on", "f4"), *((n, "f4", t.shape) for n, t in kind.traits.items())],
                    (kind.slots,),
                )
                for name, kind in kinds.items()
            ]
        )
        self.width = self._dtype.itemsize // 4
        self._traits = [(k, n, t) for k, kind in kinds.items() for n, t in kind.traits.items()]
        # For each gene: its trait, its tuple's flag, and its share of that trait.
        self._trait, self._flag, self._share = tables = np.zeros((3, self.width), np.float32)
        trait, flag, share = self.view(tables)
        places = self.view(np.arange(self.width, dtype=np.float32)[None])[0]
        for number, (kind, name, own) in enumerate(self._traits):
            trait[kind][name], share[kind][name] = number, 1 / math.sqrt(math.prod(own.shape))
            flag[kind][name].T[:] = places[kind]["on"]

    def view(self, genomes: Genomes) -> Lists:
        """Writing to it changes `genomes`, if they are contiguous."""
        return np.ascontiguousarray(genomes).view(self._dtype)[:, 0]

    def operators(self) -> list[Operator]:
        """By default, a tuple of any kind may be added or removed."""
        return [each for kind in self.kinds for each in (self.adder(kind), self.remover(kind))]

    def adder(self, kind: str, weight: float = 1.0) -> Operator:
        targets = {t.kind: 1 for t in self.kinds[kind].traits.values() if isinstance(t, Link)}
        return Operator(weight, partial(self.add, kind), targets, {kind: 1})

    def remover(self, kind: str, weight: float = 0.7) -> Operator:
        def remove(lists: Lists, rng: Generator) -> None:
            free = lists[kind]["on"] > 0
            free[:, : self.kinds[kind].fixed] = False
            lists[kind][np.arange(len(lists)), choose(free, rng)] = 0

        return Operator(weight, remove, {kind: self.kinds[kind].fixed + 1})

    def add(self, kind: str, lists: Lists, rng: Generator, **given: Any) -> Indices:
        """Put a tuple in each genome's first free slot. What is not `given` is drawn."""
        rows, tuples = np.arange(len(lists)), lists[kind]
        slots = tuples["on"].argmin(axis=1)
        for name, trait in self.kinds[kind].traits.items():
            value = (
                given[name] if name in given else self._draw(trait, lists, rows, trait.shape, rng)
            )
            tuples[name][rows, slots] = (
                np.clip(value, trait.low, trait.high) if isinstance(trait, Real) else value
            )
        tuples["on"][rows, slots] = 1
        return np.asarray(slots)

    def tidy(self, lists: Lists) -> None:
        """Remove every tuple that points at one that has gone."""
        rows, links = np.arange(len(lists))[:, None], self._links()
        while True:
            loose = [
                (kind, (lists[kind]["on"] > lists[to]["on"][rows, lists[kind][name].astype(int)]))
                for kind, name, to in links
            ]
            if not any(which.any() for _, which in loose):
                return
            for kind, which in loose:
                lists[kind][which] = 0

    def random(self, count: int, rng: Generator) -> Genomes:
        genomes = np.zeros((count, self.width), np.float32)
        for name, kind in self.kinds.items():
            for _ in range(kind.fixed):
                self.add(name, self.view(genomes), rng)
        return genomes

    def mutate(self, genomes: Genomes, rng: Generator) -> Genomes:
        children = np.array(genomes, order="C")
        odds = self._share * children[:, self._flag.astype(np.intp)]
        grows = (rng.random(len(children)) < self._settings.structure_rate) | ~odds.any(axis=1)
        self._perturb(self.view(children), children, np.flatnonzero(~grows), odds, rng)
        for _ in range(self._settings.restructurings):
            self._restructure(self.view(children), grows, rng)
            self.tidy(self.view(children))
            grows &= rng.random(len(children)) < 0.6
        return children

    def cross(self, mothers: Genomes, fathers: Genomes, rng: Generator) -> Genomes:
        """A run of slots of each kind comes from the father."""
        children = np.array(mothers, order="C")
        ours, theirs = self.view(children), self.view(fathers)
        for kind in self.kinds:
            ours[kind] = two_point(ours[kind], theirs[kind], rng)
        self.tidy(ours)
        return children

    def _links(self) -> list[tuple[str, str, str]]:
        return [(kind, name, t.kind) for kind, name, t in self._traits if isinstance(t, Link)]

    def _restructure(self, lists: Lists, which: Flags, rng: Generator) -> None:
        used, operators = {k: lists[k]["on"].sum(axis=1) for k in self.kinds}, self.operators()
        odds = np.outer([operator.weight for operator in operators], which)
        for row, operator in zip(odds, operators, strict=True):
            for kind, count in operator.needs.items():
                row *= used[kind] >= count
            for kind, count in operator.room.items():
                row *= used[kind] + count <= self.kinds[kind].slots
        chosen = (odds.cumsum(axis=0) <= rng.random(len(lists)) * odds.sum(axis=0)).sum(axis=0)
        for number, operator in enumerate(operators):
            if len(some := lists[chosen == number]):
                operator.apply(some, rng)
                lists[chosen == number] = some

    def _perturb(
        self, lists: Lists, genomes: Genomes, rows: Indices, odds: Genomes, rng: Generator
    ) -> None:
        rows = rows.repeat(1 + rng.poisson(self._settings.changes - 1, len(rows)))
        totals = odds.cumsum(axis=1)[rows]
        genes = (totals < (1 - rng.random((len(rows), 1))) * totals[:, -1:]).sum(axis=1)
        for number in np.unique(self._trait[genes]).astype(int):
            trait, own = self._traits[number][2], self._trait[genes] == number
            where = rows[own], genes[own]
            if isinstance(trait, Real):
                size = self._settings.nudge * (trait.high - trait.low)
                genomes[where] = rng.normal(genomes[where], size).clip(trait.low, trait.high)
            else:
                genomes[where] = self._draw(trait, lists, where[0], (), rng)

    def _draw(
        self,
        trait: Real | Choice | Link,
        lists: Lists,
        rows: Indices,
        shape: tuple[int, ...],
        rng: Generator,
    ) -> NDArray[Any]:
        size = len(rows), *shape
        if isinstance(trait, Link):
            return choose(lists[trait.kind]["on"][rows] > 0, rng)
        if isinstance(trait, Choice):
            return np.take(trait.values, rng.integers(len(trait.values), size=size))
        return rng.uniform(trait.low, trait.high, size)
