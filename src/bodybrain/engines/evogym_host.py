"""Runs in the user's other Python, where Evolution Gym is and bodybrain is not.

Each line of standard input starts or steps one simulation, and gets one line in reply.
"""

import json
import os
import sys
from typing import Any

import numpy as np

SCALE = 0.1  # Evolution Gym's simulator reports in voxels


def start(objects: list[Any]) -> Any:
    import evogym

    world = evogym.EvoWorld()
    for number, (codes, joined, at) in enumerate(objects):
        # Given no joins, it reads uninitialised memory. A lone voxel may be joined to itself.
        pairs = np.array(joined) if joined[0] else np.flatnonzero(codes)[[0, 0], None]
        part = evogym.WorldObject.from_array(f"{number:04}", np.array(codes), pairs)
        part.set_pos(*at)
        # Not add_object, which refuses objects whose bounding boxes overlap.
        world.objects[part.name] = part
        world.grid_size = world.grid_size.each_max(part.pos + part.grid_size)
    return evogym.EvoSim(world)


def serve() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # the simulator prints
    simulations = {}
    for request in map(json.loads, sys.stdin):
        reply = []
        if "objects" in request:
            simulations[request["column"]] = start(request["objects"])
        else:
            simulation = simulations[request["column"]]
            for number, action in enumerate(request["actions"]):
                simulation.set_action(f"{number:04}", np.array(action))
            reply.append(simulation.step())
            for read in (simulation.pos_at_time, simulation.vel_at_time):
                reply.append((SCALE * read(simulation.get_time()).T).tolist())
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    serve()
