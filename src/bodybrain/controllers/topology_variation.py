"""NEAT's operators (Stanley and Miikkulainen, 2002), from neat-python, on networks kept as rows.

neat-python counts its innovations and new nodes. Here a link's innovation number is its two ends,
and a new node's key is drawn at random, so there is no counter for a checkpoint to keep.
"""

import random
from collections.abc import Callable, Iterable
from functools import cache
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
from neat.genes import DefaultConnectionGene, DefaultNodeGene
from neat.genome import DefaultGenome
from numpy.random import Generator
from pydantic import Field

from bodybrain.controllers.topology import ACTIVATIONS, Layout
from bodybrain.core.arrays import Floats
from bodybrain.core.protocols import Variation
from bodybrain.core.records import Genomes
from bodybrain.core.seeds import seeded_globals
from bodybrain.core.settings import Count, Settings

PATTERNS = ACTIVATIONS
NEURONS = ("tanh",)

_KEYS = 2**24
"""The whole numbers that a float32 holds exactly."""
_START_FAN_IN = 4


class Growth(Settings):
    """How a network of NEAT's mutates."""

    add_node_rate: float = Field(0.15, ge=0, le=1)
    """The chance that a mutation splits a link with a new node. Half as often, it removes one."""

    add_link_rate: float = Field(0.3, ge=0, le=1)
    """The chance that it adds a link. Half as often, it removes one."""

    weight_rate: float = Field(0.2, ge=0, le=1)
    """The chance that it changes each weight and bias."""

    weight_size: float = Field(0.3, gt=0, le=100)
    """Deviation of that change."""

    most_hidden: Count = Field(32, ge=0, le=1000)
    """The most hidden nodes. There is room for four further links to each."""


class Topologies(Variation):
    def __init__(
        self, growth: Growth, inputs: int, outputs: int, activations: tuple[str, ...]
    ) -> None:
        inputs, outputs, fan_in = int(inputs), int(outputs), min(inputs, _START_FAN_IN)
        most_links = (fan_in + 2) * outputs + 4 * growth.most_hidden
        self.layout = Layout(inputs, outputs, outputs + growth.most_hidden, most_links)
        self._fan_in, self._growth, self._activations = fan_in, growth, activations

    def random(self, count: int, rng: Generator) -> Genomes:
        config = self._config()

        def fresh() -> Any:
            genome = DefaultGenome(0)
            genome.configure_new(config)
            for target in config.output_keys:
                for source in random.sample(config.input_keys, self._fan_in):
                    link = genome.create_connection(config, source, target, _number(source, target))
                    genome.connections[link.key] = link
            return genome

        with seeded_globals(rng):
            return self._rows(fresh() for _ in range(count))

    def mutate(self, genomes: Genomes, rng: Generator) -> Genomes:
        config, layout = self._config(), self.layout

        def mutant(row: Floats) -> Any:
            genome = self.genome(row)
            room = len(genome.connections) + 3 <= layout.most_links
            grows = room and len(genome.nodes) < layout.most_nodes
            config.conn_add_prob = self._growth.add_link_rate * room
            config.node_add_prob = self._growth.add_node_rate * grows
            genome.mutate(config)
            return genome

        with seeded_globals(rng):
            return self._rows(map(mutant, genomes))

    def cross(self, mothers: Genomes, fathers: Genomes, rng: Generator) -> Genomes:
        config = self._config()
        config.feed_forward = False  # a child has its mother's links, so needs no test for cycles

        def child(mother: Any, father: Any) -> Any:
            genome, mother.fitness, father.fitness = DefaultGenome(0), 1, 0
            genome.configure_crossover(mother, father, config)
            return genome

        with seeded_globals(rng):
            return self._rows(map(child, map(self.genome, mothers), map(self.genome, fathers)))

    def metric(self, genomes: Genomes) -> Callable[[int, int], float]:
        config, genome = self._config(), cache(lambda row: self.genome(genomes[row]))
        return lambda a, b: float(genome(a).distance(genome(b), config))

    def genome(self, row: Floats) -> Any:
        """A row as neat-python's genome."""
        nodes, links = (table.tolist() for table in self.layout.tables(row))
        keys = [*range(-1, -1 - self.layout.inputs, -1), *(int(node[0]) for node in nodes)]
        genome, remaining = DefaultGenome(0), iter(links)
        for key, (_, bias, kind, fan_in) in zip(keys[self.layout.inputs :], nodes, strict=True):
            genome.nodes[key] = node = DefaultNodeGene(key)
            node.bias, node.activation = bias, ACTIVATIONS[int(kind)]
            node.response, node.time_constant, node.aggregation = 1.0, 1.0, "sum"
            for _ in range(int(fan_in)):
                source, weight, enabled = next(remaining)
                ends = keys[int(source)], key
                genome.connections[ends] = link = DefaultConnectionGene(ends, _number(*ends))
                link.weight, link.enabled = weight, bool(enabled)
        return genome

    def _rows(self, genomes: Iterable[Any]) -> Genomes:
        return np.array([self._row(genome) for genome in genomes]).reshape(-1, self.layout.width)

    def _row(self, genome: Any) -> Floats:
        layout = self.layout
        sources: dict[int, list[int]] = {key: [] for key in sorted(genome.nodes)}
        for source, target in sorted(genome.connections):
            sources[target].append(source)
        hidden = {key: ins for key, ins in sources.items() if key >= layout.outputs}
        order = [key for key in TopologicalSorter(hidden).static_order() if key in hidden]
        order += range(layout.outputs)  # in neat-python, no link starts at an output
        place = {key: layout.inputs + number for number, key in enumerate(order)}
        nodes: list[float] = []
        links: list[float] = []
        for key in order:
            node = genome.nodes[key]
            nodes += key, node.bias, ACTIVATIONS.index(node.activation), len(sources[key])
            for source in sources[key]:
                link = genome.connections[source, key]
                links += place.get(source, -1 - source), link.weight, link.enabled
        row, first = np.zeros(layout.width, np.float32), 2 + 4 * layout.most_nodes
        row[: 2 + len(nodes)] = len(order), len(genome.connections), *nodes
        row[first : first + len(links)] = links
        return row

    def _config(self) -> Any:
        growth = self._growth
        table: dict[str, object] = {
            "num_inputs": self.layout.inputs,
            "num_outputs": self.layout.outputs,
            "num_hidden": 0,
            "feed_forward": True,
            "initial_connection": "unconnected",
            "single_structural_mutation": False,
            "structural_mutation_surer": False,
            "compatibility_disjoint_coefficient": 1.0,
            "compatibility_weight_coefficient": 0.4,
            "conn_add_prob": growth.add_link_rate,
            "conn_delete_prob": growth.add_link_rate / 2,
            "node_add_prob": growth.add_node_rate,
            "node_delete_prob": growth.add_node_rate / 2,
        }
        drifting = 0, 0.5, growth.weight_rate, growth.weight_size, growth.weight_rate / 20, -8, 8
        fixed = 1, 0, 0, 0, 0, 1, 1
        names = "init_mean init_stdev mutate_rate mutate_power replace_rate min_value max_value"
        for gene in ("weight", "bias", "response", "time_constant"):
            values = drifting if gene in ("weight", "bias") else fixed
            table |= {f"{gene}_{n}": v for n, v in zip(names.split(), values, strict=True)}
            table[f"{gene}_init_type"] = "gaussian"
        for gene, options in (("activation", self._activations), ("aggregation", ("sum",))):
            table |= {f"{gene}_default": "random", f"{gene}_options": " ".join(options)}
            table[f"{gene}_mutate_rate"] = 0.02
        table |= {"enabled_default": True, "enabled_mutate_rate": 0.01}
        # neat-python's crossover leaves a link off far more often than on. This brings some back.
        table |= {"enabled_rate_to_true_add": 0.05, "enabled_rate_to_false_add": 0}
        config = DefaultGenome.parse_config({key: str(value) for key, value in table.items()})
        config.innovation_tracker, config.get_new_node_key = _Innovations, self._new_key
        return config

    def _new_key(self, nodes: dict[int, Any]) -> int:
        while (key := random.randrange(self.layout.outputs, _KEYS)) in nodes:
            pass
        return key


def _number(source: int, target: int, *_: str) -> int:
    return source * _KEYS + target


class _Innovations:
    get_innovation_number = staticmethod(_number)
