"""The lists of vertices, bars, neurons and actuators of Lipson and Pollack (2000)."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from pydantic import Field

from bodybrain.controllers.neurons import SUM, THRESHOLD, Neurons, as_genes
from bodybrain.core.arrays import Flags, Floats, Indices
from bodybrain.core.jit import kernel
from bodybrain.core.protocols import Controller, Genetics
from bodybrain.core.records import Failure, Genomes, Ports
from bodybrain.core.rotations import dot, plus
from bodybrain.core.settings import Count
from bodybrain.genomes.lists import (
    Kind,
    Link,
    ListMutation,
    Lists,
    Operator,
    Real,
    Traits,
    TupleLists,
    at,
    choose,
)
from bodybrain.genomes.variation import Grown, SeparateBrain
from bodybrain.morphology.truss import THICKNESS_M, Clashes, Trusses, find_defects

SHORTEST_M, LONGEST_M = 0.05, 0.3
_ASSEMBLY_PASSES = 12


class TrussTuples(ListMutation, SeparateBrain):
    """Lists of vertices, bars, neurons and actuators, which start empty and make a truss in space.

    The neurons are used by the controller "neurons". Under any other, there are none.
    """

    provides: ClassVar = frozenset({"truss bodies", "neurons in the genome"})

    most_vertices: Count = Field(10, ge=2, le=200)
    """The cap on vertices. There is room for 2.4 bars to each."""

    most_actuators: Count = Field(10, ge=1, le=500)
    """The cap on actuators. A bar obeys the first that names it."""

    most_neurons: Count = Field(6, ge=3, le=200)
    """The cap on neurons. Each has a threshold, and a weight from every other and from itself."""

    stroke: float = Field(0.1, gt=0, le=0.5)
    """The most by which an actuator changes its bar's length, either way."""

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        tuples = Tuples(self, isinstance(controller, Neurons))
        ports = ports_of(tuples.build(tuples.random(1, np.random.default_rng(0))))
        if isinstance(controller, Neurons):
            return Grown(tuples, lambda g: (tuples.build(g), tuples.wire(g, ports)))
        return self.with_brain(tuples, tuples.build, controller, ports)


class Tuples(TupleLists):
    def __init__(self, settings: TrussTuples, neurons: bool) -> None:
        self._stroke, count = settings.stroke, settings.most_neurons
        ends = {"a": Link("vertex"), "b": Link("vertex")}
        bar: Traits = {**ends, "length": Real(SHORTEST_M, LONGEST_M), "stiffness": Real(0.5, 1)}
        drive: Traits = {"bar": Link("bar"), "range": Real(-1, 1), "neuron": Link("neuron")}
        kinds = {
            "vertex": Kind(settings.most_vertices, {"position": Real(-0.5, 0.5, (3,))}),
            "bar": Kind(math.ceil(2.4 * settings.most_vertices), bar),
            "actuator": Kind(settings.most_actuators, drive),
            "neuron": Kind(count, {"bias": Real(-1, 1), "weights": Real(-1, 1, (count,))}),
        }
        if not neurons:
            del kinds["neuron"], drive["neuron"]
        super().__init__(settings, kinds)

    def operators(self) -> list[Operator]:
        one_more = {"vertex": 1, "bar": 1}
        operators = [
            self.adder("vertex", 0.05),
            Operator(0.1, self._lay, room={"vertex": 2, "bar": 1}),
            Operator(1.0, self._dangle, {"vertex": 1}, one_more),
            Operator(0.5, self._prune, {"vertex": 1}),
            Operator(2.0, self._brace, {"vertex": 3}, {"bar": 1}),
            Operator(0.5, self._split_vertex, {"bar": 1}, one_more),
            Operator(0.3, self._split_bar, {"bar": 1}, one_more),
            self.adder("actuator", 1.5),
            *(self.remover(kind, 0.3) for kind in self.kinds),
        ]
        if "neuron" in self.kinds:
            operators.append(Operator(0.7, self._loose_neuron, room={"neuron": 1}))
        return operators

    def same_body(self, parents: Genomes, children: Genomes) -> Flags:
        before, after = self.view(parents), self.view(children)
        same = [(before[kind] == after[kind]).all(axis=1) for kind in ("vertex", "bar")]
        return np.asarray(same[0] & same[1])

    def build(self, genomes: Genomes) -> Trusses:
        """Vertices move until the bars have their lengths, or as near as they can all come."""
        lists = self.view(genomes)
        bars, actuators = lists["bar"], lists["actuator"]
        position, present = lists["vertex"]["position"].copy(), bars["on"] > 0
        ends = np.stack([bars["a"], bars["b"]], axis=2).astype(np.intp)
        _assemble(position, ends, bars["length"] * present)

        strokes, motors = (
            np.zeros((*present.shape, 1), np.float32),
            np.zeros((*present.shape, 1), int),
        )
        for motor in reversed(range(actuators.shape[1])):
            rows = np.flatnonzero(actuators["on"][:, motor])
            driven = rows, actuators["bar"][rows, motor].astype(np.intp), 0
            strokes[driven], motors[driven] = self._stroke * actuators["range"][rows, motor], motor
        names = tuple(f"actuator{motor}" for motor in range(actuators.shape[1]))
        defects = find_defects(position, ends, present, SHORTEST_M / 2)
        clashing = Clashes(ends, present).within(THICKNESS_M, position, defects == Failure.NONE)
        defects[clashing] = Failure.OVERLAPPING
        dry = np.zeros(ends.shape, bool)
        return Trusses(
            position, ends, bars["stiffness"].copy(), strokes, motors, names, defects, dry
        )

    def wire(self, genomes: Genomes, ports: Ports) -> Floats:
        lists = self.view(genomes)
        actuators, neurons = lists["actuator"], lists["neuron"]
        motors, count = actuators.shape[1], neurons.shape[1]
        units = np.zeros((len(lists), motors + count, 2 + 2 * count), np.float32)
        units[..., 2 : 2 + count] = 1 + len(ports.sensors) + motors + np.arange(count)
        units[:, :motors, 0], units[:, motors:, 0] = (
            SUM * actuators["on"],
            THRESHOLD * neurons["on"],
        )
        units[:, :motors, 2 + count :] = actuators["neuron"][..., None] == np.arange(count)
        units[:, motors:, 1], units[:, motors:, 2 + count :] = neurons["bias"], neurons["weights"]
        return as_genes(units)

    def _degrees(self, lists: Lists, counted: Flags) -> Indices:
        """(count, vertices): how many of the `counted` bars end at each."""
        bars, slots = lists["bar"][..., None], np.arange(lists["vertex"].shape[1])
        return np.asarray(
            (((bars["a"] == slots) | (bars["b"] == slots)) & counted[..., None]).sum(1)
        )

    def _joint(self, lists: Lists, rng: Generator) -> Indices:
        """A vertex that has a bar, if any has."""
        used = self._degrees(lists, lists["bar"]["on"] > 0) > 0
        return choose(
            np.where(used.any(axis=1, keepdims=True), used, lists["vertex"]["on"] > 0), rng
        )

    def _loosest(self, lists: Lists, rng: Generator) -> Indices:
        """A vertex with the fewest bars, and so the end of a dangling bar if there is one."""
        on = lists["vertex"]["on"] > 0
        degrees = np.where(on, self._degrees(lists, lists["bar"]["on"] > 0), np.inf)
        return choose(degrees == degrees.min(axis=1, keepdims=True), rng)

    def _sprout(self, lists: Lists, rng: Generator, old: Indices, length: Any) -> Indices:
        """Add a vertex, on a bar of this length."""
        ray = rng.standard_normal((len(lists), 3))
        ray *= np.reshape(length, (-1, 1)) / np.linalg.norm(ray, axis=1, keepdims=True)
        new = self.add("vertex", lists, rng, position=at(lists["vertex"], old)["position"] + ray)
        self.add("bar", lists, rng, a=old, b=new, length=length)
        return new

    def _lay(self, lists: Lists, rng: Generator) -> None:
        """A bar on its own, as the first must be."""
        length = rng.uniform(SHORTEST_M, LONGEST_M, len(lists))
        self._sprout(lists, rng, self.add("vertex", lists, rng, position=0), length)

    def _dangle(self, lists: Lists, rng: Generator) -> None:
        length = rng.uniform(SHORTEST_M, LONGEST_M, len(lists))
        self._sprout(lists, rng, self._joint(lists, rng), length)

    def _prune(self, lists: Lists, rng: Generator) -> None:
        lists["vertex"][np.arange(len(lists)), self._loosest(lists, rng)] = 0

    def _brace(self, lists: Lists, rng: Generator) -> None:
        """A bar from the loosest vertex to one that it has none to, if there is such."""
        a, bars = self._loosest(lists, rng), lists["bar"]
        held = (bars["on"] > 0) & ((bars["a"] == a[:, None]) | (bars["b"] == a[:, None]))
        free = (lists["vertex"]["on"] > 0) & (self._degrees(lists, held) == 0)
        free[np.arange(len(lists)), a] = False
        b = np.where(free.any(axis=1), choose(free, rng), a)
        span = at(lists["vertex"], a)["position"] - at(lists["vertex"], b)["position"]
        self.add("bar", lists, rng, a=a, b=b, length=np.linalg.norm(span, axis=1))

    def _split_vertex(self, lists: Lists, rng: Generator) -> None:
        """A short bar joins the two halves, and each of the old bars goes with either."""
        old, bars = self._joint(lists, rng), lists["bar"]
        moves = (bars["on"] > 0) & (rng.random(bars.shape) < 0.5)
        new = self._sprout(lists, rng, old, SHORTEST_M)
        for end in "ab":
            np.copyto(bars[end], new[:, None], where=moves & (bars[end] == old[:, None]))

    def _split_bar(self, lists: Lists, rng: Generator) -> None:
        rows, slot = np.arange(len(lists)), choose(lists["bar"]["on"] > 0, rng)
        bar = at(lists["bar"], slot)
        middle = sum(at(lists["vertex"], bar[end])["position"] for end in "ab") / 2
        new = self.add("vertex", lists, rng, position=middle)
        half = np.maximum(bar["length"] / 2, SHORTEST_M)
        lists["bar"]["b"][rows, slot], lists["bar"]["length"][rows, slot] = new, half
        self.add("bar", lists, rng, a=new, b=bar["b"], length=half, stiffness=bar["stiffness"])

    def _loose_neuron(self, lists: Lists, rng: Generator) -> None:
        """No other neuron listens to it yet."""
        lists["neuron"]["weights"][np.arange(len(lists)), :, lists["neuron"]["on"].argmin(1)] = 0
        self.add("neuron", lists, rng)


@kernel
def _assemble(position: Floats, ends: Indices, lengths: Floats) -> None:
    for body in range(len(ends)):
        for _ in range(_ASSEMBLY_PASSES):
            for bar in range(ends.shape[1]):
                if lengths[body, bar] == 0:
                    continue
                a, b = position[body, ends[body, bar, 0]], position[body, ends[body, bar, 1]]
                span = plus(b, a, -1.0)
                share = (1 - lengths[body, bar] / (math.sqrt(dot(span, span)) + 1e-9)) / 2
                for axis in range(3):
                    a[axis] += share * span[axis]
                    b[axis] -= share * span[axis]
