"""Novelty, maps of elites, adaptation after damage, and curricula."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import gamma, kv

import bodybrain
from bodybrain import UserError
from bodybrain.core.records import TEST, Conditions, within
from bodybrain.core.seeds import episode_seeds
from bodybrain.evaluation.robot import Robot
from bodybrain.genomes.variation import RealVectors
from bodybrain.runs.conduct import prepare
from bodybrain.runs.evolution import evolve
from bodybrain.runs.search import Search
from bodybrain.runs.sections import Budget
from bodybrain.runs.sources import load_config
from bodybrain.schedules.curriculum import banded
from bodybrain.search import adaptation
from bodybrain.search.map_elites import MapElites
from bodybrain.search.novelty import novelty
from conftest import stored, tiny_run
from test_schedules import searched

POINTS = RealVectors(lambda count, rng: rng.normal(0, 0.1, (count, 3)).astype(np.float32), 0.3)
POLES = {"task.steps": 200, "task.episodes": 3}
CURRICULUM = POLES | {"schedule.name": "curriculum", "schedule.random_generations": 2}
RUNS = {
    "walker-map": {},
    "novelty-maze": {},
    "double-pole": CURRICULUM | {"schedule.stock": 30},
}


@given(st.integers(1, 20), st.integers(0, 30), st.integers(1, 40))
def test_novelty_is_the_mean_distance_to_the_nearest(count, archived, neighbours):
    known = np.random.default_rng(count).random((count + archived + 1, 2)) * [1, 100]
    gaps = np.sort(np.linalg.norm((known[:, None] - known) / np.ptp(known, axis=0), axis=2))
    expected = gaps[:count, 1 : neighbours + 1].mean(axis=1)
    assert_allclose(novelty(known[:count], known[count:], neighbours), expected)


def test_a_map_keeps_the_best_that_each_cell_has_seen():
    axes = [{"measure": "a", "range": [-1, 1], "cells": 4}, {"measure": "b", "cells": 3}]
    method, rng, best = MapElites(axes=axes, population=20), np.random.default_rng(0), {}
    state = method.start(POINTS, rng)
    for _ in range(40):
        genomes = method.ask(state, rng).genomes
        told = genomes.astype(float)
        told[0, 0] = -np.inf
        for fitness, a, b in told[1:]:
            cell = 3 * np.digitize(a, [-0.5, 0, 0.5]) + np.digitize(b, [1 / 3, 2 / 3])
            best[cell] = max(best.get(cell, -np.inf), fitness)
        state = method.tell(state, genomes, told, POINTS, rng)
    elites = method.elites(state)
    assert dict(zip(elites.cells, elites.genomes[:, 0], strict=True)) == best
    assert (len(best), method.favourite(state)[0]) == (12, max(best.values()))


def test_the_posterior_is_that_of_a_matern_process():
    points = np.array([[0.0], [0.3]])
    r = np.sqrt(5) * 0.3 / adaptation.LENGTH
    likeness = 2**-1.5 / gamma(2.5) * r**2.5 * kv(2.5, r) / (1 + adaptation.NOISE)
    mean, deviation = adaptation.posterior(points, np.array([1.0, 2.0]), [0], np.array([0.0]))
    assert mean[1] == pytest.approx(2 - likeness)
    assert deviation[1] ** 2 == pytest.approx(1 - likeness**2 * (1 + adaptation.NOISE))


def test_trials_leave_the_region_that_damage_has_spoilt():
    places = np.random.default_rng(0).random((500, 3))
    promised = 1 + places[:, 0] + 0.3 * places[:, 1]
    true = promised * (1 - places[:, 0] ** 2)
    tried = adaptation.trial_and_error(places, promised, true.__getitem__, 20)
    assert next(iter(tried)) == promised.argmax()
    assert max(tried.values()) > 0.85 * true.max() > 2 * true[np.argsort(-promised)[:20]].max()


def test_a_stored_map_recovers_from_a_dead_motor(tmp_path):
    run, damage = stored("damage-recovery", tmp_path), {"task.dead": "shin 1.motor"}
    found = bodybrain.adapt(run, settings=damage)
    again = bodybrain.evaluate(run, individual=found["individual"], settings=damage)
    silenced = bodybrain.evaluate(run, silence="shin 1.motor")
    assert (again["fitness"], silenced["fitness"]) == (found["fitness"], found["champion_fitness"])
    assert found["fitness"] > 1.2 * found["champion_fitness"]


@pytest.mark.parametrize("preset", RUNS)
def test_workers_and_resuming_change_nothing(tmp_path, preset):
    tiny_run(tmp_path, 2, preset=preset, **RUNS[preset])
    paused = bodybrain.resume(tmp_path, workers=1, settings={"budget.generations": 6})
    whole = searched(preset, RUNS[preset])[1][-1]
    np.testing.assert_equal(paused.folder.search().optimiser, dict(whole.optimiser))
    if paused.elites:
        *_, row = csv.DictReader((tmp_path / "map.csv").read_text().splitlines())
        body = paused.robot(row["individual"]).body
        assert body.length_m.sum() == pytest.approx(float(row["length_m"]), rel=1e-5)
        with pytest.raises(UserError, match="different bodies"):
            bodybrain.adapt(paused)


def test_a_gait_s_measures_are_those_of_its_pictures(walker):
    robot, seed = walker.robot(settings={"task.describe": True}), walker.seeds("test")[:1]
    touching = np.array([picture.touching for picture in robot.record(seed[0]).pictures[1:]])
    measures = robot.play(seed).measures
    assert_allclose(
        [measures[f"{n}.contact"][0, 0] for n in robot.body.names], touching.mean(0), 1e-6
    )
    assert measures["airborne"].item() == pytest.approx(1 - touching.any(axis=1).mean())


def test_bands_are_narrowest_among_the_hardest():
    ease, rng = np.linspace(5, 7, 1001), np.random.default_rng(0)
    drawn = (ease[banded(ease, (2000, 4), 3, rng)] - 5) / 2
    edges = np.linspace(0, 1, 5) ** 3
    assert_allclose([drawn.min(axis=0), drawn.max(axis=0)], [edges[:-1], edges[1:]], atol=0.003)
    assert_array_equal(banded(np.array([9.0, 0]), (1, 3), 1, rng), [[1, 0, 0]])


def test_a_curriculum_learns_which_episodes_are_hard(tmp_path):
    able = {"start.run": stored("double-pole", tmp_path).path, "search.sigma": 0.001}
    config = load_config("double-pole", RUNS["double-pole"] | able | {"search.step_size": 1e-6})
    config = replace(config, budget=Budget(generations=3))
    searches = list(evolve(config, prepare(config, ())[1], config.rollout, float))
    own = within("curriculum", searches[-1].optimiser)
    robot = Robot(config.experiment, searches[-1].champion)
    remembered = own["scores"].sum(axis=1) / own["uses"].clip(1, 5)
    assert np.corrcoef(remembered, robot.play(own["seeds"]).fitness)[0, 1] > 0.7


def test_the_assisting_force_balances_the_poles_and_then_fades():
    config = load_config("double-pole", {})
    idle = Robot(config.experiment, Search.start(config).favourite(config)).without("cart.motor")
    seeds = episode_seeds(64, 0, "test")
    helped, alone = (idle.play(seeds, c).fitness.mean() for c in (Conditions(assistance=1), TEST))
    assert helped > 700 > 50 > alone
    settings = POLES | {
        "schedule.name": "assisted",
        "schedule.threshold": 100,
        "schedule.fade": 0.3,
    }
    searches = searched("double-pole", settings)[1]
    fading = np.cumsum([search.totals.median >= 100 for search in searches])
    assert_allclose(
        [s.optimiser["assistance"] for s in searches], (1 - 0.3 * fading).clip(0), atol=1e-9
    )
    assert 0 < fading[-1] < 6


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        ("walker-map", {"task.describe": False}, "no measure 'length_m'.*task.describe"),
        ("novelty-maze", {"search.behaviour": ["end_x"]}, "Did you mean 'end_x_m'"),
        ("walker-map", {"search.axes": [{"measure": "a", "cells": 1000}] * 2}, "over 100,000"),
        ("walker", {"task.dead": "segmnt1.motor"}, "Did you mean 'segment1.motor'"),
        ("walker", {"schedule.name": "curriculum"}, "Raise task.episodes"),
        ("walker", {"schedule.name": "assisted", "schedule.threshold": 1}, "an assisting force"),
    ],
)
def test_refusals(tmp_path, preset, changes, message):
    with pytest.raises(UserError, match=message):
        bodybrain.run(preset, out=tmp_path / "run", settings=changes)
    assert not (tmp_path / "run").exists()
