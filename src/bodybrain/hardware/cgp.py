"""Cartesian genetic programming (Miller and Thomson, 2000): a row of gates, most of them unused."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from numpy.random import Generator
from pydantic import BeforeValidator, Field

from bodybrain.core.arrays import Doubles, Seeds
from bodybrain.core.climber import Climb, Climber
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Variation
from bodybrain.core.records import Genomes
from bodybrain.core.settings import Count
from bodybrain.genomes.variation import two_point
from bodybrain.hardware import climbing
from bodybrain.hardware.blif import BLIF
from bodybrain.hardware.cgp_bench import Layout, bench, tracing
from bodybrain.hardware.cgp_mutation import mutate_all
from bodybrain.hardware.completeness import completed
from bodybrain.hardware.drivers import Driver
from bodybrain.hardware.genomes import CircuitEncoding, CircuitGenome, Space
from bodybrain.hardware.goals import Goal
from bodybrain.hardware.netlist import (
    ALL_ONES,
    AND_NODES,
    ARITY,
    COLUMNS,
    CONSTANTS,
    FIRST,
    GATES,
    TABLE,
    GateName,
    Netlist,
    Rows,
)
from bodybrain.hardware.synthesis import MAX_NODES, synthesise, too_large
from bodybrain.hardware.targets import Packed

ROUND_WORK = 1 << 26
"""Nodes times words times children, in one fused round. It takes some tens of milliseconds."""


def _gate_names(value: Any) -> Any:
    names = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(names, list | tuple):
        return names
    return tuple(dict.fromkeys(str(name).lower() for name in names))


class CGP(CircuitGenome):
    gates: Annotated[tuple[GateName, ...], BeforeValidator(_gate_names)] = Field(
        ("and", "or", "nand", "nor", "xor", "xnor", "andn", "orn"), min_length=1
    )
    """Also "not", "mux" and "lut4". In "andn" and "orn" the second input is inverted. Any gate may
    read the constants 0 and 1."""

    nodes: Count = Field(500, ge=1, le=MAX_NODES)
    """The most gates. Each reads inputs, flip-flops or earlier gates."""

    flip_flops: Count = Field(4, ge=0, le=256)
    """The most flip-flops. A circuit for a truth table has none."""

    def space(self, inputs: int, outputs: int, goal: Goal | None) -> Space:
        rows = _Rows(self, inputs, outputs, goal)
        return Space(rows, rows.lower)

    @property
    def guidance(self) -> float:
        return 0.0

    def first_circuit(self, goal: Goal) -> Netlist | None:
        return None


class CGPCircuit(CGP, CircuitEncoding):
    """Cartesian genetic programming: a row of gates, of which an output depends on only some."""

    start: Literal["random", "synthesis"] = "random"
    """"synthesis" starts from a circuit that is exact and large, which suits a large table."""

    body: BLIF | None = None
    """A circuit to start from instead: the path of a BLIF file."""

    guided: float = Field(0.15, ge=0, le=1)
    """The share of mutations that rewire a gate to fit the table. They need a gate of two inputs,
    and a truth table. The rest redraw random genes, until an active one has changed."""

    @property
    def guidance(self) -> float:
        return self.guided

    def first_circuit(self, goal: Goal) -> Netlist | None:
        if self.body:
            return self.body.netlist(goal.target.inputs, goal.target.outputs, self.gates)
        return synthesise(goal.target, self.gates) if self.start == "synthesis" else None


class CGPController(CGP, Driver):
    """A clocked circuit of gates and flip-flops, by Cartesian genetic programming."""

    nodes: Count = Field(100, ge=1, le=MAX_NODES)
    """The most gates. Each reads inputs, flip-flops or earlier gates."""


class _Rows(Variation, Climber):
    def __init__(self, settings: CGP, inputs: int, outputs: int, goal: Goal | None) -> None:
        self._settings, self._goal, gates = settings, goal, settings.gates
        clocked = goal is None or bool(goal.target.traces)
        if goal:
            completed(goal.target, gates)
            if goal.minimise == "and_nodes" and "lut4" in gates:
                raise UserError("A lookup table has no count of AND nodes. Leave lut4 out.")
        kinds = [
            (GATES[name].arity, GATES[name].table) if name in GATES else (4, -1) for name in gates
        ]
        pairs = [(table, 0, table & 15) for arity, table in kinds if arity == 2]
        pairs += [(table, 1, bits ^ 6) for table, _, bits in pairs if bits & 6 in (2, 4)]
        flip_flops = settings.flip_flops * clocked
        self._layout = Layout(
            *(inputs, outputs, flip_flops, settings.nodes, CONSTANTS + inputs + flip_flops),
            round(1024 * settings.guidance) if pairs and not clocked else 0,
            np.array(kinds, np.int32),
            np.array(pairs, np.int32).reshape(-1, 3),
            np.array([table for arity, table in kinds if arity <= 2], np.int32),
        )
        self._shape = -1, settings.nodes + outputs + flip_flops, COLUMNS
        nothing = np.zeros((0, 0), np.int64)
        self._words = (
            goal.target.words() if goal else Packed(nothing, nothing, nothing, nothing.ravel())
        )

    def lower(self, genomes: Genomes) -> Netlist:
        cells, sinks = np.split(self._rows(genomes), [self._layout.nodes], axis=1)
        return Netlist(
            self._layout.inputs, self._layout.outputs, cells.copy(), sinks[..., FIRST].copy()
        )

    def random(self, count: int, rng: Generator) -> Genomes:
        layout, rows = self._layout, np.zeros((count, *self._shape[1:]), np.float32)
        rows[..., [ARITY, TABLE]] = layout.gates[
            rng.integers(len(layout.gates), size=rows.shape[:2])
        ]
        tables = rng.integers(ALL_ONES + 1, size=rows.shape[:2])
        rows[..., TABLE] = np.where(rows[..., TABLE] < 0, tables, rows[..., TABLE])
        nets = layout.first_cell + np.minimum(np.arange(rows.shape[1]), layout.nodes)
        rows[..., FIRST:] = rng.integers(CONSTANTS, nets[:, None], size=(*rows.shape[:2], 4))
        return rows.reshape(count, -1)

    def founders(self) -> Genomes | None:
        if not (self._goal and (start := self._settings.first_circuit(self._goal))):
            return None
        layout, gates = self._layout, start.cells.shape[1]
        if gates > MAX_NODES:
            raise UserError(too_large(gates))
        if start.flip_flops and not self._goal.target.traces:
            raise UserError("The starting circuit has latches, and a truth table has no time.")
        for key, count in (("nodes", gates), ("flip_flops", start.flip_flops)):
            if count > getattr(layout, key):
                raise UserError(f"The starting circuit needs encoding.{key} = {count} or more.")
        (rows,) = self._rows(self.random(1, np.random.default_rng(0)))
        places = np.arange(gates) * layout.nodes // max(gates, 1)
        numbers = np.append(np.arange(start.first_cell), layout.first_cell + places)
        rows[places] = np.hstack([start.cells[0, :, :FIRST], numbers[start.cells[0, :, FIRST:]]])
        rows[layout.nodes :][: start.sinks.size, FIRST] = numbers[start.sinks[0]]
        return np.asarray(rows.reshape(1, -1), np.float32)

    def mutate(self, genomes: Genomes, rng: Generator) -> Genomes:
        layout, parents = self._layout, self._rows(genomes)
        children, seeds = parents.copy(), rng.integers(2**64, size=len(genomes), dtype=np.uint64)
        room = (
            tracing(layout),
            self._words,
            bench(layout, len(self._words.care)),
        )
        mutate_all(parents, seeds, layout, *room, children)
        return children.reshape(genomes.shape).astype(np.float32)

    def cross(self, mothers: Genomes, fathers: Genomes, rng: Generator) -> Genomes:
        blank = np.zeros((len(mothers), self._shape[1]), bool)
        return np.where(two_point(blank, ~blank, rng).repeat(COLUMNS, axis=1), fathers, mothers)

    def metric(self, genomes: Genomes) -> Callable[[int, int], float]:
        return lambda a, b: float(np.mean(genomes[a] != genomes[b]))

    def climber(self) -> Climber | None:
        return self if self._goal and self._goal.minimise != "faults" else None

    def generations(self, children: int) -> int:
        # Most mutants are found out early, unless they are guided.
        words = len(self._words.care) // (2 if self._layout.guided else 16)
        work = max(self._layout.nodes, 500) * max(words, 2) * children
        return 1 << max(ROUND_WORK // work, 1).bit_length() - 1

    def climb(
        self, parent: Genomes, best: Genomes, best_fitness: float, seeds: Seeds, slacks: Doubles
    ) -> Climb:
        assert self._goal
        layout, genomes = self._layout, self._rows(np.array([parent, parent, parent, best]))
        room, prices = (
            bench(layout, len(self._words.care)),
            self._goal.prices(layout.nodes, layout.flip_flops),
        )
        tracings = tracing(layout), tracing(layout)
        states = np.zeros(layout.flip_flops, np.int64)
        simulated = climbing.climb(
            genomes,
            -best_fitness,
            seeds,
            slacks,
            layout,
            prices,
            AND_NODES,
            self._words,
            *tracings,
            room,
            states,
            np.zeros((2, room.values.shape[1]), np.int64),
        )
        ends = genomes[[climbing.PARENT, climbing.BEST]].reshape(2, -1).astype(np.float32)
        return Climb(ends, simulated, int(room.work[0]))

    def _rows(self, genomes: Genomes) -> Rows:
        return genomes.astype(np.int32, order="C").reshape(self._shape)
