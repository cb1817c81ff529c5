"""Meeting a truth table, as a task."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from bodybrain.core.arrays import Flags, Floats, Indices, Seeds
from bodybrain.core.errors import UserError
from bodybrain.core.pictures import Picture
from bodybrain.core.protocols import Engine, Task, World
from bodybrain.core.records import Conditions, Port, Vitals
from bodybrain.hardware.goals import Cost, Goal, fault_shares, wrong_bits
from bodybrain.hardware.netlist import Netlist
from bodybrain.hardware.simulation import Simulator
from bodybrain.hardware.targets import Target


@dataclass(frozen=True)
class Circuits:
    """A batch of bodies that are circuits."""

    netlist: Netlist
    simulator: Simulator

    def __len__(self) -> int:
        return len(self.netlist)

    def take(self, indices: Indices) -> Self:
        return replace(self, netlist=self.netlist.take(indices))


class TableTask(Task):
    """First get every bit of a table right, and then be small. The fitness of an exact circuit is
    minus its cost. That of any other is lower than any cost could make it, by its wrong bits."""

    needs: ClassVar = frozenset({"circuit bodies"})
    physical: ClassVar = False
    embodied: ClassVar = False
    batch: ClassVar = 64

    table: Target
    """The path of a .pla, .plu, .truth or .csv file."""

    minimise: Cost = "gates"
    """"gates" and "and_nodes" count flip-flops too. "depth" is the longest path, and then the
    gates. "faults" is the share of wrong bits under a stuck-at fault, summed over all such
    faults."""

    @property
    def varies(self) -> bool:
        return False

    def ports(self, bodies: Any) -> Goal:
        names = self.table.inputs, self.table.outputs
        inputs, outputs = (tuple(Port(name, (), "0 or 1") for name in own) for own in names)
        return Goal(inputs, outputs, self.table, self.minimise)

    def world(self, bodies: Circuits, engine: Engine, conditions: Conditions) -> World:
        return _Testing(self.ports(bodies), bodies)


class _Testing(World):
    """An episode is one step, in which the whole table is tried. It counts as many steps as gates
    and outputs were evaluated on a word of 64 rows."""

    def __init__(self, goal: Goal, bodies: Circuits) -> None:
        self.running, self.failures = np.zeros(len(bodies), bool), np.zeros(len(bodies), np.int8)
        self.steps, self._wrong = np.zeros((2, len(bodies)), np.int64)
        self._goal, self._bodies, self._sizes = goal, bodies, bodies.netlist.sizes()

    def reset(self, seeds: Seeds, which: Flags) -> None:
        self.running[which], self.steps[which] = True, 0

    def observe(self) -> Floats:
        return np.zeros((len(self._goal.sensors), len(self.running)), np.float32)

    def step(self, actions: Floats) -> Floats:
        netlist, words = self._bodies.netlist, self._goal.target.words()
        pay, live = np.zeros(len(netlist)), np.flatnonzero(self.running)
        if len(live):
            self._wrong[live] = wrong_bits(netlist.take(live), words, self._bodies.simulator)
        *prices, ceiling = self._goal.prices(netlist.cells.shape[1], netlist.flip_flops)
        costs = sum(p * size for p, size in zip(prices, self._sizes.values(), strict=True)) + pay
        self.steps[live] = (self._sizes["gates"][live] + netlist.outputs) * len(words.care)
        for row in live[self._wrong[live] == 0] if self._goal.minimise == "faults" else ():
            faults = np.arange(2 * self._sizes["gates"][row])
            costs[row] = fault_shares(netlist.pruned(row), words, faults).sum()
            self.steps[row] *= 1 + len(faults)
        pay[live], self.running[:] = (
            -np.where(self._wrong, ceiling + self._wrong, costs)[live],
            False,
        )
        return pay

    def measures(self) -> dict[str, Floats]:
        wanted = {
            "gates",
            "depth",
            self._goal.minimise,
            "flip_flops" if self._goal.target.traces else "",
        }
        return {"wrong_bits": self._wrong, **{k: a for k, a in self._sizes.items() if k in wanted}}

    def vitals(self) -> Vitals:
        raise UserError("A circuit has no body.")

    def picture(self, column: int) -> Picture:
        raise UserError("A circuit has no body to draw. Its report has a schematic.")
