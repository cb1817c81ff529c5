"""The classic experiments from end to end, runs in stages, and the plots of a behaviour."""

import json
import re
import runpy
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bodybrain
from bodybrain import UserError
from bodybrain.controllers.none import NoBrain
from bodybrain.controllers.normalise import first_moments, input_scale
from bodybrain.core.pictures import Traces
from bodybrain.core.protocols import Brains
from bodybrain.core.records import Individual
from bodybrain.core.seeds import episode_seeds
from bodybrain.evaluation.dynamics import attractors
from bodybrain.evaluation.robot import Robot
from bodybrain.runs.evolution import evolve
from bodybrain.runs.search import Search
from bodybrain.runs.sources import load_config
from conftest import CLIMBERS, TINY, stored, tiny_run

SEEDS = episode_seeds(16, 0, "test")


def robot_of(preset, genome=None, **settings):
    experiment = load_config(preset, settings).experiment
    scale = input_scale(first_moments(len(experiment.ports.sensors)))
    genome = experiment.example[0] if genome is None else np.array(genome, np.float32)
    return Robot(experiment, Individual(genome, scale, 0.0, 0))


def searched(preset, **settings):
    config = load_config(preset, settings)
    return config, list(evolve(config, Search.start(config), config.rollout, float))


def vehicle(name, **settings):
    """Its distance from the light and its speed, (steps, episodes), and its bumps."""
    robot = robot_of("braitenberg", **{"controller.vehicle": name} | settings)
    traces = robot.trace(SEEDS)
    speed = (traces["left"] + traces["right"]) / 2
    return traces["target_distance_m"], speed, robot.play(SEEDS).measures["bumps"]


def test_braitenbergs_vehicles_behave_as_he_told():
    plain = {"task.cylinders": [], "task.steps": 250}
    one, fear, aggression, love, explorer = (
        vehicle(n, **plain) for n in (1, "2a", "2b", "3a", "3b")
    )
    closest = [np.median(distance.min(axis=0)) for distance, *_ in (fear, aggression, explorer)]
    assert closest[1] < 0.03 < 0.2 < min(closest[0], closest[2])
    assert np.median(aggression[1].max(axis=0)) > 0.7 > 0.3 > aggression[1][0].max()
    assert love[0][-1].max() < 0.15
    assert np.abs(love[1][-1]).max() < 0.02
    assert one[1][:50].mean() < 0.3


@pytest.mark.parametrize("name", ["mixed", "subsumption"])
def test_infrared_takes_a_vehicle_round_the_cylinders(name):
    (distance, _, bumps), (blind, _, crashes) = vehicle(name), vehicle("2b")
    assert (distance.min(axis=0) < 0.2).mean() > 0.9 > (blind.min(axis=0) < 0.2).mean()
    assert bumps.mean() < 0.1 * crashes.mean()


def test_the_animats_fitness_is_that_of_a_plain_walk_round_its_ring():
    table = np.random.default_rng(3).choice([-1, 0, 1, -1, 1], 20)
    robot = robot_of("animat", [0, *table], **{"encoding.name": "direct"})
    colours, traces = robot.experiment.task.cells(), robot.trace(SEEDS)
    assert sorted(colours[:20]) == sorted(colours[20:]) == list(range(20))
    for cell, fitness in zip(traces["cell"][0].astype(int), robot.play(SEEDS).fitness, strict=True):
        pay = 0
        for _ in range(200):
            cell = (cell + table[colours[cell]]) % 40
            pay += 1 if cell < 20 else -1
        assert fitness == pay


@pytest.mark.parametrize(
    ("preset", "measure", "least"),
    [
        ("discrimination", "ends_near", 0.9),
        ("navigation", "laps_without_a_bump", 1.5),
        ("battery-homing", "recharges", 2),
        ("garbage-collection", "carried_out", 3),
        ("gantry-vision", "ends_near", 0.8),
        ("t-maze", "right_turns", 0.8),
    ],
)
def test_a_stored_champion_does_its_task_in_box2d(tmp_path, preset, measure, least):
    found = bodybrain.evaluate(stored(preset, tmp_path), engine="box2d", episodes=16)
    assert found["measures"][measure] > least


def test_a_short_search_learns_to_home_and_needs_its_battery_sensor(tmp_path):
    run = bodybrain.run("battery-homing", out=tmp_path, settings={"budget.steps": 2e7}, workers=1)
    assert run.summary["measures"]["survived"] > 0.9
    assert bodybrain.evaluate(run, silence="light0")["measures"]["survived"] < 0.7
    assert run.folder.read_json("audit.json")["verdict"] == "holds"
    assert "The brain over the arena" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("preset", ["braitenberg", "gantry-vision", "t-maze", "animat"])
def test_what_init_writes_is_the_preset(tmp_path, preset):
    bodybrain.init(preset, tmp_path / "mine.toml")
    assert load_config(tmp_path / "mine.toml", {}).to_table() == load_config(preset, {}).to_table()


def test_a_vehicle_runs_replays_and_exports(tmp_path):
    settings = {"controller.vehicle": "subsumption", "task.steps": 60, "task.robots": 2}
    run = bodybrain.run("braitenberg", out=tmp_path, settings=settings, progress=False)
    brain = runpy.run_path(bodybrain.export(run, "python", tmp_path / "brain.py"))["Brain"]()
    traces = run.champion.trace(SEEDS[:1])
    for step in range(60):
        action = brain.act([values[step, 0] for values in traces.sensors.values()])
        assert_allclose(action, [traces["left"][step, 0], traces["right"][step, 0]], atol=1e-6)
    assert bodybrain.replay(run, tmp_path / "vehicle.gif").stat().st_size > 10_000
    assert bodybrain.evaluate(run, silence=["seek light"]) != bodybrain.evaluate(run)


STAGES = [
    {"until": {"generations": 2}, "task": {"steps": 10, "episodes": 1, "walls": []}},
    {"until": {"generations": 4}, "task": {"steps": 20}, "encoding": {"robot": "e-puck"}},
]


@pytest.mark.parametrize("optimiser", CLIMBERS)
def test_stages_carry_the_population_and_repeat_across_a_pause(tmp_path, optimiser, monkeypatch):
    settings = TINY | {"stages": STAGES, "search.name": optimiser, "budget.generations": 6}
    config, searches = searched("navigation", **settings)
    steps = np.diff([search.totals.steps for search in searches])
    challenge = 4 * 40 * np.array([0, 0, 0, 1, 0])
    assert_array_equal(steps, 16 * np.array([10, 80, 80, 160, 160]) + challenge)

    asked = []
    monkeypatch.setattr(
        type(config.search), "advance", lambda _, state, *__: asked.append(state) or 1 / 0
    )
    with pytest.raises(ZeroDivisionError):
        next(evolve(config, searches[1], config.rollout, float))
    assert_array_equal(*(config.search.favourite(s) for s in (asked[0], searches[1].optimiser)))
    monkeypatch.undo()

    if optimiser in ("ga", "afpo"):
        tiny_run(tmp_path, 2, preset="navigation", **settings | {"budget.generations": 4})
        paused = bodybrain.resume(tmp_path, workers=1, settings={"budget.generations": 6})
        np.testing.assert_equal(paused.folder.search().optimiser, searches[-1].optimiser)


@pytest.mark.parametrize("take", ["population", "champion"])
def test_a_run_starts_from_another_and_then_stands_alone(tmp_path, take):
    source = stored("navigation", tmp_path)
    settings = {"task.steps": 300, "budget.generations": 2, "encoding.robot": "e-puck"}
    fresh = tiny_run(tmp_path / "fresh", preset="navigation", **settings)
    settings |= {"start.run": source.path, "start.take": take}
    run = tiny_run(tmp_path / "carried", preset="navigation", **settings)
    assert run.log["best"][0] > 2 * fresh.log["best"][0]
    before = run.summary["champion_hash"]
    shutil.rmtree(source.path)
    for checkpoint in run.path.glob("checkpoint*"):
        checkpoint.unlink()
    assert bodybrain.resume(run.path, progress=False).summary["champion_hash"] == before


def test_a_champion_brings_the_scale_of_its_inputs(tmp_path):
    source = stored("battery-homing", tmp_path)
    first = Search.start(source.config, source.founders("champion")).favourite(source.config)
    champion = source.champion.individual
    assert_array_equal(first.genome, champion.genome)
    assert_allclose(list(vars(first.scale).values()), list(vars(champion.scale).values()), 1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stages": [{"task": {"steps": 5}}]}, "In stage 1: there is no end"),
        ({"stages": [{"until": {"steps": 5}, "search": {}}]}, "'search' cannot be set"),
        ({"stages": [{"until": {"steps": 5}, "task": {"step": 5}}]}, "Did you mean 'steps'"),
        ({"stages": [{"until": {"steps": 5}, "encoding": {"gripper": True}}]}, "has 4 motors"),
        ({"stages": {"until": 3}}, "[[stages]]"),
        ({"start.run": "nowhere"}, "is not a run folder"),
        ({"start.run": "navigation", "controller.name": "ctrnn"}, "its controller is 'recurrent'"),
        ({"start.run": "navigation", "controller.units": 2}, "has 22 genes"),
        ({"start.run": "navigation", "encoding.sensors": [{"kind": "sonar"}]}, "has 8 sensors"),
        ({"start.run": "navigation", "start.take": "best"}, "'best' is no individual"),
    ],
)
def test_what_cannot_be_carried_over_is_refused(tmp_path, monkeypatch, settings, message):
    stored("navigation", tmp_path)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=re.escape(message)):
        bodybrain.run("navigation", out="out", settings=settings, progress=False)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["recurrent", "lstm", "feedforward", "modular", "hebbian"])
def test_traces_are_what_drove_the_robot(name):
    robot = robot_of(
        "cleaning", **{"controller.name": name, "task.steps": 30, "task.motor_noise": 0}
    )
    traces = robot.trace(SEEDS[:3])
    turn = np.degrees(0.036 * (traces["right"].clip(-1, 1) - traces["left"].clip(-1, 1)) / 0.104)
    assert_allclose(
        (np.diff(traces["heading_deg"], axis=0) + 180) % 360 - 180, turn[:-1], atol=0.01
    )
    neuron = next(iter(traces.neurons))
    if name != "modular":
        assert traces[neuron].all()
        assert not robot.without(neuron).trace(SEEDS[:1])[neuron].any()


def test_a_neurons_trace_follows_its_equation():
    robot = robot_of("cleaning", **{"task.steps": 20})
    traces, (_, network) = (
        robot.trace(SEEDS[:1]),
        robot.experiment.controller.portable(robot.brain_genes, robot.ports),
    )
    drives = np.dot(network["weights"][0], np.hstack(list(traces.sensors.values())).T)
    assert_allclose(np.hstack(list(traces.neurons.values())).T, np.tanh(drives), atol=1e-5)


def test_the_replay_holds_the_traces_and_the_path(tmp_path):
    run = stored("battery-homing", tmp_path)
    page = bodybrain.replay(run, tmp_path / "replay.html").read_text()
    replay = json.loads(re.search(r"const replay = (.*), theme", page)[1])
    traces, rows = (
        run.champion.trace(run.seeds("test", 1)),
        {r["name"]: r for r in replay["traces"]},
    )
    assert {"infrared0", "battery", "hidden4", "left"} < rows.keys()
    assert np.corrcoef(rows["battery"]["levels"], traces["charge"][:, 0])[0, 1] > 0.999
    path = np.hstack([traces["x_m"], traces["y_m"]])
    assert_allclose(np.multiply(replay["trail"], replay["unit"]), path, atol=1e-3)


class Logistic(NoBrain):
    """x becomes m x (1 - x), where m is the first sensor."""

    def brains(self, genes, ports):
        class Map(Brains):
            def reset(self, which):
                self.x = np.linspace(0.1, 0.8, 16)

            def act(self, observations, running):
                self.x = observations[0] * self.x * (1 - self.x)
                return self.x[None]

        return Map()


def test_the_bifurcation_diagram_of_the_logistic_map():
    robot = robot_of("double-pole", **{"controller.name": "test_classics:Logistic"})
    growth = np.linspace(2, 4, 100, dtype=np.float32)[:, None]
    m, visited = attractors(robot, Traces({"m": growth}, {}, {"x": growth}, {}), "x", "m")
    periods = np.array([1 + np.count_nonzero(np.diff(np.sort(row)) > 1e-3) for row in visited])
    assert_allclose(visited[m < 2.95].T, np.tile(1 - 1 / m[m < 2.95], (512, 1)), atol=1e-4)
    assert set(periods[(m > 3.02) & (m < 3.44)]) == {2}
    assert set(periods[(m > 3.46) & (m < 3.535)]) == {4}
    assert np.median(periods[m > 3.57]) > 30


@pytest.mark.parametrize(
    ("preset", "words", "name", "start"),
    [
        ("t-maze", ["paths", "--episodes", 4], "plot.svg", b"<?xml"),
        ("battery-homing", ["map", "--of", "Hidden0", "--of", "charge"], "plot.png", b"\x89PNG"),
        ("double-pole", ["phase", "--of", "long_rad", "--of", "long_rad_s"], "plot.pdf", b"%PDF"),
        ("navigation", ["bifurcation", "--of", "infrared2", "--of", "left"], "plot.svg", b"<?xml"),
    ],
)
def test_plots(tmp_path, cli, preset, words, name, start):
    folder = stored(preset, tmp_path).path
    assert cli("plot", folder, *words, "-o", tmp_path / name)[0] == 0
    assert (tmp_path / name).read_bytes().startswith(start)
    assert "--force" in cli("plot", folder, *words, "-o", tmp_path / name)[2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["path"], "Did you mean 'paths'?"),
        (["paths"], "no arena"),
        (["phase", "--of", "cart_m"], "--of twice. Choose from: cart_m"),
        (["phase", "--of", "cart_m", "--of", "hiden1"], "Did you mean 'hidden1'?"),
        (["bifurcation", "--of", "hidden1", "--of", "hidden2"], "no sensor named"),
        (["phase", "--episodes", 17], "16 episodes at most"),
    ],
)
def test_a_plot_that_cannot_be_drawn(tmp_path, cli, words, message):
    code, _, error = cli(
        "plot", stored("double-pole", tmp_path).path, *words, "-o", tmp_path / "a.svg"
    )
    assert (code, (tmp_path / "a.svg").exists()) == (2, False)
    assert message in error
