"""Who meets whom: teams, contests, and the tournament that judges them."""

import json
import time
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bodybrain
from bodybrain import UserError
from bodybrain.core.records import TEST, Conditions, Trials
from bodybrain.core.seeds import episode_seeds
from bodybrain.evaluation.tournament import Tournament
from bodybrain.runs.evolution import evolve
from bodybrain.runs.referee import Round
from bodybrain.runs.search import Search
from bodybrain.runs.sources import load_config
from bodybrain.schedules import champions
from bodybrain.schedules.contest import Standing
from bodybrain.schedules.generalist import unlike
from bodybrain.tasks.contests.pursuit import PredatorAndPrey, StayBehind
from conftest import NEEDS_EVOGYM, TINY, stored, tiny_run
from test_wheels import ENGINES, at, drive, start

GENERALIST = {"schedule.name": "generalist", "schedule.size": 5, "schedule.learners": 2}
GENERALIST |= {"schedule.phase": 2}
RUNS = {
    "mixed": ("food-poison", {"schedule.genomes": "mixed", "search.population": 20}),
    "recent": ("predator-prey", {"schedule.opponents": 3}),
    "archive": ("stay-behind", {"schedule.opponents": 3}),
    "generalist": ("predator-prey", GENERALIST | {"schedule.opponents": 3}),
    "self-play": ("body-duel", {"schedule.self_play": True, "task.steps": 10}),
}


def searched(preset, settings, watch=lambda trials, results: None):
    config = load_config(preset, TINY | {"budget.generations": 6} | settings)

    def evaluator(trials):
        watch(trials, results := config.rollout(trials))
        return results

    return config, list(evolve(config, Search.start(config), evaluator, time.process_time))


@pytest.mark.parametrize("name", RUNS)
def test_workers_and_resuming_change_no_population_or_archive(tmp_path, name):
    preset, settings = RUNS[name]
    tiny_run(tmp_path, 2, preset=preset, **settings)
    paused = bodybrain.resume(tmp_path, workers=1, settings={"budget.generations": 6})
    whole = searched(preset, settings)[1][-1]
    np.testing.assert_equal(paused.folder.search().optimiser, dict(whole.optimiser))
    assert paused.folder.search().totals[:4] == whole.totals[:4]
    if name == "mixed":  # a team's size need not suit the search any more
        assert bodybrain.evaluate(paused, settings={"task.robots": 7})["failures"] == 0


@pytest.mark.parametrize("selection", ["group", "individual"])
def test_a_mixed_team_is_credited_as_its_regime_says(selection):
    settings = {"schedule.genomes": "mixed", "schedule.selection": selection, "task.episodes": 3}
    config, played = load_config("food-poison", settings | {"search.population": 30}), []
    search = Search.start(config)
    referee = Round(config, search, lambda t: played.append((t, config.rollout(t))) or played[0][1])
    rng = np.random.default_rng(0)
    told = config.schedule.evaluate(referee, rng, config.search.ask(search.optimiser, rng))
    ((trials, results),) = played
    assert_array_equal(np.sort(trials.cast.reshape(3, 30)), np.tile(np.arange(30), (3, 1)))
    scores = results.objectives[..., 0]
    for genome in range(30):
        own = trials.cast == genome
        expected = scores[own.any(axis=1) if selection == "group" else own].mean()
        assert told[genome, 0] == pytest.approx(expected)
    assert np.ptp(told) > 0


def test_recent_opponents_are_the_last_favourites():
    met = []
    config, searches = searched(*RUNS["recent"], lambda trials, _: met.append(trials))
    predators, prey = (trials for trials in met[-2:])
    last = [search.favourite(config) for search in searches[-2:-5:-1]]
    assert_array_equal(predators.genomes[predators.cast[:3, 1]], [one.rival for one in last])
    assert_array_equal(prey.genomes[prey.cast[:3, 0]], [one.genome for one in last])
    assert searches[-1].totals.evaluations == 6 * 2 * 16


def test_a_full_archive_keeps_champions_of_every_age():
    method, rng = champions.Archive(opponents=4), np.random.default_rng(0)
    side = champions.Side((), np.zeros((4, 1)), np.arange(4))
    for age in range(1, 4001):
        side = method.admit(replace(side, hall=np.vstack([[age], side.hall])), age, rng)
    assert len(side.hall) == champions.MOST_ARCHIVED
    assert side.hall[side.chosen[0]] == 4000
    assert np.histogram(side.hall, 4, (0, 4000))[0].min() > 40  # 64 are expected, give or take 7


def test_the_generalist_table_is_of_its_members():
    exact = {"task.motor_noise": 0, "task.training_variation": 0, "task.steps": 100}
    exact |= {
        "encoding.sensors": [{"kind": "infrared"}],
        "task.starts": [at(0.2, 0.2), at(0.3, 0.2)],
    }
    config, searches = searched("predator-prey", RUNS["generalist"][1] | exact)
    standing = Standing.unpack(searches[-1].optimiser)
    genomes = np.vstack([side.hall for side in standing.sides])
    cast = np.indices((5, 5)).reshape(2, -1).T + np.array([0, 5])
    trials = Trials(genomes, cast, np.zeros(25, np.uint64), TEST, searches[-1].champion.scale)
    table = config.rollout(trials).objectives[..., 0].T.reshape(2, 5, 5)
    assert_allclose(standing.notes["scores"], table)
    assert np.ptp(table[0]) > 0.1


def test_unlike_opponents_come_from_different_clusters():
    profiles = np.eye(3).repeat(4, axis=0) + np.random.default_rng(0).normal(0, 0.01, (12, 3))
    assert sorted(unlike(profiles, 3, np.random.default_rng(1)) // 4) == [0, 1, 2]


def progress_of(means, noise=0.0):
    scores = means[..., None] + np.random.default_rng(0).normal(0, noise, (*means.shape, 10))
    return Tournament(("a", "b"), range(16), np.array([scores, 1 - scores.swapaxes(0, 1)])).progress


def test_the_tournament_tells_an_arms_race_from_a_cycle_and_from_noise():
    lead = np.subtract.outer(np.arange(16), np.arange(16))
    race = progress_of(0.5 + lead / 30)
    assert race[:3] == pytest.approx((17 / 3 / 30, 16 / 3 / 30, 0))  # the mean gaps between pairs
    cycle = progress_of(0.5 + 0.5 * np.sin(lead), 0.2)
    noise = progress_of(0 * lead + 0.5, 0.3)
    assert (race.cycling, cycle.cycling, noise.cycling) == (False, True, False)
    assert cycle.future < 0


@ENGINES
def test_a_catch_splits_one_point(engine):
    world = start(engine=engine, kind=PredatorAndPrey, starts=[at(1, 1), at(1.2, 1)], steps=100)
    predator = np.arange(32) % 2 == 0
    scores = drive(world, predator, predator, steps=30)[:2]
    assert_allclose(scores, [0.895, 0.105], atol=0.006)  # 0.145 m to close, at 14.4 mm a step
    assert scores.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("leader", "behind"),
    [(at(1.5, 1.2, 30), True), (at(1.5, 1, 60), False), (at(1, 1.5), False), (at(1.7, 1), False)],
)
def test_who_is_behind(leader, behind):
    world = start(kind=StayBehind, starts=[at(1, 1), leader])
    assert_allclose(drive(world, 0, 0)[:2], [0.01 * behind, 0.01 * (not behind)])


def test_a_duel_is_fair_and_its_sensors_are_mirrored():
    settings = {"controller.name": "shared", "task.voxel_sensors": True, "encoding.shape": [3, 4]}
    experiment, rng = load_config("body-duel", settings).experiment, np.random.default_rng(0)
    bodies = experiment.genetics.develop(experiment.genetics.random(16, rng).repeat(2, axis=0))[0]
    world = experiment.task.world(bodies, experiment.engine, TEST)
    world.reset(np.zeros(32, np.uint64), np.ones(32, bool))
    actions = rng.uniform(-1, 1, (12, 16)).astype(np.float32).repeat(2, axis=1)
    for _ in range(6):
        world.step(actions)
    left, right = world.observe()[:, ::2], world.observe()[:, 1::2]
    assert np.median(np.abs(left - right).max(axis=0)) < 0.1 < np.ptp(left[6:], axis=1).mean()
    scores = sum(world.step(0 * actions) for _ in range(194))
    assert_allclose(scores[::2] + scores[1::2], 1, atol=1e-6)
    assert abs(np.median(scores[::2]) - 0.5) < 0.02


@NEEDS_EVOGYM
def test_a_duel_ends_alike_in_evolution_gym(tmp_path):
    run = tiny_run(tmp_path, preset="body-duel", **{"task.steps": 120})
    ours, theirs = (bodybrain.evaluate(run, engine=name) for name in ("native", "evogym"))
    assert abs(ours["measures"]["pushed_m"]) > 0.05
    assert theirs["measures"]["pushed_m"] == pytest.approx(ours["measures"]["pushed_m"], abs=0.1)


@pytest.mark.parametrize("preset", ["predator-prey", "stay-behind", "body-duel"])
@pytest.mark.parametrize("role", [0, 1])
def test_the_panel_owes_nothing_to_the_run(preset, role):
    config = load_config(preset, {})
    genomes = config.experiment.genetics.random(3, np.random.default_rng(0))
    scale, seeds = Search.start(config).favourite(config).scale, episode_seeds(16, 0, "test")
    casts = (np.tile(np.roll([0, other], role), (16, 1)) for other in (1, 2))
    one, other = (
        config.rollout(Trials(genomes, cast, seeds, Conditions(scripted=1 - role), scale))
        for cast in casts
    )
    assert_array_equal(one.objectives, other.objectives)
    assert np.ptp(one.objectives[:, role]) > 0


def test_a_stored_contest_shows_both_sides(tmp_path):
    run = stored("predator-prey", tmp_path)
    predator, prey = (bodybrain.evaluate(run, individual=side) for side in ("predator", "Prey"))
    assert predator["fitness"] == pytest.approx(run.summary["test_fitness"], abs=0.05)
    assert prey["fitness"] == pytest.approx(run.summary["rival_test_fitness"], abs=0.05)
    assert prey["fitness"] > bodybrain.evaluate(run, individual="prey:1")["fitness"]
    page = bodybrain.report(run).read_text()
    assert "generation of the prey" in page
    assert ("going in circles" in page) == run.summary["progress"]["cycling"]
    with pytest.raises(UserError, match="predator:N"):
        run.robot("wolf")


def test_a_stored_team_needs_its_signals_and_works_at_another_size(tmp_path, cli):
    run = stored("path-formation", tmp_path)
    usual, muted, many = (
        json.loads(cli("evaluate", run.path, "--json", "--episodes", 8, **change)[1])
        for change in ({}, {"task.muted": "true"}, {"task.robots": 20})
    )
    assert muted["fitness"] < 0.7 * min(usual["fitness"], many["fitness"])
    assert muted["measures"]["signal_bits"] == 0
    assert "Who does what" in bodybrain.report(run).read_text()


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        ("walker", {"schedule.name": "teams"}, "One robot is no team"),
        ("food-poison", {"schedule.selection": "individual"}, "team of clones"),
        ("food-poison", {"schedule.genomes": "mixed", "search.population": 97}, "such as 100"),
        ("swarm-bots", {"schedule.name": "teams", "schedule.selection": "individual"}, "alike"),
        ("walker", {"schedule.name": "archive"}, "needs two sides"),
        ("predator-prey", {"schedule.name": "plain"}, 'schedule.name = "recent"'),
        ("predator-prey", {"schedule.self_play": True}, "different jobs"),
        ("predator-prey", {"controller.normalise": True}, "past opponents"),
        ("predator-prey", GENERALIST, "Set size to 10"),
        ("predator-prey", {"variant": "marxbott"}, "Did you mean 'marxbot'"),
        ("walker", {"variant": "marxbot"}, "no variant"),
    ],
)
def test_refusals(preset, changes, message):
    with pytest.raises(UserError, match=message):
        load_config(preset, changes)
