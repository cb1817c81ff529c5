"""A target, with what to make small once it is met. Scoring circuits against one."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bodybrain.core.arrays import Doubles, Indices
from bodybrain.core.records import Ports
from bodybrain.hardware.netlist import Netlist
from bodybrain.hardware.simulation import Simulator, machine
from bodybrain.hardware.targets import Packed, Target
from bodybrain.hardware.words import LANES, Words, ones

Cost = Literal["gates", "depth", "and_nodes", "faults"]
MOST_WORDS = 4_000_000
"""Of outputs and of tables, for the circuits that are simulated together."""


@dataclass(frozen=True)
class Goal(Ports):
    """A circuit's ports, and what must appear on them."""

    target: Target
    minimise: Cost

    def prices(self, nodes: int, flip_flops: int) -> Words:
        """Of each of `Netlist.sizes`, and then a ceiling that no circuit's cost is over.

        An exact circuit's fitness is minus its cost. Any other's is below the ceiling by its wrong
        bits. A level costs more than all the gates together.
        """
        parts = nodes + flip_flops
        prices = {
            "gates": (1, 1, 0, 0, parts),
            "depth": (1, 1, parts + 1, 0, (parts + 1) * (nodes + 1)),
            "and_nodes": (0, 1, 0, 1, 3 * parts),
            "faults": (0, 0, 0, 0, 2 * nodes),
        }
        return np.array(prices[self.minimise])


def wrong_bits(netlist: Netlist, words: Packed, simulator: Simulator = "native") -> Indices:
    """(batch,)"""
    members = np.arange(len(netlist))[:, None].repeat(LANES, axis=1)
    running = machine(netlist, members, simulator)
    sunk = running.run(words.inputs[None], words.cleared[None], np.ones(len(netlist), bool))
    misses = (sunk[..., : netlist.outputs] ^ words.wanted) & words.care
    return np.asarray(ones(misses).sum(axis=(1, 2), dtype=np.intp))


def fault_shares(netlist: Netlist, words: Packed, faults: Indices) -> Doubles:
    """Of one pruned circuit, the share of bits that are wrong under each of some stuck-at faults.

    Fault 2 n holds cell n at 0, and fault 2 n + 1 holds it at 1.
    """
    size = max(MOST_WORDS // (words.care.size + 16 * netlist.cells.shape[1]), 1)
    wrong = [
        wrong_bits(netlist.take([0] * len(some)).stuck(some // 2, some % 2), words)
        for some in (faults[n : n + size] for n in range(0, len(faults), size))
    ]
    return np.asarray(np.concatenate([*wrong, []]) / ones(words.care).sum())
