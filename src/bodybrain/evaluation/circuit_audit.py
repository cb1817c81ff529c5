"""The audit's checks on a circuit."""

from dataclasses import replace

import numpy as np

from bodybrain.core.arrays import Seeds
from bodybrain.core.records import Conditions, Results
from bodybrain.core.seeds import episode_seeds
from bodybrain.evaluation.circuits import design_of, netlist_of, wrong_bits_of
from bodybrain.evaluation.findings import Check, kept
from bodybrain.evaluation.robot import Robot
from bodybrain.hardware.goals import Goal, fault_shares, wrong_bits
from bodybrain.hardware.netlist import Netlist
from bodybrain.hardware.pins import CircuitController
from bodybrain.hardware.simulation import grouped, machine
from bodybrain.hardware.targets import Packed

FAULTY_EPISODES = 256
PYRTL_WORK, FAULT_WORK = 2e7, 1e9
"""Gates times rows for PyRTL, and gates times words for faults. Each takes a few seconds."""


def table_checks(robot: Robot) -> tuple[Check, ...]:
    goal, netlist, wrong = robot.experiment.ports, netlist_of(robot), wrong_bits_of(robot)
    assert isinstance(goal, Goal)
    words = goal.target.words()
    detail = f"NOT EXACT: {wrong:,} bits are wrong" if wrong else "every bit of the table is right"
    exact = Check("exact", not wrong, detail, "fragile" if wrong else "holds")

    count = max(int(PYRTL_WORK / 64 / (netlist.cells.shape[1] + 100)), 1)
    some = Packed(*(a[:count] for a in words))
    theirs, ours = (wrong_bits(netlist, some, simulator)[0] for simulator in ("pyrtl", "native"))
    detail = f"PyRTL finds {theirs} wrong bits, and our kernel {ours}"
    detail += f", in {count / len(words.care):.1%} of the table" * (count < len(words.care))
    return exact, _agreement(theirs == ours, detail), _table_faults(netlist, words)


def driver_checks(robot: Robot, seeds: Seeds, fresh: Results) -> list[Check]:
    """None, unless the robot's brain is a circuit."""
    controller = robot.experiment.controller
    if not isinstance(controller, CircuitController):
        return []
    design = design_of(robot, seeds[0])
    waves, running = design.waves, machine(design.netlist, grouped(design.netlist), "pyrtl")
    inputs, cleared = (a[None].astype(np.int64) for a in (waves.inputs, waves.cleared))
    outputs = running.run(inputs, cleared, np.ones(1, bool))[0, :, : design.netlist.outputs]
    differ = np.count_nonzero(outputs != waves.outputs)
    detail = f"PyRTL differs in {differ} bits, over {len(outputs):,} ticks of an episode"

    faulty = robot.play(
        episode_seeds(FAULTY_EPISODES, int(seeds[0]), "faults"), Conditions(faults=1)
    )
    faults = kept("stuck-at faults", faulty, fresh.fitness.mean(), "with one gate stuck at random")
    # Any small circuit breaks with one of its gates. That is a fault only if it was bred not to.
    faults = faults if controller.fault_rate else replace(faults, passed=None, implies="holds")
    return [_agreement(not differ, detail), faults]


def _agreement(agrees: bool, detail: str) -> Check:
    return Check("other simulator", bool(agrees), detail, "holds" if agrees else "exploit")


def _table_faults(netlist: Netlist, words: Packed) -> Check:
    """A figure, and no verdict: a fault in the gate that drives an output can never be hidden."""
    gates = netlist.cells.shape[1]
    if not gates:
        return Check("stuck-at faults", None, "there is no gate to fail")
    most = max(int(FAULT_WORK / gates / len(words.care)), 16)
    shares = fault_shares(netlist, words, np.random.default_rng(0).permutation(2 * gates)[:most])
    return Check(
        "stuck-at faults",
        None,
        f"{np.count_nonzero(shares == 0)} of {len(shares)} single faults leave it exact; on "
        f"average {shares.mean():.1%} of the bits are then wrong, and at most {shares.max():.1%}",
    )
