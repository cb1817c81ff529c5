"""What all genomes of circuits share. Each can be a whole individual, or a robot's brain."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np

from bodybrain.core.arrays import Floats
from bodybrain.core.climber import Climber
from bodybrain.core.errors import UserError
from bodybrain.core.protocols import Controller, Encoding, Genetics, Variation
from bodybrain.core.records import Genomes, Ports
from bodybrain.core.settings import Settings
from bodybrain.genomes.variation import Developed
from bodybrain.hardware.goals import Goal
from bodybrain.hardware.netlist import COLUMNS, Netlist
from bodybrain.hardware.pins import CircuitController, Pins
from bodybrain.hardware.table_task import Circuits


@dataclass(frozen=True)
class Space:
    """The circuits of one shape: how their genomes vary, and what each stands for."""

    variation: Variation
    lower: Callable[[Genomes], Netlist]


class CircuitGenome(Settings, ABC):
    @abstractmethod
    def space(self, inputs: int, outputs: int, goal: Goal | None) -> Space:
        """A circuit for a truth table has no flip-flops. One for a robot has no `goal`."""


class CircuitEncoding(CircuitGenome, Encoding):
    provides: ClassVar[frozenset[str]] = frozenset({"circuit bodies"})
    needs: ClassVar = frozenset({"a netlist reader"})

    def genetics(self, controller: Controller, ports_of: Callable[[Any], Ports]) -> Genetics:
        if not isinstance(goal := ports_of(None), Goal):
            raise UserError("A circuit on its own needs the task 'table'.")
        space = self.space(len(goal.sensors), len(goal.motors), goal)
        return _Lowering(space, cast(Lowered, controller))


class _Lowering(Developed):
    def __init__(self, space: Space, controller: "Lowered") -> None:
        super().__init__(space.variation)
        self._space, self._simulator = space, controller.simulator

    def develop(self, genomes: Genomes) -> tuple[Circuits, Floats]:
        netlist = self._space.lower(genomes)
        counts = np.full((len(genomes), 1), netlist.flip_flops)
        rows = counts, netlist.sinks, netlist.cells.reshape(len(genomes), -1)
        return Circuits(netlist, self._simulator), np.hstack(rows, dtype=np.float32)

    def climber(self) -> Climber | None:
        return super().climber() if self._simulator == "native" else None


class Lowered(CircuitController):
    """The circuit that the encoding has made. Its inputs and outputs are the table's."""

    provides: ClassVar = frozenset({"a netlist reader"})
    needs: ClassVar = frozenset({"circuit bodies"})

    def initial_genes(self, ports: Ports, count: int, rng: Any) -> Floats:
        raise UserError(
            "The controller 'netlist' has no genes. Use the encoding 'cgp' or 'fabric'."
        )

    def pins(self, ports: Ports) -> Pins:
        inputs, outputs = ([port.name for port in own] for own in (ports.sensors, ports.motors))
        return Pins(inputs, outputs, list(range(len(inputs))), [0.5] * len(inputs), [0.0, 1.0])

    def netlist(self, genes: Floats, ports: Ports) -> Netlist:
        ends = 1, 1 + len(ports.motors) + int(genes[0, 0])
        _, sinks, cells = (a.astype(np.int32) for a in np.split(genes, ends, axis=1))
        cells = cells.reshape(len(genes), -1, COLUMNS)
        return Netlist(len(ports.sensors), len(ports.motors), cells, sinks)
