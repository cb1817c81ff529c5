"""Is this champion real, or does it live on a flaw of its simulator?"""

from dataclasses import replace

import numpy as np

from bodybrain.core.arrays import Floats, Seeds
from bodybrain.core.errors import UnavailableError
from bodybrain.core.protocols import Engine, World
from bodybrain.core.records import TEST, TRAINING, Conditions, Failure, Results, Vitals
from bodybrain.evaluation.circuit_audit import driver_checks, table_checks
from bodybrain.evaluation.findings import Audit, Check, kept
from bodybrain.evaluation.robot import Robot

EPISODES = 16
MOST_ROBOTS = 100
"""Over those episodes. A swarm gets fewer, since a second engine steps one robot at a time."""

MAX_DRIFT = 1.0
MAX_LIFT = 0.01
MAX_PENETRATION = 0.03
MAX_JOINT_GAP = 0.1
"""Shares of the body's length. A body that topples can move its centre by most of that, and
Box2D opens a joint by several percent for one step at each hard landing."""


def audit(robot: Robot, seeds: Seeds, other: tuple[str, Engine] | None) -> Audit:
    """Run every check on the same fresh episodes. `other` is a second engine, with its name."""
    task = robot.experiment.task
    if not task.embodied:
        return Audit(table_checks(robot))
    seeds = seeds[: max(MOST_ROBOTS // task.roles, 2) if task.varies else 1]
    extremes = _Extremes(len(seeds) * task.roles)
    fresh = robot.play(seeds, watch=extremes)
    score = fresh.fitness.mean()

    def changed(name: str, other: Robot, conditions: Conditions, note: str = "") -> Check:
        vital = replace(conditions, time_step=1) == TEST
        try:
            return kept(name, other.play(seeds, conditions), score, note, vital)
        except UnavailableError as error:
            return Check(name, None, str(error), "unchecked" if other is not robot else "holds")

    checks = [
        kept(
            "fresh episodes",
            robot.play(seeds, TRAINING) if task.shaped else fresh,
            robot.individual.fitness,
            "in the search" + f", over {len(seeds)} new episodes" * (len(seeds) > 1),
        ),
    ]
    if task.sides:
        checks = [Check(checks[0].name, None, "in a contest, the search met other opponents")]
    checks += driver_checks(robot, seeds, fresh)
    if task.foreign:
        checks.append(Check("other engine", None, "the task has its own physics", "unchecked"))
    if not task.physical:
        return Audit((*checks, _sound(fresh)))
    checks.append(changed("half time step", robot, Conditions(time_step=0.5)))
    if other:
        name, engine = other
        checks.append(changed("other engine", robot.on(engine), TEST, f"on {name}"))
    else:
        checks.append(Check("other engine", None, "no second engine is installed", "unchecked"))
    for quantity, factor in task.disturbances.items():
        for change in (-0.1, 0.1):
            conditions = Conditions(**{factor: 1 + change})  # type: ignore[arg-type]
            checks.append(changed(f"{quantity} {change:+.0%}", robot, conditions))
    if task.quasi_static:
        slow = task.model_copy(update={"control_step_s": 2 * task.control_step_s})
        slowed = replace(robot, experiment=replace(robot.experiment, task=slow))
        checks.append(kept("half speed", slowed.play(seeds), score))
    checks += _motors_off(robot, seeds, extremes.gain_j)
    size = extremes.first.size_m
    if extremes.first.penetration_m is not None:
        depth_m = extremes.penetration_m
        checks.append(_within("penetration", "at most", depth_m, MAX_PENETRATION * size, "m"))
    if extremes.first.joint_gap_m is not None:
        gap_m = extremes.joint_gap_m
        checks.append(_within("joint gap", "at most", gap_m, MAX_JOINT_GAP * size, "m"))
    return Audit((*checks, _sound(fresh)))


def _within(name: str, verb: str, values: Floats, limits: Floats, unit: str) -> Check:
    passed = bool(np.all(values <= limits))
    detail = f"{verb} {values.max():.3g} {unit}; the limit is {limits.min():.3g} {unit}"
    return Check(name, passed, detail, "holds" if passed else "exploit")


def _motors_off(robot: Robot, seeds: Seeds, driven_j: Floats) -> list[Check]:
    """`driven_j` is the most that it gains with its motors on: a scale for a weightless body."""
    task = robot.experiment.task
    extremes = _Extremes(len(seeds) * task.roles, skip=int(task.starts_loaded))
    results = robot.play(seeds, Conditions(torque=0), extremes)
    first = extremes.first
    travel = _within("motors off: travel", "moves", extremes.drift_m, MAX_DRIFT * first.size_m, "m")
    if not task.needs_motors:
        travel = Check(travel.name, None, "this task's robots may travel without motors")
    if first.weight_n is None:
        return [travel]
    allowed = MAX_LIFT * np.where(first.weight_n, first.weight_n * first.size_m, driven_j) + 1e-12
    energy = _within("motors off: energy", "gains", extremes.gain_j, allowed, "J")
    return [travel, _sound(results, energy.name) if results.failures.any() else energy]


def _sound(results: Results, name: str = "no blow-ups") -> Check:
    if not results.failures.any():
        return Check(name, True, "no episode went non-finite, tunnelled or gained energy")
    causes = (f"{n} {reason}" for reason, n in Failure.count(results.failures).items())
    return Check(
        name, False, f"of {results.failures.size} episodes, {', '.join(causes)}", "exploit"
    )


class _Extremes:
    """A watcher that keeps the worst of each vital sign, for the first `used` columns.

    It looks from the end of step `skip`.
    """

    first: Vitals

    def __init__(self, used: int, skip: int = 0) -> None:
        self._used, self._skip = used, skip
        self._worst = np.zeros((4, used), np.float32)
        self.penetration_m, self.joint_gap_m, self.drift_m, self.gain_j = self._worst

    def __call__(self, world: World, rewards: Floats) -> None:
        if world.steps.max() < self._skip:
            return
        whole = world.vitals()
        vitals = {name: a for name, a in vars(whole).items() if a is not None}
        now = replace(whole, **{name: values[..., : self._used] for name, values in vitals.items()})
        if not hasattr(self, "first"):
            self.first = now
        drift = np.linalg.norm(now.centre_m - self.first.centre_m, axis=0)
        depth_m, gap_m = (
            0 * drift if a is None else a for a in (now.penetration_m, now.joint_gap_m)
        )
        energy_j, first_j = (
            0 * drift if v.energy_j is None else v.energy_j for v in (now, self.first)
        )
        np.maximum(self._worst, (depth_m, gap_m, drift, energy_j - first_j), out=self._worst)
