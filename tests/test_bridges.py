"""Other people's tools: Gymnasium in both directions, and evorobotpy2's experiment files."""

import runpy
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import bodybrain
from bodybrain import UserError
from bodybrain.controllers.feedforward import FeedForward
from bodybrain.controllers.lstm import LSTM
from bodybrain.core.records import Port, Ports
from bodybrain.evaluation.robot import Robot
from bodybrain.runs.evorobotpy import read_ini
from bodybrain.runs.search import Search
from bodybrain.runs.sources import PRESETS, load_config, read_preset
from conftest import stored, tiny_run

ROBOT = "bodybrain.envs:bodybrain/Robot-v0"
ALONE = [
    name
    for name in PRESETS
    if "schedule" not in (table := read_preset(name)[1])
    and table["task"]["name"] not in ("table", "flocking", "foraging", "path-formation")
    and name not in ("swarm-bots", "signalling")
]


class Odd(gymnasium.Env):
    """It sees a dictionary, and is paid for its actions' values."""

    observation_space = spaces.Dict(a=spaces.Discrete(3), b=spaces.Box(0, 1, (2, 2)))

    def __init__(self, Kind="multi"):  # noqa: N803
        kinds = {
            "multi": spaces.MultiDiscrete([2, 3], start=[5, -1]),
            "bits": spaces.MultiBinary(3),
        }
        kinds |= {"box": spaces.Box(np.float32([[0, -np.inf]]), np.float32([[4, 9]]))}
        self.action_space = kinds.get(Kind, spaces.Text(3))

    def reset(self, seed=None, options=None):
        return {"a": 1, "b": np.ones((2, 2), np.float32)}, {}

    def step(self, action):
        assert action in self.action_space
        return self.reset()[0], float(action.sum()), False, False, {}


gymnasium.register("Odd-v0", Odd, max_episode_steps=3)


def untrained(name, **settings):
    config = load_config(
        "gym", {"task.name": f"gym/{name}", "controller.output_gain": 1} | settings
    )
    return Robot(config.experiment, Search.start(config).favourite(config))


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "Hopper-v5", "LunarLander-v3"])
def test_a_gym_task_scores_what_a_plain_loop_does(name):
    robot, env = untrained(name), gymnasium.make(name)
    (seen, _), total, ended = env.reset(seed=7), 0, [False]
    while not any(ended):
        action = robot.act(seen).astype(env.action_space.dtype)[()]
        assert action in env.action_space
        seen, reward, *ended, _ = env.step(action)
        total += reward
    assert robot.play(np.array([7 << 33], np.uint64)).fitness[0] == pytest.approx(total)


@pytest.mark.parametrize(("kind", "best"), [("multi", 7), ("bits", 3), ("box", 13)])
def test_any_flat_space_of_actions_evolves(tmp_path, kind, best):
    settings = {"task.name": "gym/odd-V0", "task.arguments": {"Kind": kind}, "task.steps": 1}
    settings |= {"search.name": "openai-es", "search.sigma": 1, "search.step_size": 1}
    settings |= {"budget.generations": 30, "controller.hidden": []}
    run = tiny_run(tmp_path, 1 + (kind == "box"), preset="gym", **settings)
    assert run.summary["test_fitness"] == best
    assert bodybrain.audit(tmp_path).verdict == "unchecked"


def test_an_evolved_pole_balancer_exports_and_is_filmed(tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    settings = {"task.name": "gym/CartPole-v1", "task.steps": 100, "budget.generations": 20}
    run, env = tiny_run(tmp_path, preset="gym", **settings), gymnasium.make("CartPole-v1")
    brain = runpy.run_path(bodybrain.export(run, "python", tmp_path / "brain.py"))["Brain"]()
    seen = env.reset(seed=0)[0]
    for _ in range(80):
        seen, _, fallen, *_ = env.step(brain.act(seen))
        assert not fallen
    assert bodybrain.replay(run, tmp_path / "pole.gif").stat().st_size > 5000


@pytest.mark.parametrize(("old", "new"), [("Pendulum-v0", "Pendulum-v1"), ("Ant-v3", "Ant-v5")])
def test_a_retired_id_maps_to_its_successor(caplog, old, new):
    assert load_config("gym", {"task.name": f"gym/{old}"}).names["task"] == f"gym/{new}"
    assert f"no {old} now. Using {new}" in caplog.text


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("Pendulun-v1", {}, "Did you mean 'Pendulum-v1'"),
        ("Pendulum-v9", {}, "Did you mean 'Pendulum-v1'"),
        ("Pendulum-v1", {"gee": 1}, "refuses task.arguments"),
        ("Odd-v0", {"Kind": "text"}, "acts in Text"),
        ("no_such_module:Thing-v0", {}, "not installed"),
    ],
)
def test_environments_that_are_refused(name, arguments, message):
    with pytest.raises(UserError, match=message):
        untrained(name, **{"task.arguments": arguments})


@pytest.mark.parametrize("preset", ALONE)
def test_each_task_for_one_robot_is_an_environment(preset):
    check_env(gymnasium.make(ROBOT, source=preset).unwrapped, skip_render_check=True)


@pytest.mark.parametrize("preset", ["walker", "navigation", "sims-walker", "voxel3d-walker"])
def test_an_environment_draws_itself(preset):
    env = gymnasium.make(ROBOT, source=preset, render_mode="rgb_array")
    env.reset(seed=0)
    assert len(np.unique(env.render().reshape(-1, 3), axis=0)) > 3


def test_a_champion_scores_the_same_in_its_environment(walker):
    env, robot = gymnasium.make(ROBOT, source=walker.path), walker.champion
    (seen, _), total = env.reset(seed=3), 0
    for _ in range(400):
        seen, reward, terminated, truncated, info = env.step(robot.act(seen))
        total += reward
    results = robot.play(np.random.default_rng(3).integers(2**63, size=1).astype(np.uint64))
    assert (terminated, truncated) == (False, True)
    assert (total, info["distance_m"]) == (results.fitness[0], results.measures["distance_m"][0, 0])


def test_the_batch_acts_as_gymnasium_s_own_vector_of_single_ones():
    ours, theirs = (
        gymnasium.make_vec(ROBOT, 19, mode, source="double-pole", settings={"task.steps": 20})
        for mode in ("vector_entry_point", "sync")
    )
    assert_array_equal(ours.reset(seed=5)[0], theirs.reset(seed=5)[0])
    ends = 0
    for actions in np.random.default_rng(0).uniform(-1, 1, (70, 19, 1)).astype(np.float32):
        np.testing.assert_equal(stepped := ours.step(actions), theirs.step(actions))
        ends += np.count_nonzero(stepped[2:4], axis=1)
    assert min(ends) > 5


def test_teams_are_no_environments(tmp_path):
    with pytest.raises(UserError, match="for one robot"):
        gymnasium.make(ROBOT, source=stored("predator-prey", tmp_path).path)


def test_evolution_refines_an_imitation(tmp_path):
    script = Path(__file__).parents[1] / "examples" / "imitate.py"
    said = subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True)
    teacher, pupil, refined = (float(word.strip(",")) for word in said.split()[1::2])
    assert 0.5 * teacher < pupil < 0.8 * refined


@pytest.mark.parametrize(
    ("genes", "message"), [(np.zeros(3), "a row of 22"), (np.array([{}]), "holds no genomes")]
)
def test_genomes_that_do_not_fit_are_refused(tmp_path, genes, message):
    np.save(tmp_path / "genes.npy", genes)
    with pytest.raises(UserError, match=message):
        tiny_run(tmp_path / "run", preset="navigation", **{"start.genomes": tmp_path / "genes.npy"})


INI = """[EXP]
environment = {}
[ALGO]
maxmsteps = 7
sampleSize = 12
noiseStdDev = 0.03
wdecay = 1
[POLICY]
episodes = 2
pepisodes = 9
maxsteps = 60
nhiddens = 6
bias = 1
out_type = 3
action_noise = 1
"""


def ini(folder, environment="Pendulum-v1", *changes):
    text = INI.format(environment)
    for old, new in changes:
        text = text.replace(old, new)
    (folder / "x.ini").write_text(text, newline="")
    return folder / "x.ini"


@pytest.mark.parametrize("environment", ["ErDiscrim", "envBodybrainCustom", "Acrobot-v1"])
def test_an_ini_file_keeps_its_meaning_and_converts(tmp_path, environment):
    config = load_config(path := ini(tmp_path, environment), {})
    search, task, brain = config.search, config.experiment.task, config.experiment.controller
    assert (search.population, search.sigma, search.step_size) == (24, 0.03, 0.01)
    assert (search.weight_decay, config.budget.steps, config.champion.episodes) == (0.005, 7e6, 9)
    assert (task.episodes, task.steps, brain.hidden, brain.normalise) == (2, 60, (6,), False)
    bodybrain.init(path, tmp_path / "x.toml")
    assert load_config(tmp_path / "x.toml", {}).to_table() == config.to_table()


def test_an_ini_contest_runs(tmp_path):
    path = ini(
        tmp_path,
        "ErPredprey\nalgo = coevo2",
        ("maxmsteps = 7", "popsize = 4\nselsize = 2\nngenerations = 6"),
        ("out_type = 3", "architecture = 3\nnrobots = 2\nheterogeneous = 1"),
    )
    assert load_config(path, {}).budget.generations == 60
    run = tiny_run(tmp_path / "run", preset=path)
    assert run.summary["evaluations"] == 3 * 2 * 2 * 16


@pytest.mark.parametrize(
    "change",
    [("\n", "\r\n"), (" = ", ":"), ("[EXP]", "\ufeff; mine\n[exp]"), ("= 7", "= 7 # M\n  ")],
)
def test_an_ini_file_as_people_save_it(tmp_path, change):
    assert read_ini(ini(tmp_path, "ErDiscrim", change)) == read_ini(ini(tmp_path, "ErDiscrim"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("bias = 1", "", "bias = 0, its default, cannot"),
        ("action_noise = 1", "action_noise = 2", "action_noise = 2 cannot"),
        ("wdecay = 1", "symseed = 0", "symseed = 0 cannot"),
        ("bias", "nbins = 5\nbias", "nbins = 5 cannot"),
        ("bias", "clip = 1\nbias", "clip = 1 cannot be honoured with normalize = 0"),
        ("sampleSize", "sampleSise", "Did you mean 'samplesize'"),
        ("0.03", "0,03", "noisestddev = 0,03 is no number"),
        ("Pendulum-v1", "HopperBulletEnv-v5", "environment = HopperBulletEnv-v5 cannot"),
        ("[ALGO]", "algo = coevo\n[ALGO]", "algo = coevo cannot"),
        ("[POLICY]", "[POLICY", r"line +8"),
    ],
)
def test_a_key_that_cannot_be_honoured_is_named(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        load_config(ini(tmp_path, "Pendulum-v1", (old, new)), {})


@given(st.integers(0, len(INI)), st.integers(0, 9), st.text("[]=:\n -.e019xO%", max_size=6))
def test_a_mangled_ini_file_is_read_or_refused(tmp_path_factory, at, cut, extra):
    path = tmp_path_factory.mktemp("ini") / "x.ini"
    path.write_text((INI[:at] + extra + INI[at + cut :]).replace("{}", "ErDiscrim"))
    try:
        assert load_config(path, {}).names["search"] == "openai-es"
    except UserError as error:
        assert "x.ini" in str(error)  # noqa: PT017


@pytest.mark.parametrize("kind", [FeedForward(hidden=()), LSTM(units=40)])
def test_first_weights(kind):
    ports = Ports((Port("in"),) * 60, (Port("out"),) * 40)
    variances = {"glorot": 2 / (101 if isinstance(kind, FeedForward) else 141), "uniform": 4 / 3}
    for start, variance in variances.items():
        brain = kind.model_copy(update={"first_weights": start, "weight_range": 2})
        genes = brain.initial_genes(ports, 5, np.random.default_rng(0))[:, :10_000]
        assert_allclose(genes[genes != 0].var(), variance, rtol=0.05)
