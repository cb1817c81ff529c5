"""Whole searches beside bare stepping loops on the same bodies, in CPU time.

    python benchmarks/growth_speed.py golem cells sims-walker [KEY=VALUE]...

Each search runs on one core. After every tenth of it, the peer steps a sample of that generation's
bodies, at the search's own time step, with no brain, no scoring and no set-up on its clock.
"""

import sys
import time
from collections import Counter

import mujoco
import numpy as np
import pybullet

from bodybrain.core.records import TRAINING
from bodybrain.engines import box2d_springs
from bodybrain.engines.bullet import springs as bullet_springs
from bodybrain.evaluation import rollout
from bodybrain.morphology.mjcf import mjcf_text
from bodybrain.runs.dotted import parse_setting
from bodybrain.runs.evolution import evolve
from bodybrain.runs.search import Search
from bodybrain.runs.sources import load_config

SAMPLE = 8


def bare_box2d(engine, scene, column, states, commands):
    """Discs on distance joints, which are never driven."""
    world = box2d_springs.SpringRobot(engine, scene, column, passes=8).world
    substeps, start = scene.substeps(engine), time.process_time()
    for _ in range(len(commands) * substeps):
        world.Step(scene.control_step_s / substeps, 8, 3)
    return time.process_time() - start


def bare_pybullet(engine, scene, column, states, commands):
    """The vertices alone. Any model of the bars would be slower."""
    robot = bullet_springs.SpringRobot(pybullet, engine, scene, column)
    start = time.process_time()
    for _ in range(len(commands) * scene.substeps(engine)):
        pybullet.stepSimulation(robot.client)
    return time.process_time() - start


def bare_mujoco(engine, scene, column, states, commands):
    """The very episode, from its recorded voltages."""
    tree = scene.bodies.trees[column].heavier(scene.mass_factor[column])
    model = mujoco.MjModel.from_xml_string(mjcf_text(tree, scene.medium(engine, column)))
    data, substeps = mujoco.MjData(model), scene.substeps(engine)
    data.qpos[:], ctrl = states[: model.nq], data.ctrl
    commands, start = list(commands[:, : model.nu]), time.process_time()
    for command in commands:
        ctrl[:] = command
        mujoco.mj_step(model, data, substeps)
    return time.process_time() - start


PEERS = {"truss": bare_pybullet, "tissue": bare_box2d}


def peer_sample(config, trials):
    """The peer's control steps and CPU seconds on some of the trials."""
    experiment, seen, commands = config.experiment, [], []
    peer = PEERS.get(config.names["task"], bare_mujoco)

    def watch(world, _):
        limbs = peer is bare_mujoco
        if not seen:
            seen.extend([world, (world.scene.position if limbs else world.scene.position_m).copy()])
        commands.append((world.scene.voltage if limbs else world.scene.commands).copy())

    steps = rollout.run(experiment, trials[:: len(trials) // SAMPLE], watch).steps[:, 0]
    (world, states), history = seen, np.array(commands[1:])
    if peer is not bare_mujoco:
        world.scene.position_m[:], world.scene.velocity_m_s[:] = states, 0
    seconds = sum(
        peer(experiment.engine, world.scene, column, states[column], history[:count, column])
        for column, count in enumerate(steps)
        if count
    )
    return Counter(steps=int(steps.sum()), seconds=seconds)


def timed(owner, name, clock):
    function = getattr(owner, name)

    def call(*arguments):
        start = time.process_time()
        result = function(*arguments)
        clock[name] += time.process_time() - start
        return result

    setattr(owner, name, call)


def measure(preset, settings):
    config = load_config(preset, settings)
    search, ours = Search.start(config), rollout.Rollout(config.experiment)
    for _ in evolve(
        load_config(preset, settings | {"budget.generations": 12}), search, ours, float
    ):
        pass  # to compile
    clock, latest = Counter(), {}
    for name in ("develop", "mutate", "cross", "random"):
        timed(config.experiment.genetics, name, clock)

    def evaluator(trials):
        if len(trials.genomes) > 1 and trials.conditions == TRAINING:
            latest["trials"] = trials
        return ours(trials)

    def cpu_clock():
        return time.process_time() - aside["seconds"]

    aside, tenths, counted = Counter(), 0, 0
    for search in evolve(config, search, evaluator, cpu_clock):  # noqa: B020
        if search.spent(config) >= (tenths + 1) / 10:
            start, before = time.process_time(), clock.copy()
            sample = peer_sample(config, latest["trials"])
            dict.update(clock, before)
            # Weighted by the steps that the search took since the last sample.
            if sample["steps"]:
                aside["peer"] += (
                    (search.totals.steps - counted) * sample["seconds"] / sample["steps"]
                )
                counted = search.totals.steps
            aside["seconds"] += time.process_time() - start
            tenths += 1
    rate, peer_rate = search.totals.steps / search.totals.cpu_seconds, counted / aside["peer"]
    share = clock.total() / search.totals.cpu_seconds
    print(
        f"{preset}: {rate:,.0f} steps/s against {peer_rate:,.0f}, or {rate / peer_rate:.3g}x."
        f" Development and variation take {share:.1%}."
    )


if __name__ == "__main__":
    changes = dict(parse_setting(word) for word in sys.argv[1:] if "=" in word)
    for word in sys.argv[1:]:
        if "=" not in word:
            measure(word, changes)
