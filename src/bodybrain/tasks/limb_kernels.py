"""The work around every step of a limb tree's world, whichever engine takes the step."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bodybrain.core.arrays import Doubles, Flags, Floats, Indices
from bodybrain.core.jit import inline, kernel
from bodybrain.core.records import Failure
from bodybrain.core.rotations import AXES, Triple, dot, inverse, plus, rotate
from bodybrain.morphology.limb_geometry import deepest_overlap, find_lowest, frame, place_limbs
from bodybrain.morphology.limbs import LimbTrees, Table

SPEED_GAIN = 0.2
TOUCH_M = 0.005
SERVO_STEPS = 2.0
"""A servo gives its full voltage while it is further from its aim than this many steps take."""
TUNNEL_DEPTH = 0.15
FASTEST_PER_S = 200.0
"""Shares of the body's size. No motor makes a root go that fast: only a solver that has failed."""


class Tables(NamedTuple):
    """The trees' tables, padded to one length. The batch is first."""

    limbs: Table
    hinges: Table
    shapes: Table
    counts: Indices
    colliding: Flags

    @classmethod
    def of(cls, bodies: LimbTrees) -> "Tables":
        rows = [(tree.limbs, tree.hinges, tree.shapes) for tree in bodies.trees]
        counts = np.array([[len(table) for table in row] for row in rows])
        shapes = zip(counts.max(axis=0), rows[0], strict=True)
        padded = [np.zeros((len(rows), most), table.dtype) for most, table in shapes]
        colliding = np.zeros((len(rows), len(bodies.names), len(bodies.names)), bool)
        for column, row in enumerate(rows):
            colliding[column, : len(row[0]), : len(row[0])] = bodies.trees[column].colliding()
            for target, table in zip(padded, row, strict=True):
                target[column, : len(table)] = table
        return cls(padded[0], padded[1], padded[2], counts, colliding)


@kernel
def drive(
    tables: Tables,
    actions: Floats,
    position: Doubles,
    running: Flags,
    strength: Doubles,
    step_s: float,
    response: float,
    aims: Doubles,
    voltage: Doubles,
) -> None:
    """A NaN gets through, and then fails its episode."""
    for column in range(len(voltage)):
        for number in range(tables.counts[column, 1] * running[column]):
            hinge, volts = tables.hinges[column, number], _limited(actions[number, column])
            if math.isfinite(hinge.upper_rad):
                aims[column, number] += response * (volts - aims[column, number])
                share = (aims[column, number] + 1) / 2
                aim = hinge.lower_rad + (hinge.upper_rad - hinge.lower_rad) * share
                band = SERVO_STEPS * step_s * hinge.speed_rad_s
                volts = _limited((aim - position[column, 7 + number]) / band)
            voltage[column, number] = volts * strength[column]


@inline
def _limited(value: float) -> float:
    return -1.0 if value < -1 else 1.0 if value > 1 else value


@kernel
def inspect(
    tables: Tables,
    position: Doubles,
    velocity: Doubles,
    size: Doubles,
    floor: bool,
    running: Flags,
    poses: Doubles,
    lowest: Doubles,
    centre: Doubles,
    root_height: Doubles,
    depth: Doubles,
    failures: NDArray[np.int8],
) -> None:
    """Place the limbs. A robot that has failed stops, and keeps its last sound pose."""
    for column in range(len(running)):
        if not running[column]:
            continue
        count, hinges, shapes = tables.counts[column]
        limbs, speed = tables.limbs[column, :count], velocity[column]
        if not math.isfinite(position[column].sum() + speed.sum()):
            failures[column] = Failure.NOT_FINITE.value
        elif math.sqrt(dot(speed, speed)) > FASTEST_PER_S * size[column]:
            failures[column] = Failure.GAINED_ENERGY.value
        else:
            place_limbs(limbs, tables.hinges[column, :hinges], position[column], poses[column])
            find_lowest(tables.shapes[column, :shapes], poses[column], lowest[column])
            depth[column] = deepest_overlap(
                tables.shapes[column, :shapes], poses[column], tables.colliding[column]
            )
            moment, mass = (0.0, 0.0, 0.0), 0.0
            for limb in range(count - 1, -1, -1):
                at, turn = frame(poses[column], limb)
                at = plus(at, rotate(turn, limbs[limb].centre_m))
                moment, mass = plus(moment, at, limbs[limb].mass_kg), mass + limbs[limb].mass_kg
                depth[column] = max(depth[column], -lowest[column, limb] if floor else 0)
            if depth[column] > TUNNEL_DEPTH * size[column]:
                failures[column] = Failure.TUNNELLED.value
            root_height[column] = at[2]
            for axis in range(3):
                centre[column, axis] = moment[axis] / mass
        running[column] = failures[column] == 0


@kernel
def sense(
    tables: Tables,
    position: Doubles,
    velocity: Doubles,
    poses: Doubles,
    lowest: Doubles,
    light: Doubles,
    floor: bool,
    which: Flags,
    readings: Floats,
) -> None:
    """In the order of `LimbTask.ports`."""
    contacts = 9 + 2 * (position.shape[1] - 7)
    lights = contacts + lowest.shape[1]
    for column in range(len(which)):
        if not which[column]:
            continue
        own, speed, back = (
            readings[:, column],
            velocity[column],
            inverse(frame(poses[column], 0)[1]),
        )
        _write(own, 0, rotate(back, AXES[2]), 1.0)
        _write(own, 3, rotate(back, speed), 1.0)
        _write(own, 6, (speed[3], speed[4], speed[5]), SPEED_GAIN)
        for number in range(tables.counts[column, 1]):
            hinge = tables.hinges[column, number]
            if math.isfinite(hinge.upper_rad):
                past = position[column, 7 + number] - hinge.lower_rad
                own[9 + 2 * number] = 2 * past / (hinge.upper_rad - hinge.lower_rad) - 1
            own[10 + 2 * number] = SPEED_GAIN * speed[6 + number]
        for limb in range(tables.counts[column, 0]):
            own[contacts + limb] = floor and lowest[column, limb] < TOUCH_M
            if len(own) > lights:
                at, turn = frame(poses[column], limb)
                ray = rotate(inverse(turn), plus(light[column], at, -1.0))
                _write(own, lights + 3 * limb, ray, 1 / math.sqrt(dot(ray, ray) + 1e-12))


@inline
def _write(readings: Floats, first: int, vector: Triple, gain: float) -> None:
    for axis in range(3):
        readings[first + axis] = gain * vector[axis]
