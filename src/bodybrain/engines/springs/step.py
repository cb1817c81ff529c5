"""One control step of a batch of spring nets."""

from typing import NamedTuple

import numpy as np

from bodybrain.core.arrays import WIDTH, Flags, Floats
from bodybrain.core.jit import by_record, inline, kernel
from bodybrain.core.lanes import first_lane, lane_bits, load, store
from bodybrain.engines.springs.balls import Balls, seek_balls, touch_balls
from bodybrain.engines.springs.corner_tables import Corners
from bodybrain.engines.springs.corners import seek_corners, touch_corners
from bodybrain.engines.springs.forces import actuate, advance, resist
from bodybrain.engines.springs.layout import DEPTH, TRAVEL, Constants, Model


class NoContacts(NamedTuple):
    """For bodies that pass through themselves."""

    pairs: int = 0


@inline
def _pass_through(*_: object) -> bool:
    return True


_seek = by_record({Corners: seek_corners, Balls: seek_balls, NoContacts: _pass_through})
_touch = by_record({Corners: touch_corners, Balls: touch_balls, NoContacts: _pass_through})


@kernel
def step(
    model: Model,
    contacts: Corners | Balls | NoContacts,
    constants: Constants,
    substeps: int,
    running: Flags,
    commands: Floats,
    scratch: Floats,
    position: Floats,
    velocity: Floats,
    penetration: Floats,
) -> None:
    """`scratch` is (motors + 1, 16). A travel of infinity marks an episode that has just begun."""
    motors = commands.shape[1]
    for block in range(len(model.columns)):
        columns, points, gauges = model.columns[block], model.points[block], model.gauges[block]
        for each in range(WIDTH):
            scratch[motors, each] = running[columns[each]]
        active = load(scratch, motors, 0) > 0
        if not lane_bits(active):
            continue
        for lane in range(WIDTH):
            for motor in range(motors if running[columns[lane]] else 0):
                scratch[motor, lane] = commands[columns[lane], motor]
        actuate(
            model.springs[block], model.limits[block], model.drives, model.strokes[block], scratch
        )
        store(gauges, DEPTH, 0, 0)
        touching = lane_bits(active) if constants.contact_n_m else 0

        for _ in range(substeps):
            stale = touching & lane_bits(load(gauges, TRAVEL, 0) > constants.skin_m)
            while stale:
                lane = first_lane(stale)
                stale &= stale - 1
                fresh = gauges[TRAVEL, lane] == np.inf
                if not _seek(contacts, points, columns[lane], lane, constants, fresh):
                    gauges[DEPTH, lane] = np.inf  # only a body crushed into itself gets here
                gauges[TRAVEL, lane] = 0
            _touch(contacts, points, columns, touching, gauges, constants)
            resist(points, model.faces, model.wet[block])
            travel = advance(model, block, active, constants)
            store(gauges, TRAVEL, 0, load(gauges, TRAVEL, 0) + travel)

        sweep = model.sweeps[block]
        for lane in range(WIDTH):
            column = columns[lane]
            if running[column]:
                penetration[column] = gauges[DEPTH, lane]
                for point in sweep[1 : 1 + sweep[0, 0], 0]:
                    for axis in range(position.shape[2]):
                        position[column, point, axis] = points[point].position[axis, lane]
                        velocity[column, point, axis] = points[point].velocity[axis, lane]
