"""The genotype graph of Sims (1994): nodes describe limbs, and edges how they branch and repeat."""

from collections.abc import Callable
from typing import Any, ClassVar

import networkx as nx
import numpy as np
from numpy.random import Generator
from pydantic import Field

from bodybrain.controllers.neurons import FUNCTIONS, Neurons, as_genes
from bodybrain.core.arrays import Floats
from bodybrain.core.protocols import Controller, Genetics
from bodybrain.core.records import Genomes, Ports
from bodybrain.core.settings import Count
from bodybrain.genomes import graph_growth as growth
from bodybrain.genomes.graph_growth import FAN_IN, JOINTS, NEURONS, SOURCES, GraphGrowth
from bodybrain.genomes.lists import (
    Choice,
    Kind,
    Link,
    ListMutation,
    Lists,
    Operator,
    Real,
    Traits,
    TupleLists,
    choose,
)
from bodybrain.genomes.variation import Grown, SeparateBrain
from bodybrain.morphology.limbs import LimbTrees

# Most gaits come from an oscillator that reaches a motor, so those are drawn most often.
_FUNCTIONS = (*range(len(FUNCTIONS)), *[FUNCTIONS.index("wave")] * 12)
_SOURCES = (*range(len(SOURCES)), *range(2 + 3 * NEURONS), *[SOURCES.index("one")] * 8)
_NEURONS: Traits = {
    "function": Choice(_FUNCTIONS, (NEURONS,)),
    "bias": Real(-1.5, 1.5, (NEURONS,)),
    "source": Choice(_SOURCES, (NEURONS, FAN_IN)),
    "weight": Real(-2, 2, (NEURONS, FAN_IN)),
}
_NODE: Traits = {
    "size": Real(0.06, 0.5, (3,)),
    "joint": Choice((*range(len(JOINTS)), 1, 1)),
    "limit": Real(0.2, 1.4),
    "repeats": Choice((1, 2, 3, 4)),
    **_NEURONS,
    "motor_source": Choice(_SOURCES, (3, FAN_IN)),
    "motor_weight": Real(-1.5, 1.5, (3, FAN_IN)),
}
_EDGE: Traits = {
    "parent": Link("node"),
    "child": Link("node"),
    "face": Choice((*range(6), 0)),
    "position": Real(-1, 1, (2,)),
    "orientation": Real(-0.7, 0.7, (3,)),
    "scale": Real(0.6, 1.2),
    "reflection": Choice((0, 0, 1, 2, 2)),
    "terminal": Choice((0, 0, 0, 0, 1)),
}


class Graph(GraphGrowth, ListMutation, SeparateBrain):
    """A directed graph with cycles, which unfolds from its root into a tree of boxes.

    Each node holds a box, its joint and its neurons, which are copied with it. Crossover splices
    two lists of nodes, or grafts a branch of one graph on to the other.
    """

    provides: ClassVar = frozenset({"limb bodies", "neurons in the genome"})

    most_nodes: Count = Field(6, ge=2, le=64)
    """The most nodes in a graph. There is room for two edges to each."""

    grafting_share: float = Field(0.5, ge=0, le=1)
    """The share of matings that graft. The rest splice."""

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        graphs, ports = Graphs(self), ports_of(self.batch(()))

        def grow(genomes: Genomes) -> tuple[LimbTrees, list[list[growth.Limb]]]:
            limbs = [self.unfold(graphs.graph(genome)) for genome in graphs.view(genomes)]
            return self.batch(tuple(map(self.tree, limbs))), limbs

        def develop(genomes: Genomes) -> tuple[LimbTrees, Floats]:
            (bodies, limbs), centres = grow(genomes), graphs.view(genomes)["centre"][:, 0]
            units = [self.wire(*both, sensors) for both in zip(limbs, centres, strict=True)]
            return bodies, as_genes(np.array(units))

        sensors = {port.name: number for number, port in enumerate(ports.sensors, 1)}
        if isinstance(controller, Neurons):
            return Grown(graphs, develop)
        return self.with_brain(graphs, lambda genomes: grow(genomes)[0], controller, ports)


class Graphs(TupleLists):
    """Node 0 is the root, and every other node can be reached from it."""

    def __init__(self, settings: Graph) -> None:
        nodes, self._grafting = settings.most_nodes, settings.grafting_share
        kinds = {"centre": Kind(1, _NEURONS, 1), "node": Kind(nodes, _NODE, 1)}
        super().__init__(settings, kinds | {"edge": Kind(2 * nodes, _EDGE)})

    def graph(self, genome: Lists) -> Any:
        """One record of `view` as a `networkx.MultiDiGraph`, with its `genes` on every part."""
        graph, (nodes, edges) = nx.MultiDiGraph(), (genome["node"], genome["edge"])
        graph.add_nodes_from((n, {"genes": nodes[n]}) for n in np.flatnonzero(nodes["on"]).tolist())
        for edge in edges[edges["on"] > 0]:
            graph.add_edge(int(edge["parent"]), int(edge["child"]), genes=edge)
        return graph

    def operators(self) -> list[Operator]:
        sprout = Operator(1.0, self._sprout, room={"node": 1, "edge": 1})
        return [sprout, self.adder("edge"), self.remover("edge", 1.0)]

    def random(self, count: int, rng: Generator) -> Genomes:
        genomes = super().random(count, rng)
        lists = self.view(genomes)
        self._sprout(lists, rng)
        for _ in range(2):
            self._restructure(lists, np.ones(count, bool), rng)
        self.tidy(lists)
        return genomes

    def tidy(self, lists: Lists) -> None:
        for genome in lists:
            reached = [0, *nx.descendants(self.graph(genome), 0)]
            genome["node"][np.bincount(reached, minlength=len(genome["node"])) == 0] = 0
        super().tidy(lists)

    def cross(self, mothers: Genomes, fathers: Genomes, rng: Generator) -> Genomes:
        children = np.array(mothers, order="C")
        for child, father in zip(self.view(children), self.view(fathers), strict=True):
            mate = self._graft if rng.random() < self._grafting else self._splice
            self._store(mate(self.graph(child.copy()), self.graph(father), rng), child)
        return children

    def same_body(self, parents: Genomes, children: Genomes) -> Any:
        before, after = self.view(parents), self.view(children)
        traits = ["on", "size", "joint", "limit", "repeats"]
        nodes = before["node"][traits] == after["node"][traits]
        return nodes.all(axis=1) & (before["edge"] == after["edge"]).all(axis=1)

    def _sprout(self, lists: Lists, rng: Generator) -> None:
        parent = choose(lists["node"]["on"] > 0, rng)
        self.add("edge", lists, rng, parent=parent, child=self.add("node", lists, rng))

    def _splice(self, mother: Any, father: Any, rng: Generator) -> Any:
        """The father's nodes in a run of slots take the place of the mother's, with their edges."""
        first, last = sorted(rng.choice(max(father) + 2, 2, replace=False))
        taken = [node for node in father if first <= node < last]
        mother.remove_edges_from(list(mother.out_edges(taken, keys=True)))
        mother.add_nodes_from((node, father.nodes[node]) for node in taken)
        nodes = list(mother)
        for parent, child, data in father.out_edges(taken, data=True):
            mother.add_edge(parent, child if child in mother else int(rng.choice(nodes)), **data)
        return mother

    def _graft(self, mother: Any, father: Any, rng: Generator) -> Any:
        """One of the mother's edges is led to one of the father's nodes."""
        if not (edges := list(mother.edges(keys=True, data=True))):
            return mother
        parent, child, key, data = edges[rng.integers(len(edges))]
        mother.remove_edge(parent, child, key)
        scion = nx.relabel_nodes(father, lambda node: node + self.kinds["node"].slots)
        mother = nx.union(mother, scion)
        mother.add_edge(parent, int(rng.choice(list(scion))), **data)
        return mother

    def _store(self, graph: Any, genome: Lists) -> None:
        """Write what the root reaches, the nearest first, as far as there are slots."""
        nodes, edges = genome["node"], genome["edge"]
        slots = {node: n for n, node in enumerate(list(nx.bfs_tree(graph, 0))[: len(nodes)])}
        kept = [edge for edge in graph.out_edges(slots, data="genes") if edge[1] in slots]
        nodes[:], edges[:] = 0, 0
        for node, slot in slots.items():
            nodes[slot] = graph.nodes[node]["genes"]
        for slot, (parent, child, genes) in enumerate(kept[: len(edges)]):
            edges[slot] = genes
            edges["parent"][slot], edges["child"][slot] = slots[parent], slots[child]
        self.tidy(np.asarray(genome).reshape(1))
